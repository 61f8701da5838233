//! Finds the partitions under a path: files, and remote copies, which are files cut into parts.

use super::parts::{self, Opened};
use crate::layout::FILE_EXTENSION;
use crate::read::{ByteSource, LocalFile};
use crate::remote::format::ObjectName;
use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A file system. The jar brings Flink's.
pub(crate) trait Files: Sync {
    /// The file at `root`, or else all files under it.
    fn list(&self, root: &Path) -> io::Result<Vec<Listed>>;

    fn open(&self, path: &Path) -> io::Result<Box<dyn ByteSource + '_>>;
}

#[derive(Clone)]
pub(crate) struct Listed {
    pub(crate) path: PathBuf,
    pub(crate) bytes: u64,
    pub(crate) allocated_bytes: u64,
}

/// A partition's file, or the folder of its copy.
pub(super) struct Stored<'a> {
    files: &'a dyn Files,
    pub(super) whole: Listed,
    /// Only a copy has any.
    parts: BTreeMap<ObjectName, Listed>,
}

impl Stored<'_> {
    pub(super) fn open(&self) -> io::Result<Opened<'_>> {
        if self.parts.is_empty() {
            return Ok(Opened::Readable(self.files.open(&self.whole.path)?, None));
        }
        parts::open(self.files, &self.parts)
    }

    /// Whether it is a copy whose upload has not ended, or else one of version 2.
    pub(super) fn lacks_manifest(&self) -> bool {
        !self.parts.is_empty() && !self.parts.contains_key(&ObjectName::Last)
    }
}

/// In the order of their paths.
pub(super) fn find<'a>(files: &'a dyn Files, root: &Path) -> io::Result<Vec<Stored<'a>>> {
    let mut found = BTreeMap::new();
    for file in files.list(root)? {
        let (path, part) = match part_of_copy(&file.path, root) {
            _ if file.path == root => (root, None),
            Some((folder, name)) => (folder, Some(name)),
            None if file.path.extension() == Some(FILE_EXTENSION.as_ref()) => (&*file.path, None),
            None => continue,
        };
        let whole = Listed { path: path.to_owned(), bytes: 0, allocated_bytes: 0 };
        let stored =
            found.entry(path.to_owned()).or_insert(Stored { files, whole, parts: BTreeMap::new() });
        stored.whole.bytes += file.bytes;
        stored.whole.allocated_bytes += file.allocated_bytes;
        stored.parts.extend(part.map(|name| (name, file)));
    }
    Ok(found.into_values().collect())
}

/// The copy's folder, and the part's name. Jobs write files of such names too, so the folder must
/// be one of a run's, or the very one that was asked for.
fn part_of_copy<'a>(path: &'a Path, root: &Path) -> Option<(&'a Path, ObjectName)> {
    let name = ObjectName::parse(path.file_name()?.to_str()?)?;
    let folder = path.parent()?;
    let run = std::path::absolute(folder).ok()?.parent()?.file_name().map(ToOwned::to_owned);
    let is_in_run = run.is_some_and(|name| name.as_encoded_bytes().starts_with(b"spillway-"));
    (is_in_run || folder == root).then_some((folder, name))
}

pub(super) struct LocalFiles;

impl Files for LocalFiles {
    fn list(&self, root: &Path) -> io::Result<Vec<Listed>> {
        let (metadata, mut files) = (root.metadata()?, Vec::new());
        if metadata.is_dir() {
            search(root, &mut files)?;
        } else {
            files.push(listed(root.to_owned(), &metadata));
        }
        Ok(files)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ByteSource + '_>> {
        // Opening a pipe would wait for its other end.
        if !path.metadata()?.is_file() {
            let why = "not a Spillway partition: it is no regular file";
            return Err(io::Error::new(io::ErrorKind::InvalidData, why));
        }
        Ok(Box::new(LocalFile(File::open(path)?)))
    }
}

fn listed(path: PathBuf, metadata: &Metadata) -> Listed {
    Listed { path, bytes: metadata.len(), allocated_bytes: metadata.blocks() * 512 }
}

/// Follows no links. A folder inside that cannot be read is reported, and passed over.
fn search(directory: &Path, files: &mut Vec<Listed>) -> io::Result<()> {
    for entry in directory.read_dir()? {
        let entry = entry?;
        let path = entry.path();
        let searched = entry.metadata().and_then(|metadata| {
            files.extend(metadata.is_file().then(|| listed(path.clone(), &metadata)));
            if metadata.is_dir() { search(&path, files) } else { Ok(()) }
        });
        // What is not found was deleted just now.
        if let Some(error) = searched.err().filter(|error| error.kind() != io::ErrorKind::NotFound)
        {
            eprintln!("spillway: skipping {}: {error}", path.display());
        }
    }
    Ok(())
}
