.PHONY: bench-network

DELAY_LINE := target/bench/delay_line

$(DELAY_LINE): java/bench/src/main/c/delay_line.c
	mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -Werror -o $@ $<

# The benchmark gets a namespace of its own too, so the machine's network is never changed.
bench-network: $(DELAY_LINE) cluster-setup bench-classes ## Time a job across network namespaces, and cut a host off (needs root and nft; ARGS=--help)
	$(call needs,unshare --net true,root on a Linux that allows network namespaces)
	$(call needs,ip -V,the package iproute2)
	$(call needs,nft --version,the package nftables)
	@unshare --net $(JAVA) -Dfile.encoding=UTF-8 $(FLINK_JAVA_ARGS) $(JAVA_ARGS) -cp $(call classpath,bench) \
	  $(CLUSTER_PROPERTIES) -Ddelay.line=$(DELAY_LINE) io.spillway.bench.jobs.NetworkBenchmark $(ARGS)
