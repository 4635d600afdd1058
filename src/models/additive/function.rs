//! The public `StepFunction`: the piecewise-constant function that an additive model applies to one
//! column.

use crate::classifier::cast_number;
use crate::error::{Error, Result, check};
use crate::numeric::exact::Accumulator;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::order::sort_by_key;

/// A piecewise-constant function of one column. The score of a
/// [`RobustAdditive`](crate::RobustAdditive) is a sum of such functions, plus an intercept.
///
/// An input `x` scores `values[k]`, where `k` is the number of thresholds that are at most `x`. An
/// input exactly on a threshold therefore belongs to the interval above it, and 0 and −0 score the
/// same.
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
    /// Creates a step function of `column`. `values` must have one more entry than `thresholds`.
    ///
    /// To convert a tree split that sends `x ≤ t` to the left, as in scikit-learn and LightGBM, use
    /// the smallest `F` above `t` as the threshold. For XGBoost's `x < t`, use `t` itself.
    ///
    /// # Errors
    /// If a number is not finite, the thresholds are not strictly increasing, or the number of
    /// values is wrong.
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

    /// The index of the input column.
    pub fn column(&self) -> usize {
        self.column
    }

    /// The inputs at which the value changes, in increasing order.
    pub fn thresholds(&self) -> &[F] {
        &self.thresholds
    }

    /// The value on each interval: first below the lowest threshold, then from each threshold
    /// upwards.
    pub fn values(&self) -> &[F] {
        &self.values
    }

    /// The function's value at `x`, or NaN if `x` is NaN.
    pub fn value_at(&self, x: F) -> F {
        let interval = self.thresholds.partition_point(|&threshold| threshold <= x);
        if x.is_nan() { x } else { self.values[interval] }
    }

    pub(super) fn negated(&self) -> Self {
        Self {
            values: self.values.iter().map(|&value| F::zero() - value).collect(),
            ..self.clone()
        }
    }

    /// Converts to the float type `G`. Thresholds are rounded up, so that every value of `G` stays
    /// in its original interval. Intervals that contain no value of `G` are dropped.
    pub(super) fn cast<G: Float>(&self) -> Result<StepFunction<G>> {
        let rounded = self.thresholds.iter().map(|threshold| G::at_least(threshold.widen()));
        let mut thresholds: Vec<G> = rounded.filter(|threshold| threshold.is_finite()).collect();
        thresholds.dedup();
        let values_at_thresholds =
            thresholds.iter().map(|threshold| self.value_at(F::at_most(threshold.widen())));
        let values = [self.values[0]].into_iter().chain(values_at_thresholds).map(cast_number);
        Ok(StepFunction { column: self.column, values: values.collect::<Result<_>>()?, thresholds })
    }

    /// Sums the functions that share a column. Returns one function per column in use, by
    /// increasing column.
    pub(super) fn merge_by_column(mut functions: Vec<Self>) -> Result<Vec<Self>> {
        sort_by_key(&mut functions, |function| function.column as f64);
        let sum_for_column = |parts: &[Self]| match parts {
            [only] => Ok(only.clone()),
            _ => Self::sum(parts),
        };
        functions.chunk_by(|a, b| a.column == b.column).map(sum_for_column).collect()
    }

    /// Sums functions of the same column. Each value is summed exactly, and then rounded once.
    fn sum(parts: &[Self]) -> Result<Self> {
        let mut total = Accumulator::new();
        // Each entry is a threshold, with its function's values below and above it.
        let mut jumps: Vec<(F, &[F])> = Vec::new();
        for part in parts {
            total.add_product(part.values[0].widen(), 1.0);
            jumps.extend(part.thresholds.iter().copied().zip(part.values.windows(2)));
        }
        sort_by_key(&mut jumps, |(threshold, _)| threshold.widen());

        let mut thresholds = Vec::new();
        let mut values = vec![F::nearest(total.value())];
        for same_threshold in jumps.chunk_by(|(a, _), (b, _)| a == b) {
            for (_, sides) in same_threshold {
                total.add_product(sides[0].widen(), -1.0);
                total.add_product(sides[1].widen(), 1.0);
            }
            thresholds.push(same_threshold[0].0);
            values.push(F::nearest(total.value()));
        }
        check::no_overflow("the sum of a column's step functions", &widen_all(&values))?;
        Ok(Self { column: parts[0].column, thresholds, values })
    }
}
