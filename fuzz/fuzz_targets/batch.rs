//! Any batch is either refused whole, or read back exactly.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use spillway::{BatchEntry, ErrorKind, Item, PartitionOptions, Store, Target, Wait, Writer};
use spillway_fuzz::open_stores;
use std::sync::LazyLock;

/// Several times the write memory, and still quick.
const MAX_TOTAL_BYTES: usize = 128 << 10;
static STORES: LazyLock<[Store; 4]> = LazyLock::new(|| open_stores(1 << 10));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(Unstructured::new(bytes)).unwrap_or_default());

fn run(mut input: Unstructured) -> Result<()> {
    let store = input.choose(&*STORES)?;
    // The runs before must have left nothing.
    store.wait_for_cleanup();
    let stats = store.stats();
    assert_eq!([stats.disk_bytes_in_use, stats.write_memory_bytes, stats.open_files], [0; 3]);

    let subpartitions = *input.choose(&[1, 2, 5, 20])?;
    let (partition, mut writer) =
        store.create_partition(PartitionOptions::new(subpartitions)).unwrap();
    let mut written = Vec::new();
    for _ in 0..input.int_in_range(1..=8)? {
        write_batch(&mut input, &mut writer, subpartitions, &mut written)?;
    }
    writer.finish().unwrap();

    for index in 0..subpartitions {
        let mut view = partition.open_view(index..index + 1, None).unwrap();
        for (target, record) in &written {
            if [Target::Broadcast, Target::Subpartition(index)].contains(target) {
                assert_eq!(view.read_record(Wait::ForDisk).unwrap(), Item::Record(*target, record));
            }
        }
        assert_eq!(view.read_record(Wait::ForDisk).unwrap(), Item::End);
    }
    Ok(())
}

fn write_batch(
    input: &mut Unstructured,
    writer: &mut Writer,
    subpartitions: u32,
    written: &mut Vec<(Target, Vec<u8>)>,
) -> Result<()> {
    let records = (0..input.int_in_range(0..=40)?)
        .map(|_| Ok((target(input, subpartitions)?, length(input)?)))
        .collect::<Result<Vec<_>>>()?;
    let claimed_bytes: usize = records.iter().map(|&(_, length)| length as usize).sum();
    let error_bytes = if input.ratio(7, 8)? { 0 } else { input.arbitrary::<i8>()?.into() };
    let room_bytes = MAX_TOTAL_BYTES - written.iter().map(|record| record.1.len()).sum::<usize>();
    let given_bytes = claimed_bytes.saturating_add_signed(error_bytes).min(room_bytes);
    let pattern = [input.arbitrary::<&[u8]>()?, &[0]].concat();
    let bytes = &pattern.repeat(given_bytes.div_ceil(pattern.len()))[..given_bytes];

    let entries: Vec<_> = records.iter().map(|&(to, length)| BatchEntry::new(to, length)).collect();
    let exists = |to| !matches!(to, Target::Subpartition(index) if index >= subpartitions);
    let result = writer.write_batch(&entries, bytes).map_err(|error| error.kind());
    if given_bytes == claimed_bytes && records.iter().all(|&(to, _)| exists(to)) {
        result.unwrap();
        let mut rest = bytes;
        for (to, length) in records {
            written.push((to, rest.split_off(..length as usize).unwrap().to_vec()));
        }
    } else {
        assert!(matches!(result, Err(ErrorKind::InvalidArgument | ErrorKind::LimitExceeded)));
    }
    Ok(())
}

fn target(input: &mut Unstructured, subpartitions: u32) -> Result<Target> {
    Ok(match input.arbitrary::<u8>()? {
        255 => Target::Subpartition(input.arbitrary()?),
        240.. => Target::Broadcast,
        index => Target::Subpartition(u32::from(index) % subpartitions),
    })
}

fn length(input: &mut Unstructured) -> Result<u32> {
    Ok(match input.arbitrary::<u8>()? {
        255 => input.arbitrary()?,
        240.. => input.arbitrary::<u16>()?.into(),
        short => short.into(),
    })
}
