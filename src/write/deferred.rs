//! A writer's frames that are with the pool, in the order in which they were filled.

use super::pool::{EncoderPool, Job};
use crate::frame::{Batch, Encoder, FirstAttempts, Target};
use std::collections::VecDeque;
use std::sync::Arc;

/// Each takes about two frames of memory.
const MAX_BATCHES: usize = 6;
/// Small frames are gathered up to this, since a hand-over costs a few microseconds.
const BATCH_BYTES: usize = 24 << 10;
/// After so many batches in a row that no helper has done, the cores count as busy. The writer then
/// encodes this much on the spot, which is quicker, before it tries again.
const UNHELPED_BATCHES: usize = 2 * MAX_BATCHES;
const PAUSE_BYTES: usize = 4 << 20;

pub(super) struct Deferred {
    pool: Arc<EncoderPool>,
    offered: VecDeque<Arc<Job>>,
    filling: Batch,
    spare: Vec<(Batch, FirstAttempts)>,
    unhelped_batches: usize,
    pause_bytes: usize,
}

impl Deferred {
    /// It starts with a pause, since the first frames go to trials.
    pub(super) fn new(pool: Arc<EncoderPool>, frame_bytes: usize) -> Self {
        let (offered, filling, spare) = Default::default();
        Self { pool, offered, filling, spare, unhelped_batches: 0, pause_bytes: frame_bytes }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.offered.is_empty() && self.filling.len() == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.offered.len() >= MAX_BATCHES
    }

    /// Whether a frame is worth handing over. If not, it counts toward the end of the pause.
    pub(super) fn wants(&mut self, raw_bytes: usize) -> bool {
        let is_pausing = self.pause_bytes > 0;
        self.pause_bytes = self.pause_bytes.saturating_sub(raw_bytes);
        self.pool.has_threads() && !is_pausing
    }

    pub(super) fn push(
        &mut self,
        encoder: &Encoder,
        target: Target,
        raw_bytes: usize,
        fill: impl FnOnce(&mut [u8]),
    ) {
        self.filling.push(target, raw_bytes, fill);
        if self.filling.raw_bytes() >= BATCH_BYTES {
            let (next, blank) = self.spare.pop().unwrap_or_default();
            let mut batch = std::mem::replace(&mut self.filling, next);
            encoder.share_choices(&mut batch);
            let job = Arc::new(Job::new(batch, blank));
            self.pool.offer(&job);
            self.offered.push_back(job);
        }
    }

    /// Has the oldest batch encoded, and shows `place` each frame with its count of raw bytes.
    pub(super) fn finish_oldest(
        &mut self,
        encoder: &mut Encoder,
        mut place: impl FnMut(Target, usize, &[u8]),
    ) {
        let Some(job) = self.offered.pop_front() else {
            encoder.encode_batch(&self.filling, &FirstAttempts::default(), &mut place);
            return self.filling.clear();
        };
        let mut attempts = job.take_back().unwrap_or_default();
        encoder.encode_batch(&job.input, &attempts, &mut place);
        self.unhelped_batches = if attempts.is_empty() { self.unhelped_batches + 1 } else { 0 };
        if self.unhelped_batches >= UNHELPED_BATCHES {
            (self.unhelped_batches, self.pause_bytes) = (0, PAUSE_BYTES);
        }
        // A helper that is still at work frees the batch when it is done.
        let mut batch = Arc::into_inner(job).map(|job| job.input).unwrap_or_default();
        batch.clear();
        attempts.clear();
        self.spare.push((batch, attempts));
    }
}
