//! Rows as dense points, for the methods that compare every row with every other.

use ndarray::ArrayView1;

use crate::data::{Features, Label, Labelled, Rows, Weighting, encode};
use crate::error::{Result, check};
use crate::numeric::float::Float;

/// The most values that are held densely.
const MAX_VALUES: u64 = 50_000_000;

#[derive(Clone, Debug)]
pub(super) struct Points {
    pub rows: Vec<Vec<f64>>,
    pub positive: Vec<bool>,
    pub n_columns: usize,
}

impl Points {
    /// Checks a training set whose `rows² × columns` may be at most `limit`.
    pub fn for_training<F: Float, L: Label>(
        x: &(impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        limit: u64,
    ) -> Result<(Self, [L; 2])> {
        let Labelled { rows, targets, classes } = Labelled::new(x, y, &Weighting::default())?;
        check::limit(
            "steps (rows² × columns)",
            &[rows.n_rows(), rows.n_rows(), rows.n_columns()],
            limit,
        )?;
        Ok((
            Self {
                rows: densify(&*rows)?,
                positive: targets.positive.to_vec(),
                n_columns: rows.n_columns(),
            },
            classes,
        ))
    }

    /// Checks rows that are to be compared with these, and calls `judge` on each.
    pub fn map<F: Float, T: Send>(
        &self,
        x: &(impl Features<F> + ?Sized),
        judge: impl Fn(usize, &[f64]) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        self.map_rows(&*x.as_table()?, judge)
    }

    fn map_rows<T: Send>(
        &self,
        rows: &dyn Rows,
        judge: impl Fn(usize, &[f64]) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        check::size("columns", self.n_columns, rows.n_columns())?;
        rows.check_finite()?;
        let work = rows.n_rows().saturating_mul(self.rows.len() * self.n_columns);
        let judge_row =
            |row: usize| judge(row, &rows.row(row, &mut Vec::new()).to_dense(self.n_columns));
        crate::numeric::parallel::map(0..rows.n_rows(), work, judge_row).into_iter().collect()
    }

    /// The share of labelled rows for which `is_error` holds, given a row and whether it is
    /// positive.
    pub fn share<F: Float, L: Label>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        classes: &[L; 2],
        is_error: impl Fn(&[f64], bool) -> Result<bool> + Sync + Send,
    ) -> Result<f64> {
        let (rows, positive) = (x.as_table()?, encode(y, classes)?);
        rows.check_not_empty()?;
        check::size("labels", rows.n_rows(), y.len())?;
        let errors = self.map_rows(&*rows, |row, point| is_error(point, positive[row]))?;
        Ok(errors.iter().filter(|&&error| error).count() as f64 / errors.len() as f64)
    }
}

fn densify(rows: &dyn Rows) -> Result<Vec<Vec<f64>>> {
    check::limit("values (rows × columns)", &[rows.n_rows(), rows.n_columns()], MAX_VALUES)?;
    let mut buffer = Vec::new();
    Ok((0..rows.n_rows())
        .map(|row| rows.row(row, &mut buffer).to_dense(rows.n_columns()))
        .collect())
}

pub(super) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    crate::numeric::vector::zip(a, b, |a, b| a - b)
}

/// The greatest Euclidean length in the unit ℓp ball of `n_columns` dimensions.
pub(super) fn longest_in_ball(p: f64, n_columns: usize) -> f64 {
    (n_columns as f64).powf((0.5 - p.recip()).max(0.0))
}
