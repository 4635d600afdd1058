//! A dense copy of labelled rows, for the baselines that compare every row with every other.

use crate::data::{ClassIndex, Rows, TrainingSet};
use crate::error::{Result, check};
use crate::numeric::parallel;
use crate::numeric::vector::zip;

/// The limit on `rows × columns` for a dense copy.
const MAX_VALUES: u64 = 50_000_000;

#[derive(Clone, Debug)]
pub(super) struct DensePoints {
    pub rows: Vec<Vec<f64>>,
    pub classes: Vec<ClassIndex>,
    pub n_columns: usize,
}

impl DensePoints {
    pub fn empty(n_columns: usize) -> Self {
        Self { rows: Vec::new(), classes: Vec::new(), n_columns }
    }

    /// Copies a training set. Fails if `rows² × columns` exceeds `max_work`, or `rows × columns`
    /// exceeds `MAX_VALUES`.
    pub fn new<L>(data: &TrainingSet<'_, L>, max_work: u64) -> Result<Self> {
        let (n_rows, n_columns) = (data.rows.n_rows(), data.rows.n_columns());
        check::limit("operations (rows² × columns)", &[n_rows, n_rows, n_columns], max_work)?;
        check::limit("values (rows × columns)", &[n_rows, n_columns], MAX_VALUES)?;
        let rows = (0..n_rows).map(|row| data.rows.dense_row(row)).collect();
        Ok(Self { rows, classes: data.targets.classes.to_vec(), n_columns })
    }

    pub fn push(&mut self, row: Vec<f64>, class: ClassIndex) {
        self.rows.push(row);
        self.classes.push(class);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[f64], ClassIndex)> {
        self.rows.iter().map(Vec::as_slice).zip(self.classes.iter().copied())
    }

    /// Checks that the query `rows` are finite, and returns `compare(index, values)` for each
    /// query, in parallel. Whether to use threads is decided as if each call read all stored
    /// points.
    pub fn map_queries<T: Send>(
        &self,
        rows: &dyn Rows,
        compare: impl Fn(usize, &[f64]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        rows.check_finite()?;
        let work = rows.n_rows().saturating_mul(self.rows.len() * self.n_columns);
        parallel::map(0..rows.n_rows(), work, |row| compare(row, &rows.dense_row(row)))
            .into_iter()
            .collect()
    }
}

pub(super) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    zip(a, b, |a, b| a - b)
}

/// Returns the largest Euclidean norm of a point in the unit ℓp ball in `n_columns` dimensions.
pub(super) fn max_l2_norm_in_ball(p: f64, n_columns: usize) -> f64 {
    (n_columns as f64).powf((0.5 - p.recip()).max(0.0))
}
