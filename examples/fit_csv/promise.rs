//! The threshold that --confidence asks for.

use std::collections::BTreeSet;

use robust_linear::AnyModel;
use robust_linear::pipeline::Word;

use crate::Job;
use crate::labelled::{Part, groups};
use crate::table::Table;
use crate::tabular::Result;

impl Job<'_> {
    /// The `model` with a threshold that keeps to the `rate` on new rows, with this `confidence`.
    ///
    /// Repeated rows may be an accident of the files, or may come again in serving, as a standard
    /// purchase does. So the threshold is the strictest of those with and without them.
    pub fn keep_promise(
        &self,
        model: &AnyModel<f64, Word>,
        rate: f64,
        confidence: f64,
    ) -> Result<AnyModel<f64, Word>> {
        let Self { table: Table { schema, .. }, training, held_out, .. } = self;
        let bounded = |part: &Part| {
            // The promise needs independent rows, so each group gives one of each label.
            let (groups, mut seen) = (groups::given(&[part], schema.spelling()), BTreeSet::new());
            let rows = (0..groups.len()).filter(|&row| seen.insert((groups[row], &part.y[row])));
            let independent = part.select(&Vec::from_iter(rows));
            let bounded = independent
                .run(schema, |x, y| model.with_false_positive_bound(x, y, rate, confidence));
            bounded.map_err(|error| format!("--confidence, on the held-out rows of {error}"))
        };
        let mut candidates =
            vec![bounded(&held_out.select(&self.held_out_overlap.new_rows))?, bounded(held_out)?];
        // A split may have put all copies of a common row among the training rows.
        if !groups::of(&[training], schema.spelling())?.into_iter().eq(0..training.y.len()) {
            candidates
                .push(training.run(schema, |x, y| model.with_false_positive_rate(x, y, rate))?);
        }
        let (first_row, mut strictest) = (held_out.select(&[0]).x, candidates.remove(0));
        for candidate in candidates {
            if candidate.scores(&first_row)?[(0, 1)] < strictest.scores(&first_row)?[(0, 1)] {
                strictest = candidate;
            }
        }
        Ok(strictest)
    }
}
