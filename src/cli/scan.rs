//! Sums up a whole file through its directory, and goes on past damage wherever that allows.

use super::compare::{Comparison, Trial};
use super::files::Stored;
use super::parts::{Objects, Opened};
use super::progress::Progress;
use crate::frame::{Flaw, HEADER_BYTES, Header, Method, Place, decode_payload, verify};
use crate::layout::{FILE_HEADER_BYTES, FREED_MARK, FileHeader, Label};
use crate::limits::MAX_FRAME_BYTES;
use crate::read::{CUT_SHORT, Found, Outline, Outside, Source, Stop};
use crate::read::{DirectoryCache, MISCOUNTED, describe, read_header};
use crate::remote::format::Manifest;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

/// This many runs of frames are put in the file's order, in which a disk or a copy reads fastest.
const SORTED_RUNS: usize = 1 << 20;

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

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Depth {
    /// Reads only the file's header and label.
    Label,
    /// Reads frame headers alone, and takes them on trust.
    Headers,
    /// Verifies and decodes every frame.
    Payloads,
    /// Also encodes it again in every way.
    Codecs,
}

#[derive(Default)]
pub(super) struct Summary {
    pub(super) partition_id: u64,
    pub(super) label: Option<Label>,
    pub(super) version: u32,
    pub(super) file_bytes: u64,
    pub(super) allocated_bytes: u64,
    pub(super) regions: u64,
    pub(super) events: u64,
    pub(super) methods: BTreeMap<Method, Sizes>,
    pub(super) broadcast: Sizes,
    pub(super) subpartitions: Vec<Sizes>,
    pub(super) freed: Vec<bool>,
    /// For an encrypted copy, of whose frames nothing is known.
    pub(super) encrypted_subpartitions: Option<u32>,
    pub(super) comparison: Option<Comparison>,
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

/// The error is for a file that is no partition at all.
pub(super) fn scan(
    file: &Stored,
    depth: Depth,
    progress: &mut Progress,
) -> Result<Summary, String> {
    progress.show(0);
    let scanned = open_and_scan(file, depth, progress);
    progress.finish(file);
    scanned
}

fn open_and_scan(
    stored: &Stored,
    depth: Depth,
    progress: &mut Progress,
) -> Result<Summary, String> {
    let unreadable = |error: io::Error| match error.kind() {
        io::ErrorKind::InvalidData => error.to_string(),
        _ => format!("cannot read it: {error}"),
    };
    let (source, broken_part) = match stored.open().map_err(unreadable)? {
        Opened::Readable(source, broken_part) => (source, broken_part),
        Opened::Encrypted(manifest, objects) => {
            return scan_encrypted(stored, *manifest, &objects, depth, progress)
                .map_err(unreadable);
        }
    };
    let mut file = Outside { source: &*source, size: source.size().map_err(unreadable)? };
    // A reader needs only the footer, so the header is checked here.
    let (header, version) = read_header(&mut file).map_err(|error| match &broken_part {
        Some(problem) => problem.clone(),
        // The parts of an encrypted copy make no sense without its manifest.
        None if stored.lacks_manifest() => {
            format!("it has no part-last, so it is an unfinished copy, or else {error}")
        }
        None => error.to_string(),
    })?;
    let mut summary = Summary {
        partition_id: header.partition_id,
        version,
        file_bytes: file.size,
        allocated_bytes: stored.whole.allocated_bytes,
        problems: Vec::from_iter(broken_part),
        ..Summary::default()
    };
    match read_label(&mut file, header) {
        Ok(label) => summary.label = label,
        Err(stop) => summary.problems.push(describe("the label")(stop).to_string()),
    }
    if depth == Depth::Label {
        return Ok(summary);
    }

    let outline = Outline::read(file, DirectoryCache::new()).map_err(|error| error.to_string())?;
    if (header, version) != (outline.header, outline.version) {
        return Err("damaged data in the file header: it does not match the footer".into());
    }
    summary.subpartitions = vec![Sizes::default(); header.subpartitions as usize];
    summary.freed = vec![false; header.subpartitions as usize];
    summary.problems.extend(outline.defect.iter().map(ToString::to_string));
    summary.problems.dedup();
    let buffer = || vec![0; HEADER_BYTES + MAX_FRAME_BYTES];
    let mut scanner = Scanner {
        file,
        depth,
        summary,
        marks: outline.marks_offset,
        frame: buffer(),
        decoded: buffer(),
        scanned_bytes: 0,
        progress,
        runs: Vec::new(),
        trial: (depth == Depth::Codecs).then(Trial::new),
    };
    scanner.read_marks();
    outline.directory.survey(&mut file, &mut |found| scanner.visit(found));
    scanner.scan_runs();
    Ok(Summary { comparison: scanner.trial.map(|trial| trial.comparison), ..scanner.summary })
}

/// Without the key, only the manifest can be read, but every stored byte can be checked.
fn scan_encrypted(
    stored: &Stored,
    manifest: Manifest,
    objects: &Objects,
    depth: Depth,
    progress: &mut Progress,
) -> io::Result<Summary> {
    let mut problem = objects.misfit();
    if problem.is_none() && depth == Depth::Payloads {
        problem = objects.check_pages(manifest.id, |bytes| progress.show(bytes))?;
    }
    Ok(Summary {
        partition_id: manifest.id,
        label: manifest.label,
        file_bytes: objects.size(),
        allocated_bytes: stored.whole.allocated_bytes,
        encrypted_subpartitions: Some(manifest.subpartitions),
        problems: Vec::from_iter(problem),
        ..Summary::default()
    })
}

fn read_label(file: &mut Outside<'_>, header: FileHeader) -> Result<Option<Label>, Stop> {
    const START: u64 = FILE_HEADER_BYTES as u64;
    let mut bytes = [0; FILE_HEADER_BYTES];
    file.read_all(&mut bytes, 0)?;
    let bytes = file.load(START..START + u64::from(FileHeader::label_bytes_in(&bytes)))?;
    let parse = || Label::parse(&bytes, Place::in_file(header.partition_id, START));
    (!bytes.is_empty()).then(parse).transpose().map_err(|flaw| Stop::Flawed(START, flaw))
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
    progress: &'a mut Progress,
    /// Those not scanned yet, each with its count of frames if that is known.
    runs: Vec<(Range<u64>, Owner, Option<u32>)>,
    trial: Option<Trial>,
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
                self.add_run(bytes, Owner::Broadcast, count);
            }
            Found::Frames { subpartition: Some(index), bytes, count } => {
                if self.summary.freed.get(index as usize) == Some(&false) {
                    self.add_run(bytes, Owner::Subpartition(index as usize), count);
                }
            }
            Found::EventFrame(bytes) => self.add_run(bytes, Owner::Event, None),
            Found::Problem(stop) => self.note(stop),
        }
    }

    fn add_run(&mut self, run: Range<u64>, owner: Owner, count: Option<u32>) {
        if !run.is_empty() || count.is_some_and(|frames| frames > 0) {
            self.runs.push((run, owner, count));
        }
        if self.runs.len() == SORTED_RUNS {
            self.scan_runs();
        }
    }

    fn scan_runs(&mut self) {
        self.runs.sort_by_key(|(run, ..)| run.start);
        for (run, owner, count) in std::mem::take(&mut self.runs) {
            if !matches!(owner, Owner::Subpartition(index) if self.summary.freed[index]) {
                self.scan_run(run, owner, count);
            }
        }
    }

    fn scan_run(&mut self, mut run: Range<u64>, owner: Owner, count: Option<u32>) {
        let (start, known_problems, mut frames) = (run.start, self.summary.problems.len(), 0);
        while !run.is_empty() {
            self.progress.show(self.scanned_bytes);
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
        if let Some(trial) = &mut self.trial {
            trial.encode(&self.decoded[..header.raw_bytes.into()]);
        }
    }

    fn read_frame(&mut self, run: &Range<u64>) -> Result<Header, Stop> {
        let mut bytes = [0; HEADER_BYTES];
        self.file.read_all(&mut bytes, run.start)?;
        let header = Header::parse(&bytes).map_err(|flaw| Stop::Flawed(run.start, flaw))?;
        if header.frame_bytes() as u64 > run.end - run.start {
            return Err(Stop::Flawed(run.start, Flaw::Damage("its length does not fit")));
        }
        if self.depth >= Depth::Payloads {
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
