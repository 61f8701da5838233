package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Objects;

/**
 * What a task's output needs beyond a plain partition: an owner, a codec and sizes of its own. It
 * is public for the Flink plugin alone, and may change in any release.
 */
public final class TaskPartitions {
    private TaskPartitions() {}

    /**
     * Has the partition's file say whose it is. Each text is cut to 256 bytes.
     *
     * @param options of the partition
     * @param jobId any text
     * @param jobName any text
     * @param vertexId any text
     * @param vertexName any text
     * @param subtask from 0
     * @param attempt from 0
     */
    public static void setOwner(
            PartitionOptions options,
            String jobId,
            String jobName,
            String vertexId,
            String vertexName,
            int subtask,
            int attempt) {
        // A zero byte parts the fields on their way to the library.
        String[] fields = {jobId, jobName, vertexId, vertexName, "" + subtask, "" + attempt};
        for (int index = 0; index < fields.length; index++) {
            fields[index] = fields[index].replace('\0', '\uFFFD');
        }
        options.owner = String.join("\0", fields).getBytes(UTF_8);
    }

    /**
     * Lets the writer start from what others of the same result have learnt about its records.
     *
     * @param options of the partition
     * @param result a number that all of that result's partitions have, and not 0
     */
    public static void setResult(PartitionOptions options, long result) {
        options.result = result;
    }

    /**
     * Gives the partition a codec of its own.
     *
     * @param options of the partition
     * @param codec the store's by default
     */
    public static void setCodec(PartitionOptions options, Codec codec) {
        options.codec = Objects.requireNonNull(codec, "codec");
    }

    /**
     * Reads a partition's sizes, from any thread, without waiting.
     *
     * @param partition in any state, even closed
     * @return their present values
     */
    public static Sizes sizes(Partition partition) {
        return new Sizes(partition.sizes());
    }

    /** The sizes of one partition. All but {@link #diskBytes} outlast its release. */
    public static final class Sizes {
        private final long[] values;

        private Sizes(long[] values) {
            this.values = values;
        }

        /**
         * Counts the records that have been encoded.
         *
         * @return their bytes before that
         */
        public long rawBytes() {
            return values[0];
        }

        /**
         * Counts what they were encoded to.
         *
         * @return the file's length, once that is finished
         */
        public long storedBytes() {
            return values[1];
        }

        /**
         * Estimates what LZ4 alone would have made of them.
         *
         * @return bytes, with headers
         */
        public long lz4Bytes() {
            return values[2];
        }

        /**
         * Counts what the file holds now.
         *
         * @return 0 after the release
         */
        public long diskBytes() {
            return values[3];
        }

        /**
         * Tells whether the quota has failed the writer.
         *
         * @return the length that the file would have had, or else 0
         */
        public long refusedBytes() {
            return values[4];
        }

        /**
         * Tells how long the writer has waited for the remote folder.
         *
         * @return nanoseconds, the present wait included
         */
        public long copyWaitNanos() {
            return values[5];
        }

        /**
         * Counts what the remote folder has taken.
         *
         * @return the bytes of all objects that are written whole
         */
        public long copiedBytes() {
            return values[6];
        }

        /**
         * Counts the requests for the partition's copy.
         *
         * @return all that its upload has made, retries included
         */
        public long requests() {
            return values[7];
        }
    }
}
