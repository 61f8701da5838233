package io.spillway.flink.remote;

import java.io.IOException;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/** A folder or an object, as far as cleaning up needs it. That also works without Flink. */
@Internal
public interface Entry {
    /** What a listing gives as the length of a folder. */
    long FOLDER = -1;

    Entry child(String name);

    /** The length of each entry by its name. A folder that does not exist has none. */
    Map<String, Long> listOrFail() throws IOException;

    /** The start of an object, or nothing if there is none. */
    byte[] readOrFail(int mostBytes) throws IOException;

    /** Deletes it with all in it, and returns true. */
    boolean deleteOrFail() throws IOException;
}
