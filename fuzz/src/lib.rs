//! What the fuzz targets share.

pub mod file;

use spillway::{Codec, Store, StoreOptions, fuzzing};

/// One store for each codec, with the least write memory.
pub fn open_stores(frame_bytes: usize) -> [Store; 4] {
    [Codec::None, Codec::Fast, Codec::Auto, Codec::Small].map(|codec| {
        let mut options = StoreOptions::new([std::env::temp_dir().join("spillway-fuzz")]);
        options.codec = codec;
        options.frame_bytes = frame_bytes;
        options.write_memory_bytes = 32 << 10;
        fuzzing::store_without_threads(&options)
    })
}
