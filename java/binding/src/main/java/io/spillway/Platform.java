package io.spillway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A system and a CPU, named as the folders of the jar's libraries are. */
final class Platform {
    private final String system;
    private final String cpu;

    private Platform(String system, String cpu) {
        this.system = system;
        this.cpu = cpu;
    }

    static Platform current() {
        return of(System.getProperty("os.name"), System.getProperty("os.arch"), mappedFiles());
    }

    /** musl counts as a system of its own, since a library for glibc can crash on it. */
    static Platform of(String osName, String osArch, String mappedFiles) {
        String system = osName.toLowerCase(Locale.ROOT).replace(" ", "").replace("macosx", "macos");
        String cpu = osArch.replace("amd64", "x86_64").replace("arm64", "aarch64");
        return new Platform(mappedFiles.contains("/ld-musl-") ? system + "-musl" : system, cpu);
    }

    private static String mappedFiles() {
        try {
            return Files.readString(Path.of("/proc/self/maps"), ISO_8859_1);
        } catch (IOException notLinux) {
            return "";
        }
    }

    /** The usual platforms whose library the jar holds. */
    static List<Platform> inJar() {
        List<Platform> held = new ArrayList<>();
        for (String system : List.of("linux", "linux-musl", "macos")) {
            for (String cpu : List.of("x86_64", "aarch64")) {
                held.add(new Platform(system, cpu));
            }
        }
        held.removeIf(platform -> Platform.class.getResource(platform.resource()) == null);
        return held;
    }

    String fileName() {
        return system.equals("macos") ? "libspillway.dylib" : "libspillway.so";
    }

    String resource() {
        return "native/" + this + "/" + fileName();
    }

    @Override
    public String toString() {
        return system + "-" + cpu;
    }
}
