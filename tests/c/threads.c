// Calls that race.
#include "check.h"

#include <sched.h>

enum { READERS = 4, RECORDS = 40, ROUNDS = 60 };

typedef struct {
    spillway_view view;
    uint32_t subpartition;
    int32_t wait;
    tally wakes;
    int reached_end;
} reader;

static void *read_until_stopped(void *context) {
    reader *self = context;
    spillway_status status = SPILLWAY_OK;
    for (uint32_t index = 0; status == SPILLWAY_OK && !self->reached_end;) {
        unsigned char actual[256], expected[256];
        spillway_item item;
        int calls = read_tally(&self->wakes).calls;
        status = spillway_view_read_record(self->view, self->wait, actual, sizeof actual, &item);
        if (item.content == SPILLWAY_CONTENT_PENDING) {
            await_calls(&self->wakes, calls + 1);
        } else if (item.content == SPILLWAY_CONTENT_RECORD) {
            CHECK(item.length == make_record(self->subpartition, index++, expected));
            CHECK(memcmp(actual, expected, item.length) == 0);
        } else if (item.content == SPILLWAY_CONTENT_END) {
            CHECK(index == RECORDS);
            self->reached_end = 1;
        }
    }
    CHECK(status == SPILLWAY_OK || status == SPILLWAY_RELEASED);
    OK(spillway_view_close(self->view));
    return NULL;
}

static void of_a_release_and_the_last_consumption_exactly_one_wins(void) {
    static reader readers[ROUNDS][READERS];
    spillway_store store = open_store(small_store());
    uint64_t callbacks = 0;
    for (int round = 0; round < ROUNDS; round++) {
        tally consumed;
        spillway_callback on_consumed = counting(&consumed);
        int32_t policy = round % 2 ? SPILLWAY_POLICY_CONSUMED : SPILLWAY_POLICY_INCREMENTAL;
        output out = create_output(store, READERS, policy, &on_consumed);
        fill(out, READERS, RECORDS);
        pthread_t threads[READERS];
        for (uint32_t at = 0; at < READERS; at++) {
            reader *next = &readers[round][at];
            spillway_callback listener = counting(&next->wakes);
            next->subpartition = at;
            next->wait = at % 2 ? SPILLWAY_WAIT_NEVER : SPILLWAY_WAIT_FOR_DISK;
            OK(spillway_view_open(out.partition, at, at + 1, &listener, &next->view));
            CHECK(pthread_create(&threads[at], NULL, read_until_stopped, next) == 0);
        }
        // The release comes after none, some or all of the readers.
        int ends = 0, early = round % (READERS + 1);
        for (int at = 0; at <= READERS; at++) {
            if (at == early) {
                OK(spillway_partition_release(out.partition, "the race"));
            }
            if (at < READERS) {
                CHECK(pthread_join(threads[at], NULL) == 0);
                ends += readers[round][at].reached_end;
            }
        }
        CHECK(consumed.destroys == 1);
        CHECK(consumed.calls == (state_of(out) == SPILLWAY_STATE_CONSUMED));
        CHECK(consumed.calls ? ends == READERS : early < READERS);
        callbacks += (uint64_t)consumed.calls;
        close_output(out);
    }
    spillway_stats stats = stats_of(store);
    CHECK(stats.released_by_consumption == callbacks);
    CHECK(stats.released_by_scheduler == ROUNDS - callbacks);
    CHECK(stats.live_views == 0 && stats.live_partitions == 0 && stats.disk_bytes_in_use == 0);
    OK(spillway_store_close(store));
    for (int at = 0; at < ROUNDS * READERS; at++) {
        CHECK(readers[at / READERS][at % READERS].wakes.destroys == 1);
    }
}

static void *write_until_stopped(void *context) {
    const output *out = context;
    spillway_status status;
    while ((status = spillway_writer_write(out->writer, 0, "record", 6)) == SPILLWAY_OK) {
        sched_yield();
    }
    CHECK(status == SPILLWAY_INVALID_HANDLE || status == SPILLWAY_RELEASED);
    return NULL;
}

static void handles_may_be_closed_under_threads_that_use_them(void) {
    for (int round = 0; round < 10; round++) {
        spillway_store store = open_store(small_store());
        output out = create_output(store, 1, SPILLWAY_POLICY_SCHEDULER, NULL);
        pthread_t threads[2];
        for (size_t at = 0; at < COUNT(threads); at++) {
            CHECK(pthread_create(&threads[at], NULL, write_until_stopped, &out) == 0);
        }
        while (stats_of(store).write_memory_bytes == 0) {
            sched_yield();
        }
        OK(round % 2 ? spillway_store_close(store) : spillway_writer_close(out.writer));
        OK(spillway_partition_close(out.partition));
        OK(round % 2 ? spillway_writer_close(out.writer) : spillway_store_close(store));
        for (size_t at = 0; at < COUNT(threads); at++) {
            CHECK(pthread_join(threads[at], NULL) == 0);
        }
    }
}

static void *fail_elsewhere(void *unused) {
    CHECK(strcmp(spillway_error_message(), "") == 0);
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_view_close(0));
    CHECK(strstr(spillway_error_message(), "view"));
    return unused;
}

static void each_thread_has_its_own_error_message(void) {
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_store_close(0));
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, fail_elsewhere, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    CHECK(strstr(spillway_error_message(), "store"));
}

void thread_tests(void) {
    RUN(of_a_release_and_the_last_consumption_exactly_one_wins);
    RUN(handles_may_be_closed_under_threads_that_use_them);
    RUN(each_thread_has_its_own_error_message);
}
