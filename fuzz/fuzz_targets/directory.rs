//! Any table and any pieces, with valid checks, lead a reader to an end or are refused.

#![no_main]

use spillway_fuzz::file::{Bytes, read, with_chapter};

const SUBPARTITIONS: u32 = 48;
/// A raw frame of one byte, for all.
const FRAME: [u8; 17] = *b"....SW\x02\x00\xff\xff\xff\xff\x01\x00\x01\x00x";

type Input<'a> = (u8, u8, bool, bool, [&'a [u8]; 3], &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let (first, width, lists_pieces, is_large, pieces, regions) = input;
    let mut pieces = pieces.map(|piece| piece[..piece.len().min(123)].to_vec());
    let mut table = Vec::new();
    if lists_pieces {
        table.extend([0, 3].into_iter().chain(pieces.iter().map(|piece| piece.len() as u8 + 4)));
        if is_large {
            // 32 KiB more in the last piece, so that pieces are read apart from the table.
            pieces[2].resize(pieces[2].len() + (32 << 10), 0);
            table[4] |= 0x80;
            table.extend([0x80, 2]);
        }
    }
    table.extend(regions);
    let pieces = pieces.each_ref().map(Vec::as_slice);
    let file = with_chapter(SUBPARTITIONS, &FRAME.repeat(12), &pieces, &table);
    read(Bytes(file, |_, _| {}), first.into(), width);
});
