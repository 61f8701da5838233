//! Native methods of finished files.

use super::{natives, unsigned};
use crate::ffi::handles::{FILES, VIEWS};
use crate::{ByteSource, FinishedFile};
use jni::objects::{JByteArray, JObject, JValue};
use jni::refs::Weak;
use jni::{Env, JavaVM, errors, jni_sig, jni_str};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;

/// A `FinishedFile.Fetcher`, which that file and its views keep alive.
struct Fetcher {
    object: Weak<JObject<'static>>,
    size: u64,
}

impl Fetcher {
    fn new(env: &Env<'_>, object: &JObject<'_>, size: i64) -> super::Result<Self> {
        Ok(Self { object: env.new_weak_ref(object)?, size: unsigned("a size", size)? })
    }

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
        let source = Fetcher::new(env, &fetcher, size)?;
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

    "fileClose"
    fn close(_, file: i64) -> () {
        Ok(FILES.close(file as u64)?)
    }
}
