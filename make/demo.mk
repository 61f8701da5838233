.PHONY: demo

demo: native ## Run a SQL join on both shuffles, lose a TaskManager, and show the two ways of release
	@echo "Building the Java side. The first time, Maven also fetches Flink."
	@$(call package,demo)
	@$(JAVA) -Xms3g -Xmx3g -XX:+UseParallelGC $(FLINK_JAVA_ARGS) -cp $(call classpath,demo) io.spillway.demo.Demo

# What Flink's own scripts open for it.
FLINK_JAVA_ARGS := --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
