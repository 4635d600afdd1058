//! A threat model's rules, resolved for each column.

use super::model::Rule;
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// What may happen to one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ColumnRules {
    /// The change that has size 1.
    pub scale: f64,
    may_fall: bool,
    may_rise: bool,
    /// The ends of its range.
    pub low: f64,
    pub high: f64,
}

impl ColumnRules {
    pub(super) const FREE: Self = Self {
        scale: 1.0,
        may_fall: true,
        may_rise: true,
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
    };

    /// Checks `rules` and applies them in order. The ends of ranges are rounded to `F`.
    pub(super) fn resolve<F: Float>(rules: &[Rule], n_columns: usize) -> Result<Vec<Self>> {
        let mut columns = vec![Self::FREE; n_columns];
        for rule in rules {
            apply::<F>(rule, &mut columns)?;
        }
        Ok(columns)
    }

    /// How far a change of size 1 takes the column: up if `rising`, or else down.
    pub fn unit_move(&self, rising: bool) -> f64 {
        let is_allowed = if rising { self.may_rise } else { self.may_fall };
        if is_allowed { self.scale } else { 0.0 }
    }

    /// The distance from `value` to the end of the range: the upper if `rising`, or else the lower.
    pub fn room(&self, value: f64, rising: bool) -> f64 {
        if rising { self.high - value } else { value - self.low }
    }

    pub fn is_frozen(&self) -> bool {
        self.unit_move(true) == 0.0 && self.unit_move(false) == 0.0
    }

    /// Whether it is frozen or moves only one way.
    pub(super) fn is_restricted(&self) -> bool {
        self.unit_move(true) == 0.0 || self.unit_move(false) == 0.0
    }

    pub(super) fn has_range(&self) -> bool {
        self.low != Self::FREE.low || self.high != Self::FREE.high
    }

    pub(super) fn admits(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

fn apply<F: Float>(rule: &Rule, columns: &mut [ColumnRules]) -> Result<()> {
    match rule {
        Rule::Scales(scales) => {
            check::size("scales, one for each column", columns.len(), scales.len())?;
            check::finite("the list of scales", scales)?;
            for (column, &scale) in columns.iter_mut().zip(scales) {
                column.scale = check::non_negative("a column's scale", scale)?;
            }
        }
        Rule::NoRise(chosen) => {
            for column in chosen.resolve(columns.len())? {
                columns[column].may_rise = false;
            }
        }
        Rule::NoFall(chosen) => {
            for column in chosen.resolve(columns.len())? {
                columns[column].may_fall = false;
            }
        }
        &Rule::Range(ref chosen, low, high) => {
            check::that(low < f64::INFINITY, "a range's lower end", "finite or −∞", low)?;
            let is_ordered = high >= low && high > f64::NEG_INFINITY;
            check::that(is_ordered, "a range's upper end", "at least its lower end", high)?;
            for column in chosen.resolve(columns.len())? {
                columns[column].low = F::nearest(low).widen();
                columns[column].high = F::nearest(high).widen();
            }
        }
    }
    Ok(())
}
