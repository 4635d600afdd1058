//! Elastic-net (L1 and L2) regularisation of an additive model's step coefficients.
//!
//! Each step (decision stump) has its own strengths. They are proportional to the weight of one row
//! in the mean loss, so regularisation weakens as the training set grows.

use super::training_set::BinnedTrainingSet;
use crate::estimator::binning::{ADDITIVE_STEPS, base_l1, regularisation_unit};
use crate::numeric::vector::scale;

/// With this many columns or more, a step's L1 strength is at least one standard deviation of the
/// noise in its gradient. A column that is rarely non-zero hardly counts towards this number. With
/// a weaker L1 penalty, a wide table collects thousands of steps that help only by chance.
const WIDE_TABLE_COLUMNS: f64 = 1600.0;
/// A one-vs-one model's strengths depend on `r = min(n_classes − 1, MAX_OTHER_CLASSES)`.
const MAX_OTHER_CLASSES: usize = 5;
/// The L1 strength is divided by `r` to this power, whereas the L2 strength is multiplied by `r`.
const L1_DECAY_EXPONENT: f64 = 0.25;

/// The L1 and L2 strength of each step. Coefficients are non-negative, so the L1 term is linear.
pub(super) struct StepRegulariser {
    l1: Vec<f64>,
    pub l2: Vec<f64>,
}

impl StepRegulariser {
    /// `l2` is the L2 strength for a column with the maximum number of steps, as a multiple of one
    /// row's weight in the mean loss. `rms_derivative` is the root mean square over the rows of the
    /// loss's derivative.
    ///
    /// In a one-vs-one model a row must win a comparison against each of `n_other_classes` classes.
    /// Errors due to the models' variance hit different rows in each comparison and add up, whereas
    /// hard rows fail in all comparisons at once. So variance matters more with more classes. More
    /// L2 and less L1 reduce it, by averaging over many small steps instead of selecting a few.
    pub fn new(
        data: &BinnedTrainingSet<'_>,
        l2: f64,
        rms_derivative: f64,
        n_other_classes: usize,
    ) -> Self {
        let other_classes = n_other_classes.min(MAX_OTHER_CLASSES) as f64;
        let mut l1 = l1_strengths(data, rms_derivative);
        scale(&mut l1, other_classes.powf(-L1_DECAY_EXPONENT));
        Self { l1, l2: l2_strengths(data, l2 * other_classes) }
    }

    pub fn value(&self, coefficients: &[f64]) -> f64 {
        let terms = coefficients.iter().zip(self.l1.iter().zip(&self.l2));
        terms.map(|(coefficient, (l1, l2))| coefficient * (l1 + 0.5 * l2 * coefficient)).sum()
    }

    pub fn add_gradient(&self, coefficients: &[f64], gradient: &mut [f64]) {
        for (step, l1) in self.l1.iter().enumerate() {
            gradient[step] += l1 + self.l2[step] * coefficients[step];
        }
    }
}

/// The L1 strength of each step.
///
/// The number of rows that pass a step's threshold is binomial, with the standard deviation
/// `count_deviation = √(n·p·(1 − p))`. The noise in the step's gradient is about
/// `count_deviation · rms_derivative`. With few columns, the weaker `base_l1` works well. With
/// many, so many steps look useful by chance that the strength must approach the size of the noise.
fn l1_strengths(data: &BinnedTrainingSet<'_>, rms_derivative: f64) -> Vec<f64> {
    let BinnedTrainingSet { targets, effective_columns, .. } = data;
    let noise_fraction = (effective_columns / WIDE_TABLE_COLUMNS).min(1.0).sqrt();
    let row_weight = regularisation_unit(targets);
    let l1 = |step: usize| {
        let count_deviation = (targets.effective_size * data.variance(step)).sqrt();
        row_weight * base_l1(count_deviation).max(noise_fraction * count_deviation * rms_derivative)
    };
    (0..data.n_steps()).map(l1).collect()
}

/// The L2 strength of each step, proportional to the number of its column's steps that have the
/// same direction (rising or falling).
///
/// Splitting a coefficient evenly among `k` steps divides its L2 penalty by `k`. Scaling by `k`
/// compensates, so that the single step of a binary column can grow as large as the total of a
/// column with many steps.
fn l2_strengths(data: &BinnedTrainingSet<'_>, l2: f64) -> Vec<f64> {
    let unit = l2 * regularisation_unit(&data.targets) / ADDITIVE_STEPS as f64;
    let columns = data.design.columns.iter();
    let runs = columns.flat_map(|column| column.steps.chunk_by(|a, b| a.is_rising == b.is_rising));
    runs.flat_map(|same_direction| {
        std::iter::repeat_n(unit * same_direction.len() as f64, same_direction.len())
    })
    .collect()
}
