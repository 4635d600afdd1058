//! The mean loss of the margins that the attacker leaves.
//!
//! A position is the weights `θ` in standard coordinates, followed by the intercept `β`.

use std::ops::Range;

use super::edits::{Attack, Corrections, Tally};
use super::opponent::{Opponent, Penalty};
use crate::data::{BLOCK, Sample};
use crate::estimator::Monotone;
use crate::numeric::vector::{add_scaled, dot, scale, zip};
use crate::smoothing::Loss;
use crate::solver::{Point, SmoothProblem};

/// Dividing every softness by this leaves about the true attacker.
const SHARP: f64 = 1e4;

#[derive(Clone, Copy)]
pub(super) struct FirstOrderObjective<'a> {
    pub sample: &'a Sample<'a>,
    /// For each class.
    pub opponents: &'a [Opponent<'a>; 2],
    pub loss: Loss<'a>,
    pub regularisation: Regularisation,
    pub monotone: &'a Monotone,
    pub preconditioner: &'a Preconditioner,
}

#[derive(Clone, Copy)]
pub(super) enum Regularisation {
    /// The weights pay this factor times `‖θ‖₂² / 2`.
    Ridge(f64),
    /// A position stands for its multiple with this `‖θ‖₂`. One over the bandwidth gives margins in
    /// bandwidths, and so the penalty's smoothing follows the bandwidth too.
    Sphere(f64),
}

/// An estimate of the inverse Hessian: a diagonal, for columns that are centred on their means.
pub(super) struct Preconditioner {
    pub means: Vec<f64>,
    /// The last is the intercept's, which is 0 if it may not move.
    pub diagonal: Vec<f64>,
}

/// One thread's sums over a chunk of rows, and its working space.
#[derive(Default)]
struct Chunk {
    sums: Sums,
    buffer: Vec<f64>,
    corrections: Corrections,
    attacks: Vec<Attack>,
}

#[derive(Default)]
struct Sums {
    loss: f64,
    by_intercept: f64,
    tallies: [Tally; 2],
}

/// The attackers and the scores at one position.
struct Attacked<'a> {
    sample: &'a Sample<'a>,
    intercept: f64,
    penalties: [Penalty<'a>; 2],
}

impl FirstOrderObjective<'_> {
    /// Each row's margin under the true attacker.
    pub fn margins(&self, position: &[f64]) -> Vec<f64> {
        let (weights, intercept) = self.stored(position);
        let attacked = self.attacked(&weights, intercept, SHARP);
        let rows = &self.sample.rows;
        let scores = rows.scores(&weights);
        let chunks = rows.map_chunks(|chunk| {
            let (mut buffer, mut corrections) = (Vec::new(), Corrections::default());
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

    /// The weights and the intercept in the table's own units.
    fn stored(&self, position: &[f64]) -> (Vec<f64>, f64) {
        let (theta, beta) = position.split_at(self.sample.n_columns());
        let (weights, shift) = self.sample.stored_weights(theta);
        (weights, beta[0] + shift)
    }

    fn attacked<'s>(&'s self, weights: &'s [f64], intercept: f64, sharpness: f64) -> Attacked<'s> {
        let penalties =
            self.opponents.each_ref().map(|opponent| opponent.penalty(weights, sharpness));
        Attacked { sample: self.sample, intercept, penalties }
    }

    /// The mean loss and its gradient.
    fn differentiate(&self, position: &[f64]) -> (f64, Vec<f64>) {
        let (weights, intercept) = self.stored(position);
        let attacked = self.attacked(&weights, intercept, 1.0);
        let (mut gradient, chunks) = self.sample.rows.sweep(&weights, |chunk, rows, scores| {
            self.add_block(&attacked, chunk, rows, scores);
        });

        let mut total = Sums::default();
        for Chunk { sums, .. } in chunks {
            total.loss += sums.loss;
            total.by_intercept += sums.by_intercept;
            total
                .tallies
                .iter_mut()
                .zip(sums.tallies)
                .for_each(|(total, tally)| total.merge(tally));
        }
        for (penalty, tally) in attacked.penalties.iter().zip(total.tallies) {
            penalty.add_gradient(tally, &mut gradient);
        }
        self.sample.standardise_sum(&mut gradient, total.by_intercept);
        gradient.push(total.by_intercept);
        (total.loss, gradient)
    }

    /// Adds a block of `rows` to its `chunk`, and leaves each row's factor in the gradient in place
    /// of its score.
    fn add_block(
        &self,
        attacked: &Attacked<'_>,
        chunk: &mut Chunk,
        rows: Range<usize>,
        scores: &mut [f64],
    ) {
        let Chunk { sums, buffer, corrections, attacks } = chunk;
        let targets = &self.sample.targets;
        corrections.clear();
        attacks.clear();
        attacks.extend(rows.clone().map(|row| attacked.attack(row, buffer, corrections)));
        let mut buffers = [[0.0; BLOCK]; 4];
        let [margins, losses, slopes, unused] =
            buffers.each_mut().map(|buffer| &mut buffer[..rows.len()]);
        for (place, row) in rows.clone().enumerate() {
            margins[place] = attacked.margin(row, scores[place], &attacks[place]);
        }
        self.loss.evaluate(margins, [losses, slopes, unused]);

        for (place, row) in rows.enumerate() {
            let (weight, class) = (targets.weight(row), targets.class(row));
            // The loss of a margin that overflowed may be finite. A NaN makes the solver reject it.
            sums.loss += if margins[place].is_finite() { weight * losses[place] } else { f64::NAN };

            let by_margin = weight * slopes[place];
            scores[place] = by_margin * targets.signs().of(row);
            sums.by_intercept += scores[place];
            attacked.penalties[class].count(
                -by_margin,
                &attacks[place],
                corrections,
                &mut sums.tallies[class],
            );
        }
    }
}

impl Attacked<'_> {
    #[inline]
    fn attack(&self, row: usize, buffer: &mut Vec<f64>, corrections: &mut Corrections) -> Attack {
        let Sample { rows, targets, .. } = self.sample;
        self.penalties[targets.class(row)].attack(&**rows, row, buffer, corrections)
    }

    /// `product` is that of the row's stored values with the weights.
    #[inline]
    fn margin(&self, row: usize, product: f64, attack: &Attack) -> f64 {
        self.sample.targets.signs().of(row) * (product + self.intercept) - attack.penalty
    }
}

impl SmoothProblem for FirstOrderObjective<'_> {
    /// The position and the gradient are both projected onto the constraints.
    fn evaluate(&self, mut position: Vec<f64>) -> Point<Vec<f64>> {
        self.monotone.project(&mut position);
        let theta = &position[..self.sample.n_columns()];
        let square = dot(theta, theta);
        let (value, mut derivatives) = match self.regularisation {
            Regularisation::Ridge(ridge) => {
                let (loss, mut gradient) = self.differentiate(&position);
                add_scaled(&mut gradient, ridge, theta);
                (loss + 0.5 * ridge * square, gradient)
            }
            Regularisation::Sphere(norm) => {
                let factor = norm / square.sqrt();
                let (loss, mut gradient) = self.differentiate(&rescaled(position.clone(), factor));
                let radial = dot(&gradient, &position) / square;
                add_scaled(&mut gradient, -radial, theta);
                (loss, rescaled(gradient, factor))
            }
        };
        for (column, (&weight, derivative)) in theta.iter().zip(&mut derivatives).enumerate() {
            if self.monotone.pins(column, weight, *derivative) {
                *derivative = 0.0;
            }
        }
        Point { position, value, derivatives }
    }

    fn confine(&self, point: &Point<Vec<f64>>, ascent: &mut [f64]) {
        self.monotone.confine(point, ascent);
    }

    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let Preconditioner { means, diagonal } = self.preconditioner;
        let mut centred = gradient.to_vec();
        add_scaled(&mut centred, -gradient[means.len()], means);
        let mut update = zip(&centred, diagonal, |gradient, factor| gradient * factor);
        update[means.len()] -= dot(&update, means);
        update
    }
}

fn rescaled(mut values: Vec<f64>, factor: f64) -> Vec<f64> {
    scale(&mut values, factor);
    values
}
