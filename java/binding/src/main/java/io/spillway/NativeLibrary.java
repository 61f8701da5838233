package io.spillway;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Loads the native library from the jar. */
final class NativeLibrary {
    private static boolean isLoaded;

    private NativeLibrary() {}

    static synchronized void ensureLoaded() {
        if (isLoaded) {
            return;
        }
        String cpu = System.getProperty("os.arch").replace("amd64", "x86_64");
        String resource = "native/linux-" + cpu + "/libspillway.so";
        try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
            if (library == null) {
                throw new UnsatisfiedLinkError("the jar holds no " + resource);
            }
            Path copy = Files.createTempFile("libspillway", ".so");
            try {
                Files.copy(library, copy, StandardCopyOption.REPLACE_EXISTING);
                System.load(copy.toString());
            } finally {
                Files.delete(copy);
            }
        } catch (IOException failure) {
            throw new UnsatisfiedLinkError("cannot unpack the library: " + failure);
        }
        isLoaded = true;
    }
}
