//! Native methods of remote copies: sending one, reading one, and keeping what was fetched.

use super::buffers::JavaBytes;
use super::file::Fetcher;
use super::stream::{range_in, words_of};
use super::{long_array, natives, unsigned};
use crate::FinishedFile;
use crate::ffi::handles::{FILES, PARTITIONS, STASHES, STORES};
use jni::objects::{JByteArray, JByteBuffer, JLongArray, JObject};

natives! {
    "partitionNextSpan"
    fn next_span(env, partition: i64, sent_bytes: i64) -> JLongArray<'local> {
        let partition = PARTITIONS.get(partition as u64)?;
        match partition.outbound()?.next_span(unsigned("a count of bytes", sent_bytes)?) {
            Some((bytes, is_sorted)) => long_array(env, &[bytes.start, bytes.end, is_sorted.into()]),
            None => Ok(JLongArray::default()),
        }
    }

    "partitionReadCopy"
    fn read_copy(env, partition: i64, offset: i64, array: JByteArray<'local>, length: i32) -> i32 {
        let (partition, offset) = (PARTITIONS.get(partition as u64)?, unsigned("an offset", offset)?);
        JavaBytes::new(env, &array, &JByteBuffer::default(), 0, length)?.fill(|buffer| {
            partition.outbound()?.read(buffer, offset)?;
            Ok((buffer.len(), buffer.len() as i32))
        })
    }

    "partitionIsCopied"
    fn is_copied(_, partition: i64) -> () {
        PARTITIONS.get(partition as u64)?.file().make_expendable();
        Ok(())
    }

    "copyOpen"
    fn open(
        env,
        name: JByteArray<'local>,
        fetcher: JObject<'local>,
        size: i64,
        id: i64,
        sorted_spans: JLongArray<'local>,
        range: i64,
    ) -> JLongArray<'local> {
        let name = env.convert_byte_array(&name)?;
        let spans = words_of(env, &sorted_spans, sorted_spans.len(env)?)?;
        let spans = spans.as_chunks().0.iter().map(|&[start, end]| start..end).collect();
        let (file, ranges) = FinishedFile::from_copy(
            &String::from_utf8_lossy(&name),
            Box::new(Fetcher::new(env, &fetcher, size)?),
            id as u64,
            spans,
            range_in(range as u64),
        )?;
        // The handle comes last, so that running out of Java memory cannot leak it.
        let words: Vec<u64> = ranges.iter().flat_map(|range| [range.start, range.end]).chain([0]).collect();
        let result = long_array(env, &words)?;
        result.set_region(env, words.len() as i32 - 1, &[FILES.insert(file)? as i64])?;
        Ok(result)
    }

    "stashInMemory"
    fn stash_in_memory(_, store: i64, bytes: i32, overdraws: bool) -> i64 {
        let stash = STORES.get(store as u64)?.stash_in_memory(unsigned("a size", bytes)?, overdraws);
        Ok(stash.map_or(Ok(0), |stash| STASHES.insert(stash))? as i64)
    }

    "stashOnDisk"
    fn stash_on_disk(_, store: i64, bytes: i32) -> i64 {
        let stash = STORES.get(store as u64)?.stash_on_disk(unsigned("a size", bytes)?);
        Ok(stash.map_or(Ok(0), |stash| STASHES.insert(stash))? as i64)
    }

    "stashMemoryBytes"
    fn stash_memory_bytes(_, store: i64) -> i64 {
        Ok(STORES.get(store as u64)?.stash_memory_bytes() as i64)
    }

    "stashAppend"
    fn stash_append(env, stash: i64, array: JByteArray<'local>, length: i32) -> () {
        let stash = STASHES.get(stash as u64)?;
        JavaBytes::new(env, &array, &JByteBuffer::default(), 0, length)?.with_slice(|bytes| Ok(stash.append(bytes)?))
    }

    "stashRead"
    fn stash_read(env, stash: i64, offset: i32, array: JByteArray<'local>, at: i32, length: i32) -> i32 {
        let (stash, offset) = (STASHES.get(stash as u64)?, unsigned("an offset", offset)?);
        JavaBytes::new(env, &array, &JByteBuffer::default(), at, length)?.fill(|buffer| {
            stash.read(buffer, offset)?;
            Ok((buffer.len(), buffer.len() as i32))
        })
    }

    "stashClose"
    fn stash_close(_, stash: i64) -> () {
        Ok(STASHES.close(stash as u64)?)
    }
}
