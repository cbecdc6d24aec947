//! Cuts the text of a task file into its records, without parsing them.

/// Each record with the number of its line. The files have no final line break, so `>>` puts a
/// second map on the last line; and some editors end a line with a carriage return alone.
pub fn records(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).flat_map(|(number, mut rest)| {
        std::iter::from_fn(move || {
            let record;
            (record, rest) = rest.split_at(first_record_len(rest));
            (!record.is_empty()).then(|| (number, record.trim()))
        })
    })
}

fn first_record_len(line: &str) -> usize {
    let (mut depth, mut has_map, mut in_string, mut in_comment) = (0_usize, false, false, false);
    let mut bytes = line.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\r' if !in_string => return at + 1,
            _ if in_comment => {}
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b';' => in_comment = true,
            b'{' if depth == 0 && has_map => return at,
            b'{' => depth += 1,
            b'}' => (depth, has_map) = (depth.saturating_sub(1), true),
            // Whatever else follows the map may apply to the next, as `#_` does.
            _ if depth == 0 && !matches!(byte, b' ' | b'\t' | b',') => has_map = false,
            _ => {}
        }
    }
    line.len()
}
