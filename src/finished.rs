//! A partition's file, opened without the store that wrote it.

use crate::error::{Error, Result, ensure};
use crate::partition::View;
use crate::read::{ByteSource, LocalFile, Opened, OpenedReader};
use std::fmt;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// The file of a finished partition, of this version of Spillway or an earlier one.
///
/// It only reads, and needs no store and no threads. Its views read on the calling thread, with
/// [`Wait::ForDisk`](crate::Wait::ForDisk), and may outlive it. They consume nothing.
///
/// ```no_run
/// use spillway::{FinishedFile, Item, Wait};
///
/// let file = FinishedFile::open("0123456789abcdef.spill")?;
/// let mut view = file.open_view(0..file.subpartitions())?;
/// while let item @ (Item::Record(..) | Item::Event(_)) = view.read_record(Wait::ForDisk)? {
///     println!("{item:?}");
/// }
/// # Ok::<(), spillway::Error>(())
/// ```
pub struct FinishedFile(Arc<Opened>);

impl FinishedFile {
    /// Opens the file at `path`. One that is unfinished, or no partition at all, is `Damaged`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let failed = |cause| Error::io("open", path, &cause);
        // Opening a pipe would wait for its other end.
        ensure!(
            path.metadata().map_err(failed)?.is_file(),
            InvalidArgument,
            "cannot open {}: it is no regular file",
            path.display()
        );
        Self::from_source(&path.to_string_lossy(), LocalFile(File::open(path).map_err(failed)?))
    }

    /// Opens a file whose bytes come from `source`. Errors call it by `name`.
    pub fn from_source(name: &str, source: impl ByteSource + 'static) -> Result<Self> {
        Opened::new(name, Box::new(source)).map(Self)
    }

    /// How many subpartitions the partition has.
    pub fn subpartitions(&self) -> u32 {
        self.0.outline.header.subpartitions
    }

    /// Opens a view of some subpartitions. If the `Incremental` policy has freed one, that is
    /// `NotFound`: here, or at the read that finds its frames gone.
    ///
    /// For frames, a buffer of [`MAX_FRAME_BYTES`](crate::limits::MAX_FRAME_BYTES) always fits.
    pub fn open_view(&self, subpartitions: Range<u32>) -> Result<View> {
        OpenedReader::new(self.0.clone(), subpartitions).map(View::of_file)
    }
}

impl fmt::Debug for FinishedFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("FinishedFile").field(&self.0.name).finish()
    }
}
