// What the C tests share. The first failed check ends the program.
#ifndef CHECK_H
#define CHECK_H

#define _POSIX_C_SOURCE 200809L
#define _DARWIN_C_SOURCE

#include <pthread.h>
#include <spillway.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define GIVES(status, call) check_status(__FILE__, __LINE__, #call, status, call)
#define OK(call) GIVES(SPILLWAY_OK, call)
#define RUN(test) run(#test, test)

enum { FRAME_BYTES = 4096 };

void fail(const char *file, int line, const char *what);
void check_status(const char *file, int line, const char *call, spillway_status expected,
                  spillway_status actual);
// Runs a test in a new `directory`, which the test must leave empty.
void run(const char *name, void (*test)(void));
extern const char *directory;

typedef struct {
    spillway_partition partition;
    spillway_writer writer;
} output;

spillway_store_options small_store(void);
spillway_store open_store(spillway_store_options options);
output create_output(spillway_store store, uint32_t subpartitions, int32_t policy,
                     const spillway_callback *on_consumed);
// Gives each subpartition `records` records from `make_record`, and finishes.
void fill(output out, uint32_t subpartitions, uint32_t records);
void close_output(output out);
// Returns the length, which is below 256.
size_t make_record(uint32_t subpartition, uint32_t index, unsigned char *record);
spillway_view open_view(output out, uint32_t start, uint32_t end);
// Reads a view to its end, closes it, and returns the count of records.
size_t consume(spillway_view view);
spillway_stats stats_of(spillway_store store);
int32_t state_of(output out);

// Counts what happens to a callback, from any thread.
typedef struct {
    int calls;
    int destroys;
} tally;

spillway_callback counting(tally *counts);
tally read_tally(const tally *counts);
void await_calls(const tally *counts, int calls);

void data_tests(void);
void file_tests(void);
void release_tests(void);
void misuse_tests(void);
void option_tests(void);
void thread_tests(void);

#endif
