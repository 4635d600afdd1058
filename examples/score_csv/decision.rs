//! All that the library says about one row.

use ndarray::{Array1, ArrayView2, Axis};
use robust_linear::{AnyModel, Calibrated, Explainer};

use crate::tabular::{Result, Schema, Word};

pub const N_REASONS: usize = 3;
/// Rows are scored in batches of about this many values.
const BATCH_CELLS: usize = 1 << 22;

type Model = Calibrated<AnyModel<f64, Word>>;

/// A decision, or why a row has none.
pub type Outcome = std::result::Result<Decision, String>;

pub struct Decision {
    pub prediction: Word,
    /// That the prediction is right.
    pub probability: f64,
    /// Of two classes, the positive one's score and probability.
    pub positive: Option<[f64; 2]>,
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
    explainer: Explainer<Model>,
    /// The same model under the reversed threat.
    reversed: Model,
}

impl<'a> Scorer<'a> {
    pub fn new(schema: &'a Schema, model: Model) -> Result<Self> {
        let reversed = model.with_threat(model.threat().reversed())?;
        Ok(Self { schema, reversed, explainer: Explainer::new(model, &schema.background()?)? })
    }

    pub fn model(&self) -> &Model {
        self.explainer.model()
    }

    /// `lines` has each row's line in its file.
    pub fn decide(&self, x: ArrayView2<'_, f64>, lines: &[usize]) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        let length = BATCH_CELLS.div_ceil(x.ncols().max(1));
        for (x, lines) in x.axis_chunks_iter(Axis(0), length).zip(lines.chunks(length)) {
            match self.decide_batch(x, lines) {
                Ok(decisions) => outcomes.extend(decisions.into_iter().map(Ok)),
                Err(error) if lines.len() == 1 => {
                    outcomes.push(Err(self.schema.describe(error, lines)))
                }
                // One row must not cost the others their decisions.
                Err(_) => {
                    let rows = x.axis_chunks_iter(Axis(0), 1).zip(lines.chunks(1));
                    outcomes.extend(rows.flat_map(|(row, line)| self.decide(row, line)));
                }
            }
        }
        outcomes
    }

    fn decide_batch(
        &self,
        x: ArrayView2<'_, f64>,
        lines: &[usize],
    ) -> robust_linear::Result<Vec<Decision>> {
        let model = self.model();
        let probabilities = model.probabilities(&x)?;
        let scores = positive_scores(model.model(), x)?;
        let decisions = self.explainer.explain(&x)?.into_iter().enumerate().map(|(row, why)| {
            let class = model.classes().iter().position(|label| *label == why.label).unwrap_or(0);
            // One at a time, so that a row that breaks a rule costs no other its certificate.
            let (certificate, notes) = match self.certify(x.row(row).insert_axis(Axis(0)), class) {
                Ok(certificate) => (Some(certificate), Vec::new()),
                Err(error) => (None, vec![self.schema.describe(error, &lines[row..])]),
            };
            Decision {
                probability: probabilities[(row, class)],
                positive: scores.as_ref().map(|scores| [scores[row], probabilities[(row, 1)]]),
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
        let ends = self.model().probability_range(&row, self.schema.eps)?;
        Ok(Certificate {
            probability_range: ends.map(|end| end[(0, class)]),
            radius: self.model().certified_radius(&row)?[0],
            reverse_radius: self.reversed.certified_radius(&row)?[0],
        })
    }
}

/// Each is at least 0 where the positive class is predicted. `None` if there are more than two.
fn positive_scores(
    model: &AnyModel<f64, Word>,
    x: ArrayView2<'_, f64>,
) -> robust_linear::Result<Option<Array1<f64>>> {
    if model.classes().len() > 2 {
        return Ok(None);
    }
    let scores = model.scores(&x)?;
    Ok(Some(match model {
        AnyModel::Multiclass(_) | AnyModel::Piecewise(_) => &scores.column(1) - &scores.column(0),
        _ => scores.column(1).to_owned(),
    }))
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
