//! Scripts that follow the released manual still work, on the released libraries' files.

use crate::{cases, released};
use serde_json::Value;
use std::fs;
use std::process::Command;

/// Returns the exit status and the standard output.
fn spillway(arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spillway"));
    let output = command.args(arguments).current_dir(released("")).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn inspect(arguments: &[&str]) -> Value {
    let (status, text) = spillway(&[&["inspect", "--json"], arguments].concat());
    assert_eq!(status, 0, "{text}");
    serde_json::from_str(&text).unwrap()
}

#[test]
fn the_files_cover_each_released_method_and_format() {
    for case in cases::all() {
        let found = &inspect(&[&case.path()])["partitions"][0];
        assert_eq!(found["format_version"], case.format);
        assert!(found["codecs"][case.method].is_object(), "{found}");
        for subpartition in 0..cases::SUBPARTITIONS {
            let is_null = found["subpartitions"][subpartition as usize].is_null();
            assert_eq!(is_null, case.freed.contains(&subpartition), "{found}");
        }
    }
}

#[test]
fn inspect_gives_the_keys_that_the_manual_names() {
    let assert_has = |object: &Value, keys: &[&str]| {
        keys.iter().for_each(|key| assert!(object.get(key).is_some(), "no {key} in {object}"));
    };
    let sums = ["id", "name", "files", "file_bytes", "allocated_bytes"];
    let json = inspect(&["copies"]);
    assert_has(&json["partitions"][0], &["owner", "problems"]);
    assert_has(&json["jobs"][0], &sums);
    assert_has(&json["jobs"][0]["vertices"][0], &sums);
    assert_eq!(inspect(&["--jobs", "copies"])["partitions"], Value::Array(Vec::new()));
    assert_has(&inspect(&["--compare", "copies"])["jobs"][0], &["comparison"]);
}

#[test]
fn verify_finds_every_file_and_copy_whole() {
    for (folder, count) in [("format-1", 9), ("format-2", 11), ("copies", 4)] {
        let (status, text) = spillway(&["verify", folder]);
        let verdict = format!("{count} whole, 0 failed");
        assert_eq!((status, text.lines().last()), (0, Some(&*verdict)), "{text}");
    }
}

/// `released/copies/README.md` says what they hold.
#[test]
fn inspect_counts_the_records_of_each_copy() {
    const RECORD_BYTES: u64 = 100;
    let copies = [
        ("one-part", 20, 0),
        ("summary", 20, 0),
        ("sorted", 1_000, 1),
        ("several-parts", 1_000, 1),
    ];
    for (name, records_each, broadcasts) in copies {
        let found = &inspect(&[&format!("copies/spillway-run/{name}")])["partitions"][0];
        let sizes = found["subpartitions"].as_array().unwrap();
        let raw_bytes: Vec<_> = sizes.iter().map(|each| each["raw_bytes"].as_u64()).collect();
        assert_eq!(raw_bytes, [Some(records_each * RECORD_BYTES); 4], "{name}");
        assert_eq!(found["broadcast"]["raw_bytes"], broadcasts * RECORD_BYTES, "{name}");
        assert_eq!(found["events"], 2, "{name}");
    }
}

#[test]
fn exit_codes_keep_their_meaning() {
    let scratch = tempfile::tempdir().unwrap();
    let intact = fs::read(released("format-1/raw.spill")).unwrap();
    let mut flipped = intact.clone();
    flipped[intact.len() / 2] ^= 1;
    fs::write(scratch.path().join("flipped"), flipped).unwrap();
    fs::write(scratch.path().join("short"), &intact[..intact.len() / 2]).unwrap();
    let status =
        |command, name| spillway(&[command, scratch.path().join(name).to_str().unwrap()]).0;

    assert_eq!(spillway(&["inspect", "format-1/raw.spill"]).0, 0);
    assert_eq!(status("verify", "flipped"), 1);
    for command in ["inspect", "verify"] {
        assert_eq!(status(command, "short"), 1);
        assert_eq!(status(command, "absent"), 2);
    }
}
