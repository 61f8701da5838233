//! Fills buffers with whole frames, each verified against its place in the file.

use super::cursor::{Cursor, Run};
use super::source::{Source, Stop};
use super::{Chunk, Next};
use crate::error::ensure;
use crate::frame::{Flaw, HEADER_BYTES, Header, Place, verify};

const CUT: Flaw = Flaw::Damage("a frame's length does not fit");

pub(crate) struct Reader {
    pub(crate) cursor: Cursor,
    frame_bytes: usize,
    frames_read: u64,
    /// The verified frame of the event at the cursor, kept for its repeats.
    event: Option<Vec<u8>>,
}

impl Reader {
    pub(crate) fn new(cursor: Cursor, frame_bytes: usize) -> Self {
        Self { cursor, frame_bytes, frames_read: 0, event: None }
    }

    /// Never answers `Pending`: that is a [`Stop::Miss`].
    pub(crate) fn peek(&mut self, source: &mut dyn Source) -> Result<Next, Stop> {
        Ok(match self.cursor.run(source)? {
            None => Next::End,
            Some(run) if run.is_event => {
                Next::Event(self.load_event(&run, source)?.len() - HEADER_BYTES)
            }
            Some(run) => Next::Frames(run.bytes_left()),
        })
    }

    pub(crate) fn read(
        &mut self,
        buffer: &mut [u8],
        source: &mut dyn Source,
    ) -> Result<Chunk, Stop> {
        if let Next::Frames(_) = self.peek(source)? {
            ensure!(
                buffer.len() >= self.frame_bytes,
                BufferTooSmall,
                "frames need a buffer of {} bytes, and this one holds {}",
                self.frame_bytes,
                buffer.len()
            );
        }
        self.read_fitting(buffer, source)
    }

    /// As `read`, but the buffer may be short: `Frames(0)` says that the next frame does not fit.
    pub(crate) fn read_fitting(
        &mut self,
        buffer: &mut [u8],
        source: &mut dyn Source,
    ) -> Result<Chunk, Stop> {
        match self.cursor.run(source)? {
            None => Ok(Chunk::End),
            Some(run) if run.is_event => self.read_event(&run, buffer, source).map(Chunk::Event),
            Some(_) => self.read_frames(buffer, source).map(Chunk::Frames),
        }
    }

    fn load_event(&mut self, run: &Run, source: &mut dyn Source) -> Result<&[u8], Stop> {
        let frame = match self.event.take() {
            Some(frame) => frame,
            None => {
                let mut frame = vec![0; self.frame_bytes.min(run.bytes_left_this_pass() as usize)];
                source.read_all(&mut frame, run.position)?;
                match self.verified_length(&frame, run.position)? {
                    Some(length) if length as u64 == run.bytes_left_this_pass() => frame,
                    _ => return Err(Stop::Flawed(run.position, CUT)),
                }
            }
        };
        Ok(self.event.insert(frame))
    }

    fn read_event(
        &mut self,
        run: &Run,
        buffer: &mut [u8],
        source: &mut dyn Source,
    ) -> Result<usize, Stop> {
        let event = &self.load_event(run, source)?[HEADER_BYTES..];
        let length = event.len();
        ensure!(
            length <= buffer.len(),
            BufferTooSmall,
            "the event has {length} bytes, and the buffer holds {}",
            buffer.len()
        );
        buffer[..length].copy_from_slice(event);
        if run.repeats == 0 {
            self.event = None;
        }
        self.cursor.advance(run.bytes_left_this_pass());
        Ok(length)
    }

    /// Goes on through regions while there is room, since each buffer costs a network message.
    fn read_frames(&mut self, buffer: &mut [u8], source: &mut dyn Source) -> Result<usize, Stop> {
        let (mut filled, mut is_full) = (0, false);
        loop {
            let run = match self.cursor.run(source) {
                Ok(Some(run)) if !run.is_event => run,
                Ok(_) | Err(Stop::Miss) => break,
                Err(failure) => return Err(failure),
            };
            let left = run.bytes_left_this_pass();
            let room = &mut buffer[filled..];
            let wanted = left.min(room.len() as u64) as usize;
            let count = source.read(&mut room[..wanted], run.position)?;
            let whole = self.accept_frames(&mut room[..count], run.position)?;
            // With this much in hand, an honest frame would have been complete.
            if whole < count && (count as u64 == left || count - whole >= self.frame_bytes) {
                return Err(Stop::Flawed(run.position + whole as u64, CUT));
            }
            filled += whole;
            self.cursor.advance(whole as u64);
            if (whole as u64) < left {
                is_full = count == wanted;
                break;
            }
        }
        if filled > 0 || is_full { Ok(filled) } else { Err(Stop::Miss) }
    }

    /// Verifies the whole frames that `bytes` starts with, and numbers them for the decoder.
    fn accept_frames(&mut self, bytes: &mut [u8], offset: u64) -> Result<usize, Stop> {
        let mut done = 0;
        while let Some(length) = self.verified_length(&bytes[done..], offset + done as u64)? {
            let in_file = Place::in_file(self.cursor.partition_id, offset + done as u64);
            in_file.move_to(Place::in_stream(self.frames_read), &mut bytes[done..]);
            self.frames_read += 1;
            done += length;
        }
        Ok(done)
    }

    fn verified_length(&self, bytes: &[u8], offset: u64) -> Result<Option<usize>, Stop> {
        let flawed = |flaw| Stop::Flawed(offset, flaw);
        let Some(header) = Header::of_whole_frame(bytes).map_err(flawed)? else { return Ok(None) };
        let place = Place::in_file(self.cursor.partition_id, offset);
        verify(&bytes[..header.frame_bytes()], place).map_err(flawed)?;
        Ok(Some(header.frame_bytes()))
    }
}
