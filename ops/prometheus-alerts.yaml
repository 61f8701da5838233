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
          description: >-
            Find the job that holds the disk in the dashboard, or in this TaskManager's diskByJob gauge. If
            spillway.remote.dir is set, further data goes there and jobs only slow down. Otherwise a task that passes the
            quota fails, so cancel a job or add TaskManagers now. Before the next run, enlarge the disk and
            spillway.disk.max-size, or set spillway.remote.dir.

      - alert: SpillwayDamagedData
        expr: increase(flink_taskmanager_Status_Shuffle_Spillway_checksumFailures[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.tm_id }} on {{ $labels.host }} has met damaged shuffle data"
          description: >-
            No damaged byte has reached a job, which has read the remote copy, run the producer again, or failed. Search
            this TaskManager's log for "damaged data" and "cannot read". If a file is named, check its disk, and whether
            something deletes files in io.tmp.dirs. If none is named, check the host's memory and network. Take the host
            out of service if the alert returns.

      - alert: SpillwayRemoteFolderFailing
        expr: flink_taskmanager_Status_Shuffle_Spillway_bytesWithoutCopy > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.tm_id }} cannot write its copies to spillway.remote.dir"
          description: >-
            Jobs go on with their local files, but a lost TaskManager now costs reruns, and a full disk fails its task. Search
            this TaskManager's log for "takes no copies" and "no copy is written" to find the store's own error. Renew the
            credentials or mend the bucket's policy if access is denied. The copies follow by themselves once the store is back.
