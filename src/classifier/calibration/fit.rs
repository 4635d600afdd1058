//! Fits the link function of a calibrated model: an increasing piecewise-linear map from class
//! scores to logits, plus an offset per class. The *knots* are the scores at which its slope
//! changes.
//!
//! L-BFGS maximises the softmax likelihood, with weak priors that matter only if there are few
//! rows. The parameters are the logarithms of the slopes, which keeps the link increasing, followed
//! by the offsets. With a single slope this is Platt scaling (Platt, 1999), or temperature scaling
//! with a bias per class.

use std::ops::ControlFlow;

use ndarray::{Array2, ArrayView1, Axis};

use super::link::Link;
use crate::data::ClassIndex;
use crate::numeric::order::sort_values;
use crate::numeric::parallel;
use crate::numeric::vector::{add_scaled, scale};
use crate::solver::{Point, SmoothProblem, Stopping, lbfgs};

/// The number of knots placed at quantiles of each of two groups of scores: the rows' true-class
/// scores, and their best other-class scores. Using both gives a rare class knots too.
const KNOTS_PER_GROUP: usize = 16;
/// The weight of the pseudo-Huber penalty on each *bend*, the log ratio of two adjacent slopes.
///
/// The penalty's derivative never exceeds this weight, which is about what one row adds to the
/// derivative of the loss. So the penalty smooths out noise, but a few rows can force the sharp
/// bends that the scores of robust models need.
const BEND_PENALTY: f64 = 1.5;
/// The size of bend below which the penalty is quadratic instead of linear.
const BEND_HUBER_WIDTH: f64 = 0.05;
/// The standard deviation of the Gaussian prior on the mean log slope. The prior keeps the slopes
/// finite if no row is misclassified.
const LOG_SLOPE_PRIOR_STD: f64 = 2.0;
/// Before fitting, the scores are divided by this quantile of their absolute values.
const SCALING_QUANTILE: f64 = 0.9;
/// Scaled scores are clamped to this magnitude, so that outliers cannot determine the outer slopes.
const MAX_SCALED_SCORE: f64 = 10.0;
/// Optimisation stops once the total loss, summed over the rows, improves by less than about this.
const CALIBRATION_TOLERANCE: f64 = 0.01;
/// The spacing of the log slopes that are tried as starting points.
const START_LOG_SLOPE_SPACING: f64 = 2.0;
const MAX_STARTS: i32 = 16;
/// No steeper start is tried once the mean loss exceeds the best so far by this much.
const MAX_START_LOSS_EXCESS: f64 = 0.25;
const MAX_ITERATIONS: usize = 300;
const CHUNK_ROWS: usize = 1024;

/// Fits the link to `scores` of shape `(n_rows, n_classes)` and the rows' true `classes`. Unless
/// `may_bend` is set, the link has a single slope.
pub(super) fn fit_link(mut scores: Array2<f64>, classes: &[ClassIndex], may_bend: bool) -> Link {
    let magnitudes = true_and_best_other_scores(&scores, classes)
        .map(|group| group.into_iter().map(f64::abs).collect());
    let group_scales =
        magnitudes.into_iter().flat_map(|magnitudes| quantiles(magnitudes, [SCALING_QUANTILE]));
    let score_scale = group_scales.reduce(f64::max).unwrap_or(1.0).clamp(1e-300, 1e300);
    scores.mapv_inplace(|score| (score / score_scale).clamp(-MAX_SCALED_SCORE, MAX_SCALED_SCORE));

    let knots = if may_bend { knots(&scores, classes) } else { Vec::new() };
    let likelihood = Likelihood { scores, classes, knots };
    let stopping = Stopping::new(CALIBRATION_TOLERANCE / classes.len() as f64, MAX_ITERATIONS);
    let descent =
        lbfgs(&likelihood, likelihood.start(), stopping, &|_, _| ControlFlow::Continue(()));

    let mut link = likelihood.link(&descent.point.parameters);
    link.knots.iter_mut().for_each(|knot| *knot *= score_scale);
    link.slopes.iter_mut().for_each(|slope| *slope = (*slope / score_scale).min(f64::MAX));
    link
}

/// Two groups of scores: those of each row's true class, and those of each row's best other class.
/// Zeros are omitted, because a binary model's negative class has a fixed reference score of 0.
fn true_and_best_other_scores(scores: &Array2<f64>, classes: &[ClassIndex]) -> [Vec<f64>; 2] {
    let (mut true_scores, mut best_other_scores) = (Vec::new(), Vec::new());
    for (scores, &class) in scores.outer_iter().zip(classes) {
        let class = usize::from(class);
        let others = scores.indexed_iter().filter(|&(other, _)| other != class);
        true_scores.push(scores[class]);
        best_other_scores.extend(others.map(|(_, &score)| score).reduce(f64::max));
    }
    [true_scores, best_other_scores]
        .map(|group| group.into_iter().filter(|&score| score != 0.0).collect())
}

fn knots(scores: &Array2<f64>, classes: &[ClassIndex]) -> Vec<f64> {
    let levels = (0..KNOTS_PER_GROUP).map(|knot| (knot as f64 + 0.5) / KNOTS_PER_GROUP as f64);
    let group_quantiles = |group| quantiles(group, levels.clone());
    let mut knots: Vec<f64> =
        true_and_best_other_scores(scores, classes).into_iter().flat_map(group_quantiles).collect();
    sort_values(&mut knots);
    knots.dedup();
    knots
}

/// The quantiles of `values` at the given `levels` in `[0, 1)`. Empty if there are no values.
fn quantiles(mut values: Vec<f64>, levels: impl IntoIterator<Item = f64>) -> Vec<f64> {
    sort_values(&mut values);
    let at = |level: f64| values.get((level * values.len() as f64) as usize).copied();
    levels.into_iter().filter_map(at).collect()
}

/// The objective to minimise: the negative log-likelihood plus the priors' penalties, divided by
/// the number of rows.
struct Likelihood<'a> {
    scores: Array2<f64>,
    classes: &'a [ClassIndex],
    knots: Vec<f64>,
}

impl Likelihood<'_> {
    fn n_slopes(&self) -> usize {
        self.knots.len() + 1
    }

    /// The starting parameters: the best of several linear links, with slopes from 1 upwards.
    /// Larger slopes are needed if one class has very large scores. Dividing all scores by one
    /// shared quantile then makes the other rows' scores tiny, so they give almost no gradient at
    /// slope 1.
    fn start(&self) -> Vec<f64> {
        let linear_link = |index: i32| {
            let mut parameters = vec![f64::from(index) * START_LOG_SLOPE_SPACING; self.n_slopes()];
            parameters.resize(self.n_slopes() + self.scores.ncols(), 0.0);
            self.evaluate(parameters)
        };
        let mut best = linear_link(0);
        for point in (1..MAX_STARTS).map(linear_link) {
            if point.value > best.value + MAX_START_LOSS_EXCESS {
                break;
            }
            best = if point.value < best.value { point } else { best };
        }
        best.parameters
    }

    fn link(&self, parameters: &[f64]) -> Link {
        let (log_slopes, offsets) = parameters.split_at(self.n_slopes());
        Link {
            knots: self.knots.clone(),
            slopes: log_slopes.iter().map(|log_slope| log_slope.exp()).collect(),
            offsets: offsets.to_vec(),
        }
    }

    /// Returns the negative log prior, and adds its gradient to `gradient`.
    fn add_priors(&self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        let (log_slopes, offsets) = parameters.split_at(self.n_slopes());
        let (slope_gradient, offset_gradient) = gradient.split_at_mut(self.n_slopes());
        let count = log_slopes.len() as f64;

        let standardised_mean = log_slopes.iter().sum::<f64>() / count / LOG_SLOPE_PRIOR_STD;
        let mut value = 0.5 * standardised_mean.powi(2);
        slope_gradient
            .iter_mut()
            .for_each(|component| *component += standardised_mean / count / LOG_SLOPE_PRIOR_STD);
        for (knot, pair) in log_slopes.windows(2).enumerate() {
            let (penalty, derivative) = pseudo_huber(pair[1] - pair[0], BEND_HUBER_WIDTH);
            value += BEND_PENALTY * penalty;
            slope_gradient[knot] -= BEND_PENALTY * derivative;
            slope_gradient[knot + 1] += BEND_PENALTY * derivative;
        }
        // A rare class may need a large offset, so this penalty grows only linearly. Its derivative
        // stays below 1, which is the most that a single row can contribute.
        for (&offset, component) in offsets.iter().zip(offset_gradient) {
            let (penalty, derivative) = pseudo_huber(offset, 1.0);
            value += penalty;
            *component += derivative;
        }
        value
    }
}

/// The pseudo-Huber function, which is `|value|` smoothed within `width` of 0, and its derivative.
fn pseudo_huber(value: f64, width: f64) -> (f64, f64) {
    let smooth_abs = value.hypot(width);
    (smooth_abs - width, value / smooth_abs)
}

/// Returns one row's cross-entropy, and adds its gradient to `gradient`.
///
/// `noise` is added to the probability of the `true_class` to model label noise. If the scores give
/// that class a probability far below `noise`, the row has almost no gradient.
fn add_row(
    link: &Link,
    scores: ArrayView1<'_, f64>,
    true_class: usize,
    noise: f64,
    gradient: &mut [f64],
) -> f64 {
    let logits = link.logits(scores);
    let largest = logits.iter().copied().fold(f64::MIN, f64::max);
    let exponentials: Vec<f64> = logits.iter().map(|logit| (logit - largest).exp()).collect();
    let total: f64 = exponentials.iter().sum();
    let probability = exponentials[true_class] / total + noise;
    // The posterior probability that the label is not noise.
    let responsibility = 1.0 - noise / probability;

    let (slope_gradient, offset_gradient) = gradient.split_at_mut(link.slopes.len());
    for (class, exponential) in exponentials.into_iter().enumerate() {
        let residual = responsibility * (exponential / total - f64::from(class == true_class));
        offset_gradient[class] += residual;
        // A logit is the integral of the slope from 0 to the score, plus the offset. Its derivative
        // with respect to a segment's log slope is therefore `length · slope`.
        for (segment, length) in link.overlaps(scores[class]).enumerate() {
            slope_gradient[segment] += residual * length * link.slopes[segment];
        }
    }
    -probability.ln()
}

impl SmoothProblem for Likelihood<'_> {
    fn evaluate(&self, parameters: Vec<f64>) -> Point<Vec<f64>> {
        let link = self.link(&parameters);
        // The noise is `1 / (n_rows · n_classes)`, as if one of the rows had a random label.
        let noise = (self.scores.len() as f64).recip();
        let chunks =
            self.scores.axis_chunks_iter(Axis(0), CHUNK_ROWS).zip(self.classes.chunks(CHUNK_ROWS));
        let sums =
            parallel::map(chunks, self.scores.len() * self.n_slopes(), |(scores, classes)| {
                let mut gradient = vec![0.0; parameters.len()];
                let rows = scores.outer_iter().zip(classes);
                let loss: f64 = rows
                    .map(|(scores, &class)| {
                        add_row(&link, scores, class.into(), noise, &mut gradient)
                    })
                    .sum();
                (loss, gradient)
            });

        let mut gradient = vec![0.0; parameters.len()];
        let mut value = self.add_priors(&parameters, &mut gradient);
        for (loss, chunk_gradient) in sums {
            value += loss;
            add_scaled(&mut gradient, 1.0, &chunk_gradient);
        }
        let per_row = (self.classes.len() as f64).recip();
        scale(&mut gradient, per_row);
        Point { parameters, value: value * per_row, derivatives: gradient }
    }

    /// A diagonal preconditioner. If the rows are divided evenly among `k` slopes, the second
    /// derivative for each slope is about `1 / k`, so its gradient is multiplied by `k`. The
    /// offsets are treated likewise.
    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let mut scaled = gradient.to_vec();
        let (slope_gradient, offset_gradient) = scaled.split_at_mut(self.n_slopes());
        scale(slope_gradient, self.n_slopes() as f64);
        scale(offset_gradient, self.scores.ncols() as f64);
        scaled
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use ndarray::array;

    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let scores = array![[0.3, -1.0, 2.0], [-0.7, 0.1, -0.2], [1.5, 0.9, -3.0]];
        let likelihood = Likelihood { scores, classes: &[2, 0, 1], knots: vec![-0.5, 1.0] };
        let parameters = vec![0.2, -0.4, 0.7, 1.5, -0.3, 0.0];
        for (index, derivative) in
            likelihood.evaluate(parameters.clone()).derivatives.into_iter().enumerate()
        {
            let value_after = |step: f64| {
                let mut moved = parameters.clone();
                moved[index] += step;
                likelihood.evaluate(moved).value
            };
            assert_abs_diff_eq!(
                derivative,
                (value_after(1e-6) - value_after(-1e-6)) / 2e-6,
                epsilon = 1e-8
            );
        }
    }
}
