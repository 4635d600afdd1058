//! The worst attack. Under ℓ∞ it is the worst of all points that the float type holds.

use super::certificate::Certifier;
use super::score::Term;
use crate::data::{Row, class_sign};
use crate::norm::Lp;
use crate::numeric::directed::product;
use crate::numeric::exact;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::{Attacker, Edit, Exposure, Level, Offers, Site};

/// Far above the rounding error of a product of three floats, or of a difference.
const DOUBTFUL: f64 = 1e-12;
/// The rounding error of a product above this is itself a float.
const LEAST_EXACT_PRODUCT: f64 = 1e-280;

pub(crate) fn worst_edits<F: Float>(
    certifier: &Certifier,
    class: usize,
    row: Row<'_>,
    eps: f64,
) -> Vec<Edit<f64>> {
    let (Certifier { attacker, scorer, knapsack, .. }, steps) =
        (certifier, certifier.exposed(class));
    let size = attacker.allowed_size(class, eps);
    if knapsack.lp != Lp::INFINITY {
        return steps.best_edits::<F>(row, size);
    }
    let move_column = |column: usize, from: f64| {
        let term = scorer.term(column).filter(|_| !from.is_nan())?;
        let to = worst_value::<F>(term, attacker, class, from, eps);
        (to != from && attacker.column(column).group().is_none()).then_some(Edit {
            column,
            from,
            to,
        })
    };
    let is_affordable = |level: Level| {
        level.and_then(|column| attacker.increment(column)).is_some_and(|cost| cost <= size)
    };
    let mut edits = Vec::new();
    for item in steps.items(row, product(eps, attacker.budget(class)).up()) {
        match item.site {
            Site::Switch { from, to } if is_affordable(from.or(to)) => {
                edits.extend(Edit::of_switch(from, to))
            }
            Site::Column { column, value } if row.columns.is_some() => {
                edits.extend(move_column(column, value))
            }
            _ => {}
        }
    }
    // A dense row can afford a look at every term, and so at gains too small for fixed point.
    if row.columns.is_none() {
        edits.extend(steps.columns().filter_map(|column| move_column(column, row.values[column])));
    }
    sort_by_key(&mut edits, |edit| edit.column as f64);
    edits
}

/// The point nearest to `start` among those within reach that score worst for `class`.
fn worst_value<F: Float>(
    term: &Term,
    attacker: &Attacker,
    class: usize,
    start: f64,
    eps: f64,
) -> f64 {
    let rules = attacker.column(term.column);

    let can_reach = |point: &f64| {
        let unit_move = rules.unit_move(*point > start);
        let is_affordable = || match rules.is_whole {
            true => {
                unit_move > 0.0
                    && rules.size_of_increments(start, *point) <= attacker.allowed_size(class, eps)
            }
            false => is_within(start, *point, [eps, attacker.budgets[class], unit_move]),
        };
        rules.admits(*point) && point.is_finite() && is_affordable()
    };
    // The first float of each cell on the way out.
    let (below, above) = term.thresholds.split_at(term.cell(start));
    let rising = above.iter().map(|&threshold| rules.beyond(threshold, true));
    let falling =
        below.iter().rev().map(|&threshold| F::at_most(rules.beyond(threshold, false)).widen());
    let points = rising.take_while(can_reach).chain(falling.take_while(can_reach));

    let rank =
        |point: f64| (class_sign(class) * term.values[term.cell(point)], (point - start).abs());
    points.fold(start, |best, point| if rank(point) < rank(best) { point } else { best })
}

/// Whether `|to − from| ≤ eps·budget·unit_move` in exact arithmetic.
fn is_within(from: f64, to: f64, [eps, budget, unit_move]: [f64; 3]) -> bool {
    let (low, high) = (from.min(to), from.max(to));
    let reach = eps * budget * unit_move;
    let is_precise = (eps * budget).is_normal() && reach.is_normal();
    if is_precise && (1.0 - (high - low) / reach).abs() > DOUBTFUL {
        return high - low < reach;
    }
    // `eps·budget` is exactly `size + remainder`, unless the remainder underflows. So a tiny
    // product and the distance are both multiplied by a power of two. A huge one is capped, which
    // only lowers it.
    let zoom = if eps * budget < LEAST_EXACT_PRODUCT { 2_f64.powi(1000) } else { 1.0 };
    let (lesser, greater) = (zoom * eps.min(budget), eps.max(budget));
    let size = (lesser * greater).min(f64::MAX);
    let remainder = lesser.mul_add(greater, -size).min(size);
    let spare = [(size, unit_move), (remainder, unit_move), (low, zoom), (high, -zoom)];
    size >= LEAST_EXACT_PRODUCT && exact::dot(spare.into_iter()) >= 0.0
}
