//! What a model's splits show about the values that its columns had in training.

use std::ops::RangeInclusive;

use robust_linear::{Label, RobustTrees};

/// The libraries split a 0/1 column just above 0, halfway, or just below 1. To part only its missing
/// values, XGBoost splits just below 0 or just above 2.
const FLAG_THRESHOLDS: [RangeInclusive<f64>; 4] =
    [-2e-5..=1e-6, 0.499_999..=0.500_001, 0.999_999..=1.0, 2.000_000_5..=2.000_02];
/// A split from here on parts only missing values from the others.
const ENDLESS: f64 = 1e38;
/// Two thresholds this close, for their size, enclose the one `f32` that XGBoost takes for missing.
const ONE_FLOAT: f64 = 2.0 * f32::EPSILON as f64;

/// The thresholds of each column.
pub struct Thresholds(Vec<Vec<f64>>);

impl Thresholds {
    pub fn of(model: &RobustTrees<f64, impl Label>) -> Self {
        let mut columns = vec![Vec::new(); model.n_columns()];
        for condition in model.rules().iter().flat_map(|rule| &rule.conditions) {
            let gaps = condition.gaps.iter().flat_map(|gap| [gap.start, gap.end]);
            let ends = gaps.chain([condition.low, condition.high]);
            columns[condition.column].extend(ends.filter(|end| end.abs() < ENDLESS));
        }
        for thresholds in &mut columns {
            thresholds.sort_by(f64::total_cmp);
            thresholds.dedup();
            let clusters = thresholds.chunk_by(|a, b| b - a <= ONE_FLOAT * a.abs());
            *thresholds = clusters.filter(|own| own.len() == 1).map(|own| own[0]).collect();
        }
        Self(columns)
    }

    /// Whether training had other values than 0 and 1 in this `column`.
    pub fn rule_out_flag(&self, column: usize) -> bool {
        !self.0[column].iter().all(|&threshold| is_for_flag(threshold))
    }

    /// Whether the model splits this `column`, and only as it would a flag.
    pub fn suggest_flag(&self, column: usize) -> bool {
        !self.0[column].is_empty() && !self.rule_out_flag(column)
    }
}

fn is_for_flag(threshold: f64) -> bool {
    FLAG_THRESHOLDS.iter().any(|own| own.contains(&threshold))
}

#[cfg(test)]
mod tests {
    use robust_linear::{Condition, Rule};

    use super::*;

    #[test]
    fn a_flag_is_told_from_a_count_whatever_value_is_missing() {
        let rule = |column, threshold| Rule::new([Condition::at_least(column, threshold)], 1.0);
        let around_marker = [rule(2, -999.000_03), rule(2, -998.999_97)];
        let rules = [rule(0, 1e-35), rule(1, 1e-35), rule(1, 1.5), rule(2, 0.999_999_97)];
        let model = RobustTrees::from_rules(4, rules.into_iter().chain(around_marker), 0.0, [0, 1]);
        let thresholds = Thresholds::of(&model.unwrap());
        assert_eq!(
            [0, 1, 2, 3].map(|own| thresholds.suggest_flag(own)),
            [true, false, true, false]
        );
        assert_eq!(
            [0, 1, 2, 3].map(|own| thresholds.rule_out_flag(own)),
            [false, true, false, false]
        );
    }
}
