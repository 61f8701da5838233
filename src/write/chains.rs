//! Write memory as chains of small blocks: byte strings that grow and shrink at their end.
//!
//! A subpartition thus takes memory only as it gets data, whether there are ten or ten thousand,
//! and however skewed they are.

use super::pages::{Page, PageSource};
use crate::stats::Counters;
use std::sync::Arc;

const MIN_BLOCK_BYTES: usize = 128;
const MAX_BLOCK_BYTES: usize = 8 << 10;
/// Keeps addresses, and the size of a region, within 32 bits.
const MAX_MEMORY_BYTES: usize = 1 << 31;

/// A byte's place in write memory: its page's number, then its offset there.
pub(super) type Address = u32;

#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    head: Address,
    /// The block that holds the last byte.
    tail: Address,
    pub(super) length: u32,
}

/// A position in a chain, from which to visit its bytes.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    block: Address,
    /// Up to the block's size: a walk enters a block only when it needs a byte there.
    offset: u32,
}

/// Bytes of a block, with no borrow of [`Blocks`] and no look-up on the way to them.
#[derive(Clone, Copy)]
pub(super) struct Room {
    start: *mut u8,
    pub(super) length: usize,
}

// SAFETY: it points into a page, which may move between threads with the writer that holds both.
unsafe impl Send for Room {}

impl Room {
    pub(super) const NONE: Self = Self { start: std::ptr::dangling_mut(), length: 0 };

    /// # Safety
    ///
    /// Its blocks must not have been cleared or dropped, or be used while the slice lives.
    #[inline(always)]
    pub(super) unsafe fn bytes<'a>(self) -> &'a mut [u8] {
        // SAFETY: a room lies within a page, and the caller vouches for that.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.length) }
    }

    #[inline(always)]
    pub(super) fn skip(&mut self, bytes: usize) {
        assert!(bytes <= self.length);
        *self = Self { start: self.start.wrapping_add(bytes), length: self.length - bytes };
    }
}

pub(super) struct Blocks {
    source: Box<dyn PageSource>,
    counters: Arc<Counters>,
    /// Never looked into, so that `starts` and every [`Room`] stay valid until `clear`.
    pages: Vec<Page>,
    starts: Vec<Room>,
    page_shift: u32,
    block_shift: u32,
    /// For each block, the one that follows it in its chain.
    next: Vec<Address>,
    /// A stack, so that the blocks still in the CPU's cache go out first.
    free: Vec<Address>,
    /// How many of them are kept for frames that are being encoded elsewhere.
    reserved: usize,
}

impl Blocks {
    pub(super) fn new(source: Box<dyn PageSource>, chains: usize, counters: Arc<Counters>) -> Self {
        let page_bytes = source.page_bytes();
        // Each chain wastes half a block on average, so this wastes at most an eighth in all.
        let share = page_bytes.saturating_mul(source.expected_pages()) / (4 * chains);
        let block_bytes = share.clamp(MIN_BLOCK_BYTES, MAX_BLOCK_BYTES).min(page_bytes);
        Self {
            source,
            counters,
            pages: Vec::new(),
            starts: Vec::new(),
            page_shift: page_bytes.ilog2(),
            block_shift: block_bytes.ilog2(),
            next: Vec::new(),
            free: Vec::new(),
            reserved: 0,
        }
    }

    pub(super) fn block_bytes(&self) -> u32 {
        1 << self.block_shift
    }

    /// Takes pages until any one chain can grow by `bytes`. False if there are too few.
    #[inline]
    pub(super) fn make_room(&mut self, bytes: usize) -> bool {
        let blocks = (bytes >> self.block_shift) + 1 + self.reserved;
        while self.free.len() < blocks {
            if !self.add_page() {
                return false;
            }
        }
        true
    }

    /// Keeps as many free blocks as `bytes` can add to a chain.
    pub(super) fn reserve(&mut self, bytes: usize) {
        self.reserved += bytes.div_ceil(1 << self.block_shift);
    }

    pub(super) fn unreserve(&mut self, bytes: usize) {
        self.reserved -= bytes.div_ceil(1 << self.block_shift);
    }

    /// Appends to a chain, for which room has been made or reserved.
    pub(super) fn append(&mut self, chain: &mut Chain, mut input: &[u8]) {
        while !input.is_empty() {
            let (at, length) = self.grow(chain, input.len() as u32);
            let piece = input.split_off(..length as usize).expect("no more than was asked for");
            self.bytes_mut(at, piece.len()).copy_from_slice(piece);
        }
    }

    fn add_page(&mut self) -> bool {
        let (start, end) =
            (self.pages.len() << self.page_shift, (self.pages.len() + 1) << self.page_shift);
        let page = if end <= MAX_MEMORY_BYTES { self.source.take() } else { None };
        let Some(page) = page else { return false };
        self.pages.push(page);
        let bytes = &mut self.pages[self.starts.len()][..1 << self.page_shift];
        self.starts.push(Room { start: bytes.as_mut_ptr(), length: bytes.len() });
        self.counters.write_memory_bytes.add(1 << self.page_shift);
        self.next.resize(end >> self.block_shift, 0);
        let addresses = (start as Address..end as Address).step_by(1 << self.block_shift);
        self.free.extend(addresses.rev());
        true
    }

    /// Gives all pages back. Every chain is void afterwards.
    pub(super) fn clear(&mut self) {
        self.uncount_pages();
        self.free.clear();
        self.starts.clear();
        self.source.give_back(&mut self.pages);
    }

    fn uncount_pages(&self) {
        let bytes = self.pages.len() << self.page_shift;
        self.counters.write_memory_bytes.subtract(bytes as u64);
    }

    #[inline]
    pub(super) fn room(&self, at: Address, length: usize) -> Room {
        let mut room = self.starts[(at >> self.page_shift) as usize];
        room.skip((at & ((1 << self.page_shift) - 1)) as usize);
        assert!(length <= room.length);
        Room { length, ..room }
    }

    #[inline]
    pub(super) fn bytes(&self, at: Address, length: usize) -> &[u8] {
        // SAFETY: the room lies within a page, which the borrow keeps alive and unchanged.
        unsafe { std::slice::from_raw_parts(self.room(at, length).start, length) }
    }

    #[inline]
    fn bytes_mut(&mut self, at: Address, length: usize) -> &mut [u8] {
        // SAFETY: the borrow keeps the blocks from all other use.
        unsafe { self.room(at, length).bytes() }
    }

    /// Lengthens the chain by 1 to `most` bytes that lie side by side, after `make_room`.
    pub(super) fn grow(&mut self, chain: &mut Chain, most: u32) -> (Address, u32) {
        let offset = chain.length & (self.block_bytes() - 1);
        if offset == 0 {
            let block = self.free.pop().expect("room was made");
            if chain.length == 0 {
                chain.head = block;
            } else {
                self.next[(chain.tail >> self.block_shift) as usize] = block;
            }
            chain.tail = block;
        }
        let length = most.min(self.block_bytes() - offset);
        chain.length += length;
        (chain.tail + offset, length)
    }

    /// Cuts `chain` back to an earlier state of itself, plus the `kept_bytes` that follow that.
    pub(super) fn truncate(&mut self, chain: &mut Chain, earlier: Chain, kept_bytes: u32) {
        let mut walk = self.walk_from(chain, earlier);
        if earlier.length + kept_bytes == 0 && chain.length > 0 {
            // An empty chain has no block.
            self.free.push(chain.head);
        }
        self.skip(&mut walk, kept_bytes as usize);
        let mut block = walk.block;
        while block != chain.tail {
            block = self.next[(block >> self.block_shift) as usize];
            self.free.push(block);
        }
        chain.tail = walk.block;
        chain.length = earlier.length + kept_bytes;
    }

    /// A walk that starts where an earlier state of `chain` ended.
    pub(super) fn walk_from(&self, chain: &Chain, earlier: Chain) -> Walk {
        match earlier.length.checked_sub(1) {
            None => Walk { block: chain.head, offset: 0 },
            Some(last) => {
                Walk { block: earlier.tail, offset: (last & (self.block_bytes() - 1)) + 1 }
            }
        }
    }

    pub(super) fn is_on_edge(&self, chain: &Chain) -> bool {
        chain.length & (self.block_bytes() - 1) == 0
    }

    /// Passes the next 1 to `most` bytes that lie side by side. The chain must have them.
    #[inline]
    pub(super) fn step(&self, walk: &mut Walk, most: usize) -> (Address, usize) {
        if walk.offset == self.block_bytes() {
            let block = self.next[(walk.block >> self.block_shift) as usize];
            *walk = Walk { block, offset: 0 };
        }
        let at = walk.block + walk.offset;
        let length = most.min((self.block_bytes() - walk.offset) as usize);
        walk.offset += length as u32;
        (at, length)
    }

    pub(super) fn skip(&self, walk: &mut Walk, mut bytes: usize) {
        while bytes > 0 {
            bytes -= self.step(walk, bytes).1;
        }
    }

    pub(super) fn read(&self, mut walk: Walk, mut output: &mut [u8]) {
        while !output.is_empty() {
            let (at, length) = self.step(&mut walk, output.len());
            output[..length].copy_from_slice(self.bytes(at, length));
            output = &mut output[length..];
        }
    }

    pub(super) fn overwrite(&mut self, mut walk: Walk, mut input: &[u8]) {
        while !input.is_empty() {
            let (at, length) = self.step(&mut walk, input.len());
            self.bytes_mut(at, length).copy_from_slice(&input[..length]);
            input = &input[length..];
        }
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        self.uncount_pages();
    }
}
