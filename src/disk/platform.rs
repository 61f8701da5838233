//! The calls that only Linux has, and what stands in for them elsewhere.

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::*;

#[cfg(target_os = "linux")]
mod linux {
    use rustix::fs::FallocateFlags;
    use rustix::io::ReadWriteFlags;
    use std::io::{self, IoSlice, IoSliceMut};
    use std::{fs::File, ops::Range, path::Path};

    pub(crate) fn read_at(
        file: &File,
        buffers: &mut [IoSliceMut<'_>],
        offset: u64,
    ) -> io::Result<usize> {
        Ok(rustix::io::preadv(file, buffers, offset)?)
    }

    pub(crate) fn read_cached_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let buffers = &mut [IoSliceMut::new(buffer)];
        Ok(rustix::io::preadv2(file, buffers, offset, ReadWriteFlags::NOWAIT)?)
    }

    pub(crate) fn write_at(file: &File, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        Ok(rustix::io::pwritev(file, buffers, offset)?)
    }

    /// Spares each small read a look at the clock. A file system that refuses is only slower.
    pub(crate) fn keep_no_access_time(file: &File) {
        let _ = rustix::fs::fcntl_setfl(file, rustix::fs::OFlags::NOATIME);
    }

    pub(crate) fn prefetch(file: &File, bytes: u64) -> io::Result<()> {
        Ok(rustix::fs::fadvise(file, 0, bytes.try_into().ok(), rustix::fs::Advice::WillNeed)?)
    }

    pub(crate) fn punch_hole(file: &File, range: Range<u64>) -> io::Result<()> {
        let mode = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        Ok(rustix::fs::fallocate(file, mode, range.start, range.end - range.start)?)
    }

    /// Faults a mapping in. What would be a signal on access is an error here.
    pub(crate) fn populate(mapping: &memmap2::Mmap) -> io::Result<()> {
        mapping.advise(memmap2::Advice::PopulateRead)
    }

    /// Whether all who use this directory are sure to see this host's locks.
    pub(crate) fn is_known_to_be_local(directory: &Path) -> bool {
        rustix::fs::statfs(directory).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)))
    }

    /// The magic numbers of `statfs`.
    const LOCAL: [u32; 9] = [
        0x0000_EF53, // ext2, ext3 and ext4
        0x5846_5342, // XFS
        0x9123_683E, // Btrfs
        0x2FC1_2FC1, // ZFS
        0xF2F5_2010, // F2FS
        0xCA45_1A4E, // bcachefs
        0x0102_1994, // tmpfs
        0x8584_58F6, // ramfs
        0x794C_7630, // overlayfs
    ];
}

// Linux compiles these for the test below, since no other system runs in CI.
#[cfg(any(not(target_os = "linux"), test))]
mod portable {
    use std::io::{self, ErrorKind::Unsupported, IoSlice, IoSliceMut};
    use std::{fs::File, ops::Range, os::unix::fs::FileExt, path::Path};

    pub(crate) fn read_at(
        file: &File,
        buffers: &mut [IoSliceMut<'_>],
        offset: u64,
    ) -> io::Result<usize> {
        let first = buffers.iter_mut().find(|buffer| !buffer.is_empty());
        first.map_or(Ok(0), |buffer| file.read_at(buffer, offset))
    }

    pub(crate) fn read_cached_at(_: &File, _: &mut [u8], _: u64) -> io::Result<usize> {
        Err(Unsupported.into())
    }

    pub(crate) fn write_at(file: &File, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        let first = buffers.iter().find(|buffer| !buffer.is_empty());
        first.map_or(Ok(0), |buffer| file.write_at(buffer, offset))
    }

    pub(crate) fn keep_no_access_time(_: &File) {}

    pub(crate) fn prefetch(_: &File, _: u64) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub(crate) fn punch_hole(_: &File, _: Range<u64>) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub(crate) fn populate(_: &memmap2::Mmap) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub(crate) fn is_known_to_be_local(_: &Path) -> bool {
        false
    }

    #[test]
    fn the_fallbacks_write_and_read_and_decline_the_rest() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let buffers = [IoSlice::new(b""), IoSlice::new(b"ab"), IoSlice::new(b"c")];
        assert_eq!(write_at(file.as_file(), &buffers, 1).unwrap(), 2);
        assert_eq!(std::fs::read(file.path()).unwrap(), b"\0ab");
        let mut read = [0; 2];
        let buffers = &mut [IoSliceMut::new(&mut []), IoSliceMut::new(&mut read)];
        assert_eq!((read_at(file.as_file(), buffers, 1).unwrap(), &read), (2, b"ab"));

        let mapping = memmap2::MmapMut::map_anon(1).unwrap().make_read_only().unwrap();
        assert_eq!(populate(&mapping).unwrap_err().kind(), Unsupported);
        assert_eq!(prefetch(file.as_file(), 1).unwrap_err().kind(), Unsupported);
        assert_eq!(punch_hole(file.as_file(), 0..1).unwrap_err().kind(), Unsupported);
        assert_eq!(read_cached_at(file.as_file(), &mut [0], 0).unwrap_err().kind(), Unsupported);
        assert!(!is_known_to_be_local(file.path()));
        keep_no_access_time(file.as_file());
    }
}
