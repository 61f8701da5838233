//! The objects of a remote copy, read as the one file that they were made from.

use super::files::{Files, Listed};
use crate::read::{ByteSource, DirectoryCache, Outline, Outside, Source, describe};
use crate::remote::format::{
    Manifest, ObjectName, PAGE_BYTES, Parts, Placement, SEAL_BYTES, Seal, Unsorted,
};
use lru::LruCache;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::num::NonZeroUsize;
use std::ops::Range;

/// Each read may be a request, and a scan asks for a few bytes at a time.
const BLOCK_BYTES: u64 = 1 << 20;
/// A scan goes through a sorted span once for each of its regions, so one is kept whole.
const KEPT_BLOCKS: NonZeroUsize = NonZeroUsize::new(128).unwrap();

pub(super) enum Opened<'a> {
    /// The file's bytes up to the first gap, and words for what is wrong with the objects.
    Readable(Box<dyn ByteSource + 'a>, Option<String>),
    Encrypted(Box<Manifest>, Box<Objects<'a>>),
}

pub(super) struct Objects<'a> {
    files: &'a dyn Files,
    found: &'a BTreeMap<ObjectName, Listed>,
    parts: Parts,
    /// By their offsets in the copy.
    blocks: Mutex<LruCache<u64, Vec<u8>>>,
}

pub(super) fn open<'a>(
    files: &'a dyn Files,
    found: &'a BTreeMap<ObjectName, Listed>,
) -> io::Result<Opened<'a>> {
    let objects =
        |parts| Objects { files, found, parts, blocks: LruCache::new(KEPT_BLOCKS).into() };
    let Some(last) = found.get(&ObjectName::Last) else {
        let (parts, gap) = Parts::listed(found.iter().map(|(&name, object)| (name, object.bytes)));
        return Ok(Opened::Readable(unsorted(objects(parts)), gap.map(|gap| gap.to_string())));
    };
    let invalid = |why: String| io::Error::new(io::ErrorKind::InvalidData, why);
    let object = InOrder { source: files.open(&last.path)?, rest: 0..last.bytes };
    let stored =
        Manifest::take_bytes(&mut BufReader::new(object)).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => invalid("its manifest is cut short".into()),
            _ => cause,
        })?;
    let manifest = Manifest::parse(&stored).map_err(|cause| invalid(cause.to_string()))?;
    let objects = objects(Parts::of(&manifest, stored.len()));
    Ok(match (manifest.salt, objects.misfit()) {
        (Some(_), _) => Opened::Encrypted(manifest.into(), objects.into()),
        (None, misfit) => Opened::Readable(unsorted(objects), misfit),
    })
}

fn unsorted<'a>(objects: Objects<'a>) -> Box<dyn ByteSource + 'a> {
    let (spans, size) = (objects.parts.sorted_spans(), objects.parts.size());
    let outline = || Outline::read(Outside { source: &objects, size }, DirectoryCache::new());
    // The scan meets a failure here again, and reports it.
    match (!spans.is_empty()).then(outline) {
        Some(Ok(Outline { header, directory, .. })) => {
            let placement = Placement::new(directory, spans, 0..header.subpartitions).into();
            Box::new(InFileOrder { objects, placement })
        }
        _ => Box::new(objects),
    }
}

impl Objects<'_> {
    pub(super) fn size(&self) -> u64 {
        self.parts.size()
    }

    /// Words for the first object that is missing, or has another length than the manifest says.
    pub(super) fn misfit(&self) -> Option<String> {
        let mut expected = BTreeMap::<_, u64>::new();
        for (number, part) in self.parts.all.iter().enumerate() {
            let (name, stored) = self.parts.locate(number, &part.bytes);
            let length = expected.entry(name).or_default();
            *length = stored.end.max(*length);
        }
        expected.into_iter().find_map(|(name, length)| match self.found.get(&name) {
            None => Some(format!("{name} is missing")),
            Some(Listed { bytes, .. }) if *bytes == length => None,
            Some(Listed { bytes, .. }) => {
                Some(format!("{name} has {bytes} bytes, and not {length}"))
            }
        })
    }

    /// Checks each stored byte of the encrypted copy `id`, and returns words for the first flaw.
    pub(super) fn check_pages(
        &self,
        id: u64,
        mut show: impl FnMut(u64),
    ) -> io::Result<Option<String>> {
        for (number, part) in self.parts.all.iter().enumerate() {
            for start in part.bytes.clone().step_by(BLOCK_BYTES as usize) {
                let (name, stored) = self.read_block(number, start)?;
                for (sealed, offset) in
                    stored.chunks(PAGE_BYTES + SEAL_BYTES).zip((start..).step_by(PAGE_BYTES))
                {
                    let (page, seal) = sealed.split_last_chunk().expect("each page has a seal");
                    if let Err(flaw) = Seal::parse(seal, page, id, offset) {
                        let place = format_args!("{name}, at offset {offset} of the copy");
                        return Ok(Some(flaw.found_in(place).to_string()));
                    }
                }
                show(start);
            }
        }
        Ok(None)
    }

    /// What is stored for the block of a part that starts at an offset of the copy.
    fn read_block(&self, part: usize, start: u64) -> io::Result<(ObjectName, Vec<u8>)> {
        let end = self.parts.all[part].bytes.end.min(start + BLOCK_BYTES);
        let (name, stored) = self.parts.locate(part, &(start..end));
        let object = self.found.get(&name).filter(|object| stored.end <= object.bytes);
        let mut block = vec![0; (stored.end - stored.start) as usize];
        let object = self.files.open(&object.ok_or(io::ErrorKind::UnexpectedEof)?.path)?;
        object.read_exact_at(&mut block, stored.start).map(|()| (name, block))
    }
}

impl ByteSource for Objects<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.parts.size())
    }

    fn read_exact_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !buffer.is_empty() {
            let number = self.parts.at(offset);
            let part = self.parts.all.get(number).ok_or(io::ErrorKind::UnexpectedEof)?;
            let start = offset - (offset - part.bytes.start) % BLOCK_BYTES;
            let known = self.blocks.lock().pop(&start);
            let block =
                known.map_or_else(|| self.read_block(number, start).map(|read| read.1), Ok)?;
            offset += io::Write::write(&mut buffer, &block[(offset - start) as usize..])? as u64;
            self.blocks.lock().put(start, block);
        }
        Ok(())
    }
}

struct InFileOrder<'a> {
    objects: Objects<'a>,
    placement: Mutex<Placement>,
}

impl ByteSource for InFileOrder<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.objects.size())
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let copy = &mut Outside { source: &self.objects, size: self.objects.size() };
        let read =
            Unsorted { placement: &mut self.placement.lock(), copy }.read_all(buffer, offset);
        read.map_err(|stop| io::Error::other(describe("the directory")(stop)))
    }
}

struct InOrder<'a> {
    source: Box<dyn ByteSource + 'a>,
    rest: Range<u64>,
}

impl Read for InOrder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.rest.end - self.rest.start).min(buffer.len() as u64);
        if count > 0 {
            self.source.read_exact_at(&mut buffer[..count as usize], self.rest.start)?;
        }
        self.rest.start += count;
        Ok(count as usize)
    }
}
