package io.spillway.flink.remote;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import org.junit.jupiter.api.Test;

class ObjectStreamTest {
    private static InputStream failingWith(IOException failure) {
        return new ObjectStream(
                new InputStream() {
                    @Override
                    public int read() throws IOException {
                        throw failure;
                    }
                });
    }

    private static IOException answer(String code) {
        return new IOException(new IllegalStateException("Status Code: 404; Error Code: " + code));
    }

    @Test
    void onlyAMissingKeyIsAMissingFile() {
        IOException noBucket = answer("NoSuchBucket");

        assertThatThrownBy(() -> failingWith(answer("NoSuchKey")).readNBytes(2))
                .isInstanceOf(FileNotFoundException.class);
        assertThatThrownBy(() -> failingWith(noBucket).readNBytes(2)).isSameAs(noBucket);
    }

    @Test
    void bytesPassUnchanged() throws IOException {
        InputStream in = new ObjectStream(new ByteArrayInputStream(new byte[] {-1, 2}));

        assertThat(in.read()).isEqualTo(255);
        assertThat(in.readAllBytes()).containsExactly(2);
        assertThat(in.read()).isEqualTo(-1);
    }
}
