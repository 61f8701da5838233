//! Waiting reads: a line for each directory and lane. The lines take turns, each in file order.

use super::pace::Lane;
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

/// A directory's number, and a lane.
pub(super) type LineKey = (usize, Lane);
/// A partition's id, an offset in its file, and a view's number: the order of service.
pub(super) type Position = (u64, u64, u64);

pub(super) struct Queue<T> {
    lines: BTreeMap<LineKey, Line<T>>,
    last_turn: LineKey,
}

/// What comes during a pass waits for the next. Otherwise views that ask again, a little further on
/// each time, would keep the pass from ever ending.
struct Line<T> {
    this_pass: BTreeMap<Position, T>,
    next_pass: BTreeMap<Position, T>,
}

impl<T> Queue<T> {
    pub(super) fn new() -> Self {
        Self { lines: BTreeMap::new(), last_turn: (0, Lane::Slow) }
    }

    pub(super) fn insert(&mut self, line: LineKey, position: Position, request: T) {
        let new = || Line { this_pass: BTreeMap::new(), next_pass: BTreeMap::new() };
        self.lines.entry(line).or_insert_with(new).next_pass.insert(position, request);
    }

    pub(super) fn remove(&mut self, line: LineKey, position: Position) -> Option<T> {
        let line = self.lines.get_mut(&line)?;
        line.this_pass.remove(&position).or_else(|| line.next_pass.remove(&position))
    }

    /// The lines in which something waits, starting with the one whose turn it is.
    pub(super) fn waiting_lines(&self) -> impl Iterator<Item = LineKey> {
        let after = self.lines.range((Excluded(self.last_turn), Unbounded));
        let all = after.chain(self.lines.range(..=self.last_turn));
        all.filter(|(_, line)| line.this_pass.len() + line.next_pass.len() > 0).map(|(&key, _)| key)
    }

    pub(super) fn pop(&mut self, key: LineKey) -> Option<T> {
        let line = self.lines.get_mut(&key)?;
        if line.this_pass.is_empty() {
            std::mem::swap(&mut line.this_pass, &mut line.next_pass);
        }
        self.last_turn = key;
        line.this_pass.pop_first().map(|(_, request)| request)
    }
}
