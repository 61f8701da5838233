//! Where the bytes of a sorted span lie in the copy, and the other way round.

use crate::layout::Edges;

struct Move {
    from: u64,
    to: u64,
    bytes: u64,
}

/// In the order of `from`. All other bytes stay where they are.
#[derive(Default)]
pub(crate) struct Moves(Vec<Move>);

impl Moves {
    /// From the copy to the file. `regions` are all unicast regions of a span, and their edges may
    /// be those of any range of subpartitions.
    pub(crate) fn to_file(regions: &[Edges]) -> Self {
        let mut moves = Vec::new();
        let stacks = regions.chunk_by(|before, after| before.region.end == after.region.start);
        for stack in stacks.filter(|stack| stack.len() > 1) {
            let skipped_bytes: u64 = stack.iter().map(|region| u64::from(region.starts[0])).sum();
            let mut from = stack[0].region.start + skipped_bytes;
            for column in 1..stack[0].starts.len() {
                for Edges { region, starts } in stack {
                    let bytes = u64::from(starts[column] - starts[column - 1]);
                    let to = region.start + u64::from(starts[column - 1]);
                    moves.extend((bytes > 0).then_some(Move { from, to, bytes }));
                    from += bytes;
                }
            }
        }
        Self(moves)
    }

    pub(crate) fn reversed(mut self) -> Self {
        self.0.iter_mut().for_each(|Move { from, to, .. }| std::mem::swap(from, to));
        self.0.sort_unstable_by_key(|moved| moved.from);
        self
    }

    /// Where the byte at `offset` is on the other side, and how many from there on lie together.
    pub(crate) fn follow(&self, offset: u64) -> (u64, u64) {
        let next = self.0.partition_point(|moved| moved.from + moved.bytes <= offset);
        match self.0.get(next) {
            Some(&Move { from, to, bytes }) if from <= offset => {
                (to + (offset - from), from + bytes - offset)
            }
            later => (offset, later.map_or(u64::MAX, |later| later.from) - offset),
        }
    }
}
