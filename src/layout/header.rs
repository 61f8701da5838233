//! The first bytes of a file, which are the same in every version.

use super::numbers::{u32_at, u64_at};
use crate::frame::{Flaw, Place, stamp, verify};
use crate::limits::MAX_SUBPARTITIONS;

pub(crate) const FILE_MAGIC: [u8; 8] = *b"SPILLWAY";
pub(crate) const FILE_HEADER_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileHeader {
    pub(crate) partition_id: u64,
    pub(crate) subpartitions: u32,
    pub(crate) self_delimiting: bool,
}

impl FileHeader {
    pub(crate) fn check_range(&self, range: &std::ops::Range<u32>) -> crate::Result<()> {
        crate::error::ensure!(
            range.start < range.end && range.end <= self.subpartitions,
            InvalidArgument,
            "subpartitions {range:?} are not a non-empty part of 0..{}",
            self.subpartitions
        );
        Ok(())
    }

    pub(crate) fn to_bytes(self, version: u32, label_bytes: u16) -> [u8; FILE_HEADER_BYTES] {
        let mut bytes = [0; FILE_HEADER_BYTES];
        bytes[..8].copy_from_slice(&FILE_MAGIC);
        bytes[8..12].copy_from_slice(&version.to_le_bytes());
        bytes[16..20].copy_from_slice(&self.subpartitions.to_le_bytes());
        bytes[20] = self.self_delimiting.into();
        bytes[22..24].copy_from_slice(&label_bytes.to_le_bytes());
        bytes[24..].copy_from_slice(&self.partition_id.to_le_bytes());
        stamp(&mut bytes[12..], Place::NOWHERE);
        bytes
    }

    /// The version that a header names. What else it holds depends on that.
    pub(crate) fn version_in(bytes: &[u8; FILE_HEADER_BYTES]) -> u32 {
        u32_at(bytes, 8)
    }

    /// The length of the label that follows a checked header, or 0.
    #[cfg(feature = "command")]
    pub(crate) fn label_bytes_in(bytes: &[u8; FILE_HEADER_BYTES]) -> u16 {
        u16::from_le_bytes([bytes[22], bytes[23]])
    }

    pub(crate) fn parse(bytes: &[u8; FILE_HEADER_BYTES]) -> Result<Self, Flaw> {
        verify(&bytes[12..], Place::NOWHERE)?;
        let subpartitions =
            Some(u32_at(bytes, 16)).filter(|count| (1..=MAX_SUBPARTITIONS).contains(count));
        Ok(Self {
            partition_id: u64_at(bytes, 24),
            subpartitions: subpartitions.ok_or(Flaw::Damage("invalid file header"))?,
            self_delimiting: bytes[20] == 1,
        })
    }
}
