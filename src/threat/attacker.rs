//! A threat model, checked and spelled out for a table of known width.

use std::sync::Arc;

use super::{Rule, Threat};
use crate::data::{Row, Rows};
use crate::error::{Error, Result, check};
use crate::norm::{Lp, Norm, as_lp};
use crate::numeric::float::Float;

/// What may happen to one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Freedom {
    pub scale: f64,
    /// Whether it may fall, and whether it may rise.
    moves: [bool; 2],
    /// Its lower and its upper limit.
    pub limits: [f64; 2],
}

impl Freedom {
    const FULL: Self =
        Self { scale: 1.0, moves: [true; 2], limits: [f64::NEG_INFINITY, f64::INFINITY] };

    /// How far one unit of the norm takes the column up if `rising`, or else down.
    pub fn pace(&self, rising: bool) -> f64 {
        if self.moves[usize::from(rising)] { self.scale } else { 0.0 }
    }

    pub fn is_frozen(&self) -> bool {
        self.pace(true) == 0.0 && self.pace(false) == 0.0
    }

    /// The distance from `value` to the limit above it if `rising`, or else below it.
    pub fn room(&self, value: f64, rising: bool) -> f64 {
        if rising { self.limits[1] - value } else { value - self.limits[0] }
    }

    fn admits(&self, value: f64) -> bool {
        (self.limits[0]..=self.limits[1]).contains(&value)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Attacker {
    pub norm: Arc<dyn Norm>,
    /// The norm again, if it is an ℓp norm.
    pub lp: Option<Lp>,
    /// For the negative class and the positive class.
    pub budgets: [f64; 2],
    /// Some column is frozen or moves only one way.
    pub restricted: bool,
    /// Some column has a finite limit.
    pub limited: bool,
    /// Empty if all columns have full freedom.
    columns: Arc<[Freedom]>,
}

impl Attacker {
    pub fn new<F: Float>(threat: &Threat, n_columns: usize) -> Result<Self> {
        let norm = threat.norm.clone();
        check::size("columns, as the norm has", norm.dimension().unwrap_or(n_columns), n_columns)?;
        let rounding_error = norm.rounding_bound(n_columns);
        check::that(
            (0.0..0.1).contains(&rounding_error),
            "the norm's rounding bound",
            "from 0 to 0.1",
            rounding_error,
        )?;
        for budget in threat.budgets {
            check::non_negative("a class budget", budget)?;
        }
        let mut columns = vec![Freedom::FULL; if threat.rules.is_empty() { 0 } else { n_columns }];
        threat.rules.iter().try_for_each(|rule| apply::<F>(rule, &mut columns))?;

        let restricted =
            columns.iter().any(|column| column.pace(true).min(column.pace(false)) == 0.0);
        let limited = columns.iter().any(|column| column.limits != Freedom::FULL.limits);
        let lp = as_lp(&*norm);
        if lp.is_none() && (restricted || limited) {
            return Err(Error::Unsupported {
                what: "frozen columns, one-way columns or ranges with a norm other than ℓp",
            });
        }
        Ok(Self { norm, lp, budgets: threat.budgets, restricted, limited, columns: columns.into() })
    }

    /// The attacker of a training table, which must keep to its ranges.
    pub fn for_rows<F: Float>(threat: &Threat, rows: &dyn Rows) -> Result<Self> {
        let attacker = Self::new::<F>(threat, rows.n_columns())?;
        attacker.check_ranges(rows).map(|()| attacker)
    }

    #[inline]
    pub fn column(&self, column: usize) -> &Freedom {
        self.columns.get(column).unwrap_or(&Freedom::FULL)
    }

    /// Refuses a table with a value outside its column's range, stored or not.
    pub fn check_ranges(&self, rows: &dyn Rows) -> Result<()> {
        if !self.limited {
            return Ok(());
        }
        let never_zero: Vec<usize> =
            (0..rows.n_columns()).filter(|&column| !self.column(column).admits(0.0)).collect();
        rows.check_rows(|row, values: Row<'_>| {
            values.check_finite(row)?;
            let is_absent = |column: &&usize| {
                values
                    .columns
                    .is_some_and(|stored| stored.binary_search(&(**column as u32)).is_err())
            };
            let mut entries = values
                .entries()
                .chain(never_zero.iter().filter(is_absent).map(|&column| (column, 0.0)));
            entries.find(|&(column, value)| !self.column(column).admits(value)).map_or(
                Ok(()),
                |(column, value)| {
                    let [low, high] = self.column(column).limits;
                    Err(Error::OutOfRange { row, column, value, low, high })
                },
            )
        })
    }
}

fn apply<F: Float>(rule: &Rule, columns: &mut [Freedom]) -> Result<()> {
    match rule {
        Rule::Scales(scales) => {
            check::size("scales, one for each column", columns.len(), scales.len())?;
            check::finite("the list of scales", scales)?;
            for (column, &scale) in columns.iter_mut().zip(scales) {
                column.scale = check::non_negative("a column's scale", scale)?;
            }
        }
        Rule::NoRise(chosen) | Rule::NoFall(chosen) => {
            for column in chosen.resolve(columns.len())? {
                columns[column].moves[usize::from(matches!(rule, Rule::NoRise(_)))] = false;
            }
        }
        &Rule::Range(ref chosen, low, high) => {
            check::that(low < f64::INFINITY, "a range's lower end", "finite or −∞", low)?;
            check::that(
                high >= low && high > f64::NEG_INFINITY,
                "a range's upper end",
                "at least its lower end",
                high,
            )?;
            for column in chosen.resolve(columns.len())? {
                columns[column].limits = [low, high].map(|limit| F::nearest(limit).widen());
            }
        }
    }
    Ok(())
}
