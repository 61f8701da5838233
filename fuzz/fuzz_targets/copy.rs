//! Alters a remote copy, with or without mending its checksums. A gate must get the right bytes or
//! an error. Without encryption, only the manifest is mended, so it must merely not crash or hang.

#![no_main]

use libfuzzer_sys::fuzz_target;
use spillway::Store;
use spillway::fuzzing::StoredCopy;
use std::sync::LazyLock;

const SEALED_PAGE_BYTES: usize = 4096 + 24;

static STORES: LazyLock<[Store; 4]> = LazyLock::new(|| spillway_fuzz::open_stores(1 << 10));
static COPIES: LazyLock<[StoredCopy; 2]> =
    LazyLock::new(|| [true, false].map(|is_encrypted| StoredCopy::new(&STORES[0], is_encrypted)));

fuzz_target!(|input: &[u8]| {
    let Some((&flags, edits)) = input.split_first() else { return };
    let (is_encrypted, mends) = (flags & 3 != 0, flags & 4 != 0);
    let (copy, store) = (&COPIES[usize::from(!is_encrypted)], &STORES[0]);
    let mut object = copy.object.clone();
    for &[how, low, high, value] in edits.as_chunks().0.iter().take(16) {
        // Half of all edits go to the manifest.
        let span = if how & 1 == 0 { object.len().min(96) } else { object.len() };
        let Some(at) = usize::from(u16::from_le_bytes([low, high])).checked_rem(span) else {
            break;
        };
        match how >> 1 & 7 {
            0 => object.truncate(at),
            1 => object.insert(at, value),
            2 => {
                let rest = &mut object[at..];
                rest.rotate_left(SEALED_PAGE_BYTES.min(rest.len()));
            }
            _ => object[at] = value,
        }
    }
    if mends {
        StoredCopy::mend_checksums(&mut object);
    }
    let range = u32::from(flags >> 3 & 1)..2 + u32::from(flags >> 4 & 1);
    if let Some(stream) = copy.read(store, object, range.clone()).filter(|_| is_encrypted) {
        assert!(Some(stream) == copy.read(store, copy.object.clone(), range), "other bytes");
    }
});
