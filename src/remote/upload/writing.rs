//! The writer's side of an upload: when it waits for the store, and when it leaves the disk.

use super::{MAX_PUTS_UNDER_WAY, Phase, State, Upload};
use crate::disk::PartitionFile;
use crate::error::{Error, ErrorKind, Result, error};
use crate::layout::{Edges, Region, RegionKind, Tally};
use crate::remote::queue::{Lane, Stall};
use crate::write::Mirror;
use std::io::IoSlice;
use std::thread;
use std::time::Duration;

/// Without a file, smaller writes are gathered up to this, since each object costs a request.
const GATHERED_BYTES: usize = 4 << 20;

impl Mirror for Upload {
    fn write(&self, buffers: &[IoSlice<'_>], offset: u64) -> Result<()> {
        let bytes: usize = buffers.iter().map(|buffer| buffer.len()).sum();
        if !self.has_overflowed() && self.write_to_disk(buffers, offset)? {
            return Ok(());
        }
        PartitionFile::check_length(offset + bytes as u64)?;
        self.origin.file.counters().stored_bytes_written.add(bytes as u64);
        let mut state = self.state.lock();
        if state.gathered.len() + bytes < GATHERED_BYTES {
            buffers.iter().for_each(|buffer| state.gathered.extend_from_slice(buffer));
            return Ok(());
        }
        drop(state);
        self.send_from_memory(buffers, offset, false)
    }

    fn add_region(&self, region: &Region, extents: &[Tally]) -> Result<()> {
        if self.has_overflowed() {
            return Ok(());
        }
        let edges = self.edges_of(region, extents);
        let mut state = self.state.lock();
        state.check()?;
        state.length = region.end();
        let pieces = state.spans.add_region(region.end(), edges);
        self.add(&mut state, pieces, false);
        drop(state);
        self.pump();
        self.keep_pace(|state| state.backlog() <= MAX_PUTS_UNDER_WAY)
    }

    fn finish(&self, end: u64) -> Result<()> {
        if self.has_overflowed() {
            return self.send_from_memory(&[], end, true);
        }
        self.cut(end, true)
    }

    fn has_overflowed(&self) -> bool {
        self.state.lock().overflow.is_some()
    }

    fn needs_the_file(&self) -> bool {
        let state = self.state.lock();
        state.is_sending && !matches!(state.phase, Phase::Whole { .. })
    }

    fn release(&self) {
        let state = self.state.lock();
        // The JobManager deletes a whole durable copy. Of all others, only this host knows.
        if !(self.is_durable && matches!(state.phase, Phase::Whole { .. })) {
            drop(state);
            let id = self.address.id;
            self.abandon(error!(ErrorKind::Released, "partition {id:016x} was released"));
        } else if state.is_late || state.has_had_refusal {
            self.clean_up(state, true);
        }
    }
}

impl Upload {
    /// Follows the writer's finish. It returns when a durable copy is whole, or the store is down.
    pub(crate) fn complete(&self, summary: Option<Vec<u8>>) -> Result<()> {
        let mut state = self.state.lock();
        state.check()?;
        if !matches!(state.phase, Phase::Finished) {
            return Err(error!(ErrorKind::InvalidState, "{} is not just finished", self.address));
        }
        if !state.is_sending {
            state.unsent.clear();
            return Ok(());
        }
        state.phase = Phase::Completing(summary);
        drop(state);
        self.pump();
        let is_whole = |state: &State| matches!(state.phase, Phase::Whole { is_announced: true });
        self.keep_pace(is_whole)?;
        let mut state = self.state.lock();
        state.is_late = !is_whole(&state);
        Ok(())
    }

    fn edges_of(&self, region: &Region, extents: &[Tally]) -> Option<Edges> {
        let RegionKind::Unicast(span) = &region.kind else { return None };
        let mut starts = vec![0; span.start as usize + 1];
        starts.extend(extents.iter().scan(0, |end, extent| {
            *end += extent.bytes;
            Some(*end)
        }));
        starts.resize(self.subpartitions as usize + 1, region.total.bytes);
        Some(Edges { region: region.offset..region.end(), starts })
    }

    /// Makes all before `end` ready to be sent.
    fn cut(&self, end: u64, ends_the_file: bool) -> Result<()> {
        let mut state = self.state.lock();
        state.check()?;
        state.length = end;
        let pieces = state.spans.close(end);
        self.add(&mut state, pieces, ends_the_file);
        if ends_the_file {
            state.phase = Phase::Finished;
        }
        drop(state);
        self.pump();
        Ok(())
    }

    /// Returns whether the buffers were written. If the disk has no room, the file is sent and
    /// deleted.
    fn write_to_disk(&self, buffers: &[IoSlice<'_>], offset: u64) -> Result<bool> {
        let (file, start) = (&self.origin.file, self.remote.clock.now());
        // While the store is down, the job gets all of the disk, as it would without Spillway.
        let write = || match self.outage() {
            Some(_) => file.write_into_reserve(&mut buffers.to_vec(), offset),
            None => file.write_new(&mut buffers.to_vec(), offset),
        };
        let cause = match write() {
            Err(cause) if matches!(cause.kind(), ErrorKind::DiskFull | ErrorKind::Io) => cause,
            result => return result.map(|()| true),
        };
        let is_full = cause.kind() == ErrorKind::DiskFull;
        // The file must not go before the store has proved that it works, which takes some bytes.
        let is_written =
            is_full && offset == 0 && file.write_into_reserve(&mut buffers.to_vec(), 0).is_ok();
        let written = buffers.iter().filter(|_| is_written).map(|buffer| buffer.len() as u64);
        self.state.lock().is_sending = true;
        self.cut(offset + written.sum::<u64>(), false)?;
        while !self.wait_while_healthy(|state| state.backlog() == 0)? {
            if is_written || (is_full && write().is_ok()) {
                return Ok(true);
            }
            self.wait_out_the_outage(start, &cause)?;
        }
        let level = if is_full { log::Level::Info } else { log::Level::Warn };
        log::log!(level, "partition {:016x} goes on in the remote folder: {cause}", file.id);
        self.remote.counters.overflowed_partitions.add(1);
        self.state.lock().overflow = Some(cause);
        file.give_up();
        Ok(is_written)
    }

    /// Sends what is gathered, and `buffers`, which follow it at `offset`.
    fn send_from_memory(&self, buffers: &[IoSlice<'_>], offset: u64, is_last: bool) -> Result<()> {
        let mut state = self.state.lock();
        let (gathered, cause) = (std::mem::take(&mut state.gathered), state.overflow.clone());
        drop(state);
        let (cause, start) = (cause.expect("the file has gone"), self.remote.clock.now());
        let all = std::iter::once(&gathered[..]).chain(buffers.iter().map(|buffer| &**buffer));
        self.origin.lend(offset - gathered.len() as u64, all, |end| {
            self.cut(end, is_last)?;
            while !self.wait_while_healthy(|state| state.backlog() == 0)? {
                self.wait_out_the_outage(start, &cause)?;
            }
            Ok(())
        })
    }

    /// Under `durable` a slow store slows the task, and one that is down does not.
    fn keep_pace(&self, has_caught_up: impl Fn(&State) -> bool) -> Result<()> {
        if self.is_durable && !self.wait_while_healthy(&has_caught_up)? {
            let mut state = self.state.lock();
            let lags = state.check().is_ok() && !matches!(state.phase, Phase::Whole { .. });
            self.set_lag(&mut state, lags);
        }
        Ok(())
    }

    /// Returns false if the store is down before `is_done` holds.
    fn wait_while_healthy(&self, is_done: impl Fn(&State) -> bool) -> Result<bool> {
        loop {
            let mut state = self.state.lock();
            state.check()?;
            if is_done(&state) {
                return Ok(true);
            }
            state.waiter = Some(thread::current());
            drop(state);
            if self.outage().is_some() {
                return Ok(false);
            }
            self.pause()?;
        }
    }

    /// With no room on the disk, there is nothing to do but wait, for as long as a host may be silent.
    fn wait_out_the_outage(&self, start: Duration, of_the_disk: &Error) -> Result<()> {
        let now = self.remote.clock.now();
        let is_overdue = |stall: &Stall| now >= stall.since.max(start) + self.remote.timeouts.write;
        let Some(stall) = self.outage().filter(is_overdue) else { return self.pause() };
        let failure = error!(
            ErrorKind::Io,
            "partition {:016x} fits neither the disk nor spillway.remote.dir. On the disk: \
             {of_the_disk}. At {}: {}",
            self.address.id,
            self.address.run_name,
            stall.describe(now)
        );
        self.abandon(failure.clone());
        Err(failure)
    }

    fn pause(&self) -> Result<()> {
        let (clock, queue) = (&self.remote.clock, &self.remote.queue);
        crate::error::ensure!(!queue.is_closed(), Released, "the TaskManager is stopping");
        let start = clock.now();
        clock.pause();
        self.waited_nanos.add((clock.now() - start).as_nanos() as u64);
        Ok(())
    }

    /// What has kept this upload from the store for so long that the store counts as down.
    fn outage(&self) -> Option<Stall> {
        let (queue, timeouts) = (&self.remote.queue, &self.remote.timeouts);
        let lease = self.lease.stall();
        let lookups = lease.as_ref().and_then(|_| queue.stall(Lane::Read));
        // One request may hang, or be refused, while the store serves all others.
        let oldest = self.state.lock().under_way.values().flatten().min().copied();
        let own = oldest.map(|since| Stall { since: since + timeouts.read, cause: None });
        let now = self.remote.clock.now();
        let stalls = [lease, lookups, queue.stall(Lane::Write), own].into_iter().flatten();
        stalls.filter(|stall| now >= stall.since + timeouts.outage).min_by_key(|stall| stall.since)
    }
}
