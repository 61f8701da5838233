package io.spillway.flink.command;

import io.spillway.Command;
import io.spillway.flink.remote.RemoteFolder;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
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
        root.retry(
                "list",
                () -> {
                    FileSystem files = root.files();
                    try {
                        FileStatus status = files.getFileStatus(root.storedPath());
                        if (status.isDir() || isFolderMarker(files, status)) {
                            addFolder(files, root.storedPath(), name());
                        } else {
                            addFile(status, root.storedPath(), name());
                        }
                        return true;
                    } catch (FileNotFoundException missing) {
                        throw new RemoteFolder.Unrepeatable("it does not exist");
                    }
                });
    }

    String name() {
        return root.toString();
    }

    /** Presto's S3 client may show a folder as an empty file. A real file lists itself. */
    private static boolean isFolderMarker(FileSystem files, FileStatus status) throws IOException {
        Path path = status.getPath();
        return status.getLen() == 0
                && Stream.of(list(files, path)).noneMatch(entry -> entry.getPath().equals(path));
    }

    private static FileStatus[] list(FileSystem files, Path folder) throws IOException {
        try {
            return Objects.requireNonNullElse(files.listStatus(folder), new FileStatus[0]);
        } catch (FileNotFoundException deletedJustNow) {
            return new FileStatus[0];
        }
    }

    private void addFolder(FileSystem files, Path folder, String folderName) throws IOException {
        for (FileStatus entry : list(files, folder)) {
            String last = entry.getPath().getName();
            String name = folderName + (folderName.endsWith("/") ? "" : "/") + last;
            if (entry.isDir()) {
                addFolder(files, new Path(folder, last), name);
            } else {
                addFile(entry, new Path(folder, last), name);
            }
        }
    }

    private void addFile(FileStatus status, Path path, String name) {
        lengths.put(name, status.getLen());
        paths.put(name, path);
    }

    @Override
    public Map<String, Long> lengths() {
        return lengths;
    }

    @Override
    public void readFully(String name, long offset, byte[] buffer) throws IOException {
        root.retry(
                "read from",
                () -> {
                    try (FSDataInputStream stream = root.files().open(paths.get(name))) {
                        stream.seek(offset);
                        IOUtils.readFully(stream, buffer, 0, buffer.length);
                        return true;
                    } catch (FileNotFoundException deleted) {
                        throw new RemoteFolder.Unrepeatable("the file is gone");
                    }
                });
    }
}
