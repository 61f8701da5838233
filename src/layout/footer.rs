//! The last bytes of a finished file: freed marks, the list of chapters, and the footer.

use super::chapter::Chapter;
use super::header::{FILE_HEADER_BYTES, FILE_MAGIC, FileHeader};
use super::numbers::{u32_at, u64_at};
use crate::frame::{CHECK_BYTES, Flaw, Place, verify};
use crate::limits::{MAX_FRAME_BYTES, MAX_SUBPARTITIONS, MIN_FRAME_BYTES};
use std::ops::Range;

pub(crate) const FOOTER_BYTES: usize = 40;
const LISTED_CHAPTER_BYTES: usize = 16;
const SELF_DELIMITING: u32 = 1;
const HAS_MARKS: u32 = 2;

/// It repeats the header, so that one read of a file's end opens it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footer {
    pub(crate) header: FileHeader,
    pub(crate) frame_bytes: u32,
    pub(crate) chapters: u32,
    pub(crate) has_marks: bool,
}

impl Footer {
    /// Appends all but the check.
    pub(crate) fn put(&self, bytes: &mut Vec<u8>, version: u32) {
        let flags = u32::from(self.header.self_delimiting) * SELF_DELIMITING
            + u32::from(self.has_marks) * HAS_MARKS;
        for number in [self.chapters, self.header.subpartitions, flags] {
            bytes.extend(number.to_le_bytes());
        }
        bytes.extend(self.header.partition_id.to_le_bytes());
        bytes.extend(self.frame_bytes.to_le_bytes());
        bytes.extend(version.to_le_bytes());
        bytes.extend(FILE_MAGIC);
    }

    /// The version that `bytes` name, unless they are no footer at all.
    pub(crate) fn version_in(bytes: &[u8; FOOTER_BYTES]) -> Option<u32> {
        bytes.ends_with(&FILE_MAGIC).then(|| u32_at(bytes, 28))
    }

    pub(crate) fn parse(bytes: &[u8; FOOTER_BYTES], offset: u64) -> Result<Self, Flaw> {
        let (partition_id, flags) = (u64_at(bytes, 16), u32_at(bytes, 12));
        verify(bytes, Place::in_file(partition_id, offset))?;
        let (subpartitions, self_delimiting) = (u32_at(bytes, 8), flags & SELF_DELIMITING != 0);
        let footer = Self {
            header: FileHeader { partition_id, subpartitions, self_delimiting },
            frame_bytes: u32_at(bytes, 24),
            chapters: u32_at(bytes, 4),
            has_marks: flags & HAS_MARKS != 0,
        };
        let is_valid = (1..=MAX_SUBPARTITIONS).contains(&subpartitions)
            && flags & !(SELF_DELIMITING | HAS_MARKS) == 0
            && (MIN_FRAME_BYTES..=MAX_FRAME_BYTES).contains(&(footer.frame_bytes as usize))
            && FILE_HEADER_BYTES as u64 + footer.marks_bytes() + footer.list_bytes() <= offset;
        is_valid.then_some(footer).ok_or(Flaw::Damage("invalid footer"))
    }

    /// Where the marks are, and where the list is, before a footer at `offset`.
    pub(crate) fn marks_and_list(&self, offset: u64) -> (Range<u64>, Range<u64>) {
        let list_start = offset - self.list_bytes();
        (list_start - self.marks_bytes()..list_start, list_start..offset)
    }

    fn marks_bytes(&self) -> u64 {
        if self.has_marks { self.header.subpartitions.into() } else { 0 }
    }

    fn list_bytes(&self) -> u64 {
        CHECK_BYTES as u64 + u64::from(self.chapters) * LISTED_CHAPTER_BYTES as u64
    }
}

/// Appends the list of chapters, but for its check.
pub(crate) fn put_chapters(bytes: &mut Vec<u8>, chapters: &[Chapter]) {
    for chapter in chapters {
        bytes.extend(chapter.offset.to_le_bytes());
        bytes.extend(chapter.pieces_bytes.to_le_bytes());
        bytes.extend(chapter.table_bytes.to_le_bytes());
    }
}

/// Reads the list of chapters, which must lie in order between the header and `end`.
pub(crate) fn chapters_from_bytes(
    list: &[u8],
    place: Place,
    end: u64,
) -> Result<Box<[Chapter]>, Flaw> {
    const INVALID: Flaw = Flaw::Damage("invalid list of chapters");
    verify(list, place)?;
    let mut frames_start = FILE_HEADER_BYTES as u64;
    let parse = |bytes: &[u8]| {
        let chapter = Chapter {
            frames_start,
            offset: u64_at(bytes, 0),
            pieces_bytes: u32_at(bytes, 8),
            table_bytes: u32_at(bytes, 12),
        };
        if !(frames_start..end).contains(&chapter.offset)
            || chapter.table().end > end
            || !chapter.has_plausible_table()
        {
            return Err(INVALID);
        }
        frames_start = chapter.table().end;
        Ok(chapter)
    };
    list[CHECK_BYTES..].chunks_exact(LISTED_CHAPTER_BYTES).map(parse).collect()
}
