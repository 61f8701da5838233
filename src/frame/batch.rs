//! Frames that wait to be encoded, and the first attempts that another thread makes on them.
//!
//! That thread makes the attempt that the chooser is most likely to ask for. The chooser still sees
//! every frame, in order, and takes the result in place of its own. So the file is the same whoever
//! does the work.

use super::attempts::{Attempts, Made, Recipe, Tools};
use super::buffer::Buffer;
use super::choose::Shapes;
use super::columns::{PADDING_BYTES, Plan};
use super::{Compressor, HEADER_BYTES, Method, Target, encode::seal};
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Batch {
    /// The frames' bytes back to back.
    bytes: Buffer,
    frames: Vec<(Target, Range<usize>)>,
    /// What the chooser knew when the batch was handed over.
    pub(super) known: Option<(Shapes, Compressor)>,
}

/// One for each frame of a batch, or none.
#[derive(Default)]
pub(crate) struct FirstAttempts {
    frames: Buffer,
    attempts: Vec<FirstAttempt>,
}

struct FirstAttempt {
    /// `None` is the compressor alone, and `Some(None)` the pack filter.
    shape: Option<Option<Arc<Plan>>>,
    made: Made,
    frame: Range<usize>,
}

/// What a thread keeps between batches.
#[derive(Default)]
pub(crate) struct Workbench(Tools);

impl Batch {
    pub(crate) fn len(&self) -> usize {
        self.frames.len()
    }

    pub(crate) fn raw_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Adds a frame, whose bytes `fill` writes.
    pub(crate) fn push(&mut self, target: Target, raw_bytes: usize, fill: impl FnOnce(&mut [u8])) {
        let start = self.bytes.len();
        fill(&mut self.bytes.room(raw_bytes + PADDING_BYTES)[..raw_bytes]);
        self.bytes.keep(raw_bytes);
        self.frames.push((target, start..start + raw_bytes));
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.restart(0);
        self.frames.clear();
        self.known = None;
    }

    /// A frame's target, and its bytes with the padding behind them.
    pub(super) fn padded(&self, index: usize) -> (Target, &[u8]) {
        let (target, bytes) = &self.frames[index];
        (*target, self.bytes.with_room(bytes.start..bytes.end + PADDING_BYTES))
    }

    pub(crate) fn attempt_all(&self, Workbench(tools): &mut Workbench, output: &mut FirstAttempts) {
        let Some((shapes, compressor)) = &self.known else { return };
        for (target, padded) in (0..self.len()).map(|index| self.padded(index)) {
            let mut attempts = Attempts::new(padded, *compressor, tools);
            let (raw, start) = (&padded[..padded.len() - PADDING_BYTES], output.frames.len());
            let shape = shapes.plan_for(raw);
            let stored_bytes = attempts.attempt(recipe_of(&shape));
            let made = Made { stored_bytes, best: attempts.best(), lz4_bytes: attempts.lz4_bytes };
            let (method, bytes) = made.best;
            let frame = output.frames.room(HEADER_BYTES + bytes);
            let payload =
                if method == Method::RAW { raw } else { &tools.best_frame()[HEADER_BYTES..] };
            frame[HEADER_BYTES..].copy_from_slice(payload);
            seal(frame, method, target, bytes, raw.len());
            output.frames.keep(HEADER_BYTES + bytes);
            output.attempts.push(FirstAttempt { shape, made, frame: start..output.frames.len() });
        }
    }
}

fn recipe_of(shape: &Option<Option<Arc<Plan>>>) -> Recipe<'_> {
    match shape {
        None => Recipe::Plain,
        Some(plan) => plan.as_deref().map_or(Recipe::Pack, Recipe::Columns),
    }
}

impl FirstAttempts {
    pub(crate) fn is_empty(&self) -> bool {
        self.attempts.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.frames.restart(0);
        self.attempts.clear();
    }

    /// What was tried on a frame, what came of it, and that as a sealed frame.
    pub(super) fn get(&self, index: usize) -> Option<(Recipe<'_>, Made, &[u8])> {
        let FirstAttempt { shape, made, frame } = self.attempts.get(index)?;
        Some((recipe_of(shape), *made, self.frames.with_room(frame.clone())))
    }
}
