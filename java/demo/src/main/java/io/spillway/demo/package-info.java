/** The program behind {@code make demo}. */
package io.spillway.demo;
