//! Which of the shell's own commands read which of their arguments as code. Several do arithmetic
//! on an argument in zsh or ksh only.

use super::line::{Code, Word, lists};

pub const EVALUATING: &str = "a shell builtin that evaluates it";

pub fn code_in<'a>(name: &str, args: &'a [Word]) -> Vec<Code<'a>> {
    let arithmetic = || args.iter().map(|word| Code::Arithmetic(word, EVALUATING)).collect();
    let words: Vec<_> = match name {
        "eval" | "trap" => {
            return args.iter().map(|word| Code::Script(word, &[], EVALUATING)).collect();
        }
        "source" | "." => {
            let file = args.first().filter(|file| file.is_unknown() || file.is_standard_input());
            return file
                .into_iter()
                .flat_map(|file| [Code::Word(file, EVALUATING), Code::Input])
                .collect();
        }
        "let" | "exit" | "return" | "shift" | "break" | "continue" | "repeat" | "ulimit"
        | "integer" => return arithmetic(),
        "[[" if args.iter().all(|arg| arg.text != "]]") => return arithmetic(),
        "[[" | "[" | "test" => {
            let is_in =
                |i: usize, operators| args.get(i).is_some_and(|arg| lists(operators, &arg.text));
            let comparisons = "-eq -ne -lt -le -gt -ge";
            // The shell splits a regular expression into words by other rules.
            let regex = args.iter().position(|arg| arg.text == "=~").unwrap_or(args.len());
            let is_computed = |&i: &usize| {
                let follows = |operators| i > 0 && is_in(i - 1, operators);
                i > regex || is_in(i + 1, comparisons) || follows(comparisons) || follows("-v -t")
            };
            return (0..args.len())
                .filter(is_computed)
                .map(|i| Code::Arithmetic(&args[i], EVALUATING))
                .collect();
        }
        "export" | "declare" | "typeset" | "local" | "readonly" => {
            if args.iter().any(Word::is_option) {
                return arithmetic();
            }
            let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            args.iter()
                .filter(|arg| !arg.text.split_once('=').is_some_and(|(name, _)| is_name(name)))
                .collect()
        }
        "printf" => {
            let format = args.iter().position(|arg| arg.text != "--").unwrap_or(0);
            let is_text = |rest: &str| {
                rest.trim_start_matches(|c: char| c.is_ascii_digit() || "-.".contains(c))
                    .starts_with(['s', 'q'])
            };
            let takes_text_only = args.get(format).is_some_and(|format| {
                !format.is_option() && format.text.replace("%%", "").split('%').skip(1).all(is_text)
            });
            args.iter().take(if takes_text_only { format + 1 } else { args.len() }).collect()
        }
        _ => Vec::new(),
    };
    words.into_iter().map(|word| Code::Word(word, EVALUATING)).collect()
}
