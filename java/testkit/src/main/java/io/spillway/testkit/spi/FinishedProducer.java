package io.spillway.testkit.spi;

import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.io.network.partition.PartitionProducerStateProvider.ResponseHandle;
import org.apache.flink.types.Either;

/** The JobManager's answer to a remote channel that has not found a finished task's partition. */
final class FinishedProducer implements ResponseHandle {
    @Override
    public ExecutionState getConsumerExecutionState() {
        return ExecutionState.RUNNING;
    }

    @Override
    public Either<ExecutionState, Throwable> getProducerExecutionState() {
        return Either.Left(ExecutionState.FINISHED);
    }

    @Override
    public void cancelConsumption() {
        throw new IllegalStateException("Flink cancelled the consumer of a finished producer");
    }

    @Override
    public void failConsumption(Throwable cause) {
        throw new IllegalStateException("Flink could not ask for the partition again", cause);
    }
}
