/** Sets this build of Spillway against an earlier one. */
package io.spillway.bench.builds;
