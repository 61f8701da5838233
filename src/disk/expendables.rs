//! The files that can be fetched from the remote folder again, in the order in which they go.

use super::PartitionFile;
// Not the lock of `sync`: no race hangs on this one, and loom would try every order of it.
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// Whether it is a partition's own file, and when it was added.
pub(super) type Rank = (bool, u64);

#[derive(Default)]
pub(super) struct Expendables(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each with the number of its directory.
    files: BTreeMap<Rank, (usize, Weak<PartitionFile>)>,
    added: u64,
}

impl Expendables {
    pub(super) fn add(&self, file: &Arc<PartitionFile>, is_partition: bool) -> Rank {
        let mut state = self.0.lock();
        state.added += 1;
        let rank = (is_partition, state.added);
        state.files.insert(rank, (file.directory_number(), Arc::downgrade(file)));
        rank
    }

    pub(super) fn forget(&self, rank: Rank) {
        self.0.lock().files.remove(&rank);
    }

    /// The next to go, of one directory or of any.
    pub(super) fn take(&self, directory: Option<usize>) -> Option<Arc<PartitionFile>> {
        let files = &mut self.0.lock().files;
        loop {
            let mut all = files.iter();
            let (&rank, _) = all.find(|(_, (own, _))| directory.is_none_or(|only| only == *own))?;
            if let Some(file) = files.remove(&rank)?.1.upgrade() {
                return Some(file);
            }
        }
    }
}
