/**
 * The Java binding of Spillway, a native store for batch shuffles. Start at {@link
 * io.spillway.Store}.
 *
 * <p>A bad argument throws {@link java.lang.IllegalArgumentException}, and a call on a closed
 * object or in the wrong state throws {@link java.lang.IllegalStateException}. Neither changes
 * anything. All other failures are {@link io.spillway.SpillwayException}s. A buffer that is passed
 * to a call must not be used by another thread until that call returns.
 */
package io.spillway;
