# Flink with Spillway and an S3 file system. Build it from a release's files:
#   docker build -f ops/kubernetes/Dockerfile -t flink-spillway:1.20 target/dist
ARG FLINK=1.20
FROM flink:${FLINK}-java17
ARG FLINK

# A shuffle service must be in lib/. Flink does not look for one in plugins/.
COPY spillway-flink-${FLINK}-*.jar /opt/flink/lib/

RUN mkdir -p /opt/flink/plugins/s3 \
    && cp /opt/flink/opt/flink-s3-fs-hadoop-*.jar /opt/flink/plugins/s3/

# This stops the build if the native library does not load in this image.
RUN java -jar /opt/flink/lib/spillway-flink-*.jar check /tmp
