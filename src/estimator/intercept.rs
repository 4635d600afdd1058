//! The best intercept for a given direction, from one sort.

use crate::data::Targets;

/// An intercept must leave this share of each class robust. Otherwise most directions would tie as
/// the constant classifier, from which no descent leads anywhere.
const IN_PLAY: f64 = 0.05;

/// The shift of the intercept with the fewest robust errors, and their weight. If no shift keeps
/// both classes in play, the one that comes nearest, with an error above 1.
pub(super) fn best_shift(margins: &[f64], targets: &Targets) -> (f64, f64) {
    // As the shift rises past its crossing, a positive row becomes robust or a negative one stops
    // being so.
    let crossing = |row: usize| if targets.positive[row] { -margins[row] } else { margins[row] };
    let mut order: Vec<u64> = (0..margins.len())
        .map(|row| u64::from(ordered_bits(crossing(row) as f32)) << 32 | row as u64)
        .collect();
    order.sort_unstable();

    let (mut robust, mut best) = ([targets.shares[0], 0.0], (0.0, f64::INFINITY));
    for pair in order.windows(2) {
        let [row, next] = [pair[0], pair[1]].map(|key| key as u32 as usize);
        let positive = targets.positive[row];
        robust[usize::from(positive)] += crate::data::class_sign(positive) * targets.weight(row);
        let in_play = (robust[0] / targets.shares[0]).min(robust[1] / targets.shares[1]);
        let error = if in_play >= IN_PLAY { 1.0 - robust[0] - robust[1] } else { 2.0 - in_play };
        if error < best.1 && pair[0] >> 32 != pair[1] >> 32 {
            best = (0.5 * crossing(row) + 0.5 * crossing(next), error);
        }
    }
    best
}

/// An integer that sorts as `value` does.
fn ordered_bits(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    if value < 0.0 { !bits } else { bits | 1 << 31 }
}
