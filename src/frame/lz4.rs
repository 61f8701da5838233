//! Safe wrappers of the C LZ4 block functions.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// Room for an `LZ4_stream_t`, which has a table of 16 KiB and a few words.
type Stream = [u64; (16 << 10) / 8 + 8];

// The library of `lz4-sys` has these, and the crate does not declare them.
unsafe extern "C" {
    fn LZ4_initStream(room: *mut c_void, bytes: usize) -> *mut c_void;
    fn LZ4_compress_fast_continue(
        stream: *mut c_void,
        source: *const c_char,
        target: *mut c_char,
        input_bytes: c_int,
        capacity: c_int,
        acceleration: c_int,
    ) -> c_int;
}

fn length(bytes: &[u8]) -> c_int {
    bytes.len().try_into().unwrap_or(c_int::MAX)
}

/// The room with which LZ4 skips its output checks, and cannot fail.
pub(crate) const fn bound(input_bytes: usize) -> usize {
    input_bytes + input_bytes / 255 + 16
}

pub(crate) fn compress(input: &[u8], output: &mut [u8]) -> Option<usize> {
    let (input_bytes, capacity) = (length(input), length(output));
    let (source, target) = (input.as_ptr().cast(), output.as_mut_ptr().cast());
    // SAFETY: LZ4 stays within the two lengths, and neither exceeds its slice.
    let written = unsafe { lz4_sys::LZ4_compress_fast(source, target, input_bytes, capacity, 1) };
    usize::try_from(written).ok().filter(|&bytes| bytes > 0)
}

/// The same format, from matches of five bytes or more. On text there are fewer of those, which
/// saves time here and in the decoder. LZ4's functions for streams look only for them.
pub(crate) fn compress_long_matches(input: &[u8], output: &mut [u8]) -> Option<usize> {
    let (input_bytes, capacity) = (length(input), length(output));
    let (source, target) = (input.as_ptr().cast(), output.as_mut_ptr().cast());
    let mut room = MaybeUninit::<Stream>::uninit();
    // SAFETY: LZ4 fills in the room, or returns null if that is too small or misaligned. It then
    // stays within the two lengths, and neither exceeds its slice. A new stream has no earlier input.
    let written = unsafe {
        let stream = NonNull::new(LZ4_initStream(room.as_mut_ptr().cast(), size_of::<Stream>()))?;
        LZ4_compress_fast_continue(stream.as_ptr(), source, target, input_bytes, capacity, 1)
    };
    usize::try_from(written).ok().filter(|&bytes| bytes > 0)
}

pub(crate) fn decompress(input: &[u8], output: &mut [u8]) -> Option<usize> {
    let (input_bytes, capacity) = (length(input), length(output));
    let (source, target) = (input.as_ptr().cast(), output.as_mut_ptr().cast());
    // SAFETY: this variant stays within the two lengths whatever the input holds, and neither
    // exceeds its slice.
    let written = unsafe { lz4_sys::LZ4_decompress_safe(source, target, input_bytes, capacity) };
    usize::try_from(written).ok()
}
