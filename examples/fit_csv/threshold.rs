//! Implements `--confidence`: sets the decision threshold so that the false-positive rate on new
//! data is bounded with high probability (Neyman–Pearson classification).
//!
//! `Word` is the type of class labels that are read as text.

use std::collections::BTreeSet;

use robust_linear::AnyModel;
use robust_linear::pipeline::Word;

use crate::FitJob;
use crate::labelled::{Dataset, groups};
use crate::tabular::Result;
use crate::training_file::TrainingFile;

impl FitJob<'_> {
    /// Returns `model` with a threshold whose false-positive rate on new data is at most `rate`,
    /// with probability `confidence`.
    ///
    /// A calibration row that duplicates a training row may have been copied by mistake, or may
    /// recur in production, as a common purchase does. So thresholds are computed with and without
    /// such rows, and the strictest is used.
    pub fn bound_false_positive_rate(
        &self,
        model: &AnyModel<f64, Word>,
        rate: f64,
        confidence: f64,
    ) -> Result<AnyModel<f64, Word>> {
        let Self { data: TrainingFile { schema, .. }, training, calibration, .. } = self;
        let with_bound_on = |dataset: &Dataset| {
            // The bound assumes independent rows, so keep one row per group and label.
            let (groups, mut seen) =
                (groups::from_group_column(&[dataset], schema.spelling()), BTreeSet::new());
            let rows = (0..groups.len()).filter(|&row| seen.insert((groups[row], &dataset.y[row])));
            let independent = dataset.select(&Vec::from_iter(rows));
            let bounded = independent
                .apply(schema, |x, y| model.with_false_positive_bound(x, y, rate, confidence));
            // The error's text starts with the name of the file.
            bounded.map_err(|error| format!("--confidence, on the calibration rows of {error}"))
        };
        let mut candidates = vec![
            with_bound_on(&calibration.select(&self.calibration_overlap.unseen_rows))?,
            with_bound_on(calibration)?,
        ];
        // The split may have put all copies of a common row in the training set. The calibration
        // set then never sees a row that will recur in production. So if the training set has
        // duplicates or groups, the threshold must also meet the rate on the training rows.
        let training_groups = groups::including_duplicates(&[training], schema.spelling())?;
        let is_each_row_its_own_group = training_groups.into_iter().eq(0..training.y.len());
        if !is_each_row_its_own_group {
            candidates
                .push(training.apply(schema, |x, y| model.with_false_positive_rate(x, y, rate))?);
        }
        // The candidates differ only in their thresholds, so any one row shows which is strictest:
        // it gives the lowest score for the positive class.
        let (first_row, mut strictest) = (calibration.select(&[0]).x, candidates.remove(0));
        for candidate in candidates {
            if candidate.scores(&first_row)?[(0, 1)] < strictest.scores(&first_row)?[(0, 1)] {
                strictest = candidate;
            }
        }
        Ok(strictest)
    }
}
