package io.spillway.flink.consume;

import static java.util.stream.Collectors.toList;

import io.spillway.Download;
import io.spillway.SpillwayException;
import io.spillway.StreamReceiver;
import io.spillway.flink.config.Options;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.observe.JobFigure;
import io.spillway.flink.observe.SparedProducers;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.RemoteAccess;
import io.spillway.flink.wire.Protocol;
import io.spillway.flink.wire.Wanted;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Goes on with a gate's channels from their copies, each from the item at which its host failed it.
 */
final class CopySource implements Source, Feeder {
    private static final Logger LOG = LoggerFactory.getLogger(CopySource.class);

    private final Inputs inputs;
    private final TaskInputs task;
    private final Failures failures;
    private final Runnable wake;
    private final int hosts;
    private final boolean hasAll;
    private final BitSet taken = new BitSet();
    private final BitSet movedForSpace = new BitSet();
    private final SparedProducers spared = new SparedProducers();

    private @Nullable Download download;
    private volatile boolean mayHaveData;

    /** {@code hosts} counts the TaskManagers that have produced the inputs. */
    CopySource(Inputs inputs, TaskInputs task, Failures failures, Runnable wake, int hosts) {
        this.inputs = inputs;
        this.task = task;
        this.failures = failures;
        this.wake = wake;
        this.hosts = hosts;
        this.hasAll = inputs.areCopied();
    }

    boolean has(int channel) {
        return taken.get(channel);
    }

    /** Otherwise only those have a copy whose host says so. */
    boolean hasAll() {
        return hasAll;
    }

    /** {@code positions} gives null for a channel that needs no more. */
    void takeOver(
            List<Integer> channels,
            IntFunction<StreamReceiver.@Nullable Position> positions,
            String host,
            IOException why) {
        int count = 0;
        for (int channel : channels) {
            StreamReceiver.Position from = has(channel) ? null : positions.apply(channel);
            if (from != null) {
                CopiedDescriptor copy = (CopiedDescriptor) inputs.descriptor(channel);
                Wanted wanted = inputs.wanted(channel);
                long tag = Protocol.tagOf(wanted.partition);
                downloadFor(copy)
                        .add(RemoteAccess.addressOf(copy), tag, wanted.start, wanted.end, from);
                taken.set(channel);
                count++;
            }
        }
        if (count > 0) {
            LOG.info(
                    "{} reads {} inputs from their copies, in place of {}: {}",
                    task.name(),
                    count,
                    host,
                    Advice.factsOf(why));
            task.backend.metrics.switchesToCopy.add(count);
            onData();
        }
    }

    /** Their host is well, and has only lacked the disk, so their copies replace no rerun. */
    void noteMovedForSpace(List<Integer> channels) {
        channels.forEach(movedForSpace::set);
    }

    void noteEnd(int channel) {
        if (has(channel) && !movedForSpace.get(channel)) {
            spared.add(inputs.partition(channel).getProducerId());
        }
    }

    private Download downloadFor(CopiedDescriptor copy) {
        if (download == null) {
            // Two runs of one job have results of the same id.
            long result =
                    (long) inputs.result.hashCode() << Integer.SIZE
                            ^ copy.terms().run.toString().hashCode();
            download =
                    new Download(
                            task.backend.remote.startFor(copy),
                            result,
                            inputs.count(),
                            hosts,
                            this::onData);
        }
        return download;
    }

    private void onData() {
        mayHaveData = true;
        wake.run();
    }

    @Override
    public boolean poll(Arrivals arrivals) throws IOException {
        if (download == null || !mayHaveData) {
            return false;
        }
        // Before the read, or a call of the listener during it would be lost.
        mayHaveData = false;
        NetworkBuffer buffer = task.backend.buffers.take();
        try {
            ByteBuffer bytes = buffer.getNioBuffer(0, buffer.getMaxCapacity());
            if (download.fill(bytes)) {
                mayHaveData = true;
            }
            buffer.setSize(bytes.position());
        } catch (SpillwayException failure) {
            List<Integer> channels =
                    Arrays.stream(download.failedChannels()).boxed().collect(toList());
            throw channels.isEmpty()
                    ? failure
                    : failures.unreadable(this, channels, String.valueOf(failure.getMessage()));
        } finally {
            if (buffer.getSize() == 0) {
                buffer.recycleBuffer();
            }
        }
        if (buffer.getSize() == 0) {
            return false;
        }
        task.metrics.getNumBytesInRemoteCounter().inc(buffer.getSize());
        task.metrics.getNumBuffersInRemoteCounter().inc();
        arrivals.onBuffer(this, buffer);
        return true;
    }

    @Override
    public int[] channels() {
        return taken.stream().toArray();
    }

    @Override
    public String host() {
        return "its TaskManager, nor from " + Options.REMOTE_DIR.key();
    }

    /** Reading a copy consumes nothing. */
    @Override
    public void confirm(int ends) {}

    @Override
    public void abandon() {
        close();
    }

    @Override
    public void close() {
        if (download != null) {
            try (Download closing = download) {
                download = null;
                task.record.add(JobFigure.REQUESTS, closing.requests());
                task.record.add(spared);
            }
        }
    }
}
