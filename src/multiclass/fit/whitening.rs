//! The columns' covariance, which preconditions the descents and limits the ridge.
//!
//! The Hessian of either loss is roughly that covariance for each class, plus the ridge, plus the
//! curvature of the distances. Its inverse lets a few dozen iterations do the work of hundreds.

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};

use super::distances::Metric;
use crate::data::Sample;
use crate::estimator::Monitor;
use crate::numeric::linalg::product;
use crate::numeric::parallel;
use crate::numeric::symmetric::cholesky_rows;
use crate::numeric::triangular::invert_lower;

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
    mean: Option<Array1<f64>>,
    pub variances: Array1<f64>,
    drawn: Option<DrawnMoments>,
}

/// What a sample in `f64` shows.
struct DrawnMoments {
    covariance: Array2<f64>,
    /// A column for each class: its mean, times the root of its share.
    class_means: Array2<f64>,
    effective_size: f64,
}

impl Moments {
    pub fn new(
        sample: &Sample<'_>,
        drawn: Option<&Sample<'_>>,
        has_intercept: bool,
        monitor: &Monitor,
    ) -> Self {
        let mean = has_intercept.then(|| mean_of(sample));
        let mut variances = Array1::from(sample.mean_squares());
        if let Some(mean) = &mean {
            variances.zip_mut_with(mean, |square, mean| *square = (*square - mean * mean).max(0.0));
        }
        let mut drawn = drawn.map(|drawn| DrawnMoments::new(drawn, has_intercept, monitor));
        if let Some(DrawnMoments { covariance, .. }) = &mut drawn {
            covariance.diag_mut().mapv_inplace(|variance| variance * (1.0 + JITTER));
        }
        Self { mean, variances, drawn }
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
        let inverse_root = self.drawn.as_ref().and_then(|drawn| {
            let mut matrix = drawn.covariance.clone();
            metric.add_to(&mut matrix, attack);
            matrix.diag_mut().mapv_inplace(|variance| variance + ridge);
            monitor.worked(matrix.len() * matrix.nrows());
            cholesky_rows(&matrix).map(|lower| invert_lower(&lower))
        });
        let diagonal = || (&self.variances + &metric.diagonal() * attack + ridge).recip();
        let inverse = inverse_root.map_or_else(|| Inverse::Diagonal(diagonal()), Inverse::Root);
        Whitening { mean: self.mean.clone(), inverse, ridge }
    }

    /// How much of the classes least squares explains with this `whitening`, as a χ² statistic. It
    /// is 0 without a whole covariance.
    pub fn signal(&self, whitening: &Whitening) -> f64 {
        let (Some(drawn), Inverse::Root(root)) = (&self.drawn, &whitening.inverse) else {
            return 0.0;
        };
        drawn.effective_size * product(root.view(), drawn.class_means.view()).pow2().sum()
    }

    /// The most that [`signal`](Self::signal) can be.
    pub fn greatest_signal(&self) -> f64 {
        self.drawn
            .as_ref()
            .map_or(0.0, |drawn| drawn.effective_size * drawn.class_means.ncols() as f64)
    }
}

fn mean_of(sample: &Sample<'_>) -> Array1<f64> {
    sample.weighted_sum(|row| sample.targets.weight(row)).into()
}

impl DrawnMoments {
    fn new(sample: &Sample<'_>, has_intercept: bool, monitor: &Monitor) -> Self {
        let (targets, n_columns) = (&sample.targets, sample.n_columns());
        let mean = if has_intercept { mean_of(sample) } else { Array1::zeros(n_columns) };
        let centred = |row: usize| Array1::from(sample.rows.dense_row(row)) - &mean;

        let mut class_means = Array2::zeros((targets.n_classes(), n_columns));
        for row in (0..targets.n_rows()).filter(|&row| targets.weight(row) > 0.0) {
            let class = targets.class(row);
            let factor = targets.weight(row) / targets.class_shares[class].sqrt();
            class_means.row_mut(class).scaled_add(factor, &centred(row));
        }

        let mut covariance = Array2::zeros((n_columns, n_columns));
        let block_sum = |start: usize| {
            let mut block = Array2::zeros((BLOCK_ROWS.min(targets.n_rows() - start), n_columns));
            for (row, mut values) in (start..).zip(block.outer_iter_mut()) {
                values.scaled_add(targets.weight(row).sqrt(), &centred(row));
            }
            monitor.worked(block.len() * n_columns);
            block.t().dot(&block)
        };
        let work = targets.n_rows() * n_columns * n_columns;
        parallel::map_in_waves((0..targets.n_rows()).step_by(BLOCK_ROWS), work, block_sum, |sum| {
            covariance += &sum
        });
        Self {
            covariance,
            class_means: class_means.reversed_axes(),
            effective_size: targets.effective_size,
        }
    }
}

pub(super) struct Whitening {
    mean: Option<Array1<f64>>,
    inverse: Inverse,
    ridge: f64,
}

enum Inverse {
    Diagonal(Array1<f64>),
    /// `R`, where the inverse is `RᵀR`.
    Root(Array2<f64>),
}

impl Whitening {
    /// About the number of directions in which the ridge outweighs the rest.
    pub fn damped_directions(&self) -> f64 {
        let trace = match &self.inverse {
            Inverse::Diagonal(diagonal) => diagonal.sum(),
            Inverse::Root(root) => root.fold(0.0, |sum, entry| sum + entry * entry),
        };
        self.ridge * trace
    }

    /// The update that this gradient would give if the rows were centred and white. Without an
    /// intercept, its part of the update is 0.
    pub fn precondition(&self, by_weight: ArrayView2<'_, f64>, by_intercept: &[f64]) -> Vec<f64> {
        let mut centred = by_weight.to_owned();
        for (mut row, mean) in centred.outer_iter_mut().zip(self.mean.iter().flatten()) {
            row.scaled_add(-mean, &aview1(by_intercept));
        }
        let weights = match &self.inverse {
            Inverse::Diagonal(diagonal) => centred * diagonal.view().insert_axis(Axis(1)),
            Inverse::Root(root) => product(root.t(), product(root.view(), centred.view()).view()),
        };
        let mut intercepts = Array1::zeros(by_intercept.len());
        if let Some(mean) = &self.mean {
            intercepts += &aview1(by_intercept);
            weights
                .outer_iter()
                .zip(mean)
                .for_each(|(row, mean)| intercepts.scaled_add(-mean, &row));
        }
        weights.into_iter().chain(intercepts).collect()
    }
}
