package io.spillway.flink.wire;

import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;

/**
 * Lets a consumer tell a partition that releases itself whether its read counts as consumption.
 *
 * <p>The read of an adaptive join must not. Flink may split such a join or make it broadcast, so
 * that several tasks read one subpartition, and the producer cannot tell. Running it again is no
 * way out: when the input of an adaptive join finishes a second time, Flink's JobMaster fails
 * fatally.
 *
 * <p>The answer travels as the segment id of hybrid shuffle, the one number that a single channel
 * can send to its view.
 */
@Internal
public final class Rereads {
    // Flink refuses a segment id of zero.
    private static final int NONE = 1;
    private static final int POSSIBLE = 2;

    private Rereads() {}

    /** The operator's name is all that a shuffle learns of it. */
    public static boolean arePossibleIn(String taskName) {
        return taskName.contains("AdaptiveJoin");
    }

    public static void answer(InputChannel channel, boolean arePossible) throws IOException {
        channel.notifyRequiredSegmentId(0, arePossible ? POSSIBLE : NONE);
    }

    public static boolean arePossibleBy(int answer) {
        return answer == POSSIBLE;
    }
}
