//! Relaxations of a threat model for training: simpler attackers that are at least as strong as the
//! true one, such as an attacker with continuous instead of integer changes.
//!
//! The *size* of a change is its distance divided by the column's scale. An attack's size may be up
//! to ε times the *budget* of the row's class. An *increment* is the size of a change by 1 in an
//! integer column, or of a *switch* from one column of a one-hot group to another.

use super::attacker::{AttackSet, Attacker};
use super::column_constraints::{ColumnConstraints, OneHotColumns};
use crate::norm::Lp;

/// The factor by which training enlarges the allowed size, so that a change which exceeds that size
/// only by rounding error counts as affordable, as it does for a certificate in `f32`.
pub(crate) const BUDGET_SLACK_FACTOR: f64 = 1.0 + 1e-6;
/// The maximum number of increments per column for which [`Attacker::additive_cost_exponent`]
/// treats costs as additive under a norm other than ℓ1.
const MAX_ADDITIVE_INCREMENTS: f64 = 2.0;

impl Attacker {
    /// The continuous relaxation: an attacker with no integer or one-hot constraints that can make
    /// every change that this attacker can at `eps`, when both are measured in `lp`.
    pub fn continuous(&self, lp: Lp, eps: f64) -> Self {
        if !self.has_integer_columns {
            return self.clone();
        }
        let max_sizes = self.budgets.map(|budget| eps * budget);
        let relax = |constraints: &ColumnConstraints| {
            if !constraints.is_integer || constraints.is_frozen() {
                return constraints.continuous(constraints.scale);
            }
            let scale = constraints
                .group()
                .map_or(constraints.scale, |group| self.groups[group].cost.recip());
            // A switch changes two columns by 1, which has an ℓp norm of `2^(1/p)`. Stretching
            // their scales by that factor keeps the switch affordable.
            let stretch =
                if constraints.group().is_some() { 2_f64.powf(lp.p().recip()) } else { 1.0 };
            // The relaxed scale for attacks of up to `size`. Under ℓ∞ it lets the column move by
            // exactly the number of increments that fit. If none fits, the column is frozen.
            let scale_for = |size: f64| match (size * scale * BUDGET_SLACK_FACTOR).floor() {
                increments if increments >= 1.0 && lp == Lp::INFINITY => increments / size,
                increments if increments >= 1.0 => scale * stretch,
                _ => 0.0,
            };
            constraints
                .continuous(max_sizes.map(scale_for).into_iter().fold(0.0, f64::max).min(f64::MAX))
        };
        Self::from_constraints(&self.threat, self.n_columns, self.columns.map(relax), Vec::new())
    }

    /// The continuous relaxation at `eps` under the attacker's own norm.
    pub fn relaxed(&self, eps: f64) -> Self {
        match self.set {
            // Only a `RowDependent` set can have integer or one-hot columns.
            AttackSet::RowDependent(lp) => self.continuous(lp, eps),
            AttackSet::Ball | AttackSet::Restricted(_) => self.clone(),
        }
    }

    /// Returns the norm's exponent `p` if training may treat costs as additive: each change by 1
    /// costs `incrementᵖ`, and the costs sum to at most `sizeᵖ`, where `size` is the largest
    /// allowed at `eps`.
    ///
    /// Under ℓ1 this is exact. For `1 < p < ∞` it strengthens the attacker, because a change by `k`
    /// is charged `k·incrementᵖ` instead of `kᵖ·incrementᵖ`. So it is allowed only if all unfrozen
    /// columns are integer columns with `k ≤ MAX_ADDITIVE_INCREMENTS`. The attacker is then still
    /// far weaker than the continuous relaxation.
    pub fn additive_cost_exponent(&self, eps: f64) -> Option<f64> {
        let AttackSet::RowDependent(lp) = self.set else { return None };
        let size = eps * self.budgets.into_iter().fold(0.0, f64::max);
        let has_few_increments = |column: usize| {
            let constraints = self.column(column);
            let max_increments =
                |increment: f64| (size / increment).floor().min(constraints.high - constraints.low);
            constraints.is_frozen()
                || self
                    .increment(column)
                    .is_some_and(|increment| max_increments(increment) <= MAX_ADDITIVE_INCREMENTS)
        };
        (lp == Lp::ONE || (lp != Lp::INFINITY && (0..self.n_columns).all(has_few_increments)))
            .then_some(lp.p())
    }

    /// A stronger attacker that ignores ranges. `self` must have no integer columns.
    pub fn without_ranges(&self) -> Self {
        let unbounded = |constraints: &ColumnConstraints| ColumnConstraints {
            low: f64::NEG_INFINITY,
            high: f64::INFINITY,
            ..*constraints
        };
        Self::from_constraints(
            &self.threat,
            self.n_columns,
            self.columns.map(unbounded),
            Vec::new(),
        )
    }

    /// The attacker for a table that has only these sorted `columns`. `None` unless the norm is a
    /// built-in ℓp norm, as other norms may need every column.
    pub fn select(&self, columns: &[usize]) -> Option<Self> {
        self.built_in_lp()?;
        let restrict_group = |group: &OneHotColumns| OneHotColumns {
            columns: group
                .columns
                .iter()
                .filter_map(|column| columns.binary_search(column).ok())
                .collect(),
            cost: group.cost,
        };
        let groups = self.groups.iter().map(restrict_group).collect();
        Some(Self::from_constraints(
            &self.threat,
            columns.len(),
            self.columns.select(columns),
            groups,
        ))
    }
}
