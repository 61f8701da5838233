//! Fills buffers with whole frames, each verified against its place in the file.

use super::answers::{Chunk, Next};
use super::cursor::{Cursor, Step};
use super::source::{Source, Stop};
use crate::error::ensure;
use crate::frame::{Flaw, Header, Place, verify};
use crate::layout::Tally;

const CUT: Flaw = Flaw::Damage("a frame's length does not fit");

pub(crate) struct Reader {
    pub(crate) cursor: Cursor,
    frame_bytes: usize,
    frames_read: u64,
}

impl Reader {
    pub(crate) fn new(cursor: Cursor, frame_bytes: usize) -> Self {
        Self { cursor, frame_bytes, frames_read: 0 }
    }

    pub(crate) fn frame_bytes(&self) -> usize {
        self.frame_bytes
    }

    /// Never answers `Pending`: that is a [`Stop::Miss`].
    pub(crate) fn peek(&mut self, source: &mut dyn Source) -> Result<Next, Stop> {
        Ok(match self.cursor.step(source)? {
            Step::Frames(run) => Next::Frames(run.bytes_left()),
            Step::Event(event) => Next::Event(event.len()),
            Step::End => Next::End,
        })
    }

    pub(crate) fn read(
        &mut self,
        buffer: &mut [u8],
        source: &mut dyn Source,
    ) -> Result<Chunk, Stop> {
        ensure!(
            buffer.len() >= self.frame_bytes || !matches!(self.peek(source)?, Next::Frames(_)),
            BufferTooSmall,
            "frames need a buffer of {} bytes, and this one holds {}",
            self.frame_bytes,
            buffer.len()
        );
        self.read_fitting(buffer, source)
    }

    /// As `read`, but the buffer may be short: `Frames(0)` says that the next frame does not fit.
    pub(crate) fn read_fitting(
        &mut self,
        buffer: &mut [u8],
        source: &mut dyn Source,
    ) -> Result<Chunk, Stop> {
        match self.cursor.step(source)? {
            Step::Frames(_) => self.read_frames(buffer, source).map(Chunk::Frames),
            Step::Event(event) => {
                let length = event.len();
                ensure!(
                    length <= buffer.len(),
                    BufferTooSmall,
                    "the event has {length} bytes, and the buffer holds {}",
                    buffer.len()
                );
                buffer[..length].copy_from_slice(event);
                self.cursor.end_pass();
                Ok(Chunk::Event(length))
            }
            Step::End => Ok(Chunk::End),
        }
    }

    /// Goes on through regions while there is room, since each buffer costs a network message.
    fn read_frames(&mut self, buffer: &mut [u8], source: &mut dyn Source) -> Result<usize, Stop> {
        let (mut filled, mut is_full) = (0, false);
        loop {
            let run = match self.cursor.step(source) {
                Ok(Step::Frames(run)) => run,
                Ok(_) | Err(Stop::Miss) => break,
                Err(failure) => return Err(failure),
            };
            let left = run.bytes_left_this_pass();
            let room = &mut buffer[filled..];
            if run.is_at_last_frame && left > room.len() as u64 && left <= self.frame_bytes as u64 {
                // That frame's length is known without a read.
                is_full = true;
                break;
            }
            let wanted = left.min(room.len() as u64) as usize;
            let count = match source.read(&mut room[..wanted], run.position) {
                // The cursor has passed the frames that are in the buffer, so they must go out.
                Err(Stop::Miss) => 0,
                other => other?,
            };
            let accepted = self.accept_frames(&mut room[..count], run.position)?;
            let whole = accepted.bytes as usize;
            // With this much in hand, an honest frame would have been complete.
            if whole < count && (count as u64 == left || count - whole >= self.frame_bytes) {
                return Err(Stop::Flawed(run.position + whole as u64, CUT));
            }
            filled += whole;
            self.cursor.pass_frames(accepted)?;
            if (whole as u64) < left {
                is_full = count == wanted;
                break;
            }
        }
        if filled > 0 || is_full { Ok(filled) } else { Err(Stop::Miss) }
    }

    /// Verifies the whole frames that `bytes` starts with, and numbers them for the decoder.
    fn accept_frames(&mut self, mut bytes: &mut [u8], offset: u64) -> Result<Tally, Stop> {
        let mut accepted = Tally::default();
        loop {
            let offset = offset + u64::from(accepted.bytes);
            let flawed = |flaw| Stop::Flawed(offset, flaw);
            let Some(header) = Header::of_whole_frame(bytes).map_err(flawed)? else {
                return Ok(accepted);
            };
            let frame;
            (frame, bytes) = bytes.split_at_mut(header.frame_bytes());
            let in_file = Place::in_file(self.cursor.partition_id(), offset);
            verify(frame, in_file).map_err(flawed)?;
            in_file.move_to(Place::in_stream(self.frames_read), frame);
            self.frames_read += 1;
            accepted.bytes += frame.len() as u32;
            accepted.frames += 1;
        }
    }
}
