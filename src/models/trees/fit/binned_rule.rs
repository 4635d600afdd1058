//! A rule on the bins of a design, and what its height costs.

use std::ops::Range;

use crate::estimator::binning::{Design, plain_lasso};
use crate::numeric::simd;

/// For each test of a rule: the ridge in rows, and the lasso as a share of an additive step's.
const RIDGE: f64 = 4.0;
const LASSO: f64 = 0.8;

/// A step of a column, by their places in the design.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Test {
    pub column: usize,
    pub step: usize,
}

/// It adds `sign·height` to the score of each row for which all its tests hold, as attacked.
///
/// A positive rule wants a row above its rising steps and below its falling ones, and a negative
/// rule the reverse. Either way, the move against the step is the move against the rule.
#[derive(Clone)]
pub(super) struct BinnedRule {
    pub sign: f64,
    /// With none, the rule is an intercept.
    pub tests: Vec<Test>,
    pub height: f64,
    /// That of the rows for which it holds.
    pub share: f64,
}

impl BinnedRule {
    pub fn new(sign: f64) -> Self {
        Self { sign, tests: Vec::new(), height: 0.0, share: 0.0 }
    }

    /// Whether a test holds for the rows that pass its step, or else for the others.
    pub fn wants_passing(&self, design: &Design<'_>, test: Test) -> bool {
        design.columns[test.column].steps[test.step].sign() == self.sign
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.sign, self.tests.len()) == (other.sign, other.tests.len())
            && self.tests.iter().all(|test| other.tests.contains(test))
    }

    /// Half the mean distance of its value from that value's own mean.
    pub fn importance(&self) -> f64 {
        self.height * self.variance()
    }

    fn variance(&self) -> f64 {
        self.share * (1.0 - self.share)
    }

    /// Sets each byte of `mask` to all ones if the rule holds for that one of some `rows` of a
    /// `class`, and else to 0.
    #[inline(always)]
    pub fn write_mask(
        &self,
        design: &Design<'_>,
        class: usize,
        rows: &Range<usize>,
        mask: &mut [i8],
    ) {
        mask.fill(-1);
        for &test in &self.tests {
            let column = &design.columns[test.column];
            let (bins, first_bin) = (
                column.bins_of_span(class, rows.clone()),
                column.steps[test.step].first_bins[class],
            );
            simd::narrow_mask(mask, &bins, first_bin, self.wants_passing(design, test));
        }
    }
}

/// A rule pays for each of its tests about what a step of an additive model does, so it grows long
/// only where that gains much. Both parts are measured in rows.
#[derive(Clone, Copy)]
pub(super) struct Penalty {
    effective_size: f64,
}

impl Penalty {
    pub fn new(effective_size: f64) -> Self {
        Self { effective_size }
    }

    /// The lasso and the ridge of a rule of so many tests, whose rows are not yet known.
    pub fn least(self, n_tests: usize) -> [f64; 2] {
        [LASSO, RIDGE].map(|factor| factor * n_tests as f64)
    }

    pub fn of(self, rule: &BinnedRule) -> [f64; 2] {
        let [lasso, ridge] = self.least(rule.tests.len());
        [lasso * plain_lasso((self.effective_size * rule.variance()).sqrt()), ridge]
    }
}
