//! Rules and ensembles of rules as boosting represents them, on binned columns.
//!
//! A rule adds a constant to the score of the rows that meet all its threshold conditions. The
//! binned training data is a [`DesignMatrix`], which lists the candidate thresholds (*steps*) of
//! each column. A row's bin in a column tells on which side of each threshold the row lies after
//! the worst-case attack.

use std::ops::Range;

use crate::data::{NEGATIVE, POSITIVE};
use crate::estimator::Monitor;
use crate::estimator::binning::DesignMatrix;
use crate::numeric::float::Float;
use crate::numeric::{parallel, simd};

/// The number of rows in a chunk, chosen so that a chunk stays in the L1 cache while a batch of
/// rules is applied to it.
pub(super) const CHUNK_ROWS: usize = 2048;

/// A threshold condition: the index of a column in the [`DesignMatrix`], and of a step in that
/// column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BinnedCondition {
    pub column: usize,
    pub step: usize,
}

/// A rule that adds `sign · coefficient` to the score of each row that meets all its conditions
/// under attack.
///
/// A step is *rising* if values above it favour the positive class, and *falling* if they favour
/// the negative class. A positive rule requires values above its rising steps and below its falling
/// steps, and a negative rule requires the opposite. Either way, crossing a step upwards can only
/// raise the score if the step is rising, and only lower it if the step is falling. So the
/// direction of the worst attack depends on the step and not on the rule, and all rules can share
/// the same bins.
#[derive(Clone)]
pub(super) struct BinnedRule {
    /// 1 if the rule favours the positive class, and −1 if it favours the negative class.
    pub sign: f64,
    /// The conditions that must all hold, sorted. A rule without conditions is a constant.
    pub conditions: Vec<BinnedCondition>,
    /// The magnitude of the rule's value.
    pub coefficient: f64,
    /// The fraction of the rows that meet all the conditions.
    pub coverage: f64,
    /// The number of rounds that have grown this rule.
    pub times_grown: u32,
}

impl BinnedRule {
    pub fn new(sign: f64) -> Self {
        Self { sign, conditions: Vec::new(), coefficient: 0.0, coverage: 0.0, times_grown: 1 }
    }

    /// Whether `condition` holds for values at or above its threshold, rather than below it.
    pub fn requires_high_side(
        &self,
        design: &DesignMatrix<'_>,
        condition: BinnedCondition,
    ) -> bool {
        design.columns[condition.column].steps[condition.step].sign() == self.sign
    }

    pub fn has_one_sparse_condition(&self, design: &DesignMatrix<'_>) -> bool {
        matches!(self.conditions[..], [only] if design.columns[only.column].sparsity.is_some())
    }

    pub fn has_same_conditions(&self, other: &Self) -> bool {
        self.sign == other.sign && self.conditions == other.conditions
    }

    /// The amount that the rule adds to the score of a row that meets its conditions.
    pub fn value(&self) -> f64 {
        self.sign * self.coefficient
    }

    /// Half the mean absolute deviation of the rule's output over the rows, which is
    /// `coefficient · p · (1 − p)` for a coverage of `p`.
    pub fn importance(&self) -> f64 {
        self.coefficient * self.coverage * (1.0 - self.coverage)
    }

    /// Writes one byte of `mask` for each of `rows`, which all belong to `class`: −1 (all bits set)
    /// if the row meets the conditions, and 0 otherwise.
    #[inline(always)]
    pub fn write_mask(
        &self,
        design: &DesignMatrix<'_>,
        class: usize,
        rows: &Range<usize>,
        mask: &mut [i8],
    ) {
        mask.fill(-1);
        for &condition in &self.conditions {
            let is_high = self.requires_high_side(design, condition);
            let column = &design.columns[condition.column];
            column.intersect_mask(mask, (class, rows), condition.step, is_high);
        }
    }
}

/// A sum of rules and an intercept.
#[derive(Clone, Default)]
pub(super) struct BinnedEnsemble {
    /// The rules, which all have a coefficient above 0.
    pub rules: Vec<BinnedRule>,
    pub intercept: f64,
    /// The number of boosting rounds that built the ensemble.
    pub rounds: usize,
}

impl BinnedEnsemble {
    pub fn n_conditions(&self) -> usize {
        self.rules.iter().map(|rule| rule.conditions.len()).sum()
    }

    pub fn scale(&mut self, factor: f64) {
        self.rules.iter_mut().for_each(|rule| rule.coefficient *= factor);
        self.intercept *= factor;
    }

    /// Rounds the coefficients and the intercept to the model's float type.
    pub fn round_values<F: Float>(&mut self) {
        let coefficients = self.rules.iter_mut().map(|rule| &mut rule.coefficient);
        coefficients
            .chain([&mut self.intercept])
            .for_each(|value| *value = F::nearest(*value).widen());
    }

    /// The score of each row of `design`, under the attack with which the rows were binned.
    pub fn scores(&self, design: &DesignMatrix<'_>, monitor: &Monitor) -> Vec<f64> {
        let chunk_scores = |(class, rows): (usize, Range<usize>)| {
            let (mut scores, mut mask) = (vec![self.intercept; rows.len()], vec![0; rows.len()]);
            simd::vectorised(
                #[inline(always)]
                || {
                    for rule in &self.rules {
                        rule.write_mask(design, class, &rows, &mut mask);
                        simd::add_masked_f64(&mut scores, &mask, rule.value());
                    }
                },
            );
            monitor.report_work(self.rules.len() * rows.len());
            scores
        };
        parallel::map(row_chunks(design), self.rules.len() * design.n_rows, chunk_scores).concat()
    }

    /// A bound on the rounding error of each of the [`scores`](Self::scores).
    pub fn rounding_error(&self) -> f64 {
        let magnitude =
            self.rules.iter().map(|rule| rule.coefficient).sum::<f64>() + self.intercept.abs();
        f64::EPSILON * (self.rules.len() + 1) as f64 * magnitude
    }
}

/// Divides the rows of `design` into chunks, and yields each chunk's class and rows.
pub(super) fn row_chunks(design: &DesignMatrix<'_>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let classes = [(NEGATIVE, 0..design.n_negative), (POSITIVE, design.n_negative..design.n_rows)];
    classes.into_iter().flat_map(|(class, rows)| {
        let end = rows.end;
        rows.step_by(CHUNK_ROWS).map(move |start| (class, start..end.min(start + CHUNK_ROWS)))
    })
}
