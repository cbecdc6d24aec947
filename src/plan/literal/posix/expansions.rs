//! What starts with `$` or a backtick.

use super::{Building, MAX_NESTING, Reader};
use crate::plan::literal::line::{Command, Hole, Quote, Token, Word, names_in};

const ARITHMETIC: &str = "shell arithmetic";

impl Reader<'_> {
    pub(super) fn dollar(&mut self, now: &mut Building, quote: Quote) {
        now.has_syntax = true;
        if let Some(&Token::Value(words)) = self.rest.first() {
            self.next();
            now.word.text.push('$');
            self.value(now, words, quote, Some('$'));
        } else if self.eat('(') {
            if self.eat('(') {
                self.arithmetic(&mut now.word, ('(', ')'), 2)
            } else {
                self.nested(now)
            }
        } else if self.eat('[') {
            self.arithmetic(&mut now.word, ('[', ']'), 1);
        } else if self.eat('{') {
            let start = self.rest;
            let mut open = 1;
            let closes = |c, _| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open == 0
            };
            self.opaque(&mut now.word, "a shell's ${...}", closes, true);
            let inside = format!("${{{}", self.since(start));
            self.line.evaluated.extend(names_in(&inside).filter(|_| computes(&inside[2..])));
            now.word.variables.extend(names_in(&inside));
            now.word.is_dynamic = true;
        } else if quote == Quote::Bare && self.eat('\'') {
            // bash reads `\'` in there as a quote mark, and dash as the end.
            let start = self.rest;
            self.opaque(&mut now.word, "a $'...' string", |c, _| c == '\'', false);
            self.eat('\'');
            if self.since(start).ends_with("\\'") {
                self.give_up();
            }
        } else if self.peek().is_some_and(|c| c.is_ascii_alphanumeric() || "_@*#?$!-".contains(c)) {
            let start = self.rest;
            if matches!(self.next(), Some(Token::Char(c)) if c.is_ascii_alphabetic() || c == '_') {
                while self.peek().is_some_and(|c| c.is_ascii_alphanumeric() || c == '_') {
                    self.next();
                }
            }
            now.word.variables.extend(names_in(&format!("${}", self.since(start))));
            now.word.is_dynamic = true;
        } else if self.peek() == Some('\\') {
            self.give_up();
        } else {
            now.word.text.push('$');
        }
    }

    /// A command substitution. What goes into it may come out of it, so its values are the word's.
    pub(super) fn nested(&mut self, now: &mut Building) {
        // It may call a function, whose commands stand earlier.
        let (first_hole, first_command) = match self.line.defines_function {
            true => (0, 0),
            false => (self.line.holes.len(), self.line.commands.len()),
        };
        self.depth += 1;
        if self.depth > MAX_NESTING {
            self.give_up();
        }
        self.list();
        self.depth -= 1;
        (now.is_started, now.word.is_dynamic) = (true, true);
        now.word.holes.extend(first_hole..self.line.holes.len());
        let inner = self.line.commands[first_command..].iter().flat_map(|command| &command.words);
        now.word.variables.extend(inner.flat_map(|word| &word.variables).cloned());
        // It shares the input of its command. This also drops repeats, which would double at each depth.
        now.word.absorb(&now.command.input);
        self.line.shared_input.absorb(&now.command.input);
    }

    pub(super) fn backticks(&mut self, now: &mut Building) {
        let start = self.rest;
        self.opaque(&mut now.word, "backticks", |c, is_escaped| c == '`' && !is_escaped, false);
        let script = self.since(start);
        now.word.variables.extend(names_in(&script));
        now.word.is_dynamic = true;
        // It is a script, as it would be to `eval`.
        let words = ["eval".into(), script].map(|text| Word { text, ..Word::default() }).into();
        self.line.commands.push(Command { words, ..Command::default() });
        self.eat('`');
    }

    pub(super) fn arithmetic(
        &mut self,
        word: &mut Word,
        (opener, closer): (char, char),
        mut open: i32,
    ) {
        let start = self.rest;
        let closes = |c: char, _| {
            open += i32::from(c == opener) - i32::from(c == closer);
            open == 0
        };
        self.opaque(word, ARITHMETIC, closes, true);
        let inside = self.since(start);
        self.line.evaluated.extend(names_in(&inside));
        word.is_dynamic = true;
        // In a substitution inside it, these can hide a parenthesis.
        if inside.contains("case ") || inside.contains(" #") {
            self.give_up();
        }
    }

    /// Passes over a construct whose values must be plain, up to the character that `is_end`.
    /// If it `nests`, that character is passed too, and quoting inside it is more than we follow.
    pub(super) fn opaque(
        &mut self,
        word: &mut Word,
        place: &'static str,
        mut is_end: impl FnMut(char, bool) -> bool,
        nests: bool,
    ) {
        let (mut previous, mut is_escaped) = (' ', false);
        while let Some(&token) = self.rest.first() {
            match token {
                Token::Value(_) => {
                    word.holes.push(self.line.holes.len());
                    self.line.holes.push(Hole::opaque(place));
                    is_escaped = false;
                }
                Token::Char(c)
                    if nests
                        && ("'\"`\\".contains(c)
                            || (previous, c) == ('$', '(') && place != ARITHMETIC) =>
                {
                    return self.give_up();
                }
                Token::Char(c) if is_end(c, is_escaped) => {
                    self.rest = &self.rest[usize::from(nests)..];
                    return;
                }
                Token::Char(c) => (previous, is_escaped) = (c, c == '\\' && !is_escaped),
            }
            self.next();
        }
    }
}

/// Whether the inside of a `${...}` does arithmetic or indirection, as `${a[i]}` and `${!x}` do.
pub(super) fn computes(text: &str) -> bool {
    let after_name = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let is_numeric = |c: char| c.is_ascii_digit() || "[]:@* }".contains(c);
    let is_default =
        after_name.strip_prefix(':').is_some_and(|rest| rest.starts_with(['-', '=', '+', '?']));
    after_name.starts_with(['!', '(', '@', '[', ':'])
        && !is_default
        && !after_name.chars().all(is_numeric)
}
