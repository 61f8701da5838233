#!/usr/bin/env bash
# sql-join.sh FLINK installs that Flink's jar into ./flink, and runs a join through sql-client.sh.
set -euo pipefail

jar=$(echo dist/spillway-flink-"$1"-*.jar)
cp "$jar" flink/lib/
read -r rpc_port rest_port < <(python3 -c '
import socket
print(*(each.getsockname()[1] for each in [socket.create_server(("localhost", 0)) for _ in "ab"]))')
cat install.yaml - >>flink/conf/config.yaml <<END
jobmanager.rpc.port: $rpc_port
rest.port: $rest_port
rest.bind-address: localhost
io.tmp.dirs: $PWD
web.tmpdir: $PWD
metrics.fetcher.update-interval: 100ms
cluster.registration.error-delay: 500ms
END

# In the foreground each script becomes its JVM, so the cluster can be stopped by process id.
export FLINK_PID_DIR=$PWD
flink/bin/jobmanager.sh start-foreground >jobmanager.log 2>&1 &
jobmanager=$!
flink/bin/taskmanager.sh start-foreground >taskmanager.log 2>&1 &
taskmanager=$!
trap 'kill $taskmanager $jobmanager; wait' EXIT

fail() {
  tail -n 30 ./*.log >&2
  echo "Flink $1" >&2
  exit 1
}
# Waits until a path of the REST API matches a pattern.
await() {
  for _ in $(seq 240); do
    answer=$(curl -s --noproxy '*' "http://localhost:$rest_port$1") && [[ $answer =~ $2 ]] && return
    sleep 0.5
  done
  return 1
}
await /overview '"taskmanagers":1' || fail "$1 has not started."

cat >join.sql <<'END'
SET 'execution.runtime-mode' = 'batch';
SET 'sql-client.execution.result-mode' = 'tableau';
SET 'table.exec.resource.default-parallelism' = '4';
CREATE TABLE orders (id BIGINT) WITH ('connector' = 'datagen', 'number-of-rows' = '100000',
  'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '100000');
CREATE TABLE lines (id BIGINT) WITH ('connector' = 'datagen', 'number-of-rows' = '300000',
  'fields.id.kind' = 'sequence', 'fields.id.start' = '3', 'fields.id.end' = '300002');
SELECT /*+ SHUFFLE_HASH(orders) */ COUNT(*), SUM(orders.id) FROM lines JOIN orders ON lines.id / 3 = orders.id;
END
timeout 300 flink/bin/sql-client.sh -f join.sql >client.log 2>&1 </dev/null || fail "$1 has failed the query."

# Each order has three lines.
grep -qE "\| +300000 \| +$((3 * 100000 * 100001 / 2)) \|" client.log || fail "$1 gave other rows."
# Both tables together hold several megabytes.
await '/taskmanagers/metrics?agg=sum&get=Status.Shuffle.Spillway.rawBytesWritten' '"sum":([0-9]{7}|[0-9.]+E[7-9])' ||
  fail "$1 did not shuffle through Spillway."
build=$("$JAVA_HOME/bin/java" -jar "$jar" --version)
grep -qF "Spillway ${build#spillway } started" taskmanager.log || fail "$1 does not log the build."
echo "Flink $1 gives the right rows with $build: $answer"
