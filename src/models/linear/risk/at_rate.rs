//! The smoothed count of missed positive rows, with that of flagged negative ones held at a rate.
//!
//! The constraint fixes the intercept, so it is solved for at every position. The gradient is then
//! that of the Lagrangian `misses + λ·flagged`, which is a smoothed count with class weights. Its
//! multiplier `λ` is the ratio of the two classes' densities at the boundary.

use super::objective::NewtonObjective;
use super::pass::Derivatives;
use crate::data::{NEGATIVE, POSITIVE, class_sign};
use crate::numeric::vector::{add_scaled, dot, select};
use crate::solver::{Point, Problem, QuadraticModel};

/// The intercept is found once the count is within this share of the rate.
const RATE_TOLERANCE: f64 = 1e-10;
const MAX_ROOT_ITERATIONS: usize = 100;
/// The multiplier has no bound where no negative row is near the boundary.
const MAX_MULTIPLIER: f64 = 1e9;

pub(super) struct AtRate<'a> {
    /// It has an intercept, and its negative rows are not attacked.
    pub objective: NewtonObjective<'a>,
    pub rate: f64,
}

/// One class's smoothed count of errors, as a share of its weight.
struct Count {
    value: f64,
    /// How quickly it falls as each row's margin grows.
    pulls: Vec<f64>,
    density: f64,
}

impl AtRate<'_> {
    /// The count of a `class`, if the intercept that gave the `margins` rises by `shift`.
    fn count(&self, class: usize, margins: &[f64], shift: f64) -> Count {
        let NewtonObjective { sample, loss, .. } = self.objective;
        let (targets, sign) = (&sample.targets, class_sign(class));
        let shifted: Vec<f64> =
            targets.rows_of(class).map(|row| margins[row] + sign * shift).collect();
        let [mut values, mut slopes, mut unused] =
            std::array::from_fn(|_| vec![0.0; shifted.len()]);
        loss.evaluate(&shifted, [&mut values, &mut slopes, &mut unused]);
        let mut count = Count { value: 0.0, pulls: vec![0.0; margins.len()], density: 0.0 };
        for ((row, value), slope) in targets.rows_of(class).zip(values).zip(slopes) {
            let share = targets.weight(row) / targets.class_shares[class];
            count.value += share * value;
            count.pulls[row] = -share * slope;
            count.density -= share * slope;
        }
        count
    }

    /// The rise in the intercept that meets the rate, with the negative class's count there.
    ///
    /// It takes Newton updates on the count's logarithm, which is nearly straight in a tail. A
    /// bracket keeps them safe, and is widened by doubling until it has both ends.
    fn meet_rate(&self, margins: &[f64]) -> (f64, Count) {
        let (mut low, mut high, mut shift) = (f64::NEG_INFINITY, f64::INFINITY, 0.0_f64);
        let mut count = self.count(NEGATIVE, margins, shift);
        for _ in 0..MAX_ROOT_ITERATIONS {
            let excess = (count.value / self.rate).ln();
            if excess.abs() <= RATE_TOLERANCE {
                break;
            }
            *(if excess > 0.0 { &mut high } else { &mut low }) = shift;
            let reach = 1.0 + shift.abs();
            let (least, greatest) = (low.max(shift - reach), high.min(shift + reach));
            shift = match shift - excess * count.value / count.density {
                newton if least < newton && newton < greatest => newton,
                _ if (high - low).is_finite() => low.midpoint(high),
                _ => shift - reach.copysign(excess),
            };
            count = self.count(NEGATIVE, margins, shift);
        }
        (shift, count)
    }
}

impl Problem for AtRate<'_> {
    type Derivatives = Derivatives;

    fn evaluate(&self, position: Vec<f64>) -> Point<Derivatives> {
        let Self { objective, .. } = self;
        let mut position = objective.retract(position);
        let margins = objective.margins(&position);
        let (shift, flagged) = self.meet_rate(&margins);
        let misses = self.count(POSITIVE, &margins, shift);
        position[objective.sample.n_columns()] += shift;

        let multiplier = (misses.density / flagged.density).min(MAX_MULTIPLIER);
        let shares = &objective.sample.targets.class_shares;
        let class_factors = [multiplier / shares[NEGATIVE], shares[POSITIVE].recip()];
        let derivatives =
            objective.margins_at(&position).differentiate(objective.loss, Some(class_factors));
        Point { position, value: misses.value, derivatives }
    }

    /// The Lagrangian's model, in which the intercept follows the weights. To first order, it keeps
    /// the score at the mean of the negative rows on the boundary.
    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<Derivatives>,
        refinement: u32,
    ) -> Option<QuadraticModel<'a>> {
        let Self { objective, .. } = self;
        let model = objective.quadratic_model(point, refinement)?;
        let Count { pulls, density, .. } =
            self.count(NEGATIVE, &objective.margins(&point.position), 0.0);
        let mean = objective.sample.weighted_sum(|row| pulls[row] / density.max(f64::MIN_POSITIVE));
        let intercept = model.face.coordinates.len() - 1;
        let (mean, unconstrained) =
            (select(&mean, &model.face.coordinates[..intercept]), model.hessian);
        let hessian = Box::new(move |change: &[f64]| {
            let mut change = change.to_vec();
            change[intercept] = -dot(&mean, &change[..intercept]);
            let mut product = unconstrained(&change);
            let of_intercept = std::mem::take(&mut product[intercept]);
            add_scaled(&mut product, -of_intercept, &mean);
            product
        });
        Some(QuadraticModel { hessian, ..model })
    }
}
