//! Frames: the unit of encoding, checksumming and transport. `docs/format.md` has the byte map.

mod attempts;
mod batch;
mod buffer;
mod check;
mod choose;
mod columns;
mod decode;
mod encode;
mod estimate;
mod gains;
#[cfg(test)]
mod golden;
pub(crate) mod lz4;
mod method;
pub(crate) mod pack;
mod routine;
mod rows;
#[cfg(test)]
pub(crate) mod samples;
#[cfg(test)]
mod tests;
mod vector;

pub(crate) use batch::{Batch, FirstAttempts, Workbench};
pub(crate) use buffer::copy_loosely;
pub(crate) use check::{CHECK_BYTES, Flaw, Place, stamp, verify};
#[cfg(fuzzing)]
pub(crate) use columns::crosscheck;
#[cfg(any(test, fuzzing, feature = "command"))]
pub(crate) use decode::decode_payload;
pub use decode::{Decoded, Decoder};
pub use encode::Codec;
pub(crate) use encode::{Encoder, Lesson};
pub(crate) use estimate::Totals;
pub(crate) use method::Method;
use method::{Compressor, Filter};
#[cfg(not(fuzzing))]
use routine::Routine;
#[cfg(fuzzing)]
pub use routine::Routine;
pub use routine::cpu_path;

/// The version of the frames that are written. Those of version 1 are still read.
const FRAME_VERSION: u8 = 2;
pub(crate) const HEADER_BYTES: usize = 16;
const MAGIC: [u8; 2] = *b"SW";

/// Whom a record is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// One subpartition.
    Subpartition(u32),
    /// Every subpartition. The bytes are stored once.
    Broadcast,
}

impl Target {
    /// Stands for [`Target::Broadcast`] in frames, in batches, and in C and Java.
    pub(crate) const BROADCAST: u32 = u32::MAX;

    pub(crate) fn from_number(number: u32) -> Self {
        match number {
            Self::BROADCAST => Self::Broadcast,
            subpartition => Self::Subpartition(subpartition),
        }
    }

    pub(crate) fn number(self) -> u32 {
        match self {
            Self::Subpartition(subpartition) => subpartition,
            Self::Broadcast => Self::BROADCAST,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) method: Method,
    pub(crate) target: Target,
    pub(crate) stored_bytes: u16,
    pub(crate) raw_bytes: u16,
}

impl Header {
    pub(crate) fn frame_bytes(&self) -> usize {
        HEADER_BYTES + usize::from(self.stored_bytes)
    }

    /// Fills in the header of `frame`, whose payload is in place. The frame has no place yet.
    fn seal(&self, frame: &mut [u8]) {
        frame[4..6].copy_from_slice(&MAGIC);
        frame[6] = FRAME_VERSION;
        frame[7] = self.method.to_byte();
        frame[8..12].copy_from_slice(&self.target.number().to_le_bytes());
        frame[12..14].copy_from_slice(&self.stored_bytes.to_le_bytes());
        frame[14..16].copy_from_slice(&self.raw_bytes.to_le_bytes());
        stamp(frame, Place::NOWHERE);
    }

    /// Reads a header whose lengths serve only to find the bytes to verify.
    pub(crate) fn parse(bytes: &[u8; HEADER_BYTES]) -> Result<Self, Flaw> {
        if bytes[4..6] != MAGIC {
            return Err(Flaw::Damage("no frame starts there"));
        }
        let method = match bytes[6] {
            1 => Method::from_version_1(bytes[7]),
            FRAME_VERSION => Method::from_byte(bytes[7]),
            version => return Err(Flaw::Version(version.into())),
        };
        let target = u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]]);
        Ok(Self {
            method: method.ok_or(Flaw::Damage("unknown codec"))?,
            target: Target::from_number(target),
            stored_bytes: u16::from_le_bytes([bytes[12], bytes[13]]),
            raw_bytes: u16::from_le_bytes([bytes[14], bytes[15]]),
        })
    }

    /// The header of the frame that `bytes` starts with, or `None` unless all of it is there.
    pub(crate) fn of_whole_frame(bytes: &[u8]) -> Result<Option<Self>, Flaw> {
        let header = bytes.first_chunk().map(Self::parse).transpose()?;
        Ok(header.filter(|header| header.frame_bytes() <= bytes.len()))
    }
}
