//! A synthetic distribution of two Gaussian classes, for which the robust risk of any linear model
//! and the Bayes-optimal robust classifier can be computed exactly.

use ndarray::{Array1, Array2, ArrayRef2, AsArray};

use crate::data::{NEGATIVE, POSITIVE, class_sign};
use crate::error::{Error, Result, check};
use crate::models::linear::RobustLinear;
use crate::norm::{Lp, Norm, checked_direction};
use crate::numeric::float::{Float, widen_all};
use crate::numeric::linalg::{self, Cholesky};
use crate::numeric::vector::{add_scaled, dot, zip};
use crate::smoothing::{Gaussian, Smoothing};
use crate::solver::separate_from_origin;
use crate::threat::{AttackSet, Attacker, BestResponseCache, Threat};

/// Two Gaussian classes with opposite means, `x | y ~ N(y·μ, Σ)` for `y = ±1`. This is equation
/// (24) of Dohmatob (2024).
///
/// ```
/// use robust_linear::{Lp, RobustLinear, ndarray::array, synthetic::GaussianPair};
///
/// let distribution = GaussianPair::new(&[1.0, 0.2], &array![[1.0, 0.0], [0.0, 0.01]])?;
/// let (x, y) = distribution.sample::<f64>(5000, 0)?;
/// let model = RobustLinear::fit(&x, &y, 0.3)?;
/// let regret =
///     distribution.robust_risk(&model, 0.3)? - distribution.bayes_optimum(Lp::TWO, 0.3)?.risk;
/// assert!((0.0..0.005).contains(&regret));
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GaussianPair {
    mean: Vec<f64>,
    /// The Cholesky factor of `Σ`.
    cholesky: Cholesky,
}

/// The lowest robust risk of any classifier on a [`GaussianPair`], and a linear classifier that
/// achieves it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BayesOptimum {
    /// The risk.
    pub risk: f64,
    /// The classifier. It is constant if the attacker can move the mean to the origin.
    pub model: RobustLinear<f64, i8>,
}

impl GaussianPair {
    /// Creates the distribution with mean `μ` and covariance `Σ`.
    ///
    /// # Errors
    /// If the mean is not finite or its length differs from the size of the matrix, or if
    /// [`Mahalanobis::from_covariance`](crate::Mahalanobis::from_covariance) would reject the
    /// matrix.
    pub fn new<'m>(mean: impl AsArray<'m, f64>, covariance: &ArrayRef2<f64>) -> Result<Self> {
        let (mean, cholesky) = (widen_all(mean.into()), Cholesky::new(covariance)?);
        check::size("values in the mean", cholesky.order(), mean.len())?;
        check::finite("the mean", &mean).map(|()| Self { mean, cholesky })
    }

    /// Creates the distribution with mean `μ` and `Σ = I`.
    ///
    /// # Errors
    /// The same errors as [`new`](Self::new).
    pub fn isotropic<'m>(mean: impl AsArray<'m, f64>) -> Result<Self> {
        let mean = mean.into();
        check::limit("values in the mean", &[mean.len()], linalg::MAX_ORDER)?;
        Self::new(mean, &Array2::eye(mean.len()))
    }

    /// Draws rows and their labels.
    ///
    /// # Errors
    /// If the sample would have more than 2³¹ values, or if a value overflows `F`.
    pub fn sample<F: Float>(&self, rows: usize, seed: u64) -> Result<(Array2<F>, Array1<i8>)> {
        super::sample(rows, self.mean.len(), seed, |rng, label| {
            let mut row = self.cholesky.times(&super::standard_normal(rng, self.mean.len()));
            add_scaled(&mut row, label, &self.mean);
            row
        })
    }

    /// Draws the ReLU features of Dohmatob's equation (26): the rows of [`sample`](Self::sample),
    /// with negative values set to 0.
    ///
    /// # Errors
    /// The same errors as [`sample`](Self::sample).
    pub fn sample_relu<F: Float>(&self, rows: usize, seed: u64) -> Result<(Array2<F>, Array1<i8>)> {
        self.sample(rows, seed).map(|(x, y)| (x.mapv_into(|value: F| value.max(F::zero())), y))
    }

    /// The exact robust risk (expected robust error) of a model under its own threat model.
    ///
    /// The risk is the mean over the labels `y = ±1` of `Φ((c·ε‖w‖* − w·μ − y·b) / √(wᵀΣw))`. Here
    /// `Φ` is the standard normal CDF, and `c` is the class's budget: its multiple of ε in the
    /// threat model, 1 by default. `‖w‖*` is the dual norm, adjusted for any column scales and
    /// constraints. The model's positive class is the one at `+μ`.
    ///
    /// # Errors
    /// If the model has the wrong number of columns, `eps` is negative or not finite, or the threat
    /// model has ranges, integer columns or one-hot groups.
    pub fn robust_risk<F: Float, L: crate::Label>(
        &self,
        model: &RobustLinear<F, L>,
        eps: F,
    ) -> Result<f64> {
        let (eps, weights) = (check::non_negative("eps", eps.widen())?, widen_all(model.weights()));
        check::size("weights", self.mean.len(), weights.len())?;
        let attacker = Attacker::new::<F>(model.threat(), weights.len())?;
        if let AttackSet::RowDependent(_) = attacker.set {
            return Err(Error::Unsupported {
                what: "ranges or integer constraints on Gaussian features, which have neither",
            });
        }
        let score_std = Lp::TWO.norm(&self.cholesky.transpose_times(&weights));
        let response_caches = BestResponseCache::for_both_classes(&attacker, &weights)?;
        let risk_of = |class: usize| {
            let dual_norm = response_caches[class].dual();
            let mean_margin = dot(&weights, &self.mean)
                + class_sign(class) * model.intercept().widen()
                - eps * attacker.budget(class) * dual_norm;
            if score_std == 0.0 {
                f64::from(mean_margin <= 0.0)
            } else {
                // `Gaussian.value(t)` is `Φ(−t)`.
                Gaussian.value(mean_margin / score_std)
            }
        };
        let risk = 0.5 * (risk_of(NEGATIVE) + risk_of(POSITIVE));
        check::no_overflow("the risk", &[risk]).map(|()| risk)
    }

    /// The best possible classifier against `norm` at radius `eps`.
    ///
    /// Its risk is `Φ(−√m)`, where `m` is the minimum of `(μ − z)ᵀΣ⁻¹(μ − z)` over `‖z‖ ≤ ε`. Its
    /// weights are `Σ⁻¹(μ − z)` at the minimiser. Dohmatob's equation (25) agrees only when `Σ` is
    /// a multiple of `I`.
    ///
    /// # Errors
    /// If `eps` is negative or not finite, or the norm is for a different number of columns.
    pub fn bayes_optimum(&self, norm: impl Norm, eps: f64) -> Result<BayesOptimum> {
        let (eps, threat, n_columns) =
            (check::non_negative("eps", eps)?, Threat::new(norm), self.mean.len());
        // This only checks that the norm suits the number of columns.
        Attacker::new::<f64>(&threat, n_columns)?;
        // In whitened coordinates, √m is the distance from the origin to the attack ball around the
        // mean. `support_point` returns the point of that ball with the smallest dot product with
        // `direction`.
        let support_point = |direction: &[f64]| {
            let change =
                checked_direction(threat.norm(), &self.cholesky.transpose_solve(direction))?;
            Ok(self.cholesky.solve(&zip(&self.mean, &change, |mean, change| mean - eps * change)))
        };
        let max_iterations = 20_000 + 50 * n_columns;
        let separator =
            separate_from_origin(self.cholesky.solve(&self.mean), max_iterations, support_point)?;
        // There is no separator if the ball contains the origin. A constant model is then optimal.
        let (weights, intercept) = separator.map_or((vec![0.0; n_columns], 1.0), |separator| {
            (self.cholesky.transpose_solve(&separator.direction), 0.0)
        });
        let model = RobustLinear::from_f64_weights(&weights, intercept, [-1, 1], threat)?;
        Ok(BayesOptimum { risk: self.robust_risk(&model, eps)?, model })
    }
}
