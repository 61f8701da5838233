//! What one directory cannot do, or does not answer, is found out once and costs no other.

use super::logs::on_lines_about;
use super::rig::{PATIENCE, Rig, consume, open};
use super::spy::{Call, Fault, MISS, is_partition, spy};
use crate::{Item, Partition, ReleasePolicy, Wait};
use parking_lot::{Mutex, RwLock};
use rustix::io::Errno;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

fn is_in(directory: &str, path: &Path) -> bool {
    path.iter().any(|part| part == directory)
}

#[track_caller]
fn await_that(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the wait was in vain");
        thread::sleep(Duration::from_millis(2));
    }
}

/// Without waiting for any janitor.
fn count_files(rig: &Rig, directory: &str) -> usize {
    let folders = rig.root.path().join(directory).read_dir().unwrap().flatten();
    folders.filter_map(|folder| folder.path().read_dir().ok()).map(Iterator::count).sum()
}

/// Two directories, each with three partitions. Calls to `hung` wait while `gate` is locked.
struct TwoDisks {
    rig: Rig,
    gate: Arc<RwLock<()>>,
    stuck_calls: Arc<AtomicUsize>,
    on_hung: Vec<Partition>,
    on_good: Vec<Partition>,
}

impl TwoDisks {
    fn new() -> Self {
        let (gate, stuck_calls) = (Arc::<RwLock<()>>::default(), Arc::<AtomicUsize>::default());
        let (own_gate, stuck) = (gate.clone(), stuck_calls.clone());
        let rig = Rig::new(&["hung", "good"], move |call, path| {
            if call != Call::ReadCached && is_in("hung", path) && own_gate.is_locked_exclusive() {
                stuck.fetch_add(1, SeqCst);
                drop(own_gate.read());
            }
            (call == Call::ReadCached).then_some(MISS)
        });
        let write = || rig.write(ReleasePolicy::Scheduler).unwrap();
        let (on_hung, on_good) = (0..3).map(|_| (write(), write())).unzip();
        rig.store.wait_for_cleanup();
        Self { rig, gate, stuck_calls, on_hung, on_good }
    }

    /// Hangs one directory until `meanwhile` has returned, which it must do on its own.
    fn hang(&self, stuck: impl FnOnce() + Send, meanwhile: impl FnOnce() + Send) {
        thread::scope(|scope| {
            let _hang = self.gate.write();
            scope.spawn(stuck);
            await_that(|| self.stuck_calls.load(SeqCst) > 0);
            let meanwhile = scope.spawn(meanwhile);
            await_that(|| meanwhile.is_finished());
        });
    }
}

#[test]
fn deletes_go_on_beside_a_directory_that_hangs_and_so_does_the_close() {
    let disks = TwoDisks::new();
    let good = disks.rig.root.path().join("good");
    let release_and_close = || {
        disks.on_hung[0].release("done");
        await_that(|| count_files(&disks.rig, "good") == 2);
        disks.rig.store.close();
    };
    disks.hang(release_and_close, || {
        disks.on_good[0].release("done");
        await_that(|| good.read_dir().unwrap().count() == 0);
    });
}

#[test]
fn reads_go_on_beside_a_directory_that_hangs_under_more_views_than_there_are_threads() {
    let disks = TwoDisks::new();
    let mut views: Vec<_> =
        disks.on_hung.iter().map(|partition| open(partition, 0).unwrap()).collect();
    let ask = || {
        views.iter_mut().for_each(|(view, _)| {
            assert_eq!(view.read_record(Wait::Never).unwrap(), Item::Pending)
        });
    };
    disks.hang(ask, || {
        await_that(|| disks.stuck_calls.load(SeqCst) >= 2);
        disks.on_good.iter().for_each(|partition| consume(partition, 1, Wait::Never).unwrap());
    });
}

#[test]
fn new_partitions_avoid_a_directory_that_hangs_and_return_when_it_answers() {
    let disks = TwoDisks::new();
    let write = || [(); 4].map(|()| disks.rig.write(ReleasePolicy::Incremental).unwrap());
    disks.hang(
        || disks.on_hung[0].release("done"),
        || {
            // Longer than a call may take before it counts as hung.
            thread::sleep(Duration::from_millis(2_100));
            let _partitions = write();
            assert_eq!(count_files(&disks.rig, "good"), 3 + 4);
        },
    );
    disks.rig.store.wait_for_cleanup();
    let _partitions = write();
    assert_eq!(disks.rig.files("hung").len(), 2 + 2);
}

#[test]
fn a_writer_that_finds_no_space_waits_for_released_files_in_other_directories_too() {
    let (is_full, refusals) = (Arc::new(Mutex::new(false)), AtomicUsize::new(0));
    let switch = is_full.clone();
    let rig = Rig::new(&["first", "second"], move |call, _| {
        if call == Call::Remove && *is_full.lock() {
            await_that(|| refusals.load(SeqCst) >= 2);
            *is_full.lock() = false;
        }
        let is_refused = call == Call::Write && *is_full.lock();
        refusals.fetch_add(is_refused.into(), SeqCst);
        is_refused.then_some(Fault::Error(Errno::NOSPC))
    });
    let released = rig.write(ReleasePolicy::Scheduler).unwrap();
    *switch.lock() = true;
    released.release("done");
    rig.write(ReleasePolicy::Scheduler).expect("the space to come back");
}

#[test]
fn a_directory_that_refuses_cached_reads_is_asked_once_and_logged_once() {
    for refusal in [Errno::OPNOTSUPP, Errno::NOSYS, Errno::PERM] {
        let root = tempfile::tempdir().unwrap();
        let (lines, logged) = mpsc::channel();
        on_lines_about(root.path(), move |line| lines.send(line).unwrap_or_default());
        let asked = Arc::new([0, 0].map(AtomicUsize::new));
        let counts = asked.clone();
        let disk = spy(0, move |call, path| {
            let refuses = is_in("overlay", path);
            counts[usize::from(refuses)].fetch_add((call == Call::ReadCached).into(), SeqCst);
            (call == Call::ReadCached && refuses).then_some(Fault::Error(refusal))
        });
        let rig = Rig::open(root, &["overlay", "volume"], disk);
        for _ in 0..4 {
            consume(&rig.write(ReleasePolicy::Scheduler).unwrap(), 1, Wait::Never).unwrap();
        }
        assert!(asked[0].load(SeqCst) > 1);
        assert_eq!(asked[1].load(SeqCst), 1);
        let lines: Vec<_> = logged.try_iter().collect();
        let is_right = |line: &str| line.contains("overlay refuses RWF_NOWAIT");
        assert!(matches!(&lines[..], [line] if is_right(line)), "{lines:?}");
    }
}

#[test]
fn a_delete_that_keeps_failing_is_logged_once_and_counted() {
    let rig = Rig::new(&["disk"], |call, path| {
        (call == Call::Remove && is_partition(path)).then_some(Fault::Error(Errno::ROFS))
    });
    let (lines, logged) = mpsc::channel();
    on_lines_about(rig.root.path(), move |line| lines.send(line).unwrap_or_default());
    drop(rig.write(ReleasePolicy::Scheduler).unwrap());
    for _ in 0..3 {
        assert_eq!((rig.files("disk").len(), rig.store.stats().undeleted_files), (1, 1));
    }
    let lines: Vec<_> = logged.try_iter().collect();
    assert!(matches!(&lines[..], [line] if line.contains("cannot delete")), "{lines:?}");
}

#[test]
fn a_partition_is_made_read_by_view_after_view_and_deleted_on_one_descriptor() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = calls.clone();
    let disk = spy(1, move |call, _| {
        log.lock().push(call);
        None
    });
    let rig = Rig::open(tempfile::tempdir().unwrap(), &["one", "other"], disk);
    rig.store.wait_for_cleanup();
    calls.lock().clear();

    let partition = rig.write(ReleasePolicy::Scheduler).unwrap();
    (0..3).for_each(|index| consume(&partition, index, Wait::Never).unwrap());
    partition.release("done");
    rig.store.wait_for_cleanup();

    let mut calls = calls.lock().clone();
    calls.dedup();
    assert_eq!(calls, [Call::Create, Call::Write, Call::ReadCached, Call::Remove, Call::Close]);
}

#[test]
fn the_file_that_has_been_idle_longest_is_closed_first() {
    let opened = Arc::new(AtomicUsize::new(0));
    let count = opened.clone();
    let disk = spy(2, move |call, _| {
        count.fetch_add((call == Call::Open).into(), SeqCst);
        None
    });
    let rig = Rig::open(tempfile::tempdir().unwrap(), &["disk"], disk);
    let write = || rig.write(ReleasePolicy::Scheduler).unwrap();
    let opens_to_read = |partition| {
        consume(partition, 0, Wait::ForDisk).unwrap();
        opened.swap(0, SeqCst)
    };
    let (first, second) = (write(), write());
    assert_eq!(opens_to_read(&first), 0);
    let third = write();
    assert_eq!([&first, &third, &second, &second].map(opens_to_read), [0, 0, 1, 0]);
}
