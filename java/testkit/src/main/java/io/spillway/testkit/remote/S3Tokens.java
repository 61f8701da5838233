package io.spillway.testkit.remote;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Settings;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.security.token.DelegationTokenProvider;
import org.apache.flink.core.security.token.DelegationTokenReceiver;
import org.apache.flink.util.InstantiationUtil;

/**
 * Hands the keys of an {@link S3Store} to Flink's S3 plugins as delegation tokens. The plugins' own
 * providers would ask Amazon, so they stay off, and this one feeds the plugins' own receivers.
 */
public final class S3Tokens {
    private static final String SERVICE = "seaweedfs";
    private static final String FOR_SDK_1 =
            "org.apache.flink.fs.s3.common.token.DynamicTemporaryAWSCredentialsProvider";
    private static final String FOR_SDK_2 =
            "org.apache.flink.fs.s3native.token.DynamicTemporaryAWSCredentialsProvider";

    private S3Tokens() {}

    /** The same process with no keys in its options, and with no other source of them. */
    public static NodeSpec asOnlyCredentials(NodeSpec node, Path scratch) throws IOException {
        // The two classes must be loaded with the plugin, whose classes they use.
        Path plugin = Files.createDirectories(scratch.resolve("plugins/s3"));
        File[] jars = new File(System.getenv("FLINK_PLUGINS_DIR"), "s3").listFiles();
        for (File jar : jars) {
            Files.createSymbolicLink(plugin.resolve(jar.getName()), jar.toPath());
        }
        Files.createSymbolicLink(plugin.resolve("testkit.jar"), StandaloneCluster.jobJars().get(0));
        TokenFileSystem.writeServices(
                plugin.resolve("services.jar"),
                Map.of(
                        DelegationTokenProvider.class, Provider.class,
                        DelegationTokenReceiver.class, Receiver.class));

        Map<String, String> options = new HashMap<>(node.settings().toMap());
        options.keySet().removeAll(List.of("s3.access-key", "s3.secret-key"));
        Settings settings = Settings.DEFAULTS;
        for (var option : options.entrySet()) {
            settings = settings.with(option.getKey(), option.getValue());
        }
        for (String own : List.of("s3-hadoop", "s3-presto", "s3-native")) {
            settings =
                    settings.with("security.delegation.token.provider." + own + ".enabled", false);
        }
        return new NodeSpec(
                settings.with("security.delegation.tokens.enabled", true)
                        .with("presto.s3.credentials-provider", FOR_SDK_1)
                        .with("fs.s3a.aws.credentials.provider", FOR_SDK_1)
                        .with("fs.s3.aws.credentials.provider", FOR_SDK_2),
                node.jars(),
                List.of("env", "FLINK_PLUGINS_DIR=" + plugin.getParent()));
    }

    /** Runs in the JobManager. */
    public static final class Provider implements DelegationTokenProvider {
        @Override
        public String serviceName() {
            return SERVICE;
        }

        @Override
        public void init(Configuration configuration) {}

        @Override
        public boolean delegationTokensRequired() {
            return true;
        }

        @Override
        public ObtainedDelegationTokens obtainDelegationTokens() {
            return new ObtainedDelegationTokens(
                    S3Store.SECRET_KEY.getBytes(UTF_8), Optional.empty());
        }
    }

    /** Runs in every process. A TaskManager's is called once that has registered. */
    public static final class Receiver implements DelegationTokenReceiver {
        @Override
        public String serviceName() {
            return SERVICE;
        }

        @Override
        public void init(Configuration configuration) {}

        @Override
        public void onNewTokensObtained(byte[] secret) throws Exception {
            for (var own :
                    ServiceLoader.load(
                            DelegationTokenReceiver.class, getClass().getClassLoader())) {
                if (own.serviceName().startsWith("s3-")) {
                    Class<?> type = own.getClass().getMethod("getCredentials").getReturnType();
                    Object credentials = credentials(type, new String(secret, UTF_8));
                    own.onNewTokensObtained(InstantiationUtil.serializeObject(credentials));
                }
            }
        }

        /** The SDK's first version has a bean, and its second a builder with the same setters. */
        private static Object credentials(Class<?> type, String secret) throws Exception {
            boolean isBean = type.getConstructors().length > 0;
            Object bean =
                    isBean
                            ? type.getConstructor().newInstance()
                            : type.getMethod("builder").invoke(null);
            call(bean, "setAccessKeyId", S3Store.ACCESS_KEY);
            call(bean, "setSecretAccessKey", secret);
            call(bean, "setSessionToken", "");
            if (isBean) {
                return bean;
            }
            var build = bean.getClass().getMethod("build");
            build.setAccessible(true);
            return build.invoke(bean);
        }

        private static void call(Object bean, String setter, String value) throws Exception {
            var method = bean.getClass().getMethod(setter, String.class);
            method.setAccessible(true);
            method.invoke(bean, value);
        }
    }
}
