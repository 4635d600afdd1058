//! Rules, as users read and write them.

use super::tree::{Branch, Split, Tree};
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// A test of one column. It holds where `low ≤ x < high`, and for a missing value if `missing`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Condition<F> {
    /// The column, counted from 0.
    pub column: usize,
    /// The least value that passes, or −∞.
    pub low: F,
    /// The least value above that which fails, or ∞. Unless it is above `low`, no value passes.
    pub high: F,
    /// Whether a NaN passes.
    pub missing: bool,
}

impl<F: Float> Condition<F> {
    /// Holds where `x ≥ threshold`. At −∞, that is wherever the value is not missing.
    pub fn at_least(column: usize, threshold: F) -> Self {
        Self { column, low: threshold, high: F::infinity(), missing: false }
    }

    /// Holds where `x < threshold`.
    pub fn below(column: usize, threshold: F) -> Self {
        Self { column, low: F::neg_infinity(), high: threshold, missing: false }
    }

    /// Holds only where the value is missing.
    pub fn missing(column: usize) -> Self {
        Self::below(column, F::neg_infinity()).or_missing()
    }

    /// The same test, which a missing value passes too.
    #[must_use]
    pub fn or_missing(self) -> Self {
        Self { missing: true, ..self }
    }

    /// Whether it holds for this value of its column.
    pub fn holds(&self, value: F) -> bool {
        if value.is_nan() { self.missing } else { self.low <= value && value < self.high }
    }

    pub(super) fn of_branch(split: &Split, is_high: bool) -> Self {
        let test = if is_high { Self::at_least } else { Self::below };
        let missing = split.missing_is_high == is_high;
        Self { missing, ..test(split.column(), F::nearest(split.threshold)) }
    }

    fn and(self, other: Self) -> Self {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        Self { low, high, missing: self.missing && other.missing, ..self }
    }

    /// The splits that a value has to pass, each with whether it has to go high.
    fn splits(&self) -> impl Iterator<Item = (Split, bool)> {
        let (low, high) = (self.low.widen(), self.high.widen());
        let has_high = high < f64::INFINITY;
        let has_low = low > f64::NEG_INFINITY || !(has_high || self.missing);
        let ends = [has_low.then_some((low, true)), has_high.then_some((high, false))];
        ends.into_iter().flatten().map(|(threshold, is_high)| {
            (Split::new(self.column, threshold, self.missing == is_high), is_high)
        })
    }
}

/// Adds its `value` to the score of a row for which all its `conditions` hold.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rule<F> {
    /// In a model's own rules, no two test the same column.
    pub conditions: Vec<Condition<F>>,
    /// It speaks for the positive class if it is above 0.
    pub value: F,
}

impl<F: Float> Rule<F> {
    /// A rule for [`RobustTrees::from_rules`](crate::RobustTrees::from_rules), which checks it.
    pub fn new(conditions: impl Into<Vec<Condition<F>>>, value: F) -> Self {
        Self { conditions: conditions.into(), value }
    }

    /// The rule of the leaf at the end of a `path`, with the tests of each column merged.
    pub(super) fn of_path(tree: &Tree, path: &[Branch], value: f64) -> Self {
        let mut conditions: Vec<Condition<F>> = Vec::new();
        for branch in path {
            let new = Condition::of_branch(&tree.splits[branch.split], branch.is_high);
            match conditions.iter_mut().find(|condition| condition.column == new.column) {
                Some(earlier) => *earlier = earlier.and(new),
                None => conditions.push(new),
            }
        }
        Self { conditions, value: F::nearest(value) }
    }

    pub(super) fn to_tree(&self, n_columns: usize) -> Result<Tree> {
        for &Condition { column, low, high, .. } in &self.conditions {
            Split::check_column(column, n_columns)?;
            check::that(!(low.is_nan() || high.is_nan()), "a threshold", "a number", f64::NAN)?;
        }
        Tree::chain(
            self.conditions.iter().flat_map(Condition::splits).collect(),
            self.value.widen(),
        )
    }
}
