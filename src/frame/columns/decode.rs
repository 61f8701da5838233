//! Reads a frame's heads, and puts its records together. Any bytes are answered in time and memory
//! that are bounded by the size of the output.

use super::coding::{self, Coding, Kind};
use super::layout::{self, PREFIX_BYTES, Parts, claimed_length};
use super::planes::{MARGIN, Planes};
use crate::frame::buffer::{at_least, take_number};
use crate::frame::vector::{MAX_LANES, Vector};

/// Lets the last row be copied in whole steps, like the others.
const SLACK_BYTES: usize = 128;

/// Decompresses the tails to the start of its second argument, and returns their length.
pub(in crate::frame) type Decompress<'a> = &'a mut dyn FnMut(&[u8], &mut [u8]) -> Option<usize>;

/// The decoder's scratch memory. Nothing in it carries over from one frame to the next.
#[derive(Default)]
pub(in crate::frame) struct Joiner {
    planes: Planes,
    runs: Vec<usize>,
    present: Vec<u16>,
    codes: Vec<u8>,
    spare: Vec<u8>,
    heads: Vec<u8>,
    tails: Vec<u8>,
}

impl Joiner {
    #[inline(always)]
    pub(in crate::frame) fn decode<V: Vector>(
        &mut self,
        mut input: &[u8],
        decompress: Option<Decompress>,
        output: &mut [u8],
    ) -> Option<()> {
        let input = &mut input;
        let rows = take_number(input)?;
        let width = if rows == 0 { 0 } else { layout::read_runs(input, &mut self.runs)? };
        if rows > 0 {
            (rows <= layout::max_rows(output.len(), width)).then_some(())?;
            self.read_columns::<V>(input, rows, width)?;
        }
        let (tails, tail_bytes) = match decompress {
            Some(decompress) => {
                let tails = at_least(&mut self.tails, output.len() + SLACK_BYTES);
                let bytes = decompress(input, tails)?;
                (&*tails, bytes)
            }
            None => (*input, input.len()),
        };

        // Records that are all head need no second copy.
        let is_all_head = rows == 0
            || self.runs.len() == 1
                && !(0..PREFIX_BYTES).any(|column| self.planes.varies(column))
                && claimed_length(&self.planes.constants, 0) == Some(width);
        let heads = if is_all_head {
            (rows * width + tail_bytes == output.len()).then_some(&mut *output)?
        } else {
            at_least(&mut self.heads, rows * width + SLACK_BYTES)
        };
        self.planes.scatter::<V>(width, heads);
        if is_all_head {
            heads[rows * width..].copy_from_slice(&tails[..tail_bytes]);
            return Some(());
        }
        let parts = Parts { heads: &self.heads, rows, width, tails };
        layout::join(&self.runs, &parts, tail_bytes, output)
    }

    #[inline(always)]
    fn read_columns<V: Vector>(
        &mut self,
        input: &mut &[u8],
        rows: usize,
        width: usize,
    ) -> Option<()> {
        let planes = &mut self.planes;
        planes.reset(rows, width);
        super::list_marks(input.split_off(..width.div_ceil(8))?, &mut self.present);
        let mut present = &self.present[..];
        present.last().is_none_or(|&last| usize::from(last) < width).then_some(())?;
        while let Some(&column) = present.first() {
            let (column, coding) = (usize::from(column), Coding::read(input)?);
            let is_group = matches!(coding.kind, Kind::Constants | Kind::Dictionary);
            let columns =
                present.split_off(..if is_group { usize::from(coding.size) + 1 } else { 1 })?;
            match coding.kind {
                Kind::Constants => {
                    for (&column, &value) in columns.iter().zip(input.split_off(..columns.len())?) {
                        planes.constants[usize::from(column)] = value;
                    }
                }
                Kind::Copy => {
                    let earlier = column.checked_sub(take_number(input)?)?;
                    planes.varies(earlier).then_some(())?;
                    planes.add_copy::<V>(column, earlier, coding.base);
                }
                Kind::Dictionary => {
                    let (entries, tables) = (usize::from(coding.base), *input);
                    input.split_off(..columns.len() * entries)?;
                    let codes = at_least(&mut self.codes, rows + MAX_LANES);
                    coding::read::<V>(Coding::read(input)?, input, rows, &mut self.spare, codes)?;
                    let highest = codes[..rows].iter().fold(0, |highest, &code| code.max(highest));
                    (usize::from(highest) < entries).then_some(())?;
                    for (index, &column) in columns.iter().enumerate() {
                        let values = &mut planes.add(column.into())[MARGIN..];
                        V::look_up(&tables[index * entries..], entries, codes, values, rows);
                    }
                }
                _ => {
                    let values = &mut planes.add(column)[MARGIN..];
                    coding::read::<V>(coding, input, rows, &mut self.spare, values)?;
                }
            }
        }
        Some(())
    }
}
