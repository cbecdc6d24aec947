//! The matchers that a task can name, each written from its program's output format.

use super::{Background, FileLocation, Groups, LinePattern, Matcher};

#[derive(Clone, Copy)]
enum Paths {
    Workspace,
    Absolute,
    NearTask,
}

/// A pattern for each line, with one letter for each of its groups: `f`ile, `l`ine, `c`olumn,
/// `p`osition (`line,column`), `s`everity, `k` for the code, `m`essage. A final `+` loops, and `?`
/// says that the problem is with a whole file.
type Lines = &'static [(&'static str, &'static str)];

/// When a watcher begins a cycle, and when it ends one. All are busy from the start.
type Watch = Option<(&'static str, &'static str)>;

const TSC: Lines =
    &[(r"^(\S.*)[(:](\d+)[,:](\d+)(?:\):| -) +(error|warning|info) +TS(\d+) *: *(.*)$", "flcskm")];
const GULP_TSC: Lines = &[(r"^(\S.*)\((\d+(?:,\d+)*)\): +(\d+) +(.*)$", "fpkm")];
const ESLINT_COMPACT: Lines = &[(
    r"^(.+): line (\d+), col (\d+), (Error|Warning|Info) - (.+?)(?: \(([^\s()]+)\))?$",
    "flcsmk",
)];
const ESLINT_STYLISH: Lines = &[
    (r"^((?:[A-Za-z]:)?[./\\].*)$", "f"),
    (r"^\s+(\d+):(\d+)\s+(error|warning|info)\s+(.+?)(?:\s{2,}(.*))?$", "lcsmk+"),
];
const JSHINT: Lines = &[(r"^(.+): +line (\d+), col (\d+), (.+?)(?: \(([A-Z])(\d+)\))?$", "flcmsk")];
const JSHINT_STYLISH: Lines = &[
    (r"^(\S.*)$", "f"),
    (r"^\s+line\s+(\d+)\s+col\s+(\d+)\s+(.+?)(?:\s+\(([A-Z])(\d+)\))?$", "lcmsk+"),
];
const GO: Lines = &[(r"^(?:[^:]*: )?((?:[A-Za-z]:)?[^:]*):(\d+)(?::(\d+))?: (.*)$", "flcm")];
const MS_COMPILE: Lines = &[(
    r"^\s*(?:\d+>)?(\S.*?)(?:\((\d+(?:,\d+)*)\))? *: +(?:\S+ +)?(error|warning|info)(?: +(\w*\d+))? *: *(.*)$",
    "fpskm",
)];
const LESS_COMPILE: Lines = &[(r"^\s*(.+) in file (.+) line no\. (\d+)$", "mfl")];
const LESSC: Lines = &[(r"^(.+) in (.+) on line (\d+), column (\d+)", "mflc")];
const NODE_SASS: Lines = &[
    (r#"^\s*"file": "(.*)",$"#, "f"),
    (r#"^\s*"line": (\d+),$"#, "l"),
    (r#"^\s*"column": (\d+),$"#, "c"),
    (r#"^\s*"message": "(.*)",$"#, "m"),
];
const NVCC: Lines = &[(r"^(.+)\((\d+)\): +(warning|error)(?: #([\w-]+))?: +(.*)$", "flskm")];
const GCC: Lines = &[(r"^(\S.*?):(\d+):(?:(\d+):?)? +(?:fatal )?(warning|error): +(.*)$", "flcsm")];
const SWIFTC: Lines =
    &[(r"^(\S.*?):(\d+):(?:(\d+):)? +(?:fatal )?(warning|error|note): +(.*)$", "flcsm")];
const RUSTC: Lines = &[
    (r"^(warning|error)(?:\[([^\]]+)\])?: (.*)$", "skm"),
    (r"^\s*--> (.+):(\d+):(\d+)\s*$", "flc"),
];
const ESBUILD: Lines =
    &[(r"^(?:✘|▲|X) \[(ERROR|WARNING)\] (.*)$", "sm"), (r"^\s+(\S.*):(\d+):(\d+):$", "flc")];
const TS_LOADER: Lines =
    &[(r"\[tsl\] (ERROR|WARNING) in (.+)\((\d+),(\d+)\)", "sflc"), (r"^\s*TS(\d+): *(.*)$", "km")];
const CHECKER_PLACE: (&str, &str) =
    (r"^(ERROR|WARNING) in (.+?)[:( ](\d+)[:,](\d+)(?:-\d+)?\)?:?$", "sflc");
const TS_CHECKER: Lines = &[CHECKER_PLACE, (r"^\s*TS(\d+): *(.*)$", "km")];
const ESLINT_CHECKER: Lines = &[CHECKER_PLACE, (r"^\s*([@a-z][\w@/-]*): +(.*)$", "km")];
const DENO: Lines = &[
    (r"^(?:error: )?(?:(TS\d+) )?\[(ERROR|WARN)\]: (.*)$", "ksm"),
    (r"^\s+at file://(.+):(\d+):(\d+)$", "flc"),
];
const BUILD_RUNNER: Lines = &[(r"^\[SEVERE\] .+ on ([^\s:]+):\s*$", "f?"), (r"^(\S.*)$", "m")];

const TSC_WATCH: Watch = Some((
    r"(?:Starting compilation in watch mode|File change detected\. Starting incremental compilation)\.\.\.",
    r"(?:Found \d+ errors?|Compilation complete)\. Watching for file changes\.",
));
const TSGO_WATCH: Watch = Some((r"^build starting at ", r"^build finished in "));
const CARGO_WATCH: Watch = Some((r"^\[Running\b", r"^\[Finished running\b"));
const ESBUILD_WATCH: Watch = Some((r"\[watch\] build started", r"\[watch\] build finished"));
const WEBPACK_WATCH: Watch = Some((
    r"[Cc]ompiling|[Cc]ompil(?:ation|er) .*starting",
    r"[Cc]ompiled (?:.* )?(?:successfully|with .*(?:error|warning))|[Cc]ompil(?:ation|er) .*finished",
));
const FUNC_WATCH: Watch = Some((
    r"Job host stopped|signaling restart",
    r"Worker process started and initialized|Host lock lease acquired by instance ID",
));
const BUILD_RUNNER_WATCH: Watch = Some((
    r"Starting [Bb]uild",
    r"(?:Succeeded|Failed) after|(?:Built|Failed to build) with build_runner",
));

#[rustfmt::skip]
const MATCHERS: &[(&str, Lines, Paths, Watch)] = &[
    ("$tsc",                             TSC,            Paths::Workspace, None),
    ("$tsc-watch",                       TSC,            Paths::Workspace, TSC_WATCH),
    ("$tsgo-watch",                      TSC,            Paths::Workspace, TSGO_WATCH),
    ("$gulp-tsc",                        GULP_TSC,       Paths::Workspace, None),
    ("$eslint-compact",                  ESLINT_COMPACT, Paths::Absolute,  None),
    ("$eslint-stylish",                  ESLINT_STYLISH, Paths::Absolute,  None),
    ("$jshint",                          JSHINT,         Paths::Absolute,  None),
    ("$jshint-stylish",                  JSHINT_STYLISH, Paths::Absolute,  None),
    ("$go",                              GO,             Paths::Workspace, None),
    ("$msCompile",                       MS_COMPILE,     Paths::Absolute,  None),
    ("$lessCompile",                     LESS_COMPILE,   Paths::Absolute,  None),
    ("$lessc",                           LESSC,          Paths::Absolute,  None),
    ("$node-sass",                       NODE_SASS,      Paths::Absolute,  None),
    ("$nvcc",                            NVCC,           Paths::Workspace, None),
    ("$gcc",                             GCC,            Paths::NearTask,  None),
    ("$swiftc",                          SWIFTC,         Paths::NearTask,  None),
    ("$rustc",                           RUSTC,          Paths::NearTask,  None),
    ("$rustc-watch",                     RUSTC,          Paths::NearTask,  CARGO_WATCH),
    ("$esbuild",                         ESBUILD,        Paths::NearTask,  None),
    ("$esbuild-watch",                   ESBUILD,        Paths::NearTask,  ESBUILD_WATCH),
    ("$ts-webpack",                      TS_LOADER,      Paths::NearTask,  None),
    ("$ts-webpack-watch",                TS_LOADER,      Paths::NearTask,  WEBPACK_WATCH),
    ("$ts-checker-webpack",              TS_CHECKER,     Paths::NearTask,  None),
    ("$ts-checker-webpack-watch",        TS_CHECKER,     Paths::NearTask,  WEBPACK_WATCH),
    ("$ts-checker-eslint-webpack",       ESLINT_CHECKER, Paths::NearTask,  None),
    ("$ts-checker-eslint-webpack-watch", ESLINT_CHECKER, Paths::NearTask,  WEBPACK_WATCH),
    ("$deno",                            DENO,           Paths::Absolute,  None),
    ("$dart-build_runner",               BUILD_RUNNER,   Paths::NearTask,  BUILD_RUNNER_WATCH),
    ("$func-watch",                      &[],            Paths::Absolute,  FUNC_WATCH),
    ("$func-node-watch",                 &[],            Paths::Absolute,  FUNC_WATCH),
    ("$func-python-watch",               &[],            Paths::Absolute,  FUNC_WATCH),
    ("$func-dotnet-watch",               &[],            Paths::Absolute,  FUNC_WATCH),
    ("$func-java-watch",                 &[],            Paths::Absolute,  FUNC_WATCH),
    ("$func-powershell-watch",           &[],            Paths::Absolute,  FUNC_WATCH),
];

/// Names that stand only for a `pattern`. All three compilers print as MSBuild does.
pub fn find_pattern(name: &str) -> Option<Matcher> {
    matches!(name, "$cpp" | "$csc" | "$vb").then(|| find("$msCompile"))?
}

pub fn find(name: &str) -> Option<Matcher> {
    let &(_, lines, paths, watch) = MATCHERS.iter().find(|row| row.0 == name)?;
    // How many other lines may stand before the last: these programs put a blank line, more of
    // the message or an excerpt of the source there.
    let gap = if [ESBUILD, DENO, BUILD_RUNNER].contains(&lines) { 8 } else { 0 };
    Some(Matcher {
        patterns: lines
            .iter()
            .map(|&(regexp, letters)| LinePattern {
                regexp: regexp.into(),
                groups: groups(letters),
            })
            .collect(),
        loops: lines.last().is_some_and(|(_, letters)| letters.ends_with('+')),
        gap,
        location: match paths {
            Paths::Workspace => FileLocation::default(),
            Paths::Absolute => FileLocation::Absolute,
            Paths::NearTask => FileLocation::NearTask,
        },
        background: watch.map(|(begins, ends)| Background {
            active_on_start: true,
            begins: begins.into(),
            ends: ends.into(),
        }),
        ..Matcher::default()
    })
}

fn groups(letters: &str) -> Groups {
    let group = |letter| letters.find(letter).map(|index| index + 1);
    Groups {
        file: group('f'),
        location: group('p'),
        line: group('l'),
        column: group('c'),
        severity: group('s'),
        code: group('k'),
        message: group('m'),
        whole_file: letters.ends_with('?'),
    }
}
