package io.spillway.flink.produce;

import io.spillway.flink.backend.Backend;
import io.spillway.flink.wire.StreamMessage;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.event.TaskEvent;
import org.apache.flink.runtime.io.network.NetworkSequenceViewReader;
import org.apache.flink.runtime.io.network.TaskEventPublisher;
import org.apache.flink.runtime.io.network.partition.BufferAvailabilityListener;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannelID;

/**
 * A TaskManager's open streams. It takes the gates' messages for them out of Flink's task events.
 */
@Internal
public final class StreamServer implements TaskEventPublisher {
    private final TaskEventPublisher flink;
    private final Map<InputChannelID, StreamView> streams = new ConcurrentHashMap<>();

    public StreamServer(TaskEventPublisher flink) {
        this.flink = flink;
    }

    ResultSubpartitionView open(Backend backend, BufferAvailabilityListener listener) {
        // Only a gate without Spillway reads through a local channel, and it stops at the greeting.
        InputChannelID id =
                listener instanceof NetworkSequenceViewReader
                        ? ((NetworkSequenceViewReader) listener).getReceiverId()
                        : new InputChannelID();
        StreamView view = new StreamView(backend, listener, () -> streams.remove(id));
        streams.put(id, view);
        return view;
    }

    @Override
    public boolean publish(ResultPartitionID partition, TaskEvent event) {
        if (!(event instanceof StreamMessage)) {
            return flink.publish(partition, event);
        }
        StreamMessage message = (StreamMessage) event;
        StreamView stream = streams.get(message.stream());
        if (stream != null) {
            message.deliverTo(stream);
        }
        // Flink fails the channel of a message that nobody takes.
        return stream != null;
    }
}
