//! Infers from a model's split thresholds which of its columns were binary (only 0 and 1) in
//! training. The attacker flips a binary column, whereas it shifts a numeric one.

use std::ops::RangeInclusive;

use robust_linear::Rule;

/// The thresholds that can occur on a binary column. XGBoost and LightGBM split such a column just
/// above 0, at 0.5 or just below 1. To separate only missing values, XGBoost splits outside the
/// observed range: just below 0, or just above 2 (twice the column's largest value).
const BINARY_THRESHOLDS: [RangeInclusive<f64>; 4] =
    [-2e-5..=1e-6, 0.499_999..=0.500_001, 0.999_999..=1.0, 2.000_000_5..=2.000_02];
/// A threshold of at least this magnitude only separates missing values from the rest.
const INFINITE_THRESHOLD: f64 = 1e38;
/// Thresholds within this relative distance of each other are ignored.
///
/// XGBoost can be told that a number such as −999 means "missing". To send that one `f32` the same
/// way as NaN, the importer adds a threshold just below it and one just above. Such a pair says
/// nothing about the column's values in training.
const ADJACENT_F32_TOLERANCE: f64 = 2.0 * f32::EPSILON as f64;

/// The sorted split thresholds of each column.
pub struct SplitThresholds(Vec<Vec<f64>>);

impl SplitThresholds {
    pub fn from_rules(rules: &[Rule<f64>], n_columns: usize) -> Self {
        let mut columns = vec![Vec::new(); n_columns];
        for condition in rules.iter().flat_map(|rule| &rule.conditions) {
            // A condition accepts the values from `low` to `high`, except those in its `gaps`.
            let gaps = condition.gaps.iter().flat_map(|gap| [gap.start, gap.end]);
            let ends = gaps.chain([condition.low, condition.high]);
            columns[condition.column].extend(ends.filter(|end| end.abs() < INFINITE_THRESHOLD));
        }
        for thresholds in &mut columns {
            thresholds.sort_by(f64::total_cmp);
            thresholds.dedup();
            let clusters = thresholds.chunk_by(|a, b| b - a <= ADJACENT_F32_TOLERANCE * a.abs());
            *thresholds =
                clusters.filter(|cluster| cluster.len() == 1).map(|cluster| cluster[0]).collect();
        }
        Self(columns)
    }

    /// Returns whether some split shows that `column` had values other than 0 and 1 in training.
    pub fn rule_out_binary(&self, column: usize) -> bool {
        !self.0[column].iter().all(|&threshold| is_binary_threshold(threshold))
    }

    /// Returns whether the model splits `column`, and only at thresholds that suit a binary column.
    pub fn suggest_binary(&self, column: usize) -> bool {
        !self.0[column].is_empty() && !self.rule_out_binary(column)
    }
}

fn is_binary_threshold(threshold: f64) -> bool {
    BINARY_THRESHOLDS.iter().any(|range| range.contains(&threshold))
}

#[cfg(test)]
mod tests {
    use robust_linear::Condition;

    use super::*;

    #[test]
    fn binary_columns_are_distinguished_from_counts_despite_a_missing_marker() {
        let rule = |column, threshold| Rule::new([Condition::at_least(column, threshold)], 1.0);
        let around_marker = [rule(2, -999.000_03), rule(2, -998.999_97)];
        let rules = [rule(0, 1e-35), rule(1, 1e-35), rule(1, 1.5), rule(2, 0.999_999_97)];
        let thresholds = SplitThresholds::from_rules(&[&rules[..], &around_marker].concat(), 4);
        assert_eq!(
            [0, 1, 2, 3].map(|column| thresholds.suggest_binary(column)),
            [true, false, true, false]
        );
        assert_eq!(
            [0, 1, 2, 3].map(|column| thresholds.rule_out_binary(column)),
            [false, true, false, false]
        );
    }
}
