//! What the queue holds, and what a request gets to do its work.

use crate::error::{Error, ErrorKind};
use crate::remote::hub::{Address, Counters, Timeouts};
use crate::remote::objects::{Content, ObjectStore};
use crate::stats::Counter;
use std::io::{self, Read};
use std::ops::Range;
use std::time::Duration;

/// A store limits each of these by itself, and may refuse one and serve the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Read,
    Write,
    Delete,
    /// For what has been fetched to the local disk.
    Disk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// A task waits for it.
    Awaited,
    /// A task will want it soon.
    Prefetch,
    Background,
}

/// Why an attempt has failed.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The store has failed, or pushes back. The request is repeated, and its lane slows down.
    Store(String),
    /// The bytes are cut or altered, which may have happened on their way. It gets a few tries.
    Suspect(Error),
    /// The store has answered, and may give a better answer later.
    NotYet,
    /// The store has answered, and would give the same answer again.
    Final(Error),
    /// Nobody wants the result, or this machine has failed. That says nothing about the store.
    Dropped,
}

impl Fault {
    pub(crate) fn of_read(path: &str, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::NotFound => {
                Self::Final(Error::new(ErrorKind::NotFound, format_args!("{path} is missing")))
            }
            io::ErrorKind::UnexpectedEof => {
                Self::Suspect(Error::new(ErrorKind::Damaged, format_args!("{path} is cut short")))
            }
            _ => cause.into(),
        }
    }
}

impl From<&io::Error> for Fault {
    fn from(cause: &io::Error) -> Self {
        Self::Store(cause.to_string())
    }
}

/// One or a few operations that are repeated together. No two attempts of it overlap.
///
/// Only `run` and `fail` are called with no lock held. The others must not call the queue.
pub(crate) trait Request: Send + Sync {
    fn lane(&self) -> Lane;

    /// `None` once nobody wants it any more. It is then dropped, unless it is running.
    fn priority(&self) -> Option<Priority>;

    /// How long it may fail or be silent before it is given up. `None` is for ever.
    fn patience(&self, timeouts: &Timeouts) -> Option<Duration>;

    /// Where its operations are counted for the record of a job, if one task has asked for them.
    fn task_requests(&self) -> Option<&Counter> {
        None
    }

    /// On success, it hands on its own result.
    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Fault>;

    /// It has been given up. An attempt that hangs may still go on after this.
    fn fail(&self, cause: Error);
}

/// The store, with each operation and each byte counted.
pub(crate) struct Attempt<'a> {
    pub(super) store: &'a dyn ObjectStore,
    pub(super) counters: &'a Counters,
    pub(super) task_requests: Option<&'a Counter>,
    pub(super) received_bytes: &'a Counter,
}

impl Attempt<'_> {
    /// Earlier attempts have brought this much. Only bytes beyond all of theirs count as progress.
    pub(crate) fn resume_after(&self, bytes: u64) {
        self.received_bytes.add(bytes);
    }

    fn count(&self, kind: &Counter) {
        kind.add(1);
        self.task_requests.inspect(|requests| requests.add(1));
    }

    pub(crate) fn put(
        &self,
        copy: &Address,
        path: &str,
        content: &mut Content<'_>,
    ) -> io::Result<()> {
        self.count(&self.counters.puts);
        self.store.put(&copy.run, path, content)
    }

    pub(crate) fn get(
        &self,
        copy: &Address,
        path: &str,
        range: Range<u64>,
    ) -> io::Result<Box<dyn Read + '_>> {
        self.count(&self.counters.gets);
        Ok(Box::new(Counted {
            object: self.store.get(&copy.run, path, range)?,
            count: self.received_bytes,
        }))
    }

    pub(crate) fn list(&self, copy: &Address, path: &str) -> io::Result<Vec<(String, u64)>> {
        self.count(&self.counters.lists);
        self.store.list(&copy.run, path)
    }

    pub(crate) fn delete(&self, copy: &Address, path: &str) -> io::Result<()> {
        self.count(&self.counters.deletes);
        self.store.delete(&copy.run, path)
    }
}

struct Counted<'a> {
    object: Box<dyn Read + 'a>,
    count: &'a Counter,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.object.read(buffer).inspect(|&bytes| self.count.add(bytes as u64))
    }
}
