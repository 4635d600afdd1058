//! [`Sample`], the standardised training data that solvers work on.
//!
//! `x` denotes a row as it is stored, and `z = (x − centre) / scale` denotes the standardised row.
//! Each column has its own centre and scale.

use std::sync::Arc;

use super::row::Row;
use super::rows::{GatherRequest, Precision, Table};
use super::sampling::{SampledRows, draw_rows};
use super::standardiser::Standardiser;
use super::targets::Targets;
use crate::numeric::order::median;
use crate::numeric::simd;
use crate::numeric::vector::{add_scaled, dot, select, zip};

/// A row is an outlier if its squared norm exceeds this multiple of the median in its class.
const OUTLIER_SQUARED_NORM_RATIO: f64 = 16.0;

/// Rows with their classes and weights, presented in standardised coordinates. The rows are either
/// the caller's table, standardised on the fly, or a standardised copy of a subsample.
#[derive(Clone)]
pub(crate) struct Sample<'a> {
    pub rows: Table<'a>,
    pub targets: Targets,
    /// The standardisation to apply on the fly, or `None` if the stored rows are already
    /// standardised.
    pub standardiser: Option<Arc<Standardiser>>,
}

/// Reusable scratch space for [`Sample::standardised_row`].
#[derive(Default)]
pub(crate) struct RowBuffers {
    stored: Vec<f64>,
    standardised: Vec<f64>,
}

impl Sample<'_> {
    pub fn n_columns(&self) -> usize {
        self.rows.n_columns()
    }

    /// Converts `weights`, which apply to standardised rows, into the pair `(w, b)` that gives the
    /// same score on stored rows: `w·x + b = weights·z`.
    pub fn stored_weights(&self, weights: &[f64]) -> (Vec<f64>, f64) {
        let Some(standardiser) = &self.standardiser else { return (weights.to_vec(), 0.0) };
        let stored = zip(weights, &standardiser.scale, |weight, scale| weight / scale);
        let intercept = -dot(&stored, &standardiser.centre);
        (stored, intercept)
    }

    /// Converts a weighted sum of rows from `Σ fᵢ·xᵢ` to `Σ fᵢ·zᵢ`, in place. `total` is the sum of
    /// the factors, `Σ fᵢ`.
    pub fn standardise_sum(&self, sum: &mut [f64], total: f64) {
        if let Some(standardiser) = &self.standardiser {
            for ((sum, centre), scale) in
                sum.iter_mut().zip(&standardiser.centre).zip(&standardiser.scale)
            {
                *sum = (*sum - total * centre) / scale;
            }
        }
    }

    /// The weighted sum of the standardised rows, `Σ factor(i)·zᵢ`.
    pub fn weighted_sum(&self, factor: impl Fn(usize) -> f64 + Sync) -> Vec<f64> {
        // `fused_pass` also computes each row's score under a weight vector. The scores are not
        // needed, so the vector is zero.
        let (mut sum, totals) =
            self.rows.fused_pass(&vec![0.0; self.n_columns()], |total: &mut f64, rows, factors| {
                factors.iter_mut().zip(rows).for_each(|(slot, row)| *slot = factor(row));
                *total += factors.iter().sum::<f64>();
            });
        self.standardise_sum(&mut sum, totals.iter().sum());
        sum
    }

    /// The weighted mean of `z²` in each column.
    pub fn mean_squares(&self) -> Vec<f64> {
        let rows: Vec<usize> = (0..self.targets.n_rows()).collect();
        let weights: Vec<f64> = rows.iter().map(|&row| self.targets.weight(row)).collect();
        self.column_squares_of(&rows, &weights)
    }

    /// For each column `j`, `Σₖ factors[k]·z[rows[k], j]²`. Values that sparse rows do not store
    /// are skipped, so the result is exact for a sparse column only if its centre is 0.
    pub fn column_squares_of(&self, rows: &[usize], factors: &[f64]) -> Vec<f64> {
        let columns: Vec<usize> = (0..self.n_columns()).collect();
        let GatherRequest { shift, factor: inverse_scale, .. } =
            self.gather_request(&[], &columns, Precision::Double);
        let chunks = self.rows.map_chunks_of(rows.len(), |indices| {
            let mut sums = vec![0.0; self.n_columns()];
            let mut buffer = Vec::new();
            for index in indices {
                let row = self.rows.row(rows[index], &mut buffer);
                let term = |x: f64, shift: f64, inverse: f64| {
                    factors[index] * GatherRequest::standardise(x, shift, inverse).powi(2)
                };
                match row.columns {
                    Some(_) => row
                        .entries()
                        .for_each(|(j, x)| sums[j] += term(x, shift[j], inverse_scale[j])),
                    None => simd::vectorised(
                        #[inline(always)]
                        || {
                            let shifts_and_inverses = shift.iter().zip(&inverse_scale);
                            for ((sum, &x), (&shift, &inverse)) in
                                sums.iter_mut().zip(row.values).zip(shifts_and_inverses)
                            {
                                *sum += term(x, shift, inverse);
                            }
                        },
                    ),
                }
            }
            sums
        });
        let mut total = vec![0.0; self.n_columns()];
        chunks.iter().for_each(|sums| add_scaled(&mut total, 1.0, sums));
        total
    }

    /// The standardised values of one row. For a sparse row, only the stored columns are returned.
    pub fn standardised_row<'s>(&'s self, row: usize, buffers: &'s mut RowBuffers) -> Row<'s> {
        let RowBuffers { stored, standardised } = buffers;
        let row = self.rows.row(row, stored);
        let Some(standardiser) = &self.standardiser else { return row };
        standardised.clear();
        let Standardiser { centre, scale, .. } = &**standardiser;
        match row.columns {
            Some(_) => standardised
                .extend(row.entries().map(|(column, x)| (x - centre[column]) / scale[column])),
            // A dense row needs no column indices, which lets the loop vectorise.
            None => standardised.extend(
                row.values
                    .iter()
                    .zip(centre)
                    .zip(scale)
                    .map(|((x, centre), scale)| (x - centre) / scale),
            ),
        }
        Row { values: standardised, ..row }
    }

    /// Builds a request for a standardised copy of the given `rows` and `columns`.
    pub fn gather_request<'r>(
        &self,
        rows: &'r [usize],
        columns: &'r [usize],
        precision: Precision,
    ) -> GatherRequest<'r> {
        let (shift, factor) = match &self.standardiser {
            Some(standardiser) => columns
                .iter()
                .map(|&column| (standardiser.centre[column], standardiser.scale[column].recip()))
                .unzip(),
            None => (vec![0.0; columns.len()], vec![1.0; columns.len()]),
        };
        GatherRequest { rows, columns, shift, factor, adjust: None, precision }
    }

    /// A standardised copy of about `count` randomly sampled rows, reweighted to represent all
    /// rows.
    pub fn subsample(&self, count: usize, precision: Precision, seed: u64) -> Sample<'static> {
        self.standardised_subsample(
            count,
            &(0..self.n_columns()).collect::<Vec<_>>(),
            precision,
            seed,
        )
    }

    /// Like [`subsample`](Self::subsample), but copies only the given `columns`, in `f64`.
    pub fn subsample_columns(&self, count: usize, columns: &[usize], seed: u64) -> Sample<'static> {
        self.standardised_subsample(count, columns, Precision::Double, seed)
    }

    fn standardised_subsample(
        &self,
        count: usize,
        columns: &[usize],
        precision: Precision,
        seed: u64,
    ) -> Sample<'static> {
        let SampledRows { rows, weights } = draw_rows(&self.targets, count, seed);
        let is_uniform = weights.windows(2).all(|pair| pair[0] == pair[1]);
        Sample {
            rows: self.rows.gather(&self.gather_request(&rows, columns, precision)),
            targets: self.targets.select(&rows, (!is_uniform).then_some(weights)),
            standardiser: None,
        }
    }

    /// For each of `columns`, the `(row, z)` pairs whose standardised value `z` is not zero.
    pub fn non_zero_entries(&self, columns: &[usize]) -> Vec<Vec<(usize, f64)>> {
        self.rows.non_zero_entries(&self.gather_request(&[], columns, Precision::Single))
    }

    /// Returns the sample with outliers down-weighted, in inverse proportion to their squared norm.
    /// Otherwise one extreme row could dominate a convex loss, a mean or a covariance.
    pub fn with_outliers_down_weighted(&self) -> Self {
        let targets = &self.targets;
        let squares = self.squared_norms();
        let class_limit = |rows: &Vec<usize>| {
            OUTLIER_SQUARED_NORM_RATIO * median(&mut select(&squares, rows)).unwrap_or(1.0)
        };
        let limits: Vec<f64> = targets.rows_by_class().iter().map(class_limit).collect();
        let targets =
            targets.reweighted(|row| (limits[targets.class(row)] / squares[row]).min(1.0));
        Self { targets, ..self.clone() }
    }

    /// `1 + ‖z‖²` for each row. The 1 is the constant feature of the intercept.
    fn squared_norms(&self) -> Vec<f64> {
        // A zero that a sparse row does not store still contributes `(centre / scale)²`.
        let squares_at_zero = self.standardiser.as_ref().map_or_else(Vec::new, |standardiser| {
            zip(&standardiser.centre, &standardiser.scale, |centre, scale| (centre / scale).powi(2))
        });
        let zero_row_squared_norm: f64 = squares_at_zero.iter().sum();
        let chunks = self.rows.map_chunks(|rows| {
            let mut buffers = RowBuffers::default();
            let square = |row: usize| {
                let z = self.standardised_row(row, &mut buffers);
                // The zeros that a sparse row omits contribute as much as an all-zero row, minus
                // the terms of the columns that it does store.
                let stored_columns = z.columns.filter(|_| zero_row_squared_norm > 0.0);
                let omitted_squares = stored_columns.map_or(0.0, |columns| {
                    zero_row_squared_norm
                        - columns
                            .iter()
                            .map(|&column| squares_at_zero[column as usize])
                            .sum::<f64>()
                });
                1.0 + dot(z.values, z.values) + omitted_squares.max(0.0)
            };
            rows.map(square).collect::<Vec<f64>>()
        });
        chunks.concat()
    }
}
