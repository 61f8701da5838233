//! What the fuzz targets share.

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use spillway::{Codec, Store, StoreOptions, fuzzing};

const CODECS: [Codec; 4] = [Codec::None, Codec::Fast, Codec::Auto, Codec::Small];

/// One store for each codec, with the least write memory.
pub struct Stores([Store; CODECS.len()]);

impl Stores {
    pub fn open(frame_bytes: usize) -> Self {
        Self(CODECS.map(|codec| {
            let mut options = StoreOptions::new([std::env::temp_dir().join("spillway-fuzz")]);
            options.codec = codec;
            options.frame_bytes = frame_bytes;
            options.write_memory_bytes = 32 << 10;
            fuzzing::store_without_threads(&options)
        }))
    }

    /// The store that the input picks, which must have nothing left from the runs before.
    pub fn pick(&self, input: &mut Unstructured) -> Result<&Store> {
        let store = input.choose(&self.0)?;
        store.wait_for_cleanup();
        let stats = store.stats();
        assert_eq!(
            (stats.disk_bytes_in_use, stats.write_memory_bytes, stats.open_files),
            (0, 0, 0)
        );
        Ok(store)
    }
}
