//! A partition: its lifecycle joined to its file, its writer and its views.

mod lifecycle;
mod options;
mod punch;
mod shared;
mod view;
mod writer;

pub use lifecycle::{Listener, PartitionState, ReleasePolicy};
pub use options::PartitionOptions;
pub(crate) use shared::Registry;
pub use view::{View, Wait};
pub use writer::Writer;

use crate::disk::Storage;
use crate::error::{Result, ensure};
use crate::read::ReadCaches;
use crate::write::{Encoding, PageSource};
use shared::Shared;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// One producer's output. Dropping it releases it.
pub struct Partition {
    shared: Arc<Shared>,
}

impl Partition {
    pub(crate) fn create(
        options: PartitionOptions,
        mut encoding: Encoding,
        pages: Box<dyn PageSource>,
        storage: &Arc<Storage>,
        caches: &Arc<ReadCaches>,
        registry: &Arc<Registry>,
    ) -> Result<(Self, Writer)> {
        let label = options.label.clone();
        encoding.codec = options.codec.unwrap_or(encoding.codec);
        let shared = Shared::create(options, encoding.frame_bytes, storage, caches, registry)?;
        let writer = Writer::new(shared.clone(), label.as_ref(), encoding, pages);
        Ok((Self { shared }, writer))
    }

    /// Opens a view of some subpartitions of the finished partition. This never waits for the disk.
    ///
    /// Reads with [`Wait::Never`] need a listener, or else must poll.
    pub fn open_view(&self, subpartitions: Range<u32>, listener: Option<Listener>) -> Result<View> {
        let file = &self.shared.file;
        ensure!(
            !file.is_given_up(),
            NotFound,
            "partition {:016x} is in the remote folder alone",
            file.id
        );
        View::open(self.shared.clone(), subpartitions, listener)
    }

    /// The scheduler's release: fails the writer and every view with `cause`, calls the views'
    /// listeners, and has the file deleted.
    ///
    /// It works from any thread, in any state, any number of times. It waits for no reader and no
    /// disk, and never fires the consumed callback.
    pub fn release(&self, cause: &str) {
        self.shared.release(cause);
    }

    #[cfg(feature = "jni")]
    pub(crate) fn file(&self) -> &Arc<crate::disk::PartitionFile> {
        &self.shared.file
    }

    #[cfg(feature = "jni")]
    pub(crate) fn mirror(&self) -> Option<&dyn crate::write::Mirror> {
        self.shared.mirror.as_deref()
    }

    /// In the order of `TaskPartitions.Sizes`.
    #[cfg(feature = "jni")]
    pub(crate) fn sizes(&self) -> [u64; 8] {
        use crate::remote::Upload;
        let shared::Encoded { raw_bytes, stored_bytes, lz4_bytes } = &self.shared.encoded;
        let file = self.file();
        let upload = Upload::of(self);
        [
            raw_bytes.get(),
            stored_bytes.get(),
            lz4_bytes.get(),
            file.bytes(),
            file.refused_bytes(),
            upload.map_or(0, Upload::waited_nanos),
            upload.map_or(0, Upload::copied_bytes),
            upload.map_or(0, Upload::requests),
        ]
    }

    /// Where the partition is in its life.
    pub fn state(&self) -> PartitionState {
        self.shared.lifecycle.state()
    }

    #[cfg(test)]
    pub(crate) fn forget_directory(&self) {
        self.shared.finished().directory.forget();
    }
}

impl Drop for Partition {
    fn drop(&mut self) {
        self.release("its owner closed it");
    }
}

impl fmt::Debug for Partition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Partition({:016x}, {:?})", self.shared.file.id, self.state())
    }
}
