//! Any call to the disk may fail. That costs at most its partition, and leaves nothing behind.

use super::logs::on_lines_about;
use super::rig::{Rig, consume, write_all};
use super::spy::{Call, Fault, MISS};
use crate::disk::{Disk, OsDisk, PartitionFile, Storage};
use crate::limits::MAX_PARTITION_BYTES;
use crate::{Error, ErrorKind, PartitionState, ReadMode, ReleasePolicy, Wait};
use parking_lot::Mutex;
use rustix::io::Errno;
use std::io::{IoSlice, IoSliceMut};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

/// Runs the workload with the calls in `spoiled` failing. Returns all calls, and the errors seen.
fn run(fault: Fault, spoiled: std::ops::Range<usize>) -> (Vec<Call>, Vec<Error>) {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let (log, numbers) = (calls.clone(), spoiled.clone());
    let rig = Rig::new(&["disk"], move |call, _| {
        let mut log = log.lock();
        log.push(call);
        let is_spoiled = numbers.contains(&(log.len() - 1));
        is_spoiled.then_some(fault).or((call == Call::ReadCached).then_some(MISS))
    });
    let (partition, mut writer) = rig.create(ReleasePolicy::Incremental);
    let mut errors = Vec::from_iter(write_all(&mut writer).err());
    if errors.is_empty() {
        for (index, wait) in [(0, Wait::Never), (1, Wait::ForDisk), (2, Wait::Never)] {
            rig.store.wait_for_cleanup();
            let Err(error) = consume(&partition, index, wait) else { continue };
            errors.push(error);
            if spoiled.len() == 1 {
                consume(&partition, index, wait).expect("a second view to do better");
            }
        }
    } else {
        assert_eq!(partition.state(), PartitionState::Released);
        assert!(errors[0].to_string().contains("the store holds"), "{}", errors[0]);
        rig.store.wait_for_cleanup();
        let stats = rig.store.stats();
        assert!(stats.disk_bytes_in_use == 0 || stats.undeleted_files > 0);
    }
    for error in &errors {
        assert!(error.to_string().contains(rig.root.path().to_str().unwrap()), "{error}");
    }
    partition.release("the run is over");

    // A delete that fails now gets its second try from the next wait.
    rig.store.wait_for_cleanup();
    let files = rig.files("disk");
    assert!(files.is_empty() || spoiled.len() > 2);
    let log = calls.lock().clone();
    assert_eq!(files.len() as u64, rig.store.stats().undeleted_files);
    rig.store.close();
    assert_eq!(rig.root.path().join("disk").read_dir().unwrap().count(), 0);
    let stats = rig.store.stats();
    let held = [stats.open_files, stats.disk_bytes_in_use, stats.live_partitions, stats.live_views];
    assert_eq!((held, stats.read_memory_bytes, stats.write_memory_bytes), ([0; 4], 0, 0));
    (log, errors)
}

/// Spoils `length` calls from the Nth on, for every N, and returns all errors.
fn for_every_call(fault: Fault, length: usize) -> Vec<Error> {
    let mut all = Vec::new();
    for first in 0.. {
        println!("{fault:?} for {length} calls from call {first} on");
        let (calls, errors) = run(fault, first..first + length);
        if calls.len() <= first {
            use Call::*;
            for call in [Create, Open, Remove, Read, ReadCached, Write, Punch, BlockSize, Close] {
                assert!(calls.contains(&call), "the workload makes no {call:?} call");
            }
            break;
        }
        all.extend(errors);
    }
    all
}

const FOR_GOOD: usize = 1 << 30;

#[test]
fn short_reads_and_writes_at_any_point_go_unnoticed() {
    assert!(for_every_call(Fault::Short, 1).is_empty());
    assert!(run(Fault::Short, 0..FOR_GOOD).1.is_empty());
}

#[test]
fn an_interruption_of_any_call_goes_unnoticed() {
    assert!(for_every_call(Fault::Error(Errno::INTR), 1).is_empty());
}

fn assert_clean_failures(number: Errno, fewest_calls: usize, kinds: &[ErrorKind]) {
    for length in [fewest_calls, FOR_GOOD] {
        let errors = for_every_call(Fault::Error(number), length);
        assert!(errors.iter().any(|error| error.kind() == kinds[0]));
        for error in errors {
            let names_cause = error.to_string().contains(&std::io::Error::from(number).to_string());
            assert!(kinds.contains(&error.kind()) && names_cause, "{error}");
        }
    }
}

#[test]
fn a_full_disk_at_any_point_fails_cleanly() {
    // A writer that is refused once waits for the janitor, and tries again.
    let errors = for_every_call(Fault::Error(Errno::NOSPC), 1);
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Io), "{errors:?}");
    assert_clean_failures(Errno::NOSPC, 2, &[ErrorKind::DiskFull, ErrorKind::Io]);
}

#[test]
fn an_io_error_at_any_point_fails_cleanly() {
    assert_clean_failures(Errno::IO, 1, &[ErrorKind::Io]);
}

#[test]
fn running_out_of_descriptors_at_any_point_fails_cleanly() {
    assert_clean_failures(Errno::MFILE, 1, &[ErrorKind::Io]);
}

#[test]
fn a_directory_that_cannot_make_files_costs_no_partition() {
    let rig = Rig::new(&["bad", "good"], |_, path| {
        path.iter().any(|part| part == "bad").then_some(Fault::Error(Errno::IO))
    });
    let _partitions = [(); 6].map(|()| rig.write(ReleasePolicy::Scheduler).unwrap());
    assert_eq!(rig.files("good").len(), 6);
}

#[test]
fn a_directory_that_fills_up_costs_one_partition_and_is_then_avoided() {
    let rig = Rig::new(&["full", "good"], |call, path| {
        let is_full = call == Call::Write && path.iter().any(|part| part == "full");
        is_full.then_some(Fault::Error(Errno::NOSPC))
    });
    let results = [(); 6].map(|()| rig.write(ReleasePolicy::Scheduler));
    let failures: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    assert_eq!(
        failures.iter().map(|error| error.kind()).collect::<Vec<_>>(),
        [ErrorKind::DiskFull]
    );
    assert_eq!((rig.files("full").len(), rig.files("good").len()), (0, 5));
}

#[test]
fn the_only_directory_is_tried_again_after_a_failure() {
    let is_full = Arc::new(AtomicBool::new(true));
    let switch = is_full.clone();
    let rig =
        Rig::new(&["disk"], move |_, _| is_full.load(SeqCst).then_some(Fault::Error(Errno::NOSPC)));
    rig.write(ReleasePolicy::Scheduler).unwrap_err();
    switch.store(false, SeqCst);
    consume(&rig.write(ReleasePolicy::Scheduler).unwrap(), 1, Wait::Never).unwrap();
}

#[test]
fn a_subpartition_that_could_not_be_marked_as_freed_gets_no_hole() {
    let freed_bytes = |first_is_consumed: bool| {
        let is_failing = Arc::new(AtomicBool::new(false));
        let switch = is_failing.clone();
        let rig = Rig::new(&["disk"], move |call, _| {
            (call == Call::Write && is_failing.load(SeqCst)).then_some(Fault::Error(Errno::IO))
        });
        let partition = rig.write(ReleasePolicy::Incremental).unwrap();
        for index in u32::from(!first_is_consumed)..2 {
            switch.store(index == 0, SeqCst);
            consume(&partition, index, Wait::ForDisk).unwrap();
            rig.store.wait_for_cleanup();
        }
        rig.store.stats().bytes_freed_early
    };
    assert_eq!(freed_bytes(true), freed_bytes(false));
}

#[test]
fn where_holes_cannot_be_punched_incremental_acts_as_consumed_and_says_so_once() {
    let rig = Rig::new(&["disk"], |call, _| {
        (call == Call::Punch).then_some(Fault::Error(Errno::OPNOTSUPP))
    });
    let (lines, logged) = mpsc::channel();
    on_lines_about(rig.root.path(), move |line| lines.send(line).unwrap_or_default());
    for _ in 0..3 {
        let partition = rig.write(ReleasePolicy::Incremental).unwrap();
        for index in [0, 0, 1, 2] {
            consume(&partition, index, Wait::Never).unwrap();
        }
        assert_eq!(partition.state(), PartitionState::Consumed);
    }
    assert!(rig.files("disk").is_empty());
    let lines: Vec<_> = logged.try_iter().collect();
    assert!(matches!(&lines[..], [line] if line.contains("cannot punch holes")), "{lines:?}");
}

#[test]
fn both_read_modes_reach_past_4_gib() {
    let root = tempfile::tempdir().unwrap();
    let (bytes, offset) = ([7; 1_000], (5 << 30) + 3);
    for (mode, name) in [(ReadMode::Pread, "pread"), (ReadMode::Mmap, "mmap")] {
        let file = OsDisk::new(mode).create(&root.path().join(name)).unwrap();
        file.write_at(&[IoSlice::new(&bytes)], offset).unwrap();
        let mut buffer = [0; 1_000];
        let count = file.read_at(&mut [IoSliceMut::new(&mut buffer)], offset).unwrap();
        assert_eq!((count, buffer), (1_000, bytes));
    }
}

#[test]
fn a_write_past_the_largest_partition_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let storage =
        Storage::open(Box::new(OsDisk::new(ReadMode::Pread)), &[root.path().into()], None);
    let file = PartitionFile::new(1, storage.unwrap(), crate::disk::Need::Must);
    let refused = file.write_new(&mut [IoSlice::new(b"ab")], MAX_PARTITION_BYTES - 1);
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::LimitExceeded);
}
