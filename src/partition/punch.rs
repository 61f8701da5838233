//! Gives the disk blocks of consumed subpartitions back, on the janitor's thread.

use crate::disk::PartitionFile;
use crate::error::ErrorKind;
use crate::layout::{FILE_HEADER_BYTES, FREED_MARK, REGION_HEADER_BYTES, RegionKind};
use crate::read::{Blocking, Stop, read_region, start_of};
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

    pub(super) fn run(&self, file: &PartitionFile, end_region: u64) {
        let waiting = std::mem::take(&mut self.state.lock().waiting);
        for (start, end) in waiting.0 {
            // Marked first, so that no hole, now or later, is ever taken for damage.
            let freed = mark(file, end_region, start..end).and_then(|()| {
                let joined = self.state.lock().freed.add(start..end);
                free(file, end_region, start..end, joined)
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

fn mark(file: &PartitionFile, end_region: u64, freed: Range<u32>) -> Result<(), Stop> {
    let marks = vec![FREED_MARK; freed.len()];
    let first_mark = end_region + REGION_HEADER_BYTES as u64 + u64::from(freed.start);
    Ok(file.overwrite(&mut [IoSlice::new(&marks)], first_mark)?)
}

/// Frees the blocks that `new` has a part in, and that lie wholly inside `joined`.
fn free(
    file: &PartitionFile,
    end_region: u64,
    new: Range<u32>,
    joined: Range<u32>,
) -> Result<(), Stop> {
    let block = file.block_bytes()?;
    let (down, up) = (|at: u64| at - at % block, |at: u64| at.next_multiple_of(block));
    let mut source = Blocking::new(file);
    let mut offset = FILE_HEADER_BYTES as u64;
    while offset < end_region {
        let region = read_region(&mut source, file.id, offset)?;
        offset = region.data().end;
        if region.kind == RegionKind::Unicast {
            let mut start = |of| start_of(&mut source, file.id, &region, of);
            let (from, to) = (start(new.start)?, start(new.end)?);
            let hole =
                down(from).max(up(start(joined.start)?))..up(to).min(down(start(joined.end)?));
            if !hole.is_empty() {
                file.punch_hole(hole)?;
            }
        }
    }
    Ok(())
}
