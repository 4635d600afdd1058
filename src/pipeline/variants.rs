//! Deciding whether `Spam` beside `spam` is a slip of the keyboard or a category of its own.

use std::collections::BTreeMap;

use super::spelling::Spelling;
use super::word::Word;
use crate::error::{Error, Result};

/// A spelling is a stray one if it has at most the first number of rows, or at most the second and
/// this share of its category's.
const ALWAYS_STRAY: usize = 2;
const MOST_STRAY: usize = 50;
const STRAY_SHARE: f64 = 0.05;

/// The distinct values of a column of categories or labels.
pub(super) struct Values {
    /// In order, each in its commonest spelling.
    pub words: Vec<Word>,
    /// A phrase for each other spelling that counts as one of them.
    pub merges: Vec<String>,
}

impl Values {
    /// The values of the `cells` of the column with this `name`. Unless the caller has said whether
    /// to `merge` spellings, stray ones are merged and common ones are refused.
    pub fn of<'a>(
        name: &str,
        cells: impl Iterator<Item = &'a str>,
        spelling: &Spelling,
        merge: Option<bool>,
    ) -> Result<Self> {
        // Each spelling's number of rows, in the order of first appearance.
        let (mut counts, mut places) = (Vec::new(), BTreeMap::new());
        for cell in cells {
            let place = *places.entry(cell).or_insert_with(|| {
                counts.push((cell, 0));
                counts.len() - 1
            });
            counts[place].1 += 1;
        }
        let mut spellings = BTreeMap::<Word, Vec<(Word, usize)>>::new();
        for (cell, count) in counts {
            let word = spelling.word(cell);
            let word = if merge == Some(false) { Word::exact(word) } else { word };
            spellings.entry(word.clone()).or_default().push((word, count));
        }

        let mut values = Self { words: Vec::new(), merges: Vec::new() };
        for mut own in spellings.into_values() {
            own.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            let (total, (usual, usual_count)) = (own.iter().map(|own| own.1).sum(), &own[0]);
            for (other, count) in &own[1..] {
                if merge.is_none() && !is_stray(*count, total) && !is_same_value(usual, other) {
                    let problem = format!(
                        "the column {name:?} has {usual:?} in {usual_count} rows and {other:?} in {count}, which may be one value or two"
                    );
                    return Err(Error::Ambiguous { problem, option: "merge_spellings" });
                }
                values.merges.push(format!("{other:?} as {usual:?} ({count} of {total} rows)"));
            }
            values.words.push(usual.clone());
        }
        Ok(values)
    }
}

fn is_stray(count: usize, total: usize) -> bool {
    count <= ALWAYS_STRAY || (count <= MOST_STRAY && count as f64 <= STRAY_SHARE * total as f64)
}

/// Whether two spellings of one word come from two programs, as `1` and `1.0` or `True` and `TRUE`
/// do. Single letters such as `t` and `T` may well be two codes.
fn is_same_value(first: &Word, second: &Word) -> bool {
    let is_yes_or_no = |word: &Word| word.as_str().len() > 1 && word.truth().is_some();
    first.canonical_text() == second.canonical_text()
        || [first, second].into_iter().all(is_yes_or_no)
}
