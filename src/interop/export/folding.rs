//! Folds the encoding of the input into a rule, so that the rule tests the input columns directly.
//!
//! For example, `age < 30` on an imputed column also holds for a missing age if the median is below
//! 30. And two conditions on one-hot columns of `job` become one condition on a set of jobs.

use super::inputs::{EncodedColumn, ExportInputs, InputColumn};
use super::tree::{Comparison, Requirement};
use crate::models::trees::{Condition, Rule, change_points};
use crate::numeric::float::Float;

/// The values of one input column that a rule accepts.
pub(super) struct InputCondition {
    pub column: usize,
    pub values: AcceptedValues,
    /// Whether a missing value is accepted. An unknown category counts as missing.
    pub missing: bool,
}

pub(super) enum AcceptedValues {
    /// The increasing ends of disjoint intervals `[start, stop)`. Starts and stops alternate, and
    /// the last interval has no stop if it is unbounded.
    Intervals(Vec<f64>),
    /// Whether each level of a categorical column is accepted.
    Levels(Vec<bool>),
}

/// The conditions of `rule`, with one for each input column that it tests. They are for a runtime
/// that holds its input as `T`: thresholds are rounded up to `T`, so every value of that type is on
/// the same side of them as before.
pub(super) fn input_conditions<T: Float>(
    rule: &Rule<f64>,
    inputs: &ExportInputs,
) -> Vec<InputCondition> {
    // The conditions on each input column, in the order in which the rule first tests them.
    let mut by_input = Vec::<(usize, Vec<_>)>::new();
    for condition in &rule.conditions {
        let encoded = &inputs.encoded[condition.column];
        match by_input.iter_mut().find(|(input, _)| *input == encoded.input) {
            Some((_, conditions)) => conditions.push((encoded, condition)),
            None => by_input.push((encoded.input, vec![(encoded, condition)])),
        }
    }
    let conditions = by_input.iter().map(|(column, conditions)| {
        InputCondition::new::<T>(*column, &inputs.columns[*column], conditions)
    });
    conditions.collect()
}

impl InputCondition {
    /// Combines the `conditions` on those encoded columns that are computed from `input`.
    fn new<T: Float>(
        column: usize,
        input: &InputColumn,
        conditions: &[(&EncodedColumn, &Condition<f64>)],
    ) -> Self {
        let round_up = |value: f64| T::at_least(value).widen();
        let markers = input.missing_numbers.iter().map(|&marker| T::nearest(marker).widen());
        let accepts = |value: f64| {
            let is_marker = markers.clone().any(|marker| marker == value);
            let value = if is_marker { f64::NAN } else { value };
            conditions.iter().all(|(encoded, condition)| condition.holds(encoded.encode(value)))
        };
        let values = if input.is_categorical() {
            let codes = 0..input.levels.len();
            AcceptedValues::Levels(codes.map(|code| accepts(code as f64)).collect())
        } else {
            let mut candidates =
                Vec::from_iter(markers.clone().flat_map(|marker| [marker, marker.next_up()]));
            for (encoded, condition) in conditions {
                match &encoded.ones {
                    Some(ones) => candidates.extend([ones.start, ones.end]),
                    None => candidates.extend(condition.endpoints()),
                }
            }
            let candidates = candidates.into_iter().map(round_up).collect();
            AcceptedValues::Intervals(change_points(candidates, accepts))
        };
        Self { column, values, missing: accepts(f64::NAN) }
    }

    /// The condition as mutually exclusive alternatives, each of which is a list of requirements
    /// that must all be met. There is no alternative if the condition never holds.
    #[inline]
    pub fn alternatives(&self) -> Vec<Vec<Requirement>> {
        let Self { column, missing, .. } = *self;
        let ends = match &self.values {
            AcceptedValues::Intervals(ends) => ends,
            AcceptedValues::Levels(is_accepted) => {
                // A missing value is in no set, so list the levels that are treated unlike it.
                let codes = (0..).zip(is_accepted).filter(|&(_, &accepted)| accepted != missing);
                let codes = Vec::from_iter(codes.map(|(code, _)| code));
                return match (codes.is_empty(), missing) {
                    (true, false) => vec![],
                    (true, true) => vec![vec![]],
                    (false, _) => vec![vec![Comparison::one_of(column, codes).requiring(!missing)]],
                };
            }
        };
        let at_least = |threshold, outcome: bool, accepts_missing: bool| {
            Comparison::at_least(column, threshold, outcome == accepts_missing).requiring(outcome)
        };
        // Without any interval, the condition can hold only for a missing value, which is the only
        // value that can fail a comparison with −∞.
        if ends.is_empty() {
            return Vec::from_iter(missing.then(|| vec![at_least(f64::NEG_INFINITY, false, true)]));
        }
        let interval = |(index, ends): (usize, &[f64])| {
            let (start, stop) = (ends[0], ends.get(1));
            let accepts_missing = missing && index == 0;
            let needs_start = start > f64::NEG_INFINITY || (stop.is_none() && !accepts_missing);
            let start = needs_start.then(|| at_least(start, true, accepts_missing));
            let stop = stop.map(|&stop| at_least(stop, false, accepts_missing));
            start.into_iter().chain(stop).collect()
        };
        ends.chunks(2).enumerate().map(interval).collect()
    }
}
