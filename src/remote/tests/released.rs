//! A gate reads the copies of version 2, as job recovery has it do after an upgrade.

use super::rig::{Rig, Setup};
use crate::cli::released_copies::{COPIES, RUN, expected_bytes};
use crate::limits::MAX_FRAME_BYTES;
use crate::remote::objects::Clock;
use crate::remote::{Address, Download, Inputs, Wanted};
use crate::stream::{Position, Progress, Receiver, Sequence};
use std::fs;
use std::path::Path;
use std::sync::Arc;

/// Returns the id in the file's header.
fn store(rig: &Rig, name: &str) -> u64 {
    let objects = &mut rig.world.lock().objects;
    for object in Path::new(RUN).join(name).read_dir().unwrap().map(Result::unwrap) {
        let path = format!("run/{name}/{}", object.file_name().display());
        objects.insert(path, fs::read(object.path()).unwrap());
    }
    let (_, first) = objects.range(format!("run/{name}/part-0")..).next().unwrap();
    u64::from_le_bytes(first[24..32].try_into().unwrap())
}

#[test]
fn each_copy_gives_its_records() {
    for ((name, records), index) in
        COPIES.into_iter().flat_map(|copy| (0..4).map(move |it| (copy, it)))
    {
        let rig = Rig::new(Setup { key: None, ..Setup::default() });
        let address = Address { folder: name.into(), ..rig.address(store(&rig, name)) };
        let (subpartitions, inputs) = (index..index + 1, Inputs { result: 1, count: 1, hosts: 1 });
        let mut receiver = Receiver::new([Sequence::new(0, &subpartitions)].into_iter());
        let mut download = Download::new(rig.remote.clone(), inputs, Arc::new(|| ()));
        download.add(Wanted {
            channel: 0,
            address,
            tag: 0,
            subpartitions,
            start: Position::default(),
        });

        let (mut buffer, mut output) = (vec![0; 2 * MAX_FRAME_BYTES], vec![0; MAX_FRAME_BYTES]);
        let (mut found, mut deliveries, mut progress) =
            (Vec::<u8>::new(), Vec::new(), Progress::More);
        while progress != Progress::Done {
            rig.world.pause();
            let filled;
            (filled, progress) = download.fill(&mut buffer).unwrap();
            let mut rest = &buffer[..filled];
            while !rest.is_empty() {
                rest = &rest[receiver
                    .decode(rest, crate::stream::Route::Network, &mut output, &mut deliveries, 1)
                    .unwrap()..];
                let is_records = deliveries[0].content as u32 == 0;
                found.extend(&output[..if is_records { deliveries[0].bytes } else { 0 }]);
            }
        }
        assert!(found == expected_bytes(index, records), "{name} {index}");
        assert_eq!(receiver.position(0), None, "it has ended");
    }
}
