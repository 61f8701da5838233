//! Decoders for the frames of a view.

use super::pointers;
use super::status::{enter, spillway_status};
use crate::Decoder;
use crate::error::{Result, ensure};
use crate::ffi::handles::DECODERS;
use std::ffi::c_void;

/// A handle to a decoder. It follows the frames of one view, to notice one that is lost, repeated
/// or out of order. It needs no store, and calls on it take turns.
pub type spillway_frame_decoder = u64;

/// A decoder's state in the caller's memory. Start with a zeroed one. It needs no close, and is for
/// one thread at a time. New code should use `spillway_frame_decoder`, which the library checks.
#[repr(C)]
pub struct spillway_decoder {
    /// How many frames it has decoded.
    pub frames_decoded: u64,
}

/// Makes a decoder that expects a view's first frame. The caller closes `*decoder`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_frame_decoder_open(
    decoder: *mut spillway_frame_decoder,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let decoder = unsafe { pointers::result("decoder", decoder) }?;
        *decoder = DECODERS.insert(Decoder::new())?;
        Ok(())
    })
}

/// Verifies and decodes as many of `frames` as fit `output`, at the far end of any transport. It
/// takes `*consumed` bytes and writes `*produced`. Call it again with the rest.
///
/// The output is the view's records back to back, each behind its four-byte, big-endian length
/// unless the partition is self-delimiting. A record may span calls.
///
/// A frame that is altered, cut short or out of order gives `SPILLWAY_DAMAGED`. An output that
/// cannot hold the first frame gives `SPILLWAY_BUFFER_TOO_SMALL`: the store's frame size always
/// can. Buffers that overlap give `SPILLWAY_INVALID_ARGUMENT`. A failure leaves the decoder as it
/// was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_frame_decoder_decode(
    decoder: spillway_frame_decoder,
    frames: *const c_void,
    length: usize,
    output: *mut c_void,
    capacity: usize,
    consumed: *mut usize,
    produced: *mut usize,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        DECODERS.with(decoder, |decoder| unsafe {
            decode(decoder, (frames, length), (output, capacity), consumed, produced)
        })
    })
}

/// Closes the decoder, after waiting for a call that is running.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_frame_decoder_close(decoder: spillway_frame_decoder) -> spillway_status {
    enter(|| DECODERS.close(decoder))
}

/// As `spillway_frame_decoder_decode`, with the state in `*decoder`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_decoder_decode(
    decoder: *mut spillway_decoder,
    frames: *const c_void,
    length: usize,
    output: *mut c_void,
    capacity: usize,
    consumed: *mut usize,
    produced: *mut usize,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let state = unsafe { pointers::in_place("decoder", decoder) }?;
        let mut decoder = Decoder { frames_decoded: state.frames_decoded };
        // SAFETY: the header's rules for pointers.
        unsafe { decode(&mut decoder, (frames, length), (output, capacity), consumed, produced) }?;
        state.frames_decoded = decoder.frames_decoded;
        Ok(())
    })
}

/// # Safety
/// The pointers keep the header's rules.
unsafe fn decode(
    decoder: &mut Decoder,
    (frames, length): (*const c_void, usize),
    (output, capacity): (*mut c_void, usize),
    consumed: *mut usize,
    produced: *mut usize,
) -> Result<()> {
    let apart = frames.addr().saturating_add(length) <= output.addr()
        || output.addr().saturating_add(capacity) <= frames.addr();
    ensure!(apart, InvalidArgument, "the frames and the output overlap");
    // SAFETY: the caller's promise, and the buffers are apart.
    let (frames, output, consumed, produced) = unsafe {
        (
            pointers::input("frames", frames.cast(), length)?,
            pointers::output("output", output.cast(), capacity)?,
            pointers::result("consumed", consumed)?,
            pointers::result("produced", produced)?,
        )
    };
    let done = decoder.decode(frames, output)?;
    (*consumed, *produced) = (done.consumed_bytes, done.produced_bytes);
    Ok(())
}
