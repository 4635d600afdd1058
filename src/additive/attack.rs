//! The worst point that an ℓ∞ attacker can reach, among those that the float type holds.

use super::score::Term;
use crate::data::class_sign;
use crate::numeric::exact;
use crate::numeric::float::Float;
use crate::threat::Attacker;

/// Far above the rounding error of a product of three floats, or of a difference.
const DOUBTFUL: f64 = 1e-12;
/// The rounding error of a product above this is itself a float.
const LEAST_EXACT_PRODUCT: f64 = 1e-280;

/// The point nearest to `value` among those within reach that score worst for `class`.
pub(super) fn worst_value<F: Float>(
    term: &Term,
    attacker: &Attacker,
    class: usize,
    value: F,
    eps: f64,
) -> F {
    let rules = attacker.column(term.column);
    let start = value.widen();
    let can_reach = |point: &f64| {
        let unit_move = rules.unit_move(*point > start);
        (rules.low..=rules.high).contains(point)
            && point.is_finite()
            && is_within(start, *point, [eps, attacker.budgets[class], unit_move])
    };
    // The first float of each cell on the way out.
    let (below, above) = term.thresholds.split_at(term.cell(start));
    let falling = below.iter().rev().map(|threshold| F::at_most(threshold.next_down()).widen());
    let points = above.iter().copied().take_while(can_reach).chain(falling.take_while(can_reach));

    let rank =
        |point: f64| (class_sign(class) * term.values[term.cell(point)], (point - start).abs());
    F::nearest(
        points.fold(start, |best, point| if rank(point) < rank(best) { point } else { best }),
    )
}

/// Whether `|to − from| ≤ eps·budget·unit_move` in exact arithmetic.
fn is_within(from: f64, to: f64, [eps, budget, unit_move]: [f64; 3]) -> bool {
    let (low, high) = (from.min(to), from.max(to));
    let reach = eps * budget * unit_move;
    let is_precise = (eps * budget).is_normal() && reach.is_normal();
    if is_precise && (1.0 - (high - low) / reach).abs() > DOUBTFUL {
        return high - low < reach;
    }
    // `eps·budget` is exactly `size + remainder`, unless the remainder underflows. So a tiny product
    // and the distance are both multiplied by a power of two. A huge one is capped, which only lowers it.
    let zoom = if eps * budget < LEAST_EXACT_PRODUCT { 2_f64.powi(1000) } else { 1.0 };
    let (lesser, greater) = (zoom * eps.min(budget), eps.max(budget));
    let size = (lesser * greater).min(f64::MAX);
    let remainder = lesser.mul_add(greater, -size).min(size);
    let spare = [(size, unit_move), (remainder, unit_move), (low, zoom), (high, -zoom)];
    size >= LEAST_EXACT_PRODUCT && exact::dot(spare.into_iter()) >= 0.0
}
