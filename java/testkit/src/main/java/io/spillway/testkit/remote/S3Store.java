package io.spillway.testkit.remote;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Preconditions;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.NetUtils;

/** A bucket of a SeaweedFS process on loopback. Closing deletes its data. */
public final class S3Store implements RemoteStore {
    public static final String FOLDER = "s3://shuffle/copies";
    public static final String SECRET_KEY = "made-up-secret-key";

    static final String ACCESS_KEY = "made-up-access-key";

    private static final String LOOPBACK = "127.0.0.1";
    private static final Pattern KEY = Pattern.compile("<Key>copies/([^<]+)</Key>");
    private static final Pattern SIZE = Pattern.compile("<Size>(\\d+)</Size>");
    private static final Pattern NEXT_PAGE = Pattern.compile("<NextContinuationToken>([^<]+)<");
    private static final int OK = 200;

    /** Flink signs its requests, and this class does not. */
    private static final String IDENTITIES =
            """
            {"identities": [
              {"name": "anonymous", "actions": ["Admin", "Read", "List", "Write"]},
              {"name": "flink", "actions": ["Admin", "Read", "List", "Write"],
               "credentials": [{"accessKey": "%s", "secretKey": "%s"}]}]}"""
                    .formatted(ACCESS_KEY, SECRET_KEY);

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final List<NetUtils.Port> ports = new ArrayList<>();
    private final Path directory;
    private final int port;
    private final Process server;

    private S3Store(Path directory) throws IOException {
        Preconditions.checkState(
                "true".equals(System.getenv("AWS_EC2_METADATA_DISABLED")),
                "An S3 client might look beyond this machine: run this through make");
        this.directory = Files.createDirectories(directory).toAbsolutePath();
        port = reservePort();
        List<String> command =
                new ArrayList<>(
                        List.of(
                                NodeSpec.suppliedPath("seaweedfs").toString(),
                                "server",
                                "-dir=" + this.directory,
                                "-ip=" + LOOPBACK,
                                "-ip.bind=" + LOOPBACK,
                                "-master.telemetry=false",
                                "-master.peers=none",
                                "-master.volumeSizeLimitMB=1024",
                                "-volume.max=100",
                                "-filer.localSocket=filer.sock",
                                "-s3",
                                "-s3.config=identities.json",
                                "-s3.localSocket=s3.sock",
                                "-s3.port=" + port,
                                "-s3.port.grpc=" + reservePort(),
                                "-s3.port.iceberg=0"));
        for (String part : List.of("master", "volume", "filer")) {
            command.add("-" + part + ".port=" + reservePort());
            command.add("-" + part + ".port.grpc=" + reservePort());
        }
        Files.writeString(directory.resolve("identities.json"), IDENTITIES);
        server =
                new ProcessBuilder(command)
                        .directory(directory.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(log().toFile())
                        .start();
        Runtime.getRuntime().addShutdownHook(new Thread(server::destroyForcibly));
    }

    /** Returns when the bucket takes data. */
    public static S3Store start(Path directory) throws Exception {
        S3Store store = new S3Store(directory);
        try {
            Await.until("SeaweedFS makes a bucket", () -> store.put("", new byte[0]));
            Await.until("SeaweedFS takes data", () -> store.put("/ready", new byte[1 << 20]));
            // Until then it holds writes back, and carries them out after their client gave up.
            Await.until(
                    "SeaweedFS has made its first seven volumes",
                    () -> Files.readString(store.log()).contains("Registered Volume 7 "));
            return store;
        } catch (Exception failure) {
            store.close();
            throw failure;
        }
    }

    public int port() {
        return port;
    }

    @Override
    public Settings settings() {
        return settingsThrough(port);
    }

    /** The same for a cluster that reaches the server through another port. */
    public Settings settingsThrough(int loopbackPort) {
        return Settings.DEFAULTS
                .with("spillway.remote.dir", FOLDER)
                .with("s3.endpoint", "http://" + LOOPBACK + ":" + loopbackPort)
                .with("s3.path.style.access", true)
                .with("s3.access-key", ACCESS_KEY)
                .with("s3.secret-key", SECRET_KEY)
                .with("s3.region", "us-east-1")
                .with("s3.endpoint.region", "us-east-1")
                // Their provider would ask Amazon's own servers.
                .with("security.delegation.tokens.enabled", false);
    }

    @Override
    public List<String> entries() throws IOException, InterruptedException {
        return KEY.matcher(list()).results().map(key -> key.group(1)).toList();
    }

    @Override
    public long largestObjectBytes() throws IOException, InterruptedException {
        return SIZE.matcher(list())
                .results()
                .mapToLong(size -> Long.parseLong(size.group(1)))
                .max()
                .orElse(0);
    }

    @Override
    public byte[] read(String entry) throws IOException, InterruptedException {
        var answer =
                client.send(
                        request("/copies/" + entry).build(),
                        HttpResponse.BodyHandlers.ofByteArray());
        if (answer.statusCode() != OK) {
            throw new IOException("Cannot read " + entry + ": " + answer.statusCode());
        }
        return answer.body();
    }

    @Override
    public void write(String entry, byte[] content) throws IOException, InterruptedException {
        if (!put("/copies/" + entry, content)) {
            throw new IOException("Cannot write " + entry);
        }
    }

    @Override
    public void delete(String entry) throws IOException, InterruptedException {
        send(request("/copies/" + entry).DELETE());
    }

    /** All pages of the listing. */
    private String list() throws IOException, InterruptedException {
        StringBuilder pages = new StringBuilder();
        for (String from = ""; ; ) {
            HttpResponse<String> page = send(request("?list-type=2&prefix=copies/" + from));
            if (page.statusCode() != OK) {
                throw new IOException("Cannot list the bucket: " + page.body());
            }
            pages.append(page.body());
            Matcher next = NEXT_PAGE.matcher(page.body());
            if (!next.find()) {
                return pages.toString();
            }
            from = "&continuation-token=" + URLEncoder.encode(next.group(1), UTF_8);
        }
    }

    private boolean put(String path, byte[] body) throws IOException, InterruptedException {
        if (!server.isAlive()) {
            throw new IOException("SeaweedFS has ended:\n" + Files.readString(log()));
        }
        try {
            return send(request(path).PUT(HttpRequest.BodyPublishers.ofByteArray(body)))
                            .statusCode()
                    == OK;
        } catch (ConnectException notListeningYet) {
            return false;
        }
    }

    private HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(
                URI.create("http://" + LOOPBACK + ":" + port + "/shuffle" + path));
    }

    private HttpResponse<String> send(HttpRequest.Builder request)
            throws IOException, InterruptedException {
        return client.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    private Path log() {
        return directory.resolve("output.log");
    }

    private int reservePort() {
        NetUtils.Port reserved = NetUtils.getAvailablePort();
        ports.add(reserved);
        return reserved.getPort();
    }

    @Override
    public void close() throws IOException {
        server.destroyForcibly().onExit().join();
        IOUtils.closeAllQuietly(ports);
        FileUtils.deleteDirectory(directory.toFile());
    }
}
