//! A weighted sample of each class's values in one column, from which thresholds are chosen.
//!
//! Sorted by value, a sample leaves a *gap* between each two neighbouring points, and a *tail*
//! beyond each end. Values that were not sampled are added back where they matter most:
//!
//! - In the two tails, which may hold a rare but informative value.
//! - In the gaps that contain the most weight of the other class. If the other class is rare, it
//!   may lie almost entirely in one gap, and the best threshold is then in that gap too.

use std::ops::Range;

use super::column::MISSING;
use crate::data::{NEGATIVE, POSITIVE, SampledRows, StoredColumn, Targets};
use crate::numeric::order::keep_smallest;
use crate::numeric::simd;

/// The approximate maximum number of values that are sampled from each class.
const SAMPLED_VALUES: usize = 2048;
/// The number of interior gaps of a sample whose values are added back, in addition to the two
/// tails.
const REFILLED_GAPS: usize = 2;

/// A value, with the total weight of the rows that it represents. A missing value is −∞.
#[derive(Clone, Copy)]
pub(super) struct WeightedValue {
    pub value: f64,
    pub weight: f64,
}

/// The values of one class in one column.
pub(super) struct ClassValues<'a> {
    pub column: StoredColumn<'a>,
    /// The range of the column's stored values that belong to this class.
    pub span: Range<usize>,
    pub targets: &'a Targets,
    /// `None` if the column stores a value for every row of the class. Otherwise, the class's total
    /// weight, from which the weight of the unstored zeros is found by subtraction.
    pub weight_with_zeros: Option<f64>,
}

/// Returns the samples of the negative class and the positive class, each sorted by increasing
/// value.
pub(super) fn sample_values(classes: &[ClassValues<'_>; 2], seed: u64) -> [Vec<WeightedValue>; 2] {
    let mut samples = classes.each_ref().map(|class| class.sample(seed));
    let omitted = [[NEGATIVE, POSITIVE], [POSITIVE, NEGATIVE]]
        .map(|[class, other]| classes[class].omitted_values(&samples[class], &samples[other]));
    for (sample, mut omitted) in samples.iter_mut().zip(omitted) {
        sample.append(&mut omitted);
        sort(sample);
    }
    samples
}

/// Sorts by value. `numeric::order::sort_by_key` moves its items in a second pass, and would slow a
/// fit on pixel data by 6%.
fn sort(values: &mut [WeightedValue]) {
    values.sort_by(|a, b| a.value.total_cmp(&b.value));
}

impl ClassValues<'_> {
    /// The weight of the row that holds the column's stored value at `position`.
    fn weight(&self, position: usize) -> f64 {
        self.targets
            .weight(self.column.row_indices.map_or(position, |indices| indices[position] as usize))
    }

    fn is_subsampled(&self) -> bool {
        self.span.len() > SAMPLED_VALUES
    }

    /// Draws a sorted, weighted sample of the class's values. All unstored zeros become one point.
    fn sample(&self, seed: u64) -> Vec<WeightedValue> {
        let weights = self.span.clone().map(|position| self.weight(position));
        let stored_weight: f64 = weights.clone().sum();
        // The expected number of draws for each unit of weight. An infinite rate keeps every value.
        let rate = if self.is_subsampled() {
            SAMPLED_VALUES as f64 / stored_weight
        } else {
            f64::INFINITY
        };
        // `drawn.rows` holds positions among the column's stored values.
        let drawn =
            SampledRows::stratified(self.span.start, weights.map(|weight| (weight, rate)), seed);
        // `f64::max` ignores a NaN, so a missing value becomes `MISSING`.
        let value = |position: usize| self.column.values[position].max(MISSING);
        let weighted_value =
            |(position, weight): (usize, f64)| WeightedValue { value: value(position), weight };
        let mut sample: Vec<WeightedValue> =
            drawn.rows.into_iter().zip(drawn.weights).map(weighted_value).collect();
        let zeros =
            |total: f64| WeightedValue { value: 0.0, weight: (total - stored_weight).max(0.0) };
        sample.extend(self.weight_with_zeros.map(zeros));
        sort(&mut sample);
        sample
    }

    /// Returns the values that `sample` omitted in its two tails, and in the gaps that contain the
    /// most weight of `other_class`.
    fn omitted_values(
        &self,
        sample: &[WeightedValue],
        other_class: &[WeightedValue],
    ) -> Vec<WeightedValue> {
        let (true, Some(minimum), Some(maximum)) =
            (self.is_subsampled(), sample.first(), sample.last())
        else {
            return Vec::new();
        };
        let mut others = other_class.iter().peekable();
        let mut interior_gaps = Vec::new();
        for ends in sample.windows(2) {
            let gap = [ends[0].value, ends[1].value];
            while others.next_if(|point| point.value <= gap[0]).is_some() {}
            let inside = std::iter::from_fn(|| others.next_if(|point| point.value < gap[1]));
            interior_gaps.push((inside.map(|point| point.weight).sum::<f64>(), gap));
        }
        interior_gaps.retain(|&(weight, _)| weight > 0.0);
        keep_smallest(&mut interior_gaps, REFILLED_GAPS, |(weight, _)| -weight);

        let tails = [[f64::NEG_INFINITY, minimum.value], [maximum.value, f64::INFINITY]];
        let gaps: Vec<[f64; 2]> =
            interior_gaps.into_iter().map(|(_, gap)| gap).chain(tails).collect();
        let values = &self.column.values[self.span.clone()];
        let weighted_value = |index: usize| WeightedValue {
            value: values[index],
            weight: self.weight(self.span.start + index),
        };
        let omitted = simd::indices_within(values, &gaps).into_iter().map(weighted_value);
        omitted.filter(|point| point.weight > 0.0).collect()
    }
}
