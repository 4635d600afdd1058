//! All that the library says about one row.

use ndarray::{Array2, ArrayView2, Axis};
use robust_linear::{AnyModel, Calibrated};

use crate::tabular::{Result, Schema, Word};

pub const N_REASONS: usize = 3;
/// Rows are scored in batches of about this many values.
const BATCH_CELLS: usize = 1 << 22;

pub struct Decision {
    pub prediction: Word,
    /// That the prediction is right.
    pub probability: f64,
    /// `None` for a row that the attacker's rules do not cover.
    pub certificate: Option<Certificate>,
    /// The schema's columns that speak most for the prediction, with their parts of all that do.
    pub reasons: Vec<(usize, f64)>,
    pub notes: Vec<String>,
}

pub struct Certificate {
    /// What an attack within the training ε could make of the probability.
    pub probability_range: [f64; 2],
    pub radius: f64,
    /// The least ε with which a row that had another prediction could have become this one.
    pub reverse_radius: f64,
}

pub struct Scorer<'a> {
    pub schema: &'a Schema,
    pub model: Calibrated<AnyModel<f64, Word>>,
    /// The same model under the reversed threat.
    reversed: Calibrated<AnyModel<f64, Word>>,
}

impl<'a> Scorer<'a> {
    pub fn new(schema: &'a Schema, model: Calibrated<AnyModel<f64, Word>>) -> Result<Self> {
        Ok(Self { schema, reversed: model.with_threat(model.threat().reversed())?, model })
    }

    /// `lines` has each row's line in its file.
    pub fn decide(&self, x: &Array2<f64>, lines: &[usize]) -> Result<Vec<Decision>> {
        let (background, length) =
            (self.schema.background()?, BATCH_CELLS.div_ceil(x.ncols().max(1)));
        let mut decisions = Vec::new();
        for (x, lines) in x.axis_chunks_iter(Axis(0), length).zip(lines.chunks(length)) {
            let batch = self.decide_batch(x, &background, lines);
            decisions.extend(batch.map_err(|error| self.schema.describe(error, lines))?);
        }
        Ok(decisions)
    }

    fn decide_batch(
        &self,
        x: ArrayView2<'_, f64>,
        background: &Array2<f64>,
        lines: &[usize],
    ) -> robust_linear::Result<Vec<Decision>> {
        let model = &self.model;
        let probabilities = model.probabilities(&x)?;
        let decisions = model.explain(&x, background)?.into_iter().enumerate().map(|(row, why)| {
            let class = model.classes().iter().position(|label| *label == why.label).unwrap_or(0);
            // One at a time, so that a row that breaks a rule costs no other its certificate.
            let (certificate, notes) = match self.certify(x.row(row).insert_axis(Axis(0)), class) {
                Ok(certificate) => (Some(certificate), Vec::new()),
                Err(error) => (None, vec![self.schema.describe(error, &lines[row..])]),
            };
            Decision {
                probability: probabilities[(row, class)],
                reasons: reasons(self.schema.by_column(&why.contributions)),
                prediction: why.label,
                certificate,
                notes,
            }
        });
        Ok(decisions.collect())
    }

    fn certify(
        &self,
        row: ArrayView2<'_, f64>,
        class: usize,
    ) -> robust_linear::Result<Certificate> {
        let ends = self.model.probability_range(&row, self.schema.eps)?;
        Ok(Certificate {
            probability_range: ends.map(|end| end[(0, class)]),
            radius: self.model.certified_radius(&row)?[0],
            reverse_radius: self.reversed.certified_radius(&row)?[0],
        })
    }
}

fn reasons(shares: Vec<f64>) -> Vec<(usize, f64)> {
    let mut reasons: Vec<_> =
        shares.into_iter().enumerate().filter(|&(_, share)| share > 0.0).collect();
    reasons.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let total: f64 = reasons.iter().map(|&(_, share)| share).sum();
    // Less than a hundredth would print as nothing, and may be rounding error.
    let parts = reasons.into_iter().map(|(column, share)| (column, share / total));
    parts.filter(|&(_, part)| part >= 0.01).take(N_REASONS).collect()
}
