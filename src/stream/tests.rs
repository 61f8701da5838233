use super::receiver::Content;
use super::sender::Progress;
use super::*;
use crate::{
    FinishedFile, Listener, Partition, PartitionOptions, PartitionState, ReadMode, ReleasePolicy,
    Store, StoreOptions, Target,
};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::sync::{Arc, mpsc};
use std::time::Duration;

const FRAME_BYTES: usize = 1 << 10;
const BUFFER_BYTES: usize = FRAME_BYTES + ENTRY_HEADER_BYTES;
const EVENT: &[u8] = b"the end";

struct Host {
    store: Store,
    root: tempfile::TempDir,
}

struct Written {
    partition: Arc<Partition>,
    subpartitions: [Vec<u8>; 2],
}

/// What a consumer has seen on one channel.
#[derive(Clone, Debug, Default, PartialEq)]
struct Seen {
    records: Vec<u8>,
    events: Vec<Vec<u8>>,
    last: Option<Content>,
}

impl Host {
    fn new(read_mode: ReadMode) -> Self {
        let root = tempfile::tempdir().unwrap();
        let mut options = StoreOptions::new([root.path()]);
        (options.frame_bytes, options.read_mode) = (FRAME_BYTES, read_mode);
        options.read_memory_bytes = 64 << 10;
        Self { store: Store::open(options).unwrap(), root }
    }

    fn write(&self, rng: &mut SmallRng, max_bytes: usize, policy: ReleasePolicy) -> Written {
        let options = PartitionOptions::new(2).self_delimiting(true).release_policy(policy);
        let (partition, mut writer) = self.store.create_partition(options).unwrap();
        let spread = if rng.random() { 2 } else { 255 };
        let subpartitions = [0, 1].map(|index| {
            let length = rng.random_range(max_bytes / 2..=max_bytes);
            let bytes: Vec<u8> = (0..length).map(|_| rng.random_range(0..spread)).collect();
            writer.write(Target::Subpartition(index), &bytes).unwrap();
            bytes
        });
        writer.write_event(EVENT).unwrap();
        writer.finish().unwrap();
        Written { partition: partition.into(), subpartitions }
    }
}

/// Channel `n` reads `range` of partition `n`, under the tag `n`.
fn send(
    partitions: &[Option<&Arc<Partition>>],
    range: Range<u32>,
    consumes: bool,
) -> (Sender, Vec<Vec<u8>>) {
    let (calls, called) = mpsc::channel();
    let listener: Listener = Arc::new(move || calls.send(()).unwrap_or_default());
    let mut sender = Sender::new(Some(listener), partitions.len());
    for (&partition, channel) in partitions.iter().zip(0..) {
        let (partition, subpartitions) = (partition.cloned(), range.clone());
        sender.add(Input { channel, partition, tag: channel.into(), subpartitions, consumes });
    }
    let buffers = drain(&mut sender, || called.recv_timeout(Duration::from_secs(60)).unwrap());
    (sender, buffers)
}

fn drain(sender: &mut Sender, wait: impl Fn()) -> Vec<Vec<u8>> {
    let mut buffers = Vec::new();
    loop {
        let mut buffer = vec![0; BUFFER_BYTES];
        let (bytes, progress) = sender.fill(&mut buffer, &mut Vec::new()).unwrap();
        buffer.truncate(bytes);
        buffers.extend((bytes > 0).then_some(buffer));
        match progress {
            Progress::More => {}
            Progress::Pending => wait(),
            Progress::Done | Progress::Unconfirmed => return buffers,
        }
    }
}

/// Stops at the first sign of damage, as a consumer does.
fn receive(buffers: &[Vec<u8>], tags: Range<u64>, range: Range<u32>) -> Vec<Seen> {
    let mut seen = vec![Seen::default(); tags.clone().count()];
    let mut receiver = Receiver::new(tags.map(|tag| Sequence::new(tag, &range)));
    receive_into(&mut seen, &mut receiver, buffers, Route::Network);
    seen
}

fn receive_into(seen: &mut [Seen], receiver: &mut Receiver, buffers: &[Vec<u8>], route: Route) {
    let (mut output, mut deliveries) = (vec![0; FRAME_BYTES], Vec::new());
    for buffer in buffers {
        let mut input = &buffer[..];
        while !input.is_empty() {
            input =
                &input[receiver.decode(input, route, &mut output, &mut deliveries, 3).unwrap()..];
            let mut rest = &output[..];
            for delivery in &deliveries {
                let bytes = rest.split_off(..delivery.bytes).unwrap();
                let last_channel = seen.len() - 1;
                let channel = &mut seen[last_channel.min(delivery.channel as usize)];
                match delivery.content {
                    Content::Records => channel.records.extend(bytes),
                    Content::Event => channel.events.push(bytes.to_vec()),
                    last => channel.last = Some(last),
                }
                if delivery.content == Content::Garbled {
                    return;
                }
            }
        }
    }
}

fn whole(written: &Written, subpartition: usize) -> Seen {
    let records = written.subpartitions[subpartition].clone();
    Seen { records, events: vec![EVENT.to_vec()], last: Some(Content::End) }
}

/// Each entry, with each frame as an entry of its own.
fn split(buffers: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut entries = Vec::new();
    for mut rest in buffers.iter().map(Vec::as_slice) {
        while let Some(header) = rest.split_off(..ENTRY_HEADER_BYTES) {
            let header = EntryHeader::parse(header.try_into().unwrap()).unwrap();
            let mut payload = rest.split_off(..header.payload_bytes).unwrap();
            while !payload.is_empty() {
                let frame = crate::frame::Header::of_whole_frame(payload).ok().flatten();
                let payload_bytes = frame.map_or(payload.len(), |frame| frame.frame_bytes());
                let item = payload.split_off(..payload_bytes).unwrap();
                entries.push([&EntryHeader { payload_bytes, ..header }.to_bytes(), item].concat());
            }
        }
    }
    entries
}

#[test]
fn many_partitions_share_buffers_and_each_arrives_whole() {
    for (read_mode, max_bytes) in [(ReadMode::Pread, 60), (ReadMode::Mmap, 9000)] {
        let (host, rng) = (Host::new(read_mode), &mut SmallRng::seed_from_u64(1));
        let written: Vec<_> =
            (0..50).map(|_| host.write(rng, max_bytes, ReleasePolicy::Scheduler)).collect();
        let partitions: Vec<_> = written.iter().map(|one| Some(&one.partition)).collect();

        let (_sender, buffers) = send(&partitions, 1..2, false);

        let expected: Vec<_> = written.iter().map(|one| whole(one, 1)).collect();
        assert!(receive(&buffers, 0..50, 1..2) == expected);
        assert_eq!(host.store.stats().live_views, 0);
        assert!(read_mode == ReadMode::Mmap || buffers.len() < 25, "{} buffers", buffers.len());
    }
}

#[test]
fn a_local_frame_is_verified_by_its_sender_alone() {
    let (host, rng) = (Host::new(ReadMode::Pread), &mut SmallRng::seed_from_u64(1));
    let written = host.write(rng, 9000, ReleasePolicy::Scheduler);
    let read = |route, change_check: u8| {
        let mut buffers = send(&[Some(&written.partition)], 0..1, false).1;
        buffers[0][ENTRY_HEADER_BYTES] ^= change_check;
        let mut seen = [Seen::default()];
        let mut receiver = Receiver::new([Sequence::new(0, &(0..1))].into_iter());
        receive_into(&mut seen, &mut receiver, &buffers, route);
        seen
    };
    assert!(read(Route::Local, 1) == [whole(&written, 0)]);
    assert_eq!(read(Route::Network, 1)[0].last, Some(Content::Garbled));

    let path = written.partition.file().path();
    let mut file = std::fs::read(path).unwrap();
    file[200] ^= 1;
    std::fs::write(path, file).unwrap();
    assert_eq!(read(Route::Local, 0)[0].last, Some(Content::Failed));
}

#[test]
fn a_channel_that_waits_its_turn_takes_a_few_words_and_still_notices_a_release() {
    let (host, rng) = (Host::new(ReadMode::Pread), &mut SmallRng::seed_from_u64(8));
    let [kept, released] = [(); 2].map(|()| host.write(rng, 10, ReleasePolicy::Scheduler));
    let mut sender = Sender::new(None, 1000);
    for channel in 0..1000 {
        let partition = Some(if channel < 999 { &kept } else { &released }.partition.clone());
        sender.add(Input {
            channel,
            partition,
            tag: channel.into(),
            subpartitions: 0..1,
            consumes: false,
        });
    }
    assert_eq!(host.store.stats().live_views, 16);

    released.partition.release("a test");

    let seen = receive(&drain(&mut sender, std::thread::yield_now), 0..1000, 0..1);
    assert!(seen[..999].iter().all(|seen| *seen == whole(&kept, 0)));
    assert_eq!(seen[999].last, Some(Content::Released));
}

#[test]
fn all_that_is_missing_comes_first_and_spares_the_rest() {
    let (host, rng) = (Host::new(ReadMode::Pread), &mut SmallRng::seed_from_u64(2));
    let [good, released] = [(); 2].map(|()| host.write(rng, 50_000, ReleasePolicy::Scheduler));
    released.partition.release("a test");

    let partitions = [Some(&good.partition), None, Some(&released.partition), None];
    let (_sender, buffers) = send(&partitions, 0..1, false);

    let lasts: Vec<_> = receive(&buffers[..1], 0..4, 0..1).iter().map(|seen| seen.last).collect();
    let missing = Some(Content::NotFound);
    assert_eq!(lasts, [None, missing, Some(Content::Released), missing]);
    assert!(receive(&buffers, 0..4, 0..1)[0] == whole(&good, 0));
}

#[test]
fn a_read_counts_only_if_it_is_meant_to_and_once_it_is_confirmed() {
    let (host, rng) = (Host::new(ReadMode::Pread), &mut SmallRng::seed_from_u64(3));
    let written = host.write(rng, 100, ReleasePolicy::Consumed);
    let partitions = [Some(&written.partition)];

    send(&partitions, 0..2, false).0.confirm(1, &mut Vec::new());
    drop(send(&partitions, 0..2, true));
    let (mut sender, buffers) = send(&partitions, 0..2, true);
    assert_eq!(receive(&buffers, 0..1, 0..2)[0].last, Some(Content::EndToConfirm));
    assert_eq!(written.partition.state(), PartitionState::Finished);

    sender.confirm(1, &mut Vec::new());
    assert_eq!(written.partition.state(), PartitionState::Consumed);
}

#[test]
fn a_stream_passes_only_for_its_own_partition_and_range() {
    let (host, rng) = (Host::new(ReadMode::Pread), &mut SmallRng::seed_from_u64(4));
    let written = host.write(rng, 3000, ReleasePolicy::Scheduler);
    let (_sender, buffers) = send(&[Some(&written.partition)], 0..1, false);

    for (tags, range) in [(1..2, 0..1), (0..1, 1..2), (0..1, 0..2)] {
        let refused = Seen { last: Some(Content::Garbled), ..Seen::default() };
        assert_eq!(receive(&buffers, tags, range), [refused]);
    }
}

#[test]
fn no_change_on_the_wire_passes_for_a_whole_stream_or_gives_a_wrong_byte() {
    let (host, rng) = (Host::new(ReadMode::Pread), &mut SmallRng::seed_from_u64(5));
    let written = [(); 2].map(|()| host.write(rng, 5000, ReleasePolicy::Scheduler));
    let partitions = [0, 1].map(|index| Some(&written[index].partition));
    let intact = split(&send(&partitions, 0..1, false).1);
    let sibling = split(&send(&partitions, 1..2, false).1);
    let expected = [0, 1].map(|index| whole(&written[index], 0));
    assert!(receive(&intact, 0..2, 0..1) == expected);

    for case in 0..10_000 {
        let mut entries = intact.clone();
        let at = rng.random_range(0..entries.len());
        match case % 8 {
            0 => drop(entries.remove(at)),
            1 => entries.insert(at, intact[at].clone()),
            2 => entries[at] = sibling[at % sibling.len()].clone(),
            3 => entries[at].truncate(rng.random_range(1..intact[at].len())),
            4 => entries[at][rng.random_range(0..20.min(intact[at].len()))] ^= 1 << (case / 8 % 8),
            _ => entries[at][rng.random_range(0..intact[at].len())] ^= 1 << (case / 8 % 8),
        }

        let seen = receive(&entries, 0..2, 0..1);

        assert!(seen != expected, "case {case} went unnoticed");
        for (seen, expected) in seen.iter().zip(&expected) {
            assert!(expected.records.starts_with(&seen.records), "case {case}");
            assert!(expected.events.starts_with(&seen.events), "case {case}");
            assert!(seen.last != Some(Content::End) || seen == expected, "case {case}");
        }
    }
}

/// Several regions of records that span frames, broadcasts and events, and the file as a copy.
fn write_mixed(host: &Host, rng: &mut SmallRng) -> (Arc<Partition>, FinishedFile) {
    let options = PartitionOptions::new(3).self_delimiting(true);
    let (partition, mut writer) = host.store.create_partition(options).unwrap();
    for _ in 0..rng.random_range(0..30) {
        let bytes: Vec<u8> =
            (0..rng.random_range(1..1000)).map(|_| rng.random_range(0..40)).collect();
        match rng.random_range(0..8) {
            0 => writer.write_event(&bytes),
            1 => writer.write(Target::Broadcast, &bytes),
            target => {
                writer.write(Target::Subpartition(target % 3), &bytes.repeat(target as usize / 2))
            }
        }
        .unwrap();
    }
    writer.finish().unwrap();
    let copy = host.root.path().join("copy");
    let _ = std::fs::remove_file(&copy);
    std::fs::copy(partition.file().path(), &copy).unwrap();
    (partition.into(), FinishedFile::open(copy).unwrap())
}

fn resume(copy: &FinishedFile, range: &Range<u32>, start: Position) -> crate::Result<Vec<Vec<u8>>> {
    let mut view = feed::Blocking(copy.open_view(range.clone()).unwrap());
    let (mut feed, mut buffers) = (Feed::new(0, Sequence::new(0, range), start), Vec::new());
    loop {
        let mut buffer = [0; BUFFER_BYTES];
        let mut entries = Entries::new(&mut buffer);
        let halt = feed.write(&mut view, &mut entries)?;
        let (bytes, _) = entries.finish(Progress::More)?;
        buffers.push(buffer[..bytes].into());
        if matches!(halt, Halt::Ended) {
            return Ok(buffers);
        }
    }
}

#[test]
fn a_stream_that_is_cut_anywhere_goes_on_from_the_copy_with_no_byte_lost_or_repeated() {
    let (host, rng) = (Host::new(ReadMode::Pread), &mut SmallRng::seed_from_u64(6));
    for file in 0..100 {
        let (partition, copy) = write_mixed(&host, rng);
        let start = rng.random_range(0..3);
        let range = start..rng.random_range(start + 1..=3);
        let entries = split(&send(&[Some(&partition)], range.clone(), false).1);
        let expected = receive(&entries, 0..1, range.clone());
        assert_eq!(expected[0].last, Some(Content::End));
        for case in 0..100 {
            // The first cases cut before all, and before the totals.
            let cut = [0, entries.len() - 1].get(case).copied();
            let cut = cut.unwrap_or_else(|| rng.random_range(0..entries.len()));
            let mut before = entries[..cut].to_vec();
            if case % 2 == 1 {
                before.push(entries[cut][..rng.random_range(1..entries[cut].len())].to_vec());
            }
            let mut seen = [Seen::default()];
            let mut receiver = Receiver::new([Sequence::new(0, &range)].into_iter());
            receive_into(&mut seen, &mut receiver, &before, Route::Network);

            let rest = resume(&copy, &range, receiver.position(0).unwrap()).unwrap();
            receive_into(&mut seen, &mut receiver, &rest, Route::Network);

            assert!(seen[..] == expected, "file {file}, cut at entry {cut}");
        }
    }
}

#[test]
fn a_copy_that_does_not_meet_the_seam_is_refused() {
    let (host, rng) = (Host::new(ReadMode::Pread), &mut SmallRng::seed_from_u64(7));
    let (_partition, copy) = write_mixed(&host, rng);

    for start in [Position { items: 1, bytes: 1 }, Position { items: 1 << 20, bytes: 1 << 30 }] {
        assert_eq!(resume(&copy, &(0..3), start).unwrap_err().kind(), crate::ErrorKind::Damaged);
    }
}
