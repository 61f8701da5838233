//! Writes the files of one format. `make compat-fixtures` runs it on the release that has it.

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
    let arguments: Vec<_> = std::env::args().collect();
    let [_, format, folder] = &arguments[..] else {
        return Err("name the format, and the folder to write to".into());
    };
    let of_format = |case: &&Case| case.format.to_string() == *format;
    cases::all().iter().filter(of_format).try_for_each(|case| write(case, folder.as_ref()))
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
        consume(&partition, case.freed.clone())?;
        store.wait_for_cleanup();
        assert!(store.stats().bytes_freed_early > 0, "{} has no hole", case.name);
    }
    let file = only_entry(&only_entry(scratch.path())?)?;
    fs::write(folder.join(format!("{}.spill", case.name)), fs::read(file)?)?;
    Ok(())
}

fn only_entry(folder: &Path) -> Result<PathBuf> {
    Ok(fs::read_dir(folder)?.next().ok_or("the store wrote nothing")??.path())
}

fn consume(partition: &Partition, subpartitions: Range<u32>) -> Result<()> {
    let mut view = partition.open_view(subpartitions, None)?;
    while view.read_frames(&mut [0; FRAME_BYTES], Wait::ForDisk)? != Chunk::End {}
    Ok(())
}
