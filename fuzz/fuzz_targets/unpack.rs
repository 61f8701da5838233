//! Every routine of the pack codec agrees with the scalar one, on any bytes.

#![no_main]

use spillway::fuzzing::{Routine, bound};
use std::sync::LazyLock;

static ROUTINES: LazyLock<Vec<Routine>> = LazyLock::new(Routine::available);

libfuzzer_sys::fuzz_target!(|input: (u16, &[u8])| {
    let (raw_bytes, bytes) = (usize::from(input.0), input.1);
    unpack_with_all(bytes, raw_bytes);

    // Chance seldom gives as many literals as the masks ask for.
    if let Some(masks) = bytes.get(..raw_bytes.div_ceil(8)) {
        let literals: usize = masks.iter().map(|mask| mask.count_ones() as usize).sum();
        let rest = bytes.iter().rev().cycle().take(literals);
        unpack_with_all(&masks.iter().chain(rest).copied().collect::<Vec<_>>(), raw_bytes);
    }

    let packed = agreed(|routine| {
        let mut packed = vec![0xAA; bound(bytes.len())];
        let length = routine.pack(bytes, &mut packed);
        packed[..length].to_vec()
    });
    assert_eq!(unpack_with_all(&packed, bytes.len()).as_deref(), Some(bytes));
});

fn unpack_with_all(packed: &[u8], raw_bytes: usize) -> Option<Vec<u8>> {
    // A different filling for each, to show a byte that is left unwritten.
    let mut filling = 0;
    agreed(|routine| {
        filling += 1;
        let mut raw = vec![filling; raw_bytes];
        routine.unpack(packed, &mut raw).then_some(raw)
    })
}

fn agreed<T: PartialEq>(mut run: impl FnMut(&Routine) -> T) -> T {
    let scalar = run(&ROUTINES[0]);
    for routine in &ROUTINES[1..] {
        assert!(run(routine) == scalar, "{} differs from scalar", routine.name());
    }
    scalar
}
