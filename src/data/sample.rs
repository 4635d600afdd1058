//! Labelled rows, seen in standard coordinates.

use std::sync::Arc;

use super::rows::{Gather, Row, Table};
use super::sampling::draw_rows;
use super::standardiser::Standardiser;
use super::targets::Targets;
use crate::numeric::vector::{dot, zip};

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

    /// One row's stored entries, in standard coordinates.
    pub fn standard_row<'s>(&'s self, row: usize, buffers: &'s mut RowBuffers) -> Row<'s> {
        let RowBuffers { stored, standard } = buffers;
        let row = self.rows.row(row, stored);
        let Some(standardiser) = &self.standardiser else { return row };
        standard.clear();
        standard.extend(row.entries().map(|(column, value)| {
            (value - standardiser.centre[column]) / standardiser.scale[column]
        }));
        Row { values: standard, ..row }
    }

    /// A request for some rows and columns in standard coordinates.
    pub fn gather_request<'r>(&self, rows: &'r [usize], columns: &'r [usize]) -> Gather<'r> {
        let (shift, factor) = match &self.standardiser {
            Some(standardiser) => columns
                .iter()
                .map(|&column| (standardiser.centre[column], standardiser.scale[column].recip()))
                .unzip(),
            None => (vec![0.0; columns.len()], vec![1.0; columns.len()]),
        };
        Gather { rows, columns, shift, factor, adjust: None, double_precision: false }
    }

    /// A standardised `f32` copy of about `count` rows, weighted to stand for all.
    pub fn subsample(&self, count: usize, seed: u64) -> Sample<'static> {
        let (rows, weights) = draw_rows(&self.targets, count, seed);
        let columns: Vec<usize> = (0..self.n_columns()).collect();
        let is_uniform = weights.windows(2).all(|pair| pair[0] == pair[1]);
        Sample {
            rows: self.rows.gather(&self.gather_request(&rows, &columns)),
            targets: self.targets.select(&rows, (!is_uniform).then_some(weights)),
            standardiser: None,
        }
    }
}
