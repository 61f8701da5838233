package io.spillway.testkit.cluster;

import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.flink.api.common.JobID;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** The part of a JobManager's REST API that the tests read. */
public final class RestApi {
    private static final int OK = 200;

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final String base;

    RestApi(int port) {
        base = "http://localhost:" + port;
    }

    public String address() {
        return base;
    }

    boolean isUp() throws IOException, InterruptedException {
        return has("/taskmanagers");
    }

    boolean has(String path) throws IOException, InterruptedException {
        try {
            return send(path).statusCode() == OK;
        } catch (ConnectException notListeningYet) {
            return false;
        }
    }

    public List<String> taskManagers() throws IOException, InterruptedException {
        return get("/taskmanagers").findValuesAsText("id");
    }

    /**
     * One of Spillway's metrics, summed over the TaskManagers. The JobManager serves it from a
     * cache.
     */
    public OptionalLong spillway(String name) throws IOException, InterruptedException {
        JsonNode answer = get("/taskmanagers/metrics?agg=sum&get=Status.Shuffle.Spillway." + name);
        return answer.isEmpty()
                ? OptionalLong.empty()
                : OptionalLong.of(answer.get(0).get("sum").asLong());
    }

    /** The stack traces of what made a job restart or fail. */
    public List<String> failures(JobID job) throws IOException, InterruptedException {
        return get("/jobs/" + job + "/exceptions").findValuesAsText("stacktrace");
    }

    /** The names of a job's stages that have started and not finished. */
    public List<String> runningStages(JobID job) throws IOException, InterruptedException {
        List<String> names = new ArrayList<>();
        for (JsonNode stage : get("/jobs/" + job).get("vertices")) {
            if (stage.get("start-time").asLong() > 0 && stage.get("end-time").asLong() < 0) {
                names.add(stage.get("name").asText());
            }
        }
        return names;
    }

    /** The records that the latest attempts have read, in the stages with this operator. */
    public long recordsRead(JobID job, String operator) throws IOException, InterruptedException {
        long records = 0;
        for (JsonNode stage : get("/jobs/" + job).get("vertices")) {
            if (stage.get("name").asText().contains(operator)) {
                records += stage.at("/metrics/read-records").asLong();
            }
        }
        return records;
    }

    /** A task's latest attempt. The first has the number 0. */
    public record Attempt(String stage, int subtask, int number, String taskManager) {}

    public List<Attempt> attempts(JobID job) throws IOException, InterruptedException {
        List<Attempt> attempts = new ArrayList<>();
        for (JsonNode stage : get("/jobs/" + job).get("vertices")) {
            String path = "/jobs/" + job + "/vertices/" + stage.get("id").asText();
            for (JsonNode task : get(path).get("subtasks")) {
                attempts.add(
                        new Attempt(
                                stage.get("name").asText(),
                                task.get("subtask").asInt(),
                                task.get("attempt").asInt(),
                                task.get("taskmanager-id").asText()));
            }
        }
        return attempts;
    }

    /** What the web UI shows under Accumulators, for the stages with this operator. */
    public Map<String, String> accumulatorsOfStage(JobID job, String operator)
            throws IOException, InterruptedException {
        Map<String, String> values = new HashMap<>();
        for (JsonNode stage : get("/jobs/" + job).get("vertices")) {
            if (stage.get("name").asText().contains(operator)) {
                String path = "/jobs/" + job + "/vertices/" + stage.get("id").asText();
                values.putAll(valuesOf(get(path + "/accumulators").get("user-accumulators")));
            }
        }
        return values;
    }

    /** Reads an answer to {@code /jobs/ID/accumulators}. */
    public static Map<String, String> accumulatorsIn(String answer) throws IOException {
        return valuesOf(new ObjectMapper().readTree(answer).get("user-task-accumulators"));
    }

    private static Map<String, String> valuesOf(JsonNode accumulators) {
        Map<String, String> values = new HashMap<>();
        accumulators.forEach(
                each -> values.put(each.get("name").asText(), each.get("value").asText()));
        return values;
    }

    public void cancel(JobID job) throws IOException, InterruptedException {
        client.send(
                HttpRequest.newBuilder(URI.create(base + "/jobs/" + job))
                        .method("PATCH", HttpRequest.BodyPublishers.noBody())
                        .build(),
                HttpResponse.BodyHandlers.discarding());
    }

    public JsonNode get(String path) throws IOException, InterruptedException {
        HttpResponse<String> response = send(path);
        if (response.statusCode() != OK) {
            throw new IOException(path + " gave " + response.statusCode() + ": " + response.body());
        }
        return new ObjectMapper().readTree(response.body());
    }

    private HttpResponse<String> send(String path) throws IOException, InterruptedException {
        return client.send(
                HttpRequest.newBuilder(URI.create(base + path)).build(),
                HttpResponse.BodyHandlers.ofString());
    }
}
