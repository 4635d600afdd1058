//! A threat model, checked against a table's number of columns.

use std::sync::Arc;

use super::column_rules::{ColumnRules, Group};
use super::model::{Threat, UNEQUAL_BUDGETS};
use super::rule_table::RuleTable;
use crate::data::{NEGATIVE, POSITIVE, Rows};
use crate::error::{Error, Result, check};
use crate::norm::{Lp, Norm, as_lp, check_contract, downcast};
use crate::numeric::directed::{product, quotient};
use crate::numeric::float::Float;

/// A norm whose own rounding error may be greater than this is refused.
const MAX_ROUNDING_BOUND: f64 = 0.1;
/// Increments this close are one increment, such as those of a scale of 10 and a cost of 0.1.
const SAME_INCREMENT: f64 = 1.0 + 8.0 * f64::EPSILON;

/// The shape of the set of allowed changes. Scales and class budgets only stretch it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AttackSet {
    /// The whole ball, of any norm.
    Ball,
    /// An ℓp ball in which some columns are frozen or move only one way.
    Restricted(Lp),
    /// An ℓp ball, restricted or not, cut off by ranges or thinned to whole moves. Only this set
    /// differs from row to row.
    Ranged(Lp),
}

/// Cloning one is cheap. It is `pub` only to appear in sealed traits.
#[derive(Clone, Debug)]
pub struct Attacker {
    /// As the user stated it. An attacker that is derived for training keeps that of its source.
    pub threat: Threat,
    pub norm: Arc<dyn Norm>,
    pub(crate) set: AttackSet,
    /// For the negative class and the positive class.
    pub budgets: [f64; 2],
    /// Whether the two classes are in an order that nobody has confirmed: after a fit in which the
    /// positive class was neither named nor evident, and after loading, as files do not record it.
    pub guesses_positive_class: bool,
    pub n_columns: usize,
    pub(crate) groups: Arc<[Group]>,
    pub has_whole_moves: bool,
    /// The number of columns whose range leaves out 0, which every row must therefore store.
    pub(super) n_never_zero: usize,
    pub(super) columns: RuleTable,
}

impl Attacker {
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
        let (columns, groups) = RuleTable::resolve::<F>(&threat.rules, n_columns)?;
        let is_ruled =
            |rules: &ColumnRules| rules.has_range() || rules.is_restricted() || rules.is_whole;
        if as_lp(norm).is_none() && columns.runs.iter().any(is_ruled) {
            let what =
                "frozen, one-way, whole or one-hot columns or ranges with a norm other than ℓp";
            return Err(Error::Unsupported { what });
        }
        Ok(Self::of_rules(threat, n_columns, columns, groups))
    }

    /// Only an ℓp norm has other rules than scales.
    pub(super) fn of_rules(
        threat: &Threat,
        n_columns: usize,
        columns: RuleTable,
        groups: Vec<Group>,
    ) -> Self {
        let (norm, budgets) = (threat.norm.clone(), threat.budgets);
        let has_whole_moves = columns.runs.iter().any(|rules| rules.is_whole);
        let set = match as_lp(&*norm) {
            Some(lp) if has_whole_moves || columns.runs.iter().any(ColumnRules::has_range) => {
                AttackSet::Ranged(lp)
            }
            Some(lp) if columns.runs.iter().any(ColumnRules::is_restricted) => {
                AttackSet::Restricted(lp)
            }
            _ => AttackSet::Ball,
        };
        let n_never_zero = columns.count(n_columns, |rules| !rules.admits(0.0));
        Self {
            threat: threat.clone(),
            norm,
            set,
            budgets,
            guesses_positive_class: false,
            n_columns,
            groups: groups.into(),
            has_whole_moves,
            n_never_zero,
            columns,
        }
    }

    /// The attacker of the same model under another `threat`, or for another float type.
    pub fn with_threat<F: Float>(&self, threat: &Threat) -> Result<Self> {
        let guesses_positive_class = self.guesses_positive_class;
        Ok(Self { guesses_positive_class, ..Self::new::<F>(threat, self.n_columns)? })
    }

    /// The attacker of a training table, which must keep to its rules.
    pub fn for_rows<F: Float>(threat: &Threat, rows: &dyn Rows) -> Result<Self> {
        let attacker = Self::new::<F>(threat, rows.n_columns())?;
        attacker.check_rows(rows).map(|()| attacker)
    }

    /// Class budgets tell a negative class from a positive one, so with more classes they must
    /// agree.
    pub fn check_n_classes(&self, n_classes: usize) -> Result<()> {
        if n_classes > 2 && self.budgets[NEGATIVE] != self.budgets[POSITIVE] {
            return Err(UNEQUAL_BUDGETS);
        }
        Ok(())
    }

    /// The same attacker, with the budgets that its threat model states.
    pub fn as_stated(&self) -> Self {
        Self { budgets: self.threat.budgets, ..self.clone() }
    }

    /// The same attacker, for a model whose two classes have changed places.
    pub fn with_classes_swapped(&self) -> Self {
        let mut swapped = Self { guesses_positive_class: false, ..self.clone() };
        swapped.budgets.reverse();
        swapped.threat.budgets.reverse();
        swapped
    }

    /// Whether it is its own [reverse](Threat::reversed).
    #[cfg(feature = "serde")]
    pub fn is_symmetric(&self) -> bool {
        self.budgets[NEGATIVE] == self.budgets[POSITIVE]
            && self.columns.runs.iter().all(|rules| rules.may_rise == rules.may_fall)
    }

    pub fn budget(&self, class: usize) -> f64 {
        self.budgets[class.min(POSITIVE)]
    }

    /// The size of the largest attack on a row of `class`, rounded down.
    pub fn allowed_size(&self, class: usize, eps: f64) -> f64 {
        product(eps, self.budget(class)).down().max(0.0)
    }

    /// The size of the largest attack on a row of any class, rounded up.
    pub fn largest_size(&self, eps: f64) -> f64 {
        product(eps, self.budgets[NEGATIVE].max(self.budgets[POSITIVE])).up().min(f64::MAX)
    }

    /// The ε that allows an attack of this `size` on a row of `class`, rounded down.
    #[inline]
    pub fn radius_of(&self, class: usize, size: f64) -> f64 {
        match self.budget(class) {
            0.0 => f64::INFINITY,
            budget => quotient(size, budget).down().max(0.0),
        }
    }

    #[inline]
    pub(crate) fn column(&self, column: usize) -> &ColumnRules {
        self.columns.get(column)
    }

    /// The size of a whole move of `column`, or of a switch of its group. `None` if it has none.
    pub fn increment(&self, column: usize) -> Option<f64> {
        let rules = self.column(column);
        match rules.group() {
            Some(group) => Some(self.groups[group].cost),
            None => (rules.is_whole && !rules.is_frozen()).then(|| rules.increment()),
        }
    }

    /// The size that all whole moves of these `columns` have, if they agree and there are any.
    pub fn common_increment(&self, columns: impl Iterator<Item = usize>) -> Option<f64> {
        let increments = columns.filter_map(|column| self.increment(column));
        let (least, greatest) = increments
            .fold((f64::INFINITY, 0.0_f64), |(least, greatest), increment| {
                (least.min(increment), greatest.max(increment))
            });
        (least <= greatest && greatest <= least * SAME_INCREMENT).then_some(least)
    }

    /// The same, if none of the `columns` has any other moves.
    pub fn edit_increment(&self, columns: impl Iterator<Item = usize> + Clone) -> Option<f64> {
        let mut rules = columns.clone().map(|column| self.column(column));
        let has_only_whole_moves = rules.all(|rules| rules.is_whole || rules.is_frozen());
        self.common_increment(columns).filter(|_| has_only_whole_moves)
    }

    /// Whether certificates are exact for a linear score that depends on these `columns`.
    pub fn is_exact_for(&self, columns: impl Iterator<Item = usize> + Clone) -> bool {
        let is_continuous = || columns.clone().all(|column| self.increment(column).is_none());
        match self.set {
            AttackSet::Ranged(Lp::INFINITY) | AttackSet::Ball | AttackSet::Restricted(_) => true,
            AttackSet::Ranged(Lp::ONE) => {
                is_continuous() || self.common_increment(columns).is_some()
            }
            AttackSet::Ranged(_) => is_continuous(),
        }
    }

    /// How far an attack of size 1 reaches along each column, if that is an ellipsoid but for
    /// ranges.
    pub fn half_axes(&self) -> Option<Vec<f64>> {
        let is_symmetric = |rules: &ColumnRules| rules.unit_move(true) == rules.unit_move(false);
        (self.built_in_lp() == Some(Lp::TWO)
            && self.groups.is_empty()
            && self.columns.runs.iter().all(is_symmetric))
        .then(|| (0..self.n_columns).map(|column| self.column(column).unit_move(true)).collect())
    }

    /// The crate's own [`Lp`], which takes vectors of any length and so can leave out zeros.
    pub(super) fn built_in_lp(&self) -> Option<Lp> {
        downcast(&*self.norm).copied()
    }

    /// The vector for the norm that has these `entries`, of a column and a value, and zeros
    /// elsewhere.
    pub(super) fn vector(&self, entries: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        if self.built_in_lp().is_some() {
            return entries.map(|(_, value)| value).collect();
        }
        let mut vector = vec![0.0; self.n_columns];
        entries.for_each(|(column, value)| vector[column] = value);
        vector
    }
}
