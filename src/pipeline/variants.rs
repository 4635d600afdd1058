//! Finds the distinct categories or labels of a column, and decides whether a variant spelling,
//! such as `Spam` beside `spam`, is a typo or may be a separate value.

use std::collections::{BTreeMap, HashMap};

use super::spelling::Spelling;
use super::word::Word;
use crate::error::{Error, Result};
use crate::numeric::order::sort_by_key;

/// A variant spelling in at most this many rows is rare, and so is taken for a typo.
const MAX_ALWAYS_RARE_COUNT: usize = 2;
/// A variant spelling is also rare if it is in at most this many rows, and in at most
/// `MAX_RARE_FRACTION` of its category's rows.
const MAX_RARE_COUNT: usize = 50;
const MAX_RARE_FRACTION: f64 = 0.05;

/// The distinct values of a column of categories or labels.
pub(super) struct DistinctValues {
    /// The values in sorted order, each in its most common spelling. Two [`Word`]s are equal if
    /// they differ only trivially, as in letter case.
    pub words: Vec<Word>,
    /// A description of each variant spelling that was merged, for use in a warning.
    pub merges: Vec<String>,
}

impl DistinctValues {
    /// Collects the distinct values among the `cells` of the column `name`. `cell_format` gives the
    /// decimal mark of numeric cells.
    ///
    /// `merge` says whether to merge variant spellings. If it is `None`, a variant is merged if it
    /// is rare or clearly the same value, and is an error otherwise.
    pub fn from_cells<'a>(
        name: &str,
        cells: impl Iterator<Item = &'a str>,
        cell_format: &Spelling,
        merge: Option<bool>,
    ) -> Result<Self> {
        // Each spelling's number of rows, in the order of first appearance.
        let (mut counts, mut indices) = (Vec::new(), HashMap::new());
        for cell in cells {
            let index = *indices.entry(cell).or_insert_with(|| {
                counts.push((cell, 0));
                counts.len() - 1
            });
            counts[index].1 += 1;
        }
        let mut variants_by_word = BTreeMap::<Word, Vec<(Word, usize)>>::new();
        for (cell, count) in counts {
            let word = cell_format.word(cell);
            let word = if merge == Some(false) { Word::exact(word) } else { word };
            variants_by_word.entry(word.clone()).or_default().push((word, count));
        }

        let mut values = Self { words: Vec::new(), merges: Vec::new() };
        for mut variants in variants_by_word.into_values() {
            sort_by_key(&mut variants, |&(_, count)| -(count as f64));
            let (total, (commonest, commonest_count)) =
                (variants.iter().map(|variant| variant.1).sum(), &variants[0]);
            for (other, count) in &variants[1..] {
                if merge.is_none() && !is_rare(*count, total) && !is_same_value(commonest, other) {
                    let problem = format!(
                        "the column {name:?} has {commonest:?} in {commonest_count} rows and {other:?} in {count}, which may or may not be the same value"
                    );
                    return Err(Error::Ambiguous { problem, option: "merge_spellings" });
                }
                values.merges.push(format!("{other:?} as {commonest:?} ({count} of {total} rows)"));
            }
            values.words.push(commonest.clone());
        }
        Ok(values)
    }
}

fn is_rare(count: usize, total: usize) -> bool {
    count <= MAX_ALWAYS_RARE_COUNT
        || (count <= MAX_RARE_COUNT && count as f64 <= MAX_RARE_FRACTION * total as f64)
}

/// Whether two spellings differ only in the way that different programs format one value, such as
/// `1` and `1.0`, or `True` and `TRUE`. Single letters such as `t` and `T` may well be different
/// codes.
fn is_same_value(first: &Word, second: &Word) -> bool {
    let is_yes_or_no = |word: &Word| word.as_str().len() > 1 && word.truth().is_some();
    first.canonical_text() == second.canonical_text()
        || [first, second].into_iter().all(is_yes_or_no)
}
