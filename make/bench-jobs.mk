.PHONY: bench-jobs bench-wide-job bench-disk bench-memory

# The jobs take their install from the README, which they find through test.root.
JOBS_JAVA = $(JAVA) -Xms5g -Xmx5g -XX:+AlwaysPreTouch -XX:+UseParallelGC -Dfile.encoding=UTF-8 -Dtest.root=$(CURDIR) $(FLINK_JAVA_ARGS) $(JAVA_ARGS) -cp $(call classpath,bench)

bench-jobs: bench-classes ## Time whole jobs on both shuffles: repartitions of rows and of JSON, and TPC-H (ARGS=--help)
	@$(JOBS_JAVA) io.spillway.bench.jobs.JobsBenchmark $(ARGS)

bench-wide-job: cluster-setup bench-classes ## Time a job of 200 by 200 tasks on a real cluster (ARGS=--help)
	@$(JOBS_JAVA) $(CLUSTER_PROPERTIES) io.spillway.bench.jobs.WideJobBenchmark $(ARGS)

bench-disk: bench-classes ## Plot a job's disk use under each release policy (ARGS=--help)
	@$(JOBS_JAVA) io.spillway.bench.jobs.DiskBenchmark $(ARGS)

bench-memory: cluster-setup bench-classes ## Measure TaskManager memory on a real cluster (ARGS=--help)
	@$(JOBS_JAVA) $(CLUSTER_PROPERTIES) io.spillway.bench.jobs.MemoryBenchmark $(ARGS)
