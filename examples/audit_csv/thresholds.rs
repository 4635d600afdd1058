//! What a model's splits show about the values that its columns had in training.

use std::ops::RangeInclusive;

use robust_linear::{Label, RobustTrees};

/// The libraries split a 0/1 column just above 0, halfway, or just below 1. To part only its missing
/// values, XGBoost splits just below 0 or just above 2.
const FLAG_THRESHOLDS: [RangeInclusive<f64>; 4] =
    [-2e-5..=1e-6, 0.499_999..=0.500_001, 0.999_999..=1.0, 2.000_000_5..=2.000_02];
/// A split from here on parts only missing values from the others.
const ENDLESS: f64 = 1e38;

/// The least and the greatest threshold in each column that has any.
pub struct Thresholds(Vec<Option<[f64; 2]>>);

impl Thresholds {
    pub fn of(model: &RobustTrees<f64, impl Label>) -> Self {
        let mut ends = vec![None; model.n_columns()];
        for condition in model.rules().iter().flat_map(|rule| &rule.conditions) {
            for end in [condition.low, condition.high].into_iter().filter(|end| end.abs() < ENDLESS)
            {
                let [least, greatest]: [f64; 2] = ends[condition.column].unwrap_or([end; 2]);
                ends[condition.column] = Some([least.min(end), greatest.max(end)]);
            }
        }
        Self(ends)
    }

    /// Whether training had other values than 0 and 1 in this `column`.
    pub fn rule_out_flag(&self, column: usize) -> bool {
        self.0[column].is_some_and(|ends| !ends.into_iter().all(is_for_flag))
    }

    /// Whether the model splits this `column`, and only as it would a flag.
    pub fn suggest_flag(&self, column: usize) -> bool {
        self.0[column].is_some() && !self.rule_out_flag(column)
    }
}

fn is_for_flag(threshold: f64) -> bool {
    FLAG_THRESHOLDS.iter().any(|own| own.contains(&threshold))
}
