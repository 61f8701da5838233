//! Cache hints. The CPU follows a few streams of writes by itself, but not a thousand.

const LINE_BYTES: usize = 64;
const MAX_LINES: usize = 8;

/// Starts fetching the cache lines that `length` bytes at the start of `room` will need next.
#[inline(always)]
pub(super) fn prefetch(room: &[u8], length: usize) {
    // The first line has just taken the end of the previous record.
    prefetch_line(room.as_ptr().wrapping_add(LINE_BYTES));
    for line in 2..(length / LINE_BYTES + 2).min(MAX_LINES + 1) {
        prefetch_line(room.as_ptr().wrapping_add(line * LINE_BYTES));
    }
}

#[inline(always)]
fn prefetch_line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that cannot fault, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint that cannot fault, and changes no register, flag or memory.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    let _ = address;
}
