.PHONY: native jars test-java lint-java

HOST_OS := $(if $(filter Darwin,$(shell uname -s)),macos,linux)
HOST_CPU := $(patsubst arm64,aarch64,$(shell uname -m))
SHARED_LIBRARY := libspillway.$(if $(filter macos,$(HOST_OS)),dylib,so)
NATIVE := target/native/io/spillway/native

# Stages the library where the binding's jar picks it up.
native: library
	mkdir -p $(NATIVE)/$(HOST_OS)-$(HOST_CPU)
	cp -p target/release/$(SHARED_LIBRARY) $(NATIVE)/$(HOST_OS)-$(HOST_CPU)/

jars: native ## Build the plugin for every supported Flink, or for FLINK=2.3 alone
	for flink in $(or $(FLINK),$(FLINKS)); do \
	  $(MAVEN) -q -Dflink=$$flink -Dmaven.test.skip -pl plugin -am package || exit; \
	done
	@ls target/jars/*.jar

# TESTS=SomeTest runs one class.
test-java: native
	$(MAVEN) -Dflink=$(ONE_FLINK) $(if $(TESTS),-Dtest='$(TESTS)') package

lint-java:
	$(MAVEN) -q spotless:check
	$(MAVEN) -q -Plint test-compile
