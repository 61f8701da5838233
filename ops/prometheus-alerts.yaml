# Add this file to rule_files in prometheus.yml. The names are those of Flink's Prometheus reporter.
groups:
  - name: spillway
    rules:
      - alert: SpillwayQuotaNearlyFull
        expr: >-
          flink_taskmanager_Status_Shuffle_Spillway_diskBytesInUse
          / (flink_taskmanager_Status_Shuffle_Spillway_diskQuotaBytes > 0) > 0.85
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.tm_id }} uses {{ $value | humanizePercentage }} of spillway.disk.max-size"
          description: A task that would pass the quota fails. The dashboard shows which job holds the disk.

      - alert: SpillwayDamagedData
        expr: increase(flink_taskmanager_Status_Shuffle_Spillway_checksumFailures[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.tm_id }} on {{ $labels.host }} has met damaged shuffle data"
          description: If its log names a file, check that disk. If not, check memory and network.

      - alert: SpillwayRemoteFolderFailing
        expr: increase(flink_taskmanager_Status_Shuffle_Spillway_remoteRetries[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Requests from {{ $labels.tm_id }} to spillway.remote.dir keep failing"
          description: A task fails when its retries run out. The TaskManager's log has the cause.
