//! Whose a file is. It follows the header, so that an unfinished file has it too.

use super::numbers::put_varint;
#[cfg(feature = "command")]
use {
    super::numbers::take_varint,
    crate::frame::{CHECK_BYTES, Flaw, Place, verify},
};

/// A longer text is cut, since a vertex's name may be a whole query.
const MAX_TEXT_BYTES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Label {
    pub(crate) job_id: String,
    pub(crate) job_name: String,
    pub(crate) vertex_id: String,
    pub(crate) vertex_name: String,
    pub(crate) subtask: u32,
    pub(crate) attempt: u32,
}

impl Label {
    /// Appends all but the check.
    pub(crate) fn put(&self, bytes: &mut Vec<u8>) {
        for text in [&self.job_id, &self.job_name, &self.vertex_id, &self.vertex_name] {
            let kept = (0..=MAX_TEXT_BYTES).rev().find_map(|end| text.get(..end)).unwrap_or("");
            put_varint(bytes, kept.len() as u64);
            bytes.extend(kept.as_bytes());
        }
        put_varint(bytes, self.subtask);
        put_varint(bytes, self.attempt);
    }
}

#[cfg(feature = "command")]
impl Label {
    pub(crate) fn parse(bytes: &[u8], place: Place) -> Result<Self, Flaw> {
        const INVALID: Flaw = Flaw::Damage("invalid label");
        let mut fields = bytes.get(CHECK_BYTES..).ok_or(INVALID)?;
        verify(bytes, place)?;
        Self::take(&mut fields).ok_or(INVALID)
    }

    pub(crate) fn take(rest: &mut &[u8]) -> Option<Self> {
        let mut text = || {
            let length = take_varint(rest).filter(|&length| length <= MAX_TEXT_BYTES)?;
            String::from_utf8(rest.split_off(..length)?.into()).ok()
        };
        let (job_id, job_name, vertex_id, vertex_name) = (text()?, text()?, text()?, text()?);
        let (subtask, attempt) = (take_varint(rest)?, take_varint(rest)?);
        Some(Self { job_id, job_name, vertex_id, vertex_name, subtask, attempt })
    }
}
