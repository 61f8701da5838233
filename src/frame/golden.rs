//! Ties the methods in `docs/format.md` to the code: its examples are this test's input.

use super::{Flaw, HEADER_BYTES, Header, Method, decode_payload};

const PAGE: &str = include_str!("../../docs/format.md");

fn from_hex(text: &str) -> Vec<u8> {
    text.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

/// The cells of each row of the table that has this heading.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let lines = PAGE.split(heading).nth(1).unwrap().lines().skip(2);
    let cells = |line: &'static str| line.split('|').map(|cell| cell.trim_matches([' ', '`']));
    lines.take_while(|line| line.starts_with('|')).map(|row| cells(row).skip(1).collect()).collect()
}

fn method_in_header(version: u8, method: u8) -> Result<Method, Flaw> {
    let mut bytes = [0; HEADER_BYTES];
    bytes[4..8].copy_from_slice(&[b'S', b'W', version, method]);
    Header::parse(&bytes).map(|header| header.method)
}

#[test]
fn every_method_decodes_its_documented_payload() {
    let rows = table("| method | name | in version 1 | payload of the example |");
    assert_eq!(rows.len(), (0..=u8::MAX).filter_map(Method::from_byte).count());
    let raw = from_hex(rows[0][3]);
    for row in rows {
        let method = method_in_header(2, from_hex(row[0])[0]).unwrap();
        assert_eq!(method.to_string(), row[1]);
        if let Ok(number) = row[2].parse() {
            assert_eq!(method_in_header(1, number), Ok(method));
        }
        let mut decoded = vec![0; raw.len()];
        decode_payload(method, &from_hex(row[3]), &mut decoded).unwrap();
        assert_eq!(decoded, raw, "{method}");
    }
}

#[test]
fn a_version_or_method_that_is_not_documented_is_refused() {
    assert_eq!(method_in_header(3, 0), Err(Flaw::Version(3)));
    assert_eq!(method_in_header(0, 0), Err(Flaw::Version(0)));
    for (version, method) in [(1, 8), (1, 0x10), (2, 0x03), (2, 0x0f), (2, 0xf0)] {
        assert_eq!(method_in_header(version, method), Err(Flaw::Damage("unknown codec")));
    }
}

fn listing(name: &str) -> Vec<u8> {
    let text = PAGE.split(&format!("```{name}\n")).nth(1).unwrap().split("```").next().unwrap();
    text.lines().flat_map(|line| from_hex(line.split('#').next().unwrap())).collect()
}

#[test]
fn the_documented_letters_give_the_documented_text() {
    let (no_heads, mut decoded) = (&[0][..], [0; 19]);
    let payload = [no_heads, &listing("letters")].concat();
    decode_payload(Method::from_byte(0x33).unwrap(), &payload, &mut decoded).unwrap();
    assert_eq!(&decoded, b"dam dam dam dam add");
}

#[test]
fn the_documented_columns_give_the_documented_records() {
    let (payload, records) = (listing("columns"), listing("records"));
    let mut decoded = vec![0; records.len()];
    decode_payload(Method::from_byte(0x30).unwrap(), &payload, &mut decoded).unwrap();
    assert_eq!(decoded, records);
}
