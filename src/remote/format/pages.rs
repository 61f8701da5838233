//! An encrypted part is stored in pages, each followed by a seal, so that any range can be read.

use crate::frame::{CHECK_BYTES, Flaw};

/// The size of the read memory's blocks, so that a page is decrypted where it is kept.
pub(crate) const PAGE_BYTES: usize = 4 << 10;
pub(super) const TAG_BYTES: usize = 16;
pub(crate) const SEAL_BYTES: usize = 4 + TAG_BYTES + CHECK_BYTES;

/// With its seals and a manifest, a part stays within 16 MiB. Above that size, Presto's S3 client
/// sends an object in several requests.
#[cfg(feature = "jni")]
pub(crate) const MAX_PART_BYTES: u64 = (16 << 20) - (112 << 10);

pub(crate) struct Seal {
    /// Which of its copy's requests wrote the page. It keeps a retry's nonces apart.
    pub(super) attempt: u32,
    pub(super) tag: [u8; TAG_BYTES],
}

impl Seal {
    /// `page` is encrypted, and lies at `offset` in the copy of the partition `id`.
    pub(crate) fn to_bytes(&self, page: &[u8], id: u64, offset: u64) -> [u8; SEAL_BYTES] {
        let mut place = [0; 16 + SEAL_BYTES - CHECK_BYTES];
        place[..8].copy_from_slice(&id.to_le_bytes());
        place[8..16].copy_from_slice(&offset.to_le_bytes());
        place[16..20].copy_from_slice(&self.attempt.to_le_bytes());
        place[20..].copy_from_slice(&self.tag);
        let check = crc_fast::crc32_iscsi(page) ^ crc_fast::crc32_iscsi(&place);
        let mut bytes = [0; SEAL_BYTES];
        bytes[..SEAL_BYTES - CHECK_BYTES].copy_from_slice(&place[16..]);
        bytes[SEAL_BYTES - CHECK_BYTES..].copy_from_slice(&check.to_le_bytes());
        bytes
    }

    pub(crate) fn unchecked(bytes: &[u8; SEAL_BYTES]) -> Self {
        Self {
            attempt: u32::from_le_bytes(std::array::from_fn(|at| bytes[at])),
            tag: std::array::from_fn(|at| bytes[4 + at]),
        }
    }

    /// Checks every byte of a page and its seal, which needs no key.
    pub(crate) fn parse(
        bytes: &[u8; SEAL_BYTES],
        page: &[u8],
        id: u64,
        offset: u64,
    ) -> Result<Self, Flaw> {
        let seal = Self::unchecked(bytes);
        let is_whole = seal.to_bytes(page, id, offset) == *bytes;
        is_whole.then_some(seal).ok_or(Flaw::Damage("checksum mismatch"))
    }
}
