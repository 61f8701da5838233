//! Byte shuffles for each mask of eight bytes, for CPUs that cannot compress a vector directly.

/// An index with its top bit set selects zero, in x86's `pshufb` and in NEON's `tbl` alike.
const ZERO: u8 = 0x80;

/// Moves the bytes whose bit is set to the front.
pub(crate) static GATHER: [u64; 256] = table(true);
/// Moves the leading bytes to the places whose bit is set, and clears the others.
pub(crate) static SPREAD: [u64; 256] = table(false);

const fn table(gather: bool) -> [u64; 256] {
    let mut table = [0; 256];
    let mut mask = 0;
    while mask < 256 {
        let mut indices = [ZERO; 8];
        let (mut bit, mut rank) = (0, 0);
        while bit < 8 {
            if (mask >> bit) & 1 == 1 {
                let (to, from) = if gather { (rank, bit) } else { (bit, rank) };
                indices[to] = from as u8;
                rank += 1;
            }
            bit += 1;
        }
        table[mask] = u64::from_le_bytes(indices);
        mask += 1;
    }
    table
}
