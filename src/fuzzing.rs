//! The internals that the targets in `fuzz/` need. Only `cargo fuzz` compiles this.

use crate::disk::OsDisk;
use crate::frame::{Flaw, Header, Place, stamp};
use crate::layout::{INDEX_ENTRY_BYTES, REGION_HEADER_BYTES};
use crate::read::{Cursor, Reader, Source, Stop};
use crate::{Chunk, Next, Store, StoreOptions};
use std::ops::Range;

pub use crate::frame::pack::{Routine, bound};

const PARTITION_ID: u64 = 7;

/// A store whose clean-up runs only in [`Store::wait_for_cleanup`], so that runs repeat exactly.
pub fn store_without_threads(options: &StoreOptions) -> Store {
    let disk = Box::new(OsDisk::new(options.read_mode));
    Store::open_without_threads(disk, options).expect("a usable directory")
}

/// Gives the frames that `bytes` starts with the checksums of a view's first frames.
pub fn stamp_stream(bytes: &mut [u8]) {
    stamp_frames(bytes, |number, _| Place::in_stream(number));
}

fn stamp_frames(bytes: &mut [u8], place_of: impl Fn(u64, u64) -> Place) {
    let (mut number, mut start) = (0, 0);
    while let Ok(Some(header)) = Header::of_whole_frame(&bytes[start..]) {
        stamp(&mut bytes[start..][..header.frame_bytes()], place_of(number, start as u64));
        number += 1;
        start += header.frame_bytes();
    }
}

/// A view's reader over any bytes, whose end region is taken to follow them.
pub struct FileReader<'a> {
    reader: Reader,
    file: Bytes<'a>,
}

struct Bytes<'a> {
    bytes: &'a [u8],
    valid_checksums: bool,
}

impl<'a> FileReader<'a> {
    /// With `valid_checksums`, whatever is read has the checksum that is right for its place.
    pub fn new(
        bytes: &'a [u8],
        subpartitions: Range<u32>,
        frame_bytes: usize,
        valid_checksums: bool,
    ) -> Self {
        let cursor = Cursor::new(PARTITION_ID, subpartitions, bytes.len() as u64);
        Self { reader: Reader::new(cursor, frame_bytes), file: Bytes { bytes, valid_checksums } }
    }

    /// `None` if the file is refused.
    pub fn peek(&mut self) -> Option<Next> {
        unless_flawed(self.reader.peek(&mut self.file))
    }

    /// `None` if the file is refused.
    pub fn read(&mut self, buffer: &mut [u8]) -> Option<Chunk> {
        unless_flawed(self.reader.read(buffer, &mut self.file))
    }
}

fn unless_flawed<T>(result: Result<T, Stop>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(Stop::Flawed(..)) => None,
        // A view would answer a miss with `Pending`, again and again.
        Err(other) => panic!("neither data nor damage: {other:?}"),
    }
}

impl Source for Bytes<'_> {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        let found = self.bytes.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(found.ok_or(Stop::Flawed(offset, Flaw::Damage("cut short")))?);
        if self.valid_checksums {
            let place = |start| Place::in_file(PARTITION_ID, offset + start);
            match buffer.len() {
                REGION_HEADER_BYTES | INDEX_ENTRY_BYTES => stamp(buffer, place(0)),
                _ => stamp_frames(buffer, |_, start| place(start)),
            }
        }
        Ok(buffer.len())
    }
}
