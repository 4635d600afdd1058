//! Maximum likelihood for the link, with weak priors that matter only if the rows are few.
//!
//! The variables are the logarithms of the slopes, which keeps the link rising, and then the
//! offsets.

use std::ops::ControlFlow;

use ndarray::{Array2, ArrayView1, Axis};

use super::link::Link;
use crate::data::ClassIndex;
use crate::numeric::order::sort_values;
use crate::numeric::parallel;
use crate::numeric::vector::{add_scaled, scale};
use crate::solver::{Point, SmoothProblem, Stopping, lbfgs};

/// The knots are so many quantiles of the true classes' scores, and as many of their best rivals'.
/// A rare class thus gets its share of them.
const KNOTS_PER_SIDE: usize = 16;
/// A bend is the logarithm of the ratio of two neighbouring slopes. Its prior pulls with at most so
/// many rows, which irons out noise but lets the sharp bends of robust scores through.
const BEND_PULL: f64 = 1.5;
/// The bend below which that pull fades.
const SMALL_BEND: f64 = 0.05;
/// The prior deviation of the mean logarithm of the slopes. It keeps them finite if no row is
/// wrong.
const SLOPE_DEVIATION: f64 = 2.0;
/// The unit of the scores is this quantile of their sizes.
const UNIT_QUANTILE: f64 = 0.9;
/// A score counts for at most this many units, so that wild rows cannot set the outer slopes.
const OUTLIER: f64 = 10.0;
/// The descent ends once it gains less than about this share of one row's loss.
const CALIBRATION_TOLERANCE: f64 = 0.01;
/// The starts' slopes have logarithms this far apart. They grow until the mean loss is so much above
/// the least.
const START_STRIDE: f64 = 2.0;
const MAX_STARTS: i32 = 16;
const PAST_THE_BEST: f64 = 0.25;
const MAX_ITERATIONS: usize = 300;
const CHUNK_ROWS: usize = 1024;

/// The link for rows with these class `scores` and true `classes`. Unless it `may_bend`, it has one
/// slope.
pub(super) fn fit_link(mut scores: Array2<f64>, classes: &[ClassIndex], may_bend: bool) -> Link {
    let sizes = sides(&scores, classes).map(|side| side.into_iter().map(f64::abs).collect());
    let units = sizes.into_iter().flat_map(|sizes| quantiles(sizes, [UNIT_QUANTILE]));
    let unit = units.reduce(f64::max).unwrap_or(1.0).clamp(1e-300, 1e300);
    scores.mapv_inplace(|score| (score / unit).clamp(-OUTLIER, OUTLIER));

    let knots = if may_bend { knots(&scores, classes) } else { Vec::new() };
    let likelihood = Likelihood { scores, classes, knots };
    let stopping = Stopping::new(CALIBRATION_TOLERANCE / classes.len() as f64, MAX_ITERATIONS);
    let descent =
        lbfgs(&likelihood, likelihood.start(), stopping, &|_, _| ControlFlow::Continue(()));

    let mut link = likelihood.link(&descent.point.position);
    link.knots.iter_mut().for_each(|knot| *knot *= unit);
    link.slopes.iter_mut().for_each(|slope| *slope = (*slope / unit).min(f64::MAX));
    link
}

/// The scores of the true classes and those of their best rivals, but for zeros. A score that only
/// serves as the origin of the others is one of those.
fn sides(scores: &Array2<f64>, classes: &[ClassIndex]) -> [Vec<f64>; 2] {
    let (mut own, mut rivals) = (Vec::new(), Vec::new());
    for (scores, &class) in scores.outer_iter().zip(classes) {
        let class = usize::from(class);
        let others = scores.indexed_iter().filter(|&(other, _)| other != class);
        own.push(scores[class]);
        rivals.extend(others.map(|(_, &score)| score).reduce(f64::max));
    }
    [own, rivals].map(|side| side.into_iter().filter(|&score| score != 0.0).collect())
}

fn knots(scores: &Array2<f64>, classes: &[ClassIndex]) -> Vec<f64> {
    let shares = (0..KNOTS_PER_SIDE).map(|knot| (knot as f64 + 0.5) / KNOTS_PER_SIDE as f64);
    let of_side = |side| quantiles(side, shares.clone());
    let mut knots: Vec<f64> = sides(scores, classes).into_iter().flat_map(of_side).collect();
    sort_values(&mut knots);
    knots.dedup();
    knots
}

/// There are none if there are no `values`.
fn quantiles(mut values: Vec<f64>, shares: impl IntoIterator<Item = f64>) -> Vec<f64> {
    sort_values(&mut values);
    let at = |share: f64| values.get((share * values.len() as f64) as usize).copied();
    shares.into_iter().filter_map(at).collect()
}

struct Likelihood<'a> {
    scores: Array2<f64>,
    classes: &'a [ClassIndex],
    knots: Vec<f64>,
}

impl Likelihood<'_> {
    fn n_slopes(&self) -> usize {
        self.knots.len() + 1
    }

    /// The best of some straight links. A far class can make the unit so long that the other rows
    /// have next to no gradient.
    fn start(&self) -> Vec<f64> {
        let straight = |steps: i32| {
            let mut position = vec![f64::from(steps) * START_STRIDE; self.n_slopes()];
            position.resize(self.n_slopes() + self.scores.ncols(), 0.0);
            self.evaluate(position)
        };
        let mut best = straight(0);
        for point in (1..MAX_STARTS).map(straight) {
            if point.value > best.value + PAST_THE_BEST {
                break;
            }
            best = if point.value < best.value { point } else { best };
        }
        best.position
    }

    fn link(&self, position: &[f64]) -> Link {
        let (log_slopes, offsets) = position.split_at(self.n_slopes());
        Link {
            knots: self.knots.clone(),
            slopes: log_slopes.iter().map(|log_slope| log_slope.exp()).collect(),
            offsets: offsets.to_vec(),
        }
    }

    /// Returns minus the logarithm of the priors, and adds its gradient.
    fn add_priors(&self, position: &[f64], gradient: &mut [f64]) -> f64 {
        let (log_slopes, offsets) = position.split_at(self.n_slopes());
        let (slope_gradient, offset_gradient) = gradient.split_at_mut(self.n_slopes());
        let count = log_slopes.len() as f64;

        let steepness = log_slopes.iter().sum::<f64>() / count / SLOPE_DEVIATION;
        let mut value = 0.5 * steepness.powi(2);
        slope_gradient.iter_mut().for_each(|slope| *slope += steepness / count / SLOPE_DEVIATION);
        for (knot, sides) in log_slopes.windows(2).enumerate() {
            let (size, slope) = pseudo_huber(sides[1] - sides[0], SMALL_BEND);
            value += BEND_PULL * size;
            slope_gradient[knot] -= BEND_PULL * slope;
            slope_gradient[knot + 1] += BEND_PULL * slope;
        }
        // A rare class may need a large offset, so its prior never pulls harder than one row.
        for (&offset, gradient) in offsets.iter().zip(offset_gradient) {
            let (size, slope) = pseudo_huber(offset, 1.0);
            value += size;
            *gradient += slope;
        }
        value
    }
}

/// `|value|` with its corner rounded over `width`, and the slope of that.
fn pseudo_huber(value: f64, width: f64) -> (f64, f64) {
    let length = value.hypot(width);
    (length - width, value / length)
}

/// Returns one row's cross-entropy, and adds its gradient. `noise` is the chance of its label
/// whatever the scores, so a row that they all but rule out has no pull.
fn add_row(
    link: &Link,
    scores: ArrayView1<'_, f64>,
    class: usize,
    noise: f64,
    gradient: &mut [f64],
) -> f64 {
    let logits = link.logits(scores);
    let largest = logits.iter().copied().fold(f64::MIN, f64::max);
    let weights: Vec<f64> = logits.iter().map(|logit| (logit - largest).exp()).collect();
    let total: f64 = weights.iter().sum();
    let chance = weights[class] / total + noise;
    let trust = 1.0 - noise / chance;

    let (slope_gradient, offset_gradient) = gradient.split_at_mut(link.slopes.len());
    for (other, weight) in weights.into_iter().enumerate() {
        let residual = trust * (weight / total - f64::from(other == class));
        offset_gradient[other] += residual;
        for (piece, length) in link.overlaps(scores[other]).enumerate() {
            slope_gradient[piece] += residual * length * link.slopes[piece];
        }
    }
    -chance.ln()
}

impl SmoothProblem for Likelihood<'_> {
    fn evaluate(&self, position: Vec<f64>) -> Point<Vec<f64>> {
        let link = self.link(&position);
        // As if one row had a label drawn at random.
        let noise = (self.scores.len() as f64).recip();
        let chunks =
            self.scores.axis_chunks_iter(Axis(0), CHUNK_ROWS).zip(self.classes.chunks(CHUNK_ROWS));
        let sums =
            parallel::map(chunks, self.scores.len() * self.n_slopes(), |(scores, classes)| {
                let mut gradient = vec![0.0; position.len()];
                let rows = scores.outer_iter().zip(classes);
                let loss: f64 = rows
                    .map(|(scores, &class)| {
                        add_row(&link, scores, class.into(), noise, &mut gradient)
                    })
                    .sum();
                (loss, gradient)
            });

        let mut gradient = vec![0.0; position.len()];
        let mut value = self.add_priors(&position, &mut gradient);
        for (loss, part) in sums {
            value += loss;
            add_scaled(&mut gradient, 1.0, &part);
        }
        let per_row = (self.classes.len() as f64).recip();
        scale(&mut gradient, per_row);
        Point { position, value: value * per_row, derivatives: gradient }
    }

    /// Each slope and each offset has about an equal share of the rows.
    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let mut product = gradient.to_vec();
        let (slopes, offsets) = product.split_at_mut(self.n_slopes());
        scale(slopes, self.n_slopes() as f64);
        scale(offsets, self.scores.ncols() as f64);
        product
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
        let position = vec![0.2, -0.4, 0.7, 1.5, -0.3, 0.0];
        for (variable, slope) in
            likelihood.evaluate(position.clone()).derivatives.into_iter().enumerate()
        {
            let value_after = |nudge: f64| {
                let mut moved = position.clone();
                moved[variable] += nudge;
                likelihood.evaluate(moved).value
            };
            assert_abs_diff_eq!(
                slope,
                (value_after(1e-6) - value_after(-1e-6)) / 2e-6,
                epsilon = 1e-8
            );
        }
    }
}
