//! The choice of the face on which the next update is taken.

use super::lagrangian::Lagrangian;
use crate::estimator::Monotone;
use crate::estimator::margin_penalty::{Expansion, SPHERE};
use crate::numeric::order::{keep_least, sort_by_key};
use crate::numeric::vector::{dot, select, zip};
use crate::solver::Bounds;

/// Weights within this share of the largest count as tied with it.
const TIE_TOLERANCE: f64 = 1e-13;
/// On the ℓ1 sphere, an update admits at most this many new columns, or as many as are in use.
const MAX_ADMITTED: usize = 24;

/// The columns whose weights may move.
pub(super) struct WorkingSet {
    /// Increasing.
    pub columns: Vec<usize>,
    /// The sign that each one's weight has, or is about to take.
    pub signs: Vec<f64>,
    pub bounds: Bounds,
}

/// A zero weight that can leave zero downhill, and so violates the optimality conditions.
struct Violator {
    column: usize,
    sign: f64,
    descent_rate: f64,
}

impl WorkingSet {
    pub fn choose(lagrangian: &Lagrangian<'_>, monotone: &Monotone) -> Self {
        let is_cube = lagrangian.gauges[SPHERE].expansion.gauge.exponent().is_infinite();
        let on_cube = is_cube.then(|| Self::on_cube(lagrangian, monotone)).flatten();
        on_cube.unwrap_or_else(|| Self::in_orthant(lagrangian, monotone))
    }

    /// Every weight but those that rest at a kink at zero and cannot leave it downhill. A
    /// constraint on the sign is such a kink, with one side barred.
    fn in_orthant(lagrangian: &Lagrangian<'_>, monotone: &Monotone) -> Self {
        let has_kink = |column: usize| {
            monotone.constrains(column)
                || lagrangian
                    .gauges
                    .iter()
                    .any(|term| term.expansion.gauge.has_kink_at_zero(column))
        };
        let mut chosen = Vec::new();
        let mut violators = Vec::new();
        for (column, &weight) in lagrangian.theta.iter().enumerate() {
            if weight != 0.0 || !has_kink(column) {
                chosen.push((column, weight.signum()));
                continue;
            }
            let [upwards, downwards] =
                [1.0, -1.0].map(|sign| match monotone.allows(column, sign) {
                    true => -sign * lagrangian.derivative(column, sign),
                    false => 0.0,
                });
            let descent_rate = upwards.max(downwards);
            if descent_rate > 0.0 {
                let sign = if upwards > downwards { 1.0 } else { -1.0 };
                violators.push(Violator { column, sign, descent_rate });
            }
        }

        if lagrangian.gauges[SPHERE].expansion.gauge.is_polyhedral() {
            let admitted = chosen.len().max(MAX_ADMITTED);
            keep_least(&mut violators, admitted, |violator| -violator.descent_rate);
        }
        chosen.extend(violators.into_iter().map(|violator| (violator.column, violator.sign)));
        sort_by_key(&mut chosen, |&(column, _)| column as f64);

        let bound = |&(column, sign): &(usize, f64)| if has_kink(column) { sign } else { 0.0 };
        let bounds = Bounds::Orthant { signs: chosen.iter().map(bound).collect() };
        let (columns, signs) = chosen.into_iter().unzip();
        Self { columns, signs, bounds }
    }

    /// Every weight that no constraint pins, with the largest tied for as long as their bounds'
    /// multipliers say so. `None` if there is none.
    fn on_cube(lagrangian: &Lagrangian<'_>, monotone: &Monotone) -> Option<Self> {
        let sphere = &lagrangian.gauges[SPHERE];
        let Expansion { gauge, scaled, value: half_side, .. } = &sphere.expansion;
        let derivatives =
            (0..scaled.len()).map(|column| (column, lagrangian.direct_derivative(column, 1.0)));
        let (columns, gradient): (Vec<usize>, Vec<f64>) = derivatives
            .filter(|&(column, derivative)| !monotone.pins(column, scaled[column], derivative))
            .unzip();
        let (factors, scaled) =
            (select(&gauge.factors_if_positive, &columns), select(scaled, &columns));
        let is_at_bound = |place: usize| scaled[place].abs() >= half_side * (1.0 - TIE_TOLERANCE);
        let signs = match *half_side > 0.0 {
            true => scaled.iter().map(|weight| weight.signum()).collect::<Vec<f64>>(),
            false => gradient.iter().map(|derivative| -derivative.signum()).collect(),
        };
        // The rate at which the objective would fall if this weight alone could pass its bound.
        let multiplier = |place: usize| -signs[place] * gradient[place] / factors[place];
        let at_bound: Vec<usize> = (0..columns.len()).filter(|&place| is_at_bound(place)).collect();

        // If the multipliers outweigh the cost of a larger cube, it is about to grow, and the
        // weights with the least multipliers are left behind.
        let total: f64 = at_bound.iter().map(|&place| multiplier(place).max(0.0)).sum();
        let surplus = (total - sphere.derivatives.first).max(0.0);
        let least_to_stay = if *half_side > 0.0 { surplus / at_bound.len() as f64 } else { 0.0 };
        let staying = at_bound.iter().copied().filter(|&place| multiplier(place) >= least_to_stay);
        let by_multiplier = |&a: &usize, &b: &usize| multiplier(a).total_cmp(&multiplier(b));
        let strongest = at_bound.iter().copied().max_by(by_multiplier).unwrap_or(0);

        let mut ties = vec![0.0; columns.len()];
        for place in staying.chain([strongest]) {
            ties[place] = *signs.get(place)?;
        }
        Some(Self { columns, signs, bounds: Bounds::Cube { factors, ties } })
    }

    /// The gradient of a gauge on this face.
    pub fn gauge_gradient(&self, expansion: &Expansion) -> Vec<f64> {
        match &self.bounds {
            Bounds::Orthant { .. } => self.map(|column, sign| expansion.derivative(column, sign)),
            Bounds::Cube { factors, ties } => {
                let n_tied = dot(ties, ties);
                zip(factors, ties, |factor, tie| factor * tie / n_tied)
            }
        }
    }

    /// `value(column, sign)` for each column of the set.
    pub fn map(&self, value: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        self.columns.iter().zip(&self.signs).map(|(&column, &sign)| value(column, sign)).collect()
    }
}
