//! What somebody who can read or write the remote folder learns, and gets away with.

use super::rig::{EVEN, KEY, Load, Rig, SECRET, Setup};
use super::world::Mood;
use crate::ErrorKind;
use crate::remote::format::{Key, Manifest, PAGE_BYTES, SEAL_BYTES};
use std::collections::BTreeSet;

const LAST: &str = "run/1/part-last";
const SEALED_BYTES: usize = PAGE_BYTES + SEAL_BYTES;
const SMALL: Load = Load { subpartitions: 1, records: 120, ..EVEN };

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn no_object_shows_a_record_an_event_or_the_key() {
    for (key, quota) in [(Some(KEY), None), (Some(KEY), Some(400_000)), (None, None)] {
        let rig = Rig::new(Setup { key, quota, ..Setup::default() });
        rig.write(1, Load { is_mixed: true, ..EVEN }).unwrap();
        let sent = std::mem::take(&mut rig.world.lock().sent);
        assert_eq!(sent.iter().any(|(_, bytes)| holds(bytes, SECRET)), key.is_none());
        assert!(!sent.iter().any(|(_, bytes)| holds(bytes, &KEY.0)));
    }
}

#[test]
fn no_retry_and_no_second_upload_uses_a_nonce_again() {
    let rig = Rig::new(Setup::default());
    rig.world.lock().mood = Mood { failures: 0.5, ..Mood::default() };
    (0..10).for_each(|_| drop(rig.write(1, SMALL).unwrap()));
    // The same bytes under the same key and nonce would be encrypted alike.
    let sent = std::mem::take(&mut rig.world.lock().sent);
    let pages: BTreeSet<_> = sent.iter().map(|(_, bytes)| &bytes[1000..1032]).collect();
    assert!(sent.len() > 12 && pages.len() == sent.len(), "{} of {}", pages.len(), sent.len());
}

#[test]
fn every_changed_swapped_or_cut_page_is_caught() {
    let rig = Rig::new(Setup::default());
    let outputs = [rig.write(1, SMALL).unwrap()];
    let _other = rig.write(2, SMALL).unwrap();
    let [whole, foreign] =
        [LAST, "run/2/part-last"].map(|path| rig.world.lock().objects[path].clone());
    let start = Manifest::take_bytes(&mut &whole[..]).unwrap().len();
    let changed = |change: &dyn Fn(&mut Vec<u8>)| {
        let mut bytes = whole.clone();
        change(&mut bytes);
        bytes
    };
    let places = (0..start + 8)
        .chain((start..whole.len()).step_by(997))
        .chain(whole.len() - 30..whole.len());
    let mut all: Vec<_> = places.map(|at| changed(&|bytes| bytes[at] ^= 1)).collect();
    all.extend([0, 9, start, start + SEALED_BYTES, whole.len() - 1].map(|end| whole[..end].into()));
    all.push(changed(&|bytes| bytes[start..][..2 * SEALED_BYTES].rotate_left(SEALED_BYTES)));
    all.push(changed(&|bytes| {
        bytes[start..][..SEALED_BYTES].copy_from_slice(&foreign[start..][..SEALED_BYTES])
    }));
    all.push(foreign.clone());
    for (number, bytes) in all.into_iter().enumerate() {
        rig.world.lock().objects.insert(LAST.into(), bytes);
        let kind = rig.read(&outputs, 0..1).expect_err(&number.to_string()).kind();
        assert!(
            matches!(kind, ErrorKind::Damaged | ErrorKind::UnsupportedVersion),
            "{number}: {kind:?}"
        );
        rig.settle();
    }
    rig.world.lock().objects.insert(LAST.into(), whole);
    rig.read(&outputs, 0..1).unwrap();
}

#[test]
fn a_copy_with_right_checksums_is_refused_if_another_key_or_none_has_written_it() {
    for (key, why) in [(Some(Key([8; 32])), "another key"), (None, "it is not encrypted")] {
        let forger = Rig::new(Setup { key, ..Setup::default() });
        forger.write(1, SMALL).unwrap();
        let rig = Rig::new(Setup::default());
        let outputs = [rig.write(1, SMALL).unwrap()];
        let (real, forged) =
            (rig.world.lock().objects[LAST].clone(), forger.world.lock().objects[LAST].clone());
        let start = Manifest::take_bytes(&mut &real[..]).unwrap().len();
        // Under the real manifest too, where only the cipher can tell.
        let pages = key.map(|_| [&real[..start], &forged[start..]].concat());
        for bytes in [forged].into_iter().chain(pages) {
            rig.world.lock().objects.insert(LAST.into(), bytes);
            let failure = rig.read(&outputs, 0..1).unwrap_err();
            assert!(failure.to_string().contains(why), "{failure}");
            rig.settle();
        }
    }
}
