package io.spillway.flink.remote;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlinkObjectsTest {
    @Test
    void onlyAPutThatIsGivenUpBeforeItsFirstByteIsPadded(@TempDir Path run) throws IOException {
        FlinkObjects objects = new FlinkObjects(new Staging(new Configuration(), "file"));

        objects.put(run.toUri().toString(), "given-up").close();
        try (OutputStream out = objects.put(run.toUri().toString(), "whole")) {
            out.write(new byte[] {1, 2});
        }

        assertThat(run.resolve("given-up")).isNotEmptyFile();
        assertThat(run.resolve("whole")).hasBinaryContent(new byte[] {1, 2});
    }
}
