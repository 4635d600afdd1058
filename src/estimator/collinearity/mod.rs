//! Handling of nearly collinear columns, such as a start time and an end time.
//!
//! A small difference between two large columns can carry the whole signal. Standardising each
//! column separately leaves that difference tiny, so L2 regularisation suppresses it, a diagonal
//! preconditioner converges slowly on it, and `f32` copies round it away. A fit therefore detects
//! such columns once, and then regularises and preconditions them jointly, using their covariance.
//!
//! A difference can be resolved down to about 10⁻¹² of the columns' magnitude in `f64`, and 10⁻⁶ in
//! `f32`.

mod detection;
mod outliers;

use self::detection::{Dependences, detect};
use crate::data::{Sample, Standardiser};
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::progress::Monitor;
use crate::numeric::order::median;
use crate::numeric::qr::{IncrementalQr, gram_product};
use crate::numeric::vector::add_scaled;
use crate::solver::{BlockPreconditioner, DenseBlock};

/// A row is an outlier for a dependence if its residual is more than this many times the median
/// absolute residual.
const OUTLIER_MAD_MULTIPLE: f64 = 8.0;

/// The columns involved in a near dependence: a linear combination of columns that is nearly
/// constant. A row's *residual* is its value of that combination. A dependence is ignored if an
/// attack would swamp its residuals, because a robust model could not use them.
pub(crate) struct Collinearity {
    /// The columns' indices, in increasing order.
    columns: Vec<usize>,
    /// The columns' means, or zeros if the model has no intercept to absorb them.
    means: Vec<f64>,
    /// A square root of the covariance: the upper triangular `R`, stored by column, for which `RᵀR`
    /// is the covariance.
    root: Vec<Vec<f64>>,
    /// For each column, the variance that floating-point rounding could cause.
    rounding_variances: Vec<f64>,
    /// One weight vector for each of the strongest dependences. Its dot product with a row is that
    /// row's residual.
    residual_weights: Vec<Vec<f64>>,
}

impl Collinearity {
    /// Detects nearly dependent columns, or returns `None` if there are none. `sample` must be the
    /// original table, because an `f32` copy may have lost the small differences.
    pub fn find(
        sample: &Sample<'_>,
        standardiser: &Standardiser,
        penalty: &MarginPenalty,
        has_intercept: bool,
        monitor: &Monitor,
    ) -> Option<Self> {
        let Dependences { involved, residual_weights } =
            detect(sample, standardiser, penalty, has_intercept, monitor)?;
        let mut qr = IncrementalQr::default();
        for candidate in &involved {
            monitor.report_work(involved.len() * candidate.deviations.len());
            qr.push(candidate.deviations.clone(), candidate.rounding_variance);
        }
        Some(Self {
            columns: involved.iter().map(|candidate| candidate.column).collect(),
            means: involved.iter().map(|candidate| candidate.mean).collect(),
            root: qr.into_r_columns(),
            rounding_variances: involved
                .iter()
                .map(|candidate| candidate.rounding_variance)
                .collect(),
            residual_weights,
        })
    }

    /// Down-weights the rows that violate a dependence, such as a row with a placeholder for a
    /// missing end time. Each value in such a row can be ordinary while their difference is an
    /// outlier.
    pub fn down_weight_outliers(&self, sample: &mut Sample<'_>) {
        for weights in &self.residual_weights {
            let (stored_weights, _intercept) = sample.stored_weights(weights);
            let residuals = sample.rows.scores(&stored_weights);
            let centre = median(&mut residuals.clone()).unwrap_or(0.0);
            let deviations =
                Vec::from_iter(residuals.into_iter().map(|residual| (residual - centre).abs()));
            let limit = OUTLIER_MAD_MULTIPLE * median(&mut deviations.clone()).unwrap_or(0.0);
            if limit > 0.0 {
                sample.targets =
                    sample.targets.reweighted(|row| (limit / deviations[row]).min(1.0).powi(2));
            }
        }
    }

    /// Returns the smallest residual variance of any of these columns given the preceding ones, in
    /// standardised units and capped at 1.
    pub fn min_residual_variance(&self) -> f64 {
        let diagonal = self.root.iter().filter_map(|column| column.last());
        diagonal.fold(1.0, |smallest, entry| smallest.min(entry * entry))
    }

    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// Multiplies these columns' entries of `v` by their covariance matrix, in place. `index_of`
    /// maps a column to its index in `v`, or to `None` if `v` omits it.
    pub fn apply_covariance(&self, v: &mut [f64], index_of: impl Fn(usize) -> Option<usize>) {
        let indices: Vec<Option<usize>> =
            self.columns.iter().map(|&column| index_of(column)).collect();
        let entries: Vec<f64> =
            indices.iter().map(|index| index.map_or(0.0, |index| v[index])).collect();
        for (index, entry) in indices.into_iter().zip(gram_product(&self.root, &entries)) {
            if let Some(index) = index {
                v[index] = entry;
            }
        }
    }

    /// Returns a preconditioner with a dense block for these columns and the intercept, and with
    /// the given `diagonal` elsewhere.
    ///
    /// The block is `curvature` times the columns' second moments, plus `l2` times their
    /// covariance. `curvature` is the typical second derivative of the loss, and `l2` is the L2
    /// strength. `index_of` maps a column to its index in `diagonal`, if it has one, and
    /// `intercept_index` is the intercept's index there.
    pub fn preconditioner(
        &self,
        mut diagonal: Vec<f64>,
        index_of: impl Fn(usize) -> Option<usize>,
        intercept_index: Option<usize>,
        curvature: f64,
        l2: f64,
    ) -> BlockPreconditioner {
        // The block is stored as the columns of a matrix `A` whose `AᵀA` is the block. The first
        // row of `A` holds the means, with the intercept treated as a column of ones, and the other
        // rows hold `R`. The preconditioner is the block plus `diagonal`, so `diagonal` is reduced
        // at the block's indices to tiny values, which only keep the sum invertible.
        let mut block = DenseBlock { indices: Vec::new(), root: Vec::new() };
        if let Some(index) = intercept_index {
            block.indices.push(index);
            block.root.push(vec![curvature.sqrt()]);
            diagonal[index] = f64::MIN_POSITIVE;
        }
        for (member, &column) in self.columns.iter().enumerate() {
            let Some(index) = index_of(column) else { continue };
            let mut root = vec![0.0; member + 2];
            root[0] = curvature.sqrt() * self.means[member];
            add_scaled(&mut root[1..], (curvature + l2).sqrt(), &self.root[member]);
            block.indices.push(index);
            block.root.push(root);
            diagonal[index] = curvature * self.rounding_variances[member];
        }
        BlockPreconditioner { diagonal, block: Some(block) }
    }
}
