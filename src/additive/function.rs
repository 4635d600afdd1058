//! One column's step function.

use crate::error::{Error, Result, check};
use crate::numeric::fixed::FixedPoint;
use crate::numeric::float::{Float, widen_all};
use crate::numeric::vector::largest_magnitude;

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
    /// A split that sends `x ≤ t` to the left, as scikit-learn's and LightGBM's do, has the threshold
    /// `t.next_up()`. XGBoost's `x < t` has the threshold `t`.
    ///
    /// # Errors
    /// If a number is not finite, the thresholds do not rise strictly, or the values are too many or
    /// too few.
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

    /// One function for each column that has any, by increasing column.
    pub(super) fn merge(mut functions: Vec<Self>) -> Result<Vec<Self>> {
        functions.sort_by_key(Self::column);
        let of_column = |parts: &[Self]| match parts {
            [only] => Ok(only.clone()),
            _ => Self::sum(parts),
        };
        functions.chunk_by(|a, b| a.column == b.column).map(of_column).collect()
    }

    /// Adds up functions of one column, and rounds each of the sum's values once.
    fn sum(parts: &[Self]) -> Result<Self> {
        let largest = largest_magnitude(&widen_all(parts.iter().flat_map(Self::values)));
        let fixed = FixedPoint::new(largest, parts.len());
        let units = |value: F| fixed.units(value.widen());
        let mut jumps: Vec<(F, i128)> = Vec::new();
        for part in parts {
            let sizes = part.values.windows(2).map(|pair| units(pair[1]) - units(pair[0]));
            jumps.extend(part.thresholds.iter().copied().zip(sizes));
        }
        jumps.sort_by(|(a, _), (b, _)| a.widen().total_cmp(&b.widen()));

        let mut total: i128 = parts.iter().map(|part| units(part.values[0])).sum();
        let mut thresholds = Vec::new();
        let mut values = vec![F::nearest(fixed.float(total))];
        for together in jumps.chunk_by(|(a, _), (b, _)| a == b) {
            total += together.iter().map(|&(_, size)| size).sum::<i128>();
            thresholds.push(together[0].0);
            values.push(F::nearest(fixed.float(total)));
        }
        check::no_overflow("the sum of a column's step functions", &widen_all(&values))?;
        Ok(Self { column: parts[0].column, thresholds, values })
    }
}
