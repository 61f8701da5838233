//! Both release strategies, in Rust: `cargo run --example release DIRECTORY`.

use spillway::{
    ErrorKind, Item, Partition, PartitionOptions, ReleasePolicy, Result, Store, StoreOptions,
    Target, Wait,
};

fn produce(store: &Store, options: PartitionOptions) -> Result<Partition> {
    let (partition, mut writer) = store.create_partition(options)?;
    writer.write(Target::Subpartition(0), b"left")?;
    writer.write(Target::Subpartition(1), b"right")?;
    writer.finish()?;
    Ok(partition)
}

/// The scheduler's release does not wait for a consumer that has stalled.
fn release_by_scheduler(store: &Store) -> Result<()> {
    let partition = produce(store, PartitionOptions::new(2))?;
    let mut stalled = partition.open_view(0..2, None)?;

    partition.release("the job was cancelled");

    if stalled.read_record(Wait::ForDisk).is_err_and(|error| error.kind() == ErrorKind::Released) {
        println!("released by the scheduler");
    }
    Ok(())
}

/// The partition releases itself when each subpartition has been read to its end.
fn release_by_consumption(store: &Store) -> Result<()> {
    let options = PartitionOptions::new(2)
        .release_policy(ReleasePolicy::Consumed)
        .on_consumed(|| println!("released by consumption"));
    let partition = produce(store, options)?;
    for subpartition in 0..2 {
        let mut view = partition.open_view(subpartition..subpartition + 1, None)?;
        while let Item::Record(_, record) = view.read_record(Wait::ForDisk)? {
            println!("read {}", String::from_utf8_lossy(record));
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let directory = std::env::args_os().nth(1).unwrap_or_else(|| ".".into());
    let store = Store::open(StoreOptions::new([directory]))?;

    release_by_scheduler(&store)?;
    release_by_consumption(&store)?;

    store.wait_for_cleanup();
    println!("{} bytes left on disk", store.stats().disk_bytes_in_use);
    Ok(())
}
