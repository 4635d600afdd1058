//! Robust standardisation of columns, which makes the solvers independent of the data's units.
//!
//! It resembles scaling by the median and the median absolute deviation (MAD). The differences are
//! that values equal to the median are left out of the MAD, and that both statistics are estimated
//! from a subsample.

use super::rows::{GatherRequest, Precision, Rows};
use super::sampling::draw_rows;
use super::targets::Targets;
use crate::numeric::order::median;
use crate::numeric::parallel;

/// The subsample is sized to hold about this many stored values per column.
const VALUES_PER_COLUMN: usize = 96;
/// Scales are clamped to `MIN_SCALE..=MAX_SCALE`, so that they and their reciprocals are finite.
const MIN_SCALE: f64 = 1e-300;
const MAX_SCALE: f64 = 1e300;
/// A column's *frequency* is the fraction of its values that differ from its centre. The column is
/// *common* if its frequency is at least this.
const MIN_COMMON_FREQUENCY: f32 = 0.02;
/// A non-constant column is *rare* if its frequency is below this. Frequencies are only estimates,
/// so a borderline column deliberately counts as both common and rare.
const MAX_RARE_FREQUENCY: f32 = 0.06;
/// A column is treated as *continuous* if its frequency is at least this.
const MIN_CONTINUOUS_FREQUENCY: f32 = 0.75;
/// The number of columns that a thread processes at a time.
const COLUMNS_PER_JOB: usize = 256;

/// The standardisation `z = (x − centre) / scale`, with one centre and one scale per column. Both
/// are medians, so they are robust to outliers.
#[derive(Clone)]
pub(crate) struct Standardiser {
    /// The median of each column, or 0 if centring is off.
    pub centre: Vec<f64>,
    /// The median of `|x − centre|` over the values that differ from the centre. An indicator
    /// column therefore has scale 1, however rarely it is set.
    pub scale: Vec<f64>,
    /// The estimated fraction of each column's values that differ from its centre. It is 0 only for
    /// a constant column.
    frequency: Vec<f32>,
}

/// The [`Standardiser`] statistics of one column, as estimated from a set of rows.
struct ColumnEstimates {
    centre: f64,
    /// `None` if every value in those rows equals the centre.
    scale: Option<f64>,
    frequency: f32,
}

impl Standardiser {
    /// Estimates the centres and scales of `rows`. If `centred` is false, every centre is 0, as a
    /// model without an intercept requires.
    pub fn new(rows: &dyn Rows, targets: &Targets, centred: bool) -> Self {
        let n_columns = rows.n_columns();
        let density = rows.n_entries().max(1) as f64 / (rows.n_rows() as f64 * n_columns as f64);
        let sampled_rows =
            draw_rows(targets, (VALUES_PER_COLUMN as f64 / density) as usize, 0).rows;
        let mut estimates = estimate_columns(rows, &sampled_rows, centred);

        let mut scales: Vec<f64> = estimates.iter().filter_map(|estimate| estimate.scale).collect();
        let median_scale = median(&mut scales).unwrap_or(1.0).clamp(MIN_SCALE, MAX_SCALE);
        if sampled_rows.len() < rows.n_rows() {
            recheck_constant_columns(rows, targets, &mut estimates, median_scale);
        }
        // A constant column gets the median scale of the other columns.
        let scale = |estimate: &ColumnEstimates| {
            estimate.scale.unwrap_or(median_scale).clamp(MIN_SCALE, MAX_SCALE)
        };
        Self {
            centre: estimates.iter().map(|estimate| estimate.centre).collect(),
            scale: estimates.iter().map(scale).collect(),
            frequency: estimates.iter().map(|estimate| estimate.frequency).collect(),
        }
    }

    /// The standardiser that leaves every value unchanged.
    pub fn identity(n_columns: usize) -> Self {
        Self {
            centre: vec![0.0; n_columns],
            scale: vec![1.0; n_columns],
            frequency: vec![1.0; n_columns],
        }
    }

    pub fn is_constant(&self, column: usize) -> bool {
        self.frequency[column] == 0.0
    }

    /// Whether the column differs from its centre often enough that a small subsample of the rows
    /// still contains a fair number of such values.
    pub fn is_common(&self, column: usize) -> bool {
        self.frequency[column] >= MIN_COMMON_FREQUENCY
    }

    /// Whether most of the column's values differ from its centre, as is the case for a continuous
    /// feature.
    pub fn is_continuous(&self, column: usize) -> bool {
        self.frequency[column] >= MIN_CONTINUOUS_FREQUENCY
    }

    /// The estimated fraction of all values in the table that differ from their column's centre.
    pub fn off_centre_fraction(&self) -> f64 {
        self.frequency.iter().map(|&frequency| f64::from(frequency)).sum::<f64>()
            / self.frequency.len() as f64
    }

    pub fn has_rare_columns(&self) -> bool {
        (0..self.frequency.len()).any(|column| self.is_rare(column))
    }

    /// Whether the column is nearly constant, but not exactly.
    pub fn is_rare(&self, column: usize) -> bool {
        self.frequency[column] > 0.0 && self.frequency[column] < MAX_RARE_FREQUENCY
    }
}

/// Estimates the statistics of every column from the `sampled_rows`.
fn estimate_columns(
    rows: &dyn Rows,
    sampled_rows: &[usize],
    centred: bool,
) -> Vec<ColumnEstimates> {
    let (starts, mut values) = transpose(rows, sampled_rows);
    let work = 4 * values.len();
    let mut rest = values.as_mut_slice();
    let mut columns: Vec<&mut [f64]> = starts
        .windows(2)
        .map(|ends| rest.split_off_mut(..ends[1] - ends[0]).unwrap_or_default())
        .collect();
    let chunk_estimates = parallel::map(columns.chunks_mut(COLUMNS_PER_JOB), work, |columns| {
        columns
            .iter()
            .map(|column| estimate_column(column, sampled_rows.len(), centred))
            .collect::<Vec<_>>()
    });
    chunk_estimates.into_iter().flatten().collect()
}

/// Re-estimates, from all rows, the scale and frequency of each column that was constant in the
/// subsample. Such a column may be a rare indicator with an unknown scale.
fn recheck_constant_columns(
    rows: &dyn Rows,
    targets: &Targets,
    estimates: &mut [ColumnEstimates],
    median_scale: f64,
) {
    let constant_columns: Vec<usize> =
        (0..estimates.len()).filter(|&column| estimates[column].scale.is_none()).collect();
    if constant_columns.is_empty() {
        return;
    }
    let request = GatherRequest {
        rows: &[], // Ignored: `non_zero_entries` reads all rows.
        columns: &constant_columns,
        shift: constant_columns.iter().map(|&column| estimates[column].centre).collect(),
        factor: vec![median_scale.recip(); constant_columns.len()],
        adjust: None,
        precision: Precision::Double,
    };
    for (&column, entries) in constant_columns.iter().zip(rows.non_zero_entries(&request)) {
        let entries = entries.into_iter().filter(|&(row, _)| targets.weight(row) > 0.0);
        // Multiplying by `median_scale` restores the column's own units.
        let mut distances: Vec<f64> = entries.map(|(_, z)| median_scale * z.abs()).collect();
        estimates[column].scale = median(&mut distances);
        estimates[column].frequency = distances.len() as f32 / rows.n_rows() as f32;
    }
}

/// Collects the non-zero values of the `sampled_rows` by column. Returns `(starts, values)`, where
/// column `j` is `values[starts[j]..starts[j + 1]]`.
fn transpose(rows: &dyn Rows, sampled_rows: &[usize]) -> (Vec<usize>, Vec<f64>) {
    let mut buffer = Vec::new();
    let mut for_each_non_zero = |visit: &mut dyn FnMut(usize, f64)| {
        for &row in sampled_rows {
            rows.row(row, &mut buffer)
                .entries()
                .filter(|&(_, value)| value != 0.0)
                .for_each(|(column, value)| visit(column, value));
        }
    };
    // A counting sort. `starts[j]` holds first the count of column `j`, then the index of its end,
    // and finally, once the column has been filled backwards, the index of its start.
    let mut starts = vec![0; rows.n_columns() + 1];
    for_each_non_zero(&mut |column, _| starts[column] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    let mut values = vec![0.0; total];
    for_each_non_zero(&mut |column, value| {
        starts[column] -= 1;
        values[starts[column]] = value;
    });
    (starts, values)
}

/// Estimates the statistics of a column that has `length` values, given its non-zero values.
fn estimate_column(non_zeros: &[f64], length: usize, centred: bool) -> ColumnEstimates {
    let n_zeros = length - non_zeros.len();
    let mut column = non_zeros.to_vec();
    let mut centre = 0.0;
    // If at least half of the values are zero, 0 is already a median.
    if centred && 2 * n_zeros < length {
        column.resize(length, 0.0);
        centre = median(&mut column).unwrap_or(0.0);
    }
    // Turn `column` into the non-zero absolute deviations from the centre.
    column.retain(|&value| value != centre);
    column.iter_mut().for_each(|value| *value = (*value - centre).abs());
    ColumnEstimates {
        centre,
        frequency: column.len() as f32 / length as f32,
        scale: median(&mut column),
    }
}
