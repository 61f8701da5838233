// Every function answers a mistake with a status, and stays usable.
#include "check.h"

// The library exports this for the tests, and the header leaves it out.
enum { STORE, PARTITION, WRITER, VIEW, KINDS };

static const int32_t WAIT = SPILLWAY_WAIT_FOR_DISK;
static const spillway_partition_options ONE = {sizeof ONE, 1, 0, 0};
static const spillway_batch_entry ENTRY = {0, 1};
static unsigned char buffer[FRAME_BYTES], other[FRAME_BYTES];
static spillway_stats stats = {.size = sizeof stats};
static spillway_item item;
static uint64_t made, made_too;
static int32_t state;

typedef struct {
    const char *call;
    spillway_status expected, actual;
} row;

#define ROW(expected, call) {#call, SPILLWAY_##expected, call}

static void check_rows(const row *rows, size_t count) {
    for (size_t at = 0; at < count; at++) {
        check_status(__FILE__, __LINE__, rows[at].call, rows[at].expected, rows[at].actual);
    }
}

static void open_all(uint64_t handles[KINDS]) {
    handles[STORE] = open_store(small_store());
    output out = create_output(handles[STORE], 2, SPILLWAY_POLICY_SCHEDULER, NULL);
    OK(spillway_writer_write(out.writer, 0, "hello", 5));
    OK(spillway_writer_finish(out.writer));
    handles[PARTITION] = out.partition;
    handles[WRITER] = out.writer;
    handles[VIEW] = open_view(out, 0, 1);
}

static void close_all(const uint64_t handles[KINDS]) {
    OK(spillway_partition_close(handles[PARTITION]));
    OK(spillway_store_close(handles[STORE]));
    OK(spillway_view_close(handles[VIEW]));
    OK(spillway_writer_close(handles[WRITER]));
}

static void refuse_handles(uint64_t store, uint64_t partition, uint64_t writer, uint64_t view) {
    const row rows[] = {
        ROW(INVALID_HANDLE, spillway_store_get_stats(store, &stats)),
        ROW(INVALID_HANDLE, spillway_store_wait_for_cleanup(store)),
        ROW(INVALID_HANDLE, spillway_store_close(store)),
        ROW(INVALID_HANDLE, spillway_partition_create(store, &ONE, NULL, &made, &made_too)),
        ROW(INVALID_HANDLE, spillway_partition_release(partition, "why")),
        ROW(INVALID_HANDLE, spillway_partition_get_state(partition, &state)),
        ROW(INVALID_HANDLE, spillway_partition_close(partition)),
        ROW(INVALID_HANDLE, spillway_writer_write(writer, 0, "x", 1)),
        ROW(INVALID_HANDLE, spillway_writer_write_batch(writer, &ENTRY, 1, "x", 1)),
        ROW(INVALID_HANDLE, spillway_writer_write_event(writer, "x", 1)),
        ROW(INVALID_HANDLE, spillway_writer_finish(writer)),
        ROW(INVALID_HANDLE, spillway_writer_close(writer)),
        ROW(INVALID_HANDLE, spillway_view_open(partition, 0, 1, NULL, &made)),
        ROW(INVALID_HANDLE, spillway_view_read_record(view, WAIT, buffer, FRAME_BYTES, &item)),
        ROW(INVALID_HANDLE, spillway_view_read_frames(view, WAIT, buffer, FRAME_BYTES, &item)),
        ROW(INVALID_HANDLE, spillway_view_peek(view, WAIT, &item)),
        ROW(INVALID_HANDLE, spillway_view_close(view)),
    };
    check_rows(rows, COUNT(rows));
}

static void zero_stale_invented_and_wrong_kind_handles_are_refused(void) {
    uint64_t stale[KINDS], live[KINDS];
    open_all(stale);
    close_all(stale);
    refuse_handles(stale[STORE], stale[PARTITION], stale[WRITER], stale[VIEW]);
    // Now their slots are in use again.
    open_all(live);
    refuse_handles(stale[STORE], stale[PARTITION], stale[WRITER], stale[VIEW]);
    refuse_handles(0, 0, 0, 0);
    refuse_handles(UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX);
    for (int shift = 1; shift < KINDS; shift++) {
        refuse_handles(live[(STORE + shift) % KINDS], live[(PARTITION + shift) % KINDS],
                       live[(WRITER + shift) % KINDS], live[(VIEW + shift) % KINDS]);
    }
    CHECK(consume(open_view((output){live[PARTITION], 0}, 0, 2)) == 1);
    close_all(live);
}

static void null_pointers_bad_ranges_and_short_buffers_are_refused(void) {
    uint64_t live[KINDS];
    open_all(live);
    const spillway_store store = live[STORE];
    const output done = {live[PARTITION], live[WRITER]};
    const output open = create_output(store, 2, SPILLWAY_POLICY_SCHEDULER, NULL);
    const spillway_view records = live[VIEW], frames = open_view(done, 0, 1);
    const spillway_store_options options = small_store();
    const spillway_batch_entry partly_bad[] = {{0, 1}, {2, 1}};
    spillway_decoder decoder = {0};
    size_t in, out;
    const row rows[] = {
        ROW(OK, spillway_log_set_callback(NULL)),
        ROW(INVALID_ARGUMENT, spillway_store_open(NULL, &made)),
        ROW(INVALID_ARGUMENT, spillway_store_open(&options, NULL)),
        ROW(INVALID_ARGUMENT, spillway_store_get_stats(store, NULL)),
        ROW(INVALID_ARGUMENT, spillway_partition_create(store, NULL, NULL, &made, &made_too)),
        ROW(INVALID_ARGUMENT, spillway_partition_create(store, &ONE, NULL, NULL, &made_too)),
        ROW(INVALID_ARGUMENT, spillway_partition_create(store, &ONE, NULL, &made, NULL)),
        ROW(INVALID_ARGUMENT, spillway_partition_release(done.partition, NULL)),
        ROW(INVALID_ARGUMENT, spillway_partition_get_state(done.partition, NULL)),

        ROW(INVALID_ARGUMENT, spillway_writer_write(open.writer, 0, NULL, 1)),
        ROW(INVALID_ARGUMENT, spillway_writer_write(open.writer, 0, "x", SIZE_MAX)),
        ROW(INVALID_ARGUMENT, spillway_writer_write(open.writer, 2, "x", 1)),
        ROW(INVALID_ARGUMENT, spillway_writer_write_batch(open.writer, NULL, 1, "x", 1)),
        ROW(INVALID_ARGUMENT, spillway_writer_write_batch(open.writer, &ENTRY, 1, NULL, 1)),
        ROW(INVALID_ARGUMENT, spillway_writer_write_batch(open.writer, &ENTRY, SIZE_MAX, "x", 1)),
        ROW(INVALID_ARGUMENT, spillway_writer_write_batch(open.writer, &ENTRY, 1, "xy", 2)),
        ROW(INVALID_ARGUMENT, spillway_writer_write_batch(open.writer, &ENTRY, 1, "", 0)),
        ROW(INVALID_ARGUMENT, spillway_writer_write_batch(open.writer, partly_bad, 2, "xy", 2)),
        ROW(INVALID_ARGUMENT, spillway_writer_write_event(open.writer, NULL, 1)),
        ROW(LIMIT_EXCEEDED, spillway_writer_write_event(open.writer, buffer, FRAME_BYTES - 15)),
        ROW(INVALID_STATE, spillway_writer_write(done.writer, 0, "x", 1)),
        ROW(INVALID_STATE, spillway_writer_write_batch(done.writer, &ENTRY, 1, "x", 1)),
        ROW(INVALID_STATE, spillway_writer_write_event(done.writer, "x", 1)),
        ROW(INVALID_STATE, spillway_writer_finish(done.writer)),

        ROW(INVALID_ARGUMENT, spillway_view_open(done.partition, 0, 1, NULL, NULL)),
        ROW(INVALID_ARGUMENT, spillway_view_open(done.partition, 1, 1, NULL, &made)),
        ROW(INVALID_ARGUMENT, spillway_view_open(done.partition, 1, 0, NULL, &made)),
        ROW(INVALID_ARGUMENT, spillway_view_open(done.partition, 0, 3, NULL, &made)),
        ROW(INVALID_ARGUMENT, spillway_view_open(done.partition, 0, UINT32_MAX, NULL, &made)),
        ROW(INVALID_STATE, spillway_view_open(open.partition, 0, 1, NULL, &made)),
        ROW(INVALID_ARGUMENT, spillway_view_read_record(records, WAIT, NULL, 9, &item)),
        ROW(INVALID_ARGUMENT, spillway_view_read_record(records, WAIT, buffer, 9, NULL)),
        ROW(INVALID_ARGUMENT, spillway_view_read_record(records, 2, buffer, 9, &item)),
        ROW(BUFFER_TOO_SMALL, spillway_view_read_record(records, WAIT, buffer, 4, &item)),
        ROW(INVALID_ARGUMENT, spillway_view_read_frames(frames, WAIT, NULL, FRAME_BYTES, &item)),
        ROW(INVALID_ARGUMENT, spillway_view_read_frames(frames, WAIT, buffer, FRAME_BYTES, NULL)),
        ROW(INVALID_ARGUMENT, spillway_view_read_frames(frames, -1, buffer, FRAME_BYTES, &item)),
        ROW(BUFFER_TOO_SMALL, spillway_view_read_frames(frames, WAIT, buffer, 4095, &item)),
        ROW(BUFFER_TOO_SMALL, spillway_view_read_frames(frames, WAIT, NULL, 0, &item)),
        ROW(INVALID_ARGUMENT, spillway_view_peek(frames, WAIT, NULL)),
        ROW(INVALID_ARGUMENT, spillway_view_peek(frames, 2, &item)),

        ROW(INVALID_ARGUMENT, spillway_decoder_decode(NULL, buffer, 99, other, 99, &in, &out)),
        ROW(INVALID_ARGUMENT, spillway_decoder_decode(&decoder, NULL, 99, other, 99, &in, &out)),
        ROW(INVALID_ARGUMENT, spillway_decoder_decode(&decoder, buffer, 99, NULL, 99, &in, &out)),
        ROW(INVALID_ARGUMENT, spillway_decoder_decode(&decoder, buffer, 99, other, 99, NULL, &out)),
        ROW(INVALID_ARGUMENT, spillway_decoder_decode(&decoder, buffer, 99, other, 99, &in, NULL)),
        ROW(INVALID_ARGUMENT, spillway_decoder_decode(&decoder, other, 9, other + 8, 9, &in, &out)),
        ROW(DAMAGED, spillway_decoder_decode(&decoder, buffer, 99, other, 99, &in, &out)),
        ROW(OK, spillway_decoder_decode(&decoder, NULL, 0, NULL, 0, &in, &out)),
    };
    check_rows(rows, COUNT(rows));
    GIVES(SPILLWAY_INVALID_STATE, spillway_view_peek(records, WAIT, &item));
    GIVES(SPILLWAY_INVALID_STATE, spillway_view_read_record(frames, WAIT, buffer, 9, &item));

    // None of it has changed anything.
    CHECK(stats_of(store).live_partitions == 2 && stats_of(store).live_views == 2);
    OK(spillway_view_read_record(records, WAIT, buffer, 5, &item));
    CHECK(item.length == 5 && memcmp(buffer, "hello", 5) == 0);
    OK(spillway_view_read_frames(frames, WAIT, buffer, FRAME_BYTES, &item));
    CHECK(item.content == SPILLWAY_CONTENT_FRAMES);
    OK(spillway_writer_finish(open.writer));
    CHECK(consume(open_view(open, 0, 2)) == 0);
    OK(spillway_view_close(frames));
    close_output(open);
    close_all(live);
}

static void a_refused_call_destroys_its_callback_and_zeroes_its_handles(void) {
    tally counts;
    spillway_callback callback = counting(&counts);
    made = made_too = 1;
    GIVES(SPILLWAY_INVALID_ARGUMENT,
          spillway_partition_create(0, NULL, &callback, &made, &made_too));
    CHECK(counts.calls == 0 && counts.destroys == 1 && made == 0 && made_too == 0);

    callback = counting(&counts);
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_view_open(0, 0, 1, &callback, NULL));
    CHECK(counts.calls == 0 && counts.destroys == 1);

    callback = counting(&counts);
    made = 1;
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_view_open(0, 0, 1, &callback, &made));
    CHECK(counts.calls == 0 && counts.destroys == 1 && made == 0);
}

void misuse_tests(void) {
    RUN(zero_stale_invented_and_wrong_kind_handles_are_refused);
    RUN(null_pointers_bad_ranges_and_short_buffers_are_refused);
    RUN(a_refused_call_destroys_its_callback_and_zeroes_its_handles);
}
