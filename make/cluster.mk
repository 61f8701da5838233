.PHONY: cluster-test cluster-setup

# Maven has no whole distribution of Flink, but its two Python packages together make one.
CLUSTER_FLINK := 2.3
CLUSTER_FLINK_RELEASE := 2.3.0
CLUSTER_HOME := target/flink-$(CLUSTER_FLINK_RELEASE)
PYTHON ?= python3

plugin_jar = $(abspath target/jars/spillway-flink-$(1)-$(VERSION).jar)
CLUSTER_PROPERTIES = -Dflink.home=$(abspath $(CLUSTER_HOME)) -Dspillway.jar=$(call plugin_jar,$(CLUSTER_FLINK))

# Only scripts and jars are taken from the wheels, so any platform's will do.
$(CLUSTER_HOME):
	rm -rf $@.part
	$(PYTHON) -m pip download --quiet --no-deps --only-binary :all: --python-version 3.11 \
	  --platform manylinux2014_x86_64 --dest $@.part \
	  apache-flink==$(CLUSTER_FLINK_RELEASE) apache-flink-libraries==$(CLUSTER_FLINK_RELEASE)
	for wheel in $@.part/*.whl; do $(PYTHON) -m zipfile -e $$wheel $@.part || exit; done
	chmod +x $@.part/pyflink/bin/*
	mv $@.part/pyflink $@
	rm -rf $@.part

cluster-setup: $(CLUSTER_HOME)
	$(MAKE) jars FLINK=$(CLUSTER_FLINK)

# The short-lived JVMs start sooner without the optimising compiler. Logs stay in target/cluster-test.
cluster-test: cluster-setup ## Test the plugin's jar on a real Flink cluster (needs pip)
	$(MAKE) jars FLINK=$(firstword $(FLINKS))
	rm -rf target/cluster-test
	JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 $(MAVEN) -Dflink=$(CLUSTER_FLINK) -pl it -am \
	  -Dgroups=cluster -Dtest.excludedGroups=soak $(if $(TESTS),-Dtest='$(TESTS)') \
	  $(CLUSTER_PROPERTIES) -Dspillway.wrong.jar=$(call plugin_jar,$(firstword $(FLINKS))) package
