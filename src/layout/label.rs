//! Whose a file is. It follows the header, so that an unfinished file has it too.

use super::numbers::put_varint;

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
