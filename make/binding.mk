.PHONY: install-java test-plugin-jar test-commit soak-jni test-consumers

install-java: native ## Install the Java binding, with sources and Javadoc, in Maven's repository
	$(MAVEN) -q -Ppublish -Dmaven.test.skip $(ARGS) -pl binding -am install

test: test-plugin-jar test-commit

PLUGIN_JAR = target/jars/spillway-flink-$(ONE_FLINK)-$(VERSION).jar

# What an operator runs before a rollout.
test-plugin-jar: native
	$(call package,plugin)
	$(JAVA) -jar $(PLUGIN_JAR) check target
	$(JAVA) -jar $(PLUGIN_JAR) --version | grep -xF 'spillway $(VERSION) (commit $(COMMIT))'
	mkdir -p target/manifest && cd target/manifest && $(JDK_BIN)jar xf ../../$(PLUGIN_JAR) META-INF/MANIFEST.MF
	grep -F 'Implementation-Version: $(VERSION)' target/manifest/META-INF/MANIFEST.MF
	grep -F 'Spillway-Commit: $(COMMIT)' target/manifest/META-INF/MANIFEST.MF

test-commit:
	if command -v git >/dev/null; then sh tests/commit.sh; else echo 'Commits were not checked: Git is missing.'; fi

soak-jni: native
	$(MAVEN) -Dtest.excludedGroups= -Dgroups=soak -pl binding -am test

# Not exported as CC, which would make Cargo rebuild the C libraries.
test-consumers: native ## Build C, Maven and Cargo projects outside the checkout against Spillway
	MAKE='$(MAKE)' C_COMPILER='$(CC)' CARGO='$(CARGO)' MVN='$(MVN)' JAVA='$(JAVA)' sh tests/consumers/run.sh $(VERSION)
