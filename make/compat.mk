.PHONY: test-compat compat-c compat-rust compat-java compat-fixtures compat-cluster compat-semver compat-japicmp deny

FIXTURES := tests/compat/released
PLUGIN_JAR = target/jars/spillway-flink-$(ONE_FLINK)-$(VERSION).jar

test: compat-c compat-rust compat-java

test-compat: compat-c compat-rust compat-java ## Only the tests of what release 0.1.0 promised
	$(CARGO) test --locked --all-features --test compat
	$(MAKE) test-java TESTS=ReleasedNamesTest

# A program that was linked against the release looks for its soname, whatever today's is.
compat-c: test-c-library
	$(CC) -std=c99 $(C_WARNINGS) -I$(FIXTURES) $(FIXTURES)/release.c $(C_LINK) -o $(C_BUILD)/released
	$(if $(filter linux,$(HOST_OS)),readelf -d $(C_BUILD)/released | grep -qF '[libspillway.so.0]')
	$(C_BUILD)/released $(C_BUILD) | diff $(FIXTURES)/release.out -

compat-rust:
	$(CARGO) run -q --locked --all-features --example released target | diff $(FIXTURES)/release.out -

# grep prints each released member that is gone.
compat-java: test-plugin-jar
	$(JAVA) -cp $(PLUGIN_JAR) $(FIXTURES)/Release.java target | diff $(FIXTURES)/release.out -
	sh tests/compat/java-api.sh $(PLUGIN_JAR) > target/java-api.txt
	! grep -vxFf target/java-api.txt $(FIXTURES)/java-api.txt

# The rest needs the release itself, and so the repository's history.
RELEASED_COMMIT := ba5fb4a
RELEASED := target/released
RELEASED_JAR := $(RELEASED)/target/jars/spillway-flink-2.3-0.1.0.jar

$(RELEASED)/Makefile:
	mkdir -p $(@D)
	git archive -o $(RELEASED).tar $(RELEASED_COMMIT)
	tar -xf $(RELEASED).tar -C $(@D)
	rm $(RELEASED).tar

$(RELEASED_JAR): | $(RELEASED)/Makefile
	$(MAKE) -C $(RELEASED) jars FLINK=2.3

compat-fixtures: $(RELEASED_JAR)
	mkdir -p $(RELEASED)/examples/fixtures
	cp tests/compat/cases.rs $(RELEASED)/examples/fixtures/
	cp tests/compat/write_fixtures.rs $(RELEASED)/examples/fixtures/main.rs
	cd $(RELEASED) && $(CARGO) run --locked --all-features --example fixtures '$(CURDIR)/$(FIXTURES)/files'
	cd $(RELEASED) && $(CARGO) build --locked --all-features --bin spillway
	cd $(FIXTURES) && '$(CURDIR)/$(RELEASED)/target/debug/spillway' inspect --json files > inspect.json
	sh tests/compat/java-api.sh $(RELEASED_JAR) > $(FIXTURES)/java-api.txt

compat-cluster: $(RELEASED_JAR) cluster-setup ## Run released and current TaskManagers in one cluster (builds the release)
	JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 $(MAVEN) -Dflink=$(CLUSTER_FLINK) -pl it -am \
	  -Dtest=ReleasedClusterTest -Dtest.excludedGroups= \
	  $(CLUSTER_PROPERTIES) -Dspillway.released.jar=$(abspath $(RELEASED_JAR)) package

compat-japicmp: $(RELEASED_JAR) ## Compare the Java API with the release's, by japicmp (builds the release)
	$(MAKE) jars FLINK=2.3
	$(MVN) -B -ntp -f tests/compat/japicmp.xml japicmp:cmp \
	  -Dreleased.jar=$(abspath $(RELEASED_JAR)) -Dcurrent.jar=$(call plugin_jar,2.3)

# Without the release type, a new version number would excuse any break.
compat-semver: ## Compare the Rust API with the release's (needs cargo-semver-checks)
	$(call needs,$(CARGO) semver-checks --version,cargo-semver-checks)
	$(CARGO) semver-checks --baseline-rev $(RELEASED_COMMIT) --release-type minor --all-features

deny: ## Check the crates' licences, sources and advisories (needs cargo-deny; CHECKS=licenses picks)
	$(call needs,$(CARGO) deny --version,cargo-deny)
	$(CARGO) deny --locked check $(CHECKS)
