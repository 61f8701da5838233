/** Reading an exchange from the remote folder alone. */
package io.spillway.bench.copies;
