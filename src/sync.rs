//! The store's locks. They all come from here, so that loom checks the code that ships.

use std::time::Duration;

#[cfg(not(all(test, spillway_loom)))]
pub(crate) use parking_lot::{Mutex, MutexGuard};

#[cfg(all(test, spillway_loom))]
pub(crate) use loom::sync::MutexGuard;

#[cfg(all(test, spillway_loom))]
#[derive(Default)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

#[cfg(all(test, spillway_loom))]
impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

#[derive(Default)]
pub(crate) struct Condvar(
    #[cfg(not(all(test, spillway_loom)))] parking_lot::Condvar,
    #[cfg(all(test, spillway_loom))] loom::sync::Condvar,
);

impl Condvar {
    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }

    #[cfg(not(all(test, spillway_loom)))]
    pub(crate) fn wait<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Option<Duration>,
    ) -> MutexGuard<'a, T> {
        match timeout {
            Some(timeout) => drop(self.0.wait_for(&mut guard, timeout)),
            None => self.0.wait(&mut guard),
        }
        guard
    }

    #[cfg(all(test, spillway_loom))]
    pub(crate) fn wait<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        _: Option<Duration>,
    ) -> MutexGuard<'a, T> {
        self.0.wait(guard).unwrap()
    }
}

#[cfg(all(test, spillway_loom))]
use loom::thread;
#[cfg(not(all(test, spillway_loom)))]
use std::thread;

pub(crate) type ThreadId = thread::ThreadId;

pub(crate) fn thread_id() -> ThreadId {
    thread::current().id()
}
