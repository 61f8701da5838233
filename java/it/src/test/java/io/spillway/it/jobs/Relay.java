package io.spillway.it.jobs;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.util.concurrent.RateLimiter;
import io.spillway.testkit.jobs.Await;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.util.IOUtils;

/** Stands before an HTTP server on loopback, and makes it as bad as a test wants. */
final class Relay implements Closeable {
    enum Mode {
        FINE,
        /** Holds each request back for as long as a store in a cloud takes. */
        FAR,
        /** Takes about one MiB a second on each connection. */
        CRAWLING,
        /** Answers with 503 beyond 50 requests a second. */
        RATIONED,
        /** Holds each request back. */
        SLOW,
        /** Answers each request with 503. */
        BUSY,
        /** Drops each connection. */
        DOWN,
        /** Takes requests, and never answers. */
        SILENT
    }

    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final Duration QUIET = Duration.ofSeconds(3);
    private static final long FAR_MILLIS = 40;
    private static final int CRAWLING_BYTES_PER_MILLI = 1 << 10;
    private static final long SLOW_MILLIS = 300;
    private static final Pattern REQUEST = Pattern.compile("(GET|HEAD|PUT|POST|DELETE) /\\S*");
    private static final String SLOW_DOWN =
            "<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>";

    private final ServerSocket listener = new ServerSocket(0, 0, LOOPBACK);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
    private final AtomicInteger hindered = new AtomicInteger();
    private final Queue<String> requests = new ConcurrentLinkedQueue<>();
    private final RateLimiter ration = RateLimiter.create(50);
    private final int serverPort;
    private volatile long activeAt = System.nanoTime();
    private volatile Mode mode = Mode.FINE;

    Relay(int serverPort) throws IOException {
        this.serverPort = serverPort;
        threads.submit(this::acceptAll);
    }

    int port() {
        return listener.getLocalPort();
    }

    void turn(Mode next) {
        Mode last = mode;
        hindered.set(0);
        mode = next;
        if (last == Mode.SILENT) {
            // Their requests are lost.
            IOUtils.closeAllQuietly(clients);
        }
    }

    /** How often the present mode has got in a client's way. */
    int hindered() {
        return hindered.get();
    }

    /** The method and the target of each request since the last call. */
    List<String> takeRequests() {
        return Stream.generate(requests::poll).takeWhile(Objects::nonNull).toList();
    }

    /** Waits until no client has sent a byte for some seconds. */
    void awaitQuiet() throws Exception {
        Await.until("no request comes", () -> System.nanoTime() - activeAt > QUIET.toNanos());
    }

    private Void acceptAll() throws IOException {
        while (true) {
            Socket client = listener.accept();
            threads.submit(() -> serve(client));
        }
    }

    private Void serve(Socket client) throws IOException, InterruptedException {
        clients.add(client);
        try (client;
                Socket server = new Socket(LOOPBACK, serverPort)) {
            client.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            threads.submit(
                    () -> {
                        try (client) {
                            return server.getInputStream().transferTo(client.getOutputStream());
                        }
                    });
            forward(client, server);
        } finally {
            clients.remove(client);
        }
        return null;
    }

    /** No client sends a request before it has the last answer, so each one starts a read. */
    private void forward(Socket client, Socket server) throws IOException, InterruptedException {
        byte[] bytes = new byte[64 << 10];
        for (int count; (count = client.getInputStream().read(bytes)) > 0; ) {
            Mode now = mode;
            Matcher line = REQUEST.matcher(new String(bytes, 0, Math.min(count, 1024), US_ASCII));
            boolean isStart = line.lookingAt();
            if (isStart) {
                requests.add(line.group());
            }
            activeAt = System.nanoTime();
            boolean isRefused =
                    switch (now) {
                        case FINE, FAR, SLOW, CRAWLING -> false;
                        case RATIONED -> isStart && !ration.tryAcquire();
                        case BUSY, DOWN, SILENT -> true;
                    };
            long delayMillis =
                    switch (now) {
                        case FAR -> isStart ? FAR_MILLIS : 0;
                        case SLOW -> isStart ? SLOW_MILLIS : 0;
                        case CRAWLING -> count / CRAWLING_BYTES_PER_MILLI;
                        default -> 0;
                    };
            hindered.addAndGet(isRefused || delayMillis > 0 ? 1 : 0);
            if (isRefused) {
                refuse(client, now, isStart && line.group(1).equals("HEAD"));
                return;
            }
            Thread.sleep(delayMillis);
            server.getOutputStream().write(bytes, 0, count);
        }
    }

    private static void refuse(Socket client, Mode how, boolean wantsNoBody) throws IOException {
        if (how == Mode.BUSY || how == Mode.RATIONED) {
            String answer =
                    "HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: "
                            + SLOW_DOWN.length()
                            + "\r\n\r\n"
                            + (wantsNoBody ? "" : SLOW_DOWN);
            client.getOutputStream().write(answer.getBytes(US_ASCII));
        }
        if (how != Mode.DOWN) {
            client.getInputStream().transferTo(OutputStream.nullOutputStream());
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        IOUtils.closeAllQuietly(clients);
        threads.shutdownNow();
    }
}
