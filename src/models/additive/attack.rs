//! Finds the worst-case attack on one row of an additive model.
//!
//! Under ℓ∞ the columns are independent, so each column is moved to its worst reachable value. The
//! result is the worst of all points that the float type can represent. Under other ℓp norms the
//! columns share one budget, and the attack comes from the knapsack solver in `threat`.

use super::certificate::AdditiveCertifier;
use super::score::AdditiveTerm;
use crate::data::{Row, class_sign};
use crate::norm::Lp;
use crate::numeric::directed::product;
use crate::numeric::exact;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::{Attacker, Edit, ItemSource, ItemTarget, Level, SeparableMargin};

/// If a distance and its limit differ by more than this relative amount, comparing them in floating
/// point is safe. The tolerance is far above the rounding error of either number.
const FAST_PATH_TOLERANCE: f64 = 1e-12;
/// The rounding error of a product above this value does not underflow, so it can be stored exactly
/// in a float.
const MIN_EXACT_PRODUCT: f64 = 1e-280;

/// The edits (changes to one column each) within `eps` that most reduce the margin of a `row` of
/// true class `class`. They are sorted by column, and their new values are representable in `F`.
/// Under norms other than ℓ∞, the attack is valid but may not be the worst.
pub(crate) fn worst_case_edits<F: Float>(
    certifier: &AdditiveCertifier,
    class: usize,
    row: Row<'_>,
    eps: f64,
) -> Vec<Edit<f64>> {
    let AdditiveCertifier { attacker, scorer, knapsack, .. } = certifier;
    // The model as the knapsack solver sees it: one item for each column or one-hot group.
    let surface = certifier.attack_surface(class);
    let size = attacker.allowed_size(class, eps);
    if knapsack.lp != Lp::INFINITY {
        return surface.best_edits::<F>(row, size);
    }
    let edit_column = |column: usize, from: f64| {
        let term = scorer.term(column).filter(|_| !from.is_nan())?;
        let to = worst_case_value::<F>(term, attacker, class, from, eps);
        (to != from && attacker.column(column).group().is_none()).then_some(Edit {
            column,
            from,
            to,
        })
    };
    // Whether the budget covers a switch in a one-hot group. A `Level` is the group's column that
    // is 1, if there is one, and `increment` is the cost of a switch.
    let is_affordable = |level: Level| {
        level.and_then(|column| attacker.increment(column)).is_some_and(|cost| cost <= size)
    };
    let is_sparse = row.columns.is_some();
    let mut edits = Vec::new();
    for item in surface.items(row, product(eps, attacker.budget(class)).up()) {
        match item.target {
            ItemTarget::Switch { from, to } if is_affordable(from.or(to)) => {
                edits.extend(Edit::from_switch(from, to))
            }
            ItemTarget::Column { column, value } if is_sparse => {
                edits.extend(edit_column(column, value))
            }
            _ => {}
        }
    }
    // `surface.items` omits changes whose effect on the score rounds to 0 in the scorer's
    // fixed-point arithmetic. For a dense row it is cheap to try every column instead, which finds
    // those changes too.
    if !is_sparse {
        edits
            .extend(surface.columns().filter_map(|column| edit_column(column, row.values[column])));
    }
    sort_by_key(&mut edits, |edit| edit.column as f64);
    edits
}

/// The value reachable from `start` at which `term` scores worst for `class`. Ties go to the value
/// nearest to `start`.
fn worst_case_value<F: Float>(
    term: &AdditiveTerm,
    attacker: &Attacker,
    class: usize,
    start: f64,
    eps: f64,
) -> f64 {
    let constraints = attacker.column(term.column);

    let can_reach = |point: &f64| {
        let column_scale = constraints.unit_change(*point > start);
        let is_affordable = || match constraints.is_integer {
            true => {
                column_scale > 0.0
                    && constraints.integer_change_size(start, *point)
                        <= attacker.allowed_size(class, eps)
            }
            false => is_within_budget(start, *point, [eps, attacker.budgets[class], column_scale]),
        };
        constraints.is_in_range(*point) && point.is_finite() && is_affordable()
    };
    // The candidates are the nearest value past each threshold, going outwards from `start`.
    let (below, above) = term.thresholds.split_at(term.interval(start));
    let rising = above.iter().map(|&threshold| constraints.nearest_value_across(threshold, true));
    let falling = below
        .iter()
        .rev()
        .map(|&threshold| F::at_most(constraints.nearest_value_across(threshold, false)).widen());
    let points = rising.take_while(can_reach).chain(falling.take_while(can_reach));

    let margin_then_distance =
        |point: f64| (class_sign(class) * term.values[term.interval(point)], (point - start).abs());
    points.fold(start, |best, point| {
        if margin_then_distance(point) < margin_then_distance(best) { point } else { best }
    })
}

/// Whether `|to − from| ≤ eps·class_budget·column_scale` in exact arithmetic.
fn is_within_budget(from: f64, to: f64, [eps, class_budget, column_scale]: [f64; 3]) -> bool {
    let (low, high) = (from.min(to), from.max(to));
    let max_distance = eps * class_budget * column_scale;
    let is_precise = (eps * class_budget).is_normal() && max_distance.is_normal();
    if is_precise && (1.0 - (high - low) / max_distance).abs() > FAST_PATH_TOLERANCE {
        return high - low < max_distance;
    }
    // Exact comparison: `eps·class_budget` equals `size + remainder` exactly, unless the remainder
    // underflows. To avoid that, a tiny product and the distance are both multiplied by a power of
    // two. A product that overflows is capped, and one that is still too tiny gives `false`.
    // Neither case can allow a change that exceeds the budget.
    let rescale = if eps * class_budget < MIN_EXACT_PRODUCT { 2_f64.powi(1000) } else { 1.0 };
    let (smaller, larger) = (rescale * eps.min(class_budget), eps.max(class_budget));
    let size = (smaller * larger).min(f64::MAX);
    let remainder = smaller.mul_add(larger, -size).min(size);
    let slack_terms =
        [(size, column_scale), (remainder, column_scale), (low, rescale), (high, -rescale)];
    size >= MIN_EXACT_PRODUCT && exact::dot(slack_terms.into_iter()) >= 0.0
}
