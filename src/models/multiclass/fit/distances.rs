//! The dual-norm distances `‖w_y − wₖ‖*` between the weight vectors of all pairs of classes, and
//! their gradient, for training a multiclass linear model.
//!
//! A distance is the most that an attack of size 1 (a *unit attack*) can reduce the margin between
//! the two classes. Training rescales sizes so that a unit attack moves a typical column by about
//! one standard deviation. The kinks of the norm are smoothed, so that L-BFGS can be used. Ranges,
//! and limits on the direction in which a column may change, are ignored, which only strengthens
//! the attacker.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::estimator::Monitor;
use crate::norm::{Lp, Mahalanobis, Norm, SmoothedDualNorm, as_lp, downcast};
use crate::numeric::linalg::{add_matrix, add_to_diagonal, product, scaled_rows};
use crate::numeric::parallel;
use crate::numeric::vector::{add_scaled, dot, zip};

/// A distance `d` is replaced by `√(d² + MIN_DISTANCE²)`, which smooths the kink of the norm at
/// zero. For a non-smooth user-defined norm, see [`ClassDistances::evaluate`].
const MIN_DISTANCE: f64 = 0.01;
/// Larger dual exponents are capped at this value. The capped norm is an upper bound on the true
/// one, and is smooth where the largest entries tie.
const MAX_DUAL_EXPONENT: f64 = 64.0;
/// The cost per weight and pair of classes under a non-quadratic norm, in multiply-adds.
const WORK_PER_PAIR_AND_COLUMN: usize = 16;

/// The dual norm that measures the distance between two classes' weights, in standardised
/// coordinates.
pub(super) enum ClassDistances {
    /// `√(wᵀMw)`, under ℓ2 and Mahalanobis attacks. One Gram matrix gives the distances of all
    /// pairs.
    Quadratic(QuadraticForm),
    /// Any other norm, which is evaluated one pair at a time.
    General(GeneralNorm),
}

/// The matrix `M` of a quadratic form `wᵀMw`.
pub(super) enum QuadraticForm {
    Diagonal(Vec<f64>),
    Dense(Array2<f64>),
}

pub(super) struct GeneralNorm {
    norm: Arc<dyn Norm>,
    /// How far a unit attack can move each standardised column.
    unit_attack_changes: Vec<f64>,
    /// Whether the dual norm has kinks or sharp bends where a weight is zero, as ℓq has for
    /// `q < 2`.
    has_kinks_at_zero: bool,
    /// A smoothed version of the dual norm, for a non-smooth user-defined norm.
    smoothed_dual: Option<SmoothedDualNorm>,
}

impl ClassDistances {
    /// `unit_attack_changes` is how far a unit attack can move each standardised column.
    pub fn new(norm: &Arc<dyn Norm>, unit_attack_changes: Vec<f64>, n_classes: usize) -> Self {
        if let Some(mahalanobis) = downcast::<Mahalanobis>(&**norm) {
            let mut form = mahalanobis.covariance();
            form.indexed_iter_mut().for_each(|((i, j), entry)| {
                *entry = *entry * unit_attack_changes[i] * unit_attack_changes[j]
            });
            return Self::Quadratic(QuadraticForm::Dense(form));
        }
        let dual_exponent = as_lp(&**norm).map(|lp| lp.conjugate().p());
        let norm = match dual_exponent {
            Some(2.0) => {
                return Self::Quadratic(QuadraticForm::Diagonal(zip(
                    &unit_attack_changes,
                    &unit_attack_changes,
                    |a, b| a * b,
                )));
            }
            Some(q) => Arc::new(Lp::new(q.min(MAX_DUAL_EXPONENT)).unwrap_or_default().conjugate()),
            None => norm.clone(),
        };
        Self::General(GeneralNorm {
            smoothed_dual: SmoothedDualNorm::new(
                &norm,
                unit_attack_changes.len(),
                n_classes * (n_classes - 1) / 2,
            ),
            norm,
            unit_attack_changes,
            has_kinks_at_zero: dual_exponent.is_some_and(|q| q < 2.0),
        })
    }

    pub fn has_kinks(&self) -> bool {
        matches!(
            self,
            Self::General(norm) if norm.has_kinks_at_zero || norm.smoothed_dual.is_some()
        )
    }

    /// Returns a quadratic form that roughly matches the squared dual norm, for the preconditioner.
    pub fn quadratic_approximation(&self) -> QuadraticForm {
        match self {
            Self::Quadratic(QuadraticForm::Diagonal(diagonal)) => {
                QuadraticForm::Diagonal(diagonal.clone())
            }
            Self::Quadratic(QuadraticForm::Dense(matrix)) => QuadraticForm::Dense(matrix.clone()),
            Self::General(GeneralNorm { unit_attack_changes, has_kinks_at_zero, .. }) => {
                // Kinks at zero mean an ℓp attack with `p > 2`, which can move all columns at once.
                // The squared dual norm is then between 1 and `n_columns` times the squared ℓ2
                // norm, so use the geometric mean, `√n_columns`.
                let inflation = if *has_kinks_at_zero {
                    (unit_attack_changes.len() as f64).sqrt()
                } else {
                    1.0
                };
                QuadraticForm::Diagonal(zip(unit_attack_changes, unit_attack_changes, |a, b| {
                    a * b * inflation
                }))
            }
        }
    }

    /// Computes the distances between all pairs of classes. `weights` has shape
    /// `(n_columns, n_classes)`.
    ///
    /// The kink at each zero weight is smoothed over a width of `kink_smoothing / √n_columns`. The
    /// kinks of a user-defined norm are smoothed over a width of `kink_smoothing`.
    pub fn evaluate(
        &self,
        weights: ArrayView2<'_, f64>,
        kink_smoothing: f64,
        monitor: &Monitor,
    ) -> EvaluatedDistances<'_> {
        let n_classes = weights.ncols();
        match self {
            Self::Quadratic(form) => {
                let m_times_weights = form.times(weights);
                // `values` starts as the Gram matrix `w_aᵀ·M·w_b`, and is converted in place.
                let mut values = product(weights.t(), m_times_weights.view());
                let squared_norms = values.diag().to_vec();
                for ((a, b), entry) in values.indexed_iter_mut() {
                    let squared_distance = squared_norms[a] + squared_norms[b] - 2.0 * *entry;
                    *entry = (squared_distance.max(0.0) + MIN_DISTANCE.powi(2)).sqrt();
                }
                EvaluatedDistances {
                    values,
                    gradient_data: DistanceGradientData::Quadratic { m_times_weights },
                }
            }
            Self::General(general) => {
                let class_weights = weights.t().as_standard_layout().into_owned();
                let pairs =
                    ClassPairs { general, class_weights, kink_smoothing, monitor: monitor.clone() };
                // The distances are symmetric, so compute only those from each class to earlier
                // classes.
                let to_earlier = pairs.map_classes(|a| (0..a).map(|b| pairs.dual(a, b)).collect());
                // `smoothed_dual` is still a norm, so it keeps a kink at a distance of 0, where a
                // fit starts. Smooth that kink over the same width as the others.
                let min_distance =
                    if general.smoothed_dual.is_some() { kink_smoothing } else { MIN_DISTANCE };
                let values = Array2::from_shape_fn((n_classes, n_classes), |(a, b)| {
                    to_earlier[a.max(b)].get(a.min(b)).unwrap_or(&0.0).hypot(min_distance)
                });
                EvaluatedDistances { values, gradient_data: DistanceGradientData::General(pairs) }
            }
        }
    }
}

impl QuadraticForm {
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

    /// Adds `factor·M` to `matrix`.
    pub fn add_to(&self, matrix: &mut Array2<f64>, factor: f64) {
        match self {
            Self::Diagonal(diagonal) => {
                add_to_diagonal(matrix, diagonal.iter().map(|entry| factor * entry))
            }
            Self::Dense(dense) => add_matrix(matrix, factor, dense),
        }
    }
}

/// The distances for one set of weights, with the intermediate results that their gradient needs.
pub(super) struct EvaluatedDistances<'a> {
    /// Shape `(n_classes, n_classes)`.
    pub values: Array2<f64>,
    gradient_data: DistanceGradientData<'a>,
}

enum DistanceGradientData<'a> {
    Quadratic { m_times_weights: Array2<f64> },
    General(ClassPairs<'a>),
}

impl EvaluatedDistances<'_> {
    /// Returns the gradient of `Σ factors[a, b]·distance[a, b]` with respect to the weights, of
    /// shape `(n_columns, n_classes)`.
    pub fn gradient(&self, factors: Array2<f64>) -> Array2<f64> {
        // The gradient of a distance `d` is the gradient of `d²/2`, divided by `d`.
        let pair_factors = Array2::from_shape_fn(factors.dim(), |(a, b)| {
            if a == b { 0.0 } else { (factors[(a, b)] + factors[(b, a)]) / self.values[(a, b)] }
        });
        match &self.gradient_data {
            DistanceGradientData::Quadratic { m_times_weights } => {
                // Class `a` gets `Σ_b pair_factors[a, b]·M·(w_a − w_b)`, which is a product with
                // the graph Laplacian of `pair_factors`.
                let mut laplacian = Array2::zeros(pair_factors.dim());
                add_matrix(&mut laplacian, -1.0, &pair_factors);
                add_to_diagonal(&mut laplacian, pair_factors.outer_iter().map(|row| row.sum()));
                product(m_times_weights.view(), laplacian.view())
            }
            DistanceGradientData::General(pairs) => {
                let gradients =
                    pairs.map_classes(|class| pairs.class_gradient(class, pair_factors.row(class)));
                Array2::from_shape_fn(pairs.class_weights.t().dim(), |(column, class)| {
                    gradients[class][column]
                })
            }
        }
    }
}

/// The weights of all classes, under a norm that must be evaluated one pair of classes at a time.
struct ClassPairs<'a> {
    general: &'a GeneralNorm,
    /// Shape `(n_classes, n_columns)`.
    class_weights: Array2<f64>,
    kink_smoothing: f64,
    monitor: Monitor,
}

impl ClassPairs<'_> {
    fn map_classes(&self, job: impl Fn(usize) -> Vec<f64> + Sync) -> Vec<Vec<f64>> {
        let calls_per_pair =
            self.general.smoothed_dual.as_ref().map_or(1, SmoothedDualNorm::n_calls);
        let work = WORK_PER_PAIR_AND_COLUMN * calls_per_pair * self.class_weights.len();
        parallel::map(0..self.class_weights.nrows(), work * self.class_weights.nrows(), |class| {
            self.monitor.report_work(work);
            job(class)
        })
    }

    /// Returns the vector whose dual norm is the distance between classes `a` and `b`, and the
    /// derivative of each of its entries with respect to the matching weight of `a`.
    fn scaled_difference(&self, a: usize, b: usize) -> (Vec<f64>, Vec<f64>) {
        let GeneralNorm { unit_attack_changes, has_kinks_at_zero, .. } = self.general;
        let [a, b] =
            [a, b].map(|class| self.class_weights.row(class).to_slice().unwrap_or_default());
        let difference = zip(a, b, |a, b| a - b);
        if !has_kinks_at_zero {
            return (
                zip(&difference, unit_attack_changes, |difference, scale| difference * scale),
                unit_attack_changes.clone(),
            );
        }
        // The absolute value `|v|` is replaced by the smooth `√(v² + width²) − width`.
        let width = self.kink_smoothing / (difference.len() as f64).sqrt();
        let roots: Vec<f64> =
            difference.iter().map(|value| (value * value + width * width).sqrt()).collect();
        let signs = zip(&difference, &roots, |difference, root| difference / root);
        (
            zip(&roots, unit_attack_changes, |root, scale| (root - width) * scale),
            zip(&signs, unit_attack_changes, |sign, scale| sign * scale),
        )
    }

    /// Returns the dual norm of the scaled difference of the weights of classes `a` and `b`.
    fn dual(&self, a: usize, b: usize) -> f64 {
        let (GeneralNorm { norm, smoothed_dual, .. }, (scaled, _)) =
            (self.general, self.scaled_difference(a, b));
        match smoothed_dual {
            Some(smoothed_dual) => {
                // A norm is homogeneous, so it equals the dot product of its argument and its
                // gradient.
                dot(&smoothed_dual.gradient(&scaled, self.kink_smoothing), &scaled)
            }
            None => norm.dual(&scaled),
        }
    }

    /// Returns the gradient of `Σₖ pair_factors[k]·dual(class, k)² / 2` with respect to the weights
    /// of `class`.
    fn class_gradient(&self, class: usize, pair_factors: ArrayView1<'_, f64>) -> Vec<f64> {
        let GeneralNorm { norm, smoothed_dual, .. } = self.general;
        let mut total = vec![0.0; self.class_weights.ncols()];
        for (other_class, &pair_factor) in
            pair_factors.iter().enumerate().filter(|(_, pair_factor)| **pair_factor != 0.0)
        {
            let (scaled, derivatives) = self.scaled_difference(class, other_class);
            let (dual, norm_gradient) = match smoothed_dual {
                Some(smoothed_dual) => {
                    let gradient = smoothed_dual.gradient(&scaled, self.kink_smoothing);
                    (dot(&gradient, &scaled), gradient)
                }
                None => (norm.dual(&scaled), norm.worst_direction(&scaled)),
            };
            add_scaled(
                &mut total,
                pair_factor * dual,
                &zip(&norm_gradient, &derivatives, |outer, inner| outer * inner), // Chain rule.
            );
        }
        total
    }
}
