//! How many rows a search looks at.

use crate::data::Rows;

/// The pilot sample, on which starts are found, has at least this many rows.
const FEWEST_PILOT_ROWS: usize = 1024;
/// With fewer rows than this for each column, a hyperplane mostly fits noise.
const PILOT_ROWS_PER_COLUMN: usize = 3;
/// Each sample has this many times the rows of the one before.
const GROWTH: usize = 4;
/// A sample holds no more entries than this, or than a quarter of the table if that is more.
const MAX_COPIED_ENTRIES: usize = 16_000_000;

/// The rising sizes of the search's samples, from the pilot's. They stay well short of a large
/// table, which bounds both the copies' memory and the work spent on losing starts.
pub(crate) fn subsample_sizes(rows: &dyn Rows) -> Vec<usize> {
    let n_rows = rows.n_rows();
    let max_entries = MAX_COPIED_ENTRIES.max(rows.entries() / 4);
    let affordable = (max_entries / rows.entries_per_row().max(1)).max(FEWEST_PILOT_ROWS);
    let pilot = (PILOT_ROWS_PER_COLUMN * rows.n_columns()).clamp(FEWEST_PILOT_ROWS, affordable);
    if n_rows < 2 * pilot && n_rows <= affordable {
        return vec![n_rows];
    }
    // The second sample may be a third of the table, because the pilot alone is a poor judge.
    // Later ones may be an eighth.
    let is_worthwhile = |&size: &usize| {
        let most = if size == GROWTH * pilot { n_rows / 3 } else { n_rows / 8 };
        size <= most.min(affordable)
    };
    std::iter::successors(Some(pilot), |size| Some(GROWTH * size).filter(is_worthwhile)).collect()
}
