//! Cuts decoded frames into records, each of which the writer gave a length prefix.

use super::answers::{Chunk, Item};
use crate::error::Result;
use crate::frame::{Decoder, Target};
use std::ops::Range;

const PREFIX_BYTES: usize = size_of::<u32>();

pub(crate) struct Records {
    /// Frames, or one event, as the view delivered them.
    chunk: Box<[u8]>,
    undecoded: Range<usize>,
    event_bytes: Option<usize>,
    decoder: Decoder,
    decoded: Vec<u8>,
    /// Where the next record's prefix starts in `decoded`.
    start: usize,
    /// Of the last frame. The frames of one record all have the same.
    target: Target,
}

impl Records {
    pub(crate) fn new(frame_bytes: usize) -> Self {
        Self {
            chunk: vec![0; frame_bytes].into(),
            undecoded: 0..0,
            event_bytes: None,
            decoder: Decoder::new(),
            decoded: Vec::new(),
            start: 0,
            target: Target::Broadcast,
        }
    }

    /// The next item. One longer than `max_bytes` is shown but stays, for the caller to ask again.
    pub(crate) fn next(
        &mut self,
        max_bytes: usize,
        mut read_frames: impl FnMut(&mut [u8]) -> Result<Chunk>,
    ) -> Result<Item<'_>> {
        loop {
            if let Some(length) = self.event_bytes {
                self.event_bytes.take_if(|_| length <= max_bytes);
                return Ok(Item::Event(&self.chunk[..length]));
            }
            if let Some(record) = self.whole_record() {
                if record.len() <= max_bytes {
                    self.start = record.end;
                }
                return Ok(Item::Record(self.target, &self.decoded[record]));
            }
            if !self.undecoded.is_empty() {
                self.decode_frame()?;
                continue;
            }
            match read_frames(&mut self.chunk)? {
                Chunk::Frames(length) => self.undecoded = 0..length,
                Chunk::Event(length) => self.event_bytes = Some(length),
                Chunk::Pending => return Ok(Item::Pending),
                Chunk::End => return Ok(Item::End),
            }
        }
    }

    fn whole_record(&self) -> Option<Range<usize>> {
        let length = u32::from_be_bytes(*self.decoded[self.start..].first_chunk()?) as usize;
        let start = self.start + PREFIX_BYTES;
        (length <= self.decoded.len() - start).then(|| start..start + length)
    }

    fn decode_frame(&mut self) -> Result<()> {
        if self.start > 0 {
            self.decoded.drain(..std::mem::take(&mut self.start));
            // One huge record must not leave its memory behind.
            self.decoded.shrink_to(4 * self.chunk.len());
        }
        let held = self.decoded.len();
        self.decoded.resize(held + self.chunk.len(), 0);
        let frames = &self.chunk[self.undecoded.clone()];
        let header = self.decoder.decode_one(frames, &mut self.decoded[held..]);
        self.decoded.truncate(held + header.as_ref().map_or(0, |header| header.raw_bytes.into()));
        let header = header?;
        self.undecoded.start += header.frame_bytes();
        self.target = header.target;
        Ok(())
    }
}
