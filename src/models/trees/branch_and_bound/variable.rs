//! The variables of an attack on a tree ensemble, and the candidate values of each.
//!
//! A variable is a numeric column, a categorical column or a whole one-hot group. Trees are
//! piecewise constant, so among values that all splits treat alike, branch and bound needs only the
//! cheapest for the attacker. A *level* is one category: a code of a categorical column, or a
//! column of a one-hot group.

use crate::data::Row;
use crate::models::trees::forest::Forest;
use crate::models::trees::tree::TreeSplit;
use crate::numeric::directed::{difference, quotient};
use crate::numeric::float::Float;
use crate::numeric::order::sort_values;
use crate::threat::{ColumnConstraints, Edit, OneHotColumns};

/// A function that rounds to the rows' float type: upwards if `up`, and downwards otherwise.
pub(super) type DirectedRounding = fn(f64, up: bool) -> f64;

/// The [`DirectedRounding`] for the float type `F`.
pub(super) fn round_directed<F: Float>(value: f64, up: bool) -> f64 {
    if up { F::at_least(value) } else { F::at_most(value) }.widen()
}

/// A value that the attacker can give to a variable.
#[derive(Clone, Copy)]
pub(super) struct CandidateChange {
    /// The column's new value. For a one-hot group, this is instead the index of the column that is
    /// set to 1, or NaN if all the group's columns are 0.
    pub value: f64,
    /// The size of the change from the original value, in the units of the norm, rounded down.
    pub size: f64,
}

/// A column or a one-hot group of one row, which the attacker changes as a unit.
#[derive(Clone, Copy)]
pub(super) struct AttackVariable<'a> {
    forest: &'a Forest,
    column: usize,
    kind: VariableKind<'a>,
    /// The value in the unperturbed row, encoded like [`CandidateChange::value`].
    original: f64,
}

#[derive(Clone, Copy)]
enum VariableKind<'a> {
    Numeric,
    Categorical,
    OneHot(&'a OneHotColumns),
}

impl<'a> AttackVariable<'a> {
    /// The variable of `row` that contains `column`.
    pub fn new(forest: &'a Forest, row: Row<'_>, column: usize) -> Self {
        let attacker = forest.attacker();
        let (kind, original) = match attacker.column(column).group() {
            Some(group) => {
                let group = &attacker.groups[group];
                let level = group.columns.iter().find(|&&level| row.value(level) != 0.0);
                (VariableKind::OneHot(group), level.map_or(f64::NAN, |&level| level as f64))
            }
            None if forest.is_categorical(column) => (VariableKind::Categorical, row.value(column)),
            None => (VariableKind::Numeric, row.value(column)),
        };
        Self { forest, column, kind, original }
    }

    /// Returns the candidates, sorted by value with NaN last, and the index of the original value
    /// among them.
    ///
    /// Every candidate satisfies the threat model's constraints, has a size of at most `max_size`,
    /// and is rounded by `round` to the rows' float type. `splits` are the splits that test this
    /// variable, with columns given as indices into `Forest::columns`.
    pub fn candidates<'s>(
        self,
        splits: impl Iterator<Item = &'s TreeSplit>,
        max_size: f64,
        round: DirectedRounding,
    ) -> (Vec<CandidateChange>, usize) {
        let constraints = self.forest.attacker().column(self.column);
        // What the splits test: the levels of a one-hot group, and otherwise thresholds.
        let mut breakpoints: Vec<f64> = match self.kind {
            VariableKind::OneHot(_) => {
                splits.map(|split| self.forest.columns[split.column()] as f64).collect()
            }
            _ => splits
                .flat_map(TreeSplit::thresholds)
                .filter(|threshold| threshold.is_finite())
                .collect(),
        };
        sort_values(&mut breakpoints);
        breakpoints.dedup();
        let mut candidates = match self.kind {
            VariableKind::Numeric => self.numeric_candidates(constraints, breakpoints, round),
            VariableKind::Categorical => {
                self.categorical_candidates(constraints, breakpoints, round)
            }
            VariableKind::OneHot(group) => self.one_hot_candidates(group, breakpoints),
        };
        candidates
            .retain(|candidate| candidate.size <= max_size && !self.is_unchanged(candidate.value));
        candidates.dedup_by_key(|candidate| candidate.value);
        let original_index = candidates
            .partition_point(|candidate| candidate.value < self.original || self.original.is_nan());
        candidates.insert(original_index, CandidateChange { value: self.original, size: 0.0 });
        (candidates, original_index)
    }

    /// For each threshold, the nearest value on its far side, if the constraints allow that value.
    fn numeric_candidates(
        self,
        constraints: &ColumnConstraints,
        thresholds: Vec<f64>,
        round: DirectedRounding,
    ) -> Vec<CandidateChange> {
        let candidate_across = |threshold: f64| {
            let rising = threshold > self.original;
            let (value, unit_change) = (
                round(constraints.nearest_value_across(threshold, rising), rising),
                constraints.unit_change(rising),
            );
            let size = || match constraints.is_integer {
                true => constraints.integer_change_size(self.original, value),
                false => quotient(
                    difference(value.max(self.original), value.min(self.original)).down(),
                    unit_change,
                )
                .down(),
            };
            (value.is_finite() && constraints.is_in_range(value) && unit_change > 0.0)
                .then(|| CandidateChange { value, size: size().max(0.0) })
        };
        thresholds.into_iter().filter_map(candidate_across).collect()
    }

    /// The smallest allowed code in each interval between `thresholds`, and NaN.
    ///
    /// Codes are non-negative integers. A missing value counts as one more level, but it is not
    /// ordered against the codes. A column that may only increase or only decrease therefore cannot
    /// change to or from missing.
    fn categorical_candidates(
        self,
        constraints: &ColumnConstraints,
        thresholds: Vec<f64>,
        round: DirectedRounding,
    ) -> Vec<CandidateChange> {
        // `abs` turns −0 into 0.
        let code =
            |lower_bound: f64| round(lower_bound.max(constraints.low).ceil(), true).max(0.0).abs();
        let codes = [0.0].into_iter().chain(thresholds).map(code);
        let codes = codes.filter(|&value| value.is_finite() && constraints.is_in_range(value));
        // `unit_change(true)` is positive if the column may rise, and `unit_change(false)` if it
        // may fall. Comparisons with NaN are false, so a change to or from missing needs both.
        let is_allowed = |&value: &f64| {
            (value < self.original || constraints.unit_change(true) > 0.0)
                && (value > self.original || constraints.unit_change(false) > 0.0)
        };
        codes
            .chain([f64::NAN])
            .filter(is_allowed)
            .map(|value| CandidateChange { value, size: constraints.increment() })
            .collect()
    }

    /// The levels that the group may switch to, among the `tested` ones, and NaN. NaN sets all the
    /// group's columns to 0, which stands for every level that no split tests.
    fn one_hot_candidates(
        self,
        group: &OneHotColumns,
        mut tested: Vec<f64>,
    ) -> Vec<CandidateChange> {
        let constraints = |level: f64| self.forest.attacker().column(level as usize);
        if !self.original.is_nan() && !constraints(self.original).may_turn_off() {
            return Vec::new();
        }
        tested.retain(|&level| constraints(level).may_turn_on());
        tested
            .into_iter()
            .chain([f64::NAN])
            .map(|value| CandidateChange { value, size: group.cost })
            .collect()
    }

    /// Whether `split` sends the row to its high child when this variable has `value`.
    #[inline]
    pub fn is_high(self, split: &TreeSplit, value: f64) -> bool {
        split.is_high(match self.kind {
            VariableKind::OneHot(_) => {
                f64::from(value == self.forest.columns[split.column()] as f64)
            }
            _ => value,
        })
    }

    /// The smallest value above `value` at which the outcome of `split` may change, or ∞.
    #[inline]
    pub fn next_change_point(self, split: &TreeSplit, value: f64) -> f64 {
        let VariableKind::OneHot(_) = self.kind else { return split.next_threshold(value) };
        let level = self.forest.columns[split.column()] as f64;
        // In a one-hot group, the split singles out the one value `level`.
        [level, level + 1.0].into_iter().find(|&point| point > value).unwrap_or(f64::INFINITY)
    }

    /// The edits to the row that change this variable from its original value to `to`.
    pub fn edits(self, to: f64) -> Vec<Edit<f64>> {
        let level = |column: f64| (!column.is_nan()).then_some(column as usize);
        match self.kind {
            VariableKind::OneHot(_) => Edit::from_switch(level(self.original), level(to)).collect(),
            _ => vec![Edit { column: self.column, from: self.original, to }],
        }
    }

    fn is_unchanged(self, value: f64) -> bool {
        value == self.original || (value.is_nan() && self.original.is_nan())
    }
}
