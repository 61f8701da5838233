//! A compressor for tails that are short texts, such as names and comments. LZ4 finds little there
//! but short matches, and mispredicts a branch for each. This drops the words of eight bytes that
//! repeat, and gives the commonest of the other bytes a short code. No branch depends on the text.
//! `docs/format.md` has the bytes.

use crate::frame::buffer::{Buffer, at_least, take_byte};
use crate::frame::vector::bits::{packed_bytes, word_at};
use crate::frame::vector::{MAX_LANES, Vector};

const WORD_BYTES: usize = 8;
const MAX_DISTANCE: usize = u8::MAX as usize;
const SLOT_BITS: u32 = 9;
const MAX_CODE_BITS: u8 = 6;
/// The encoder gives no code to this byte, or to any above it.
const UNCODED: u8 = 127;

/// The bytes that have a code.
#[derive(Clone, Debug)]
pub(in crate::frame) struct Alphabet {
    code_bits: u8,
    /// In the order of their codes, which start at one.
    letters: Vec<u8>,
    /// Each byte's code, or zero.
    codes: [u8; UNCODED as usize + 1],
}

/// Scratch memory. Nothing in it carries over from one frame to the next.
#[derive(Default)]
pub(in crate::frame) struct Speller {
    /// What is left of the text without its repeated words.
    rest: Vec<u8>,
    codes: Vec<u8>,
    spare: Vec<u8>,
}

impl Speller {
    /// The alphabet in which `text` is shortest, and about how many bytes it takes there.
    pub(in crate::frame) fn learn(&mut self, text: &[u8]) -> (Alphabet, usize) {
        let mut repeats = Buffer::default();
        let length = self.drop_repeats(text, &mut repeats);
        let mut counts = [0; 256];
        self.rest[..length].iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        let mut letters: Vec<u8> = (0..UNCODED).collect();
        letters.sort_by_key(|&letter| std::cmp::Reverse(counts[usize::from(letter)]));
        let bytes_with = |&code_bits: &u8| {
            let letters = &letters[..(1 << code_bits) - 1];
            let coded: usize = letters.iter().map(|&letter| counts[usize::from(letter)]).sum();
            letters.len() + packed_bytes(length, code_bits) + length - coded
        };
        let code_bits = (1..=MAX_CODE_BITS).min_by_key(bytes_with).expect("some sizes");
        let bytes = repeats.len() + bytes_with(&code_bits);
        letters.truncate((1 << code_bits) - 1);
        let mut codes = [0; UNCODED as usize + 1];
        (1..).zip(&letters).for_each(|(code, &letter)| codes[usize::from(letter)] = code);
        (Alphabet { code_bits, letters, codes }, bytes)
    }

    #[inline(always)]
    pub(in crate::frame) fn compress<V: Vector>(
        &mut self,
        alphabet: &Alphabet,
        text: &[u8],
        output: &mut Buffer,
    ) {
        let length = self.drop_repeats(text, output);
        let rest = &mut self.rest[..length + MAX_LANES];
        rest[length..].fill(alphabet.letters[0]);
        let (spare, codes) =
            (at_least(&mut self.spare, rest.len()), at_least(&mut self.codes, rest.len()));
        for at in (0..length).step_by(V::LANES) {
            V::load(rest, at).min(V::splat(UNCODED)).store(spare, at);
        }
        V::look_up(
            &alphabet.codes,
            alphabet.codes.len(),
            spare,
            codes,
            length.next_multiple_of(V::LANES),
        );
        output.push(alphabet.code_bits);
        output.extend(&alphabet.letters);
        V::pack(codes, length, 0, alphabet.code_bits, output);

        let (room, mut count) = (output.room(rest.len()), 0);
        for at in (0..length).step_by(V::LANES) {
            let uncoded = V::load(codes, at).is_zero().nonzero_bits();
            V::load(rest, at).store_marked(uncoded, room, count);
            count += uncoded.count_ones() as usize;
        }
        output.keep(count);
    }

    /// Writes the length, the marks and the distances. Returns the length of the rest.
    #[inline(always)]
    fn drop_repeats(&mut self, text: &[u8], output: &mut Buffer) -> usize {
        let (words, last_bytes) = text.as_chunks::<WORD_BYTES>();
        output.extend(&u16::try_from(text.len()).expect("within a frame").to_le_bytes());
        let mark_bytes = words.len().div_ceil(8);
        let (marks, distances) = output.room(mark_bytes + words.len()).split_at_mut(mark_bytes);
        let rest = at_least(&mut self.rest, text.len() + MAX_LANES);
        let kept = rest.as_chunks_mut::<WORD_BYTES>().0;
        // The last word with each hash.
        let mut slots = [0u16; 1 << SLOT_BITS];
        let (mut index, mut repeats) = (0usize, 0);
        for (marks, group) in marks.iter_mut().zip(words.chunks(8)) {
            let mut marked = 0;
            for (bit, word) in group.iter().enumerate() {
                let hash = u64::from_le_bytes(*word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
                let slot = &mut slots[(hash >> (64 - SLOT_BITS)) as usize];
                let earlier = usize::from(std::mem::replace(slot, index as u16));
                let distance = index - earlier;
                // SAFETY: `earlier` and `repeats` are at most `index`, which is that of a word, and
                // each of the three slices has an item for every word.
                let is_equal = unsafe {
                    *distances.get_unchecked_mut(repeats) = distance as u8;
                    *kept.get_unchecked_mut(index - repeats) = *word;
                    words.get_unchecked(earlier) == word
                };
                let is_repeat = is_equal & (distance.wrapping_sub(1) < MAX_DISTANCE);
                marked |= u8::from(is_repeat) << bit;
                (index, repeats) = (index + 1, repeats + usize::from(is_repeat));
            }
            *marks = marked;
        }
        output.keep(mark_bytes + repeats);
        let length = text.len() - WORD_BYTES * repeats;
        rest[length - last_bytes.len()..length].copy_from_slice(last_bytes);
        length
    }

    /// Writes the text to the start of `output`, and returns its length.
    #[inline(always)]
    pub(in crate::frame) fn decompress<V: Vector>(
        &mut self,
        mut input: &[u8],
        output: &mut [u8],
    ) -> Option<usize> {
        let text_bytes = usize::from(u16::from_le_bytes(input.split_off(..2)?.try_into().ok()?));
        let (words, last_bytes) = output.get_mut(..text_bytes)?.as_chunks_mut::<WORD_BYTES>();
        let marks = input.split_off(..words.len().div_ceil(8))?;
        let repeats = marks.iter().map(|marks| marks.count_ones() as usize).sum();
        let mut distances = input.split_off(..repeats)?.iter();
        let length = text_bytes.checked_sub(WORD_BYTES * repeats)?;
        self.read_rest::<V>(input, length)?;

        // Each repeat first gets the word that follows it, which needs no branch.
        let (kept, mut used) = (self.rest.as_chunks::<WORD_BYTES>().0, 0);
        let (groups, last_group) = words.as_chunks_mut::<8>();
        for (group, &marks) in groups.iter_mut().zip(marks) {
            used += deal(kept.get(used..)?.first_chunk()?, marks, group);
        }
        deal(kept.get(used..)?.first_chunk()?, marks.last().copied().unwrap_or(0), last_group);
        for at in (0..marks.len()).step_by(8) {
            let mut marked = word_at(marks, at);
            while marked != 0 {
                let index = 8 * at + marked.trailing_zeros() as usize;
                let (before, after) = words.split_at_mut_checked(index)?;
                *after.first_mut()? =
                    *before.get(index.wrapping_sub((*distances.next()?).into()))?;
                marked &= marked - 1;
            }
        }
        last_bytes.copy_from_slice(&self.rest[length - last_bytes.len()..length]);
        Some(text_bytes)
    }

    #[inline(always)]
    fn read_rest<V: Vector>(&mut self, mut input: &[u8], length: usize) -> Option<()> {
        let code_bits = take_byte(&mut input).filter(|&bits| bits <= MAX_CODE_BITS)?;
        let (mut letters, entries) = ([0; 1 << MAX_CODE_BITS], 1 << code_bits);
        letters[1..entries].copy_from_slice(input.split_off(..entries - 1)?);
        let codes = at_least(&mut self.codes, length + MAX_LANES);
        V::unpack(&mut input, length, 0, code_bits, codes)?;
        let rest = at_least(&mut self.rest, length + MAX_LANES.max(8 * WORD_BYTES));
        V::look_up(&letters, entries, codes, rest, length);

        (input.len() <= length).then_some(())?;
        let uncoded = at_least(&mut self.spare, length + MAX_LANES);
        uncoded[..input.len()].copy_from_slice(input);
        let mut used = 0;
        for at in (0..length).step_by(V::LANES) {
            let marks =
                V::load(codes, at).is_zero().and(V::first_lanes(length - at)).nonzero_bits();
            V::load(rest, at).or(V::load_marked(marks, uncoded, used)).store(rest, at);
            used += marks.count_ones() as usize;
        }
        (used == input.len()).then_some(())
    }
}

/// Gives the next of `kept` to each word that has no mark, and returns how many that were.
#[inline(always)]
fn deal(kept: &[[u8; WORD_BYTES]; 8], marks: u8, words: &mut [[u8; WORD_BYTES]]) -> usize {
    let mut used = 0;
    for (bit, word) in words.iter_mut().enumerate() {
        *word = kept[used % 8];
        used += usize::from(!marks >> bit & 1);
    }
    used
}
