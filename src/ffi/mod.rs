//! The boundary: two thin faces, C and JNI, of the safe API, and what they share.

#[cfg(feature = "c-api")]
mod c;
mod handles;
#[cfg(feature = "jni")]
mod jni;
mod logging;

use crate::error::{Error, ErrorKind, Result, error};
use crate::{Codec, ReadMode, ReleasePolicy};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Turns a panic into an error, since none may unwind into C or Java.
fn without_panic<T, E: From<Error>>(call: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|payload| Err(Error::from_panic(&*payload).into()))
}

// C and Java pass these options by number. The numbers never change.

fn codec(number: i32) -> Result<Codec> {
    numbered("codec", number, &[Codec::Auto, Codec::Fast, Codec::Small, Codec::None])
}

fn read_mode(number: i32) -> Result<ReadMode> {
    numbered("read mode", number, &[ReadMode::Pread, ReadMode::Mmap])
}

fn release_policy(number: i32) -> Result<ReleasePolicy> {
    use ReleasePolicy::*;
    numbered("release policy", number, &[Scheduler, Consumed, Incremental])
}

fn numbered<T: Copy>(what: &str, number: i32, values: &[T]) -> Result<T> {
    let value = usize::try_from(number).ok().and_then(|index| values.get(index));
    let last = values.len() - 1;
    let unknown =
        || error!(ErrorKind::InvalidArgument, "{what} {number} is not one of 0 to {last}");
    value.copied().ok_or_else(unknown)
}
