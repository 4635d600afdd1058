//! Looks up a column name or a category by its text, tolerating differences in spelling such as
//! letter case.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::word::Word;

/// Which spellings count as equivalent in a lookup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TextMatching {
    /// Texts that are equal as a [`Word`]: letter case, Unicode form and a final full stop are
    /// ignored.
    Loose,
    /// Texts that are equal as a [`Word::exact`]: identical, except that `1.0` matches `1`.
    Exact,
    /// Like `Loose`, but numbers also match by value, so `042` matches `42`. This is used for
    /// column names, and for the categories in a saved pipeline that has no `matching` key.
    #[default]
    ByValue,
}

impl TextMatching {
    /// The key under which `text` is compared.
    pub fn word(self, text: &str) -> Word {
        match self {
            Self::Loose => text.into(),
            Self::Exact => Word::exact(text),
            Self::ByValue => Word::by_value(text),
        }
    }
}

/// Maps each text in a list of column names or categories to its index in that list.
#[derive(Clone, Debug)]
pub(super) struct TextIndex {
    pub matching: TextMatching,
    exact: BTreeMap<String, usize>,
    /// The index for each set of equivalent spellings. `None` if several texts in the list are
    /// equivalent, which makes a match ambiguous.
    equivalent: BTreeMap<Word, Option<usize>>,
    /// The first text that was given twice.
    pub repeated: Option<String>,
}

impl TextIndex {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>, matching: TextMatching) -> Self {
        let (mut exact, mut equivalent, mut repeated) = (BTreeMap::new(), BTreeMap::new(), None);
        for (index, text) in texts.into_iter().enumerate() {
            if exact.insert(text.to_owned(), index).is_some() {
                repeated.get_or_insert_with(|| text.to_owned());
            }
            equivalent
                .entry(matching.word(text))
                .and_modify(|earlier_index| *earlier_index = None)
                .or_insert(Some(index));
        }
        Self { matching, exact, equivalent, repeated }
    }

    /// An index of column names. Surrounding spaces are trimmed.
    pub fn for_column_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(names.into_iter().map(str::trim), TextMatching::ByValue)
    }

    pub fn exact(&self, text: &str) -> Option<usize> {
        self.exact.get(text).copied()
    }

    /// The index of the listed text that is equivalent to `text`, if there is exactly one.
    pub fn equivalent(&self, text: &str) -> Option<usize> {
        *self.equivalent.get(&self.matching.word(text))?
    }
}
