//! The check that opens every stored item: a CRC32C of its other bytes, XORed with its place.
//!
//! Intact bytes in the wrong place thus fail as altered ones do, at no cost in header bytes. An
//! item moves to a new place with one XOR, so its CRC is computed once, by the writer.

use crate::error::{Error, ErrorKind, error};
use std::fmt;

pub(crate) const CHECK_BYTES: usize = 4;

/// A hash of where an item belongs.
#[derive(Clone, Copy)]
pub(crate) struct Place(u32);

impl Place {
    pub(crate) const NOWHERE: Self = Self(0);

    pub(crate) fn in_file(partition_id: u64, offset: u64) -> Self {
        let mut key = [0; 16];
        key[..8].copy_from_slice(&partition_id.to_le_bytes());
        key[8..].copy_from_slice(&offset.to_le_bytes());
        Self(crc_fast::crc32_iscsi(&key))
    }

    /// The place of a frame among those that one view delivers, counted from zero.
    pub(crate) fn in_stream(frame_number: u64) -> Self {
        Self(crc_fast::crc32_iscsi(&frame_number.to_le_bytes()))
    }

    /// Moves the item that starts `bytes` from this place to another.
    pub(crate) fn move_to(self, other: Self, bytes: &mut [u8]) {
        for (byte, change) in bytes.iter_mut().zip((self.0 ^ other.0).to_le_bytes()) {
            *byte ^= change;
        }
    }
}

fn check_of(item: &[u8], place: Place) -> [u8; CHECK_BYTES] {
    (crc_fast::crc32_iscsi(&item[CHECK_BYTES..]) ^ place.0).to_le_bytes()
}

pub(crate) fn stamp(item: &mut [u8], place: Place) {
    let check = check_of(item, place);
    item[..CHECK_BYTES].copy_from_slice(&check);
}

pub(crate) fn verify(item: &[u8], place: Place) -> Result<(), Flaw> {
    if item[..CHECK_BYTES] == check_of(item, place) {
        Ok(())
    } else {
        Err(Flaw::Damage("checksum mismatch"))
    }
}

/// Why bytes cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    Damage(&'static str),
    Version(u32),
}

impl Flaw {
    pub(crate) fn found_in(self, place: impl fmt::Display) -> Error {
        match self {
            Self::Damage(what) => error!(ErrorKind::Damaged, "damaged data in {place}: {what}"),
            Self::Version(version) => error!(
                ErrorKind::UnsupportedVersion,
                "unknown format version {version} in {place}: this Spillway reads versions 1 to \
                 {}, so the data is damaged or comes from a newer one",
                super::FRAME_VERSION
            ),
        }
    }
}
