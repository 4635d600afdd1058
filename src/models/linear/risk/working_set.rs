//! The active-set part of a linear fit: chooses which weights may change in the next Newton step.
//!
//! The ℓ1 norm has kinks where a weight is zero, and the ℓ∞ norm has kinks where the largest
//! weights tie. Each step is therefore restricted to a *face* on which the objective is smooth: an
//! orthant with some weights fixed at zero, or a face of the ℓ∞ cube with the largest weights tied.
//! The Karush–Kuhn–Tucker (KKT) conditions decide which weights to release.
//!
//! Scaling all the weights changes no prediction, so the fit keeps them on a *sphere*: it fixes a
//! norm of them, usually the attack's dual norm. That norm and those in the margin penalty are
//! called *gauges*, because some of them differ between `w` and `−w`.

use super::lagrangian::Lagrangian;
use crate::estimator::Monotone;
use crate::estimator::margin_penalty::{GaugeExpansion, SPHERE_GAUGE};
use crate::numeric::order::{keep_smallest, sort_by_key};
use crate::numeric::vector::{dot, select, zip};
use crate::solver::Bounds;

/// The relative tolerance within which a weight counts as tied with the largest.
const TIE_TOLERANCE: f64 = 1e-13;
/// With the weights on an ℓ1 sphere, one step releases at most this many zero weights, or as many
/// as are already free if that is more.
const MIN_RELEASE_LIMIT: usize = 24;

/// The columns whose weights may change in the next step, and the bounds on those weights.
pub(super) struct WorkingSet {
    /// The column indices, in increasing order.
    pub columns: Vec<usize>,
    /// The sign that each column's weight has, or is about to take.
    pub signs: Vec<f64>,
    pub bounds: Bounds,
}

/// A zero weight that violates the KKT conditions: moving it in the direction `sign` lowers the
/// objective, at `descent_rate` for each unit of change.
struct KktViolator {
    column: usize,
    sign: f64,
    descent_rate: f64,
}

impl WorkingSet {
    pub fn choose(lagrangian: &Lagrangian<'_>, monotone: &Monotone) -> Self {
        // `gauges[SPHERE_GAUGE]` is the dual of the attack's norm. If it is ℓ∞, its sphere is a cube.
        let is_cube = lagrangian.gauges[SPHERE_GAUGE].expansion.gauge.exponent().is_infinite();
        let on_cube = is_cube.then(|| Self::on_cube(lagrangian, monotone)).flatten();
        on_cube.unwrap_or_else(|| Self::in_orthant(lagrangian, monotone))
    }

    /// Chooses a face of an orthant. The set holds every weight, except zero weights at a kink
    /// where neither direction lowers the objective. A monotone constraint counts as a kink at zero
    /// with one direction forbidden.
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
            // The rate at which the objective falls as the weight leaves zero in each direction.
            let [upwards, downwards] =
                [1.0, -1.0].map(|sign| match monotone.allows(column, sign) {
                    true => -sign * lagrangian.derivative(column, sign),
                    false => 0.0,
                });
            let descent_rate = upwards.max(downwards);
            if descent_rate > 0.0 {
                let sign = if upwards > downwards { 1.0 } else { -1.0 };
                violators.push(KktViolator { column, sign, descent_rate });
            }
        }

        if lagrangian.gauges[SPHERE_GAUGE].expansion.gauge.is_polyhedral() {
            let max_released = chosen.len().max(MIN_RELEASE_LIMIT);
            keep_smallest(&mut violators, max_released, |violator| -violator.descent_rate);
        }
        chosen.extend(violators.into_iter().map(|violator| (violator.column, violator.sign)));
        sort_by_key(&mut chosen, |&(column, _)| column as f64);

        let required_sign =
            |&(column, sign): &(usize, f64)| if has_kink(column) { sign } else { 0.0 };
        let bounds = Bounds::Orthant { signs: chosen.iter().map(required_sign).collect() };
        let (columns, signs) = chosen.into_iter().unzip();
        Self { columns, signs, bounds }
    }

    /// Chooses a face of the ℓ∞ cube. The set holds every weight that a monotone constraint does
    /// not hold at zero. The largest weights stay tied, unless their Lagrange multipliers show that
    /// they should be released. Returns `None` if the set would be empty.
    fn on_cube(lagrangian: &Lagrangian<'_>, monotone: &Monotone) -> Option<Self> {
        let sphere = &lagrangian.gauges[SPHERE_GAUGE];
        // The cube bounds the `scaled` weights: each weight times the gauge's factor for its
        // column.
        let GaugeExpansion { gauge, scaled, value: half_side, .. } = &sphere.expansion;
        let derivatives = (0..scaled.len())
            .map(|column| (column, lagrangian.derivative_at_fixed_gauges(column, 1.0)));
        let (columns, gradient): (Vec<usize>, Vec<f64>) = derivatives
            .filter(|&(column, derivative)| {
                !monotone.is_held_at_zero(column, scaled[column], derivative)
            })
            .unzip();
        // A weight's factor may depend on its sign, but on the sphere both signs have the same one.
        let (factors, scaled) =
            (select(&gauge.positive_weight_factors, &columns), select(scaled, &columns));
        let is_at_bound = |index: usize| scaled[index].abs() >= half_side * (1.0 - TIE_TOLERANCE);
        // If the cube has size 0, all weights are 0, and each takes the sign that lowers the
        // objective.
        let signs = match *half_side > 0.0 {
            true => scaled.iter().map(|weight| weight.signum()).collect::<Vec<f64>>(),
            false => gradient.iter().map(|derivative| -derivative.signum()).collect(),
        };
        // The rate at which the objective would fall if this weight alone could pass its bound.
        let multiplier = |index: usize| -signs[index] * gradient[index] / factors[index];
        let at_bound: Vec<usize> = (0..columns.len()).filter(|&index| is_at_bound(index)).collect();

        // Per unit of growth of the cube, the objective falls by the `total` of the multipliers. It
        // also rises by `sphere.derivatives.first`, the derivative with respect to the cube's size.
        // If the fall is larger, by a `surplus`, the cube is about to grow, and every tied weight
        // would grow at the same rate: an equal share of the surplus. A weight whose own multiplier
        // is below that rate would rather grow more slowly, so it is released. The weight with the
        // largest multiplier always stays tied.
        let total: f64 = at_bound.iter().map(|&index| multiplier(index).max(0.0)).sum();
        let surplus = (total - sphere.derivatives.first).max(0.0);
        let min_multiplier = if *half_side > 0.0 { surplus / at_bound.len() as f64 } else { 0.0 };
        let staying = at_bound.iter().copied().filter(|&index| multiplier(index) >= min_multiplier);
        let by_multiplier = |&a: &usize, &b: &usize| multiplier(a).total_cmp(&multiplier(b));
        let strongest = at_bound.iter().copied().max_by(by_multiplier).unwrap_or(0);

        // The sign of each weight that stays tied, and 0 for the others.
        let mut ties = vec![0.0; columns.len()];
        for index in staying.chain([strongest]) {
            ties[index] = *signs.get(index)?;
        }
        Some(Self { columns, signs, bounds: Bounds::Cube { factors, ties } })
    }

    /// Returns the gradient of a gauge (a norm-like function of the weights) on this face.
    pub fn gauge_gradient(&self, expansion: &GaugeExpansion) -> Vec<f64> {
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
