//! Finding the name or the category that a cell stands for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::word::Word;

/// Which other spellings of a text stand for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Matching {
    /// Those that are the same [`Word`].
    Loose,
    /// Those that are the same [`Word::exact`].
    Exact,
    /// As `Loose`, and any number of the same value. Names match so, and so do the categories of a
    /// file that states no matching.
    #[default]
    ByValue,
}

impl Matching {
    pub fn word(self, text: &str) -> Word {
        match self {
            Self::Loose => text.into(),
            Self::Exact => Word::exact(text),
            Self::ByValue => Word::by_value(text),
        }
    }
}

/// The places of some names or categories.
#[derive(Clone, Debug)]
pub(super) struct Lookup {
    pub matching: Matching,
    exact: BTreeMap<String, usize>,
    /// A meaning that several share has none.
    alike: BTreeMap<Word, Option<usize>>,
    /// The first text that was given twice.
    pub repeated: Option<String>,
}

impl Lookup {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>, matching: Matching) -> Self {
        let (mut exact, mut alike, mut repeated) = (BTreeMap::new(), BTreeMap::new(), None);
        for (place, text) in texts.into_iter().enumerate() {
            if exact.insert(text.to_owned(), place).is_some() {
                repeated.get_or_insert_with(|| text.to_owned());
            }
            alike.entry(matching.word(text)).and_modify(|own| *own = None).or_insert(Some(place));
        }
        Self { matching, exact, alike, repeated }
    }

    /// For the names of columns, around which spaces make no difference.
    pub fn of_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(names.into_iter().map(str::trim), Matching::ByValue)
    }

    pub fn exact(&self, text: &str) -> Option<usize> {
        self.exact.get(text).copied()
    }

    pub fn alike(&self, text: &str) -> Option<usize> {
        *self.alike.get(&self.matching.word(text))?
    }
}
