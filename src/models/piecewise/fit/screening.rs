//! Feature selection before training a nearest-prototype classifier.
//!
//! K-means and the prototypes use Euclidean distance, to which an irrelevant column adds as much as
//! a relevant one. A few such columns hide a pattern in the others, and gradient descent does not
//! recover from the poor start.
//!
//! Independence tests propose which columns to drop. They can miss a weak column or an interaction
//! of many, so the proposal is accepted only if it also lowers the leave-one-out error of a
//! nearest-neighbour classifier. Both steps run on a subsample of bounded size.

use ndarray::{Array2, Axis};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::independence::dependent_columns;
use super::points::F32Rows;
use super::prototypes::intercept;
use crate::estimator::{Monitor, Task, is_clearly_better};
use crate::numeric::parallel;
use crate::numeric::simd::single::{row_mut, rows};

/// The limit on the rows of the subsample. Each class has an equal share of it.
const SAMPLE_ROWS: usize = 2048;
/// A table with more columns is not screened, because the subsample is dense.
const MAX_COLUMNS: usize = 1024;
/// The leave-one-out error is measured on at most this many rows of the subsample.
const QUERY_ROWS: usize = 512;
/// Distances are computed for this many of those rows at a time.
const QUERY_BLOCK: usize = 64;
const N_NEIGHBOURS: usize = 5;

/// Returns the columns of `points` that training should ignore, in increasing order. At least one
/// column is always kept.
pub(super) fn irrelevant_columns(task: &Task<'_>, points: &F32Rows) -> Vec<usize> {
    let Task { targets, monitor, .. } = task;
    let n_columns = points.n_columns();
    if n_columns > MAX_COLUMNS {
        return Vec::new();
    }
    let sample = stratified_sample(task);
    let classes: Vec<usize> = sample.iter().map(|&row| targets.class(row)).collect();
    let mut values = Array2::zeros((sample.len(), n_columns));
    for (index, &row) in sample.iter().enumerate() {
        points.add_to(row_mut(&mut values, index), 1.0, row);
    }

    let is_dependent = dependent_columns(&values, &classes, targets.n_classes(), monitor);
    let (relevant, irrelevant): (Vec<usize>, Vec<usize>) =
        (0..n_columns).partition(|&column| is_dependent[column]);
    if relevant.is_empty() || irrelevant.is_empty() {
        return Vec::new();
    }
    let selected = values.select(Axis(1), &relevant).as_standard_layout().into_owned();
    let [errors, errors_with_all] =
        [&selected, &values].map(|values| neighbour_errors(values, &classes, monitor));
    let weights: Vec<f64> = sample[..errors.len()].iter().map(|&row| targets.weight(row)).collect();
    if is_clearly_better(&errors, &errors_with_all, &weights) { irrelevant } else { Vec::new() }
}

/// Returns a sample of the rows of non-zero weight, in random order.
fn stratified_sample(task: &Task<'_>) -> Vec<usize> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(task.options.seed());
    let rows_per_class = SAMPLE_ROWS.div_ceil(task.targets.n_classes());
    let mut sample = Vec::new();
    for mut rows in task.targets.rows_by_class() {
        sample.extend_from_slice(rows.partial_shuffle(&mut rng, rows_per_class).0);
    }
    sample.shuffle(&mut rng);
    sample
}

/// Returns, for each of the first [`QUERY_ROWS`] rows of `values`, the fraction of its
/// [`N_NEIGHBOURS`] nearest other rows that belong to another class.
fn neighbour_errors(values: &Array2<f32>, classes: &[usize], monitor: &Monitor) -> Vec<f64> {
    let intercepts: Vec<f32> = rows(values).map(intercept).collect();
    let n_queries = QUERY_ROWS.min(values.nrows());
    let starts = (0..n_queries).step_by(QUERY_BLOCK);
    let blocks = parallel::map(starts, n_queries * values.len(), |start| {
        let queries = start..n_queries.min(start + QUERY_BLOCK);
        let products = values.slice_axis(Axis(0), queries.clone().into()).dot(&values.t());
        monitor.report_work(queries.len() * values.len());
        let error = |query: usize| {
            // The highest scores so far in decreasing order, each with whether its class differs.
            // As with prototypes, the nearest row has the highest score.
            let mut nearest = [(f32::NEG_INFINITY, false); N_NEIGHBOURS];
            let products = products.row(query - start);
            for (row, (product, intercept)) in products.iter().zip(&intercepts).enumerate() {
                let score = product + intercept;
                if score > nearest[N_NEIGHBOURS - 1].0 && row != query {
                    let rank = nearest.partition_point(|&(other, _)| other >= score);
                    nearest[rank..].rotate_right(1);
                    nearest[rank] = (score, classes[row] != classes[query]);
                }
            }
            nearest.iter().filter(|(_, differs)| *differs).count() as f64 / N_NEIGHBOURS as f64
        };
        queries.map(error).collect::<Vec<_>>()
    });
    blocks.concat()
}
