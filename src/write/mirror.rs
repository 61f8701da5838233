//! What a partition with a copy elsewhere tells that copy.

use crate::disk::PartitionFile;
use crate::error::Result;
use crate::layout::{Label, Region, Tally};
use std::any::Any;
use std::io::IoSlice;
use std::sync::Arc;

/// Stands between a writer and its file, which may go at any write.
pub(crate) trait Mirror: Any + Send + Sync {
    /// Appends to the file, or else to the copy alone. This may wait for the copy.
    fn write(&self, buffers: &[IoSlice<'_>], offset: u64) -> Result<()>;

    /// Notes a region that has been written, with the extent of each subpartition of its span.
    fn add_region(&self, region: &Region, extents: &[Tally]) -> Result<()>;

    /// The file is whole, and has this length.
    fn finish(&self, end: u64) -> Result<()>;

    /// Whether the file has gone, and the copy alone gets what is written.
    fn has_overflowed(&self) -> bool;

    /// Whether the copy has yet to be made from the file, which consumption must then leave alone.
    #[cfg_attr(not(feature = "jni"), expect(dead_code))]
    fn needs_the_file(&self) -> bool;

    /// The partition has been released. This waits for nothing.
    fn release(&self);
}

/// Makes the mirror of a new file.
pub(crate) type MakeMirror =
    Box<dyn FnOnce(Arc<PartitionFile>, u32, Option<Label>) -> Result<Arc<dyn Mirror>> + Send>;
