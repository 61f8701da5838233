//! An object store in memory, the threads that would call it, and the time in which they do.

use crate::remote::Remote;
use crate::remote::objects::{Clock, Content, ObjectStore, TICK};
use crate::remote::queue::{Lane, Ticket};
use parking_lot::{Mutex, MutexGuard};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

pub(super) const THREADS: usize = 8;
pub(super) const MAX_PUTS: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mood {
    /// The share of operations that fail: before their effect, after it, or with a late one.
    pub(super) failures: f64,
    pub(super) longest_delay: Duration,
    /// No operation ends.
    pub(super) hangs: bool,
    /// Operations beyond this many in a second are refused.
    pub(super) rate: Option<u64>,
}

pub(super) const DOWN: Mood =
    Mood { failures: 1.0, longest_delay: Duration::ZERO, hangs: false, rate: None };
pub(super) const HANGING: Mood = Mood { hangs: true, failures: 0.0, ..DOWN };

pub(super) struct State {
    pub(super) now: Duration,
    pub(super) rng: SmallRng,
    pub(super) mood: Mood,
    /// Every read fails at this offset of its object.
    pub(super) breaks_at: Option<u64>,
    pub(super) objects: BTreeMap<String, Vec<u8>>,
    /// Each operation's name and path.
    pub(super) log: Vec<(&'static str, String)>,
    /// What each put has sent, whether or not it was stored.
    pub(super) sent: Vec<(String, Vec<u8>)>,
    /// Since when every put has been refused.
    pub(super) refuses_puts_since: Option<Duration>,
    running: Vec<(Duration, Ticket)>,
    /// The lanes of the attempts that are inside the store now.
    inside: Vec<Lane>,
    late_puts: Vec<(Duration, String, Vec<u8>)>,
    served_this_second: (u64, u64),
}

pub(super) struct World {
    state: Mutex<State>,
    pub(super) remote: OnceLock<Weak<Remote>>,
    /// What happens between steps, and in the middle of operations. It never waits.
    pub(super) meanwhile: Mutex<Option<Arc<dyn Fn() + Send + Sync>>>,
}

impl World {
    pub(super) fn new(seed: u64) -> Arc<Self> {
        let state = State {
            now: Duration::ZERO,
            rng: SmallRng::seed_from_u64(seed),
            mood: Mood::default(),
            breaks_at: None,
            objects: BTreeMap::new(),
            log: Vec::new(),
            sent: Vec::new(),
            refuses_puts_since: None,
            running: Vec::new(),
            inside: Vec::new(),
            late_puts: Vec::new(),
            served_this_second: (0, 0),
        };
        Arc::new(Self { state: state.into(), remote: OnceLock::new(), meanwhile: None.into() })
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(super) fn count(&self, operation: &str) -> usize {
        self.lock().log.iter().filter(|(name, _)| *name == operation).count()
    }

    pub(super) fn is_idle(&self) -> bool {
        let state = self.lock();
        state.running.is_empty() && state.late_puts.is_empty()
    }

    pub(super) fn pass(&self, time: Duration) {
        let end = self.now() + time;
        while self.now() < end {
            self.pause();
        }
    }

    /// Ends the requests that hold the remote alive.
    pub(super) fn stop(&self) {
        let _dropped_outside_the_lock = std::mem::take(&mut self.lock().running);
        self.meanwhile.lock().take();
    }

    fn let_others_act(&self) {
        let meanwhile = self.meanwhile.lock().clone();
        meanwhile.inspect(|act| act());
    }

    /// Gives free threads their requests, and takes out one whose time has come.
    fn next_due(&self, remote: &Remote) -> Option<Ticket> {
        while { self.lock().threads_in_use() } < THREADS
            && let Some(ticket) = remote.queue.next()
        {
            let mut state = self.lock();
            let due =
                state.now + state.mood.longest_delay.mul_f64(state.rng.random::<f64>().powi(4));
            state.running.push((due, ticket));
            let lanes =
                state.running.iter().map(|(_, ticket)| ticket.lane()).chain(state.inside.clone());
            assert!(lanes.filter(|&lane| lane == Lane::Write).count() <= MAX_PUTS, "too many puts");
        }
        let mut state = self.lock();
        let due =
            state.running.iter().position(|(due, _)| !state.mood.hangs && *due <= state.now)?;
        let ticket = state.running.remove(due).1;
        state.inside.push(ticket.lane());
        Some(ticket)
    }

    /// Logs an operation, and returns whether the store will refuse it.
    fn refuses(&self, operation: &'static str, path: &str) -> bool {
        self.let_others_act();
        let State { now, rng, mood, log, served_this_second: served, .. } = &mut *self.lock();
        log.push((operation, path.into()));
        *served = (now.as_secs(), if served.0 == now.as_secs() { served.1 + 1 } else { 1 });
        rng.random_bool(mood.failures) || mood.rate.is_some_and(|rate| served.1 > rate)
    }
}

impl State {
    fn threads_in_use(&self) -> usize {
        self.running.len() + self.inside.len()
    }

    /// Only a store that works in part can fail halfway.
    fn fails_halfway(&mut self) -> bool {
        self.mood.failures > 0.0 && self.mood.failures < 1.0 && self.rng.random_bool(0.5)
    }
}

impl Clock for World {
    fn now(&self) -> Duration {
        self.lock().now
    }

    fn pause(&self) {
        let remote = self.remote.get().and_then(Weak::upgrade).expect("a remote");
        {
            let State { now, late_puts, objects, .. } = &mut *self.lock();
            *now += TICK;
            assert!(now.as_secs() < 100_000, "it hangs");
            let landing = late_puts.extract_if(.., |(due, ..)| due <= now);
            objects.extend(landing.map(|(_, path, bytes)| (path, bytes)));
        }
        remote.tick();
        self.let_others_act();
        while let Some(ticket) = self.next_due(&remote) {
            let outcome = remote.queue.attempt(&ticket, self);
            self.lock().inside.pop();
            remote.queue.end(ticket, outcome);
        }
    }
}

fn refusal() -> io::Error {
    io::Error::other("503 Slow Down")
}

impl ObjectStore for World {
    fn put(&self, run: &str, path: &str, content: &mut Content<'_>) -> io::Result<()> {
        let (path, mut bytes) = (format!("{run}/{path}"), Vec::new());
        let is_refused = self.refuses("put", &path);
        let written = content(&mut bytes);
        self.let_others_act();
        let mut state = self.lock();
        state.sent.push((path.clone(), bytes.clone()));
        state.refuses_puts_since =
            state.refuses_puts_since.or(Some(state.now)).filter(|_| is_refused);
        if !is_refused {
            state.objects.insert(path, bytes);
            return written;
        }
        if written.is_ok() && state.fails_halfway() {
            let due = state.now + Duration::from_secs(state.rng.random_range(0..30));
            state.late_puts.push((due, path, bytes));
        }
        Err(refusal())
    }

    fn get(&self, run: &str, path: &str, range: Range<u64>) -> io::Result<Box<dyn Read + '_>> {
        struct Broken<'a>(&'a World);
        impl Read for Broken<'_> {
            fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
                self.0.let_others_act();
                Err(refusal())
            }
        }
        let path = format!("{run}/{path}");
        let (is_refused, mut state) = (self.refuses("get", &path), self.lock());
        if is_refused && !state.fails_halfway() {
            return Err(refusal());
        }
        let object = state.objects.get(&path).ok_or(io::ErrorKind::NotFound)?;
        let [start, end] = [range.start, range.end].map(|at| at.min(object.len() as u64) as usize);
        let mut bytes = object[start..end].to_vec();
        let kept_bytes = match state.breaks_at {
            Some(offset) => offset.saturating_sub(range.start) as usize,
            None if is_refused => state.rng.random_range(0..=bytes.len()),
            None => return Ok(Box::new(Cursor::new(bytes))),
        };
        bytes.truncate(kept_bytes);
        Ok(Box::new(Cursor::new(bytes).chain(Broken(self))))
    }

    fn list(&self, run: &str, path: &str) -> io::Result<Vec<(String, u64)>> {
        let prefix = folder(run, path);
        if self.refuses("list", &prefix) {
            return Err(refusal());
        }
        let entry = |(path, bytes): (&String, &Vec<u8>)| {
            Some((path.strip_prefix(&prefix)?.into(), bytes.len() as u64))
        };
        Ok(self.lock().objects.iter().filter_map(entry).collect())
    }

    fn delete(&self, run: &str, path: &str) -> io::Result<()> {
        let prefix = folder(run, path);
        let (is_refused, mut state) = (self.refuses("delete", &prefix), self.lock());
        if !is_refused || state.fails_halfway() {
            state.objects.retain(|path, _| !path.starts_with(&prefix));
        }
        if is_refused { Err(refusal()) } else { Ok(()) }
    }
}

fn folder(run: &str, path: &str) -> String {
    format!("{}/", format!("{run}/{path}").trim_end_matches('/'))
}
