//! Today's C header keeps each constant, type and function of the released one.

/// Each macro and declaration, without comments and with single spaces.
fn declarations(header: &str) -> Vec<String> {
    let (mut all, mut current) = (Vec::new(), String::new());
    for line in header.lines() {
        let code = line.split("//").next().unwrap_or_default().trim();
        if code.starts_with("#define") {
            all.push(code.to_owned());
        } else if !code.starts_with('#') && !["", "extern \"C\" {", "}"].contains(&code) {
            current = format!("{current} {code}");
            if code.ends_with(';') && current.contains('{') == current.contains('}') {
                all.push(std::mem::take(&mut current).trim().to_owned());
            }
        }
    }
    all
}

/// A structure that opens with its own size may grow at its end.
fn keeps(then: &str, now: &str) -> bool {
    match then.split_once('}') {
        Some((fields, name)) if fields.contains("{ size_t size;") => {
            now.starts_with(fields) && now.ends_with(name)
        }
        _ => then == now,
    }
}

#[test]
fn no_declaration_is_changed_or_gone() {
    let now = declarations(include_str!("../../include/spillway.h"));
    let mut lost = declarations(include_str!("released/spillway.h"));
    assert!(lost.len() > 70, "only {} declarations were found", lost.len());
    lost.retain(|then| !now.iter().any(|now| keeps(then, now)));
    assert!(lost.is_empty(), "{lost:#?}");
}
