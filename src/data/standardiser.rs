//! A centre and a scale for each column, which free the solver from the data's units.

use super::rows::Rows;
use super::sampling::draw_rows;
use super::targets::Targets;
use crate::numeric::parallel;
use crate::numeric::vector::median;

/// About this many values of each column settle its medians.
const VALUES_PER_COLUMN: usize = 96;
/// Scales stay where their reciprocals are finite.
const LEAST_SCALE: f64 = 1e-300;
const GREATEST_SCALE: f64 = 1e300;
/// The columns that a thread summarises at a time.
const COLUMNS_PER_JOB: usize = 256;

/// Standard coordinates, `z = (x − centre) / scale`. Both are medians, so outliers move neither.
pub(crate) struct Standardiser {
    pub centre: Vec<f64>,
    /// The median distance from the centre among the values that are off it, so that an indicator
    /// column has scale 1 however rare it is.
    pub scale: Vec<f64>,
}

impl Standardiser {
    /// Centring needs an intercept to undo it, so without one the centre is 0.
    pub fn new(rows: &dyn Rows, targets: &Targets, centred: bool) -> Self {
        let n_columns = rows.n_columns();
        let density = rows.entries().max(1) as f64 / (rows.n_rows() as f64 * n_columns as f64);
        let (drawn, _) = draw_rows(targets, (VALUES_PER_COLUMN as f64 / density) as usize, 0);
        let (starts, mut values) = transpose(rows, &drawn);

        let mut rest = values.as_mut_slice();
        let columns = starts
            .windows(2)
            .map(|ends| rest.split_off_mut(..ends[1] - ends[0]).unwrap_or_default());
        let work = 4 * starts[n_columns];
        let summaries = parallel::map(
            columns.collect::<Vec<_>>().chunks_mut(COLUMNS_PER_JOB),
            work,
            |columns| {
                columns
                    .iter_mut()
                    .map(|column| summarise(column, drawn.len(), centred))
                    .collect::<Vec<_>>()
            },
        );
        let (centre, scales): (Vec<f64>, Vec<Option<f64>>) =
            summaries.into_iter().flatten().unzip();

        // A column that looks constant takes the others' scale.
        let typical =
            median(&mut scales.iter().flatten().copied().collect::<Vec<_>>()).unwrap_or(1.0);
        let scale = scales
            .iter()
            .map(|scale| scale.unwrap_or(typical).clamp(LEAST_SCALE, GREATEST_SCALE))
            .collect();
        Self { centre, scale }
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

/// The centre and scale of a column of `length` values, given those that are not zero.
fn summarise(non_zeros: &mut [f64], length: usize, centred: bool) -> (f64, Option<f64>) {
    let zeros = length - non_zeros.len();
    let mut column = non_zeros.to_vec();
    let mut centre = 0.0;
    if centred && 2 * zeros < length {
        column.resize(length, 0.0);
        centre = median(&mut column).unwrap_or(0.0);
    }
    column.retain(|&value| value != centre);
    column.iter_mut().for_each(|value| *value = (*value - centre).abs());
    (centre, median(&mut column))
}
