//! The fit, from checked rows to a model.

use std::sync::Arc;

use super::bandwidth::{Choice, rule_of_thumb};
use super::builder::{Origin, Settings};
use super::progress::{Monitor, Progress, Stage};
use super::race::{self, Runner};
use super::starts::{self, Direction, Start};
use crate::data::{Frame, Label, Labelled, Sample, Table, Targets, class_sign};
use crate::error::{Result, check};
use crate::float::{Float, widen_all};
use crate::knob;
use crate::model::{FitReport, RobustLinear};
use crate::risk::{Loss, Objective, Reach, Scale};
use crate::smoothing::steepness;
use crate::solver::{StopReason, Stopping, minimise};
use crate::threat::{Attacker, Threat};
use crate::vector::{dot, zip};

/// A minimiser in the data's own units, `f(x) = weights·(x − centre) + offset`, and how it was reached.
pub(crate) struct Outcome {
    pub weights: Vec<f64>,
    pub centre: Vec<f64>,
    pub offset: f64,
    pub bandwidth: Option<f64>,
    pub objective: f64,
    pub iterations: usize,
    pub stop: StopReason,
}

/// What fits at several radii have in common.
pub(super) struct Trainer<'a> {
    settings: &'a Settings,
    attacker: &'a Attacker,
    frame: Arc<Frame>,
    full: Sample<'a>,
    /// Compact copies of more and more rows. The first is where starts are found.
    levels: Vec<Sample<'a>>,
    choice: Choice,
    steepness: f64,
}

impl<'a> Trainer<'a> {
    pub fn new(
        settings: &'a Settings,
        attacker: &'a Attacker,
        rows: &Table<'a>,
        targets: Targets,
    ) -> Result<Self> {
        let choice = settings.bandwidth.resolve(targets.size, rows.width())?;
        let steepness = steepness(&*settings.smoothing)?;
        let frame = Arc::new(Frame::new(&**rows, &targets, settings.intercept));
        let full = Sample { rows: rows.clone(), targets, frame: Some(frame.clone()) };

        let (height, mut levels) = (rows.height(), Vec::new());
        let mut count =
            (knob("M0", 1024.0) as usize).max((knob("MD", 3.0) * rows.width() as f64) as usize);
        if !matches!((&settings.origin, choice), (Origin::Mean, Choice::Absolute(_))) {
            levels.push(
                full.subsample(if 2 * count > height { height } else { count }, settings.seed),
            );
            loop {
                count *= knob("GROW", 4.0) as usize;
                if knob("TOP", 4.0) as usize * count > height {
                    break;
                }
                levels.push(full.subsample(count, settings.seed));
            }
        }
        Ok(Self { settings, attacker, frame, full, levels, choice, steepness })
    }

    fn objective<'o>(
        &'o self,
        sample: &'o Sample<'o>,
        reach: &'o Reach,
        width: f64,
    ) -> Objective<'o> {
        let (loss, intercept) = (Loss::Step(&*self.settings.smoothing), self.settings.intercept);
        Objective {
            sample,
            reach,
            loss,
            scale: Scale::Sphere(width.recip()),
            intercept,
            rounding: 0.1,
            precise: false,
        }
    }

    fn starts(&self, reach: &Reach, eps: f64) -> Vec<Start> {
        let scout = self.levels.first().unwrap_or(&self.full);
        let objective = self.objective(scout, reach, 1.0);
        let given = |weights: Vec<f64>, intercept: f64| {
            let position = objective.retract(
                [
                    zip(&weights, &self.frame.scale, |weight, scale| weight * scale),
                    vec![intercept + dot(&weights, &self.frame.centre)],
                ]
                .concat(),
            );
            position.iter().all(|value| value.is_finite()).then_some(Start { position, error: 1.0 })
        };
        let start = match &self.settings.origin {
            Origin::Search(_) => None,
            Origin::Warm(weights, intercept) => {
                given(weights.clone(), if self.settings.intercept { *intercept } else { 0.0 })
            }
            Origin::Mean => {
                let targets = &self.full.targets;
                let mean = self
                    .full
                    .weighted_sum(|row| class_sign(targets.positive[row]) * targets.weight(row));
                let weights = zip(&mean, &self.frame.scale, |mean, scale| mean * scale);
                let size = crate::vector::largest_magnitude(&weights);
                let weights: Vec<f64> = weights.iter().map(|weight| weight / size).collect();
                let intercept = -dot(&weights, &self.frame.centre);
                given(weights, intercept)
            }
        };
        if let Some(start) = start {
            return vec![start];
        }
        let tamed = starts::tamed(scout);
        let on_tamed = self.objective(&tamed, reach, 1.0);
        let shares: Vec<f64> = [knob("S1", 1.0), knob("S2", 0.5), knob("S3", 0.1)]
            .into_iter()
            .filter(|s| *s > 0.0)
            .collect();
        let reaches: Vec<_> = shares
            .iter()
            .map(|share| Reach::new(self.attacker, &self.frame, share * eps))
            .collect();
        let mut directions = starts::convex(&on_tamed, &reaches);
        directions.extend(starts::simple(&on_tamed, self.settings.seed));
        directions.push(Direction::Column(0, 1.0));
        let count = if let Origin::Search(Some(count)) = self.settings.origin {
            count
        } else {
            knob("K", 8.0) as usize
        };
        starts::rank(&objective, scout, &directions, count)
    }

    /// Races `starts` through the levels at bandwidth `width`.
    fn race(
        &self,
        reach: &Reach,
        starts: &[Start],
        width: f64,
        monitor: &mut Monitor<'_>,
    ) -> (Runner, &Sample<'_>) {
        let mut runners: Vec<Runner> = starts
            .iter()
            .map(|start| Runner { position: start.position.clone(), value: 1.0, errors: 1.0 })
            .collect();
        let mut last = &self.full;
        for sample in self.levels.iter().chain([&self.full]) {
            let is_final = sample.frame.is_some();
            if monitor.interrupted || (is_final && runners.len() == 1) {
                break;
            }
            let widen = (self.full.targets.size / sample.targets.size).powf(knob("WIDEN", 0.0));
            let objective = self.objective(sample, reach, width * widen);
            runners = race::round(
                &objective,
                runners.into_iter().map(|runner| runner.position).collect(),
            );
            monitor.searched(sample.targets.len(), runners[0].value);
            last = sample;
            if sample.targets.len() == self.full.targets.len() {
                runners.truncate(1);
            } else if runners.len() > 1 {
                runners = race::survivors(&objective, runners);
            }
        }
        (runners.swap_remove(0), last)
    }

    pub fn fit(&self, eps: f64) -> Result<Outcome> {
        let reach = Reach::new(self.attacker, &self.frame, eps);
        let mut monitor = Monitor::new(self.settings.progress.as_ref());
        let starts = self.starts(&reach, eps);
        let Some(best) = starts.first() else {
            return Err(crate::Error::Overflow { what: "the dual norm", row: None });
        };
        let scout = self.levels.first().unwrap_or(&self.full);
        let usual = |start: &[f64]| {
            self.steepness
                * rule_of_thumb(
                    &Objective { rounding: 0.0, ..self.objective(scout, &reach, 1.0) },
                    start,
                    self.full.targets.size,
                )
        };
        let mut width = match self.choice {
            Choice::Auto => usual(&best.position),
            Choice::Relative(factor) => factor * usual(&best.position),
            Choice::Absolute(h) => h / reach.unit,
        };
        monitor.searched(scout.targets.len(), best.error);
        let (mut winner, _) = self.race(&reach, &starts, width, &mut monitor);
        if knob("REEST", 0.0) > 0.0 {
            width = knob("REEST", 0.0)
                * usual(&self.objective(scout, &reach, 1.0).retract(winner.position.clone()));
        }
        let _ = winner.errors;
        let mut objective = self.objective(&self.full, &reach, width);
        let stopping = Stopping {
            tolerance: self.settings.tolerance,
            iterations: self.settings.max_iterations,
        };
        if reach.has_creases() {
            objective.rounding = 0.01;
            winner = race::round(&objective, vec![winner.position]).swap_remove(0);
            objective.rounding = 0.001;
        }
        let rows = self.full.targets.len();
        let descent = minimise(&objective, winner.position, stopping, |iteration, objective| {
            if knob("TRACE", 0.0) > 0.0 {
                eprintln!("final {iteration} {objective}");
            }
            monitor.tell(Progress { stage: Stage::Descent, iteration, rows, objective })
        });
        let bandwidth = if let Choice::Absolute(h) = self.choice { h } else { width * reach.unit };
        let (theta, beta) = descent.point.position.split_at(self.full.width());
        Ok(Outcome {
            weights: zip(theta, &self.frame.scale, |theta, scale| {
                theta * width * (reach.unit / scale)
            }),
            centre: self.frame.centre.clone(),
            offset: beta[0] * width * reach.unit,
            bandwidth: Some(bandwidth),
            objective: descent.point.value,
            iterations: descent.iterations,
            stop: descent.stop,
        })
    }
}

/// Rounds an outcome to `F`, certifies it on the training rows, and attaches the report. If
/// `may_be_constant`, the larger class takes over where it does as well.
pub(crate) fn into_model<F: Float, L: Label>(
    outcome: Outcome,
    data: &Labelled<'_, L>,
    threat: &Threat,
    eps: f64,
    may_be_constant: bool,
) -> Result<RobustLinear<F, L>> {
    let weights: ndarray::Array1<F> =
        outcome.weights.iter().map(|&weight| F::nearest(weight + 0.0)).collect();
    // The intercept is worked out after the weights are rounded, so that an offset in x still cancels.
    let intercept = F::nearest(outcome.offset - dot(&widen_all(&weights), &outcome.centre));
    check::no_overflow("the model", &widen_all(weights.iter().chain([&intercept])))?;
    check::no_overflow("the objective", &[outcome.objective, outcome.bandwidth.unwrap_or(0.0)])?;
    let mut model = RobustLinear::new(weights, intercept, data.classes.clone(), threat.clone())?;

    let (targets, verdicts) = (&data.targets, model.verdicts(&data.rows)?);
    let mut clean_error =
        targets.mean(|row| f64::from(!verdicts[row].is_right(targets.positive[row])));
    let mut robust_error =
        targets.mean(|row| f64::from(verdicts[row].holds_until(targets.positive[row]) <= eps));
    let majority = targets.shares[1] >= targets.shares[0];
    let minority_share = targets.mean(|row| f64::from(targets.positive[row] != majority));
    if may_be_constant && minority_share <= robust_error {
        let zeros = ndarray::Array1::zeros(outcome.weights.len());
        model = RobustLinear::new(
            zeros,
            F::nearest(class_sign(majority)),
            data.classes.clone(),
            threat.clone(),
        )?;
        (clean_error, robust_error) = (minority_share, minority_share);
    }
    let Outcome { bandwidth, objective, iterations, stop, .. } = outcome;
    model.report = Some(FitReport {
        eps,
        bandwidth,
        objective,
        clean_error,
        robust_error,
        iterations,
        stop,
        constant: model.is_constant(),
    });
    Ok(model)
}
