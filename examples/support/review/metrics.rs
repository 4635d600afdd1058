//! A model's results on the test set, and their form in `metrics.json`.

use robust_linear::pipeline::Word;
use robust_linear::{ErrorCounts, Evaluation};
use serde_json::{Value, json};

use super::errors::TestErrors;
use super::roc::RocAnalysis;
use crate::tabular::Result;

pub struct ModelResults {
    /// The model's classes, in the order of the evaluations in `errors`.
    pub labels: Vec<Word>,
    pub errors: TestErrors,
    /// `None` unless there are two classes, and the test set has rows of both.
    pub roc: Option<RocAnalysis>,
}

impl ModelResults {
    /// The results as a JSON object. Recalls are given at `target_rate` too.
    pub fn to_json(&self, target_rate: Option<f64>) -> Result<Value> {
        let TestErrors { all, unseen, error_above_eps } = &self.errors;
        let mut results = evaluation_to_json(all, &self.labels);
        if let Some(unseen) = unseen {
            results["unseen"] = evaluation_to_json(unseen, &self.labels);
            results["unseen"]["robust_error_bound_95"] =
                unseen.overall().robust_error_bound(0.95)?.into();
            results["unseen"]["robust_error_at_110_percent_eps"] = json!(error_above_eps);
        }
        if let Some(roc) = &self.roc {
            results["roc"] = roc.to_json(target_rate)?;
        }
        Ok(results)
    }
}

impl RocAnalysis {
    pub fn to_json(&self, target_rate: Option<f64>) -> Result<Value> {
        let point = |rate: f64| {
            let [recall, certified] = self.recalls_at(rate)?;
            Ok(
                json!({ "false_positive_rate": rate, "recall": recall, "certified_recall": certified }),
            )
        };
        let points = self.rates(target_rate).into_iter().map(point).collect::<Result<Vec<_>>>()?;
        let [auc, certified_auc] = self.areas();
        Ok(
            json!({ "positive": self.labels[1], "auc": auc, "certified_auc": certified_auc, "points": points }),
        )
    }
}

/// The errors over all rows, and under `classes` those of each label that has rows.
pub fn evaluation_to_json(evaluation: &Evaluation, labels: &[Word]) -> Value {
    let errors = |counts: ErrorCounts| {
        json!({
            "rows": counts.rows(),
            "clean_error": counts.clean_error(),
            "robust_error": counts.robust_error(),
            "undecided": counts.undecided(),
        })
    };
    let mut all = errors(evaluation.overall());
    for (label, &counts) in
        labels.iter().zip(evaluation.by_class()).filter(|(_, counts)| counts.rows() > 0)
    {
        let class = &mut all["classes"][label.as_str()];
        *class = errors(counts);
        class["recall"] = complement(counts.clean_error(), counts.rows()).into();
        class["certified_recall"] = certified_recall(counts).into();
    }
    all
}

pub fn certified_recall(counts: ErrorCounts) -> f64 {
    complement(counts.robust_error(), counts.rows())
}

/// One minus an `error` rate on `n_rows`. It is computed from the counts, because `1 − 0.07` is
/// below 0.93 in floating point, and would miss a limit that the model meets exactly.
fn complement(error: f64, n_rows: usize) -> f64 {
    let n_rows = n_rows as f64;
    (n_rows - (error * n_rows).round()) / n_rows
}
