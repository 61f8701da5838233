//! Where files go, who may read them, how much they may hold, and who cleans up after a crash.

use crate::support::*;
use spillway::ErrorKind::{DiskFull, Io};
use spillway::{Partition, PartitionOptions, PartitionState, ReadMode, Store, StoreOptions};
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

fn small_partition(store: &Store) -> Partition {
    let (partition, mut writer) = store.create_partition(PartitionOptions::new(1)).unwrap();
    writer.finish().unwrap();
    partition
}

#[test]
fn a_killed_process_leaves_files_that_the_next_store_removes_but_a_live_one_keeps_its_own() {
    const ROOT: &str = "SPILLWAY_TEST_ROOT";
    if is_child() {
        let store = Store::open(StoreOptions::new(std::env::var_os(ROOT))).unwrap();
        let _partition = small_partition(&store);
        println!("\nwritten");
        // Until it is killed, or its parent dies.
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        return;
    }
    let (fixture, script) = (Fixture::new(ReadMode::Pread), Script::even(1, 5, 100));
    let partition = fixture.write(&script);
    let own_file = fixture.file();
    let mut command = own_process();
    command.env(ROOT, fixture.root()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "written"));
    let start_another = || drop(Store::open(StoreOptions::new([fixture.root()])).unwrap());

    start_another();
    assert_eq!(fixture.files().len(), 2);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fixture.files().len(), 2);
    start_another();
    assert_eq!(fixture.files(), [own_file]);
    assert_eq!(fixture.root().read_dir().unwrap().count(), 1);
    Consumer::consume(&partition, &script, 0..1).unwrap();
}

#[test]
fn what_only_resembles_a_dead_stores_folder_is_left_alone() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    for folder in ["flink-io", "spillway-store-notes", "spillway-store-0123456789abcdeg"] {
        fs::create_dir(path(folder)).unwrap();
        fs::write(path(folder).join("kept"), "").unwrap();
    }
    fs::write(path("spillway-store-0123456789abcdef"), "").unwrap();
    std::os::unix::fs::symlink(path("flink-io"), path("spillway-store-fedcba9876543210")).unwrap();
    drop(Store::open(StoreOptions::new([root.path()])).unwrap());
    assert_eq!(root.path().read_dir().unwrap().count(), 5);
    assert_eq!(files_under(root.path()).len(), 4);
}

#[test]
fn stores_that_start_at_once_leave_each_other_alone() {
    let root = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..50 {
                    let store = Store::open(StoreOptions::new([root.path()])).unwrap();
                    let (script, options) = (Script::even(1, 1, 10), PartitionOptions::new(1));
                    let (partition, mut writer) = store.create_partition(options).unwrap();
                    script.write_to(&mut writer).and_then(|()| writer.finish()).unwrap();
                    Consumer::consume(&partition, &script, 0..1).unwrap();
                }
            });
        }
    });
    assert_eq!(root.path().read_dir().unwrap().count(), 0);
}

#[test]
fn folders_and_files_are_for_their_owner_alone_whatever_the_umask() {
    in_own_process(|| {
        rustix::process::umask(rustix::fs::Mode::empty());
        let fixture = Fixture::new(ReadMode::Pread);
        let _partition = small_partition(&fixture.store);
        let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
        let file = fixture.file();
        assert_eq!((mode(file.parent().unwrap()), mode(&file)), (0o700, 0o600));
    });
}

#[test]
fn files_spread_over_all_directories_that_work() {
    let root = tempfile::tempdir().unwrap();
    let [one, broken, other] = ["one", "a-file", "not/yet/made"].map(|name| root.path().join(name));
    fs::write(&broken, "").unwrap();
    let store = Store::open(StoreOptions::new([&one, &broken, &other])).unwrap();
    let _partitions: Vec<_> = (0..12).map(|_| small_partition(&store)).collect();
    assert_eq!((files_under(&one).len(), files_under(&other).len()), (6, 6));

    assert_names(&assert_fails(Store::open(StoreOptions::new([&broken])), Io), broken.display());
}

#[test]
fn a_folder_that_was_swept_away_is_made_again() {
    let (fixture, script) = (Fixture::new(ReadMode::Pread), Script::even(1, 1, 10));
    fs::remove_dir_all(fixture.root()).unwrap();
    Consumer::consume(&fixture.write(&script), &script, 0..1).unwrap();
}

#[test]
fn passing_the_quota_fails_that_partition_alone_and_frees_what_it_wrote() {
    let fixture = Fixture::with(ReadMode::Pread, |options| {
        options.max_disk_bytes = Some(MIB as u64);
        options.write_memory_bytes = 64 * KIB;
    });
    let script = Script::even(2, 300, KIB);
    let first = fixture.write(&script);
    let held_bytes = fixture.store.stats().disk_bytes_in_use;

    let (second, mut writer) = fixture.store.create_partition(PartitionOptions::new(2)).unwrap();
    let failure = script.entries.iter().try_for_each(|entry| {
        let sizes =
            files_under(fixture.root()).into_iter().map(|file| file.metadata().unwrap().len());
        assert!(sizes.sum::<u64>() <= MIB as u64);
        entry.write_to(&mut writer)
    });
    let message = assert_fails(failure, DiskFull);
    assert_names(&message, fixture.root().display());
    assert_names(&message, format!("quota is {MIB} bytes"));
    assert_eq!(second.state(), PartitionState::Released);
    assert_eq!((fixture.files().len(), fixture.store.stats().disk_bytes_in_use), (1, held_bytes));
    Consumer::consume(&first, &script, 0..2).unwrap();
}

#[test]
fn a_released_partition_does_not_count_against_the_quota() {
    let fixture = Fixture::with(ReadMode::Pread, |options| options.max_disk_bytes = Some(5_000));
    let script = Script::even(1, 1, 4_000);
    for _ in 0..300 {
        fixture.write(&script).release("the next one needs its room");
    }
    fixture.assert_nothing_left();
}
