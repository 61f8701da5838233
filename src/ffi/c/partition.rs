//! Partitions and their release.

use super::callback::{adopt, spillway_callback};
use super::pointers::{self, Growable};
use super::status::{enter, spillway_status};
use super::store::spillway_store;
use super::writer::spillway_writer;
use crate::error::ensure;
use crate::ffi::handles::{self, PARTITIONS, STORES};
use crate::ffi::release_policy;
use crate::{PartitionOptions, PartitionState};
use std::ffi::c_char;

/// A handle to a partition: one producer's output, divided into subpartitions.
pub type spillway_partition = u64;

/// The data stays until `spillway_partition_release`.
pub const SPILLWAY_POLICY_SCHEDULER: i32 = 0;
/// When all subpartitions are consumed, the partition releases itself and calls back. One is
/// consumed when its last open view closes, and some view has read it to its end.
pub const SPILLWAY_POLICY_CONSUMED: i32 = 1;
/// As `SPILLWAY_POLICY_CONSUMED`, and each consumed subpartition's disk blocks go back at once, if
/// the file system can punch holes.
pub const SPILLWAY_POLICY_INCREMENTAL: i32 = 2;

/// Readers can tell where a record ends. The store then leaves out the four-byte, big-endian length
/// that it puts before each record, and views deliver frames only.
pub const SPILLWAY_FLAG_SELF_DELIMITING: usize = 1;

/// Its writer has not finished.
pub const SPILLWAY_STATE_WRITING: i32 = 0;
/// All of it can be read.
pub const SPILLWAY_STATE_FINISHED: i32 = 1;
/// Some subpartitions were consumed and freed. The others can be read.
pub const SPILLWAY_STATE_PARTLY_FREED: i32 = 2;
/// Its policy released it.
pub const SPILLWAY_STATE_CONSUMED: i32 = 3;
/// A release call, a failed writer or the store's close released it.
pub const SPILLWAY_STATE_RELEASED: i32 = 4;

/// How to make a partition. Only `size` and `subpartitions` must be set.
#[repr(C)]
pub struct spillway_partition_options {
    /// `sizeof(spillway_partition_options)`.
    pub size: usize,
    /// 1 to 1,048,576.
    pub subpartitions: u32,
    /// A `SPILLWAY_POLICY_` value.
    pub release_policy: i32,
    /// `SPILLWAY_FLAG_` values, joined with `|`.
    pub flags: usize,
}

// SAFETY: it begins with its size, and holds only numbers, with no padding.
unsafe impl Growable for spillway_partition_options {}

/// Makes a partition and its one writer. The caller closes both `*partition` and `*writer`.
///
/// `on_consumed` may be NULL. It is called at most once, after the policy has released the
/// partition, inside the `spillway_view_close` that completed it, and with no lock held. If the
/// scheduler's release comes first, it is destroyed without a call. A failing writer destroys it
/// inside its own call, where a call on that writer gives `SPILLWAY_INVALID_STATE`.
///
/// An option out of range gives `SPILLWAY_INVALID_ARGUMENT`, and too many subpartitions give
/// `SPILLWAY_LIMIT_EXCEEDED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_partition_create(
    store: spillway_store,
    options: *const spillway_partition_options,
    on_consumed: *const spillway_callback,
    partition: *mut spillway_partition,
    writer: *mut spillway_writer,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers, structs and callbacks.
        let (on_consumed, partition, writer, given) = unsafe {
            (
                adopt(on_consumed),
                pointers::result("partition", partition),
                pointers::result("writer", writer),
                pointers::read_growable("options", options),
            )
        };
        let (partition, writer, given) = (partition?, writer?, given?);
        let unknown_flags = given.flags & !SPILLWAY_FLAG_SELF_DELIMITING;
        ensure!(unknown_flags == 0, InvalidArgument, "the flags {unknown_flags:#x} are unknown");
        let mut options = PartitionOptions::new(given.subpartitions)
            .release_policy(release_policy(given.release_policy)?)
            .self_delimiting(given.flags & SPILLWAY_FLAG_SELF_DELIMITING != 0);
        if let Some(callback) = on_consumed {
            options = options.on_consumed(callback);
        }
        (*partition, *writer) =
            handles::insert_partition(STORES.get(store)?.create_partition(options)?)?;
        Ok(())
    })
}

/// The scheduler's release: fails the writer and every view with `SPILLWAY_RELEASED` and the text
/// `cause`, calls the views' listeners, and has the file deleted.
///
/// It works in any state, any number of times. It waits for no reader and no disk, and never calls
/// `on_consumed`. All handles stay the caller's to close.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_partition_release(
    partition: spillway_partition,
    cause: *const c_char,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let cause = unsafe { pointers::text("cause", cause) }?;
        PARTITIONS.get(partition)?.release(&cause.to_string_lossy());
        Ok(())
    })
}

/// Sets `*state` to a `SPILLWAY_STATE_` value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_partition_get_state(
    partition: spillway_partition,
    state: *mut i32,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let state = unsafe { pointers::result("state", state) }?;
        *state = match PARTITIONS.get(partition)?.state() {
            PartitionState::Writing => SPILLWAY_STATE_WRITING,
            PartitionState::Finished => SPILLWAY_STATE_FINISHED,
            PartitionState::PartlyFreed => SPILLWAY_STATE_PARTLY_FREED,
            PartitionState::Consumed => SPILLWAY_STATE_CONSUMED,
            PartitionState::Released => SPILLWAY_STATE_RELEASED,
        };
        Ok(())
    })
}

/// Releases the partition if nothing has yet, and closes its handle. The handles of its writer and
/// its views stay the caller's to close.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_partition_close(partition: spillway_partition) -> spillway_status {
    enter(|| PARTITIONS.close(partition))
}
