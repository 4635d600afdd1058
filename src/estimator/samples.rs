//! The subsamples of increasing size on which multi-start optimisation compares its candidates.

use crate::data::{Precision, Rows, Sample, Targets};

/// The minimum size of the pilot sample: the smallest subsample, on which starting points are
/// found.
const MIN_PILOT_ROWS: usize = 1024;
/// The pilot sample aims for this many rows per column. With fewer, a linear model mostly fits
/// noise.
const PILOT_ROWS_PER_COLUMN: usize = 3;
/// Each subsample has this many times as many rows as the previous one.
const GROWTH: usize = 4;
/// A subsample may store this many values, or a quarter of the table's if that is more.
const MAX_COPIED_VALUES: usize = 16_000_000;

/// The training rows, and compact copies of subsamples of them.
pub(crate) struct Samples<'a> {
    pub all_rows: Sample<'a>,
    /// In order of increasing size. The list may be empty.
    pub subsamples: Vec<Sample<'a>>,
    sizes: Vec<usize>,
    precision: Precision,
    seed: u64,
}

impl<'a> Samples<'a> {
    /// Draws a subsample of each of the `sizes`, which must be increasing.
    pub fn draw(all_rows: Sample<'a>, sizes: &[usize], precision: Precision, seed: u64) -> Self {
        // Each subsample is drawn from the next larger one, which is faster to read than the table.
        let mut subsamples: Vec<Sample<'a>> = Vec::new();
        for &size in sizes.iter().rev() {
            subsamples
                .push(subsamples.last().unwrap_or(&all_rows).subsample(size, precision, seed));
        }
        subsamples.reverse();
        Self { all_rows, subsamples, sizes: sizes.to_vec(), precision, seed }
    }

    /// Draws subsamples of the same sizes again, with the sample weights of `targets`.
    ///
    /// A small table has a single subsample: a compact copy of every row with non-zero weight. That
    /// copy then also replaces `all_rows`.
    pub fn reweighted(&self, targets: Targets) -> Self {
        let is_copied_whole = self.sizes == [targets.n_rows()];
        let all_rows = Sample { targets, ..self.all_rows.clone() };
        let mut samples = Self::draw(all_rows, &self.sizes, self.precision, self.seed);
        if is_copied_whole {
            samples.all_rows = samples.pilot().clone();
        }
        samples
    }

    /// Returns the smallest sample, on which starting points are found and ranked.
    pub fn pilot(&self) -> &Sample<'a> {
        self.subsamples.first().unwrap_or(&self.all_rows)
    }
}

/// Returns the subsample sizes in increasing order, starting with the pilot sample. For a large
/// table they stay well below the number of rows, which bounds both the memory of the copies and
/// the work spent on candidates that are later dropped.
pub(crate) fn subsample_sizes(rows: &dyn Rows) -> Vec<usize> {
    let n_rows = rows.n_rows();
    let max_values = MAX_COPIED_VALUES.max(rows.n_entries() / 4);
    let max_rows = (max_values / rows.entries_per_row().max(1)).max(MIN_PILOT_ROWS);
    let pilot_size = (PILOT_ROWS_PER_COLUMN * rows.n_columns()).clamp(MIN_PILOT_ROWS, max_rows);
    // A table that is not much larger than the pilot sample is copied whole.
    if n_rows < 2 * pilot_size && n_rows <= max_rows {
        return vec![n_rows];
    }
    // The second subsample may be up to a third of the table, because the pilot sample alone ranks
    // candidates poorly. Later subsamples may be up to an eighth.
    let is_worthwhile = |&size: &usize| {
        let limit = if size == GROWTH * pilot_size { n_rows / 3 } else { n_rows / 8 };
        size <= limit.min(max_rows)
    };
    std::iter::successors(Some(pilot_size), |size| Some(GROWTH * size).filter(is_worthwhile))
        .collect()
}
