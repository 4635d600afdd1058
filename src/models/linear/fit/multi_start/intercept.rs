//! Finds the intercept that minimises the robust error of fixed weights, by sorting the rows and
//! scanning all thresholds. Multi-start optimisation uses it to rank candidate directions.

use crate::data::{POSITIVE, Targets};

pub(super) struct BestIntercept {
    pub value: f64,
    /// The robust error with this intercept, as a weighted fraction of the rows.
    pub error: f64,
}

/// Returns the best intercept, given each row's margin under attack with an intercept of 0.
pub(super) fn best_intercept(margins: &[f64], targets: &Targets) -> BestIntercept {
    // As the intercept rises past a row's breakpoint, a positive row becomes robust, or a negative
    // row stops being robust.
    let breakpoint = |row: usize| -targets.signs().get(row) * margins[row];
    let mut order: Vec<SortKey> =
        (0..margins.len()).map(|row| SortKey::new(breakpoint(row), row)).collect();
    order.sort_unstable();

    // Below every breakpoint, all positive rows are errors and all negative rows are robust.
    let mut error = targets.class_fractions[POSITIVE];
    let mut best = BestIntercept { value: 0.0, error: 1.0 };
    for (key, next) in order.iter().zip(order.iter().skip(1)) {
        let row = key.row();
        error -= targets.signs().get(row) * targets.weight(row);
        if error < best.error && !key.ties_with(next) {
            best = BestIntercept {
                value: 0.5 * breakpoint(row) + 0.5 * breakpoint(next.row()),
                error: error.max(0.0),
            };
        }
    }
    best
}

/// A `(value, row)` pair packed into an integer: an order-preserving encoding of the value as `f32`
/// in the high half, and the row in the low half. Integers sort several times faster than pairs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey(u64);

impl SortKey {
    fn new(value: f64, row: usize) -> Self {
        // Adding 0 turns −0 into 0.
        let value = value as f32 + 0.0;
        // Negative floats sort in the reverse order of their bits, so their bits are flipped.
        // Setting the top bit of the others puts them above every negative float.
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
