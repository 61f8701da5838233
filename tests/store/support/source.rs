//! A file's bytes in memory, as an object store's client would have them.

use spillway::{ByteSource, FinishedFile, Result};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

#[derive(Clone)]
pub struct Memory {
    bytes: Arc<[u8]>,
    reads: Arc<AtomicUsize>,
    /// Reads fail from this one on.
    pub failing_from: usize,
}

impl Memory {
    pub fn new(bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), reads: Arc::default(), failing_from: usize::MAX }
    }

    pub fn open(&self) -> Result<FinishedFile> {
        FinishedFile::from_source("bucket/key", self.clone())
    }

    /// The reads since this was last asked.
    pub fn take_reads(&self) -> usize {
        self.reads.swap(0, SeqCst)
    }
}

impl ByteSource for Memory {
    fn size(&self) -> io::Result<u64> {
        Ok(self.bytes.len() as u64)
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if self.reads.fetch_add(1, SeqCst) >= self.failing_from {
            return Err(io::Error::other("the network is down"));
        }
        buffer.copy_from_slice(&self.bytes[offset as usize..][..buffer.len()]);
        Ok(())
    }
}
