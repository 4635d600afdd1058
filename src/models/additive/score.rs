//! Evaluates an additive model's score in 128-bit fixed-point arithmetic.
//!
//! Every value is stored as an integer number of *fixed-point units*, where the unit is a power of
//! two chosen for the model. Integer sums are exact in any order, so ties are decided correctly. A
//! sparse row can also be scored without error by starting from the score of the all-zero row, and
//! correcting only the columns that the row stores.

use super::function::StepFunction;
use crate::classifier::Interval;
use crate::data::{ClassIndex, NEGATIVE, POSITIVE, Row, Rows};
use crate::error::Result;
use crate::numeric::exact;
use crate::numeric::fixed::FixedPoint;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::vector::largest_magnitude;

/// One column's step function, prepared for scoring. Its thresholds split the number line into
/// `thresholds.len() + 1` intervals.
#[derive(Clone, Debug)]
pub(crate) struct AdditiveTerm {
    pub column: usize,
    pub thresholds: Vec<f64>,
    /// The function's value on each interval.
    pub values: Vec<f64>,
    /// The function's value on each interval minus its value at 0, in fixed-point units.
    pub fixed_values: Vec<i128>,
}

impl AdditiveTerm {
    /// The index of the interval that contains `value`. A threshold belongs to the interval above
    /// it.
    #[inline]
    pub fn interval(&self, value: f64) -> usize {
        self.thresholds.partition_point(|&threshold| threshold <= value)
    }
}

/// An additive score, `intercept + Σ terms`, prepared for exact evaluation.
#[derive(Clone, Debug)]
pub(crate) struct FixedPointScorer {
    /// One term for each column in use, by increasing column.
    pub terms: Vec<AdditiveTerm>,
    /// The column of each term, stored contiguously for fast binary search.
    columns: Vec<u32>,
    pub intercept: f64,
    pub scale: ScoreScale,
    /// The score of the all-zero row, in fixed-point units.
    pub zero_row_total: i128,
}

/// The fixed-point scale of one model's scores, with a bound on its rounding error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScoreScale {
    pub fixed: FixedPoint,
    /// A bound on the error of any score, in fixed-point units. It is 0 unless some values are so
    /// much smaller than the largest that fixed point cannot represent them exactly.
    rounding_error: i128,
}

/// A row's score, whose sign gives the predicted class, and its margin.
#[derive(Clone, Copy)]
pub(crate) struct FixedPointPrediction {
    /// The score as a float. Its magnitude is rounded, but its sign is exact.
    pub score: f64,
    /// A lower bound on `|score|`, in fixed-point units. An attack must change the score by at
    /// least this much to bring it to 0.
    pub margin: i128,
}

impl FixedPointPrediction {
    /// The predicted class. A score of exactly 0 predicts the positive class.
    pub fn class(self) -> ClassIndex {
        ClassIndex::from(self.score >= 0.0)
    }
}

impl ScoreScale {
    /// Chooses a scale for sums of up to `n_terms` values drawn from `numbers`.
    pub fn new(numbers: &[f64], n_terms: usize) -> Self {
        let fixed = FixedPoint::new(largest_magnitude(numbers), n_terms);
        let is_exact = numbers.iter().all(|&number| fixed.holds_exactly(number));
        Self { fixed, rounding_error: if is_exact { 0 } else { n_terms as i128 } }
    }

    /// The prediction for a fixed-point score `total`. If `total` is so near 0 that fixed point
    /// gives fewer correct digits than an `f64` holds, the score is instead the exact sum of the
    /// floats in `summands()`.
    #[inline]
    pub fn prediction(
        self,
        total: i128,
        summands: impl FnOnce() -> Vec<f64>,
    ) -> FixedPointPrediction {
        let is_precise = total.abs() >= self.rounding_error << f64::MANTISSA_DIGITS;
        let exact = || exact::dot(summands().into_iter().map(|summand| (summand, 1.0)));
        let score = if is_precise { self.fixed.to_float(total) } else { exact() };
        FixedPointPrediction { score, margin: total.abs() - self.rounding_error }
    }

    /// A number just above the exact value that `score` approximates. The result is representable
    /// in fixed point, so a model that uses it as its decision threshold is still scored exactly.
    pub fn just_above(self, score: f64) -> f64 {
        // The relative error of `score` is about `EPSILON`, so `8 * EPSILON` covers it. The added
        // unit makes up for `to_units` rounding towards zero.
        let upper_bound = score + 8.0 * f64::EPSILON * score.abs();
        self.fixed.to_float(self.fixed.to_units(upper_bound).saturating_add(1)).max(score.next_up())
    }

    /// An interval that contains the exact score of a row under every allowed attack.
    /// `max_reduction(class)` bounds the decrease of that class's margin, in fixed-point units. So
    /// the score can fall by the positive class's bound, and rise by the negative class's.
    pub fn score_range(self, score: f64, max_reduction: impl Fn(usize) -> f64) -> Interval {
        // A reduction is the difference of two fixed-point scores, so it has twice their error.
        let units =
            |class| (max_reduction(class).ceil() as i128).saturating_add(2 * self.rounding_error);
        let [fall, rise] = [POSITIVE, NEGATIVE].map(|class| self.fixed.to_float(units(class)));
        // A score that overflowed to infinity cannot be the centre of an interval.
        Interval::around(score.clamp(f64::MIN, f64::MAX), fall, rise)
    }
}

impl FixedPointScorer {
    pub fn new<F: Float>(functions: &[StepFunction<F>], intercept: F) -> Self {
        let numbers =
            widen_all(functions.iter().flat_map(StepFunction::values).chain([&intercept]));
        let scale @ ScoreScale { fixed, .. } = ScoreScale::new(&numbers, functions.len() + 1);

        let at_zero =
            |function: &StepFunction<F>| fixed.to_units(function.value_at(F::zero()).widen());
        let term = |function: &StepFunction<F>| {
            let (values, units_at_zero) = (widen_all(function.values()), at_zero(function));
            AdditiveTerm {
                column: function.column(),
                thresholds: widen_all(function.thresholds()),
                fixed_values: values
                    .iter()
                    .map(|&value| fixed.to_units(value) - units_at_zero)
                    .collect(),
                values,
            }
        };
        let zero_row_total =
            fixed.to_units(intercept.widen()) + functions.iter().map(at_zero).sum::<i128>();
        Self::from_terms(
            functions.iter().map(term).collect(),
            intercept.widen(),
            scale,
            zero_row_total,
        )
    }

    pub fn from_terms(
        terms: Vec<AdditiveTerm>,
        intercept: f64,
        scale: ScoreScale,
        zero_row_total: i128,
    ) -> Self {
        let columns = terms.iter().map(|term| term.column as u32).collect();
        Self { terms, columns, intercept, scale, zero_row_total }
    }

    pub fn term(&self, column: usize) -> Option<&AdditiveTerm> {
        self.columns.binary_search(&(column as u32)).ok().map(|term_index| &self.terms[term_index])
    }

    /// Calls `visit(term_index, term, value)` for each term whose column the row stores. A dense
    /// row stores every column.
    #[inline]
    pub fn for_each_stored(&self, row: Row<'_>, mut visit: impl FnMut(usize, &AdditiveTerm, f64)) {
        let Some(columns) = row.columns else {
            let terms = self.terms.iter().enumerate();
            return terms
                .for_each(|(term_index, term)| visit(term_index, term, row.values[term.column]));
        };
        for (column, &value) in columns.iter().zip(row.values) {
            if let Ok(term_index) = self.columns.binary_search(column) {
                visit(term_index, &self.terms[term_index], value);
            }
        }
    }

    /// Returns `map(row_index, row, prediction)` for each row, or an error if a row has a value
    /// that is not finite.
    pub fn map_predictions<T: Send>(
        &self,
        rows: &dyn Rows,
        map: impl Fn(usize, Row<'_>, FixedPointPrediction) -> T + Sync,
    ) -> Result<Vec<T>> {
        rows.try_map_chunks(rows.n_rows(), |chunk| {
            let mut buffer = Vec::new();
            let map_row = |index: usize| {
                let row = rows.row(index, &mut buffer);
                row.check_finite(index).map(|()| map(index, row, self.predict(row)))
            };
            chunk.map(map_row).collect()
        })
    }

    pub fn zero_row_score(&self) -> f64 {
        self.scale.fixed.to_float(self.zero_row_total)
    }

    fn predict(&self, row: Row<'_>) -> FixedPointPrediction {
        let mut total = self.zero_row_total;
        self.for_each_stored(row, |_, term, value| {
            total += term.fixed_values[term.interval(value)]
        });
        self.scale.prediction(total, || {
            let mut cursor = row.cursor();
            let value =
                |term: &AdditiveTerm| term.values[term.interval(cursor.advance_to(term.column))];
            self.terms.iter().map(value).chain([self.intercept]).collect()
        })
    }
}
