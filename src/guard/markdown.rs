//! Writes Markdown in which a user's text stays text, within limits on its length.

use crate::text::{json_len, one_line, shorten};

/// Leaves room under 16 KiB for the message around it.
const MAX_BYTES: usize = 15_000;

#[derive(Clone, Copy)]
struct Limits {
    text: usize,
    items: usize,
}

const UNLIMITED: Limits = Limits { text: usize::MAX, items: usize::MAX };

/// Tried in turn, as bytes of a text and items of a list.
const TIGHTER: [(usize, usize); 6] =
    [(4000, 200), (1000, 60), (300, 30), (120, 12), (60, 4), (30, 1)];

pub struct Page {
    text: String,
    limits: Limits,
}

impl Page {
    pub fn whole(write: impl Fn(&mut Self)) -> String {
        Self::within(UNLIMITED, &write)
    }

    /// Fits a model's context. `rest` says how to get what had to be cut.
    pub fn bounded(rest: &str, write: impl Fn(&mut Self)) -> String {
        let cut =
            |(text, items)| format!("{}\n_{rest}_\n", Self::within(Limits { text, items }, &write));
        let mut pages = [Self::whole(&write)].into_iter().chain(TIGHTER.into_iter().map(cut));
        pages.find(|page| json_len(page) <= MAX_BYTES).unwrap_or_else(|| rest.into())
    }

    fn within(limits: Limits, write: &impl Fn(&mut Self)) -> String {
        let mut page = Self { text: String::new(), limits };
        write(&mut page);
        page.text
    }

    /// A heading or a paragraph, which is Markdown already.
    pub fn block(&mut self, markdown: impl AsRef<str>) {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text.extend([gap, markdown.as_ref(), "\n"]);
    }

    /// A list under a heading, or nothing if it is empty. An item is its line and those below it.
    pub fn list<T>(
        &mut self,
        heading: &str,
        items: impl IntoIterator<Item = T>,
        item: impl Fn(&Self, T) -> Vec<String>,
    ) {
        let most = self.limits.items;
        let (mut items, mut lines) = (items.into_iter(), Vec::new());
        for one in items.by_ref().take(most) {
            let all = item(self, one);
            let more = all.len().saturating_sub(most.max(4));
            let marks = ["- "].into_iter().chain(std::iter::repeat("  - "));
            lines.extend(
                marks.zip(&all[..all.len() - more]).map(|(mark, line)| format!("{mark}{line}")),
            );
            lines.extend((more > 0).then(|| format!("  - and {more} more")));
        }
        lines.extend(
            Some(items.count()).filter(|more| *more > 0).map(|more| format!("- and {more} more")),
        );
        if !lines.is_empty() {
            self.block(format!("### {heading}"));
            self.block(lines.join("\n"));
        }
    }

    /// `text` on one line, with nothing in it that Markdown or HTML would act on.
    pub fn plain(&self, text: &str) -> String {
        let words: Vec<_> = text.split_whitespace().collect();
        let text: Vec<_> = one_line(&shorten(&words.join(" "), self.limits.text)).chars().collect();
        let digits = text.iter().take_while(|c| c.is_ascii_digit()).count();
        let is_letter =
            |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(|c| c.is_alphanumeric());
        let mut escaped = String::new();
        for (at, c) in text.iter().enumerate() {
            let is_markup = match c {
                '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '#' | '$' => true,
                '_' => !(is_letter(at.checked_sub(1)) && is_letter(Some(at + 1))),
                // These would start a list.
                '-' | '+' => at == 0,
                '.' | ')' => at == digits && digits > 0,
                _ => false,
            };
            escaped.extend(is_markup.then_some('\\').into_iter().chain([*c]));
        }
        escaped
    }

    /// `text` as code, between more backticks than it has in a row.
    pub fn code(&self, text: &str) -> String {
        let text = one_line(&shorten(text, self.limits.text)).into_owned();
        let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let (fence, pad) =
            ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
        format!("{fence}{pad}{text}{pad}{fence}")
    }
}
