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

    pub(crate) fn punch_hole(file: &File, range: Range<u64>) -> io::Result<()> {
        let mode = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        Ok(rustix::fs::fallocate(file, mode, range.start, range.end - range.start)?)
    }

    /// Faults a mapping in. What would be a signal on access is an error here.
    pub(crate) fn populate(mapping: &memmap2::Mmap) -> io::Result<()> {
        mapping.advise(memmap2::Advice::PopulateRead)
    }

    /// Whether other hosts may use this directory without seeing this host's locks.
    pub(crate) fn may_be_shared(directory: &Path) -> bool {
        // The statfs magic numbers of NFS, SMB2, CIFS, Ceph, FUSE, Lustre, GPFS and 9p.
        const SHARED: [u32; 8] = [
            0x6969,
            0xFE53_4D42,
            0xFF53_4D42,
            0x00C3_6400,
            0x6573_5546,
            0x0BD0_0BD0,
            0x4750_4653,
            0x0102_1997,
        ];
        rustix::fs::statfs(directory).map_or(true, |found| SHARED.contains(&(found.f_type as u32)))
    }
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

    pub(crate) fn punch_hole(_: &File, _: Range<u64>) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub(crate) fn populate(_: &memmap2::Mmap) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub(crate) fn may_be_shared(_: &Path) -> bool {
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
        assert_eq!(punch_hole(file.as_file(), 0..1).unwrap_err().kind(), Unsupported);
        assert_eq!(read_cached_at(file.as_file(), &mut [0], 0).unwrap_err().kind(), Unsupported);
        assert!(!may_be_shared(file.path()));
    }
}
