//! The internals that the targets in `fuzz/` need. Only `cargo fuzz` compiles this.

use crate::disk::OsDisk;
use crate::frame::{Header, Place, stamp};
use crate::layout::FileHeader;
use crate::{Store, StoreOptions};

pub use crate::frame::crosscheck::{
    compress_with_all, decode_with_all, decompress_with_all, round_trip_with_all,
};
pub use crate::frame::{Routine, pack::bound};
#[cfg(feature = "jni")]
pub use crate::remote::fuzzing::StoredCopy;

/// The id that the checksums of files are made for.
pub const PARTITION_ID: u64 = 7;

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

/// Gives the frames that `bytes` starts with their checksums in a file, from `offset` on.
pub fn stamp_file_frames(bytes: &mut [u8], offset: u64) {
    stamp_frames(bytes, |_, start| Place::in_file(PARTITION_ID, offset + start));
}

/// Gives any other item of a file the checksum that is right at `offset`.
pub fn stamp_file_item(item: &mut [u8], offset: u64) {
    stamp(item, Place::in_file(PARTITION_ID, offset));
}

/// The first bytes of a file of any version.
pub fn file_header(version: u32, subpartitions: u32) -> Vec<u8> {
    let header = FileHeader { partition_id: PARTITION_ID, subpartitions, self_delimiting: false };
    header.to_bytes(version, 0).into()
}
