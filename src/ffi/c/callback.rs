//! Calls from the library into C.

use super::status::c_string;
use crate::ffi::logging::Sink;
use std::ffi::{c_char, c_void};
use std::sync::Arc;

/// A function for the library to call, with its context.
///
/// The call that takes this struct copies it, and owns `context` from then on, even if it fails.
/// Both functions may run on any thread, and may call the library. They must return normally: no
/// exception and no `longjmp`.
#[repr(C)]
pub struct spillway_callback {
    /// May be NULL.
    pub call: Option<unsafe extern "C" fn(context: *mut c_void)>,
    /// Passed to both functions.
    pub context: *mut c_void,
    /// Runs exactly once, when no `call` is running and none will follow. May be NULL.
    pub destroy: Option<unsafe extern "C" fn(context: *mut c_void)>,
}

/// Something failed, and no call could report it.
pub const SPILLWAY_LOG_ERROR: i32 = 1;
/// The library works, but not as it was asked to.
pub const SPILLWAY_LOG_WARNING: i32 = 2;
/// Something worth knowing.
pub const SPILLWAY_LOG_INFO: i32 = 3;

/// A receiver of log lines, under the rules of `spillway_callback`.
///
/// A line may come from inside a call on a writer or a view. A call on that same object then gives
/// `SPILLWAY_INVALID_STATE`.
#[repr(C)]
pub struct spillway_log_callback {
    /// Gets a `SPILLWAY_LOG_` level, and UTF-8 text that lasts for this call. May be NULL.
    pub call:
        Option<unsafe extern "C" fn(context: *mut c_void, level: i32, message: *const c_char)>,
    /// Passed to both functions.
    pub context: *mut c_void,
    /// Runs exactly once, when no `call` is running and none will follow. May be NULL.
    pub destroy: Option<unsafe extern "C" fn(context: *mut c_void)>,
}

/// Owns a callback's context.
pub(super) struct Context {
    pointer: *mut c_void,
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
}

// SAFETY: the header tells the caller that its functions may run on any thread.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

impl Context {
    /// # Safety
    /// The two keep the header's rules for a callback.
    pub(super) unsafe fn adopt(
        pointer: *mut c_void,
        destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    ) -> Self {
        Self { pointer, destroy }
    }

    /// A method, so that a closure captures the owner and not just the field.
    pub(super) fn pointer(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            // SAFETY: the caller gave this function for this context, and nothing uses it later.
            unsafe { destroy(self.pointer) }
        }
    }
}

/// Takes over the context. Do this before anything that can fail, so that it is always destroyed.
///
/// # Safety
/// Unless null, `callback` leads to a struct that keeps the header's rules.
pub(super) unsafe fn adopt(
    callback: *const spillway_callback,
) -> Option<impl Fn() + Send + Sync + 'static> {
    // SAFETY: the caller's promise.
    let &spillway_callback { call, context, destroy } = unsafe { callback.as_ref() }?;
    let context = Context { pointer: context, destroy };
    Some(move || {
        if let Some(call) = call {
            // SAFETY: the caller gave this function for this context, which this closure owns.
            unsafe { call(context.pointer()) }
        }
    })
}

/// # Safety
/// As for [`adopt`].
pub(super) unsafe fn adopt_log(callback: *const spillway_log_callback) -> Option<Sink> {
    // SAFETY: the caller's promise.
    let &spillway_log_callback { call, context, destroy } = unsafe { callback.as_ref() }?;
    let context = Context { pointer: context, destroy };
    Some(Arc::new(move |level, message| {
        let level = match level {
            log::Level::Error => SPILLWAY_LOG_ERROR,
            log::Level::Warn => SPILLWAY_LOG_WARNING,
            _ => SPILLWAY_LOG_INFO,
        };
        if let Some(call) = call {
            // SAFETY: the caller gave this function for this context, which this closure owns.
            unsafe { call(context.pointer(), level, c_string(message).as_ptr()) }
        }
    }))
}
