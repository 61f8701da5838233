//! For tests that limit, measure or kill a whole process.

use std::process::Command;
use std::time::{Duration, Instant};

const CHILD: &str = "SPILLWAY_TEST_CHILD";
/// Only a failing test waits this long.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

pub fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// A command that runs the current test again, alone, where [`is_child`] holds.
pub fn own_process() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let test = std::thread::current();
    command.args([test.name().unwrap(), "--exact", "--nocapture"]).env(CHILD, "1");
    command
}

pub fn in_own_process(test: impl FnOnce()) {
    if is_child() {
        return test();
    }
    let output = own_process().output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{text}");
    assert!(output.status.success() && text.contains(" 1 passed"));
}

/// A size from `/proc/self/status`, such as `VmRSS`.
pub fn status_bytes(name: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() << 10
}

pub fn soon(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}
