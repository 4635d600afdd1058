//! A model's score in fixed point.
//!
//! Sums of whole numbers are exact, so ties are decided rightly, and a row's score can be had from
//! that of the row of zeros by correcting only the columns that it stores.

use super::function::StepFunction;
use crate::classifier::Interval;
use crate::data::{ClassIndex, NEGATIVE, POSITIVE, Row, Rows};
use crate::error::Result;
use crate::numeric::exact;
use crate::numeric::fixed::FixedPoint;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::vector::largest_magnitude;

/// One column's function. A *cell* is a stretch between two of its thresholds.
#[derive(Clone, Debug)]
pub(crate) struct Term {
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
pub(crate) struct Scorer {
    /// By increasing column.
    pub terms: Vec<Term>,
    /// The terms' columns again, packed for a quick search.
    columns: Vec<u32>,
    pub intercept: f64,
    pub units: Units,
    /// The score of a row of zeros.
    pub base: i128,
}

/// The fixed point of one model's sums.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Units {
    pub fixed: FixedPoint,
    /// A bound on the error of any score. It is 0 unless some values are too small beside others to
    /// be held exactly.
    rounding_error: i128,
}

/// A row's predicted class and how firmly it has it.
#[derive(Clone, Copy)]
pub(crate) struct Prediction {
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

impl Units {
    /// For sums of `n_terms` of these `numbers`.
    pub fn new(numbers: &[f64], n_terms: usize) -> Self {
        let fixed = FixedPoint::new(largest_magnitude(numbers), n_terms);
        let is_exact = numbers.iter().all(|&number| fixed.holds_exactly(number));
        Self { fixed, rounding_error: if is_exact { 0 } else { n_terms as i128 } }
    }

    /// `terms` gives the numbers that make up the `total`, which are needed if it is near 0.
    #[inline]
    pub fn prediction(self, total: i128, terms: impl FnOnce() -> Vec<f64>) -> Prediction {
        let is_precise = total.abs() >= self.rounding_error << f64::MANTISSA_DIGITS;
        let exact = || exact::dot(terms().into_iter().map(|term| (term, 1.0)));
        let score = if is_precise { self.fixed.float(total) } else { exact() };
        Prediction { score, margin: total.abs() - self.rounding_error }
    }

    /// A number just above the true value of `score`, which fixed point holds exactly. As an
    /// intercept, it then leaves ties exact.
    pub fn just_above(self, score: f64) -> f64 {
        let upper_bound = score + 8.0 * f64::EPSILON * score.abs();
        self.fixed.float(self.fixed.units(upper_bound).saturating_add(1)).max(score.next_up())
    }

    /// Holds every true score after attacks on a row that `gain` at most so many units from a
    /// class.
    pub fn range(self, score: f64, gain: impl Fn(usize) -> f64) -> Interval {
        let units = |class| (gain(class).ceil() as i128).saturating_add(2 * self.rounding_error);
        let [fall, rise] = [POSITIVE, NEGATIVE].map(|class| self.fixed.float(units(class)));
        // A score past the range of floats is no centre for an interval.
        Interval::around(score.clamp(f64::MIN, f64::MAX), fall, rise)
    }
}

impl Scorer {
    pub fn new<F: Float>(functions: &[StepFunction<F>], intercept: F) -> Self {
        let numbers =
            widen_all(functions.iter().flat_map(StepFunction::values).chain([&intercept]));
        let units @ Units { fixed, .. } = Units::new(&numbers, functions.len() + 1);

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
        let base = fixed.units(intercept.widen()) + functions.iter().map(at_zero).sum::<i128>();
        Self::of_terms(functions.iter().map(term).collect(), intercept.widen(), units, base)
    }

    pub fn of_terms(terms: Vec<Term>, intercept: f64, units: Units, base: i128) -> Self {
        let columns = terms.iter().map(|term| term.column as u32).collect();
        Self { terms, columns, intercept, units, base }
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

    pub fn score_of_zeros(&self) -> f64 {
        self.units.fixed.float(self.base)
    }

    fn predict(&self, row: Row<'_>) -> Prediction {
        let mut total = self.base;
        self.for_each_stored(row, |_, term, value| total += term.units[term.cell(value)]);
        self.units.prediction(total, || {
            let mut cursor = row.cursor();
            let value = |term: &Term| term.values[term.cell(cursor.advance_to(term.column))];
            self.terms.iter().map(value).chain([self.intercept]).collect()
        })
    }
}
