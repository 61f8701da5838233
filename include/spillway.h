// Spillway: a native store for batch shuffles. Apache License 2.0.
// Generated from src/ffi/c by `make header`. Do not edit.
//
// A store holds partitions. A partition is written once through its writer, read any number of
// times through views, and then released: by spillway_partition_release, which waits for nobody, or
// by its release policy once every subpartition has been read.
//
// These rules hold for every function, unless it says otherwise:
//
// Status    It returns SPILLWAY_OK or an error, whose text spillway_error_message has.
// Handles   A handle is a number, never a pointer and never zero. Close each one once, in any
//           order. One that is zero, closed or of another kind gives SPILLWAY_INVALID_HANDLE.
// Pointers  What they point to stays the caller's, and is used only during the call. NULL gives
//           SPILLWAY_INVALID_ARGUMENT, except for a buffer of length zero.
// Results   A result that is a handle or a spillway_item is zero after a failure.
// Threads   Any thread may call. Calls on one writer, or on one view, take turns. A handle may be
//           closed while another thread uses it. Nothing is safe in a signal handler, and no handle
//           may be used in the child of a fork.
// Structs   One that begins with `size` may grow. Zero all of it, then set `size` to its sizeof.
//           Zero in an option means its default. An option that this library does not know gives
//           SPILLWAY_INVALID_ARGUMENT unless it is zero.

#ifndef SPILLWAY_H
#define SPILLWAY_H

#include <stddef.h>
#include <stdint.h>

// Something failed, and no call could report it.
#define SPILLWAY_LOG_ERROR 1

// The library works, but not as it was asked to.
#define SPILLWAY_LOG_WARNING 2

// Something worth knowing.
#define SPILLWAY_LOG_INFO 3

// The data stays until `spillway_partition_release`.
#define SPILLWAY_POLICY_SCHEDULER 0

// When all subpartitions are consumed, the partition releases itself and calls back. One is
// consumed when its last open view closes, and some view has read it to its end.
#define SPILLWAY_POLICY_CONSUMED 1

// As `SPILLWAY_POLICY_CONSUMED`, and each consumed subpartition's disk blocks go back at once, if
// the file system can punch holes.
#define SPILLWAY_POLICY_INCREMENTAL 2

// Readers can tell where a record ends. The store then leaves out the four-byte, big-endian length
// that it puts before each record, and views deliver frames only.
#define SPILLWAY_FLAG_SELF_DELIMITING 1

// Its writer has not finished.
#define SPILLWAY_STATE_WRITING 0

// All of it can be read.
#define SPILLWAY_STATE_FINISHED 1

// Some subpartitions were consumed and freed. The others can be read.
#define SPILLWAY_STATE_PARTLY_FREED 2

// Its policy released it.
#define SPILLWAY_STATE_CONSUMED 3

// A release call, a failed writer or the store's close released it.
#define SPILLWAY_STATE_RELEASED 4

// Picks an encoding from the data, frame by frame.
#define SPILLWAY_CODEC_AUTO 0

// The least CPU time that still saves bytes.
#define SPILLWAY_CODEC_FAST 1

// The fewest bytes, with zstd.
#define SPILLWAY_CODEC_SMALL 2

// Stores the bytes as they are, still with checksums.
#define SPILLWAY_CODEC_NONE 3

// Positioned reads.
#define SPILLWAY_READ_PREAD 0

// Copies from a short-lived mapping. A file that is cut short during that copy raises SIGBUS.
// Before Linux 5.14, and on other systems, this falls back to `SPILLWAY_READ_PREAD`.
#define SPILLWAY_READ_MMAP 1

// The calling thread reads the file, and never gets `SPILLWAY_CONTENT_PENDING`.
#define SPILLWAY_WAIT_FOR_DISK 0

// What is not in memory gives `SPILLWAY_CONTENT_PENDING`, and an I/O thread fetches it.
#define SPILLWAY_WAIT_NEVER 1

// One record.
#define SPILLWAY_CONTENT_RECORD 1

// Whole frames, for `spillway_frame_decoder_decode`.
#define SPILLWAY_CONTENT_FRAMES 2

// One event, verified and as it was written.
#define SPILLWAY_CONTENT_EVENT 3

// Nothing yet. The view's listener is called when it is worth reading again.
#define SPILLWAY_CONTENT_PENDING 4

// Nothing more. Once a read has answered this, the view has read its subpartitions to their end.
#define SPILLWAY_CONTENT_END 5

// The greatest frame size of any store. A buffer of this size fits any frame, encoded or decoded,
// and any event.
#define SPILLWAY_MAX_FRAME_BYTES 65536

// The target that stands for every subpartition. Such a record is stored once.
#define SPILLWAY_BROADCAST 4294967295

// `SPILLWAY_OK` or an error. The numbers never change, but there may be more of them in future.
typedef int32_t spillway_status;

// A handle to a decoder. It follows the frames of one view, to notice one that is lost, repeated
// or out of order. It needs no store, and calls on it take turns.
typedef uint64_t spillway_frame_decoder;

// A decoder's state in the caller's memory. Start with a zeroed one. It needs no close, and is for
// one thread at a time. New code should use `spillway_frame_decoder`, which the library checks.
typedef struct spillway_decoder {
    // How many frames it has decoded.
    uint64_t frames_decoded;
} spillway_decoder;

// A handle to the file of a finished partition, of this version of Spillway or an earlier one. It
// only reads, and needs no store and no threads.
typedef uint64_t spillway_file;

// The bytes of a file that is kept anywhere, under the rules of `spillway_callback`.
typedef struct spillway_source {
    // Fills all `length` bytes of `buffer` from `offset` on, and returns 0, or else an `errno`
    // value. It is never asked for bytes past `file_bytes`. It runs inside the calls that open or
    // read, so on several threads at once if they do.
    int32_t (*read)(void *context, uint64_t offset, void *buffer, size_t length);
    // Passed to both functions.
    void *context;
    // Runs exactly once, when the file and all its views are closed. May be NULL.
    void (*destroy)(void *context);
    // The length of the file.
    uint64_t file_bytes;
} spillway_source;

// A handle to a view: one consumer's cursor over a range of subpartitions.
//
// Each subpartition's records come in the order written. Broadcast records and events come once
// for each subpartition in the range. A view is read either as records or as frames, and the other
// way then gives `SPILLWAY_INVALID_STATE`. After `SPILLWAY_DAMAGED` or `SPILLWAY_RELEASED`, every
// read fails: neither ever looks like the end.
typedef uint64_t spillway_view;

// A receiver of log lines, under the rules of `spillway_callback`.
//
// A line may come from inside a call on a writer or a view. A call on that same object then gives
// `SPILLWAY_INVALID_STATE`.
typedef struct spillway_log_callback {
    // Gets a `SPILLWAY_LOG_` level, and UTF-8 text that lasts for this call. May be NULL.
    void (*call)(void *context, int32_t level, const char *message);
    // Passed to both functions.
    void *context;
    // Runs exactly once, when no `call` is running and none will follow. May be NULL.
    void (*destroy)(void *context);
} spillway_log_callback;

// A handle to a store: directories, budgets, and the threads that read ahead and delete files.
typedef uint64_t spillway_store;

// How to make a partition. Only `size` and `subpartitions` must be set.
typedef struct spillway_partition_options {
    // `sizeof(spillway_partition_options)`.
    size_t size;
    // 1 to 1,048,576.
    uint32_t subpartitions;
    // A `SPILLWAY_POLICY_` value.
    int32_t release_policy;
    // `SPILLWAY_FLAG_` values, joined with `|`.
    size_t flags;
} spillway_partition_options;

// A function for the library to call, with its context.
//
// The call that takes this struct copies it, and owns `context` from then on, even if it fails.
// Both functions may run on any thread, and may call the library. They must return normally: no
// exception and no `longjmp`.
typedef struct spillway_callback {
    // May be NULL.
    void (*call)(void *context);
    // Passed to both functions.
    void *context;
    // Runs exactly once, when no `call` is running and none will follow. May be NULL.
    void (*destroy)(void *context);
} spillway_callback;

// A handle to a partition: one producer's output, divided into subpartitions.
typedef uint64_t spillway_partition;

// A handle to the writer of one partition, which owns the memory for writing.
//
// A bad argument changes nothing. A call after `spillway_writer_finish` gives
// `SPILLWAY_INVALID_STATE`, and one after a release gives `SPILLWAY_RELEASED`. Any other failure,
// such as `SPILLWAY_DISK_FULL`, releases the partition. Calls may wait for the disk.
typedef uint64_t spillway_writer;

// How to open a store. Only `size` and the directories must be set.
typedef struct spillway_store_options {
    // `sizeof(spillway_store_options)`.
    size_t size;
    // Where files go. The store makes a folder of its own in each, and spreads files over them.
    const char *const *directories;
    // At least one.
    size_t directory_count;
    // A `SPILLWAY_CODEC_` value.
    int32_t codec;
    // A `SPILLWAY_READ_` value.
    int32_t read_mode;
    // The largest frame, header included: 1 KiB to 64 KiB. The default is 32 KiB.
    size_t frame_bytes;
    // The most memory that each writer takes: at least 32 KiB. The default is 16 MiB.
    size_t write_memory_bytes;
    // The most memory that all views' read-ahead takes: at least a frame. The default is 64 MiB.
    size_t read_memory_bytes;
    // Threads that read for views that must not wait: up to 256. The default is 2.
    size_t io_threads;
    // The most that all files hold together. By default there is no quota.
    uint64_t max_disk_bytes;
} spillway_store_options;

// A store's counters. Each is read on its own, so they may differ by work in flight.
typedef struct spillway_stats {
    // `sizeof(spillway_stats)`, set by the caller.
    size_t size;
    // Bytes of records and events that have been encoded.
    uint64_t raw_bytes_written;
    // Bytes written to files, headers and index included.
    uint64_t stored_bytes_written;
    // Bytes of frames and events that views have delivered.
    uint64_t stored_bytes_read;
    // Bytes in files now.
    uint64_t disk_bytes_in_use;
    // Partitions not yet released.
    uint64_t live_partitions;
    // Views neither closed nor released.
    uint64_t live_views;
    // Partition files that are open now, whether in use or kept for the next view.
    uint64_t open_files;
    // Partitions ended by a release call, a failed writer or the store's close.
    uint64_t released_by_scheduler;
    // Partitions ended by their release policy.
    uint64_t released_by_consumption;
    // Bytes that `SPILLWAY_POLICY_INCREMENTAL` gave back ahead of the release.
    uint64_t bytes_freed_early;
    // Views that failed on damaged or missing data.
    uint64_t checksum_failures;
    // Write memory that holds data now.
    uint64_t write_memory_bytes;
    // Read-ahead memory in use now.
    uint64_t read_memory_bytes;
    // Time spent in file calls that may wait for the disk, summed over threads.
    uint64_t disk_wait_nanos;
    // Files of released partitions that could not be deleted yet. The store keeps trying.
    uint64_t undeleted_files;
} spillway_stats;

// What a read found.
typedef struct spillway_item {
    // A `SPILLWAY_CONTENT_` value.
    int32_t content;
    // The subpartition that a record was written for, and in all other cases `SPILLWAY_BROADCAST`.
    uint32_t target;
    // In bytes.
    size_t length;
} spillway_item;

// Describes one record of a batch.
typedef struct spillway_batch_entry {
    // A subpartition, or `SPILLWAY_BROADCAST`.
    uint32_t target;
    // The record's length in bytes.
    uint32_t length;
} spillway_batch_entry;

// The call succeeded.
#define SPILLWAY_OK 0

// An argument is null or out of range. The call changed nothing.
#define SPILLWAY_INVALID_ARGUMENT 1

// A handle is zero, closed, or of another kind.
#define SPILLWAY_INVALID_HANDLE 2

// The call does not fit the object's state, such as a write after finish.
#define SPILLWAY_INVALID_STATE 3

// The data was released by consumption before this reader asked for it.
#define SPILLWAY_NOT_FOUND 4

// The partition was released by the scheduler, or its writer failed.
#define SPILLWAY_RELEASED 5

// Stored or transported bytes are missing or altered.
#define SPILLWAY_DAMAGED 6

// A file or frame has a format version that this library does not know.
#define SPILLWAY_UNSUPPORTED_VERSION 7

// The operating system refused a file operation.
#define SPILLWAY_IO 8

// The disk is full, or the store's quota is used up.
#define SPILLWAY_DISK_FULL 9

// A limit of the library would be passed. The call changed nothing.
#define SPILLWAY_LIMIT_EXCEEDED 10

// The caller's buffer cannot hold the next item. The call changed nothing.
#define SPILLWAY_BUFFER_TOO_SMALL 11

// A bug in the library.
#define SPILLWAY_INTERNAL 12

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a decoder that expects a view's first frame. The caller closes `*decoder`.
spillway_status spillway_frame_decoder_open(spillway_frame_decoder *decoder);

// Verifies and decodes as many of `frames` as fit `output`, at the far end of any transport. It
// takes `*consumed` bytes and writes `*produced`. Call it again with the rest.
//
// The output is the view's records back to back, each behind its four-byte, big-endian length
// unless the partition is self-delimiting. A record may span calls.
//
// A frame that is altered, cut short or out of order gives `SPILLWAY_DAMAGED`. An output that
// cannot hold the first frame gives `SPILLWAY_BUFFER_TOO_SMALL`: the store's frame size always
// can. Buffers that overlap give `SPILLWAY_INVALID_ARGUMENT`. A failure leaves the decoder as it
// was.
spillway_status spillway_frame_decoder_decode(spillway_frame_decoder decoder,
                                              const void *frames,
                                              size_t length,
                                              void *output,
                                              size_t capacity,
                                              size_t *consumed,
                                              size_t *produced);

// Closes the decoder, after waiting for a call that is running.
spillway_status spillway_frame_decoder_close(spillway_frame_decoder decoder);

// As `spillway_frame_decoder_decode`, with the state in `*decoder`.
spillway_status spillway_decoder_decode(struct spillway_decoder *decoder,
                                        const void *frames,
                                        size_t length,
                                        void *output,
                                        size_t capacity,
                                        size_t *consumed,
                                        size_t *produced);

// Opens the file at `path`. The caller closes `*file`.
//
// A file that cannot be read gives `SPILLWAY_IO`, one that is unfinished or no partition at all
// `SPILLWAY_DAMAGED`, and one of a newer format `SPILLWAY_UNSUPPORTED_VERSION`.
spillway_status spillway_file_open(const char *path, spillway_file *file);

// As `spillway_file_open`, for a file whose bytes come from `source`. Errors call it by `name`. A
// failure of the source gives `SPILLWAY_IO`.
spillway_status spillway_file_open_source(const char *name,
                                          const struct spillway_source *source,
                                          spillway_file *file);

// Sets `*subpartitions` to how many the file's partition has.
spillway_status spillway_file_get_subpartitions(spillway_file file, uint32_t *subpartitions);

// Opens a view of the subpartitions from `start` up to but without `end`. The caller closes
// `*view`, which may outlive the file. It consumes nothing.
//
// The view takes only `SPILLWAY_WAIT_FOR_DISK`, and a buffer of `SPILLWAY_MAX_FRAME_BYTES` fits
// its frames. A range that is empty or out of bounds gives `SPILLWAY_INVALID_ARGUMENT`. A
// subpartition that `SPILLWAY_POLICY_INCREMENTAL` has freed gives `SPILLWAY_NOT_FOUND`: here, or
// at the read that finds its frames gone.
spillway_status spillway_file_open_view(spillway_file file,
                                        uint32_t start,
                                        uint32_t end,
                                        spillway_view *view);

// Closes the handle. The handles of its views stay the caller's to read and to close.
spillway_status spillway_file_close(spillway_file file);

// Returns the library's version, such as "0.1.0". The text is the library's, and lasts for ever.
const char *spillway_version(void);

// Returns the vector instructions that the codec uses here, such as "avx2". The text is the
// library's, and lasts for ever.
const char *spillway_cpu_path(void);

// Replaces the receiver of all stores' log lines. With NULL, as at first, they are dropped.
spillway_status spillway_log_set_callback(const struct spillway_log_callback *callback);

// Makes a partition and its one writer. The caller closes both `*partition` and `*writer`.
//
// `on_consumed` may be NULL. It is called at most once, after the policy has released the
// partition, inside the `spillway_view_close` that completed it, and with no lock held. If the
// scheduler's release comes first, it is destroyed without a call. A failing writer destroys it
// inside its own call, where a call on that writer gives `SPILLWAY_INVALID_STATE`.
//
// An option out of range gives `SPILLWAY_INVALID_ARGUMENT`, and too many subpartitions give
// `SPILLWAY_LIMIT_EXCEEDED`.
spillway_status spillway_partition_create(spillway_store store,
                                          const struct spillway_partition_options *options,
                                          const struct spillway_callback *on_consumed,
                                          spillway_partition *partition,
                                          spillway_writer *writer);

// The scheduler's release: fails the writer and every view with `SPILLWAY_RELEASED` and the text
// `cause`, calls the views' listeners, and has the file deleted.
//
// It works in any state, any number of times. It waits for no reader and no disk, and never calls
// `on_consumed`. All handles stay the caller's to close.
spillway_status spillway_partition_release(spillway_partition partition, const char *cause);

// Sets `*state` to a `SPILLWAY_STATE_` value.
spillway_status spillway_partition_get_state(spillway_partition partition, int32_t *state);

// Releases the partition if nothing has yet, and closes its handle. The handles of its writer and
// its views stay the caller's to close.
spillway_status spillway_partition_close(spillway_partition partition);

// Returns the text of this thread's last error in UTF-8, or "" if there was none. Never NULL.
//
// The text is the library's, and lasts until another call fails on this thread.
const char *spillway_error_message(void);

// Opens a store, after deleting what dead stores have left in its directories. The caller closes
// `*store`.
//
// An option out of range gives `SPILLWAY_INVALID_ARGUMENT`. If no directory can be used, it gives
// `SPILLWAY_IO`.
spillway_status spillway_store_open(const struct spillway_store_options *options,
                                    spillway_store *store);

// Reads the store's counters into `*stats`, whose `size` the caller has set.
spillway_status spillway_store_get_stats(spillway_store store, struct spillway_stats *stats);

// Waits until the files of all partitions released so far are deleted, and all blocks freed so far
// are given back.
spillway_status spillway_store_wait_for_cleanup(spillway_store store);

// Releases every partition, deletes the store's folders, and ends its threads.
//
// Unlike a release, this waits for the disk, and for listeners that run on the store's threads.
// The handles of partitions, writers and views stay the caller's to close.
spillway_status spillway_store_close(spillway_store store);

// Opens a view of the subpartitions from `start` up to but without `end`. This never waits for the
// disk. The caller closes `*view`.
//
// `listener` may be NULL. It says to read again, after `SPILLWAY_CONTENT_PENDING` or a release. It
// runs on an I/O thread or on the releasing one, perhaps on both at once, with no lock held, and
// should return quickly. It may still run after `spillway_view_close`, so free its context in
// `destroy`.
//
// A range that is empty or out of bounds gives `SPILLWAY_INVALID_ARGUMENT`, an unfinished
// partition `SPILLWAY_INVALID_STATE`, data that its policy has freed `SPILLWAY_NOT_FOUND`, and any
// other release `SPILLWAY_RELEASED`.
spillway_status spillway_view_open(spillway_partition partition,
                                   uint32_t start,
                                   uint32_t end,
                                   const struct spillway_callback *listener,
                                   spillway_view *view);

// Copies the next record or event into `buffer`, decoded, and describes it in `*item`. `wait` is a
// `SPILLWAY_WAIT_` value.
//
// If it does not fit, this gives `SPILLWAY_BUFFER_TOO_SMALL` and still fills in `*item`: call
// again with a buffer of that length. A self-delimiting partition gives `SPILLWAY_INVALID_STATE`.
spillway_status spillway_view_read_record(spillway_view view,
                                          int32_t wait,
                                          void *buffer,
                                          size_t capacity,
                                          struct spillway_item *item);

// Fills `buffer` with whole frames, still encoded, or with one event, and describes that in
// `*item`. `wait` is a `SPILLWAY_WAIT_` value. All of the buffer may be overwritten.
//
// Frames need a buffer of the store's frame size, and an event one of its length. A shorter one
// gives `SPILLWAY_BUFFER_TOO_SMALL`.
spillway_status spillway_view_read_frames(spillway_view view,
                                          int32_t wait,
                                          void *buffer,
                                          size_t capacity,
                                          struct spillway_item *item);

// Describes in `*item` what `spillway_view_read_frames` will deliver next. `wait` is a
// `SPILLWAY_WAIT_` value.
//
// For frames, at least `length` bytes of them come before anything else. An event that is
// announced can be read without the disk. An end that is only announced does not count as read.
spillway_status spillway_view_peek(spillway_view view, int32_t wait, struct spillway_item *item);

// Closes the view, after waiting for a call that is running. If that completes the partition's
// consumption, its `on_consumed` runs before this returns.
spillway_status spillway_view_close(spillway_view view);

// Appends a copy of one record for `target`: a subpartition, or `SPILLWAY_BROADCAST`.
//
// An unknown target gives `SPILLWAY_INVALID_ARGUMENT`, and a record of 2 GiB or more gives
// `SPILLWAY_LIMIT_EXCEEDED`.
spillway_status spillway_writer_write(spillway_writer writer,
                                      uint32_t target,
                                      const void *record,
                                      size_t length);

// Appends copies of `count` records that lie back to back in `bytes`. For small records this is
// much cheaper than a call each.
//
// If a target is unknown, or the entries do not add up to `length`, it gives
// `SPILLWAY_INVALID_ARGUMENT` and writes none of them.
spillway_status spillway_writer_write_batch(spillway_writer writer,
                                            const struct spillway_batch_entry *entries,
                                            size_t count,
                                            const void *bytes,
                                            size_t length);

// Appends a copy of an event for every subpartition. Each event, and each change between unicast
// and broadcast, writes out all buffered records.
//
// An event longer than the store's frame size less 16 gives `SPILLWAY_LIMIT_EXCEEDED`.
spillway_status spillway_writer_write_event(spillway_writer writer,
                                            const void *event,
                                            size_t length);

// Writes out the rest, frees the write memory, and opens the partition to views. The handle stays
// the caller's to close.
spillway_status spillway_writer_finish(spillway_writer writer);

// Closes the writer, after waiting for a call that is running. If it had not finished, this
// releases the partition.
spillway_status spillway_writer_close(spillway_writer writer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SPILLWAY_H */
