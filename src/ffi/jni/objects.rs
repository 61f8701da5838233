//! Java's object store, as one thread sees it through an `io.spillway.Requests`.

use super::upcalls::in_java;
use crate::remote::{Content, ObjectStore};
use jni::objects::{JByteArray, JObject, JValue};
use jni::{Env, jni_sig, jni_str};
use std::io::{self, Read, Write};
use std::ops::Range;

/// The first read of an object of unknown length, which should get a manifest and the file's end.
const FIRST_READ_BYTES: usize = 20 << 10;

/// The numbers are those of `io.spillway.Requests`.
#[derive(Clone, Copy)]
enum Step {
    Put,
    Get,
    List,
    Delete,
    Write,
    Read,
    Close,
}

pub(super) struct JavaObjects<'a, 'local> {
    pub(super) env: &'a Env<'local>,
    pub(super) requests: &'a JObject<'local>,
    /// Where Java reads to, and writes from.
    pub(super) chunk: &'a JByteArray<'local>,
    pub(super) chunk_bytes: usize,
}

impl JavaObjects<'_, '_> {
    fn perform(&self, step: Step, number: u64, place: Option<(&str, &str)>) -> io::Result<usize> {
        let answer = in_java(|env| {
            let place = place
                .map(|(run, path)| env.byte_array_from_slice(format!("{run}\0{path}").as_bytes()));
            let place = place.transpose()?.unwrap_or_default();
            let arguments =
                [JValue::Int(step as i32), JValue::Long(number as i64), JValue::Object(&place)];
            env.call_method(self.requests, jni_str!("perform"), jni_sig!("(IJ[B)I"), &arguments)?
                .i()
        });
        match answer.ok_or_else(jni_failure)? {
            count @ 0.. => Ok(count as usize),
            -1 => Err(io::Error::new(io::ErrorKind::NotFound, self.text()?)),
            -2 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, self.text()?)),
            _ => Err(io::Error::other(self.text()?)),
        }
    }

    /// The last step's listing, or why it has failed.
    fn text(&self) -> io::Result<String> {
        let bytes = in_java(|env| {
            let text =
                env.call_method(self.requests, jni_str!("takeText"), jni_sig!("()[B"), &[])?.l()?;
            let text = env.cast_local::<JByteArray>(text)?;
            env.convert_byte_array(&text)
        });
        Ok(String::from_utf8_lossy(&bytes.ok_or_else(jni_failure)?).into_owned())
    }
}

fn jni_failure() -> io::Error {
    io::Error::other("a call into Java has failed")
}

impl ObjectStore for JavaObjects<'_, '_> {
    fn put(&self, run: &str, path: &str, content: &mut Content<'_>) -> io::Result<()> {
        self.perform(Step::Put, 0, Some((run, path)))?;
        let mut writer = ObjectWriter { objects: self, filled: 0 };
        let written = content(&mut writer).and_then(|()| writer.flush());
        written.and(self.perform(Step::Close, 0, None).map(drop))
    }

    fn get(&self, run: &str, path: &str, range: Range<u64>) -> io::Result<Box<dyn Read + '_>> {
        self.perform(Step::Get, range.start, Some((run, path)))?;
        let most = if range.end == u64::MAX { FIRST_READ_BYTES } else { self.chunk_bytes };
        Ok(Box::new(ObjectReader {
            objects: self,
            unread: 0..0,
            left: range.end - range.start,
            most,
        }))
    }

    fn list(&self, run: &str, path: &str) -> io::Result<Vec<(String, u64)>> {
        self.perform(Step::List, 0, Some((run, path)))?;
        let entry = |line: &str| {
            line.split_once(' ').and_then(|(bytes, name)| Some((name.into(), bytes.parse().ok()?)))
        };
        Ok(self.text()?.split('\0').filter_map(entry).collect())
    }

    fn delete(&self, run: &str, path: &str) -> io::Result<()> {
        self.perform(Step::Delete, 0, Some((run, path))).map(drop)
    }
}

struct ObjectWriter<'a, 'local> {
    objects: &'a JavaObjects<'a, 'local>,
    filled: usize,
}

impl Write for ObjectWriter<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let JavaObjects { env, chunk, chunk_bytes, .. } = self.objects;
        if self.filled == *chunk_bytes {
            self.flush()?;
        }
        let bytes = &bytes[..bytes.len().min(chunk_bytes - self.filled)];
        chunk
            .set_region(env, self.filled as i32, bytemuck::cast_slice(bytes))
            .map_err(io::Error::other)?;
        self.filled += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.objects.perform(Step::Write, std::mem::take(&mut self.filled) as u64, None).map(drop)
    }
}

struct ObjectReader<'a, 'local> {
    objects: &'a JavaObjects<'a, 'local>,
    /// Of the chunk.
    unread: Range<usize>,
    left: u64,
    most: usize,
}

impl Read for ObjectReader<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let JavaObjects { env, chunk, chunk_bytes, .. } = self.objects;
        if self.unread.is_empty() && self.left > 0 {
            let wanted = self.left.min(std::mem::replace(&mut self.most, *chunk_bytes) as u64);
            self.unread = 0..self.objects.perform(Step::Read, wanted, None)?;
            self.left -= self.unread.len() as u64;
        }
        let count = buffer.len().min(self.unread.len());
        let target = bytemuck::cast_slice_mut(&mut buffer[..count]);
        chunk.get_region(env, self.unread.start as i32, target).map_err(io::Error::other)?;
        self.unread.start += count;
        Ok(count)
    }
}

impl Drop for ObjectReader<'_, '_> {
    fn drop(&mut self) {
        // All that was wanted has been read and checked, or has failed with a better message.
        _ = self.objects.perform(Step::Close, 0, None);
    }
}
