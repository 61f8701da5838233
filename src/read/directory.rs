//! Tells where a file's frames are, in either version of the format.

use super::chain::Chain;
use super::chapters::Chapters;
use super::directory_cache::DirectoryCache;
use super::extent::{Batch, Bookmark, Empties};
use super::source::{Source, Stop};
use crate::layout::{Chapter, Table};
use std::ops::Range;
use std::sync::Arc;

/// It holds 24 bytes for each chapter. All else is in the file, or in the cache.
pub(crate) struct Directory(Version);

enum Version {
    One(Chain),
    Two(Chapters),
}

impl Directory {
    pub(crate) fn new(
        partition_id: u64,
        list: Box<[Chapter]>,
        last_table: Option<Table>,
        cache: Arc<DirectoryCache>,
    ) -> Arc<Self> {
        let chapters = Chapters { partition_id, list, cache };
        if let Some((chapter, table)) = chapters.list.last().zip(last_table) {
            chapters.keep(chapter, table);
        }
        Arc::new(Self(Version::Two(chapters)))
    }

    pub(super) fn of_version_1(chain: Chain) -> Arc<Self> {
        Arc::new(Self(Version::One(chain)))
    }

    pub(super) fn partition_id(&self) -> u64 {
        match &self.0 {
            Version::One(chain) => chain.partition_id,
            Version::Two(chapters) => chapters.partition_id,
        }
    }

    /// What the regions from a bookmark on hold for a range that is not empty.
    ///
    /// Only a store lists empties, for its own files, so version 1 never does.
    pub(crate) fn batch(
        &self,
        range: &Range<u32>,
        from: Bookmark,
        empties: Empties,
        source: &mut dyn Source,
    ) -> Result<Batch, Stop> {
        match &self.0 {
            Version::One(chain) => chain.batch(range, from, source),
            Version::Two(chapters) => chapters.batch(range, from, empties, source),
        }
    }

    /// Finds the unicast regions that lie wholly within `bytes`, with the edges of a range that is
    /// not empty. After a miss, the same scan goes on. No copy is of version 1.
    #[cfg(feature = "command")]
    pub(crate) fn scan_edges(
        &self,
        scan: &mut super::EdgeScan,
        bytes: &Range<u64>,
        range: &Range<u32>,
        source: &mut dyn Source,
    ) -> Result<(), Stop> {
        match &self.0 {
            Version::One(_) => Ok(()),
            Version::Two(chapters) => chapters.scan_edges(scan, bytes, range, source),
        }
    }

    /// If a chapter of the directory lies at `offset`, how much of it follows.
    #[cfg(feature = "command")]
    pub(crate) fn own_bytes_at(&self, offset: u64) -> Option<u64> {
        let Version::Two(Chapters { list, .. }) = &self.0 else { return None };
        let chapter = list.get(list.partition_point(|chapter| chapter.table().end <= offset))?;
        (chapter.offset <= offset).then(|| chapter.table().end - offset)
    }

    /// Makes room in the cache, once the file is gone.
    pub(crate) fn forget(&self) {
        if let Version::Two(chapters) = &self.0 {
            chapters.forget();
        }
    }

    /// Shows `visit` every region, and every subpartition's frames in it.
    #[cfg(feature = "command")]
    pub(crate) fn survey(
        &self,
        source: &mut dyn Source,
        visit: &mut dyn FnMut(super::extent::Found),
    ) {
        match &self.0 {
            Version::One(chain) => chain.survey(source, visit),
            Version::Two(chapters) => chapters.survey(source, visit),
        }
    }
}
