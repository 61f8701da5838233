//! Sets every vector routine against the scalar one, for tests and for the fuzzer.

use super::{Joiner, PADDING_BYTES, Plan, Speller, Splitter};
use crate::frame::Routine;
use crate::frame::buffer::Buffer;

/// Returns the payload, with plain tails. Panics unless all routines agree, and give `raw` back.
pub(super) fn encode_with_all(plan: &Plan, raw: &[u8]) -> Vec<u8> {
    // One splitter and a different padding for each, to show any use of bytes that are not the frame's.
    let (mut splitter, mut filling) = (Splitter::default(), 0u8);
    let payload = agreed(|routine| {
        filling = filling.wrapping_add(101);
        let (padded, mut output) = ([raw, &[filling; PADDING_BYTES]].concat(), Buffer::default());
        let tails = routine.encode(&mut splitter, plan, &padded, &mut output);
        [output.written(), tails].concat()
    });
    assert!(decode_with_all(&payload, raw.len()).as_deref() == Some(raw), "{plan:?}");
    payload
}

/// Learns the plans of `sample`, and returns what each makes of `raw`. Panics as the above does.
pub fn round_trip_with_all(sample: &[u8], raw: &[u8]) -> Vec<Vec<u8>> {
    let padded = [sample, &[0; PADDING_BYTES]].concat();
    let encode = |mut plan: Plan| {
        plan.add_dictionaries(&padded, &mut Splitter::default());
        encode_with_all(&plan, raw)
    };
    Plan::candidates(sample).into_iter().map(encode).collect()
}

/// Panics unless all routines agree.
pub fn decode_with_all(payload: &[u8], raw_bytes: usize) -> Option<Vec<u8>> {
    // A different filling for each, to show a byte that is left unwritten.
    let (mut joiner, mut filling) = (Joiner::default(), 0);
    agreed(|routine| {
        filling += 1;
        let mut raw = vec![filling; raw_bytes];
        routine.decode(&mut joiner, payload, None, &mut raw).map(|()| raw)
    })
}

/// Compresses `text` in the alphabet of `sample`. Panics unless all routines agree, and give it back.
pub fn compress_with_all(sample: &[u8], text: &[u8]) -> Vec<u8> {
    let mut speller = Speller::default();
    let (alphabet, _) = speller.learn(sample);
    let payload = agreed(|routine| {
        let mut output = Buffer::default();
        routine.compress(&mut speller, &alphabet, text, &mut output);
        output.written().to_vec()
    });
    assert!(decompress_with_all(&payload).as_deref() == Some(text), "{alphabet:?}");
    payload
}

/// Panics unless all routines agree.
pub fn decompress_with_all(payload: &[u8]) -> Option<Vec<u8>> {
    let (mut speller, mut filling) = (Speller::default(), 0);
    agreed(|routine| {
        filling += 1;
        let mut text = vec![filling; u16::MAX.into()];
        routine.decompress(&mut speller, payload, &mut text).map(|bytes| text[..bytes].to_vec())
    })
}

fn agreed<T: PartialEq>(mut run: impl FnMut(&Routine) -> T) -> T {
    let routines = Routine::available();
    let scalar = run(&routines[0]);
    for (number, routine) in routines.iter().enumerate().skip(1) {
        assert!(run(routine) == scalar, "routine {number} differs from the scalar one");
    }
    scalar
}
