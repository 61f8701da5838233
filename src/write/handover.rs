//! Work that another thread may do, and that its owner takes back without ever waiting.
//!
//! The other thread runs only while a core is idle, so it can stop for long at any point. Its owner
//! then does the work again, and the late result is dropped.

use crate::sync::Mutex;

pub(crate) struct Handover<Input, Output> {
    pub(crate) input: Input,
    state: Mutex<State<Output>>,
}

enum State<Output> {
    /// With the place for the result.
    Offered(Output),
    Done(Output),
    /// A helper is at work, or the owner has taken it back.
    Taken,
}

impl<Input, Output> Handover<Input, Output> {
    pub(crate) fn new(input: Input, blank: Output) -> Self {
        Self { input, state: Mutex::new(State::Offered(blank)) }
    }

    /// Does the work, unless somebody else has begun it.
    pub(crate) fn help(&self, work: impl FnOnce(&Input, &mut Output)) {
        // Nobody ever waits for this lock, so unlocking it has nobody to wake.
        let Some(mut state) = self.state.try_lock() else { return };
        let mut output = match std::mem::replace(&mut *state, State::Taken) {
            State::Offered(blank) => blank,
            other => return *state = other,
        };
        drop(state);
        work(&self.input, &mut output);
        if let Some(mut state) = self.state.try_lock() {
            *state = State::Done(output);
        }
    }

    /// The whole result, or the blank if nobody has begun, or `None` if a helper is at work.
    pub(crate) fn take_back(&self) -> Option<Output> {
        match std::mem::replace(&mut *self.state.try_lock()?, State::Taken) {
            State::Offered(output) | State::Done(output) => Some(output),
            State::Taken => None,
        }
    }
}
