//! Rewrites a JavaScript pattern (no `u` flag, so with all the syntax that browsers forgive) in
//! the syntax of the Rust engines. Groups keep their numbers.

use std::iter::Peekable;
use std::str::Chars;

const DIGIT: &str = "0-9";
const WORD: &str = "0-9A-Za-z_";
const SPACE: &str =
    r"\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";
const ANY: &str = "(?s:.)";
/// Also makes a branch beside it a thing that the backtracking engine will repeat.
const NOTHING: &str = r"[^\x00-\x{10ffff}]";
const MAX_NESTING: usize = 50;

pub struct Translated {
    /// Has no look-around and no back-reference, and matches all that the pattern matches.
    pub loose: String,
    /// `None` if `loose` is exact.
    pub exact: Option<String>,
}

pub fn translate(source: &str) -> Result<Translated, String> {
    // What `\1` and `\k` mean depends on the groups, later ones too, so a first pass finds those.
    let groups = Translator::run(source, &[])?.groups;
    let done = Translator::run(source, &groups)?;
    Ok(Translated { loose: done.loose, exact: done.needs_exact.then_some(done.exact) })
}

enum Atom {
    Char(u32),
    /// The inside of a class, and whether it is negated.
    Set(&'static str, bool),
}

struct Translator<'a> {
    rest: Peekable<Chars<'a>>,
    all_groups: &'a [Option<String>],
    /// The names of the capture groups so far.
    groups: Vec<Option<String>>,
    /// For each open group: its number if it captures, and whether it is a look-around.
    open: Vec<(Option<usize>, bool)>,
    can_repeat: bool,
    loose: String,
    exact: String,
    needs_exact: bool,
}

impl<'a> Translator<'a> {
    fn run(source: &'a str, all_groups: &'a [Option<String>]) -> Result<Self, String> {
        let mut this = Self {
            rest: source.chars().peekable(),
            all_groups,
            groups: Vec::new(),
            open: Vec::new(),
            can_repeat: false,
            loose: String::new(),
            exact: String::new(),
            needs_exact: false,
        };
        while let Some(c) = this.rest.next() {
            this.can_repeat = this.term(c)?;
        }
        if this.open.is_empty() { Ok(this) } else { Err("a group is not closed".into()) }
    }

    /// Translates what starts with `c`, and says whether a quantifier may follow.
    fn term(&mut self, c: char) -> Result<bool, String> {
        match c {
            '^' | '$' | '|' => {
                self.emit(c.encode_utf8(&mut [0; 4]));
                return Ok(false);
            }
            '*' | '+' | '?' => return self.quantifier(c.to_string()),
            '{' => match self.bounds() {
                Some(bounds) => return self.quantifier(bounds),
                None => self.emit(r"\{"),
            },
            '(' => return self.open_group().map(|()| false),
            ')' => {
                let is_look_around = self.open.last().ok_or("a `)` closes no group")?.1;
                if self.exact.ends_with("(?:") {
                    self.emit_apart("", &format!("|{NOTHING}"));
                }
                self.emit(")");
                self.open.pop();
                if is_look_around {
                    self.emit_apart("(?:)", &format!("|{NOTHING})"));
                }
            }
            '.' => self.emit(r"[^\n\r\x{2028}\x{2029}]"),
            '[' => {
                let class = self.class()?;
                self.emit(&class);
            }
            '\\' => return self.escape(),
            c => self.emit(&literal(c as u32)),
        }
        Ok(true)
    }

    fn emit(&mut self, text: &str) {
        self.emit_apart(text, text);
    }

    fn emit_apart(&mut self, loose: &str, exact: &str) {
        self.exact.push_str(exact);
        if !self.open.iter().any(|(_, is_look_around)| *is_look_around) {
            self.loose.push_str(loose);
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        let mut ahead = self.rest.clone();
        let found = text.chars().all(|c| ahead.next() == Some(c));
        if found {
            self.rest = ahead;
        }
        found
    }

    /// The text up to `end`, which is passed; or `None`, with nothing passed.
    fn until(&mut self, end: char, allowed: impl Fn(char) -> bool) -> Option<String> {
        let text: String = self.rest.clone().take_while(|&c| c != end && allowed(c)).collect();
        self.eat(&format!("{text}{end}")).then_some(text)
    }

    fn bounds(&mut self) -> Option<String> {
        let before = self.rest.clone();
        let inside = self.until('}', |c| c.is_ascii_digit() || c == ',')?;
        if inside.starts_with(|c: char| c.is_ascii_digit()) && inside.matches(',').count() <= 1 {
            return Some(format!("{{{inside}}}"));
        }
        self.rest = before;
        None
    }

    fn quantifier(&mut self, mut text: String) -> Result<bool, String> {
        if !self.can_repeat {
            return Err(format!("`{text}` has nothing to repeat"));
        }
        if self.eat("?") {
            text.push('?');
        }
        self.emit(&text);
        Ok(false)
    }

    fn open_group(&mut self) -> Result<(), String> {
        if self.open.len() == MAX_NESTING {
            return Err(format!("groups are nested more than {MAX_NESTING} deep"));
        }
        if let Some(kind) = ["?=", "?!", "?<=", "?<!"].into_iter().find(|kind| self.eat(kind)) {
            self.needs_exact = true;
            self.open.push((None, true));
            self.emit(&format!("(?:({kind}"));
        } else if let Some(kind) = ["?:", "?i:", "?-i:"].into_iter().find(|kind| self.eat(kind)) {
            self.open.push((None, false));
            self.emit(&format!("({kind}"));
        } else {
            let name = if self.eat("?<") {
                Some(self.group_name().ok_or("a group's name is not valid")?)
            } else {
                None
            };
            self.groups.push(name);
            self.open.push((Some(self.groups.len()), false));
            self.emit("(");
        }
        Ok(())
    }

    fn group_name(&mut self) -> Option<String> {
        self.until('>', |c| c.is_alphanumeric() || c == '_' || c == '$')
            .filter(|name| !name.is_empty())
    }

    fn escape(&mut self) -> Result<bool, String> {
        // Rust's `\b` knows all scripts, and the backtracking engine has no ASCII one.
        let (w, before, after) = (format!("[{WORD}]"), ["(?<=", "(?<!"], ["(?!", "(?="]);
        for (letter, turn) in [("b", 0), ("B", 1)] {
            if self.eat(letter) {
                let side =
                    |index: usize| format!("{}{w}){}{w})", before[index], after[index ^ turn]);
                self.emit_apart(
                    &format!(r"(?-u:\{letter})"),
                    &format!("(?:{}|{})", side(0), side(1)),
                );
                return Ok(false);
            }
        }
        match self.back_reference()? {
            // A group that has not matched, or not yet, counts as empty.
            Some(number)
                if number > self.groups.len()
                    || self.open.iter().any(|(open, _)| *open == Some(number)) =>
            {
                self.emit(&format!("(?:|{NOTHING})"))
            }
            Some(number) => {
                self.needs_exact = true;
                self.emit_apart(
                    &format!("(?:{ANY}*)"),
                    &format!(r"(?:(?({number})\k<{number}>|))"),
                );
            }
            None => match self.escaped_atom(false)? {
                Atom::Char(code) => self.emit(&literal(code)),
                Atom::Set(inside, negated) => self.emit(&set(inside, negated)),
            },
        }
        Ok(true)
    }

    fn back_reference(&mut self) -> Result<Option<usize>, String> {
        if self.all_groups.iter().any(Option::is_some) && self.eat("k<") {
            let name = self.group_name();
            let index = self.all_groups.iter().position(|group| group.is_some() && *group == name);
            return Ok(Some(index.ok_or("`\\k` names no group")? + 1));
        }
        let digits: String = self.rest.clone().take_while(char::is_ascii_digit).collect();
        let number =
            digits.parse().ok().filter(|n| !digits.starts_with('0') && *n <= self.all_groups.len());
        Ok(number.filter(|_| self.eat(&digits)))
    }

    fn escaped_atom(&mut self, in_class: bool) -> Result<Atom, String> {
        let before = self.rest.clone();
        let c = self.rest.next().ok_or("it ends in a backslash")?;
        Ok(Atom::Char(match c {
            'd' | 'D' => return Ok(Atom::Set(DIGIT, c == 'D')),
            'w' | 'W' => return Ok(Atom::Set(WORD, c == 'W')),
            's' | 'S' => return Ok(Atom::Set(SPACE, c == 'S')),
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'c' => match self.rest.next_if(|&c| {
                c.is_ascii_alphabetic() || in_class && (c.is_ascii_digit() || c == '_')
            }) {
                Some(letter) => letter as u32 % 32,
                None => {
                    self.rest = before;
                    '\\' as u32
                }
            },
            'x' => self.hex("", 2).unwrap_or('x' as u32),
            'u' => match self.hex("", 4) {
                Some(high @ 0xd800..0xdc00)
                    if self
                        .rest
                        .clone()
                        .take(3)
                        .collect::<String>()
                        .eq_ignore_ascii_case(r"\ud") =>
                {
                    self.hex(r"\u", 4)
                        .map_or(high, |low| 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff))
                }
                unit => unit.unwrap_or('u' as u32),
            },
            '0'..='7' => {
                let mut code = c as u32 - '0' as u32;
                for _ in 0..if code < 4 { 2 } else { 1 } {
                    let Some(digit) = self.rest.next_if(|c| c.is_digit(8)) else { break };
                    code = code * 8 + (digit as u32 - '0' as u32);
                }
                code
            }
            c => c as u32,
        }))
    }

    fn hex(&mut self, prefix: &str, length: usize) -> Option<u32> {
        let digits: String = self
            .rest
            .clone()
            .skip(prefix.len())
            .take(length)
            .take_while(char::is_ascii_hexdigit)
            .collect();
        (digits.len() == length && self.eat(&format!("{prefix}{digits}")))
            .then(|| u32::from_str_radix(&digits, 16).ok())?
    }

    fn class(&mut self) -> Result<String, String> {
        let negated = self.eat("^");
        let mut inside = String::new();
        while !self.eat("]") {
            let first = self.class_atom()?;
            let is_range = self.rest.clone().nth(1) != Some(']') && self.eat("-");
            match (first, if is_range { Some(self.class_atom()?) } else { None }) {
                (Atom::Char(low), Some(Atom::Char(high))) if low > high => {
                    return Err("a range in a class runs backwards".into());
                }
                (Atom::Char(low), Some(Atom::Char(high))) => inside += &range(low, high),
                // Beside a set such as `\w`, a hyphen is itself.
                (first, Some(last)) => {
                    inside.extend([first, Atom::Char('-' as u32), last].map(class_item))
                }
                (only, None) => inside += &class_item(only),
            }
        }
        Ok(set(&inside, negated))
    }

    fn class_atom(&mut self) -> Result<Atom, String> {
        match self.rest.next().ok_or("a class is not closed")? {
            '\\' => self.escaped_atom(true),
            c => Ok(Atom::Char(c as u32)),
        }
    }
}

fn class_item(atom: Atom) -> String {
    match atom {
        Atom::Char(code) => range(code, code),
        Atom::Set(inside, negated) => set(inside, negated),
    }
}

/// Halves of surrogate pairs are left out: no Rust text holds one.
fn range(low: u32, high: u32) -> String {
    let is_half = |code| char::from_u32(code).is_none();
    let (low, high) =
        (if is_half(low) { 0xe000 } else { low }, if is_half(high) { 0xd7ff } else { high });
    if low > high { String::new() } else { format!(r"\x{{{low:x}}}-\x{{{high:x}}}") }
}

fn set(inside: &str, negated: bool) -> String {
    match (inside, negated) {
        ("", true) => ANY.into(),
        ("", false) => NOTHING.into(),
        (_, true) => format!("[^{inside}]"),
        (_, false) => format!("[{inside}]"),
    }
}

fn literal(code: u32) -> String {
    match char::from_u32(code) {
        Some(c) if c.is_alphanumeric() => c.into(),
        Some(_) => format!(r"\x{{{code:x}}}"),
        None => NOTHING.into(),
    }
}
