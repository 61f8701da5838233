package io.spillway.it.spi;

import io.spillway.testkit.spi.Output;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.NetworkPartitionConnectionInfo;
import org.apache.flink.util.IOUtils;

/** Makes one node stand for many hosts. A gate gives each a connection and a stream of its own. */
final class Hosts {
    private Hosts() {}

    static Output onAnotherHost(Output output) {
        return at(output, ResourceID.generate(), connectionOf(output).getAddress());
    }

    static Output withoutCopy(Output output) {
        return at(output, connectionOf(output).getResourceID(), connectionOf(output).getAddress());
    }

    static Output at(Output output, ResourceID host, SocketAddress address) {
        var connection = new NetworkPartitionConnectionInfo((InetSocketAddress) address, 0);
        return new Output(
                output.partition(), new NettyShuffleDescriptor(host, connection, output.id()));
    }

    static ConnectionID connectionOf(Output output) {
        return ((NettyShuffleDescriptor) output.descriptor()).getConnectionId();
    }

    /** A port on loopback whose queue is full, so that a connect gets no answer at all. */
    static final class Unreachable implements AutoCloseable {
        private final ServerSocket listener =
                new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        private final List<AutoCloseable> sockets = new ArrayList<>(List.of(listener));

        Unreachable() throws IOException {
            try {
                while (true) {
                    Socket filler = new Socket();
                    sockets.add(filler);
                    filler.connect(listener.getLocalSocketAddress(), 200);
                }
            } catch (SocketTimeoutException full) {
                // No further connect is answered.
            }
        }

        Output holding(Output output) {
            return at(output, ResourceID.generate(), listener.getLocalSocketAddress());
        }

        @Override
        public void close() {
            IOUtils.closeAllQuietly(sockets);
        }
    }
}
