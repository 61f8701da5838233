//! The bounds past which the store refuses with a clear error.

/// The most subpartitions of one partition. Flink allows 32,768.
pub const MAX_SUBPARTITIONS: u32 = 1 << 20;

/// The largest record: as much as a Java array holds.
pub const MAX_RECORD_BYTES: usize = i32::MAX as usize;

/// The most views that one partition has open at once.
pub const MAX_OPEN_VIEWS: usize = 1 << 20;

/// The largest file of one partition. The file system may allow less.
pub const MAX_PARTITION_BYTES: u64 = 1 << 50;

/// The smallest frame size that a store accepts.
pub const MIN_FRAME_BYTES: usize = 1 << 10;

/// The largest frame size. A buffer of this size fits any frame, encoded or decoded.
pub const MAX_FRAME_BYTES: usize = 1 << 16;
