//! Opaque handles: a kind, a generation and a slot number in 64 bits. Never a pointer, never zero.

use crate::error::{ErrorKind, Result, ensure, error};
use crate::{FinishedFile, Partition, Store, View, Writer};
use parking_lot::{ReentrantMutex, RwLock};
use std::cell::RefCell;
use std::sync::Arc;

const SLOT_BITS: u32 = 24;
const GENERATION_BITS: u32 = 32;

pub(super) static STORES: Table<Store> = Table::new(1, "store");
pub(super) static PARTITIONS: Table<Partition> = Table::new(2, "partition");
pub(super) static WRITERS: Table<Exclusive<Writer>> = Table::new(3, "writer");
pub(super) static VIEWS: Table<Exclusive<View>> = Table::new(4, "view");
#[cfg(feature = "jni")]
pub(super) static SENDERS: Table<Exclusive<crate::stream::Sender>> = Table::new(8, "sender");
#[cfg(feature = "jni")]
pub(super) static RECEIVERS: Table<Exclusive<crate::stream::Receiver>> = Table::new(9, "receiver");
#[cfg(feature = "jni")]
pub(super) static REMOTES: Table<crate::remote::Remote> = Table::new(10, "remote folder");
#[cfg(feature = "jni")]
pub(super) static DOWNLOADS: Table<Exclusive<crate::remote::Download>> = Table::new(11, "download");

pub(super) static FILES: Table<FinishedFile> = Table::new(5, "file");
#[cfg(feature = "c-api")]
pub(super) static DECODERS: Table<Exclusive<crate::Decoder>> = Table::new(6, "decoder");

pub(super) struct Table<T> {
    kind: u64,
    name: &'static str,
    slots: RwLock<Slots<T>>,
}

struct Slots<T> {
    all: Vec<Slot<T>>,
    free: Vec<usize>,
}

struct Slot<T> {
    generation: u32,
    value: Option<Arc<T>>,
}

impl<T> Table<T> {
    const fn new(kind: u64, name: &'static str) -> Self {
        let slots = Slots { all: Vec::new(), free: Vec::new() };
        Self { kind, name, slots: RwLock::new(slots) }
    }

    pub(super) fn insert(&self, value: impl Into<T>) -> Result<u64> {
        // Declared before the guard, so that a refused value is dropped with no lock held.
        let value = Arc::new(value.into());
        let mut slots = self.slots.write();
        let index = slots.free.pop().unwrap_or(slots.all.len());
        ensure!(index < 1 << SLOT_BITS, LimitExceeded, "too many {} handles are open", self.name);
        if index == slots.all.len() {
            slots.all.push(Slot { generation: 0, value: None });
        }
        slots.all[index].value = Some(value);
        Ok(self.handle(index, slots.all[index].generation))
    }

    /// The object stays alive while the caller holds it, even if the handle is closed meanwhile.
    pub(super) fn get(&self, handle: u64) -> Result<Arc<T>> {
        self.find(&self.slots.read(), handle).map(|(_, value)| value)
    }

    fn remove(&self, handle: u64) -> Result<Arc<T>> {
        let mut slots = self.slots.write();
        let (index, value) = self.find(&slots, handle)?;
        slots.all[index].value = None;
        // A slot that has run out of generations is never used again.
        if let Some(generation) = slots.all[index].generation.checked_add(1) {
            slots.all[index].generation = generation;
            slots.free.push(index);
        }
        Ok(value)
    }

    fn handle(&self, index: usize, generation: u32) -> u64 {
        ((self.kind << GENERATION_BITS | u64::from(generation)) << SLOT_BITS) | index as u64
    }

    fn find(&self, slots: &Slots<T>, handle: u64) -> Result<(usize, Arc<T>)> {
        let index = (handle & ((1 << SLOT_BITS) - 1)) as usize;
        let slot =
            slots.all.get(index).filter(|slot| self.handle(index, slot.generation) == handle);
        let found = slot.and_then(|slot| slot.value.clone()).map(|value| (index, value));
        found.ok_or_else(|| {
            let name = self.name;
            if handle >> (SLOT_BITS + GENERATION_BITS) == self.kind {
                error!(ErrorKind::InvalidHandle, "the {name} is closed (handle {handle:#x})")
            } else {
                error!(ErrorKind::InvalidHandle, "{handle:#x} is not a {name} handle")
            }
        })
    }
}

impl Table<Store> {
    pub(super) fn close(&self, handle: u64) -> Result<()> {
        self.remove(handle).map(|store| store.close())
    }
}

impl Table<FinishedFile> {
    pub(super) fn close(&self, handle: u64) -> Result<()> {
        self.remove(handle).map(drop)
    }
}

#[cfg(feature = "jni")]
impl Table<crate::remote::Remote> {
    pub(super) fn close(&self, handle: u64) -> Result<()> {
        self.remove(handle).map(|remote| remote.close())
    }
}

impl Table<Partition> {
    pub(super) fn close(&self, handle: u64) -> Result<()> {
        self.remove(handle).map(|partition| partition.release("its owner closed it"))
    }
}

/// Gives a new partition and its writer a handle each, or neither.
pub(super) fn insert_partition((partition, writer): (Partition, Writer)) -> Result<(u64, u64)> {
    let partition = PARTITIONS.insert(partition)?;
    let writer = WRITERS.insert(writer).or_else(|full| PARTITIONS.close(partition).and(Err(full)));
    Ok((partition, writer?))
}

/// An object that serves one call at a time. Another thread waits its turn, and a call from inside
/// a call is an error and not a deadlock.
pub(super) struct Exclusive<T>(ReentrantMutex<RefCell<Option<T>>>);

impl<T> From<T> for Exclusive<T> {
    fn from(value: T) -> Self {
        Self(ReentrantMutex::new(RefCell::new(Some(value))))
    }
}

impl<T> Table<Exclusive<T>> {
    pub(super) fn with<R, E: From<crate::Error>>(
        &self,
        handle: u64,
        call: impl FnOnce(&mut T) -> Result<R, E>,
    ) -> Result<R, E> {
        self.with_cell(handle, |cell| match cell {
            Some(value) => call(value),
            None => Err(error!(ErrorKind::InvalidHandle, "the {} is closed", self.name).into()),
        })
    }

    /// Waits for a running call, so that the object's memory is out of use when this returns.
    pub(super) fn close(&self, handle: u64) -> Result<()> {
        let value = self.with_cell(handle, |cell| self.remove(handle).map(|_| cell.take()))?;
        // With no lock held, since closing a view may call back.
        drop(value);
        Ok(())
    }

    fn with_cell<R, E: From<crate::Error>>(
        &self,
        handle: u64,
        call: impl FnOnce(&mut Option<T>) -> Result<R, E>,
    ) -> Result<R, E> {
        let exclusive = self.get(handle)?;
        let guard = exclusive.0.lock();
        let busy = |_| {
            error!(
                ErrorKind::InvalidState,
                "the {} was called from inside one of its own calls", self.name
            )
        };
        let mut cell = guard.try_borrow_mut().map_err(busy)?;
        call(&mut cell)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_zero_and_foreign_handles_are_errors() {
        let (table, other) = (Table::<u8>::new(1, "one"), Table::<u8>::new(2, "two"));
        let stale = table.insert(1).unwrap();
        table.remove(stale).unwrap();
        let reused = table.insert(2).unwrap();
        for bad in [stale, 0, u64::MAX, reused + 1, other.insert(3).unwrap()] {
            assert_eq!(table.get(bad).unwrap_err().kind(), ErrorKind::InvalidHandle);
            assert_eq!(table.remove(bad).unwrap_err().kind(), ErrorKind::InvalidHandle);
        }
        assert_eq!(*table.get(reused).unwrap(), 2);
    }

    #[test]
    fn a_call_from_inside_a_call_is_refused_and_the_handle_lives_on() {
        let table = Table::<Exclusive<u8>>::new(1, "one");
        let handle = table.insert(7).unwrap();
        let inner = table.with(handle, |_| table.close(handle));
        assert_eq!(inner.unwrap_err().kind(), ErrorKind::InvalidState);
        table.close(handle).unwrap();
    }
}
