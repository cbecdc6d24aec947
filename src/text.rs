//! Small measures of text that every part needs in order to keep its output bounded and safe.

use std::borrow::Cow;
use std::io;

use serde::Serialize;

/// At most `max_bytes` of `text`, ending in `…` when it was cut.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end]).into()
}

/// Text that is only white space counts as not given.
pub fn non_blank<T: AsRef<str>>(text: Option<T>) -> Option<T> {
    text.filter(|text| !text.as_ref().trim().is_empty())
}

/// `text` with every control character but newline and tab written as an escape, so that it
/// cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| c.is_control() && c != '\n' && c != '\t')
}

/// Like [`printable`], for a place that holds one line.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, char::is_control)
}

fn escape(text: &str, unwanted: impl Fn(char) -> bool + Copy) -> Cow<'_, str> {
    if !text.contains(unwanted) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if unwanted(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// The size of `value` as compact JSON.
pub fn json_len(value: &(impl Serialize + ?Sized)) -> usize {
    struct Count(usize);
    impl io::Write for Count {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut count = Count(0);
    serde_json::to_writer(&mut count, value).map_or(0, |()| count.0)
}

/// As much of `text` as takes at most `budget` bytes as a JSON string.
pub fn fit(text: &str, budget: usize) -> String {
    let mut room = budget;
    loop {
        let cut = shorten(text, room);
        match json_len(&cut) {
            size if size <= budget || room == 0 => return cut.into_owned(),
            size => room = (cut.len() * budget / size).saturating_sub(1),
        }
    }
}

/// The first of `items` that fit in `budget` bytes as a JSON list.
pub fn within<T: Serialize>(items: impl Iterator<Item = T>, budget: usize) -> Vec<T> {
    let mut size = 2;
    items
        .take_while(|item| {
            size += json_len(item) + 1;
            size <= budget
        })
        .collect()
}

/// The name among `known` that `wanted` is most likely a slip for.
pub fn closest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| shorten(text, 200).to_lowercase();
    let wanted = fold(wanted);
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&wanted, &fold(name)), name))
        .filter(|(likeness, _)| *likeness > 0.84)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// For `serialize_with`: JSON cannot hold every path.
pub fn lossy_path<S: serde::Serializer>(path: &std::path::Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&path.to_string_lossy())
}
