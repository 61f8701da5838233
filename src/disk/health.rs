//! Whether a directory should get new files: not while it fails, is full or hangs.

use super::Need;
// Not the lock of `sync`: no race hangs on this one, and loom would try every order of it.
use parking_lot::Mutex;
use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

/// How long new partitions shun a directory after a failure there.
const SHUN_FOR: Duration = Duration::from_secs(60);
/// A directory with less free space than this counts as full.
const LOW_SPACE_BYTES: u64 = 64 << 20;
/// Files that can go elsewhere leave a fifth of a file system free, and at most this.
const MAX_KEPT_BYTES: u64 = 4 << 30;
/// How long one look at the free space holds.
const SPACE_KNOWN_FOR: Duration = Duration::from_secs(1);
/// New partitions shun a directory while a call there has taken this long.
const STALL: Duration = Duration::from_secs(2);

/// That of a file system, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Space {
    free: u64,
    total: u64,
}

impl Space {
    /// What is left for whatever else writes there, such as Flink's sorts and joins.
    pub(super) fn kept_bytes(self) -> u64 {
        (self.total / 5).min(MAX_KEPT_BYTES)
    }

    /// A file system that tells no size, such as ramfs, has no known limit.
    pub(super) fn can_spare(self, bytes: u64) -> bool {
        self.total == 0 || self.free >= self.kept_bytes() + bytes
    }
}

impl fmt::Display for Space {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the file system has {} of {} bytes free", self.free, self.total)
    }
}

#[cfg(test)]
thread_local! {
    /// Makes every disk seem this full to one test's thread.
    pub(crate) static FREE_BYTES: std::cell::Cell<Option<u64>> = const { std::cell::Cell::new(None) };
}

#[derive(Default)]
pub(super) struct Health(Mutex<State>);

#[derive(Default)]
struct State {
    shunned_until: Option<Instant>,
    had_space_at: Option<Instant>,
    /// When each call began that is in the disk now.
    calls: Vec<Instant>,
}

impl Health {
    /// Runs a call that may wait for this directory's disk.
    pub(super) fn watch<T>(&self, call: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        self.0.lock().calls.push(start);
        let result = call();
        let calls = &mut self.0.lock().calls;
        if let Some(index) = calls.iter().position(|&other| other == start) {
            calls.swap_remove(index);
        }
        result
    }

    pub(super) fn has_hung_for(&self, duration: Duration) -> bool {
        self.0.lock().calls.iter().any(|start| start.elapsed() > duration)
    }

    pub(super) fn hangs(&self) -> bool {
        self.has_hung_for(STALL)
    }

    pub(super) fn note_failure(&self) {
        self.shun_for(SHUN_FOR);
    }

    fn shun_for(&self, duration: Duration) {
        let until = &mut self.0.lock().shunned_until;
        *until = (*until).max(Some(Instant::now() + duration));
    }

    /// This never touches the disk.
    pub(super) fn seems_good(&self) -> bool {
        !self.hangs() && self.0.lock().shunned_until < Some(Instant::now())
    }

    pub(super) fn space(&self, root: &Path) -> Option<Space> {
        let found = self.watch(|| rustix::fs::statvfs(root)).ok()?;
        let [free, total] =
            [found.f_bavail, found.f_blocks].map(|blocks| blocks.saturating_mul(found.f_frsize));
        #[cfg(test)]
        let free = FREE_BYTES.get().unwrap_or(free);
        Some(Space { free, total })
    }

    /// This asks the disk at times, so it is only for the directory whose turn it is.
    pub(super) fn has_space(&self, root: &Path, need: Need) -> bool {
        if self.0.lock().had_space_at.is_some_and(|at| at.elapsed() < SPACE_KNOWN_FOR) {
            return true;
        }
        let has_space = self.space(root).is_some_and(|space| match need {
            Need::Must => space.free >= LOW_SPACE_BYTES,
            Need::Should | Need::May => space.can_spare(LOW_SPACE_BYTES),
        });
        if has_space {
            self.0.lock().had_space_at = Some(Instant::now());
        } else {
            self.shun_for(SPACE_KNOWN_FOR);
        }
        has_space
    }
}
