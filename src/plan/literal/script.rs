//! Follows a caller's values through a command line, to find those that are parsed again.

use std::collections::HashSet;

use super::interpreters;
use super::line::{ARGUMENTS, Code, Command, Hole, Line, Token, Word, lists, names_in, text_of};
use super::posix;

const MAX_NESTING: usize = 8;
const EVALUATED: &str = "a variable that is evaluated";

/// Commands that put their arguments or their input into the variables that they name.
const STORING: &str =
    "for select read mapfile readarray getopts export declare typeset local readonly";

/// Variables that the shell fills by itself, from any command's arguments or input.
const IMPLICIT: &str = "_ REPLY MAPFILE OPTARG BASH_REMATCH BASH_COMMAND";

#[derive(Default)]
pub struct Script {
    /// One for each value, in order.
    pub holes: Vec<Hole>,
    /// The variables whose content is read as code.
    evaluated: HashSet<String>,
    /// A program in it may read any variable as code.
    evaluates_environment: bool,
    text: String,
}

impl Script {
    pub fn of_line(tokens: &[Token]) -> Self {
        Self::of_nested_line(tokens, 0)
    }

    fn of_nested_line(tokens: &[Token], depth: usize) -> Self {
        Self::of(posix::read(tokens), text_of(tokens), depth)
    }

    fn of(mut line: Line, text: String, depth: usize) -> Self {
        let (holes, evaluated) =
            (std::mem::take(&mut line.holes), line.evaluated.drain(..).collect());
        let mut script = Self { holes, evaluated, text, ..Self::default() };
        line.commands.iter().for_each(|command| script.follow(command, &line, depth));
        // What goes into a variable that is evaluated is evaluated too, however many lie between.
        let mut known = usize::MAX;
        while std::mem::replace(&mut known, script.evaluated.len()) != script.evaluated.len() {
            line.commands.iter().for_each(|command| script.follow_stores(command, &line));
        }
        if script.evaluated.iter().any(|name| lists(IMPLICIT, name)) {
            script.mark(&Vec::from_iter(0..script.holes.len()), EVALUATED);
        }
        script
    }

    /// A command that is started without a shell.
    pub fn of_argv(words: &[Word], values: usize) -> Self {
        let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        let commands = vec![Command { words: words.to_vec(), ..Command::default() }];
        Self::of(
            Line { holes: vec![Hole::default(); values], commands, ..Line::default() },
            text,
            0,
        )
    }

    /// A line for a shell that is not POSIX.
    pub fn unknown(tokens: &[Token]) -> Self {
        let values = tokens.iter().filter(|token| matches!(token, Token::Value(_))).count();
        let holes =
            vec![Hole::opaque("the line of a shell whose quoting taskrig doesn't model"); values];
        Self { holes, text: text_of(tokens), ..Self::default() }
    }

    /// Whether the content of the variable `name` could be read as code.
    pub fn may_evaluate(&self, name: &str) -> bool {
        // cmd substitutes a variable before it parses the line.
        let is_for_cmd =
            || self.text.to_uppercase().contains(&format!("%{}%", name.to_uppercase()));
        self.evaluates_environment
            || self.evaluated.contains(name)
            || interpreters::holds_code(name)
            || is_for_cmd()
    }

    fn follow(&mut self, command: &Command, line: &Line, depth: usize) {
        // `$x` or `$(...)` as a command is split into a program and its arguments.
        if let Some(first) = command.words.first().filter(|word| word.is_unknown()) {
            self.mark(&first.holes, "the name of a command");
            self.evaluated.extend(first.variables.iter().cloned());
            for mut words in contents_of(first, line) {
                words.extend_from_slice(&command.words[1..]);
                self.follow_code(&words, &command.input, line, depth);
            }
        }
        self.follow_code(&command.words, &command.input, line, depth);
    }

    fn follow_code(&mut self, words: &[Word], input: &Word, line: &Line, depth: usize) {
        for code in interpreters::code_in(words) {
            match code {
                Code::Word(word, place) => self.evaluate(word, place),
                Code::Arithmetic(word, place) => {
                    self.evaluate(word, place);
                    self.evaluated.extend(names_in(&word.text));
                }
                Code::Input => [input, &line.shared_input]
                    .into_iter()
                    .for_each(|input| self.evaluate(input, "the input of a program that runs it")),
                Code::Environment => self.evaluates_environment = true,
                Code::Script(word, args, place) => {
                    self.evaluate(word, place);
                    let tokens: Vec<_> = word.text.chars().map(Token::Char).collect();
                    let mut inner = if depth < MAX_NESTING {
                        Self::of_nested_line(&tokens, depth + 1)
                    } else {
                        Self { evaluates_environment: true, ..Self::default() }
                    };
                    if inner.may_evaluate(ARGUMENTS) || word.is_unknown() {
                        args.iter().for_each(|arg| self.evaluate(arg, place));
                    }
                    if !inner.evaluated.is_empty() {
                        self.evaluate(input, place);
                    }
                    self.evaluates_environment |= inner.evaluates_environment;
                    self.evaluated.extend(inner.evaluated.drain());
                }
            }
        }
    }

    fn follow_stores(&mut self, command: &Command, line: &Line) {
        let is_evaluated = |script: &Self, word: &Word| script.may_evaluate(word.variable_named());
        // `env`, `sudo` and `docker -e` take an assignment as an argument.
        let is_handed_on = |script: &Self, word: &Word| {
            let name = word.variable_named();
            word.text.contains('=')
                && (script.evaluated.contains(name) || interpreters::holds_code(name))
        };
        let stored = command.assignments.iter().filter(|word| is_evaluated(self, word));
        let stored = stored.chain(command.words.iter().filter(|word| is_handed_on(self, word)));
        for word in Vec::from_iter(stored) {
            self.evaluate(word, EVALUATED);
            // To arithmetic and to `${!x}`, a name in it is a variable in turn.
            self.evaluated.extend(names_in(&word.text));
        }
        let Some((name, args)) = command.words.split_first() else { return };
        let stores = lists(STORING, &name.text) && args.iter().any(|arg| is_evaluated(self, arg));
        // An array's items are read as `set`'s are, and any command may be a function of the line's.
        let sets_arguments = name.text == "set" && !self.evaluated.is_empty()
            || line.defines_function && self.evaluated.contains(ARGUMENTS);
        if stores || sets_arguments {
            args.iter()
                .chain([&command.input, &line.shared_input])
                .for_each(|word| self.evaluate(word, EVALUATED));
        }
    }

    fn evaluate(&mut self, word: &Word, place: &'static str) {
        self.mark(&word.holes, place);
        self.evaluated.extend(word.variables.iter().cloned());
    }

    fn mark(&mut self, holes: &[usize], place: &'static str) {
        holes.iter().for_each(|&hole| _ = self.holes[hole].second_parse.get_or_insert(place));
    }
}

/// The words that `line` itself may have put into `expansion`, such as `sh -c`. The items of any
/// array count, since those are kept under no name.
fn contents_of<'a>(expansion: &'a Word, line: &'a Line) -> impl Iterator<Item = Vec<Word>> {
    let assigned = |stored: &Word| {
        let (name, value) = stored.text.split_once('=')?;
        let word = |text: &str| Word { text: text.into(), ..Word::default() };
        let is_used = expansion.variables.iter().any(|variable| variable == name);
        is_used.then(|| value.split_whitespace().map(word).collect())
    };
    let items = |command: &Command| {
        let (_, items) = command.words.split_first().filter(|(name, _)| name.text == "set")?;
        Some(items.iter().skip_while(|item| item.text == "--").cloned().collect())
    };
    let assignments = line.commands.iter().flat_map(|command| &command.assignments);
    assignments.filter_map(assigned).chain(line.commands.iter().filter_map(items))
}
