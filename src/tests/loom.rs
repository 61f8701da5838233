//! Races of the scheduler's release, in every order, on the real store and real files.
//!
//! Every model ends by checking that the callback fired at most once and only if consumption won,
//! and that each file was closed and deleted exactly once. A reader that is left asleep is a
//! deadlock, which loom reports.

use super::spy::{Call, MISS, spy};
use crate::store::Role;
use crate::sync::{Condvar, Mutex};
use crate::{
    Chunk, Codec, ErrorKind, Listener, Partition, PartitionOptions, PartitionState, ReleasePolicy,
    Result, Store, StoreOptions, Target, View, Wait, Writer,
};
use loom::thread::{Builder, JoinHandle};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const FRAME_BYTES: usize = 1 << 10;
/// How often a schedule may switch away from a thread that could go on, unless
/// `LOOM_MAX_PREEMPTIONS` says otherwise.
const PREEMPTIONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Disk(Call),
    ReleaseReturned,
    CalledBack,
}

struct World {
    store: Store,
    partition: Partition,
    history: Arc<Mutex<Vec<Step>>>,
    root: PathBuf,
}

#[derive(Default)]
struct Bell {
    has_rung: Mutex<bool>,
    rung: Condvar,
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(1 << 15).spawn(work).unwrap()
}

/// Runs `race` in every order, on a new partition of two subpartitions. What it returns stays
/// alive during the checks, since a stalled view or writer must not pin the file.
fn model<T: 'static>(policy: ReleasePolicy, race: fn(&Arc<World>, Writer) -> T) {
    model_keeping(0, policy, race);
}

fn model_keeping<T: 'static>(
    max_idle_files: usize,
    policy: ReleasePolicy,
    race: fn(&Arc<World>, Writer) -> T,
) {
    let root = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let (path, schedules) = (root.path().to_owned(), Arc::new(AtomicU64::new(0)));
    let count = schedules.clone();
    let mut builder = loom::model::Builder::new();
    builder.max_branches = 10_000;
    builder.preemption_bound.get_or_insert(PREEMPTIONS);
    builder.check(move || {
        count.fetch_add(1, SeqCst);
        let path = path.clone();
        // The model's own thread has too small a stack.
        let run = move || {
            let (world, writer) = World::new(&path, policy, max_idle_files);
            let _stalled = race(&world, writer);
            world.check();
        };
        spawn(run).join().unwrap();
    });
    println!("{} schedules", schedules.load(SeqCst));
}

impl World {
    fn new(root: &Path, policy: ReleasePolicy, max_idle_files: usize) -> (Arc<Self>, Writer) {
        let history = Arc::new(Mutex::new(Vec::new()));
        let (calls, callbacks) = (history.clone(), history.clone());
        let disk = spy(max_idle_files, move |call, _| {
            calls.lock().push(Step::Disk(call));
            (call == Call::ReadCached).then_some(MISS)
        });
        let mut options = StoreOptions::new([root]);
        options.codec = Codec::None;
        options.frame_bytes = FRAME_BYTES;
        options.read_memory_bytes = 8 * FRAME_BYTES;
        let store = Store::open_without_threads(disk, &options).unwrap();
        // The store has tried out its directory, which is no part of any race.
        store.wait_for_cleanup();
        history.lock().clear();
        let options = PartitionOptions::new(2).release_policy(policy);
        let options = options.on_consumed(move || callbacks.lock().push(Step::CalledBack));
        let (partition, writer) = store.create_partition(options).unwrap();
        (Arc::new(Self { store, partition, history, root: root.into() }), writer)
    }

    /// One record for each subpartition.
    fn finish(&self, mut writer: Writer) {
        for index in 0..2 {
            writer.write(Target::Subpartition(index), b"record").unwrap();
        }
        writer.finish().unwrap();
        self.store.wait_for_cleanup();
    }

    fn view_at_its_end(&self, index: u32) -> View {
        let mut view = self.partition.open_view(index..index + 1, None).unwrap();
        read_to_end(&mut view, None).unwrap();
        view
    }

    fn view_with_bell(&self) -> Result<(View, Arc<Bell>)> {
        let bell = Arc::new(Bell::default());
        let own = bell.clone();
        let listener: Listener = Arc::new(move || {
            *own.has_rung.lock() = true;
            own.rung.notify_one();
        });
        Ok((self.partition.open_view(0..1, Some(listener))?, bell))
    }

    /// The scheduler's release, and then the janitor's work, beside `other`.
    fn release_during<T>(self: &Arc<Self>, other: impl FnOnce() -> T) -> T {
        let world = self.clone();
        let scheduler = spawn(move || {
            world.partition.release("cancelled");
            world.history.lock().push(Step::ReleaseReturned);
            world.store.wait_for_cleanup();
        });
        let result = other();
        scheduler.join().unwrap();
        result
    }

    fn worker(&self, role: Role) -> JoinHandle<()> {
        let worker = self.store.worker(role);
        spawn(|| worker.run())
    }

    fn check(&self) {
        self.store.wait_for_cleanup();
        let (history, stats) = (self.history.lock().clone(), self.store.stats());
        let count = |step| history.iter().filter(|&&other| other == step).count() as u64;

        let consumption_won = u64::from(self.partition.state() == PartitionState::Consumed);
        assert_eq!(count(Step::CalledBack), consumption_won, "calls of the callback");
        let winners = (stats.released_by_consumption, stats.released_by_scheduler);
        assert_eq!(winners, (consumption_won, 1 - consumption_won), "winners");

        // The store's close takes a file that was being made along with the folder.
        let [made, removed] = [Call::Create, Call::Remove].map(|call| count(Step::Disk(call)));
        let folders: Vec<_> = self.root.read_dir().unwrap().flatten().collect();
        assert!(removed == made || (removed < made && folders.is_empty()), "deletions");
        assert!(folders.iter().all(|folder| folder.path().read_dir().unwrap().count() == 0));
        assert_eq!(stats.open_files, 0, "files left open");
        let closed = count(Step::Disk(Call::Close));
        assert!((removed..=made + count(Step::Disk(Call::Open))).contains(&closed), "closes");

        let held = [stats.live_partitions, stats.live_views, stats.disk_bytes_in_use];
        assert_eq!((held, stats.read_memory_bytes), ([0; 3], 0));
    }
}

/// Waits for the disk, or else for the bell. The end must not come before the record.
fn read_to_end(view: &mut View, bell: Option<&Bell>) -> Result<()> {
    let (wait, mut has_record) = (bell.map_or(Wait::ForDisk, |_| Wait::Never), false);
    loop {
        match view.read_frames(&mut [0; FRAME_BYTES], wait)? {
            Chunk::Frames(_) => has_record = true,
            Chunk::Event(_) => unreachable!(),
            Chunk::End if has_record => return Ok(()),
            Chunk::End => panic!("an end without the data"),
            Chunk::Pending => {
                let bell = bell.unwrap();
                let mut has_rung = bell.has_rung.lock();
                while !std::mem::take(&mut *has_rung) {
                    has_rung = bell.rung.wait(has_rung, None);
                }
            }
        }
    }
}

fn assert_done_or_released<T>(result: &Result<T>) {
    if let Err(error) = result {
        assert_eq!(error.kind(), ErrorKind::Released, "{error}");
    }
}

#[test]
fn release_against_a_write_that_makes_the_file() {
    model(ReleasePolicy::Consumed, |world, mut writer| {
        assert_done_or_released(&world.release_during(|| writer.write_event(b"event")));
        writer
    });
}

#[test]
fn release_against_finish() {
    model(ReleasePolicy::Consumed, |world, mut writer| {
        writer.write(Target::Subpartition(0), b"record").unwrap();
        assert_done_or_released(&world.release_during(|| writer.finish()));
        assert_eq!(world.partition.state(), PartitionState::Released);
        writer
    });
}

#[test]
fn release_against_a_new_view_that_sleeps_on_a_disk_that_never_answers() {
    model(ReleasePolicy::Scheduler, |world, writer| {
        world.finish(writer);
        let (result, view) = world.release_during(|| match world.view_with_bell() {
            Ok((mut view, bell)) => (read_to_end(&mut view, Some(&bell)), Some(view)),
            Err(error) => (Err(error), None),
        });
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Released);
        view
    });
}

#[test]
fn release_against_a_read_that_waits_for_the_disk() {
    model(ReleasePolicy::Consumed, |world, writer| {
        world.finish(writer);
        let mut view = world.partition.open_view(0..1, None).unwrap();
        assert_done_or_released(&world.release_during(|| read_to_end(&mut view, None)));
        view
    });
}

#[test]
fn release_against_a_view_that_takes_an_idle_file_and_leaves_it_idle_again() {
    model_keeping(1, ReleasePolicy::Scheduler, |world, writer| {
        world.finish(writer);
        let read = || read_to_end(&mut world.partition.open_view(0..1, None)?, None);
        assert_done_or_released(&world.release_during(read));
        assert!(!world.history.lock().contains(&Step::Disk(Call::Open)));
    });
}

#[test]
fn release_against_the_read_that_finds_the_end() {
    for peeks in [false, true] {
        model(ReleasePolicy::Consumed, if peeks { find_end::<true> } else { find_end::<false> });
    }
}

fn find_end<const PEEKS: bool>(world: &Arc<World>, mut writer: Writer) -> View {
    // The view has to read the directory to learn that nothing in it is its own.
    writer.write(Target::Subpartition(1), b"record").and_then(|()| writer.finish()).unwrap();
    world.partition.forget_directory();
    let mut view = world.partition.open_view(0..1, None).unwrap();
    let result = world.release_during(|| match PEEKS {
        true => view.peek(Wait::ForDisk).map(drop),
        false => view.read_frames(&mut [], Wait::ForDisk).map(drop),
    });
    assert_done_or_released(&result);
    let history = world.history.lock().clone();
    let mut afterwards = history.into_iter().skip_while(|&step| step != Step::ReleaseReturned);
    let read_after_the_release = afterwards.any(|step| step == Step::Disk(Call::Read));
    assert!(!(result.is_ok() && read_after_the_release), "a released view reported a normal end");
    view
}

#[test]
fn release_against_read_ahead() {
    model(ReleasePolicy::Scheduler, |world, writer| {
        world.finish(writer);
        // With the file open, one round of read-ahead is enough.
        let other = world.view_at_its_end(1);
        let (mut view, bell) = world.view_with_bell().unwrap();
        let io = world.worker(Role::Io);
        assert_done_or_released(&world.release_during(|| read_to_end(&mut view, Some(&bell))));
        world.store.close();
        io.join().unwrap();
        (view, other)
    });
}

#[test]
fn read_ahead_alone_wakes_its_reader() {
    model(ReleasePolicy::Scheduler, |world, writer| {
        world.finish(writer);
        let (mut view, bell) = world.view_with_bell().unwrap();
        let io = world.worker(Role::Io);
        read_to_end(&mut view, Some(&bell)).unwrap();
        world.store.close();
        io.join().unwrap();
        view
    });
}

#[test]
fn release_against_a_close_that_frees_a_subpartition() {
    model(ReleasePolicy::Incremental, |world, writer| {
        world.finish(writer);
        let view = world.view_at_its_end(0);
        world.release_during(|| {
            drop(view);
            world.store.wait_for_cleanup();
        });
    });
}

#[test]
fn release_against_the_last_consumption_by_two_views() {
    model(ReleasePolicy::Consumed, |world, writer| {
        world.finish(writer);
        let [first, second] = [0, 1].map(|index| world.view_at_its_end(index));
        let consumer = spawn(|| drop(first));
        world.release_during(|| drop(second));
        consumer.join().unwrap();
    });
}

#[test]
fn a_new_view_against_the_last_consumption_gets_all_or_nothing() {
    for policy in [ReleasePolicy::Consumed, ReleasePolicy::Incremental] {
        model(policy, |world, writer| {
            world.finish(writer);
            let views = [0, 1].map(|index| world.view_at_its_end(index));
            let own = world.clone();
            let consumer = spawn(move || {
                drop(views);
                own.store.wait_for_cleanup();
            });
            match world.partition.open_view(0..1, None) {
                Ok(mut late) => read_to_end(&mut late, None).unwrap(),
                Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound),
            }
            consumer.join().unwrap();
            assert_eq!(world.partition.state(), PartitionState::Consumed);
        });
    }
}

#[test]
fn release_against_the_stores_close_and_its_janitor() {
    model(ReleasePolicy::Consumed, |world, writer| {
        world.finish(writer);
        let view = world.view_at_its_end(0);
        let janitor = world.worker(Role::Janitor);
        world.release_during(|| world.store.close());
        janitor.join().unwrap();
        view
    });
}

#[test]
fn the_stores_close_against_a_write_that_makes_the_file() {
    model(ReleasePolicy::Scheduler, |world, mut writer| {
        let own = world.clone();
        let closer = spawn(move || own.store.close());
        assert_done_or_released(&writer.write_event(b"event"));
        closer.join().unwrap();
        assert_eq!(world.root.read_dir().unwrap().count(), 0);
        writer
    });
}

/// A writer gets a blank or a whole result, at most one helper works, and nobody waits.
#[test]
fn a_batch_is_taken_back_while_two_helpers_reach_for_it() {
    loom::model(|| {
        let job = Arc::new(crate::write::Handover::new([1, 2], Vec::new()));
        let helps = Arc::new(AtomicU64::new(0));
        let helpers = [(); 2].map(|()| {
            let (job, helps) = (job.clone(), helps.clone());
            spawn(move || {
                job.help(|input, output| {
                    helps.fetch_add(1, SeqCst);
                    for &item in input {
                        output.push(item);
                        loom::thread::yield_now();
                    }
                });
            })
        });
        let taken = job.take_back();
        helpers.into_iter().for_each(|helper| helper.join().unwrap());
        match taken {
            Some(output) if output.is_empty() => assert_eq!(helps.load(SeqCst), 0),
            Some(output) => assert_eq!((&output[..], helps.load(SeqCst)), (&[1, 2][..], 1)),
            None => assert_eq!(helps.load(SeqCst), 1),
        }
    });
}
