//! A copy in memory that a fuzz target alters, and a gate's way of reading it.

use super::format::{Key, Manifest, PAGE_BYTES, Parts, SEAL_BYTES, Seal};
use super::objects::{Clock, Content, ObjectStore, TICK};
use super::{Address, Destination, Download, Inputs, Remote, RemoteOptions, Upload, Wanted};
use crate::frame::{Place, stamp};
use crate::stats::Counter;
use crate::stream::{Position, Progress};
use crate::{PartitionOptions, Store, Target};
use parking_lot::Mutex;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

const ID: u64 = 7;
const SUBPARTITIONS: u32 = 3;

/// A store with one object, whose requests run whenever somebody waits.
#[derive(Default)]
struct OneObject {
    bytes: Mutex<Vec<u8>>,
    ticks: Counter,
    remote: OnceLock<Weak<Remote>>,
}

impl Clock for OneObject {
    fn now(&self) -> Duration {
        TICK * self.ticks.get() as u32
    }

    fn pause(&self) {
        let remote = self.remote.get().and_then(Weak::upgrade).expect("a remote");
        self.ticks.add(10);
        remote.tick();
        while let Some(ticket) = remote.queue.next() {
            let outcome = remote.queue.attempt(&ticket, self);
            remote.queue.end(ticket, outcome);
        }
    }
}

impl ObjectStore for OneObject {
    fn put(&self, _: &str, _: &str, content: &mut Content<'_>) -> io::Result<()> {
        content(&mut *self.bytes.lock())
    }

    fn get(&self, _: &str, _: &str, range: Range<u64>) -> io::Result<Box<dyn Read + '_>> {
        let mut object = Cursor::new(self.bytes.lock().clone());
        object.set_position(range.start);
        Ok(Box::new(object.take(range.end - range.start)))
    }

    fn list(&self, _: &str, _: &str) -> io::Result<Vec<(String, u64)>> {
        Ok(Vec::new())
    }

    fn delete(&self, _: &str, _: &str) -> io::Result<()> {
        Ok(())
    }
}

/// The copy of a partition with several regions, in one object.
pub struct StoredCopy {
    /// As it was written.
    pub object: Vec<u8>,
    key: Option<Key>,
}

impl StoredCopy {
    /// Writes one. `store` has little write memory.
    pub fn new(store: &Store, is_encrypted: bool) -> Self {
        let mut copy = Self { object: Vec::new(), key: is_encrypted.then_some(Key([7; 32])) };
        let (objects, remote) = copy.connect(store, Vec::new());
        let destination = Destination { address: copy.address(), is_durable: true, on_whole: None };
        let mut options = PartitionOptions::new(SUBPARTITIONS);
        (options.id, options.mirror) = (Some(ID), Some(Upload::to(remote.clone(), destination)));
        let (partition, mut writer) = store.create_partition(options).expect("a partition");
        for index in 0..400 {
            writer
                .write(Target::Subpartition(index % SUBPARTITIONS), &[index as u8; 150])
                .expect("a write");
        }
        writer.finish().expect("a finish");
        Upload::of(&partition).expect("an upload").complete(None).expect("a whole copy");
        copy.object = objects.bytes.lock().clone();
        copy
    }

    fn address(&self) -> Address {
        Address { run: "".into(), run_name: "".into(), folder: "".into(), id: ID, key: self.key }
    }

    fn connect(&self, store: &Store, bytes: Vec<u8>) -> (Arc<OneObject>, Arc<Remote>) {
        let objects = Arc::new(OneObject { bytes: bytes.into(), ..OneObject::default() });
        let options =
            RemoteOptions { threads: 8, max_puts: 1, host_timeout: Duration::from_secs(50) };
        let remote = Arc::new(Remote::new(store, &options, objects.clone(), 0));
        objects.remote.get_or_init(|| Arc::downgrade(&remote));
        (objects, remote)
    }

    /// Makes the checksums of the manifest and the pages right, as anybody can without the key.
    pub fn mend_checksums(object: &mut [u8]) {
        let Ok(length) = Manifest::take_bytes(&mut &*object).map(|bytes| bytes.len()) else {
            return;
        };
        if length > 20 {
            stamp(&mut object[16..length], Place::NOWHERE);
        }
        let Some(manifest) = Manifest::parse(&object[..length]).ok().filter(|it| it.salt.is_some())
        else {
            return;
        };
        let parts = Parts::of(&manifest, length);
        for (number, part) in parts.all.iter().enumerate().rev().take(2) {
            let start = parts.locate(number, &part.bytes).1;
            let [start, end] =
                [start.start, start.end].map(|at| at.min(object.len() as u64) as usize);
            for (sealed, offset) in object[start..end]
                .chunks_mut(PAGE_BYTES + SEAL_BYTES)
                .zip(part.bytes.clone().step_by(PAGE_BYTES))
            {
                if let Some((page, seal)) = sealed.split_last_chunk_mut() {
                    *seal = Seal::unchecked(seal).to_bytes(page, ID, offset);
                }
            }
        }
    }

    /// The stream that a gate gets if the store holds `object`, or `None` if that is refused.
    pub fn read(
        &self,
        store: &Store,
        object: Vec<u8>,
        subpartitions: Range<u32>,
    ) -> Option<Vec<u8>> {
        let (objects, remote) = self.connect(store, object);
        let inputs = Inputs { result: 1, count: 1, hosts: 1 };
        let mut download = Download::new(remote.clone(), inputs, Arc::new(|| ()));
        download.add(Wanted {
            channel: 0,
            address: self.address(),
            tag: 0,
            subpartitions,
            start: Position::default(),
        });
        let (mut buffer, mut stream) = (vec![0; 128 << 10], Vec::new());
        let stream = loop {
            let Ok((bytes, progress)) = download.fill(&mut buffer) else { break None };
            stream.extend(&buffer[..bytes]);
            match progress {
                Progress::Done => break Some(stream),
                _ => objects.pause(),
            }
        };
        remote.queue.close();
        stream
    }
}
