package io.spillway.bench.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.spillway.bench.harness.Spread;
import io.spillway.testkit.cluster.NodeSpec;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Hosts in network namespaces of their own, with a delay between any two. Host 0 is this process.
 * None has a route to anywhere else, and nothing of them outlives their processes.
 */
final class Namespaces implements AutoCloseable {
    private static final String DEVICE = "wire";
    private static final int CLOSED_PORT = 9;

    private final Process delayLine;
    private final List<String> paths = new ArrayList<>();

    Namespaces(int hosts, int delayMicros) throws IOException, InterruptedException {
        // In a new namespace no device is up, and so there is no route.
        if (Files.readAllLines(Path.of("/proc/self/net/route")).size() > 1) {
            throw new IOException(
                    "This needs a network namespace of its own: run it through make.");
        }
        delayLine =
                new ProcessBuilder(
                                NodeSpec.suppliedPath("delay.line").toString(),
                                Integer.toString(hosts),
                                Integer.toString(delayMicros))
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start();
        BufferedReader lines = delayLine.inputReader(UTF_8);
        for (int host = 0; host < hosts; host++) {
            String path = lines.readLine();
            if (path == null) {
                throw new IOException("The delay line did not start. Its message is above.");
            }
            paths.add(path);
            run(host, "ip link set dev lo up");
            run(host, "ip address add " + address(host) + "/24 dev " + DEVICE);
            run(host, "ip link set dev " + DEVICE + " up");
        }
    }

    static String address(int host) {
        return "192.0.2." + (host + 1);
    }

    /** What runs a command on a host. */
    List<String> launcher(int host) {
        return List.of("nsenter", "--net=" + paths.get(host));
    }

    /** The median time until a host refuses a connection, which is one round trip. */
    double roundTripMillis(int host) throws IOException {
        List<Double> millis = new ArrayList<>();
        while (millis.size() < 21) {
            long start = System.nanoTime();
            try (Socket socket = new Socket(address(host), CLOSED_PORT)) {
                throw new IOException("Something listens at " + socket);
            } catch (ConnectException refused) {
                millis.add((System.nanoTime() - start) / 1e6);
            }
        }
        return Spread.of(millis, each -> each).median();
    }

    /** Drops every packet to and from a host. Neither side is told. */
    void cut(int host) throws IOException, InterruptedException {
        run(host, "nft add table inet cut");
        for (String hook : List.of("input", "output")) {
            run(
                    host,
                    "nft add chain inet cut "
                            + hook
                            + " { type filter hook "
                            + hook
                            + " priority 0 ; }");
        }
        run(host, "nft add rule inet cut input iifname " + DEVICE + " drop");
        run(host, "nft add rule inet cut output oifname " + DEVICE + " drop");
    }

    void heal(int host) throws IOException, InterruptedException {
        run(host, "nft delete table inet cut");
    }

    private void run(int host, String words) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(launcher(host));
        command.addAll(List.of(words.split(" ")));
        if (new ProcessBuilder(command).inheritIO().start().waitFor() != 0) {
            throw new IOException(
                    words + " has failed on host " + host + ". Its message is above.");
        }
    }

    @Override
    public void close() {
        delayLine.destroy();
    }
}
