//! Reads a POSIX shell line just far enough to say where each of a caller's values stands, and
//! which words make up which commands. Knows no program.
//!
//! It errs on one side only: syntax that it cannot follow for certain, in bash, dash and zsh
//! alike, leaves the values from there on with no [`Quote`], and those must be plain.

use super::line::{Command, Hole, Line, Quote, Token, Word, names_in, text_of};

const MAX_NESTING: usize = 32;
const ARITHMETIC: &str = "shell arithmetic";
const NOT_FOLLOWED: &str = "shell syntax that taskrig doesn't follow";

pub fn read(tokens: &[Token]) -> Line {
    let mut reader =
        Reader { rest: tokens, line: Line::default(), depth: 0, here_documents: Vec::new() };
    reader.list();
    reader.line
}

/// What the word after a redirection is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Output,
    Input,
    /// After `>&`, where bash expands the word twice.
    Descriptor,
}

#[derive(Default)]
struct Building {
    command: Command,
    word: Word,
    is_started: bool,
    is_assignment: bool,
    /// It has an unquoted `[` that is still open.
    in_brackets: bool,
    /// It has an unquoted `~`, `{` or `$`.
    has_syntax: bool,
    role: Option<Role>,
}

struct HereDocument {
    delimiter: String,
    /// The delimiter had quotes, so nothing in the text is expanded.
    is_literal: bool,
    strips_tabs: bool,
}

struct Reader<'a> {
    rest: &'a [Token<'a>],
    line: Line,
    depth: usize,
    /// Those whose text starts on the next line.
    here_documents: Vec<HereDocument>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<Token<'a>> {
        self.rest.split_off_first().copied()
    }

    fn peek(&self) -> Option<char> {
        match self.rest.first()? {
            Token::Char(c) => Some(*c),
            Token::Value(_) => None,
        }
    }

    fn eat(&mut self, c: char) -> bool {
        self.peek() == Some(c) && self.next().is_some()
    }

    fn give_up(&mut self) {
        let rest = std::mem::take(&mut self.rest);
        self.line.evaluated.extend(names_in(&text_of(rest)));
        self.plain_only(rest, NOT_FOLLOWED);
    }

    fn plain_only(&mut self, tokens: &[Token], place: &'static str) {
        let values = tokens.iter().filter(|token| matches!(token, Token::Value(_)));
        self.line.holes.extend(values.map(|_| Hole::opaque(place)));
    }

    /// The text since `start`, which was the rest at some earlier time.
    fn since(&self, start: &[Token]) -> String {
        text_of(&start[..start.len() - self.rest.len()])
    }

    /// Commands, up to the `)` that closes a nested list.
    fn list(&mut self) {
        let mut now = Building::default();
        let (mut parentheses, mut in_array) = (0, false);
        while let Some(token) = self.next() {
            // Between `[[` and `]]`, operators are words of the test.
            let in_test = now.command.words.first().is_some_and(|word| word.text == "[[")
                && now.word.text != "]]"
                && now.command.words.last().is_some_and(|word| word.text != "]]");
            match token {
                Token::Value(words) => self.value(&mut now, words, Quote::Bare, None),
                // After a syntax error in an array, bash reads on from the next line, even inside quotes.
                Token::Char(';' | '&' | '|' | '(' | '<' | '>') if in_array => self.give_up(),
                Token::Char('\n') if in_array => self.end_word(&mut now),
                Token::Char(' ' | '\t') => self.end_word(&mut now),
                // dash has no `[[`, and reads these as it always does.
                Token::Char('<') if in_test && self.peek() == Some('<') => self.give_up(),
                Token::Char('&' | '|' | '<' | '>' | '(' | ')' | '\n') if in_test => {
                    self.end_word(&mut now)
                }
                Token::Char('#') if !now.is_started => {
                    self.opaque(&mut Word::default(), "a comment", |c, _| c == '\n', false)
                }
                Token::Char('<' | '>') if self.eat('(') => self.nested(&mut now),
                Token::Char('<') if self.eat('<') => {
                    self.redirect(&mut now, Role::Input);
                    if !self.eat('<') {
                        self.here_document_operator(&mut now);
                    }
                }
                Token::Char(c @ ('<' | '>')) => {
                    let role = if self.eat('&') {
                        Role::Descriptor
                    } else if c == '<' {
                        Role::Input
                    } else {
                        Role::Output
                    };
                    self.eat('|');
                    self.redirect(&mut now, role);
                }
                Token::Char('&') if self.peek() == Some('>') => self.end_word(&mut now),
                Token::Char('|') if self.eat('|') => self.end_command(&mut now, false),
                Token::Char('|') => {
                    self.eat('&');
                    self.end_command(&mut now, true);
                }
                Token::Char('(') if !now.is_started && self.eat('(') => {
                    self.arithmetic(&mut now.word, ('(', ')'), 2)
                }
                Token::Char('(') => {
                    in_array = now.word.text.ends_with('=');
                    self.line.shared_input.absorb(&now.command.input);
                    self.end_word(&mut now);
                    self.line.defines_function |= !in_array && !now.command.words.is_empty();
                    self.end_command(&mut now, false);
                    now.command
                        .words
                        .extend(in_array.then(|| Word { text: "set".into(), ..Word::default() }));
                    parentheses += 1;
                }
                Token::Char(')') if parentheses == 0 && self.depth > 0 => break,
                Token::Char(')') => {
                    (parentheses, in_array) = (0.max(parentheses - 1), false);
                    self.end_command(&mut now, false);
                }
                Token::Char(';' | '&') => self.end_command(&mut now, false),
                Token::Char('\n') => {
                    self.end_command(&mut now, false);
                    std::mem::take(&mut self.here_documents)
                        .iter()
                        .for_each(|document| self.here_document(document));
                }
                Token::Char(c) => self.in_word(&mut now, c),
            }
        }
        self.end_command(&mut now, false);
    }

    fn here_document_operator(&mut self, now: &mut Building) {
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

    fn here_document(&mut self, document: &HereDocument) {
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
                let computes = ["$(", "`", "$[", "${!"].iter().any(|start| text.contains(start));
                if computes {
                    &mut self.line.evaluated
                } else {
                    &mut self.line.shared_input.variables
                }
                .extend(names_in(&text));
            }
        }
    }

    fn in_word(&mut self, now: &mut Building, c: char) {
        if c == '\\' && self.eat('\n') {
            return;
        }
        now.is_started = true;
        match c {
            '\\' => match self.next() {
                Some(Token::Char(c)) => now.word.text.push(c),
                Some(Token::Value(words)) => self.value(now, words, Quote::Bare, Some('\\')),
                None => {}
            },
            '\'' => {
                while let Some(token) = self.next().filter(|token| *token != Token::Char('\'')) {
                    match token {
                        Token::Char(c) => now.word.text.push(c),
                        Token::Value(words) => self.value(now, words, Quote::Single, None),
                    }
                }
            }
            '"' => self.double_quoted(now),
            '$' => self.dollar(now, Quote::Bare),
            '`' => self.backticks(now),
            c => {
                now.is_assignment |=
                    c == '=' && now.command.words.is_empty() && is_variable(&now.word);
                now.in_brackets = c == '[' || now.in_brackets && c != ']';
                now.has_syntax |= c == '~' || c == '{';
                now.word.text.push(c);
            }
        }
    }

    fn double_quoted(&mut self, now: &mut Building) {
        while let Some(token) = self.next().filter(|token| *token != Token::Char('"')) {
            match token {
                Token::Value(words) => self.value(now, words, Quote::Double, None),
                Token::Char('\\') => match self.next() {
                    Some(Token::Char(c)) => now.word.text.push(c),
                    Some(Token::Value(words)) => self.value(now, words, Quote::Double, Some('\\')),
                    None => {}
                },
                Token::Char('$') => self.dollar(now, Quote::Double),
                Token::Char('`') => self.backticks(now),
                Token::Char(c) => now.word.text.push(c),
            }
        }
    }

    fn dollar(&mut self, now: &mut Building, quote: Quote) {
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
    fn nested(&mut self, now: &mut Building) {
        let (first_hole, first_command) = (self.line.holes.len(), self.line.commands.len());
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
    }

    fn backticks(&mut self, now: &mut Building) {
        let start = self.rest;
        self.opaque(&mut now.word, "backticks", |c, is_escaped| c == '`' && !is_escaped, false);
        now.word.variables.extend(names_in(&self.since(start)));
        now.word.is_dynamic = true;
        self.eat('`');
    }

    fn arithmetic(&mut self, word: &mut Word, (opener, closer): (char, char), mut open: i32) {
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
    fn opaque(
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

    fn value(&mut self, now: &mut Building, words: &[String], quote: Quote, follows: Option<char>) {
        let is_argument = now.role.is_none() && !now.is_assignment;
        let is_declared = now.command.words.first().is_some_and(|word| word.text == "export")
            && now.word.text.contains('=');
        let index = self.line.holes.len();
        self.line.holes.push(Hole {
            quote: Some(quote),
            second_parse: now.in_brackets.then_some("a subscript or a pattern in brackets"),
            begins_argument: is_argument && now.word.text.is_empty(),
            splits: is_argument && !is_declared,
            follows,
            is_crowded: now.has_syntax
                || quote == Quote::Bare
                    && (now.command.words.is_empty() && !now.is_assignment
                        || matches!(self.peek(), Some('<' | '>' | '('))),
        });
        now.word.holes.push(index);
        for (position, word) in words.iter().enumerate() {
            if position > 0 && self.line.holes[index].splits {
                self.end_word(now);
                now.word.holes.push(index);
            }
            now.is_started = true;
            now.word.text += word;
        }
    }

    fn redirect(&mut self, now: &mut Building, role: Role) {
        if now.word.holes.is_empty()
            && now.word.text.chars().all(|c| c.is_ascii_digit())
            && !now.word.is_dynamic
        {
            (now.word, now.is_started) = (Word::default(), false);
        }
        self.end_word(now);
        now.role = Some(role);
    }

    fn end_word(&mut self, now: &mut Building) {
        if !now.is_started {
            return;
        }
        let Building { mut command, word, is_assignment, in_brackets, role, .. } =
            std::mem::take(now);
        let starts_command = command.words.is_empty() && word.holes.is_empty();
        // A subscript can hold spaces, and a `)` of `case` would seem to close the substitution.
        if in_brackets && !matches!(&*word.text, "[" | "[[")
            || starts_command && word.text == "case" && self.depth > 0
        {
            self.give_up();
        }
        self.line.defines_function |= starts_command && word.text == "function";
        match role {
            Some(Role::Descriptor) => word
                .holes
                .iter()
                .for_each(|&hole| self.line.holes[hole].second_parse = Some("a `>&` redirection")),
            Some(Role::Input) => command.input.absorb(&word),
            Some(Role::Output) => {}
            _ if is_assignment => command.assignments.push(word),
            _ if starts_command && KEYWORDS.contains(&&*word.text) => {
                self.line.shared_input.absorb(&command.input)
            }
            _ => command.words.push(word),
        }
        now.command = command;
    }

    fn end_command(&mut self, now: &mut Building, is_piped: bool) {
        self.end_word(now);
        // A pipe may be followed by a line break or a `(`.
        if now.command.words.is_empty() && now.command.assignments.is_empty() && !is_piped {
            return;
        }
        let command = std::mem::take(now).command;
        if is_piped {
            now.command.input.absorb(&command.input);
            command.words.iter().for_each(|word| now.command.input.absorb(word));
            // After `)`, `}` or `done`, all that the group printed goes down the pipe.
            if command.words.is_empty() {
                self.line
                    .commands
                    .iter()
                    .flat_map(|c| &c.words)
                    .for_each(|word| now.command.input.absorb(word));
            }
        }
        self.line.commands.push(command);
    }
}

/// Words after which a command starts, or that only close one.
const KEYWORDS: [&str; 13] =
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"];

/// Whether `word` can stand before the `=` of an assignment.
fn is_variable(word: &Word) -> bool {
    let name = word.text.trim_end_matches('+').split('[').next().unwrap_or_default();
    !name.is_empty()
        && (word.holes.is_empty() || word.text.contains('['))
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether the inside of a `${...}` does arithmetic or indirection, as `${a[i]}` and `${!x}` do.
fn computes(text: &str) -> bool {
    let after_name = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let is_numeric = |c: char| c.is_ascii_digit() || "[]:@* }".contains(c);
    let is_default =
        after_name.strip_prefix(':').is_some_and(|rest| rest.starts_with(['-', '=', '+', '?']));
    after_name.starts_with(['!', '(', '@', '[', ':'])
        && !is_default
        && !after_name.chars().all(is_numeric)
}
