//! Holds the next call of one kind inside the disk.

use super::rig::{PATIENCE, Rig};
use super::spy::{Call, MISS};
use parking_lot::Mutex;
use std::sync::{Arc, mpsc};
use std::thread;

#[derive(Default)]
pub(super) struct Trap(Mutex<Option<(Call, mpsc::SyncSender<()>)>>);

impl Trap {
    pub(super) fn rig(self: &Arc<Self>) -> Rig {
        let trap = self.clone();
        Rig::new(&["disk"], move |call, _| {
            trap.spring(call);
            (call == Call::ReadCached).then_some(MISS)
        })
    }

    /// For a disk's hook.
    pub(super) fn spring(&self, call: Call) {
        let sprung = self.0.lock().take_if(|(awaited, _)| *awaited == call);
        if let Some((_, meeting)) = sprung {
            meeting.send(()).and_then(|()| meeting.send(())).unwrap_or_default();
        }
    }

    /// Starts `stuck`, and runs `meanwhile` to its end while the call is held.
    pub(super) fn hold<T: Send>(
        &self,
        call: Call,
        stuck: impl FnOnce() -> T + Send,
        meanwhile: impl FnOnce() + Send,
    ) -> T {
        thread::scope(|scope| {
            let (meeting, met) = mpsc::sync_channel(0);
            *self.0.lock() = Some((call, meeting));
            let stuck = scope.spawn(stuck);
            met.recv_timeout(PATIENCE).expect("the call");
            let (done, is_done) = mpsc::channel();
            scope.spawn(move || {
                meanwhile();
                done.send(()).unwrap();
            });
            is_done.recv_timeout(PATIENCE).expect("no wait for the disk");
            drop(met);
            stuck.join().unwrap()
        })
    }
}
