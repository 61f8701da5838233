.PHONY: bench bench-full bench-release bench-classes

# A heap that is fixed and touched at start-up leaves the growth of the resident size to the shuffle.
BENCH_JAVA = $(JAVA) -Xms3g -Xmx3g -XX:+AlwaysPreTouch -Dfile.encoding=UTF-8 $(JAVA_ARGS) -cp $(call classpath,bench)

bench: bench-classes ## Measure the shuffle beside Flink's own, in five minutes (ARGS=--help)
	@$(BENCH_JAVA) io.spillway.bench.spi.ShuffleBenchmark $(ARGS)

bench-full: bench-classes ## The same for all data, widths and settings, in fifteen minutes
	@$(BENCH_JAVA) io.spillway.bench.spi.ShuffleBenchmark --full $(ARGS)

bench-release: bench-classes ## Measure the release of a partition with 1,000 stalled consumers
	@$(BENCH_JAVA) io.spillway.bench.spi.ReleaseBenchmark $(ARGS)

bench-classes: native
	$(call package,bench)
