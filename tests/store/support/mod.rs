//! What the tests share.

mod consumer;
mod fixture;
mod process;
mod script;
mod source;

pub use consumer::{Bell, Consumer, read_stream};
pub use fixture::{Fixture, files_under, with_256_descriptors};
pub use process::{in_own_process, is_child, own_process, soon, status_bytes};
pub use script::{Entry, Script, noise};
pub use source::Memory;

use rand::{SeedableRng, rngs::SmallRng};
use spillway::{ErrorKind, PartitionOptions, ReadMode, ReleasePolicy, Wait};
use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

pub const READ_MODES: [ReadMode; 2] = [ReadMode::Pread, ReadMode::Mmap];
pub const WAITS: [Wait; 2] = [Wait::ForDisk, Wait::Never];
pub const POLICIES: [ReleasePolicy; 3] =
    [ReleasePolicy::Scheduler, ReleasePolicy::Consumed, ReleasePolicy::Incremental];
pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

pub fn number_from_environment(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

/// Runs `test` with `count` seeds, or with the one in `SPILLWAY_SEED`.
pub fn for_seeds(count: u64, mut test: impl FnMut(&mut SmallRng)) {
    struct Seed(u64);
    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("to repeat this failure, set SPILLWAY_SEED={}", self.0);
            }
        }
    }
    let seeds = number_from_environment("SPILLWAY_SEED").map_or(0..count, |seed| seed..seed + 1);
    for seed in seeds.map(Seed) {
        test(&mut SmallRng::seed_from_u64(seed.0));
    }
}

/// Returns the message of the error, which must be of this kind.
#[track_caller]
pub fn assert_fails<T: Debug>(result: spillway::Result<T>, kind: ErrorKind) -> String {
    let error = result.expect_err("a failure");
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

#[track_caller]
pub fn assert_names(message: &str, part: impl ToString) {
    let part = part.to_string();
    assert!(message.contains(&part), "{message:?} does not name {part:?}");
}

/// Counts the calls of a partition's consumed callback.
#[derive(Default)]
pub struct Callbacks(Arc<AtomicU64>);

impl Callbacks {
    pub fn options(&self, subpartitions: u32, policy: ReleasePolicy) -> PartitionOptions {
        let calls = self.0.clone();
        PartitionOptions::new(subpartitions).release_policy(policy).on_consumed(move || {
            calls.fetch_add(1, SeqCst);
        })
    }

    pub fn count(&self) -> u64 {
        self.0.load(SeqCst)
    }

    /// Whether the store has let go of the callback, and so of all that it holds.
    pub fn is_dropped(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}
