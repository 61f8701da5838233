//! Damage gives an error that says where it is, and never a wrong byte.

use crate::support::*;
use rand::{Rng, rngs::SmallRng, seq::IndexedRandom};
use spillway::ErrorKind::{Damaged, UnsupportedVersion};
use spillway::{
    Chunk, Codec, Decoder, FinishedFile, PartitionOptions, ReadMode, ReleasePolicy, Wait,
};
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

const FILE_HEADER_BYTES: usize = 32;
const HEADER_BYTES: usize = 16;
const VERSION_OFFSET: usize = 6;

/// Finds frames by their magic and version, and follows their lengths.
fn frames_in(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut frames, mut start) = (Vec::new(), 0);
    while let Some(header) = bytes[start..].first_chunk::<HEADER_BYTES>() {
        let end = start + HEADER_BYTES + usize::from(u16::from_le_bytes([header[12], header[13]]));
        if header[4..7] == *b"SW\x02" && end <= bytes.len() {
            frames.push(start..end);
            start = end;
        } else {
            start += 1;
        }
    }
    frames
}

/// In place, as a view may have the file open.
fn overwrite(path: &Path, bytes: &[u8]) {
    let file = File::options().write(true).open(path).unwrap();
    file.write_all_at(bytes, 0).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
}

struct Original {
    bytes: Vec<u8>,
    frames: Vec<Range<usize>>,
    /// The offsets of everything else: the header, the directory and the footer.
    metadata: Vec<usize>,
}

const KINDS_OF_DAMAGE: usize = 8;

impl Original {
    fn read(path: &Path) -> Self {
        let bytes = fs::read(path).unwrap();
        let frames = frames_in(&bytes);
        let metadata =
            (0..bytes.len()).filter(|at| !frames.iter().any(|f| f.contains(at))).collect();
        Self { bytes, frames, metadata }
    }

    /// The damaged bytes, and whether a reader of the whole file is sure to come across the damage.
    fn damage(&self, kind: usize, rng: &mut SmallRng) -> (Vec<u8>, bool) {
        let mut bytes = self.bytes.clone();
        let (count, first) = (self.frames.len(), rng.random_range(0..self.frames.len()));
        let second = (first + rng.random_range(1..count)) % count;
        let mut picked = [first, second].map(|number| self.frames[number].clone());
        let frame = picked[0].clone();
        let bit = 1 << rng.random_range(0..8);
        match kind {
            0 => bytes[rng.random_range(frame.start + HEADER_BYTES..frame.end)] ^= bit,
            1 => bytes[frame.start + rng.random_range(0..HEADER_BYTES)] ^= bit,
            2 => bytes[*self.metadata.choose(rng).unwrap()] ^= bit,
            3 => bytes.truncate(rng.random_range(0..self.frames.last().unwrap().end)),
            4 => drop(bytes.drain(frame)),
            5 => drop(bytes.splice(frame.end..frame.end, self.bytes[frame].iter().copied())),
            6 => bytes[frame].fill(0),
            _ => {
                picked.sort_by_key(|frame| frame.start);
                let [one, other] = picked.clone();
                let parts = [
                    0..one.start,
                    other.clone(),
                    one.end..other.start,
                    one,
                    other.end..bytes.len(),
                ];
                bytes = parts.map(|part| &self.bytes[part]).concat();
            }
        }
        // The store has the directory in memory, so no view reads that, or a repeated last frame.
        let is_last = |frame: &Range<usize>| Some(frame) == self.frames.last();
        (bytes, kind != 2 && !(kind == 5 && is_last(&picked[0])))
    }
}

fn survives_ten_thousand_kinds_of_damage(mode: ReadMode) {
    let mut caught = [0; KINDS_OF_DAMAGE];
    for_seeds(20, |rng| {
        let codec = *[Codec::Auto, Codec::Fast, Codec::Small, Codec::None].choose(rng).unwrap();
        let fixture = Fixture::with(mode, |options| {
            options.codec = codec;
            options.frame_bytes = KIB;
        });
        let script = Script::random(rng, 5, 150, 2 * KIB);
        let partition = fixture.write(&script);
        let path = fixture.file();
        let original = Original::read(&path);
        let mut failures = 0;
        for kind in (0..KINDS_OF_DAMAGE).cycle().take(500) {
            let (start, wait) = (rng.random_range(0..5), *WAITS.choose(rng).unwrap());
            let (range, count_before) = if rng.random() {
                (0..5, 0)
            } else {
                (start..rng.random_range(start + 1..=5), rng.random_range(0..30))
            };
            let mut consumer = Consumer::open(&partition, &script, range.clone()).unwrap();
            consumer.read(count_before, wait).unwrap();
            let (bytes, is_in_the_way) = original.damage(kind, rng);
            overwrite(&path, &bytes);

            // The consumer compares every item with the script.
            if let Err(error) = consumer.read_to_end(wait) {
                assert!(matches!(error.kind(), Damaged | UnsupportedVersion), "{error}");
                assert_names(&error.to_string(), format!("{} at offset ", path.display()));
                assert_fails(consumer.poll(wait), error.kind());
                caught[kind] += 1;
                failures += 1;
            } else {
                assert!(!is_in_the_way || (range, count_before) != (0..5, 0), "kind {kind}");
            }
            // Only a reader without the store has to read the directory and the footer.
            if kind == 2 && bytes[..FILE_HEADER_BYTES] == original.bytes[..FILE_HEADER_BYTES] {
                let view = FinishedFile::open(&path).and_then(|file| file.open_view(0..5));
                let read = |view| Consumer::of(view, &script, 0..5).read_to_end(Wait::ForDisk);
                let error = view.and_then(read).unwrap_err();
                assert!(matches!(error.kind(), Damaged | UnsupportedVersion), "{error}");
                caught[kind] += 1;
            }
            overwrite(&path, &original.bytes);
        }
        assert_eq!(fixture.store.stats().checksum_failures, failures);
    });
    println!("{mode:?}: caught, of each kind: {caught:?}; the other reads were whole");
    assert!(caught.iter().all(|&count| count > 0));
}

#[test]
fn ten_thousand_flips_cuts_and_swaps_give_no_wrong_byte_with_pread() {
    survives_ten_thousand_kinds_of_damage(ReadMode::Pread);
}

#[test]
fn ten_thousand_flips_cuts_and_swaps_give_no_wrong_byte_with_mmap() {
    survives_ten_thousand_kinds_of_damage(ReadMode::Mmap);
}

#[test]
fn a_deleted_file_is_read_whole_while_it_is_open_and_is_damage_once_it_has_closed() {
    with_256_descriptors(|fixture| {
        for wait in WAITS {
            let (script, small) = (Script::even(1, 3_000, KIB), Script::even(1, 1, 10));
            let push_out_idle_files = || drop([(); 100].map(|()| fixture.write(&small)));
            let partition = fixture.write(&script);
            let path = fixture.file();
            fs::remove_file(&path).unwrap();
            let mut under_way = Consumer::open(&partition, &script, 0..1).unwrap();
            under_way.read(1, wait).unwrap();
            push_out_idle_files();
            under_way.read_to_end(wait).unwrap();
            drop(under_way);

            push_out_idle_files();
            let late = Consumer::open(&partition, &script, 0..1).unwrap().read_to_end(wait);
            assert_names(&assert_fails(late, Damaged), path.display());
        }
    });
}

#[test]
fn with_pread_a_file_may_be_cut_while_reads_are_running() {
    let (fixture, script) = (Fixture::new(ReadMode::Pread), Script::even(1, 1_000, KIB));
    let partition = fixture.write(&script);
    let file = File::options().write(true).open(fixture.file()).unwrap();
    let reading = std::sync::Barrier::new(3);
    std::thread::scope(|scope| {
        for wait in WAITS {
            let (partition, script, reading) = (&partition, &script, &reading);
            scope.spawn(move || {
                let read = || Consumer::open(partition, script, 0..1)?.read_to_end(wait);
                reading.wait();
                assert_fails(std::iter::repeat_with(read).find(Result::is_err).unwrap(), Damaged);
            });
        }
        reading.wait();
        Consumer::consume(&partition, &script, 0..1).unwrap();
        (0..1_000).rev().for_each(|length| file.set_len(length * KIB as u64).unwrap());
    });
}

#[test]
fn the_file_of_another_partition_is_not_taken_for_this_one() {
    let (fixture, script) = (Fixture::new(ReadMode::Pread), Script::even(2, 2, 100));
    let other = fixture.write(&script);
    let bytes = fs::read(fixture.file()).unwrap();
    drop(other);
    let partition = fixture.write(&script);
    overwrite(&fixture.file(), &bytes);
    assert_fails(Consumer::consume(&partition, &script, 0..2), Damaged);
}

#[test]
fn a_view_that_met_damage_has_not_consumed_its_subpartition() {
    let (fixture, script) = (Fixture::new(ReadMode::Pread), Script::even(1, 2, 100));
    let options = PartitionOptions::new(1).release_policy(ReleasePolicy::Consumed);
    let partition = fixture.write_with(options, &script);
    overwrite(&fixture.file(), b"");
    assert_fails(Consumer::consume(&partition, &script, 0..1), Damaged);
    assert_eq!(partition.state(), spillway::PartitionState::Finished);
}

#[test]
fn an_unknown_format_version_in_a_file_is_named() {
    for mode in READ_MODES {
        let (fixture, script) = (Fixture::new(mode), Script::even(1, 2, KIB));
        let partition = fixture.write(&script);
        let Original { mut bytes, frames, .. } = Original::read(&fixture.file());
        bytes[frames[0].start + VERSION_OFFSET] = 9;
        overwrite(&fixture.file(), &bytes);
        let result = Consumer::consume(&partition, &script, 0..1);
        assert_names(&assert_fails(result, UnsupportedVersion), "version 9");
    }
}

#[test]
fn the_decoder_catches_frames_flipped_cut_lost_repeated_or_swapped_in_transport() {
    let fixture = Fixture::with(ReadMode::Pread, |options| options.frame_bytes = KIB);
    let partition = fixture.write(&Script::even(1, 3, 900));
    let mut buffer = vec![0; 4 * KIB];
    let chunk = partition.open_view(0..1, None).unwrap().read_frames(&mut buffer, Wait::ForDisk);
    let Ok(Chunk::Frames(length)) = chunk else { panic!("no frames") };
    let sent = &buffer[..length];
    let frames = frames_in(sent);
    let decode = |mut bytes: &[u8]| {
        let mut decoder = Decoder::new();
        while !bytes.is_empty() {
            bytes = &bytes[decoder.decode(bytes, &mut [0; 4 * KIB])?.consumed_bytes..];
        }
        Ok(())
    };
    let arranged = |order: &[usize]| -> Vec<u8> {
        order.iter().flat_map(|&number| &sent[frames[number].clone()]).copied().collect()
    };

    decode(&arranged(&[0, 1, 2])).unwrap();
    for order in [&[1, 2][..], &[0, 2], &[0, 1, 1, 2], &[0, 2, 1]] {
        assert_fails(decode(&arranged(order)), Damaged);
    }
    for length in (1..length).filter(|&length| frames.iter().all(|frame| frame.end != length)) {
        assert_fails(decode(&sent[..length]), Damaged);
    }
    for bit in 0..8 * length {
        let mut flipped = sent.to_vec();
        flipped[bit / 8] ^= 1 << (bit % 8);
        let is_version = frames.iter().any(|frame| frame.start + VERSION_OFFSET == bit / 8);
        assert_fails(decode(&flipped), if is_version { UnsupportedVersion } else { Damaged });
    }
}
