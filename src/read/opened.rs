//! A finished file that is read without its store.

use super::cursor::Cursor;
use super::directory_cache::DirectoryCache;
use super::outline::Outline;
use super::outside::{ByteSource, Outside};
use super::reader::Reader;
use super::source::{Source, Stop};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::layout::FREED_MARK;
use std::ops::Range;
use std::sync::Arc;

pub(crate) struct Opened {
    /// What errors call the file.
    pub(crate) name: Box<str>,
    pub(crate) outline: Outline,
    source: Box<dyn ByteSource>,
    size: u64,
}

/// One consumer's reader of such a file.
pub(crate) struct OpenedReader {
    pub(crate) file: Arc<Opened>,
    range: Range<u32>,
    pub(crate) reader: Reader,
    failure: Option<Error>,
}

impl Opened {
    pub(crate) fn new(name: &str, source: Box<dyn ByteSource>) -> Result<Arc<Self>> {
        let refused = |cause: Error| error!(cause.kind(), "cannot open {name}: {cause}");
        let size = source.size().map_err(|cause| refused(Error::new(ErrorKind::Io, cause)))?;
        let file = Outside { source: &*source, size };
        let mut outline = Outline::read(file, DirectoryCache::new()).map_err(refused)?;
        match outline.defect.take() {
            Some(defect) => Err(refused(defect)),
            None => Ok(Arc::new(Self { name: name.into(), outline, source, size })),
        }
    }

    fn bytes(&self) -> Outside<'_> {
        Outside { source: &*self.source, size: self.size }
    }

    /// Reads the marks anew, since the store that wrote the file may still be freeing it.
    fn check_kept(&self, range: &Range<u32>) -> Result<()> {
        let Some(offset) = self.outline.marks_offset else { return Ok(()) };
        let place = offset + u64::from(range.start)..offset + u64::from(range.end);
        let marks = self.bytes().load(place).map_err(|stop| self.explain(stop))?;
        ensure!(
            !marks.contains(&FREED_MARK),
            NotFound,
            "some of subpartitions {range:?} of {} were freed when they had been read",
            self.name
        );
        Ok(())
    }

    fn explain(&self, stop: Stop) -> Error {
        let name = &self.name;
        match stop {
            Stop::Flawed(offset, flaw) => flaw.found_in(format_args!("{name} at offset {offset}")),
            Stop::Failed(cause) if cause.kind() == ErrorKind::Io => {
                error!(ErrorKind::Io, "{name}: {cause}")
            }
            Stop::Failed(cause) => cause,
            Stop::Miss => error!(ErrorKind::Internal, "a read of {name} that waits has missed"),
        }
    }
}

impl OpenedReader {
    pub(crate) fn new(file: Arc<Opened>, range: Range<u32>) -> Result<Self> {
        let Outline { header, frame_bytes, directory, .. } = &file.outline;
        header.check_range(&range)?;
        file.check_kept(&range)?;
        let reader = Reader::new(Cursor::new(directory.clone(), range.clone()), *frame_bytes);
        Ok(Self { file, range, reader, failure: None })
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Runs one step of the reader. After any failure but a short buffer, every step fails.
    pub(crate) fn attempt<T>(
        &mut self,
        step: impl FnOnce(&mut Reader, &mut dyn Source) -> Result<T, Stop>,
    ) -> Result<T> {
        self.check()?;
        let failure = match step(&mut self.reader, &mut self.file.bytes()) {
            Ok(value) => return Ok(value),
            Err(stop) => self.file.explain(stop),
        };
        let failure = match failure.kind() {
            ErrorKind::BufferTooSmall => return Err(failure),
            // A store sets the mark before it punches a hole, so a hole never passes for damage.
            ErrorKind::Damaged | ErrorKind::UnsupportedVersion => {
                let freed = self.file.check_kept(&self.range).err();
                freed.filter(|freed| freed.kind() == ErrorKind::NotFound).unwrap_or(failure)
            }
            _ => failure,
        };
        Err(self.failure.insert(failure).clone())
    }
}
