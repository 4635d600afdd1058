//! Each row's prediction, with the radius within which it cannot change.

use super::scores::Hyperplane;
use crate::data::Rows;
use crate::error::{Result, check};
use crate::threat::{Attacker, BestResponse};

/// With ranges, the most visits to columns that sparse rows do not store.
const MAX_VISITS: u64 = 10_000_000_000;

/// A certified radius, with the predicted class in its sign bit.
#[derive(Clone, Copy)]
pub(crate) struct Verdict(f64);

impl Verdict {
    pub fn radius(self) -> f64 {
        self.0.abs()
    }

    pub fn is_right(self, positive: bool) -> bool {
        self.0.is_sign_positive() == positive
    }

    /// Whether the row is a robust error at `eps`. One whose radius is exactly `eps` is.
    pub fn fails_at(self, positive: bool, eps: f64) -> bool {
        self.holds_until(positive) <= eps
    }

    /// The row is robust at every ε below this.
    pub fn holds_until(self, positive: bool) -> f64 {
        if self.is_right(positive) { self.radius() } else { 0.0 }
    }
}

/// `round_down` brings a radius to the model's float type.
pub(super) fn certify(
    plane: &Hyperplane,
    attacker: &Attacker,
    rows: &dyn Rows,
    round_down: impl Fn(f64) -> f64 + Sync + Send,
) -> Result<Vec<Verdict>> {
    let responses = BestResponse::of_both_classes(attacker, &plane.weights)?;
    let visited = responses[0].columns_visited().max(responses[1].columns_visited());
    let unstored = visited.saturating_sub(rows.entries_per_row());
    check::limit("empty cells to certify within ranges", &[rows.n_rows(), unstored], MAX_VISITS)?;
    attacker.check_ranges(rows)?;
    plane.map(rows, |row, score, buffer| {
        let (positive, margin) =
            (score.value >= 0.0, (score.value.abs() - score.error).next_down());
        let radius =
            round_down(responses[usize::from(positive)].radius(margin, || rows.row(row, buffer)));
        Verdict(radius.copysign(crate::data::class_sign(positive)))
    })
}
