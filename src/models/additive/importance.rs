//! How much each column moves the score on given rows.

use ndarray::Array1;

use super::model::RobustAdditive;
use super::score::Term;
use crate::data::{Features, Label, table_with_columns};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::vector::{dot, sum_pairs};

impl<F: Float, L: Label> RobustAdditive<F, L> {
    /// Each column's importance on these rows: the mean distance of its function's value from that
    /// value's own mean. It is in the units of the score, and 0 for a column that is not in use.
    ///
    /// # Errors
    /// If there are no rows, and [as usual](Self#errors).
    pub fn importances(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
        let rows = table_with_columns(x, self.n_columns())?;
        rows.check_not_empty()?;
        let scorer = self.scorer();
        let mut counts: Vec<Vec<usize>> =
            scorer.terms.iter().map(|term| vec![0; term.values.len()]).collect();
        let mut buffer = Vec::new();
        for index in 0..rows.n_rows() {
            let row = rows.row(index, &mut buffer);
            row.check_finite(index)?;
            scorer.for_each_stored(row, |place, term, value| counts[place][term.cell(value)] += 1);
        }

        let mut importances = Array1::zeros(self.n_columns());
        for (term, counts) in scorer.terms.iter().zip(counts) {
            importances[term.column] = F::at_most(mean_deviation(term, counts, rows.n_rows()));
        }
        Ok(importances)
    }
}

/// `counts` has the stored values in each cell. The other rows hold 0.
fn mean_deviation(term: &Term, mut counts: Vec<usize>, n_rows: usize) -> f64 {
    counts[term.cell(0.0)] += n_rows - counts.iter().sum::<usize>();
    let shares: Vec<f64> = counts.iter().map(|&count| count as f64 / n_rows as f64).collect();
    let mean = dot(&shares, &term.values);
    let weighted_deviation = |share: f64, value: f64| (share * value - share * mean).abs();
    sum_pairs(&shares, &term.values, weighted_deviation).min(f64::MAX)
}
