//! Gives the disk blocks of consumed subpartitions back, on the janitor's thread.

use crate::disk::PartitionFile;
use crate::error::ErrorKind;
use crate::layout::FREED_MARK;
use crate::read::{Blocking, Bookmark, Content, Directory, Empties, Stop};
use crate::sync::Mutex;
use std::collections::BTreeMap;
use std::io::IoSlice;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Puncher {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: Runs,
    freed: Runs,
}

/// Disjoint ranges of subpartitions, with neighbours joined: the end of each, by its start.
#[derive(Default)]
struct Runs(BTreeMap<u32, u32>);

impl Runs {
    /// Returns the whole run that `range` is now a part of.
    fn add(&mut self, range: Range<u32>) -> Range<u32> {
        let before = self.0.range(..range.start).next_back();
        let start = before.filter(|run| *run.1 == range.start).map_or(range.start, |run| *run.0);
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        self.0.insert(start, end);
        start..end
    }
}

impl Puncher {
    /// Notes subpartitions to free. True if a call of `run` has to follow.
    pub(super) fn enqueue(&self, ranges: Vec<Range<u32>>) -> bool {
        if ranges.is_empty() {
            return false;
        }
        let mut state = self.state.lock();
        let was_idle = state.waiting.0.is_empty();
        for range in ranges {
            state.waiting.add(range);
        }
        was_idle
    }

    pub(super) fn run(&self, file: &PartitionFile, directory: &Directory, marks_offset: u64) {
        let waiting = std::mem::take(&mut self.state.lock().waiting);
        for (start, end) in waiting.0 {
            // Marked first, so that no hole, now or later, is ever taken for damage.
            let freed = mark(file, marks_offset, start..end).and_then(|()| {
                let joined = self.state.lock().freed.add(start..end);
                free(file, directory, start..end, joined)
            });
            // The blocks then stay until the release, which costs nothing but space.
            if let Some(error) = freed.err().and_then(|stop| stop.into_error(file))
                && error.kind() != ErrorKind::Released
            {
                log::warn!("subpartitions {start}..{end} were not freed early: {error}");
            }
        }
    }
}

fn mark(file: &PartitionFile, marks_offset: u64, freed: Range<u32>) -> Result<(), Stop> {
    let marks = vec![FREED_MARK; freed.len()];
    let first_mark = marks_offset + u64::from(freed.start);
    Ok(file.overwrite(&mut [IoSlice::new(&marks)], first_mark)?)
}

/// Frees the blocks that `new` has a part in, and that lie wholly inside `joined`.
fn free(
    file: &PartitionFile,
    directory: &Directory,
    new: Range<u32>,
    joined: Range<u32>,
) -> Result<(), Stop> {
    let block = file.block_bytes()?;
    let (down, up) = (|at: u64| at - at % block, |at: u64| at.next_multiple_of(block));
    let mut source = Blocking::new(file);
    let mut next = Some(Bookmark::default());
    // With their empty extents, the batches of both ranges cover the same regions.
    let mut next_joined = next;
    while let Some((from, from_joined)) = next.zip(next_joined) {
        let inner = directory.batch(&new, from, Empties::List, &mut source)?;
        let outer = directory.batch(&joined, from_joined, Empties::List, &mut source)?;
        (next, next_joined) = (inner.next, outer.next);
        let pairs = inner.extents.iter().zip(&outer.extents);
        for (inner, outer) in pairs.filter(|pair| matches!(pair.0.content, Content::Unicast(_))) {
            let (inner, outer) = (inner.frames(), outer.frames());
            let hole = down(inner.start).max(up(outer.start))..up(inner.end).min(down(outer.end));
            if !hole.is_empty() {
                file.punch_hole(hole)?;
            }
        }
    }
    Ok(())
}
