//! The best intercept for a given direction, from one sort.

use crate::data::{NEGATIVE, POSITIVE, Targets};

/// An intercept must leave this share of each class robust. Otherwise most directions would tie as
/// the constant classifier, from which no descent leads anywhere.
const LEAST_ROBUST_SHARE: f64 = 0.05;

pub(super) struct Intercept {
    pub value: f64,
    /// The weight of the robust errors, or a penalty from 1 to 2 if too little of a class is
    /// robust. So such starts rank last, nearest miss first, and must differ more from each other.
    pub penalised_error: f64,
}

/// `margins` are those with an intercept of 0.
pub(super) fn best_intercept(margins: &[f64], targets: &Targets) -> Intercept {
    // As the intercept rises past a row's breakpoint, a positive row becomes robust or a negative
    // one stops being so.
    let breakpoint = |row: usize| -targets.signs().of(row) * margins[row];
    let mut order: Vec<SortKey> =
        (0..margins.len()).map(|row| SortKey::new(breakpoint(row), row)).collect();
    order.sort_unstable();

    let shares = &targets.class_shares;
    let mut robust = [shares[NEGATIVE], 0.0];
    let mut best = Intercept { value: 0.0, penalised_error: f64::INFINITY };
    for (key, next) in order.iter().zip(order.iter().skip(1)) {
        let row = key.row();
        robust[targets.class(row)] += targets.signs().of(row) * targets.weight(row);
        let least_share =
            (robust[NEGATIVE] / shares[NEGATIVE]).min(robust[POSITIVE] / shares[POSITIVE]);
        let error = match least_share >= LEAST_ROBUST_SHARE {
            true => 1.0 - robust[NEGATIVE] - robust[POSITIVE],
            false => 2.0 - least_share,
        };
        if error < best.penalised_error && !key.ties_with(next) {
            best = Intercept {
                value: 0.5 * breakpoint(row) + 0.5 * breakpoint(next.row()),
                penalised_error: error,
            };
        }
    }
    best
}

/// A value as an `f32` in the high half of an integer, and its row in the low half. Integers sort
/// several times faster than pairs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey(u64);

impl SortKey {
    fn new(value: f64, row: usize) -> Self {
        // Adding 0 turns −0 into 0.
        let value = value as f32 + 0.0;
        let ordered = if value < 0.0 { !value.to_bits() } else { value.to_bits() | 1 << 31 };
        Self(u64::from(ordered) << 32 | row as u64)
    }

    fn row(&self) -> usize {
        self.0 as u32 as usize
    }

    fn ties_with(&self, other: &Self) -> bool {
        self.0 >> 32 == other.0 >> 32
    }
}
