//! Turns the frames and events of one channel into a stream's entries.

use super::{
    ENTRY_HEADER_BYTES, EntryHeader, Kind, MAX_PAYLOAD_BYTES, Position, Progress, Sequence,
    TOTALS_BYTES,
};
use crate::error::{Result, ensure};
use crate::frame::{CHECK_BYTES, Header, Place, stamp};
use crate::{Chunk, Next, View, Wait};

/// A view of a local file, or of a copy. It answers `Pending`, and never waits.
pub(crate) trait Frames {
    fn peek(&mut self) -> Result<Next>;

    /// `Frames(0)` says that the next frame does not fit.
    fn read_fitting(&mut self, buffer: &mut [u8]) -> Result<Chunk>;
}

impl Frames for View {
    fn peek(&mut self) -> Result<Next> {
        self.peek(Wait::Never)
    }

    fn read_fitting(&mut self, buffer: &mut [u8]) -> Result<Chunk> {
        self.read_fitting(buffer, Wait::Never)
    }
}

#[cfg(all(test, not(spillway_loom)))]
pub(crate) struct Blocking(pub(crate) View);

#[cfg(all(test, not(spillway_loom)))]
impl Frames for Blocking {
    fn peek(&mut self) -> Result<Next> {
        self.0.peek(Wait::ForDisk)
    }

    fn read_fitting(&mut self, buffer: &mut [u8]) -> Result<Chunk> {
        self.0.read_fitting(buffer, Wait::ForDisk)
    }
}

pub(crate) struct Feed {
    pub(crate) channel: u32,
    pub(super) consumes: bool,
    sequence: Sequence,
    frames: u64,
    /// What comes before this is read, and not sent.
    start: Position,
}

/// Why a feed wrote no more.
pub(crate) enum Halt {
    Full,
    Pending,
    Ended,
}

impl Feed {
    pub(crate) fn new(channel: u32, sequence: Sequence, start: Position) -> Self {
        Self { channel, consumes: false, sequence, frames: 0, start }
    }

    pub(crate) fn write(
        &mut self,
        view: &mut impl Frames,
        entries: &mut Entries<'_>,
    ) -> Result<Halt> {
        loop {
            let next = view.peek()?;
            let least_bytes = match next {
                Next::Pending => return Ok(Halt::Pending),
                Next::Frames(_) => 1,
                Next::Event(bytes) => CHECK_BYTES + bytes,
                Next::End => TOTALS_BYTES,
            };
            let Some(room) = entries.room(least_bytes) else { return Ok(Halt::Full) };
            if next == Next::End {
                ensure!(self.has_started()?, Damaged, "the copy ends before what was read of it");
                let kind = if self.consumes { Kind::EndToConfirm } else { Kind::End };
                room[CHECK_BYTES..TOTALS_BYTES].copy_from_slice(&self.sequence.bytes.to_le_bytes());
                stamp(&mut room[..TOTALS_BYTES], self.sequence.next_place(kind));
                entries.commit(self.channel, kind, TOTALS_BYTES);
                return Ok(Halt::Ended);
            }
            let start = if matches!(next, Next::Event(_)) { CHECK_BYTES } else { 0 };
            match view.read_fitting(&mut room[start..])? {
                Chunk::Frames(0) => return Ok(Halt::Full),
                Chunk::Frames(bytes) => {
                    let skipped_bytes = self.tie_frames(&mut room[..bytes])?;
                    if skipped_bytes == bytes {
                        continue;
                    }
                    if skipped_bytes > 0 {
                        room.copy_within(skipped_bytes..bytes, 0);
                    }
                    entries.commit(self.channel, Kind::Frames, bytes - skipped_bytes);
                    // Asking again would only read the start of a frame that does not fit.
                    if matches!(next, Next::Frames(all) if all > bytes as u64) {
                        return Ok(Halt::Full);
                    }
                }
                Chunk::Event(bytes) => {
                    if self.has_started()? {
                        stamp(&mut room[..start + bytes], self.sequence.next_place(Kind::Event));
                        entries.commit(self.channel, Kind::Event, start + bytes);
                    }
                    self.sequence.count(start + bytes);
                }
                Chunk::Pending | Chunk::End => return Ok(Halt::Pending),
            }
        }
    }

    /// Whether the next item is to be sent. At the seam, both sides must have counted alike.
    fn has_started(&self) -> Result<bool> {
        let now = self.sequence.position();
        ensure!(
            now.items != self.start.items || now == self.start,
            Damaged,
            "the copy has {} bytes before item {}, where the consumer has had {}",
            now.bytes,
            now.items,
            self.start.bytes
        );
        Ok(now.items >= self.start.items)
    }

    /// Returns how many of the bytes come before the start.
    fn tie_frames(&mut self, mut frames: &mut [u8]) -> Result<usize> {
        let mut skipped_bytes = 0;
        while let Ok(Some(header)) = Header::of_whole_frame(frames) {
            skipped_bytes += if self.has_started()? { 0 } else { header.frame_bytes() };
            Place::in_stream(self.frames).move_to(self.sequence.next_place(Kind::Frames), frames);
            self.frames += 1;
            self.sequence.count(header.frame_bytes());
            frames = &mut frames[header.frame_bytes()..];
        }
        Ok(skipped_bytes)
    }
}

/// A buffer that is being filled.
pub(crate) struct Entries<'a> {
    buffer: &'a mut [u8],
    filled: usize,
}

impl<'a> Entries<'a> {
    /// `buffer` must hold a frame and an entry's header.
    pub(crate) fn new(buffer: &'a mut [u8]) -> Self {
        let usable_bytes = buffer.len().min(MAX_PAYLOAD_BYTES);
        Self { buffer: &mut buffer[..usable_bytes], filled: 0 }
    }

    /// Returns how many bytes were written, beside what follows them.
    pub(crate) fn finish(self, progress: Progress) -> Result<(usize, Progress)> {
        ensure!(
            self.filled > 0 || progress != Progress::More,
            BufferTooSmall,
            "the stream's next entry does not fit {} bytes",
            self.buffer.len()
        );
        Ok((self.filled, progress))
    }

    /// All the room for the next entry's payload, if that is at least `least_bytes`.
    pub(super) fn room(&mut self, least_bytes: usize) -> Option<&mut [u8]> {
        let room = self.buffer.get_mut(self.filled + ENTRY_HEADER_BYTES..)?;
        (room.len() >= least_bytes).then_some(room)
    }

    pub(super) fn commit(&mut self, channel: u32, kind: Kind, payload_bytes: usize) {
        let header = EntryHeader { channel, kind, payload_bytes }.to_bytes();
        self.buffer[self.filled..][..ENTRY_HEADER_BYTES].copy_from_slice(&header);
        self.filled += ENTRY_HEADER_BYTES + payload_bytes;
    }
}
