//! The library's shells, taught about labels: words with spaces, colons and quotes in them. A
//! label is the project's text, and must arrive on the command line as one word that runs nothing.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::Command;
use clap_complete::engine::complete;
use clap_complete::env::{Bash, Elvish, EnvCompleter, Fish, Powershell, Shells, Zsh};

pub const SHELLS: Shells = Shells(&[
    &Shell { base: &Bash, script: Some(BASH_SCRIPT), answer: for_bash },
    &Shell { base: &Zsh, script: None, answer: for_quoted_word },
    &Shell { base: &Fish, script: None, answer: for_quoted_word },
    &Shell { base: &Powershell, script: None, answer: for_powershell },
    &Elvish,
]);

/// The library's script passes the words as bash broke them, which is also at each `:`.
const BASH_SCRIPT: &str = r#"_taskrig() {
    local candidate
    COMPREPLY=()
    while IFS= read -r candidate; do
        COMPREPLY+=("$candidate")
    done < <(TASKRIG_COMPLETE=bash taskrig -- "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
    if [[ ${COMPREPLY[0]-} == *[/=] ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -F _taskrig taskrig
"#;

struct Shell {
    base: &'static (dyn EnvCompleter + Sync),
    script: Option<&'static str>,
    answer: fn(Question, &mut dyn Write) -> io::Result<()>,
}

struct Question<'a> {
    base: &'a dyn EnvCompleter,
    command: &'a mut Command,
    args: Vec<OsString>,
    folder: Option<&'a Path>,
}

impl EnvCompleter for Shell {
    fn name(&self) -> &'static str {
        self.base.name()
    }

    fn is(&self, name: &str) -> bool {
        self.base.is(name)
    }

    fn write_registration(
        &self,
        variable: &str,
        name: &str,
        program: &str,
        completer: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match self.script {
            Some(script) => out.write_all(script.as_bytes()),
            None => self.base.write_registration(variable, name, program, completer, out),
        }
    }

    fn write_complete(
        &self,
        command: &mut Command,
        args: Vec<OsString>,
        folder: Option<&Path>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        (self.answer)(Question { base: self.base, command, args, folder }, out)
    }
}

/// Bash gives the line up to the cursor and the end of it that it will replace, and inserts the
/// answer as it is.
fn for_bash(
    Question { command, args, folder, .. }: Question,
    out: &mut dyn Write,
) -> io::Result<()> {
    let [line, replaced] =
        [0, 1].map(|at| args.get(at).and_then(|arg| arg.to_str()).unwrap_or_default());
    let Some(((all, _), (kept, quote))) =
        words(line).zip(words(line.strip_suffix(replaced).unwrap_or(line)))
    else {
        return Ok(());
    };
    let (kept, index) = (kept.last().map_or("", String::as_str), all.len() - 1);
    let escape = |c: char| match (quote, c) {
        ("'", '\'') => r"'\''".to_owned(),
        ("\"", '!') => r#""\!""#.to_owned(),
        ("\"", '"' | '$' | '`' | '\\') => format!("\\{c}"),
        ("", _) if !is_plain(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    for candidate in complete(command, all.into_iter().map(Into::into).collect(), index, folder)? {
        if let Some(rest) = candidate.get_value().to_string_lossy().strip_prefix(kept) {
            writeln!(out, "{}", rest.chars().map(escape).collect::<String>())?;
        }
    }
    Ok(())
}

/// These shells quote the answer themselves, but give the last word as it was typed.
fn for_quoted_word(
    Question { base, command, mut args, folder }: Question,
    out: &mut dyn Write,
) -> io::Result<()> {
    if let Some(last) = args.last_mut()
        && let Some(word) = last.to_str().and_then(|typed| words(typed)?.0.pop())
    {
        *last = word.into();
    }
    base.write_complete(command, args, folder, out)
}

/// PowerShell inserts the answer as it is.
fn for_powershell(
    Question { command, args, folder, .. }: Question,
    out: &mut dyn Write,
) -> io::Result<()> {
    const SINGLE_QUOTES: &str = "'‘’‚‛";
    let double = |c| std::iter::repeat_n(c, 1 + usize::from(SINGLE_QUOTES.contains(c)));
    let index = args.len() - 1;
    for candidate in complete(command, args, index, folder)? {
        let value = candidate.get_value().to_string_lossy();
        if value.chars().all(is_plain) {
            writeln!(out, "{value}")?;
        } else {
            writeln!(out, "'{}'", value.chars().flat_map(double).collect::<String>())?;
        }
    }
    Ok(())
}

/// The words of the line that is being completed. Bash gives them in one argument.
pub fn typed_words() -> Vec<String> {
    let mut args = std::env::args_os().skip(2).map(|arg| arg.to_string_lossy().into_owned());
    let (first, _) = args.next().and_then(|line| words(&line)).unwrap_or_default();
    first.into_iter().chain(args).collect()
}

/// The words of an unfinished line, of which the last may be empty, and the quote that is open.
fn words(line: &str) -> Option<(Vec<String>, &'static str)> {
    ["", "\"", "'"].into_iter().find_map(|quote| {
        let mut words = shlex::split(&format!("{line}_{quote}"))?;
        words.last_mut()?.pop();
        Some((words, quote))
    })
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "_-./:=+".contains(c)
}
