# One batch job on Spillway, for the Flink Kubernetes Operator. docs/kubernetes.md explains the sizes.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: spillway-example
spec:
  # Replace the image, the bucket and the job.
  image: flink-spillway:1.20
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    shuffle-service-factory.class: io.spillway.flink.SpillwayShuffleServiceFactory
    spillway.remote.dir: s3://bucket/shuffle
    io.tmp.dirs: /shuffle
    # Kubernetes evicts a pod that outgrows its volume. The rest of it is for Flink's sorts and joins.
    spillway.disk.max-size: 60gb
    # Tasks that were running on a lost pod must restart, as on Flink's own shuffle.
    restart-strategy.type: exponential-delay
    restart-strategy.exponential-delay.attempts-before-reset-backoff: "10"
    taskmanager.numberOfTaskSlots: "2"
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          volumeMounts:
            - name: shuffle
              mountPath: /shuffle
      volumes:
        - name: shuffle
          emptyDir:
            sizeLimit: 100Gi
  jobManager:
    resource:
      cpu: 1
      memory: 2048m
  taskManager:
    resource:
      cpu: 2
      memory: 4096m
      # This gets the pod a node with room for the volume and the logs. sizeLimit alone reserves nothing.
      ephemeralStorage: 105Gi
  job:
    jarURI: local:///opt/flink/examples/streaming/WordCount.jar
    args: [--execution-mode, BATCH]
    parallelism: 4
    upgradeMode: stateless
