//! How hard one lane presses the store, and whether the store seems to be down.
//!
//! Each answer allows one more request at once. Each refusal halves that number, and pauses the
//! lane. So a store that is down gets about one request in a few seconds.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// An idle lane learns nothing, and so forgets an outage after this long.
const MEMORY: Duration = Duration::from_secs(60);

/// The pause after so many failures in a row. The jitter keeps TaskManagers out of step.
pub(super) fn backoff(failures: u32, rng: &mut fastrand::Rng) -> Duration {
    let full = FIRST_PAUSE.saturating_mul(1 << failures.saturating_sub(1).min(16));
    full.min(LONGEST_PAUSE).mul_f64(0.5 + rng.f64() / 2.0)
}

pub(super) struct Throttle {
    outage_delay: Duration,
    most: usize,
    limit: usize,
    /// Each request's number, and when its attempt began.
    running: Vec<(u64, Duration)>,
    failures: u32,
    slowed_at: Duration,
    paused_until: Duration,
    busy_at: Duration,
    pub(super) answered_at: Duration,
    /// Since when the store has been asked, and has served nothing.
    pub(super) stalled_since: Option<Duration>,
    /// The last refusal since then.
    pub(super) cause: Option<String>,
}

impl Throttle {
    pub(super) fn new(most: usize, outage_delay: Duration) -> Self {
        Self {
            outage_delay,
            most,
            limit: most,
            running: Vec::new(),
            failures: 0,
            slowed_at: Duration::ZERO,
            paused_until: Duration::ZERO,
            busy_at: Duration::ZERO,
            answered_at: Duration::ZERO,
            stalled_since: None,
            cause: None,
        }
    }

    pub(super) fn admits(&self, now: Duration) -> bool {
        now >= self.paused_until && self.running.len() < self.most && self.live(now) < self.limit
    }

    /// A request that hangs must not keep the lane from finding out that the store is back.
    fn live(&self, now: Duration) -> usize {
        self.running.iter().filter(|(_, since)| now < *since + self.outage_delay).count()
    }

    pub(super) fn running(&self) -> usize {
        self.running.len()
    }

    pub(super) fn is_down(&self, now: Duration) -> bool {
        self.stalled_since.is_some_and(|since| now >= since + self.outage_delay)
    }

    pub(super) fn start(&mut self, request: u64, now: Duration) {
        self.running.push((request, now));
        self.stalled_since.get_or_insert(now);
    }

    pub(super) fn stop(&mut self, request: u64) {
        self.running.retain(|(other, _)| *other != request);
    }

    pub(super) fn note_bytes(&mut self, now: Duration) {
        (self.answered_at, self.cause) = (now, None);
        self.stalled_since = (self.live(now) > 0).then_some(now);
    }

    pub(super) fn note_answer(&mut self, now: Duration) {
        (self.failures, self.limit) = (0, self.most.min(self.limit + 1));
        self.note_bytes(now);
    }

    pub(super) fn note_refusal(
        &mut self,
        cause: &str,
        started: Duration,
        now: Duration,
        rng: &mut fastrand::Rng,
    ) {
        self.cause = Some(cause.into());
        // Requests that were in flight together meet the same trouble, which counts once.
        if started >= self.slowed_at {
            (self.failures, self.limit) = (self.failures.saturating_add(1), self.limit.div_ceil(2));
            (self.slowed_at, self.paused_until) = (now, now + backoff(self.failures, rng));
        }
    }

    pub(super) fn note_load(&mut self, has_requests: bool, now: Duration) {
        if has_requests || self.running() > 0 {
            self.busy_at = now;
        } else if !self.is_down(self.busy_at) || now >= self.busy_at + MEMORY {
            (self.stalled_since, self.cause) = (None, None);
        }
    }
}
