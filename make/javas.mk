.PHONY: cluster-test-javas

cluster-test-javas: cluster-setup ## Run a real cluster on other Javas: JAVAS="/path/of/jdk-11 /path/of/jdk-21"
	$(if $(JAVAS),,$(error JAVAS must list the Java homes to run on))
	$(MAVEN) -Dflink=$(CLUSTER_FLINK) -pl it -am -Dgroups=cluster -Dtest.excludedGroups=soak \
	  -Dtest=JavaVersionsTest -Dtest.javas='$(abspath $(JAVAS))' $(CLUSTER_PROPERTIES) package
