package io.spillway.flink.remote;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * Deletes copies and runs with many requests at once, since most clients delete a folder one object
 * after another. It deletes only what has the names that Spillway gives.
 */
@Internal
public final class Eraser {
    /** This leaves connections to checkpoints with every client. */
    public static final int THREADS = 32;

    private static final Pattern RUN = Pattern.compile("spillway-[0-9a-f]{32}-[0-9a-f]{32}");
    private static final Pattern COPY = Pattern.compile("[0-9a-f]{32}-\\d+-\\d+-[0-9a-f]{32}");
    private static final Pattern OBJECT =
            Pattern.compile("part-(last|\\d+(-sorted-from-\\d+)?)|" + Summary.NAME);

    /** Up to so many objects go with their folder, in one call. */
    private static final int FEW_OBJECTS = 4;

    private static final int MAX_PASSES = 5;

    /** What a copy's folder held when it was last listed. */
    private enum Found {
        NOTHING,
        OWN_OBJECTS,
        FOREIGN_FILES
    }

    private final Executor threads;
    private final AtomicLong answers = new AtomicLong();

    public Eraser(Executor threads) {
        this.threads = threads;
    }

    /** Changes for as long as the store serves its requests. */
    public long progress() {
        return answers.get();
    }

    /** The names of the folders under a root that are named as runs are. */
    public static List<String> runsIn(Entry root) throws IOException {
        return foldersIn(root.listOrFail(), RUN);
    }

    private static List<String> foldersIn(Map<String, Long> entries, Pattern names) {
        return entries.keySet().stream()
                .filter(
                        name ->
                                entries.getOrDefault(name, 0L) == Entry.FOLDER
                                        && names.matcher(name).matches())
                .collect(toList());
    }

    /** Gives whether it is gone, which it is not if it holds somebody else's files. */
    public CompletableFuture<Boolean> deleteCopy(Entry copy) {
        return list(copy)
                .thenCompose(entries -> deleteCopy(copy, entries))
                .thenApply(found -> found != Found.FOREIGN_FILES);
    }

    private CompletableFuture<Found> deleteCopy(Entry copy, Map<String, Long> entries) {
        List<String> own =
                entries.keySet().stream()
                        .filter(name -> entries.getOrDefault(name, 0L) != Entry.FOLDER)
                        .filter(OBJECT.asMatchPredicate())
                        .collect(toList());
        boolean isAllOwn = own.size() == entries.size();
        List<String> singly = isAllOwn && own.size() <= FEW_OBJECTS ? List.of() : own;
        Found found = own.isEmpty() ? Found.NOTHING : Found.OWN_OBJECTS;
        return all(singly.stream().map(name -> delete(copy.child(name))))
                .thenCompose(
                        done ->
                                isAllOwn
                                        ? delete(copy).thenApply(gone -> found)
                                        : completedFuture(Found.FOREIGN_FILES));
    }

    /** Gives the same for a run. Its lease stays until then, so a crash leaves nothing for good. */
    public CompletableFuture<Boolean> deleteRun(Entry run) {
        return deleteRun(run, Set.of());
    }

    /** The same after {@link #deleteCopy} has deleted the copies with these names. */
    public CompletableFuture<Boolean> deleteRun(Entry run, Set<String> deleted) {
        Map<String, Found> seen = new ConcurrentHashMap<>();
        deleted.forEach(name -> seen.put(name, Found.OWN_OBJECTS));
        return deleteCopies(run, seen, MAX_PASSES)
                .thenCompose(left -> delete(run.child(Lease.NAME)))
                .thenCompose(
                        done -> {
                            // A TaskManager that still saw the lease has left its late copy to us.
                            seen.replaceAll((name, found) -> Found.OWN_OBJECTS);
                            return deleteCopies(run, seen, MAX_PASSES);
                        })
                .thenCompose(
                        left ->
                                // A client would walk through emptied folders one after another.
                                left.isEmpty()
                                        ? delete(run)
                                        : completedFuture(
                                                left.stream()
                                                        .map(seen::get)
                                                        .allMatch(Found.NOTHING::equals)));
    }

    /**
     * It lists again after each pass, since a write may land late, and a client may skip some.
     * Gives the names that the run still lists.
     */
    private CompletableFuture<Set<String>> deleteCopies(
            Entry run, Map<String, Found> seen, int passes) {
        return list(run)
                .thenCompose(
                        entries -> {
                            List<String> copies = new ArrayList<>(foldersIn(entries, COPY));
                            copies.removeIf(
                                    name ->
                                            seen.getOrDefault(name, Found.OWN_OBJECTS)
                                                    != Found.OWN_OBJECTS);
                            if (copies.isEmpty()) {
                                return completedFuture(entries.keySet());
                            }
                            if (passes == 0) {
                                return CompletableFuture.failedFuture(
                                        new IOException(
                                                "cannot delete " + run + ": it is still there"));
                            }
                            return all(copies.stream().map(name -> visit(run, name, seen)))
                                    .thenCompose(done -> deleteCopies(run, seen, passes - 1));
                        });
    }

    /** Some stores list an emptied folder for a while, and no request of a client removes it. */
    private CompletableFuture<?> visit(Entry run, String name, Map<String, Found> seen) {
        Entry copy = run.child(name);
        return list(copy)
                .thenCompose(
                        entries ->
                                entries.isEmpty() && seen.containsKey(name)
                                        ? completedFuture(Found.NOTHING)
                                        : deleteCopy(copy, entries))
                .thenAccept(found -> seen.put(name, found));
    }

    private CompletableFuture<Map<String, Long>> list(Entry folder) {
        return request(folder::listOrFail);
    }

    private CompletableFuture<Boolean> delete(Entry entry) {
        return request(entry::deleteOrFail);
    }

    private static CompletableFuture<Void> all(Stream<CompletableFuture<?>> requests) {
        return CompletableFuture.allOf(requests.toArray(CompletableFuture<?>[]::new));
    }

    private <T> CompletableFuture<T> request(Callable<T> call) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        T answer = call.call();
                        answers.incrementAndGet();
                        return answer;
                    } catch (Exception failure) {
                        throw new CompletionException(failure);
                    }
                },
                threads);
    }
}
