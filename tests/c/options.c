// Options, structs of other sizes, and the library as a whole.
#include "check.h"

#define REFUSES(field, value)                                                    \
    do {                                                                         \
        spillway_store_options options = small_store();                          \
        spillway_store store;                                                    \
        options.field = value;                                                   \
        GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_store_open(&options, &store)); \
    } while (0)

static void options_out_of_range_are_refused(void) {
    const char *const null_path = NULL, *const empty_path = "";
    REFUSES(size, 0);
    REFUSES(size, sizeof(spillway_store_options) - 1);
    REFUSES(size, (size_t)1 << 20);
    REFUSES(directories, NULL);
    REFUSES(directories, &null_path);
    REFUSES(directories, &empty_path);
    REFUSES(directory_count, 0);
    REFUSES(codec, -1);
    REFUSES(codec, 4);
    REFUSES(read_mode, 2);
    REFUSES(frame_bytes, 1023);
    REFUSES(frame_bytes, SPILLWAY_MAX_FRAME_BYTES + 1);
    REFUSES(write_memory_bytes, 1);
    REFUSES(read_memory_bytes, 1);
    REFUSES(io_threads, 257);

    const size_t size = sizeof(spillway_partition_options);
    const struct {
        spillway_partition_options options;
        spillway_status status;
    } rows[] = {
        {{0, 1, 0, 0}, SPILLWAY_INVALID_ARGUMENT},
        {{size, 0, 0, 0}, SPILLWAY_INVALID_ARGUMENT},
        {{size, 1, 3, 0}, SPILLWAY_INVALID_ARGUMENT},
        {{size, 1, 0, 2}, SPILLWAY_INVALID_ARGUMENT},
        {{size, UINT32_MAX, 0, 0}, SPILLWAY_LIMIT_EXCEEDED},
    };
    spillway_store store = open_store(small_store());
    for (size_t at = 0; at < COUNT(rows); at++) {
        output out;
        GIVES(rows[at].status, spillway_partition_create(store, &rows[at].options, NULL,
                                                         &out.partition, &out.writer));
    }
    OK(spillway_store_close(store));
}

// On the heap and no longer than it says, so that a memory checker sees any access past its end.
static void *with_size(const void *whole, size_t whole_size, size_t size) {
    size_t *copy = calloc(1, size);
    CHECK(copy);
    memcpy(copy, whole, size < whole_size ? size : whole_size);
    *copy = size;
    return copy;
}

static void structs_from_older_and_newer_headers_work(void) {
    spillway_store_options options = small_store();
    spillway_store store;
    unsigned char *newer = with_size(&options, sizeof options, sizeof options + 8);
    OK(spillway_store_open((void *)newer, &store));
    OK(spillway_store_close(store));
    newer[sizeof options] = 1;
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_store_open((void *)newer, &store));
    free(newer);

    void *older = with_size(&options, sizeof options, offsetof(spillway_store_options, codec));
    OK(spillway_store_open(older, &store));
    free(older);
    output out = create_output(store, 1, SPILLWAY_POLICY_SCHEDULER, NULL);
    fill(out, 1, 10);

    const spillway_stats all = stats_of(store), none = {0};
    const size_t sizes[] = {offsetof(spillway_stats, live_views), sizeof all + 8};
    for (size_t at = 0; at < COUNT(sizes); at++) {
        void *expected = with_size(&all, sizeof all, sizes[at]);
        unsigned char *actual = with_size(&none, sizeof none, sizes[at]);
        actual[sizes[at] - 1] = 0xFF;
        OK(spillway_store_get_stats(store, (void *)actual));
        CHECK(all.live_partitions == 1 && memcmp(actual, expected, sizes[at]) == 0);
        free(expected);
        free(actual);
    }
    close_output(out);
    OK(spillway_store_close(store));
}

typedef struct {
    int32_t level;
    char message[512];
    int destroys;
} last_line;

static void keep_line(void *context, int32_t level, const char *message) {
    last_line *line = context;
    line->level = level;
    snprintf(line->message, sizeof line->message, "%s", message);
}

static void forget_line(void *context) { ((last_line *)context)->destroys++; }

static void an_unusable_directory_is_logged_or_else_an_error(void) {
    last_line line = {0, "", 0};
    OK(spillway_log_set_callback(&(spillway_log_callback){keep_line, &line, forget_line}));
    const char *const paths[] = {"/dev/null/below", directory};
    spillway_store_options options = small_store();
    options.directories = paths;
    spillway_store store;
    GIVES(SPILLWAY_IO, spillway_store_open(&options, &store));
    CHECK(strstr(spillway_error_message(), paths[0]));

    options.directory_count = 2;
    OK(spillway_store_close(open_store(options)));
    CHECK(line.level == SPILLWAY_LOG_WARNING && strstr(line.message, paths[0]));
    CHECK(line.destroys == 0);
    OK(spillway_log_set_callback(NULL));
    CHECK(line.destroys == 1);
}

static void the_library_names_its_version_and_cpu_path(void) {
    CHECK(strcmp(spillway_version(), EXPECTED_VERSION) == 0);
    CHECK(strlen(spillway_cpu_path()) > 0);
}

void option_tests(void) {
    RUN(options_out_of_range_are_refused);
    RUN(structs_from_older_and_newer_headers_work);
    RUN(an_unusable_directory_is_logged_or_else_an_error);
    RUN(the_library_names_its_version_and_cpu_path);
}
