//! The tables and pieces of directories that were used last, checked, within a fixed size.

use crate::layout::Table;
use crate::sync::Mutex;
use lru::LruCache;
use std::sync::Arc;

/// Holds the whole directories of about 1,800 partitions that each have one region of 1,000
/// subpartitions.
const CAPACITY_BYTES: usize = 8 << 20;
/// What the map and the allocator add to an entry.
const OVERHEAD_BYTES: usize = 160;

/// A partition's id, and an offset in its file.
type Key = (u64, u64);

#[derive(Clone)]
pub(super) enum Entry {
    Table(Arc<Table>),
    Piece(Arc<[u8]>),
}

impl Entry {
    fn memory_bytes(&self) -> usize {
        OVERHEAD_BYTES
            + match self {
                Self::Table(table) => table.memory_bytes(),
                Self::Piece(piece) => piece.len(),
            }
    }
}

pub(crate) struct DirectoryCache {
    state: Mutex<State>,
}

struct State {
    entries: LruCache<Key, Entry>,
    used_bytes: usize,
}

impl DirectoryCache {
    pub(crate) fn new() -> Arc<Self> {
        let state = State { entries: LruCache::unbounded(), used_bytes: 0 };
        Arc::new(Self { state: Mutex::new(state) })
    }

    pub(super) fn get(&self, key: Key) -> Option<Entry> {
        self.state.lock().entries.get(&key).cloned()
    }

    pub(super) fn put(&self, key: Key, entry: Entry) {
        let state = &mut *self.state.lock();
        state.used_bytes += entry.memory_bytes();
        state.used_bytes -= state.entries.put(key, entry).map_or(0, |old| old.memory_bytes());
        while state.used_bytes > CAPACITY_BYTES
            && let Some((_, oldest)) = state.entries.pop_lru()
        {
            state.used_bytes -= oldest.memory_bytes();
        }
    }

    pub(super) fn remove(&self, key: Key) {
        let state = &mut *self.state.lock();
        state.used_bytes -= state.entries.pop(&key).map_or(0, |old| old.memory_bytes());
    }
}
