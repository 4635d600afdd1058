//! [`Attacker`]: a [`Threat`] that has been validated and resolved for a given number of columns.
//! Training, certification and attacks all use this form.
//!
//! The *size* of an attack `δ` is `‖δ / scale‖`, where each column has its own scale. At radius ε,
//! a row may be attacked with a size of up to ε times the *budget* of its class. A *one-hot group*
//! is the set of columns that encode one categorical feature. An *increment* is the size of a
//! change by 1 in an integer column, or of switching a one-hot group to another level (category).

use std::sync::Arc;

use super::column_constraints::{ColumnConstraints, OneHotColumns};
use super::constraint_table::ConstraintTable;
use super::model::{Threat, UNEQUAL_BUDGETS};
use crate::data::{NEGATIVE, POSITIVE, Rows};
use crate::error::{Error, Result, check};
use crate::norm::{Lp, Norm, as_lp, check_contract, downcast};
use crate::numeric::directed::{product, quotient};
use crate::numeric::float::Float;

/// A norm is rejected unless the bound on its relative rounding error is below this.
const MAX_ROUNDING_BOUND: f64 = 0.1;
/// Increments whose ratio is at most this count as equal. For example, `1 / scale` for a scale of
/// 10 must match a switch cost of 0.1 despite rounding.
const SAME_INCREMENT_RATIO: f64 = 1.0 + 8.0 * f64::EPSILON;

/// The shape of the set of allowed perturbations. Scales and class budgets only stretch the set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AttackSet {
    /// The full ball of any norm.
    Ball,
    /// An ℓp ball in which some columns are frozen or may change in only one direction.
    Restricted(Lp),
    /// An ℓp ball, restricted or not, with ranges or integer columns. This is the only set that
    /// depends on the row's values.
    RowDependent(Lp),
}

/// A threat model, validated and resolved for `n_columns` columns. Cloning is cheap. The type is
/// `pub` only because it appears in sealed traits.
#[derive(Clone, Debug)]
pub struct Attacker {
    /// The threat model as the user stated it. An attacker that is derived from another for
    /// training keeps the original `threat`, which may then disagree with the other fields.
    pub threat: Threat,
    pub norm: Arc<dyn Norm>,
    pub(crate) set: AttackSet,
    /// The multiples of ε by which rows of the negative class and the positive class may be moved.
    pub budgets: [f64; 2],
    /// Whether the positive class was only guessed, in which case options that depend on it, such
    /// as a false-positive rate, are refused. A fit sets this if the positive class was neither
    /// named nor evident. Loading always sets it, because files do not record it.
    pub is_positive_class_unconfirmed: bool,
    pub n_columns: usize,
    pub(crate) groups: Arc<[OneHotColumns]>,
    /// Whether any column is an integer column. One-hot columns count as integer columns.
    pub has_integer_columns: bool,
    /// The number of columns whose range excludes 0. Every sparse row must store these columns.
    pub(super) n_never_zero: usize,
    /// The constraints on each column. `columns.runs` has one entry for each stretch of consecutive
    /// columns with the same constraints.
    pub(super) columns: ConstraintTable,
}

impl Attacker {
    /// Validates `threat` for rows of `n_columns` columns. The ends of ranges are rounded to `F`.
    pub fn new<F: Float>(threat: &Threat, n_columns: usize) -> Result<Self> {
        let norm = threat.norm();
        check::size("columns, as the norm has", norm.dimension().unwrap_or(n_columns), n_columns)?;
        let bound = norm.rounding_bound(n_columns);
        let is_small = (0.0..MAX_ROUNDING_BOUND).contains(&bound);
        check::that(is_small, "the norm's rounding bound", "from 0 to 0.1", bound)?;
        check_contract(norm, n_columns)?;
        for budget in threat.budgets {
            check::non_negative("a class budget", budget)?;
        }
        let (columns, groups) = ConstraintTable::resolve::<F>(&threat.constraints, n_columns)?;
        let needs_lp = |constraints: &ColumnConstraints| {
            constraints.has_range() || constraints.is_restricted() || constraints.is_integer
        };
        if as_lp(norm).is_none() && columns.runs.iter().any(needs_lp) {
            let what =
                "frozen, one-way, whole or one-hot columns or ranges with a norm other than ℓp";
            return Err(Error::Unsupported { what });
        }
        Ok(Self::from_constraints(threat, n_columns, columns, groups))
    }

    /// Builds an attacker from resolved constraints, without validation. Unless the norm is ℓp, the
    /// only constraints may be scales.
    pub(super) fn from_constraints(
        threat: &Threat,
        n_columns: usize,
        columns: ConstraintTable,
        groups: Vec<OneHotColumns>,
    ) -> Self {
        let (norm, budgets) = (threat.norm.clone(), threat.budgets);
        let has_integer_columns = columns.runs.iter().any(|constraints| constraints.is_integer);
        let set = match as_lp(&*norm) {
            Some(lp)
                if has_integer_columns || columns.runs.iter().any(ColumnConstraints::has_range) =>
            {
                AttackSet::RowDependent(lp)
            }
            Some(lp) if columns.runs.iter().any(ColumnConstraints::is_restricted) => {
                AttackSet::Restricted(lp)
            }
            _ => AttackSet::Ball,
        };
        let n_never_zero = columns.count(n_columns, |constraints| !constraints.is_in_range(0.0));
        Self {
            threat: threat.clone(),
            norm,
            set,
            budgets,
            is_positive_class_unconfirmed: false,
            n_columns,
            groups: groups.into(),
            has_integer_columns,
            n_never_zero,
            columns,
        }
    }

    /// The attacker for the same model under another `threat`, or for another float type.
    pub fn with_threat<F: Float>(&self, threat: &Threat) -> Result<Self> {
        let is_positive_class_unconfirmed = self.is_positive_class_unconfirmed;
        Ok(Self { is_positive_class_unconfirmed, ..Self::new::<F>(threat, self.n_columns)? })
    }

    /// The attacker for a training table. Returns an error if a row violates the constraints.
    pub fn for_rows<F: Float>(threat: &Threat, rows: &dyn Rows) -> Result<Self> {
        let attacker = Self::new::<F>(threat, rows.n_columns())?;
        attacker.check_rows(rows).map(|()| attacker)
    }

    /// Returns an error if there are more than two classes and the two class budgets differ.
    pub fn check_n_classes(&self, n_classes: usize) -> Result<()> {
        if n_classes > 2 && self.budgets[NEGATIVE] != self.budgets[POSITIVE] {
            return Err(UNEQUAL_BUDGETS);
        }
        Ok(())
    }

    /// A copy of this attacker with the class budgets reset to those that the user stated in
    /// `threat`.
    pub fn with_stated_budgets(&self) -> Self {
        Self { budgets: self.threat.budgets, ..self.clone() }
    }

    /// A copy of this attacker for a model whose negative and positive classes have been swapped.
    pub fn with_classes_swapped(&self) -> Self {
        let mut swapped = Self { is_positive_class_unconfirmed: false, ..self.clone() };
        swapped.budgets.reverse();
        swapped.threat.budgets.reverse();
        swapped
    }

    /// Whether the threat model equals its own [reverse](Threat::reversed).
    #[cfg(feature = "serde")]
    pub fn is_symmetric(&self) -> bool {
        self.budgets[NEGATIVE] == self.budgets[POSITIVE]
            && self
                .columns
                .runs
                .iter()
                .all(|constraints| constraints.may_rise == constraints.may_fall)
    }

    /// The budget of `class`. All classes after the first share the positive class's budget.
    pub fn budget(&self, class: usize) -> f64 {
        self.budgets[class.min(POSITIVE)]
    }

    /// The maximum size of an attack on a row of `class`, which is `eps · budget`, rounded down.
    pub fn allowed_size(&self, class: usize, eps: f64) -> f64 {
        product(eps, self.budget(class)).down().max(0.0)
    }

    /// The maximum size of an attack on a row of any class, rounded up.
    pub fn max_allowed_size(&self, eps: f64) -> f64 {
        product(eps, self.budgets[NEGATIVE].max(self.budgets[POSITIVE])).up().min(f64::MAX)
    }

    /// The ε that allows an attack of this `size` on a row of `class`, which is `size / budget`,
    /// rounded down. It is infinite if the budget is 0.
    #[inline]
    pub fn eps_for_size(&self, class: usize, size: f64) -> f64 {
        match self.budget(class) {
            0.0 => f64::INFINITY,
            budget => quotient(size, budget).down().max(0.0),
        }
    }

    #[inline]
    pub(crate) fn column(&self, column: usize) -> &ColumnConstraints {
        self.columns.get(column)
    }

    /// The switch cost of a one-hot column, or the size of a change by 1 in an unfrozen integer
    /// column. `None` for any other column.
    pub fn increment(&self, column: usize) -> Option<f64> {
        let constraints = self.column(column);
        match constraints.group() {
            Some(group) => Some(self.groups[group].cost),
            None => (constraints.is_integer && !constraints.is_frozen())
                .then(|| constraints.increment()),
        }
    }

    /// The increment that all the integer and one-hot columns among `columns` share. `None` if
    /// their increments differ, or there are no such columns.
    pub fn common_increment(&self, columns: impl Iterator<Item = usize>) -> Option<f64> {
        let increments = columns.filter_map(|column| self.increment(column));
        let (smallest, largest) = increments
            .fold((f64::INFINITY, 0.0_f64), |(smallest, largest), increment| {
                (smallest.min(increment), largest.max(increment))
            });
        (smallest <= largest && largest <= smallest * SAME_INCREMENT_RATIO).then_some(smallest)
    }

    /// Like [`Self::common_increment`], but also `None` if a continuous column can change. If it is
    /// `Some`, every change to these `columns` is a whole number of increments (edits).
    pub fn edit_increment(&self, columns: impl Iterator<Item = usize> + Clone) -> Option<f64> {
        let mut constraints = columns.clone().map(|column| self.column(column));
        let has_only_integer_changes =
            constraints.all(|constraints| constraints.is_integer || constraints.is_frozen());
        self.common_increment(columns).filter(|_| has_only_integer_changes)
    }

    /// Whether certificates are exact for a linear score that depends on these `columns`.
    ///
    /// Only integer columns can make them inexact. With such columns, the worst case is found
    /// exactly under ℓ∞, and under ℓ1 if all the increments are equal.
    pub fn is_exact_for(&self, columns: impl Iterator<Item = usize> + Clone) -> bool {
        let is_continuous = || columns.clone().all(|column| self.increment(column).is_none());
        match self.set {
            AttackSet::RowDependent(Lp::INFINITY) | AttackSet::Ball | AttackSet::Restricted(_) => {
                true
            }
            AttackSet::RowDependent(Lp::ONE) => {
                is_continuous() || self.common_increment(columns).is_some()
            }
            AttackSet::RowDependent(_) => is_continuous(),
        }
    }

    /// The semi-axis along each column of the set of attacks of size 1, ignoring ranges. `None`
    /// unless that set is an axis-aligned ellipsoid: an ℓ2 ball with no one-way columns or one-hot
    /// groups.
    pub fn semi_axes(&self) -> Option<Vec<f64>> {
        let is_symmetric = |constraints: &ColumnConstraints| {
            constraints.unit_change(true) == constraints.unit_change(false)
        };
        (self.built_in_lp() == Some(Lp::TWO)
            && self.groups.is_empty()
            && self.columns.runs.iter().all(is_symmetric))
        .then(|| (0..self.n_columns).map(|column| self.column(column).unit_change(true)).collect())
    }

    /// The norm, if it is the crate's own [`Lp`]. `Lp` accepts vectors of any length, so zero
    /// entries can be omitted.
    pub(super) fn built_in_lp(&self) -> Option<Lp> {
        downcast(&*self.norm).copied()
    }

    /// Builds a vector to pass to the norm from `(column, value)` entries. For a built-in ℓp norm
    /// it holds only the values. For any other norm it is dense, with zeros in the other columns.
    pub(super) fn norm_argument(&self, entries: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        if self.built_in_lp().is_some() {
            return entries.map(|(_, value)| value).collect();
        }
        let mut vector = vec![0.0; self.n_columns];
        entries.for_each(|(column, value)| vector[column] = value);
        vector
    }
}
