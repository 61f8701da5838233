//! Safe wrappers of the C LZ4 block functions.

use std::ffi::c_int;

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

pub(crate) fn decompress(input: &[u8], output: &mut [u8]) -> Option<usize> {
    let (input_bytes, capacity) = (length(input), length(output));
    let (source, target) = (input.as_ptr().cast(), output.as_mut_ptr().cast());
    // SAFETY: this variant stays within the two lengths whatever the input holds, and neither
    // exceeds its slice.
    let written = unsafe { lz4_sys::LZ4_decompress_safe(source, target, input_bytes, capacity) };
    usize::try_from(written).ok()
}
