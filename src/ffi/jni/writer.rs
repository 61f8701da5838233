//! Native methods of writers, and the write memory that Java lends them.

use super::buffers::{JavaBytes, with_ints};
use super::upcalls::Callee;
use super::{Result, natives, unsigned};
use crate::error::ensure;
use crate::ffi::handles::WRITERS;
use crate::frame::Target;
use crate::write::{BatchEntry, Page, PageSource};
use jni::objects::{JByteArray, JByteBuffer, JIntArray};
use std::collections::BTreeSet;

const MIN_PAGE_BYTES: usize = 1 << 10;

/// Direct buffers from an `io.spillway.LentPages`.
pub(super) struct LentPages {
    lender: Callee,
    page_bytes: usize,
    expected_pages: usize,
    /// The address of each page that is out.
    lent: BTreeSet<usize>,
}

impl LentPages {
    pub(super) fn new(lender: Callee, page_bytes: i32, expected_pages: i32) -> Result<Box<Self>> {
        let page_bytes: usize = unsigned("the page size", page_bytes)?;
        ensure!(
            page_bytes.is_power_of_two() && page_bytes >= MIN_PAGE_BYTES,
            InvalidArgument,
            "the page size must be a power of two, and at least {MIN_PAGE_BYTES}, not {page_bytes}"
        );
        let expected_pages = unsigned("the count of pages", expected_pages)?;
        Ok(Box::new(Self { lender, page_bytes, expected_pages, lent: BTreeSet::new() }))
    }
}

impl PageSource for LentPages {
    fn page_bytes(&self) -> usize {
        self.page_bytes
    }

    fn expected_pages(&self) -> usize {
        self.expected_pages
    }

    fn take(&mut self) -> Option<Page> {
        let (start, _) = self.lender.take_page().filter(|page| page.1 >= self.page_bytes)?;
        let overlapping =
            (start.addr() + 1).saturating_sub(self.page_bytes)..start.addr() + self.page_bytes;
        if self.lent.range(overlapping).next().is_some() {
            self.lender.refuse_page();
            return None;
        }
        self.lent.insert(start.addr());
        // SAFETY: the buffer is that long, and shares no byte with another page. The lender keeps it
        // alive, and from all other use, until `give_back` or the writer's close, and by then the
        // page is gone.
        Some(Page::Lent(unsafe { std::slice::from_raw_parts_mut(start, self.page_bytes) }))
    }

    fn give_back(&mut self, pages: &mut Vec<Page>) {
        pages.clear();
        self.lent.clear();
        self.lender.give_back_pages();
    }
}

natives! {
    "writerWriteBatch"
    fn write_batch(env, writer: i64, entries: JIntArray<'local>, count: i32, bytes: JByteArray<'local>, length: i32) -> () {
        let no_buffer = JByteBuffer::default();
        let bytes = JavaBytes::new(env, &bytes, &no_buffer, 0, length)?;
        with_ints(env, &entries, 2 * unsigned::<usize>("the count of records", count)?, |ints| {
            // SAFETY: a `BatchEntry` is two `u32`s in C layout, and any values are valid in it.
            let entries = unsafe { std::slice::from_raw_parts(ints.as_ptr().cast::<BatchEntry>(), ints.len() / 2) };
            bytes.with_slice(|bytes| Ok(WRITERS.with(writer as u64, |writer| writer.write_batch(entries, bytes))?))
        })
    }

    "writerWrite"
    fn write(env, writer: i64, target: i32, array: JByteArray<'local>, direct: JByteBuffer<'local>, offset: i32, length: i32) -> () {
        let record = JavaBytes::new(env, &array, &direct, offset, length)?;
        let target = Target::from_number(target as u32);
        Ok(WRITERS.with(writer as u64, |writer| writer.write_streaming(target, record.len(), record))?)
    }

    "writerWriteEvent"
    fn write_event(env, writer: i64, event: JByteArray<'local>) -> () {
        let event = env.convert_byte_array(&event)?;
        Ok(WRITERS.with(writer as u64, |writer| writer.write_event(&event))?)
    }

    "writerFinish"
    fn finish(_, writer: i64) -> () {
        Ok(WRITERS.with(writer as u64, |writer| writer.finish())?)
    }

    "writerClose"
    fn close(_, writer: i64) -> () {
        Ok(WRITERS.close(writer as u64)?)
    }
}
