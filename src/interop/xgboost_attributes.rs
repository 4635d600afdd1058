//! What an XGBoost file records about the interface that wrote it, and so about how it is served.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::file::{as_strict_json, parse};
use crate::classifier::saving::malformed;
use crate::error::{Error, Result};

#[derive(Deserialize)]
pub(super) struct Attributes {
    best_iteration: Option<String>,
    /// JSON in a string. Only the scikit-learn interface's own `save_model` writes it.
    scikit_learn: Option<String>,
}

/// The settings of the scikit-learn interface that change predictions.
#[derive(Default)]
pub(super) struct Estimator {
    pub is_classifier: bool,
    /// A value that counts as missing, besides NaN. Versions from 2.0 on do not record it.
    pub missing: Option<f32>,
}

#[derive(Deserialize)]
struct SavedEstimator<'a> {
    _estimator_type: Option<String>,
    #[serde(borrow)]
    missing: Option<&'a RawValue>,
}

impl Attributes {
    pub fn estimator(&self) -> Result<Estimator> {
        let Some(json) = &self.scikit_learn else { return Ok(Estimator::default()) };
        let json = as_strict_json(json);
        let SavedEstimator { _estimator_type: kind, missing } =
            serde_json::from_str(&json).map_err(malformed)?;
        Ok(Estimator {
            is_classifier: kind.is_none_or(|kind| kind == "classifier"),
            missing: missing.map(|value| parse("missing", value.get())).transpose()?,
        })
    }

    /// How many of `n_trees` are served, where a round has `per_round`. The caller may have said
    /// whether the model `ends_at_best`.
    pub fn n_served_trees(
        &self,
        n_trees: usize,
        per_round: usize,
        ends_at_best: Option<bool>,
    ) -> Result<usize> {
        let Some(best) = &self.best_iteration else { return Ok(n_trees) };
        let n_rounds = parse::<usize>("best_iteration", best)?.saturating_add(1);
        let up_to_best = n_rounds.saturating_mul(per_round).min(n_trees);
        match ends_at_best.or(self.scikit_learn.is_some().then_some(true)) {
            Some(false) => Ok(n_trees),
            None if up_to_best < n_trees => Err(Error::Ambiguous {
                problem: format!(
                    "the model stopped early, and does not say how it is served: XGBClassifier and R use the {up_to_best} trees up to its best iteration, and a Python Booster uses all {n_trees}"
                ),
                option: "best_iteration",
            }),
            Some(true) | None => Ok(up_to_best),
        }
    }
}
