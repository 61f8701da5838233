//! Bytes that are written front to back, by code that may scribble past what it keeps.

/// Grows as far as its frames need, so that a writer of small frames stays small.
#[derive(Default)]
pub(super) struct Buffer {
    bytes: Vec<u8>,
    length: usize,
}

impl Buffer {
    pub(super) fn len(&self) -> usize {
        self.length
    }

    pub(super) fn written(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.length]
    }

    /// These may reach into room that was asked for.
    pub(super) fn with_room(&self, range: std::ops::Range<usize>) -> &[u8] {
        &self.bytes[range]
    }

    /// Starts again, behind the first `bytes`, which stay as they are.
    pub(super) fn restart(&mut self, bytes: usize) {
        self.length = 0;
        self.room(bytes);
        self.length = bytes;
    }

    /// The next `bytes`, with whatever they held. They count as written only once they are kept.
    #[inline(always)]
    pub(super) fn room(&mut self, bytes: usize) -> &mut [u8] {
        &mut at_least(&mut self.bytes, self.length + bytes)[self.length..]
    }

    #[inline(always)]
    pub(super) fn keep(&mut self, bytes: usize) {
        self.length += bytes;
    }

    #[inline(always)]
    pub(super) fn push(&mut self, byte: u8) {
        self.extend(&[byte]);
    }

    #[inline(always)]
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.keep(bytes.len());
    }

    /// Writes a number below 2^15 in one or two bytes.
    #[inline(always)]
    pub(super) fn push_number(&mut self, number: usize) {
        debug_assert!(number < 1 << 15);
        if number < 0x80 {
            self.push(number as u8);
        } else {
            self.extend(&[number as u8 | 0x80, (number >> 7) as u8]);
        }
    }
}

#[inline(always)]
pub(super) fn take_byte(input: &mut &[u8]) -> Option<u8> {
    input.split_off_first().copied()
}

#[inline(always)]
pub(super) fn take_number(input: &mut &[u8]) -> Option<usize> {
    let first = usize::from(take_byte(input)?);
    Some(if first < 0x80 { first } else { first & 0x7f | usize::from(take_byte(input)?) << 7 })
}

/// The first `length` items of scratch memory, with whatever they held.
#[inline(always)]
pub(super) fn at_least<T: Copy + Default>(scratch: &mut Vec<T>, length: usize) -> &mut [T] {
    #[cold]
    fn grow<T: Copy + Default>(scratch: &mut Vec<T>, length: usize) {
        // Not by doubling, since frames are all about as large as each other.
        let length = length + length / 8;
        scratch.reserve_exact(length - scratch.len());
        scratch.resize(length, T::default());
    }
    if scratch.len() < length {
        grow(scratch, length);
    }
    &mut scratch[..length]
}

/// Copies `length` bytes in steps of `STEP`, which is far quicker than `memcpy` for a few bytes. It
/// may change the target's bytes that follow. `None` if either slice is too short.
#[inline(always)]
pub(crate) fn copy_loosely<const STEP: usize>(
    (source, from): (&[u8], usize),
    (target, to): (&mut [u8], usize),
    length: usize,
) -> Option<()> {
    // With so few bits, none of the sums overflows.
    if (from | to | length) >> 30 != 0
        || from + length + STEP > source.len()
        || to + length + STEP > target.len()
    {
        return copy_exactly(source.get(from..)?, target.get_mut(to..)?, length);
    }
    // SAFETY: that was just checked.
    unsafe { copy_in_steps::<STEP>((source, from), (target, to), length) };
    Some(())
}

/// As [`copy_loosely`], with no checks.
///
/// # Safety
///
/// Each slice must have `length` and a whole step from its offset on.
#[inline(always)]
pub(super) unsafe fn copy_in_steps<const STEP: usize>(
    (source, from): (&[u8], usize),
    (target, to): (&mut [u8], usize),
    length: usize,
) {
    debug_assert!(from + length + STEP <= source.len() && to + length + STEP <= target.len());
    let mut done = 0;
    loop {
        // SAFETY: `done` is at most `length`, and both slices have a whole step beyond that.
        unsafe {
            let source = source.as_ptr().add(from + done);
            target.as_mut_ptr().add(to + done).copy_from_nonoverlapping(source, STEP);
        }
        done += STEP;
        if done >= length {
            return;
        }
        // Keeps the compiler from turning the loop back into `memcpy`. It emits no instruction.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    }
}

#[cold]
fn copy_exactly(source: &[u8], target: &mut [u8], length: usize) -> Option<()> {
    target.get_mut(..length)?.copy_from_slice(source.get(..length)?);
    Some(())
}
