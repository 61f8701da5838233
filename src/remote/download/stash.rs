//! Bytes that were fetched from the remote folder, in the read memory or on the disk.

use crate::disk::{Need, PartitionFile, Storage, random_id};
use crate::error::Result;
use crate::read::{BLOCK_BYTES, Buffer, ReadCaches};
use crate::remote::format::PAGE_BYTES;
use crate::remote::queue::Fault;
use std::io::{IoSlice, IoSliceMut};
use std::sync::Arc;

const _: () = assert!(PAGE_BYTES == BLOCK_BYTES, "a page is decrypted in a block of memory");
/// What is appended at a time.
const CHUNK_BYTES: usize = 16 * PAGE_BYTES;

/// It is filled from its start, and then read by any number of threads.
pub(super) struct Stash {
    capacity: usize,
    content: Content,
}

enum Content {
    Memory { bytes: Buffer, lender: Option<Arc<ReadCaches>> },
    File { file: Arc<PartitionFile>, length: usize },
}

impl Stash {
    /// `None` if the read memory has no room.
    pub(super) fn in_memory(caches: &Arc<ReadCaches>, capacity: usize) -> Option<Self> {
        caches.ahead.lend(Buffer::memory_for(capacity)).then(|| {
            let content =
                Content::Memory { bytes: caches.ahead.buffer(), lender: Some(caches.clone()) };
            Self { capacity, content }
        })
    }

    /// It does not count in the read memory.
    pub(super) fn overdrawn(caches: &ReadCaches, capacity: usize) -> Self {
        Self { capacity, content: Content::Memory { bytes: caches.ahead.buffer(), lender: None } }
    }

    /// `None` if the disk cannot spare that much. Any writer that needs the space takes it, and
    /// all calls then fail.
    pub(super) fn on_disk(storage: &Arc<Storage>, capacity: usize) -> Option<Self> {
        let file = Arc::new(PartitionFile::new(random_id(), storage.clone(), Need::May));
        file.add_user();
        let stash = Self { capacity, content: Content::File { file: file.clone(), length: 0 } };
        let is_claimed = file.claim(capacity as u64, Need::May).is_ok();
        file.remove_user();
        is_claimed.then(|| file.make_expendable()).and(Some(stash))
    }

    pub(super) fn len(&self) -> usize {
        match &self.content {
            Content::Memory { bytes, .. } => bytes.len(),
            Content::File { length, .. } => *length,
        }
    }

    pub(super) fn is_on_disk(&self) -> bool {
        matches!(self.content, Content::File { .. })
    }

    /// Has `read_page` fill the rest, page by page. After its failure, another call goes on from
    /// [`len`](Self::len). A failure of the disk is `Dropped`.
    pub(super) fn fill(
        &mut self,
        mut read_page: impl FnMut(&mut [u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut chunk = Vec::new();
        while self.len() < self.capacity {
            let count = CHUNK_BYTES.min(self.capacity - self.len());
            match &mut self.content {
                Content::Memory { bytes, .. } => {
                    let read = bytes.grow(count).iter_mut().try_for_each(|page| read_page(page));
                    read.inspect_err(|_| bytes.shrink_by(count))?;
                }
                Content::File { file, length } => {
                    chunk.resize(count, 0);
                    chunk.chunks_mut(PAGE_BYTES).try_for_each(&mut read_page)?;
                    file.check_room(count as u64)
                        .and_then(|()| file.overwrite(&mut [IoSlice::new(&chunk)], *length as u64))
                        .map_err(|_| Fault::Dropped)?;
                    *length += count;
                }
            }
        }
        Ok(())
    }

    /// Returns how much is to be had without waiting. The bytes must lie within the length.
    pub(super) fn read_cached(&self, buffer: &mut [u8], offset: usize) -> usize {
        match &self.content {
            Content::Memory { .. } => self.read(buffer, offset).map_or(0, |()| buffer.len()),
            Content::File { file, .. } => file
                .if_open()
                .and_then(|open| open.read_cached_at(buffer, offset as u64).ok())
                .unwrap_or(0),
        }
    }

    /// The same, but this waits for the disk, and fills all of the buffer.
    pub(super) fn read(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        match &self.content {
            Content::Memory { bytes, .. } => bytes.copy_to(buffer, offset),
            Content::File { file, .. } => {
                file.read(&*file.open()?, &mut [IoSliceMut::new(buffer)], offset as u64)?;
            }
        }
        Ok(())
    }
}

impl Drop for Stash {
    fn drop(&mut self) {
        match &self.content {
            Content::Memory { lender: Some(caches), .. } => {
                caches.ahead.take_back(Buffer::memory_for(self.capacity))
            }
            Content::Memory { lender: None, .. } => {}
            Content::File { file, .. } => file.remove(),
        }
    }
}
