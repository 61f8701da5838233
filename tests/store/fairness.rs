//! Slow views cannot keep the read memory from a quick one, and still get their own data.

use crate::support::*;
use spillway::{Chunk, PartitionOptions, ReadMode, Target, Wait};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

const SLOW_VIEWS: u32 = 300;
const QUICK_FRAMES: usize = 1_000;

/// How many rounds the slow views have made, each taking a frame every `pause`, by the time that a
/// quick one has read all of its own.
fn slow_rounds_during_a_quick_read(pause: Duration) -> usize {
    // In this mode, every read needs read memory.
    let fixture = Fixture::with(ReadMode::Mmap, |options| options.read_memory_bytes = 4 * MIB);
    let (partition, mut writer) = fixture.store.create_partition(PartitionOptions::new(2)).unwrap();
    let record = noise(0, 32 * KIB);
    for index in [0, 1].repeat(QUICK_FRAMES) {
        writer.write(Target::Subpartition(index), &record).unwrap();
    }
    writer.finish().unwrap();
    let (rounds, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        let slow = scope.spawn(|| {
            let open = |_| (partition.open_view(0..1, None).unwrap(), false);
            let mut views: Vec<_> = (0..SLOW_VIEWS).map(open).collect();
            let mut buffer = vec![0; 32 * KIB];
            while !is_done.load(SeqCst) || views.iter().any(|(_, has_read)| !has_read) {
                for (view, has_read) in &mut views {
                    *has_read |=
                        view.read_frames(&mut buffer, Wait::Never).unwrap() != Chunk::Pending;
                }
                assert!(rounds.fetch_add(1, SeqCst) < QUICK_FRAMES / 5, "a view is starved");
                thread::sleep(pause);
            }
        });
        assert!(soon(|| rounds.load(SeqCst) >= 4));

        let (bell, mut buffer) = (Bell::default(), vec![0; 32 * KIB]);
        let mut quick = partition.open_view(1..2, bell.listener()).unwrap();
        let before = rounds.load(SeqCst);
        let taken = || rounds.load(SeqCst) - before;
        while taken() < QUICK_FRAMES / 10 && !slow.is_finished() {
            match quick.read_frames(&mut buffer, Wait::Never).unwrap() {
                Chunk::Pending => bell.wait(),
                Chunk::End => break,
                _ => {}
            }
        }
        is_done.store(true, SeqCst);
        taken()
    })
}

/// Counted in the slow views' own rounds, so that a busy machine slows both sides. A view that
/// has to queue with them gets a frame in every other round.
#[test]
fn a_quick_view_is_not_held_to_the_pace_of_slow_ones_that_want_all_read_memory() {
    // Below and above the time after which a window counts as idle.
    for pause in [30, 150].map(Duration::from_millis) {
        let rounds = slow_rounds_during_a_quick_read(pause);
        println!("{QUICK_FRAMES} frames in {rounds} rounds of {pause:?}");
        assert!(rounds < QUICK_FRAMES / 10);
    }
}
