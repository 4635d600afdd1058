//! Each row's prediction, with the radius within which it cannot change.

use super::scores::{Hyperplane, predicted_class};
use crate::classifier::Verdict;
use crate::data::Rows;
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::{Attacker, BestResponse};

/// With ranges, the most visits to columns that sparse rows do not store.
const MAX_VISITS: u64 = 10_000_000_000;

/// Maps each row's index and verdict by `keep`. Radii are rounded down to `F`.
pub(super) fn certify<F: Float, T: Send>(
    plane: &Hyperplane,
    attacker: &Attacker,
    rows: &dyn Rows,
    keep: impl Fn(usize, Verdict) -> T + Sync + Send,
) -> Result<Vec<T>> {
    let responses = BestResponse::of_both_classes(attacker, &plane.weights)?;
    let visited = responses.iter().map(BestResponse::columns_visited).fold(0, usize::max);
    let unstored = visited.saturating_sub(rows.entries_per_row());
    check::limit("empty cells to certify within ranges", &[rows.n_rows(), unstored], MAX_VISITS)?;
    attacker.check_ranges(rows)?;
    plane.map_scores(rows, |row, score, buffer| {
        let class = predicted_class(score);
        let response = &responses[usize::from(class)];
        // The score's sign is exact, however small it is.
        if response.is_powerless() && score.value != 0.0 {
            return keep(row, Verdict { class, radius: f64::INFINITY });
        }
        let least_margin = (score.value.abs() - score.error).next_down();
        let radius = response.radius(least_margin, || rows.row(row, buffer));
        keep(row, Verdict { class, radius: F::at_most(radius).widen() })
    })
}
