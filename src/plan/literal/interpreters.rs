//! Which programs read which of their arguments as code.

use super::builtins;
use super::line::{Code, Word, lists};

#[derive(Clone, Copy)]
enum Reads {
    /// All its arguments and its input, also as a subcommand of another program.
    Remotely,
    /// All its arguments. Its name is an everyday word, so it counts only as a command.
    Everything,
    /// Its arguments, and any variable that its rules name.
    Recipes,
    /// What follows `-c`; later arguments are the script's own.
    PosixScript,
    /// What follows one of these letters or words, up to the name of a script.
    Language(&'static str, &'static [&'static str]),
    /// What follows one of these letters or words, anywhere.
    Options(&'static str, &'static [&'static str]),
    /// Its first operand, or what follows `-e`.
    FirstOperand,
    /// What comes on its input.
    Input,
    /// All but what follows `-File`.
    PowerShell,
    /// All its arguments, if `-S` has it split one of them into the command.
    SplitString,
}

const POSIX_SHELLS: &str = "sh bash dash zsh ksh mksh ash";
const NESTED: &str = "a nested shell's script";
const COMMAND: &str = "a command for another program";

#[rustfmt::skip]
const PROGRAMS: &[(&str, Reads, &str)] = &[
    (POSIX_SHELLS, Reads::PosixScript, NESTED),
    ("ssh mosh plink autossh", Reads::Remotely, "a command for ssh"),
    ("cmd", Reads::Remotely, "a command for cmd"),
    ("pwsh powershell", Reads::PowerShell, "a PowerShell command"),
    ("alias unset read mapfile readarray getopts wait compgen complete bind fc", Reads::Everything, builtins::EVALUATING),
    ("watch parallel wsl adb tmux screen sg concurrently hyperfine sqlite scp just", Reads::Everything, COMMAND),
    ("xargs", Reads::Input, COMMAND),
    ("make gmake nmake mingw32-make", Reads::Recipes, "a recipe of make's"),
    ("python pypy py ipython", Reads::Language("c", &[]), "a Python program"),
    ("python pypy py", Reads::Options("", &["timeit"]), "a Python program"),
    ("node nodejs bun tsx ts-node", Reads::Language("ep", &["--eval", "--print"]), "a JavaScript program"),
    ("deno", Reads::Options("", &["eval", "--eval"]), "a JavaScript program"),
    ("perl ruby lua luajit julia rscript r osascript elixir groovy", Reads::Language("eE", &["--eval"]), "a script"),
    ("php", Reads::Language("rBRE", &[]), "a script"),
    ("fish csh tcsh nu xonsh elvish expect", Reads::Language("c", &["--command", "--commands"]), NESTED),
    ("awk gawk mawk nawk sed gsed", Reads::FirstOperand, "an awk or sed program"),
    ("su runuser flock script psql", Reads::Options("c", &["--command"]), COMMAND),
    ("mysql mariadb rsync", Reads::Options("e", &["--execute", "--rsh"]), COMMAND),
    ("npx git", Reads::Language("c", &["--call"]), COMMAND),
    ("npm", Reads::Options("", &["-c", "--call"]), COMMAND),
    ("git", Reads::Options("", &["-x", "--exec", "foreach", "--extcmd", "--upload-pack", "--tree-filter"]), COMMAND),
    ("nodemon nix-shell gdb lldb mongosh", Reads::Options("", &["--exec", "--run", "-ex", "--one-line", "--eval"]), COMMAND),
    ("env", Reads::SplitString, COMMAND),
];

/// Programs that run the rest of their arguments as a command, with their words that introduce it.
const WRAPPERS: &str = "sudo doas env nohup time timeout nice ionice setsid stdbuf command builtin exec xargs \
    npx bunx busybox uv poetry run xvfb-run cross-env coproc";
/// The same, where there is no telling at which argument the command starts.
const LOOSE_WRAPPERS: &str = "chroot docker podman kubectl find";

/// Programs that run none of their arguments, even if one is the name of a program.
const INERT: &str = "echo printf grep rg";

/// Variables that name a compiler, whose `-c` takes no code.
const COMPILER_VARIABLES: &str = "cc cxx gcc clang fc";

/// Variables whose content a shell runs.
const CODE_VARIABLES: &str = "BASH_ENV PROMPT_COMMAND PS0 PS1 PS2 PS4 RANDOM SRANDOM OPTIND HISTCMD SECONDS \
    GIT_SSH_COMMAND NODE_OPTIONS PERL5OPT MAKEFLAGS";

const SCRIPT_ENDINGS: &str = "py js mjs cjs ts rb pl php lua";

/// `/usr/bin/python3.11` and `Python.exe` give `python`. A batch file is run by `cmd`.
pub fn program_name(path: &str) -> String {
    let file = path.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    if file.ends_with(".bat") || file.ends_with(".cmd") {
        return "cmd".into();
    }
    file.trim_end_matches(".exe")
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .to_owned()
}

pub fn holds_code(variable: &str) -> bool {
    lists(CODE_VARIABLES, variable)
}

/// Whether a line added to `argv` is read by a shell whose quoting we know, and by nothing else.
pub fn takes_posix_line(argv: &[String]) -> bool {
    let is_shell = |arg: &String| lists(POSIX_SHELLS, &program_name(arg));
    let shell = if argv.first().is_some_and(|first| program_name(first) == "env") {
        &argv[1..]
    } else {
        argv
    };
    shell.first().is_some_and(is_shell) && shell.iter().any(|arg| has_letter(arg, "c"))
}

/// Whether `arg` starts with a cluster of short options, such as `-lc`, that has one of `letters`.
fn has_letter(arg: &str, letters: &str) -> bool {
    let cluster =
        arg.strip_prefix('-').unwrap_or_default().chars().take_while(char::is_ascii_alphanumeric);
    cluster.take(8).any(|c| letters.contains(c))
}

pub fn code_in(words: &[Word]) -> Vec<Code<'_>> {
    let mut code = Vec::new();
    let (mut is_command, mut is_loose) = (true, false);
    for (index, word) in words.iter().enumerate() {
        let args = &words[index + 1..];
        // `$MAKE` and `$PYTHON` say what they are.
        let name = program_name(
            word.variables.first().filter(|_| word.is_unknown()).unwrap_or(&word.text),
        );
        let follows_option = index > 0 && words[index - 1].is_option();
        // As an argument, `./cmd` or `tests/ssh` is a folder.
        let is_named = index == 0 || !word.text.contains('/') || word.text.contains("bin/");
        let as_command = (is_command || is_loose) && is_named;
        if as_command || word.holes.is_empty() {
            let as_subcommand = is_named
                && !follows_option
                && (name != "cmd" || args.first().is_some_and(|arg| arg.text.starts_with('/')));
            let mut known = PROGRAMS.iter().filter(|(names, ..)| lists(names, &name)).peekable();
            // `$X`, `/bin/$X` and `/bin/?sh` could be any program.
            let is_open = word.is_unknown()
                || word.is_dynamic && name.is_empty()
                || name.contains(['*', '?', '[']) && name.contains(char::is_alphabetic);
            if known.peek().is_none() && is_command && is_open && !lists(COMPILER_VARIABLES, &name)
            {
                code.extend(code_of(Reads::Language("ce", &[]), args, "a script"));
            }
            for &(_, reads, place) in known {
                let applies = match reads {
                    Reads::Everything | Reads::Recipes | Reads::Input => as_command,
                    Reads::Remotely | Reads::PowerShell => as_command || as_subcommand,
                    _ => is_named || is_command,
                };
                code.extend(applies.then(|| code_of(reads, args, place)).into_iter().flatten());
            }
        }
        if is_command && is_named {
            code.extend(builtins::code_in(&word.text, args));
        }
        if index == 0 && lists(INERT, &word.text) {
            break;
        }
        is_loose |= is_command && lists(LOOSE_WRAPPERS, &name);
        let is_prelude = word.is_option()
            || follows_option
            || word.text.contains('=')
            || word.text.starts_with(|c: char| c.is_ascii_digit());
        // `$SUDO` may be a wrapper, or nothing at all.
        let may_wrap = word.is_unknown() && !lists(COMPILER_VARIABLES, &name);
        is_command &= may_wrap || lists(WRAPPERS, &name) || index > 0 && is_prelude;
    }
    code
}

fn code_of<'a>(reads: Reads, args: &'a [Word], place: &'static str) -> Vec<Code<'a>> {
    let all = |words: &'a [Word]| words.iter().map(move |word| Code::Word(word, place));
    match reads {
        Reads::Remotely => all(args).chain([Code::Input]).collect(),
        Reads::Input => vec![Code::Input],
        Reads::Everything => all(args).collect(),
        Reads::Recipes => all(args).chain([Code::Environment]).collect(),
        Reads::PowerShell => {
            match args.iter().position(|arg| arg.text.eq_ignore_ascii_case("-File")) {
                Some(file) => all(&args[..file]).collect(),
                None => all(args).chain([Code::Input]).collect(),
            }
        }
        Reads::SplitString => {
            let own = code_of(Reads::Language("S", &["--split-string"]), args, place);
            let splits = own.iter().any(|code| matches!(code, Code::Word(..)));
            all(if splits { args } else { &[] }).collect()
        }
        Reads::PosixScript => {
            let is_option = |arg: &Word| arg.text.starts_with(['-', '+']);
            let takes_value = |arg: &Word| {
                is_option(arg) && (arg.text.ends_with(['o', 'O']) || arg.text.ends_with("file"))
            };
            let operand = (0..args.len())
                .find(|&i| !(is_option(&args[i]) || i > 0 && takes_value(&args[i - 1])));
            let has = |letter| {
                args[..operand.unwrap_or(args.len())]
                    .iter()
                    .any(|arg| has_letter(&arg.text, letter))
            };
            match operand {
                Some(script) if has("c") => {
                    vec![Code::Script(&args[script], &args[script + 1..], place)]
                }
                // `bash $FLAGS ...` may hide a `-c`, and `bash <(...)` runs what it prints.
                Some(script) if args[script].is_unknown() => all(args).collect(),
                Some(script) if !has("s") && !args[script].is_standard_input() => Vec::new(),
                _ => vec![Code::Input],
            }
        }
        Reads::Language(letters, options) => {
            let is_script = |arg: &Word| {
                arg.holes.is_empty()
                    && arg
                        .text
                        .rsplit_once('.')
                        .is_some_and(|(_, ending)| lists(SCRIPT_ENDINGS, ending))
            };
            // After an option, a word may be its value.
            let is_operand = |i: usize| match i
                .checked_sub(1)
                .map(|before| &args[before])
                .filter(|before| before.is_option())
            {
                _ if args[i].is_option() => args[i].text == "-",
                Some(option) => {
                    option.text == "-m"
                        || is_script(&args[i])
                            && !matches!(
                                &*option.text,
                                "-r" | "--require" | "--import" | "--loader"
                            )
                }
                None => true,
            };
            let script = (0..args.len()).find(|&i| is_operand(i));
            let mut code = all_after(
                letters,
                options,
                &args[..script.map_or(args.len(), |script| script + 1)],
                place,
            );
            let reads_input = script.is_none_or(|script| args[script].is_standard_input());
            code.extend((code.is_empty() && reads_input).then_some(Code::Input));
            code
        }
        Reads::Options(letters, options) => all_after(letters, options, args, place),
        Reads::FirstOperand => {
            let mut code = all_after("e", &["--expression", "--source"], args, place);
            let is_value = |i: usize| {
                i > 0
                    && matches!(
                        &*args[i - 1].text,
                        "-v" | "-F" | "-W" | "-l" | "--assign" | "--field-separator"
                    )
            };
            // BSD's `sed -i ''` has an empty one before the program.
            let is_blank =
                |arg: &Word| arg.text.is_empty() && arg.holes.is_empty() && !arg.is_dynamic;
            let operand = (0..args.len())
                .find(|&i| !args[i].is_option() && !is_value(i) && !is_blank(&args[i]));
            if code.is_empty() && !args.iter().any(|arg| arg.text == "-f") {
                code.extend(operand.map(|i| Code::Word(&args[i], place)));
            }
            code
        }
    }
}

/// The values of the given options, whether attached or in the next argument.
fn all_after<'a>(
    letters: &str,
    options: &[&str],
    args: &'a [Word],
    place: &'static str,
) -> Vec<Code<'a>> {
    let mut code = Vec::new();
    for (index, arg) in args.iter().enumerate() {
        let text = arg.text.as_str();
        if has_letter(text, letters)
            || options.contains(&text.split('=').next().unwrap_or_default())
        {
            let is_attached = text.contains(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            let value =
                args[index + 1..].iter().find(|next| !next.holes.is_empty() || !next.is_option());
            code.extend([arg].into_iter().chain(value.filter(|_| !is_attached)));
        }
    }
    code.into_iter().map(|word| Code::Word(word, place)).collect()
}
