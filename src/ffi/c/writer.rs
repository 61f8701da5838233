//! Writers.

use super::pointers;
use super::status::{enter, spillway_status};
use crate::ffi::handles::WRITERS;
use crate::{BatchEntry, Target};
use std::ffi::c_void;

/// A handle to the writer of one partition, which owns the memory for writing.
///
/// A bad argument changes nothing. A call after `spillway_writer_finish` gives
/// `SPILLWAY_INVALID_STATE`, and one after a release gives `SPILLWAY_RELEASED`. Any other failure,
/// such as `SPILLWAY_DISK_FULL`, releases the partition. Calls may wait for the disk.
pub type spillway_writer = u64;

/// The target that stands for every subpartition. Such a record is stored once.
pub const SPILLWAY_BROADCAST: u32 = 0xFFFFFFFF;

/// Describes one record of a batch.
#[repr(C)]
pub struct spillway_batch_entry {
    /// A subpartition, or `SPILLWAY_BROADCAST`.
    pub target: u32,
    /// The record's length in bytes.
    pub length: u32,
}

const _: () = {
    use std::mem::offset_of;
    assert!(SPILLWAY_BROADCAST == Target::BROADCAST);
    assert!(size_of::<spillway_batch_entry>() == size_of::<BatchEntry>());
    assert!(offset_of!(spillway_batch_entry, target) == offset_of!(BatchEntry, target));
    assert!(offset_of!(spillway_batch_entry, length) == offset_of!(BatchEntry, length));
};

/// Appends a copy of one record for `target`: a subpartition, or `SPILLWAY_BROADCAST`.
///
/// An unknown target gives `SPILLWAY_INVALID_ARGUMENT`, and a record of 2 GiB or more gives
/// `SPILLWAY_LIMIT_EXCEEDED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_writer_write(
    writer: spillway_writer,
    target: u32,
    record: *const c_void,
    length: usize,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let record = unsafe { pointers::input("record", record.cast(), length) }?;
        WRITERS.with(writer, |writer| writer.write(Target::from_number(target), record))
    })
}

/// Appends copies of `count` records that lie back to back in `bytes`. For small records this is
/// much cheaper than a call each.
///
/// If a target is unknown, or the entries do not add up to `length`, it gives
/// `SPILLWAY_INVALID_ARGUMENT` and writes none of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_writer_write_batch(
    writer: spillway_writer,
    entries: *const spillway_batch_entry,
    count: usize,
    bytes: *const c_void,
    length: usize,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers. A `BatchEntry` has the same layout, and any
        // values are valid in it.
        let entries = unsafe { pointers::input("entries", entries.cast::<BatchEntry>(), count) }?;
        // SAFETY: the header's rules for pointers.
        let bytes = unsafe { pointers::input("bytes", bytes.cast(), length) }?;
        WRITERS.with(writer, |writer| writer.write_batch(entries, bytes))
    })
}

/// Appends a copy of an event for every subpartition. Each event, and each change between unicast
/// and broadcast, writes out all buffered records.
///
/// An event longer than the store's frame size less 16 gives `SPILLWAY_LIMIT_EXCEEDED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_writer_write_event(
    writer: spillway_writer,
    event: *const c_void,
    length: usize,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let event = unsafe { pointers::input("event", event.cast(), length) }?;
        WRITERS.with(writer, |writer| writer.write_event(event))
    })
}

/// Writes out the rest, frees the write memory, and opens the partition to views. The handle stays
/// the caller's to close.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_writer_finish(writer: spillway_writer) -> spillway_status {
    enter(|| WRITERS.with(writer, |writer| writer.finish()))
}

/// Closes the writer, after waiting for a call that is running. If it had not finished, this
/// releases the partition.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_writer_close(writer: spillway_writer) -> spillway_status {
    enter(|| WRITERS.close(writer))
}
