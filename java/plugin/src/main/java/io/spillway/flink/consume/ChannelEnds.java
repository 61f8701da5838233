package io.spillway.flink.consume;

import java.util.BitSet;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.PullingAsyncDataInput.EndOfDataStatus;
import org.apache.flink.runtime.io.network.api.EndOfData;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.api.StopMode;

/** Which of a gate's channels have ended. The task sees one end of each kind for a whole range. */
final class ChannelEnds {
    private final Inputs inputs;
    private final int[] endsOfData;
    private final BitSet finished = new BitSet();
    private int channelsWithoutData;
    private int finishedChannels;
    private boolean drains = true;

    ChannelEnds(Inputs inputs) {
        this.inputs = inputs;
        this.endsOfData = new int[inputs.count()];
    }

    /** Returns whether this is the last of the copies, one for each subpartition, of a stream. */
    boolean isLastEndOfData(int channel) {
        return ++endsOfData[channel] == inputs.width(channel);
    }

    /** For each event that the task gets. */
    void note(int channel, AbstractEvent event) {
        if (event instanceof EndOfData) {
            channelsWithoutData++;
            drains &= ((EndOfData) event).getStopMode() == StopMode.DRAIN;
        } else if (event instanceof EndOfPartitionEvent) {
            finished.set(channel);
            finishedChannels++;
        }
    }

    boolean isFinished(int channel) {
        return finished.get(channel);
    }

    boolean areAllFinished() {
        return finishedChannels == inputs.count();
    }

    EndOfDataStatus dataStatus() {
        if (channelsWithoutData < inputs.count()) {
            return EndOfDataStatus.NOT_END_OF_DATA;
        }
        return drains ? EndOfDataStatus.DRAINED : EndOfDataStatus.STOPPED;
    }
}
