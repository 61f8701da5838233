//! The pack codec: one bit per input byte, set where that byte is not zero, then those bytes.
//!
//! Rows as Flink lays them out are half zeros. Removing them costs one shuffle per vector, and
//! leaves a compressor less to do. Every routine gives the same bytes.

#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
pub(crate) mod shuffles;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

/// Kernels work on whole blocks, each with one 64-bit mask.
const BLOCK_BYTES: usize = 64;
type Block = [u8; BLOCK_BYTES];
type Mask = [u8; BLOCK_BYTES / 8];

/// Packs the blocks, and returns the count of literals. `literals` is as long as the blocks.
type PackKernel = unsafe fn(blocks: &[Block], masks: &mut [Mask], literals: &mut [u8]) -> usize;
/// Unpacks while a block's worth of literals is left. Returns the blocks and the literals done.
type UnpackKernel =
    unsafe fn(masks: &[Mask], literals: &[u8], blocks: &mut [Block]) -> (usize, usize);

/// One implementation of the codec. Only those that this CPU can run are ever handed out.
#[derive(Clone, Copy, Debug)]
pub struct Routine {
    name: &'static str,
    pack: PackKernel,
    unpack: UnpackKernel,
}

/// The vector instructions that the codec uses on this machine.
pub fn cpu_path() -> &'static str {
    Routine::best().name()
}

/// The room that packing `raw_bytes` needs.
pub const fn bound(raw_bytes: usize) -> usize {
    raw_bytes.div_ceil(8) + raw_bytes
}

impl Routine {
    /// The routines that this CPU can run: the scalar one first, the fastest last.
    pub fn available() -> Vec<Self> {
        let mut routines = vec![scalar::ROUTINE];
        #[cfg(target_arch = "x86_64")]
        routines.extend(x86::available());
        #[cfg(target_arch = "aarch64")]
        routines.extend(neon::available());
        routines
    }

    pub(crate) fn best() -> &'static Self {
        static BEST: LazyLock<Routine> =
            LazyLock::new(|| Routine::available().pop().unwrap_or(scalar::ROUTINE));
        &BEST
    }

    /// The instruction set's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Returns the packed size. Panics unless `output` has the room that [`bound`] gives.
    pub fn pack(&self, raw: &[u8], output: &mut [u8]) -> usize {
        let (masks, literals) = output.split_at_mut(raw.len().div_ceil(8));
        let (blocks, tail) = raw.as_chunks::<BLOCK_BYTES>();
        let (block_masks, tail_masks) = masks.split_at_mut(size_of::<Mask>() * blocks.len());
        // SAFETY: a routine exists only if the CPU has its instructions. Kernels check all bounds.
        let count = unsafe { (self.pack)(blocks, block_masks.as_chunks_mut().0, literals) };
        let count = count + scalar::pack_bytes(tail, tail_masks, &mut literals[count..]);
        masks.len() + count
    }

    /// Fills `output`. Returns false unless `packed` holds exactly that many bytes.
    pub fn unpack(&self, packed: &[u8], output: &mut [u8]) -> bool {
        let Some((masks, literals)) = packed.split_at_checked(output.len().div_ceil(8)) else {
            return false;
        };
        let (blocks, tail) = output.as_chunks_mut::<BLOCK_BYTES>();
        let (block_masks, tail_masks) = masks.split_at(size_of::<Mask>() * blocks.len());
        let block_masks = block_masks.as_chunks().0;
        // SAFETY: a routine exists only if the CPU has its instructions. Kernels check all bounds.
        let (done, mut used) = unsafe { (self.unpack)(block_masks, literals, blocks) };
        if done < blocks.len() {
            // Less than a block of literals is left, for what may be many blocks of zeros.
            let mut padded = [0; 2 * BLOCK_BYTES];
            padded[..literals.len() - used].copy_from_slice(&literals[used..]);
            // SAFETY: as above.
            let rest = unsafe { (self.unpack)(&block_masks[done..], &padded, &mut blocks[done..]) };
            used += rest.1;
        }
        let tail_literals = literals.get(used..);
        tail_literals.is_some_and(|rest| scalar::unpack_bytes(tail_masks, rest, tail) == rest.len())
    }
}

/// The loop of every pack kernel. `pack_block` may scribble past the literals that it keeps.
#[inline(always)]
fn pack_blocks(
    blocks: &[Block],
    masks: &mut [Mask],
    literals: &mut [u8],
    pack_block: impl Fn(&Block, &mut Block) -> u64,
) -> usize {
    let mut count = 0;
    for (block, mask) in blocks.iter().zip(masks) {
        let room = literals[count..].first_chunk_mut().expect("room for every input byte");
        let bits = pack_block(block, room);
        *mask = bits.to_le_bytes();
        count += bits.count_ones() as usize;
    }
    count
}

/// The loop of every unpack kernel.
#[inline(always)]
fn unpack_blocks(
    masks: &[Mask],
    literals: &[u8],
    blocks: &mut [Block],
    unpack_block: impl Fn(u64, &Block, &mut Block),
) -> (usize, usize) {
    let (mut done, mut used) = (0, 0);
    for (mask, block) in masks.iter().zip(blocks) {
        let Some(source) = literals[used..].first_chunk() else { break };
        let bits = u64::from_le_bytes(*mask);
        unpack_block(bits, source, block);
        used += bits.count_ones() as usize;
        done += 1;
    }
    (done, used)
}
