//! The `spillway` command, for the jar. It prints to the process's own standard streams.

use super::natives;
use crate::ByteSource;
use crate::cli::{self, Files, Listed};
use jni::objects::{JByteArray, JObject, JValue};
use jni::refs::Global;
use jni::{Env, JavaVM, errors, jni_sig, jni_str};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Files that Java has listed, and reads through a `Command.Fetcher`.
struct JavaFiles {
    /// Each one's number in the listing, and its length.
    listed: BTreeMap<PathBuf, (i32, u64)>,
    fetcher: Global<JObject<'static>>,
}

impl Files for JavaFiles {
    fn list(&self, _: &Path) -> io::Result<Vec<Listed>> {
        let listed = |(path, &(_, bytes)): (&PathBuf, _)| Listed {
            path: path.clone(),
            bytes,
            allocated_bytes: bytes,
        };
        Ok(self.listed.iter().map(listed).collect())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ByteSource + '_>> {
        let &(number, bytes) = self.listed.get(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(JavaFile { fetcher: &self.fetcher, number, bytes }))
    }
}

struct JavaFile<'a> {
    fetcher: &'a Global<JObject<'static>>,
    number: i32,
    bytes: u64,
}

impl JavaFile<'_> {
    fn fetch(
        &self,
        env: &mut Env<'_>,
        buffer: &mut [u8],
        offset: u64,
    ) -> errors::Result<io::Result<()>> {
        let array = env.new_byte_array(buffer.len())?;
        let arguments =
            [JValue::Int(self.number), JValue::Long(offset as i64), JValue::Object(&array)];
        let failure = env
            .call_method(self.fetcher, jni_str!("fetch"), jni_sig!("(IJ[B)[B"), &arguments)?
            .l()?;
        if failure.is_null() {
            return array.get_region(env, 0, bytemuck::cast_slice_mut(buffer)).map(Ok);
        }
        let failure = env.cast_local::<JByteArray>(failure)?;
        let text = env.convert_byte_array(&failure)?;
        Ok(Err(io::Error::other(String::from_utf8_lossy(&text))))
    }
}

impl ByteSource for JavaFile<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.bytes)
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        JavaVM::singleton()
            .and_then(|vm| vm.with_local_frame(8, |env| self.fetch(env, buffer, offset)))
            .map_err(io::Error::other)?
    }
}

fn zero_terminated(bytes: &[u8]) -> impl Iterator<Item = &OsStr> {
    bytes.split_inclusive(|&byte| byte == 0).map(|text| OsStr::from_bytes(&text[..text.len() - 1]))
}

natives! {
    "commandRun"
    fn run(env, arguments: JByteArray<'local>, listing: JByteArray<'local>, fetcher: JObject<'local>) -> i32 {
        let arguments = zero_terminated(&env.convert_byte_array(&arguments)?).map(Into::into).collect();
        if listing.is_null() {
            return Ok(cli::run(arguments, None).into());
        }
        let listing = env.convert_byte_array(&listing)?;
        let listed = zero_terminated(&listing).zip(0..).filter_map(|(entry, number)| {
            let entry = entry.to_string_lossy();
            let (bytes, path) = entry.split_once(' ')?;
            Some((path.into(), (number, bytes.parse().ok()?)))
        });
        let files = JavaFiles { listed: listed.collect(), fetcher: env.new_global_ref(&fetcher)? };
        Ok(cli::run(arguments, Some(&files)).into())
    }
}
