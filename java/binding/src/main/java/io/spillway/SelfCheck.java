package io.spillway;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Tries the library in some folders, with no Flink at hand. */
final class SelfCheck {
    private static final int SUBPARTITIONS = 4;
    private static final int RECORDS = 2_000;

    private SelfCheck() {}

    static boolean passes(List<String> folders, Command.Step lastStep) {
        try {
            print("platform", Platform.current());
            print("kernel", System.getProperty("os.version"));
            print("Java", Runtime.version());
            print("Spillway", Spillway.build());
            print("CPU path", Spillway.cpuPath());
            for (String folder : folders) {
                check(Path.of(folder).toAbsolutePath());
            }
            lastStep.run();
            System.out.println("OK");
            return true;
        } catch (IOException | IllegalArgumentException | UnsatisfiedLinkError failure) {
            System.err.println("FAILED: " + failure.getMessage());
            return false;
        }
    }

    private static void check(Path folder) throws IOException {
        print("folder", folder);
        // The store would make it, and a typing mistake would pass.
        require(Files.isDirectory(folder), folder + " is not a folder");
        long[] support = Native.probe(Store.bytesOf(folder));
        print("  file system", fileSystemOf(folder));
        print("  RWF_NOWAIT", support[0] != 0 ? "yes" : "no: I/O threads do all reads");
        print("  hole punching", support[1] != 0 ? "yes" : "no: incremental acts as consumed");
        print("  MADV_POPULATE_READ", support[2] != 0 ? "yes" : "no: mmap acts as pread");
        try (Store store = Store.open(new StoreOptions(folder));
                Partition partition = store.createPartition(new PartitionOptions(SUBPARTITIONS))) {
            write(partition.writer());
            read(partition);
            partition.release("the check is done");
            store.waitForCleanup();
            require(store.stats().diskBytesInUse() == 0, "the release left the file on disk");
        }
        print("  write, read, release", "passed");
    }

    private static String fileSystemOf(Path folder) {
        try {
            return Files.getFileStore(folder).type();
        } catch (IOException notInTheMountTable) {
            return "unknown";
        }
    }

    private static void write(Writer writer) throws IOException {
        for (int index = 0; index < RECORDS; index++) {
            writer.write(index % SUBPARTITIONS, record(index));
        }
        writer.finish();
    }

    private static void read(Partition partition) throws IOException {
        for (int subpartition = 0; subpartition < SUBPARTITIONS; subpartition++) {
            try (View view = partition.openView(subpartition, subpartition + 1, null)) {
                for (int index = subpartition; index < RECORDS; index += SUBPARTITIONS) {
                    byte[] found = view.readRecord(Wait.FOR_DISK).bytes();
                    require(Arrays.equals(found, record(index)), "record " + index + " differs");
                }
                Content last = view.readRecord(Wait.FOR_DISK).content();
                require(last == Content.END, "more was read than written");
            }
        }
    }

    /** Half of it is zeros, so that the vector code has work to do. */
    private static byte[] record(int index) {
        byte[] random = new byte[1 + index % 100];
        new Random(index).nextBytes(random);
        return Arrays.copyOf(random, 2 * random.length);
    }

    private static void require(boolean condition, String failure) throws IOException {
        if (!condition) {
            throw new IOException(failure);
        }
    }

    static void print(String name, Object value) {
        System.out.printf("%-24s%s%n", name, value);
    }
}
