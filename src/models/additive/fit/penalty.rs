//! What each step's height costs. Penalties are measured in rows, so they fade as a table grows.

use super::sample::BinnedSample;
use crate::estimator::binning::{MAX_STEPS, plain_lasso, row_weight};
use crate::numeric::vector::scale;

/// From so many columns on, a lasso is a whole standard deviation of the noise.
const MANY_COLUMNS: f64 = 1600.0;
/// With `r` rivals, or this many if there are more, the ridge is multiplied by `r` and the lasso
/// divided by `r^LASSO_RELIEF`.
const MANY_RIVALS: usize = 5;
const LASSO_RELIEF: f64 = 0.25;

pub(super) struct Penalty {
    lassos: Vec<f64>,
    pub ridges: Vec<f64>,
}

impl Penalty {
    /// `ridge` is that of a column with the most steps, and `slope` is the root mean square of the
    /// loss's slope over the rows.
    ///
    /// In a pairwise model a row meets `n_rivals`. Errors from noise add up over those contests,
    /// while a hard row loses several at once. So each pair spreads its weight over more steps.
    pub fn new(sample: &BinnedSample<'_>, ridge: f64, slope: f64, n_rivals: usize) -> Self {
        let rivals = n_rivals.min(MANY_RIVALS) as f64;
        let mut lassos = lassos(sample, slope);
        scale(&mut lassos, rivals.powf(-LASSO_RELIEF));
        Self { lassos, ridges: ridges(sample, ridge * rivals) }
    }

    pub fn value(&self, heights: &[f64]) -> f64 {
        let terms = heights.iter().zip(self.lassos.iter().zip(&self.ridges));
        terms.map(|(height, (lasso, ridge))| height * (lasso + 0.5 * ridge * height)).sum()
    }

    pub fn add_gradient(&self, heights: &[f64], gradient: &mut [f64]) {
        for (step, lasso) in self.lassos.iter().enumerate() {
            gradient[step] += lasso + self.ridges[step] * heights[step];
        }
    }
}

/// If a share `p` of `n` rows passes a step, the noise in its gradient is `√(n·p·(1 − p))` times
/// the slope. A lasso of about the root of the first factor suits few columns. Many columns offer
/// so many lucky steps that it has to approach the noise itself.
fn lassos(sample: &BinnedSample<'_>, slope: f64) -> Vec<f64> {
    let BinnedSample { targets, effective_columns, .. } = sample;
    let share_of_noise = (effective_columns / MANY_COLUMNS).min(1.0).sqrt();
    let row_weight = row_weight(targets);
    let lasso = |step: usize| {
        let spread = (targets.effective_size * sample.variance(step)).sqrt();
        row_weight * plain_lasso(spread).max(share_of_noise * spread * slope)
    };
    (0..sample.n_steps()).map(lasso).collect()
}

/// A rise that is shared among `k` steps pays a `k`-th of the ridge. Making up for that lets the
/// one step of a flag grow as tall as a whole staircase.
fn ridges(sample: &BinnedSample<'_>, ridge: f64) -> Vec<f64> {
    let unit = ridge * row_weight(&sample.targets) / MAX_STEPS as f64;
    let columns = sample.design.columns.iter();
    let runs = columns.flat_map(|column| column.steps.chunk_by(|a, b| a.is_rising == b.is_rising));
    runs.flat_map(|alike| std::iter::repeat_n(unit * alike.len() as f64, alike.len())).collect()
}
