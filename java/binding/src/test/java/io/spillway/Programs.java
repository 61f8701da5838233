package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Programs that need a JVM of their own. Each takes a folder. */
final class Programs {
    private Programs() {}

    /** Runs the self-check, and exits with 1 if that fails. */
    static final class Check {
        public static void main(String[] folders) {
            if (!SelfCheck.passes(List.of(folders), () -> {})) {
                System.exit(1);
            }
        }
    }

    /** Runs the self-check in three class loaders, the first of them once more at the end. */
    static final class ManyLoaders {
        public static void main(String[] folder) throws Exception {
            URL[] binding = {
                Store.class.getProtectionDomain().getCodeSource().getLocation(),
                Check.class.getProtectionDomain().getCodeSource().getLocation()
            };
            List<Method> checks = new ArrayList<>();
            for (int count = 0; count < 3; count++) {
                Class<?> check = new URLClassLoader(binding, null).loadClass(Check.class.getName());
                checks.add(check.getMethod("main", String[].class));
            }
            checks.add(checks.get(0));
            for (Method check : checks) {
                check.setAccessible(true);
                check.invoke(null, (Object) folder);
            }
        }
    }

    /** Prints why the library does not load, after checking that every later try says the same. */
    static final class FailsToLoad {
        public static void main(String[] folder) {
            Throwable first = catchThrowable(Spillway::version);
            assertThat(first).isInstanceOf(UnsatisfiedLinkError.class);
            assertThatThrownBy(() -> Store.open(new StoreOptions(Path.of(folder[0]))))
                    .hasSameClassAs(first)
                    .satisfies(later -> assertThat(gist(later)).isEqualTo(gist(first)));
            assertThatThrownBy(Decoder::new)
                    .satisfies(later -> assertThat(gist(later)).isEqualTo(gist(first)));
            System.out.println(first.getMessage());
        }

        private static String gist(Throwable failure) {
            return failure.getMessage().replaceAll("\\d+-libspillway", "");
        }
    }

    /** Returns from {@code main} with everything open. */
    static final class ClosesNothing {
        private static View view;

        public static void main(String[] folder) throws IOException {
            Store store = Store.open(new StoreOptions(Path.of(folder[0])).readMode(ReadMode.MMAP));
            view = Fixtures.numbered(store, new PartitionOptions(1)).openView(0, 1, () -> {});
            System.out.println(view.readRecord(Wait.NEVER).content());
        }
    }

    /** Works in a folder whose name the JVM's locale may be unable to spell. */
    static final class ForeignFolder {
        public static void main(String[] parent) throws IOException {
            String name = "d%C3%A9j%C3%A0%20%25%F0%9F%8C%8A";
            Path folder = Path.of(URI.create(Path.of(parent[0]).toUri() + name));
            Path blocked = Files.createFile(Files.createDirectory(folder).resolve("file"));
            List<String> lines = new ArrayList<>();
            Spillway.setLogHandler((level, message, cause) -> lines.add(level + " " + message));
            try (Store store = Store.open(new StoreOptions(blocked, folder));
                    Partition partition = Fixtures.numbered(store, new PartitionOptions(1))) {
                assertThat(Fixtures.filesUnder(folder)).hasSize(2);
                assertThat(Fixtures.consume(partition, 0, 1)).hasSize(1);
            }
            assertThat(lines).singleElement().asString().contains("WARNING", "déjà %🌊");
            Throwable failure = catchThrowable(() -> Store.open(new StoreOptions(blocked)));
            System.out.write(failure.getMessage().getBytes(UTF_8));
            System.out.flush();
        }
    }
}
