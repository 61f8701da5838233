.PHONY: cluster-test-stores cluster-test-store cluster-test-remote cluster-test-remote-once s3-setup bench-remote bench-copies

# A real S3 server, and one of Flink's own S3 plugins: presto, hadoop or native.
MICROMAMBA ?= micromamba
SEAWEEDFS := target/seaweedfs/bin/weed
CLIENT ?= $(if $(filter 1.20,$(CLUSTER_FLINK)),hadoop,presto)
S3_PLUGINS := target/s3-plugins-$(CLUSTER_FLINK)-$(CLIENT)
S3_PLUGIN := flink-s3-fs-$(CLIENT):$(if $(filter 1.20,$(CLUSTER_FLINK)),1.20.1,2.3.0)
S3_PROPERTIES = -Dseaweedfs=$(abspath $(SEAWEEDFS))
# No client may look for keys or a region anywhere but in the options that the tests give it.
S3_ENVIRONMENT = FLINK_PLUGINS_DIR=$(abspath $(S3_PLUGINS)) AWS_EC2_METADATA_DISABLED=true \
  AWS_REGION=us-east-1 AWS_CONFIG_FILE=none AWS_SHARED_CREDENTIALS_FILE=none NO_PROXY=127.0.0.1

$(SEAWEEDFS):
	$(call needs,$(MICROMAMBA) --version,micromamba)
	$(MICROMAMBA) create -q -y -p $(abspath target/seaweedfs) -c conda-forge seaweedfs=4.18

$(S3_PLUGINS):
	$(MAVEN) -q -N dependency:copy -Dartifact=org.apache.flink:$(S3_PLUGIN) -DoutputDirectory=$(abspath $@.part/s3)
	mv $@.part $@

s3-setup: $(SEAWEEDFS) $(S3_PLUGINS)

# STORES=file needs no S3 server. FAULTS is a regular expression for the names of the tests to run.
STORES ?= file,s3
FAULTS ?=
REMOTE_FLINKS := $(or $(FLINK),2.3 1.20)

cluster-test-remote: ## Only the tests with a remote folder (needs pip and micromamba; FLINK=2.3 STORES=file FAULTS=KILL picks)
	$(if $(filter-out 2.3 1.20,$(REMOTE_FLINKS)),$(error These tests run on FLINK=2.3 or FLINK=1.20))
	for flink in $(REMOTE_FLINKS); do $(MAKE) cluster-test-remote-once CLUSTER_FLINK=$$flink || exit; done

cluster-test-remote-once: native $(CLUSTER_HOME) $(if $(findstring s3,$(STORES)),s3-setup)
	$(if $(findstring s3,$(STORES)),$(S3_ENVIRONMENT)) JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 \
	  $(MAVEN) -Dflink=$(CLUSTER_FLINK) -pl it -am -Dgroups=remote -Dtest.excludedGroups=soak,each-client,mounted \
	  $(CLUSTER_PROPERTIES) $(CSV_PROPERTIES) $(S3_PROPERTIES) \
	  -Dremote.stores=$(STORES) -Dremote.faults='$(FAULTS)' \
	  $(if $(TESTS),-Dtest='$(TESTS)',$(if $(FAULTS),-Dtest=RemoteClusterTest)) package

# The client `file` is a mounted folder, and needs no S3 server.
CLIENTS ?= presto hadoop native file

cluster-test-stores: ## Outages, clean-up, keys and request counts with each S3 plugin of Flink 2.3 (CLIENTS=native TESTS=StoreOutageTest picks)
	for client in $(CLIENTS); do $(MAKE) cluster-test-store CLIENT=$$client || exit; done

IS_S3 := $(filter-out file,$(CLIENT))
cluster-test-store: native $(CLUSTER_HOME) $(if $(IS_S3),s3-setup)
	$(if $(IS_S3),$(S3_ENVIRONMENT)) JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 \
	  $(MAVEN) -Dflink=$(CLUSTER_FLINK) -pl it -am -Dgroups=$(if $(IS_S3),each-client,mounted) -Dtest.excludedGroups=soak \
	  $(CLUSTER_PROPERTIES) $(S3_PROPERTIES) -Dremote.client=$(CLIENT) $(if $(TESTS),-Dtest='$(TESTS)') package

bench-copies: bench-classes $(if $(S3),s3-setup) ## Read exchanges from their copies alone, and count the requests (S3=yes, ARGS=--help)
	@$(if $(S3),$(S3_ENVIRONMENT)) $(JOBS_JAVA) $(S3_PROPERTIES) io.spillway.bench.copies.CopiesBenchmark \
	  $(if $(S3),--stores file$(comma)s3) $(ARGS)

bench-remote: bench-classes $(if $(S3),s3-setup) ## Time jobs with a remote copy, healthy and with a lost TaskManager (S3=yes, ARGS=--help)
	@$(if $(S3),$(S3_ENVIRONMENT)) $(JOBS_JAVA) $(S3_PROPERTIES) io.spillway.bench.jobs.RemoteBenchmark \
	  $(if $(S3),--stores file$(comma)s3) $(ARGS)
