//! Where an upload gets its bytes: from the file or, once the disk takes no more, from the writer.

use crate::disk::PartitionFile;
use crate::error::{Result, ensure};
use crate::remote::format::Moves;
use parking_lot::RwLock;
use std::io::{IoSliceMut, Write};
use std::sync::Arc;

pub(super) struct Origin {
    pub(super) file: Arc<PartitionFile>,
    /// What the writer holds while it waits: each buffer behind its offset.
    lent: RwLock<Vec<(u64, &'static [u8])>>,
}

impl Origin {
    pub(super) fn new(file: Arc<PartitionFile>) -> Self {
        Self { file, lent: RwLock::default() }
    }

    /// While `wait` runs, reads find `buffers`, which lie back to back from `offset` on.
    pub(super) fn lend<'a, T>(
        &self,
        mut offset: u64,
        buffers: impl Iterator<Item = &'a [u8]>,
        wait: impl FnOnce(u64) -> T,
    ) -> T {
        struct Loan<'a>(&'a Origin);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                *self.0.lent.write() = Vec::new();
            }
        }
        let _loan = Loan(self);
        self.lent.write().extend(buffers.map(|buffer| {
            offset += buffer.len() as u64;
            // SAFETY: readers use these only under the lock. The loan takes that lock and removes
            // them before this function returns or unwinds, and `'a` outlasts this function.
            (offset - buffer.len() as u64, unsafe { &*std::ptr::from_ref(buffer) })
        }));
        wait(offset)
    }

    /// Fills `buffer` with bytes of one part. `moves` are those of its span.
    pub(super) fn read(&self, mut buffer: &mut [u8], mut offset: u64, moves: &Moves) -> Result<()> {
        if self.read_lent(&mut buffer, offset) {
            ensure!(buffer.is_empty(), Internal, "a read at {offset} passes the writer's bytes");
            return Ok(());
        }
        let open = self.file.open()?;
        while !buffer.is_empty() {
            let (at, most) = moves.follow(offset);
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
            _ = buffer.write(rest);
            if buffer.is_empty() {
                break;
            }
        }
        true
    }
}
