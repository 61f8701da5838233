//! Native methods of finished files, and of those that are copied as they grow.

use super::buffers::JavaBytes;
use super::{natives, unsigned};
use crate::ffi::handles::{FILES, PARTITIONS, VIEWS};
use crate::{ByteSource, FinishedFile};
use jni::objects::{JByteArray, JByteBuffer, JObject, JValue};
use jni::refs::Weak;
use jni::{Env, JavaVM, errors, jni_sig, jni_str};
use std::ffi::OsStr;
use std::io::{self, IoSliceMut};
use std::os::unix::ffi::OsStrExt;

/// A `FinishedFile.Fetcher`, which that file and its views keep alive.
struct Fetcher {
    object: Weak<JObject<'static>>,
    size: u64,
}

impl Fetcher {
    fn fetch(&self, env: &mut Env<'_>, buffer: &mut [u8], offset: u64) -> errors::Result<()> {
        let object = self.object.upgrade_local(env)?.unwrap_or_default();
        let array = env.new_byte_array(buffer.len())?;
        let arguments = [JValue::Long(offset as i64), JValue::Object(&array)];
        env.call_method(&object, jni_str!("fetch"), jni_sig!("(J[B)V"), &arguments)?;
        array.get_region(env, 0, bytemuck::cast_slice_mut(buffer))
    }
}

impl ByteSource for Fetcher {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    /// What Java throws stays pending, so the native method that this runs in throws just that.
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        JavaVM::singleton()
            .and_then(|vm| vm.with_local_frame(4, |env| self.fetch(env, buffer, offset)))
            .map_err(io::Error::other)
    }
}

natives! {
    "fileOpen"
    fn open(env, path: JByteArray<'local>) -> i64 {
        let file = FinishedFile::open(OsStr::from_bytes(&env.convert_byte_array(&path)?))?;
        Ok(FILES.insert(file)? as i64)
    }

    "fileOpenSource"
    fn open_source(env, name: JByteArray<'local>, fetcher: JObject<'local>, size: i64) -> i64 {
        let name = env.convert_byte_array(&name)?;
        let source = Fetcher { object: env.new_weak_ref(&fetcher)?, size: unsigned("a size", size)? };
        Ok(FILES.insert(FinishedFile::from_source(&String::from_utf8_lossy(&name), source)?)? as i64)
    }

    "fileSubpartitions"
    fn subpartitions(_, file: i64) -> i32 {
        Ok(FILES.get(file as u64)?.subpartitions() as i32)
    }

    "fileOpenView"
    fn open_view(_, file: i64, start: i32, end: i32) -> i64 {
        let range = unsigned("a subpartition", start)?..unsigned("a subpartition", end)?;
        Ok(VIEWS.insert(FILES.get(file as u64)?.open_view(range)?)? as i64)
    }

    "partitionFileBytes"
    fn partition_file_bytes(_, partition: i64) -> i64 {
        Ok(PARTITIONS.get(partition as u64)?.file().bytes() as i64)
    }

    "partitionReadFile"
    fn partition_read_file(env, partition: i64, offset: i64, array: JByteArray<'local>, length: i32) -> i32 {
        let (partition, offset) = (PARTITIONS.get(partition as u64)?, unsigned("an offset", offset)?);
        JavaBytes::new(env, &array, &JByteBuffer::default(), 0, length)?.fill(|buffer| {
            let file = partition.file();
            file.read(&*file.open()?, &mut [IoSliceMut::new(buffer)], offset)?;
            Ok((buffer.len(), buffer.len() as i32))
        })
    }

    "fileClose"
    fn close(_, file: i64) -> () {
        Ok(FILES.close(file as u64)?)
    }
}
