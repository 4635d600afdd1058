//! Binned rows with their weights.

use std::ops::Range;

use super::edits::{Editor, power_of_edits};
use crate::data::Targets;
use crate::estimator::Task;
use crate::estimator::binning::{Design, Order, bin_rows};
use crate::numeric::float::Float;
use crate::numeric::pool::{Pool, Pooled};
use crate::numeric::vector::{add_scaled, dot, sum, zip};

/// This softness leaves about the true editor.
const HARDLY_SOFT: f64 = 1e-6;

/// The task's rows in that `order`, with thresholds that are values of `F`.
pub(super) fn binned_sample<'a, F: Float>(
    task: &'a Task<'_>,
    order: &'a Order,
) -> BinnedSample<'a> {
    let (targets, power) = (task.targets.subset(&order.rows), power_of_edits(task));
    let design = bin_rows::<F>(task, order, &targets, power.is_some());
    let editor = power.map(|p| Editor::new(task, p, order, &design));
    BinnedSample::new(design, targets, editor)
}

pub(super) struct BinnedSample<'a> {
    pub design: Design<'static>,
    pub targets: Targets,
    /// Each step's mean over the rows. Taking it off parts the intercept from the heights.
    pub centres: Vec<f64>,
    /// A column counts in full if some step halves its rows, and a rare word counts for little.
    pub effective_columns: f64,
    /// The attacker, unless the design holds the rows as attacked.
    pub editor: Option<Editor<'a>>,
    /// Vectors with a value for each row.
    pool: Pool,
}

impl<'a> BinnedSample<'a> {
    pub fn new(design: Design<'static>, targets: Targets, editor: Option<Editor<'a>>) -> Self {
        let pool = Pool::default();
        let mut weights = pool.take(design.n_rows);
        targets.write_weights(0..design.n_rows, &mut weights);
        let centres = design.transposed_product(&weights);
        drop(weights);
        let greatest_variance =
            |span: Range<usize>| centres[span].iter().copied().map(variance).fold(0.0, f64::max);
        let effective_columns = design.spans().map(|(_, span)| 4.0 * greatest_variance(span)).sum();
        Self { design, targets, centres, effective_columns, editor, pool }
    }

    /// The variance over the rows of whether they pass a step.
    pub fn variance(&self, step: usize) -> f64 {
        variance(self.centres[step])
    }

    pub fn n_steps(&self) -> usize {
        self.centres.len()
    }

    /// Room for a value for each row.
    pub fn row_buffer(&self) -> Pooled<'_> {
        self.pool.take(self.design.n_rows)
    }

    /// Each row's score as attacked. An editor's moves share its budget if their gains differ by
    /// less than the `softness`.
    pub fn scores(&self, position: &[f64], softness: f64) -> Pooled<'_> {
        let mut scores = self.row_buffer();
        centred_product(&self.design, &self.centres, position, &mut scores);
        if let Some(editor) = &self.editor {
            add_scaled(&mut scores, 1.0, &editor.changes(position, softness));
        }
        scores
    }

    /// The gradient of `Σ factor·score` by the position.
    pub fn gradient(&self, position: &[f64], softness: f64, factors: &[f64]) -> Vec<f64> {
        let mut sums = centred_sums(&self.design, &self.centres, factors);
        if let Some(editor) = &self.editor {
            add_scaled(&mut sums, 1.0, &editor.gradient(position, softness, factors));
        }
        sums
    }

    /// The cost of either.
    pub fn work(&self) -> usize {
        self.design.work() + self.editor.as_ref().map_or(0, Editor::work)
    }

    /// Each row's margin. Without an editor, every step is attacked on its own.
    pub fn margins(&self, position: &[f64]) -> Pooled<'_> {
        let mut margins = self.scores(position, HARDLY_SOFT);
        margins[..self.design.n_negative].iter_mut().for_each(|margin| *margin = -*margin);
        margins
    }
}

fn variance(centre: f64) -> f64 {
    (centre.abs() * (1.0 - centre.abs())).max(0.0)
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
