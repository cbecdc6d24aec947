//! "A caller's text stays text": the only way from a caller's value into an argv.
//!
//! A value is quoted for the place where the author put it. Where it would be parsed a second
//! time, or where that place is not understood, it may hold plain characters only.

mod builtins;
mod interpreters;
mod line;
mod posix;
mod script;

pub use interpreters::program_name;
use line::{Hole, Quote, Token, Word};
use script::Script;

use super::text::{CallerText, Piece, Text, View};
use super::{MASK, UNSAFE_INPUT};
use crate::error::Result;
use crate::tasks_json::Os;

type Env = [(String, Option<Text>)];

/// The argv, and the command for people to read.
type Command = (Vec<String>, String);

const PLAIN_MARKS: &str = "_-./:=,@+";

pub fn require_plain(caller: &CallerText, place: &str, os: Os) -> Result<()> {
    // A Windows path cannot be written without backslashes, and no Windows shell escapes with one.
    let is_plain =
        |c: char| c.is_alphanumeric() || PLAIN_MARKS.contains(c) || c == '\\' && os == Os::Windows;
    if caller.words().iter().all(|word| word[caller.given_bytes..].chars().all(is_plain)) {
        return Ok(());
    }
    Err(UNSAFE_INPUT
        .error(format!(
            "the argument `{}` goes into {place}, where it could be read as code, so it may hold only letters, digits and {PLAIN_MARKS}",
            caller.name
        ))
        .hint("For other text, the task must hand the input to its program directly, not inside code."))
}

fn require_no_dash(caller: &CallerText, word: &str) -> Result<()> {
    if caller.may_start_with_dash || !word.starts_with('-') {
        return Ok(());
    }
    Err(UNSAFE_INPUT
        .error(format!("the argument `{}` may not begin with `-`, since the program would take it for an option", caller.name))
        .hint("To allow options, give the input a `pattern` or `split` under `options.mcp.inputs`."))
}

/// For a value in text whose syntax is not ours to model. `before` is all that precedes it.
fn require_inert(caller: &CallerText, before: &str, place: &str, os: Os) -> Result<()> {
    require_plain(caller, place, os)?;
    // PowerShell splats `@name`, and a comma at either end joins the next word.
    let is_splat = |word: &str| {
        word.strip_prefix('@')
            .is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c)))
    };
    let is_syntax = |word: &String| is_splat(word) || word.starts_with(',') || word.ends_with(',');
    if os == Os::Windows && caller.words().iter().any(is_syntax) {
        return Err(UNSAFE_INPUT.error(format!("the argument `{}` goes into {place}, where PowerShell would read its `@` or `,` as syntax", caller.name)));
    }
    let name_start = before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
    if name_start.ends_with('$') || (before.ends_with('\\') && os != Os::Windows) {
        return Err(UNSAFE_INPUT
            .error(format!(
                "the argument `{}` follows `$` or `\\` in {place}, which would change it",
                caller.name
            ))
            .hint("The task can put its own variable in braces."));
    }
    let word_so_far = before.trim_end_matches(['\'', '"']).chars().next_back();
    // After `}` or `)` stands an expansion, which may be empty.
    if word_so_far.is_none_or(|c| c.is_whitespace() || ";&|(){}`[,".contains(c)) {
        require_no_dash(caller, caller.words().first().map_or("", String::as_str))?;
    }
    Ok(())
}

/// A process task: each of `words` is one argument, unless an input in it has `split`.
pub fn directly(words: &[Text], env: &Env, os: Os) -> Result<Command> {
    let mut callers = Vec::new();
    let argv = split(words, View::Real, &mut callers);
    if !callers.is_empty() || has_callers(env) {
        let script = Script::of_argv(&argv, callers.len());
        for (hole, (caller, before)) in script.holes.iter().zip(&callers) {
            match hole.second_parse {
                Some(place) => require_inert(caller, before, place, os)?,
                None if before.is_empty() => require_no_dash(caller, &caller.value)?,
                None => {}
            }
        }
        check_env(env, &script, os)?;
    }
    let shown = split(words, View::Shown, &mut Vec::new()).into_iter().map(|word| {
        let is_bare = !word.text.is_empty()
            && !word.text.contains(|c: char| c.is_whitespace() || "'\";&|<>()".contains(c));
        if is_bare { word.text } else { single_quoted(&word.text) }
    });
    let shown = shown.collect::<Vec<_>>().join(" ");
    Ok((argv.into_iter().map(|word| word.text).collect(), shown))
}

/// Lists in `callers` each of a caller's words, with the text before it in its argument.
fn split<'a>(
    texts: &'a [Text],
    view: View,
    callers: &mut Vec<(&'a CallerText, String)>,
) -> Vec<Word> {
    let mut words = Vec::new();
    for text in texts {
        let mut word = Word::default();
        for piece in &text.0 {
            match piece {
                Piece::Authored(authored) => word.text += authored.view(view),
                Piece::Caller(caller) if caller.is_masked(view) => word.text += MASK,
                Piece::Caller(caller) => {
                    for (index, value) in caller.words().iter().enumerate() {
                        words.extend((index > 0).then(|| std::mem::take(&mut word)));
                        word.holes.push(callers.len());
                        callers.push((caller, word.text.clone()));
                        word.text += value;
                    }
                }
            }
        }
        let is_no_words =
            word.text.is_empty() && text.callers().any(|caller| caller.words().is_empty());
        words.extend((!is_no_words).then_some(word));
    }
    words
}

/// A shell task: `shell` is the shell and its arguments, to which `line` is added.
pub fn through_shell(shell: &[Text], line: &Text, env: &Env, os: Os) -> Result<Command> {
    for caller in shell.iter().flat_map(Text::callers) {
        require_inert(caller, "", "the shell's own arguments", os)?;
    }
    let mut argv: Vec<_> = shell.iter().map(|text| text.flatten(View::Real)).collect();
    let mut holes = Vec::new();
    if line.callers().next().is_some() || has_callers(env) {
        let tokens = tokens(line);
        let script = if interpreters::takes_posix_line(&argv) {
            Script::of_line(&tokens)
        } else {
            Script::unknown(&tokens)
        };
        check_env(env, &script, os)?;
        check_line(line, &script.holes, os)?;
        holes = script.holes;
    }
    argv.push(render(line, &holes, View::Real));
    Ok((argv, render(line, &holes, View::Shown)))
}

fn tokens(line: &Text) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for piece in &line.0 {
        match piece {
            Piece::Authored(authored) => tokens.extend(authored.text.chars().map(Token::Char)),
            Piece::Caller(caller) => tokens.push(Token::Value(caller.words())),
        }
    }
    tokens
}

fn check_line(line: &Text, holes: &[Hole], os: Os) -> Result<()> {
    let mut before = String::new();
    let mut holes = holes.iter();
    for piece in &line.0 {
        match piece {
            Piece::Authored(authored) => before += &authored.text,
            Piece::Caller(caller) => {
                let Some(hole) = holes.next() else { break };
                if let Some(place) = hole.second_parse {
                    require_inert(caller, &before, place, os)?;
                }
                if hole.begins_argument {
                    require_no_dash(caller, &caller.value)?;
                }
                if hole.quote.is_none() && ends_here_document(&before, caller) {
                    return Err(UNSAFE_INPUT.error(format!(
                        "the argument `{}` could end a here-document",
                        caller.name
                    )));
                }
                before += &caller.value;
            }
        }
    }
    Ok(())
}

/// Whether the value could complete a line that is the delimiter of a here-document.
fn ends_here_document(before: &str, caller: &CallerText) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\t').to_owned()
        + &caller.words().join(" ");
    before.split("<<").skip(1).any(|rest| {
        let delimiter = rest.trim_start_matches(['-', ' ', '\t']).replace(['\'', '"', '\\'], "");
        !line.is_empty() && delimiter.starts_with(&line)
    })
}

fn has_callers(env: &Env) -> bool {
    env.iter().filter_map(|(_, value)| value.as_ref()).any(|value| value.callers().next().is_some())
}

/// The environment carries any text unharmed, unless the command goes on to evaluate it.
fn check_env(env: &Env, script: &Script, os: Os) -> Result<()> {
    for (name, value) in env {
        if script.may_evaluate(name) {
            let place = format!("the variable {name}");
            value
                .iter()
                .flat_map(Text::callers)
                .try_for_each(|caller| require_plain(caller, &place, os))?;
        }
    }
    Ok(())
}

fn render(line: &Text, holes: &[Hole], view: View) -> String {
    let mut text = String::new();
    let mut holes = holes.iter();
    for piece in &line.0 {
        match piece {
            Piece::Authored(authored) => text += authored.view(view),
            Piece::Caller(caller) => match holes.next() {
                Some(hole) if !caller.is_masked(view) => insert(&mut text, hole, caller.words()),
                _ => text += MASK,
            },
        }
    }
    text
}

fn insert(line: &mut String, hole: &Hole, words: &[String]) {
    let joined = [words.join(" ")];
    // Here `check_line` has let only plain characters through.
    let Some(quote) = hole.quote else { return *line += &joined[0] };
    let words = if hole.splits { words } else { &joined };
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-./:@+".contains(c);
    if let ([word], None, false) = (words, hole.follows, hole.is_crowded)
        && !word.is_empty()
        && word.chars().all(is_safe)
    {
        return *line += word;
    }
    match (hole.follows, quote) {
        // Outside quotes VS Code's shell would drop the backslash; a line break after it does too.
        (Some('\\'), Quote::Bare) => line.push('\n'),
        (Some('\\'), _) => line.push('\\'),
        (Some(_), _) => {
            line.pop();
            *line += r"\$";
        }
        (None, _) => {}
    }
    let quoted = words.iter().map(|word| single_quoted(word)).collect::<Vec<_>>().join(" ");
    match quote {
        Quote::Bare => *line += &quoted,
        Quote::Double => *line += &format!("\"{quoted}\""),
        // The author's own quote marks serve as the first and the last.
        Quote::Single => *line += quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default(),
    }
}

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
