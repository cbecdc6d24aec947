//! Which files a session's `paths`, or a path in a non-goal, mean.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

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
            let invalid = |why: &dyn std::fmt::Display| {
                INVALID_ARGUMENT.error(format!("`{}` is not a glob: {why}", shorten(given, 200)))
            };
            if given.matches('{').count() > MAX_BRACES {
                return Err(invalid(&"it has too many braces"));
            }
            let (set, pattern) = match given.strip_prefix('!') {
                Some(rest) => (&mut excepted, rest),
                None => (&mut wanted, given),
            };
            for form in forms(pattern) {
                let glob = GlobBuilder::new(&form).literal_separator(true).build();
                set.add(glob.map_err(|error| invalid(error.kind()))?);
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
