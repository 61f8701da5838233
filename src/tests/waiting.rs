//! What promises not to wait for the disk does not touch it, and does not wait for who does.

use super::rig::{PATIENCE, Rig, consume, open, write_all};
use super::spy::{Call, MISS};
use super::trap::Trap;
use crate::{ErrorKind, Next, PartitionState, ReleasePolicy, Wait};
use parking_lot::Mutex;
use std::sync::Arc;
use std::thread;

#[test]
fn opening_reading_without_waiting_closing_and_releasing_make_no_call_that_may_wait() {
    use ReleasePolicy::{Consumed, Incremental, Scheduler};
    for (policy, is_cached) in
        [Scheduler, Consumed, Incremental].into_iter().flat_map(|p| [(p, true), (p, false)])
    {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let (log, this_thread) = (calls.clone(), thread::current().id());
        let rig = Rig::new(&["disk"], move |call, _| {
            log.lock().extend((thread::current().id() == this_thread).then_some(call));
            (call == Call::ReadCached && !is_cached).then_some(MISS)
        });
        let [read_whole, released] = [(); 2].map(|()| rig.write(policy).unwrap());
        let (unfinished, mut writer) = rig.create(policy);
        writer.write_event(b"makes the file").unwrap();
        calls.lock().clear();

        (0..3).for_each(|index| consume(&read_whole, index, Wait::Never).unwrap());
        assert_eq!(read_whole.state() == PartitionState::Consumed, policy != Scheduler);
        let (mut view, called) = open(&released, 0).unwrap();
        while view.peek(Wait::Never).unwrap() == Next::Pending {
            called.recv_timeout(PATIENCE).unwrap();
        }
        released.release("cancelled");
        unfinished.release("cancelled");
        drop((view, writer, read_whole));

        let mut calls = calls.lock().clone();
        calls.dedup();
        assert_eq!(calls, [Call::ReadCached]);
    }
}

fn assert_nothing_left(rig: &Rig) {
    assert!(rig.files("disk").is_empty());
    // Only this waits for an I/O thread that has just left the disk.
    rig.store.close();
    let stats = rig.store.stats();
    assert_eq!((stats.open_files, stats.disk_bytes_in_use, stats.read_memory_bytes), (0, 0, 0));
}

#[test]
fn a_release_does_not_wait_for_a_writer_that_is_stuck_in_the_disk() {
    for call in [Call::Create, Call::Write] {
        let trap = Arc::<Trap>::default();
        let rig = trap.rig();
        let (partition, mut writer) = rig.create(ReleasePolicy::Scheduler);
        let written = trap.hold(call, || write_all(&mut writer), || partition.release("cancelled"));
        assert_eq!(written.unwrap_err().kind(), ErrorKind::Released);
        assert_nothing_left(&rig);
    }
}

#[test]
fn a_release_deletes_the_file_under_a_read_that_is_stuck_in_the_disk() {
    for call in [Call::Open, Call::Read] {
        for wait in [Wait::ForDisk, Wait::Never] {
            let trap = Arc::<Trap>::default();
            let rig = trap.rig();
            let partition = rig.write(ReleasePolicy::Scheduler).unwrap();
            let release = || {
                partition.release("cancelled");
                assert!(rig.files("disk").is_empty());
            };
            let read = trap.hold(call, || consume(&partition, 0, wait), release);
            assert_eq!(read.unwrap_err().kind(), ErrorKind::Released);
            assert_nothing_left(&rig);
        }
    }
}

#[test]
fn releases_and_reads_go_on_while_the_janitor_is_stuck_in_the_disk() {
    for call in [Call::Close, Call::Punch, Call::Remove] {
        let trap = Arc::<Trap>::default();
        let rig = trap.rig();
        let [first, second] = [(); 2].map(|()| rig.write(ReleasePolicy::Incremental).unwrap());
        rig.store.wait_for_cleanup();
        let give_work = || match call {
            Call::Remove => first.release("cancelled"),
            _ => consume(&first, 1, Wait::ForDisk).unwrap(),
        };
        trap.hold(call, give_work, || {
            consume(&second, 0, Wait::Never).unwrap();
            second.release("cancelled");
            first.release("cancelled");
        });
        assert_nothing_left(&rig);
    }
}
