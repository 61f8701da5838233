//! What real hosts do to a store: disks turn read-only, and file systems are shared.

use crate::support::*;
use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};
use spillway::{Store, StoreOptions};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

/// Files and their folder, which cannot be changed until this is dropped.
struct ReadOnly(Vec<PathBuf>);

impl ReadOnly {
    fn make(mut files: Vec<PathBuf>) -> Option<Self> {
        files.push(files[0].parent().unwrap().into());
        let this = Self(files);
        this.set(true).is_ok().then_some(this)
    }

    fn set(&self, is_read_only: bool) -> std::io::Result<()> {
        self.0.iter().try_for_each(|path| {
            // Permissions do not bind root.
            if !rustix::process::geteuid().is_root() {
                let mode = if is_read_only { 0o500 } else { 0o700 };
                return fs::set_permissions(path, Permissions::from_mode(mode));
            }
            let file = File::open(path)?;
            let mut flags = ioctl_getflags(&file)?;
            flags.set(IFlags::IMMUTABLE, is_read_only);
            Ok(ioctl_setflags(&file, flags)?)
        })
    }
}

impl Drop for ReadOnly {
    fn drop(&mut self) {
        self.set(false).unwrap_or_default();
    }
}

#[test]
fn files_that_turn_read_only_are_still_read_and_count_until_they_can_be_deleted() {
    with_256_descriptors(|fixture| {
        // Some of them are still open, and most are not.
        let script = Script::even(1, 2, 100);
        let partitions = [(); 200].map(|()| fixture.write(&script));
        let held_bytes = fixture.store.stats().disk_bytes_in_use;
        let Some(read_only) = ReadOnly::make(fixture.files()) else {
            return println!("skipped: root cannot make files immutable here");
        };

        for partition in partitions.into_iter().rev() {
            Consumer::consume(&partition, &script, 0..1).unwrap();
        }
        assert_eq!((fixture.files().len(), fixture.held_files()), (200, 0));
        let stats = fixture.store.stats();
        assert_eq!((stats.undeleted_files, stats.disk_bytes_in_use), (200, held_bytes));

        drop(read_only);
        // With no call that could prompt the store.
        assert!(soon(|| fixture.store.stats().undeleted_files == 0));
        assert!(files_under(fixture.root()).is_empty());
    });
}

/// Nobody shares a hugetlbfs, but it is as unknown to the store as the next cluster file system.
#[test]
fn leftovers_are_removed_only_from_file_systems_that_are_known_to_be_local() {
    const ROOT: &str = "SPILLWAY_TEST_ROOT";
    if let Some(root) = std::env::var_os(ROOT).map(PathBuf::from) {
        for (kind, stays) in [("tmpfs", false), ("hugetlbfs", true)] {
            let mount = Command::new("mount").args(["-t", kind, "none"]).arg(&root).status();
            if !mount.is_ok_and(|status| status.success()) {
                println!("skipped: {kind} cannot be mounted here");
                continue;
            }
            let leftover = root.join("spillway-store-0123456789abcdef");
            fs::create_dir(&leftover).unwrap();
            drop(Store::open(StoreOptions::new([&root])).unwrap());
            assert_eq!(leftover.exists(), stays, "{kind}");
        }
        return;
    }
    let with_own_mounts = || {
        let mut command = Command::new("unshare");
        command.arg("--mount");
        command
    };
    if !with_own_mounts().arg("true").output().is_ok_and(|output| output.status.success()) {
        return println!("skipped: this user cannot have mounts of its own");
    }
    let (root, test) = (tempfile::tempdir().unwrap(), own_process());
    let mut command = with_own_mounts();
    command.arg(test.get_program()).args(test.get_args()).env(ROOT, root.path());
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{text}");
    assert!(text.contains(" 1 passed"));
}
