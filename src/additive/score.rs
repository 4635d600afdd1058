//! A model's score in fixed point.
//!
//! Sums of whole numbers are exact, so ties are decided rightly, and a row's score can be had from
//! that of the row of zeros by correcting only the columns that it stores.

use super::function::StepFunction;
use crate::data::{ClassIndex, Row, Rows};
use crate::error::Result;
use crate::numeric::exact;
use crate::numeric::fixed::FixedPoint;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::vector::largest_magnitude;

/// One column's function. A *cell* is a stretch between two of its thresholds.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub column: usize,
    pub thresholds: Vec<f64>,
    pub values: Vec<f64>,
    /// Each cell's value less that at 0, in fixed point.
    pub units: Vec<i128>,
}

impl Term {
    #[inline]
    pub fn cell(&self, value: f64) -> usize {
        self.thresholds.partition_point(|&threshold| threshold <= value)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Scorer {
    /// By increasing column.
    pub terms: Vec<Term>,
    /// The terms' columns again, packed for a quick search.
    columns: Vec<u32>,
    intercept: f64,
    fixed: FixedPoint,
    /// The score of a row of zeros.
    base: i128,
    /// A bound on the error of any score in fixed point. It is 0 unless some values are too small
    /// beside others to be held exactly.
    rounding_error: i128,
}

/// A row's predicted class and how firmly it has it.
#[derive(Clone, Copy)]
pub(super) struct Prediction {
    /// Its sign is exact.
    pub score: f64,
    /// An attack must lower the terms by at least so many units to bring the score to 0.
    pub margin: i128,
}

impl Prediction {
    /// A score of exactly 0 is positive.
    pub fn class(self) -> ClassIndex {
        ClassIndex::from(self.score >= 0.0)
    }
}

impl Scorer {
    pub fn new<F: Float>(functions: &[StepFunction<F>], intercept: F) -> Self {
        let numbers =
            widen_all(functions.iter().flat_map(StepFunction::values).chain([&intercept]));
        let n_terms = functions.len() + 1;
        let fixed = FixedPoint::new(largest_magnitude(&numbers), n_terms);
        let is_exact = numbers.iter().all(|&number| fixed.holds_exactly(number));

        let at_zero =
            |function: &StepFunction<F>| fixed.units(function.value_at(F::zero()).widen());
        let term = |function: &StepFunction<F>| {
            let (values, origin) = (widen_all(function.values()), at_zero(function));
            Term {
                column: function.column(),
                thresholds: widen_all(function.thresholds()),
                units: values.iter().map(|&value| fixed.units(value) - origin).collect(),
                values,
            }
        };
        Self {
            terms: functions.iter().map(term).collect(),
            columns: functions.iter().map(|function| function.column() as u32).collect(),
            intercept: intercept.widen(),
            fixed,
            base: fixed.units(intercept.widen()) + functions.iter().map(at_zero).sum::<i128>(),
            rounding_error: if is_exact { 0 } else { n_terms as i128 },
        }
    }

    pub fn term(&self, column: usize) -> Option<&Term> {
        self.columns.binary_search(&(column as u32)).ok().map(|place| &self.terms[place])
    }

    /// Visits each term whose column the row stores, with its place among the terms and that value.
    #[inline]
    pub fn for_each_stored(&self, row: Row<'_>, mut visit: impl FnMut(usize, &Term, f64)) {
        let Some(columns) = row.columns else {
            let terms = self.terms.iter().enumerate();
            return terms.for_each(|(place, term)| visit(place, term, row.values[term.column]));
        };
        for (column, &value) in columns.iter().zip(row.values) {
            if let Ok(place) = self.columns.binary_search(column) {
                visit(place, &self.terms[place], value);
            }
        }
    }

    /// Checks the values of each row, and maps its index, its values and its
    /// prediction by `judge`.
    pub fn map_predictions<T: Send>(
        &self,
        rows: &dyn Rows,
        judge: impl Fn(usize, Row<'_>, Prediction) -> T + Sync,
    ) -> Result<Vec<T>> {
        rows.try_map_chunks(rows.n_rows(), |chunk| {
            let mut buffer = Vec::new();
            let judge_row = |index: usize| {
                let row = rows.row(index, &mut buffer);
                row.check_finite(index).map(|()| judge(index, row, self.predict(row)))
            };
            chunk.map(judge_row).collect()
        })
    }

    /// A number just above the true value of `score`, which fixed point holds exactly. As an
    /// intercept, it then leaves ties exact.
    pub fn just_above(&self, score: f64) -> f64 {
        let upper_bound = score + 8.0 * f64::EPSILON * score.abs();
        self.fixed.float(self.fixed.units(upper_bound).saturating_add(1)).max(score.next_up())
    }

    pub fn score_of_zeros(&self) -> f64 {
        self.fixed.float(self.base)
    }

    /// The most that a true score changes when its terms change by so many `units` of fixed point.
    pub fn greatest_change(&self, units: f64) -> f64 {
        self.fixed.float((units.ceil() as i128).saturating_add(2 * self.rounding_error))
    }

    fn predict(&self, row: Row<'_>) -> Prediction {
        let mut total = self.base;
        self.for_each_stored(row, |_, term, value| total += term.units[term.cell(value)]);
        let is_precise = total.abs() >= self.rounding_error << f64::MANTISSA_DIGITS;
        let score = if is_precise { self.fixed.float(total) } else { self.exact_score(row) };
        Prediction { score, margin: total.abs() - self.rounding_error }
    }

    #[cold]
    fn exact_score(&self, row: Row<'_>) -> f64 {
        let mut cursor = row.cursor();
        let values =
            self.terms.iter().map(|term| term.values[term.cell(cursor.advance_to(term.column))]);
        exact::dot(values.chain([self.intercept]).map(|value| (value, 1.0)))
    }
}
