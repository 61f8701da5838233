//! What a store that is down, silent or slow costs a task.

use super::rig::{EVEN, Gate, HOST_TIMEOUT, LEASE, Load, Rig, Setup};
use super::world::{DOWN, HANGING, Mood};
use crate::ErrorKind;
use crate::remote::hub::Timeouts;
use crate::remote::objects::Clock;
use crate::remote::queue::{Attempt, Fault, Lane, Priority, Request};
use crate::store::Role;
use crate::stream::{Input, Progress, Sender};
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn only_the_first_task_waits_and_all_copies_follow() {
    for (mood, has_seen_the_lease) in
        [DOWN, HANGING].into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let rig = Rig::new(Setup::default());
        let _first = has_seen_the_lease.then(|| rig.write(100, EVEN).unwrap());
        rig.world.lock().mood = mood;
        let outputs: Vec<_> = (1..10).map(|id| rig.write(id, EVEN).unwrap()).collect();
        assert!((15..17).contains(&rig.world.now().as_secs()), "{:?}", rig.world.now());
        let stored: u64 = outputs.iter().map(|output| output.partition.file().bytes()).sum();
        assert_eq!(rig.uncopied_bytes(), stored);

        let before = rig.world.lock().log.len();
        rig.world.pass(10 * MINUTE);
        assert!(rig.world.lock().log.len() - before < 250, "the store is pressed");
        assert!(outputs.iter().all(|output| !output.is_whole()));
        rig.world.lock().mood = Mood::default();
        rig.world.pass(Duration::from_secs(11));
        assert!(outputs.iter().all(|output| output.is_whole()));
        assert_eq!(rig.uncopied_bytes(), 0);
        rig.read(&outputs, 2..3).unwrap();
        assert!(rig.write(10, EVEN).unwrap().is_whole(), "tasks wait again");
    }
}

#[test]
fn a_file_without_a_whole_copy_is_neither_consumed_nor_dropped() {
    let rig = Rig::new(Setup { quota: Some(1_500_000), ..Setup::default() });
    rig.world.lock().mood = DOWN;
    let output = rig.write(1, Load { subpartitions: 1, ..EVEN }).unwrap();
    // Without RWF_NOWAIT, every read of a sender needs this thread.
    let reader = rig.store.worker(Role::Io);
    std::thread::spawn(|| reader.run());
    let consume = || {
        let (partition, mut spent) = (Some(output.partition.clone()), Vec::new());
        let mut sender = Sender::new(None, 1);
        sender.add(Input { channel: 0, partition, tag: 1, subpartitions: 0..1, consumes: true });
        let mut buffer = vec![0; 2 << 20];
        while matches!(sender.fill(&mut buffer, &mut spent).unwrap().1, Progress::Pending) {
            std::thread::yield_now();
        }
        sender.confirm(1, &mut spent);
        drop(spent);
        rig.store.stats().released_by_consumption
    };
    assert_eq!(consume(), 0);
    assert!(rig.write(2, EVEN).is_err() && output.is_on_disk());

    rig.world.lock().mood = Mood::default();
    rig.world.pass(MINUTE);
    assert_eq!(consume(), 1);
    rig.read(&[output], 0..1).unwrap();
}

#[test]
fn with_a_full_disk_a_task_waits_as_long_as_a_host_may_be_silent_and_names_both() {
    for (mood, is_durable) in [(DOWN, true), (HANGING, false)] {
        let rig = Rig::new(Setup { quota: Some(300_000), ..Setup::default() });
        rig.world.lock().mood = mood;
        let failure = rig.write(1, Load { is_durable, ..EVEN }).err().unwrap();
        assert_eq!(
            (failure.kind(), rig.world.now().as_secs()),
            (ErrorKind::Io, HOST_TIMEOUT.as_secs())
        );
        let of_the_store = if mood.hangs { "has not answered" } else { "503" };
        for part in ["its quota is 300000", "the-run", of_the_store] {
            assert!(failure.to_string().contains(part), "{failure}");
        }
    }
}

#[test]
fn a_task_with_a_full_disk_goes_on_if_room_or_the_store_comes_back_in_time() {
    for is_the_store in [true, false] {
        let rig = Rig::new(Setup { quota: Some(1_200_000), ..Setup::default() });
        let load = Load { is_durable: false, ..EVEN };
        let (other, world) = (rig.write(1, load).unwrap(), rig.world.clone());
        rig.world.lock().mood = DOWN;
        *rig.world.meanwhile.lock() =
            Some(std::sync::Arc::new(move || match world.now().as_secs() {
                ..30 => {}
                _ if is_the_store => world.lock().mood = Mood::default(),
                _ => other.partition.release("its consumers have finished"),
            }));
        assert_eq!(rig.write(2, load).unwrap().is_on_disk(), !is_the_store);
    }
}

#[test]
fn while_the_store_is_down_a_job_gets_the_room_that_is_otherwise_left_to_others() {
    for is_down in [true, false] {
        let rig = Rig::new(Setup::default());
        crate::disk::FREE_BYTES.set(Some(1 << 20));
        rig.world.lock().mood = if is_down { DOWN } else { Mood::default() };
        for id in 1..4 {
            assert_eq!(
                rig.write(id, Load { is_durable: false, ..EVEN }).unwrap().is_on_disk(),
                is_down
            );
        }
    }
}

#[test]
fn a_store_that_throttles_slows_tasks_and_fails_nothing() {
    let rig = Rig::new(Setup::default());
    rig.world.lock().mood = Mood { rate: Some(2), ..Mood::default() };
    let outputs: Vec<_> =
        (1..400).map(|id| rig.write(id, Load { records: 9, ..EVEN }).unwrap()).collect();
    assert!(outputs.iter().all(|output| output.is_whole()));
    let start = rig.world.now();
    rig.read(&outputs, 0..1).unwrap();
    assert!(rig.world.now() - start > 2 * HOST_TIMEOUT, "no reader's deadline was at stake");
    let (gets, seconds) = (rig.world.count("get") as u64, (rig.world.now() - start).as_secs());
    assert!(gets < 8 * seconds, "{gets} gets in {seconds} s");
}

#[test]
fn a_reader_outlasts_a_short_outage_and_gives_all_copies_up_in_a_long_one() {
    for (mood, seconds) in [(DOWN, 90), (HANGING, 90), (DOWN, 110), (HANGING, 110)] {
        let rig = Rig::new(Setup::default());
        let outputs: Vec<_> = (1..4).map(|id| rig.write(id, EVEN).unwrap()).collect();
        let mut gate = Gate::new(&rig, &outputs, 0..1, 0);
        rig.world.lock().mood = mood;
        gate.poll().unwrap();
        rig.world.pass(Duration::from_secs(seconds));
        rig.world.lock().mood = Mood::default();
        assert_eq!(rig.finish(&mut gate).is_ok(), seconds < 2 * HOST_TIMEOUT.as_secs());
        assert_eq!(gate.download.failed_channels().len(), if seconds > 100 { 3 } else { 0 });
    }
}

#[test]
fn nothing_is_written_to_a_folder_without_the_lease() {
    let rig = Rig::new(Setup::default());
    rig.world.lock().objects.clear();
    let output = rig.write(1, EVEN).unwrap();
    rig.world.pass(MINUTE);
    assert_eq!((rig.world.count("put"), rig.uncopied_bytes() > 0), (0, true));

    rig.world.lock().objects.insert(LEASE.into(), vec![1]);
    rig.world.pass(Duration::from_secs(6));
    assert!(output.is_whole());
}

#[test]
fn a_delete_comes_after_the_last_write() {
    let rig = Rig::new(Setup::default());
    let mut producer = rig.start(1, EVEN);
    let (partition, world) = (producer.output.partition.clone(), rig.world.clone());
    *rig.world.meanwhile.lock() = Some(std::sync::Arc::new(move || {
        if world.count("put") > 0 {
            partition.release("its job was cancelled");
        }
    }));
    assert_eq!(producer.write(usize::MAX).unwrap_err().kind(), ErrorKind::Released);
    rig.settle();
    assert_eq!((rig.world.count("put"), rig.objects()), (1, vec![]));
}

#[test]
fn reads_that_hang_on_every_thread_hold_up_no_writer() {
    let rig = Rig::new(Setup::default());
    let outputs: Vec<_> =
        (1..30).map(|id| rig.write(id, Load { records: 9, ..EVEN }).unwrap()).collect();
    let (mut gate, start) = (Gate::new(&rig, &outputs, 0..1, 0), rig.world.now());
    rig.world.lock().mood = HANGING;
    gate.poll().unwrap();
    rig.world.pause();
    assert!(!rig.write(30, EVEN).unwrap().is_whole());
    assert!(rig.world.now() - start < Duration::from_secs(17));
}

#[test]
fn an_object_that_always_breaks_off_at_one_place_is_given_up() {
    let rig = Rig::new(Setup::default());
    let outputs = [rig.write(1, Load { subpartitions: 1, ..EVEN }).unwrap()];
    rig.world.lock().breaks_at = Some(300_000);
    // Ticks then fall inside attempts, and see their first bytes come.
    let remote = rig.remote.clone();
    *rig.world.meanwhile.lock() = Some(std::sync::Arc::new(move || remote.tick()));
    assert_eq!(rig.read(&outputs, 0..1).unwrap_err().kind(), ErrorKind::Io);
    assert!(rig.world.now() < 3 * HOST_TIMEOUT);
}

#[test]
fn a_reader_whose_late_copied_file_makes_way_is_sent_to_the_copy() {
    let rig = Rig::new(Setup { quota: Some(1_200_000), ..Setup::default() });
    let output = rig.write(1, EVEN).unwrap();
    let (calls, called) = std::sync::mpsc::channel();
    let listener = std::sync::Arc::new(move || calls.send(()).unwrap_or_default());
    let (mut sender, partition) = (Sender::new(Some(listener), 1), Some(output.partition.clone()));
    sender.add(Input { channel: 0, partition, tag: 1, subpartitions: 0..1, consumes: false });
    rig.write(2, EVEN).unwrap();
    let mut buffer = [0; 8 << 10];
    assert!(!output.is_on_disk());
    let worker = rig.store.worker(crate::store::Role::Io);
    std::thread::spawn(|| worker.run());
    while sender.fill(&mut buffer, &mut Vec::new()).unwrap().0 == 0 {
        called.recv_timeout(Duration::from_secs(60)).unwrap();
    }
    assert_eq!(buffer[4], 8, "the kind of entry that says so");
}

/// Asks nothing of the store, and so counts as its answer.
struct Trifle(Lane);

impl Request for Trifle {
    fn lane(&self) -> Lane {
        self.0
    }

    fn priority(&self) -> Option<Priority> {
        Some(Priority::Awaited)
    }

    fn patience(&self, _: &Timeouts) -> Option<Duration> {
        None
    }

    fn run(&self, _: &Attempt<'_>) -> Result<(), Fault> {
        Ok(())
    }

    fn fail(&self, _: crate::Error) {}
}

#[test]
fn requests_that_hang_leave_a_thread_for_writes_and_one_for_the_disk() {
    let rig = Rig::new(Setup::default());
    let queue = &rig.remote.queue;
    let started = [Lane::Read, Lane::Delete, Lane::Write, Lane::Disk].map(|lane| {
        (0..20).for_each(|_| queue.submit(Trifle(lane)));
        std::iter::from_fn(|| queue.next()).count()
    });
    assert_eq!(started[..3], [super::world::THREADS - 2, 0, 1]);
    assert!(started[3] > 0);
}

#[test]
fn a_gate_whose_copies_are_all_refused_fails_after_two_timeouts_though_others_are_served() {
    let rig = Rig::new(Setup::default());
    let outputs: Vec<_> =
        (1..30).map(|id| rig.write(id, Load { records: 9, ..EVEN }).unwrap()).collect();
    let (remote, start) = (rig.remote.clone(), rig.world.now());
    rig.world.lock().mood = DOWN;
    let (world, next) = (rig.world.clone(), parking_lot::Mutex::new(start));
    *rig.world.meanwhile.lock() = Some(std::sync::Arc::new(move || {
        if world.now() >= *next.lock() {
            *next.lock() += Duration::from_secs(1);
            remote.queue.submit(Trifle(Lane::Read));
        }
    }));
    let mut gate = Gate::new(&rig, &outputs, 0..1, 0);
    assert_eq!(rig.finish(&mut gate).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(gate.download.failed_channels().len(), outputs.len());
    assert!(rig.world.now() - start < 5 * HOST_TIMEOUT);
}
