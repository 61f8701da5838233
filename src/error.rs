use std::{fmt, io, path::Path};

/// The result of a call into the store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong. The numbers are the C status codes, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(i32)]
pub enum ErrorKind {
    /// An argument is out of range. The call changed nothing.
    InvalidArgument = 1,
    /// A C or Java handle is zero, closed, or of another kind.
    InvalidHandle = 2,
    /// The call does not fit the object's state, such as a write after finish.
    InvalidState = 3,
    /// The data was released by consumption before this reader asked for it.
    NotFound = 4,
    /// The partition was released by the scheduler, or its writer failed.
    Released = 5,
    /// Stored or transported bytes are missing or altered.
    Damaged = 6,
    /// A file or frame has a format version that this library does not know.
    UnsupportedVersion = 7,
    /// The operating system refused a file operation.
    Io = 8,
    /// The disk is full, or the store's quota is used up.
    DiskFull = 9,
    /// One of the [`limits`](crate::limits) would be passed. The call changed nothing.
    LimitExceeded = 10,
    /// The caller's buffer cannot hold the next item. The call changed nothing.
    BufferTooSmall = 11,
    /// A bug in the library.
    Internal = 12,
}

/// A failure, with a message that says what failed and where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string().into();
        Self { kind, message }
    }

    pub(crate) fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        let kind = if is_out_of_space(cause) { ErrorKind::DiskFull } else { ErrorKind::Io };
        error!(kind, "cannot {action} {}: {cause}", path.display())
    }

    pub(crate) fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        let text = text.unwrap_or("no message");
        error!(ErrorKind::Internal, "Spillway panicked: {text}")
    }
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error_of_kind {
    ($kind:expr, $($message:tt)+) => {
        $crate::error::Error::new($kind, format_args!($($message)+))
    };
}
pub(crate) use error_of_kind as error;

/// Returns an [`Error`] of the named kind unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($crate::ErrorKind::$kind, $($message)+).into());
        }
    };
}
pub(crate) use ensure;

pub(crate) fn is_out_of_space(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Runs a callback or a background task, whose panic must not stop the work around it.
pub(crate) fn contain_panic(what: &str, task: impl FnOnce()) {
    if let Err(payload) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(task)) {
        log::error!("{what} failed: {}", Error::from_panic(&*payload));
    }
}
