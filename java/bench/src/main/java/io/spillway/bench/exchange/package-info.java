/** All-to-all exchanges: hundreds of producers and consumers, and a few KiB in each channel. */
package io.spillway.bench.exchange;
