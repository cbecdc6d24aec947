//! `<<WORD`, and the lines that it takes.

use super::expansions::computes;
use super::{Building, Reader};
use crate::plan::literal::line::{Token, names_in, text_of};

pub(super) struct HereDocument {
    delimiter: String,
    /// The delimiter had quotes, so nothing in the text is expanded.
    is_literal: bool,
    strips_tabs: bool,
}

impl Reader<'_> {
    pub(super) fn here_document_operator(&mut self, now: &mut Building) {
        let strips_tabs = self.eat('-');
        while self.eat(' ') {}
        let start = self.rest;
        while self.peek().is_some_and(|c| c.is_alphanumeric() || "_-.'\"\\".contains(c)) {
            self.next();
        }
        let written = self.since(start);
        let delimiter = written.replace(['\'', '"', '\\'], "");
        let is_whole = self.peek().is_some_and(|c| " \t\n;|&<>)".contains(c))
            && written.matches(['\'', '"']).count().is_multiple_of(2);
        // Shells differ on where one ends inside a substitution.
        if delimiter.is_empty() || !is_whole || self.depth > 0 {
            return self.give_up();
        }
        self.here_documents.push(HereDocument {
            is_literal: delimiter != written,
            delimiter,
            strips_tabs,
        });
        now.role = None;
    }

    pub(super) fn here_document(&mut self, document: &HereDocument) {
        while !self.rest.is_empty() {
            let end = self
                .rest
                .iter()
                .position(|token| *token == Token::Char('\n'))
                .unwrap_or(self.rest.len());
            let (tokens, text) = (&self.rest[..end], text_of(&self.rest[..end]));
            if !document.is_literal && text.ends_with('\\') {
                return self.give_up();
            }
            self.rest = self.rest.get(end + 1..).unwrap_or_default();
            self.plain_only(tokens, "a here-document");
            if (if document.strips_tabs { text.trim_start_matches('\t') } else { &text })
                == document.delimiter
            {
                return;
            }
            if !document.is_literal && text.contains(['$', '`']) {
                let mut braced = text.split("${").skip(1).flat_map(|rest| rest.split('}').next());
                if ["$(", "`", "$["].iter().any(|start| text.contains(start))
                    || braced.any(computes)
                {
                    &mut self.line.evaluated
                } else {
                    &mut self.line.shared_input.variables
                }
                .extend(names_in(&text));
            }
        }
    }
}
