//! A command line as far as it matters to a caller's values: its commands, their words, and the
//! place of each value.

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
    /// The variables whose content the shell itself computes with, which can run it.
    pub evaluated: Vec<String>,
    /// What is piped into a group of commands, and what here-documents hold. Any command may read it.
    pub shared_input: Word,
    pub defines_function: bool,
}

/// An argument as the program would get it, as far as that can be known.
#[derive(Clone, Debug, Default)]
pub struct Word {
    /// Without what the shell would expand.
    pub text: String,
    /// The caller's values in it.
    pub holes: Vec<usize>,
    /// The shell variables in it. `@` stands for any of the script's arguments.
    pub variables: Vec<String>,
    pub is_dynamic: bool,
}

impl Word {
    pub fn absorb(&mut self, other: &Word) {
        self.holes.extend(&other.holes);
        self.holes.sort_unstable();
        self.holes.dedup();
        self.variables.extend_from_slice(&other.variables);
        self.variables.sort_unstable();
        self.variables.dedup();
    }

    pub fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    pub fn is_standard_input(&self) -> bool {
        lists("- /dev/stdin /dev/fd/0 /proc/self/fd/0", &self.text)
    }

    /// The variable that it names, as `x`, `x=1` and `x[0]+=1` do.
    pub fn variable_named(&self) -> &str {
        self.text.split(['=', '+', '[']).next().unwrap_or_default()
    }

    /// Whether it is all the result of an expansion.
    pub fn is_unknown(&self) -> bool {
        self.is_dynamic && self.text.is_empty()
    }
}

/// Part of a command that is read as code.
pub enum Code<'a> {
    Word(&'a Word, &'static str),
    /// In which a bare name is a variable that is evaluated in turn.
    Arithmetic(&'a Word, &'static str),
    /// A POSIX script, and the arguments that it gets.
    Script(&'a Word, &'a [Word], &'static str),
    Input,
    Environment,
}

/// Whether `name` is among `names`, which have spaces between them.
pub fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub const ARGUMENTS: &str = "@";

/// All that could be a variable in `text`, with or without its `$`.
pub fn names_in(text: &str) -> impl Iterator<Item = String> {
    let is_argument = |rest: &str| {
        rest.trim_start_matches('{')
            .starts_with(|c: char| c.is_ascii_digit() || c == '@' || c == '*')
    };
    let arguments = text.split('$').skip(1).any(is_argument).then_some(ARGUMENTS);
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
        .chain(arguments)
        .map(str::to_owned)
}

/// The author's text, with a digit for each value.
pub fn text_of(tokens: &[Token]) -> String {
    tokens.iter().map(|token| if let Token::Char(c) = token { *c } else { '0' }).collect()
}
