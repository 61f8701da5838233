// Files that are opened without a store, and the decoder that is a handle.
#include "check.h"

#include <errno.h>
#include <glob.h>

enum { SUBPARTITIONS = 3, RECORDS = 200 };

typedef struct {
    unsigned char bytes[1 << 18];
    size_t length;
    int error;
    int destroys;
} memory;

static int32_t read_memory(void *context, uint64_t offset, void *buffer, size_t length) {
    memory *file = context;
    CHECK(offset + length <= file->length);
    memcpy(buffer, file->bytes + offset, length);
    return file->error;
}

static void destroy_memory(void *context) {
    ((memory *)context)->destroys++;
}

// Writes a partition, opens it by its path and copies it, and then closes the store.
static memory *write_file(spillway_file *file) {
    spillway_store store = open_store(small_store());
    output out = create_output(store, SUBPARTITIONS, SPILLWAY_POLICY_SCHEDULER, NULL);
    fill(out, SUBPARTITIONS, RECORDS);

    char pattern[4096];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*/*.spill", directory);
    CHECK(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1);
    OK(spillway_file_open(found.gl_pathv[0], file));
    memory *copy = calloc(1, sizeof *copy);
    FILE *stream = fopen(found.gl_pathv[0], "rb");
    copy->length = fread(copy->bytes, 1, sizeof copy->bytes, stream);
    CHECK(feof(stream) && fclose(stream) == 0);
    globfree(&found);

    close_output(out);
    OK(spillway_store_close(store));
    return copy;
}

static void check_records_and_close(spillway_file file) {
    uint32_t count;
    spillway_view view;
    OK(spillway_file_get_subpartitions(file, &count));
    CHECK(count == SUBPARTITIONS);
    OK(spillway_file_open_view(file, 1, 2, &view));
    OK(spillway_file_close(file));
    for (uint32_t index = 0; index < RECORDS; index++) {
        unsigned char expected[256], record[256];
        spillway_item item;
        OK(spillway_view_read_record(view, SPILLWAY_WAIT_FOR_DISK, record, sizeof record, &item));
        CHECK(item.target == 1 && item.length == make_record(1, index, expected));
        CHECK(memcmp(record, expected, item.length) == 0);
    }
    CHECK(consume(view) == 0);
}

static void a_file_opens_from_a_path_and_from_a_source(void) {
    spillway_file file;
    memory *copy = write_file(&file);
    check_records_and_close(file);

    spillway_source source = {read_memory, copy, destroy_memory, copy->length};
    OK(spillway_file_open_source("copy", &source, &file));
    CHECK(copy->destroys == 0);
    check_records_and_close(file);
    CHECK(copy->destroys == 1);
    free(copy);
}

static void bad_files_sources_and_handles_are_refused(void) {
    spillway_file file, refused;
    spillway_view view;
    memory *copy = write_file(&file);
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_file_open_view(file, 0, SUBPARTITIONS + 1, &view));
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_file_open_view(file, 0, 1, NULL));
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_file_get_subpartitions(file, NULL));
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_view_close(file));
    OK(spillway_file_close(file));
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_file_close(file));
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_file_open_view(file, 0, 1, &view));
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_file_open(NULL, &refused));
    GIVES(SPILLWAY_IO, spillway_file_open("absent.spill", &refused));

    spillway_source source = {read_memory, copy, destroy_memory, copy->length};
    spillway_source cut = source, no_read = source;
    cut.file_bytes--;
    no_read.read = NULL;
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_file_open_source("copy", NULL, &refused));
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_file_open_source(NULL, &source, &refused));
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_file_open_source("copy", &source, NULL));
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_file_open_source("copy", &no_read, &refused));
    GIVES(SPILLWAY_DAMAGED, spillway_file_open_source("copy", &cut, &refused));
    copy->error = ETIMEDOUT;
    GIVES(SPILLWAY_IO, spillway_file_open_source("copy", &source, &refused));
    CHECK(strstr(spillway_error_message(), strerror(ETIMEDOUT)) != NULL);
    CHECK(refused == 0 && copy->destroys == 5);
    free(copy);
}

static void a_decoder_handle_follows_the_frames_of_a_view(void) {
    spillway_file file;
    spillway_view view;
    spillway_frame_decoder decoder;
    free(write_file(&file));
    OK(spillway_file_open_view(file, 2, 3, &view));
    OK(spillway_frame_decoder_open(&decoder));

    static unsigned char frames[FRAME_BYTES], decoded[1 << 17];
    size_t length = 0, taken, made;
    spillway_item item;
#define DECODE(handle, at) \
    spillway_frame_decoder_decode(handle, frames + at, item.length - at, decoded + length, \
                                  FRAME_BYTES, &taken, &made)
    for (;;) {
        OK(spillway_view_read_frames(view, SPILLWAY_WAIT_FOR_DISK, frames, sizeof frames, &item));
        if (item.content == SPILLWAY_CONTENT_END) {
            break;
        }
        GIVES(SPILLWAY_INVALID_HANDLE, DECODE(view, 0));
        for (size_t at = 0; at < item.length; at += taken, length += made) {
            OK(DECODE(decoder, at));
        }
        GIVES(SPILLWAY_DAMAGED, DECODE(decoder, 0));
    }
    size_t at = 0;
    for (uint32_t index = 0; index < RECORDS; index++) {
        unsigned char record[256];
        size_t bytes = make_record(2, index, record);
        CHECK(decoded[at + 3] == bytes && memcmp(decoded + at + 4, record, bytes) == 0);
        at += 4 + bytes;
    }
    CHECK(at == length);

    OK(spillway_frame_decoder_close(decoder));
    GIVES(SPILLWAY_INVALID_HANDLE, spillway_frame_decoder_close(decoder));
    GIVES(SPILLWAY_INVALID_ARGUMENT, spillway_frame_decoder_open(NULL));
    OK(spillway_view_close(view));
    OK(spillway_file_close(file));
}

void file_tests(void) {
    RUN(a_file_opens_from_a_path_and_from_a_source);
    RUN(bad_files_sources_and_handles_are_refused);
    RUN(a_decoder_handle_follows_the_frames_of_a_view);
}
