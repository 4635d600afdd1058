//! The public [`Rule`] and [`Condition`] types, in which users read and write a tree ensemble, and
//! their conversion to and from the internal trees.

use std::collections::BTreeMap;
use std::ops::Range;

use super::tree::{Branch, Tree, TreeSplit, change_points};
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// A condition on one column. A number `x` satisfies it if `low ≤ x < high` and `x` is in none of
/// the `gaps`. A missing value satisfies it if `missing` is true.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Condition<F> {
    /// The column, counted from 0.
    pub column: usize,
    /// The inclusive lower bound, or −∞.
    pub low: F,
    /// The exclusive upper bound, or ∞. If `high ≤ low`, no number satisfies the condition.
    pub high: F,
    /// Intervals between `low` and `high` that are excluded, such as the codes that are not in a
    /// set of categories. Trained rules have no gaps.
    pub gaps: Vec<Range<F>>,
    /// Whether a missing value (NaN) satisfies the condition.
    pub missing: bool,
}

impl<F: Float> Condition<F> {
    /// The condition `x ≥ threshold`. With a threshold of −∞, it means that `x` is not missing.
    pub fn at_least(column: usize, threshold: F) -> Self {
        Self { column, low: threshold, high: F::infinity(), gaps: Vec::new(), missing: false }
    }

    /// The condition `x < threshold`.
    pub fn below(column: usize, threshold: F) -> Self {
        Self { high: threshold, ..Self::at_least(column, F::neg_infinity()) }
    }

    /// The condition that the value is missing.
    pub fn missing(column: usize) -> Self {
        Self::below(column, F::neg_infinity()).or_missing()
    }

    /// Extends the condition so that a missing value also satisfies it.
    #[must_use]
    pub fn or_missing(self) -> Self {
        Self { missing: true, ..self }
    }

    /// Whether `value` satisfies the condition.
    pub fn holds(&self, value: F) -> bool {
        let is_in_gap = self.gaps.iter().any(|gap| gap.contains(&value));
        if value.is_nan() {
            self.missing
        } else {
            self.low <= value && value < self.high && !is_in_gap
        }
    }

    /// The condition that a value takes the given side of each of several splits on `column`. Each
    /// entry of `sides` is a split and whether the value must go to its high child.
    fn from_split_sides(column: usize, sides: &[(&TreeSplit, bool)]) -> Self {
        // `ends` lists where the allowed intervals alternately start and stop, so a value is
        // allowed if an odd number of ends are at or below it. An unbounded last interval has no
        // stop until ∞ is appended below.
        let intersect = |ends: Vec<f64>, &(split, is_high): &(&TreeSplit, bool)| {
            let is_inside = |value| ends.partition_point(|&end| end <= value) % 2 == 1;
            let candidates = split.thresholds().chain(ends.iter().copied()).collect();
            change_points(candidates, |value| is_inside(value) && split.is_high(value) == is_high)
        };
        let ends = sides.iter().fold(vec![f64::NEG_INFINITY], intersect);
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

    /// The endpoints of the intervals that satisfy the condition: `low`, the start and end of each
    /// gap, and `high`.
    pub(crate) fn endpoints(&self) -> impl Iterator<Item = f64> {
        let inner = self.gaps.iter().flat_map(|gap| [gap.start, gap.end]);
        [self.low].into_iter().chain(inner).chain([self.high]).map(F::widen)
    }

    /// The equivalent split, and whether the values that satisfy the condition go to its high child
    /// (the side at or above the first threshold) rather than to its low child.
    fn to_split(&self) -> (TreeSplit, bool) {
        let is_high = !self.holds(F::neg_infinity());
        let goes_high = |value| self.holds(F::nearest(value)) == is_high;
        (TreeSplit::from_predicate(self.column, self.endpoints().collect(), goes_high), is_high)
    }
}

/// A rule, which adds `value` to the score of every row that satisfies all its `conditions`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rule<F> {
    /// The conditions that must all hold. Rules that a model returns have at most one for each
    /// column.
    pub conditions: Vec<Condition<F>>,
    /// The amount added to the score. A value above 0 favours the positive class.
    pub value: F,
}

impl<F: Float> Rule<F> {
    /// Creates a rule. It is validated when it is passed to
    /// [`RobustTrees::from_rules`](crate::RobustTrees::from_rules).
    pub fn new(conditions: impl Into<Vec<Condition<F>>>, value: F) -> Self {
        Self { conditions: conditions.into(), value }
    }

    /// A rule for each path to a non-zero leaf of the `trees`, except for paths that no row can take.
    pub(super) fn from_trees(trees: &[Tree]) -> Vec<Self> {
        let mut rules = Vec::new();
        for tree in trees {
            tree.for_each_path(|path, value| rules.push(Self::from_path(tree, path, value)));
        }
        let can_hold =
            |condition: &Condition<F>| condition.missing || condition.low < condition.high;
        rules.retain(|rule| rule.conditions.iter().all(can_hold));
        rules
    }

    /// The rule for the leaf at the end of `path`. Splits on the same column are merged into one
    /// condition.
    pub(super) fn from_path(tree: &Tree, path: &[Branch], value: f64) -> Self {
        let (mut sides_by_column, mut index_of_column) = (Vec::new(), BTreeMap::new());
        for &Branch { split, is_high } in path {
            let split = &tree.splits[split];
            let index = *index_of_column.entry(split.column()).or_insert_with(|| {
                sides_by_column.push((split.column(), Vec::new()));
                sides_by_column.len() - 1
            });
            sides_by_column[index].1.push((split, is_high));
        }
        let conditions = sides_by_column
            .iter()
            .map(|(column, sides)| Condition::from_split_sides(*column, sides));
        Self { conditions: conditions.collect(), value: F::nearest(value) }
    }

    /// Validates the rule and converts it to a tree with one split for each condition.
    pub(super) fn to_tree(&self, n_columns: usize) -> Result<Tree> {
        for condition in &self.conditions {
            TreeSplit::check_column(condition.column, n_columns)?;
            check::that(
                !condition.endpoints().any(f64::is_nan),
                "a threshold",
                "a number",
                f64::NAN,
            )?;
        }
        Tree::chain(self.conditions.iter().map(Condition::to_split).collect(), self.value.widen())
    }
}
