// Both release strategies, and what they do to callbacks.
#include "check.h"

static spillway_status read_one(spillway_view view) {
    unsigned char record[256];
    spillway_item item;
    return spillway_view_read_record(view, SPILLWAY_WAIT_FOR_DISK, record, sizeof record, &item);
}

static void the_scheduler_frees_the_file_under_a_stalled_view(void) {
    tally consumed, wakes;
    spillway_callback on_consumed = counting(&consumed), listener = counting(&wakes);
    spillway_store store = open_store(small_store());
    output out = create_output(store, 1, SPILLWAY_POLICY_CONSUMED, &on_consumed);
    CHECK(state_of(out) == SPILLWAY_STATE_WRITING);
    fill(out, 1, 100);
    CHECK(state_of(out) == SPILLWAY_STATE_FINISHED);
    spillway_view view;
    OK(spillway_view_open(out.partition, 0, 1, &listener, &view));
    OK(read_one(view));
    CHECK(stats_of(store).open_files == 1 && stats_of(store).live_views == 1);

    OK(spillway_partition_release(out.partition, "annul\xC3\xA9 \xF0\x9F\x8C\x8A"));
    OK(spillway_partition_release(out.partition, "again"));

    spillway_stats stats = stats_of(store);
    CHECK(stats.disk_bytes_in_use == 0 && stats.open_files == 0 && stats.live_views == 0);
    CHECK(stats.released_by_scheduler == 1 && stats.released_by_consumption == 0);
    CHECK(state_of(out) == SPILLWAY_STATE_RELEASED && wakes.calls == 1);
    GIVES(SPILLWAY_RELEASED, read_one(view));
    CHECK(strstr(spillway_error_message(), "annul\xC3\xA9 \xF0\x9F\x8C\x8A"));
    OK(spillway_view_close(view));
    CHECK(consumed.calls == 0 && consumed.destroys == 1 && wakes.destroys == 1);
    close_output(out);
    OK(spillway_store_close(store));
}

static void consumption_calls_back_once_and_a_view_that_gave_up_does_not_count(void) {
    tally consumed;
    spillway_callback on_consumed = counting(&consumed);
    spillway_store store = open_store(small_store());
    output out = create_output(store, 2, SPILLWAY_POLICY_CONSUMED, &on_consumed);
    fill(out, 2, 10);
    CHECK(consume(open_view(out, 0, 1)) == 10);
    spillway_view view = open_view(out, 1, 2);
    OK(read_one(view));
    OK(spillway_view_close(view));
    CHECK(consumed.calls == 0);

    CHECK(consume(open_view(out, 1, 2)) == 10);

    CHECK(consumed.calls == 1 && consumed.destroys == 1);
    CHECK(state_of(out) == SPILLWAY_STATE_CONSUMED);
    CHECK(stats_of(store).disk_bytes_in_use == 0 && stats_of(store).released_by_consumption == 1);
    GIVES(SPILLWAY_NOT_FOUND, spillway_view_open(out.partition, 0, 1, NULL, &view));
    close_output(out);
    OK(spillway_store_close(store));
}

static void the_incremental_policy_frees_what_it_says_it_has_freed(void) {
    spillway_store_options options = small_store();
    options.write_memory_bytes = 0;
    spillway_store store = open_store(options);
    output out = create_output(store, 2, SPILLWAY_POLICY_INCREMENTAL, NULL);
    fill(out, 2, 2000);
    CHECK(consume(open_view(out, 0, 1)) == 2000);
    // A file system without holes keeps the partition whole.
    if (state_of(out) == SPILLWAY_STATE_PARTLY_FREED) {
        spillway_view view;
        CHECK(stats_of(store).bytes_freed_early > 0);
        GIVES(SPILLWAY_NOT_FOUND, spillway_view_open(out.partition, 0, 1, NULL, &view));
    } else {
        CHECK(stats_of(store).bytes_freed_early == 0 && consume(open_view(out, 0, 1)) == 2000);
    }
    CHECK(consume(open_view(out, 1, 2)) == 2000);
    CHECK(state_of(out) == SPILLWAY_STATE_CONSUMED);
    close_output(out);
    OK(spillway_store_close(store));
}

typedef struct {
    spillway_store store;
    output out;
    spillway_view view;
} everything;

static void close_everything(void *context) {
    everything *all = context;
    if (all->view) {
        OK(spillway_view_close(all->view));
    }
    close_output(all->out);
    OK(spillway_store_close(all->store));
}

static void callbacks_may_close_everything(void) {
    everything all = {open_store(small_store()), {0, 0}, 0};
    spillway_callback callback = {close_everything, &all, NULL};
    all.out = create_output(all.store, 1, SPILLWAY_POLICY_CONSUMED, &callback);
    fill(all.out, 1, 1);
    CHECK(consume(open_view(all.out, 0, 1)) == 1);
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_store_close(all.store));

    all.store = open_store(small_store());
    all.out = create_output(all.store, 1, SPILLWAY_POLICY_SCHEDULER, NULL);
    fill(all.out, 1, 1);
    OK(spillway_view_open(all.out.partition, 0, 1, &callback, &all.view));
    OK(spillway_partition_release(all.out.partition, "done"));
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_store_close(all.store));
}

static void handles_outlive_their_store(void) {
    spillway_store store = open_store(small_store());
    output finished = create_output(store, 1, SPILLWAY_POLICY_SCHEDULER, NULL);
    output unfinished = create_output(store, 1, SPILLWAY_POLICY_SCHEDULER, NULL);
    fill(finished, 1, 10);
    spillway_view view = open_view(finished, 0, 1);
    OK(spillway_store_close(store));
    GIVES(SPILLWAY_RELEASED, read_one(view));
    GIVES(SPILLWAY_RELEASED, spillway_writer_finish(unfinished.writer));
    close_output(finished);
    close_output(unfinished);
    OK(spillway_view_close(view));
}

static void a_writer_that_fails_or_leaves_early_releases_its_partition(void) {
    spillway_store_options options = small_store();
    options.max_disk_bytes = 10;
    spillway_store store = open_store(options);
    output full = create_output(store, 1, SPILLWAY_POLICY_SCHEDULER, NULL);
    GIVES(SPILLWAY_DISK_FULL, spillway_writer_finish(full.writer));
    CHECK(state_of(full) == SPILLWAY_STATE_RELEASED);
    close_output(full);

    output left = create_output(store, 1, SPILLWAY_POLICY_SCHEDULER, NULL);
    OK(spillway_writer_close(left.writer));
    CHECK(state_of(left) == SPILLWAY_STATE_RELEASED);
    OK(spillway_partition_close(left.partition));
    OK(spillway_store_close(store));
}

void release_tests(void) {
    RUN(the_scheduler_frees_the_file_under_a_stalled_view);
    RUN(consumption_calls_back_once_and_a_view_that_gave_up_does_not_count);
    RUN(the_incremental_policy_frees_what_it_says_it_has_freed);
    RUN(callbacks_may_close_everything);
    RUN(handles_outlive_their_store);
    RUN(a_writer_that_fails_or_leaves_early_releases_its_partition);
}
