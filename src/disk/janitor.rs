//! The queue of slow file work (delete, close, punch), which no caller should wait for.

use crate::error::contain_panic;
use crate::sync::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;

type Task = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Janitor {
    state: Mutex<State>,
    submitted: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    tasks: VecDeque<Task>,
    /// The thread that runs a task now. Tasks run one at a time, in order.
    runner: Option<crate::sync::ThreadId>,
    closed: bool,
}

impl Janitor {
    /// Queues a task. Once the janitor is closed, the caller runs it.
    pub(crate) fn submit(&self, task: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        if state.closed {
            drop(state);
            return contain_panic("a file task", task);
        }
        state.tasks.push_back(Box::new(task));
        drop(state);
        self.submitted.notify_one();
    }

    /// As `submit`, but inside a task it runs at once, and not behind all that is queued.
    pub(crate) fn submit_or_run(&self, task: impl FnOnce() + Send + 'static) {
        if self.is_running_here() { task() } else { self.submit(task) }
    }

    /// Whether this thread is inside a task.
    pub(crate) fn is_running_here(&self) -> bool {
        self.state.lock().runner == Some(crate::sync::thread_id())
    }

    /// Runs tasks until the janitor is closed.
    pub(crate) fn serve(&self) {
        let mut state = self.run_all(self.state.lock());
        while !state.closed {
            state = self.run_all(self.submitted.wait(state, None));
        }
    }

    /// Returns once nothing is queued or running, helping with the work meanwhile.
    pub(crate) fn drain(&self) {
        drop(self.run_all(self.state.lock()));
    }

    pub(crate) fn close(&self) {
        self.run_all(self.state.lock()).closed = true;
        self.submitted.notify_all();
    }

    fn run_all<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let this_thread = crate::sync::thread_id();
        loop {
            match state.runner {
                // A task has called back in, and cannot wait for itself.
                Some(runner) if runner == this_thread => return state,
                Some(_) => state = self.finished.wait(state, None),
                None => {
                    let Some(task) = state.tasks.pop_front() else { return state };
                    state.runner = Some(this_thread);
                    drop(state);
                    contain_panic("a file task", task);
                    state = self.state.lock();
                    state.runner = None;
                    self.finished.notify_all();
                }
            }
        }
    }
}
