//! Bytes that were fetched from the remote folder, in the read memory or on the disk.

use super::ReadCaches;
use super::buffer::Buffer;
use crate::disk::{Need, PartitionFile, Storage, random_id};
use crate::error::{Result, ensure};
use parking_lot::RwLock;
use std::io::{IoSlice, IoSliceMut, Read};
use std::sync::Arc;

/// It is filled from its start, and then read by any number of threads.
pub(crate) struct Stash {
    capacity: usize,
    content: RwLock<Content>,
}

enum Content {
    Memory { bytes: Buffer, lender: Option<Arc<ReadCaches>> },
    File { file: Arc<PartitionFile>, length: usize },
}

impl Stash {
    /// `None` if the read memory has no room. One that `overdraws` does not count there.
    pub(crate) fn in_memory(
        caches: &Arc<ReadCaches>,
        capacity: usize,
        overdraws: bool,
    ) -> Option<Self> {
        let lender = (!overdraws).then(|| caches.clone());
        (overdraws || caches.ahead.lend(Buffer::memory_for(capacity)))
            .then(|| Self::new(capacity, Content::Memory { bytes: caches.ahead.buffer(), lender }))
    }

    /// `None` if the disk cannot spare that much. Any writer that needs the space takes it, and
    /// all calls then fail.
    pub(crate) fn on_disk(storage: &Arc<Storage>, capacity: usize) -> Option<Self> {
        let file = Arc::new(PartitionFile::new(random_id(), storage.clone(), Need::May));
        file.add_user();
        let stash = Self::new(capacity, Content::File { file: file.clone(), length: 0 });
        let is_claimed = file.claim(capacity as u64).is_ok();
        file.remove_user();
        is_claimed.then(|| file.make_expendable()).and(Some(stash))
    }

    fn new(capacity: usize, content: Content) -> Self {
        Self { capacity, content: RwLock::new(content) }
    }

    pub(crate) fn append(&self, mut more: &[u8]) -> Result<()> {
        let mut content = self.content.write();
        ensure!(content.len() + more.len() <= self.capacity, InvalidArgument, "the stash is full");
        match &mut *content {
            // A slice gives what it has, and never fails.
            Content::Memory { bytes, .. } => _ = more.read_vectored(&mut bytes.grow(more.len())),
            Content::File { file, length } => {
                file.check_room(more.len() as u64)?;
                file.overwrite(&mut [IoSlice::new(more)], *length as u64)?;
                *length += more.len();
            }
        }
        Ok(())
    }

    pub(crate) fn read(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        let content = self.content.read();
        ensure!(offset + buffer.len() <= content.len(), InvalidArgument, "the stash ends earlier");
        match &*content {
            Content::Memory { bytes, .. } => bytes.copy_to(buffer, offset),
            Content::File { file, .. } => {
                file.read(&*file.open()?, &mut [IoSliceMut::new(buffer)], offset as u64)?;
            }
        }
        Ok(())
    }
}

impl Content {
    fn len(&self) -> usize {
        match self {
            Self::Memory { bytes, .. } => bytes.len(),
            Self::File { length, .. } => *length,
        }
    }
}

impl Drop for Stash {
    fn drop(&mut self) {
        match self.content.get_mut() {
            Content::Memory { lender: Some(caches), .. } => {
                caches.ahead.take_back(Buffer::memory_for(self.capacity))
            }
            Content::Memory { lender: None, .. } => {}
            Content::File { file, .. } => file.remove(),
        }
    }
}
