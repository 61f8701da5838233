.PHONY: test-kubernetes test-kubernetes-once

# The manifest is for Flink 1.20.
test-kubernetes: ## Parse ops/kubernetes, and start a cluster from it (needs pip and micromamba; FLINK=2.3 picks)
	$(if $(filter-out 2.3 1.20,$(FLINK)),$(error These tests run on FLINK=2.3 or FLINK=1.20))
	$(MAKE) test-kubernetes-once CLUSTER_FLINK=$(or $(FLINK),1.20)

test-kubernetes-once: native cluster-home s3-setup
	$(S3_ENVIRONMENT) JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 $(MAVEN) -Dflink=$(CLUSTER_FLINK) -Pkubernetes \
	  -pl kubernetes -am -Dtest=FlinkDeploymentTest $(CLUSTER_PROPERTIES) $(CSV_PROPERTIES) $(S3_PROPERTIES) package
