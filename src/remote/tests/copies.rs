//! Copies in a store that works: what they hold, what they cost, and how they share the disk.

use super::rig::{EVEN, Gate, Load, Output, Rig, Setup};
use crate::remote::Upload;
use crate::tests::spy::{Call, Fault, spy};
use crate::{ErrorKind, Wait};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use rustix::io::Errno;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

fn write_many(rig: &Rig, count: u64, load: Load) -> Vec<Arc<Output>> {
    (1..=count).map(|id| rig.write(id, load).unwrap()).collect()
}

#[test]
fn a_copy_reads_as_the_file_does_wherever_the_disk_runs_out() {
    let (mut overflowed, mut sorted) = (0, 0);
    for seed in 0..40 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let subpartitions = [1, 3, 40, 300, 20_000][seed as usize % 5];
        let records = rng.random_range(0..if seed % 8 == 0 { 25_000 } else { 5000 });
        let quota = rng.random_bool(0.7).then(|| rng.random_range(1..1 << 20));
        let rig = Rig::new(Setup {
            quota,
            key: Setup::default().key.filter(|_| seed % 3 > 0),
            ..Setup::default()
        });
        let outputs =
            [rig.write(seed + 1, Load { subpartitions, records, is_mixed: true, ..EVEN }).unwrap()];
        overflowed += u32::from(!outputs[0].is_on_disk());
        sorted += rig.objects().iter().filter(|path| path.contains("sorted")).count();
        for width in [1, rng.random_range(1..=subpartitions.min(50)), subpartitions.min(400)] {
            let start = rng.random_range(0..=subpartitions - width);
            rig.read(&outputs, start..start + width).unwrap();
        }
    }
    assert!(overflowed > 10 && sorted > 10, "{overflowed} overflowed, {sorted} sorted spans");
}

#[test]
fn a_disk_that_fills_up_or_fails_at_any_write_costs_nothing() {
    for (errno, good_calls) in [Errno::NOSPC, Errno::IO]
        .into_iter()
        .flat_map(|errno| (0..8).map(move |calls| (errno, calls)))
    {
        let left = Arc::new(AtomicUsize::new(usize::MAX));
        let own = left.clone();
        let disk = spy(8, move |call, _| {
            let writes = matches!(call, Call::Create | Call::Write);
            (writes && own.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err())
                .then_some(Fault::Error(errno))
        });
        let rig = Rig::new(Setup { disk: Some(disk), ..Setup::default() });
        left.store(good_calls, SeqCst);
        let outputs = [rig.write(1, Load { is_durable: false, ..EVEN }).unwrap()];
        rig.read(&outputs, 0..20).unwrap();
        rig.assert_nothing_held();
    }
}

#[test]
fn a_small_or_empty_partition_takes_one_request_each_way() {
    for records in [0, 1, 500] {
        let rig = Rig::new(Setup::default());
        let outputs = write_many(&rig, 20, Load { records, ..EVEN });
        assert_eq!(
            ["put", "get"].map(|kind| rig.world.count(kind)),
            [20, 1],
            "one get is the lease's"
        );
        (0..20).for_each(|index| rig.read(&outputs, index..index + 1).unwrap());
        assert_eq!(["put", "get", "list"].map(|kind| rig.world.count(kind)), [20, 21, 0]);
    }
}

#[test]
fn what_many_regions_hold_for_a_consumer_takes_one_request_and_no_other_bytes() {
    let rig = Rig::new(Setup { read_memory_bytes: 64 << 20, ..Setup::default() });
    let outputs = [rig.write(1, Load { records: 30_000, ..EVEN }).unwrap()];
    (0..20).for_each(|index| rig.read(&outputs, index..index + 1).unwrap());
    assert_eq!(rig.world.count("get"), 1 + 1 + 20);
    let counters = &rig.remote.counters;
    assert!(counters.bytes_read.get() < counters.bytes_written.get() * 101 / 100);
}

#[test]
fn each_upload_and_each_download_counts_its_own_requests() {
    let rig = Rig::new(Setup { read_memory_bytes: 64 << 20, ..Setup::default() });
    let outputs = write_many(&rig, 2, Load { records: 30_000, ..EVEN });
    let uploads = || outputs.iter().map(|output| Upload::of(&output.partition).unwrap());
    assert_eq!(uploads().map(Upload::requests).sum::<u64>(), rig.world.count("put") as u64);
    let stored: usize = rig.world.lock().sent.iter().map(|(_, bytes)| bytes.len()).sum();
    assert_eq!(uploads().map(Upload::copied_bytes).sum::<u64>(), stored as u64);
    // The second gate finds the copies open, and fetches its own ranges.
    for index in 0..2 {
        let before = rig.world.count("get");
        let mut gate = Gate::new(&rig, &outputs, index..index + 1, 0);
        rig.finish(&mut gate).unwrap();
        assert!(gate.download.requests() > 0);
        assert_eq!(gate.download.requests(), (rig.world.count("get") - before) as u64);
    }
}

#[test]
fn fetched_bytes_and_then_the_oldest_copied_files_make_way() {
    let rig = Rig::new(Setup {
        quota: Some(3_000_000),
        read_memory_bytes: 256 << 10,
        ..Setup::default()
    });
    let mut outputs = write_many(&rig, 2, EVEN);
    let mut gate = Gate::new(&rig, &outputs, 3..4, 0);
    let files = rig.store.stats().disk_bytes_in_use;
    while rig.store.stats().disk_bytes_in_use == files {
        assert!(!gate.poll().unwrap());
        crate::remote::objects::Clock::pause(&*rig.world);
    }
    outputs.push(rig.write(3, EVEN).unwrap());
    assert!(outputs[0].is_on_disk());
    rig.finish(&mut gate).unwrap();

    let mut view = outputs[0].partition.open_view(0..1, None).unwrap();
    outputs.push(rig.write(4, EVEN).unwrap());
    assert_eq!(Vec::from_iter(outputs.iter().map(|it| it.is_on_disk())), [false, true, true, true]);
    assert_eq!(view.read_record(Wait::ForDisk).unwrap_err().kind(), ErrorKind::Released);
    drop((outputs, gate, view));
    rig.assert_nothing_held();
}

#[test]
fn without_durability_only_what_does_not_fit_is_sent_and_its_release_deletes_it() {
    let rig = Rig::new(Setup { quota: Some(1_500_000), ..Setup::default() });
    let fits = rig.write(1, Load { is_durable: false, ..EVEN }).unwrap();
    assert_eq!(rig.world.lock().log, []);
    let overflows = [rig.write(2, Load { is_durable: false, ..EVEN }).unwrap()];
    rig.read(&overflows, 3..9).unwrap();
    assert_eq!(
        overflows[0].partition.open_view(0..1, None).unwrap_err().kind(),
        ErrorKind::NotFound
    );
    drop(overflows);
    rig.settle();
    assert_eq!(rig.objects(), [""; 0]);
    assert_eq!(rig.store.stats().disk_bytes_in_use, fits.partition.file().bytes());
}

#[test]
fn a_gate_asks_for_a_window_of_its_copies_however_many_it_has() {
    let rig = Rig::new(Setup::default());
    let outputs = write_many(&rig, 500, Load { records: 5, ..EVEN });
    let mut gate = Gate::new(&rig, &outputs, 0..1, 0);
    gate.poll().unwrap();
    assert_eq!(rig.remote.queue.len(), crate::remote::download::WINDOW_CHANNELS);
    rig.finish(&mut gate).unwrap();
}

#[test]
fn a_failure_names_every_copy_that_is_missing() {
    let rig = Rig::new(Setup::default());
    let outputs = write_many(&rig, 300, Load { records: 5, ..EVEN });
    for id in [2, 3, 299] {
        rig.world.lock().objects.remove(&format!("run/{id}/part-last")).unwrap();
    }
    let mut gate = Gate::new(&rig, &outputs, 0..1, 0);
    let failure = rig.finish(&mut gate).unwrap_err();
    assert_eq!(failure.to_string(), "cannot read the-run/2: there is no whole copy");
    assert_eq!(gate.download.failed_channels(), [1, 2, 298]);
}

#[test]
fn a_gate_never_waits_for_the_disk_that_keeps_a_copy() {
    let is_polling = Arc::new(std::sync::atomic::AtomicBool::new(false));
    let own = is_polling.clone();
    let disk = spy(8, move |call, _| {
        assert!(!own.load(SeqCst) || !matches!(call, Call::Open | Call::Read), "{call:?}");
        (call == Call::ReadCached).then_some(Fault::Error(Errno::AGAIN))
    });
    let rig =
        Rig::new(Setup { read_memory_bytes: 256 << 10, disk: Some(disk), ..Setup::default() });
    let outputs = write_many(&rig, 3, EVEN);
    let mut gate = Gate::new(&rig, &outputs, 3..5, 0);
    loop {
        is_polling.store(true, SeqCst);
        let is_done = gate.poll().unwrap();
        is_polling.store(false, SeqCst);
        if is_done {
            break;
        }
        crate::remote::objects::Clock::pause(&*rig.world);
    }
    assert_eq!(rig.world.count("get"), 1 + 3);
}

#[test]
fn a_gate_that_loses_its_blocks_at_any_point_is_woken_again() {
    let rig = Rig::new(Setup { read_memory_bytes: 256 << 10, ..Setup::default() });
    let load = Load { subpartitions: 1, records: 1000, ..EVEN };
    let outputs = write_many(&rig, 2, load);
    for buffers in 0..40 {
        let mut stalled = Gate::new(&rig, &outputs[..1], 0..1, 0);
        for _ in 0..buffers {
            stalled.poll().unwrap();
            rig.world.pass(Duration::from_millis(100));
        }
        rig.world.pass(Duration::from_secs(3));
        let memory =
            rig.remote.cache.take_all_memory(crate::remote::objects::Clock::now(&*rig.world));
        rig.finish(&mut stalled).unwrap();
        drop((memory, stalled));
        rig.settle();
    }
}
