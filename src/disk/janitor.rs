//! One directory's queue of slow file work (delete, close, punch), which no caller should wait for.

use crate::error::contain_panic;
use crate::sync::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The pause before failed work is tried again. It doubles for as long as some of it fails.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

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
    retries: Vec<Task>,
    /// When the retries are next due, if there are any.
    retry_at: Option<Instant>,
    last_pause: Duration,
}

impl State {
    fn next_pause(&self) -> Duration {
        (2 * self.last_pause).clamp(FIRST_PAUSE, LONGEST_PAUSE)
    }

    fn queue_retries(&mut self) {
        self.retry_at = None;
        self.tasks.extend(self.retries.drain(..));
    }
}

impl Janitor {
    /// Queues a task. Once the janitor is closed and idle, the caller runs it.
    pub(crate) fn submit(&self, task: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        if state.closed && state.runner.is_none() && state.tasks.is_empty() {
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

    /// Queues a task after a pause. Once the janitor is closed, the task is dropped.
    pub(crate) fn retry_later(&self, task: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        if !state.closed {
            state.retries.push(Box::new(task));
            let pause = state.next_pause();
            state.retry_at.get_or_insert(Instant::now() + pause);
        }
        drop(state);
        self.submitted.notify_one();
    }

    /// Whether this thread is inside a task.
    pub(crate) fn is_running_here(&self) -> bool {
        self.state.lock().runner == Some(crate::sync::thread_id())
    }

    /// Runs tasks until the janitor is closed.
    pub(crate) fn serve(&self) {
        let mut state = self.run_all(self.state.lock());
        while !state.closed {
            match state.retry_at.map(|at| at.saturating_duration_since(Instant::now())) {
                Some(Duration::ZERO) => {
                    state.last_pause = state.next_pause();
                    state.queue_retries();
                }
                Some(pause) => state = self.submitted.wait(state, Some(pause)),
                None => {
                    state.last_pause = Duration::ZERO;
                    state = self.submitted.wait(state, None);
                }
            }
            state = self.run_all(state);
        }
    }

    /// Returns once nothing is queued or running, helping with the work meanwhile.
    pub(crate) fn drain(&self) {
        drop(self.run_all(self.state.lock()));
    }

    /// As `drain`, and then what has failed gets one more try.
    pub(crate) fn drain_with_retries(&self) {
        let mut state = self.run_all(self.state.lock());
        state.queue_retries();
        drop(self.run_all(state));
    }

    /// As `drain`, but without helping, so that the caller can give up on a disk that hangs.
    pub(crate) fn wait_until_idle_or(&self, gives_up: impl Fn() -> bool) {
        let mut state = self.state.lock();
        while (state.runner.is_some() || !state.tasks.is_empty()) && !gives_up() {
            state = self.finished.wait(state, Some(FIRST_PAUSE));
        }
    }

    /// Makes `serve` return when it has run all that is queued, `last_task` and the retries.
    pub(crate) fn close_with(&self, last_task: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        state.tasks.push_back(Box::new(last_task));
        state.queue_retries();
        state.closed = true;
        drop(state);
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
