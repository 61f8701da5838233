//! Work that waits for the janitor costs nobody else a descriptor, disk space or a deadlock.

use super::logs::on_lines_about;
use super::rig::{PATIENCE, Rig, consume};
use super::spy::{Call, Fault, is_partition};
use super::trap::Trap;
use crate::{ReleasePolicy, Wait};
use rustix::io::Errno;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

#[test]
fn a_backlog_of_holes_to_punch_takes_only_a_few_descriptors() {
    const PARTITIONS: usize = 20;
    let trap = Arc::<Trap>::default();
    let (open, open_at_last_punch) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let (hook_trap, noted) = (trap.clone(), open_at_last_punch.clone());
    let rig = Rig::new(&["disk"], move |call, _| {
        hook_trap.spring(call);
        match call {
            Call::Create | Call::Open => open.fetch_add(1, SeqCst),
            Call::Close => open.fetch_sub(1, SeqCst),
            Call::Punch => noted.swap(open.load(SeqCst), SeqCst),
            _ => 0,
        };
        None
    });
    let partitions = [(); PARTITIONS].map(|()| rig.write(ReleasePolicy::Incremental).unwrap());
    let slow_to_delete = rig.write(ReleasePolicy::Scheduler).unwrap();
    rig.store.wait_for_cleanup();

    trap.hold(
        Call::Remove,
        || slow_to_delete.release("done"),
        || partitions.iter().for_each(|partition| consume(partition, 1, Wait::ForDisk).unwrap()),
    );
    rig.store.wait_for_cleanup();

    // By the last punch, the readers' own descriptors have had their turn.
    let open = open_at_last_punch.load(SeqCst);
    assert!((1..=2).contains(&open), "{open} files were open");
}

#[test]
fn a_writer_that_finds_no_space_waits_for_released_files_to_go() {
    for refused in [Call::Create, Call::Write] {
        for number in [Errno::NOSPC, Errno::DQUOT] {
            let is_full = Arc::new(AtomicBool::new(false));
            let (switch, refusals) = (is_full.clone(), Arc::new(AtomicUsize::new(0)));
            let rig = Rig::new(&["disk"], move |call, path| {
                if call == Call::Remove && is_partition(path) {
                    // The space comes back only once the writer has been refused.
                    let start = Instant::now();
                    while refusals.load(SeqCst) == 0 && start.elapsed() < PATIENCE {
                        thread::sleep(Duration::from_millis(1));
                    }
                    switch.store(false, SeqCst);
                }
                let is_refused = call == refused && switch.load(SeqCst);
                refusals.fetch_add(is_refused.into(), SeqCst);
                is_refused.then_some(Fault::Error(number))
            });
            let released = rig.write(ReleasePolicy::Scheduler).unwrap();
            is_full.store(true, SeqCst);
            released.release("done");

            let written = rig.write(ReleasePolicy::Scheduler);

            consume(&written.expect("the space to come back"), 1, Wait::ForDisk).unwrap();
        }
    }
}

#[test]
fn a_log_line_of_a_file_task_may_close_the_store_from_any_thread() {
    let rig = Arc::new(Rig::new(&["disk"], |call, path| {
        (call == Call::Remove && is_partition(path)).then_some(Fault::Error(Errno::IO))
    }));
    let (closed, close_returns) = mpsc::channel();
    let (closing, helper) = (Arc::downgrade(&rig), "helps the janitor");
    on_lines_about(rig.root.path(), move |_| {
        if thread::current().name() == Some(helper) {
            // Lets the janitor's own thread wake up, and wait for this task.
            thread::sleep(Duration::from_millis(50));
            closing.upgrade().inspect(|rig| rig.store.close());
            closed.send(()).unwrap_or_default();
        }
    });

    // Sooner or later, this thread gets to a task before the janitor's own.
    let (done, is_done) = mpsc::channel();
    let help = move || {
        while close_returns.try_recv().is_err() {
            rig.write(ReleasePolicy::Scheduler).unwrap().release("done");
            rig.store.wait_for_cleanup();
        }
        done.send(()).unwrap();
    };
    thread::Builder::new().name(helper.into()).spawn(help).unwrap();

    is_done.recv_timeout(PATIENCE).expect("the close to return");
}
