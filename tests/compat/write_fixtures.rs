//! Writes the files in `released/files`. `make compat-fixtures` runs it on the released library.

// Some of its fields serve only the tests.
#[allow(dead_code)]
mod cases;

use cases::{Case, Entry, SUBPARTITIONS};
use spillway::{Chunk, Partition, PartitionOptions, Store, StoreOptions, Wait};
use std::error::Error;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FRAME_BYTES: usize = 4 << 10;

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name the folder to write to")?);
    cases::all().iter().try_for_each(|case| write(case, &folder))
}

fn write(case: &Case, folder: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut options = StoreOptions::new([scratch.path()]);
    options.codec = case.codec;
    options.frame_bytes = FRAME_BYTES;
    let store = Store::open(options)?;
    let (partition, mut writer) = store.create_partition(
        PartitionOptions::new(SUBPARTITIONS)
            .release_policy(case.policy)
            .self_delimiting(case.self_delimiting),
    )?;
    for entry in case.entries() {
        match entry {
            Entry::Record(target, record) => writer.write(target, &record)?,
            Entry::Event(event) => writer.write_event(&event)?,
        }
    }
    writer.finish()?;
    if !case.freed.is_empty() {
        frames_of(&partition, case.freed.clone())?;
        store.wait_for_cleanup();
        assert!(store.stats().bytes_freed_early > 0, "{} has no hole", case.name);
    }
    let file = only_entry(&only_entry(scratch.path())?)?;
    fs::write(folder.join(format!("{}.spill", case.name)), fs::read(file)?)?;
    fs::write(folder.join(format!("{}.frames", case.name)), frames_of(&partition, 0..1)?)?;
    Ok(())
}

fn only_entry(folder: &Path) -> Result<PathBuf> {
    Ok(fs::read_dir(folder)?.next().ok_or("the store wrote nothing")??.path())
}

fn frames_of(partition: &Partition, subpartitions: Range<u32>) -> Result<Vec<u8>> {
    let mut view = partition.open_view(subpartitions, None)?;
    let (mut frames, mut buffer) = (Vec::new(), [0; FRAME_BYTES]);
    loop {
        match view.read_frames(&mut buffer, Wait::ForDisk)? {
            Chunk::Frames(bytes) => frames.extend(&buffer[..bytes]),
            Chunk::Event(_) | Chunk::Pending => {}
            Chunk::End => return Ok(frames),
        }
    }
}
