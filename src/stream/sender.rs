//! Fills buffers from many views. It waits for no view of a store.

use super::{
    ENTRY_HEADER_BYTES, EntryHeader, Kind, MAX_MESSAGE_BYTES, MAX_PAYLOAD_BYTES, Position,
    Sequence, TOTALS_BYTES,
};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::frame::{CHECK_BYTES, Header, Place, stamp};
use crate::{Chunk, Listener, Next, Partition, View, Wait};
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
    started: VecDeque<Feed>,
    unstarted: VecDeque<Unstarted>,
    unconfirmed: VecDeque<View>,
}

/// A consumer may have tens of thousands of these, so most are a few words and no view.
enum Unstarted {
    Wanted(Input),
    Open(Box<Feed>),
}

struct Feed {
    channel: u32,
    view: View,
    consumes: bool,
    sequence: Sequence,
    frames: u64,
    wait: Wait,
    /// What comes before this is read, and not sent.
    start: Position,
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
}

/// Why a feed wrote no more.
enum Halt {
    Full,
    Pending,
    Ended,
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
    pub(crate) fn add(&mut self, input: Input) {
        let is_here = input.partition.as_ref().is_some_and(|found| !found.file().is_given_up());
        if is_here && !input.consumes && self.unstarted.len() >= MAX_STARTED {
            self.unstarted.push_back(Unstarted::Wanted(input));
        } else if let Some(feed) = self.open(input) {
            self.unstarted.push_back(Unstarted::Open(Box::new(feed)));
        }
    }

    /// `None` if it has become a failure.
    fn open(&mut self, input: Input) -> Option<Feed> {
        let Input { channel, partition, tag, subpartitions, consumes } = input;
        let sequence = Sequence::new(tag, &subpartitions);
        let open =
            |partition: &Arc<Partition>| partition.open_view(subpartitions, self.listener.clone());
        let mut failure = match partition.as_ref().map(open) {
            Some(Ok(view)) => return Some(Feed { consumes, ..Feed::new(channel, view, sequence) }),
            failed => Failure::new(channel, failed.and_then(Result::err)),
        };
        if partition.is_some_and(|partition| partition.file().is_given_up()) {
            failure.kind = Kind::Elsewhere;
        }
        self.failures.push_back(failure);
        None
    }

    /// Goes on with a channel from a copy of its partition's file. Filling then waits for reads.
    pub(crate) fn resume(&mut self, channel: u32, view: View, sequence: Sequence, start: Position) {
        let feed = Feed::new(channel, view, sequence);
        self.started.push_back(Feed { wait: Wait::ForDisk, start, ..feed });
    }

    /// Returns how many bytes it wrote. `buffer` must hold a frame and an entry's header.
    ///
    /// The caller drops the `spent` views with no lock held, since that may call back.
    pub(crate) fn fill(
        &mut self,
        buffer: &mut [u8],
        spent: &mut Vec<View>,
    ) -> Result<(usize, Progress)> {
        let usable_bytes = buffer.len().min(MAX_PAYLOAD_BYTES);
        let mut entries = Entries { buffer: &mut buffer[..usable_bytes], filled: 0 };
        let progress = self.write_entries(&mut entries, spent);
        ensure!(
            entries.filled > 0 || progress != Progress::More,
            BufferTooSmall,
            "the stream's next entry does not fit {usable_bytes} bytes"
        );
        Ok((entries.filled, progress))
    }

    fn write_entries(&mut self, entries: &mut Entries<'_>, spent: &mut Vec<View>) -> Progress {
        // How many of the started feeds, from the back, have just had nothing.
        let mut pending = 0;
        loop {
            while let Some(failure) = self.failures.front() {
                if !entries.write_failure(failure) {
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
            match self.started[0].write(entries) {
                Ok(Halt::Full) => return Progress::More,
                Ok(Halt::Pending) => {
                    self.started.rotate_left(1);
                    pending += 1;
                }
                ended => {
                    let feed = self.started.pop_front().expect("the feed that was written");
                    match ended {
                        Ok(_) if feed.consumes => self.unconfirmed.push_back(feed.view),
                        Ok(_) => spent.push(feed.view),
                        Err(error) => {
                            self.failures.push_back(Failure::new(feed.channel, Some(error)));
                            spent.push(feed.view);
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

impl Feed {
    fn new(channel: u32, view: View, sequence: Sequence) -> Self {
        let (wait, start) = (Wait::Never, Position::default());
        Self { channel, view, consumes: false, sequence, frames: 0, wait, start }
    }

    fn write(&mut self, entries: &mut Entries<'_>) -> Result<Halt> {
        loop {
            let next = self.view.peek(self.wait)?;
            let least_bytes = match next {
                Next::Pending => return Ok(Halt::Pending),
                Next::Frames(_) => 1,
                Next::Event(bytes) => CHECK_BYTES + bytes,
                Next::End => TOTALS_BYTES,
            };
            let Some(room) = entries.room(least_bytes) else { return Ok(Halt::Full) };
            if next == Next::End {
                ensure!(self.has_started()?, Damaged, "the copy ends before what was read of it");
                let kind = if self.consumes { Kind::EndToConfirm } else { Kind::End };
                room[CHECK_BYTES..TOTALS_BYTES].copy_from_slice(&self.sequence.bytes.to_le_bytes());
                stamp(&mut room[..TOTALS_BYTES], self.sequence.next_place(kind));
                entries.commit(self.channel, kind, TOTALS_BYTES);
                return Ok(Halt::Ended);
            }
            let start = if matches!(next, Next::Event(_)) { CHECK_BYTES } else { 0 };
            match self.view.read_fitting(&mut room[start..], self.wait)? {
                Chunk::Frames(0) => return Ok(Halt::Full),
                Chunk::Frames(bytes) => {
                    let skipped_bytes = self.tie_frames(&mut room[..bytes])?;
                    if skipped_bytes == bytes {
                        continue;
                    }
                    if skipped_bytes > 0 {
                        room.copy_within(skipped_bytes..bytes, 0);
                    }
                    entries.commit(self.channel, Kind::Frames, bytes - skipped_bytes);
                    // Asking again would only read the start of a frame that does not fit.
                    if matches!(next, Next::Frames(all) if all > bytes as u64) {
                        return Ok(Halt::Full);
                    }
                }
                Chunk::Event(bytes) => {
                    if self.has_started()? {
                        stamp(&mut room[..start + bytes], self.sequence.next_place(Kind::Event));
                        entries.commit(self.channel, Kind::Event, start + bytes);
                    }
                    self.sequence.count(start + bytes);
                }
                Chunk::Pending | Chunk::End => return Ok(Halt::Pending),
            }
        }
    }

    /// Whether the next item is to be sent. At the seam, both sides must have counted alike.
    fn has_started(&self) -> Result<bool> {
        let now = self.sequence.position();
        ensure!(
            now.items != self.start.items || now == self.start,
            Damaged,
            "the copy has {} bytes before item {}, where the consumer has had {}",
            now.bytes,
            now.items,
            self.start.bytes
        );
        Ok(now.items >= self.start.items)
    }

    /// Returns how many of the bytes come before the start.
    fn tie_frames(&mut self, mut frames: &mut [u8]) -> Result<usize> {
        let mut skipped_bytes = 0;
        while let Ok(Some(header)) = Header::of_whole_frame(frames) {
            skipped_bytes += if self.has_started()? { 0 } else { header.frame_bytes() };
            Place::in_stream(self.frames).move_to(self.sequence.next_place(Kind::Frames), frames);
            self.frames += 1;
            self.sequence.count(header.frame_bytes());
            frames = &mut frames[header.frame_bytes()..];
        }
        Ok(skipped_bytes)
    }
}

struct Entries<'a> {
    buffer: &'a mut [u8],
    filled: usize,
}

impl Entries<'_> {
    /// All the room for the next entry's payload, if that is at least `least_bytes`.
    fn room(&mut self, least_bytes: usize) -> Option<&mut [u8]> {
        let room = self.buffer.get_mut(self.filled + ENTRY_HEADER_BYTES..)?;
        (room.len() >= least_bytes).then_some(room)
    }

    fn commit(&mut self, channel: u32, kind: Kind, payload_bytes: usize) {
        let header = EntryHeader { channel, kind, payload_bytes }.to_bytes();
        self.buffer[self.filled..][..ENTRY_HEADER_BYTES].copy_from_slice(&header);
        self.filled += ENTRY_HEADER_BYTES + payload_bytes;
    }

    /// Returns whether there was room.
    fn write_failure(&mut self, Failure { channel, kind, error }: &Failure) -> bool {
        let message = error.as_ref().map(Error::to_string).unwrap_or_default();
        let message = &message.as_bytes()[..message.len().min(MAX_MESSAGE_BYTES)];
        let Some(room) = self.room(message.len()) else { return false };
        room[..message.len()].copy_from_slice(message);
        self.commit(*channel, *kind, message.len());
        true
    }
}
