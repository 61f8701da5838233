//! The layout of a partition's file. `docs/format.md` has the byte map.
//!
//! A file is a header, frames, and a directory in chapters, which a footer leads to.

mod chapter;
mod footer;
mod header;
mod label;
mod numbers;
pub(crate) mod version_1;

#[cfg(feature = "command")]
pub(crate) use chapter::Edges;
pub(crate) use chapter::{
    Chapter, GROUP_SUBPARTITIONS, Region, RegionKind, Row, Table, TableBuilder, Tally,
};
pub(crate) use footer::{FOOTER_BYTES, Footer, chapters_from_bytes, put_chapters};
pub(crate) use header::{FILE_HEADER_BYTES, FILE_MAGIC, FileHeader};
pub(crate) use label::Label;
#[cfg(feature = "jni")]
pub(crate) use numbers::put_varint;
#[cfg(feature = "command")]
pub(crate) use numbers::take_varint;

/// The version of the files that are written. Those of version 1 are still read.
pub(crate) const FILE_VERSION: u32 = 2;
pub(crate) const FILE_EXTENSION: &str = "spill";
/// Marks a freed subpartition. It is several flipped bits away from zero.
pub(crate) const FREED_MARK: u8 = 0xFF;

#[cfg(all(test, not(spillway_loom)))]
mod golden;
