//! Every routine that this CPU has against the scalar one, and that one against the definition.

use super::bound;
use crate::frame::{Routine, cpu_path};
use proptest::collection::vec;
use proptest::prelude::*;

/// Stretches of bytes, each with its own share of zeros, so that empty and full blocks come up.
fn rows() -> impl Strategy<Value = Vec<u8>> {
    let zeros_below = prop_oneof![Just(0), Just(256), 0..256_u16];
    let stretch =
        (zeros_below, vec((0..256_u16, 1..=255_u8), 0..300)).prop_map(|(limit, bytes)| {
            bytes.into_iter().map(|(roll, byte)| if roll < limit { 0 } else { byte }).collect()
        });
    vec(stretch, 0..6).prop_map(|stretches: Vec<Vec<u8>>| stretches.concat())
}

fn by_definition(raw: &[u8]) -> Vec<u8> {
    let mask = |group: &[u8]| group.iter().rfold(0, |mask, &byte| mask << 1 | u8::from(byte != 0));
    raw.chunks(8).map(mask).chain(raw.iter().copied().filter(|&byte| byte != 0)).collect()
}

fn pack(routine: &Routine, raw: &[u8]) -> Vec<u8> {
    let mut packed = vec![0xAA; bound(raw.len())];
    let length = routine.pack(raw, &mut packed);
    packed[..length].to_vec()
}

fn unpack(routine: &Routine, packed: &[u8], raw_bytes: usize) -> Option<Vec<u8>> {
    let mut raw = vec![0xAA; raw_bytes];
    routine.unpack(packed, &mut raw).then_some(raw)
}

fn assert_round_trips(raw: &[u8]) {
    let packed = by_definition(raw);
    for routine in &Routine::available() {
        assert_eq!(pack(routine, raw), packed, "{}", routine.name());
        assert_eq!(unpack(routine, &packed, raw.len()).as_deref(), Some(raw), "{}", routine.name());
    }
}

#[test]
fn a_vector_routine_is_chosen_where_the_cpu_has_one() {
    let names: Vec<_> = Routine::available().iter().map(Routine::name).collect();
    println!("routines: {names:?}");
    assert_eq!(names[0], "scalar");
    assert_eq!(Some(&cpu_path()), names.last());
    #[cfg(target_arch = "aarch64")]
    assert!(names.contains(&"neon"));
    #[cfg(target_arch = "x86_64")]
    assert_eq!(names.contains(&"avx2"), is_x86_feature_detected!("avx2"));
}

#[test]
fn every_mask_works_at_every_place_in_a_block() {
    for place in 0..8 {
        for mask in 0..=255_u8 {
            let mut raw: Vec<u8> = (100..=250).collect();
            for bit in 0..8 {
                raw[8 * place + bit] *= (mask >> bit) & 1;
            }
            assert_round_trips(&raw);
        }
    }
}

#[test]
fn every_length_works_with_no_zeros_and_with_nothing_else() {
    for length in (0..=260).chain([crate::limits::MAX_FRAME_BYTES]) {
        assert_round_trips(&vec![0; length]);
        assert_round_trips(&vec![0xFF; length]);
    }
}

proptest! {
    #[test]
    fn every_routine_packs_and_unpacks_as_defined(raw in rows(), misalignment in 0..64_usize) {
        assert_round_trips(&raw[misalignment.min(raw.len())..]);
    }

    #[test]
    fn every_routine_refuses_too_few_or_too_many_literals(raw in rows(), change in 1..150_usize) {
        let packed = by_definition(&raw);
        let longer = [packed.clone(), vec![1; change]].concat();
        for routine in &Routine::available() {
            prop_assert_eq!(unpack(routine, &longer, raw.len()), None);
            if let Some(shorter) = packed.len().checked_sub(change) {
                prop_assert_eq!(unpack(routine, &packed[..shorter], raw.len()), None);
            }
        }
    }

    #[test]
    fn every_routine_treats_altered_input_as_the_scalar_one_does(
        raw in rows(),
        swaps in vec(any::<[prop::sample::Index; 2]>(), 1..4),
    ) {
        // Swaps among the masks keep the count of literals, so not all of this is refused.
        let mut packed = by_definition(&raw);
        prop_assume!(!packed.is_empty());
        let reach = packed.len().min(raw.len().div_ceil(6));
        for [one, other] in swaps {
            packed.swap(one.index(reach), other.index(reach));
        }
        let routines = Routine::available();
        let expected = unpack(&routines[0], &packed, raw.len());
        for routine in &routines[1..] {
            prop_assert_eq!(&unpack(routine, &packed, raw.len()), &expected, "{}", routine.name());
        }
    }
}
