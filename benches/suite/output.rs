//! Floods of output.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::client::Client;
use crate::harness::Scratch;
use crate::measure::{Contender, SCALE_COLUMNS, compare, header, peer, scale, time_command};

/// A build's chatter, in which about one line in fifty is `diagnostic`, with `#` for a number.
fn build_output(megabytes: usize, diagnostic: &str, is_coloured: bool) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let (green, plain) = if is_coloured { ("\x1b[32m\x1b[1m", "\x1b[0m") } else { ("", "") };
    let mut text = String::new();
    while text.len() < megabytes * 1_000_000 {
        let (part, file) = (random.u32(..400), random.u32(..90_000));
        let _ = match random.u32(..50) {
            0 => writeln!(text, "{}", diagnostic.replace('#', &file.to_string())),
            1..25 => writeln!(
                text,
                "[{:3}%] {green}Building C object part{part}/CMakeFiles/lib.dir/file{file}.c.o{plain}",
                part / 4
            ),
            _ => writeln!(
                text,
                "{green}cc{plain} -O2 -Wall -Werror=format -Iinclude -c part{part}/file{file}.c -o build/part{part}/file{file}.o"
            ),
        };
    }
    text
}

fn project(output: &str, matcher: &Value) -> Scratch {
    let options = json!({"mcp": {"tool": "build"}});
    let scratch = Scratch::new(
        json!([{"label": "build", "command": "cat", "args": ["output"], "problemMatcher": matcher, "options": options}]),
    );
    scratch.write("output", output);
    scratch
}

const GCC: &str = "src/file#.c:#:7: warning: unused variable 'count' [-Wunused-variable]";

pub fn against_peers() {
    header(&["Work", "taskrig", "Peers"]);
    for is_coloured in [false, true] {
        let scratch = &project(&build_output(100, GCC, is_coloured), &json!("$gcc"));
        scratch.write("justfile", "build:\n    @cat output\n");
        let pipe = || -> Contender {
            let copy = move || {
                let _ = std::fs::remove_file(scratch.path("copy"));
                time_command(scratch.program("sh").args(["-c", "cat output | cat >copy"]))
            };
            ("`cat f \\| cat > g`", Box::new(copy))
        };
        // As the pipe's copy is. Writing to memory that was just freed is much faster in a virtual machine.
        let clear_logs = || _ = std::fs::remove_dir_all(scratch.path(".mcp-tasks"));
        let mut ours = Client::start(&mut scratch.command(&["serve"]));
        let mut theirs = peer("just-mcp")
            .filter(|_| !is_coloured)
            .map(|path| Client::start(scratch.program(&path).arg("--stdio")));
        let call = || {
            clear_logs();
            ours.time("build", json!({}))
        };
        let mut contenders: Vec<Contender> = vec![("taskrig", Box::new(call)), pipe()];
        if let Some(theirs) = &mut theirs {
            contenders.push((
                "just-mcp",
                Box::new(|| theirs.time("run_recipe", json!({"recipe_name": "build"}))),
            ));
        }
        let what = if is_coloured {
            "The same in colour"
        } else {
            "100 MB of build output through `$gcc`, to the log"
        };
        compare(what, 9, contenders);
        if !is_coloured {
            let peer = theirs.map(|theirs| format!("just-mcp {:.0} MB", theirs.memory("VmHWM:")));
            println!(
                "| Peak memory in that run | {:.1} MB | {} |",
                ours.memory("VmHWM:"),
                peer.unwrap_or_default()
            );
            let cli = move || {
                clear_logs();
                time_command(&mut scratch.command(&["run", "build", "--json"]))
            };
            compare(
                "The same through `taskrig run --json`",
                9,
                vec![("taskrig", Box::new(cli)), pipe()],
            );
        }
    }
}

/// One of each set of patterns; the other names share one of these.
const DIAGNOSTICS: &[(&str, &str)] = &[
    ("$gcc", GCC),
    ("$swiftc", GCC),
    ("$rustc", "warning: unused variable: `count`\n  --> src/file#.rs:#:9"),
    ("$tsc", "src/file#.ts(#,5): error TS2322: Type 'string' is not assignable to type 'number'."),
    ("$gulp-tsc", "src/file#.ts(#,14): 2304 Cannot find name 'count'."),
    (
        "$eslint-compact",
        "/src/file#.js: line #, col 7, Warning - 'count' is never used. (no-unused-vars)",
    ),
    ("$eslint-stylish", "/src/file#.js\n  #:7  warning  'count' is never used  no-unused-vars"),
    ("$jshint", "/src/file#.js: line #, col 14, Missing semicolon. (W033)"),
    ("$jshint-stylish", "/src/file#.js\n  line #  col 14  Missing semicolon. (W033)"),
    ("$go", "pkg/file#.go:#:2: undefined: count"),
    ("$msCompile", "/src/File#.cs(#,13): warning CS0168: The variable 'count' is never used"),
    ("$lessCompile", "Unrecognised input in file /css/file#.less line no. #"),
    ("$lessc", "NameError: variable @main is undefined in /css/file#.less on line #, column 10:"),
    (
        "$node-sass",
        "  \"file\": \"/css/file#.scss\",\n  \"line\": #,\n  \"column\": 10,\n  \"message\": \"Undefined variable.\",",
    ),
    ("$nvcc", "kernel#.cu(#): warning: variable \"count\" was never used"),
    ("$esbuild", "▲ [WARNING] Duplicate key \"count\"\n\n    src/file#.ts:#:11:"),
    ("$ts-webpack", "[tsl] ERROR in /src/file#.ts(#,3)\n      TS2304: Cannot find name 'count'."),
    ("$ts-checker-webpack", "ERROR in ./src/file#.ts:#:3\nTS2304: Cannot find name 'count'."),
    (
        "$ts-checker-eslint-webpack",
        "WARNING in src/file#.ts:#:7\n@typescript-eslint/no-unused-vars: 'count' is never used.",
    ),
    (
        "$deno",
        "error: TS2304 [ERROR]: Cannot find name 'count'.\ncount;\n^\n    at file:///src/file#.ts:#:1",
    ),
    (
        "$dart-build_runner",
        "[SEVERE] json_serializable on lib/file#.dart:\n\nCould not generate code.",
    ),
];

pub fn each_matcher() {
    header(&SCALE_COLUMNS);
    let look_around =
        json!({"pattern": {"regexp": r"^(?!vendor/)(.*):(\d+):(?=\d)(\d+): (.*)$", "message": 4}});
    let named = DIAGNOSTICS
        .iter()
        .map(|(name, diagnostic)| (format!("`{name}`"), json!(name), *diagnostic));
    for (name, matcher, diagnostic) in
        named.chain([("a look-around pattern".into(), look_around, GCC)])
    {
        scale(&format!("n MB through {name}"), 10, 3, |n| {
            let scratch = project(&build_output(n, diagnostic, false), &matcher);
            let mut client = Client::start(&mut scratch.command(&["serve"]));
            assert!(
                client.call("build", json!({}))["problems"][0].is_object(),
                "{name} found nothing"
            );
            move || (client.time("build", json!({})), &scratch).0
        });
    }
}
