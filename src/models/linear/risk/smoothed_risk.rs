//! Dohmatob's objective, as printed, for users to evaluate.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, AsArray};

use super::pass::Margins;
use crate::data::{ClassOptions, Features, Label, Sample, TrainingSet};
use crate::error::{Error, Result, check};
use crate::numeric::float::{Float, widen_all};
use crate::numeric::linalg;
use crate::numeric::symmetric::eigenvalue_range;
use crate::smoothing::{CheckedSmoothing, Gaussian, Loss, Smoothing, steepness};

/// The smoothed robust error of equation (11), `F(w) = mean Q((y·w·x − ε) / h)`, on borrowed rows.
///
/// `w` is taken as given, so `F` is a smoothed robust error only where `‖w‖* = 1`. For an
/// intercept, add a column of ones. Results have the same bits on any number of threads.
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
    /// The objective with the [`Gaussian`] smoothing.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit), and if `bandwidth` is not finite and
    /// positive.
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

    /// The same objective with another smoothing `Q`.
    ///
    /// # Errors
    /// [`Error::Parameter`] if it is not falling from 1 to 0.
    pub fn with_smoothing(self, smoothing: impl Smoothing) -> Result<Self> {
        steepness(&smoothing)?;
        Ok(Self { smoothing: Arc::new(smoothing), ..self })
    }

    /// `F(w)` and its gradient, equation (14), from one pass over the rows.
    ///
    /// # Errors
    /// If `w` has the wrong length or is not finite, or if the gradient overflows.
    pub fn value_and_gradient<'w>(&self, w: impl AsArray<'w, f64>) -> Result<(f64, Array1<f64>)> {
        let position = self.position("w", w.into())?;
        let smoothing = CheckedSmoothing::new(self.smoothing.clone());
        let derivatives = self.margins(&position).differentiate(Loss::Count(&smoothing), None);
        smoothing.check()?;
        check::no_overflow("the objective", &[derivatives.loss])?;
        Ok((derivatives.loss, self.finish("the gradient", derivatives.in_weights)?))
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
        let position = self.position("w", w.into())?;
        let direction = self.position("v", v.into())?;
        let margins = self.margins(&position).to_vec();
        let smoothing = CheckedSmoothing::new(self.smoothing.clone());
        let (product, _) = self.sample.rows.sweep(
            &direction[..self.sample.n_columns()],
            |(): &mut (), rows, scores| {
                for (score, &margin) in scores.iter_mut().zip(&margins[rows]) {
                    *score *=
                        smoothing.second_derivative(margin) / self.sample.targets.effective_size;
                }
            },
        );
        smoothing.check()?;
        self.finish("the Hessian product", product)
    }

    /// Lemma 3.1's bound on the Hessian at every `w`: `α‖XᵀX / n‖ / h²`, where `α` bounds `|Q″|`.
    ///
    /// # Errors
    /// [`Error::TooLarge`] past 4,096 columns, because it builds `XᵀX`, and [`Error::Overflow`].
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
        let bound = eigenvalue_range(&gram).map(|(_, top)| {
            self.smoothing.curvature_bound() * top / self.sample.targets.effective_size
        });
        bound
            .filter(|bound| bound.is_finite())
            .ok_or(Error::Overflow { what: "the Lipschitz constant", row: None })
    }

    /// `w / h`, followed by an intercept of 0.
    fn position(&self, name: &'static str, w: ArrayView1<'_, f64>) -> Result<Vec<f64>> {
        let w = widen_all(w);
        check::size("weights", self.sample.n_columns(), w.len())?;
        check::finite(name, &w)?;
        let position: Vec<f64> =
            w.iter().map(|weight| weight / self.bandwidth).chain([0.0]).collect();
        check::no_overflow("a weight over the bandwidth", &position).map(|()| position)
    }

    fn margins<'p>(&'p self, position: &'p [f64]) -> Margins<'p> {
        Margins::new(&self.sample, position, [self.eps / self.bandwidth; 2], None)
    }

    /// Applies the chain rule's last factor, `1 / h`.
    fn finish(&self, what: &'static str, mut sum: Vec<f64>) -> Result<Array1<f64>> {
        sum.iter_mut().for_each(|value| *value /= self.bandwidth);
        check::no_overflow(what, &sum).map(|()| sum.into())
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
