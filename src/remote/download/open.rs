//! The request that opens a copy. It gets the manifest, the file's end, and all of a small copy.

use super::Inputs;
use super::fetch::Pages;
use super::sharing::{Share, Whole};
use super::slot::Slot;
use super::stash::Stash;
use crate::error::{Error, ErrorKind, error};
use crate::read::{CUT_SHORT, Outline, Source, Stop};
use crate::remote::format::{Cipher, Manifest, ObjectName, PAGE_BYTES, Parts};
use crate::remote::hub::{Address, Remote, Timeouts};
use crate::remote::queue::{Attempt, Fault, Lane, Priority, Request};
use crate::stats::Counter;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// A manifest names the length of the end that follows it. No writer makes that longer.
const MAX_TAIL_BYTES: u64 = 1 << 20;

/// Where a copy's bytes are, and how they are decrypted.
pub(super) struct Layout {
    pub(super) address: Arc<Address>,
    pub(super) parts: Parts,
    pub(super) cipher: Option<Cipher>,
}

pub(super) struct OpenCopy {
    pub(super) layout: Arc<Layout>,
    pub(super) outline: Outline,
}

pub(super) struct Open {
    pub(super) remote: Arc<Remote>,
    pub(super) address: Arc<Address>,
    pub(super) requests: Arc<Counter>,
    /// These two are those of the gate that asked first.
    pub(super) inputs: Inputs,
    pub(super) width: u32,
    pub(super) slot: Weak<Slot<OpenCopy>>,
    pub(super) priority: Priority,
}

impl Request for Open {
    fn lane(&self) -> Lane {
        Lane::Read
    }

    fn priority(&self) -> Option<Priority> {
        (self.slot.strong_count() > 0).then_some(self.priority)
    }

    fn patience(&self, timeouts: &Timeouts) -> Option<Duration> {
        Some(timeouts.read)
    }

    fn task_requests(&self) -> Option<&Counter> {
        Some(&self.requests)
    }

    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Fault> {
        let (layout, tail) = match self.read_last_object(attempt) {
            Err(Fault::Final(missing)) if missing.kind() == ErrorKind::NotFound => {
                (self.list_parts(attempt)?, Vec::new())
            }
            read => read?,
        };
        let mut end = FileEnd { open: self, attempt, layout: &layout, tail: &tail, fault: None };
        let directories = self.remote.cache.memory.directories.clone();
        let outline = Outline::from_footer(&mut end, layout.parts.size(), directories);
        let outline = outline.map_err(|cause| end.fault.unwrap_or(Fault::Suspect(cause)))?;
        if outline.header.partition_id != self.address.id {
            return Err(another_partition());
        }
        let copy = OpenCopy { layout: Arc::new(layout), outline };
        self.slot.upgrade().inspect(|slot| slot.settle(Ok(copy)));
        Ok(())
    }

    fn fail(&self, cause: Error) {
        self.slot.upgrade().inspect(|slot| slot.settle(Err(cause)));
    }
}

fn another_partition() -> Fault {
    Fault::Final(error!(ErrorKind::Damaged, "it holds another partition"))
}

impl Open {
    fn read_last_object(&self, attempt: &Attempt<'_>) -> Result<(Layout, Vec<u8>), Fault> {
        let (address, name) = (&self.address, ObjectName::Last);
        let failed = |cause: io::Error| Fault::of_read(&name.to_string(), &cause);
        let mut object =
            attempt.get(address, &address.path_of(name), 0..u64::MAX).map_err(failed)?;
        let stored = Manifest::take_bytes(&mut object).map_err(failed)?;
        let manifest = Manifest::parse(&stored).map_err(Fault::Suspect)?;
        if manifest.id != address.id {
            return Err(another_partition());
        }
        let cipher = match (&address.key, manifest.salt) {
            (Some(key), _) => Cipher::of(key, &manifest, &stored).map(Some),
            (None, Some(_)) => {
                Err(crate::frame::Flaw::Damage("it is encrypted, and its job is not"))
            }
            (None, None) => Ok(None),
        };
        let cipher = cipher.map_err(|flaw| Fault::Final(flaw.found_in("its manifest")))?;
        let layout =
            Layout { address: address.clone(), parts: Parts::of(&manifest, stored.len()), cipher };
        let [.., body, tail] = &manifest.parts[..] else {
            unreachable!("a manifest has two parts")
        };
        if tail.len() > MAX_TAIL_BYTES {
            return Err(Fault::Final(error!(ErrorKind::Damaged, "its manifest makes no sense")));
        }

        let counters = &*self.remote.counters;
        let mut pages = Pages { layout: &layout, counters, name, object, offset: tail.bytes.start };
        let mut end = vec![0; tail.len() as usize];
        end.chunks_mut(PAGE_BYTES).try_for_each(|page| pages.read(page))?;
        let (cache, mut rest) = (&self.remote.cache, &end[..]);
        let in_memory = |bytes| cache.stash_in_memory(bytes, self.remote.clock.now());
        self.keep(&tail.bytes, in_memory, |page| rest.read_exact(page).map_err(failed))?;

        let (size, spans) = (layout.parts.size(), layout.parts.sorted_spans().len());
        let share = Share::new(&self.inputs, size, spans, self.width, manifest.subpartitions);
        let room = |bytes| match share.whole(cache.bytes_for_each_input()) {
            Whole::InMemory => in_memory(bytes),
            Whole::OnDisk => cache.stash_on_disk(bytes),
            Whole::Nowhere => None,
        };
        pages.offset = body.bytes.start;
        self.keep(&body.bytes, room, |page| pages.read(page))?;
        drop(pages);
        Ok((layout, end))
    }

    /// Puts bytes into the cache, if that has room for them.
    fn keep(
        &self,
        bytes: &Range<u64>,
        find_room: impl FnOnce(u64) -> Option<Stash>,
        mut read_page: impl FnMut(&mut [u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let room = (!bytes.is_empty()).then(|| find_room(bytes.end - bytes.start));
        let Some(mut stash) = room.flatten() else { return Ok(()) };
        match stash.fill(|page| self.priority().ok_or(Fault::Dropped).and_then(|_| read_page(page)))
        {
            Ok(()) => {
                let key = (self.address.id, bytes.start, bytes.end);
                self.remote.cache.keep(self.inputs.result, key, stash);
                Ok(())
            }
            // Gates then fetch their own ranges.
            Err(Fault::Dropped) => Ok(()),
            Err(fault) => Err(fault),
        }
    }

    /// A copy of version 2 has no manifest, and is never encrypted.
    fn list_parts(&self, attempt: &Attempt<'_>) -> Result<Layout, Fault> {
        let address = self.address.clone();
        let listed = match address.key {
            Some(_) => Vec::new(),
            None => attempt.list(&address, &address.folder).map_err(|cause| Fault::from(&cause))?,
        };
        let named = |(name, bytes): (String, u64)| Some((ObjectName::parse(&name)?, bytes));
        let mut objects: Vec<_> = listed.into_iter().filter_map(named).collect();
        objects.sort_unstable();
        match Parts::listed(objects.into_iter()) {
            (_, Some(gap)) => Err(Fault::Final(gap)),
            (parts, None) if parts.size() > 0 => Ok(Layout { address, parts, cipher: None }),
            _ => Err(Fault::Final(error!(ErrorKind::NotFound, "there is no whole copy"))),
        }
    }
}

/// The end of a copy. What did not come with the manifest is fetched on the spot.
struct FileEnd<'a> {
    open: &'a Open,
    attempt: &'a Attempt<'a>,
    layout: &'a Layout,
    tail: &'a [u8],
    fault: Option<Fault>,
}

impl FileEnd<'_> {
    fn fetch(&self, buffer: &mut [u8], offset: u64) -> Result<usize, Fault> {
        let bytes = self.layout.aligned(&(offset..offset + buffer.len() as u64), None);
        let mut pages = self.layout.get(self.attempt, &self.open.remote.counters, &bytes)?;
        let mut fetched = vec![0; (bytes.end - bytes.start) as usize];
        fetched.chunks_mut(PAGE_BYTES).try_for_each(|page| pages.read(page))?;
        Ok(copy_start(&fetched[(offset - bytes.start) as usize..], buffer))
    }
}

impl Source for FileEnd<'_> {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        let size = self.layout.parts.size();
        if buffer.len() as u64 > size.saturating_sub(offset) {
            return Err(Stop::Flawed(offset, CUT_SHORT));
        }
        let mut filled = 0;
        while filled < buffer.len() {
            let (rest, at) = (&mut buffer[filled..], offset + filled as u64);
            filled += match at.checked_sub(size - self.tail.len() as u64) {
                Some(within) => copy_start(&self.tail[within as usize..], rest),
                None => self.fetch(rest, at).map_err(|fault| {
                    self.fault = Some(fault);
                    Stop::Miss
                })?,
            };
        }
        Ok(filled)
    }
}

fn copy_start(source: &[u8], target: &mut [u8]) -> usize {
    let count = source.len().min(target.len());
    target[..count].copy_from_slice(&source[..count]);
    count
}
