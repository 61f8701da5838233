package io.spillway.testkit.cluster;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.runtime.clusterframework.ApplicationStatus;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessSpec;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.entrypoint.ClusterEntrypoint;
import org.apache.flink.runtime.entrypoint.SessionClusterEntrypoint;
import org.apache.flink.runtime.entrypoint.component.DefaultDispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.entrypoint.component.DispatcherResourceManagerComponentFactory;
import org.apache.flink.runtime.resourcemanager.ResourceManagerRuntimeServicesConfiguration;
import org.apache.flink.runtime.resourcemanager.WorkerResourceSpec;
import org.apache.flink.runtime.resourcemanager.WorkerResourceSpecFactory;
import org.apache.flink.runtime.resourcemanager.active.AbstractResourceManagerDriver;
import org.apache.flink.runtime.resourcemanager.active.ActiveResourceManagerFactory;
import org.apache.flink.runtime.resourcemanager.active.ResourceManagerDriver;
import org.apache.flink.util.ConfigurationException;
import org.jspecify.annotations.Nullable;

/**
 * A JobManager with Flink's active resource manager, as on Kubernetes or YARN. It starts and stops
 * TaskManagers as processes of this machine.
 */
@SuppressWarnings("try") // Flink declares what close() throws.
public final class ElasticJobManager extends SessionClusterEntrypoint {
    private ElasticJobManager(Configuration configuration) {
        super(configuration);
    }

    /** The node that runs this class in place of Flink's script. */
    public static NodeSpec of(NodeSpec spec) {
        String command =
                "exec \"$JAVA_HOME/bin/java\" -cp \"$FLINK_LIB_DIR/*\""
                        + " -Dlog4j.configurationFile=\"file:$FLINK_CONF_DIR/log4j-console.properties\""
                        + " -Dlog.file=\"$FLINK_LOG_DIR/own.log\" "
                        + ElasticJobManager.class.getName()
                        + " \"$(dirname \"$0\")/taskmanager.sh\"";
        return spec.withJars(StandaloneCluster.jobJars().subList(0, 1))
                .launchedBy(List.of("sh", "-c", command));
    }

    /** Takes the script that starts a TaskManager. */
    public static void main(String[] arguments) {
        Configuration configuration = GlobalConfiguration.loadConfiguration();
        configuration.setString(Processes.SCRIPT, arguments[0]);
        ClusterEntrypoint.runClusterEntrypoint(new ElasticJobManager(configuration));
    }

    @Override
    protected DispatcherResourceManagerComponentFactory
            createDispatcherResourceManagerComponentFactory(Configuration configuration) {
        return DefaultDispatcherResourceManagerComponentFactory.createSessionComponentFactory(
                new Factory());
    }

    private static final class Factory extends ActiveResourceManagerFactory<ResourceID> {
        @Override
        protected ResourceManagerDriver<ResourceID> createResourceManagerDriver(
                Configuration configuration, @Nullable String webInterface, String address) {
            return new Processes(configuration);
        }

        @Override
        protected ResourceManagerRuntimeServicesConfiguration
                createResourceManagerRuntimeServicesConfiguration(Configuration configuration)
                        throws ConfigurationException {
            return ResourceManagerRuntimeServicesConfiguration.fromConfiguration(
                    configuration,
                    new WorkerResourceSpecFactory() {
                        @Override
                        public WorkerResourceSpec createDefaultWorkerResourceSpec(
                                Configuration own) {
                            return workerResourceSpecFromConfigAndCpu(
                                    own, TaskExecutorProcessUtils.getCpuCoresWithFallback(own, -1));
                        }
                    });
        }
    }

    private static final class Processes extends AbstractResourceManagerDriver<ResourceID> {
        static final String SCRIPT = "testkit.taskmanager-script";

        private final Map<ResourceID, Process> running = new ConcurrentHashMap<>();

        Processes(Configuration configuration) {
            super(configuration, configuration);
        }

        @Override
        protected void initializeInternal() {
            getResourceEventHandler().onPreviousAttemptWorkersRecovered(List.of());
        }

        @Override
        public CompletableFuture<ResourceID> requestResource(TaskExecutorProcessSpec spec) {
            ResourceID id = ResourceID.generate();
            String script = flinkConfig.getString(SCRIPT, "");
            var command =
                    new ProcessBuilder(
                            script, "start-foreground", "-D", "taskmanager.resource-id=" + id);
            try {
                running.put(id, command.inheritIO().start());
            } catch (IOException failure) {
                return CompletableFuture.failedFuture(failure);
            }
            return CompletableFuture.supplyAsync(() -> id, getMainThreadExecutor());
        }

        @Override
        public void releaseResource(ResourceID id) {
            Process process = running.remove(id);
            if (process != null) {
                process.destroy();
            }
        }

        @Override
        public void terminate() {
            running.keySet().forEach(this::releaseResource);
        }

        @Override
        public void deregisterApplication(ApplicationStatus status, @Nullable String diagnostics) {
            // No cluster manager waits to hear of it.
        }
    }
}
