//! Which files a session's `paths`, or a path in a non-goal, mean.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{INVALID_ARGUMENT, Result};
use crate::text::shorten;

/// The parser of alternatives recurses.
const MAX_BRACES: usize = 32;

pub struct Globs {
    /// `None` if there are only exceptions.
    wanted: Option<GlobSet>,
    excepted: GlobSet,
}

impl Globs {
    /// A folder means all that it holds, a wildcard with no `/` applies at any depth, and `!` makes
    /// an exception.
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let (mut wanted, mut excepted) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for given in patterns {
            match given.strip_prefix('!') {
                Some(pattern) => {
                    parse(pattern)?.into_iter().for_each(|glob| _ = excepted.add(glob))
                }
                None => parse(given)?.into_iter().for_each(|glob| _ = wanted.add(glob)),
            }
        }
        let built = |set: GlobSetBuilder| {
            set.build().map_err(|error| INVALID_ARGUMENT.error(format!("The paths: {error}")))
        };
        let wanted = Some(built(wanted)?).filter(|set| !set.is_empty());
        Ok(Self { wanted, excepted: built(excepted)? })
    }

    pub fn matches(&self, file: &str) -> bool {
        self.wanted.as_ref().is_none_or(|set| set.is_match(file)) && !self.excepted.is_match(file)
    }
}

pub fn is_glob(pattern: &str) -> bool {
    parse(pattern).is_ok()
}

fn parse(pattern: &str) -> Result<Vec<Glob>> {
    let invalid = |why: &dyn std::fmt::Display| {
        INVALID_ARGUMENT.error(format!("`{}` is not a glob: {why}", shorten(pattern, 200)))
    };
    if pattern.matches('{').count() > MAX_BRACES {
        return Err(invalid(&"it has too many braces"));
    }
    let glob = |form: String| GlobBuilder::new(&form).literal_separator(true).build();
    forms(pattern)
        .into_iter()
        .map(|form| glob(form).map_err(|error| invalid(error.kind())))
        .collect()
}

fn forms(pattern: &str) -> Vec<String> {
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let stem = match pattern.trim_start_matches("./").trim_matches('/') {
        "" | "." => "**",
        stem => stem,
    };
    let anywhere = if !is_anchored && stem.contains(['*', '?']) { "**/" } else { "" };
    // `app/[id]/page.tsx` is also a file's plain name.
    let stems = [format!("{anywhere}{stem}"), stem.replace('[', "[[]")];
    stems.into_iter().flat_map(|stem| [format!("{stem}/**"), stem]).collect()
}
