//! What the library needs of the world to keep copies: an object store, and a clock.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

/// How often deadlines and pauses are looked at.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// Four operations, on paths below the URI of a run's folder. They know no format, and may block.
///
/// `NotFound` says that the store has answered and has no such object, and `UnexpectedEof` that
/// the object is too short. Any other failure counts against the store. No message shows a secret.
pub(crate) trait ObjectStore {
    /// Makes or replaces an object, with what `content` writes. It returns only when no more of it
    /// is on its way, as far as it can tell. If `content` fails, a part of it may be stored.
    fn put(&self, run: &str, path: &str, content: &mut Content<'_>) -> io::Result<()>;

    /// The reader may end before the range does.
    fn get(&self, run: &str, path: &str, range: Range<u64>) -> io::Result<Box<dyn Read + '_>>;

    /// The name and the length of each entry of a folder. One that does not exist has none.
    fn list(&self, run: &str, path: &str) -> io::Result<Vec<(String, u64)>>;

    /// Deletes a folder with all in it, if it exists.
    fn delete(&self, run: &str, path: &str) -> io::Result<()>;
}

pub(crate) type Content<'a> = dyn FnMut(&mut dyn Write) -> io::Result<()> + 'a;

pub(crate) trait Clock: Send + Sync {
    /// The time since some fixed moment.
    fn now(&self) -> Duration;

    /// Lets up to a [`TICK`] pass. Unparking the thread ends that early.
    fn pause(&self);
}

impl Clock for Instant {
    fn now(&self) -> Duration {
        self.elapsed()
    }

    fn pause(&self) {
        thread::park_timeout(TICK);
    }
}
