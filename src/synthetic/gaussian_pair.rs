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
use crate::threat::{AttackSet, Attacker, Preparation, Threat};

/// Two Gaussians with opposite means, `x | y ~ N(y·μ, Σ)`: Dohmatob's equation (24).
///
/// ```
/// use robust_linear::{Lp, RobustLinear, ndarray::array, synthetic::GaussianPair};
///
/// let truth = GaussianPair::new(&[1.0, 0.2], &array![[1.0, 0.0], [0.0, 0.01]])?;
/// let (x, y) = truth.sample::<f64>(5000, 0)?;
/// let model = RobustLinear::fit(&x, &y, 0.3)?;
/// let regret = truth.robust_risk(&model, 0.3)? - truth.bayes_optimum(Lp::TWO, 0.3)?.risk;
/// assert!((0.0..0.005).contains(&regret));
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GaussianPair {
    mean: Vec<f64>,
    factor: Cholesky,
}

/// The least robust risk of any classifier on a [`GaussianPair`], and a linear one that has it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BayesOptimum {
    /// The risk.
    pub risk: f64,
    /// The classifier. It is constant if the attacker can move the mean to the origin.
    pub model: RobustLinear<f64, i8>,
}

impl GaussianPair {
    /// The pair with this `μ` and `Σ`.
    ///
    /// # Errors
    /// If the mean is not finite or its length is not the matrix's order, and as
    /// [`Mahalanobis::from_covariance`](crate::Mahalanobis::from_covariance).
    pub fn new<'m>(mean: impl AsArray<'m, f64>, covariance: &ArrayRef2<f64>) -> Result<Self> {
        let (mean, factor) = (widen_all(mean.into()), Cholesky::new(covariance)?);
        check::size("values in the mean", factor.order(), mean.len())?;
        check::finite("the mean", &mean).map(|()| Self { mean, factor })
    }

    /// The pair with `Σ = I`.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn isotropic<'m>(mean: impl AsArray<'m, f64>) -> Result<Self> {
        let mean = mean.into();
        check::limit("values in the mean", &[mean.len()], linalg::MAX_ORDER)?;
        Self::new(mean, &Array2::eye(mean.len()))
    }

    /// Draws rows and their labels.
    ///
    /// # Errors
    /// If the sample would have more than 2³¹ values, or one that does not fit `F`.
    pub fn sample<F: Float>(&self, rows: usize, seed: u64) -> Result<(Array2<F>, Array1<i8>)> {
        super::sample(rows, self.mean.len(), seed, |rng, label| {
            let mut row = self.factor.times(&super::standard_normal(rng, self.mean.len()));
            add_scaled(&mut row, label, &self.mean);
            row
        })
    }

    /// Draws the ReLU features of equation (26): the rows of [`sample`](Self::sample), with
    /// negative values set to 0.
    ///
    /// # Errors
    /// As [`sample`](Self::sample).
    pub fn sample_relu<F: Float>(&self, rows: usize, seed: u64) -> Result<(Array2<F>, Array1<i8>)> {
        self.sample(rows, seed).map(|(x, y)| (x.mapv_into(|value: F| value.max(F::zero())), y))
    }

    /// The exact robust risk of a model under its own threat model: the mean over both classes of
    /// `Φ((ε‖w‖* − w·μ ∓ b) / √(wᵀΣw))`. The model's positive class is the one at `+μ`.
    ///
    /// # Errors
    /// If the widths differ, `eps` is negative or not finite, or the threat model has ranges or
    /// whole moves.
    pub fn robust_risk<F: Float, L: crate::Label>(
        &self,
        model: &RobustLinear<F, L>,
        eps: F,
    ) -> Result<f64> {
        let (eps, weights) = (check::non_negative("eps", eps.widen())?, widen_all(model.weights()));
        check::size("weights", self.mean.len(), weights.len())?;
        let attacker = Attacker::new::<F>(model.threat(), weights.len())?;
        if let AttackSet::Ranged(_) = attacker.set {
            return Err(Error::Unsupported {
                what: "ranges or whole moves on Gaussian features, which have neither",
            });
        }
        let (spread, prepared) = (
            Lp::TWO.norm(&self.factor.transpose_times(&weights)),
            Preparation::of_both_classes(&attacker, &weights)?,
        );
        let risk_of = |class: usize| match dot(&weights, &self.mean)
            + class_sign(class) * model.intercept().widen()
            - eps * attacker.budget(class) * prepared[class].dual()
        {
            margin if spread == 0.0 => f64::from(margin <= 0.0),
            margin => Gaussian.value(margin / spread),
        };
        let risk = 0.5 * (risk_of(NEGATIVE) + risk_of(POSITIVE));
        check::no_overflow("the risk", &[risk]).map(|()| risk)
    }

    /// The best possible classifier against `norm` at radius `eps`.
    ///
    /// Its risk is `Φ(−√m)`, where `m` is the least `(μ − z)ᵀΣ⁻¹(μ − z)` over `‖z‖ ≤ ε`, and its
    /// weights are `Σ⁻¹(μ − z)`. The paper's equation (25) agrees only when `Σ` is a multiple of
    /// `I`.
    ///
    /// # Errors
    /// If `eps` is negative or not finite, or the norm is of another width.
    pub fn bayes_optimum(&self, norm: impl Norm, eps: f64) -> Result<BayesOptimum> {
        let (eps, threat, n_columns) =
            (check::non_negative("eps", eps)?, Threat::new(norm), self.mean.len());
        Attacker::new::<f64>(&threat, n_columns)?;
        // Whitened, √m is the distance from the origin to the ball around the mean.
        let lowest = |direction: &[f64]| {
            let change = checked_direction(threat.norm(), &self.factor.transpose_solve(direction))?;
            Ok(self.factor.solve(&zip(&self.mean, &change, |mean, change| mean - eps * change)))
        };
        let separator =
            separate_from_origin(self.factor.solve(&self.mean), 20_000 + 50 * n_columns, lowest)?;
        let (weights, intercept) = separator.map_or((vec![0.0; n_columns], 1.0), |separator| {
            (self.factor.transpose_solve(&separator.direction), 0.0)
        });
        let model = RobustLinear::nearest(&weights, intercept, [-1, 1], threat)?;
        Ok(BayesOptimum { risk: self.robust_risk(&model, eps)?, model })
    }
}
