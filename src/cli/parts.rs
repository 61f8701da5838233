//! The parts of a remote copy, read as the one file that they were made from.

use super::files::{Files, Listed};
use crate::copy::SortedCopy;
use crate::read::{ByteSource, Outline, Outside};
use lru::LruCache;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;

/// Each read may be a request, and a scan asks for a few bytes at a time.
const BLOCK_BYTES: u64 = 1 << 20;
/// A scan goes through a sorted span once for each of its regions, so one is kept whole.
const KEPT_BLOCKS: NonZeroUsize = NonZeroUsize::new(128).unwrap();

/// What a part's name tells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name {
    offset: u64,
    /// Where its span starts, if that is sorted.
    sorted_from: Option<u64>,
}

impl Name {
    pub(super) fn parse(name: &str) -> Option<Self> {
        let number = |text: &str| text.parse().ok().filter(|it: &u64| it.to_string() == text);
        let numbers = name.strip_prefix("part-")?;
        Some(match numbers.split_once("-sorted-from-") {
            Some((offset, from)) => {
                Self { offset: number(offset)?, sorted_from: Some(number(from)?) }
            }
            None => Self { offset: number(numbers)?, sorted_from: None },
        })
    }
}

struct Parts<'a> {
    files: &'a dyn Files,
    /// Each behind its offset, with no gaps.
    parts: Vec<(u64, &'a Listed)>,
    size: u64,
    /// By their offsets in the whole.
    blocks: Mutex<LruCache<u64, Vec<u8>>>,
}

/// The file's bytes up to the first gap between the parts, and words for that gap.
pub(super) fn open<'a>(
    files: &'a dyn Files,
    found: &'a BTreeMap<Name, Listed>,
) -> (Box<dyn ByteSource + 'a>, Option<String>) {
    let blocks = Mutex::new(LruCache::new(KEPT_BLOCKS));
    let mut all = Box::new(Parts { files, parts: Vec::new(), size: 0, blocks });
    let mut spans: Vec<Range<u64>> = Vec::new();
    for (&Name { offset, sorted_from }, part) in found {
        if offset != all.size {
            let how = if offset > all.size { "are missing" } else { "are in two parts" };
            let problem =
                format!("bytes {} to {} {how}", offset.min(all.size), offset.max(all.size));
            return (all, Some(problem));
        }
        all.parts.push((offset, part));
        all.size += part.bytes;
        spans.pop_if(|span| Some(span.start) == sorted_from);
        spans.extend(sorted_from.map(|start| start..all.size));
    }
    let size = all.size;
    // The scan meets a failure here again, and reports it.
    match (!spans.is_empty()).then(|| Outline::read(Outside { source: &*all, size })) {
        Some(Ok(Outline { header, directory, .. })) => {
            (Box::new(SortedCopy::new(all, size, directory, spans, 0..header.subpartitions)), None)
        }
        _ => (all, None),
    }
}

impl ByteSource for Parts<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn read_exact_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !buffer.is_empty() {
            let next = self.parts.partition_point(|(start, part)| start + part.bytes <= offset);
            let &(part_start, part) = self.parts.get(next).ok_or(io::ErrorKind::UnexpectedEof)?;
            let within = (offset - part_start) / BLOCK_BYTES * BLOCK_BYTES;
            let start = part_start + within;
            let known = self.blocks.lock().pop(&start);
            let block = match known {
                Some(block) => block,
                None => {
                    let mut block = vec![0; BLOCK_BYTES.min(part.bytes - within) as usize];
                    self.files.open(&part.path)?.read_exact_at(&mut block, within)?;
                    block
                }
            };
            offset += io::Write::write(&mut buffer, &block[(offset - start) as usize..])? as u64;
            self.blocks.lock().put(start, block);
        }
        Ok(())
    }
}
