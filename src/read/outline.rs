//! Finds out what a file is, and where its directory is, without the store that wrote it.

use super::chain::Chain;
use super::directory::Directory;
use super::directory_cache::DirectoryCache;
use super::outside::{CUT_SHORT, Outside};
use super::source::{Source, Stop};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::frame::{Flaw, HEADER_BYTES, Place};
use crate::layout::version_1::RegionKind;
use crate::layout::{
    FILE_HEADER_BYTES, FILE_MAGIC, FILE_VERSION, FOOTER_BYTES, FileHeader, Footer,
    chapters_from_bytes,
};
use crate::limits::{MAX_FRAME_BYTES, MAX_PARTITION_BYTES};
use std::sync::Arc;

/// The first read takes the footer and the list of up to 253 chapters.
const TAIL_BYTES: u64 = 4 << 10;
const UNFINISHED: &str =
    "unfinished: it is still being written, its writer died, or it was cut short";

/// No error here names the file. The caller knows what to call it.
pub(crate) struct Outline {
    pub(crate) header: FileHeader,
    #[cfg_attr(not(feature = "command"), expect(dead_code))]
    pub(crate) version: u32,
    pub(crate) frame_bytes: usize,
    /// Where the freed marks are, if the file has them.
    pub(crate) marks_offset: Option<u64>,
    pub(crate) directory: Arc<Directory>,
    /// Why the file is not whole. The directory then has what could be reached.
    pub(crate) defect: Option<Error>,
}

impl Outline {
    /// The error is for a file that has neither a footer nor a header.
    pub(crate) fn read(mut file: Outside<'_>, cache: Arc<DirectoryCache>) -> Result<Self> {
        ensure!(
            file.size <= MAX_PARTITION_BYTES,
            Damaged,
            "not a Spillway partition: it is too large"
        );
        let file_size = file.size;
        let defect = match Self::from_footer(&mut file, file_size, cache) {
            Ok(outline) => return Ok(outline),
            Err(failure) if failure.kind() == ErrorKind::Io => return Err(failure),
            Err(defect) => defect,
        };
        let (header, version) = read_header(&mut file)?;
        let mut chain = Chain { partition_id: header.partition_id, end: FILE_HEADER_BYTES as u64 };
        let end = match version {
            1 => follow(&mut chain, header, &mut file),
            _ => Err(defect),
        };
        Ok(Self {
            header,
            version,
            // Version 1 does not say.
            frame_bytes: MAX_FRAME_BYTES,
            marks_offset: end.as_ref().ok().and_then(|end| end.marks_offset),
            directory: Directory::of_version_1(chain),
            defect: end.map_or_else(Some, |end| end.stray_bytes),
        })
    }

    /// For a file of version 2 that has `size` bytes. It misses none of its reads.
    pub(crate) fn from_footer(
        file: &mut dyn Source,
        size: u64,
        cache: Arc<DirectoryCache>,
    ) -> Result<Self> {
        let tail_start = size.saturating_sub(TAIL_BYTES);
        let tail = file.load(tail_start..size).map_err(describe("the footer"))?;
        let found = tail.last_chunk().and_then(|bytes| Some((bytes, Footer::version_in(bytes)?)));
        let (bytes, version) = found.ok_or_else(unfinished)?;
        let offset = size - FOOTER_BYTES as u64;
        let footer = match version {
            FILE_VERSION => Footer::parse(bytes, offset),
            _ => Err(Flaw::Version(version)),
        };
        let footer = footer.map_err(|flaw| describe("the footer")(Stop::Flawed(offset, flaw)))?;

        let (marks, list) = footer.marks_and_list(offset);
        let (id, flawed) = (footer.header.partition_id, describe("the directory"));
        let bytes = match list.start.checked_sub(tail_start) {
            Some(start) => tail[start as usize..tail.len() - FOOTER_BYTES].into(),
            None => file.load(list.clone()).map_err(&flawed)?,
        };
        let chapters = chapters_from_bytes(&bytes, Place::in_file(id, list.start), marks.start)
            .map_err(|flaw| flawed(Stop::Flawed(list.start, flaw)))?;
        Ok(Self {
            header: footer.header,
            version,
            frame_bytes: footer.frame_bytes as usize,
            marks_offset: footer.has_marks.then_some(marks.start),
            directory: Directory::new(id, chapters, None, cache),
            defect: None,
        })
    }
}

/// The header, and the file's version.
pub(crate) fn read_header(file: &mut Outside<'_>) -> Result<(FileHeader, u32)> {
    let mut bytes = [0; FILE_HEADER_BYTES];
    let present = file.size.min(FILE_HEADER_BYTES as u64) as usize;
    file.read_all(&mut bytes[..present], 0).map_err(describe("the file header"))?;
    let is_cut = present < FILE_HEADER_BYTES
        && FILE_MAGIC.starts_with(&bytes[..present.min(FILE_MAGIC.len())]);
    ensure!(
        !is_cut && bytes != [0; FILE_HEADER_BYTES],
        Damaged,
        "unfinished, or not a Spillway partition: it has no header"
    );
    ensure!(
        bytes.starts_with(&FILE_MAGIC),
        Damaged,
        "not a Spillway partition: it does not start with \"SPILLWAY\""
    );
    let header = match FileHeader::version_in(&bytes) {
        version @ 1..=FILE_VERSION => FileHeader::parse(&bytes).map(|header| (header, version)),
        version => Err(Flaw::Version(version)),
    };
    header.map_err(|flaw| flaw.found_in("the file header"))
}

/// What the end region of a file of version 1 tells.
struct End {
    marks_offset: Option<u64>,
    stray_bytes: Option<Error>,
}

/// Moves the chain's end on, through every region of data that can be reached.
fn follow(chain: &mut Chain, header: FileHeader, file: &mut Outside<'_>) -> Result<End> {
    loop {
        let offset = chain.end;
        let region = chain.region(offset, file).map_err(|stop| {
            // A writer filled in the header of a large record's region last.
            let start = file.load(offset..offset + HEADER_BYTES as u64);
            if start.is_ok_and(|bytes| *bytes == [0; HEADER_BYTES]) {
                return error!(ErrorKind::Damaged, "{UNFINISHED}; offset {offset} is blank");
            }
            describe("the region header or index")(stop)
        })?;
        let data = region.data();
        let extra = file.size.checked_sub(data.end).ok_or_else(unfinished)?;
        if region.kind == RegionKind::End {
            let end = data.end;
            let stray = || {
                error!(ErrorKind::Damaged, "{extra} stray bytes follow the end, at offset {end}")
            };
            return Ok(End {
                marks_offset: (region.data_bytes == header.subpartitions).then_some(data.start),
                stray_bytes: (extra > 0).then(stray),
            });
        }
        chain.end = data.end;
    }
}

fn unfinished() -> Error {
    Error::new(ErrorKind::Damaged, UNFINISHED)
}

/// Words for a stop in the named part of a file.
pub(crate) fn describe(part: &str) -> impl Fn(Stop) -> Error {
    move |stop| match stop {
        Stop::Miss | Stop::Flawed(_, CUT_SHORT) => unfinished(),
        Stop::Flawed(offset, flaw) => flaw.found_in(format_args!("{part} at offset {offset}")),
        Stop::Failed(error) => error,
    }
}
