package io.spillway.testkit.jobs;

import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;

/**
 * Holds the first attempts of a job's tasks at a known point, so that a test can act there. It
 * signals through files, and so works across processes.
 */
public final class Turnstile implements Serializable {
    /** For a job that takes a hold, and is to have none. */
    public static final MapFunction<Long, Long> NO_HOLD = number -> number;

    private static final long serialVersionUID = 1;
    private static final long AT_OPEN = 0;
    private static final long AT_CLOSE = -1;

    private final File arrivals;
    private final File openSign;
    private final File failSign;
    private final int firstHeldSubtask;

    public Turnstile(Path scratch) throws IOException {
        this(scratch, 0);
    }

    /** One that lets the subtasks below an index through. */
    public Turnstile(Path scratch, int firstHeldSubtask) throws IOException {
        Path directory = Files.createTempDirectory(scratch, "turnstile-");
        arrivals = Files.createDirectory(directory.resolve("arrivals")).toFile();
        openSign = directory.resolve("open").toFile();
        failSign = directory.resolve("fail").toFile();
        this.firstHeldSubtask = firstHeldSubtask;
    }

    /** Holds a task before it asks for its input. */
    public RichMapFunction<Long, Long> beforeReading() {
        return new Holding(this, AT_OPEN);
    }

    /** Holds a task when it gets its Nth record, counted from 1. */
    public RichMapFunction<Long, Long> atRecord(long ordinal) {
        return new Holding(this, ordinal);
    }

    /** Holds a task that has read all its input. Flink cannot interrupt it there. */
    public RichMapFunction<Long, Long> afterReading() {
        return new Holding(this, AT_CLOSE);
    }

    public int arrivals() {
        return Objects.requireNonNull(arrivals.list()).length;
    }

    public void awaitArrivals(int tasks) throws Exception {
        Await.until(tasks + " tasks arrive", () -> arrivals() >= tasks);
    }

    /** Lets every task pass, now and later. */
    public void open() throws IOException {
        Files.createFile(openSign.toPath());
    }

    /** Makes the held tasks fail. */
    public void fail() throws IOException {
        Files.createFile(failSign.toPath());
        open();
    }

    private void pass(TaskInfo task) throws Exception {
        if (task.getAttemptNumber() > 0 || task.getIndexOfThisSubtask() < firstHeldSubtask) {
            return;
        }
        Files.createTempFile(arrivals.toPath(), "task", "");
        Await.until("the turnstile opens", openSign::exists);
        if (failSign.exists()) {
            throw new IOException("The test failed this task on purpose");
        }
    }

    private static final class Holding extends RichMapFunction<Long, Long> {
        private static final long serialVersionUID = 1;

        private final Turnstile turnstile;
        private final long point;
        private long records;

        Holding(Turnstile turnstile, long point) {
            this.turnstile = turnstile;
            this.point = point;
        }

        @Override
        public void open(OpenContext context) throws Exception {
            reach(AT_OPEN);
        }

        @Override
        public Long map(Long number) throws Exception {
            reach(++records);
            return number;
        }

        @Override
        public void close() throws Exception {
            reach(AT_CLOSE);
        }

        private void reach(long reached) throws Exception {
            if (reached == point) {
                turnstile.pass(getRuntimeContext().getTaskInfo());
            }
        }
    }
}
