package io.spillway.flink.remote;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Deleting a run from a store that goes on listing emptied folders, as SeaweedFS does. */
class EraserTest {
    private static final int COPIES = 20;

    private final Set<String> objects = new TreeSet<>(Set.of("run/lease"));
    private final Set<String> folders = new TreeSet<>();
    private final List<String> requests = new ArrayList<>();
    private final Eraser eraser = new Eraser(Runnable::run);
    private int skippedDeletes;
    private List<String> landingBeforeTheLeaseGoes = List.of();

    @BeforeEach
    void writeCopies() {
        for (int number = 0; number < COPIES; number++) {
            folders.add(copy(number));
            objects.add(copy(number) + "/part-last");
        }
    }

    private static String copy(int number) {
        return "run/" + "a".repeat(32) + "-" + number + "-0-" + "b".repeat(32);
    }

    @Test
    void anEmptiedFolderIsDeletedOnceAndKeepsNoLease() {
        assertThat(eraser.deleteRun(new Place("run"))).isCompletedWithValue(true);

        assertThat(objects).isEmpty();
        assertThat(requests)
                .filteredOn(request -> request.endsWith(copy(0)))
                .containsExactly(
                        "list " + copy(0),
                        "delete " + copy(0),
                        "list " + copy(0),
                        "list " + copy(0));
        assertThat(requests).doesNotContain("delete run");
    }

    @Test
    void aCopyThatWasReleasedEarlierCostsTheSame() {
        eraser.deleteCopy(new Place(copy(0))).join();
        Set<String> deleted = Set.of(copy(0).substring("run/".length()));

        assertThat(eraser.deleteRun(new Place("run"), deleted)).isCompletedWithValue(true);
        assertThat(requests).filteredOn(request -> request.endsWith(copy(0))).hasSize(4);
    }

    @Test
    void whatAClientSkipsInSilenceIsDeletedAgain() {
        skippedDeletes = COPIES + 1;

        assertThat(eraser.deleteRun(new Place("run"))).isCompletedWithValue(true);
        assertThat(objects).isEmpty();
    }

    @Test
    void aCopyThatLandsJustBeforeTheLeaseGoesIsDeleted() {
        landingBeforeTheLeaseGoes = List.of(copy(0), copy(COPIES));

        assertThat(eraser.deleteRun(new Place("run"))).isCompletedWithValue(true);
        assertThat(objects).isEmpty();
    }

    @Test
    void theLeaseStaysWhileAnObjectDoes() {
        skippedDeletes = Integer.MAX_VALUE;

        assertThat(eraser.deleteRun(new Place("run"))).failsWithin(Duration.ZERO);
        assertThat(requests).doesNotContain("delete run/lease");
    }

    @Test
    void foreignFilesStayAndAreReported() {
        objects.add(copy(3) + "/notes.txt");

        assertThat(eraser.deleteRun(new Place("run"))).isCompletedWithValue(false);
        assertThat(objects).containsExactly(copy(3) + "/notes.txt");
    }

    private final class Place implements Entry {
        private final String path;

        Place(String path) {
            this.path = path;
        }

        @Override
        public Entry child(String name) {
            return new Place(path + "/" + name);
        }

        @Override
        public Map<String, Long> listOrFail() {
            requests.add("list " + path);
            Map<String, Long> entries = new TreeMap<>();
            for (Set<String> kind : List.of(objects, folders)) {
                kind.stream()
                        .filter(other -> other.matches(path + "/[^/]+"))
                        .forEach(
                                other ->
                                        entries.put(
                                                other.substring(path.length() + 1),
                                                folders.contains(other) ? FOLDER : 1));
            }
            return entries;
        }

        @Override
        public byte[] readOrFail(int mostBytes) {
            throw new UnsupportedOperationException();
        }

        @Override
        public boolean deleteOrFail() {
            requests.add("delete " + path);
            if (path.equals("run/lease")) {
                folders.addAll(landingBeforeTheLeaseGoes);
                landingBeforeTheLeaseGoes.forEach(copy -> objects.add(copy + "/part-last"));
            }
            if (skippedDeletes-- <= 0) {
                objects.removeIf(other -> (other + "/").startsWith(path + "/"));
            }
            return true;
        }
    }
}
