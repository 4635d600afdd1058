//! Labelled rows, seen in standard coordinates.

use std::sync::Arc;

use super::labels::Targets;
use super::rows::{Gather, Row, Table};
use super::standardiser::Standardiser;
use crate::numeric::vector::{dot, zip};

/// The user's own rows, with the standardiser that standardises them on the fly, or a standardised copy.
#[derive(Clone)]
pub(crate) struct Sample<'a> {
    pub rows: Table<'a>,
    pub targets: Targets,
    /// `None` if the rows are stored in standard coordinates.
    pub standardiser: Option<Arc<Standardiser>>,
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

    /// One row's stored entries, in standard coordinates.
    pub fn standard_row<'s>(&'s self, row: usize, buffers: &'s mut [Vec<f64>; 2]) -> Row<'s> {
        let [stored, standard] = buffers;
        let row = self.rows.row(row, stored);
        let Some(standardiser) = &self.standardiser else { return row };
        standard.clear();
        standard.extend(row.entries().map(|(column, value)| {
            (value - standardiser.centre[column]) / standardiser.scale[column]
        }));
        Row { values: standard, ..row }
    }

    /// A request for some rows and columns in standard coordinates.
    pub fn request<'r>(&self, rows: &'r [usize], columns: &'r [usize]) -> Gather<'r> {
        let (shift, unit) = match &self.standardiser {
            Some(standardiser) => columns
                .iter()
                .map(|&column| (standardiser.centre[column], standardiser.scale[column].recip()))
                .unzip(),
            None => (vec![0.0; columns.len()], vec![1.0; columns.len()]),
        };
        Gather { rows, columns, shift, unit, adjust: None, precise: false }
    }

    /// Standardised `f32` copies of about so many rows, in rising order, each weighted to stand for
    /// all.
    pub fn subsamples(&self, sizes: &[usize], seed: u64) -> Vec<Sample<'static>> {
        let mut copies: Vec<Sample<'static>> = Vec::new();
        for &size in sizes.iter().rev() {
            // Each is drawn from the last, which is quicker to read than the table.
            let copy = copies.last().unwrap_or(self).subsample(size, seed);
            copies.push(copy);
        }
        copies.reverse();
        copies
    }

    fn subsample(&self, count: usize, seed: u64) -> Sample<'static> {
        let (picks, weights) = self.targets.draw(count, seed);
        let columns: Vec<usize> = (0..self.n_columns()).collect();
        let positive = picks.iter().map(|&row| self.targets.positive[row]).collect();
        let uniform = weights.windows(2).all(|pair| pair[0] == pair[1]);
        Sample {
            rows: self.rows.gather(&self.request(&picks, &columns)),
            targets: Targets::new(positive, (!uniform).then_some(weights)),
            standardiser: None,
        }
    }
}
