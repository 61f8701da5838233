//! Native methods of remote copies: the threads that make requests, uploads, and downloads.

use super::buffers::JavaBytes;
use super::objects::JavaObjects;
use super::stream::range_in;
use super::upcalls::Callee;
use super::{Failure, Result, long_array, natives, unsigned};
use crate::Listener;
use crate::disk::random_id;
use crate::error::{Error, ErrorKind, error};
use crate::ffi::handles::{DOWNLOADS, PARTITIONS, REMOTES, STORES};
use crate::remote::format::Key;
use crate::remote::{Address, Download, Inputs, Remote, RemoteOptions, Upload, Wanted};
use crate::stream::Position;
use jni::Env;
use jni::objects::{JByteArray, JByteBuffer, JLongArray, JObject};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// As `io.spillway.CopyAddress` packs it: the id, the key behind its length, and three texts.
pub(super) fn address_in(env: &Env<'_>, packed: &JByteArray<'_>) -> Result<Address> {
    let bytes = env.convert_byte_array(packed)?;
    let unpack = || {
        let (id, rest) = bytes.split_first_chunk()?;
        let (&key_bytes, rest) = rest.split_first()?;
        let (key, texts) = rest.split_at_checked(key_bytes.into())?;
        let key = if key.is_empty() { None } else { Some(Key(key.try_into().ok()?)) };
        let mut texts = str::from_utf8(texts).ok()?.split('\0').map(Box::from);
        let (run, run_name, folder) = (texts.next()?, texts.next()?, texts.next()?);
        Some(Address { run, run_name, folder, id: u64::from_be_bytes(*id), key })
    };
    Ok(unpack()
        .ok_or_else(|| error!(ErrorKind::InvalidArgument, "that is no address of a copy"))?)
}

pub(super) fn listener_in(env: &Env<'_>, object: &JObject<'_>) -> Result<Option<Listener>> {
    Ok(Callee::new(env, object)?.map(|callee| Arc::new(move || callee.run()) as Listener))
}

fn no_copy() -> Error {
    error!(ErrorKind::InvalidState, "the partition has no copy")
}

natives! {
    "remoteOpen"
    fn open(_, store: i64, threads: i32, max_puts: i32, host_timeout_millis: i64) -> i64 {
        let options = RemoteOptions {
            threads: unsigned("a count of threads", threads)?,
            max_puts: unsigned("a count of puts", max_puts)?,
            host_timeout: Duration::from_millis(unsigned("a timeout", host_timeout_millis)?),
        };
        let remote = Remote::new(&*STORES.get(store as u64)?, &options, Arc::new(Instant::now()), random_id());
        Ok(REMOTES.insert(remote)? as i64)
    }

    "remoteServe"
    fn serve(env, remote: i64, requests: JObject<'local>, chunk: JByteArray<'local>) -> () {
        // One that closed before this thread started has no work left for it.
        if let Ok(remote) = REMOTES.get(remote as u64) {
            remote.serve(&JavaObjects { env, requests: &requests, chunk: &chunk, chunk_bytes: chunk.len(env)? });
        }
        Ok(())
    }

    "remoteKeepTime"
    fn keep_time(_, remote: i64) -> () {
        _ = REMOTES.get(remote as u64).map(|remote| remote.keep_time());
        Ok(())
    }

    "remoteFigures"
    fn figures(env, remote: i64) -> JLongArray<'local> {
        long_array(env, &REMOTES.get(remote as u64)?.figures())
    }

    "remoteClose"
    fn close(_, remote: i64) -> () {
        Ok(REMOTES.close(remote as u64)?)
    }

    "uploadComplete"
    fn upload_complete(env, partition: i64, summary: JByteArray<'local>) -> () {
        let summary = (!summary.is_null()).then(|| env.convert_byte_array(&summary)).transpose()?;
        Ok(Upload::of(&*PARTITIONS.get(partition as u64)?).ok_or_else(no_copy)?.complete(summary)?)
    }

    "uploadAbandon"
    fn upload_abandon(_, partition: i64) -> () {
        // Closing a partition has settled what becomes of its copy.
        if let Ok(partition) = PARTITIONS.get(partition as u64) {
            let cause = error!(ErrorKind::Released, "the partition was released while it was being copied");
            Upload::of(&partition).ok_or_else(no_copy)?.abandon(cause);
        }
        Ok(())
    }

    "downloadOpen"
    fn download_open(env, remote: i64, result: i64, count: i32, hosts: i32, listener: JObject<'local>) -> i64 {
        let (count, hosts) = (unsigned("a count of inputs", count)?, unsigned("a count of hosts", hosts)?);
        let listener = listener_in(env, &listener)?.unwrap_or_else(|| Arc::new(|| ()));
        let download = Download::new(REMOTES.get(remote as u64)?, Inputs { result: result as u64, count, hosts }, listener);
        Ok(DOWNLOADS.insert(download)? as i64)
    }

    "downloadAdd"
    fn download_add(env, download: i64, address: JByteArray<'local>, channel: i32, tag: i64, range: i64, items: i64, bytes: i64) -> () {
        let wanted = Wanted {
            channel: unsigned("a channel", channel)?,
            address: address_in(env, &address)?,
            tag: tag as u64,
            subpartitions: range_in(range as u64),
            start: Position { items: items as u64, bytes: bytes as u64 },
        };
        DOWNLOADS.with(download as u64, |download| {
            download.add(wanted);
            Ok(())
        })
    }

    "downloadFill"
    fn download_fill(env, download: i64, array: JByteArray<'local>, direct: JByteBuffer<'local>, offset: i32, length: i32) -> i32 {
        JavaBytes::new(env, &array, &direct, offset, length)?.fill(|buffer| {
            let (bytes, progress) = DOWNLOADS.with(download as u64, |download| download.fill(buffer))?;
            Ok((bytes, (bytes as i32) << 2 | progress as i32))
        })
    }

    "downloadFailedChannels"
    fn download_failed_channels(env, download: i64) -> JLongArray<'local> {
        let widened = |download: &mut Download| Vec::from_iter(download.failed_channels().iter().map(|&channel| channel.into()));
        long_array(env, &DOWNLOADS.with(download as u64, |download| Ok::<_, Failure>(widened(download)))?)
    }

    "downloadRequests"
    fn download_requests(_, download: i64) -> i64 {
        DOWNLOADS.with(download as u64, |download| Ok(download.requests() as i64))
    }

    "downloadClose"
    fn download_close(_, download: i64) -> () {
        Ok(DOWNLOADS.close(download as u64)?)
    }
}
