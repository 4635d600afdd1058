//! Labelled rows, seen in standard coordinates.

use std::sync::Arc;

use super::row::Row;
use super::rows::{Gather, Precision, Table};
use super::sampling::{Drawn, draw_rows};
use super::standardiser::Standardiser;
use super::targets::Targets;
use crate::numeric::order::median;
use crate::numeric::simd;
use crate::numeric::vector::{add_scaled, dot, select, zip};

/// A row is an outlier past this many times its class's median squared length.
const OUTLIER_SQUARE: f64 = 16.0;

/// The user's own rows, standardised on the fly, or a standardised copy of some.
#[derive(Clone)]
pub(crate) struct Sample<'a> {
    pub rows: Table<'a>,
    pub targets: Targets,
    /// `None` if the rows are stored in standard coordinates.
    pub standardiser: Option<Arc<Standardiser>>,
}

/// Room for [`Sample::standard_row`] to work in.
#[derive(Default)]
pub(crate) struct RowBuffers {
    stored: Vec<f64>,
    standard: Vec<f64>,
}

impl Sample<'_> {
    pub fn n_columns(&self) -> usize {
        self.rows.n_columns()
    }

    /// The weights and the intercept that score stored rows as `weights` score standard ones.
    pub fn stored_weights(&self, weights: &[f64]) -> (Vec<f64>, f64) {
        let Some(standardiser) = &self.standardiser else { return (weights.to_vec(), 0.0) };
        let stored = zip(weights, &standardiser.scale, |weight, scale| weight / scale);
        let intercept = -dot(&stored, &standardiser.centre);
        (stored, intercept)
    }

    /// Turns a weighted sum of stored rows, whose factors add up to `total`, into that of standard
    /// ones.
    pub fn standardise_sum(&self, sum: &mut [f64], total: f64) {
        if let Some(standardiser) = &self.standardiser {
            for ((sum, centre), scale) in
                sum.iter_mut().zip(&standardiser.centre).zip(&standardiser.scale)
            {
                *sum = (*sum - total * centre) / scale;
            }
        }
    }

    /// `Σ factor(row)·z`
    pub fn weighted_sum(&self, factor: impl Fn(usize) -> f64 + Sync) -> Vec<f64> {
        let (mut sum, totals) =
            self.rows.sweep(&vec![0.0; self.n_columns()], |total: &mut f64, rows, factors| {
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

    /// `Σ factor·z²` for each column, over some rows with a factor each. It leaves out the values
    /// that sparse rows do not store, which is exact where a column's centre is 0.
    pub fn column_squares_of(&self, rows: &[usize], factors: &[f64]) -> Vec<f64> {
        let columns: Vec<usize> = (0..self.n_columns()).collect();
        let Gather { shift, factor: inverse_scale, .. } =
            self.gather_request(&[], &columns, Precision::Double);
        let chunks = self.rows.map_chunks_of(rows.len(), |places| {
            let mut sums = vec![0.0; self.n_columns()];
            let mut buffer = Vec::new();
            for place in places {
                let row = self.rows.row(rows[place], &mut buffer);
                let term = |x: f64, shift: f64, inverse: f64| {
                    factors[place] * Gather::standardise(x, shift, inverse).powi(2)
                };
                match row.columns {
                    Some(_) => row
                        .entries()
                        .for_each(|(j, x)| sums[j] += term(x, shift[j], inverse_scale[j])),
                    None => simd::vectorised(
                        #[inline(always)]
                        || {
                            let coordinates = shift.iter().zip(&inverse_scale);
                            for ((sum, &x), (&shift, &inverse)) in
                                sums.iter_mut().zip(row.values).zip(coordinates)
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

    /// One row's stored entries, in standard coordinates.
    pub fn standard_row<'s>(&'s self, row: usize, buffers: &'s mut RowBuffers) -> Row<'s> {
        let RowBuffers { stored, standard } = buffers;
        let row = self.rows.row(row, stored);
        let Some(standardiser) = &self.standardiser else { return row };
        standard.clear();
        let Standardiser { centre, scale, .. } = &**standardiser;
        match row.columns {
            Some(_) => standard
                .extend(row.entries().map(|(column, x)| (x - centre[column]) / scale[column])),
            // The same with no indices, so that it vectorises.
            None => standard.extend(
                row.values
                    .iter()
                    .zip(centre)
                    .zip(scale)
                    .map(|((x, centre), scale)| (x - centre) / scale),
            ),
        }
        Row { values: standard, ..row }
    }

    /// A request for some rows and columns in standard coordinates.
    pub fn gather_request<'r>(
        &self,
        rows: &'r [usize],
        columns: &'r [usize],
        precision: Precision,
    ) -> Gather<'r> {
        let (shift, factor) = match &self.standardiser {
            Some(standardiser) => columns
                .iter()
                .map(|&column| (standardiser.centre[column], standardiser.scale[column].recip()))
                .unzip(),
            None => (vec![0.0; columns.len()], vec![1.0; columns.len()]),
        };
        Gather { rows, columns, shift, factor, adjust: None, precision }
    }

    /// A standardised copy of about `count` rows, weighted to stand for all.
    pub fn subsample(&self, count: usize, precision: Precision, seed: u64) -> Sample<'static> {
        self.copy(count, &(0..self.n_columns()).collect::<Vec<_>>(), precision, seed)
    }

    /// The same in `f64`, with only some columns.
    pub fn subsample_columns(&self, count: usize, columns: &[usize], seed: u64) -> Sample<'static> {
        self.copy(count, columns, Precision::Double, seed)
    }

    fn copy(
        &self,
        count: usize,
        columns: &[usize],
        precision: Precision,
        seed: u64,
    ) -> Sample<'static> {
        let Drawn { rows, weights } = draw_rows(&self.targets, count, seed);
        let is_uniform = weights.windows(2).all(|pair| pair[0] == pair[1]);
        Sample {
            rows: self.rows.gather(&self.gather_request(&rows, columns, precision)),
            targets: self.targets.select(&rows, (!is_uniform).then_some(weights)),
            standardiser: None,
        }
    }

    /// For each of `columns`, the rows in which it is not zero in standard coordinates, with its
    /// values there.
    pub fn non_zero_entries(&self, columns: &[usize]) -> Vec<Vec<(usize, f64)>> {
        self.rows.non_zero_entries(&self.gather_request(&[], columns, Precision::Single))
    }

    /// The same rows, with those far outside their class weighted down. A convex loss, a mean or a
    /// covariance would follow them anywhere.
    pub fn with_outliers_down_weighted(&self) -> Self {
        let targets = &self.targets;
        let squares = self.squared_lengths();
        let limit_of =
            |rows: &Vec<usize>| OUTLIER_SQUARE * median(&mut select(&squares, rows)).unwrap_or(1.0);
        let limits: Vec<f64> = targets.rows_by_class().iter().map(limit_of).collect();
        let targets =
            targets.reweighted(|row| (limits[targets.class(row)] / squares[row]).min(1.0));
        Self { targets, ..self.clone() }
    }

    /// Each row's squared length in standard coordinates, with a 1 for the intercept.
    fn squared_lengths(&self) -> Vec<f64> {
        // A value that is not stored is still off its column's centre.
        let zero_squares = self.standardiser.as_ref().map_or_else(Vec::new, |standardiser| {
            zip(&standardiser.centre, &standardiser.scale, |centre, scale| (centre / scale).powi(2))
        });
        let empty_square: f64 = zero_squares.iter().sum();
        let chunks = self.rows.map_chunks(|rows| {
            let mut buffers = RowBuffers::default();
            let square = |row: usize| {
                let z = self.standard_row(row, &mut buffers);
                let stored = z.columns.filter(|_| empty_square > 0.0);
                let unstored = stored.map_or(0.0, |columns| {
                    empty_square
                        - columns.iter().map(|&column| zero_squares[column as usize]).sum::<f64>()
                });
                1.0 + dot(z.values, z.values) + unstored.max(0.0)
            };
            rows.map(square).collect::<Vec<f64>>()
        });
        chunks.concat()
    }
}
