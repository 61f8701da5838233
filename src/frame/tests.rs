use super::choose::Recipe;
use super::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, SeedableRng, rngs::SmallRng};

const FRAME_BYTES: usize = 32 << 10;

fn prefixed(rows: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    rows.into_iter()
        .flat_map(|row| (row.len() as u32).to_be_bytes().into_iter().chain(row))
        .collect()
}

/// Rows of equal or unequal length, then bytes that are no row.
fn rows_and_rest() -> impl Strategy<Value = Vec<u8>> {
    let byte = || prop_oneof![Just(0), Just(7), any::<u8>()];
    let rows = (0..40usize, prop_oneof![Just(0usize), 0..30usize])
        .prop_flat_map(move |(least, more)| vec(vec(byte(), least..=least + more), 0..40));
    (rows, vec(byte(), 0..20)).prop_map(|(rows, rest)| [prefixed(rows), rest].concat())
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_method_gives_back_any_bytes(raw in rows_and_rest(), head_bytes in 4..48u16) {
        let mut encoder = Encoder::new(Codec::Auto, FRAME_BYTES);
        // A head as long as the first row takes the path for rows of one length.
        let whole_row = raw.get(3).map_or(4, |&length| u16::from(length) + 4);
        for method in (0..=u8::MAX).filter_map(Method::from_byte) {
            for head_bytes in [head_bytes, whole_row] {
                let payload = encoder.payload_with(Recipe { method, effort: 1, head_bytes }, &raw);
                let mut decoded = vec![0xAA; raw.len()];
                prop_assert_eq!(decode_payload(method, &payload, &mut decoded), Ok(()), "{:?}", method);
                prop_assert_eq!(&decoded, &raw, "{:?}", method);
            }
        }
    }

    #[test]
    fn a_chosen_head_is_one_that_the_filter_can_take(raw in rows_and_rest()) {
        prop_assert!(rows::choose_head_bytes(&raw).is_none_or(|bytes| (4..=1024).contains(&bytes)));
    }
}

fn frame_of(mut row: impl FnMut() -> Vec<u8>) -> Vec<u8> {
    let mut raw = Vec::new();
    while raw.len() < FRAME_BYTES - 1024 {
        raw.extend(prefixed([row()]));
    }
    raw
}

fn numbers(random: &mut SmallRng) -> Vec<u8> {
    frame_of(|| {
        [24, 20, 16, 8]
            .into_iter()
            .flat_map(|bits| random.random_range(0..1u64 << bits).to_le_bytes())
            .collect()
    })
}

fn noise(random: &mut SmallRng) -> Vec<u8> {
    (0..FRAME_BYTES - 1024).map(|_| random.random()).collect()
}

fn prose(random: &mut SmallRng) -> Vec<u8> {
    let words = ["spillway ", "carries ", "water ", "safely ", "past ", "the ", "dam "];
    (0..3000).flat_map(|_| words[random.random_range(0..words.len())].bytes()).collect()
}

fn encode(encoder: &mut Encoder, raw: &[u8]) -> Header {
    encoder.input()[..raw.len()].copy_from_slice(raw);
    Header::of_whole_frame(encoder.encode(Target::Broadcast, raw.len())).unwrap().unwrap()
}

#[test]
fn auto_follows_the_data_as_it_changes() {
    let random = &mut SmallRng::seed_from_u64(1);
    let mut encoder = Encoder::new(Codec::Auto, FRAME_BYTES);
    type Source = fn(&mut SmallRng) -> Vec<u8>;
    let phases: [(Source, &[Method]); 4] = [
        (
            numbers,
            &[
                Method::new(Filter::Pack, Compressor::None),
                Method::new(Filter::Rows, Compressor::Lz4),
            ],
        ),
        (
            prose,
            &[
                Method::new(Filter::None, Compressor::Lz4),
                Method::new(Filter::Pack, Compressor::Lz4),
            ],
        ),
        (noise, &[Method::RAW]),
        (
            numbers,
            &[
                Method::new(Filter::Pack, Compressor::None),
                Method::new(Filter::Rows, Compressor::Lz4),
            ],
        ),
    ];
    for (source, fitting) in phases {
        let methods: Vec<_> =
            (0..100).map(|_| encode(&mut encoder, &source(random)).method).collect();
        assert!(methods[70..].iter().all(|method| fitting.contains(method)), "{methods:?}");
    }
}

#[test]
fn auto_is_never_clearly_larger_than_plain_lz4() {
    let random = &mut SmallRng::seed_from_u64(2);
    for raw in [numbers(random), prose(random), noise(random), vec![0; 30_000], vec![9; 30_000]] {
        let mut encoder = Encoder::new(Codec::Auto, FRAME_BYTES);
        let plain =
            Recipe { method: Method::new(Filter::None, Compressor::Lz4), effort: 1, head_bytes: 0 };
        let plain_bytes = encoder.payload_with(plain, &raw).len();
        let stored_bytes = usize::from(encode(&mut encoder, &raw).stored_bytes);
        assert!(100 * stored_bytes <= 101 * plain_bytes, "{stored_bytes} against {plain_bytes}");
    }
}

#[test]
fn a_short_record_among_rows_does_not_shorten_the_head() {
    let row = |index: u64| [index.to_le_bytes(), [0; 8], [1; 8]].concat();
    let raw = prefixed((0..40).map(|index| if index == 30 { vec![2; 5] } else { row(index) }));
    assert_eq!(rows::choose_head_bytes(&raw), Some(28));
}
