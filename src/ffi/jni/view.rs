//! Native methods of views and decoders.

use super::buffers::JavaBytes;
use super::upcalls::Callee;
use super::{Failure, natives, unsigned};
use crate::error::ensure;
use crate::ffi::handles::{PARTITIONS, VIEWS};
use crate::{Chunk, Decoder, Item, Listener, Next, Wait};
use jni::objects::{JByteArray, JByteBuffer, JIntArray, JObject};
use std::sync::Arc;

/// The ordinals of `io.spillway.Content`.
#[derive(Clone, Copy)]
enum Content {
    Frames,
    Record,
    Event,
    Pending,
    End,
}

impl Content {
    /// Both in one number, so that a read allocates nothing.
    fn with_size(self, bytes: u64) -> i64 {
        (bytes.min(1 << 55) << 3 | self as u64) as i64
    }
}

fn wait(for_disk: bool) -> Wait {
    if for_disk { Wait::ForDisk } else { Wait::Never }
}

natives! {
    "viewOpen"
    fn open(env, partition: i64, start: i32, end: i32, listener: JObject<'local>) -> i64 {
        let range = unsigned("a subpartition", start)?..unsigned("a subpartition", end)?;
        let listener = Callee::new(env, &listener)?.map(|callee| Arc::new(move || callee.run()) as Listener);
        let view = PARTITIONS.get(partition as u64)?.open_view(range, listener)?;
        Ok(VIEWS.insert(view)? as i64)
    }

    "viewPeek"
    fn peek(_, view: i64, for_disk: bool) -> i64 {
        Ok(match VIEWS.with(view as u64, |view| view.peek(wait(for_disk)))? {
            Next::Frames(bytes) => Content::Frames.with_size(bytes),
            Next::Event(bytes) => Content::Event.with_size(bytes as u64),
            Next::Pending => Content::Pending.with_size(0),
            Next::End => Content::End.with_size(0),
        })
    }

    "viewReadFrames"
    fn read_frames(env, view: i64, for_disk: bool, array: JByteArray<'local>, direct: JByteBuffer<'local>, offset: i32, length: i32) -> i64 {
        JavaBytes::new(env, &array, &direct, offset, length)?.fill(|buffer| {
            let (content, bytes) = match VIEWS.with(view as u64, |view| view.read_frames(buffer, wait(for_disk)))? {
                Chunk::Frames(bytes) => (Content::Frames, bytes),
                Chunk::Event(bytes) => (Content::Event, bytes),
                Chunk::Pending => (Content::Pending, 0),
                Chunk::End => (Content::End, 0),
            };
            Ok((bytes, content.with_size(bytes as u64)))
        })
    }

    "viewReadRecord"
    fn read_record(env, view: i64, for_disk: bool, content_and_target: JIntArray<'local>) -> JByteArray<'local> {
        VIEWS.with(view as u64, |view| {
            // Shown first and taken after, so that running out of Java memory loses no record.
            let (content, target, bytes) = match view.read_record_within(0, wait(for_disk))? {
                Item::Record(target, bytes) => (Content::Record, target.number() as i32, bytes),
                Item::Event(bytes) => (Content::Event, -1, bytes),
                Item::Pending => (Content::Pending, -1, &[][..]),
                Item::End => (Content::End, -1, &[][..]),
            };
            let array = env.byte_array_from_slice(bytes)?;
            content_and_target.set_region(env, 0, &[content as i32, target])?;
            if !bytes.is_empty() {
                view.read_record(Wait::Never)?;
            }
            Ok::<_, Failure>(array)
        })
    }

    "viewClose"
    fn close(_, view: i64) -> () {
        Ok(VIEWS.close(view as u64)?)
    }

    "decode"
    fn decode(
        env,
        frames_decoded: i64,
        frames_array: JByteArray<'local>,
        frames_direct: JByteBuffer<'local>,
        frames_offset: i32,
        frames_length: i32,
        output_array: JByteArray<'local>,
        output_direct: JByteBuffer<'local>,
        output_offset: i32,
        output_length: i32,
    ) -> i64 {
        // The three counts of the result get 21 bits each, so one call does no more than that.
        const MOST: i32 = (1 << 21) - 1;
        let frames = JavaBytes::new(env, &frames_array, &frames_direct, frames_offset, frames_length.min(MOST))?;
        let mut output = JavaBytes::new(env, &output_array, &output_direct, output_offset, output_length.min(MOST))?;
        ensure!(!frames.overlaps(&output), InvalidArgument, "the frames and the output overlap");
        let mut decoder = Decoder { frames_decoded: frames_decoded as u64 };
        let decoded = frames.with_slice(|frames| {
            output.fill(|output| Ok(decoder.decode(frames, output).map(|done| (done.produced_bytes, done))?))
        })?;
        let frames = decoder.frames_decoded.wrapping_sub(frames_decoded as u64) as i64;
        Ok(frames << 42 | (decoded.consumed_bytes as i64) << 21 | decoded.produced_bytes as i64)
    }
}
