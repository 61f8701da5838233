package io.spillway.flink.consume;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.io.network.ConnectionManager;
import org.apache.flink.runtime.io.network.PartitionRequestClient;
import org.jspecify.annotations.Nullable;

/**
 * Notes the client that Flink's channels get for each host. A gate can send a task event only to
 * all of its channels, and asking for a client again would count as one more user of it.
 */
final class Connections implements ConnectionManager {
    private final ConnectionManager flink;
    private final Map<ResourceID, PartitionRequestClient> clients = new HashMap<>();

    Connections(ConnectionManager flink) {
        this.flink = flink;
    }

    @Nullable PartitionRequestClient clientOf(ResourceID host) {
        return clients.get(host);
    }

    @Override
    public PartitionRequestClient createPartitionRequestClient(ConnectionID connection)
            throws IOException, InterruptedException {
        PartitionRequestClient client = flink.createPartitionRequestClient(connection);
        clients.put(connection.getResourceID(), client);
        return client;
    }

    @Override
    public void closeOpenChannelConnections(ConnectionID connection) {
        flink.closeOpenChannelConnections(connection);
    }

    @Override
    public int getNumberOfActiveConnections() {
        return flink.getNumberOfActiveConnections();
    }

    @Override
    public int start() throws IOException {
        return flink.start();
    }

    @Override
    public void shutdown() throws IOException {
        flink.shutdown();
    }
}
