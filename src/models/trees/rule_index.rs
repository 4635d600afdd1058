//! An index that finds which rules of an ensemble hold for a row, without walking their trees.
//!
//! Walking thousands of rules is slow, because the processor cannot predict where each one fails.
//! So, as in QuickScorer (Lucchese et al., 2015), the conditions of all rules are grouped by column
//! and sorted by threshold. The index stores how many conditions of each rule fail on a row of
//! zeros. For another row, it corrects those counts at the thresholds between 0 and each value. A
//! zero needs no correction, so a column of rare category levels costs almost nothing.

use super::tree::{Branch, Tree};
use crate::numeric::order::{group_by_column, sort_by_key};

/// What the index knows about the output of one tree: the number of its conditions that fail, and
/// the flag `MUST_WALK` above those bits. A rule has at most 2¹² conditions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TreeState(u16);

impl TreeState {
    /// The tree is a rule, and all its conditions hold.
    pub const HOLDS: Self = Self(0);
    /// Only a walk through the tree can tell its output. In any state other than these two, the
    /// output is 0.
    pub const MUST_WALK: Self = Self(1 << 15);

    #[inline(always)]
    fn add_failures(&mut self, count: i16) {
        self.0 = self.0.wrapping_add_signed(count);
    }
}

/// One condition of a rule.
#[derive(Debug)]
struct IndexedCondition {
    threshold: f64,
    tree: u32,
    /// Whether the condition is `value ≥ threshold`, rather than `value < threshold`.
    requires_high: bool,
    rejects_missing: bool,
}

impl IndexedCondition {
    /// 1 if `value` fails the condition, and 0 if it meets it.
    #[inline(always)]
    fn failures(&self, value: f64) -> i16 {
        i16::from(match value.is_nan() {
            true => self.rejects_missing,
            false => (value >= self.threshold) != self.requires_high,
        })
    }
}

/// All conditions on one column, sorted by threshold.
#[derive(Debug)]
struct ColumnConditions {
    column: usize,
    /// The column's position among all the columns that the trees test.
    position: usize,
    conditions: Vec<IndexedCondition>,
}

impl ColumnConditions {
    /// The conditions whose threshold is above `low` and at most `high`. These tell `low` and
    /// `high` apart.
    #[inline]
    fn between(&self, low: f64, high: f64) -> &[IndexedCondition] {
        let n_passed = |value| self.conditions.partition_point(|test| test.threshold <= value);
        self.conditions.get(n_passed(low)..n_passed(high)).unwrap_or_default()
    }
}

/// The conditions of the trees that are rules: those with a single path to a non-zero leaf, on which
/// each split compares a numeric column with one threshold.
#[derive(Debug)]
pub(super) struct RuleIndex {
    columns: Vec<ColumnConditions>,
    /// The state of each tree for a row of zeros.
    zero_row_states: Vec<TreeState>,
    /// For each tree, the value of its non-zero leaf, or `None` if it is not a rule.
    pub rule_values: Vec<Option<f64>>,
}

impl RuleIndex {
    /// `columns` are those that the `trees` test, in increasing order.
    pub fn new(trees: &[Tree], columns: &[usize], is_categorical: impl Fn(usize) -> bool) -> Self {
        let mut conditions = Vec::new();
        let mut zero_row_states = vec![TreeState::MUST_WALK; trees.len()];
        let mut rule_values = vec![None; trees.len()];
        for (index, tree) in trees.iter().enumerate() {
            let Some((path, value)) = only_path(tree) else { continue };
            let mut splits = path.iter().map(|branch| &tree.splits[branch.split]);
            if splits.any(|split| !split.has_one_threshold() || is_categorical(split.column())) {
                continue;
            }
            (zero_row_states[index], rule_values[index]) = (TreeState::HOLDS, Some(value));
            for Branch { split, is_high } in path {
                let split = &tree.splits[split];
                let condition = IndexedCondition {
                    threshold: split.threshold,
                    tree: index as u32,
                    requires_high: is_high,
                    rejects_missing: split.missing_is_high != is_high,
                };
                zero_row_states[index].add_failures(condition.failures(0.0));
                conditions.push((split.column(), condition));
            }
        }
        let sorted = |(column, mut conditions): (usize, Vec<IndexedCondition>)| {
            sort_by_key(&mut conditions, |condition| condition.threshold);
            let position = columns.partition_point(|&other| other < column);
            ColumnConditions { column, position, conditions }
        };
        Self {
            columns: group_by_column(conditions).into_iter().map(sorted).collect(),
            zero_row_states,
            rule_values,
        }
    }

    /// The state of each tree for the row whose values are given by `value_of(column)`.
    pub fn states(&self, value_of: impl Fn(usize) -> f64) -> Vec<TreeState> {
        self.states_of_values(|column| value_of(column.column))
    }

    fn states_of_values(&self, value_of: impl Fn(&ColumnConditions) -> f64) -> Vec<TreeState> {
        let mut states = self.zero_row_states.clone();
        for column in &self.columns {
            let value = value_of(column);
            if value.is_nan() {
                for condition in &column.conditions {
                    let change = condition.failures(value) - condition.failures(0.0);
                    states[condition.tree as usize].add_failures(change);
                }
            } else if value != 0.0 {
                // Each of these conditions fails for exactly one of 0 and `value`.
                for condition in column.between(value.min(0.0), value.max(0.0)) {
                    let fails = condition.requires_high == (value < 0.0);
                    states[condition.tree as usize].add_failures(2 * i16::from(fails) - 1);
                }
            }
        }
        states
    }

    /// The state of each tree for all attacks on a row. `range_of(position)` gives the row's value
    /// in one of the tested columns, and a lower and an upper bound on its attacked value. A rule
    /// whose output an attack might change must be walked.
    pub fn states_under_attack(
        &self,
        range_of: impl Fn(usize) -> (f64, [f64; 2]),
    ) -> Vec<TreeState> {
        let mut states = self.states_of_values(|column| range_of(column.position).0);
        for column in &self.columns {
            // A missing value stays missing. Its bounds are NaN, with no threshold between them.
            let (value, [low, high]) = range_of(column.position);
            for condition in column.between(low, high) {
                let state = &mut states[condition.tree as usize];
                state.add_failures(-condition.failures(value));
                state.0 |= TreeState::MUST_WALK.0;
            }
        }
        states
    }
}

/// The path to the non-zero leaf of `tree` and that leaf's value, if there is exactly one such path.
fn only_path(tree: &Tree) -> Option<(Vec<Branch>, f64)> {
    let (mut first, mut n_paths) = (None, 0);
    tree.for_each_path(|path, value| {
        first.get_or_insert_with(|| (path.to_vec(), value));
        n_paths += 1;
    });
    first.filter(|_| n_paths == 1)
}
