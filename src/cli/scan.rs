//! Walks a whole file, and goes on past damage wherever the index allows.

use crate::frame::{Flaw, HEADER_BYTES, Header, Method, Place, decode_payload, verify};
use crate::layout::{FILE_HEADER_BYTES, FILE_MAGIC, FREED_MARK, FileHeader, Region, RegionKind};
use crate::limits::MAX_FRAME_BYTES;
use crate::read::{Source, Stop, read_region, start_of};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub(super) frames: u64,
    pub(super) raw_bytes: u64,
    pub(super) stored_bytes: u64,
}

impl std::ops::AddAssign for Sizes {
    fn add_assign(&mut self, other: Self) {
        self.frames += other.frames;
        self.raw_bytes += other.raw_bytes;
        self.stored_bytes += other.stored_bytes;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// Reads frame headers alone, and takes them on trust.
    Headers,
    /// Verifies and decodes every frame.
    Payloads,
}

#[derive(Default)]
pub(super) struct Summary {
    pub(super) partition_id: u64,
    pub(super) file_bytes: u64,
    pub(super) allocated_bytes: u64,
    pub(super) regions: u64,
    pub(super) events: u64,
    pub(super) methods: BTreeMap<Method, Sizes>,
    pub(super) broadcast: Sizes,
    pub(super) subpartitions: Vec<Sizes>,
    pub(super) freed: Vec<bool>,
    /// Empty if the file is whole.
    pub(super) problems: Vec<String>,
}

impl Summary {
    pub(super) fn total(&self) -> Sizes {
        let mut total = Sizes::default();
        self.methods.values().for_each(|&sizes| total += sizes);
        total
    }
}

struct PlainFile(File);

impl Source for PlainFile {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        match self.0.read_exact_at(buffer, offset) {
            Ok(()) => Ok(buffer.len()),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Stop::Miss),
            Err(error) => Err(crate::Error::new(
                crate::ErrorKind::Io,
                format_args!("cannot read at offset {offset}: {error}"),
            )
            .into()),
        }
    }
}

/// `progress` gets the offset reached. The error is for a file that is no partition at all.
pub(super) fn scan(
    path: &Path,
    depth: Depth,
    progress: &mut dyn FnMut(u64),
) -> Result<Summary, String> {
    let unreadable = |error| format!("cannot read it: {error}");
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err("not a Spillway partition: it is no regular file".into());
    }
    let mut file = PlainFile(File::open(path).map_err(unreadable)?);
    let header = read_header(&mut file, metadata.len())?;
    let count = header.subpartitions as usize;
    let summary = Summary {
        partition_id: header.partition_id,
        file_bytes: metadata.len(),
        allocated_bytes: metadata.blocks() * 512,
        subpartitions: vec![Sizes::default(); count],
        freed: vec![false; count],
        ..Summary::default()
    };
    let buffer = || vec![0; HEADER_BYTES + MAX_FRAME_BYTES];
    let mut scanner =
        Scanner { file, depth, summary, marks: None, frame: buffer(), decoded: buffer(), progress };
    for region in scanner.find_regions() {
        scanner.scan_region(&region);
    }
    Ok(scanner.summary)
}

fn read_header(file: &mut PlainFile, file_bytes: u64) -> Result<FileHeader, String> {
    let mut bytes = [0; FILE_HEADER_BYTES];
    let present = file_bytes.min(FILE_HEADER_BYTES as u64) as usize;
    file.read_all(&mut bytes[..present], 0).map_err(describe)?;
    let is_cut = present < FILE_HEADER_BYTES
        && FILE_MAGIC.starts_with(&bytes[..present.min(FILE_MAGIC.len())]);
    if is_cut || bytes == [0; FILE_HEADER_BYTES] {
        return Err("unfinished, or not a Spillway partition: it has no header".into());
    }
    if !bytes.starts_with(&FILE_MAGIC) {
        return Err("not a Spillway partition: it does not start with \"SPILLWAY\"".into());
    }
    FileHeader::parse(&bytes).map_err(|flaw| flaw.found_in("the file header").to_string())
}

const UNFINISHED: &str =
    "unfinished: it is still being written, its writer died, or it was cut short";

fn describe(stop: Stop) -> String {
    match stop {
        Stop::Miss => UNFINISHED.into(),
        Stop::Flawed(offset, flaw) => {
            flaw.found_in(format_args!("the region header or index at offset {offset}")).to_string()
        }
        Stop::Failed(error) => error.to_string(),
    }
}

struct Scanner<'a> {
    file: PlainFile,
    depth: Depth,
    summary: Summary,
    /// Where the freed marks are, if the file has them.
    marks: Option<u64>,
    frame: Vec<u8>,
    decoded: Vec<u8>,
    progress: &'a mut dyn FnMut(u64),
}

impl Scanner<'_> {
    /// The regions of data that can be reached. The end region, which tells of holes, comes first.
    fn find_regions(&mut self) -> Vec<Region> {
        let mut regions = Vec::new();
        let mut offset = FILE_HEADER_BYTES as u64;
        let problem = loop {
            match read_region(&mut self.file, self.summary.partition_id, offset) {
                Ok(region) if region.data().end > self.summary.file_bytes => {
                    break Some(UNFINISHED.into());
                }
                Ok(region) if region.kind == RegionKind::End => break self.read_end(&region).err(),
                Ok(region) => {
                    offset = region.data().end;
                    regions.push(region);
                }
                // A writer fills in the header of a large record's region last.
                Err(Stop::Flawed(..)) if self.is_blank(offset) => {
                    break Some(format!("{UNFINISHED}; offset {offset} is blank"));
                }
                Err(stop) => break Some(describe(stop)),
            }
        };
        self.summary.problems.extend(problem);
        regions
    }

    fn is_blank(&mut self, offset: u64) -> bool {
        let mut bytes = [1; HEADER_BYTES];
        self.file.read_all(&mut bytes, offset).is_ok() && bytes == [0; HEADER_BYTES]
    }

    fn read_end(&mut self, end: &Region) -> Result<(), String> {
        let data = end.data();
        if end.data_bytes as usize == self.summary.freed.len() {
            self.marks = Some(data.start);
            let mut marks = vec![0; self.summary.freed.len()];
            self.file.read_all(&mut marks, data.start).map_err(describe)?;
            self.summary.freed = marks.iter().map(|&mark| mark == FREED_MARK).collect();
            if let Some(index) = marks.iter().position(|&mark| mark != 0 && mark != FREED_MARK) {
                return Err(format!(
                    "damaged data in the freed mark at offset {}",
                    data.start + index as u64
                ));
            }
        }
        match self.summary.file_bytes - data.end {
            0 => Ok(()),
            extra => Err(format!("{extra} stray bytes follow the end, at offset {}", data.end)),
        }
    }

    fn scan_region(&mut self, region: &Region) {
        self.summary.regions += 1;
        self.summary.events += u64::from(region.kind == RegionKind::Event);
        if region.kind != RegionKind::Unicast {
            return self.scan_run(region.data(), None, region.kind);
        }
        let mut start = Some(region.data().start);
        for subpartition in region.span.start..region.span.end.min(self.summary.freed.len() as u32)
        {
            let end = start_of(&mut self.file, self.summary.partition_id, region, subpartition + 1);
            let end = end.map_err(|stop| self.summary.problems.push(describe(stop))).ok();
            if let Some((start, end)) = start.zip(end)
                && !self.summary.freed[subpartition as usize]
            {
                self.scan_run(start..end, Some(subpartition as usize), region.kind);
            }
            start = end;
        }
    }

    fn scan_run(&mut self, mut run: Range<u64>, subpartition: Option<usize>, kind: RegionKind) {
        while !run.is_empty() {
            (self.progress)(run.start);
            let (header, flaw) = match self.read_frame(&run) {
                Ok(header) => (Some(header), self.check_frame(header, run.start).err()),
                Err(Stop::Flawed(_, flaw)) => (None, Some(flaw)),
                Err(stop) => return self.summary.problems.push(describe(stop)),
            };
            if let Some(flaw) = flaw {
                if subpartition.is_some_and(|index| self.was_freed_meanwhile(index)) {
                    return;
                }
                let owner = subpartition
                    .map_or("broadcast".into(), |index| format!("subpartition {index}"));
                let place = format!("the frame at offset {} ({owner})", run.start);
                self.summary.problems.push(flaw.found_in(place).to_string());
            } else if let Some(header) = header.filter(|_| kind != RegionKind::Event) {
                let sizes = Sizes {
                    frames: 1,
                    raw_bytes: header.raw_bytes.into(),
                    stored_bytes: header.frame_bytes() as u64,
                };
                *self.summary.methods.entry(header.method).or_default() += sizes;
                *subpartition.map_or(&mut self.summary.broadcast, |index| {
                    &mut self.summary.subpartitions[index]
                }) += sizes;
            }
            // Without a length, the rest of the run is out of reach.
            run.start = header.map_or(run.end, |header| run.start + header.frame_bytes() as u64);
        }
    }

    fn read_frame(&mut self, run: &Range<u64>) -> Result<Header, Stop> {
        let mut bytes = [0; HEADER_BYTES];
        self.file.read_all(&mut bytes, run.start)?;
        let header = Header::parse(&bytes).map_err(|flaw| Stop::Flawed(run.start, flaw))?;
        if header.frame_bytes() as u64 > run.end - run.start {
            return Err(Stop::Flawed(run.start, Flaw::Damage("its length does not fit")));
        }
        if self.depth == Depth::Payloads {
            self.file.read_all(&mut self.frame[..header.frame_bytes()], run.start)?;
        }
        Ok(header)
    }

    fn check_frame(&mut self, header: Header, offset: u64) -> Result<(), Flaw> {
        if self.depth == Depth::Headers {
            return Ok(());
        }
        let frame = &self.frame[..header.frame_bytes()];
        verify(frame, Place::in_file(self.summary.partition_id, offset))?;
        decode_payload(
            header.method,
            &frame[HEADER_BYTES..],
            &mut self.decoded[..header.raw_bytes.into()],
        )
    }

    /// A running store may punch a hole behind the scan's back. It sets the mark first.
    fn was_freed_meanwhile(&mut self, subpartition: usize) -> bool {
        let mut mark = [0];
        let is_read = self.marks.is_some_and(|marks| {
            self.file.read_all(&mut mark, marks + subpartition as u64).is_ok()
        });
        self.summary.freed[subpartition] = is_read && mark == [FREED_MARK];
        self.summary.freed[subpartition]
    }
}
