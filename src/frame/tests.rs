use super::samples::{FRAME_BYTES, Field, Table, fill};
use super::*;
use rand::{Rng, SeedableRng, rngs::SmallRng};

const FULL: usize = FRAME_BYTES - HEADER_BYTES;
const NUMBERS: [Field; 4] =
    [Field::Number(24), Field::Number(20), Field::Number(16), Field::Number(8)];

type Source = Box<dyn FnMut() -> Vec<u8>>;

fn frames_of(fields: &[Field], bytes: usize) -> Source {
    let mut table = Table::new(fields, 1);
    Box::new(move || table.frame(bytes))
}

/// Rows that look like any other `NUMBERS`, but are the same few again and again.
fn repeats() -> Source {
    let mut random = SmallRng::seed_from_u64(2);
    let rows: Vec<_> = (0..40).map(|seed| Table::new(&NUMBERS, seed).record()).collect();
    Box::new(move || {
        let mut next = random.random_range(0..rows.len());
        fill(FULL, || {
            next += 1;
            rows[next % rows.len()].clone()
        })
    })
}

fn bytes_of(mut byte: impl FnMut(&mut SmallRng, usize) -> u8 + 'static) -> Source {
    let mut random = SmallRng::seed_from_u64(3);
    Box::new(move || (0..FULL).map(|index| byte(&mut random, index)).collect())
}

fn noise() -> Source {
    bytes_of(|random, _| random.random())
}

/// No records, and small numbers of any alignment.
fn sparse() -> Source {
    bytes_of(|random, _| if random.random_ratio(1, 4) { random.random() } else { 0 })
}

fn prose() -> Source {
    let mut table = Table::new(&[Field::Text], 4);
    Box::new(move || fill(FULL, || table.record().split_off(4)))
}

/// Rows that end in a name, which no other row has.
fn names() -> Source {
    let (mut table, mut random) = (Table::new(&NUMBERS, 1), SmallRng::seed_from_u64(6));
    Box::new(move || {
        fill(FULL, || {
            let mut row = table.record();
            row.extend((0..random.random_range(5..40)).map(|_| random.random_range(b'a'..=b'z')));
            row[3] = row.len() as u8 - 4;
            row
        })
    })
}

fn all_sources() -> Vec<Source> {
    let rows_with_text = [Field::Number(12), Field::Category(5), Field::Text];
    let tables = [(&NUMBERS[..], FULL), (&[Field::Json; 5], FULL), (&rows_with_text, 1300)];
    let tables = tables.map(|(fields, bytes)| frames_of(fields, bytes));
    tables
        .into_iter()
        .chain([names(), repeats(), noise(), sparse(), prose(), bytes_of(|_, _| 0)])
        .collect()
}

/// Checks that the frame decodes too.
fn encode(encoder: &mut Encoder, raw: &[u8]) -> Header {
    encoder.input()[..raw.len()].copy_from_slice(raw);
    let frame = encoder.encode(Target::Broadcast, raw.len());
    let header = Header::of_whole_frame(frame).unwrap().unwrap();
    let mut decoded = vec![0xAA; raw.len()];
    decode_payload(header.method, &frame[HEADER_BYTES..], &mut decoded).unwrap();
    assert!(decoded == raw, "{}", header.method);
    assert!(header.stored_bytes <= header.raw_bytes);
    header
}

fn plain_lz4_bytes(raw: &[u8]) -> usize {
    lz4::compress(raw, &mut vec![0; lz4::bound(raw.len())]).unwrap().min(raw.len())
}

#[test]
fn every_method_that_is_written_gives_back_frames_of_any_length() {
    let mut methods = std::collections::BTreeSet::new();
    for codec in [Codec::Auto, Codec::Fast, Codec::Small, Codec::None] {
        for mut source in all_sources() {
            let (mut encoder, raw) = (Encoder::new(codec, FRAME_BYTES), source());
            for length in (0..raw.len().min(200)).chain([raw.len(), raw.len() / 2, 1, 0]) {
                methods.insert(encode(&mut encoder, &raw[..length]).method);
            }
        }
    }
    let all = (0..=u8::MAX).filter_map(Method::from_byte);
    assert_eq!(methods, all.filter(|method| method.filter != Filter::Rows).collect());
}

#[test]
fn auto_follows_the_data_as_it_changes() {
    let mut encoder = Encoder::new(Codec::Auto, FRAME_BYTES);
    for (mut source, fitting) in [
        (frames_of(&NUMBERS, FULL), "columns"),
        (prose(), "lz4"),
        (noise(), "raw"),
        (names(), "columns+letters"),
        (frames_of(&[Field::Json; 5], FULL), "columns+lz4"),
        (frames_of(&NUMBERS, FULL), "columns"),
    ] {
        let frames = [source(), source()];
        let methods: Vec<_> = (0..100)
            .map(|number| encode(&mut encoder, &frames[number % 2]).method.to_string())
            .collect();
        assert!(methods[70..].iter().all(|method| method == fitting), "{fitting}: {methods:?}");
    }
}

#[test]
fn auto_stores_no_more_than_plain_lz4_however_subpartitions_differ() {
    let frames: Vec<_> = all_sources().into_iter().map(|mut source| source()).collect();
    let plain: Vec<_> = frames.iter().map(|raw| plain_lz4_bytes(raw)).collect();
    for (one, other) in
        (0..frames.len()).flat_map(|one| (0..frames.len()).map(move |other| (one, other)))
    {
        // Every second subpartition, or one hot one, gets the other data.
        for period in [2, 8] {
            let mut encoder = Encoder::new(Codec::Auto, FRAME_BYTES);
            let (mut stored_bytes, mut plain_bytes) = (0, 0);
            for kind in (0..40).map(|number| if number % period == 0 { one } else { other }) {
                stored_bytes += usize::from(encode(&mut encoder, &frames[kind]).stored_bytes);
                plain_bytes += plain[kind];
            }
            assert!(
                100 * stored_bytes <= 101 * plain_bytes,
                "{one} in {period} with {other}: {stored_bytes} against {plain_bytes}"
            );
        }
    }
}

#[test]
fn subpartitions_of_different_shapes_each_get_their_own_plan() {
    let frames = [frames_of(&NUMBERS, FULL)(), frames_of(&[Field::Json; 5], FULL)()];
    let alone = frames
        .each_ref()
        .map(|raw| encode(&mut Encoder::new(Codec::Auto, FRAME_BYTES), raw).stored_bytes);
    let mut encoder = Encoder::new(Codec::Auto, FRAME_BYTES);
    let together: Vec<_> =
        (0..20).map(|number| encode(&mut encoder, &frames[number % 2]).stored_bytes).collect();
    assert_eq!(together[4..], alone.repeat(8));
}

#[test]
fn frames_of_a_few_rows_are_clearly_smaller_than_plain_lz4() {
    let mut source = frames_of(&[NUMBERS; 4].concat(), 1300);
    let (mut encoder, mut stored_bytes, mut plain_bytes) =
        (Encoder::new(Codec::Auto, FRAME_BYTES), 0, 0);
    for raw in (0..100).map(|_| source()) {
        stored_bytes += encode(&mut encoder, &raw).frame_bytes();
        plain_bytes += plain_lz4_bytes(&raw);
    }
    assert!(10 * stored_bytes < 7 * plain_bytes, "{stored_bytes} against {plain_bytes}");
}

#[test]
fn subpartitions_that_each_have_one_key_share_a_plan() {
    let (mut encoder, mut table) =
        (Encoder::new(Codec::Auto, FRAME_BYTES), Table::new(&NUMBERS[..2], 1));
    let random = &mut SmallRng::seed_from_u64(5);
    for number in 0..30 {
        let key: [u8; 16] = random.random();
        let raw = fill(FULL, || [&[0, 0, 0, 32], &key[..], &table.record()[4..]].concat());
        let filter = encode(&mut encoder, &raw).method.filter;
        assert!(number < 5 || filter == Filter::Columns, "frame {number}");
    }
}

fn rows_of(mut field: impl FnMut(&mut SmallRng) -> Vec<u8> + 'static, fields: usize) -> Source {
    let mut random = SmallRng::seed_from_u64(8);
    Box::new(move || {
        fill(FULL, || {
            let row: Vec<u8> = (0..fields).flat_map(|_| field(&mut random)).collect();
            [&(row.len() as u32).to_be_bytes()[..], &row].concat()
        })
    })
}

#[test]
fn wide_rows_that_columns_shrink_only_a_little_get_none() {
    let mut source = rows_of(|random| (random.random::<u32>() >> 2).to_le_bytes().into(), 128);
    let mut encoder = Encoder::new(Codec::Auto, FRAME_BYTES);
    // Columns for the whole row would save two bits in 32. Only the frames of a trial get them.
    let has_shrunk =
        |raw: &Vec<u8>| 100 * usize::from(encode(&mut encoder, raw).stored_bytes) < 97 * raw.len();
    assert!((0..50).map(|_| source()).filter(has_shrunk).count() <= 5);
}

#[test]
fn a_few_columns_spare_lz4_the_rows_that_hardly_shrink() {
    let row = |random: &mut SmallRng| {
        [[0; 40].into(), (0..512).map(|_| random.random()).collect::<Vec<u8>>()].concat()
    };
    let (mut source, mut encoder) = (rows_of(row, 1), Encoder::new(Codec::Auto, FRAME_BYTES));
    for raw in (0..50).map(|_| source()) {
        let header = encode(&mut encoder, &raw);
        assert_eq!(header.method, Method::new(Filter::Columns, Compressor::None));
        assert!(usize::from(header.stored_bytes) <= plain_lz4_bytes(&raw));
    }

    // The same heads, before tails that do shrink.
    let mut source = rows_of(|_| [[0; 40].into(), b"spillway".repeat(64)].concat(), 1);
    let unshrunk = |raw: &Vec<u8>| usize::from(encode(&mut encoder, raw).stored_bytes) > FULL / 2;
    assert!((0..200).map(|_| source()).filter(unshrunk).count() <= 8);
}

#[test]
fn an_encoder_starts_from_a_lesson_and_is_no_worse_for_a_wrong_one() {
    let numbers = || rows_of(|random| random.random_range(0..999u64).to_le_bytes().into(), 6);
    let mut first = Encoder::new(Codec::Auto, FRAME_BYTES);
    encode(&mut first, &numbers()());
    let stored_bytes = |raw: &[u8], is_taught: bool| {
        let mut encoder = Encoder::new(Codec::Auto, FRAME_BYTES);
        if is_taught {
            encoder.start_from(first.lesson());
        }
        let header = encode(&mut encoder, raw);
        (header.method.filter, header.stored_bytes)
    };
    // Two records are too few to learn from.
    let two_records = &numbers()()[..2 * 52];
    assert_ne!(stored_bytes(two_records, false).0, Filter::Columns);
    assert_eq!(stored_bytes(two_records, true).0, Filter::Columns);

    let other = prose()();
    assert!(stored_bytes(&other, true).1 <= stored_bytes(&other, false).1);
}

#[test]
fn fast_stores_no_more_than_lz4_where_that_is_as_quick() {
    let field = |random: &mut SmallRng| {
        if random.random_ratio(3, 100) { random.random::<u16>().into() } else { 0u64 }
    };
    let mut source = rows_of(move |random| field(random).to_le_bytes().into(), 520);
    let (mut encoder, mut stored, mut plain) = (Encoder::new(Codec::Fast, FRAME_BYTES), 0, 0);
    for raw in (0..200).map(|_| source()) {
        stored += usize::from(encode(&mut encoder, &raw).stored_bytes);
        plain += plain_lz4_bytes(&raw);
    }
    assert!(100 * stored <= 102 * plain, "{stored} for {plain}");

    let mut source = prose();
    let methods: Vec<_> = (0..200).map(|_| encode(&mut encoder, &source()).method).collect();
    assert_eq!(methods[199].compressor, Compressor::None);
}
