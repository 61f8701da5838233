//! Every routine of the column filter agrees with the scalar one, on any records and any payload.

#![no_main]

use spillway::fuzzing::{
    compress_with_all, decode_with_all, decompress_with_all, round_trip_with_all,
};

type Input<'a> = (u16, u8, [(u16, u8); 3], &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: Input| {
    let (raw_bytes, record_bytes, changes, bytes) = input;
    decode_with_all(bytes, raw_bytes.into());

    let raw = records_of(bytes, record_bytes);
    round_trip_with_all(&raw, bytes);
    // These get further into the decoder than bytes that the fuzzer makes up.
    for mut payload in round_trip_with_all(&raw, &raw) {
        for (place, byte) in changes {
            let place = usize::from(place) % payload.len();
            payload[place] = byte;
            decode_with_all(&payload, raw.len());
        }
    }

    decompress_with_all(bytes);
    let mut payload = compress_with_all(&bytes[..bytes.len().min(record_bytes.into())], bytes);
    for (place, byte) in changes {
        let place = usize::from(place) % payload.len();
        payload[place] = byte;
        decompress_with_all(&payload);
    }
});

/// Pieces of one length, or for 0 the lines, each behind its length.
fn records_of(bytes: &[u8], record_bytes: u8) -> Vec<u8> {
    let prefixed = |record: &[u8]| [&(record.len() as u32).to_be_bytes()[..], record].concat();
    match record_bytes {
        0 => bytes.split(|&byte| byte == b'\n').flat_map(prefixed).collect(),
        _ => bytes.chunks(record_bytes.into()).flat_map(prefixed).collect(),
    }
}
