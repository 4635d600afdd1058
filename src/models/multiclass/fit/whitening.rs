//! The columns' covariance, which preconditions the descents.
//!
//! The Hessian of either loss is roughly that covariance for each class, plus the ridge, plus the
//! curvature of the distances. Its inverse lets a few dozen iterations do the work of hundreds.

use ndarray::{Array2, ArrayView2};

use super::distances::Metric;
use crate::data::Sample;
use crate::estimator::Monitor;
use crate::numeric::linalg::{add_matrix, add_to_diagonal, product, scaled_rows};
use crate::numeric::parallel;
use crate::numeric::symmetric::cholesky_rows;
use crate::numeric::triangular::invert_lower;
use crate::numeric::vector::{add_scaled, zip};

/// Wider tables get a diagonal, and so do sparse ones past a fourth of this.
const MAX_DENSE_COLUMNS: usize = 2048;
/// The covariance is worth this many multiply-adds, within the next two limits on its rows.
const SAMPLE_WORK: usize = 400_000_000;
const LEAST_ROWS_PER_COLUMN: usize = 4;
const MAX_SAMPLE_ROWS: usize = 1 << 14;
/// The rows that go into one matrix product.
const BLOCK_ROWS: usize = 512;
/// Every variance is raised by this share, which keeps the matrix clear of singular.
const JITTER: f64 = 1e-13;

/// The rows to draw for the covariance of a table like this, if a whole matrix is worth its cost.
pub(super) fn covariance_rows(sample: &Sample<'_>) -> Option<usize> {
    let n_columns = sample.n_columns();
    let is_sparse = 2 * sample.rows.entries_per_row() < n_columns;
    let is_narrow = n_columns <= MAX_DENSE_COLUMNS / if is_sparse { 4 } else { 1 };
    let affordable = (SAMPLE_WORK / n_columns.saturating_pow(2)).min(MAX_SAMPLE_ROWS);
    (is_narrow && n_columns < sample.targets.n_rows())
        .then_some(affordable.max(LEAST_ROWS_PER_COLUMN * n_columns))
}

pub(super) struct Moments {
    /// `None` without an intercept. Then all moments are about 0.
    mean: Option<Vec<f64>>,
    pub variances: Vec<f64>,
    covariance: Option<Array2<f64>>,
}

impl Moments {
    /// The covariance is that of the `drawn` rows, which are in `f64`.
    pub fn new(
        sample: &Sample<'_>,
        drawn: Option<&Sample<'_>>,
        has_intercept: bool,
        monitor: &Monitor,
    ) -> Self {
        let mean = has_intercept.then(|| mean_of(sample));
        let mut variances = sample.mean_squares();
        if let Some(mean) = &mean {
            variances = zip(&variances, mean, |square, mean| (square - mean * mean).max(0.0));
        }
        let covariance = drawn.map(|drawn| covariance_of(drawn, has_intercept, monitor));
        Self { mean, variances, covariance }
    }

    pub fn has_covariance(&self) -> bool {
        self.covariance.is_some()
    }

    /// The inverse of the covariance plus `attack·metric` plus `ridge` times the identity.
    pub fn whitening(
        &self,
        metric: &Metric,
        attack: f64,
        ridge: f64,
        monitor: &Monitor,
    ) -> Whitening {
        let ridge = ridge.max(f64::EPSILON);
        let inverse_root = self.covariance.as_ref().and_then(|covariance| {
            let mut matrix = covariance.clone();
            metric.add_to(&mut matrix, attack);
            add_to_diagonal(
                &mut matrix,
                covariance.diag().iter().map(|variance| JITTER * variance + ridge),
            );
            monitor.worked(matrix.len() * matrix.nrows());
            cholesky_rows(&matrix).map(|lower| invert_lower(&lower))
        });
        let diagonal = || {
            zip(&self.variances, &metric.diagonal(), |variance, entry| {
                (variance + attack * entry + ridge).recip()
            })
        };
        let inverse = inverse_root.map_or_else(|| Inverse::Diagonal(diagonal()), Inverse::Root);
        Whitening { mean: self.mean.clone(), inverse }
    }
}

fn mean_of(sample: &Sample<'_>) -> Vec<f64> {
    sample.weighted_sum(|row| sample.targets.weight(row))
}

fn covariance_of(sample: &Sample<'_>, has_intercept: bool, monitor: &Monitor) -> Array2<f64> {
    let (targets, n_columns) = (&sample.targets, sample.n_columns());
    let mean = if has_intercept { mean_of(sample) } else { vec![0.0; n_columns] };
    let block_sum = |start: usize| {
        let mut block = Array2::zeros((BLOCK_ROWS.min(targets.n_rows() - start), n_columns));
        for (row, values) in (start..).zip(block.outer_iter_mut()) {
            let centred = zip(&sample.rows.dense_row(row), &mean, |value, mean| value - mean);
            add_scaled(
                values.into_slice().unwrap_or_default(),
                targets.weight(row).sqrt(),
                &centred,
            );
        }
        monitor.worked(block.len() * n_columns);
        block.t().dot(&block)
    };
    let mut covariance = Array2::zeros((n_columns, n_columns));
    let work = targets.n_rows() * n_columns * n_columns;
    parallel::map_in_waves((0..targets.n_rows()).step_by(BLOCK_ROWS), work, block_sum, |sum| {
        add_matrix(&mut covariance, 1.0, &sum)
    });
    covariance
}

pub(super) struct Whitening {
    mean: Option<Vec<f64>>,
    inverse: Inverse,
}

enum Inverse {
    Diagonal(Vec<f64>),
    /// `R`, where the inverse is `RᵀR`.
    Root(Array2<f64>),
}

impl Whitening {
    /// The update that this gradient would give if the rows were centred and white. Without an
    /// intercept, its part of the update is 0.
    pub fn precondition(&self, by_weight: ArrayView2<'_, f64>, by_intercept: &[f64]) -> Vec<f64> {
        let n_classes = by_intercept.len();
        let mut centred = by_weight.to_owned();
        for (row, mean) in centred.outer_iter_mut().zip(self.mean.iter().flatten()) {
            add_scaled(row.into_slice().unwrap_or_default(), -mean, by_intercept);
        }
        let weights = match &self.inverse {
            Inverse::Diagonal(diagonal) => scaled_rows(centred.view(), diagonal),
            Inverse::Root(root) => product(root.t(), product(root.view(), centred.view()).view()),
        };
        let mut update = weights.into_raw_vec_and_offset().0;
        let mut intercepts = vec![0.0; n_classes];
        if let Some(mean) = &self.mean {
            intercepts.copy_from_slice(by_intercept);
            for (row, mean) in update.chunks(n_classes).zip(mean) {
                add_scaled(&mut intercepts, -mean, row);
            }
        }
        update.extend(intercepts);
        update
    }
}
