//! How the read memory is shared. Slow views hold theirs for long, so they never get all of it.

use super::pace::Lane;

const MAX_WINDOW_BYTES: usize = 2 << 20;

pub(super) struct Budget {
    total_bytes: usize,
    min_window_bytes: usize,
    /// By lane.
    used_bytes: [usize; 3],
    /// The part of the slow lane's that holds what came from the remote folder.
    #[cfg_attr(not(feature = "jni"), expect(dead_code))]
    lent_bytes: usize,
}

impl Budget {
    pub(super) fn new(total_bytes: usize, min_window_bytes: usize) -> Self {
        Self { total_bytes, min_window_bytes, used_bytes: [0; 3], lent_bytes: 0 }
    }

    pub(super) fn recount(&mut self, lane: Lane, before_bytes: usize, after_bytes: usize) {
        let used = &mut self.used_bytes[lane as usize];
        *used = *used - before_bytes + after_bytes;
    }

    /// A loan may last, so slow views keep an eighth, and room for one window.
    #[cfg(feature = "jni")]
    pub(super) fn max_lent_bytes(&self) -> usize {
        let kept_bytes = (self.total_bytes / 8).max(self.min_window_bytes);
        (self.total_bytes - self.total_bytes / 8 * 2).saturating_sub(kept_bytes)
    }

    /// The caller counts a loan for the slow lane.
    #[cfg(feature = "jni")]
    pub(super) fn lend(&mut self, bytes: usize) -> bool {
        let room = [Lane::Slow, Lane::Undecided, Lane::Quick].map(|lane| self.room_up_to(lane));
        let fits = room.iter().all(|&room| bytes <= room)
            && self.lent_bytes + bytes <= self.max_lent_bytes();
        self.lent_bytes += if fits { bytes } else { 0 };
        fits
    }

    #[cfg(feature = "jni")]
    pub(super) fn take_back(&mut self, bytes: usize) {
        self.lent_bytes -= bytes;
    }

    /// What `lane` and the slower ones may still take together. Each faster lane has an eighth
    /// that they cannot touch. However small the budget is, there is room for one window.
    fn room_up_to(&self, lane: Lane) -> usize {
        let ceiling =
            self.total_bytes - self.total_bytes / 8 * (Lane::Quick as usize - lane as usize);
        let used = self.used_bytes[..=lane as usize].iter().sum();
        ceiling.max(self.min_window_bytes).saturating_sub(used)
    }

    /// Whether only the quick views' windows, which go soon, can be in the way of this lane's next.
    pub(super) fn is_open_to(&self, lane: Lane) -> bool {
        let mut shared = [Lane::Slow, Lane::Undecided].into_iter().filter(|&other| other >= lane);
        shared.all(|other| self.room_up_to(other) >= self.min_window_bytes)
    }

    /// The size of the lane's next window, if there is room for one.
    pub(super) fn quota(&self, lane: Lane, sharers: usize) -> Option<usize> {
        let lanes = [Lane::Slow, Lane::Undecided, Lane::Quick].into_iter();
        let room =
            lanes.filter(|&other| other >= lane).map(|other| self.room_up_to(other)).min()?;
        // Half the fair share, so that views that come later find room too.
        let mut share = self.total_bytes / (2 * sharers);
        if lane == Lane::Quick {
            let reserve = (self.total_bytes / 8).saturating_sub(self.used_bytes[lane as usize]);
            share = share.max(reserve / 2);
        }
        let quota = share.min(MAX_WINDOW_BYTES).min(room).max(self.min_window_bytes);
        (quota <= room).then_some(quota)
    }
}
