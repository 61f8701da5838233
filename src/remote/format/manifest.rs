//! What a copy consists of. It opens the copy's last object, and is never encrypted.

use super::names::ObjectName;
use super::pages::{PAGE_BYTES, SEAL_BYTES, TAG_BYTES};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::frame::{CHECK_BYTES, Flaw, Place, verify};
use crate::layout::{Label, take_varint};
use crate::limits::{MAX_PARTITION_BYTES, MAX_SUBPARTITIONS};
use std::io::{self, Read};
use std::ops::Range;

const MAGIC: [u8; 8] = *b"SPILLCPY";
/// Copies without a manifest count as version 2, like the files in them.
const VERSION: u32 = 3;
/// The magic, the version, and the length of all that follows.
const PREFIX_BYTES: usize = 16;
const MAX_BYTES: u32 = 64 << 20;
const ENCRYPTED: u8 = 1;
const LABELLED: u8 = 2;
const INVALID: Flaw = Flaw::Damage("it makes no sense");
pub(super) const SALT_BYTES: usize = 32;

/// Bytes of a copy that lie together in one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub(crate) bytes: Range<u64>,
    /// Where its span starts, if that is sorted.
    pub(crate) sorted_from: Option<u64>,
}

impl Part {
    pub(crate) fn len(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub(crate) fn own_name(&self) -> ObjectName {
        ObjectName::Part { offset: self.bytes.start, sorted_from: self.sorted_from }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Manifest {
    pub(crate) id: u64,
    pub(crate) subpartitions: u32,
    pub(crate) label: Option<Label>,
    /// Only an encrypted copy has one.
    pub(crate) salt: Option<[u8; SALT_BYTES]>,
    /// In order, with no gaps. The last two lie behind the manifest, the very last one first.
    pub(crate) parts: Vec<Part>,
}

impl Manifest {
    /// `sign` makes the tag of an encrypted copy's manifest.
    #[cfg(feature = "jni")]
    pub(crate) fn to_bytes(&self, sign: impl FnOnce(&[u8]) -> Option<[u8; TAG_BYTES]>) -> Vec<u8> {
        use crate::layout::put_varint;
        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes(), &[0; 4 + CHECK_BYTES]].concat();
        bytes
            .push(self.salt.map_or(0, |_| ENCRYPTED) | self.label.as_ref().map_or(0, |_| LABELLED));
        bytes.extend(self.id.to_le_bytes());
        put_varint(&mut bytes, self.subpartitions);
        self.label.iter().for_each(|label| label.put(&mut bytes));
        put_varint(&mut bytes, self.parts.len() as u64);
        for part in &self.parts {
            put_varint(&mut bytes, part.len());
            put_varint(&mut bytes, part.sorted_from.map_or(0, |from| 1 + part.bytes.start - from));
        }
        bytes.extend(self.salt.iter().flatten());
        let tag = sign(&bytes[PREFIX_BYTES + CHECK_BYTES..]);
        bytes.extend(tag.iter().flatten());
        let length = (bytes.len() - PREFIX_BYTES) as u32;
        bytes[12..PREFIX_BYTES].copy_from_slice(&length.to_le_bytes());
        crate::frame::stamp(&mut bytes[PREFIX_BYTES..], Place::NOWHERE);
        bytes
    }

    /// Takes a manifest's bytes off the start of an object, as far as they tell their length.
    pub(crate) fn take_bytes(object: &mut dyn Read) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; PREFIX_BYTES];
        object.read_exact(&mut bytes)?;
        if let Ok(length) = length_in(&bytes) {
            // It grows as it is read, since the length is not checked yet.
            if object.take(length.into()).read_to_end(&mut bytes)? < length as usize {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(bytes)
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        length_in(bytes)?;
        let flawed = |flaw: Flaw| flaw.found_in("its manifest");
        verify(&bytes[PREFIX_BYTES..], Place::NOWHERE).map_err(flawed)?;
        Self::take(&mut &bytes[PREFIX_BYTES + CHECK_BYTES..]).ok_or_else(|| flawed(INVALID))
    }

    fn take(rest: &mut &[u8]) -> Option<Self> {
        let flags =
            *rest.split_off_first().filter(|&flags| flags & !(ENCRYPTED | LABELLED) == 0)?;
        let id = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
        let subpartitions = take_varint(rest).filter(|it| (1..=MAX_SUBPARTITIONS).contains(it))?;
        let label = if flags & LABELLED == 0 { None } else { Some(Label::take(rest)?) };
        let (mut parts, mut start) = (Vec::new(), 0u64);
        for _ in 0..take_varint::<u64>(rest).filter(|&count| count >= 2)? {
            let end =
                start.checked_add(take_varint(rest)?).filter(|&it| it <= MAX_PARTITION_BYTES)?;
            let sorted_from = match take_varint::<u64>(rest)?.checked_sub(1) {
                Some(distance) => Some(start.checked_sub(distance)?),
                None => None,
            };
            parts.push(Part { bytes: start..end, sorted_from });
            start = end;
        }
        let mut salt = None;
        if flags & ENCRYPTED != 0 {
            salt = Some(rest.split_off(..SALT_BYTES)?.try_into().ok()?);
            rest.split_off(..TAG_BYTES)?;
        }
        rest.is_empty().then_some(Self { id, subpartitions, label, salt, parts })
    }

    /// `bytes` have been parsed, and are those of an encrypted copy.
    #[cfg(feature = "jni")]
    pub(super) fn signed_bytes_and_tag(bytes: &[u8]) -> (&[u8], [u8; TAG_BYTES]) {
        let split = bytes[PREFIX_BYTES + CHECK_BYTES..].split_last_chunk();
        split.map(|(signed, tag)| (signed, *tag)).expect("an encrypted copy's manifest has a tag")
    }
}

fn length_in(bytes: &[u8]) -> Result<u32> {
    let number = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| bytes[at + byte]));
    ensure!(bytes.starts_with(&MAGIC), Damaged, "damaged data in its manifest: it is none");
    ensure!(
        number(8) == VERSION,
        UnsupportedVersion,
        "unknown format version {} in its manifest: this Spillway reads copies of versions 2 and \
         {VERSION}, so the copy is damaged or comes from a newer one",
        number(8)
    );
    let length = Some(number(12)).filter(|it| (CHECK_BYTES as u32..=MAX_BYTES).contains(it));
    length.ok_or_else(|| INVALID.found_in("its manifest"))
}

/// Where each byte of a copy is stored.
pub(crate) struct Parts {
    pub(crate) all: Box<[Part]>,
    /// `None` for a copy of version 2, where each part is an object of its own.
    manifest_bytes: Option<u64>,
    is_encrypted: bool,
}

impl Parts {
    pub(crate) fn of(manifest: &Manifest, manifest_bytes: usize) -> Self {
        let (all, is_encrypted) = (manifest.parts[..].into(), manifest.salt.is_some());
        Self { all, manifest_bytes: Some(manifest_bytes as u64), is_encrypted }
    }

    /// Those of a copy without a manifest, up to the first gap, and the error for that gap. The
    /// objects come in the order of their names, each with its length.
    pub(crate) fn listed(
        objects: impl Iterator<Item = (ObjectName, u64)>,
    ) -> (Self, Option<Error>) {
        let (mut all, mut end, mut gap) = (Vec::new(), 0u64, None);
        for (name, length) in objects {
            let ObjectName::Part { offset, sorted_from } = name else { continue };
            if offset != end {
                let how = if offset > end { "are missing" } else { "are in two parts" };
                let bytes = format!("bytes {} to {} {how}", offset.min(end), offset.max(end));
                gap = Some(Error::new(ErrorKind::Damaged, bytes));
                break;
            }
            end = end.saturating_add(length);
            all.push(Part { bytes: offset..end, sorted_from });
        }
        (Self { all: all.into(), manifest_bytes: None, is_encrypted: false }, gap)
    }

    pub(crate) fn size(&self) -> u64 {
        self.all.last().map_or(0, |part| part.bytes.end)
    }

    /// The number of the part that holds an offset within the size.
    pub(crate) fn at(&self, offset: u64) -> usize {
        self.all.partition_point(|part| part.bytes.end <= offset)
    }

    pub(crate) fn sorted_spans(&self) -> Box<[Range<u64>]> {
        let mut spans: Vec<Range<u64>> = Vec::new();
        for Part { bytes, sorted_from } in &self.all {
            spans.pop_if(|span| Some(span.start) == *sorted_from);
            spans.extend(sorted_from.map(|start| start..bytes.end));
        }
        spans.into()
    }

    /// The object that holds `bytes` of a part, and where in it they are. They start a page.
    pub(crate) fn locate(&self, part: usize, bytes: &Range<u64>) -> (ObjectName, Range<u64>) {
        let (name, start) = match (self.manifest_bytes, self.all.len() - part) {
            (Some(start), 1) => (ObjectName::Last, start),
            (Some(start), 2) => (ObjectName::Last, start + self.stored(self.all[part + 1].len())),
            _ => (self.all[part].own_name(), 0),
        };
        let within = |offset| start + self.stored(offset - self.all[part].bytes.start);
        (name, within(bytes.start)..within(bytes.end))
    }

    fn stored(&self, bytes: u64) -> u64 {
        bytes + u64::from(self.is_encrypted) * bytes.div_ceil(PAGE_BYTES as u64) * SEAL_BYTES as u64
    }
}
