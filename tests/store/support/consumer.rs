//! Readers that compare all they get with the script, and sleep until their listener is called.

use super::process::PATIENCE;
use super::{Entry, Script};
use spillway::{Chunk, Decoder, Item, Listener, Next, Partition, Result, Target, View, Wait};
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex};

/// A listener that one can wait for.
#[derive(Clone, Default)]
pub struct Bell(Arc<(Mutex<bool>, Condvar)>);

impl Bell {
    pub fn listener(&self) -> Option<Listener> {
        let bell = self.0.clone();
        Some(Arc::new(move || {
            *bell.0.lock().unwrap() = true;
            bell.1.notify_all();
        }))
    }

    /// Whether it has rung since the last look.
    pub fn has_rung(&self) -> bool {
        std::mem::take(&mut self.0.0.lock().unwrap())
    }

    pub fn wait(&self) {
        let rung = self.0.0.lock().unwrap();
        let mut rung = self.0.1.wait_timeout_while(rung, PATIENCE, |rung| !*rung).unwrap().0;
        assert!(std::mem::take(&mut *rung), "a waiting reader was left asleep");
    }
}

pub struct Consumer {
    pub view: View,
    pub bell: Bell,
    pub range: Range<u32>,
    entries: Arc<Vec<Entry>>,
    /// For each subpartition of the range, the index of the entry that is due.
    due: Vec<usize>,
}

impl Consumer {
    pub fn open(partition: &Partition, script: &Script, range: Range<u32>) -> Result<Self> {
        let bell = Bell::default();
        let view = partition.open_view(range.clone(), bell.listener())?;
        Ok(Self { bell, ..Self::of(view, script, range) })
    }

    /// For a view that is read with `Wait::ForDisk`.
    pub fn of(view: View, script: &Script, range: Range<u32>) -> Self {
        let entries = script.entries.clone();
        let due = range.clone().map(|index| next_for(index, &entries, 0)).collect();
        Self { view, bell: Bell::default(), range, entries, due }
    }

    /// Reads a range to its end, and closes the view.
    pub fn consume(partition: &Partition, script: &Script, range: Range<u32>) -> Result<()> {
        Self::open(partition, script, range)?.read_to_end(Wait::Never)
    }

    pub fn read_to_end(&mut self, wait: Wait) -> Result<()> {
        self.read(usize::MAX, wait).map(|has_ended| assert!(has_ended))
    }

    /// Reads up to `count` items, and tells whether one of them was the end.
    pub fn read(&mut self, count: usize, wait: Wait) -> Result<bool> {
        for _ in 0..count {
            loop {
                match self.poll(wait)? {
                    None => self.bell.wait(),
                    Some(true) => return Ok(true),
                    Some(false) => break,
                }
            }
        }
        Ok(false)
    }

    /// One call: `None` if it is pending, or else whether it met the end.
    pub fn poll(&mut self, wait: Wait) -> Result<Option<bool>> {
        let item = self.view.read_record(wait)?;
        let is_due = |slot: &usize| {
            self.entries.get(self.due[*slot]).is_some_and(|entry| entry.as_item() == item)
        };
        let slot = match item {
            Item::Pending => {
                assert_eq!(wait, Wait::Never);
                return Ok(None);
            }
            Item::End => {
                assert!(self.due.iter().all(|&due| due == self.entries.len()), "an early end");
                return Ok(Some(true));
            }
            Item::Record(Target::Subpartition(index), _) => {
                assert!(self.range.contains(&index), "a record of subpartition {index}");
                Some((index - self.range.start) as usize).filter(is_due)
            }
            _ => (0..self.due.len()).find(is_due),
        };
        let slot = slot.expect("only what was written, and in its order");
        self.due[slot] =
            next_for(self.range.start + slot as u32, &self.entries, self.due[slot] + 1);
        Ok(Some(false))
    }
}

fn next_for(subpartition: u32, entries: &[Entry], from: usize) -> usize {
    (from..entries.len()).find(|&at| entries[at].is_for(subpartition)).unwrap_or(entries.len())
}

/// Reads a range as a transport would. Returns the decoded bytes, with each event in its place.
pub fn read_stream(
    partition: &Partition,
    range: Range<u32>,
    buffer_bytes: usize,
    wait: Wait,
) -> Result<Vec<u8>> {
    let bell = Bell::default();
    let mut view = partition.open_view(range, bell.listener())?;
    let (mut buffer, mut output) = (vec![0; buffer_bytes], vec![0; buffer_bytes]);
    let (mut decoder, mut stream) = (Decoder::new(), Vec::new());
    loop {
        let next = view.peek(wait)?;
        let chunk = if next == Next::Pending {
            Chunk::Pending
        } else {
            view.read_frames(&mut buffer, wait)?
        };
        match (next, chunk) {
            (Next::Pending | Next::Frames(_), Chunk::Pending) if wait == Wait::Never => bell.wait(),
            (Next::Frames(_), Chunk::Frames(length)) => {
                let mut frames = &buffer[..length];
                while !frames.is_empty() {
                    let done = decoder.decode(frames, &mut output)?;
                    stream.extend_from_slice(&output[..done.produced_bytes]);
                    frames = &frames[done.consumed_bytes..];
                }
            }
            (Next::Event(told), Chunk::Event(length)) if told == length => {
                stream.extend_from_slice(&buffer[..length]);
            }
            (Next::End, Chunk::End) => return Ok(stream),
            mismatch => panic!("peek and read disagree: {mismatch:?}"),
        }
    }
}
