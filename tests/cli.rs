//! The `spillway` command, run on real partition files.
#![cfg(all(feature = "cli", not(spillway_loom)))]

use spillway::{
    Item, Partition, PartitionOptions, ReleasePolicy, Store, StoreOptions, Target, Wait,
};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const SUBPARTITIONS: u32 = 8;
const RECORD_BYTES: usize = 96;
/// Subpartition 5 gets ten times as many.
const RECORDS_EACH: u64 = 2_000;

struct Fixture {
    partition: Partition,
    store: Store,
    file: PathBuf,
    directory: tempfile::TempDir,
}

fn skewed_partition() -> Fixture {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(StoreOptions::new([directory.path()])).unwrap();
    let options = PartitionOptions::new(SUBPARTITIONS).release_policy(ReleasePolicy::Incremental);
    let (partition, mut writer) = store.create_partition(options).unwrap();
    for subpartition in 0..SUBPARTITIONS {
        for index in 0..RECORDS_EACH * if subpartition == 5 { 10 } else { 1 } {
            let record =
                index.wrapping_mul(0x9E37_79B9_7F4A_7C15).to_le_bytes().repeat(RECORD_BYTES / 8);
            writer.write(Target::Subpartition(subpartition), &record).unwrap();
        }
    }
    writer.write(Target::Broadcast, b"to all").unwrap();
    writer.write_event(b"done").unwrap();
    writer.finish().unwrap();
    let only_entry = |folder: &Path| fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let file = only_entry(&only_entry(directory.path()));
    Fixture { partition, store, file, directory }
}

/// Returns the exit status, and all that was printed.
fn spillway(arguments: &[&str], path: &Path) -> (i32, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_spillway")).args(arguments).arg(path).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn json_of(options: &[&str], path: &Path) -> serde_json::Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spillway"));
    let output = command.args(["inspect", "--json"]).args(options).arg(path).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_says(result: (i32, String), status: i32, words: &[&str]) {
    assert_eq!(result.0, status, "{}", result.1);
    for word in words {
        assert!(result.1.contains(word), "no {word:?} in:\n{}", result.1);
    }
}

#[test]
fn inspect_makes_skew_plain() {
    let fixture = skewed_partition();
    let expected = [
        "the largest is number 5 with 1.9 MiB, 4.7 times the mean",
        "      7 ####",
        "ratio 0.",
        "1 events",
    ];
    assert_says(spillway(&["inspect"], fixture.directory.path()), 0, &expected);
}

#[test]
fn inspect_gives_scripts_exact_sizes() {
    let fixture = skewed_partition();
    let (status, text) = spillway(&["inspect", "--json"], &fixture.file);
    assert_eq!(status, 0);
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    let partition = &json["partitions"][0];
    let each_bytes = RECORDS_EACH * (4 + RECORD_BYTES as u64);
    assert_eq!(partition["subpartitions"][0]["raw_bytes"], each_bytes);
    assert_eq!(partition["subpartitions"][5]["raw_bytes"], 10 * each_bytes);
    assert_eq!(partition["broadcast"]["raw_bytes"], 10);
    assert_eq!(partition["total"]["raw_bytes"], 17 * each_bytes + 10);
    assert_eq!(partition["file_bytes"], fixture.store.stats().stored_bytes_written);
}

#[test]
fn verify_names_each_damaged_frame() {
    let fixture = skewed_partition();
    assert_says(spillway(&["verify"], &fixture.file), 0, &["ok (", "1 whole, 0 failed"]);
    let mut bytes = fs::read(&fixture.file).unwrap();
    let middle = bytes.len() / 2;
    bytes[500] ^= 1;
    bytes[middle] ^= 1;
    fs::write(&fixture.file, bytes).unwrap();
    let expected =
        ["offset 32 (subpartition 0): checksum mismatch", "(subpartition 5)", "0 whole, 1 failed"];
    assert_says(spillway(&["verify"], fixture.directory.path()), 1, &expected);
}

#[test]
fn verify_notices_a_flip_in_any_byte_of_the_structure() {
    let fixture = skewed_partition();
    let intact = fs::read(&fixture.file).unwrap();
    for offset in (0..130).chain(intact.len() - 200..intact.len()) {
        let mut bytes = intact.clone();
        bytes[offset] ^= 1 << (offset % 8);
        fs::write(&fixture.file, bytes).unwrap();
        assert_says(spillway(&["verify"], &fixture.file), 1, &["FAILED"]);
    }
}

#[test]
fn a_punched_hole_is_not_damage() {
    let fixture = skewed_partition();
    let mut view = fixture.partition.open_view(4..6, None).unwrap();
    while view.read_record(Wait::ForDisk).unwrap() != Item::End {}
    drop(view);
    fixture.store.wait_for_cleanup();
    if cfg!(target_os = "linux") {
        assert!(fixture.store.stats().bytes_freed_early > 0);
        assert_says(spillway(&["verify"], &fixture.file), 0, &["2 subpartitions freed"]);
        assert_says(spillway(&["inspect"], &fixture.file), 0, &["8, of which 2 are freed"]);
    }
}

fn part_bytes(fixture: &Fixture) -> usize {
    fixture.file.metadata().unwrap().len() as usize / 4 + 7
}

/// Cuts the fixture's file into a copy of four parts, and returns the remote folder and the copy's.
fn copy_of(fixture: &Fixture) -> (tempfile::TempDir, PathBuf) {
    let (remote, bytes) = (tempfile::tempdir().unwrap(), fs::read(&fixture.file).unwrap());
    let copy = remote.path().join("spillway-job-run/partition");
    fs::create_dir_all(&copy).unwrap();
    for (number, part) in bytes.chunks(part_bytes(fixture)).enumerate() {
        fs::write(copy.join(format!("part-{}", number * part_bytes(fixture))), part).unwrap();
    }
    (remote, copy)
}

#[test]
fn a_copy_reads_as_its_file_does() {
    let fixture = skewed_partition();
    let (remote, copy) = copy_of(&fixture);
    fs::create_dir(remote.path().join("results")).unwrap();
    fs::write(remote.path().join("results/part-0"), "a job's own output").unwrap();
    let uri = PathBuf::from(format!("file://{}", remote.path().display()));
    let sizes = |path: &Path| json_of(&[], path)["partitions"][0]["subpartitions"].take();
    assert!(sizes(&fixture.file).is_array());
    for path in [remote.path(), &copy, &uri] {
        assert_says(spillway(&["verify"], path), 0, &["partition: ok (", "1 whole, 0 failed"]);
        assert_eq!(sizes(path), sizes(&fixture.file));
    }
    let elsewhere = spillway(&["verify"], Path::new("mock://user:secret@store/copies"));
    assert!(!elsewhere.1.contains("secret"));
    assert_says(elsewhere, 2, &["io.spillway.flink.command.Main verify mock://"]);
}

#[test]
fn a_part_that_is_missing_or_cut_is_named() {
    let fixture = skewed_partition();
    let size = part_bytes(&fixture);
    let missing = |start: usize, end: usize| format!("bytes {start} to {end} are missing");
    for (number, cut, message) in [
        (0, false, missing(0, size)),
        (2, false, missing(2 * size, 3 * size)),
        (3, false, "unfinished".into()),
        (0, true, missing(100, size)),
        (1, true, missing(size + 100, 2 * size)),
    ] {
        let part = &format!("part-{}", number * size);
        let (remote, copy) = copy_of(&fixture);
        let (path, bytes) = (copy.join(part), fs::read(copy.join(part)).unwrap());
        if cut { fs::write(path, &bytes[..100]) } else { fs::remove_file(path) }.unwrap();
        for command in ["verify", "inspect"] {
            assert_says(spillway(&[command], remote.path()), 1, &[&message]);
        }
    }
}

#[test]
fn compare_gives_the_sizes_that_the_codecs_store() {
    let fixture = skewed_partition();
    let json = json_of(&["--compare"], &fixture.file);
    let (total, comparison) = (&json["partitions"][0]["total"], &json["jobs"][0]["comparison"]);
    let number = |value: &serde_json::Value| value.as_u64().unwrap();
    let size = |codec: &str| number(&comparison[codec]["stored_bytes"]);
    assert_eq!(size("none"), number(&total["raw_bytes"]) + 16 * number(&total["frames"]));
    assert!(size("auto").abs_diff(number(&total["stored_bytes"])) < size("auto") / 20, "{json}");
    assert!(size("small") < size("lz4") && size("lz4") < size("none") / 2, "{json}");
    let table = ["in 1 file: job unknown", "of lz4", "  small "];
    assert_says(spillway(&["inspect", "--jobs", "--compare"], &fixture.file), 0, &table);
}

#[test]
fn unfinished_foreign_and_newer_files_are_told_apart() {
    let fixture = skewed_partition();
    let intact = fs::read(&fixture.file).unwrap();
    let mut newer = intact.clone();
    newer[8] = 3;
    let cases: [(&[u8], &str); 5] = [
        (&intact[..intact.len() / 2], "unfinished"),
        (&intact[..intact.len() - 28], "unfinished"),
        (b"", "unfinished"),
        (b"name,price\nweir,3\n", "not a Spillway partition"),
        (&newer, "unknown format version 3"),
    ];
    for (bytes, message) in cases {
        fs::write(&fixture.file, bytes).unwrap();
        for command in [&["verify"][..], &["inspect"], &["inspect", "--json"]] {
            assert_says(spillway(command, &fixture.file), 1, &[message]);
        }
    }
    assert_says(
        spillway(&["verify"], &fixture.directory.path().join("absent")),
        2,
        &["cannot read"],
    );
}
