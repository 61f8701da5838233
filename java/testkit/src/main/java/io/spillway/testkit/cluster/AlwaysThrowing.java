package io.spillway.testkit.cluster;

import org.apache.flink.api.common.functions.MapFunction;

/** A bug in a job's own code, which no restart mends. */
public final class AlwaysThrowing implements MapFunction<Long, Long> {
    public static final String MESSAGE = "This job's own code always throws";

    private static final long serialVersionUID = 1;

    @Override
    public Long map(Long number) {
        throw new IllegalStateException(MESSAGE);
    }
}
