//! Columns that the attacker can move without limit, and what they mean for a linear score.

use super::attacker::Attacker;
use super::column_constraints::ColumnConstraints;
use crate::data::{NEGATIVE, POSITIVE};

/// The scale of a column that the attacker controls fully. The certifiers need a finite scale, and
/// this one makes every change between ordinary values negligible.
pub(crate) const UNLIMITED_SCALE: f64 = 1e60;

impl ColumnConstraints {
    /// Whether the value can move arbitrarily far, upwards if `rising` and otherwise downwards.
    fn is_unlimited(&self, rising: bool) -> bool {
        let bound = if rising { self.high } else { self.low };
        self.unit_change(rising) == UNLIMITED_SCALE && bound.is_infinite()
    }
}

impl Attacker {
    /// This attacker without its unlimited changes, or `None` if it has none.
    pub fn without_unlimited_changes(&self) -> Option<Self> {
        let has_any = |constraints: &ColumnConstraints| {
            constraints.is_unlimited(true) || constraints.is_unlimited(false)
        };
        let limited = |constraints: &ColumnConstraints| {
            let may_rise = constraints.may_rise && !constraints.is_unlimited(true);
            let may_fall = constraints.may_fall && !constraints.is_unlimited(false);
            let scale = if has_any(constraints) && !may_rise && !may_fall {
                0.0
            } else {
                constraints.scale
            };
            ColumnConstraints { may_rise, may_fall, scale, ..*constraints }
        };
        self.columns.runs.iter().any(has_any).then(|| {
            let attacker = Self::from_constraints(
                &self.threat,
                self.n_columns,
                self.columns.map(limited),
                self.groups.to_vec(),
            );
            Self { budgets: self.budgets, ..attacker }
        })
    }

    /// Whether a weight with the sign of `slope` in `column` lets an unlimited change break every row
    /// of some class.
    pub fn defeats_weight(&self, column: usize, slope: f64) -> bool {
        let defeats = |class: usize| {
            self.budgets[class] > 0.0
                && self.column(column).is_unlimited((class == NEGATIVE) == (slope > 0.0))
        };
        defeats(NEGATIVE) || defeats(POSITIVE)
    }
}
