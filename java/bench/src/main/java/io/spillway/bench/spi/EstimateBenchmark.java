package io.spillway.bench.spi;

import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Names;
import io.spillway.flink.produce.SpillwayResultPartition;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Divides an output's estimate of plain LZ4 by what Flink's own shuffle stores of the same records.
 */
public final class EstimateBenchmark {
    private static final Flag MIB = new Flag("mib", "64", "the size of a run");
    private static final Flag SUBPARTITIONS = new Flag("subpartitions", "100,1000", "a list");

    private static final List<Contender> CODECS =
            List.of(Contender.AUTO, Contender.FAST, Contender.SMALL, Contender.NONE);

    private EstimateBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        Flags flags = new Flags("bench-estimate", arguments, MIB, SUBPARTITIONS);
        int mib = flags.integer(MIB, 2, 1536);
        List<Integer> widths = flags.integers(SUBPARTITIONS);
        Map<String, String> settings = flags.settings().toMap();
        Path directory = Files.createDirectories(Path.of("target/bench/files"));
        List<String> headings = new ArrayList<>(List.of("data", "subpartitions"));
        CODECS.forEach(codec -> headings.add(Names.of(codec)));
        MarkdownTable table = new MarkdownTable(headings.toArray(String[]::new));
        for (DataKind kind : DataKind.values()) {
            System.err.println(Names.of(kind));
            RecordPool pool = new RecordPool(kind, mib << 20);
            for (int width : widths) {
                Workload workload = new Workload(pool, pool.records(), width, 1, 1);
                double real =
                        lz4Bytes(
                                Contender.FLINK.options().with(settings),
                                workload,
                                width,
                                directory);
                List<String> row = new ArrayList<>(List.of(Names.of(kind), "" + width));
                for (Contender codec : CODECS) {
                    long estimate =
                            lz4Bytes(codec.options().with(settings), workload, width, directory);
                    row.add(MarkdownTable.number(estimate / real, 3));
                }
                table.add(row.toArray(String[]::new));
            }
        }
        System.out.print(table.render());
    }

    private static long lz4Bytes(NodeOptions options, Workload workload, int width, Path directory)
            throws Exception {
        try (ShuffleNode node = new ShuffleNode(options, directory)) {
            Output output = node.createOutput(width);
            workload.write(0, output);
            return output.partition() instanceof SpillwayResultPartition spillway
                    ? spillway.figures().estimatedLz4Bytes()
                    : node.files().bytes();
        }
    }
}
