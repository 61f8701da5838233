//! Files of any bytes, and what must hold for a reader of them.

use spillway::limits::{MAX_FRAME_BYTES, MIN_FRAME_BYTES};
use spillway::{ByteSource, Chunk, Error, ErrorKind, FinishedFile, Next, Wait, fuzzing};
use std::io;

/// A file's bytes, and what is done to each copy that is read from some offset.
pub struct Bytes(pub Vec<u8>, pub fn(&mut [u8], u64));

impl ByteSource for Bytes {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.len() as u64)
    }

    // A read past the end panics: a source is promised that there is none.
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        buffer.copy_from_slice(&self.0[offset as usize..][..buffer.len()]);
        self.1(buffer, offset);
        Ok(())
    }
}

/// Appends a valid check and `body`, and returns the length of both.
pub fn add_item(file: &mut Vec<u8>, body: &[u8]) -> u32 {
    let start = file.len();
    file.extend([0; 4].iter().chain(body));
    fuzzing::stamp_file_item(&mut file[start..], start as u64);
    (file.len() - start) as u32
}

pub fn add_footer(file: &mut Vec<u8>, [chapters, subpartitions, flags, frame_bytes]: [u32; 4]) {
    let id = fuzzing::PARTITION_ID;
    let numbers = [chapters, subpartitions, flags, id as u32, (id >> 32) as u32, frame_bytes, 2];
    add_item(file, &[numbers.map(u32::to_le_bytes).as_flattened(), b"SPILLWAY"].concat());
}

/// A file of one chapter, which lies between `frames` and a valid end.
pub fn with_chapter(subpartitions: u32, frames: &[u8], pieces: &[&[u8]], table: &[u8]) -> Vec<u8> {
    let mut file = fuzzing::file_header(2, subpartitions);
    let start = file.len();
    file.extend(frames);
    fuzzing::stamp_file_frames(&mut file[start..], start as u64);
    let offset = file.len() as u64;
    let pieces_bytes: u32 = pieces.iter().map(|piece| add_item(&mut file, piece)).sum();
    let lengths = [pieces_bytes, add_item(&mut file, table)].map(u32::to_le_bytes);
    add_item(&mut file, &[&offset.to_le_bytes(), lengths.as_flattened()].concat());
    add_footer(&mut file, [1, subpartitions, 0, MIN_FRAME_BYTES as u32]);
    file
}

/// A reader of up to 32 subpartitions comes to an end, or refuses the file.
pub fn read(file: Bytes, first: u32, width: u8) {
    if let Err(error) = read_to_end(file, first, u32::from(width % 32) + 1) {
        use ErrorKind::{Damaged, NotFound, UnsupportedVersion};
        assert!(matches!(error.kind(), Damaged | NotFound | UnsupportedVersion), "{error}");
    }
}

fn read_to_end(file: Bytes, first: u32, width: u32) -> Result<(), Error> {
    // No byte comes more often than once for each subpartition.
    let mut allowance_bytes = file.0.len() * width as usize;
    let file = FinishedFile::from_source("the file", file)?;
    let first = first % file.subpartitions();
    let mut view = file.open_view(first..file.subpartitions().min(first + width))?;
    let mut buffer = [0; MAX_FRAME_BYTES];
    loop {
        let next = view.peek(Wait::ForDisk)?;
        let delivered_bytes = match (next, view.read_frames(&mut buffer, Wait::ForDisk)?) {
            (Next::End, Chunk::End) => return Ok(()),
            (Next::Frames(1..), Chunk::Frames(length @ 1..)) => length,
            (Next::Event(told), Chunk::Event(length)) if told == length => length + 1,
            mismatch => panic!("peek and read disagree: {mismatch:?}"),
        };
        allowance_bytes = allowance_bytes.checked_sub(delivered_bytes).expect("an end");
    }
}
