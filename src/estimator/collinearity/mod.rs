//! Nearly dependent columns, such as a start time and an end time.
//!
//! A small difference of large columns can hold the whole signal. Scaling each column hides it from
//! a ridge, from a diagonal preconditioner and from `f32` copies. So a fit looks for such columns
//! once, and then treats them together, through their covariance.

mod detection;
mod exceptions;

use self::detection::{Dependences, detect};
use crate::data::{Sample, Standardiser};
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::progress::Monitor;
use crate::numeric::order::median;
use crate::numeric::qr::{GrowingQr, gram_product};
use crate::numeric::vector::add_scaled;
use crate::solver::{DenseBlock, Preconditioner};

/// A row breaks a dependence if its residual is this many times the median one.
const OUTLYING_RESIDUAL: f64 = 8.0;

/// The columns that take part in a near dependence which a model could use in spite of the attack.
pub(crate) struct Collinearity {
    /// Increasing.
    columns: Vec<usize>,
    /// Zero without an intercept, which would absorb them.
    means: Vec<f64>,
    /// The columns of the upper triangular root of their covariance.
    root: Vec<Vec<f64>>,
    rounding_variances: Vec<f64>,
    /// The weights that give the residual of the tightest dependences.
    tightest: Vec<Vec<f64>>,
}

impl Collinearity {
    /// `sample` is the table itself, because a copy in `f32` may have lost the differences.
    pub fn find(
        sample: &Sample<'_>,
        standardiser: &Standardiser,
        penalty: &MarginPenalty,
        has_intercept: bool,
        monitor: &Monitor,
    ) -> Option<Self> {
        let Dependences { involved, tightest } =
            detect(sample, standardiser, penalty, has_intercept, monitor)?;
        let mut factor = GrowingQr::default();
        for candidate in &involved {
            monitor.worked(involved.len() * candidate.deviations.len());
            factor.push(candidate.deviations.clone(), candidate.rounding_variance);
        }
        Some(Self {
            columns: involved.iter().map(|candidate| candidate.column).collect(),
            means: involved.iter().map(|candidate| candidate.mean).collect(),
            root: factor.into_triangle(),
            rounding_variances: involved
                .iter()
                .map(|candidate| candidate.rounding_variance)
                .collect(),
            tightest,
        })
    }

    /// Weights down the rows that break a dependence, as one with a placeholder for a missing end
    /// time does. Each of its values is ordinary, but their difference is an outlier.
    pub fn down_weight_exceptions(&self, sample: &mut Sample<'_>) {
        for weights in &self.tightest {
            let mut residuals = sample.rows.scores(&sample.stored_weights(weights).0);
            let centre = median(&mut residuals.clone()).unwrap_or(0.0);
            residuals.iter_mut().for_each(|residual| *residual = (*residual - centre).abs());
            let limit = OUTLYING_RESIDUAL * median(&mut residuals.clone()).unwrap_or(0.0);
            if limit > 0.0 {
                sample.targets =
                    sample.targets.reweighted(|row| (limit / residuals[row]).min(1.0).powi(2));
            }
        }
    }

    /// The least variance that one of these columns has beyond the others before it, in standard
    /// coordinates.
    pub fn least_variance(&self) -> f64 {
        let diagonal = self.root.iter().filter_map(|column| column.last());
        diagonal.fold(1.0, |least, entry| least.min(entry * entry))
    }

    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// Replaces these columns' part of `v` by its product with their covariance. `place_of` gives a
    /// column's place in `v`, if it has one.
    pub fn apply_covariance(&self, v: &mut [f64], place_of: impl Fn(usize) -> Option<usize>) {
        let places: Vec<Option<usize>> =
            self.columns.iter().map(|&column| place_of(column)).collect();
        let own: Vec<f64> =
            places.iter().map(|place| place.map_or(0.0, |place| v[place])).collect();
        for (place, entry) in places.into_iter().zip(gram_product(&self.root, &own)) {
            if let Some(place) = place {
                v[place] = entry;
            }
        }
    }

    /// A preconditioner with this `diagonal`, but for these columns and the intercept. They get
    /// `curvature` times their second moments, plus `ridge` times their covariance.
    pub fn preconditioner(
        &self,
        mut diagonal: Vec<f64>,
        place_of: impl Fn(usize) -> Option<usize>,
        intercept_place: Option<usize>,
        curvature: f64,
        ridge: f64,
    ) -> Preconditioner {
        // The root's first row holds the means, and the intercept is a column of ones.
        let mut block = DenseBlock { places: Vec::new(), root: Vec::new() };
        if let Some(place) = intercept_place {
            block.places.push(place);
            block.root.push(vec![curvature.sqrt()]);
            diagonal[place] = f64::MIN_POSITIVE;
        }
        for (member, &column) in self.columns.iter().enumerate() {
            let Some(place) = place_of(column) else { continue };
            let mut root = vec![0.0; member + 2];
            root[0] = curvature.sqrt() * self.means[member];
            add_scaled(&mut root[1..], (curvature + ridge).sqrt(), &self.root[member]);
            block.places.push(place);
            block.root.push(root);
            diagonal[place] = curvature * self.rounding_variances[member];
        }
        Preconditioner { diagonal, block: Some(block) }
    }
}
