package io.spillway;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;

/**
 * The four operations that copies need, on a path below the URI of a run's folder. They know no
 * format, and may block. It is public for the Flink plugin alone, and may change in any release.
 */
public interface ObjectStore {
    /**
     * Makes or replaces an object.
     *
     * @param run the folder
     * @param path below it
     * @return a stream whose close stores the object, or throws
     * @throws IOException if the store fails
     */
    OutputStream put(String run, String path) throws IOException;

    /**
     * Opens an object.
     *
     * @param run the folder
     * @param path below it
     * @param offset where to start
     * @return a stream that is closed as soon as enough has been read
     * @throws IOException if the store fails, and {@link java.io.FileNotFoundException} if it has
     *     no such object
     */
    InputStream get(String run, String path, long offset) throws IOException;

    /**
     * Lists a folder.
     *
     * @param run the folder
     * @param path below it, or empty
     * @return the length of each entry by its name, and nothing if the folder does not exist
     * @throws IOException if the store fails
     */
    Map<String, Long> list(String run, String path) throws IOException;

    /**
     * Deletes a folder with all in it, if it exists.
     *
     * @param run the folder
     * @param path below it, or empty
     * @throws IOException if it is still there
     */
    void delete(String run, String path) throws IOException;

    /**
     * Hears of the failure of an operation or a stream.
     *
     * @param run the folder
     * @param failure what was thrown
     * @param wasWriting whether that was a put
     * @return words for it, which show no secret
     */
    String explain(String run, Throwable failure, boolean wasWriting);
}
