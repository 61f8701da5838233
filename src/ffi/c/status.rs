//! Status codes, and the text of each thread's last error.

use crate::error::{ErrorKind, Result};
use crate::ffi::without_panic;
use std::cell::RefCell;
use std::ffi::{CString, c_char};

/// `SPILLWAY_OK` or an error. The numbers never change, but there may be more of them in future.
pub type spillway_status = i32;

/// The call succeeded.
pub const SPILLWAY_OK: spillway_status = 0;
/// An argument is null or out of range. The call changed nothing.
pub const SPILLWAY_INVALID_ARGUMENT: spillway_status = 1;
/// A handle is zero, closed, or of another kind.
pub const SPILLWAY_INVALID_HANDLE: spillway_status = 2;
/// The call does not fit the object's state, such as a write after finish.
pub const SPILLWAY_INVALID_STATE: spillway_status = 3;
/// The data was released by consumption before this reader asked for it.
pub const SPILLWAY_NOT_FOUND: spillway_status = 4;
/// The partition was released by the scheduler, or its writer failed.
pub const SPILLWAY_RELEASED: spillway_status = 5;
/// Stored or transported bytes are missing or altered.
pub const SPILLWAY_DAMAGED: spillway_status = 6;
/// A file or frame has a format version that this library does not know.
pub const SPILLWAY_UNSUPPORTED_VERSION: spillway_status = 7;
/// The operating system refused a file operation.
pub const SPILLWAY_IO: spillway_status = 8;
/// The disk is full, or the store's quota is used up.
pub const SPILLWAY_DISK_FULL: spillway_status = 9;
/// A limit of the library would be passed. The call changed nothing.
pub const SPILLWAY_LIMIT_EXCEEDED: spillway_status = 10;
/// The caller's buffer cannot hold the next item. The call changed nothing.
pub const SPILLWAY_BUFFER_TOO_SMALL: spillway_status = 11;
/// A bug in the library.
pub const SPILLWAY_INTERNAL: spillway_status = 12;

fn status_of(kind: ErrorKind) -> spillway_status {
    match kind {
        ErrorKind::InvalidArgument => SPILLWAY_INVALID_ARGUMENT,
        ErrorKind::InvalidHandle => SPILLWAY_INVALID_HANDLE,
        ErrorKind::InvalidState => SPILLWAY_INVALID_STATE,
        ErrorKind::NotFound => SPILLWAY_NOT_FOUND,
        ErrorKind::Released => SPILLWAY_RELEASED,
        ErrorKind::Damaged => SPILLWAY_DAMAGED,
        ErrorKind::UnsupportedVersion => SPILLWAY_UNSUPPORTED_VERSION,
        ErrorKind::Io => SPILLWAY_IO,
        ErrorKind::DiskFull => SPILLWAY_DISK_FULL,
        ErrorKind::LimitExceeded => SPILLWAY_LIMIT_EXCEEDED,
        ErrorKind::BufferTooSmall => SPILLWAY_BUFFER_TOO_SMALL,
        ErrorKind::Internal => SPILLWAY_INTERNAL,
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The one way into the library from C. Errors and panics leave it as a status.
pub(super) fn enter(call: impl FnOnce() -> Result<()>) -> spillway_status {
    let Err(error) = without_panic(call) else { return SPILLWAY_OK };
    // A thread that is exiting has nowhere to keep the text, and gets the status alone.
    let _ = MESSAGE.try_with(|message| message.replace(c_string(&error.to_string())));
    status_of(error.kind())
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Returns the text of this thread's last error in UTF-8, or "" if there was none. Never NULL.
///
/// The text is the library's, and lasts until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_error_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[test]
fn each_status_has_the_number_of_its_kind() {
    use ErrorKind::*;
    let refusals = [InvalidArgument, InvalidHandle, InvalidState, LimitExceeded, BufferTooSmall];
    let failures = [NotFound, Released, Damaged, UnsupportedVersion, Io, DiskFull, Internal];
    for kind in refusals.into_iter().chain(failures) {
        assert_eq!(status_of(kind), kind as i32);
    }
}

#[test]
fn a_panic_comes_back_as_a_status_with_its_text() {
    assert_eq!(enter(|| panic!("a bug")), SPILLWAY_INTERNAL);
    // SAFETY: the text lasts until another call fails on this thread.
    let message = unsafe { std::ffi::CStr::from_ptr(spillway_error_message()) };
    assert_eq!(message, c"Spillway panicked: a bug");
    assert_eq!(enter(|| Ok(())), SPILLWAY_OK);
}
