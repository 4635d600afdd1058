//! The growing samples of the rows on which a search runs.

use crate::data::{Precision, Rows, Sample, Targets};

/// The pilot sample, on which starts are found, has at least this many rows.
const FEWEST_PILOT_ROWS: usize = 1024;
/// With fewer rows than this for each column, a hyperplane mostly fits noise.
const PILOT_ROWS_PER_COLUMN: usize = 3;
/// Each sample has this many times the rows of the one before.
const GROWTH: usize = 4;
/// A sample holds no more entries than this, or than a quarter of the table if that is more.
const MAX_COPIED_ENTRIES: usize = 16_000_000;

/// The training rows, and compact copies of more and more of them.
pub(crate) struct Samples<'a> {
    pub all_rows: Sample<'a>,
    /// There may be none.
    pub subsamples: Vec<Sample<'a>>,
    sizes: Vec<usize>,
    precision: Precision,
    seed: u64,
}

impl<'a> Samples<'a> {
    pub fn draw(all_rows: Sample<'a>, sizes: &[usize], precision: Precision, seed: u64) -> Self {
        // Each is drawn from the next larger one, which is quicker to read than the table.
        let mut subsamples: Vec<Sample<'a>> = Vec::new();
        for &size in sizes.iter().rev() {
            subsamples
                .push(subsamples.last().unwrap_or(&all_rows).subsample(size, precision, seed));
        }
        subsamples.reverse();
        Self { all_rows, subsamples, sizes: sizes.to_vec(), precision, seed }
    }

    /// The same for other `targets`. If a copy holds every row with weight, it stands for the table.
    pub fn reweighted(&self, targets: Targets) -> Self {
        let is_copied_whole = self.sizes == [targets.n_rows()];
        let all_rows = Sample { targets, ..self.all_rows.clone() };
        let mut samples = Self::draw(all_rows, &self.sizes, self.precision, self.seed);
        if is_copied_whole {
            samples.all_rows = samples.pilot().clone();
        }
        samples
    }

    /// The smallest sample, on which starts are found and ranked.
    pub fn pilot(&self) -> &Sample<'a> {
        self.subsamples.first().unwrap_or(&self.all_rows)
    }
}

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
