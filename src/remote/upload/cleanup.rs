//! The request that deletes what an upload has written, after its last write has ended.

use super::lease;
use crate::error::Error;
use crate::remote::hub::{Address, Timeouts};
use crate::remote::queue::{Attempt, Fault, Lane, Priority, Request};
use std::sync::Arc;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(60 * 60);

pub(super) struct Cleanup {
    pub(super) address: Arc<Address>,
    /// A whole copy belongs to the JobManager, unless that has already deleted the run.
    pub(super) is_kept_while_the_run_lives: bool,
}

impl Request for Cleanup {
    fn lane(&self) -> Lane {
        Lane::Delete
    }

    fn priority(&self) -> Option<Priority> {
        Some(Priority::Background)
    }

    fn patience(&self, _: &Timeouts) -> Option<Duration> {
        Some(PATIENCE)
    }

    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Fault> {
        let copy = &*self.address;
        if self.is_kept_while_the_run_lives && lease::exists(attempt, copy)? {
            return Ok(());
        }
        let refused = |cause| Fault::from(&cause);
        attempt.delete(copy, &copy.folder).map_err(refused)?;
        // A late write, or this delete, makes the run's folder anew on some stores.
        if !lease::exists(attempt, copy)? && attempt.list(copy, "").map_err(refused)?.is_empty() {
            attempt.delete(copy, "").map_err(refused)?;
        }
        Ok(())
    }

    fn fail(&self, cause: Error) {
        if !self.is_kept_while_the_run_lives {
            log::info!("{} is left for its JobManager to delete: {cause}", self.address);
        }
    }
}
