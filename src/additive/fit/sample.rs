//! Binned rows with their weights, and the penalties that suit so many rows.

use super::column::MAX_STEPS;
use super::design::Design;
use crate::data::Targets;
use crate::numeric::pool::{Pool, Pooled};
use crate::numeric::vector::{dot, largest_magnitude, sum, zip};

/// The factor of the fourth root in [`lassos`].
const LASSO: f64 = 0.75;
/// From so many columns on, a lasso is a whole standard deviation of the noise.
const MANY_COLUMNS: f64 = 1600.0;
/// A class counts as at least this many rows, so that the penalty never drowns it.
const LEAST_CLASS_ROWS: f64 = 20.0;

/// What one row weighs in a penalty. No lasso is less.
pub(super) fn row_weight(targets: &Targets) -> f64 {
    targets.effective_size.recip().min(targets.smallest_share() / LEAST_CLASS_ROWS)
}

pub(super) struct Sample {
    pub design: Design<'static>,
    pub targets: Targets,
    /// Each step's mean over the rows. Taking it off parts the intercept from the heights.
    pub centres: Vec<f64>,
    /// A column counts in full if some step halves its rows, and a rare word counts for little.
    pub effective_columns: f64,
    pub lassos: Vec<f64>,
    /// Each step's ridge, for a ridge of one row on a column with the most steps.
    pub ridges: Vec<f64>,
    /// Vectors with a value for each row.
    pool: Pool,
}

impl Sample {
    pub fn new(design: Design<'static>, targets: Targets) -> Self {
        let pool = Pool::default();
        let mut weights = pool.take(design.n_rows);
        targets.write_weights(0..design.n_rows, &mut weights);
        let centres = design.transposed_product(&weights);
        drop(weights);
        let variances: Vec<f64> =
            centres.iter().map(|centre| (centre.abs() * (1.0 - centre.abs())).max(0.0)).collect();
        let effective_columns =
            design.spans().map(|(_, span)| 4.0 * largest_magnitude(&variances[span])).sum();
        let lassos = lassos(&targets, &variances, effective_columns);
        let ridges = ridges(&design, &targets);
        Self { design, targets, centres, effective_columns, lassos, ridges, pool }
    }

    pub fn n_steps(&self) -> usize {
        self.centres.len()
    }

    /// Room for a value for each row.
    pub fn row_buffer(&self) -> Pooled<'_> {
        self.pool.take(self.design.n_rows)
    }

    pub fn scores(&self, position: &[f64]) -> Pooled<'_> {
        let mut scores = self.row_buffer();
        centred_product(&self.design, &self.centres, position, &mut scores);
        scores
    }

    /// Each row's margin, with every step attacked on its own.
    pub fn margins(&self, position: &[f64]) -> Pooled<'_> {
        let mut margins = self.scores(position);
        margins[..self.design.n_negative].iter_mut().for_each(|margin| *margin = -*margin);
        margins
    }

    /// Whether each row's margin is positive.
    pub fn are_right(&self, position: &[f64]) -> Vec<bool> {
        self.margins(position).iter().map(|&margin| margin > 0.0).collect()
    }
}

/// If a share `p` of `n` rows passes a step, the noise in its gradient is up to `√(n·p·(1 − p))` rows.
/// A lasso of about the root of that suits few columns. Many columns offer so many lucky steps that it
/// has to approach the noise itself.
fn lassos(targets: &Targets, variances: &[f64], effective_columns: f64) -> Vec<f64> {
    let share_of_noise = (effective_columns / MANY_COLUMNS).min(1.0).sqrt();
    let row_weight = row_weight(targets);
    let lasso = |variance: &f64| {
        let noise = (targets.effective_size * variance).sqrt();
        row_weight * (LASSO * noise.sqrt()).max(share_of_noise * noise).max(1.0)
    };
    variances.iter().map(lasso).collect()
}

/// A rise that is shared among `k` steps pays a `k`-th of the ridge. Making up for that lets the one
/// step of a flag grow as tall as a whole staircase.
fn ridges(design: &Design<'_>, targets: &Targets) -> Vec<f64> {
    let unit = row_weight(targets) / MAX_STEPS as f64;
    let runs = design
        .columns
        .iter()
        .flat_map(|column| column.steps.chunk_by(|a, b| a.is_rising == b.is_rising));
    runs.flat_map(|alike| std::iter::repeat_n(unit * alike.len() as f64, alike.len())).collect()
}

/// Writes each row's score at a `position`: the heights, and then the intercept.
pub(super) fn centred_product(
    design: &Design<'_>,
    centres: &[f64],
    position: &[f64],
    scores: &mut [f64],
) {
    let (heights, intercept) = position.split_at(centres.len());
    design.product(heights, intercept[0] - dot(centres, heights), scores);
}

/// The gradient of `Σ factor·score` by the position.
pub(super) fn centred_sums(design: &Design<'_>, centres: &[f64], factors: &[f64]) -> Vec<f64> {
    let total = sum(factors);
    let mut sums =
        zip(&design.transposed_product(factors), centres, |sum, centre| sum - centre * total);
    sums.push(total);
    sums
}
