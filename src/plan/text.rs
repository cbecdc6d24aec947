//! Expanded text that remembers who wrote each piece. The author's pieces may be shell syntax; a
//! caller's can leave this module's types only through the rules in `literal`.

use super::MASK;

#[derive(Clone, Debug, Default)]
pub struct Text(pub Vec<Piece>);

#[derive(Clone, Debug)]
pub enum Piece {
    Authored(Authored),
    Caller(CallerText),
}

#[derive(Clone, Debug)]
pub struct Authored {
    pub text: String,
    /// What people see in its place.
    pub stand_in: Option<String>,
}

#[derive(Clone, Debug)]
pub struct CallerText {
    /// The input's id, or `file`.
    pub name: String,
    pub value: String,
    /// The value's words, if its input has `split`.
    pub words: Option<Vec<String>>,
    /// How much of its start is the workspace's own path, which the caller did not choose.
    pub given_bytes: usize,
    pub may_start_with_dash: bool,
    pub is_secret: bool,
}

/// Whether text is made to be run or to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Real,
    Shown,
}

impl Authored {
    pub fn view(&self, view: View) -> &str {
        self.stand_in.as_deref().filter(|_| view == View::Shown).unwrap_or(&self.text)
    }
}

impl CallerText {
    pub fn is_masked(&self, view: View) -> bool {
        self.is_secret && view == View::Shown
    }

    pub fn words(&self) -> &[String] {
        self.words.as_deref().unwrap_or(std::slice::from_ref(&self.value))
    }
}

impl Text {
    pub fn push_str(&mut self, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Piece::Authored(Authored { text: last, stand_in: None })) => last.push_str(text),
            _ => self.0.push(Piece::Authored(Authored { text: text.into(), stand_in: None })),
        }
    }

    pub fn append(&mut self, other: Text) {
        self.0.extend(other.0);
    }

    /// The same text, shown as `stand_in`. A caller's pieces stay what they are.
    pub fn shown_as(self, stand_in: &str) -> Self {
        if self.callers().next().is_some() {
            return self;
        }
        Self(vec![Piece::Authored(Authored {
            text: self.flatten(View::Real),
            stand_in: Some(stand_in.into()),
        })])
    }

    pub fn callers(&self) -> impl Iterator<Item = &CallerText> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Caller(caller) => Some(caller),
            Piece::Authored(_) => None,
        })
    }

    /// For a place that no shell reads.
    pub fn flatten(&self, view: View) -> String {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Authored(authored) => authored.view(view),
            Piece::Caller(caller) if caller.is_masked(view) => MASK,
            Piece::Caller(caller) => &caller.value,
        });
        pieces.collect()
    }

    /// With a harmless character for each of a caller's pieces: how the author's part is quoted must
    /// not depend on what a caller sent.
    pub fn outline(&self) -> String {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Authored(authored) => authored.text.as_str(),
            Piece::Caller(_) => "\u{fffc}",
        });
        pieces.collect()
    }
}

impl From<&str> for Text {
    fn from(authored: &str) -> Self {
        let mut text = Self::default();
        text.push_str(authored);
        text
    }
}

impl From<CallerText> for Text {
    fn from(caller: CallerText) -> Self {
        Self(vec![Piece::Caller(caller)])
    }
}
