//! The three things that a store's files draw on: directories, descriptors and the quota.

use super::Disk;
use super::descriptors::Descriptors;
use super::directories::Directories;
use super::expendables::Expendables;
use crate::error::Result;
use crate::stats::Counters;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) struct Storage {
    pub(crate) directories: Directories,
    pub(super) descriptors: Descriptors,
    pub(super) quota_bytes: u64,
    pub(super) expendables: Expendables,
    pub(crate) counters: Arc<Counters>,
}

impl Storage {
    pub(crate) fn open(
        disk: Box<dyn Disk>,
        roots: &[PathBuf],
        quota_bytes: Option<u64>,
    ) -> Result<Arc<Self>> {
        let (disk, counters) = (disk.into(), Arc::default());
        Ok(Arc::new(Self {
            directories: Directories::open(&disk, roots, &counters)?,
            descriptors: Descriptors::new(disk, counters.clone()),
            quota_bytes: quota_bytes.unwrap_or(u64::MAX),
            expendables: Expendables::default(),
            counters,
        }))
    }

    pub(crate) fn close(&self) {
        self.directories.close();
    }
}
