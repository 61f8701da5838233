//! Functions of the library as a whole.

use super::callback::{adopt_log, spillway_log_callback};
use super::status::{c_string, enter, spillway_status};
use crate::ffi::logging;
use std::ffi::{CString, c_char};
use std::sync::LazyLock;

/// Returns the library's version, such as "0.1.0". The text is the library's, and lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Returns the vector instructions that the codec uses here, such as "avx2". The text is the
/// library's, and lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_cpu_path() -> *const c_char {
    static NAME: LazyLock<CString> = LazyLock::new(|| c_string(crate::cpu_path()));
    NAME.as_ptr()
}

/// Replaces the receiver of all stores' log lines. With NULL, as at first, they are dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_log_set_callback(
    callback: *const spillway_log_callback,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers and callbacks.
        logging::set_sink(unsafe { adopt_log(callback) });
        Ok(())
    })
}
