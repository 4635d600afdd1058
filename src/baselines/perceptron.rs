//! Baseline: the adversarial perceptron, Algorithm 1 of Bhattacharjee, Jha and Chaudhuri, "Sample
//! Complexity of Robust Linear Classification on Separated Data" (ICML 2021).

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::AsArray;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::classifier::Model;
use crate::data::{
    ClassIndex, Features, Label, LabelledRows, Row, Rows, check_label_pair, class_sign, label_pair,
};
use crate::error::{Result, check};
use crate::estimator::{Fit, FitOptions, Stage, Task, Train};
use crate::models::linear::RobustLinear;
use crate::norm::{Norm, checked_direction};
use crate::numeric::float::Float;
use crate::numeric::vector::{add_scaled, dot, largest_magnitude};
use crate::threat::{Attacker, Threat};

/// The adversarial perceptron: attack each row in turn and, if the attacked row `x′` with label
/// `y = ±1` is misclassified, add `y·x′` to the weights.
///
/// The defaults give the algorithm of Bhattacharjee, Jha and Chaudhuri (2021): an ℓ2 attack, one
/// pass over the rows in order, and no intercept. Suppose that every attacked row has `‖x′‖₂ ≤ R`,
/// and that a hyperplane through the origin separates these rows with margin `γ`. Training then
/// makes at most `(R / γ)²` updates.
///
/// ```
/// use robust_linear::{baselines::Perceptron, ndarray::array};
///
/// let (x, y) = (array![[3.0, 1.0], [-2.0, -2.0]], [1, -1]);
/// let fit = Perceptron::new().epochs(10).fit(&x, &y, 1.0)?;
/// assert_eq!((fit.updates, fit.model.robust_error(&x, &y, 1.0)?), (1, 0.0));
/// # Ok::<(), robust_linear::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Perceptron {
    threat: Threat,
    epochs: usize,
    shuffle_seed: Option<u64>,
    averaged: bool,
    intercept: bool,
}

/// The result of [`Perceptron::fit`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PerceptronFit<F, L> {
    /// The classifier.
    pub model: RobustLinear<F, L>,
    /// How many attacked rows were added to the weights.
    pub updates: usize,
}

impl Default for Perceptron {
    fn default() -> Self {
        Self {
            threat: Threat::default(),
            epochs: 1,
            shuffle_seed: None,
            averaged: false,
            intercept: false,
        }
    }
}

impl Perceptron {
    /// Creates a perceptron with the default options, which give the algorithm as published.
    pub fn new() -> Self {
        Self::default()
    }

    /// The norm that measures an attack. The default is ℓ2.
    pub fn norm(mut self, norm: impl Norm) -> Self {
        self.threat.norm = Arc::new(norm);
        self
    }

    /// The maximum number of passes over the rows. Training stops early after a pass with no
    /// update. The default is 1.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.epochs = epochs;
        self
    }

    /// Visits the rows in a new random order in each pass. By default they are visited in order.
    pub fn shuffle(mut self, seed: u64) -> Self {
        self.shuffle_seed = Some(seed);
        self
    }

    /// Whether to return the average of the weight vectors that were in use after each visit to a
    /// row (the averaged perceptron), instead of the final weights. The default is `false`.
    pub fn averaged(mut self, averaged: bool) -> Self {
        self.averaged = averaged;
        self
    }

    /// Whether to fit an intercept, by adding a constant feature that the attacker cannot change.
    /// The feature's value is the Euclidean norm of the first non-zero update, so that it has the
    /// scale of the data. The default is `false`.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.intercept = intercept;
        self
    }

    /// Trains for an attacker with radius `eps`.
    ///
    /// # Errors
    /// The same errors as [`RobustLinear::fit`], and an error if `epochs` is 0.
    pub fn fit<'y, F: Float, L: Label + 'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<PerceptronFit<F, L>> {
        self.run(x.as_table()?, y.into(), eps, |task, labels| self.learn(task, labels))
    }

    fn learn<F: Float, L: Label>(
        &self,
        task: &Task<'_>,
        labels: &[L],
    ) -> Result<PerceptronFit<F, L>> {
        let Task { rows, targets, attacker, monitor, .. } = &task.begin(Stage::Descent);
        check::count("the number of epochs", self.epochs)?;
        rows.check_finite()?;
        task.refuse_false_positive_rate("a false-positive rate for the perceptron")?;
        task.refuse_monotone("a monotone constraint on the perceptron")?;
        let what = "a threat model with scales or constraints on columns for the perceptron";
        check::supported(attacker.threat.constraints.is_empty(), what)?;

        let perceptron = Self { threat: attacker.threat.clone(), ..self.clone() };
        let mut learner =
            perceptron.online(rows.n_columns(), label_pair(labels), F::nearest(task.eps))?;
        let row_weights = Vec::from_iter((0..rows.n_rows()).map(|row| targets.weight(row)));
        let max_weight = largest_magnitude(&row_weights);
        let mut order = Vec::from_iter((0..rows.n_rows()).filter(|&row| row_weights[row] > 0.0));
        let seed = self.shuffle_seed.map(|seed| task.options.chosen_seed.unwrap_or(seed));
        let mut rng = seed.map(Xoshiro256PlusPlus::seed_from_u64);
        for epoch in 0..self.epochs {
            rng.iter_mut().for_each(|rng| order.shuffle(rng));
            let weighted_rows = order.iter().map(|&row| (row, row_weights[row] / max_weight));
            let updates =
                learner.state.run_epoch(&perceptron, &**rows, &targets.classes, weighted_rows)?;
            let error = updates as f64 / order.len() as f64;
            if updates == 0 || monitor.report_iteration(epoch, order.len(), error).is_break() {
                break;
            }
        }
        Ok(PerceptronFit { model: learner.model()?, updates: learner.updates() })
    }

    /// A learner with zero weights, for rows that arrive over time. `classes` holds the negative
    /// label, then the positive one. Epochs and shuffling do not apply to it.
    ///
    /// # Errors
    /// If `columns` is 0, exceeds 2²⁶ or differs from the norm's dimension, if the labels are
    /// equal, or if `eps` is negative or not finite.
    pub fn online<F: Float, L: Label>(
        &self,
        columns: usize,
        classes: [L; 2],
        eps: F,
    ) -> Result<OnlinePerceptron<F, L>> {
        let eps = check::non_negative("eps", eps.widen())?;
        crate::data::check_n_columns(0, columns)?;
        check_label_pair(&classes)?;
        // The attacker is built only to validate the threat model.
        Attacker::new::<F>(&self.threat, columns)?;
        let zeros = vec![0.0; columns + 1];
        let state = PerceptronState {
            eps,
            weights: zeros.clone(),
            weight_sum: zeros,
            ..PerceptronState::default()
        };
        Ok(OnlinePerceptron { options: self.clone(), classes, state, float: PhantomData })
    }
}

/// Each update is scaled by its row's sample weight. A seed in the shared [`FitOptions`] replaces
/// the seed given to [`shuffle`](Perceptron::shuffle). If the progress callback interrupts,
/// training stops after the current pass. The model has no fit report.
impl<F: Float, L: Label> Fit<F, L> for Perceptron {
    type Model = RobustLinear<F, L>;
}

impl<F: Float, L: Label> Train<F, L, RobustLinear<F, L>> for Perceptron {
    fn shared_options(&self) -> FitOptions<F, L> {
        FitOptions::new(self.threat.clone())
    }

    fn max_classes(&self) -> usize {
        2
    }

    fn train(&self, task: &Task<'_>, labels: &[L]) -> Result<RobustLinear<F, L>> {
        self.learn(task, labels)?.model.with_attacker(task.attacker.clone())
    }
}

/// A perceptron that learns one batch at a time. Create one with [`Perceptron::online`].
#[derive(Clone, Debug)]
pub struct OnlinePerceptron<F, L> {
    options: Perceptron,
    classes: [L; 2],
    state: PerceptronState,
    float: PhantomData<F>,
}

impl<F: Float, L: Label> OnlinePerceptron<F, L> {
    /// Learns from these rows in order, and returns how many caused an update. The rows may all be
    /// of one class.
    ///
    /// # Errors
    /// On a wrong shape, a value that is not finite, an unknown label or overflow. The learner is
    /// then unchanged.
    pub fn learn<'y>(
        &mut self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
    ) -> Result<usize>
    where
        L: 'y,
    {
        let n_columns = self.state.weights.len() - 1;
        let LabelledRows { rows, classes } =
            LabelledRows::new(x, y.into(), n_columns, &self.classes)?;
        rows.check_finite()?;
        let mut state = self.state.clone();
        let updates = state.run_epoch(
            &self.options,
            &*rows,
            &classes,
            (0..classes.len()).map(|row| (row, 1.0)),
        )?;
        self.state = state;
        Ok(updates)
    }

    /// The total number of updates so far.
    pub fn updates(&self) -> usize {
        self.state.updates
    }

    /// The classifier so far.
    ///
    /// # Errors
    /// [`Error::Overflow`](crate::Error::Overflow) if a weight does not fit `F`.
    pub fn model(&self) -> Result<RobustLinear<F, L>> {
        let PerceptronState { weights, weight_sum, visits_since_update, visits, .. } = &self.state;
        let mut weights = weights.clone();
        if self.options.averaged && *visits > 0.0 {
            weights = crate::numeric::vector::zip(weight_sum, &weights, |weight_sum, weight| {
                (weight_sum + visits_since_update * weight) / visits
            });
        }
        let intercept = weights.pop().unwrap_or(0.0);
        RobustLinear::from_f64_weights(
            &weights,
            intercept,
            self.classes.clone(),
            self.options.threat.clone(),
        )
    }
}

/// The state of a perceptron during training.
#[derive(Clone, Debug, Default)]
struct PerceptronState {
    eps: f64,
    /// The current weights, followed by the intercept.
    weights: Vec<f64>,
    /// The worst-case reduction of a margin at the current weights, `ε‖w‖*`.
    margin_penalty: f64,
    /// The square of the constant feature's value, or 0 until that value is chosen.
    constant_feature_squared: f64,
    updates: usize,
    /// For averaging: the sum of the weights after each row, up to the latest update.
    weight_sum: Vec<f64>,
    /// The number of rows visited with the current weights, which `weight_sum` does not yet
    /// include.
    visits_since_update: f64,
    /// The total number of rows visited.
    visits: f64,
}

impl PerceptronState {
    /// Makes one pass and returns the number of updates. `weighted_rows` yields each row's index
    /// and its sample weight, which scales its update.
    fn run_epoch(
        &mut self,
        options: &Perceptron,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        weighted_rows: impl Iterator<Item = (usize, f64)>,
    ) -> Result<usize> {
        let (updates_before, mut buffer) = (self.updates, Vec::new());
        for (row, weight) in weighted_rows {
            let (x, y) = (rows.row(row, &mut buffer), class_sign(classes[row]));
            let score =
                x.entries().map(|(column, value)| self.weights[column] * value).sum::<f64>()
                    + self.weights[rows.n_columns()];
            check::no_overflow("the perceptron's score", &[score])?;
            // The multiple of ε that the attacker may use against this row's class.
            let budget = options.threat.budgets[usize::from(classes[row])];
            if y * score <= budget * self.margin_penalty {
                self.update(options, x, y * weight, -y * budget * self.eps)?;
            }
            self.visits_since_update += 1.0;
            self.visits += 1.0;
        }
        Ok(self.updates - updates_before)
    }

    /// Adds `step·(x + signed_radius·u)` to the weights, where `u` is the unit-norm perturbation
    /// that raises the score most.
    fn update(
        &mut self,
        options: &Perceptron,
        x: Row<'_>,
        step: f64,
        signed_radius: f64,
    ) -> Result<()> {
        add_scaled(
            &mut self.weight_sum,
            std::mem::take(&mut self.visits_since_update),
            &self.weights,
        );
        let n_columns = self.weights.len() - 1;
        let mut attacked = x.to_dense(n_columns);
        add_scaled(
            &mut attacked,
            signed_radius,
            &checked_direction(options.threat.norm(), &self.weights[..n_columns])?,
        );
        if options.intercept && self.constant_feature_squared == 0.0 {
            self.constant_feature_squared = dot(&attacked, &attacked);
        }
        // For a constant feature `c`, the intercept is `c` times the feature's weight. That weight
        // grows by `step·c`, so the intercept grows by `step·c²`.
        attacked.push(self.constant_feature_squared);
        add_scaled(&mut self.weights, step, &attacked);
        check::no_overflow("a weight of the perceptron", &self.weights)?;
        self.margin_penalty = self.eps * options.threat.norm.dual(&self.weights[..n_columns]);
        self.updates += 1;
        Ok(())
    }
}
