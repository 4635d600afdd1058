//! What every step of a fit works with.

use std::sync::Arc;

use super::settings::{Initialisation, Settings};
use crate::data::{Sample, Standardiser, Table, Targets};
use crate::estimator::{FitOptions, Monitor, subsample_sizes};
use crate::linear::risk::{Loss, MarginPenalty, NewtonAccuracy, Objective, Regularisation};
use crate::numeric::vector::zip;
use crate::threat::Attacker;

/// The span of margins, in bandwidths, over which the search smooths the penalty's kinks.
pub(super) const SEARCH_KINK_SMOOTHING: f64 = 0.1;
/// A single descent gains from a sample only if the table is this many times larger.
const WORTH_A_SAMPLE: usize = 8;

/// The training rows and the search's samples of them, which fits at several radii share.
pub(super) struct Samples<'a> {
    pub standardiser: Arc<Standardiser>,
    pub all_rows: Sample<'a>,
    /// Compact copies of more and more rows. There may be none.
    pub subsamples: Vec<Sample<'a>>,
}

impl<'a> Samples<'a> {
    pub fn new(
        rows: Table<'a>,
        targets: Targets,
        options: &FitOptions,
        settings: &Settings,
    ) -> Self {
        let mut sizes = subsample_sizes(&*rows);
        match settings.initialisation {
            Initialisation::Search { .. } => {}
            Initialisation::Mean => sizes.retain(|size| WORTH_A_SAMPLE * size <= rows.n_rows()),
            Initialisation::Warm { .. } => sizes.clear(),
        }
        let standardiser = Arc::new(Standardiser::new(&*rows, &targets, options.has_intercept));
        let all_rows = Sample { rows, targets, standardiser: Some(standardiser.clone()) };

        // Each is drawn from the next larger one, which is quicker to read than the table.
        let mut subsamples: Vec<Sample<'a>> = Vec::new();
        for &size in sizes.iter().rev() {
            subsamples.push(subsamples.last().unwrap_or(&all_rows).subsample(size, options.seed));
        }
        subsamples.reverse();
        Self { standardiser, all_rows, subsamples }
    }

    /// The smallest sample, on which starts are found and ranked.
    pub fn pilot(&self) -> &Sample<'a> {
        self.subsamples.first().unwrap_or(&self.all_rows)
    }

    /// The position with these weights, given in the data's units, and this score at the centre.
    pub fn position(&self, weights: &[f64], score_at_centre: f64) -> Vec<f64> {
        let mut position = zip(weights, &self.standardiser.scale, |weight, scale| weight * scale);
        position.push(score_at_centre);
        position
    }
}

/// A fit at one radius.
///
/// Its positions are in standard coordinates, and its bandwidths are in the penalty's margin units.
pub(super) struct Context<'a> {
    pub options: &'a FitOptions,
    pub settings: &'a Settings,
    pub attacker: &'a Attacker,
    pub samples: &'a Samples<'a>,
    pub eps: f64,
    pub penalty: MarginPenalty,
    pub monitor: Monitor<'a>,
}

impl Context<'_> {
    /// The smoothed robust error on `sample`.
    pub fn objective<'o>(&'o self, sample: &'o Sample<'o>, bandwidth: f64) -> Objective<'o> {
        Objective {
            sample,
            penalty: &self.penalty,
            loss: Loss::Step(&*self.settings.smoothing),
            regularisation: Regularisation::Sphere { radius: bandwidth.recip() },
            has_intercept: self.options.has_intercept,
            kink_smoothing: SEARCH_KINK_SMOOTHING,
            accuracy: NewtonAccuracy::Rough,
        }
    }

    /// The objective on the unit sphere with no kink smoothed, for its true margins and errors.
    pub fn unit_objective<'o>(&'o self, sample: &'o Sample<'o>) -> Objective<'o> {
        Objective { kink_smoothing: 0.0, ..self.objective(sample, 1.0) }
    }
}
