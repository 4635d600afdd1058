//! Baseline: the adversarial kernel perceptron, Algorithm 2 of Bhattacharjee, Jha and Chaudhuri,
//! "Sample Complexity of Robust Linear Classification on Separated Data" (ICML 2021).

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{Array1, ArrayView1, AsArray};

use super::kernel::Kernel;
use super::points::{DensePoints, difference, max_l2_norm_in_ball};
use crate::classifier::{CertifiedPrediction, ErrorCounts};
use crate::data::{
    ClassIndex, ClassOptions, Features, Label, LabelledRows, TrainingSet, class_sign, label_pair,
    table_with_columns,
};
use crate::error::{Error, Result, check};
use crate::norm::{Lp, Norm};
use crate::numeric::float::Float;
use crate::numeric::vector::{add_scaled, scale, zip};

/// The limit on `rows² × columns`, and also on `updates² × columns`. Each update adds one support
/// vector.
const MAX_WORK: u64 = 2_000_000_000;
/// The number of projected gradient steps from each starting point of an attack.
const ATTACK_ITERATIONS: usize = 20;

/// The adversarial kernel perceptron. It attacks each row in turn, and adds the attacked row to the
/// support vectors if that row is misclassified.
///
/// The attack is projected gradient descent (PGD) in the ℓp ball, so it may miss the worst point.
///
/// ```
/// use robust_linear::baselines::{KernelPerceptron, Rbf};
/// use robust_linear::ndarray::array;
///
/// let (x, y) = (array![[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [1.0, 0.0]], [0, 0, 1, 1]);
/// let model = KernelPerceptron::new(Rbf::new(2.0)?).epochs(20).fit(&x, &y, 0.1)?;
/// assert_eq!(model.robust_error_upper_bound(&x, &y, 0.1)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct KernelPerceptron {
    kernel: Arc<dyn Kernel>,
    norm: Lp,
    epochs: usize,
}

impl KernelPerceptron {
    /// Creates the algorithm as published: an ℓ2 attack, and one pass over the rows in order.
    pub fn new(kernel: impl Kernel) -> Self {
        Self { kernel: Arc::new(kernel), norm: Lp::TWO, epochs: 1 }
    }

    /// The norm that measures an attack. The default is ℓ2.
    pub fn norm(mut self, norm: Lp) -> Self {
        self.norm = norm;
        self
    }

    /// The maximum number of passes over the rows. Training stops early after a pass with no
    /// update. The default is 1.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.epochs = epochs;
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// The same errors as [`RobustLinear::fit`](crate::RobustLinear::fit), and an error if `epochs`
    /// is 0. The cost is quadratic, so the result is [`Error::TooLarge`] if `rows² × columns` or
    /// `updates² × columns` exceeds 2·10⁹, or if `rows × columns` exceeds 5·10⁷.
    pub fn fit<'y, F: Float, L: Label + 'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<KernelModel<F, L>> {
        let eps = check::non_negative("eps", eps.widen())?;
        check::count("the number of epochs", self.epochs)?;
        let data = TrainingSet::two_class(x, y.into(), &ClassOptions::default())?;
        let expansion = self.train(&DensePoints::new(&data, MAX_WORK)?, eps)?;
        Ok(KernelModel { expansion, classes: label_pair(&data.labels), float: PhantomData })
    }

    fn train(&self, points: &DensePoints, eps: f64) -> Result<KernelExpansion> {
        let support = DensePoints::empty(points.n_columns);
        let mut expansion = KernelExpansion {
            kernel: self.kernel.clone(),
            norm: self.norm,
            support,
            squared_norm: 0.0,
        };
        for _ in 0..self.epochs {
            let n_updates_before = expansion.support.rows.len();
            check::limit(
                "operations (updates² × columns)",
                &[n_updates_before, n_updates_before, points.n_columns],
                MAX_WORK,
            )?;
            for (x, class) in points.iter() {
                let (z, margin) = expansion.attack(x, class, eps)?;
                if margin <= 0.0 {
                    // `‖f + y·φ(z)‖² = ‖f‖² + 2·y·f(z) + K(z, z)`, where `φ` is the feature map.
                    expansion.squared_norm += 2.0 * margin + self.kernel.value(&z, &z);
                    expansion.support.push(z, class);
                }
            }
            if expansion.support.rows.len() == n_updates_before {
                break;
            }
        }
        Ok(expansion)
    }
}

/// The classifier `f(x) = Σ yᵢ·K(zᵢ, x)` that a [`KernelPerceptron`] trains. The support vectors
/// `zᵢ` are attacked training rows, with labels `yᵢ = ±1`.
///
/// Its true robust error lies between [`robust_error_lower_bound`](Self::robust_error_lower_bound)
/// and [`robust_error_upper_bound`](Self::robust_error_upper_bound).
///
/// # Errors
/// The methods return an error for a wrong shape, a value that is not finite, an unknown label, an
/// `eps` that is negative or not finite, or a score that overflows.
#[derive(Clone, Debug)]
pub struct KernelModel<F, L> {
    expansion: KernelExpansion,
    classes: [L; 2],
    float: PhantomData<F>,
}

impl<F: Float, L: Label> KernelModel<F, L> {
    /// The number of updates in training, which is the number of support vectors.
    pub fn updates(&self) -> usize {
        self.expansion.support.rows.len()
    }

    /// Each row's score.
    ///
    /// # Errors
    /// See [the errors of this type](Self#errors).
    pub fn scores(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<f64>> {
        let expansion = &self.expansion;
        let rows = table_with_columns(x, expansion.support.n_columns)?;
        expansion.support.map_queries(&*rows, |_, point| expansion.score(point)).map(Array1::from)
    }

    /// Each row's predicted label, which is the positive label where the score is at least 0.
    ///
    /// # Errors
    /// See [the errors of this type](Self#errors).
    pub fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
        Ok(self.scores(x)?.map(|&score| self.classes[usize::from(score >= 0.0)].clone()))
    }

    /// The fraction of rows that are misclassified after a projected gradient attack. A stronger
    /// attack may find more errors.
    ///
    /// # Errors
    /// See [the errors of this type](Self#errors).
    pub fn robust_error_lower_bound<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<f64>
    where
        L: 'y,
    {
        let expansion = &self.expansion;
        let eps = check::non_negative("eps", eps.widen())?;
        self.robust_error_by(x, y.into(), eps, |point, class| {
            let (_, margin) = expansion.attack(point, class, eps)?;
            Ok(margin <= 0.0)
        })
    }

    /// The fraction of rows that are not certified at `eps`.
    ///
    /// By the Cauchy–Schwarz inequality, an attack changes a score by at most the model's norm in
    /// feature space times the [distance](Kernel::feature_distance) that the row moves in that
    /// space.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the kernel does not implement [`Kernel::feature_distance`]. See
    /// also [the errors of this type](Self#errors).
    pub fn robust_error_upper_bound<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<f64>
    where
        L: 'y,
    {
        let expansion = &self.expansion;
        let eps = check::non_negative("eps", eps.widen())?;
        let (n_terms, n_columns) = (self.updates() as f64, expansion.support.n_columns);
        let distance = expansion
            .kernel
            .feature_distance(eps * max_l2_norm_in_ball(expansion.norm.p(), n_columns));
        let distance = distance.filter(|distance| *distance >= 0.0).ok_or(Error::Unsupported {
            what: "a certificate for a kernel with no feature distance",
        })?;
        // A kernel with a feature distance has `|K| ≤ 1`, which bounds each term of a score. A
        // term's relative rounding error is about `n_columns` machine epsilons from the kernel,
        // `n_terms` from the summation and 16 from the remaining operations. So `rounding_error`
        // bounds the error of one score. Each update added `2·margin` to `squared_norm`, whose
        // error is therefore at most `2·n_terms·rounding_error`.
        let rounding_error = n_terms * (n_terms + n_columns as f64 + 16.0) * f64::EPSILON;
        // The most that an attack and rounding together can reduce a margin.
        let margin_penalty = (expansion.squared_norm + 2.0 * n_terms * rounding_error).sqrt()
            * distance
            * (1.0 + rounding_error)
            + rounding_error;
        self.robust_error_by(x, y.into(), eps, |point, class| {
            Ok(class_sign(class) * expansion.score(point)? <= margin_penalty)
        })
    }

    /// Returns the fraction of rows for which `is_error(row, true_class)` holds.
    fn robust_error_by(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        eps: f64,
        is_error: impl Fn(&[f64], ClassIndex) -> Result<bool> + Sync,
    ) -> Result<f64> {
        let support = &self.expansion.support;
        let LabelledRows { rows, classes } =
            LabelledRows::new(x, y, support.n_columns, &self.classes)?.non_empty()?;
        let predictions = support.map_queries(&*rows, |row, point| {
            Ok(CertifiedPrediction::tested_at(eps, classes[row], !is_error(point, classes[row])?))
        })?;
        Ok(ErrorCounts::from_predictions(predictions, &classes, eps).robust_error())
    }
}

/// The function `f(x) = Σ yᵢ·K(zᵢ, x)` over the support vectors `zᵢ`, and the attack on it.
#[derive(Clone, Debug)]
struct KernelExpansion {
    kernel: Arc<dyn Kernel>,
    norm: Lp,
    support: DensePoints,
    /// `‖f‖²` in feature space.
    squared_norm: f64,
}

impl KernelExpansion {
    /// Iterates over the pairs `(zᵢ, yᵢ)`.
    fn terms(&self) -> impl Iterator<Item = (&[f64], f64)> {
        self.support.iter().map(|(row, class)| (row, class_sign(class)))
    }

    fn score(&self, x: &[f64]) -> Result<f64> {
        let score = self.terms().map(|(z, y)| y * self.kernel.value(z, x)).sum();
        check::no_overflow("the kernel score", &[score]).map(|()| score)
    }

    /// Returns the lowest-margin point found within `eps` of `x`, and its margin.
    ///
    /// The attack starts once from `x`. Gradients vanish far from the support vectors, so it starts
    /// again from a perturbation towards the nearest support vector of the other class.
    fn attack(&self, x: &[f64], class: ClassIndex, eps: f64) -> Result<(Vec<f64>, f64)> {
        let y = class_sign(class);
        let mut worst = self.projected_descent(x, y, eps, vec![0.0; x.len()])?;
        let towards_other_class =
            self.terms().filter(|&(_, sign)| sign != y).map(|(z, _)| difference(z, x));
        if let Some((_, change)) = towards_other_class
            .map(|change| (self.norm.norm(&change), change))
            .min_by(|a, b| a.0.total_cmp(&b.0))
        {
            let restarted = self.projected_descent(x, y, eps, self.project(change, eps))?;
            if is_lower(restarted.1, worst.1) {
                worst = restarted;
            }
        }
        Ok(worst)
    }

    /// Minimises the margin by projected steepest descent in the attack's norm, starting from
    /// `x + change`. Returns the final point and its margin. For a linear kernel, the first step
    /// from `x` is already optimal.
    fn projected_descent(
        &self,
        x: &[f64],
        y: f64,
        eps: f64,
        mut change: Vec<f64>,
    ) -> Result<(Vec<f64>, f64)> {
        let perturbed = |change: &[f64]| zip(x, change, |x, change| x + change);
        let (mut margin, mut step_size) = (y * self.score(&perturbed(&change))?, eps);
        for _ in 0..if eps > 0.0 { ATTACK_ITERATIONS } else { 0 } {
            let (point, mut negative_gradient) = (perturbed(&change), vec![0.0; x.len()]);
            self.terms().for_each(|(support_vector, sign)| {
                self.kernel.add_gradient(support_vector, &point, -y * sign, &mut negative_gradient)
            });
            let mut candidate = change.clone();
            add_scaled(&mut candidate, step_size, &self.norm.worst_direction(&negative_gradient));
            let candidate = self.project(candidate, eps);
            match self.score(&perturbed(&candidate)) {
                Ok(score) if is_lower(y * score, margin) => {
                    (change, margin) = (candidate, y * score)
                }
                _ => step_size /= 2.0,
            }
        }
        Ok((perturbed(&change), margin))
    }

    /// Moves `change` into the attack ball of radius `eps`: by clipping each entry under ℓ∞, and by
    /// rescaling under any other norm.
    fn project(&self, mut change: Vec<f64>, eps: f64) -> Vec<f64> {
        if self.norm == Lp::INFINITY {
            return change.iter().map(|value| value.clamp(-eps, eps)).collect();
        }
        let size = self.norm.norm(&change);
        if size > eps {
            scale(&mut change, eps / size);
        }
        change
    }
}

/// Returns whether `margin` is below `other` by more than rounding error.
fn is_lower(margin: f64, other: f64) -> bool {
    margin < other - 1e-11 * other.abs()
}
