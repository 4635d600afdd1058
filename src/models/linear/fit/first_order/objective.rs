//! The objective for L-BFGS training of a linear model: the weighted mean loss of the margins under
//! a smoothed attack.
//!
//! A row's margin is `y(θ·z + β) − penalty`, where `z` is the standardised row, `y = ±1` is its
//! label, and the margin penalty is the reduction that the attacker achieves on that row. A
//! parameter vector holds the weights `θ` followed by the intercept `β`.

use std::ops::Range;

use super::attacker::{SmoothedAttacker, SmoothedPenalty};
use super::edits::{PenaltyGradientSums, RowAttack, RowCorrections};
use crate::data::{BLOCK, Sample};
use crate::estimator::Monotone;
use crate::numeric::vector::{add_scaled, dot, scale, zip};
use crate::smoothing::Loss;
use crate::solver::{Point, SmoothProblem};

/// The attack's smoothing widths are divided by a *sharpness*, which is 1 in training. At a
/// sharpness this large, the attack is practically exact.
const NEAR_EXACT_SHARPNESS: f64 = 1e4;

#[derive(Clone, Copy)]
pub(super) struct FirstOrderObjective<'a> {
    pub sample: &'a Sample<'a>,
    /// The attacker of each class.
    pub attackers: &'a [SmoothedAttacker<'a>; 2],
    pub loss: Loss<'a>,
    pub regularisation: FirstOrderRegularisation,
    pub monotone: &'a Monotone,
    pub preconditioner: &'a CentredPreconditioner,
}

#[derive(Clone, Copy)]
pub(super) enum FirstOrderRegularisation {
    /// L2 regularisation: adds this coefficient times `‖θ‖₂² / 2`.
    L2(f64),
    /// The parameters are rescaled to this value of `‖θ‖₂` before the loss is evaluated. Making it
    /// proportional to `1 / bandwidth` sets the width of the loss and of the attack's smoothing
    /// together, since both widths are fixed in units of the score.
    Sphere(f64),
}

/// An approximate inverse Hessian that is diagonal once the columns are centred on their `means`.
pub(super) struct CentredPreconditioner {
    pub means: Vec<f64>,
    /// One entry for each weight, then one for the intercept, which is 0 if the intercept is fixed.
    pub diagonal: Vec<f64>,
}

/// One thread's sums over a chunk of rows, and its scratch buffers.
#[derive(Default)]
struct FirstOrderAccumulator {
    sums: FirstOrderSums,
    buffer: Vec<f64>,
    corrections: RowCorrections,
    attacks: Vec<RowAttack>,
}

/// The sums over rows from which the loss and its gradient are assembled.
#[derive(Default)]
struct FirstOrderSums {
    loss: f64,
    intercept_derivative: f64,
    penalty_sums: [PenaltyGradientSums; 2],
}

/// The sample and what its margins need at fixed parameters: the intercept and class penalties.
struct AttackedSample<'a> {
    sample: &'a Sample<'a>,
    intercept: f64,
    penalties: [SmoothedPenalty<'a>; 2],
}

impl FirstOrderObjective<'_> {
    /// Returns each row's margin under the practically exact attack.
    pub fn margins(&self, parameters: &[f64]) -> Vec<f64> {
        let (weights, intercept) = self.unstandardise(parameters);
        let attacked = self.attacked(&weights, intercept, NEAR_EXACT_SHARPNESS);
        let rows = &self.sample.rows;
        let scores = rows.scores(&weights);
        let chunks = rows.map_chunks(|chunk| {
            let (mut buffer, mut corrections) = (Vec::new(), RowCorrections::default());
            let margin = |row: usize| {
                corrections.clear();
                attacked.margin(
                    row,
                    scores[row],
                    &attacked.attack(row, &mut buffer, &mut corrections),
                )
            };
            chunk.map(margin).collect::<Vec<_>>()
        });
        chunks.concat()
    }

    /// Returns the weights and the intercept that apply to the rows as they are stored.
    fn unstandardise(&self, parameters: &[f64]) -> (Vec<f64>, f64) {
        let (theta, beta) = parameters.split_at(self.sample.n_columns());
        let (weights, shift) = self.sample.stored_weights(theta);
        (weights, beta[0] + shift)
    }

    fn attacked<'s>(
        &'s self,
        weights: &'s [f64],
        intercept: f64,
        sharpness: f64,
    ) -> AttackedSample<'s> {
        let penalties =
            self.attackers.each_ref().map(|attacker| attacker.penalty(weights, sharpness));
        AttackedSample { sample: self.sample, intercept, penalties }
    }

    /// The mean loss and its gradient.
    fn differentiate(&self, parameters: &[f64]) -> (f64, Vec<f64>) {
        let (weights, intercept) = self.unstandardise(parameters);
        let attacked = self.attacked(&weights, intercept, 1.0);
        let (mut gradient, accumulators) =
            self.sample.rows.fused_pass(&weights, |accumulator, rows, scores| {
                self.add_block(&attacked, accumulator, rows, scores);
            });

        let mut total = FirstOrderSums::default();
        for FirstOrderAccumulator { sums, .. } in accumulators {
            total.loss += sums.loss;
            total.intercept_derivative += sums.intercept_derivative;
            total
                .penalty_sums
                .iter_mut()
                .zip(sums.penalty_sums)
                .for_each(|(total, penalty_sums)| total.merge(penalty_sums));
        }
        for (penalty, penalty_sums) in attacked.penalties.iter().zip(total.penalty_sums) {
            penalty.add_gradient(penalty_sums, &mut gradient);
        }
        self.sample.standardise_sum(&mut gradient, total.intercept_derivative);
        gradient.push(total.intercept_derivative);
        (total.loss, gradient)
    }

    /// Adds a block of `rows` to the sums in `accumulator`. Overwrites each row's score with the
    /// derivative of the mean loss with respect to that score, which is the row's coefficient in
    /// the gradient.
    fn add_block(
        &self,
        attacked: &AttackedSample<'_>,
        accumulator: &mut FirstOrderAccumulator,
        rows: Range<usize>,
        scores: &mut [f64],
    ) {
        let FirstOrderAccumulator { sums, buffer, corrections, attacks } = accumulator;
        let targets = &self.sample.targets;
        corrections.clear();
        attacks.clear();
        attacks.extend(rows.clone().map(|row| attacked.attack(row, buffer, corrections)));
        let mut buffers = [[0.0; BLOCK]; 4];
        let [margins, losses, loss_derivatives, second_derivatives] =
            buffers.each_mut().map(|buffer| &mut buffer[..rows.len()]);
        for (index, row) in rows.clone().enumerate() {
            margins[index] = attacked.margin(row, scores[index], &attacks[index]);
        }
        self.loss.evaluate(margins, [losses, loss_derivatives, second_derivatives]);

        for (index, row) in rows.enumerate() {
            let (weight, class) = (targets.weight(row), targets.class(row));
            // An overflowed margin can have a finite loss. NaN makes the solver reject the step.
            sums.loss += if margins[index].is_finite() { weight * losses[index] } else { f64::NAN };

            let margin_derivative = weight * loss_derivatives[index];
            scores[index] = margin_derivative * targets.signs().get(row);
            sums.intercept_derivative += scores[index];
            attacked.penalties[class].accumulate(
                -margin_derivative,
                &attacks[index],
                corrections,
                &mut sums.penalty_sums[class],
            );
        }
    }
}

impl AttackedSample<'_> {
    #[inline]
    fn attack(
        &self,
        row: usize,
        buffer: &mut Vec<f64>,
        corrections: &mut RowCorrections,
    ) -> RowAttack {
        let Sample { rows, targets, .. } = self.sample;
        self.penalties[targets.class(row)].attack(&**rows, row, buffer, corrections)
    }

    /// Returns the row's margin under `attack`. `product` is `w·x`, without the intercept.
    #[inline]
    fn margin(&self, row: usize, product: f64, attack: &RowAttack) -> f64 {
        self.sample.targets.signs().get(row) * (product + self.intercept) - attack.penalty
    }
}

impl SmoothProblem for FirstOrderObjective<'_> {
    /// Projects both the parameters and the gradient onto the monotone constraints.
    fn evaluate(&self, mut parameters: Vec<f64>) -> Point<Vec<f64>> {
        self.monotone.project(&mut parameters);
        let theta = &parameters[..self.sample.n_columns()];
        let squared_norm = dot(theta, theta);
        let (value, mut derivatives) = match self.regularisation {
            FirstOrderRegularisation::L2(l2) => {
                let (loss, mut gradient) = self.differentiate(&parameters);
                add_scaled(&mut gradient, l2, theta);
                (loss + 0.5 * l2 * squared_norm, gradient)
            }
            FirstOrderRegularisation::Sphere(norm) => {
                let factor = norm / squared_norm.sqrt();
                let (loss, mut gradient) =
                    self.differentiate(&rescaled(parameters.clone(), factor));
                // The chain rule through the rescaling, whose `factor` depends on `θ`.
                let radial = dot(&gradient, &parameters) / squared_norm;
                add_scaled(&mut gradient, -radial, theta);
                (loss, rescaled(gradient, factor))
            }
        };
        for (column, (&weight, derivative)) in theta.iter().zip(&mut derivatives).enumerate() {
            if self.monotone.is_held_at_zero(column, weight, *derivative) {
                *derivative = 0.0;
            }
        }
        Point { parameters, value, derivatives }
    }

    fn project_direction(&self, point: &Point<Vec<f64>>, ascent: &mut [f64]) {
        self.monotone.project_direction(point, ascent);
    }

    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let CentredPreconditioner { means, diagonal } = self.preconditioner;
        // Convert the gradient to centred columns, multiply by the diagonal, and convert the step
        // back. The last entry, at `means.len()`, belongs to the intercept.
        let mut centred = gradient.to_vec();
        add_scaled(&mut centred, -gradient[means.len()], means);
        let mut step = zip(&centred, diagonal, |gradient, factor| gradient * factor);
        step[means.len()] -= dot(&step, means);
        step
    }
}

fn rescaled(mut values: Vec<f64>, factor: f64) -> Vec<f64> {
    scale(&mut values, factor);
    values
}
