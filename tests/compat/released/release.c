// Both release strategies, in C.
//   cc release.c $(pkg-config --cflags --libs spillway) && ./a.out DIRECTORY
#include <spillway.h>
#include <stdio.h>
#include <stdlib.h>

static void check(spillway_status status) {
    if (status != SPILLWAY_OK) {
        fprintf(stderr, "%s\n", spillway_error_message());
        exit(1);
    }
}

static spillway_partition produce(spillway_store store, int32_t policy,
                                  const spillway_callback *on_consumed) {
    spillway_partition_options options = {
        .size = sizeof options, .subpartitions = 2, .release_policy = policy};
    spillway_partition partition;
    spillway_writer writer;
    check(spillway_partition_create(store, &options, on_consumed, &partition, &writer));
    check(spillway_writer_write(writer, 0, "left", 4));
    check(spillway_writer_write(writer, 1, "right", 5));
    check(spillway_writer_finish(writer));
    check(spillway_writer_close(writer));
    return partition;
}

// The scheduler's release does not wait for a consumer that has stalled.
static void release_by_scheduler(spillway_store store) {
    spillway_partition partition = produce(store, SPILLWAY_POLICY_SCHEDULER, NULL);
    spillway_view stalled;
    check(spillway_view_open(partition, 0, 2, NULL, &stalled));

    check(spillway_partition_release(partition, "the job was cancelled"));

    char record[16];
    spillway_item item;
    if (spillway_view_read_record(stalled, SPILLWAY_WAIT_FOR_DISK, record, sizeof record, &item) ==
        SPILLWAY_RELEASED) {
        puts("released by the scheduler");
    }
    check(spillway_view_close(stalled));
    check(spillway_partition_close(partition));
}

static void announce(void *context) {
    (void)context;
    puts("released by consumption");
}

// The partition releases itself when each subpartition has been read to its end.
static void release_by_consumption(spillway_store store) {
    spillway_callback on_consumed = {.call = announce};
    spillway_partition partition = produce(store, SPILLWAY_POLICY_CONSUMED, &on_consumed);
    for (uint32_t subpartition = 0; subpartition < 2; subpartition++) {
        spillway_view view;
        check(spillway_view_open(partition, subpartition, subpartition + 1, NULL, &view));
        for (;;) {
            char record[16];
            spillway_item item;
            check(spillway_view_read_record(view, SPILLWAY_WAIT_FOR_DISK, record, sizeof record,
                                            &item));
            if (item.content == SPILLWAY_CONTENT_END) {
                break;
            }
            printf("read %.*s\n", (int)item.length, record);
        }
        check(spillway_view_close(view));
    }
    check(spillway_partition_close(partition));
}

int main(int argc, char **argv) {
    const char *directory = argc > 1 ? argv[1] : ".";
    spillway_store_options options = {
        .size = sizeof options, .directories = &directory, .directory_count = 1};
    spillway_store store;
    check(spillway_store_open(&options, &store));

    release_by_scheduler(store);
    release_by_consumption(store);

    spillway_stats stats = {.size = sizeof stats};
    check(spillway_store_wait_for_cleanup(store));
    check(spillway_store_get_stats(store, &stats));
    printf("%llu bytes left on disk\n", (unsigned long long)stats.disk_bytes_in_use);
    check(spillway_store_close(store));
    return 0;
}
