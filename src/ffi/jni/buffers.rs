//! Java's bytes as Rust slices.
//!
//! Direct buffers are used in place. Arrays are copied, a frame or a batch at a time: that stays in
//! the CPU's cache, while pinning them would hold up the garbage collector.

use super::{Result, unsigned};
use crate::error::ensure;
use crate::limits::MAX_FRAME_BYTES;
use jni::Env;
use jni::objects::{JByteArray, JByteBuffer, JIntArray};
use std::cell::RefCell;
use std::io;

/// The most bytes of an array that one call fills. It bounds each thread's scratch memory.
const MAX_COPY_BYTES: usize = 2 * MAX_FRAME_BYTES;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u32>>> = const { RefCell::new(Vec::new()) };
}

/// Lends this thread's scratch memory. Calls may nest.
fn with_words<T>(count: usize, call: impl FnOnce(&mut [u32]) -> T) -> T {
    let mut words = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    if words.len() < count {
        words = vec![0; count];
    }
    let result = call(&mut words[..count]);
    if size_of_val(&words[..]) <= MAX_COPY_BYTES {
        SPARE.with_borrow_mut(|spare| spare.push(words));
    }
    result
}

fn with_scratch<T>(bytes: usize, call: impl FnOnce(&mut [u8]) -> T) -> T {
    with_words(bytes.div_ceil(4), |words| call(&mut bytemuck::cast_slice_mut(words)[..bytes]))
}

pub(super) fn with_ints<T>(
    env: &Env<'_>,
    array: &JIntArray<'_>,
    count: usize,
    call: impl FnOnce(&[u32]) -> Result<T>,
) -> Result<T> {
    ensure!(count <= array.len(env)?, InvalidArgument, "the array has fewer than {count} numbers");
    with_words(count, |words| {
        array.get_region(env, 0, bytemuck::cast_slice_mut(words))?;
        call(words)
    })
}

/// A checked part of a byte array or of a direct buffer.
pub(super) struct JavaBytes<'a, 'local> {
    env: &'a Env<'local>,
    memory: Memory<'a, 'local>,
    offset: usize,
    length: usize,
}

enum Memory<'a, 'local> {
    Array(&'a JByteArray<'local>),
    /// Valid while the native method runs, since its argument keeps the buffer alive.
    Direct(*mut u8),
}

impl<'a, 'local> JavaBytes<'a, 'local> {
    /// Takes `array` unless it is null, and else `direct`.
    pub(super) fn new(
        env: &'a Env<'local>,
        array: &'a JByteArray<'local>,
        direct: &'a JByteBuffer<'local>,
        offset: i32,
        length: i32,
    ) -> Result<Self> {
        let (offset, length): (usize, usize) =
            (unsigned("an offset", offset)?, unsigned("a length", length)?);
        let (memory, capacity) = if !array.is_null() {
            (Memory::Array(array), array.len(env)?)
        } else if length == 0 {
            // An empty direct buffer may have no address.
            return Ok(Self {
                env,
                memory: Memory::Direct(std::ptr::dangling_mut()),
                offset: 0,
                length,
            });
        } else {
            (
                Memory::Direct(env.get_direct_buffer_address(direct)?),
                env.get_direct_buffer_capacity(direct)?,
            )
        };
        ensure!(
            offset + length <= capacity,
            InvalidArgument,
            "{length} bytes at {offset} do not fit in {capacity}"
        );
        Ok(Self { env, memory, offset, length })
    }

    pub(super) fn len(&self) -> usize {
        self.length
    }

    pub(super) fn with_slice<T>(&self, call: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        match self.memory {
            Memory::Array(array) => with_scratch(self.length, |copy| {
                array.get_region(self.env, self.offset as i32, bytemuck::cast_slice_mut(copy))?;
                call(copy)
            }),
            Memory::Direct(start) => {
                // SAFETY: the range was checked against the live buffer, and the binding's contract
                // is that nobody changes a buffer during a call.
                call(unsafe { std::slice::from_raw_parts(start.add(self.offset), self.length) })
            }
        }
    }

    /// Lets `call` write at the start. It returns how many bytes it wrote, and its own result.
    pub(super) fn fill<T>(
        &mut self,
        call: impl FnOnce(&mut [u8]) -> Result<(usize, T)>,
    ) -> Result<T> {
        match self.memory {
            Memory::Array(array) => with_scratch(self.length.min(MAX_COPY_BYTES), |copy| {
                let (written, result) = call(copy)?;
                array.set_region(
                    self.env,
                    self.offset as i32,
                    bytemuck::cast_slice(&copy[..written]),
                )?;
                Ok(result)
            }),
            Memory::Direct(start) => {
                // SAFETY: the range was checked against the live buffer. The binding's contract is
                // that nobody else uses a buffer during a call, and `overlaps` guards the one call
                // that takes two.
                let bytes =
                    unsafe { std::slice::from_raw_parts_mut(start.add(self.offset), self.length) };
                call(bytes).map(|(_, result)| result)
            }
        }
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let (Memory::Direct(mine), Memory::Direct(theirs)) = (&self.memory, &other.memory) else {
            return false;
        };
        let (mine, theirs) = (mine.addr() + self.offset, theirs.addr() + other.offset);
        mine < theirs + other.length && theirs < mine + self.length
    }
}

/// Copies piece by piece, for records that may be larger than all write memory.
impl io::Read for JavaBytes<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min(self.length);
        let buffer = &mut buffer[..count];
        match self.memory {
            Memory::Array(array) => array
                .get_region(self.env, self.offset as i32, bytemuck::cast_slice_mut(buffer))
                .map_err(io::Error::other)?,
            // SAFETY: the range was checked against the live buffer, and `count` lies within it.
            Memory::Direct(start) => unsafe {
                start.add(self.offset).copy_to(buffer.as_mut_ptr(), count)
            },
        }
        self.offset += count;
        self.length -= count;
        Ok(count)
    }
}
