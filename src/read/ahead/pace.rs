//! How quickly a view takes what is read ahead for it, which decides whose memory it may use.

// Not the lock of `sync`: no race hangs on this one, and loom would try every order of it.
use parking_lot::Mutex;
use std::time::{Duration, Instant};

/// A view that takes a buffer this often keeps up. Each one that it takes earns it this much time.
const STEP: Duration = Duration::from_millis(10);
/// A view is quick once it is this far ahead.
const QUICK_LEAD: Duration = Duration::from_millis(50);
/// The most that it can be ahead, or behind: how long its past counts.
const MAX_LEAD: Duration = Duration::from_millis(500);
const MAX_LAG: Duration = Duration::from_millis(50);
/// How long a window is safe from being dropped after its view last read from it.
pub(super) const GRACE: Duration = Duration::from_millis(100);
/// The grace doubles with each window lost in a row, or a view that is always late would starve.
const MAX_GRACE_DOUBLINGS: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lane {
    Slow,
    /// Not known to be either, as a new view.
    Undecided,
    Quick,
}

#[derive(Default)]
pub(crate) struct Pace(Mutex<Option<Clock>>);

/// It starts with the view's first request.
struct Clock {
    /// When a view that just keeps up would take its next buffer.
    due: Instant,
    /// When the view last asked for a window, got one, or took a buffer.
    last_event: Instant,
    last_window: Instant,
    /// How many windows were dropped since the view last took a buffer.
    lost_windows: u32,
}

impl Pace {
    /// For a view that has delivered something. One that only peeks must not keep its window.
    pub(crate) fn note_delivery(&self) {
        if let Some(clock) = &mut *self.0.lock() {
            let now = Instant::now();
            clock.due = (clock.due + STEP).clamp(now - MAX_LAG, now + MAX_LEAD);
            (clock.last_event, clock.lost_windows) = (now, 0);
        }
    }

    pub(super) fn note_request(&self, now: Instant) -> Lane {
        let mut clock = self.0.lock();
        let new = Clock { due: now + 2 * STEP, last_event: now, last_window: now, lost_windows: 0 };
        let clock = clock.get_or_insert(new);
        clock.last_event = now;
        if clock.lost_windows > 0 || clock.due < now {
            Lane::Slow
        } else if clock.due < now + QUICK_LEAD {
            Lane::Undecided
        } else {
            Lane::Quick
        }
    }

    pub(super) fn note_window(&self, now: Instant) {
        if let Some(clock) = &mut *self.0.lock() {
            // The wait for the disk is not the view's fault.
            clock.due += now - clock.last_event;
            (clock.last_event, clock.last_window) = (now, now);
        }
    }

    /// Whether the view loses the window that it got in `lane`, now that memory is short.
    pub(super) fn forfeits_window(&self, lane: Lane, now: Instant) -> bool {
        let Some(clock) = &mut *self.0.lock() else { return false };
        let grace = GRACE * (1 << clock.lost_windows.min(MAX_GRACE_DOUBLINGS));
        let is_idle = now - clock.last_event > grace;
        let is_in_the_way =
            lane != Lane::Slow && clock.due < now && now - clock.last_window > GRACE;
        clock.lost_windows += u32::from(is_idle || is_in_the_way);
        is_idle || is_in_the_way
    }
}
