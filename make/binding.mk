.PHONY: install-java test-plugin-jar soak-jni test-consumers

install-java: native ## Install the Java binding, with sources and Javadoc, in Maven's repository
	$(MAVEN) -q -Ppublish -Dmaven.test.skip $(ARGS) -pl binding -am install

test: test-plugin-jar

# The check that an operator runs before a rollout.
test-plugin-jar: native
	$(call package,plugin)
	$(JAVA) -jar target/jars/spillway-flink-$(ONE_FLINK)-$(VERSION).jar target

soak-jni: native
	$(MAVEN) -Dtest.excludedGroups= -Dgroups=soak -pl binding -am test

# Not exported as CC, which would make Cargo rebuild the C libraries.
test-consumers: native ## Build C, Maven and Cargo projects outside the checkout against Spillway
	MAKE='$(MAKE)' C_COMPILER='$(CC)' CARGO='$(CARGO)' MVN='$(MVN)' JAVA='$(JAVA)' sh tests/consumers/run.sh $(VERSION)
