package io.spillway.flink.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.spillway.Codec;
import io.spillway.ReadMode;
import io.spillway.ReleasePolicy;
import io.spillway.flink.SpillwayShuffleServiceFactory;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.runtime.taskmanager.NettyShuffleEnvironmentConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    private static final String COMPRESSION = "taskmanager.network.compression.codec";

    @Test
    void readsConfigYamlAndDynamicPropertiesInAnyLetterCase(@TempDir Path folder) throws Exception {
        Files.writeString(
                folder.resolve("config.yaml"),
                "spillway:\n  release-policy: Incremental\n  codec: none\n  disk:\n    max-size: 2 gb\n");
        Configuration configuration =
                GlobalConfiguration.loadConfiguration(
                        folder.toString(),
                        Configuration.fromMap(Map.of("spillway.read-mode", "MMAP")));
        Settings settings = new Settings(configuration);
        assertThat(settings.releasePolicy).isEqualTo(ReleasePolicy.INCREMENTAL);
        assertThat(settings.readMode).isEqualTo(ReadMode.MMAP);
        assertThat(settings.maxDiskBytes).isEqualTo(2L << 30);
        assertThat(codecOf(configuration)).isEqualTo(Codec.NONE);
        assertThat(Settings.warningsFor(configuration)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "spillway.release-policy | eager | scheduler, consumed, incremental",
                "spillway.codec | lz4 | auto, fast, small, none",
                "spillway.remote.policy | always | durable, overflow",
                "spillway.remote.enabled | maybe | true, false",
                "spillway.read-mode | 3 | pread, mmap",
                "spillway.disk.max-size | plenty | a size of 1mb or more",
                "spillway.disk.max-size | 0 | a size of 1mb or more",
                "spillway.disk.max-size | -1g | a size of 1mb or more",
                "spillway.disk.max-size | 200 | such as 200gb",
                "spillway.disk.max-size | 1023kb | a size of 1mb or more",
                "spillway.disk.max-size | 1.5tb | a whole number",
                "spillway.disk.max-size | 90% | a size of 1mb or more",
                "spillway.disk.max-size | 250Gi | Flink spells this size 250gb.",
                "spillway.disk.max-size | 2 TiB | Flink spells this size 2tb.",
            })
    void aBadValueNamesTheKeyAndWhatIsAllowed(String key, String value, String allowed) {
        assertThatThrownBy(() -> new Settings(Configuration.fromMap(Map.of(key, value))))
                .hasMessageContainingAll(key, "'" + value + "'", allowed);
        assertThat(jobWith(key, value).mistakes).singleElement().asString().contains(key, allowed);
    }

    @ParameterizedTest
    @CsvSource({"1mb, 1048576", "1048576, 1048576", "250gb, 268435456000", "2 TB, 2199023255552"})
    void takesAQuotaOfOneMebibyteOrMore(String size, long bytes) {
        assertThat(
                        new Settings(Configuration.fromMap(Map.of("spillway.disk.max-size", size)))
                                .maxDiskBytes)
                .isEqualTo(bytes);
    }

    @ParameterizedTest
    @CsvSource({
        "spillway.codecs, spillway.codec",
        "spillway.release_policy, spillway.release-policy",
        "spillway.policy, spillway.release-policy",
        "Spillway.ReadMode, spillway.read-mode",
        "spillway.max-size, spillway.disk.max-size",
        "spillway.remote.enable, spillway.remote.enabled",
        "spilwlay.remote.enabled, spillway.remote.enabled",
    })
    void anUnknownKeyIsAnsweredWithTheNearest(String key, String nearest) {
        assertThat(
                        Settings.warningsFor(
                                Configuration.fromMap(
                                        Map.of(key, "x", "parallelism.default", "2"))))
                .singleElement()
                .asString()
                .contains(key)
                .endsWith("Did you mean " + nearest + "?");
        assertThat(jobWith(key, "x").mistakes).singleElement().asString().contains(key, nearest);
    }

    @ParameterizedTest
    @CsvSource({"spillway.codecs, 0", "spillway.remote.threads, 0", "spillway.remote.enable, 1"})
    void anUnknownKeyOfTheClusterFailsJobsOnlyIfItWasMeantToStopCopies(String key, int mistakes) {
        Configuration both =
                Configuration.fromMap(
                        Map.of("spillway.remote.dir", "file:///shared", key, "false"));
        assertThat(new JobSettings(new Settings(both), both).mistakes).hasSize(mistakes);
    }

    @ParameterizedTest
    @CsvSource({
        ",, AUTO",
        "LZ4,, AUTO",
        "LZO,, AUTO",
        "zstd,, SMALL",
        "NONE,, NONE",
        "ZSTD, fast, FAST",
        "NONE, auto, AUTO"
    })
    void followsFlinksCompressionUnlessItsOwnCodecIsSet(String flinks, String own, Codec expected) {
        Map<String, String> options = new HashMap<>();
        options.compute(COMPRESSION, (key, absent) -> flinks);
        options.compute("spillway.codec", (key, absent) -> own);
        assertThat(codecOf(Configuration.fromMap(options))).isEqualTo(expected);
    }

    @Test
    @EnabledIfSystemProperty(named = "test.flink", matches = "1.20")
    void followsTheSwitchThatOnlyFlinkOneHas() {
        Map<String, String> off =
                Map.of("taskmanager.network.batch-shuffle.compression.enabled", "false");
        assertThat(codecOf(Configuration.fromMap(off))).isEqualTo(Codec.NONE);
    }

    @Test
    void anOptionThatWasGivenToJavaIsNamedUnlessFlinkHasItToo() {
        Properties system = new Properties();
        system.setProperty("spillway.codec", "fast");
        system.setProperty("spillway.read-mode", "mmap");
        assertThat(
                        Settings.warningsFor(
                                system,
                                Configuration.fromMap(Map.of("spillway.read-mode", "mmap"))))
                .singleElement()
                .asString()
                .contains("system property spillway.codec");
    }

    @Test
    void aJobChoosesItsCodecItsPolicyAndItsCopies() {
        Settings cluster =
                new Settings(
                        Configuration.fromMap(Map.of("spillway.release-policy", "incremental")));
        JobSettings plain = new JobSettings(cluster, new Configuration());
        JobSettings own =
                new JobSettings(
                        cluster,
                        Configuration.fromMap(
                                Map.of(
                                        "spillway.codec",
                                        "Small",
                                        "spillway.release-policy",
                                        "scheduler",
                                        "spillway.remote.enabled",
                                        "false")));

        assertThat(List.of(plain.codec, plain.releasePolicy, plain.wantsCopies, plain.warnings))
                .containsExactly(Optional.empty(), ReleasePolicy.INCREMENTAL, true, List.of());
        assertThat(List.of(own.codec, own.releasePolicy, own.wantsCopies, own.warnings))
                .containsExactly(
                        Optional.of(Codec.SMALL), ReleasePolicy.SCHEDULER, false, List.of());
    }

    @ParameterizedTest
    @CsvSource({
        "spillway.read-mode, mmap, a job cannot set it",
        "spillway.disk.max-size, 1gb, a job cannot set it",
        "spillway.remote.dir, file:///elsewhere, a job cannot set it",
        "spillway.remote.policy, overflow, a job cannot set it",
        "spillway.remote.enabled, true, no spillway.remote.dir",
        "spillway.library.path, /lib, system property",
        "shuffle-service-factory.class, org.example.Another, the same shuffle"
    })
    void anOptionOfAJobThatHasNoEffectIsNamed(String key, String value, String why) {
        JobSettings job = jobWith(key, value);
        assertThat(job.mistakes).isEmpty();
        assertThat(job.warnings).singleElement().asString().contains(key, why);
    }

    @Test
    void aJobThatRepeatsTheClustersOptionsGetsNoWarning() {
        Configuration both =
                Configuration.fromMap(
                        Map.of(
                                "shuffle-service-factory.class",
                                SpillwayShuffleServiceFactory.class.getName(),
                                "spillway.read-mode",
                                "mmap",
                                "spillway.disk.max-size",
                                "1gb",
                                "spillway.remote.dir",
                                "file:///shared",
                                "spillway.remote.enabled",
                                "true"));
        assertThat(new JobSettings(new Settings(both), both).warnings).isEmpty();
    }

    private static JobSettings jobWith(String key, String value) {
        return new JobSettings(
                new Settings(new Configuration()), Configuration.fromMap(Map.of(key, value)));
    }

    private static Codec codecOf(Configuration configuration) {
        return new Settings(configuration)
                .codec(
                        NettyShuffleEnvironmentConfiguration.fromConfiguration(
                                configuration,
                                MemorySize.ofMebiBytes(64),
                                true,
                                InetAddress.getLoopbackAddress()));
    }
}
