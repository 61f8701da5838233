//! Scripts around the released `spillway` command still work, on the released library's files.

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

/// An object may gain keys. All else stays.
fn assert_keeps(then: &Value, now: &Value, path: &str) {
    match (then, now) {
        // It depends on the file system.
        (_, Value::Number(_)) if path.ends_with(".allocated_bytes") => {}
        (Value::Object(then), Value::Object(now)) => {
            for (key, value) in then {
                let kept = now.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone"));
                assert_keeps(value, kept, &format!("{path}.{key}"));
            }
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            for (index, (value, kept)) in then.iter().zip(now).enumerate() {
                assert_keeps(value, kept, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(then, now, "{path}"),
    }
}

fn released_json() -> Value {
    serde_json::from_slice(&fs::read(released("inspect.json")).unwrap()).unwrap()
}

#[test]
fn the_files_cover_each_released_method() {
    let json = released_json();
    for case in cases::all() {
        let file = format!("files/{}.spill", case.name);
        let found = json["partitions"].as_array().unwrap().iter().find(|each| each["file"] == file);
        let codecs = &found.unwrap()["codecs"];
        assert!(codecs[case.method].is_object(), "{file} has only {codecs}");
    }
}

#[test]
fn inspect_gives_the_same_json() {
    let (status, text) = spillway(&["inspect", "--json", "files"]);
    assert_eq!(status, 0, "{text}");
    assert_keeps(&released_json(), &serde_json::from_str(&text).unwrap(), "");
}

#[test]
fn verify_finds_every_file_whole() {
    let (status, text) = spillway(&["verify", "files"]);
    assert_eq!((status, text.lines().last()), (0, Some("9 whole, 0 failed")), "{text}");
}

#[test]
fn exit_codes_keep_their_meaning() {
    let scratch = tempfile::tempdir().unwrap();
    let intact = fs::read(released("files/raw.spill")).unwrap();
    let mut flipped = intact.clone();
    flipped[intact.len() / 2] ^= 1;
    fs::write(scratch.path().join("flipped"), flipped).unwrap();
    fs::write(scratch.path().join("short"), &intact[..intact.len() / 2]).unwrap();
    let status =
        |command, name| spillway(&[command, scratch.path().join(name).to_str().unwrap()]).0;

    assert_eq!(spillway(&["inspect", "files/raw.spill"]).0, 0);
    assert_eq!(status("verify", "flipped"), 1);
    for command in ["inspect", "verify"] {
        assert_eq!(status(command, "short"), 1);
        assert_eq!(status(command, "absent"), 2);
    }
}
