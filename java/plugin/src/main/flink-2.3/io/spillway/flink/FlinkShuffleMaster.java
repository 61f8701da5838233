package io.spillway.flink;

import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;

/** Flink's own master, as Flink 2.3 constructs it. */
abstract class FlinkShuffleMaster extends NettyShuffleMaster {
    FlinkShuffleMaster(ShuffleMasterContext context) {
        super(context);
    }
}
