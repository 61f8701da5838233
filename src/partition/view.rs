use super::lifecycle::Listener;
use super::shared::Shared;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::read::{
    Ahead, Blocking, Cached, Chunk, Cursor, Item, Next, OpenedReader, Pace, Reader, Records,
    Request, Source, Stop,
};
use std::ops::Range;
use std::sync::Arc;

/// Whether a read may wait for the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// The calling thread reads the file, and never gets `Pending`.
    ForDisk,
    /// What is not in memory gives `Pending`. An I/O thread fetches it, and calls the listener.
    Never,
}

/// One consumer's cursor over a range of subpartitions. Dropping it closes it.
///
/// Each subpartition's records come in the order written. Broadcast records and events come once
/// for each subpartition in the range. After damage or a release, every read fails.
///
/// A view has read its subpartitions to their end once a read has answered `End`. A
/// [`peek`](Self::peek) does not count.
pub struct View {
    origin: Origin,
    style: Style,
}

enum Origin {
    Store(Frames),
    File(OpenedReader),
}

/// A view is read either as frames or as records, since the latter reads frames ahead.
enum Style {
    Undecided,
    Frames,
    Records(Box<Records>),
}

struct Frames {
    shared: Arc<Shared>,
    number: u64,
    listener: Option<Listener>,
    reader: Reader,
    /// Whether read-ahead may hold something for this view. If not, reads skip its lock.
    has_asked_ahead: bool,
    pace: Arc<Pace>,
    failure: Option<Error>,
}

impl View {
    pub(super) fn open(
        shared: Arc<Shared>,
        range: Range<u32>,
        listener: Option<Listener>,
    ) -> Result<Self> {
        // Counted first, because a racing release may uncount it at once.
        shared.counters().live_views.add(1);
        let opened = shared.lifecycle.open_view(range.clone(), &listener);
        let number = opened.inspect_err(|_| shared.counters().live_views.subtract(1))?;
        shared.file.add_user();
        let cursor = Cursor::new(shared.finished().directory.clone(), range);
        let reader = Reader::new(cursor, shared.frame_bytes);
        let frames = Frames {
            shared,
            number,
            listener,
            reader,
            has_asked_ahead: false,
            pace: Arc::default(),
            failure: None,
        };
        Ok(Self { origin: Origin::Store(frames), style: Style::Undecided })
    }

    pub(crate) fn of_file(reader: OpenedReader) -> Self {
        Self { origin: Origin::File(reader), style: Style::Undecided }
    }

    /// Tells what [`read_frames`](Self::read_frames) will deliver next.
    pub fn peek(&mut self, wait: Wait) -> Result<Next> {
        match self.as_frames()? {
            Origin::Store(frames) => frames.peek(wait),
            Origin::File(reader) => waiting(reader, wait)?.attempt(Reader::peek),
        }
    }

    /// Fills `buffer` with whole frames, or with one event.
    ///
    /// For frames, the buffer must have at least the store's frame size.
    pub fn read_frames(&mut self, buffer: &mut [u8], wait: Wait) -> Result<Chunk> {
        self.as_frames()?.deliver(wait, |reader, source| reader.read(buffer, source))
    }

    /// As `read_frames`, into a buffer of any size: `Frames(0)` says that the next frame does not
    /// fit. An event that does not fit is `BufferTooSmall`, and stays.
    #[cfg(any(feature = "jni", all(test, not(spillway_loom))))]
    pub(crate) fn read_fitting(&mut self, buffer: &mut [u8], wait: Wait) -> Result<Chunk> {
        self.as_frames()?.deliver(wait, |reader, source| reader.read_fitting(buffer, source))
    }

    /// Delivers the next record or event, decoded. The bytes are the view's until the next call.
    ///
    /// A view that has been read as frames, or whose partition is self-delimiting, refuses this.
    pub fn read_record(&mut self, wait: Wait) -> Result<Item<'_>> {
        self.read_record_within(usize::MAX, wait)
    }

    /// As `read_record`, but an item longer than `max_bytes` stays to be read again.
    pub(crate) fn read_record_within(&mut self, max_bytes: usize, wait: Wait) -> Result<Item<'_>> {
        let origin = &mut self.origin;
        let (header, reader) = match origin {
            Origin::Store(frames) => {
                frames.check().map(|()| (frames.shared.header, &frames.reader))
            }
            Origin::File(opened) => {
                opened.check().map(|()| (opened.file.outline.header, &opened.reader))
            }
        }?;
        ensure!(
            !header.self_delimiting,
            InvalidState,
            "the store cannot tell where this partition's records end: read it as frames"
        );
        if matches!(self.style, Style::Undecided) {
            self.style = Style::Records(Box::new(Records::new(reader.frame_bytes())));
        }
        match &mut self.style {
            Style::Records(records) => records.next(max_bytes, |buffer| {
                origin.deliver(wait, |reader, source| reader.read(buffer, source))
            }),
            _ => Err(Error::new(ErrorKind::InvalidState, "this view is being read as frames")),
        }
    }

    /// Whether its file has made way for others, which it does only once it has a whole copy.
    #[cfg(feature = "jni")]
    pub(crate) fn has_lost_its_file(&self) -> bool {
        matches!(&self.origin, Origin::Store(frames) if frames.shared.file.is_given_up())
    }

    fn as_frames(&mut self) -> Result<&mut Origin> {
        ensure!(
            !matches!(self.style, Style::Records(_)),
            InvalidState,
            "this view is being read as records"
        );
        self.style = Style::Frames;
        Ok(&mut self.origin)
    }
}

impl Origin {
    fn deliver(
        &mut self,
        wait: Wait,
        read: impl FnOnce(&mut Reader, &mut dyn Source) -> Result<Chunk, Stop>,
    ) -> Result<Chunk> {
        match self {
            Self::Store(frames) => frames.deliver(wait, read),
            Self::File(reader) => waiting(reader, wait)?.attempt(read),
        }
    }
}

fn waiting(reader: &mut OpenedReader, wait: Wait) -> Result<&mut OpenedReader> {
    ensure!(
        wait == Wait::ForDisk,
        InvalidArgument,
        "{} was opened without a store, so no thread reads ahead: its reads must wait for the disk",
        reader.file.name
    );
    Ok(reader)
}

impl Frames {
    fn peek(&mut self, wait: Wait) -> Result<Next> {
        let next = self.attempt(wait, Reader::peek)?.unwrap_or(Next::Pending);
        if next == Next::End {
            // A release that came meanwhile must not look like the end.
            self.shared.lifecycle.check()?;
        }
        Ok(next)
    }

    fn deliver(
        &mut self,
        wait: Wait,
        read: impl FnOnce(&mut Reader, &mut dyn Source) -> Result<Chunk, Stop>,
    ) -> Result<Chunk> {
        let chunk = self.attempt(wait, read)?.unwrap_or(Chunk::Pending);
        match chunk {
            Chunk::Frames(0) | Chunk::Pending => {}
            Chunk::Frames(bytes) | Chunk::Event(bytes) => {
                self.shared.counters().stored_bytes_read.add(bytes as u64);
                self.pace.note_delivery();
            }
            Chunk::End => self.shared.lifecycle.reach_end(self.number)?,
        }
        Ok(chunk)
    }

    fn check(&self) -> Result<()> {
        self.shared.lifecycle.check()?;
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Runs one step of the reader. `None` means that the listener will tell when to try again.
    fn attempt<T>(
        &mut self,
        wait: Wait,
        step: impl FnOnce(&mut Reader, &mut dyn Source) -> Result<T, Stop>,
    ) -> Result<Option<T>> {
        self.check()?;
        let (file, read_ahead) = (&*self.shared.file, &self.shared.caches.ahead);
        let key = (file.id, self.number);
        let result = match wait {
            Wait::ForDisk => step(&mut self.reader, &mut Blocking::new(file)),
            Wait::Never => {
                let ahead =
                    if self.has_asked_ahead { read_ahead.poll(key) } else { Ahead::Nothing };
                let window = match ahead {
                    Ahead::Waiting => return Ok(None),
                    Ahead::Failed(error) => return Err(self.fail(error)),
                    Ahead::Ready(window) => Some(window),
                    Ahead::Nothing => None,
                };
                window.as_ref().inspect(|window| window.lead(&mut self.reader.cursor));
                let result =
                    step(&mut self.reader, &mut Cached { file, window: window.as_deref() });
                let is_spent =
                    window.is_none_or(|window| window.end() <= self.reader.cursor.lowest_offset());
                if self.has_asked_ahead && is_spent {
                    read_ahead.forget_view(key);
                    self.has_asked_ahead = false;
                }
                result
            }
        };
        match result.map_err(|stop| stop.into_error(file)) {
            Ok(value) => Ok(Some(value)),
            Err(Some(error)) if error.kind() == ErrorKind::BufferTooSmall => Err(error),
            Err(Some(error)) => Err(self.fail(error)),
            Err(None) => {
                self.has_asked_ahead = true;
                read_ahead.request(Request {
                    view: self.number,
                    file: self.shared.file.clone(),
                    cursor: self.reader.cursor.clone(),
                    pace: self.pace.clone(),
                    listener: self.listener.clone(),
                });
                Ok(None)
            }
        }
    }

    fn fail(&mut self, error: Error) -> Error {
        // A release under a running read shows first as a missing file. Report its cause.
        if let Err(released) = self.shared.lifecycle.check() {
            return released;
        }
        if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::UnsupportedVersion) {
            self.shared.counters().checksum_failures.add(1);
            // The reader may be on another host than the disk.
            log::warn!("{error}");
        }
        self.failure.insert(error).clone()
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        if self.has_asked_ahead {
            self.shared.caches.ahead.forget_view((self.shared.file.id, self.number));
        }
        self.shared.file.remove_user();
        self.shared.close_view(self.number);
    }
}

impl std::fmt::Debug for View {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.origin {
            Origin::Store(frames) => {
                write!(formatter, "View({} of {:016x})", frames.number, frames.shared.file.id)
            }
            Origin::File(reader) => write!(formatter, "View({})", reader.file.name),
        }
    }
}
