//! Makes sure that a TaskManager sees the lease of a run before it writes there.
//!
//! The JobManager writes the lease, and deletes the run. A folder without a lease is therefore
//! another one than the JobManager's, where copies would be of no use and would stay for good.

use super::Upload;
use crate::error::Error;
use crate::remote::hub::{Address, Remote, Timeouts};
use crate::remote::queue::{Attempt, Fault, Lane, Priority, Request, Stall};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::{Arc, Weak};
use std::time::Duration;

const NAME: &str = "lease";

/// By the URI of their run. Each lasts as long as any upload of that run.
#[derive(Default)]
pub(crate) struct Leases(Mutex<BTreeMap<Box<str>, Weak<Lease>>>);

impl Leases {
    pub(super) fn of(&self, run: &str) -> Arc<Lease> {
        let mut leases = self.0.lock();
        leases.get(run).and_then(Weak::upgrade).unwrap_or_else(|| {
            leases.retain(|_, lease| lease.strong_count() > 0);
            let lease = Arc::new(Lease(Mutex::new(Sight::Unasked)));
            leases.insert(run.into(), Arc::downgrade(&lease));
            lease
        })
    }
}

pub(super) struct Lease(Mutex<Sight>);

enum Sight {
    Unasked,
    Awaited { stall: Stall, uploads: Vec<Weak<Upload>>, is_reported: bool },
    Seen,
}

impl Lease {
    /// If it has not been seen, it is looked for, and the upload is told to go on once it is.
    pub(super) fn is_seen_by(self: &Arc<Self>, upload: &Arc<Upload>) -> bool {
        let (own, mut sight) = (Arc::downgrade(upload), self.0.lock());
        match &mut *sight {
            Sight::Seen => return true,
            Sight::Awaited { uploads, .. } => {
                uploads.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&own));
                uploads.push(own);
            }
            Sight::Unasked => {
                let stall = Stall { since: upload.remote.clock.now(), cause: None };
                *sight = Sight::Awaited { stall, uploads: vec![own], is_reported: false };
                drop(sight);
                let (remote, address) = (upload.remote.clone(), upload.address.clone());
                upload.remote.queue.submit(Lookup { remote, address, lease: Arc::downgrade(self) });
            }
        }
        false
    }

    /// Since when uploads have waited for it.
    pub(super) fn stall(&self) -> Option<Stall> {
        match &*self.0.lock() {
            Sight::Awaited { stall, .. } => Some(stall.clone()),
            _ => None,
        }
    }
}

/// Whether the run of a copy still has its lease.
pub(super) fn exists(attempt: &Attempt<'_>, copy: &Address) -> Result<bool, Fault> {
    // Some clients ask the store only at the first read.
    match attempt.get(copy, NAME, 0..1).and_then(|mut lease| lease.read(&mut [0])) {
        Ok(_) => Ok(true),
        Err(missing) if missing.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(cause) => Err((&cause).into()),
    }
}

struct Lookup {
    remote: Arc<Remote>,
    address: Arc<Address>,
    lease: Weak<Lease>,
}

impl Lookup {
    fn note(&self, lease: &Lease, cause: String) {
        let (now, mut sight) = (self.remote.clock.now(), lease.0.lock());
        let Sight::Awaited { stall, is_reported, .. } = &mut *sight else { return };
        stall.cause = Some(cause);
        if now >= stall.since + self.remote.timeouts.outage && !std::mem::replace(is_reported, true)
        {
            let why = stall.describe(now);
            drop(sight);
            log::error!("no copy is written to {}: {why}", self.address.run_name);
        }
    }
}

impl Request for Lookup {
    fn lane(&self) -> Lane {
        Lane::Read
    }

    fn priority(&self) -> Option<Priority> {
        (self.lease.strong_count() > 0).then_some(Priority::Awaited)
    }

    /// A lookup that hangs is given up, so that another can be made.
    fn patience(&self, timeouts: &Timeouts) -> Option<Duration> {
        Some(timeouts.outage)
    }

    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Fault> {
        let found = exists(attempt, &self.address);
        let lease = self.lease.upgrade().ok_or(Fault::Dropped)?;
        if let Err(Fault::Store(cause)) = &found {
            self.note(&lease, cause.clone());
        }
        if !found? {
            let cause = "this TaskManager does not see the lease that its JobManager writes there. \
                The JobManager cannot write to the folder, or spillway.remote.dir is another folder \
                on each host";
            self.note(&lease, cause.into());
            return Err(Fault::NotYet);
        }
        let before = std::mem::replace(&mut *lease.0.lock(), Sight::Seen);
        if let Sight::Awaited { uploads, .. } = before {
            uploads.iter().filter_map(Weak::upgrade).for_each(|upload| upload.pump());
        }
        Ok(())
    }

    fn fail(&self, cause: Error) {
        let Some(lease) = self.lease.upgrade().filter(|_| !self.remote.queue.is_closed()) else {
            return;
        };
        if let Some(stall) = lease.stall() {
            self.note(&lease, stall.cause.unwrap_or_else(|| cause.to_string()));
            let (remote, address) = (self.remote.clone(), self.address.clone());
            self.remote.queue.submit(Self { remote, address, lease: self.lease.clone() });
        }
    }
}
