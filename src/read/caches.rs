//! What a store keeps in memory for its views. Either part can lose anything at any time.

use super::ahead::ReadAhead;
use super::directory_cache::DirectoryCache;
use crate::disk::Storage;
use std::sync::Arc;

pub(crate) struct ReadCaches {
    /// Frames, for views that must not wait.
    pub(crate) ahead: ReadAhead,
    pub(crate) directories: Arc<DirectoryCache>,
}

impl ReadCaches {
    pub(crate) fn new(storage: &Storage, ahead_bytes: usize, frame_bytes: usize) -> Arc<Self> {
        let ahead = ReadAhead::new(storage, ahead_bytes, frame_bytes);
        Arc::new(Self { ahead, directories: DirectoryCache::new() })
    }
}
