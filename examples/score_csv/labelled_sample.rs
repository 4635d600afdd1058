//! A uniform random sample of a file's labelled rows, on which `score_csv` evaluates the model. Its
//! size is bounded, and it holds every row of a file below that bound.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use robust_linear::pipeline::{Pipeline, Schema, SparseRows};

use crate::tabular::{ERRORS_LEGEND, Result, design_effect, group_numbers, print_stderr};

const MAX_ROWS: usize = 100_000;
const MAX_CELLS: usize = 1 << 24;

pub struct LabelledRow {
    /// The encoded row, as `(column, value)` pairs.
    pub values: Vec<(usize, f64)>,
    /// The index of its label among the model's classes.
    pub class: usize,
    /// Its cell in the `--group` column of training, or an empty text.
    pub group: String,
}

pub struct LabelledSample {
    rows: Vec<LabelledRow>,
    capacity: usize,
    n_offered: usize,
    rng: Xoshiro256PlusPlus,
}

impl LabelledSample {
    pub fn new(schema: &Schema) -> Self {
        let capacity = (MAX_CELLS / schema.columns().len()).min(MAX_ROWS);
        Self { rows: Vec::new(), capacity, n_offered: 0, rng: Xoshiro256PlusPlus::seed_from_u64(0) }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Considers one more row, by reservoir sampling.
    pub fn offer(&mut self, row: LabelledRow) {
        self.n_offered += 1;
        if self.rows.len() < self.capacity {
            self.rows.push(row);
        } else if let Some(replaced) = self.rows.get_mut(self.rng.random_range(0..self.n_offered)) {
            *replaced = row;
        }
    }

    /// Prints the clean and robust errors. `lacks_group` says that training used a `--group` column
    /// which this file lacks.
    pub fn print_errors(self, pipeline: &Pipeline, lacks_group: bool) -> Result<()> {
        let (model, Self { rows, n_offered, .. }) = (pipeline.model(), self);
        let groups =
            group_numbers(rows.iter().map(|row| &*row.group), pipeline.schema().spelling());
        let y = Vec::from_iter(rows.iter().map(|row| model.classes()[row.class].clone()));
        let x = SparseRows::new(model.n_columns(), rows.into_iter().map(|row| row.values));
        if lacks_group {
            print_stderr("warning: the bounds need the column that --group named in training");
        }
        // Rows that share a `--group` value are correlated. The design effect, which is the number
        // of rows that count as one independent sample, widens the confidence bounds to allow for
        // that. Without the column, assume the worst: that all rows form one group.
        let effect = if lacks_group { f64::INFINITY } else { design_effect(&groups) };
        let evaluation = model.evaluate(&x, &y, pipeline.eps())?.with_design_effect(effect)?;
        let which = match y.len() < n_offered {
            true => format!("a random {} of the {n_offered}", y.len()),
            false => "the".into(),
        };
        print_stderr(format!(
            "Errors on {which} rows that have a known label and a certificate:\n\n{evaluation}\n\n{ERRORS_LEGEND}\nThese errors are optimistic if the model was trained on any of the rows."
        ));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use robust_linear::pipeline::Column;

    use super::*;

    #[test]
    fn the_sample_is_bounded_and_covers_the_whole_file_evenly() {
        let mut sample =
            LabelledSample::new(&Schema::new([Column::number("a", 0.0)], "y").unwrap());
        for row in 0..4 * MAX_ROWS {
            sample.offer(LabelledRow {
                values: Vec::new(),
                class: row / MAX_ROWS,
                group: String::new(),
            });
        }
        assert_eq!(sample.rows.len(), MAX_ROWS);
        for quarter in 0..4 {
            let count = sample.rows.iter().filter(|row| row.class == quarter).count();
            assert!(count.abs_diff(MAX_ROWS / 4) < MAX_ROWS / 200, "{count}");
        }
    }
}
