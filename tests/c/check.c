#include "check.h"

#include <unistd.h>

// A deadlock ends the program with SIGALRM.
enum { TEST_TIMEOUT_SECONDS = 120 };

const char *directory;

static pthread_mutex_t tallies = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t tally_changed = PTHREAD_COND_INITIALIZER;

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, what,
            spillway_error_message());
    exit(1);
}

void check_status(const char *file, int line, const char *call, spillway_status expected,
                  spillway_status actual) {
    if (actual != expected) {
        fprintf(stderr, "expected status %d, got %d\n", (int)expected, (int)actual);
        fail(file, line, call);
    }
}

void run(const char *name, void (*test)(void)) {
    char path[4096];
    const char *parent = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/spillway-\xC3\xA9\xF0\x9F\x8C\x8A-XXXXXX",
             parent ? parent : "/tmp");
    directory = mkdtemp(path);
    CHECK(directory);
    printf("test %s\n", name);
    fflush(stdout);
    alarm(TEST_TIMEOUT_SECONDS);
    test();
    CHECK(rmdir(directory) == 0);
}

spillway_store_options small_store(void) {
    return (spillway_store_options){.size = sizeof(spillway_store_options),
                                    .directories = &directory,
                                    .directory_count = 1,
                                    .frame_bytes = FRAME_BYTES,
                                    .write_memory_bytes = 64 << 10};
}

spillway_store open_store(spillway_store_options options) {
    spillway_store store;
    OK(spillway_store_open(&options, &store));
    return store;
}

output create_output(spillway_store store, uint32_t subpartitions, int32_t policy,
                     const spillway_callback *on_consumed) {
    spillway_partition_options options = {sizeof options, subpartitions, policy, 0};
    output out;
    OK(spillway_partition_create(store, &options, on_consumed, &out.partition, &out.writer));
    return out;
}

size_t make_record(uint32_t subpartition, uint32_t index, unsigned char *record) {
    uint32_t state = subpartition * 7919 + index * 104729 + 1;
    size_t length = state % 251;
    for (size_t at = 0; at < length; at++) {
        state = state * 1664525 + 1013904223;
        record[at] = at % 4 == 0 ? 0 : (unsigned char)(state >> 24);
    }
    return length;
}

void fill(output out, uint32_t subpartitions, uint32_t records) {
    unsigned char record[256];
    for (uint32_t index = 0; index < records; index++) {
        for (uint32_t target = 0; target < subpartitions; target++) {
            size_t length = make_record(target, index, record);
            OK(spillway_writer_write(out.writer, target, record, length));
        }
    }
    OK(spillway_writer_finish(out.writer));
}

void close_output(output out) {
    OK(spillway_writer_close(out.writer));
    OK(spillway_partition_close(out.partition));
}

spillway_view open_view(output out, uint32_t start, uint32_t end) {
    spillway_view view;
    OK(spillway_view_open(out.partition, start, end, NULL, &view));
    return view;
}

size_t consume(spillway_view view) {
    unsigned char record[256];
    spillway_item item;
    size_t records = 0;
    do {
        OK(spillway_view_read_record(view, SPILLWAY_WAIT_FOR_DISK, record, sizeof record, &item));
        records += item.content == SPILLWAY_CONTENT_RECORD;
    } while (item.content != SPILLWAY_CONTENT_END);
    OK(spillway_view_close(view));
    return records;
}

spillway_stats stats_of(spillway_store store) {
    spillway_stats stats = {.size = sizeof stats};
    OK(spillway_store_wait_for_cleanup(store));
    OK(spillway_store_get_stats(store, &stats));
    return stats;
}

int32_t state_of(output out) {
    int32_t state;
    OK(spillway_partition_get_state(out.partition, &state));
    return state;
}

static void count(tally *counts, int *event) {
    pthread_mutex_lock(&tallies);
    CHECK(counts->destroys == 0);
    ++*event;
    pthread_cond_broadcast(&tally_changed);
    pthread_mutex_unlock(&tallies);
}

static void count_call(void *counts) { count(counts, &((tally *)counts)->calls); }

static void count_destroy(void *counts) { count(counts, &((tally *)counts)->destroys); }

spillway_callback counting(tally *counts) {
    *counts = (tally){0, 0};
    return (spillway_callback){count_call, counts, count_destroy};
}

tally read_tally(const tally *counts) {
    pthread_mutex_lock(&tallies);
    tally copy = *counts;
    pthread_mutex_unlock(&tallies);
    return copy;
}

void await_calls(const tally *counts, int calls) {
    pthread_mutex_lock(&tallies);
    while (counts->calls < calls) {
        pthread_cond_wait(&tally_changed, &tallies);
    }
    pthread_mutex_unlock(&tallies);
}

int main(void) {
    data_tests();
    file_tests();
    release_tests();
    misuse_tests();
    option_tests();
    thread_tests();
    puts("all C tests passed");
    return 0;
}
