//! [`SmoothedRisk`], which lets users evaluate the objective of Dohmatob (2024) and its derivatives
//! exactly as published. Training uses `NewtonObjective` instead.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, AsArray};

use super::fused_pass::MarginEvaluator;
use crate::data::{ClassOptions, Features, Label, Sample, TrainingSet};
use crate::error::{Error, Result, check};
use crate::numeric::float::{Float, widen_all};
use crate::numeric::linalg;
use crate::numeric::symmetric::eigenvalue_range;
use crate::smoothing::{CheckedSmoothing, Gaussian, Loss, Smoothing, relative_steepness};

/// The smoothed robust error `F(w) = mean Q((y·w·x − ε) / h)` on borrowed rows.
///
/// `Q` is the [`Smoothing`] function, `h` is the bandwidth and `y = ±1` is the label. This is
/// equation (11) of Dohmatob, "Consistent Adversarially Robust Linear Classification:
/// Non-Parametric Setting" (ICML 2024), to which the other equation numbers on this page also
/// refer.
///
/// `w` is not normalised, so `F` is a smoothed robust error only where the dual norm `‖w‖*` is 1.
/// For an intercept, add a column of ones. Results are bit-identical on any number of threads.
///
/// ```
/// use robust_linear::{SmoothedRisk, ndarray::array};
///
/// let x = array![[1.0, 0.0], [-1.0, 2.0]];
/// let risk = SmoothedRisk::new(&x, &[1, -1], 1.0, 0.3)?;
/// // Both rows have y·w·x = ε, which is where Q is a half.
/// let (value, gradient) = risk.value_and_gradient(&[1.0, 0.0])?;
/// assert!((value - 0.5).abs() < 1e-12 && gradient[0] < 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone)]
pub struct SmoothedRisk<'a> {
    sample: Sample<'a>,
    eps: f64,
    bandwidth: f64,
    smoothing: Arc<dyn Smoothing>,
}

impl<'a> SmoothedRisk<'a> {
    /// Creates the objective with the [`Gaussian`] smoothing.
    ///
    /// # Errors
    /// The same errors as [`RobustLinear::fit`](crate::RobustLinear::fit), and an error if
    /// `bandwidth` is not finite and positive.
    pub fn new<'y, F: Float, L: Label + 'y>(
        x: &'a (impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
        bandwidth: f64,
    ) -> Result<Self> {
        let eps = check::non_negative("eps", eps.widen())?;
        let bandwidth = check::positive("the bandwidth", bandwidth)?;
        let TrainingSet { rows, targets, .. } =
            TrainingSet::two_class(x, y.into(), &ClassOptions::default())?;
        Ok(Self {
            sample: Sample { rows, targets, standardiser: None },
            eps,
            bandwidth,
            smoothing: Arc::new(Gaussian),
        })
    }

    /// Replaces the smoothing function `Q`.
    ///
    /// # Errors
    /// [`Error::Parameter`] if `smoothing` does not decrease from 1 to 0.
    pub fn with_smoothing(self, smoothing: impl Smoothing) -> Result<Self> {
        relative_steepness(&smoothing)?; // Called only to validate `smoothing`.
        Ok(Self { smoothing: Arc::new(smoothing), ..self })
    }

    /// `F(w)` and its gradient, equation (14), from one pass over the rows.
    ///
    /// # Errors
    /// If `w` has the wrong length or is not finite, or if the gradient overflows.
    pub fn value_and_gradient<'w>(&self, w: impl AsArray<'w, f64>) -> Result<(f64, Array1<f64>)> {
        let parameters = self.scaled_parameters("w", w.into())?;
        let smoothing = CheckedSmoothing::new(self.smoothing.clone());
        let derivatives = self
            .margin_evaluator(&parameters)
            .differentiate(Loss::SmoothedZeroOne(&smoothing), None);
        smoothing.check()?;
        check::no_overflow("the objective", &[derivatives.loss])?;
        Ok((
            derivatives.loss,
            self.divide_by_bandwidth("the gradient", derivatives.weight_gradient)?,
        ))
    }

    /// The Hessian at `w`, equation (15), times `v`.
    ///
    /// # Errors
    /// If `w` or `v` has the wrong length or is not finite, or if the product overflows.
    pub fn hessian_product<'w, 'v>(
        &self,
        w: impl AsArray<'w, f64>,
        v: impl AsArray<'v, f64>,
    ) -> Result<Array1<f64>> {
        let parameters = self.scaled_parameters("w", w.into())?;
        let direction = self.scaled_parameters("v", v.into())?;
        let margins = self.margin_evaluator(&parameters).to_vec();
        let smoothing = CheckedSmoothing::new(self.smoothing.clone());
        // The pass computes `Xᵀ·f`. The closure turns each row's `x·v / h` into its entry of `f`,
        // by multiplying by `Q″(margin) / n`.
        let (product, _) = self.sample.rows.fused_pass(
            &direction[..self.sample.n_columns()],
            |(): &mut (), rows, scores| {
                for (score, &margin) in scores.iter_mut().zip(&margins[rows]) {
                    *score *=
                        smoothing.second_derivative(margin) / self.sample.targets.effective_size;
                }
            },
        );
        smoothing.check()?;
        self.divide_by_bandwidth("the Hessian product", product)
    }

    /// Lemma 3.1's bound on the norm of the Hessian at every `w`: `α‖XᵀX / n‖ / h²`, where `α`
    /// bounds `|Q″|` and `n` is the number of rows of `X`.
    ///
    /// # Errors
    /// [`Error::TooLarge`] for more than 4,096 columns, because the method builds `XᵀX`.
    /// [`Error::Overflow`] if the bound is not finite.
    pub fn lipschitz_constant(&self) -> Result<f64> {
        let (rows, n_columns) = (&self.sample.rows, self.sample.n_columns());
        check::limit("columns for a Gram matrix", &[n_columns], linalg::MAX_ORDER)?;
        let (mut gram, mut buffer) = (Array2::zeros((n_columns, n_columns)), Vec::new());
        for row in 0..rows.n_rows() {
            let entries = rows
                .row(row, &mut buffer)
                .entries()
                .map(|(column, value)| (column, value / self.bandwidth));
            entries
                .clone()
                .for_each(|(i, a)| entries.clone().for_each(|(j, b)| gram[(i, j)] += a * b));
        }
        let bound = eigenvalue_range(&gram).map(|(_, max_eigenvalue)| {
            self.smoothing.curvature_bound() * max_eigenvalue / self.sample.targets.effective_size
        });
        bound
            .filter(|bound| bound.is_finite())
            .ok_or(Error::Overflow { what: "the Lipschitz constant", row: None })
    }

    /// Validates `w` and returns `w / h`, followed by an intercept of 0.
    fn scaled_parameters(&self, name: &'static str, w: ArrayView1<'_, f64>) -> Result<Vec<f64>> {
        let w = widen_all(w);
        check::size("weights", self.sample.n_columns(), w.len())?;
        check::finite(name, &w)?;
        let parameters: Vec<f64> =
            w.iter().map(|weight| weight / self.bandwidth).chain([0.0]).collect();
        check::no_overflow("a weight divided by the bandwidth", &parameters).map(|()| parameters)
    }

    fn margin_evaluator<'p>(&'p self, parameters: &'p [f64]) -> MarginEvaluator<'p> {
        MarginEvaluator::new(&self.sample, parameters, [self.eps / self.bandwidth; 2], None)
    }

    /// Divides by `h`, which converts a derivative with respect to `w / h` into one with respect to
    /// `w`. `what` names the vector in an overflow error.
    fn divide_by_bandwidth(
        &self,
        what: &'static str,
        mut derivative: Vec<f64>,
    ) -> Result<Array1<f64>> {
        derivative.iter_mut().for_each(|value| *value /= self.bandwidth);
        check::no_overflow(what, &derivative).map(|()| derivative.into())
    }
}

impl fmt::Debug for SmoothedRisk<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("SmoothedRisk");
        fields
            .field("eps", &self.eps)
            .field("bandwidth", &self.bandwidth)
            .field("smoothing", &self.smoothing)
            .finish_non_exhaustive()
    }
}
