package io.spillway.flink.command;

import io.spillway.Command;
import io.spillway.flink.remote.RemoteFolder;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.util.IOUtils;

/** The files under a URI of any of Flink's file systems, by names that hold no secret. */
final class FlinkFiles implements Command.RemoteFiles {
    private final RemoteFolder root;
    private final Map<String, Long> lengths = new HashMap<>();
    private final Map<String, Path> paths = new HashMap<>();

    FlinkFiles(RemoteFolder root) throws IOException {
        this.root = root;
        root.call(
                "list",
                () -> {},
                files -> {
                    try {
                        add(files, files.getFileStatus(root.path()), root.path(), name());
                        return true;
                    } catch (FileNotFoundException missing) {
                        throw new RemoteFolder.Unrepeatable("it does not exist");
                    }
                });
    }

    String name() {
        return root.toString();
    }

    private void add(FileSystem files, FileStatus status, Path path, String name)
            throws IOException {
        if (!status.isDir()) {
            lengths.put(name, status.getLen());
            paths.put(name, path);
            return;
        }
        FileStatus[] entries;
        try {
            entries = Objects.requireNonNullElse(files.listStatus(path), new FileStatus[0]);
        } catch (FileNotFoundException deletedJustNow) {
            return;
        }
        for (FileStatus entry : entries) {
            String last = entry.getPath().getName();
            add(files, entry, new Path(path, last), name + (name.endsWith("/") ? "" : "/") + last);
        }
    }

    @Override
    public Map<String, Long> lengths() {
        return lengths;
    }

    @Override
    public void readFully(String name, long offset, byte[] buffer) throws IOException {
        root.call(
                "read from",
                () -> {},
                files -> {
                    try (FSDataInputStream stream = files.open(paths.get(name))) {
                        stream.seek(offset);
                        IOUtils.readFully(stream, buffer, 0, buffer.length);
                        return true;
                    } catch (FileNotFoundException deleted) {
                        throw new RemoteFolder.Unrepeatable("the file is gone");
                    }
                });
    }
}
