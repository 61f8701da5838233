use super::shared::Shared;
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::frame::{HEADER_BYTES, Target};
use crate::layout::Label;
use crate::limits::MAX_RECORD_BYTES;
use crate::write::{BatchEntry, Encoding, PageSource, Scatter};
use std::io::Read;
use std::sync::Arc;

/// How much of a record `write_from` reads before it changes anything.
const UNDOABLE_BYTES: usize = 64 << 10;

/// Writes one partition, and owns the memory for that.
///
/// A bad argument changes nothing. Any other failure releases the partition, and so does dropping
/// the writer before [`finish`](Self::finish).
pub struct Writer {
    shared: Arc<Shared>,
    /// Or, once the writer is finished or has failed, why it takes no more.
    scatter: Result<Scatter>,
}

impl Writer {
    pub(super) fn new(
        shared: Arc<Shared>,
        label: Option<&Label>,
        encoding: Encoding,
        pages: Box<dyn PageSource>,
    ) -> Self {
        let file = shared.file.clone();
        file.add_user();
        let scatter =
            Ok(Scatter::new(file, shared.mirror.clone(), shared.header, label, pages, encoding));
        Self { shared, scatter }
    }

    /// Appends one record.
    pub fn write(&mut self, target: Target, record: &[u8]) -> Result<()> {
        self.write_batch(&[entry_for(target, record.len())?], record)
    }

    /// Appends records that lie back to back in `bytes`. If any entry is bad, none is written.
    pub fn write_batch(&mut self, entries: &[BatchEntry], bytes: &[u8]) -> Result<()> {
        let total_bytes = self.check_entries(entries)?;
        ensure!(
            total_bytes == bytes.len() as u64,
            InvalidArgument,
            "the batch has {} bytes, and its entries add up to {total_bytes}",
            bytes.len()
        );
        if self.shared.header.self_delimiting {
            self.run(|scatter| scatter.append_batch::<false>(entries, bytes))
        } else {
            self.run(|scatter| scatter.append_batch::<true>(entries, bytes))
        }
    }

    /// Appends one record of `length` bytes from `source`, without holding all of it in memory.
    ///
    /// A `source` that fails or ends within its first 64 KiB is a bad argument. Later, a part of the
    /// record may be on disk, so the writer fails with [`ErrorKind::Io`].
    pub fn write_from(
        &mut self,
        target: Target,
        length: usize,
        mut source: impl Read,
    ) -> Result<()> {
        self.check_entries(&[entry_for(target, length)?])?;
        self.run(|_| Ok(()))?;
        let mut start = vec![0; length.min(UNDOABLE_BYTES)];
        source.read_exact(&mut start).map_err(|cause| {
            error!(ErrorKind::InvalidArgument, "cannot read a record of {length} bytes: {cause}")
        })?;
        self.write_streaming(target, length, start.chain(source))
    }

    /// As `write_from`, with no copy, for a `source` that is known to be whole.
    pub(crate) fn write_streaming(
        &mut self,
        target: Target,
        length: usize,
        source: impl Read,
    ) -> Result<()> {
        let entry = entry_for(target, length)?;
        self.check_entries(&[entry])?;
        let prefix = entry.length.to_be_bytes();
        let prefix = if self.shared.header.self_delimiting { &[][..] } else { &prefix };
        self.run(|scatter| {
            scatter.append_from(entry.target, prefix.len() + length, &mut prefix.chain(source))
        })
    }

    /// Appends an event for every subpartition. It must fit one frame, behind a 16-byte header.
    ///
    /// Each event, and each change between unicast and broadcast, writes out all buffered records.
    pub fn write_event(&mut self, event: &[u8]) -> Result<()> {
        let max_bytes = self.shared.frame_bytes - HEADER_BYTES;
        ensure!(
            event.len() <= max_bytes,
            LimitExceeded,
            "an event has at most {max_bytes} bytes at this frame size, not {}",
            event.len()
        );
        self.run(|scatter| scatter.write_event(event))
    }

    /// Writes out the rest, frees the write memory, and opens the partition to views.
    pub fn finish(&mut self) -> Result<()> {
        let shared = self.shared.clone();
        self.run(|scatter| shared.finish(scatter.finish(shared.lifecycle.frees_early())?))?;
        self.stop(error!(
            ErrorKind::InvalidState,
            "partition {:016x} is already finished", shared.file.id
        ));
        Ok(())
    }

    /// Returns the sum of the lengths.
    fn check_entries(&self, entries: &[BatchEntry]) -> Result<u64> {
        let subpartitions = self.shared.header.subpartitions;
        // Adding one turns a broadcast into zero, which always passes.
        let is_stray = |entry: &BatchEntry| entry.target.wrapping_add(1) > subpartitions;
        // One pass without branches, which the compiler turns into vector code.
        let (mut total_bytes, mut strays) = (0, 0);
        for entry in entries {
            total_bytes += u64::from(entry.length);
            strays |= u32::from(is_stray(entry));
        }
        if strays != 0 || total_bytes > MAX_RECORD_BYTES as u64 {
            for entry in entries {
                ensure!(
                    !is_stray(entry),
                    InvalidArgument,
                    "there is no subpartition {}: the partition has {subpartitions}",
                    entry.target
                );
                entry_for(Target::Broadcast, entry.length as usize)?;
            }
        }
        Ok(total_bytes)
    }

    fn run(&mut self, work: impl FnOnce(&mut Scatter) -> Result<()>) -> Result<()> {
        let scatter = self.scatter.as_mut().map_err(|stopped| stopped.clone())?;
        // A panic may leave half a record behind, so it must fail the partition too.
        let work = std::panic::AssertUnwindSafe(|| work(scatter));
        let result = self.shared.lifecycle.check().and_then(|()| {
            std::panic::catch_unwind(work)
                .unwrap_or_else(|payload| Err(Error::from_panic(&*payload)))
        });
        self.shared.encoded.set(scatter.totals());
        result.map_err(|error| {
            // A release under a running write shows first as a missing file. Report its cause.
            let error = self.shared.lifecycle.check().err().unwrap_or(error);
            self.stop(error.clone());
            self.shared.release(&format!("its writer failed: {error}"));
            error
        })
    }

    fn stop(&mut self, reason: Error) {
        self.scatter = Err(reason);
        self.shared.file.remove_user();
    }
}

fn entry_for(target: Target, length: usize) -> Result<BatchEntry> {
    ensure!(
        length <= MAX_RECORD_BYTES,
        LimitExceeded,
        "a record has at most {MAX_RECORD_BYTES} bytes, not {length}"
    );
    Ok(BatchEntry::new(target, length as u32))
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.scatter.is_ok() {
            self.shared.file.remove_user();
            self.shared.release("its writer was closed before it had finished");
        }
    }
}

impl std::fmt::Debug for Writer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Writer({:016x})", self.shared.file.id)
    }
}
