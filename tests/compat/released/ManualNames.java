import io.spillway.ByteSource;
import io.spillway.Content;
import io.spillway.Decoder;
import io.spillway.FinishedFile;
import io.spillway.PartitionOptions;
import io.spillway.Spillway;
import io.spillway.SpillwayException;
import io.spillway.View;
import io.spillway.Wait;
import io.spillway.WriteMemory;
import io.spillway.Writer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** What the Java page of 41247dc names beyond its example. A break fails to compile. */
final class ManualNames {
    static void write(Writer writer, WriteMemory memory) throws IOException {
        new PartitionOptions(1).writeMemory(memory);
        writer.write(Writer.BROADCAST, new byte[1]);
        writer.writeEvent(new byte[1]);
        writer.close();
    }

    static void send(View view, ByteBuffer frames, ByteBuffer output) throws IOException {
        if (view.readFrames(frames, Wait.NEVER) != Content.PENDING) {
            new Decoder().decode(frames, output);
        }
    }

    static void open(Path path, ByteSource source) throws IOException {
        try (FinishedFile local = FinishedFile.open(path);
                FinishedFile remote = FinishedFile.open("name", source)) {
            local.openView(0, 1).close();
        } catch (SpillwayException.NotFound
                | SpillwayException.Damaged
                | SpillwayException.DiskFull expected) {
            Spillway.setLogHandler((level, message, cause) -> {});
        }
    }
}
