//! Each row's prediction, with the radius within which it cannot change.

use super::scores::{Hyperplane, predicted_class};
use crate::classifier::Verdict;
use crate::data::Rows;
use crate::error::{Result, check};
use crate::threat::{Attacker, BestResponse};

/// With ranges, the most visits to columns that sparse rows do not store.
const MAX_VISITS: u64 = 10_000_000_000;

/// `round_down` brings a radius to the model's float type.
pub(super) fn certify(
    plane: &Hyperplane,
    attacker: &Attacker,
    rows: &dyn Rows,
    round_down: impl Fn(f64) -> f64 + Sync + Send,
) -> Result<Vec<Verdict>> {
    let responses = BestResponse::of_both_classes(attacker, &plane.weights)?;
    let visited = responses.iter().map(BestResponse::columns_visited).fold(0, usize::max);
    let unstored = visited.saturating_sub(rows.entries_per_row());
    check::limit("empty cells to certify within ranges", &[rows.n_rows(), unstored], MAX_VISITS)?;
    attacker.check_ranges(rows)?;
    plane.map_scores(rows, |row, score, buffer| {
        let class = predicted_class(score);
        let response = &responses[usize::from(class)];
        // The score's sign is exact, however small it is.
        if score.value != 0.0 && response.is_powerless() {
            return Verdict { class, radius: f64::INFINITY };
        }
        let least_margin = (score.value.abs() - score.error).next_down();
        let radius = response.radius(least_margin, || rows.row(row, buffer));
        Verdict { class, radius: round_down(radius) }
    })
}
