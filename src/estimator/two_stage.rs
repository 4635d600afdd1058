//! A convex fit, a descent on the smoothed count from there, and a blend of the two.
//!
//! The second descent, the *finish*, puts training rows right both by giving up hopeless ones,
//! which carries over to new rows, and by fitting noise, which does not. So a fit moves only part
//! of the way to its result, as a shrinkage estimator does. Where scores are linear in the
//! position, a row that is robust at both ends stays so.

use super::candidate::{Candidate, Minimiser, error_of};
use super::progress::Monitor;
use crate::data::Targets;
use crate::numeric::vector::zip;

/// About the share of the errors that a finish puts right by chance, or of the weights if they are
/// fewer.
const CHANCE_GAIN: f64 = 0.1;

/// How far a fit follows the smoothed count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Finish {
    Never,
    /// As far as the rows that it puts right outnumber those that chance would.
    Blended,
    Full,
}

impl Finish {
    /// What a builder's `smoothed_finish` asks for.
    pub fn chosen(finish: bool) -> Self {
        if finish { Self::Full } else { Self::Never }
    }
}

/// What a kind of model supplies to be trained in two stages.
pub(crate) trait TwoStageFit {
    fn monitor(&self) -> &Monitor;

    fn targets(&self) -> &Targets;

    /// Each row's margin under attack, in the order of the targets.
    fn margins(&self, position: &[f64]) -> Vec<f64>;

    /// The weights that a fit near `position` is free to set, for each row.
    fn optimism(&self, position: &[f64]) -> f64;

    fn fit_convex(&self) -> Minimiser;

    /// Where the finish starts: the `convex` fit, or another position that makes fewer errors.
    fn best_start(&self, convex: Candidate) -> Candidate {
        convex
    }

    /// Whether a blended finish is worth its time.
    fn is_worth_finishing(&self, start: &Candidate) -> bool {
        errs_more_than_chance_mends(start.error, self.optimism(&start.minimiser.position))
    }

    /// Descends on the smoothed count. The result has the scale of the `start`.
    fn fit_count(&self, start: &Candidate) -> Candidate;

    fn error(&self, margins: &[f64]) -> f64 {
        error_of(margins, self.targets())
    }

    fn judge(&self, minimiser: Minimiser) -> Candidate {
        let margins = self.margins(&minimiser.position);
        Candidate { error: self.error(&margins), minimiser, margins }
    }
}

/// With few errors beside many weights, a finish could only fit noise.
pub(crate) fn errs_more_than_chance_mends(error: f64, optimism: f64) -> bool {
    error > CHANCE_GAIN * optimism.min(1.0)
}

pub(crate) fn fit(stages: &dyn TwoStageFit, finish: Finish) -> Candidate {
    let monitor = stages.monitor();
    let convex = stages.judge(stages.fit_convex());
    if finish == Finish::Never {
        return convex;
    }
    let start = stages.best_start(convex);
    match finish {
        _ if monitor.is_interrupted() => start,
        Finish::Full => stages.fit_count(&start),
        _ if stages.is_worth_finishing(&start) => blend(stages, stages.fit_count(&start), start),
        _ => start,
    }
}

/// Moves from the `start` by the share `gain / (gain + chance)` of the way.
fn blend(stages: &dyn TwoStageFit, finished: Candidate, start: Candidate) -> Candidate {
    let Minimiser { position, convergence } = finished.minimiser;
    let gain = start.error - finished.error;
    if gain <= 0.0 {
        return Candidate { minimiser: Minimiser { convergence, ..start.minimiser }, ..start };
    }
    let chance = CHANCE_GAIN * start.error.min(stages.optimism(&position));
    let share = gain / (gain + chance);
    let position = zip(&start.minimiser.position, &position, |from, to| from + share * (to - from));
    stages.judge(Minimiser { position, convergence })
}
