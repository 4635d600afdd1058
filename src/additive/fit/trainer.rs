//! The stages of an additive fit: the convex descent, and the finish on the smoothed count.

use super::loss::{Derivatives, MeanLoss, Surrogate};
use super::objective::Objective;
use super::penalty::Penalty;
use super::sample::Sample;
use crate::classifier::Convergence;
use crate::data::class_sign;
use crate::estimator::Monitor;
use crate::numeric::vector::zip;
use crate::solver::{Descent, Point, Problem, StopReason, Stopping, minimise};

/// Between these, the tolerance is half the ratio of columns to rows. Closer solutions only fit
/// noise.
const LEAST_TOLERANCE: f64 = 1e-3;
const GREATEST_TOLERANCE: f64 = 4e-3;
/// About how many training rows the finish puts right by chance, for each step in use.
const CHANCE_GAIN: f64 = 0.2;
/// A start is scaled up by this factor, at most so many times.
const GROWTH: f64 = 1.5;
const MAX_GROWTHS: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    /// `None` leaves it to a rule.
    pub smoothed_finish: Option<bool>,
    pub max_iterations: usize,
    /// The other classes that each class has to beat.
    pub n_rivals: usize,
}

/// The heights and then the intercept, with how they were found.
pub(super) struct Minimiser {
    pub position: Vec<f64>,
    pub convergence: Convergence,
}

pub(super) struct Trainer<'a> {
    pub sample: &'a Sample,
    pub settings: Settings,
    pub seed: u64,
    pub monitor: &'a Monitor,
}

impl Trainer<'_> {
    pub fn fit(&self) -> Minimiser {
        let Settings { smoothed_finish, max_iterations, .. } = self.settings;
        let convex = self.descend(Surrogate::HINGE, &[], self.best_constant(), max_iterations);
        match smoothed_finish {
            _ if convex.convergence.stop == StopReason::Interrupted => convex,
            Some(false) => convex,
            Some(true) => self.descend(Surrogate::COUNT, &[], convex.position, max_iterations),
            None => self.finish_as_far_as_it_helps(convex),
        }
    }

    /// No steps, and about the intercept at which the two classes' hinges pull equally hard.
    fn best_constant(&self) -> Vec<f64> {
        let Surrogate { centre, sharpness, .. } = Surrogate::HINGE;
        let targets = &self.sample.targets;
        let excess_odds = targets.smallest_share().max(f64::EPSILON).recip() - 2.0;
        let margin = (centre + excess_odds.ln() / sharpness).max(0.0);
        let mut position = vec![0.0; self.sample.n_steps()];
        position.push(class_sign(targets.majority()) * margin);
        position
    }

    /// The smoothed count puts training rows right both by giving up hopeless ones, which carries
    /// over to new rows, and by fitting noise, which does not. So the result moves towards its
    /// minimiser by the share `gain / (gain + chance)`, as a shrinkage estimator does.
    fn finish_as_far_as_it_helps(&self, mut convex: Minimiser) -> Minimiser {
        let targets = &self.sample.targets;
        let was_right = self.sample.are_right(&convex.position);
        let error = targets.share(|row| !was_right[row]);
        if error == 0.0 {
            return convex;
        }
        let iterations = self.settings.max_iterations;
        let finished =
            self.descend(Surrogate::COUNT, &was_right, convex.position.clone(), iterations);
        if finished.convergence.stop == StopReason::Interrupted {
            convex.convergence.stop = StopReason::Interrupted;
        }
        let is_right = self.sample.are_right(&finished.position);
        let gain = (error - targets.share(|row| !is_right[row])) * targets.effective_size;
        if gain > 0.0 {
            let heights = &finished.position[..self.sample.n_steps()];
            let in_use = heights.iter().filter(|&&height| height > 0.0).count();
            let share = gain / (gain + CHANCE_GAIN * in_use as f64);
            convex.position =
                zip(&convex.position, &finished.position, |from, to| from + share * (to - from));
        }
        convex
    }

    fn tolerance(&self) -> f64 {
        let Sample { targets, effective_columns, .. } = self.sample;
        let noise = 0.5 * effective_columns / targets.effective_size;
        noise.clamp(LEAST_TOLERANCE, GREATEST_TOLERANCE)
    }

    fn descend(
        &self,
        surrogate: Surrogate,
        held: &[bool],
        start: Vec<f64>,
        max_iterations: usize,
    ) -> Minimiser {
        let Self { sample, seed, monitor, .. } = *self;
        let loss = MeanLoss { sample, surrogate, held };
        let penalty =
            Penalty::new(sample, surrogate.ridge, loss.slope_at(&start), self.settings.n_rivals);
        let objective = Objective { sample, loss, penalty, seed, monitor };
        let stopping = Stopping::new(self.tolerance(), max_iterations);
        let observe = |iteration, value| monitor.descended(iteration, sample.design.n_rows, value);
        let Descent { point, iterations, stop } =
            minimise(&objective, best_multiple(&objective, start), stopping, observe);
        let convergence = Convergence { bandwidth: None, objective: point.value, iterations, stop };
        Minimiser { position: point.position, convergence }
    }
}

/// Scales `position` up for as long as that helps, which changes no prediction. A descent would
/// raise the common steps first, and leave the rare ones behind.
fn best_multiple<'a>(objective: &Objective<'a>, position: Vec<f64>) -> Point<Derivatives<'a>> {
    let mut best = objective.evaluate(position);
    for _ in 0..MAX_GROWTHS {
        let larger = objective.evaluate(best.position.iter().map(|value| GROWTH * value).collect());
        if larger.value >= best.value {
            break;
        }
        best = larger;
    }
    best
}
