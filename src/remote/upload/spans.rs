//! Cuts a growing file into the parts of its copy, and decides which spans are sorted.

use crate::layout::Edges;
use crate::remote::format::{MAX_PART_BYTES, Part};
use crate::remote::hub::Counters;
use std::sync::Arc;

/// A span that is sorted ends with the region that takes it past this. A longer one would save
/// more requests, and leave more to send when its task finishes.
const SORTED_BYTES: u64 = 72 << 20;
/// An extent of this size is worth a request of its own.
const LARGE_EXTENT_BYTES: u64 = 1 << 20;
/// An edge takes four bytes. These bound those of one span, and those of all spans of a
/// TaskManager that wait to be sent. Beyond that, spans go out unsorted.
const MAX_SPAN_EDGES: u64 = 128 << 10;
const MAX_WAITING_EDGES: u64 = 4 << 20;

/// The unicast regions of a sorted span.
pub(super) struct Sorting {
    pub(super) regions: Vec<Edges>,
    counters: Arc<Counters>,
}

impl Drop for Sorting {
    fn drop(&mut self) {
        self.counters.waiting_edges.subtract(edges_of(&self.regions));
    }
}

fn edges_of(regions: &[Edges]) -> u64 {
    (regions.len() * regions.first().map_or(0, |region| region.starts.len())) as u64
}

/// A part that is ready to be sent.
#[derive(Clone)]
pub(super) struct Piece {
    pub(super) part: Part,
    pub(super) sorting: Option<Arc<Sorting>>,
}

/// The span that is being written.
pub(super) struct Spans {
    start: u64,
    regions: Vec<Edges>,
    gains_from_sorting: bool,
    counters: Arc<Counters>,
}

impl Spans {
    pub(super) fn new(counters: Arc<Counters>) -> Self {
        Self { start: 0, regions: Vec::new(), gains_from_sorting: false, counters }
    }

    /// Notes a region that has been written up to `end`, with its edges if it is unicast.
    pub(super) fn add_region(&mut self, end: u64, edges: Option<Edges>) -> Vec<Piece> {
        if let Some(edges) = edges.filter(|edges| edges.region.start >= self.start) {
            let extents = edges.starts.windows(2).filter(|ends| ends[0] < ends[1]).count() as u64;
            let region_bytes = edges.region.end - edges.region.start;
            self.gains_from_sorting |= extents > 1 && region_bytes / extents < LARGE_EXTENT_BYTES;
            self.regions.push(edges);
        }
        let bytes = end - self.start;
        if edges_of(&self.regions) >= MAX_SPAN_EDGES || bytes >= SORTED_BYTES {
            self.close(end)
        } else if self.gains_from_sorting {
            Vec::new()
        } else {
            self.close(end - bytes % MAX_PART_BYTES)
        }
    }

    /// Ends the span, and cuts it into parts of one size, so that their requests end together.
    pub(super) fn close(&mut self, end: u64) -> Vec<Piece> {
        let start = std::mem::replace(&mut self.start, end);
        if start == end {
            return Vec::new();
        }
        let later =
            self.regions.split_off(self.regions.partition_point(|it| it.region.start < end));
        let regions = std::mem::replace(&mut self.regions, later);
        let is_sorted = std::mem::take(&mut self.gains_from_sorting)
            && regions.len() > 1
            && self.counters.waiting_edges.add_within(edges_of(&regions), MAX_WAITING_EDGES);
        let sorting =
            is_sorted.then(|| Arc::new(Sorting { regions, counters: self.counters.clone() }));
        let part_bytes = (end - start).div_ceil((end - start).div_ceil(MAX_PART_BYTES));
        let piece = |from: u64| Piece {
            part: Part {
                bytes: from..end.min(from + part_bytes),
                sorted_from: is_sorted.then_some(start),
            },
            sorting: sorting.clone(),
        };
        (start..end).step_by(part_bytes as usize).map(piece).collect()
    }
}
