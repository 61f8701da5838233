//! From a file to verified frames: the directory, the cursor, the reader, and read-ahead for what
//! is not cached.

mod ahead;
mod answers;
mod buffer;
mod caches;
mod chain;
mod chapters;
mod cursor;
mod directory;
mod directory_cache;
mod extent;
mod opened;
mod outline;
mod outside;
mod reader;
mod records;
mod source;
mod window;

pub(crate) use ahead::{Ahead, Pace, Request};
pub use answers::{Chunk, Item, Next};
#[cfg(feature = "jni")]
pub(crate) use buffer::{BLOCK_BYTES, Buffer};
pub(crate) use caches::ReadCaches;
pub(crate) use cursor::Cursor;
pub(crate) use directory::Directory;
pub(crate) use extent::{Bookmark, Content, Empties};
pub(crate) use opened::{Opened, OpenedReader};
pub use outside::ByteSource;
pub(crate) use outside::LocalFile;
pub(crate) use reader::Reader;
pub(crate) use records::Records;
pub(crate) use source::{Blocking, Source, Stop};
pub(crate) use window::Cached;
#[cfg(feature = "command")]
pub(crate) use {
    chapters::EdgeScan,
    cursor::MISCOUNTED,
    directory_cache::DirectoryCache,
    extent::Found,
    outline::{Outline, describe, read_header},
    outside::{CUT_SHORT, Outside},
};
