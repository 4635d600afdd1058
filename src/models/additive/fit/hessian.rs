//! A subsampled Hessian of the additive training objective, for Newton-CG iterations.
//!
//! It covers the coefficients of a working set of *steps*, followed by the intercept. A step is a
//! decision stump, not a solver's step. The matrix is never formed: only its products with vectors
//! and its diagonal are computed.

use super::edits::EditAttackHessian;
use super::loss::{AdditiveLoss, ScoreDerivatives};
use super::regulariser::StepRegulariser;
use super::training_set::{centred_product, centred_transposed_product};
use crate::data::SampledRows;
use crate::estimator::binning::DesignMatrix;
use crate::numeric::vector::{add_scaled, select, sum, zip};
use crate::solver::Point;

/// The sample has this many rows per step in the working set, plus `MIN_HESSIAN_ROWS`.
const HESSIAN_ROWS_PER_STEP: usize = 2;
const MIN_HESSIAN_ROWS: usize = 2000;
/// The maximum number of times that the sample size is doubled. By then the sample covers every row
/// of any table.
pub(super) const MAX_DOUBLINGS: u32 = 24;

pub(super) struct AdditiveHessian<'a> {
    /// The design matrix, restricted to the sampled rows and the working set.
    design: DesignMatrix<'a>,
    /// For each step in the working set, the mean of its column of the full design matrix.
    centres: Vec<f64>,
    /// The second derivative of each sampled row's loss, divided by its sampling probability.
    second_derivatives: Vec<f64>,
    /// The L2 strength of each step in the working set.
    l2: Vec<f64>,
    /// An extra term of the Hessian, present if the columns share one attack budget. The attacked
    /// columns then depend on the coefficients, so the scores are not linear in the coefficients.
    attack_hessian: Option<EditAttackHessian<'a>>,
}

impl<'a> AdditiveHessian<'a> {
    /// Estimates the Hessian at `point` on the working set `steps`, from a sample whose size is
    /// doubled `n_doublings` times.
    ///
    /// Rows are importance-sampled by their contribution to the Hessian, and reweighted to keep the
    /// estimate unbiased.
    pub fn new(
        loss: &AdditiveLoss<'a>,
        regulariser: &StepRegulariser,
        point: &Point<ScoreDerivatives<'_>>,
        steps: &[usize],
        n_doublings: u32,
        seed: u64,
    ) -> Self {
        let (data, ScoreDerivatives { first, second }) = (loss.data, &point.derivatives);
        let base_sample_size = (HESSIAN_ROWS_PER_STEP * steps.len() + MIN_HESSIAN_ROWS) as f64;
        let draw = |importances: &[f64]| {
            let sampling_rate = base_sample_size * f64::from(1 << n_doublings.min(MAX_DOUBLINGS))
                / sum(importances);
            let first_row = 0;
            SampledRows::stratified(
                first_row,
                importances.iter().map(|&importance| (importance, sampling_rate)),
                seed,
            )
        };
        let (rows, second_derivatives, attack_hessian) = match &data.edit_attacker {
            None => {
                let SampledRows { rows, weights } = draw(second);
                (rows, weights, None)
            }
            // The attack's part of the Hessian is proportional to the first derivative of the row's
            // loss, so both derivatives count towards a row's importance.
            Some(edit_attacker) => {
                let importances = zip(first, second, |first, second| first.abs() + second);
                let SampledRows { rows, weights } = draw(&importances);
                let inverse_probabilities =
                    zip(&weights, &select(&importances, &rows), |a, b| a / b);
                let [first_derivatives, second_derivatives] = [first, second]
                    .map(|all| zip(&select(all, &rows), &inverse_probabilities, |a, b| a * b));
                let attack_hessian = edit_attacker.hessian(
                    &point.parameters,
                    loss.smoothing,
                    &rows,
                    &first_derivatives,
                    steps,
                );
                (rows, second_derivatives, Some(attack_hessian))
            }
        };
        Self {
            design: data.design.select(&rows, steps),
            centres: select(&data.centres, steps),
            second_derivatives,
            l2: select(&regulariser.l2, steps),
            attack_hessian,
        }
    }

    /// The approximate cost of one product with the sampled design matrix.
    pub fn work(&self) -> usize {
        self.design.work()
    }

    /// The product of the Hessian with `direction`.
    pub fn product(&self, direction: &[f64]) -> Vec<f64> {
        let mut row_values = vec![0.0; self.design.n_rows];
        centred_product(&self.design, &self.centres, direction, &mut row_values);
        // `row_values` is the design matrix times `direction`. Both branches multiply it in place
        // by the rows' second derivatives.
        let attack_part = match &self.attack_hessian {
            Some(attack_hessian) => {
                attack_hessian.product(direction, &self.second_derivatives, &mut row_values)
            }
            None => {
                row_values =
                    zip(&row_values, &self.second_derivatives, |value, second| value * second);
                Vec::new()
            }
        };
        let mut product = centred_transposed_product(&self.design, &self.centres, &row_values);
        add_scaled(&mut product, 1.0, &attack_part);
        add_scaled(&mut product, 1.0, &zip(&self.l2, direction, |l2, direction| l2 * direction));
        product
    }

    /// The diagonal, for preconditioning. The attack's part of it is approximate.
    pub fn diagonal(&self) -> Vec<f64> {
        let total: f64 = self.second_derivatives.iter().sum();
        // Each entry is `Σ w·(a − centre)²` over the rows, expanded, where `w` is the row's second
        // derivative and `a` is its entry in the design matrix. `a` is 0 or ±1, with one sign per
        // step, so `Σ w·a² = |Σ w·a|`.
        let mut diagonal = zip(
            &self.design.transposed_product(&self.second_derivatives),
            &self.centres,
            |sum, centre| (sum.abs() - 2.0 * centre * sum + centre * centre * total).max(0.0),
        );
        add_scaled(&mut diagonal, 1.0, &self.l2);
        if let Some(attack_hessian) = &self.attack_hessian {
            add_scaled(&mut diagonal, 1.0, &attack_hessian.diagonal());
        }
        // The intercept is not regularised, and its second derivative vanishes if the loss is flat
        // or linear at every row, so it needs a positive floor.
        diagonal.push(total.max(f64::EPSILON));
        diagonal
    }
}
