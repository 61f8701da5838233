package io.spillway.testkit.remote;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.core.security.token.DelegationTokenProvider;
import org.apache.flink.core.security.token.DelegationTokenReceiver;

/** The local file system as {@code token:///}, for a process that has got a delegation token. */
public final class TokenFileSystem extends LocalFileSystem {
    public static final String SCHEME = "token";
    public static final String REFUSAL = "this process has no token";

    private static volatile boolean hasToken;

    /** Writes a jar that names the three services, so that no other cluster finds them. */
    public static Path writeServices(Path jar) throws IOException {
        return writeServices(
                jar,
                Map.of(
                        FileSystemFactory.class, Factory.class,
                        DelegationTokenProvider.class, Provider.class,
                        DelegationTokenReceiver.class, Receiver.class));
    }

    static Path writeServices(Path jar, Map<Class<?>, Class<?>> services) throws IOException {
        try (var zip = new ZipOutputStream(Files.newOutputStream(jar))) {
            for (var service : services.entrySet()) {
                zip.putNextEntry(new ZipEntry("META-INF/services/" + service.getKey().getName()));
                zip.write(service.getValue().getName().getBytes(UTF_8));
            }
        }
        return jar;
    }

    @Override
    public URI getUri() {
        return URI.create(SCHEME + ":///");
    }

    /** Refuses until the token has come. */
    public static final class Factory implements FileSystemFactory {
        @Override
        public String getScheme() {
            return SCHEME;
        }

        @Override
        public FileSystem create(URI uri) throws IOException {
            if (!hasToken) {
                throw new IOException(REFUSAL);
            }
            return new TokenFileSystem();
        }
    }

    /** Runs in the JobManager. */
    public static final class Provider implements DelegationTokenProvider {
        @Override
        public String serviceName() {
            return SCHEME;
        }

        @Override
        public void init(Configuration configuration) {}

        @Override
        public boolean delegationTokensRequired() {
            return true;
        }

        @Override
        public ObtainedDelegationTokens obtainDelegationTokens() {
            return new ObtainedDelegationTokens(new byte[] {1}, Optional.empty());
        }
    }

    /** Runs in every process. A TaskManager's is called once that has registered. */
    public static final class Receiver implements DelegationTokenReceiver {
        @Override
        public String serviceName() {
            return SCHEME;
        }

        @Override
        public void init(Configuration configuration) {}

        @Override
        public void onNewTokensObtained(byte[] tokens) {
            hasToken = true;
        }
    }
}
