//! Which programs read which of their arguments as code.

/// An argument as the program would get it, as far as that can be known.
#[derive(Clone, Debug, Default)]
pub struct Word {
    /// Without what the shell would expand.
    pub text: String,
    /// The caller's values in it.
    pub holes: Vec<usize>,
    pub is_dynamic: bool,
    pub has_variable: bool,
}

impl Word {
    pub fn absorb(&mut self, other: &Word) {
        self.holes.extend(&other.holes);
        self.holes.sort_unstable();
        self.holes.dedup();
        self.has_variable |= other.has_variable;
    }
}

#[derive(Clone, Copy)]
enum Reads {
    /// All its arguments, wherever on the line its name stands.
    Everything,
    /// All its arguments, but its name is an everyday word: it counts only as a command.
    EverythingAsCommand,
    /// What follows `-c`; later arguments are the script's own.
    PosixScript,
    /// What follows one of these letters or words, up to the name of a script.
    Language(&'static str, &'static [&'static str]),
    /// What follows one of these letters or words, anywhere.
    Options(&'static str, &'static [&'static str]),
    /// Its first operand, or what follows `-e`.
    FirstOperand,
    /// All but what follows `-File`.
    PowerShell,
}

const POSIX_SHELLS: &str = "sh bash dash zsh ksh mksh ash";

#[rustfmt::skip]
const PROGRAMS: &[(&str, Reads, &str)] = &[
    (POSIX_SHELLS, Reads::PosixScript, "a nested shell's script"),
    ("ssh mosh plink autossh", Reads::Everything, "a command for ssh"),
    ("cmd", Reads::Everything, "a command for cmd"),
    ("pwsh powershell", Reads::PowerShell, "a PowerShell command"),
    ("eval trap alias let declare typeset local readonly unset read mapfile readarray getopts wait compgen complete bind fc",
        Reads::EverythingAsCommand, "a shell builtin that evaluates it"),
    ("watch parallel wsl adb tmux screen sg concurrently hyperfine sqlite scp", Reads::EverythingAsCommand, "a command for another program"),
    ("make gmake nmake mingw32-make just", Reads::EverythingAsCommand, "a recipe"),
    ("python pypy py ipython", Reads::Language("c", &[]), "a Python program"),
    ("node nodejs bun tsx ts-node", Reads::Language("ep", &["--eval", "--print"]), "a JavaScript program"),
    ("deno", Reads::Options("", &["eval", "--eval"]), "a JavaScript program"),
    ("perl ruby lua luajit julia rscript r osascript elixir groovy", Reads::Language("eE", &["--eval"]), "a script"),
    ("php", Reads::Language("rBRE", &[]), "a script"),
    ("fish csh tcsh nu xonsh elvish expect", Reads::Language("c", &["--command", "--commands"]), "a nested shell's script"),
    ("awk gawk mawk nawk sed gsed", Reads::FirstOperand, "an awk or sed program"),
    ("su runuser flock script npx psql", Reads::Options("c", &["--command", "--call"]), "a command for another program"),
    ("mysql mariadb rsync", Reads::Options("e", &["--execute", "--rsh"]), "a command for another program"),
    ("npm nodemon nix-shell gdb lldb mongosh", Reads::Options("", &["--call", "--exec", "--run", "-ex", "--one-line", "--eval"]), "a command for another program"),
    ("env", Reads::Language("S", &["--split-string"]), "a command for another program"),
];

/// Programs that run the rest of their arguments as a command.
const WRAPPERS: &str = "sudo doas env nohup time timeout nice ionice setsid stdbuf command builtin exec xargs \
    npx bunx busybox chroot docker podman kubectl uv poetry xvfb-run cross-env find coproc";

/// Variables whose content a shell runs.
const CODE_VARIABLES: &str = "BASH_ENV ENV PROMPT_COMMAND PS0 PS1 PS2 PS4 RANDOM SRANDOM OPTIND HISTCMD SECONDS \
    GIT_SSH_COMMAND NODE_OPTIONS PERL5OPT MAKEFLAGS";

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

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

/// Whether `arg` is a cluster of short options, such as `-lc`, with one of `letters`.
fn has_letter(arg: &str, letters: &str) -> bool {
    arg.strip_prefix('-').is_some_and(|cluster| {
        cluster.len() <= 6
            && cluster.chars().all(|c| c.is_ascii_alphanumeric())
            && cluster.contains(|c| letters.contains(c))
    })
}

/// Part of a command that is read as code.
pub enum Code<'a> {
    Word(&'a Word, &'static str),
    /// A POSIX script, and the arguments that it gets.
    Script(&'a Word, &'a [Word], &'static str),
    Input,
}

pub fn code_in(words: &[Word]) -> Vec<Code<'_>> {
    let mut code = Vec::new();
    let mut is_wrapped = false;
    for (index, word) in words.iter().enumerate() {
        let (name, args) = (program_name(&word.text), &words[index + 1..]);
        let is_command = index == 0 || is_wrapped;
        is_wrapped |= is_command && lists(WRAPPERS, &name);
        if !is_command && !word.holes.is_empty() {
            continue;
        }
        let known = PROGRAMS
            .iter()
            .find(|(names, ..)| lists(names, &name))
            .map(|&(_, reads, place)| (reads, place));
        // `$PYTHON -c ...`: there is no telling what it is.
        let unknown = (is_command && word.is_dynamic && name.is_empty())
            .then_some((Reads::Language("ce", &[]), "a script"));
        if let Some((reads, place)) = known.or(unknown) {
            code.extend(code_of(reads, args, place, is_command));
        }
        if is_command {
            code.extend(code_of_builtin(&name, args));
        }
    }
    code
}

fn code_of<'a>(
    reads: Reads,
    args: &'a [Word],
    place: &'static str,
    is_command: bool,
) -> Vec<Code<'a>> {
    let all =
        |words: &'a [Word]| words.iter().map(|word| Code::Word(word, place)).collect::<Vec<_>>();
    let with_input = |mut code: Vec<Code<'a>>| {
        code.push(Code::Input);
        code
    };
    match reads {
        Reads::Everything => with_input(all(args)),
        Reads::EverythingAsCommand if is_command => all(args),
        Reads::EverythingAsCommand => Vec::new(),
        Reads::PowerShell => {
            match args.iter().position(|arg| arg.text.eq_ignore_ascii_case("-File")) {
                Some(file) => all(&args[..file]),
                None => with_input(all(args)),
            }
        }
        Reads::PosixScript => {
            let takes_value =
                |arg: &Word| arg.text.ends_with(['o', 'O']) || arg.text.ends_with("file");
            let is_option = |arg: &Word| arg.text.starts_with(['-', '+']);
            let operand = (0..args.len()).find(|&i| {
                !(is_option(&args[i])
                    || i > 0 && is_option(&args[i - 1]) && takes_value(&args[i - 1]))
            });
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
                Some(script) if args[script].is_dynamic && args[script].text.is_empty() => {
                    all(args)
                }
                Some(script) if !has("s") && args[script].text != "/dev/stdin" => Vec::new(),
                _ => vec![Code::Input],
            }
        }
        Reads::Language(letters, options) => {
            let is_flag = |i: usize| args[i].text.starts_with('-') && args[i].text != "-m";
            let is_operand = |i: usize| {
                !args[i].text.starts_with('-')
                    && (i == 0 || !is_flag(i - 1) || args[i].text.ends_with(".py"))
            };
            let script = (0..args.len()).find(|&i| is_operand(i));
            let code = all_after(
                letters,
                options,
                &args[..script.map_or(args.len(), |script| script + 1)],
                place,
            );
            if code.is_empty() && script.is_none() { with_input(code) } else { code }
        }
        Reads::Options(letters, options) => all_after(letters, options, args, place),
        Reads::FirstOperand => {
            let mut code = all_after("e", &["--expression", "--source"], args, place);
            let is_value =
                |i: usize| i > 0 && matches!(&*args[i - 1].text, "-v" | "-F" | "-f" | "-e");
            let operand = (0..args.len()).find(|&i| {
                !args[i].text.starts_with('-')
                    && !is_value(i)
                    && (args[i].is_dynamic || !args[i].holes.is_empty() || !args[i].text.is_empty())
            });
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
        if has_letter(text, letters) || options.contains(&text) {
            let value = args[index + 1..]
                .iter()
                .find(|next| !next.holes.is_empty() || !next.text.starts_with('-'));
            code.extend([arg].into_iter().chain(value));
        } else if text
            .strip_prefix('-')
            .is_some_and(|rest| rest.starts_with(|c| letters.contains(c)))
            || text.split_once('=').is_some_and(|(option, _)| options.contains(&option))
        {
            code.push(arg);
        }
    }
    code.into_iter().map(|word| Code::Word(word, place)).collect()
}

/// Shell builtins that evaluate only some of their arguments.
fn code_of_builtin<'a>(name: &str, args: &'a [Word]) -> Vec<Code<'a>> {
    let has = |options: &[&str]| args.iter().any(|arg| options.contains(&&*arg.text));
    let words: Vec<_> = match name {
        "xargs" => return vec![Code::Input],
        // The name of `.` is lost with the version numbers.
        "source" | "" => {
            let file = args.first().filter(|file| {
                file.is_dynamic && file.text.is_empty() || file.text == "/dev/stdin"
            });
            return file
                .into_iter()
                .flat_map(|file| [Code::Word(file, "a nested shell's script"), Code::Input])
                .collect();
        }
        "printf" => args
            .iter()
            .take(if has(&["-v"]) { args.len() } else { 1 + usize::from(has(&["--"])) })
            .collect(),
        "[[" if has(&["-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v", "=~"]) => {
            args.iter().collect()
        }
        "[" | "test" if has(&["-v"]) => args.iter().collect(),
        "export" => {
            let is_name = |name: &str| {
                name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !holds_code(name)
            };
            args.iter()
                .filter(|arg| !arg.text.split_once('=').is_some_and(|(name, _)| is_name(name)))
                .collect()
        }
        _ => Vec::new(),
    };
    words.into_iter().map(|word| Code::Word(word, "a shell builtin that evaluates it")).collect()
}
