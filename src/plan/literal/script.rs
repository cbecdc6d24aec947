//! Follows a caller's values through a command line, to find those that are parsed again.

use super::interpreters::{self, Code, Word};
use super::posix::{self, Command, Hole, Token};

const MAX_NESTING: usize = 8;

/// Commands that put their arguments or their input into variables.
const STORING: [&str; 8] =
    ["for", "select", "set", "read", "mapfile", "readarray", "export", "getopts"];

pub struct Script {
    /// One for each value, in order.
    pub holes: Vec<Hole>,
    /// Whether the content of some variable is read as code.
    evaluates_variables: bool,
    text: String,
}

impl Script {
    pub fn of_line(tokens: &[Token]) -> Self {
        Self::of_nested_line(tokens, 0)
    }

    fn of_nested_line(tokens: &[Token], depth: usize) -> Self {
        let line = posix::read(tokens);
        let mut script = Self {
            holes: line.holes,
            evaluates_variables: line.evaluates_variables,
            text: text_of(tokens),
        };
        line.commands.iter().for_each(|command| script.follow(command, depth));

        let stores = |command: &Command| {
            command.words.first().is_some_and(|word| STORING.contains(&&*word.text))
        };
        let stores_any = line.defines_function || line.commands.iter().any(stores);
        for command in &line.commands {
            for word in &command.assignments {
                let name = word.text.split(['=', '+']).next().unwrap_or_default();
                if script.evaluates_variables || interpreters::holds_code(name) {
                    script.mark(&word.holes, "a variable that is evaluated");
                }
            }
        }
        if script.evaluates_variables && stores_any {
            script.mark(&Vec::from_iter(0..script.holes.len()), "a variable that is evaluated");
        }
        script
    }

    /// A command that is started without a shell.
    pub fn of_argv(words: &[Word], values: usize) -> Self {
        let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        let mut script =
            Self { holes: vec![Hole::default(); values], evaluates_variables: false, text };
        script.follow(&Command { words: words.to_vec(), ..Command::default() }, 0);
        script
    }

    /// A line for a shell that is not POSIX.
    pub fn unknown(tokens: &[Token]) -> Self {
        let values = tokens.iter().filter(|token| matches!(token, Token::Value(_))).count();
        let holes =
            vec![Hole::opaque("the line of a shell whose quoting taskrig doesn't model"); values];
        Self { holes, evaluates_variables: false, text: text_of(tokens) }
    }

    /// Whether the content of the environment variable `name` could be read as code.
    pub fn may_evaluate(&self, name: &str) -> bool {
        let mut names = self.text.split(|c: char| !c.is_alphanumeric() && c != '_');
        // cmd substitutes a variable before it parses the line.
        self.evaluates_variables && names.any(|word| word == name)
            || self.text.to_uppercase().contains(&format!("%{}%", name.to_uppercase()))
    }

    fn follow(&mut self, command: &Command, depth: usize) {
        // `$(...)` as a command is split into a program and its arguments.
        if let Some(first) =
            command.words.first().filter(|word| word.is_dynamic && word.text.is_empty())
        {
            self.mark(&first.holes, "the name of a command");
        }
        // `eval '...'` is a line of its own, which may evaluate in turn.
        let is_eval = command.words.iter().any(|word| word.text == "eval");
        for code in interpreters::code_in(&command.words) {
            match code {
                Code::Word(word, place) => {
                    self.mark(&word.holes, place);
                    self.evaluates_variables |=
                        word.has_variable || is_eval && word.text.contains('$');
                }
                Code::Input => {
                    self.mark(&command.input.holes, "the input of a program that runs it");
                    self.evaluates_variables |= command.input.has_variable;
                }
                Code::Script(word, args, place) => {
                    self.mark(&word.holes, place);
                    let tokens: Vec<_> = word.text.chars().map(Token::Char).collect();
                    let evaluates = depth == MAX_NESTING
                        || Self::of_nested_line(&tokens, depth + 1).evaluates_variables;
                    self.evaluates_variables |= word.has_variable || evaluates;
                    if evaluates || word.is_dynamic && word.text.is_empty() {
                        args.iter()
                            .chain([&command.input])
                            .for_each(|arg| self.mark(&arg.holes, place));
                    }
                }
            }
        }
    }

    fn mark(&mut self, holes: &[usize], place: &'static str) {
        holes.iter().for_each(|&hole| _ = self.holes[hole].second_parse.get_or_insert(place));
    }
}

fn text_of(tokens: &[Token]) -> String {
    tokens.iter().map(|token| if let Token::Char(c) = token { *c } else { ' ' }).collect()
}
