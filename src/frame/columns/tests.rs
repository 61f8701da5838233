use super::crosscheck::{
    compress_with_all, decode_with_all, decompress_with_all, encode_with_all, round_trip_with_all,
};
use super::layout::{Gap, Layout, width_of};
use super::plan::{Plan, Word};
use crate::frame::samples::{FRAME_BYTES, Field, Table};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

fn field() -> impl Strategy<Value = Field> {
    use Field::*;
    let others = [Nullable, Rare, Counter, SortedKey, Double, Twin, String, BigInteger, Json, Text];
    prop_oneof![
        2 => (0..64u32).prop_map(Number),
        1 => (0..64u32).prop_map(BigEndian),
        1 => (1..300u64).prop_map(Category),
        6 => select(others.to_vec()),
    ]
}

/// A frame of a random schema, from one row to full.
fn frame() -> impl Strategy<Value = Vec<u8>> {
    let bytes = prop_oneof![4 => 0..2000usize, 2 => 0..8000usize, 1 => Just(2 * FRAME_BYTES - 16)];
    (vec(field(), 0..12), any::<u64>(), bytes)
        .prop_map(|(fields, seed, bytes)| Table::new(&fields, seed).frame(bytes))
}

/// Records of any bytes and lengths, then bytes that are no record.
fn junk() -> impl Strategy<Value = Vec<u8>> {
    let byte = || prop_oneof![Just(0), Just(7), Just(b'"'), any::<u8>()];
    let prefixed = |row: Vec<u8>| [&(row.len() as u32).to_be_bytes()[..], &row].concat();
    let rows =
        (0..40usize, prop_oneof![Just(0usize), 0..30usize]).prop_flat_map(move |(least, more)| {
            vec(vec(byte(), least..=least + more).prop_map(prefixed), 0..40)
        });
    (rows, vec(byte(), 0..20)).prop_map(|(rows, rest)| [rows.concat(), rest].concat())
}

/// Words from a short list, in an alphabet of any size, and a part of one.
fn text() -> impl Strategy<Value = Vec<u8>> {
    let letters = vec(prop_oneof![9 => 0..127u8, 1 => any::<u8>()], 1..90);
    let words = letters.prop_flat_map(|letters| vec(vec(select(letters), 8), 1..300));
    (words.prop_flat_map(|words| vec(select(words), 0..400)), 0..8usize).prop_map(|(words, cut)| {
        let text = words.concat();
        text[..text.len().saturating_sub(cut)].to_vec()
    })
}

fn plan() -> impl Strategy<Value = Plan> {
    let gap =
        prop_oneof![(0..5u8).prop_map(Gap::Counted), Just(Gap::Characters), Just(Gap::Until(b'"'))];
    (4..40usize, vec((gap, 0..20usize), 0..4), 1..=8usize).prop_map(
        |(first, others, word_bytes)| {
            let (gaps, runs): (_, Vec<_>) = others.into_iter().unzip();
            let layout = Layout { runs: [vec![first], runs].concat(), gaps };
            let word = |index| Word {
                columns: index * word_bytes..(index + 1) * word_bytes,
                plain_bits: 64,
            };
            let words = (0..width_of(&layout.runs) / word_bytes).step_by(2).map(word).collect();
            Plan {
                layout,
                words,
                landmarks: Vec::new(),
                raw_tail_bytes: 0,
                has_noisy_tails: false,
                has_long_matches: false,
                alphabet: None,
            }
        },
    )
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn learnt_plans_give_back_their_own_records_and_any_others(own in frame(), other in frame(), junk in junk()) {
        for (sample, raw) in [(&own, &own), (&own, &other), (&own, &junk), (&junk, &junk)] {
            round_trip_with_all(sample, raw);
        }
    }

    #[test]
    fn any_plan_gives_back_any_bytes(plan in plan(), raw in prop_oneof![frame(), junk()]) {
        encode_with_all(&plan, &raw);
    }

    #[test]
    fn a_damaged_payload_is_refused_or_decoded_alike_by_every_routine(
        raw in frame(),
        changes in vec((any::<Index>(), any::<u8>()), 8),
    ) {
        for payload in round_trip_with_all(&raw, &raw) {
            prop_assert_eq!(decode_with_all(&payload, raw.len() + 1), None);
            prop_assert_eq!(decode_with_all(&payload[..payload.len() - 1], raw.len()), None);
            for (place, byte) in &changes {
                let mut damaged = payload.clone();
                // Most of the structure is at the start.
                damaged[place.index(payload.len().min(4 << (byte % 8)))] = *byte;
                decode_with_all(&damaged, raw.len());
            }
        }
    }

    #[test]
    fn any_alphabet_gives_back_any_text_and_damage_is_met_alike(
        own in text(),
        other in prop_oneof![text(), frame()],
        changes in vec((any::<Index>(), any::<u8>()), 8),
    ) {
        compress_with_all(&own, &other);
        let payload = compress_with_all(&own, &own);
        prop_assert_eq!(decompress_with_all(&payload[..payload.len() - 1]), None);
        prop_assert_eq!(decompress_with_all(&[&payload[..], &[0]].concat()), None);
        for (place, byte) in &changes {
            let mut damaged = payload.clone();
            damaged[place.index(payload.len().min(4 << (byte % 12)))] = *byte;
            decompress_with_all(&damaged);
        }
    }
}

/// The bits that a row takes in a full frame, under a plan from the frame before.
fn bits_per_row(fields: &[Field]) -> f64 {
    let mut table = Table::new(fields, 1);
    let (sample, raw) = (table.frame(FRAME_BYTES), table.frame(FRAME_BYTES));
    let bytes = round_trip_with_all(&sample, &raw).iter().map(Vec::len).min().unwrap();
    (8 * bytes) as f64 / (raw.len() / (4 + 8 * fields.len())) as f64
}

#[test]
fn each_kind_of_field_takes_little_more_than_the_bits_that_it_varies_in() {
    use Field::*;
    for (fields, most_bits) in [
        (&[Number(0), Number(21)][..], 21.5),
        (&[BigEndian(21)], 21.5),
        (&[Nullable], 13.5),
        (&[Rare], 2.8),
        (&[Counter], 1.5),
        (&[SortedKey], 6.5),
        (&[Category(7)], 3.5),
        (&[Number(30), Twin], 30.5),
        (&[Number(5); 400], 400.0 * 7.5),
    ] {
        let bits = bits_per_row(fields);
        assert!(bits <= most_bits, "{bits} bits for {:?}", fields.last());
    }
}

#[test]
fn the_fields_behind_a_string_or_a_big_number_are_found() {
    use Field::*;
    for (field, gap) in
        [(String, Gap::Characters), (BigInteger, Gap::Counted(4)), (Json, Gap::Until(b'"'))]
    {
        let fields = [BigEndian(20), field, BigEndian(9), field, BigEndian(3), BigEndian(3)];
        let raw = Table::new(&fields, 1).frame(FRAME_BYTES);
        let gaps = &Plan::candidates(&raw)[0].layout.gaps;
        assert!(
            gaps.len() == 2 && std::mem::discriminant(&gaps[1]) == std::mem::discriminant(&gap),
            "{gaps:?} for {field:?}"
        );
    }
}

#[test]
fn a_short_record_among_rows_costs_the_others_nothing() {
    let mut table = Table::new(&[Field::Number(8); 6], 1);
    let (before, after) = (table.frame(2000), table.frame(20_000));
    let watermark = [0, 0, 0, 1, 0];
    let bytes = |raw: &[u8]| round_trip_with_all(raw, raw).iter().map(Vec::len).min().unwrap();
    let (with, without) = ([&before[..], &watermark, &after].concat(), [before, after].concat());
    assert!(
        bytes(&with) < bytes(&without) * 21 / 20,
        "{} against {}",
        bytes(&with),
        bytes(&without)
    );
}

#[test]
fn a_word_that_repeats_no_earlier_one_is_refused() {
    let payload = |marks: u8, distance: u8| [16, 0, marks, distance, 1, b'a', 0xff];
    assert_eq!(decompress_with_all(&payload(2, 1)), Some(vec![b'a'; 16]));
    for (marks, distance) in [(2, 0), (2, 2), (1, 1), (4, 1)] {
        assert_eq!(decompress_with_all(&payload(marks, distance)), None, "{marks} {distance}");
    }
}

#[test]
fn heads_that_would_outgrow_the_frame_are_refused() {
    let payload = |rows: u8| [rows, 1, 8, 0x08, 0xe0, 4];
    assert_eq!(decode_with_all(&payload(2), 16), Some([0, 0, 0, 4, 0, 0, 0, 0].repeat(2)));
    assert_eq!(decode_with_all(&payload(100), 16), None);
    // 32,767 rows of 4,096 bytes.
    assert_eq!(
        decode_with_all(&[&[0xff, 0xff, 1, 0x80, 0x20][..], &[0; 512]].concat(), 60_000),
        None
    );
}
