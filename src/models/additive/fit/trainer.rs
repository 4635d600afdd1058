//! An additive fit from top to bottom. Its two stages are the hinge and the smoothed count.

use super::loss::{Derivatives, MeanLoss};
use super::objective::AdditiveObjective;
use super::penalty::Penalty;
use super::sample::{BinnedSample, binned_sample};
use super::solution::Solution;
use crate::data::{Targets, class_sign};
use crate::estimator::binning::{Order, Surrogate};
use crate::estimator::two_stage::{self, Finish, TwoStageFit};
use crate::estimator::{Candidate, Minimiser, Monitor, Task, is_error};
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::solver::{Point, Problem, Stopping, minimise};

/// Closer solutions only fit noise.
const TOLERANCE: f64 = 2e-3;
/// A start is scaled up by this factor, at most so many times.
const GROWTH: f64 = 1.5;
const MAX_GROWTHS: usize = 12;
/// An editor's moves share its budget if their gains differ by less than this. From no steps, only
/// many together gain anything, so a descent with the wider span comes first.
const SOFTNESS: f64 = 0.1;
const WIDE_SOFTNESS: f64 = 1.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub finish: Finish,
    pub max_iterations: usize,
    /// The other classes that each class has to beat.
    pub n_rivals: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { finish: Finish::Blended, max_iterations: 200, n_rivals: 1 }
    }
}

struct Stages<'a> {
    task: &'a Task<'a>,
    settings: Settings,
    sample: &'a BinnedSample<'a>,
}

/// The thresholds are values of `F`.
pub(crate) fn solve<F: Float>(task: &Task<'_>, settings: Settings) -> Solution {
    let order = Order::new(&task.targets);
    // The finish counts errors, which for a rare class spoils the ranking.
    let finish = if task.rate.is_some() { Finish::Never } else { settings.finish };
    parallel::within_pool(task.rows.work(), || {
        let sample = &binned_sample::<F>(task, &order);
        Solution::new(sample, &order, two_stage::fit(&Stages { task, settings, sample }, finish))
    })
}

impl TwoStageFit for Stages<'_> {
    fn monitor(&self) -> &Monitor {
        &self.task.monitor
    }

    fn targets(&self) -> &Targets {
        &self.sample.targets
    }

    fn margins(&self, position: &[f64]) -> Vec<f64> {
        self.sample.margins(position).to_vec()
    }

    /// Each step in use has a threshold and a height.
    fn optimism(&self, position: &[f64]) -> f64 {
        let heights = &position[..self.sample.n_steps()];
        let in_use = heights.iter().filter(|&&height| height > 0.0).count();
        2.0 * in_use as f64 / self.targets().effective_size
    }

    /// It starts with no steps, at about the intercept where the two classes' hinges pull equally
    /// hard.
    fn fit_convex(&self) -> Minimiser {
        let Surrogate { centre, sharpness, .. } = Surrogate::HINGE;
        let excess_odds = self.targets().smallest_share().max(f64::EPSILON).recip() - 2.0;
        let margin = (centre + excess_odds.ln() / sharpness).max(0.0);
        let mut start = vec![0.0; self.sample.n_steps()];
        start.push(class_sign(self.targets().majority()) * margin);
        if self.sample.editor.is_some() {
            start = self.descend(Surrogate::HINGE, &[], WIDE_SOFTNESS, start).position;
        }
        self.descend(Surrogate::HINGE, &[], SOFTNESS, start)
    }

    /// For a blend, no row that is robust at the start is given up, and the report stays the convex
    /// descent's.
    fn fit_count(&self, start: &Candidate) -> Candidate {
        let position = start.minimiser.position.clone();
        if self.settings.finish == Finish::Full {
            return self.judge(self.descend(Surrogate::COUNT, &[], SOFTNESS, position));
        }
        let held: Vec<bool> = start.margins.iter().map(|&margin| !is_error(margin)).collect();
        let position = self.descend(Surrogate::COUNT, &held, SOFTNESS, position).position;
        self.judge(Minimiser { position, ..start.minimiser })
    }
}

impl Stages<'_> {
    fn descend(
        &self,
        surrogate: Surrogate,
        held: &[bool],
        softness: f64,
        start: Vec<f64>,
    ) -> Minimiser {
        let (sample, monitor) = (self.sample, self.monitor());
        let loss = MeanLoss { sample, surrogate, softness, held };
        let penalty =
            Penalty::new(sample, surrogate.ridge, loss.slope_at(&start), self.settings.n_rivals);
        let objective =
            AdditiveObjective { sample, loss, penalty, seed: self.task.options.seed(), monitor };
        let stopping = Stopping::new(TOLERANCE, self.settings.max_iterations);
        let observe = |iteration, value| monitor.descended(iteration, sample.design.n_rows, value);
        Minimiser::new(
            minimise(&objective, best_multiple(&objective, start), stopping, &observe),
            None,
        )
    }
}

/// Scales `position` up for as long as that helps, which changes no prediction. A descent would
/// raise the common steps first, and leave the rare ones behind.
fn best_multiple<'a>(
    objective: &AdditiveObjective<'a>,
    position: Vec<f64>,
) -> Point<Derivatives<'a>> {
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
