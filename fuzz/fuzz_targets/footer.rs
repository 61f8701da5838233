//! Any footer and any list of chapters, with valid checks or without, are read or refused.

#![no_main]

use spillway::fuzzing::file_header;
use spillway_fuzz::file::{Bytes, add_footer, add_item, read};

type Input<'a> = (u32, u8, Option<[u32; 4]>, Vec<&'a [u8]>, &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let (first, width, footer, items, rest) = input;
    let mut file = file_header(2, 40);
    // The last item is the list. It may take the others for marks, pieces and tables.
    for item in items {
        add_item(&mut file, item);
    }
    match footer {
        Some(numbers) => add_footer(&mut file, numbers),
        None => file.extend(rest),
    }
    read(Bytes(file, |_, _| {}), first, width);
});
