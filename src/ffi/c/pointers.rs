//! C's pointers as Rust values, after every check that is possible.

use crate::error::{Result, ensure};
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::slice;

/// No struct will grow to this, so a greater `size` was never set.
const MAX_STRUCT_BYTES: usize = 1 << 10;

fn check<T>(name: &str, pointer: *const T, count: usize) -> Result<()> {
    ensure!(!pointer.is_null(), InvalidArgument, "`{name}` is NULL");
    ensure!(pointer.is_aligned(), InvalidArgument, "`{name}` is not aligned");
    let bytes = count.checked_mul(size_of::<T>()).filter(|&bytes| bytes <= isize::MAX as usize);
    let end = bytes.and_then(|bytes| pointer.addr().checked_add(bytes));
    ensure!(end.is_some(), InvalidArgument, "`{name}` cannot have a length of {count}");
    Ok(())
}

/// # Safety
/// Unless null, `pointer` leads to `count` values that nobody changes during `'a`.
pub(super) unsafe fn input<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check(name, pointer, count)?;
    // SAFETY: the caller's promise, and the check above.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

/// # Safety
/// Unless null, `pointer` leads to `bytes` bytes that nobody else uses during `'a`.
pub(super) unsafe fn output<'a>(
    name: &str,
    pointer: *mut u8,
    bytes: usize,
) -> Result<&'a mut [u8]> {
    if bytes == 0 {
        return Ok(&mut []);
    }
    check(name, pointer, bytes)?;
    // SAFETY: the caller's promise, and the check above. The library reads only those bytes of a
    // buffer that it has written.
    Ok(unsafe { slice::from_raw_parts_mut(pointer, bytes) })
}

/// # Safety
/// Unless null, `pointer` leads to a `T` that nobody else uses during `'a`.
pub(super) unsafe fn in_place<'a, T>(name: &str, pointer: *mut T) -> Result<&'a mut T> {
    check(name, pointer, 1)?;
    // SAFETY: the caller's promise, and the check above.
    Ok(unsafe { &mut *pointer })
}

/// The place for a result, which is zeroed in case the call fails.
///
/// # Safety
/// Unless null, `pointer` leads to room for a `T` that nobody else uses during `'a`.
pub(super) unsafe fn result<'a, T: Default>(name: &str, pointer: *mut T) -> Result<&'a mut T> {
    // SAFETY: the caller's promise. Any bytes are a `MaybeUninit`.
    Ok(unsafe { in_place(name, pointer.cast::<MaybeUninit<T>>()) }?.write(T::default()))
}

/// # Safety
/// Unless null, `pointer` leads to a C string that nobody changes during `'a`.
pub(super) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a CStr> {
    check(name, pointer, 1)?;
    // SAFETY: the caller's promise, and the check above.
    Ok(unsafe { CStr::from_ptr(pointer) })
}

/// A struct of which the caller may have an older, shorter form, or a newer, longer one.
///
/// # Safety
/// It begins with its size as a `usize`, has no padding, and any bytes are a valid value.
pub(super) unsafe trait Growable: Sized {}

/// # Safety
/// Unless null, `pointer` leads to a `usize`.
unsafe fn stated_size<T: Growable>(name: &str, pointer: *const T) -> Result<usize> {
    check(name, pointer, 1)?;
    // SAFETY: the caller's promise, and the check above.
    let size = unsafe { pointer.cast::<usize>().read() };
    ensure!(
        (1..=MAX_STRUCT_BYTES).contains(&size) && size.is_multiple_of(size_of::<usize>()),
        InvalidArgument,
        "`{name}->size` is {size}: set it to the sizeof the struct"
    );
    Ok(size)
}

/// Fields that the caller's form lacks are zero.
///
/// # Safety
/// Unless null, `pointer` leads to as many bytes as its first field states.
pub(super) unsafe fn read_growable<T: Growable>(name: &str, pointer: *const T) -> Result<T> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { input(name, pointer.cast::<u8>(), stated_size(name, pointer)?) }?;
    let (known, unknown) = bytes.split_at(bytes.len().min(size_of::<T>()));
    ensure!(
        unknown.iter().all(|&byte| byte == 0),
        InvalidArgument,
        "`{name}` sets an option that Spillway {} does not have",
        crate::VERSION
    );
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` is no longer than a `T`, and any bytes are a valid one. The copy is untyped,
    // so pointers in it stay usable.
    unsafe {
        value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
        Ok(value.assume_init())
    }
}

/// Leaves the caller's `size`, and zeroes fields that only the caller's form has.
///
/// # Safety
/// Unless null, `pointer` leads to as many bytes as its first field states, for this call alone.
pub(super) unsafe fn write_growable<T: Growable>(
    name: &str,
    pointer: *mut T,
    value: &T,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let theirs = unsafe { output(name, pointer.cast(), stated_size(name, pointer)?) }?;
    // SAFETY: a `T` has no padding.
    let ours = unsafe { slice::from_raw_parts((&raw const *value).cast::<u8>(), size_of::<T>()) };
    let common = size_of::<usize>()..theirs.len().min(ours.len());
    theirs[common.end..].fill(0);
    theirs[common.clone()].copy_from_slice(&ours[common]);
    Ok(())
}
