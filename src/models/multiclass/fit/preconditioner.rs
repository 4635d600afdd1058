//! The L-BFGS preconditioner for training a multiclass linear model, built from the covariance of
//! the columns.
//!
//! For each class, the objective's Hessian is roughly proportional to the covariance, plus the L2
//! term, plus the Hessian of the *distances* `‖wₖ − wⱼ‖*` between classes' weights. Preconditioning
//! with the inverse of that sum reduces hundreds of iterations to a few dozen.

use ndarray::{Array2, ArrayView2};

use super::distances::QuadraticForm;
use crate::data::Sample;
use crate::estimator::Monitor;
use crate::numeric::linalg::{add_matrix, add_to_diagonal, product, scaled_rows};
use crate::numeric::parallel;
use crate::numeric::symmetric::cholesky_rows;
use crate::numeric::triangular::invert_lower;
use crate::numeric::vector::{add_scaled, zip};

/// Tables with more columns use only the diagonal of the covariance. For sparse tables the limit is
/// a quarter of this.
const MAX_DENSE_COLUMNS: usize = 2048;
/// The budget for estimating the covariance, in multiply-adds. It sets the number of rows sampled,
/// subject to `MIN_ROWS_PER_COLUMN` and `MAX_SAMPLE_ROWS`.
const SAMPLE_WORK: usize = 400_000_000;
const MIN_ROWS_PER_COLUMN: usize = 4;
const MAX_SAMPLE_ROWS: usize = 1 << 14;
/// The number of rows in each matrix product.
const BLOCK_ROWS: usize = 512;
/// Every variance is increased by this fraction, which keeps the matrix non-singular.
const JITTER: f64 = 1e-13;

/// Returns the number of rows to sample for estimating the covariance, or `None` if the table is
/// too wide for a full covariance matrix to be worth its cost.
pub(super) fn covariance_sample_size(sample: &Sample<'_>) -> Option<usize> {
    let n_columns = sample.n_columns();
    let is_sparse = 2 * sample.rows.entries_per_row() < n_columns;
    let is_narrow = n_columns <= MAX_DENSE_COLUMNS / if is_sparse { 4 } else { 1 };
    let affordable = (SAMPLE_WORK / n_columns.saturating_pow(2)).min(MAX_SAMPLE_ROWS);
    (is_narrow && n_columns < sample.targets.n_rows())
        .then_some(affordable.max(MIN_ROWS_PER_COLUMN * n_columns))
}

/// The means, variances and, optionally, covariance matrix of the standardised columns.
pub(super) struct ColumnMoments {
    /// `None` if the model has no intercept. The second moments are then not centred.
    mean: Option<Vec<f64>>,
    pub variances: Vec<f64>,
    covariance: Option<Array2<f64>>,
}

impl ColumnMoments {
    /// Computes the means and variances from `sample`. The covariance is computed only if there is
    /// a `subsample`, whose rows must be stored as `f64`.
    pub fn new(
        sample: &Sample<'_>,
        subsample: Option<&Sample<'_>>,
        has_intercept: bool,
        monitor: &Monitor,
    ) -> Self {
        let mean = has_intercept.then(|| mean_of(sample));
        let mean_squares = sample.mean_squares();
        let variances = match &mean {
            Some(mean) => zip(&mean_squares, mean, |square, mean| (square - mean * mean).max(0.0)),
            None => mean_squares,
        };
        let covariance =
            subsample.map(|subsample| covariance_of(subsample, has_intercept, monitor));
        Self { mean, variances, covariance }
    }

    pub fn has_covariance(&self) -> bool {
        self.covariance.is_some()
    }

    /// Returns the inverse of `covariance + form_weight·form + l2·I`, where `form` approximates the
    /// Hessian of the distances between classes. Only the diagonal is used if there is no
    /// covariance matrix or the Cholesky factorisation fails.
    pub fn preconditioner(
        &self,
        form: &QuadraticForm,
        form_weight: f64,
        l2: f64,
        monitor: &Monitor,
    ) -> CovariancePreconditioner {
        let l2 = l2.max(f64::EPSILON);
        let inverse_factor = self.covariance.as_ref().and_then(|covariance| {
            let mut matrix = covariance.clone();
            form.add_to(&mut matrix, form_weight);
            add_to_diagonal(
                &mut matrix,
                covariance.diag().iter().map(|variance| JITTER * variance + l2),
            );
            monitor.report_work(matrix.len() * matrix.nrows());
            cholesky_rows(&matrix).map(|lower| invert_lower(&lower))
        });
        let diagonal = || {
            zip(&self.variances, &form.diagonal(), |variance, form_diagonal| {
                (variance + form_weight * form_diagonal + l2).recip()
            })
        };
        let inverse = inverse_factor
            .map_or_else(|| InverseMatrix::Diagonal(diagonal()), InverseMatrix::Factor);
        CovariancePreconditioner { mean: self.mean.clone(), inverse }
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
        monitor.report_work(block.len() * n_columns);
        block.t().dot(&block)
    };
    let mut covariance = Array2::zeros((n_columns, n_columns));
    let work = targets.n_rows() * n_columns * n_columns;
    parallel::map_in_batches((0..targets.n_rows()).step_by(BLOCK_ROWS), work, block_sum, |sum| {
        add_matrix(&mut covariance, 1.0, &sum)
    });
    covariance
}

/// An approximate inverse Hessian, which is the same for the weights of every class.
pub(super) struct CovariancePreconditioner {
    mean: Option<Vec<f64>>,
    inverse: InverseMatrix,
}

enum InverseMatrix {
    Diagonal(Vec<f64>),
    /// A matrix `R` such that the inverse is `RᵀR`.
    Factor(Array2<f64>),
}

impl CovariancePreconditioner {
    /// Returns the preconditioned gradient, in the layout of the parameters. It is the gradient
    /// with respect to centred and whitened columns, mapped back to the standardised columns. If
    /// the model has no intercept, the entries for the intercepts are 0.
    pub fn precondition(
        &self,
        weight_gradient: ArrayView2<'_, f64>,
        intercept_gradient: &[f64],
    ) -> Vec<f64> {
        let n_classes = intercept_gradient.len();
        let mut centred = weight_gradient.to_owned();
        for (row, mean) in centred.outer_iter_mut().zip(self.mean.iter().flatten()) {
            add_scaled(row.into_slice().unwrap_or_default(), -mean, intercept_gradient);
        }
        let weight_step = match &self.inverse {
            InverseMatrix::Diagonal(diagonal) => scaled_rows(centred.view(), diagonal),
            InverseMatrix::Factor(factor) => {
                product(factor.t(), product(factor.view(), centred.view()).view())
            }
        };
        let mut step = weight_step.into_raw_vec_and_offset().0;
        let mut intercept_step = vec![0.0; n_classes];
        if let Some(mean) = &self.mean {
            intercept_step.copy_from_slice(intercept_gradient);
            for (row, mean) in step.chunks(n_classes).zip(mean) {
                add_scaled(&mut intercept_step, -mean, row);
            }
        }
        step.extend(intercept_step);
        step
    }
}
