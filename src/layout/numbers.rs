//! Little-endian numbers, of fixed width or of as few bytes as they need (LEB128).

pub(super) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes"))
}

pub(super) fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

pub(crate) fn put_varint(bytes: &mut Vec<u8>, value: impl Into<u64>) {
    let mut buffer = unsigned_varint::encode::u64_buffer();
    bytes.extend(unsigned_varint::encode::u64(value.into(), &mut buffer));
}

/// Takes a number off the start of `bytes`. `None` if there is none, or it does not fit a `T`.
#[inline]
pub(crate) fn take_varint<T: TryFrom<u64>>(bytes: &mut &[u8]) -> Option<T> {
    let value;
    (value, *bytes) = unsigned_varint::decode::u64(bytes).ok()?;
    value.try_into().ok()
}
