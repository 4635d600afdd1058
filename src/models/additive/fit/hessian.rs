//! The objective's Hessian on a working set and the intercept, from a sample of the rows.

use super::edits::Response;
use super::loss::{Derivatives, MeanLoss};
use super::penalty::Penalty;
use super::sample::{centred_product, centred_sums};
use crate::data::Drawn;
use crate::estimator::binning::Design;
use crate::numeric::vector::{add_scaled, select, sum, zip};
use crate::solver::Point;

/// The Hessian is estimated from so many rows for each step in the working set, and so many more.
const HESSIAN_ROWS_PER_STEP: usize = 2;
const LEAST_HESSIAN_ROWS: usize = 2000;
/// Past this many doublings, that sample is every row of any table.
pub(super) const MAX_REFINEMENT: u32 = 24;

pub(super) struct Hessian<'a> {
    design: Design<'a>,
    centres: Vec<f64>,
    curvatures: Vec<f64>,
    ridges: Vec<f64>,
    response: Option<Response<'a>>,
}

impl<'a> Hessian<'a> {
    /// Rows are drawn by how much they bend the objective, with weights that leave it unbiased.
    pub fn new(
        loss: &MeanLoss<'a>,
        penalty: &Penalty,
        point: &Point<Derivatives<'_>>,
        steps: &[usize],
        refinement: u32,
        seed: u64,
    ) -> Self {
        let (sample, Derivatives { first, second }) = (loss.sample, &point.derivatives);
        let count = (HESSIAN_ROWS_PER_STEP * steps.len() + LEAST_HESSIAN_ROWS) as f64;
        let draw = |importances: &[f64]| {
            let rate = count * f64::from(1 << refinement.min(MAX_REFINEMENT)) / sum(importances);
            Drawn::stratified(0, importances.iter().map(|&importance| (importance, rate)), seed)
        };
        let (rows, curvatures, response) = match &sample.editor {
            None => {
                let Drawn { rows, weights } = draw(second);
                (rows, weights, None)
            }
            // An attack bends the objective in proportion to the slope of its row's loss.
            Some(editor) => {
                let importances = zip(first, second, |slope, curvature| slope.abs() + curvature);
                let Drawn { rows, weights } = draw(&importances);
                let factors = zip(&weights, &select(&importances, &rows), |a, b| a / b);
                let [slopes, curvatures] =
                    [first, second].map(|all| zip(&select(all, &rows), &factors, |a, b| a * b));
                let response =
                    editor.response(&point.position, loss.softness, &rows, &slopes, steps);
                (rows, curvatures, Some(response))
            }
        };
        Self {
            design: sample.design.select(&rows, steps),
            centres: select(&sample.centres, steps),
            curvatures,
            ridges: select(&penalty.ridges, steps),
            response,
        }
    }

    pub fn work(&self) -> usize {
        self.design.work()
    }

    pub fn product(&self, change: &[f64]) -> Vec<f64> {
        let mut scores = vec![0.0; self.design.n_rows];
        centred_product(&self.design, &self.centres, change, &mut scores);
        let of_attacks = match &self.response {
            Some(response) => response.product(change, &self.curvatures, &mut scores),
            None => {
                scores = zip(&scores, &self.curvatures, |score, curvature| score * curvature);
                Vec::new()
            }
        };
        let mut product = centred_sums(&self.design, &self.centres, &scores);
        add_scaled(&mut product, 1.0, &of_attacks);
        add_scaled(&mut product, 1.0, &zip(&self.ridges, change, |ridge, change| ridge * change));
        product
    }

    pub fn diagonal(&self) -> Vec<f64> {
        let total: f64 = self.curvatures.iter().sum();
        // An entry of the design is 0 or its step's sign, so its square is its magnitude.
        let mut diagonal =
            zip(&self.design.transposed_product(&self.curvatures), &self.centres, |sum, centre| {
                (sum.abs() - 2.0 * centre * sum + centre * centre * total).max(0.0)
            });
        add_scaled(&mut diagonal, 1.0, &self.ridges);
        if let Some(response) = &self.response {
            add_scaled(&mut diagonal, 1.0, &response.diagonal());
        }
        // The intercept has no ridge, and far from every row no curvature either.
        diagonal.push(total.max(f64::EPSILON));
        diagonal
    }
}
