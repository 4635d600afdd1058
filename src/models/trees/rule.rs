//! Rules, as users read and write them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::tree::{Branch, Split, Tree, changes};
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// A test of one column. It holds where `low ≤ x < high` but for the `gaps`, and for a missing
/// value if `missing`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Condition<F> {
    /// The column, counted from 0.
    pub column: usize,
    /// The least value that passes, or −∞.
    pub low: F,
    /// The least value above that which fails, or ∞. Unless it is above `low`, no value passes.
    pub high: F,
    /// Stretches between those two that fail, such as the codes that a set of categories leaves
    /// out. The rules of a fit have none.
    pub gaps: Vec<Range<F>>,
    /// Whether a NaN passes.
    pub missing: bool,
}

impl<F: Float> Condition<F> {
    /// Holds where `x ≥ threshold`. At −∞, that is wherever the value is not missing.
    pub fn at_least(column: usize, threshold: F) -> Self {
        Self { column, low: threshold, high: F::infinity(), gaps: Vec::new(), missing: false }
    }

    /// Holds where `x < threshold`.
    pub fn below(column: usize, threshold: F) -> Self {
        Self { high: threshold, ..Self::at_least(column, F::neg_infinity()) }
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
        let is_in_gap = self.gaps.iter().any(|gap| gap.contains(&value));
        if value.is_nan() {
            self.missing
        } else {
            self.low <= value && value < self.high && !is_in_gap
        }
    }

    /// The test that a value takes each of these `sides` of some splits of one `column`.
    fn of_sides(column: usize, sides: &[(&Split, bool)]) -> Self {
        let narrow = |ends: Vec<f64>, &(split, is_high): &(&Split, bool)| {
            let is_inside = |value| ends.partition_point(|&end| end <= value) % 2 == 1;
            let candidates = split.thresholds().chain(ends.iter().copied()).collect();
            changes(candidates, |value| is_inside(value) && split.is_high(value) == is_high)
        };
        let ends = sides.iter().fold(vec![f64::NEG_INFINITY], narrow);
        let mut ends = Vec::from_iter(ends.into_iter().map(F::nearest));
        ends.resize(ends.len().next_multiple_of(2), F::infinity());
        let (low, high, gaps) = match &ends[..] {
            [low, inner @ .., high] => {
                (*low, *high, inner.chunks(2).map(|gap| gap[0]..gap[1]).collect())
            }
            _ => (F::neg_infinity(), F::neg_infinity(), Vec::new()),
        };
        let missing = sides.iter().all(|&(split, is_high)| split.missing_is_high == is_high);
        Self { column, low, high, gaps, missing }
    }

    /// The ends of the whole, and those of the gaps between them.
    pub(super) fn ends(&self) -> impl Iterator<Item = f64> {
        let inner = self.gaps.iter().flat_map(|gap| [gap.start, gap.end]);
        [self.low].into_iter().chain(inner).chain([self.high]).map(F::widen)
    }

    /// The split that a value has to pass, with whether it has to go high.
    fn split(&self) -> (Split, bool) {
        let is_high = !self.holds(F::neg_infinity());
        let test = |value| self.holds(F::nearest(value)) == is_high;
        (Split::of_test(self.column, self.ends().collect(), test), is_high)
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
        let (mut columns, mut places) = (Vec::new(), BTreeMap::new());
        for &Branch { split, is_high } in path {
            let split = &tree.splits[split];
            let place = *places.entry(split.column()).or_insert_with(|| {
                columns.push((split.column(), Vec::new()));
                columns.len() - 1
            });
            columns[place].1.push((split, is_high));
        }
        let conditions = columns.iter().map(|(column, sides)| Condition::of_sides(*column, sides));
        Self { conditions: conditions.collect(), value: F::nearest(value) }
    }

    pub(super) fn to_tree(&self, n_columns: usize) -> Result<Tree> {
        for condition in &self.conditions {
            Split::check_column(condition.column, n_columns)?;
            check::that(!condition.ends().any(f64::is_nan), "a threshold", "a number", f64::NAN)?;
        }
        Tree::chain(self.conditions.iter().map(Condition::split).collect(), self.value.widen())
    }
}
