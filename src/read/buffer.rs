//! The memory of windows: equal blocks, which are used again until the store closes.
//!
//! An allocator keeps what was freed apart for each thread, and fits windows of changing sizes
//! into it badly. Either would take a TaskManager well past its read budget.

use crate::sync::Mutex;
use std::io::IoSliceMut;
use std::sync::Arc;

/// Small beside the smallest window, and large enough for one vectored read to fill the largest.
pub(crate) const BLOCK_BYTES: usize = 4 << 10;

type Block = Box<[u8]>;

pub(super) struct BlockPool {
    /// `None` once closed.
    spare: Mutex<Option<Vec<Block>>>,
}

impl BlockPool {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self { spare: Mutex::new(Some(Vec::new())) })
    }

    pub(super) fn close(&self) {
        let spare = self.spare.lock().take();
        drop(spare);
    }

    fn fill(&self, blocks: &mut Vec<Block>, count: usize) {
        let missing = count - blocks.len();
        if missing > 0
            && let Some(spare) = &mut *self.spare.lock()
        {
            blocks.extend(spare.drain(spare.len().saturating_sub(missing)..));
        }
        blocks.resize_with(count, || vec![0; BLOCK_BYTES].into());
    }

    fn take_back(&self, blocks: impl Iterator<Item = Block>) {
        if let Some(spare) = &mut *self.spare.lock() {
            spare.extend(blocks.filter(|block| block.len() == BLOCK_BYTES));
        }
    }
}

pub(crate) struct Buffer {
    /// All but the last are full.
    blocks: Vec<Block>,
    length: usize,
    pool: Arc<BlockPool>,
}

impl Buffer {
    pub(super) fn new(pool: Arc<BlockPool>) -> Self {
        Self { blocks: Vec::new(), length: 0, pool }
    }

    /// What a buffer takes that grows to `bytes`, and is not shrunk.
    #[cfg(feature = "jni")]
    pub(crate) fn memory_for(bytes: usize) -> usize {
        bytes.next_multiple_of(BLOCK_BYTES)
    }

    pub(crate) fn len(&self) -> usize {
        self.length
    }

    /// Appends room for `count` bytes. It holds an earlier window's until the caller fills it.
    pub(crate) fn grow(&mut self, count: usize) -> Vec<IoSliceMut<'_>> {
        let (start, end) = (self.length, self.length + count);
        self.length = end;
        self.pool.fill(&mut self.blocks, end.div_ceil(BLOCK_BYTES));
        let blocks = self.blocks.iter_mut().enumerate().skip(start / BLOCK_BYTES);
        let room = blocks.map(|(number, block)| {
            let base = number * BLOCK_BYTES;
            IoSliceMut::new(&mut block[start.saturating_sub(base)..BLOCK_BYTES.min(end - base)])
        });
        room.collect()
    }

    /// Undoes the last growth, which can then be repeated.
    #[cfg(feature = "jni")]
    pub(crate) fn shrink_by(&mut self, count: usize) {
        self.length -= count;
    }

    /// Ends growth, and gives back the last block if part of it is unused.
    pub(super) fn shrink_to_fit(&mut self) {
        let tail_bytes = self.length % BLOCK_BYTES;
        if let Some(last) = self.blocks.last_mut().filter(|_| tail_bytes > 0) {
            let tail = last[..tail_bytes].into();
            self.pool.take_back(std::iter::once(std::mem::replace(last, tail)));
        }
        self.blocks.shrink_to_fit();
    }

    pub(crate) fn copy_to(&self, mut target: &mut [u8], mut start: usize) {
        while !target.is_empty() {
            let source = &self.blocks[start / BLOCK_BYTES][start % BLOCK_BYTES..];
            let count = source.len().min(target.len());
            target[..count].copy_from_slice(&source[..count]);
            target = &mut target[count..];
            start += count;
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.blocks.is_empty() {
            self.pool.take_back(self.blocks.drain(..));
        }
    }
}

#[cfg(all(test, not(spillway_loom)))]
mod tests {
    use super::*;
    use std::io::Read;

    fn spare_blocks(pool: &BlockPool) -> Option<usize> {
        pool.spare.lock().as_ref().map(Vec::len)
    }

    #[test]
    fn bytes_come_back_whatever_the_block_edges_and_earlier_use() {
        let sizes = [1, BLOCK_BYTES - 1, BLOCK_BYTES, BLOCK_BYTES + 1, 3 * BLOCK_BYTES];
        let pool = BlockPool::new();
        for (first, second) in sizes.iter().flat_map(|&a| sizes.map(|b| (a, b))) {
            let bytes: Vec<u8> = (0..first + second).map(|at| ((at + first) % 251) as u8).collect();
            let (mut buffer, mut source) = (Buffer::new(pool.clone()), &bytes[..]);
            for count in [first, second] {
                assert_eq!(source.read_vectored(&mut buffer.grow(count)).unwrap(), count);
            }
            buffer.shrink_to_fit();
            assert_eq!(buffer.blocks.concat(), bytes);
            for start in [0, first - 1, first] {
                let mut copy = vec![0; bytes.len() - start];
                buffer.copy_to(&mut copy, start);
                assert_eq!(copy, bytes[start..]);
            }
        }
        assert_eq!(spare_blocks(&pool), Some(6));
    }

    #[test]
    fn a_closed_pool_keeps_nothing() {
        let pool = BlockPool::new();
        let mut buffer = Buffer::new(pool.clone());
        buffer.grow(2 * BLOCK_BYTES + 1);
        buffer.shrink_to_fit();
        assert_eq!(spare_blocks(&pool), Some(1));
        pool.close();
        drop(buffer);
        assert_eq!(spare_blocks(&pool), None);
    }
}
