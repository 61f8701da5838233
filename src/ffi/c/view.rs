//! Views.

use super::callback::{adopt, spillway_callback};
use super::partition::spillway_partition;
use super::pointers;
use super::status::{enter, spillway_status};
use super::writer::SPILLWAY_BROADCAST;
use crate::error::{ErrorKind, Result, ensure, error};
use crate::ffi::handles::{PARTITIONS, VIEWS};
use crate::{Chunk, Item, Listener, Next, Wait};
use std::ffi::c_void;
use std::sync::Arc;

/// A handle to a view: one consumer's cursor over a range of subpartitions.
///
/// Each subpartition's records come in the order written. Broadcast records and events come once
/// for each subpartition in the range. A view is read either as records or as frames, and the other
/// way then gives `SPILLWAY_INVALID_STATE`. After `SPILLWAY_DAMAGED` or `SPILLWAY_RELEASED`, every
/// read fails: neither ever looks like the end.
pub type spillway_view = u64;

/// The calling thread reads the file, and never gets `SPILLWAY_CONTENT_PENDING`.
pub const SPILLWAY_WAIT_FOR_DISK: i32 = 0;
/// What is not in memory gives `SPILLWAY_CONTENT_PENDING`, and an I/O thread fetches it.
pub const SPILLWAY_WAIT_NEVER: i32 = 1;

/// One record.
pub const SPILLWAY_CONTENT_RECORD: i32 = 1;
/// Whole frames, for `spillway_frame_decoder_decode`.
pub const SPILLWAY_CONTENT_FRAMES: i32 = 2;
/// One event, verified and as it was written.
pub const SPILLWAY_CONTENT_EVENT: i32 = 3;
/// Nothing yet. The view's listener is called when it is worth reading again.
pub const SPILLWAY_CONTENT_PENDING: i32 = 4;
/// Nothing more. Once a read has answered this, the view has read its subpartitions to their end.
pub const SPILLWAY_CONTENT_END: i32 = 5;

/// The greatest frame size of any store. A buffer of this size fits any frame, encoded or decoded,
/// and any event.
pub const SPILLWAY_MAX_FRAME_BYTES: usize = 65536;
const _: () = assert!(SPILLWAY_MAX_FRAME_BYTES == crate::limits::MAX_FRAME_BYTES);

/// What a read found.
#[derive(Default)]
#[repr(C)]
pub struct spillway_item {
    /// A `SPILLWAY_CONTENT_` value.
    pub content: i32,
    /// The subpartition that a record was written for, and in all other cases `SPILLWAY_BROADCAST`.
    pub target: u32,
    /// In bytes.
    pub length: usize,
}

fn found(content: i32, length: usize) -> spillway_item {
    spillway_item { content, target: SPILLWAY_BROADCAST, length }
}

fn waiting(wait: i32) -> Result<Wait> {
    match wait {
        SPILLWAY_WAIT_FOR_DISK => Ok(Wait::ForDisk),
        SPILLWAY_WAIT_NEVER => Ok(Wait::Never),
        _ => Err(error!(ErrorKind::InvalidArgument, "{wait} is not a SPILLWAY_WAIT_ value")),
    }
}

/// Opens a view of the subpartitions from `start` up to but without `end`. This never waits for the
/// disk. The caller closes `*view`.
///
/// `listener` may be NULL. It says to read again, after `SPILLWAY_CONTENT_PENDING` or a release. It
/// runs on an I/O thread or on the releasing one, perhaps on both at once, with no lock held, and
/// should return quickly. It may still run after `spillway_view_close`, so free its context in
/// `destroy`.
///
/// A range that is empty or out of bounds gives `SPILLWAY_INVALID_ARGUMENT`, an unfinished
/// partition `SPILLWAY_INVALID_STATE`, data that its policy has freed `SPILLWAY_NOT_FOUND`, and any
/// other release `SPILLWAY_RELEASED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_view_open(
    partition: spillway_partition,
    start: u32,
    end: u32,
    listener: *const spillway_callback,
    view: *mut spillway_view,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers and callbacks.
        let (listener, view) = unsafe { (adopt(listener), pointers::result("view", view)?) };
        let listener = listener.map(|listener| Arc::new(listener) as Listener);
        *view = VIEWS.insert(PARTITIONS.get(partition)?.open_view(start..end, listener)?)?;
        Ok(())
    })
}

/// Copies the next record or event into `buffer`, decoded, and describes it in `*item`. `wait` is a
/// `SPILLWAY_WAIT_` value.
///
/// If it does not fit, this gives `SPILLWAY_BUFFER_TOO_SMALL` and still fills in `*item`: call
/// again with a buffer of that length. A self-delimiting partition gives `SPILLWAY_INVALID_STATE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_view_read_record(
    view: spillway_view,
    wait: i32,
    buffer: *mut c_void,
    capacity: usize,
    item: *mut spillway_item,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let (item, buffer) = unsafe {
            (pointers::result("item", item)?, pointers::output("buffer", buffer.cast(), capacity)?)
        };
        VIEWS.with(view, |view| {
            let (content, target, bytes) = match view
                .read_record_within(capacity, waiting(wait)?)?
            {
                Item::Record(target, bytes) => (SPILLWAY_CONTENT_RECORD, target.number(), bytes),
                Item::Event(bytes) => (SPILLWAY_CONTENT_EVENT, SPILLWAY_BROADCAST, bytes),
                Item::Pending => (SPILLWAY_CONTENT_PENDING, SPILLWAY_BROADCAST, &[][..]),
                Item::End => (SPILLWAY_CONTENT_END, SPILLWAY_BROADCAST, &[][..]),
            };
            let length = bytes.len();
            *item = spillway_item { content, target, length };
            ensure!(
                length <= capacity,
                BufferTooSmall,
                "the next item has {length} bytes, and the buffer holds {capacity}"
            );
            buffer[..length].copy_from_slice(bytes);
            Ok(())
        })
    })
}

/// Fills `buffer` with whole frames, still encoded, or with one event, and describes that in
/// `*item`. `wait` is a `SPILLWAY_WAIT_` value. All of the buffer may be overwritten.
///
/// Frames need a buffer of the store's frame size, and an event one of its length. A shorter one
/// gives `SPILLWAY_BUFFER_TOO_SMALL`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_view_read_frames(
    view: spillway_view,
    wait: i32,
    buffer: *mut c_void,
    capacity: usize,
    item: *mut spillway_item,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let (item, buffer) = unsafe {
            (pointers::result("item", item)?, pointers::output("buffer", buffer.cast(), capacity)?)
        };
        *item = match VIEWS.with(view, |view| view.read_frames(buffer, waiting(wait)?))? {
            Chunk::Frames(length) => found(SPILLWAY_CONTENT_FRAMES, length),
            Chunk::Event(length) => found(SPILLWAY_CONTENT_EVENT, length),
            Chunk::Pending => found(SPILLWAY_CONTENT_PENDING, 0),
            Chunk::End => found(SPILLWAY_CONTENT_END, 0),
        };
        Ok(())
    })
}

/// Describes in `*item` what `spillway_view_read_frames` will deliver next. `wait` is a
/// `SPILLWAY_WAIT_` value.
///
/// For frames, at least `length` bytes of them come before anything else. An event that is
/// announced can be read without the disk. An end that is only announced does not count as read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_view_peek(
    view: spillway_view,
    wait: i32,
    item: *mut spillway_item,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let item = unsafe { pointers::result("item", item) }?;
        *item = match VIEWS.with(view, |view| view.peek(waiting(wait)?))? {
            Next::Frames(bytes) => {
                found(SPILLWAY_CONTENT_FRAMES, bytes.try_into().unwrap_or(usize::MAX))
            }
            Next::Event(length) => found(SPILLWAY_CONTENT_EVENT, length),
            Next::Pending => found(SPILLWAY_CONTENT_PENDING, 0),
            Next::End => found(SPILLWAY_CONTENT_END, 0),
        };
        Ok(())
    })
}

/// Closes the view, after waiting for a call that is running. If that completes the partition's
/// consumption, its `on_consumed` runs before this returns.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_view_close(view: spillway_view) -> spillway_status {
    enter(|| VIEWS.close(view))
}
