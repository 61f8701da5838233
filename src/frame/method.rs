//! How one frame's payload is encoded: a filter, then a compressor.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Filter {
    None = 0,
    Pack = 1,
    /// No longer written.
    Rows = 2,
    Columns = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Compressor {
    None = 0,
    Lz4 = 1,
    Zstd = 2,
    /// Only for the tails of columns.
    Letters = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Method {
    pub(crate) filter: Filter,
    pub(crate) compressor: Compressor,
}

impl Method {
    pub(crate) const RAW: Self = Self::new(Filter::None, Compressor::None);

    pub(crate) const fn new(filter: Filter, compressor: Compressor) -> Self {
        Self { filter, compressor }
    }

    pub(super) fn to_byte(self) -> u8 {
        (self.filter as u8) << 4 | self.compressor as u8
    }

    pub(crate) fn from_byte(byte: u8) -> Option<Self> {
        let filters = [Filter::None, Filter::Pack, Filter::Rows, Filter::Columns];
        let compressors =
            [Compressor::None, Compressor::Lz4, Compressor::Zstd, Compressor::Letters];
        let filter = *filters.get(usize::from(byte >> 4))?;
        let compressor = *compressors.get(usize::from(byte & 15))?;
        (filter == Filter::Columns || compressor != Compressor::Letters)
            .then_some(Self { filter, compressor })
    }

    /// Version 1 had one number for each pair.
    pub(super) fn from_version_1(number: u8) -> Option<Self> {
        let bytes = [0x00, 0x10, 0x01, 0x11, 0x02, 0x12, 0x21, 0x22];
        Self::from_byte(*bytes.get(usize::from(number))?)
    }
}

/// The name that the `spillway` command shows.
impl fmt::Display for Method {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let filter = match self.filter {
            Filter::None => None,
            Filter::Pack => Some("pack"),
            Filter::Rows => Some("rows"),
            Filter::Columns => Some("columns"),
        };
        let compressor = match self.compressor {
            Compressor::None => None,
            Compressor::Lz4 => Some("lz4"),
            Compressor::Zstd => Some("zstd"),
            Compressor::Letters => Some("letters"),
        };
        match (filter, compressor) {
            (Some(filter), Some(compressor)) => out.pad(&format!("{filter}+{compressor}")),
            _ => out.pad(filter.or(compressor).unwrap_or("raw")),
        }
    }
}
