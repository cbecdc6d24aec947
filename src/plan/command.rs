//! One task's command to the process that runs it.

use std::path::Path;

use path_clean::PathClean;

use super::literal::{self, program_name};
use super::shell::{Quotable, Quotes, Shell};
use super::text::{Text, View};
use super::variables::Expander;
use super::{Process, paths};
use crate::error::Result;
use crate::tasks_json::{Command, FileLocation, Kind, Matcher, Os, Word, read_env};

/// A command with its variables expanded, and nothing quoted yet.
pub struct Expanded {
    program: Quotable,
    args: Vec<Quotable>,
    /// The shell and its arguments, for a shell task.
    shell: Option<Vec<Text>>,
    cwd: Text,
    env: Vec<(String, Option<Text>)>,
}

pub fn expand(expander: &mut Expander, command: &Command) -> Result<Expanded> {
    let (settings, host) = (&expander.definition.scope.settings, expander.host);
    let mut word = |word: &Word| Ok((expander.expand(&word.text)?, word.quoting));
    let program = word(&command.program)?;
    let args = command.args.iter().map(word).collect::<Result<_>>()?;
    let cwd = expander.expand(command.options.cwd.as_deref().unwrap_or_default())?;

    let shell = (command.kind == Kind::Shell)
        .then(|| Shell::choose(&command.options, settings, host))
        .transpose()?;
    let terminal_env =
        settings.get(&format!("terminal.integrated.env.{}", host.os.key()))?.and_then(read_env);
    let mut env = Vec::new();
    for (name, value) in
        terminal_env.iter().flatten().chain(shell.iter().flat_map(|shell| &shell.env))
    {
        env.push((name.clone(), value.as_ref().map(|value| expander.expand_if_possible(value))));
    }
    for (name, value) in command.options.env.iter().flatten() {
        env.push((name.clone(), value.as_ref().map(|value| expander.expand(value)).transpose()?));
    }
    let shell = shell.map(|shell| {
        [shell.program].iter().chain(&shell.args).map(|arg| expander.expand(arg)).collect()
    });
    Ok(Expanded { program, args, shell: shell.transpose()?, cwd, env })
}

pub fn process(expander: &Expander, command: &Command, expanded: Expanded) -> Result<Process> {
    let Expanded { program, args, shell, cwd, env } = expanded;
    let host = expander.host;
    let joined = expander.definition.scope.folder.path.join(cwd.flatten(View::Real));
    let cwd = match cwd.callers().next() {
        Some(caller) => paths::inside(
            &joined,
            expander.folders(),
            &format!("the folder that `{}` leads to", caller.name),
        )?,
        None => joined.clean(),
    };
    let output =
        args.windows(2).find(|pair| command.makes_output_folder && pair[0].0.outline() == "-o");
    let output_folder = output
        .and_then(|pair| cwd.join(pair[1].0.flatten(View::Real)).parent().map(Path::to_owned));

    let (through_shell, mut verbatim_args) = (shell.is_some(), false);
    let (mut argv, shown) = match shell {
        Some(shell) => {
            let executable = shell[0].flatten(View::Real);
            verbatim_args = host.os == Os::Windows
                && !matches!(program_name(&executable).as_str(), "bash" | "zsh" | "sh");
            let quotes = Quotes::new(&executable, host.os, command.options.shell_quoting.as_ref());
            let line = quotes.line(&command.program.text, program, args);
            literal::through_shell(&shell, &line, &env, host.os)?
        }
        None => {
            let words: Vec<_> = [program].into_iter().chain(args).map(|(text, _)| text).collect();
            literal::directly(&words, &env, host.os)?
        }
    };
    let program = if argv.is_empty() { String::new() } else { argv.remove(0) };

    let private = host.private_variables().map(|name| (name.clone(), None));
    // A shell corrects a stale PWD; other programs believe it.
    let pwd = (host.os != Os::Windows)
        .then(|| ("PWD".to_owned(), Some(cwd.to_string_lossy().into_owned())));
    let own =
        env.into_iter().map(|(name, value)| (name, value.map(|value| value.flatten(View::Real))));
    let env = private.chain(pwd).chain(own).collect();
    Ok(Process {
        program,
        args: argv,
        verbatim_args,
        cwd,
        env,
        output_folder,
        through_shell,
        shown,
    })
}

pub fn matchers(expander: &mut Expander) -> Result<Vec<Matcher>> {
    let mut matchers = expander.definition.matchers.clone();
    let base = &expander.definition.scope.folder.path;
    for matcher in &mut matchers {
        let folders = match &mut matcher.location {
            FileLocation::Relative(folder) | FileLocation::AutoDetect(folder) => vec![folder],
            FileLocation::Search { include, exclude } => {
                include.iter_mut().chain(exclude).collect()
            }
            FileLocation::Absolute | FileLocation::NearTask => Vec::new(),
        };
        for folder in folders {
            *folder = base
                .join(expander.expand(folder)?.flatten(View::Real))
                .to_string_lossy()
                .into_owned();
        }
    }
    Ok(matchers)
}
