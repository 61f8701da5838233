package io.spillway.flink.master;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.PartitionState;
import io.spillway.flink.release.FreedPartitions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.ExecutionGraphID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.IntermediateResultPartitionID;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import org.apache.flink.runtime.shuffle.DefaultPartitionWithMetrics;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.LocalExecutionPartitionConnectionInfo;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.junit.jupiter.api.Test;

/** Between one TaskManager's reports and a JobMaster that misbehaves on demand. */
class FreedPartitionSweepTest implements JobShuffleContext {
    private static final int PRODUCERS = 4;

    private final ExecutionGraphID run = new ExecutionGraphID();
    private final IntermediateDataSetID result = new IntermediateDataSetID();
    private final FreedPartitions taskManager = new FreedPartitions();
    private final FreedPartitionSweep sweep = new FreedPartitionSweep(this);
    private final List<ResultPartitionID> stored = new ArrayList<>();
    private final List<ResultPartitionID> givenUp = new ArrayList<>();
    private final List<PartitionWithMetrics> reports = new ArrayList<>();
    private int questions;
    private boolean isMapBroken;

    @Test
    void oneFreedPartitionTakesAllFirstAttemptsOfItsResultAndLaterRerunsDoNotAsk() {
        List<ResultPartitionID> siblings = produce(result, PRODUCERS);
        List<ResultPartitionID> others = produce(new IntermediateDataSetID(), PRODUCERS);
        List.of(siblings.get(1), siblings.get(2), others.get(0)).forEach(this::free);

        siblings.forEach(this::rerun);

        assertThat(givenUp).containsExactlyInAnyOrderElementsOf(siblings.subList(1, PRODUCERS));
        assertThat(questions).isOne();
        assertThat(reports).as("one report for each result").hasSize(2);
    }

    @Test
    void anOrdinaryRetryLosesNothingAndAsksOnlyOnceAllProducersHaveStarted() {
        rerun(produce(result, PRODUCERS - 1).get(0));
        assertThat(questions).isZero();

        ResultPartitionID last = idOf(run, result, PRODUCERS - 1, 0);
        sweep.add(last);
        rerun(last);

        assertThat(questions).isOne();
        assertThat(givenUp).isEmpty();
    }

    @Test
    void anotherRunOfTheSameJobNeitherHidesALossNorCausesOne() {
        ResultPartitionID twin = idOf(new ExecutionGraphID(), result, 0, 0);
        stored.add(twin);
        free(twin);
        List<ResultPartitionID> siblings = produce(result, PRODUCERS);
        rerun(siblings.get(0));
        assertThat(givenUp).isEmpty();

        free(siblings.get(3));
        rerun(siblings.get(1));

        assertThat(givenUp).containsExactlyInAnyOrder(siblings.get(2), siblings.get(3));
    }

    @Test
    void anotherPartitionBearsWitnessOnceTheFirstIsReleased() {
        List<ResultPartitionID> siblings = produce(result, PRODUCERS);
        siblings.forEach(this::free);
        assertThat(taskManager.briefReportOn(siblings.get(0))).isPresent();

        rerun(siblings.get(0));

        assertThat(givenUp).hasSize(PRODUCERS - 1);
    }

    @Test
    void gapsInTheJobMastersMapAreSkipped() {
        List<ResultPartitionID> siblings = produce(result, PRODUCERS);
        free(siblings.get(1));
        reports.add(null);

        rerun(siblings.get(0));

        assertThat(givenUp).hasSize(PRODUCERS - 1);
    }

    @Test
    void whenThatMapIsBrokenTheSecondRerunGivesTheResultUp() {
        List<ResultPartitionID> siblings = produce(result, PRODUCERS);
        isMapBroken = true;

        rerun(siblings.get(0));
        assertThat(givenUp).isEmpty();
        rerun(siblings.get(1));

        assertThat(givenUp).containsExactlyInAnyOrder(siblings.get(2), siblings.get(3));
    }

    private List<ResultPartitionID> produce(IntermediateDataSetID of, int producers) {
        List<ResultPartitionID> partitions =
                IntStream.range(0, producers)
                        .mapToObj(index -> idOf(run, of, index, 0))
                        .collect(toList());
        partitions.forEach(sweep::add);
        stored.addAll(partitions);
        return partitions;
    }

    private void free(ResultPartitionID partition) {
        taskManager.watch(partition, () -> PartitionState.PARTLY_FREED);
    }

    private void rerun(ResultPartitionID partition) {
        sweep.remove(partition);
        taskManager.forget(partition);
        ResultPartitionID next =
                idOf(run, result, partition.getPartitionId().getPartitionNumber(), 1);
        sweep.add(next);
        assertThat(sweep.beforeRerunOf(next, PRODUCERS)).isCompleted();
    }

    private static ResultPartitionID idOf(
            ExecutionGraphID run, IntermediateDataSetID result, int index, int attempt) {
        ExecutionVertexID task = new ExecutionVertexID(new JobVertexID(), index);
        return new ResultPartitionID(
                new IntermediateResultPartitionID(result, index),
                new ExecutionAttemptID(run, task, attempt));
    }

    @Override
    public CompletableFuture<Collection<PartitionWithMetrics>> getPartitionWithMetrics(
            Duration timeout, Set<ResultPartitionID> expected) {
        questions++;
        for (ResultPartitionID partition : stored) {
            var descriptor =
                    new NettyShuffleDescriptor(
                            ResourceID.generate(),
                            LocalExecutionPartitionConnectionInfo.INSTANCE,
                            partition);
            taskManager
                    .briefReportOn(partition)
                    .map(report -> new DefaultPartitionWithMetrics(descriptor, report))
                    .ifPresent(reports::add);
        }
        return isMapBroken
                ? CompletableFuture.failedFuture(new ArrayIndexOutOfBoundsException())
                : completedFuture(reports);
    }

    @Override
    public CompletableFuture<?> stopTrackingAndReleasePartitions(
            Collection<ResultPartitionID> partitions) {
        givenUp.addAll(partitions);
        return completedFuture(null);
    }

    @Override
    public JobID getJobId() {
        return new JobID();
    }

    @Override
    public void notifyPartitionRecoveryStarted() {}
}
