//! Cuts a growing file into the spans that go out together, and decides which are sorted.

use super::moves::Moves;
use crate::layout::Edges;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// What goes out at a time if sorting gains nothing. It is the largest object.
const PLAIN_BYTES: u64 = 16 << 20;
/// A span that is sorted ends with the region that takes it past this. A longer one would save
/// more requests, and leave more to send when its task finishes.
const SORTED_BYTES: u64 = 72 << 20;
/// An extent of this size is worth a request of its own.
const LARGE_EXTENT_BYTES: u64 = 1 << 20;
/// These bound a writer's memory: the edges of one span, and of all that wait to be sent.
const MAX_SPAN_EDGES: usize = 128 << 10;
const MAX_WAITING_EDGES: usize = 512 << 10;

#[derive(Default)]
struct Span {
    bytes: Range<u64>,
    /// Its unicast regions. A span that has been closed keeps them only if it is sorted.
    regions: Vec<Edges>,
    gains_from_sorting: bool,
}

impl Span {
    fn edges(&self) -> usize {
        self.regions.len() * self.regions.first().map_or(0, |region| region.starts.len())
    }
}

#[derive(Default)]
pub(super) struct Spans {
    open: Span,
    closed: VecDeque<Span>,
    closed_edges: usize,
    /// The sorted spans that are on their way.
    taken: VecDeque<(Range<u64>, Arc<Moves>)>,
}

impl Spans {
    /// Notes a region that has been written up to `end`, with its edges if it is unicast.
    pub(super) fn add_region(&mut self, end: u64, edges: Option<Edges>) {
        if let Some(edges) = edges.filter(|edges| edges.region.start >= self.open.bytes.start) {
            let extents = edges.starts.windows(2).filter(|ends| ends[0] < ends[1]).count() as u64;
            let region_bytes = edges.region.end - edges.region.start;
            self.open.gains_from_sorting |=
                extents > 1 && region_bytes / extents < LARGE_EXTENT_BYTES;
            self.open.regions.push(edges);
        }
        let bytes = end - self.open.bytes.start;
        if self.open.edges() >= MAX_SPAN_EDGES || bytes >= SORTED_BYTES {
            self.close(end);
        } else if !self.open.gains_from_sorting {
            self.close(end - bytes % PLAIN_BYTES);
        }
    }

    /// Ends the open span, which makes it ready to be sent.
    pub(super) fn close(&mut self, end: u64) {
        if end == self.open.bytes.start {
            return;
        }
        let mut span =
            std::mem::replace(&mut self.open, Span { bytes: end..end, ..Span::default() });
        span.bytes.end = end;
        let earlier = span.regions.partition_point(|edges| edges.region.start < end);
        self.open.regions = span.regions.split_off(earlier);
        if !span.gains_from_sorting || span.regions.len() < 2 {
            span.regions = Vec::new();
        }
        self.closed_edges += span.edges();
        if self.closed_edges > MAX_WAITING_EDGES {
            self.closed_edges -= span.edges();
            span.regions = Vec::new();
        }
        match self.closed.back_mut() {
            Some(last) if last.regions.is_empty() && span.regions.is_empty() => {
                last.bytes.end = end
            }
            _ => self.closed.push_back(span),
        }
    }

    /// The next span to send, and whether it is sorted.
    pub(super) fn take(&mut self) -> Option<(Range<u64>, bool)> {
        let span = self.closed.pop_front()?;
        self.closed_edges -= span.edges();
        let is_sorted = !span.regions.is_empty();
        if is_sorted {
            self.taken.push_back((span.bytes.clone(), Arc::new(Moves::to_file(&span.regions))));
        }
        Some((span.bytes, is_sorted))
    }

    pub(super) fn forget_before(&mut self, offset: u64) {
        self.taken.retain(|(bytes, _)| bytes.end > offset);
    }

    /// Those of the sorted span that is on its way and holds `offset`.
    pub(super) fn moves_at(&self, offset: u64) -> Option<Arc<Moves>> {
        let found = self.taken.iter().find(|(bytes, _)| bytes.contains(&offset));
        found.map(|(_, moves)| moves.clone())
    }
}
