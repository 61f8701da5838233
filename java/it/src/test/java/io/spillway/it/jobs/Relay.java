package io.spillway.it.jobs;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import org.apache.flink.util.IOUtils;

/** Stands before an HTTP server on loopback, and makes it as bad as a test wants. */
final class Relay implements Closeable {
    enum Mode {
        FINE,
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
    private static final long SLOW_MILLIS = 300;
    private static final Pattern REQUEST = Pattern.compile("(GET|HEAD|PUT|POST|DELETE) /");
    private static final String SLOW_DOWN =
            "<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>";

    private final ServerSocket listener = new ServerSocket(0, 0, LOOPBACK);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
    private final AtomicInteger hindered = new AtomicInteger();
    private final int serverPort;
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

    private void forward(Socket client, Socket server) throws IOException, InterruptedException {
        byte[] bytes = new byte[64 << 10];
        for (int count; (count = client.getInputStream().read(bytes)) > 0; ) {
            Mode now = mode;
            String start = new String(bytes, 0, Math.min(count, 16), US_ASCII);
            hindered.addAndGet(now == Mode.FINE ? 0 : 1);
            if (now == Mode.SLOW) {
                Thread.sleep(REQUEST.matcher(start).lookingAt() ? SLOW_MILLIS : 0);
            } else if (now != Mode.FINE) {
                refuse(client, now, start.startsWith("HEAD "));
                return;
            }
            server.getOutputStream().write(bytes, 0, count);
        }
    }

    private static void refuse(Socket client, Mode how, boolean wantsNoBody) throws IOException {
        if (how == Mode.BUSY) {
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
