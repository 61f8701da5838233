//! What a TaskManager's gates share: opened copies, and blocks of their bytes.
//!
//! A block stays until its room is needed. Those that were read to their end go first, and then
//! the least recently used. All of a result goes soon after its last gate has closed.

use super::open::OpenCopy;
use super::slot::{Claim, Gate, Slot, Value};
use super::stash::Stash;
use crate::Store;
use crate::disk::Storage;
use crate::read::ReadCaches;
use crate::remote::format::PAGE_BYTES;
use lru::LruCache;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// An opened copy takes about 1.5 KiB, and 48 bytes for each of its parts.
const MAX_OPEN_COPIES: usize = 8192;
const MAX_BLOCKS_ON_DISK: usize = 8192;
/// How long what is known of a result waits for its next consumer.
const LINGER: Duration = Duration::from_secs(2);

/// A copy's id, and the start and the end of a block in it.
pub(super) type BlockKey = (u64, u64, u64);

pub(crate) struct Cache {
    storage: Arc<Storage>,
    pub(super) memory: Arc<ReadCaches>,
    /// The most that all blocks in memory may hold.
    pub(crate) memory_bytes: u64,
    state: Mutex<State>,
}

struct State {
    /// By their ids. The copies and the blocks each name their result.
    results: BTreeMap<u64, Readers>,
    copies: LruCache<u64, (u64, Arc<Slot<OpenCopy>>)>,
    blocks: BTreeMap<BlockKey, (u64, Arc<Slot<Stash>>)>,
    /// The blocks in memory. One that neighbours will want has the time of its last claim.
    order: LruCache<BlockKey, Option<Duration>>,
}

#[derive(Default)]
struct Readers {
    gates: Vec<Arc<Gate>>,
    /// The most inputs that any of them has.
    inputs: u64,
    left_at: Duration,
}

/// A claim on a block.
pub(super) struct Block {
    pub(super) key: BlockKey,
    pub(super) claim: Claim<Stash>,
    /// Then it is not in the cache, and goes with its claim.
    pub(super) is_overdrawn: bool,
}

impl Block {
    pub(super) fn bytes(&self) -> Range<u64> {
        self.key.1..self.key.2
    }
}

/// What a search for a block has come to.
pub(super) enum Found {
    Cached(Block),
    /// The caller has the stash filled.
    New(Block, Stash),
    Nothing,
}

impl Cache {
    pub(crate) fn new(store: &Store) -> Self {
        let (storage, memory) = store.room_for_copies();
        let state = State {
            results: BTreeMap::new(),
            copies: LruCache::unbounded(),
            blocks: BTreeMap::new(),
            order: LruCache::unbounded(),
        };
        Self {
            storage,
            memory_bytes: memory.ahead.max_lent_bytes() as u64,
            memory,
            state: state.into(),
        }
    }

    pub(super) fn join(&self, result: u64, gate: &Arc<Gate>, inputs: u32) {
        let mut state = self.state.lock();
        let readers = state.results.entry(result).or_default();
        readers.gates.push(gate.clone());
        readers.inputs = readers.inputs.max(inputs.into());
    }

    pub(super) fn leave(&self, result: u64, gate: &Arc<Gate>, now: Duration) {
        if let Some(readers) = self.state.lock().results.get_mut(&result) {
            readers.gates.retain(|other| !Arc::ptr_eq(other, gate));
            readers.left_at = now;
        }
    }

    pub(crate) fn forget_unused_results(&self, now: Duration) {
        let State { results, copies, blocks, order } = &mut *self.state.lock();
        let before = results.len();
        results.retain(|_, readers| !readers.gates.is_empty() || now < readers.left_at + LINGER);
        if results.len() < before {
            let is_unused = |(_, (result, _)): &(&u64, &(u64, _))| !results.contains_key(result);
            let unused: Vec<u64> = copies.iter().filter(is_unused).map(|(&id, _)| id).collect();
            unused.iter().for_each(|id| drop(copies.pop(id)));
            blocks.retain(|key, (result, _)| {
                let stays = results.contains_key(result);
                if !stays {
                    order.pop(key);
                }
                stays
            });
        }
    }

    /// The memory that is planned for frames. The rest keeps directories, and blocks being passed.
    fn planned_bytes(&self) -> u64 {
        self.memory_bytes / 8 * 7
    }

    /// What each input can keep in memory, if those of all results that are being read do.
    pub(super) fn bytes_for_each_input(&self) -> u64 {
        let inputs: u64 = self.state.lock().results.values().map(|readers| readers.inputs).sum();
        self.planned_bytes() / inputs.max(1)
    }

    /// What each gate may fetch ahead.
    pub(super) fn bytes_for_each_gate(&self, now: Duration) -> u64 {
        let state = self.state.lock();
        let gates = state.results.values().flat_map(|readers| &readers.gates);
        self.planned_bytes() / gates.filter(|gate| !gate.is_stalled(now)).count().max(1) as u64
    }

    /// The slot of a copy, and whether it is new, so that the caller must have it opened.
    pub(super) fn copy(&self, result: u64, id: u64) -> (Arc<Slot<OpenCopy>>, bool) {
        let copies = &mut self.state.lock().copies;
        if let Some((_, slot)) = copies.get(&id).filter(|(_, slot)| slot.is_usable()) {
            return (slot.clone(), false);
        }
        let slot = Slot::new(Value::Loading);
        copies.put(id, (result, slot.clone()));
        if copies.len() > MAX_OPEN_COPIES {
            copies.pop_lru();
        }
        (slot, true)
    }

    /// Claims a block that holds the start of `wanted`. If none does, and there is memory, a new
    /// one holds `new`. Blocks that end with that byte's page count only if they are `shared`.
    pub(super) fn block(&self, search: Search<'_>, now: Duration) -> Found {
        let Search { gate, result, id, wanted, new, is_shared, is_awaited } = search;
        let (mut state, claimed_at) = (self.state.lock(), is_shared.then_some(now));
        let claim = |key, slot| Block {
            key,
            claim: Claim::new(slot, gate, is_awaited),
            is_overdrawn: false,
        };
        // The blocks of neighbours overlap by a page, which is not worth keeping a whole block for.
        let helps = |end: u64| {
            end > wanted.start
                && (is_shared || end >= wanted.end.min(wanted.start + PAGE_BYTES as u64 + 1))
        };
        let before = state.blocks.range((id, 0, 0)..=(id, wanted.start, u64::MAX));
        let found = before.rev().take(4).find(|(key, (_, slot))| helps(key.2) && slot.is_usable());
        if let Some((&key, (_, slot))) = found {
            let block = claim(key, slot.clone());
            state.order.get_mut(&key).into_iter().for_each(|claimed| *claimed = claimed_at);
            return Found::Cached(block);
        }
        let Some(new) = new else { return Found::Nothing };
        // What can wait leaves the blocks that this gate has just fetched for its neighbours.
        let spared_since = (is_shared && !is_awaited).then_some(gate.opened_at);
        let Some(stash) = self.make_room(&mut state, new.end - new.start, spared_since, now) else {
            return Found::Nothing;
        };
        let (key, slot) = ((id, new.start, new.end), Slot::new(Value::Loading));
        state.blocks.insert(key, (result, slot.clone()));
        state.order.put(key, claimed_at);
        Found::New(claim(key, slot), stash)
    }

    /// Consumers start in the order of their subpartitions, so nobody is likely to want it again.
    pub(super) fn note_passed(&self, key: BlockKey) {
        let order = &mut self.state.lock().order;
        order.peek_mut(&key).map(Option::take);
        order.demote(&key);
    }

    pub(super) fn stash_in_memory(&self, bytes: u64, now: Duration) -> Option<Stash> {
        self.make_room(&mut self.state.lock(), bytes, None, now)
    }

    /// As other gates would.
    #[cfg(test)]
    pub(crate) fn take_all_memory(&self, now: Duration) -> impl Sized + use<> {
        Vec::from_iter(std::iter::from_fn(|| self.stash_in_memory(PAGE_BYTES as u64, now)))
    }

    /// This waits for the disk.
    pub(super) fn stash_on_disk(&self, bytes: u64) -> Option<Stash> {
        let state = self.state.lock();
        let has_place = state.blocks.len() - state.order.len() < MAX_BLOCKS_ON_DISK;
        drop(state);
        has_place.then(|| Stash::on_disk(&self.storage, bytes as usize))?
    }

    /// Keeps a full stash, unless nobody reads its result any more.
    pub(super) fn keep(&self, result: u64, key: BlockKey, stash: Stash) {
        let mut state = self.state.lock();
        let is_known = state.blocks.get(&key).is_some_and(|(_, slot)| slot.is_usable());
        if state.results.contains_key(&result) && !is_known {
            state.order.pop(&key);
            if !stash.is_on_disk() {
                state.order.put(key, None);
            }
            state.blocks.insert(key, (result, Slot::new(Value::Ready(Arc::new(stash)))));
        }
    }

    fn make_room(
        &self,
        state: &mut State,
        bytes: u64,
        spared_since: Option<Duration>,
        now: Duration,
    ) -> Option<Stash> {
        let State { blocks, order, .. } = state;
        if bytes > self.memory_bytes {
            return None;
        }
        loop {
            if let Some(stash) = Stash::in_memory(&self.memory, bytes as usize) {
                return Some(stash);
            }
            // Directories are far smaller than shared blocks, and have an eighth of the memory.
            let is_spared = |key: &BlockKey, claimed: Option<Duration>| {
                spared_since.is_some()
                    && (claimed >= spared_since || claimed.is_none() && key.2 - key.1 < bytes / 8)
            };
            let mut candidates =
                order.iter().rev().filter(|(key, claimed)| !is_spared(key, **claimed));
            let key = *candidates.find(|(key, _)| blocks[key].1.try_evict(now))?.0;
            order.pop(&key);
            blocks.remove(&key);
        }
    }
}

pub(super) struct Search<'a> {
    pub(super) gate: &'a Arc<Gate>,
    pub(super) result: u64,
    pub(super) id: u64,
    pub(super) wanted: Range<u64>,
    pub(super) new: Option<Range<u64>>,
    pub(super) is_shared: bool,
    pub(super) is_awaited: bool,
}
