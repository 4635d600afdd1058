//! Each class's values in one column, as a weighted sample from which thresholds are chosen.
//!
//! Between two neighbours in a sample lie values that it has missed. Where those matter, they are
//! fetched: in the tails, which may hold a rare flag, and in the gaps that hold most of the other
//! class. A boundary with a rare class lies there.

use std::ops::Range;

use super::column::PRESENT;
use crate::data::{Column, Drawn, NEGATIVE, POSITIVE, Targets};
use crate::numeric::order::keep_least;
use crate::numeric::simd;

/// About the most values of a class that are drawn.
const SAMPLED_VALUES: usize = 2048;
/// The gaps that are filled in besides the two tails.
const CONTESTED_GAPS: usize = 2;

/// A value, with the weight of the rows that it stands for. A missing one is −∞.
#[derive(Clone, Copy)]
pub(super) struct Mass {
    pub value: f64,
    pub weight: f64,
}

/// One class's part of a column.
pub(super) struct ClassValues<'a> {
    pub column: Column<'a>,
    /// Its entries in the column.
    pub span: Range<usize>,
    pub targets: &'a Targets,
    /// The weight of all its rows, if some of them store nothing.
    pub weight_with_zeros: Option<f64>,
}

/// The masses of the negative class and of the positive class, in rising order.
pub(super) fn masses(classes: &[ClassValues<'_>; 2], seed: u64) -> [Vec<Mass>; 2] {
    let mut samples = classes.each_ref().map(|class| class.sample(seed));
    let missed = [[NEGATIVE, POSITIVE], [POSITIVE, NEGATIVE]]
        .map(|[own, other]| classes[own].missed_by(&samples[own], &samples[other]));
    for (sample, mut missed) in samples.iter_mut().zip(missed) {
        sample.append(&mut missed);
        sort(sample);
    }
    samples
}

/// The shared sort moves its items in a second pass, which here would cost a fit on images 6%.
fn sort(masses: &mut [Mass]) {
    masses.sort_by(|a, b| a.value.total_cmp(&b.value));
}

impl ClassValues<'_> {
    fn weight(&self, entry: usize) -> f64 {
        self.targets.weight(self.column.places.map_or(entry, |places| places[entry] as usize))
    }

    fn is_sampled(&self) -> bool {
        self.span.len() > SAMPLED_VALUES
    }

    fn sample(&self, seed: u64) -> Vec<Mass> {
        let weights = self.span.clone().map(|entry| self.weight(entry));
        let stored: f64 = weights.clone().sum();
        let rate = if self.is_sampled() { SAMPLED_VALUES as f64 / stored } else { f64::INFINITY };
        let drawn = Drawn::stratified(self.span.start, weights.map(|weight| (weight, rate)), seed);
        // `max` turns a NaN into its other argument.
        let value = |entry: usize| self.column.values[entry].max(PRESENT);
        let mass = |(entry, weight): (usize, f64)| Mass { value: value(entry), weight };
        let mut sample: Vec<Mass> = drawn.rows.into_iter().zip(drawn.weights).map(mass).collect();
        let zeros = |total: f64| Mass { value: 0.0, weight: (total - stored).max(0.0) };
        sample.extend(self.weight_with_zeros.map(zeros));
        sort(&mut sample);
        sample
    }

    /// The values in the gaps of this class's `sample` that matter.
    fn missed_by(&self, sample: &[Mass], other_class: &[Mass]) -> Vec<Mass> {
        let (true, Some(least), Some(greatest)) =
            (self.is_sampled(), sample.first(), sample.last())
        else {
            return Vec::new();
        };
        let mut others = other_class.iter().peekable();
        let mut contested = Vec::new();
        for ends in sample.windows(2) {
            let gap = [ends[0].value, ends[1].value];
            while others.next_if(|mass| mass.value <= gap[0]).is_some() {}
            let inside = std::iter::from_fn(|| others.next_if(|mass| mass.value < gap[1]));
            contested.push((inside.map(|mass| mass.weight).sum::<f64>(), gap));
        }
        contested.retain(|&(weight, _)| weight > 0.0);
        keep_least(&mut contested, CONTESTED_GAPS, |(weight, _)| -weight);

        let tails = [[f64::NEG_INFINITY, least.value], [greatest.value, f64::INFINITY]];
        let gaps: Vec<[f64; 2]> = contested.into_iter().map(|(_, gap)| gap).chain(tails).collect();
        let values = &self.column.values[self.span.clone()];
        let mass = |place: usize| Mass {
            value: values[place],
            weight: self.weight(self.span.start + place),
        };
        let missed = simd::places_within(values, &gaps).into_iter().map(mass);
        missed.filter(|mass| mass.weight > 0.0).collect()
    }
}
