//! A head's two stages: the cross-entropy with a ridge, and the smoothed count.

use std::iter::once_with;

use super::centroids::nearest_centroid;
use super::loss::RowLoss;
use super::objective::HeadObjective;
use super::uneven;
use crate::data::{Sample, Targets};
use crate::estimator::bandwidth::{BandwidthRule, rule_of_thumb};
use crate::estimator::two_stage::{Finish, TwoStageFit};
use crate::estimator::{Bandwidth, Candidate, Coordinates, Minimiser, Monitor, Task, keep_best};
use crate::numeric::vector::dot;
use crate::solver::{Stopping, lbfgs};

/// Continuation: if the norm has kinks, the convex fit smooths them over these spans in turn,
/// before the objective's own.
const WIDE_KINK_SMOOTHINGS: [f64; 3] = [0.3, 0.1, 0.03];
/// Near kinks a descent makes slow progress long before it is done, and needs the second tolerance.
const SMOOTH_TOLERANCE: f64 = 3e-3;
const KINKED_TOLERANCE: f64 = 5e-4;
/// The automatic bandwidth, in spreads of the margins, if there are as many weights as rows.
const HEAD_BANDWIDTH: f64 = 0.4;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub bandwidth: Bandwidth,
    pub finish: Finish,
    pub max_iterations: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { bandwidth: Bandwidth::Auto, finish: Finish::Blended, max_iterations: 200 }
    }
}

pub(super) struct Stages<'a> {
    pub task: &'a Task<'a>,
    pub settings: &'a Settings,
    pub rule: BandwidthRule,
    pub coordinates: &'a Coordinates,
    /// Its rows are those of the `sample`, with outliers weighted down.
    pub convex: HeadObjective<'a>,
    pub sample: &'a Sample<'a>,
}

impl TwoStageFit for Stages<'_> {
    fn monitor(&self) -> &Monitor {
        &self.task.monitor
    }

    fn targets(&self) -> &Targets {
        &self.sample.targets
    }

    fn margins(&self, position: &[f64]) -> Vec<f64> {
        self.convex.margins(position)
    }

    fn optimism(&self, position: &[f64]) -> f64 {
        position.len() as f64 / self.targets().effective_size
    }

    /// It starts from the best constant classifier.
    fn fit_convex(&self) -> Minimiser {
        let objective = self.convex;
        let mut position = vec![0.0; self.sample.n_columns() * objective.sizes.len()];
        position.extend(objective.sample.targets.class_shares.iter().map(|share| {
            if self.task.options.has_intercept { share.max(f64::EPSILON).ln() } else { 0.0 }
        }));
        for kink_smoothing in WIDE_KINK_SMOOTHINGS {
            if objective.distances.has_kinks() && !self.monitor().is_interrupted() {
                position =
                    self.descend(HeadObjective { kink_smoothing, ..objective }, position).position;
            }
        }
        self.descend(objective, position)
    }

    fn best_start(&self, convex: Candidate) -> Candidate {
        if !self.task.options.has_intercept {
            return convex;
        }
        let convergence = convex.minimiser.convergence;
        let objective = HeadObjective { sample: self.sample, ..self.convex };
        let refits = uneven::refits(objective, &convex, &self.coordinates.reach());
        let others = refits.into_iter().chain(once_with(|| nearest_centroid(self.sample)));
        let others = others.map(|position| self.judge(Minimiser { position, convergence }));
        keep_best(convex, others, |start| start.error, 0.0, self.monitor())
    }

    /// The ridge can leave errors on a small table that is separable, and the finish mends those.
    fn is_worth_finishing(&self, _start: &Candidate) -> bool {
        true
    }

    fn fit_count(&self, start: &Candidate) -> Candidate {
        let position = &start.minimiser.position;
        let automatic =
            HEAD_BANDWIDTH * rule_of_thumb(&start.margins, self.targets(), self.optimism(position));
        let unit = self.coordinates.margin_unit;
        let bandwidth = self.rule.apply(automatic, unit);
        let loss = RowLoss::Count { bandwidth };
        let count = HeadObjective { sample: self.sample, loss, ridge: 0.0, ..self.convex };
        let mut finished = self.descend(count, position.clone());
        finished.convergence.bandwidth = Some(bandwidth * unit);
        if self.settings.finish == Finish::Full {
            return self.judge(finished);
        }

        let restored = once_with(|| {
            let position =
                with_rare_weights_of(position, &finished.position, &self.coordinates.are_rare)?;
            Some(self.judge(Minimiser { position, ..finished }))
        });
        keep_best(
            self.judge(finished.clone()),
            restored.flatten(),
            |fit| fit.error,
            0.0,
            self.monitor(),
        )
    }
}

impl Stages<'_> {
    fn descend(&self, objective: HeadObjective<'_>, start: Vec<f64>) -> Minimiser {
        let tolerance =
            if objective.distances.has_kinks() { KINKED_TOLERANCE } else { SMOOTH_TOLERANCE };
        let stopping =
            Stopping::first_order(tolerance, self.optimism(&start), self.settings.max_iterations);
        let observe =
            |iteration, value| self.monitor().descended(iteration, self.targets().n_rows(), value);
        Minimiser::new(lbfgs(&objective, start, stopping, &observe), None)
    }
}

/// A large weight on a rare column shortens every row's margin, so the count would sooner lose the
/// few rows that need it. This gives such columns their `convex` weights back, on the scale of the
/// others. It is `None` unless there are columns of both kinds.
fn with_rare_weights_of(convex: &[f64], finished: &[f64], are_rare: &[bool]) -> Option<Vec<f64>> {
    let n_classes = convex.len() / (are_rare.len() + 1);
    let common_square = |position: &[f64]| -> f64 {
        let columns = position.chunks(n_classes).zip(are_rare);
        columns.filter(|(_, is_rare)| !**is_rare).map(|(weights, _)| dot(weights, weights)).sum()
    };
    let growth = (common_square(finished) / common_square(convex)).sqrt();
    let is_rare = |place: usize| are_rare.get(place / n_classes) == Some(&true);
    let weight =
        |place: usize| if is_rare(place) { growth * convex[place] } else { finished[place] };
    (growth.is_finite() && are_rare.contains(&true))
        .then(|| (0..convex.len()).map(weight).collect())
}
