//! Whether an action and some files still belong to a session's goal. It compares words and paths,
//! so it misses synonyms: its verdict is advice, and it names its reasons.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use serde::Serialize;

use super::fingerprint::Files;
use super::globs::{Globs, is_glob};
use super::session::Session;
use crate::error::Result;
use crate::text::shorten;

/// Words that say nothing about a subject.
const FILLER: &str = "\
    a about add after again all also an and any anything are as at avoid be been before being beyond \
    but by can change code could create do does don done dont each edit either else every everything \
    except existing file fix for from get had has have here how i if implement in instead into \
    introduce is it its just keep leave let make may me modify more must my need never new no nor not \
    nothing now of off on one only onto or other our out outside over own please put remove same \
    scope set shall should so some src stay still such than that the their them then there these they \
    thing this those to too touch under unrelated until up update us use via want was way we were \
    what when where which while will with without work would yet you your alone alter";

const WIDENING: [&str; 16] = [
    "while here",
    "while i'm here",
    "while we're here",
    "while at it",
    "while i'm at it",
    "while we're at it",
    "on the way",
    "also",
    "refactor",
    "rewrite",
    "redesign",
    "overhaul",
    "clean up",
    "cleanup",
    "whole",
    "entire",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    InScope,
    PossibleDrift,
    OutOfScope,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Drift {
    pub verdict: Verdict,
    pub reasons: Vec<String>,
    pub next_step: &'static str,
}

type Words = BTreeSet<String>;

/// `files` are relative to the project.
pub fn judge(session: &Session, action: Option<&str>, files: &[String]) -> Result<Drift> {
    let breaches = breaches(session, action.unwrap_or_default(), files)?;
    let doubts = action.map(|action| doubts(session, action, files)).unwrap_or_default();
    let (verdict, reasons, next_step) = if !breaches.is_empty() {
        let next = "Leave this out, or undo it. If the user wants it, record that with \
                    taskguard_record_decision, or file it as a task of its own.";
        (Verdict::OutOfScope, breaches, next)
    } else if !doubts.is_empty() {
        let next =
            "Name the criterion that needs this. If none does, leave it out or ask the user.";
        (Verdict::PossibleDrift, doubts, next)
    } else {
        let reason = match (files.len(), session.contract.paths.is_empty()) {
            (0, _) => "Nothing touches a non-goal, and no file has changed".into(),
            (count, true) => format!("Nothing touches a non-goal (changed files: {count})"),
            (count, false) => {
                format!("Nothing touches a non-goal or leaves `paths` (changed files: {count})")
            }
        };
        (Verdict::InScope, vec![reason], "Go on.")
    };
    Ok(Drift { verdict, reasons, next_step })
}

/// The files that the session's `paths` don't cover, as a sentence.
pub fn beyond_paths(session: &Session, files: &[String]) -> Result<Option<String>> {
    let paths = &session.contract.paths;
    let globs = Globs::new(paths.iter().map(String::as_str))?;
    Ok(those(files, |file| !globs.matches(file))
        .map(|outside| format!("Outside `paths` ({}): {outside}", shorten(&paths.join(", "), 200))))
}

fn breaches(session: &Session, action: &str, files: &[String]) -> Result<Vec<String>> {
    let contract = &session.contract;
    let criteria = session.criteria.iter().map(|criterion| &criterion.description);
    let wanted = all_words([&contract.goal].into_iter().chain(criteria));
    let in_paths = all_words(contract.paths.iter().filter(|path| !path.starts_with('!')));
    let (of_action, of_files) =
        (words(action), LazyCell::new(|| Vec::from_iter(files.iter().map(|file| words(file)))));
    let named: Vec<_> = tokens(action).filter(|token| is_path(token)).map(str::to_owned).collect();

    let mut reasons = Vec::from_iter(beyond_paths(session, files)?);
    for non_goal in &contract.non_goals {
        let cite =
            |what: String| format!("{what}, against the non-goal \"{}\"", shorten(non_goal, 300));
        let (paths, prose): (Vec<_>, Vec<_>) = tokens(non_goal).partition(|token| is_path(token));
        // In prose, a bare file name means that file in any folder.
        let anywhere =
            |path: &&str| if path.contains('/') { (*path).into() } else { format!("**/{path}") };
        let globs: Words = paths.iter().map(anywhere).filter(|path| is_glob(path)).collect();
        let globs = Globs::new(globs.iter().map(String::as_str)).ok().filter(|_| !globs.is_empty());
        let is_barred = |file: &str| globs.as_ref().is_some_and(|globs| globs.matches(file));
        let barred = &all_words(&prose) - &wanted;
        let folders = &all_words(paths.iter().filter_map(|path| folder_name(path))) - &wanted;
        let in_action: Vec<_> = (&(&barred | &folders) & &of_action).into_iter().collect();

        if let Some(named) = those(&named, is_barred) {
            reasons.push(cite(format!("The action names {named}")));
        } else if !in_action.is_empty() {
            let spoken = as_spelled(action, &in_action);
            reasons.push(cite(format!("The action speaks of {}", shorten(&spoken, 200))));
        }
        let barred = &barred - &in_paths;
        let touched = files.iter().zip(&*of_files);
        let touched =
            touched.filter(|(file, words)| is_barred(file) || !words.is_disjoint(&barred));
        let touched = Files::first(3, touched.map(|(file, _)| file.clone()).collect());
        if touched.count() > 0 {
            reasons.push(cite(format!("The change reaches {touched}")));
        }
    }
    Ok(reasons)
}

fn doubts(session: &Session, action: &str, files: &[String]) -> Vec<String> {
    let contract = &session.contract;
    let (spoken, asked) = (stems(action), stems(&contract.goal));
    let has = |text: &[String], phrase: &[String]| text.windows(phrase.len()).any(|w| w == phrase);
    let widens = |phrase: &&str| has(&spoken, &stems(phrase)) && !has(&asked, &stems(phrase));
    let mut reasons = Vec::from_iter(WIDENING.into_iter().find(widens).map(|phrase| {
        format!("The action says \"{phrase}\", which widens the work, and the goal doesn't")
    }));
    let criteria = session.criteria.iter().map(|criterion| &criterion.description);
    let checkpoints = session.checkpoints.iter().map(|checkpoint| &checkpoint.label);
    let known =
        all_words([&contract.title, &contract.goal].into_iter().chain(criteria).chain(checkpoints));
    // Files that `paths` allows vouch for an action, whatever its words.
    let is_vouched_for = !files.is_empty() && !contract.paths.is_empty();
    if !is_vouched_for && words(action).is_disjoint(&known) {
        reasons
            .push("The action shares no word with the title, goal, criteria or checkpoints".into());
    }
    reasons
}

fn those(files: &[String], wanted: impl Fn(&str) -> bool) -> Option<Files> {
    let files = Files::first(3, files.iter().filter(|file| wanted(file)).cloned().collect());
    (files.count() > 0).then_some(files)
}

/// What stands between spaces, without the punctuation of the sentence around it.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let around = |c: char| "\"'`()<>,;:!".contains(c);
    text.split_whitespace().map(move |token| {
        token.trim_start_matches(around).trim_end_matches(|c| around(c) || c == '.' || c == '?')
    })
}

fn is_path(token: &str) -> bool {
    let extension = token.rsplit_once('.').map(|(_, extension)| extension);
    token.contains(char::is_alphanumeric)
        && (token.contains(['/', '*'])
            || extension.is_some_and(|text| text.starts_with(|c: char| c.is_ascii_alphabetic())))
}

/// `legacy` for `src/legacy/**`: an action would call it by that.
fn folder_name(path: &str) -> Option<&str> {
    path.rsplit('/')
        .find(|part| !part.is_empty() && !part.contains('*'))
        .filter(|part| !part.contains('.'))
}

fn all_words(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Words {
    texts.into_iter().flat_map(|text| words(text.as_ref())).collect()
}

fn words(text: &str) -> Words {
    static IGNORED: std::sync::LazyLock<Words> =
        std::sync::LazyLock::new(|| FILLER.split(' ').map(stem).collect());
    let says_something = |word: &String| {
        word.chars().nth(1).is_some()
            && word.contains(char::is_alphabetic)
            && !IGNORED.contains(word)
    };
    stems(text).into_iter().filter(says_something).collect()
}

/// The words of `text` that have these stems.
fn as_spelled(text: &str, stems: &[String]) -> String {
    let found: Words = split(text).into_iter().filter(|word| stems.contains(&stem(word))).collect();
    found.into_iter().map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(", ")
}

fn stems(text: &str) -> Vec<String> {
    split(text).iter().map(|word| stem(word)).collect()
}

/// Lower-case words, with `camelCase` taken apart. Scripts without spaces give each pair of signs.
fn split(text: &str) -> Vec<String> {
    let is_unspaced = |c: char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
    let (mut words, mut word, mut previous) = (Vec::new(), String::new(), ' ');
    for c in text.chars().chain([' ']) {
        let is_letter = c.is_alphanumeric() && !is_unspaced(c);
        if !word.is_empty() && (!is_letter || previous.is_lowercase() && c.is_uppercase()) {
            words.push(std::mem::take(&mut word));
        }
        if is_letter {
            word.extend(c.to_lowercase());
        } else if is_unspaced(previous) && is_unspaced(c) {
            words.push(String::from_iter([previous, c]));
        }
        previous = c;
    }
    words
}

/// Makes `quote`, `quotes`, `quoted` and `quoting` one word. It need not be a real one.
fn stem(word: &str) -> String {
    const ENDINGS: [(&str, &str); 8] = [
        ("ies", "y"),
        ("ied", "y"),
        ("ss", "ss"),
        ("ings", ""),
        ("ing", ""),
        ("es", ""),
        ("ed", ""),
        ("s", ""),
    ];
    let cut = ENDINGS.into_iter().find_map(|(ending, instead)| {
        word.strip_suffix(ending)
            .filter(|rest| rest.len() >= 3)
            .map(|rest| rest.to_owned() + instead)
    });
    let mut stem = cut.unwrap_or_else(|| word.to_owned());
    if let [_, _, .., before, last] = *stem.as_bytes()
        && (last == b'e' || last == before && last.is_ascii_alphabetic())
    {
        stem.pop();
    }
    stem
}
