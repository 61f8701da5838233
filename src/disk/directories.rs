//! A store's directories together: which gets the next file, and waiting for their janitors.

use super::directory::Directory;
use super::{Disk, Need};
use crate::error::{Error, ErrorKind, Result, error};
use crate::stats::Counters;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// A writer that needs space gives up on another directory whose disk has not answered for so long.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Directories {
    all: Vec<Arc<Directory>>,
    next_turn: AtomicUsize,
    next_unserved: AtomicUsize,
    has_warned_of_holes: AtomicBool,
}

impl Directories {
    pub(super) fn open(
        disk: &Arc<dyn Disk>,
        roots: &[PathBuf],
        counters: &Arc<Counters>,
    ) -> Result<Self> {
        let (mut all, mut failures) = (Vec::new(), Vec::new());
        for (number, root) in roots.iter().enumerate() {
            let directory = Arc::new(Directory::new(number, root, disk.clone(), counters.clone()));
            if let Err(cause) = directory.prepare() {
                failures.push(Error::io("make a folder in", directory.root(), &cause).to_string());
            }
            all.push(directory);
        }
        if failures.len() == roots.len() {
            return Err(error!(ErrorKind::Io, "no usable directory: {}", failures.join("; ")));
        }
        failures.iter().for_each(|failure| log::warn!("{failure}"));
        let (next_turn, next_unserved, has_warned_of_holes) = Default::default();
        Ok(Self { all, next_turn, next_unserved, has_warned_of_holes })
    }

    pub(crate) fn count(&self) -> usize {
        self.all.len()
    }

    /// Calls `create` for one directory after another, the healthy ones first, until it succeeds.
    pub(super) fn place<T>(
        &self,
        need: Need,
        create: impl Fn(&Arc<Directory>) -> Result<T>,
    ) -> Result<T> {
        let (mut healthy, mut others): (Vec<_>, Vec<_>) =
            self.all.iter().partition(|directory| directory.health.seems_good());
        let turn = self.next_turn.fetch_add(1, Relaxed);
        for group in [&mut healthy, &mut others] {
            let first = turn.checked_rem(group.len()).unwrap_or(0);
            group.rotate_left(first);
        }
        let mut failure = None;
        let mut attempt = |directory| {
            failure.take().inspect(|earlier| log::warn!("{earlier}"));
            create(directory).map_err(|error| failure = Some(error)).ok()
        };
        let mut full = Vec::new();
        for directory in healthy {
            if (self.all.len() > 1 || need == Need::May)
                && !directory.health.has_space(directory.root(), need)
            {
                full.push(directory);
            } else if let Some(created) = attempt(directory) {
                return Ok(created);
            }
        }
        if need == Need::May {
            return Err(
                failure.unwrap_or_else(|| error!(ErrorKind::DiskFull, "no directory has room"))
            );
        }
        // A failure comes at once, while a hang may never end.
        others.sort_by_cached_key(|directory| directory.health.hangs());
        let created = full.into_iter().chain(others).find_map(attempt);
        created.ok_or_else(|| failure.expect("a store has a directory"))
    }

    /// Whether no directory is known to refuse holes. The first `false` is logged.
    pub(crate) fn can_punch_holes(&self) -> bool {
        let refusing = self.all.iter().find(|directory| {
            directory.support().is_some_and(|support| support.hole_punching.is_err())
        });
        if let Some(directory) = refusing
            && !self.has_warned_of_holes.swap(true, Relaxed)
        {
            log::warn!(
                "the file system of {} cannot punch holes, so the release policy `incremental` \
                 acts as `consumed`",
                directory.root().display()
            );
        }
        refusing.is_none()
    }

    /// Runs the janitor of a directory that has no thread yet, until the store closes.
    pub(crate) fn serve_one(&self) {
        if let Some(directory) = self.all.get(self.next_unserved.fetch_add(1, Relaxed)) {
            directory.janitor.serve();
        }
    }

    /// Whether this thread is inside a janitor's task, whose log line may have called back in. It
    /// must then wait for no janitor, since another could be waiting for it in the same way.
    pub(crate) fn is_inside_a_task(&self) -> bool {
        self.all.iter().any(|directory| directory.janitor.is_running_here())
    }

    /// Runs `attempt`, and again as released files go, since those must not fail a writer.
    pub(super) fn needing_space<T>(
        &self,
        own: &Directory,
        attempt: impl Fn() -> T,
        lacks_space: impl Fn(&T) -> bool,
    ) -> T {
        let mut result = attempt();
        if lacks_space(&result) {
            own.janitor.drain();
            result = attempt();
        }
        // The others share the quota, and perhaps the file system.
        if lacks_space(&result) && self.all.len() > 1 && !self.is_inside_a_task() {
            for directory in &self.all {
                directory.janitor.wait_until_idle_or(|| directory.health.has_hung_for(PATIENCE));
            }
            result = attempt();
        }
        result
    }

    pub(crate) fn wait_for_cleanup(&self) {
        if !self.is_inside_a_task() {
            self.all.iter().for_each(|directory| directory.janitor.drain_with_retries());
        }
    }

    /// Deletes the store's folders, all at once.
    pub(crate) fn close(&self) {
        self.all.iter().for_each(Directory::begin_close);
        self.wait_for_cleanup();
    }
}
