/** The Java binding of the Spillway shuffle store. */
package io.spillway;
