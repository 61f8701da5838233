# `make help` lists the targets. Each file in make/ holds one group of them.

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
COMMIT := $(shell sh make/commit.sh)
FLINKS := 1.20 2.0 2.1 2.2 2.3
# The version that a single run uses: FLINK if given, or else the newest.
ONE_FLINK := $(or $(FLINK),$(lastword $(FLINKS)))
ifneq ($(filter-out $(FLINKS),$(FLINK)),)
$(error FLINK must be one of $(FLINKS))
endif

CARGO ?= cargo
MVN ?= mvn
MAVEN = $(MVN) -B -ntp -f java/pom.xml -Dspillway.commit=$(COMMIT)
JDK_BIN := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/)
JAVA := $(JDK_BIN)java
JAVA_BUILD := target/java/flink-$(ONE_FLINK)

# $(call package,MODULE) builds a Maven module and what it needs.
package = $(MAVEN) -q -Dflink=$(ONE_FLINK) -Dmaven.test.skip -pl $(1) -am package
# $(call classpath,MODULE) is the class path of a module that `package` has built.
classpath = $(JAVA_BUILD)/spillway-$(1)/classes:$$(cat $(JAVA_BUILD)/spillway-$(1)/classpath)

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help version test test-all soak lint format clean

help: ## List the targets
	@awk -f make/help.awk $(MAKEFILE_LIST)

version: ## Print the version
	@echo $(VERSION)

test: test-rust test-java ## Run the Rust, C and Java tests (FLINK=1.20 picks a version)
test-all: test ## The same, then the Java tests on every other Flink version
	for flink in $(filter-out $(ONE_FLINK),$(FLINKS)); do $(MAKE) test-flink FLINK=$$flink || exit; done

soak: soak-rust soak-jni soak-flink ## Race a million operations in Rust, through JNI and through Flink

lint: lint-rust lint-java ## Check formats, lints and types

format: ## Format the Rust and Java source
	$(CARGO) fmt --all
	$(MAVEN) -q -Pkubernetes spotless:apply

clean: ## Remove all build output
	rm -rf target

include $(sort $(wildcard make/*.mk))
