//! What a writer has for the remote folder: its file or, once the disk takes no more, its memory.

use super::spans::Spans;
use crate::disk::PartitionFile;
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::layout::{Edges, Region, RegionKind, Tally};
use parking_lot::{Mutex, RwLock};
use std::io::{IoSlice, IoSliceMut};
use std::ops::Range;
use std::sync::Arc;

/// Without a file, smaller writes are gathered up to this, since each object costs a request.
const GATHERED_BYTES: usize = 4 << 20;

/// How a host sends a partition.
pub(crate) struct Sending {
    /// Otherwise only a partition that overflows is sent.
    pub(crate) is_durable: bool,
    /// Called on the writer's thread. It sends every span that is ready, and tells of that through
    /// [`Outbound::next_span`] before it returns. If it does not, the writer fails.
    pub(crate) send_all: Box<dyn Fn() + Send + Sync>,
}

pub(crate) struct Outbound {
    file: Arc<PartitionFile>,
    subpartitions: usize,
    sending: Sending,
    state: Mutex<State>,
    /// What the writer holds while it waits in `send_all`: each buffer behind its offset.
    lent: RwLock<Vec<(u64, &'static [u8])>>,
}

#[derive(Default)]
struct State {
    spans: Spans,
    sent_bytes: u64,
    has_overflowed: bool,
    /// The last bytes that were written after the overflow. They are not sent yet.
    gathered: Vec<u8>,
}

impl Outbound {
    pub(crate) fn new(file: Arc<PartitionFile>, subpartitions: u32, sending: Sending) -> Self {
        let (state, lent) = Default::default();
        Self { file, subpartitions: subpartitions as usize, sending, state, lent }
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.state.lock().has_overflowed
    }

    /// Appends to the file, or else to the copy alone.
    pub(crate) fn write(&self, buffers: &[IoSlice<'_>], offset: u64) -> Result<()> {
        if !self.has_overflowed() {
            match self.file.write_new(&mut buffers.to_vec(), offset) {
                Err(cause) if matches!(cause.kind(), ErrorKind::DiskFull | ErrorKind::Io) => {
                    self.overflow(offset, &cause)?;
                }
                result => return result,
            }
        }
        let bytes: usize = buffers.iter().map(|buffer| buffer.len()).sum();
        PartitionFile::check_length(offset + bytes as u64)?;
        self.file.counters().stored_bytes_written.add(bytes as u64);
        let mut state = self.state.lock();
        if state.gathered.len() + bytes < GATHERED_BYTES {
            buffers.iter().for_each(|buffer| state.gathered.extend_from_slice(buffer));
            return Ok(());
        }
        drop(state);
        self.send_from_memory(buffers, offset)
    }

    /// Sends what the file holds, and gives its space to others.
    fn overflow(&self, file_bytes: u64, cause: &Error) -> Result<()> {
        let is_expected = cause.kind() == ErrorKind::DiskFull;
        let level = if is_expected { log::Level::Info } else { log::Level::Warn };
        log::log!(level, "partition {:016x} goes on in the remote folder: {cause}", self.file.id);
        self.state.lock().has_overflowed = true;
        self.send_up_to(file_bytes)?;
        self.file.give_up();
        Ok(())
    }

    /// Sends what is gathered, and `buffers`, which follow it at `offset`.
    fn send_from_memory(&self, buffers: &[IoSlice<'_>], offset: u64) -> Result<()> {
        struct Loan<'a>(&'a Outbound);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                *self.0.lent.write() = Vec::new();
            }
        }
        let gathered = std::mem::take(&mut self.state.lock().gathered);
        let _loan = Loan(self);
        let mut end = offset - gathered.len() as u64;
        let all = std::iter::once(&gathered[..]).chain(buffers.iter().map(|buffer| &**buffer));
        self.lent.write().extend(all.map(|buffer| {
            end += buffer.len() as u64;
            // SAFETY: readers use these only under the lock. The loan takes that lock and removes
            // them before this function returns or unwinds, and before `gathered` is dropped.
            (end - buffer.len() as u64, unsafe { &*std::ptr::from_ref(buffer) })
        }));
        self.send_up_to(end)
    }

    fn send_up_to(&self, end: u64) -> Result<()> {
        self.state.lock().spans.close(end);
        (self.sending.send_all)();
        ensure!(
            self.state.lock().sent_bytes == end,
            Io,
            "partition {:016x} fits neither the disk nor the remote folder",
            self.file.id
        );
        Ok(())
    }

    /// Notes a region that has been written, with the extent of each subpartition of its span.
    pub(crate) fn add_region(&self, region: &Region, extents: &[Tally]) {
        let mut state = self.state.lock();
        if state.has_overflowed {
            return;
        }
        let edges = match &region.kind {
            RegionKind::Unicast(span) => {
                let mut starts = vec![0; span.start as usize + 1];
                starts.extend(extents.iter().scan(0, |end, extent| {
                    *end += extent.bytes;
                    Some(*end)
                }));
                starts.resize(self.subpartitions + 1, region.total.bytes);
                Some(Edges { region: region.offset..region.end(), starts })
            }
            _ => None,
        };
        state.spans.add_region(region.end(), edges);
    }

    /// The file is whole, and has this length.
    pub(crate) fn finish(&self, end: u64) -> Result<()> {
        if self.has_overflowed() {
            return self.send_from_memory(&[], end);
        }
        let spans = &mut self.state.lock().spans;
        if self.sending.is_durable {
            spans.close(end)
        } else {
            *spans = Spans::default()
        }
        Ok(())
    }

    /// The next span for the host to send, and whether it is sorted. All that lies before
    /// `sent_bytes` is in the remote folder.
    pub(crate) fn next_span(&self, sent_bytes: u64) -> Option<(Range<u64>, bool)> {
        let mut state = self.state.lock();
        state.sent_bytes = sent_bytes;
        state.spans.forget_before(sent_bytes);
        (self.sending.is_durable || state.has_overflowed).then(|| state.spans.take())?
    }

    /// Fills `buffer` with bytes of the copy, which lie in one span that is on its way.
    pub(crate) fn read(&self, mut buffer: &mut [u8], mut offset: u64) -> Result<()> {
        if self.read_lent(&mut buffer, offset) {
            return buffer.is_empty().then_some(()).ok_or_else(|| {
                error!(ErrorKind::InvalidArgument, "a read at {offset} passes the span's end")
            });
        }
        let (moves, open) = (self.state.lock().spans.moves_at(offset), self.file.open()?);
        while !buffer.is_empty() {
            let (at, most) =
                moves.as_ref().map_or((offset, u64::MAX), |moves| moves.follow(offset));
            let piece;
            (piece, buffer) = buffer.split_at_mut(most.min(buffer.len() as u64) as usize);
            offset += piece.len() as u64;
            self.file.read(&open, &mut [IoSliceMut::new(piece)], at)?;
        }
        Ok(())
    }

    /// Leaves in `buffer` what it has not filled. False if `offset` is not in the writer's memory.
    fn read_lent(&self, buffer: &mut &mut [u8], offset: u64) -> bool {
        let lent = self.lent.read();
        let Some(first) = lent.partition_point(|&(start, _)| start <= offset).checked_sub(1) else {
            return false;
        };
        for &(start, bytes) in &lent[first..] {
            let rest = bytes.get(offset.saturating_sub(start) as usize..).unwrap_or_default();
            // A slice takes what fits, and never fails.
            _ = std::io::Write::write(buffer, rest);
            if buffer.is_empty() {
                break;
            }
        }
        true
    }
}
