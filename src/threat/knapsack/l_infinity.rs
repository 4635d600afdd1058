//! Exact solver for ℓ∞ attacks. Every item (column or one-hot group) may use the full budget, so
//! each makes its best change independently. The *gain* of an attack is its reduction of the
//! margin.

use crate::threat::item::{Item, total_gain};

/// The size of the change to each item in the attack with the largest gain within `size`.
pub(super) fn best_sizes(items: &[Item], size: f64) -> Vec<f64> {
    items.iter().map(|item| item.options.best_within(size).size).collect()
}

/// Brackets the minimum ℓ∞ size of an attack whose gain is at least `margin`, by bisection.
///
/// Returns `[low, high]`, which are within a relative `tolerance` of each other or are adjacent
/// floats. No attack smaller than `low` gains enough and, up to rounding, some attack smaller than
/// `high` does. Both are infinite if no attack gains enough.
pub(super) fn min_attack_size(items: &[Item], margin: f64, tolerance: f64) -> [f64; 2] {
    let smaller_attack_suffices =
        |size: f64| total_gain(items.iter().map(|item| item.options.gain_below(size))) >= margin;
    if !smaller_attack_suffices(f64::INFINITY) {
        return [f64::INFINITY; 2];
    }
    // Non-negative floats are ordered like their bit patterns, so bisect on the bits.
    let (mut low, mut high) = (0.0_f64, f64::INFINITY);
    while low.next_up().max(low * (1.0 + tolerance)) < high {
        let middle = f64::from_bits(low.to_bits().midpoint(high.to_bits()));
        if smaller_attack_suffices(middle) { high = middle } else { low = middle }
    }
    [low, high]
}
