//! Binned rows with their weights, and the penalties that suit so many rows.

use super::column::MAX_STEPS;
use super::design::Design;
use crate::data::Targets;
use crate::numeric::vector::{dot, zip};

/// The lasso on a height, in rows, is this times the fourth root of `n·p·(1 − p)`, where a share `p`
/// of the `n` rows passes the step. The noise in a step's gradient grows with that count, so common
/// steps need a higher bar than rare ones.
const LASSO: f64 = 0.75;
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
    pub lassos: Vec<f64>,
    /// Each step's ridge, for a ridge of one row on a column with the most steps.
    pub ridges: Vec<f64>,
}

impl Sample {
    pub fn new(design: Design<'static>, targets: Targets) -> Self {
        let mut weights = vec![0.0; design.n_rows];
        targets.write_weights(0..design.n_rows, &mut weights);
        let centres = design.transposed_product(&weights);
        let row_weight = row_weight(&targets);
        let lasso = |centre: &f64| {
            let count = targets.effective_size * centre.abs() * (1.0 - centre.abs());
            row_weight * (LASSO * count.sqrt().sqrt()).max(1.0)
        };
        let lassos = centres.iter().map(lasso).collect();
        // A rise that is shared among `k` steps pays a `k`-th of the ridge. Making up for that lets the
        // one step of a flag grow as tall as a whole staircase.
        let mut ridges = Vec::with_capacity(centres.len());
        for column in &design.columns {
            for alike in column.steps.chunk_by(|a, b| a.is_rising == b.is_rising) {
                let ridge = row_weight * alike.len() as f64 / MAX_STEPS as f64;
                ridges.extend(alike.iter().map(|_| ridge));
            }
        }
        Self { design, targets, centres, lassos, ridges }
    }

    pub fn n_steps(&self) -> usize {
        self.centres.len()
    }

    /// Each row's margin, with every step attacked on its own.
    pub fn margins(&self, position: &[f64]) -> Vec<f64> {
        let mut margins = centred_product(&self.design, &self.centres, position);
        margins[..self.design.n_negative].iter_mut().for_each(|margin| *margin = -*margin);
        margins
    }

    /// Whether each row's margin is positive.
    pub fn are_right(&self, position: &[f64]) -> Vec<bool> {
        self.margins(position).into_iter().map(|margin| margin > 0.0).collect()
    }
}

/// Each row's score at a `position`: the heights, and then the intercept.
pub(super) fn centred_product(design: &Design<'_>, centres: &[f64], position: &[f64]) -> Vec<f64> {
    let (heights, intercept) = position.split_at(centres.len());
    let offset = intercept[0] - dot(centres, heights);
    let mut scores = design.product(heights);
    scores.iter_mut().for_each(|score| *score += offset);
    scores
}

/// The gradient of `Σ factor·score` by the position.
pub(super) fn centred_sums(design: &Design<'_>, centres: &[f64], factors: &[f64]) -> Vec<f64> {
    let total: f64 = factors.iter().sum();
    let mut sums =
        zip(&design.transposed_product(factors), centres, |sum, centre| sum - centre * total);
    sums.push(total);
    sums
}
