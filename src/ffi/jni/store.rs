//! Native methods of the library, of stores and of partitions.

use super::copy::{address_in, listener_in};
use super::upcalls::Callee;
use super::writer::LentPages;
use super::{long_array, natives, unsigned};
use crate::disk::{OsDisk, probe::probe_directory};
use crate::error::{ErrorKind, error};
use crate::ffi::handles::{self, PARTITIONS, REMOTES, STORES};
use crate::ffi::{codec, read_mode, release_policy};
use crate::layout::Label;
use crate::remote::{Destination, Upload};
use crate::store::Role;
use crate::{PartitionOptions, Store, StoreOptions};
use jni::objects::{JByteArray, JLongArray, JObject};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// The fields come in their order, with a zero byte between them.
fn label_of(owner: &str) -> crate::Result<Label> {
    let mut fields = owner.split('\0');
    let [job_id, job_name, vertex_id, vertex_name, subtask, attempt] =
        std::array::from_fn(|_| fields.next().unwrap_or_default().to_owned());
    let number = |what, text: String| {
        text.parse().map_err(|_| error!(ErrorKind::InvalidArgument, "{what} cannot be {text}"))
    };
    let (subtask, attempt) = (number("a subtask", subtask)?, number("an attempt", attempt)?);
    Ok(Label { job_id, job_name, vertex_id, vertex_name, subtask, attempt })
}

natives! {
    "cpuPath"
    fn cpu_path(env) -> JByteArray<'local> {
        Ok(env.byte_array_from_slice(crate::cpu_path().as_bytes())?)
    }

    "probe"
    fn probe(env, directory: JByteArray<'local>) -> JLongArray<'local> {
        let directory = env.convert_byte_array(&directory)?;
        let found = probe_directory(OsStr::from_bytes(&directory).as_ref())?;
        let works = [found.cached_reads.is_ok(), found.hole_punching.is_ok(), OsDisk::can_map_safely()];
        long_array(env, &works.map(u64::from))
    }

    "storeOpen"
    fn store_open(
        env,
        directories: JByteArray<'local>,
        codec_number: i32,
        read_mode_number: i32,
        frame_bytes: i32,
        write_memory_bytes: i64,
        read_memory_bytes: i64,
        max_disk_bytes: i64,
    ) -> i64 {
        // Each path ends with a zero byte.
        let directories = env.convert_byte_array(&directories)?;
        let paths = directories.split_inclusive(|&byte| byte == 0);
        let mut options = StoreOptions::new(paths.map(|path| OsStr::from_bytes(&path[..path.len() - 1])));
        options.codec = codec(codec_number)?;
        options.read_mode = read_mode(read_mode_number)?;
        options.frame_bytes = unsigned("the frame size", frame_bytes)?;
        options.write_memory_bytes = unsigned("the write memory", write_memory_bytes)?;
        options.read_memory_bytes = unsigned("the read memory", read_memory_bytes)?;
        options.max_disk_bytes = Some(unsigned("the disk quota", max_disk_bytes)?);
        let store = Store::open_without_threads(Box::new(OsDisk::new(options.read_mode)), &options)?;
        Ok(STORES.insert(store)? as i64)
    }

    "storeServe"
    fn store_serve(_, store: i64, as_janitor: bool) -> () {
        // A store that closed before this thread started has no work left for it.
        let role = if as_janitor { Role::Janitor } else { Role::Io };
        if let Ok(worker) = STORES.get(store as u64).map(|store| store.worker(role)) {
            worker.run();
        }
        Ok(())
    }

    "storeStats"
    fn store_stats(env, store: i64) -> JLongArray<'local> {
        long_array(env, &STORES.get(store as u64)?.stats().in_order())
    }

    "storeWaitForCleanup"
    fn store_wait_for_cleanup(_, store: i64) -> () {
        STORES.get(store as u64)?.wait_for_cleanup();
        Ok(())
    }

    "storeClose"
    fn store_close(_, store: i64) -> () {
        Ok(STORES.close(store as u64)?)
    }

    "partitionCreate"
    fn partition_create(
        env,
        store: i64,
        subpartitions: i32,
        policy_number: i32,
        self_delimiting: bool,
        on_consumed: JObject<'local>,
        lender: JObject<'local>,
        page_bytes: i32,
        expected_pages: i32,
        remote: i64,
        address: JByteArray<'local>,
        on_whole: JObject<'local>,
        is_durable: bool,
        codec_number: i32,
        owner: JByteArray<'local>,
        result: i64,
    ) -> JLongArray<'local> {
        let store = STORES.get(store as u64)?;
        let mut options = PartitionOptions::new(unsigned("the count of subpartitions", subpartitions)?)
            .release_policy(release_policy(policy_number)?)
            .self_delimiting(self_delimiting);
        if !address.is_null() {
            let destination = Destination { address: address_in(env, &address)?, is_durable, on_whole: listener_in(env, &on_whole)? };
            options.id = Some(destination.address.id);
            options.mirror = Some(Upload::to(REMOTES.get(remote as u64)?, destination));
        }
        options.codec = (codec_number >= 0).then(|| codec(codec_number)).transpose()?;
        options.result = (result != 0).then_some(result as u64);
        if !owner.is_null() {
            options.label = Some(label_of(&String::from_utf8_lossy(&env.convert_byte_array(&owner)?))?);
        }
        if let Some(callee) = Callee::new(env, &on_consumed)? {
            options = options.on_consumed(move || callee.run());
        }
        // Made first, so that running out of Java memory cannot leak the handles.
        let result = JLongArray::new(env, 2)?;
        let (partition, writer) = handles::insert_partition(match Callee::new(env, &lender)? {
            Some(lender) => store.create_partition_with(options, LentPages::new(lender, page_bytes, expected_pages)?)?,
            None => store.create_partition(options)?,
        })?;
        result.set_region(env, 0, &[partition as i64, writer as i64])?;
        Ok(result)
    }

    "partitionRelease"
    fn partition_release(env, partition: i64, cause: JByteArray<'local>) -> () {
        let cause = env.convert_byte_array(&cause)?;
        // Closing a partition has released it, so there is nothing left to do.
        if let Ok(partition) = PARTITIONS.get(partition as u64) {
            partition.release(&String::from_utf8_lossy(&cause));
        }
        Ok(())
    }

    "partitionState"
    fn partition_state(_, partition: i64) -> i32 {
        Ok(PARTITIONS.get(partition as u64)?.state() as i32)
    }

    "partitionSizes"
    fn partition_sizes(env, partition: i64) -> JLongArray<'local> {
        match PARTITIONS.get(partition as u64) {
            Ok(partition) => long_array(env, &partition.sizes()),
            Err(_closed) => Ok(JLongArray::default()),
        }
    }

    "partitionClose"
    fn partition_close(_, partition: i64) -> () {
        Ok(PARTITIONS.close(partition as u64)?)
    }
}
