.PHONY: bench-builds test-compat compat-c compat-rust compat-java compat-fixtures compat-cluster compat-libraries deny

FIXTURES := tests/compat/released

test: compat-c compat-rust compat-java

test-compat: compat-c compat-rust compat-java ## Only the tests of what the last release promised
	$(CARGO) test --locked --all-features --test compat
	$(CARGO) test --locked --all-features --lib released_copies
	$(MAKE) test-java TESTS=ReleasedNamesTest

# A program that was linked against the release looks for its soname, whatever today's is.
compat-c: test-c-library
	$(CC) -std=c99 $(C_WARNINGS) -I$(FIXTURES) $(FIXTURES)/release.c $(C_LINK) -o $(C_BUILD)/released
	$(if $(filter linux,$(HOST_OS)),readelf -d $(C_BUILD)/released | grep -qF '[libspillway.so.0]')
	$(C_BUILD)/released $(C_BUILD) | diff $(FIXTURES)/release.out -

compat-rust:
	$(CARGO) run -q --locked --all-features --example released target | diff $(FIXTURES)/release.out -

compat-java: test-plugin-jar
	$(JDK_BIN)javac -cp $(PLUGIN_JAR) -d target/compat $(FIXTURES)/*.java
	$(JAVA) -cp $(PLUGIN_JAR):target/compat Release target | diff $(FIXTURES)/release.out -

# The rest builds the releases themselves, and so needs the repository's history.
FORMAT_1_RELEASE := target/releases/ba5fb4a
LAST_RELEASE := target/releases/41247dc
RELEASES := $(FORMAT_1_RELEASE) $(LAST_RELEASE)
RELEASED_JAR := $(LAST_RELEASE)/target/jars/spillway-flink-2.3-0.1.0.jar
RELEASED_LIBRARIES = $(RELEASES:%=%/target/release/$(SHARED_LIBRARY))

$(RELEASES):
	mkdir -p $@.part
	git archive -o $@.tar $(@F)
	tar -xf $@.tar -C $@.part
	rm $@.tar
	mv $@.part $@

$(RELEASED_JAR): | $(LAST_RELEASE)
	$(MAKE) -C $(LAST_RELEASE) jars FLINK=2.3

# $(call write_fixtures,RELEASE,FORMAT)
define write_fixtures
	mkdir -p $(1)/examples/fixtures $(FIXTURES)/format-$(2)
	cp tests/compat/cases.rs $(1)/examples/fixtures/
	cp tests/compat/write_fixtures.rs $(1)/examples/fixtures/main.rs
	cd $(1) && $(CARGO) run --locked --all-features --example fixtures $(2) '$(CURDIR)/$(FIXTURES)/format-$(2)'
endef

# Each run draws new ids, which $(FIXTURES)/copies/README.md lists.
compat-fixtures: $(RELEASES)
	$(call write_fixtures,$(FORMAT_1_RELEASE),1)
	$(call write_fixtures,$(LAST_RELEASE),2)
	$(MAKE) -C $(LAST_RELEASE) bench-classes FLINK=2.3
	rm -rf $(FIXTURES)/copies/spillway-run
	jars=$$(cat $(LAST_RELEASE)/target/java/flink-2.3/spillway-bench/classpath) && \
	  $(JDK_BIN)javac -proc:none -cp "$$jars" -d target/compat tests/compat/WriteCopies.java && \
	  $(JAVA) -cp "$$jars:target/compat" io.spillway.testkit.spi.WriteCopies $(FIXTURES)/copies/spillway-run target

compat-cluster: $(RELEASED_JAR) cluster-setup ## Run released and current TaskManagers in one cluster (builds the release)
	JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 $(MAVEN) -Dflink=$(CLUSTER_FLINK) -pl it -am \
	  -Dtest=ReleasedClusterTest -Dtest.excludedGroups= \
	  $(CLUSTER_PROPERTIES) -Dspillway.released.jar=$(abspath $(RELEASED_JAR)) package

# The network pools of stopped nodes wait for the collector, and there are two builds of them.
bench-builds: $(RELEASED_JAR) bench-classes bench-data ## Measure this build beside the last release (builds it; ARGS=--help)
	@$(BENCH_JAVA) -XX:MaxDirectMemorySize=6g -Dspillway.released.jar=$(RELEASED_JAR) \
	  io.spillway.bench.builds.BuildsBenchmark $(ARGS)

compat-libraries: native $(RELEASES) ## Check that the binding refuses the released libraries (builds them)
	for release in $(RELEASES); do $(MAKE) -C $$release library || exit; done
	$(MAVEN) -pl binding -am -Dtest='LoadingTest#theLibrariesOfEarlierReleasesAreRefused' \
	  -Dspillway.released.libraries='$(abspath $(RELEASED_LIBRARIES))' test

deny: ## Check the crates' licences, sources and advisories (needs cargo-deny; CHECKS=licenses picks)
	$(call needs,$(CARGO) deny --version,cargo-deny)
	$(CARGO) deny --locked check $(CHECKS)
