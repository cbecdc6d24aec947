//! Reads a POSIX shell line just far enough to say where each of a caller's values stands, and
//! which words make up which commands. Knows no program.
//!
//! It errs on one side only: syntax that it cannot follow for certain, in bash, dash and zsh
//! alike, leaves the values from there on with no [`Quote`], and those must be plain.

mod expansions;
mod here_documents;

use here_documents::HereDocument;

use super::line::{Command, Hole, Line, Quote, Token, Word, lists, names_in, text_of};

const MAX_NESTING: usize = 32;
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
    /// It has an unquoted `[` that is still open, and could be a subscript.
    in_brackets: bool,
    /// It has an unquoted `~`, `{` or `$`.
    has_syntax: bool,
    role: Option<Role>,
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
                Token::Char('<') if self.eat('(') => self.nested(&mut now),
                Token::Char('>') if self.eat('(') => {
                    now.command.words.iter().for_each(|word| self.line.shared_input.absorb(word));
                    self.nested(&mut now)
                }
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
                if now.in_brackets && c == ']' {
                    let subscript = now.word.text.rsplit('[').next().unwrap_or_default();
                    self.line.evaluated.extend(names_in(subscript));
                    self.line.evaluated.extend_from_slice(&now.word.variables);
                }
                // In a program's argument it is only a pattern, but zsh reads `$x[1]`.
                let may_be_subscript = now.has_syntax
                    || now
                        .command
                        .words
                        .first()
                        .is_none_or(|first| lists(BEFORE_VARIABLES, &first.text));
                now.in_brackets = c == '[' && may_be_subscript || now.in_brackets && c != ']';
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

    fn value(&mut self, now: &mut Building, words: &[String], quote: Quote, follows: Option<char>) {
        let is_argument = now.role.is_none() && !now.is_assignment;
        let is_declared = now.command.words.first().is_some_and(|word| word.text == "export")
            && now.word.text.contains('=');
        let index = self.line.holes.len();
        self.line.holes.push(Hole {
            quote: Some(quote),
            second_parse: now.in_brackets.then_some("a subscript"),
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
        if command.words.first().is_some_and(|first| first.text == "function") {
            // This word is its name, and its first command follows.
            return self.line.defines_function = true;
        }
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
            // After `)`, `}` or `done`, all that the group printed goes down the pipe. So may a function's.
            if command.words.is_empty() || self.line.defines_function {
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

/// Commands whose arguments may be assignments. An array's items are read as `set`'s.
const BEFORE_VARIABLES: &str = "set declare typeset local export readonly time coproc";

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
