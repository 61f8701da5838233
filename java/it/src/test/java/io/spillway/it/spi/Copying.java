package io.spillway.it.spi;

import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Lease;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.OutputSpec;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.NetworkPartitionConnectionInfo;

/** Gives outputs a place in a remote folder on this machine, as the shuffle master does. */
record Copying(RemoteFolder run, boolean isDurable, boolean isEncrypted) {
    static final int MAX_OBJECT_BYTES = 16 << 20;

    Copying(RemoteFolder run, boolean isDurable) {
        this(run, isDurable, true);
    }

    Copying {
        Path folder = Path.of(run.path().getPath());
        try {
            Lease.write(
                    RemoteFolder.unchecked(folder.toUri().toString()),
                    Instant.now(),
                    Duration.ofMinutes(1));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** The folders of the copies in the run. */
    List<String> copies() {
        String[] names = Path.of(run.path().getPath()).toFile().list();
        return Stream.of(names).filter(name -> !name.equals("lease")).toList();
    }

    Output create(ShuffleNode producer, OutputSpec spec) throws IOException {
        return producer.createOutput(spec, plain -> describe(plain, spec.subpartitions()));
    }

    /** A finished partition with {@code kibEach} in each subpartition. */
    Sample write(ShuffleNode producer, int subpartitions, int kibEach) throws IOException {
        Sample sample = new Sample(create(producer, OutputSpec.blocking(subpartitions)), kibEach);
        sample.emitAll();
        sample.output().finish();
        return sample;
    }

    Output copied(Output output) {
        int subpartitions = output.partition().getNumberOfSubpartitions();
        return new Output(
                output.partition(),
                describe((NettyShuffleDescriptor) output.descriptor(), subpartitions));
    }

    List<Path> partsOf(Sample sample) throws IOException {
        String copy = CopiedDescriptor.folderOf(run, sample.output().id()).path().getPath();
        try (Stream<Path> parts = Files.list(Path.of(copy))) {
            return parts.sorted().toList();
        }
    }

    private NettyShuffleDescriptor describe(NettyShuffleDescriptor plain, int subpartitions) {
        ConnectionID host = plain.getConnectionId();
        return new CopiedDescriptor(
                host.getResourceID(),
                new NetworkPartitionConnectionInfo(host.getAddress(), 0),
                plain.getResultPartitionID(),
                subpartitions,
                new CopiedDescriptor.Terms(run, isDurable, false, new byte[isEncrypted ? 32 : 0]));
    }
}
