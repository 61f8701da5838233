//! Many views in one stream of buffers, for a consumer with hundreds of producers on one host.
//!
//! A buffer holds whole entries, each for one of the consumer's channels. A channel's frames,
//! events and closing totals are numbered in one sequence, and their checks are tied to that
//! number, to the partition and to the range. `docs/format.md` has the byte map.

mod feed;
mod receiver;
mod sender;
#[cfg(all(test, not(spillway_loom)))]
mod tests;

#[cfg(all(test, not(spillway_loom)))]
pub(crate) use feed::Blocking;
pub(crate) use feed::{Entries, Feed, Frames, Halt};
pub(crate) use receiver::{Receiver, Route};
pub(crate) use sender::{Input, Progress, Sender};

use crate::frame::{CHECK_BYTES, Place};
use std::ops::Range;

pub(crate) const ENTRY_HEADER_BYTES: usize = 8;
/// A check, and the count of bytes that the channel's frames and events had.
const TOTALS_BYTES: usize = CHECK_BYTES + 8;
const MAX_PAYLOAD_BYTES: usize = (1 << 24) - 1;
/// Fits the smallest buffer, which holds a frame of 1 KiB.
const MAX_MESSAGE_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
enum Kind {
    Frames = 1,
    Event = 2,
    End = 3,
    /// An end, after which the sender keeps the view until the receiver confirms it.
    EndToConfirm = 4,
    /// The data is not there: it was freed by consumption, or the sender knows no such partition.
    NotFound = 5,
    Released = 6,
    Failed = 7,
    /// The data is in the remote folder, and no longer with the sender.
    Elsewhere = 8,
}

#[derive(Clone, Copy, Debug)]
struct EntryHeader {
    channel: u32,
    kind: Kind,
    payload_bytes: usize,
}

impl EntryHeader {
    fn to_bytes(self) -> [u8; ENTRY_HEADER_BYTES] {
        let rest = (self.payload_bytes as u64) << 8 | self.kind as u64;
        (rest << 32 | u64::from(self.channel)).to_le_bytes()
    }

    fn parse(bytes: [u8; ENTRY_HEADER_BYTES]) -> Option<Self> {
        use Kind::*;
        let kinds = [Frames, Event, End, EndToConfirm, NotFound, Released, Failed, Elsewhere];
        let all = u64::from_le_bytes(bytes);
        let kind = *kinds.get(usize::from(bytes[4]).checked_sub(1)?)?;
        Some(Self { channel: all as u32, kind, payload_bytes: (all >> 40) as usize })
    }
}

/// How much of a channel a consumer has had. Another sender can go on from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) items: u64,
    pub(crate) bytes: u64,
}

/// How far one channel has come. Both ends count alike.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sequence {
    key: u64,
    items: u64,
    bytes: u64,
}

impl Sequence {
    /// `tag` is the name that both ends have for the partition.
    pub(crate) fn new(tag: u64, subpartitions: &Range<u32>) -> Self {
        let range = u64::from(subpartitions.start) << 32 | u64::from(subpartitions.end);
        // Tags may differ in the same few bits as ranges do, and must not cancel them.
        let key = tag.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ range;
        Self { key, items: 0, bytes: 0 }
    }

    pub(crate) fn position(&self) -> Position {
        Position { items: self.items, bytes: self.bytes }
    }

    fn next_place(&self, kind: Kind) -> Place {
        Place::in_file(self.key, (kind as u64) << 56 | self.items)
    }

    fn count(&mut self, item_bytes: usize) {
        self.items += 1;
        self.bytes += item_bytes as u64;
    }
}
