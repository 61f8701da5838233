package io.spillway.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.JacksonAnnotationIntrospector;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.spillway.testkit.cluster.FileJoin;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.S3Store;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.kubernetes.operator.api.FlinkDeployment;
import org.apache.flink.kubernetes.operator.api.spec.FlinkDeploymentSpec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The files in {@code ops/kubernetes}, as far as they can be run without containers. */
class FlinkDeploymentTest {
    private static final Path ROOT = NodeSpec.suppliedPath("test.root");
    private static final Path FOLDER = ROOT.resolve("ops/kubernetes");
    private static final Path MANIFEST = FOLDER.resolve("flink-deployment.yaml");

    private FlinkDeploymentSpec spec;
    private Map<String, String> options;

    @BeforeEach
    void parseTheManifest() throws IOException {
        spec = parse(Files.readString(MANIFEST)).getSpec();
        options = spec.getFlinkConfiguration();
    }

    /** The classes drop or set aside keys that they do not know, so this looks for what is lost. */
    private static FlinkDeployment parse(String manifest) throws IOException {
        YAMLMapper mapper = new YAMLMapper();
        mapper.setAnnotationIntrospector(
                new JacksonAnnotationIntrospector() {
                    private static final long serialVersionUID = 1L;

                    @Override
                    public Boolean hasAnyGetter(Annotated keysSetAside) {
                        return false;
                    }
                });
        FlinkDeployment deployment = mapper.readValue(manifest, FlinkDeployment.class);
        assertKept(mapper.readTree(manifest), mapper.valueToTree(deployment), "");
        return deployment;
    }

    private static void assertKept(JsonNode written, JsonNode parsed, String path) {
        if (written.isObject()) {
            written.fieldNames()
                    .forEachRemaining(
                            key ->
                                    assertKept(
                                            written.get(key), parsed.path(key), path + "/" + key));
        } else if (written.isArray()) {
            for (int index = 0; index < written.size(); index++) {
                assertKept(written.get(index), parsed.path(index), path + "/" + index);
            }
        } else if (written.isNumber()) {
            assertThat(parsed.numberValue()).as(path).isNotNull();
        } else {
            assertThat(parsed).as(path).isEqualTo(written);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "ephemeralStorage, ephemeralStorag",
        "mountPath, mountpath",
        "flink.apache.org/v1beta1, flink.apache.org/v2"
    })
    void aMisspelledManifestWouldBeNoticed(String right, String wrong) throws IOException {
        String manifest = Files.readString(MANIFEST).replace(right, wrong);
        assertThatThrownBy(() -> parse(manifest)).hasMessageContaining(wrong);
    }

    @Test
    void theQuotaFitsTheVolumeAndTheVolumeFitsThePod() {
        PodSpec pod = spec.getPodTemplate().getSpec();
        assertThat(pod.getContainers().get(0).getName()).isEqualTo("flink-main-container");
        VolumeMount mount = pod.getContainers().get(0).getVolumeMounts().get(0);
        Volume volume = pod.getVolumes().get(0);
        assertThat(mount.getName()).isEqualTo(volume.getName());
        assertThat(mount.getMountPath()).isEqualTo(options.get("io.tmp.dirs"));

        Quantity reserved = new Quantity(spec.getTaskManager().getResource().getEphemeralStorage());
        assertThat(volume.getEmptyDir().getSizeLimit().getNumericalAmount().longValue())
                .isGreaterThan(MemorySize.parseBytes(options.get("spillway.disk.max-size")))
                .isLessThan(reserved.getNumericalAmount().longValue());
    }

    @Test
    void theImageTakesTheJarOfTheManifestsFlink() throws IOException {
        String dockerfile = Files.readString(FOLDER.resolve("Dockerfile"));
        String flink = spec.getFlinkVersion().name().substring(1).replace('_', '.');
        assertThat(dockerfile).contains("ARG FLINK=" + flink + "\n", "-t " + spec.getImage() + " ");

        Matcher copy = Pattern.compile("COPY (\\S+) /opt/flink/lib/").matcher(dockerfile);
        assertThat(copy.find()).isTrue();
        String jars = copy.group(1).replace("${FLINK}", System.getProperty("test.flink"));
        assertThat(NodeSpec.suppliedPath("spillway.jar").getFileName())
                .matches(FileSystems.getDefault().getPathMatcher("glob:" + jars)::matches, jars);
    }

    /** Only the bucket, its credentials, the folders and the ports are the test's own. */
    @Test
    void aClusterWithItsConfigurationJoinsAndCopiesToS3(@TempDir Path scratch) throws Exception {
        assertThat(options.get("spillway.remote.dir")).startsWith("s3://");
        FileJoin join = FileJoin.writeTo(scratch);
        try (S3Store bucket = S3Store.start(scratch.resolve("s3"))) {
            Settings settings = settingsOfTheManifest().with(bucket.settings());
            NodeSpec node =
                    NodeSpec.STOCK
                            .withJars(List.of(NodeSpec.suppliedPath("spillway.jar")))
                            .with(settings);
            try (var cluster = new StandaloneCluster(ROOT.resolve("target/cluster-test"), node)) {
                FlinkProcess taskManager = cluster.addTaskManager(node);
                cluster.awaitRegistered(taskManager);

                // In an application cluster, the job has all of the cluster's options too.
                var environment = cluster.environment(settings);
                join.plan(environment, Turnstile.NO_HOLD, spec.getJob().getParallelism());
                assertThat(Tally.of(environment.execute())).isEqualTo(FileJoin.expected());

                Await.until(
                        "copies are counted",
                        () -> cluster.rest().spillway("remoteBytesWritten").orElse(0) > 0);
                assertThat(cluster.rest().spillway("diskQuotaBytes"))
                        .hasValue(MemorySize.parseBytes(options.get("spillway.disk.max-size")));
                assertThat((taskManager.log() + cluster.jobManager().log()).lines())
                        .noneMatch(line -> line.matches(".* (WARN|ERROR) +io\\.spillway.*"));
                bucket.awaitEmpty();
            }
        }
    }

    /** The operator makes a pod's memory the size of its Flink process. */
    private Settings settingsOfTheManifest() {
        Settings settings = Settings.DEFAULTS;
        for (Map.Entry<String, String> option : options.entrySet()) {
            // The cluster has a temporary folder in place of the volume.
            if (!option.getKey().equals("io.tmp.dirs")) {
                settings = settings.with(option.getKey(), option.getValue());
            }
        }
        return settings.with(
                        "jobmanager.memory.process.size",
                        spec.getJobManager().getResource().getMemory())
                .with(
                        "taskmanager.memory.process.size",
                        spec.getTaskManager().getResource().getMemory());
    }
}
