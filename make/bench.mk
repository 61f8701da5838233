.PHONY: bench bench-full bench-exchange bench-release bench-estimate bench-classes plots

# A heap that is fixed and touched at start-up leaves the growth of the resident size to the shuffle.
BENCH_JAVA = $(JAVA) -Xms3g -Xmx3g -XX:+AlwaysPreTouch -Dfile.encoding=UTF-8 $(JAVA_ARGS) -cp $(call classpath,bench)

EXCHANGE_BENCHMARK = $(BENCH_JAVA) io.spillway.bench.exchange.ExchangeBenchmark

# ARGS picks among the single partitions, and so leaves the exchanges out.
bench: bench-classes ## Measure the shuffle beside Flink's own, in about 35 minutes (ARGS=--help)
	@$(BENCH_JAVA) io.spillway.bench.spi.ShuffleBenchmark $(ARGS)
	@$(if $(ARGS),,$(EXCHANGE_BENCHMARK))

bench-full: bench-classes ## The same for all data, widths and settings, in two hours or more
	@$(BENCH_JAVA) io.spillway.bench.spi.ShuffleBenchmark --full $(ARGS)
	@$(if $(ARGS),,$(EXCHANGE_BENCHMARK) --cells full --turns 3 --report target/bench/exchange-full.md)

bench-exchange: bench-classes ## Measure only the all-to-all exchanges (ARGS=--help)
	@$(EXCHANGE_BENCHMARK) $(ARGS)

bench-release: bench-classes ## Measure the release of a partition with 1,000 stalled consumers
	@$(BENCH_JAVA) io.spillway.bench.spi.ReleaseBenchmark $(ARGS)

bench-estimate: bench-classes bench-data ## Compare the LZ4 estimate with Flink's files (ARGS=--help)
	@$(BENCH_JAVA) io.spillway.bench.spi.EstimateBenchmark $(ARGS)

plots: bench bench-disk ## Measure again, and draw the manual's plots
	cp $(patsubst docs/%,target/bench/%,$(wildcard docs/*.svg)) docs

bench-classes: native
	$(call package,bench)
