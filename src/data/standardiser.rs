//! A centre and a scale for each column, which free the solver from the data's units.

use super::rows::{Gather, Precision, Rows};
use super::sampling::draw_rows;
use super::targets::Targets;
use crate::numeric::order::median;
use crate::numeric::parallel;

/// About this many values of each column settle its medians.
const VALUES_PER_COLUMN: usize = 96;
/// Scales stay where their reciprocals are finite.
const LEAST_SCALE: f64 = 1e-300;
const GREATEST_SCALE: f64 = 1e300;
/// The least frequency of a common column, and the greatest of a rare one.
const COMMON: f32 = 0.02;
const RARE: f32 = 0.06;
/// The least frequency of a continuous column.
const CONTINUOUS: f32 = 0.75;
/// The columns that a thread summarises at a time.
const COLUMNS_PER_JOB: usize = 256;

/// Standard coordinates, `z = (x − centre) / scale`. Both are medians, so outliers move neither.
#[derive(Clone)]
pub(crate) struct Standardiser {
    pub centre: Vec<f64>,
    /// The median distance from the centre among the values that are off it, so that an indicator
    /// column has scale 1 however rare it is.
    pub scale: Vec<f64>,
    /// About the share of rows that are off the centre. It is 0 only for a constant column.
    frequency: Vec<f32>,
}

/// What some rows show of one column.
struct Summary {
    centre: f64,
    /// `None` if they all have the same value.
    scale: Option<f64>,
    frequency: f32,
}

impl Standardiser {
    /// Centring needs an intercept to undo it, so without one the centre is 0.
    pub fn new(rows: &dyn Rows, targets: &Targets, centred: bool) -> Self {
        let n_columns = rows.n_columns();
        let density = rows.entries().max(1) as f64 / (rows.n_rows() as f64 * n_columns as f64);
        let drawn = draw_rows(targets, (VALUES_PER_COLUMN as f64 / density) as usize, 0).rows;
        let mut summaries = summarise_columns(rows, &drawn, centred);

        let mut scales: Vec<f64> = summaries.iter().filter_map(|summary| summary.scale).collect();
        let typical = median(&mut scales).unwrap_or(1.0).clamp(LEAST_SCALE, GREATEST_SCALE);
        if drawn.len() < rows.n_rows() {
            complete_from_all_rows(rows, targets, &mut summaries, typical);
        }
        // A constant column takes the others' scale.
        let scale =
            |summary: &Summary| summary.scale.unwrap_or(typical).clamp(LEAST_SCALE, GREATEST_SCALE);
        Self {
            centre: summaries.iter().map(|summary| summary.centre).collect(),
            scale: summaries.iter().map(scale).collect(),
            frequency: summaries.iter().map(|summary| summary.frequency).collect(),
        }
    }

    /// The coordinates that the table has already.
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

    /// Whether any sample of the search has a fair number of the column's values.
    pub fn is_common(&self, column: usize) -> bool {
        self.frequency[column] >= COMMON
    }

    /// Whether no one value fills much of the column.
    pub fn is_continuous(&self, column: usize) -> bool {
        self.frequency[column] >= CONTINUOUS
    }

    /// About the share of all values that are off their centres.
    pub fn mean_frequency(&self) -> f64 {
        self.frequency.iter().map(|&share| f64::from(share)).sum::<f64>()
            / self.frequency.len() as f64
    }

    pub fn has_rare_columns(&self) -> bool {
        (0..self.frequency.len()).any(|column| self.is_rare(column))
    }

    /// Whether nearly all rows have the same value, but not all. The frequency is rough, so a
    /// column may count as both common and rare.
    pub fn is_rare(&self, column: usize) -> bool {
        self.frequency[column] > 0.0 && self.frequency[column] < RARE
    }
}

fn summarise_columns(rows: &dyn Rows, drawn: &[usize], centred: bool) -> Vec<Summary> {
    let (starts, mut values) = transpose(rows, drawn);
    let work = 4 * values.len();
    let mut rest = values.as_mut_slice();
    let mut columns: Vec<&mut [f64]> = starts
        .windows(2)
        .map(|ends| rest.split_off_mut(..ends[1] - ends[0]).unwrap_or_default())
        .collect();
    let jobs = parallel::map(columns.chunks_mut(COLUMNS_PER_JOB), work, |columns| {
        columns.iter().map(|column| summarise(column, drawn.len(), centred)).collect::<Vec<_>>()
    });
    jobs.into_iter().flatten().collect()
}

/// A column that looks constant in a sample may be a rare flag, in any unit. Only all rows can
/// tell.
fn complete_from_all_rows(
    rows: &dyn Rows,
    targets: &Targets,
    summaries: &mut [Summary],
    typical: f64,
) {
    let unseen: Vec<usize> =
        (0..summaries.len()).filter(|&column| summaries[column].scale.is_none()).collect();
    if unseen.is_empty() {
        return;
    }
    let request = Gather {
        rows: &[],
        columns: &unseen,
        shift: unseen.iter().map(|&column| summaries[column].centre).collect(),
        factor: vec![typical.recip(); unseen.len()],
        adjust: None,
        precision: Precision::Double,
    };
    for (&column, entries) in unseen.iter().zip(rows.non_zero_entries(&request)) {
        let weighted = entries.into_iter().filter(|&(row, _)| targets.weight(row) > 0.0);
        let mut distances: Vec<f64> = weighted.map(|(_, z)| typical * z.abs()).collect();
        summaries[column].scale = median(&mut distances);
        summaries[column].frequency = distances.len() as f32 / rows.n_rows() as f32;
    }
}

/// The non-zero values of the `drawn`, column by column, and where each column starts.
fn transpose(rows: &dyn Rows, drawn: &[usize]) -> (Vec<usize>, Vec<f64>) {
    let mut buffer = Vec::new();
    let mut for_each = |visit: &mut dyn FnMut(usize, f64)| {
        for &row in drawn {
            rows.row(row, &mut buffer)
                .entries()
                .filter(|&(_, value)| value != 0.0)
                .for_each(|(column, value)| visit(column, value));
        }
    };
    let mut starts = vec![0; rows.n_columns() + 1];
    for_each(&mut |column, _| starts[column] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    let mut values = vec![0.0; total];
    for_each(&mut |column, value| {
        starts[column] -= 1;
        values[starts[column]] = value;
    });
    (starts, values)
}

/// The summary of a column of `length` values, given those that are not zero.
fn summarise(non_zeros: &[f64], length: usize, centred: bool) -> Summary {
    let zeros = length - non_zeros.len();
    let mut column = non_zeros.to_vec();
    let mut centre = 0.0;
    if centred && 2 * zeros < length {
        column.resize(length, 0.0);
        centre = median(&mut column).unwrap_or(0.0);
    }
    column.retain(|&value| value != centre);
    column.iter_mut().for_each(|value| *value = (*value - centre).abs());
    Summary { centre, frequency: column.len() as f32 / length as f32, scale: median(&mut column) }
}
