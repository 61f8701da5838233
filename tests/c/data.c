// What is written comes back.
#include "check.h"

enum { SUBPARTITIONS = 5, RECORDS = 300 };

static void expect(spillway_view view, int32_t content, uint32_t target, const char *text) {
    char buffer[64];
    spillway_item item;
    OK(spillway_view_read_record(view, SPILLWAY_WAIT_FOR_DISK, buffer, sizeof buffer, &item));
    CHECK(item.content == content && item.target == target);
    CHECK(item.length == strlen(text) && memcmp(buffer, text, item.length) == 0);
}

// Returns how often the view had to wait for its listener.
static int check_range(output out, uint32_t start, uint32_t end, int32_t wait, tally *wakes) {
    spillway_callback listener = counting(wakes);
    spillway_view view;
    OK(spillway_view_open(out.partition, start, end, &listener, &view));
    uint32_t seen[SUBPARTITIONS] = {0};
    int waits = 0;
    spillway_item item;
    do {
        unsigned char actual[256], expected[256];
        int calls = read_tally(wakes).calls;
        OK(spillway_view_read_record(view, wait, actual, sizeof actual, &item));
        if (item.content == SPILLWAY_CONTENT_PENDING) {
            waits++;
            await_calls(wakes, calls + 1);
        } else if (item.content == SPILLWAY_CONTENT_RECORD) {
            CHECK(item.target >= start && item.target < end);
            CHECK(item.length == make_record(item.target, seen[item.target]++, expected));
            CHECK(memcmp(actual, expected, item.length) == 0);
        }
    } while (item.content != SPILLWAY_CONTENT_END);
    for (uint32_t target = start; target < end; target++) {
        CHECK(seen[target] == RECORDS);
    }
    OK(spillway_view_close(view));
    return waits;
}

static void records_come_back_with_every_codec_read_mode_and_way_of_waiting(void) {
    for (int32_t codec = SPILLWAY_CODEC_AUTO; codec <= SPILLWAY_CODEC_NONE; codec++) {
        for (int32_t mode = SPILLWAY_READ_PREAD; mode <= SPILLWAY_READ_MMAP; mode++) {
            spillway_store_options options = small_store();
            options.codec = codec;
            options.read_mode = mode;
            spillway_store store = open_store(options);
            output out = create_output(store, SUBPARTITIONS, SPILLWAY_POLICY_SCHEDULER, NULL);
            fill(out, SUBPARTITIONS, RECORDS);

            tally wakes[2];
            // Only I/O threads read from a mapping, so there the first read has to wait.
            int waits = check_range(out, 0, SUBPARTITIONS, SPILLWAY_WAIT_NEVER, &wakes[0]);
            CHECK(waits > 0 || mode == SPILLWAY_READ_PREAD);
            CHECK(check_range(out, 1, 3, SPILLWAY_WAIT_FOR_DISK, &wakes[1]) == 0);

            spillway_stats stats = stats_of(store);
            CHECK((stats.stored_bytes_written < stats.raw_bytes_written) ==
                  (codec != SPILLWAY_CODEC_NONE));
            CHECK(stats.disk_bytes_in_use == stats.stored_bytes_written);
            CHECK(stats.stored_bytes_read > 0 && stats.live_partitions == 1);
            close_output(out);
            OK(spillway_store_close(store));
            CHECK(wakes[0].destroys == 1 && wakes[1].destroys == 1);
        }
    }
}

static void batches_broadcasts_events_and_empty_records_keep_their_order(void) {
    spillway_store store = open_store(small_store());
    output out = create_output(store, 2, SPILLWAY_POLICY_SCHEDULER, NULL);
    const spillway_batch_entry entries[] = {{1, 3}, {0, 3}, {SPILLWAY_BROADCAST, 3}, {1, 0}};
    OK(spillway_writer_write_batch(out.writer, entries, COUNT(entries), "onetwoall", 9));
    OK(spillway_writer_write_batch(out.writer, NULL, 0, NULL, 0));
    OK(spillway_writer_write_event(out.writer, "mark", 4));
    OK(spillway_writer_write(out.writer, 1, NULL, 0));
    OK(spillway_writer_finish(out.writer));

    spillway_view view = open_view(out, 1, 2);
    expect(view, SPILLWAY_CONTENT_RECORD, 1, "one");
    expect(view, SPILLWAY_CONTENT_RECORD, SPILLWAY_BROADCAST, "all");
    expect(view, SPILLWAY_CONTENT_RECORD, 1, "");
    expect(view, SPILLWAY_CONTENT_EVENT, SPILLWAY_BROADCAST, "mark");
    expect(view, SPILLWAY_CONTENT_RECORD, 1, "");
    expect(view, SPILLWAY_CONTENT_END, SPILLWAY_BROADCAST, "");
    OK(spillway_view_close(view));
    close_output(out);
    OK(spillway_store_close(store));
}

static void a_record_that_does_not_fit_waits_for_a_larger_buffer(void) {
    const size_t length = 300000;
    unsigned char *record = malloc(length);
    CHECK(record);
    for (size_t at = 0; at < length; at++) {
        record[at] = (unsigned char)(at * at >> 7);
    }
    spillway_store store = open_store(small_store());
    output out = create_output(store, 1, SPILLWAY_POLICY_SCHEDULER, NULL);
    OK(spillway_writer_write(out.writer, 0, record, length));
    OK(spillway_writer_finish(out.writer));

    spillway_view view = open_view(out, 0, 1);
    spillway_item item;
    GIVES(SPILLWAY_BUFFER_TOO_SMALL,
          spillway_view_read_record(view, SPILLWAY_WAIT_FOR_DISK, NULL, 0, &item));
    CHECK(item.content == SPILLWAY_CONTENT_RECORD && item.length == length);
    unsigned char *copy = malloc(item.length);
    OK(spillway_view_read_record(view, SPILLWAY_WAIT_FOR_DISK, copy, length, &item));
    CHECK(item.length == length && memcmp(copy, record, length) == 0);
    CHECK(consume(view) == 0);
    free(copy);
    free(record);
    close_output(out);
    OK(spillway_store_close(store));
}

static void frames_decode_with_no_store_and_damage_shows(void) {
    static const char *const decoded[] = {"\0\0\0\5hello", "hello"};
    for (size_t flags = 0; flags <= SPILLWAY_FLAG_SELF_DELIMITING; flags++) {
        spillway_store store = open_store(small_store());
        spillway_partition_options options = {sizeof options, 1, 0, flags};
        output out;
        OK(spillway_partition_create(store, &options, NULL, &out.partition, &out.writer));
        OK(spillway_writer_write_event(out.writer, "mark", 4));
        OK(spillway_writer_write(out.writer, 0, "hello", 5));
        OK(spillway_writer_finish(out.writer));

        unsigned char frames[FRAME_BYTES], bytes[FRAME_BYTES];
        spillway_item next, item;
        spillway_view view = open_view(out, 0, 1);
        OK(spillway_view_peek(view, SPILLWAY_WAIT_FOR_DISK, &next));
        CHECK(next.content == SPILLWAY_CONTENT_EVENT && next.length == 4);
        OK(spillway_view_read_frames(view, SPILLWAY_WAIT_NEVER, bytes, 4, &item));
        CHECK(item.content == SPILLWAY_CONTENT_EVENT && memcmp(bytes, "mark", 4) == 0);
        OK(spillway_view_peek(view, SPILLWAY_WAIT_FOR_DISK, &next));
        OK(spillway_view_read_frames(view, SPILLWAY_WAIT_FOR_DISK, frames, FRAME_BYTES, &item));
        CHECK(next.content == SPILLWAY_CONTENT_FRAMES && next.length == item.length);
        CHECK(item.content == SPILLWAY_CONTENT_FRAMES);
        OK(spillway_view_peek(view, SPILLWAY_WAIT_FOR_DISK, &next));
        CHECK(next.content == SPILLWAY_CONTENT_END);
        OK(spillway_view_close(view));
        close_output(out);
        OK(spillway_store_close(store));

        spillway_decoder decoder = {0};
        size_t taken, made;
#define DECODE(length, capacity) \
    spillway_decoder_decode(&decoder, frames, length, bytes, capacity, &taken, &made)
        GIVES(SPILLWAY_DAMAGED, DECODE(item.length - 1, sizeof bytes));
        GIVES(SPILLWAY_BUFFER_TOO_SMALL, DECODE(item.length, 4));
        frames[item.length - 1] ^= 1;
        GIVES(SPILLWAY_DAMAGED, DECODE(item.length, sizeof bytes));
        frames[item.length - 1] ^= 1;
        OK(DECODE(item.length, sizeof bytes));
        CHECK(taken == item.length && made == (flags ? 5 : 9) && decoder.frames_decoded == 1);
        CHECK(memcmp(bytes, decoded[flags], made) == 0);
        GIVES(SPILLWAY_DAMAGED, DECODE(item.length, sizeof bytes));
    }
}

void data_tests(void) {
    RUN(records_come_back_with_every_codec_read_mode_and_way_of_waiting);
    RUN(batches_broadcasts_events_and_empty_records_keep_their_order);
    RUN(a_record_that_does_not_fit_waits_for_a_larger_buffer);
    RUN(frames_decode_with_no_store_and_damage_shows);
}
