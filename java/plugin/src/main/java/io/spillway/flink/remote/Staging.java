package io.spillway.flink.remote;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.util.IOUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The disks on which the clients of object stores gather an object before they send it. Room is
 * held on each, and is given up when an upload fails there on a full disk.
 */
final class Staging implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Staging.class);

    /** Hadoop's client stages nothing, however small, unless a block of 64 MiB would fit. */
    private static final int RESERVE_MIB = 70;

    private static final long FULL_BYTES = (long) RESERVE_MIB << 20;
    private static final List<String> KEYS =
            List.of(
                    "presto.s3.staging-directory",
                    "s3.staging-directory",
                    "fs.s3a.buffer.dir",
                    "s3.buffer.dir");

    private final List<File> folders;

    /** Files without a name, so that none outlives the process. The monitor guards them. */
    private final Map<FileStore, OutputStream> reserves = new HashMap<>();

    private volatile boolean mayLackReserve = true;
    private boolean isClosed;

    /** A mounted folder and HDFS stage nothing. */
    Staging(Configuration configuration, String scheme) {
        Stream<String> defaults =
                Stream.of(
                        System.getProperty("java.io.tmpdir"),
                        "/tmp",
                        ConfigurationUtils.parseTempDirectories(configuration)[0]);
        Stream<String> chosen =
                KEYS.stream()
                        .flatMap(key -> Stream.of(configuration.getString(key, "").split(",")));
        folders =
                Stream.concat(chosen, defaults)
                        .filter(name -> !List.of("file", "hdfs").contains(scheme))
                        .map(name -> new File(name.strip()))
                        .distinct()
                        .collect(toList());
    }

    /** Takes the room wherever there is plenty. This waits for the disk. */
    void reserve() {
        if (mayLackReserve) {
            synchronized (this) {
                mayLackReserve =
                        !isClosed
                                && folders.stream()
                                                .filter(
                                                        folder ->
                                                                folder.isDirectory()
                                                                        && !reserveIn(folder))
                                                .count()
                                        > 0;
            }
        }
    }

    /** Returns false if it is worth trying again later. */
    private boolean reserveIn(File folder) {
        try {
            FileStore disk = Files.getFileStore(folder.toPath());
            if (!reserves.containsKey(disk) && disk.getUsableSpace() > 3 * FULL_BYTES) {
                var name = folder.toPath().resolve("spillway-reserve-" + UUID.randomUUID());
                OutputStream file = Files.newOutputStream(name, CREATE_NEW, WRITE, DELETE_ON_CLOSE);
                reserves.put(disk, file);
                byte[] block = new byte[64 << 10];
                for (long bytes = 0; bytes < FULL_BYTES; bytes += block.length) {
                    file.write(block);
                }
            }
            return reserves.containsKey(disk);
        } catch (IOException failure) {
            LOG.debug("Spillway holds no room for uploads in {}.", folder, failure);
            return true;
        }
    }

    /** Follows a failed upload. Returns words for the folders that are full, or else nothing. */
    String makeRoom() {
        String full =
                folders.stream()
                        .filter(
                                folder ->
                                        folder.isDirectory()
                                                && folder.getUsableSpace() < FULL_BYTES)
                        .map(folder -> folder + " has " + folder.getUsableSpace() + " bytes free")
                        .collect(joining(", and "));
        if (full.isEmpty()) {
            return "";
        }
        release();
        return "the file system's client stages uploads on a local disk, and " + full + ": ";
    }

    private synchronized void release() {
        IOUtils.closeAllQuietly(reserves.values());
        reserves.clear();
        mayLackReserve = true;
    }

    @Override
    public synchronized void close() {
        isClosed = true;
        release();
    }
}
