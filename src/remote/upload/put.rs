//! The request that writes one object of a copy.

use super::Upload;
use super::spans::Piece;
use crate::error::{Error, Result};
use crate::remote::format::{Moves, PAGE_BYTES, SEAL_BYTES};
use crate::remote::hub::Timeouts;
use crate::remote::queue::{Attempt, Fault, Lane, Priority, Request};
use crate::stats::Counter;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

/// What is read from the file at a time. It stays in the CPU's cache while it is encrypted.
const CHUNK_BYTES: usize = 32 * PAGE_BYTES;

pub(super) struct Object {
    pub(super) path: String,
    /// Stored as it is, before the pieces.
    pub(super) prefix: Vec<u8>,
    pub(super) pieces: Vec<Piece>,
}

pub(super) struct Put {
    pub(super) upload: Arc<Upload>,
    pub(super) number: u64,
    pub(super) object: Object,
}

impl Request for Put {
    fn lane(&self) -> Lane {
        Lane::Write
    }

    fn priority(&self) -> Option<Priority> {
        self.upload.priority()
    }

    fn patience(&self, _: &Timeouts) -> Option<Duration> {
        None
    }

    fn task_requests(&self) -> Option<&Counter> {
        Some(&self.upload.requests)
    }

    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Fault> {
        let upload = &self.upload;
        let mut writing = upload.begin_put(self.number).ok_or(Fault::Dropped)?;
        let (mut own_failure, mut stored_bytes) = (None, 0);
        let stored = attempt.put(&upload.address, &self.object.path, &mut |out| {
            let written = self.write(out, writing.attempt)?;
            stored_bytes =
                written.map_err(|cause| io::Error::other(own_failure.insert(cause).clone()))?;
            Ok(())
        });
        writing.is_refused = stored.is_err() && own_failure.is_none();
        drop(writing);
        if let Some(cause) = own_failure {
            self.fail(cause);
            return Err(Fault::Dropped);
        }
        stored.map_err(|cause| Fault::from(&cause))?;
        upload.remote.counters.bytes_written.add(stored_bytes);
        upload.copied_bytes.add(stored_bytes);
        upload.end_put(self.number);
        Ok(())
    }

    fn fail(&self, cause: Error) {
        self.upload.fail(cause);
    }
}

impl Put {
    /// The outer failure is the store's, and the inner one this machine's. Returns the length.
    fn write(&self, out: &mut dyn Write, attempt: u32) -> io::Result<Result<u64>> {
        let Upload { origin, cipher, .. } = &*self.upload;
        out.write_all(&self.object.prefix)?;
        let (mut stored_bytes, mut chunk) = (self.object.prefix.len(), Vec::new());
        for Piece { part, sorting } in &self.object.pieces {
            let moves = sorting.as_ref().map(|it| Moves::to_file(&it.regions)).unwrap_or_default();
            for offset in part.bytes.clone().step_by(CHUNK_BYTES) {
                chunk.resize((part.bytes.end - offset).min(CHUNK_BYTES as u64) as usize, 0);
                let read =
                    self.upload.check().and_then(|()| origin.read(&mut chunk, offset, &moves));
                if let Err(cause) = read {
                    return Ok(Err(cause));
                }
                stored_bytes += chunk.len();
                let Some(cipher) = cipher else {
                    out.write_all(&chunk)?;
                    continue;
                };
                for (page, offset) in
                    chunk.chunks_mut(PAGE_BYTES).zip((offset..).step_by(PAGE_BYTES))
                {
                    let seal = cipher.encrypt(page, offset, attempt);
                    out.write_all(page)?;
                    out.write_all(&seal)?;
                    stored_bytes += SEAL_BYTES;
                }
            }
        }
        Ok(Ok(stored_bytes as u64))
    }
}
