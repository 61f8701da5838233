//! Verifies and decodes the buffers of all of one consumer's streams.

use super::{ENTRY_HEADER_BYTES, EntryHeader, Kind, Position, Sequence, TOTALS_BYTES};
use crate::error::{Result, ensure};
use crate::frame::{CHECK_BYTES, Flaw, HEADER_BYTES, Header, decode_payload, verify};

const CUT: Flaw = Flaw::Damage("it is cut short");

/// What a run of the output is. The numbers are those of `io.spillway.StreamReceiver`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Content {
    Records,
    Event,
    /// The channel is whole.
    End,
    /// The same, and the sender waits to hear of it.
    EndToConfirm,
    /// This and the rest come with a message, which may be empty.
    NotFound,
    Released,
    Failed,
    /// The bytes were altered on their way. The channel's number may be so too.
    Garbled,
    Elsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Delivery {
    pub(crate) content: Content,
    pub(crate) channel: u32,
    /// Deliveries lie back to back in the output.
    pub(crate) bytes: usize,
}

pub(crate) struct Receiver {
    /// `None` once a channel has ended. After a failure, another stream may go on with it.
    channels: Box<[Option<Sequence>]>,
    /// The rest of an entry whose frames did not all fit the output.
    unfinished: Option<EntryHeader>,
}

/// Where a buffer was filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// In this process. The sender has verified each frame in that very buffer.
    Local,
    Network,
}

/// One frame, or one entry of another kind.
struct Taken {
    content: Content,
    input_bytes: usize,
    output_bytes: usize,
}

impl Receiver {
    pub(crate) fn new(channels: impl Iterator<Item = Sequence>) -> Self {
        Self { channels: channels.map(Some).collect(), unfinished: None }
    }

    /// `None` for a channel that has ended, or never was.
    pub(crate) fn position(&self, channel: u32) -> Option<Position> {
        self.channels.get(channel as usize)?.as_ref().map(Sequence::position)
    }

    /// Decodes what fits `output` and `max_deliveries`, and returns how much of `input` it took.
    /// The rest of a buffer must come next, before any other.
    pub(crate) fn decode(
        &mut self,
        input: &[u8],
        route: Route,
        output: &mut [u8],
        deliveries: &mut Vec<Delivery>,
        max_deliveries: usize,
    ) -> Result<usize> {
        deliveries.clear();
        let (mut rest, mut produced) = (input, 0);
        while !rest.is_empty() && deliveries.len() < max_deliveries {
            let room = &mut output[produced..];
            let (channel, taken) = match self.unfinished.take().or_else(|| take_header(&mut rest)) {
                Some(entry) => (entry.channel, self.take(entry, rest, route, room, produced > 0)),
                None => (u32::MAX, Err(Flaw::Damage("no entry starts there"))),
            };
            let taken = match taken {
                Ok(Some(taken)) => taken,
                Ok(None) => break,
                Err(flaw) => self.garbled(channel, flaw, rest, room),
            };
            rest = &rest[taken.input_bytes..];
            produced += taken.output_bytes;
            let Taken { content, output_bytes: bytes, .. } = taken;
            match deliveries.last_mut() {
                Some(last)
                    if content == Content::Records
                        && (last.content, last.channel) == (content, channel) =>
                {
                    last.bytes += bytes;
                }
                _ => deliveries.push(Delivery { content, channel, bytes }),
            }
        }
        ensure!(
            !deliveries.is_empty() || input.is_empty(),
            BufferTooSmall,
            "the stream's next item does not fit {} bytes",
            output.len()
        );
        Ok(input.len() - rest.len())
    }

    /// `None` if the item must wait for more room.
    fn take(
        &mut self,
        entry: EntryHeader,
        input: &[u8],
        route: Route,
        room: &mut [u8],
        can_wait: bool,
    ) -> Result<Option<Taken>, Flaw> {
        let payload = input.get(..entry.payload_bytes).ok_or(CUT)?;
        let slot = self.channels.get_mut(entry.channel as usize);
        let slot = slot.ok_or(Flaw::Damage("there is no such channel"))?;
        let sequence = slot.as_mut().ok_or(Flaw::Damage("the channel has ended"))?;
        let checked = |item| verify_item(item, sequence, entry.kind);
        let (content, item, output_bytes) = match entry.kind {
            Kind::Frames => {
                let header = Header::of_whole_frame(payload)?.ok_or(CUT)?;
                let frame = &payload[..header.frame_bytes()];
                let raw_bytes = usize::from(header.raw_bytes);
                let output = room.get_mut(..raw_bytes);
                // Unverified, a length that can never fit would pass for the caller's mistake.
                if route == Route::Network && (output.is_some() || !can_wait) {
                    checked(frame)?;
                }
                let decode = |output| decode_payload(header.method, &frame[HEADER_BYTES..], output);
                (Content::Records, frame, output.map(decode).transpose()?.map(|()| raw_bytes))
            }
            Kind::Event => (Content::Event, payload, copy(checked(payload)?, room)),
            Kind::End | Kind::EndToConfirm => {
                if payload.len() != TOTALS_BYTES
                    || checked(payload)? != sequence.bytes.to_le_bytes()
                {
                    return Err(Flaw::Damage("the totals differ from what has come"));
                }
                let asks = entry.kind == Kind::EndToConfirm;
                (if asks { Content::EndToConfirm } else { Content::End }, payload, Some(0))
            }
            Kind::NotFound => (Content::NotFound, payload, copy(payload, room)),
            Kind::Released => (Content::Released, payload, copy(payload, room)),
            Kind::Elsewhere => (Content::Elsewhere, payload, copy(payload, room)),
            Kind::Failed => (Content::Failed, payload, copy(payload, room)),
        };
        let Some(output_bytes) = output_bytes else {
            self.unfinished = Some(entry);
            return Ok(None);
        };
        match content {
            Content::Records | Content::Event => sequence.count(item.len()),
            Content::End | Content::EndToConfirm => *slot = None,
            _ => {}
        }
        let payload_bytes = payload.len() - item.len();
        self.unfinished = (payload_bytes > 0).then_some(EntryHeader { payload_bytes, ..entry });
        Ok(Some(Taken { content, input_bytes: item.len(), output_bytes }))
    }

    /// Nothing behind a flaw can be trusted, so this takes all of the input.
    fn garbled(&self, channel: u32, flaw: Flaw, input: &[u8], room: &mut [u8]) -> Taken {
        let message = match self.position(channel) {
            Some(Position { items, .. }) => {
                flaw.found_in(format_args!("item {items} of a channel"))
            }
            None => flaw.found_in("an entry of the stream"),
        };
        let message = message.to_string();
        let output_bytes = copy(message.as_bytes(), room).unwrap_or(0);
        Taken { content: Content::Garbled, input_bytes: input.len(), output_bytes }
    }
}

fn take_header(input: &mut &[u8]) -> Option<EntryHeader> {
    let (header, rest) = input.split_first_chunk::<ENTRY_HEADER_BYTES>()?;
    *input = rest;
    EntryHeader::parse(*header)
}

/// Returns the bytes behind the check.
fn verify_item<'a>(item: &'a [u8], sequence: &Sequence, kind: Kind) -> Result<&'a [u8], Flaw> {
    let body = item.get(CHECK_BYTES..).ok_or(CUT)?;
    verify(item, sequence.next_place(kind)).map(|()| body)
}

fn copy(bytes: &[u8], room: &mut [u8]) -> Option<usize> {
    room.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(bytes.len())
}
