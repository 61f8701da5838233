package io.spillway.flink.remote;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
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
                .thenCompose(
                        entries -> {
                            List<String> own =
                                    entries.keySet().stream()
                                            .filter(
                                                    name ->
                                                            entries.getOrDefault(name, 0L)
                                                                            != Entry.FOLDER
                                                                    && OBJECT.matcher(name)
                                                                            .matches())
                                            .collect(toList());
                            boolean isAllOwn = own.size() == entries.size();
                            List<String> singly =
                                    isAllOwn && own.size() <= FEW_OBJECTS ? List.of() : own;
                            return countKept(singly.stream().map(name -> delete(copy.child(name))))
                                    .thenCompose(
                                            done ->
                                                    isAllOwn
                                                            ? delete(copy)
                                                            : completedFuture(false));
                        });
    }

    /** The lease goes last, so that whoever comes after a crash can go on. */
    public CompletableFuture<Boolean> deleteRun(Entry run) {
        return deleteRun(run, 0, MAX_PASSES);
    }

    /** It lists again after each pass, since a write may land late, and a client may skip some. */
    private CompletableFuture<Boolean> deleteRun(Entry run, long keptCopies, int passes) {
        return list(run)
                .thenCompose(
                        entries -> {
                            List<String> copies = foldersIn(entries, COPY);
                            if (copies.size() <= keptCopies) {
                                boolean isAllOwn =
                                        entries.keySet().stream().allMatch(Lease.NAME::equals);
                                return delete(run.child(Lease.NAME))
                                        .thenCompose(
                                                done ->
                                                        isAllOwn
                                                                ? delete(run)
                                                                : completedFuture(false));
                            }
                            if (passes == 0) {
                                return CompletableFuture.failedFuture(
                                        new IOException(
                                                "cannot delete " + run + ": it is still there"));
                            }
                            return countKept(
                                            copies.stream()
                                                    .map(name -> deleteCopy(run.child(name))))
                                    .thenCompose(kept -> deleteRun(run, kept, passes - 1));
                        });
    }

    private CompletableFuture<Map<String, Long>> list(Entry folder) {
        return request(folder::listOrFail);
    }

    private CompletableFuture<Boolean> delete(Entry entry) {
        return request(entry::deleteOrFail);
    }

    private static CompletableFuture<Long> countKept(Stream<CompletableFuture<Boolean>> deletes) {
        List<CompletableFuture<Boolean>> all = deletes.collect(toList());
        return CompletableFuture.allOf(all.toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> all.stream().filter(isGone -> !isGone.join()).count());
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
