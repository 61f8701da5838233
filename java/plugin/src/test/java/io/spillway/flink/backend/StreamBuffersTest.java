package io.spillway.flink.backend;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;
import org.junit.jupiter.api.Test;

class StreamBuffersTest {
    private static final int SEGMENT_BYTES = 1 << 20;

    @Test
    void theHeapStandsInWhenTheJvmHasNoMoreDirectMemory() {
        StreamBuffers buffers = new StreamBuffers(SEGMENT_BYTES, Long.MAX_VALUE);

        List<NetworkBuffer> taken = Stream.generate(buffers::take).limit(8).collect(toList());

        assertThat(taken)
                .extracting(buffer -> buffer.getMemorySegment().isOffHeap())
                .startsWith(true)
                .endsWith(false);
        taken.forEach(NetworkBuffer::recycleBuffer);
        assertThat(buffers.take().getMemorySegment().isOffHeap()).isTrue();
    }
}
