.PHONY: native jars test-java test-flink test-plugins soak-flink lint-java

HOST_OS := $(if $(filter Darwin,$(shell uname -s)),macos,linux)
HOST_CPU := $(patsubst arm64,aarch64,$(shell uname -m))
SHARED_LIBRARY := libspillway.$(if $(filter macos,$(HOST_OS)),dylib,so)
HOST_LIBC := $(if $(findstring musl,$(shell ldd --version 2>&1)),-musl)
NATIVE := target/native/io/spillway/native/$(HOST_OS)$(HOST_LIBC)-$(HOST_CPU)

# Stages the library where the binding's jar picks it up. Its symbols stay, for crash logs.
native: library target/native/META-INF/THIRD-PARTY-NOTICES
	mkdir -p $(NATIVE)
	if [ ! $(NATIVE)/$(SHARED_LIBRARY) -nt target/release/$(SHARED_LIBRARY) ]; then \
	  strip -S -o $(NATIVE)/$(SHARED_LIBRARY) target/release/$(SHARED_LIBRARY); \
	fi

target/native/META-INF/THIRD-PARTY-NOTICES: Cargo.lock LICENSE make/notices.sh
	CARGO='$(CARGO)' sh make/notices.sh $(@D) $$(rustc --print host-tuple)

jars: native ## Build the plugin for every supported Flink, or for FLINK=2.3 alone
	for flink in $(or $(FLINK),$(FLINKS)); do \
	  $(MAVEN) -q -Dflink=$$flink -Dmaven.test.skip -pl plugin -am package || exit; \
	done
	@ls target/jars/*.jar

# Two classes run at a time, since many tests wait for a timeout.
JAVA_TESTS = $(MAVEN) -Dflink=$(ONE_FLINK) -DforkCount=2

test-java: native ## Run the Java tests (TESTS=GateTest runs one class)
	$(JAVA_TESTS) $(if $(TESTS),-Dtest='$(TESTS)') package

# The same without the binding's tests, which do not depend on Flink. EXCEPT leaves out classes.
test-flink: native
	$(JAVA_TESTS) -Dbinding.test.skip $(if $(EXCEPT),-Dsurefire.excludes='$(EXCEPT)') package

# The plugin's own tests take seconds, and notice a method that a Flink version adds to a gate.
test-plugins: native ## Compile the plugin and run its unit tests, for every supported Flink
	for flink in $(or $(FLINK),$(FLINKS)); do \
	  echo "Flink $$flink" && $(MAVEN) -q -Dflink=$$flink -Dbinding.test.skip -pl plugin -am test || exit; \
	done

# Unlike the short tests, these run long enough to gain from the optimising compiler.
soak-flink: native
	$(MAVEN) -Dflink=$(ONE_FLINK) -Dgroups=soak -Dtest.excludedGroups=cluster -Dtest.jvmArgs=-XX:+UseParallelGC \
	  -Dtest=DifferentialTest,SoakTest,ManyHostsTest,TpchEarlyReleaseTest -pl it -am package

lint-java:
	$(MAVEN) -Plint spotless:check test-compile
