//! Finished files, opened without a store.

use super::callback::Context;
use super::pointers;
use super::status::{enter, spillway_status};
use super::view::spillway_view;
use crate::error::{ErrorKind, error};
use crate::ffi::handles::{FILES, VIEWS};
use crate::{ByteSource, FinishedFile};
use std::ffi::{OsStr, c_char, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;

/// A handle to the file of a finished partition, of this version of Spillway or an earlier one. It
/// only reads, and needs no store and no threads.
pub type spillway_file = u64;

/// The bytes of a file that is kept anywhere, under the rules of `spillway_callback`.
#[repr(C)]
pub struct spillway_source {
    /// Fills all `length` bytes of `buffer` from `offset` on, and returns 0, or else an `errno`
    /// value. It is never asked for bytes past `file_bytes`. It runs inside the calls that open or
    /// read, so on several threads at once if they do.
    pub read: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            offset: u64,
            buffer: *mut c_void,
            length: usize,
        ) -> i32,
    >,
    /// Passed to both functions.
    pub context: *mut c_void,
    /// Runs exactly once, when the file and all its views are closed. May be NULL.
    pub destroy: Option<unsafe extern "C" fn(context: *mut c_void)>,
    /// The length of the file.
    pub file_bytes: u64,
}

struct Foreign {
    read: unsafe extern "C" fn(*mut c_void, u64, *mut c_void, usize) -> i32,
    context: Context,
    file_bytes: u64,
}

impl ByteSource for Foreign {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file_bytes)
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let (context, start) = (self.context.pointer(), buffer.as_mut_ptr().cast());
        // SAFETY: the caller gave this function for this context, which `self` owns, and the buffer
        // has that length.
        match unsafe { (self.read)(context, offset, start, buffer.len()) } {
            0 => Ok(()),
            number => Err(io::Error::from_raw_os_error(number)),
        }
    }
}

/// Opens the file at `path`. The caller closes `*file`.
///
/// A file that cannot be read gives `SPILLWAY_IO`, one that is unfinished or no partition at all
/// `SPILLWAY_DAMAGED`, and one of a newer format `SPILLWAY_UNSUPPORTED_VERSION`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_file_open(
    path: *const c_char,
    file: *mut spillway_file,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let (file, path) =
            unsafe { (pointers::result("file", file)?, pointers::text("path", path)?) };
        *file = FILES.insert(FinishedFile::open(OsStr::from_bytes(path.to_bytes()))?)?;
        Ok(())
    })
}

/// As `spillway_file_open`, for a file whose bytes come from `source`. Errors call it by `name`. A
/// failure of the source gives `SPILLWAY_IO`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_file_open_source(
    name: *const c_char,
    source: *const spillway_source,
    file: *mut spillway_file,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let (source, file, name) = unsafe {
            let source = pointers::input("source", source, 1);
            (source, pointers::result("file", file), pointers::text("name", name))
        };
        let spillway_source { read, context, destroy, file_bytes } = source?[0];
        // SAFETY: the header's rules for callbacks.
        let context = unsafe { Context::adopt(context, destroy) };
        let read = read.ok_or_else(|| error!(ErrorKind::InvalidArgument, "`read` is NULL"))?;
        let (file, name) = (file?, name?.to_string_lossy());
        let source = Foreign { read, context, file_bytes };
        *file = FILES.insert(FinishedFile::from_source(&name, source)?)?;
        Ok(())
    })
}

/// Sets `*subpartitions` to how many the file's partition has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_file_get_subpartitions(
    file: spillway_file,
    subpartitions: *mut u32,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let subpartitions = unsafe { pointers::result("subpartitions", subpartitions) }?;
        *subpartitions = FILES.get(file)?.subpartitions();
        Ok(())
    })
}

/// Opens a view of the subpartitions from `start` up to but without `end`. The caller closes
/// `*view`, which may outlive the file. It consumes nothing.
///
/// The view takes only `SPILLWAY_WAIT_FOR_DISK`, and a buffer of `SPILLWAY_MAX_FRAME_BYTES` fits
/// its frames. A range that is empty or out of bounds gives `SPILLWAY_INVALID_ARGUMENT`. A
/// subpartition that `SPILLWAY_POLICY_INCREMENTAL` has freed gives `SPILLWAY_NOT_FOUND`: here, or
/// at the read that finds its frames gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spillway_file_open_view(
    file: spillway_file,
    start: u32,
    end: u32,
    view: *mut spillway_view,
) -> spillway_status {
    enter(|| {
        // SAFETY: the header's rules for pointers.
        let view = unsafe { pointers::result("view", view) }?;
        *view = VIEWS.insert(FILES.get(file)?.open_view(start..end)?)?;
        Ok(())
    })
}

/// Closes the handle. The handles of its views stay the caller's to read and to close.
#[unsafe(no_mangle)]
pub extern "C" fn spillway_file_close(file: spillway_file) -> spillway_status {
    enter(|| FILES.close(file))
}
