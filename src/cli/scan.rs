//! Sums up a whole file through its directory, and goes on past damage wherever that allows.

use crate::frame::{Flaw, HEADER_BYTES, Header, Method, Place, decode_payload, verify};
use crate::layout::FREED_MARK;
use crate::limits::MAX_FRAME_BYTES;
use crate::read::{CUT_SHORT, Found, LocalFile, Outline, Outside, Source, Stop};
use crate::read::{MISCOUNTED, describe, read_header};
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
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
    pub(super) version: u32,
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

/// `progress` gets the bytes looked at. The error is for a file that is no partition at all.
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
    let source = LocalFile(File::open(path).map_err(unreadable)?);
    let mut file = Outside { source: &source, size: metadata.len() };
    // A reader needs only the footer, so the header is checked here.
    let header = read_header(&mut file).map_err(|error| error.to_string())?;
    let outline = Outline::read(file).map_err(|error| error.to_string())?;
    if header != (outline.header, outline.version) {
        return Err("damaged data in the file header: it does not match the footer".into());
    }
    let count = outline.header.subpartitions as usize;
    let summary = Summary {
        partition_id: outline.header.partition_id,
        version: outline.version,
        file_bytes: metadata.len(),
        allocated_bytes: metadata.blocks() * 512,
        subpartitions: vec![Sizes::default(); count],
        freed: vec![false; count],
        problems: outline.defect.iter().map(ToString::to_string).collect(),
        ..Summary::default()
    };
    let buffer = || vec![0; HEADER_BYTES + MAX_FRAME_BYTES];
    let (marks, frame, decoded) = (outline.marks_offset, buffer(), buffer());
    let mut scanner =
        Scanner { file, depth, summary, marks, frame, decoded, scanned_bytes: 0, progress };
    scanner.read_marks();
    outline.directory.survey(&mut file, &mut |found| scanner.visit(found));
    Ok(scanner.summary)
}

struct Scanner<'a> {
    file: Outside<'a>,
    depth: Depth,
    summary: Summary,
    /// Where the freed marks are, if the file has them.
    marks: Option<u64>,
    frame: Vec<u8>,
    decoded: Vec<u8>,
    scanned_bytes: u64,
    progress: &'a mut dyn FnMut(u64),
}

/// Whose frames a run holds.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Subpartition(usize),
    Broadcast,
    Event,
}

impl Scanner<'_> {
    fn note(&mut self, stop: Stop) {
        let part = if self.summary.version == 1 { "region header or index" } else { "directory" };
        self.summary.problems.push(describe(&format!("the {part}"))(stop).to_string());
    }

    fn read_marks(&mut self) {
        let Some(start) = self.marks else { return };
        let marks = match self.file.load(start..start + self.summary.freed.len() as u64) {
            Ok(marks) => marks,
            Err(stop) => return self.note(stop),
        };
        self.summary.freed = marks.iter().map(|&mark| mark == FREED_MARK).collect();
        if let Some(index) = marks.iter().position(|&mark| mark != 0 && mark != FREED_MARK) {
            let offset = start + index as u64;
            self.summary
                .problems
                .push(format!("damaged data in the freed mark at offset {offset}"));
        }
    }

    fn visit(&mut self, found: Found) {
        match found {
            Found::Region { is_event } => {
                self.summary.regions += 1;
                self.summary.events += u64::from(is_event);
            }
            Found::Frames { subpartition: None, bytes, count } => {
                self.scan_run(bytes, Owner::Broadcast, count);
            }
            Found::Frames { subpartition: Some(index), bytes, count } => {
                if self.summary.freed.get(index as usize) == Some(&false) {
                    self.scan_run(bytes, Owner::Subpartition(index as usize), count);
                }
            }
            Found::EventFrame(bytes) => self.scan_run(bytes, Owner::Event, None),
            Found::Problem(stop) => self.note(stop),
        }
    }

    fn scan_run(&mut self, mut run: Range<u64>, owner: Owner, count: Option<u32>) {
        let (start, known_problems, mut frames) = (run.start, self.summary.problems.len(), 0);
        while !run.is_empty() {
            (self.progress)(self.scanned_bytes);
            let (header, flaw) = match self.read_frame(&run) {
                Ok(header) => (Some(header), self.check_frame(header, run.start).err()),
                Err(Stop::Flawed(_, flaw)) if flaw != CUT_SHORT => (None, Some(flaw)),
                Err(stop) => return self.note(stop),
            };
            if let Some(flaw) = flaw {
                if matches!(owner, Owner::Subpartition(index) if self.was_freed_meanwhile(index)) {
                    return;
                }
                self.note_in_frame(flaw, run.start, owner);
            } else if let Some(header) = header {
                self.count(header, owner);
            }
            // Without a length, the rest of the run is out of reach.
            let bytes = header.map_or(run.end - run.start, |header| header.frame_bytes() as u64);
            run.start += bytes;
            self.scanned_bytes += bytes;
            frames += 1;
        }
        if self.summary.problems.len() == known_problems && count.is_some_and(|all| all != frames) {
            self.note_in_frame(MISCOUNTED, start, owner);
        }
    }

    fn note_in_frame(&mut self, flaw: Flaw, offset: u64, owner: Owner) {
        let owner = match owner {
            Owner::Subpartition(index) => format!("subpartition {index}"),
            Owner::Broadcast | Owner::Event => "broadcast".into(),
        };
        let problem = flaw.found_in(format_args!("the frame at offset {offset} ({owner})"));
        self.summary.problems.push(problem.to_string());
    }

    fn count(&mut self, header: Header, owner: Owner) {
        let (raw_bytes, stored_bytes) = (header.raw_bytes.into(), header.frame_bytes() as u64);
        let sizes = Sizes { frames: 1, raw_bytes, stored_bytes };
        match owner {
            Owner::Subpartition(index) => self.summary.subpartitions[index] += sizes,
            Owner::Broadcast => self.summary.broadcast += sizes,
            Owner::Event => return,
        }
        *self.summary.methods.entry(header.method).or_default() += sizes;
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
