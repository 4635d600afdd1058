//! Under ℓ∞ each item makes its best move, whatever the others do.

use crate::threat::item::{Item, total_gain};

pub(super) fn best_moves(items: &[Item], size: f64) -> Vec<f64> {
    items.iter().map(|item| item.offer.within(size).size).collect()
}

/// Two sizes that lie within a share `tolerance` of each other, or are neighbouring floats. No
/// attack below the first gains `margin`, and but for rounding, one below the second does.
pub(super) fn least_size(items: &[Item], margin: f64, tolerance: f64) -> [f64; 2] {
    let is_enough_below =
        |size: f64| total_gain(items.iter().map(|item| item.offer.gain_below(size))) >= margin;
    if !is_enough_below(f64::INFINITY) {
        return [f64::INFINITY; 2];
    }
    // Floats that are not negative have the order of their bits.
    let (mut low, mut high) = (0.0_f64, f64::INFINITY);
    while low.next_up().max(low * (1.0 + tolerance)) < high {
        let middle = f64::from_bits(low.to_bits().midpoint(high.to_bits()));
        if is_enough_below(middle) { high = middle } else { low = middle }
    }
    [low, high]
}
