//! Feature importance for an additive model: how much each column's term varies over given rows.

use ndarray::Array1;

use super::model::RobustAdditive;
use super::score::AdditiveTerm;
use crate::data::{Features, Label, table_with_columns};
use crate::error::Result;
use crate::numeric::float::Float;
use crate::numeric::vector::{dot, sum_pairs};

impl<F: Float, L: Label> RobustAdditive<F, L> {
    /// The feature importance of each column on the rows `x`: the mean absolute deviation of the
    /// column's step function, `mean |gⱼ(xⱼ) − mean gⱼ(xⱼ)|`.
    ///
    /// Importances are in the units of the score, and are 0 for columns that the model does not
    /// use.
    ///
    /// # Errors
    /// If there are no rows, and on [invalid input](Self#errors).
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
            scorer.for_each_stored(row, |term_index, term, value| {
                counts[term_index][term.interval(value)] += 1
            });
        }

        let mut importances = Array1::zeros(self.n_columns());
        for (term, counts) in scorer.terms.iter().zip(counts) {
            importances[term.column] =
                F::at_most(mean_absolute_deviation(term, counts, rows.n_rows()));
        }
        Ok(importances)
    }
}

/// The mean absolute deviation of `term` over `n_rows` rows. `counts` has the number of stored
/// values in each interval. The remaining rows are the implicit zeros of a sparse table.
fn mean_absolute_deviation(term: &AdditiveTerm, mut counts: Vec<usize>, n_rows: usize) -> f64 {
    counts[term.interval(0.0)] += n_rows - counts.iter().sum::<usize>();
    let fractions: Vec<f64> = counts.iter().map(|&count| count as f64 / n_rows as f64).collect();
    let mean = dot(&fractions, &term.values);
    // Multiply before subtracting, because `value − mean` could overflow.
    let weighted_deviation = |fraction: f64, value: f64| (fraction * value - fraction * mean).abs();
    sum_pairs(&fractions, &term.values, weighted_deviation).min(f64::MAX)
}
