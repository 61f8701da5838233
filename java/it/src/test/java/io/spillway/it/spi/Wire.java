package io.spillway.it.spi;

import io.spillway.testkit.spi.Output;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import org.apache.flink.runtime.io.network.buffer.Buffer.DataType;
import org.apache.flink.util.IOUtils;

/** A relay on loopback between two nodes, which may change or hold each of Flink's messages. */
final class Wire implements AutoCloseable {
    /** A message's length, a magic number, and its kind. */
    private static final int KIND_AT = 8;

    private static final int BUFFER_RESPONSE = 0;
    private static final int TASK_EVENT = 3;

    /** A buffer's own header ends with its data type, a flag, and its size. */
    private static final int DATA_AT = "1.20".equals(System.getProperty("test.flink")) ? 43 : 47;

    /** Changes the bytes of a stream's buffer on their way to the consumer. */
    volatile UnaryOperator<byte[]> buffers = UnaryOperator.identity();

    /** While this is set nothing reaches the consumer, as from a process that is stopped. */
    volatile boolean isFrozen;

    /** The next task event goes on only when this completes, and those behind it pass it. */
    final AtomicReference<CompletableFuture<Void>> holdsTaskEvent = new AtomicReference<>();

    /** How many connections the producer has not closed. */
    final AtomicInteger openConnections = new AtomicInteger();

    private final InetSocketAddress producer;
    private final ServerSocket listener =
            new ServerSocket(0, 128, InetAddress.getLoopbackAddress());
    private final List<AutoCloseable> sockets = new CopyOnWriteArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    /** Leads to the node that holds {@code any}. */
    Wire(Output any) throws IOException {
        producer = Hosts.connectionOf(any).getAddress();
        threads.submit(this::accept);
    }

    /** The same output, to be read through this wire. */
    Output through(Output output) {
        return Hosts.at(
                output,
                Hosts.connectionOf(output).getResourceID(),
                listener.getLocalSocketAddress());
    }

    /** Ends the connections that there are, and takes new ones. */
    void reset() {
        IOUtils.closeAllQuietly(sockets);
    }

    private Void accept() throws IOException {
        while (true) {
            Socket near = listener.accept();
            Socket far = new Socket(producer.getAddress(), producer.getPort());
            sockets.addAll(List.of(near, far));
            near.setTcpNoDelay(true);
            far.setTcpNoDelay(true);
            threads.submit(() -> toProducer(near, far));
            openConnections.incrementAndGet();
            threads.submit(
                    () -> {
                        try {
                            return toConsumer(far, near);
                        } finally {
                            openConnections.decrementAndGet();
                        }
                    });
        }
    }

    private Void toProducer(Socket from, Socket to) throws IOException {
        while (true) {
            byte[] message = read(from);
            var hold = message[KIND_AT] == TASK_EVENT ? holdsTaskEvent.getAndSet(null) : null;
            if (hold == null) {
                write(to, message);
            } else {
                hold.thenRun(() -> write(to, message));
            }
        }
    }

    private Void toConsumer(Socket from, Socket to) throws IOException, InterruptedException {
        while (true) {
            byte[] message = read(from);
            while (isFrozen) {
                Thread.sleep(10);
            }
            if (message[KIND_AT] == BUFFER_RESPONSE
                    && DataType.values()[message[DATA_AT - 6]] == DataType.DATA_BUFFER) {
                byte[] data = buffers.apply(Arrays.copyOfRange(message, DATA_AT, message.length));
                message =
                        ByteBuffer.allocate(DATA_AT + data.length)
                                .put(message, 0, DATA_AT)
                                .put(data)
                                .putInt(0, DATA_AT + data.length)
                                .putInt(DATA_AT - Integer.BYTES, data.length)
                                .array();
            }
            write(to, message);
        }
    }

    private static byte[] read(Socket socket) throws IOException {
        DataInputStream in = new DataInputStream(socket.getInputStream());
        int length = in.readInt();
        byte[] message = ByteBuffer.allocate(length).putInt(length).array();
        in.readFully(message, Integer.BYTES, length - Integer.BYTES);
        return message;
    }

    private static synchronized void write(Socket socket, byte[] message) {
        try {
            socket.getOutputStream().write(message);
        } catch (IOException closed) {
            throw new UncheckedIOException(closed);
        }
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(listener);
        reset();
        threads.shutdownNow();
    }
}
