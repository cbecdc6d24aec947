//! Reads a POSIX shell line just far enough to say where each of a caller's values stands, and
//! which words make up which commands. Knows no program.
//!
//! It errs on one side only: syntax that it cannot follow for certain, in bash, dash and zsh
//! alike, leaves the values from there on with no [`Quote`], and those must be plain.

use super::interpreters::Word;

const MAX_NESTING: usize = 32;
const NOT_FOLLOWED: &str = "shell syntax that taskrig doesn't follow";

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Char(char),
    /// A caller's value, as its words.
    Value(&'a [String]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quote {
    Bare,
    Single,
    Double,
}

/// The place of one value.
#[derive(Clone, Debug, Default)]
pub struct Hole {
    /// `None` where it is not known how to quote.
    pub quote: Option<Quote>,
    /// What would parse it again.
    pub second_parse: Option<&'static str>,
    pub begins_argument: bool,
    /// Whether several words stay several here.
    pub splits: bool,
    /// A `$` or `\` just before it that would take its first character.
    pub follows: Option<char>,
    /// Whether even a plain word could join its neighbours to form syntax.
    pub is_crowded: bool,
}

impl Hole {
    pub fn opaque(place: &'static str) -> Self {
        Self { second_parse: Some(place), ..Self::default() }
    }
}

#[derive(Default)]
pub struct Command {
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    /// The values that reach it on standard input: from earlier in its pipeline, or by `<` or `<<<`.
    pub input: Word,
}

#[derive(Default)]
pub struct Line {
    pub holes: Vec<Hole>,
    pub commands: Vec<Command>,
    /// Whether the shell itself computes with a variable's content, which can run it.
    pub evaluates_variables: bool,
    pub defines_function: bool,
}

pub fn read(tokens: &[Token]) -> Line {
    let mut reader = Reader { rest: tokens, line: Line::default(), depth: 0 };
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

struct Reader<'a> {
    rest: &'a [Token<'a>],
    line: Line,
    depth: usize,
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

    fn give_up(&mut self, place: &'static str) {
        while let Some(token) = self.next() {
            match token {
                Token::Value(_) => self.line.holes.push(Hole::opaque(place)),
                Token::Char(c) => self.line.evaluates_variables |= c == '$' || c == '(',
            }
        }
    }

    /// Commands, up to the `)` that closes a nested list.
    fn list(&mut self) {
        let mut now = Building::default();
        let mut parentheses = 0;
        while let Some(token) = self.next() {
            // Between `[[` and `]]`, operators are words of the test.
            let in_test = now.command.words.first().is_some_and(|word| word.text == "[[")
                && now.word.text != "]]"
                && now.command.words.last().is_some_and(|word| word.text != "]]");
            match token {
                Token::Value(words) => self.value(&mut now, words, Quote::Bare, None),
                Token::Char(' ' | '\t') => self.end_word(&mut now),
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
                        self.give_up("a here-document");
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
                    let is_array = now.is_assignment;
                    self.end_word(&mut now);
                    self.line.defines_function |= !now.command.words.is_empty();
                    self.end_command(&mut now, false);
                    now.command
                        .words
                        .extend(is_array.then(|| Word { text: "set".into(), ..Word::default() }));
                    parentheses += 1;
                }
                Token::Char(')') if parentheses == 0 && self.depth > 0 => break,
                Token::Char(')') => {
                    parentheses = 0.max(parentheses - 1);
                    self.end_command(&mut now, false);
                }
                Token::Char(';' | '&' | '\n') => self.end_command(&mut now, false),
                Token::Char(c) => self.in_word(&mut now, c),
            }
        }
        self.end_command(&mut now, false);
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
            self.line.evaluates_variables |= computes(&start[..start.len() - self.rest.len()]);
            (now.word.is_dynamic, now.word.has_variable) = (true, true);
        } else if quote == Quote::Bare && self.eat('\'') {
            // bash reads `\'` in there as a quote mark, and dash as the end.
            let start = self.rest;
            self.opaque(&mut now.word, "a $'...' string", |c, _| c == '\'', false);
            self.eat('\'');
            if start[..start.len() - self.rest.len()]
                .ends_with(&[Token::Char('\\'), Token::Char('\'')])
            {
                self.give_up(NOT_FOLLOWED);
            }
        } else if self.peek().is_some_and(|c| c.is_ascii_alphanumeric() || "_@*#?$!-".contains(c)) {
            (now.word.is_dynamic, now.word.has_variable) = (true, true);
            if matches!(self.next(), Some(Token::Char(c)) if c.is_ascii_alphabetic() || c == '_') {
                while self.peek().is_some_and(|c| c.is_ascii_alphanumeric() || c == '_') {
                    self.next();
                }
            }
        } else if self.peek() == Some('\\') {
            self.give_up(NOT_FOLLOWED);
        } else {
            now.word.text.push('$');
        }
    }

    /// A command substitution. What goes into it may come out of it, so its values are the word's.
    fn nested(&mut self, now: &mut Building) {
        let (first_hole, first_command) = (self.line.holes.len(), self.line.commands.len());
        self.depth += 1;
        if self.depth > MAX_NESTING {
            self.give_up(NOT_FOLLOWED);
        }
        self.list();
        self.depth -= 1;
        (now.is_started, now.word.is_dynamic) = (true, true);
        now.word.holes.extend(first_hole..self.line.holes.len());
        now.word.has_variable |= self.line.commands[first_command..]
            .iter()
            .flat_map(|c| &c.words)
            .any(|w| w.has_variable);
    }

    fn backticks(&mut self, now: &mut Building) {
        (now.word.is_dynamic, now.word.has_variable) = (true, true);
        self.opaque(&mut now.word, "backticks", |c, is_escaped| c == '`' && !is_escaped, false);
        self.eat('`');
    }

    fn arithmetic(&mut self, word: &mut Word, (opener, closer): (char, char), mut open: i32) {
        let mut has_name = false;
        let closes = |c: char, _| {
            has_name |= c.is_alphabetic() || c == '$' || c == '_';
            open += i32::from(c == opener) - i32::from(c == closer);
            open == 0
        };
        self.opaque(word, "shell arithmetic", closes, true);
        self.line.evaluates_variables |= has_name;
        word.is_dynamic = true;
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
                    if nests && ("'\"`\\".contains(c) || (previous, c) == ('$', '(')) =>
                {
                    return self.give_up(NOT_FOLLOWED);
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
            self.give_up(NOT_FOLLOWED);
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
            _ if starts_command && KEYWORDS.contains(&&*word.text) => {}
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
fn computes(inside: &[Token]) -> bool {
    let text: String =
        inside.iter().map(|token| if let Token::Char(c) = token { *c } else { '0' }).collect();
    let after_name = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let is_numeric = |c: char| c.is_ascii_digit() || "[]:@* }".contains(c);
    let is_default =
        after_name.strip_prefix(':').is_some_and(|rest| rest.starts_with(['-', '=', '+', '?']));
    after_name.starts_with(['!', '(', '@', '[', ':'])
        && !is_default
        && !after_name.chars().all(is_numeric)
}
