.PHONY: cluster-test cluster-home cluster-setup

# Maven has no whole distribution of Flink, but its two Python packages together make one.
CLUSTER_FLINK := 2.3
flink_release = $(if $(filter 1.20,$(1)),1.20.5,2.3.0)
CLUSTER_FLINK_RELEASE := $(call flink_release,$(CLUSTER_FLINK))
CLUSTER_HOME := target/flink-$(CLUSTER_FLINK_RELEASE)
PYTHON ?= python3

plugin_jar = $(abspath target/jars/spillway-flink-$(1)-$(VERSION).jar)
CLUSTER_PROPERTIES = -Dflink.home=$(abspath $(CLUSTER_HOME)) -Dspillway.jar=$(call plugin_jar,$(CLUSTER_FLINK))

# Only scripts and jars are taken from the wheels, so any platform's will do. Flink 1's jars come in
# a source archive.
PIP_DOWNLOAD = $(PYTHON) -m pip download --quiet --no-deps --dest $@.part
$(CLUSTER_HOME):
	rm -rf $@.part
	$(PIP_DOWNLOAD) --only-binary :all: --python-version 3.11 --platform manylinux2014_x86_64 \
	  --platform manylinux1_x86_64 apache-flink==$(CLUSTER_FLINK_RELEASE)
	$(PIP_DOWNLOAD) apache-flink-libraries==$(CLUSTER_FLINK_RELEASE)
	for wheel in $@.part/*.whl; do $(PYTHON) -m zipfile -e $$wheel $@.part || exit; done
	test -d $@.part/pyflink/lib || { tar -xzf $@.part/*.tar.gz -C $@.part && cp -R $@.part/*/deps/* $@.part/pyflink; }
	chmod +x $@.part/pyflink/bin/*
	mv $@.part/pyflink $@
	rm -rf $@.part

cluster-home: $(CLUSTER_HOME)

cluster-setup: $(CLUSTER_HOME)
	$(MAKE) jars FLINK=$(CLUSTER_FLINK)

# How often each fault is run under the README's lines, and on how many clusters at a time.
# SLOW=no leaves out the tests that wait for minutes.
REPEATS ?= 10
CLUSTERS ?= $(if $(filter 1,$(REPEATS)),1,3)
SLOW ?= yes
JUNIT_PARALLEL := -Djunit.jupiter.execution.parallel
CSV_PROPERTIES = -Dmaven.test.additionalClasspath=$(abspath $(CLUSTER_HOME)/lib/flink-csv-$(CLUSTER_FLINK_RELEASE).jar)
FAULT_PROPERTIES = -Dfault.repeats=$(REPEATS) $(CSV_PROPERTIES) \
  $(JUNIT_PARALLEL).enabled=true $(JUNIT_PARALLEL).config.strategy=fixed \
  $(JUNIT_PARALLEL).config.fixed.parallelism=$(CLUSTERS) $(JUNIT_PARALLEL).config.fixed.max-pool-size=$(CLUSTERS)
comma := ,

# The short-lived JVMs start sooner without the optimising compiler. Logs stay in target/cluster-test.
cluster-test: cluster-setup ## Test the plugin's jar on a real Flink cluster (needs pip; REPEATS=1 SLOW=no is quicker)
	$(MAKE) jars FLINK=$(firstword $(FLINKS))
	rm -rf target/cluster-test
	JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 $(MAVEN) -Dflink=$(CLUSTER_FLINK) -pl it -am \
	  -Dgroups=cluster -Dtest.excludedGroups=soak,remote$(if $(filter no,$(SLOW)),$(comma)slow) $(if $(TESTS),-Dtest='$(TESTS)') \
	  $(CLUSTER_PROPERTIES) $(FAULT_PROPERTIES) \
	  -Dspillway.wrong.jar=$(call plugin_jar,$(firstword $(FLINKS))) package
	$(if $(TESTS)$(filter no,$(SLOW)),,$(MAKE) cluster-test-remote)
