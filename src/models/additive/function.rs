//! One column's step function.

use crate::classifier::cast_number;
use crate::error::{Error, Result, check};
use crate::numeric::exact::Accumulator;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::order::sort_by_key;

/// One column's part of the score of a [`RobustAdditive`](crate::RobustAdditive).
///
/// A value `x` scores `values[k]`, where `k` counts the thresholds that are at most `x`. So a value
/// on a threshold belongs to the step above it, and 0 and −0 score the same.
///
/// ```
/// use robust_linear::StepFunction;
///
/// let age = StepFunction::new(3, [18.0, 65.0], [-1.0, 0.5, 0.0])?;
/// assert_eq!([17.9, 18.0, 70.0].map(|years| age.value_at(years)), [-1.0, 0.5, 0.0]);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct StepFunction<F> {
    column: usize,
    thresholds: Vec<F>,
    values: Vec<F>,
}

impl<F: Float> StepFunction<F> {
    /// A function of `column`, with one more value than it has thresholds.
    ///
    /// A split that sends `x ≤ t` to the left, as scikit-learn's and LightGBM's do, has the least
    /// `F` above `t` for its threshold. XGBoost's `x < t` has the threshold `t`.
    ///
    /// # Errors
    /// If a number is not finite, the thresholds do not rise strictly, or the values are too many
    /// or too few.
    pub fn new(
        column: usize,
        thresholds: impl Into<Vec<F>>,
        values: impl Into<Vec<F>>,
    ) -> Result<Self> {
        let (thresholds, values) = (thresholds.into(), values.into());
        check::size("values, one more than the thresholds", thresholds.len() + 1, values.len())?;
        if !thresholds.iter().chain(&values).all(|number| number.is_finite()) {
            return Err(Error::NotFinite {
                input: "a step function",
                row: None,
                column: Some(column),
            });
        }
        for pair in thresholds.windows(2) {
            check::that(
                pair[0] < pair[1],
                "a threshold",
                "above the one before it",
                pair[1].widen(),
            )?;
        }
        Ok(Self { column, thresholds, values })
    }

    /// The column that it reads.
    pub fn column(&self) -> usize {
        self.column
    }

    /// Where it steps, in rising order.
    pub fn thresholds(&self) -> &[F] {
        &self.thresholds
    }

    /// Its value below the first threshold, and then from each threshold on.
    pub fn values(&self) -> &[F] {
        &self.values
    }

    /// What `x` scores. NaN scores NaN.
    pub fn value_at(&self, x: F) -> F {
        let cell = self.thresholds.partition_point(|&threshold| threshold <= x);
        if x.is_nan() { x } else { self.values[cell] }
    }

    pub(super) fn negated(&self) -> Self {
        Self {
            values: self.values.iter().map(|&value| F::zero() - value).collect(),
            ..self.clone()
        }
    }

    /// Thresholds are rounded up, so that every value of `G` stays on its own step. Steps that hold
    /// no such value are dropped.
    pub(super) fn cast<G: Float>(&self) -> Result<StepFunction<G>> {
        let rounded = self.thresholds.iter().map(|threshold| G::at_least(threshold.widen()));
        let mut thresholds: Vec<G> = rounded.filter(|threshold| threshold.is_finite()).collect();
        thresholds.dedup();
        let from_each =
            thresholds.iter().map(|threshold| self.value_at(F::at_most(threshold.widen())));
        let values = [self.values[0]].into_iter().chain(from_each).map(cast_number);
        Ok(StepFunction { column: self.column, values: values.collect::<Result<_>>()?, thresholds })
    }

    /// One function for each column that has any, by increasing column.
    pub(super) fn merge(mut functions: Vec<Self>) -> Result<Vec<Self>> {
        sort_by_key(&mut functions, |function| function.column as f64);
        let of_column = |parts: &[Self]| match parts {
            [only] => Ok(only.clone()),
            _ => Self::sum(parts),
        };
        functions.chunk_by(|a, b| a.column == b.column).map(of_column).collect()
    }

    /// Adds up functions of one column, and rounds each of the sum's values once.
    fn sum(parts: &[Self]) -> Result<Self> {
        let mut total = Accumulator::new();
        // A threshold, with the values before and after it.
        let mut changes: Vec<(F, &[F])> = Vec::new();
        for part in parts {
            total.add_product(part.values[0].widen(), 1.0);
            changes.extend(part.thresholds.iter().copied().zip(part.values.windows(2)));
        }
        sort_by_key(&mut changes, |(threshold, _)| threshold.widen());

        let mut thresholds = Vec::new();
        let mut values = vec![F::nearest(total.value())];
        for together in changes.chunk_by(|(a, _), (b, _)| a == b) {
            for (_, sides) in together {
                total.add_product(sides[0].widen(), -1.0);
                total.add_product(sides[1].widen(), 1.0);
            }
            thresholds.push(together[0].0);
            values.push(F::nearest(total.value()));
        }
        check::no_overflow("the sum of a column's step functions", &widen_all(&values))?;
        Ok(Self { column: parts[0].column, thresholds, values })
    }
}
