//! What an attack of one margin unit takes from the gap between each two classes: `‖w_y − wₖ‖*`.
//!
//! Its kinks are smoothed. Ranges and one-way columns are ignored, which only strengthens the
//! attacker.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::estimator::Monitor;
use crate::norm::{Lp, Mahalanobis, Norm, RoundedDual, as_lp, downcast};
use crate::numeric::linalg::{add_matrix, add_to_diagonal, product, scaled_rows};
use crate::numeric::parallel;
use crate::numeric::vector::{add_scaled, dot, zip};

/// No distance is below this, since it has a kink at zero.
const LEAST_DISTANCE: f64 = 0.01;
/// This dual exponent stands in for any greater one. Its norm is larger, and has no sharp corners.
const GREATEST_DUAL_EXPONENT: f64 = 64.0;
/// What one weight of one pair costs under a general norm, in multiply-adds.
const PAIR_WORK: usize = 16;

/// The dual norm, in standard coordinates.
pub(super) enum Distances {
    /// `√(wᵀMw)`, for which one Gram matrix gives every pair.
    Quadratic(Metric),
    General(GeneralNorm),
}

pub(super) enum Metric {
    Diagonal(Vec<f64>),
    Dense(Array2<f64>),
}

pub(super) struct GeneralNorm {
    norm: Arc<dyn Norm>,
    reach: Vec<f64>,
    /// Whether the dual has kinks or sharp bends where a weight is zero.
    favours_zeros: bool,
    rounded: Option<RoundedDual>,
}

impl Distances {
    /// `reach` is how far an attack of size 1 moves each column.
    pub fn new(norm: &Arc<dyn Norm>, reach: Vec<f64>, n_classes: usize) -> Self {
        if let Some(mahalanobis) = downcast::<Mahalanobis>(&**norm) {
            let mut metric = mahalanobis.covariance();
            metric
                .indexed_iter_mut()
                .for_each(|((i, j), entry)| *entry = *entry * reach[i] * reach[j]);
            return Self::Quadratic(Metric::Dense(metric));
        }
        let dual_exponent = as_lp(&**norm).map(|lp| lp.conjugate().p());
        let norm = match dual_exponent {
            Some(2.0) => {
                return Self::Quadratic(Metric::Diagonal(zip(&reach, &reach, |a, b| a * b)));
            }
            Some(q) => {
                Arc::new(Lp::new(q.min(GREATEST_DUAL_EXPONENT)).unwrap_or_default().conjugate())
            }
            None => norm.clone(),
        };
        Self::General(GeneralNorm {
            rounded: RoundedDual::new(&norm, reach.len(), n_classes * (n_classes - 1) / 2),
            norm,
            reach,
            favours_zeros: dual_exponent.is_some_and(|q| q < 2.0),
        })
    }

    pub fn has_kinks(&self) -> bool {
        matches!(self, Self::General(norm) if norm.favours_zeros || norm.rounded.is_some())
    }

    /// A quadratic form of about the same size, for a preconditioner.
    pub fn approximate_metric(&self) -> Metric {
        match self {
            Self::Quadratic(Metric::Diagonal(diagonal)) => Metric::Diagonal(diagonal.clone()),
            Self::Quadratic(Metric::Dense(matrix)) => Metric::Dense(matrix.clone()),
            Self::General(GeneralNorm { reach, favours_zeros, .. }) => {
                // An attack that moves all columns at once takes more than one of the same ℓ2 size.
                let columns_moved = if *favours_zeros { (reach.len() as f64).sqrt() } else { 1.0 };
                Metric::Diagonal(zip(reach, reach, |a, b| a * b * columns_moved))
            }
        }
    }

    /// The distances between the columns of `weights`. Kinks at single weights are smoothed over
    /// `kink_smoothing`, divided by the root of their number. A user's norm is rounded over it.
    pub fn at(
        &self,
        weights: ArrayView2<'_, f64>,
        kink_smoothing: f64,
        monitor: &Monitor,
    ) -> DistancesAt<'_> {
        let n_classes = weights.ncols();
        match self {
            Self::Quadratic(metric) => {
                let images = metric.times(weights);
                let mut values = product(weights.t(), images.view());
                let squares = values.diag().to_vec();
                for ((a, b), gram) in values.indexed_iter_mut() {
                    let square = squares[a] + squares[b] - 2.0 * *gram;
                    *gram = (square.max(0.0) + LEAST_DISTANCE.powi(2)).sqrt();
                }
                DistancesAt { values, form: Form::Quadratic { images } }
            }
            Self::General(general) => {
                let by_class = weights.t().as_standard_layout().into_owned();
                let pairs = Pairs { general, by_class, kink_smoothing, monitor: monitor.clone() };
                let to_earlier = pairs.map_classes(|a| (0..a).map(|b| pairs.dual(a, b)).collect());
                // Rounding leaves the kink at zero weights, where a fit starts.
                let least = if general.rounded.is_some() { kink_smoothing } else { LEAST_DISTANCE };
                let values = Array2::from_shape_fn((n_classes, n_classes), |(a, b)| {
                    to_earlier[a.max(b)].get(a.min(b)).unwrap_or(&0.0).hypot(least)
                });
                DistancesAt { values, form: Form::General(pairs) }
            }
        }
    }
}

impl Metric {
    fn times(&self, weights: ArrayView2<'_, f64>) -> Array2<f64> {
        match self {
            Self::Diagonal(diagonal) => scaled_rows(weights, diagonal),
            Self::Dense(matrix) => product(matrix.view(), weights),
        }
    }

    pub fn diagonal(&self) -> Vec<f64> {
        match self {
            Self::Diagonal(diagonal) => diagonal.clone(),
            Self::Dense(matrix) => matrix.diag().to_vec(),
        }
    }

    /// Adds `factor` times itself to `matrix`.
    pub fn add_to(&self, matrix: &mut Array2<f64>, factor: f64) {
        match self {
            Self::Diagonal(diagonal) => {
                add_to_diagonal(matrix, diagonal.iter().map(|entry| factor * entry))
            }
            Self::Dense(own) => add_matrix(matrix, factor, own),
        }
    }
}

/// The distances at one position, with what their gradient needs.
pub(super) struct DistancesAt<'a> {
    pub values: Array2<f64>,
    form: Form<'a>,
}

enum Form<'a> {
    /// The metric times the weights.
    Quadratic {
        images: Array2<f64>,
    },
    General(Pairs<'a>),
}

impl DistancesAt<'_> {
    /// The gradient of `Σ factors·distances` by the weights.
    pub fn gradient(&self, factors: Array2<f64>) -> Array2<f64> {
        // Each pair of classes pulls together like a spring of this stiffness.
        let springs = Array2::from_shape_fn(factors.dim(), |(a, b)| {
            if a == b { 0.0 } else { (factors[(a, b)] + factors[(b, a)]) / self.values[(a, b)] }
        });
        match &self.form {
            Form::Quadratic { images } => {
                let mut laplacian = Array2::zeros(springs.dim());
                add_matrix(&mut laplacian, -1.0, &springs);
                add_to_diagonal(&mut laplacian, springs.outer_iter().map(|row| row.sum()));
                product(images.view(), laplacian.view())
            }
            Form::General(pairs) => {
                let by_class = pairs.map_classes(|class| pairs.pull(class, springs.row(class)));
                Array2::from_shape_fn(pairs.by_class.t().dim(), |(column, class)| {
                    by_class[class][column]
                })
            }
        }
    }
}

/// The classes' weights under a norm that takes a pair at a time.
struct Pairs<'a> {
    general: &'a GeneralNorm,
    by_class: Array2<f64>,
    kink_smoothing: f64,
    monitor: Monitor,
}

impl Pairs<'_> {
    fn map_classes(&self, job: impl Fn(usize) -> Vec<f64> + Sync) -> Vec<Vec<f64>> {
        let n_calls = self.general.rounded.as_ref().map_or(1, RoundedDual::n_calls);
        let work = PAIR_WORK * n_calls * self.by_class.len();
        parallel::map(0..self.by_class.nrows(), work * self.by_class.nrows(), |class| {
            self.monitor.worked(work);
            job(class)
        })
    }

    /// The vector whose dual norm is the distance, and the slope of each entry by the weight of
    /// `a`.
    fn gains(&self, a: usize, b: usize) -> (Vec<f64>, Vec<f64>) {
        let GeneralNorm { reach, favours_zeros, .. } = self.general;
        let [a, b] = [a, b].map(|class| self.by_class.row(class).to_slice().unwrap_or_default());
        let difference = zip(a, b, |a, b| a - b);
        if !favours_zeros {
            return (
                zip(&difference, reach, |difference, reach| difference * reach),
                reach.clone(),
            );
        }
        // A hyperbola through 0 stands in for the absolute value.
        let width = self.kink_smoothing / (difference.len() as f64).sqrt();
        let roots: Vec<f64> =
            difference.iter().map(|value| (value * value + width * width).sqrt()).collect();
        let signs = zip(&difference, &roots, |difference, root| difference / root);
        (
            zip(&roots, reach, |root, reach| (root - width) * reach),
            zip(&signs, reach, |sign, reach| sign * reach),
        )
    }

    fn dual(&self, a: usize, b: usize) -> f64 {
        let (GeneralNorm { norm, rounded, .. }, (gains, _)) = (self.general, self.gains(a, b));
        match rounded {
            Some(rounded) => dot(&rounded.gradient(&gains, self.kink_smoothing), &gains),
            None => norm.dual(&gains),
        }
    }

    /// The gradient of `Σ spring·dual² / 2` by the weights of `class`.
    fn pull(&self, class: usize, springs: ArrayView1<'_, f64>) -> Vec<f64> {
        let GeneralNorm { norm, rounded, .. } = self.general;
        let mut pull = vec![0.0; self.by_class.ncols()];
        for (rival, &spring) in springs.iter().enumerate().filter(|(_, spring)| **spring != 0.0) {
            let (gains, slopes) = self.gains(class, rival);
            let (dual, shares) = match rounded {
                Some(rounded) => {
                    let gradient = rounded.gradient(&gains, self.kink_smoothing);
                    (dot(&gradient, &gains), gradient)
                }
                None => (norm.dual(&gains), norm.worst_direction(&gains)),
            };
            add_scaled(
                &mut pull,
                spring * dual,
                &zip(&shares, &slopes, |share, slope| share * slope),
            );
        }
        pull
    }
}
