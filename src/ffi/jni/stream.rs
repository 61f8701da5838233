//! Native methods of the two ends of a stream.

use super::buffers::JavaBytes;
use super::copy::listener_in;
use super::{Failure, Result, natives, unsigned};
use crate::error::ensure;
use crate::ffi::handles::{PARTITIONS, RECEIVERS, SENDERS};
use crate::stream::{Input, Position, Receiver, Route, Sender, Sequence};
use jni::Env;
use jni::objects::{JByteArray, JByteBuffer, JIntArray, JLongArray, JObject};
use std::ops::Range;

fn words_of(env: &Env<'_>, array: &JLongArray<'_>, count: usize) -> Result<Vec<u64>> {
    ensure!(count <= array.len(env)?, InvalidArgument, "the array has fewer than {count} numbers");
    let mut words = vec![0; count];
    array.get_region(env, 0, bytemuck::cast_slice_mut(&mut words))?;
    Ok(words)
}

pub(super) fn range_in(word: u64) -> Range<u32> {
    (word >> 32) as u32..word as u32
}

natives! {
    "senderOpen"
    fn sender_open(env, inputs: JLongArray<'local>, count: i32, listener: JObject<'local>) -> i64 {
        let count: usize = unsigned("a count of inputs", count)?;
        let words = words_of(env, &inputs, 4 * count)?;
        let listener = listener_in(env, &listener)?;
        let mut sender = Sender::new(listener, count);
        for &[partition, tag, range, channel] in words.as_chunks().0 {
            // A partition that was closed a moment ago is as missing as one that never was.
            let partition = PARTITIONS.get(partition).ok();
            sender.add(Input {
                channel: (channel >> 1) as u32,
                partition,
                tag,
                subpartitions: range_in(range),
                consumes: channel & 1 == 1,
            });
        }
        Ok(SENDERS.insert(sender)? as i64)
    }

    "senderFill"
    fn sender_fill(env, sender: i64, array: JByteArray<'local>, direct: JByteBuffer<'local>, offset: i32, length: i32) -> i32 {
        let mut spent = Vec::new();
        JavaBytes::new(env, &array, &direct, offset, length)?.fill(|buffer| {
            let (bytes, progress) = SENDERS.with(sender as u64, |sender| sender.fill(buffer, &mut spent))?;
            Ok((bytes, (bytes as i32) << 2 | progress as i32))
        })
    }

    "senderConfirm"
    fn sender_confirm(_, sender: i64, ends: i32) -> bool {
        let mut spent = Vec::new();
        SENDERS.with(sender as u64, |sender| {
            unsigned("a count of ends", ends).map(|ends| sender.confirm(ends, &mut spent))
        })
    }

    "senderClose"
    fn sender_close(_, sender: i64) -> () {
        Ok(SENDERS.close(sender as u64)?)
    }

    "receiverOpen"
    fn receiver_open(env, channels: JLongArray<'local>) -> i64 {
        let words = words_of(env, &channels, channels.len(env)?)?;
        let channels = words.as_chunks().0.iter().map(|&[tag, range]| Sequence::new(tag, &range_in(range)));
        Ok(RECEIVERS.insert(Receiver::new(channels))? as i64)
    }

    "receiverDecode"
    fn receiver_decode(
        env,
        receiver: i64,
        input_array: JByteArray<'local>,
        input_direct: JByteBuffer<'local>,
        input_offset: i32,
        input_length: i32,
        is_local: bool,
        output_array: JByteArray<'local>,
        output_direct: JByteBuffer<'local>,
        output_offset: i32,
        output_length: i32,
        table: JIntArray<'local>,
    ) -> i64 {
        let input = JavaBytes::new(env, &input_array, &input_direct, input_offset, input_length)?;
        let mut output = JavaBytes::new(env, &output_array, &output_direct, output_offset, output_length)?;
        ensure!(!input.overlaps(&output), InvalidArgument, "the input and the output overlap");
        let route = if is_local { Route::Local } else { Route::Network };
        let (max_deliveries, mut deliveries) = (table.len(env)? / 3, Vec::new());
        let consumed = input.with_slice(|input| {
            output.fill(|output| {
                let consumed = RECEIVERS.with(receiver as u64, |receiver| {
                    receiver.decode(input, route, output, &mut deliveries, max_deliveries)
                })?;
                Ok((deliveries.iter().map(|delivery| delivery.bytes).sum(), consumed))
            })
        })?;
        let rows: Vec<_> = deliveries.iter().map(|row| [row.content as i32, row.channel as i32, row.bytes as i32]).collect();
        table.set_region(env, 0, rows.as_flattened())?;
        Ok((rows.len() as i64) << 32 | consumed as i64)
    }

    "receiverPosition"
    fn receiver_position(env, receiver: i64, channel: i32, items_and_bytes: JLongArray<'local>) -> bool {
        let position = RECEIVERS.with(receiver as u64, |receiver| Ok::<_, Failure>(receiver.position(channel as u32)))?;
        let Position { items, bytes } = position.unwrap_or_default();
        items_and_bytes.set_region(env, 0, &[items as i64, bytes as i64])?;
        Ok(position.is_some())
    }

    "receiverClose"
    fn receiver_close(_, receiver: i64) -> () {
        Ok(RECEIVERS.close(receiver as u64)?)
    }
}
