//! How one frame's payload is encoded: an optional filter, then an optional compressor.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Method {
    Raw = 0,
    Pack = 1,
    Lz4 = 2,
    PackLz4 = 3,
    Zstd = 4,
    PackZstd = 5,
    /// The rows filter, with LZ4 on the tails alone.
    RowsLz4 = 6,
    /// The rows filter, with zstd on all of its output.
    RowsZstd = 7,
}

impl Method {
    pub(crate) fn from_byte(byte: u8) -> Option<Self> {
        use Method::*;
        let methods = [Raw, Pack, Lz4, PackLz4, Zstd, PackZstd, RowsLz4, RowsZstd];
        methods.get(usize::from(byte)).copied()
    }
}
