//! A native store for batch shuffles.
//!
//! A [`Store`] holds partitions. A [`Partition`] is written once through its [`Writer`], read any
//! number of times through [`View`]s, and then released: by [`Partition::release`], which waits for
//! nobody, or by its [`ReleasePolicy`] once every subpartition has been read. A [`FinishedFile`]
//! reads a partition's file without its store.
//!
//! ```
//! use spillway::{Item, PartitionOptions, Store, StoreOptions, Target, Wait};
//!
//! # let directory = tempfile::tempdir().unwrap();
//! let store = Store::open(StoreOptions::new([directory.path()]))?;
//! let (partition, mut writer) = store.create_partition(PartitionOptions::new(2))?;
//! writer.write(Target::Subpartition(1), b"hello")?;
//! writer.finish()?;
//!
//! let mut view = partition.open_view(1..2, None)?;
//! assert_eq!(view.read_record(Wait::ForDisk)?, Item::Record(Target::Subpartition(1), b"hello"));
//! assert_eq!(view.read_record(Wait::ForDisk)?, Item::End);
//! partition.release("the job is done");
//! # Ok::<(), spillway::Error>(())
//! ```

#[cfg(feature = "command")]
#[doc(hidden)]
pub mod cli;
mod disk;
mod error;
#[cfg(any(feature = "c-api", feature = "jni"))]
mod ffi;
mod finished;
mod frame;
#[cfg(fuzzing)]
pub mod fuzzing;
mod layout;
pub mod limits;
mod partition;
mod read;
#[cfg(feature = "command")]
mod remote;
mod stats;
mod store;
#[cfg(feature = "jni")]
mod stream;
mod sync;
#[cfg(test)]
mod tests;
mod write;

pub use disk::ReadMode;
pub use error::{Error, ErrorKind, Result};
pub use finished::FinishedFile;
pub use frame::{Codec, Decoded, Decoder, Target, cpu_path};
pub use partition::{
    Listener, Partition, PartitionOptions, PartitionState, ReleasePolicy, View, Wait, Writer,
};
pub use read::{ByteSource, Chunk, Item, Next};
pub use stats::Stats;
pub use store::{Store, StoreOptions};
pub use write::BatchEntry;

/// The version of this library.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
