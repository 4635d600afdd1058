//! A threat model, checked against a table's number of columns.

use std::sync::Arc;

use super::column_rules::ColumnRules;
use super::model::Threat;
use crate::data::{NEGATIVE, POSITIVE, Row, Rows};
use crate::error::{Error, Result, check};
use crate::norm::{Lp, Norm, as_lp};
use crate::numeric::float::Float;

/// A norm whose own rounding error may be greater than this is refused.
const MAX_ROUNDING_BOUND: f64 = 0.1;

/// The shape of the set of allowed changes. Scales and class budgets only stretch it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AttackSet {
    /// The whole ball, of any norm.
    Ball,
    /// An ℓp ball in which some columns are frozen or move only one way.
    Restricted(Lp),
    /// An ℓp ball, restricted or not, cut off by ranges. Only this set differs from row to row.
    Ranged(Lp),
}

#[derive(Clone, Debug)]
pub(crate) struct Attacker {
    pub norm: Arc<dyn Norm>,
    pub set: AttackSet,
    /// For the negative class and the positive class.
    pub budgets: [f64; 2],
    /// Empty if the threat model has no rules.
    columns: Arc<[ColumnRules]>,
}

impl Attacker {
    pub fn new<F: Float>(threat: &Threat, n_columns: usize) -> Result<Self> {
        let norm = threat.norm.clone();
        check::size("columns, as the norm has", norm.dimension().unwrap_or(n_columns), n_columns)?;
        let bound = norm.rounding_bound(n_columns);
        let is_small = (0.0..MAX_ROUNDING_BOUND).contains(&bound);
        check::that(is_small, "the norm's rounding bound", "from 0 to 0.1", bound)?;
        for budget in threat.budgets {
            check::non_negative("a class budget", budget)?;
        }
        let n_resolved = if threat.rules.is_empty() { 0 } else { n_columns };
        let columns = ColumnRules::resolve::<F>(&threat.rules, n_resolved)?;

        let lp = as_lp(&*norm).ok_or(Error::Unsupported {
            what: "frozen columns, one-way columns or ranges with a norm other than ℓp",
        });
        let set = if columns.iter().any(ColumnRules::has_range) {
            AttackSet::Ranged(lp?)
        } else if columns.iter().any(ColumnRules::is_restricted) {
            AttackSet::Restricted(lp?)
        } else {
            AttackSet::Ball
        };
        Ok(Self { norm, set, budgets: threat.budgets, columns: columns.into() })
    }

    /// The attacker of a training table, which must keep to its ranges.
    pub fn for_rows<F: Float>(threat: &Threat, rows: &dyn Rows) -> Result<Self> {
        let attacker = Self::new::<F>(threat, rows.n_columns())?;
        attacker.check_ranges(rows).map(|()| attacker)
    }

    /// Class budgets tell a negative class from a positive one, so with more classes they must agree.
    pub fn check_n_classes(&self, n_classes: usize) -> Result<()> {
        if n_classes > 2 && self.budgets[NEGATIVE] != self.budgets[POSITIVE] {
            return Err(Error::Unsupported {
                what: "unequal class budgets with more than two classes",
            });
        }
        Ok(())
    }

    pub fn budget(&self, class: usize) -> f64 {
        self.budgets[class.min(POSITIVE)]
    }

    #[inline]
    pub fn column(&self, column: usize) -> &ColumnRules {
        self.columns.get(column).unwrap_or(&ColumnRules::FREE)
    }

    /// The larger set that is left when ranges are ignored.
    pub fn set_without_ranges(&self) -> AttackSet {
        match self.set {
            AttackSet::Ranged(lp) if self.columns.iter().any(ColumnRules::is_restricted) => {
                AttackSet::Restricted(lp)
            }
            AttackSet::Ranged(_) => AttackSet::Ball,
            set => set,
        }
    }

    /// Refuses a table with a value outside its column's range, stored or not.
    pub fn check_ranges(&self, rows: &dyn Rows) -> Result<()> {
        let AttackSet::Ranged(_) = self.set else { return Ok(()) };
        let never_zero: Vec<usize> =
            (0..rows.n_columns()).filter(|&column| !self.column(column).admits(0.0)).collect();
        rows.check_rows(|row, values: Row<'_>| {
            values.check_finite(row)?;
            let unstored = never_zero.iter().filter(|&&column| !values.stores(column));
            for (column, value) in values.entries().chain(unstored.map(|&column| (column, 0.0))) {
                let rules = self.column(column);
                if !rules.admits(value) {
                    let &ColumnRules { low, high, .. } = rules;
                    return Err(Error::OutOfRange { row, column, value, low, high });
                }
            }
            Ok(())
        })
    }
}
