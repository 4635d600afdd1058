//! Algorithm 2 of Bhattacharjee, Jha and Chaudhuri.

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{Array1, ArrayView1, AsArray};

use super::kernel::Kernel;
use super::points::{Points, difference, longest_in_ball};
use crate::classifier::{ErrorCounts, Verdict};
use crate::data::{
    ClassIndex, ClassOptions, Features, Label, LabelledRows, TrainingSet, class_sign, label_pair,
    table_with_columns,
};
use crate::error::{Error, Result, check};
use crate::norm::{Lp, Norm};
use crate::numeric::float::Float;
use crate::numeric::vector::{add_scaled, scale, zip};

/// The most `rows² × columns`, and the most for the rows that updates add.
const MAX_WORK: u64 = 2_000_000_000;
/// The iterations of one attack from one start.
const ATTACK_ITERATIONS: usize = 20;

/// The adversarial kernel perceptron: attack each row in turn, and keep the attacked row if it is
/// misclassified.
///
/// The attack is a projected gradient search in the ℓp ball, so it may miss the worst point.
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
    /// The printed algorithm, under ℓ2: one pass, in order.
    pub fn new(kernel: impl Kernel) -> Self {
        Self { kernel: Arc::new(kernel), norm: Lp::TWO, epochs: 1 }
    }

    /// The norm that measures an attack. The default is ℓ2.
    pub fn norm(mut self, norm: Lp) -> Self {
        self.norm = norm;
        self
    }

    /// The most passes over the rows. It stops after a pass with no update. The default is 1.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.epochs = epochs;
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// As [`RobustLinear::fit`](crate::RobustLinear::fit), and if `epochs` is 0. The job is
    /// quadratic: `rows² × columns` or `updates² × columns` past 2·10⁹, or `rows × columns` past
    /// 5·10⁷, is [`Error::TooLarge`].
    pub fn fit<'y, F: Float, L: Label + 'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<KernelModel<F, L>> {
        let eps = check::non_negative("eps", eps.widen())?;
        check::count("the number of epochs", self.epochs)?;
        let data = TrainingSet::two_class(x, y.into(), &ClassOptions::default())?;
        let machine = self.train(&Points::new(&data, MAX_WORK)?, eps)?;
        Ok(KernelModel { machine, classes: label_pair(&data.labels), float: PhantomData })
    }

    fn train(&self, points: &Points, eps: f64) -> Result<Machine> {
        let support = Points::empty(points.n_columns);
        let mut machine =
            Machine { kernel: self.kernel.clone(), norm: self.norm, support, squared_norm: 0.0 };
        for _ in 0..self.epochs {
            let before = machine.support.rows.len();
            check::limit(
                "operations (updates² × columns)",
                &[before, before, points.n_columns],
                MAX_WORK,
            )?;
            for (x, class) in points.iter() {
                let (z, margin) = machine.attack(x, class, eps)?;
                if margin <= 0.0 {
                    machine.squared_norm += 2.0 * margin + self.kernel.value(&z, &z);
                    machine.support.push(z, class);
                }
            }
            if machine.support.rows.len() == before {
                break;
            }
        }
        Ok(machine)
    }
}

/// The classifier `f(x) = Σ yᵢ·K(zᵢ, x)` over the attacked rows `zᵢ` that a [`KernelPerceptron`]
/// kept.
///
/// Its true robust error lies between [`robust_error_lower_bound`](Self::robust_error_lower_bound)
/// and [`robust_error_upper_bound`](Self::robust_error_upper_bound).
///
/// # Errors
/// Its methods refuse a wrong shape, a value that is not finite, an unknown label, a bad `eps` and
/// a score that overflows.
#[derive(Clone, Debug)]
pub struct KernelModel<F, L> {
    machine: Machine,
    classes: [L; 2],
    float: PhantomData<F>,
}

impl<F: Float, L: Label> KernelModel<F, L> {
    /// How many attacked rows it kept.
    pub fn updates(&self) -> usize {
        self.machine.support.rows.len()
    }

    /// Each row's score.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    pub fn scores(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<f64>> {
        let machine = &self.machine;
        let rows = table_with_columns(x, machine.support.n_columns)?;
        machine.support.compare_each(&*rows, |_, point| machine.score(point)).map(Array1::from)
    }

    /// Each row's label: the positive one where the score is at least 0.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    pub fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
        Ok(self.scores(x)?.map(|&score| self.classes[usize::from(score >= 0.0)].clone()))
    }

    /// The share of rows that the gradient search breaks. A better attack may break more.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    pub fn robust_error_lower_bound<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<f64>
    where
        L: 'y,
    {
        let machine = &self.machine;
        let eps = check::non_negative("eps", eps.widen())?;
        self.robust_error_by(x, y.into(), eps, |point, class| {
            let (_, margin) = machine.attack(point, class, eps)?;
            Ok(margin <= 0.0)
        })
    }

    /// The share of rows that are not certified. An attack changes a score by at most the model's
    /// norm in feature space times the [distance](Kernel::feature_distance) that it moves there.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for a kernel with no such distance, and [as usual](Self#errors).
    pub fn robust_error_upper_bound<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<f64>
    where
        L: 'y,
    {
        let machine = &self.machine;
        let eps = check::non_negative("eps", eps.widen())?;
        let (terms, n_columns) = (self.updates() as f64, machine.support.n_columns);
        let distance =
            machine.kernel.feature_distance(eps * longest_in_ball(machine.norm.p(), n_columns));
        let distance = distance.filter(|distance| *distance >= 0.0).ok_or(Error::Unsupported {
            what: "a certificate for a kernel with no feature distance",
        })?;
        // Each term of a score is at most 1, which bounds the rounding error of the score and of
        // the norm.
        let rounding_error = terms * (terms + n_columns as f64 + 16.0) * f64::EPSILON;
        let margin_penalty = (machine.squared_norm + 2.0 * terms * rounding_error).sqrt()
            * distance
            * (1.0 + rounding_error)
            + rounding_error;
        self.robust_error_by(x, y.into(), eps, |point, class| {
            Ok(class_sign(class) * machine.score(point)? <= margin_penalty)
        })
    }

    /// The robust error at `eps`, as a test that takes a row and its true class finds it.
    fn robust_error_by(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        eps: f64,
        is_error: impl Fn(&[f64], ClassIndex) -> Result<bool> + Sync,
    ) -> Result<f64> {
        let support = &self.machine.support;
        let LabelledRows { rows, classes } =
            LabelledRows::new(x, y, support.n_columns, &self.classes)?.non_empty()?;
        let verdicts = support.compare_each(&*rows, |row, point| {
            Ok(Verdict::tested_at(eps, classes[row], !is_error(point, classes[row])?))
        })?;
        Ok(ErrorCounts::of(verdicts, &classes, eps).robust_error())
    }
}

#[derive(Clone, Debug)]
struct Machine {
    kernel: Arc<dyn Kernel>,
    norm: Lp,
    support: Points,
    /// `‖f‖²` in feature space.
    squared_norm: f64,
}

impl Machine {
    fn terms(&self) -> impl Iterator<Item = (&[f64], f64)> {
        self.support.iter().map(|(row, class)| (row, class_sign(class)))
    }

    fn score(&self, z: &[f64]) -> Result<f64> {
        let score = self.terms().map(|(x, y)| y * self.kernel.value(x, z)).sum();
        check::no_overflow("the kernel score", &[score]).map(|()| score)
    }

    /// The worst point found within `eps` of `x`, and its margin. It searches from `x` itself and,
    /// because gradients fade far from the kept rows, from the side of the nearest opposite one.
    fn attack(&self, x: &[f64], class: ClassIndex, eps: f64) -> Result<(Vec<f64>, f64)> {
        let y = class_sign(class);
        let mut worst = self.search(x, y, eps, vec![0.0; x.len()])?;
        let towards_opposites =
            self.terms().filter(|&(_, sign)| sign != y).map(|(z, _)| difference(z, x));
        if let Some((_, change)) = towards_opposites
            .map(|change| (self.norm.norm(&change), change))
            .min_by(|a, b| a.0.total_cmp(&b.0))
        {
            let other = self.search(x, y, eps, self.project(change, eps))?;
            if is_lower(other.1, worst.1) {
                worst = other;
            }
        }
        Ok(worst)
    }

    /// Steepest descent in the ball's own norm. The first move from `x` is exact for a linear
    /// kernel.
    fn search(&self, x: &[f64], y: f64, eps: f64, mut change: Vec<f64>) -> Result<(Vec<f64>, f64)> {
        let at = |change: &[f64]| zip(x, change, |x, change| x + change);
        let (mut margin, mut stride) = (y * self.score(&at(&change))?, eps);
        for _ in 0..if eps > 0.0 { ATTACK_ITERATIONS } else { 0 } {
            let (z, mut downhill) = (at(&change), vec![0.0; x.len()]);
            self.terms().for_each(|(kept, sign)| {
                self.kernel.add_gradient(kept, &z, -y * sign, &mut downhill)
            });
            let mut trial = change.clone();
            add_scaled(&mut trial, stride, &self.norm.worst_direction(&downhill));
            let trial = self.project(trial, eps);
            match self.score(&at(&trial)) {
                Ok(score) if is_lower(y * score, margin) => (change, margin) = (trial, y * score),
                _ => stride /= 2.0,
            }
        }
        Ok((at(&change), margin))
    }

    /// A nearest point of the ball, in the ball's own norm.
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

/// Whether a margin is lower than another by more than rounding.
fn is_lower(margin: f64, other: f64) -> bool {
    margin < other - 1e-11 * other.abs()
}
