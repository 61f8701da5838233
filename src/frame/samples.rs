//! Records as Flink's serializers write them, for the tests of the codecs.

use rand::{Rng, SeedableRng, rngs::SmallRng};

pub(crate) const FRAME_BYTES: usize = 32 << 10;
const WORDS: [&str; 7] = ["spillway", "carries", "water", "safely", "past", "a", "плотина"];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Field {
    /// Eight bytes, of which this many bits vary.
    Number(u32),
    BigEndian(u32),
    /// A large number in a narrow range, and zero in one row of eight.
    Nullable,
    /// Zero in nearly all rows.
    Rare,
    Counter,
    /// Changes in one row of eight.
    SortedKey,
    Double,
    /// One of this many eight-byte values.
    Category(u64),
    /// The same as the eight bytes before.
    Twin,
    /// A string behind its count of characters.
    String,
    /// One to three bytes behind their length.
    BigInteger,
    /// A member of a JSON object.
    Json,
    /// Words with no length.
    Text,
}

pub(crate) struct Table {
    fields: Vec<Field>,
    random: SmallRng,
    rows: u64,
    key: u64,
}

impl Table {
    pub(crate) fn new(fields: &[Field], seed: u64) -> Self {
        Self { fields: fields.to_vec(), random: SmallRng::seed_from_u64(seed), rows: 0, key: 0 }
    }

    /// The next record, behind its length.
    pub(crate) fn record(&mut self) -> Vec<u8> {
        let mut record = vec![0; 4];
        for index in 0..self.fields.len() {
            self.append(self.fields[index], &mut record);
        }
        self.rows += 1;
        let length = record.len() as u32 - 4;
        record[..4].copy_from_slice(&length.to_be_bytes());
        record
    }

    /// As many whole records as fit.
    pub(crate) fn frame(&mut self, most_bytes: usize) -> Vec<u8> {
        fill(most_bytes, || self.record())
    }

    fn append(&mut self, field: Field, record: &mut Vec<u8>) {
        let noise: u64 = self.random.random();
        let below = |bits: u32| noise >> 1 >> (63 - bits);
        let mut words = |most| -> String {
            let count = self.random.random_range(1..=most);
            (0..count).map(|_| WORDS[self.random.random_range(0..WORDS.len())]).collect()
        };
        let number = match field {
            Field::Number(bits) => below(bits),
            Field::BigEndian(bits) => below(bits).swap_bytes(),
            Field::Nullable => u64::from(below(3) > 0) * (0x25_6500 + noise % 0x700),
            Field::Rare => u64::from(below(5) == 0) * (noise % 60_000),
            Field::Counter => 1_700_000_000 + 3 * self.rows,
            Field::SortedKey => {
                self.key += u64::from(below(3) == 0) * (noise % 5000);
                self.key
            }
            Field::Double => (below(20) as f64 / 100.0).to_bits(),
            Field::Category(count) => (1 + noise % count).wrapping_mul(0x9E37_79B9_7F4A_7C15),
            Field::Twin => record.last_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes)),
            Field::String => {
                let text = words(3);
                record.push(text.chars().count() as u8 + 1);
                for code in text.chars().map(u32::from) {
                    let bytes = [code as u8 | 0x80, (code >> 7) as u8];
                    record.extend(if code < 0x80 { vec![code as u8] } else { bytes.to_vec() });
                }
                return;
            }
            Field::BigInteger => {
                let bytes = &noise.to_le_bytes()[..1 + below(8) as usize % 3];
                return record
                    .extend([&[0, 0, 0, bytes.len() as u8 + 4], bytes, &[0, 0, 0, 2]].concat());
            }
            Field::Json => {
                return record.extend(format!("\"some_member\":\"{}\",", words(2)).bytes());
            }
            Field::Text => return record.extend(words(8).bytes()),
        };
        record.extend(number.to_le_bytes());
    }
}

pub(crate) fn fill(most_bytes: usize, mut record: impl FnMut() -> Vec<u8>) -> Vec<u8> {
    let mut raw = Vec::new();
    loop {
        let next = record();
        if raw.len() + next.len() > most_bytes {
            return raw;
        }
        raw.extend(next);
    }
}
