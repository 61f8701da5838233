//! What a view answers.

use crate::frame::Target;

/// What a view delivers next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Frames: at least this many bytes of them come before anything else.
    Frames(u64),
    /// An event of this length. Reading it needs no disk.
    Event(usize),
    /// Not known without waiting for the disk. The view's listener is called when it is.
    Pending,
    /// Nothing: all has been read.
    End,
}

/// What [`View::read_frames`](crate::View::read_frames) put in the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chunk {
    /// This many bytes of whole frames, for a [`Decoder`](crate::Decoder).
    Frames(usize),
    /// One event of this length, verified and as it was written.
    Event(usize),
    /// Nothing yet. The view's listener is called when there is more.
    Pending,
    /// Nothing: all has been read.
    End,
}

/// What [`View::read_record`](crate::View::read_record) found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// One record, and whom it was written for.
    Record(Target, &'a [u8]),
    /// One event.
    Event(&'a [u8]),
    /// Nothing yet. The view's listener is called when there is more.
    Pending,
    /// Nothing: all has been read.
    End,
}
