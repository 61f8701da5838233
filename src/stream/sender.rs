//! Fills buffers from many views of a store. It waits for none of them.

use super::feed::{Entries, Feed, Halt};
use super::{Kind, MAX_MESSAGE_BYTES, Position, Sequence};
use crate::error::{Error, ErrorKind, Result};
use crate::{Listener, Partition, View, Wait};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// How many views may wait for the disk at once. Each takes a share of the read memory.
const MAX_STARTED: usize = 16;

/// What a consumer wants on one of its channels.
pub(crate) struct Input {
    pub(crate) channel: u32,
    /// `None` if the host knows no such partition.
    pub(crate) partition: Option<Arc<Partition>>,
    pub(crate) tag: u64,
    pub(crate) subpartitions: Range<u32>,
    /// Whether the read counts as consumption, once the receiver has confirmed its end.
    pub(crate) consumes: bool,
}

/// What follows a filled buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    More,
    /// Nothing until the listener is called.
    Pending,
    /// Every channel has had its end or its failure.
    Done,
    /// The same, but some of the ends are yet to be confirmed.
    Unconfirmed,
}

pub(crate) struct Sender {
    listener: Option<Listener>,
    /// These go out first, so that the consumer learns of all that is missing at once.
    failures: VecDeque<Failure>,
    /// The first is read until it ends or has to wait, so its read-ahead is used before it is lost.
    started: VecDeque<(Feed, View)>,
    unstarted: VecDeque<Unstarted>,
    unconfirmed: VecDeque<View>,
}

/// A consumer may have tens of thousands of these, so most are a few words and no view.
enum Unstarted {
    Wanted(Input),
    Open(Box<(Feed, View)>),
}

struct Failure {
    channel: u32,
    kind: Kind,
    error: Option<Error>,
}

impl Failure {
    fn new(channel: u32, error: Option<Error>) -> Self {
        let kind = match error.as_ref().map(Error::kind) {
            None | Some(ErrorKind::NotFound) => Kind::NotFound,
            Some(ErrorKind::Released) => Kind::Released,
            Some(_) => Kind::Failed,
        };
        Self { channel, kind, error }
    }

    /// Returns whether there was room.
    fn write(&self, entries: &mut Entries<'_>) -> bool {
        let message = self.error.as_ref().map(Error::to_string).unwrap_or_default();
        let message = &message.as_bytes()[..message.len().min(MAX_MESSAGE_BYTES)];
        let Some(room) = entries.room(message.len()) else { return false };
        room[..message.len()].copy_from_slice(message);
        entries.commit(self.channel, self.kind, message.len());
        true
    }
}

impl Sender {
    pub(crate) fn new(listener: Option<Listener>, inputs: usize) -> Self {
        Self {
            listener,
            failures: VecDeque::new(),
            started: VecDeque::new(),
            unstarted: VecDeque::with_capacity(inputs),
            unconfirmed: VecDeque::new(),
        }
    }

    /// A view that consumes opens at once, so that no other consumer's read frees its data.
    pub(crate) fn add(&mut self, mut input: Input) {
        let mirror = input.partition.as_ref().and_then(|found| found.mirror());
        input.consumes &= !mirror.is_some_and(|mirror| mirror.needs_the_file());
        let is_here = input.partition.as_ref().is_some_and(|found| !found.file().is_given_up());
        if is_here && !input.consumes && self.unstarted.len() >= MAX_STARTED {
            self.unstarted.push_back(Unstarted::Wanted(input));
        } else if let Some(feed) = self.open(input) {
            self.unstarted.push_back(Unstarted::Open(Box::new(feed)));
        }
    }

    /// `None` if it has become a failure.
    fn open(&mut self, input: Input) -> Option<(Feed, View)> {
        let Input { channel, partition, tag, subpartitions, consumes } = input;
        let sequence = Sequence::new(tag, &subpartitions);
        let open =
            |partition: &Arc<Partition>| partition.open_view(subpartitions, self.listener.clone());
        let mut failure = match partition.as_ref().map(open) {
            Some(Ok(view)) => {
                let mut feed = Feed::new(channel, sequence, Position::default());
                feed.consumes = consumes;
                return Some((feed, view));
            }
            failed => Failure::new(channel, failed.and_then(Result::err)),
        };
        if partition.is_some_and(|partition| partition.file().is_given_up()) {
            failure.kind = Kind::Elsewhere;
        }
        self.failures.push_back(failure);
        None
    }

    /// Returns how many bytes it wrote. `buffer` must hold a frame and an entry's header.
    ///
    /// The caller drops the `spent` views with no lock held, since that may call back.
    pub(crate) fn fill(
        &mut self,
        buffer: &mut [u8],
        spent: &mut Vec<View>,
    ) -> Result<(usize, Progress)> {
        let mut entries = Entries::new(buffer);
        let progress = self.write_entries(&mut entries, spent);
        entries.finish(progress)
    }

    fn write_entries(&mut self, entries: &mut Entries<'_>, spent: &mut Vec<View>) -> Progress {
        // How many of the started feeds, from the back, have just had nothing.
        let mut pending = 0;
        loop {
            while let Some(failure) = self.failures.front() {
                if !failure.write(entries) {
                    return Progress::More;
                }
                self.failures.pop_front();
            }
            if pending == self.started.len() {
                match (pending < MAX_STARTED).then(|| self.unstarted.pop_front()).flatten() {
                    Some(Unstarted::Open(feed)) => self.started.push_front(*feed),
                    Some(Unstarted::Wanted(input)) => match self.open(input) {
                        Some(feed) => self.started.push_front(feed),
                        None => continue,
                    },
                    None if pending > 0 => return Progress::Pending,
                    None if self.unconfirmed.is_empty() => return Progress::Done,
                    None => return Progress::Unconfirmed,
                }
            }
            let (feed, view) = &mut self.started[0];
            match feed.write(view, entries) {
                Ok(Halt::Full) => return Progress::More,
                Ok(Halt::Pending) => {
                    self.started.rotate_left(1);
                    pending += 1;
                }
                ended => {
                    let (feed, view) = self.started.pop_front().expect("the feed that was written");
                    match ended {
                        Ok(_) if feed.consumes => self.unconfirmed.push_back(view),
                        Ok(_) => spent.push(view),
                        Err(error) => {
                            let mut failure = Failure::new(feed.channel, Some(error));
                            if view.has_lost_its_file() {
                                failure.kind = Kind::Elsewhere;
                            }
                            self.failures.push_back(failure);
                            spent.push(view);
                        }
                    }
                }
            }
        }
    }

    /// The receiver has had this many more of the ends that ask for confirmation. Returns
    /// whether all that were sent are confirmed.
    pub(crate) fn confirm(&mut self, ends: usize, spent: &mut Vec<View>) -> bool {
        for mut view in self.unconfirmed.drain(..ends.min(self.unconfirmed.len())) {
            // Reading the end is what counts. It fails only if a release has come first.
            let _ = view.read_fitting(&mut [], Wait::Never);
            spent.push(view);
        }
        self.unconfirmed.is_empty()
    }
}
