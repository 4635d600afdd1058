//! The fit: find starts, choose the bandwidth, race, and finish on all rows.

use std::sync::Arc;

use super::bandwidth::{Choice, rule_of_thumb};
use super::builder::{Origin, Settings};
use super::outcome::Outcome;
use super::progress::{Monitor, Progress, Stage};
use super::race;
use super::starts::{self, Direction};
use crate::data::{Rows, Sample, Standardiser, Table, Targets, class_sign};
use crate::error::{Error, Result};
use crate::numeric::vector::{dot, zip};
use crate::risk::{Loss, Objective, Reach, Scale};
use crate::smoothing::steepness;
use crate::solver::{Problem, Stopping, minimise};
use crate::threat::Attacker;

/// How often the default bandwidth may be halved because it smooths a good start away.
const MAX_HALVINGS: usize = 8;
/// The standard errors by which a start must beat the winner for that. Little is needed, because
/// both are judged on the same rows.
const CLEARLY: f64 = 0.5;
/// The fewest rows on which starts are found.
const SCOUT_ROWS: usize = 1024;
/// A sample holds no more entries than this, or than a quarter of the table if that is more.
const COPY_BUDGET: usize = 16_000_000;
/// The least default tolerance of a fit, and of one between two others on a path, whose start is
/// often that close already.
const TOLERANCES: [f64; 2] = [1e-5, 1e-3];
/// The share of the radius at which the second convex start is trained.
const WEAKER: f64 = 0.3;
/// The most steps from the search's bandwidth down to a narrower one that the user chose.
const MAX_NARROWINGS: usize = 12;
/// The rounding of a reach's creases during the search, and in the stages that end the fit.
const ROUNDINGS: [f64; 3] = [0.1, 0.01, 0.001];

/// What fits at several radii have in common.
pub(super) struct Trainer<'a> {
    settings: &'a Settings,
    attacker: &'a Attacker,
    standardiser: Arc<Standardiser>,
    full: Sample<'a>,
    /// Compact copies of more and more rows, for the search.
    levels: Vec<Sample<'a>>,
    choice: Choice,
    steepness: f64,
}

/// A fit at one radius. Its positions are in standard coordinates, and its widths in `reach.unit`s.
struct Fit<'a> {
    trainer: &'a Trainer<'a>,
    eps: f64,
    reach: Reach,
    monitor: Monitor<'a>,
}

impl<'a> Trainer<'a> {
    pub fn new(
        settings: &'a Settings,
        attacker: &'a Attacker,
        rows: &Table<'a>,
        targets: Targets,
    ) -> Result<Self> {
        let choice = settings.bandwidth.resolve(targets.size, rows.n_columns())?;
        let steepness = steepness(&*settings.smoothing)?;
        let standardiser = Arc::new(Standardiser::new(&**rows, &targets, settings.intercept));
        let full = Sample { rows: rows.clone(), targets, standardiser: Some(standardiser.clone()) };
        let mut sizes = level_sizes(&**rows);
        match settings.origin {
            Origin::Search(_) => {}
            // A single descent gains from samples only by covering its first, long steps cheaply.
            Origin::Mean => sizes.retain(|size| 8 * size <= rows.n_rows()),
            Origin::Warm(..) => sizes.clear(),
        }
        let levels = full.subsamples(&sizes, settings.seed);
        Ok(Self { settings, attacker, standardiser, full, levels, choice, steepness })
    }

    /// A rough cost of one fit, in multiply-adds.
    pub fn work(&self) -> usize {
        10 * self.full.rows.work()
    }

    fn at(&self, eps: f64) -> Fit<'_> {
        let reach = Reach::new(self.attacker, &self.standardiser, eps);
        Fit { trainer: self, eps, reach, monitor: Monitor::new(self.settings.progress.as_ref()) }
    }

    /// Fits at an `eps` that lies a `share` of the way between those of two earlier fits, with no
    /// search.
    pub fn fit_between(&self, eps: f64, ends: [&Outcome; 2], share: f64) -> Outcome {
        let fit = self.at(eps);
        let mix = |low: f64, high: f64| low + share * (high - low);
        let [low, high] =
            ends.map(|end| [self.standard_weights(&end.weights), vec![end.offset]].concat());
        let [narrow, wide] = ends.map(|end| end.bandwidth.unwrap_or(fit.reach.unit));
        let width = mix(narrow, wide) / fit.reach.unit;
        // The mix is all but converged, unless the two ends lie in different basins.
        let starts = [zip(&low, &high, mix), low, high];
        let finalists = if race::holds_its_own(&fit.objective(self.scout(), width), &starts) {
            starts[..1].to_vec()
        } else {
            fit.race(starts.into(), width)
        };
        fit.finish(finalists, width, TOLERANCES[1])
    }

    /// Fits at `eps` from the starts that the settings ask for.
    pub fn fit(&self, eps: f64) -> Result<Outcome> {
        let fit = self.at(eps);
        let starts = fit.starts();
        let best = starts
            .first()
            .ok_or(Error::Overflow { what: "the dual norm of every start", row: None })?;

        let usual = || {
            self.steepness * rule_of_thumb(&fit.exact(self.scout()), best, self.full.targets.size)
        };
        let (finalists, width) = match self.choice {
            Choice::Absolute(h) if !matches!(self.settings.origin, Origin::Search(_)) => {
                let width = h / fit.reach.unit;
                (fit.race(starts, width), width)
            }
            Choice::Absolute(h) => {
                let (usual, width) = (usual(), h / fit.reach.unit);
                (fit.narrow(starts, usual, width), width)
            }
            Choice::Relative(factor) => {
                let usual = usual();
                (fit.narrow(starts, usual, factor * usual), factor * usual)
            }
            Choice::Auto => {
                let usual = usual();
                fit.race_with_safeguard(&starts, usual)
            }
        };
        Ok(fit.finish(finalists, width, TOLERANCES[0]))
    }

    /// The sample on which starts are found and ranked.
    fn scout(&self) -> &Sample<'a> {
        self.levels.first().unwrap_or(&self.full)
    }

    fn standard_weights(&self, weights: &[f64]) -> Vec<f64> {
        zip(weights, &self.standardiser.scale, |weight, scale| weight * scale)
    }
}

/// The first sample has a few rows for each column, and each later one is four times larger. They
/// stay well short of a large table, which bounds both the copies' memory and the wasted work.
fn level_sizes(rows: &dyn Rows) -> Vec<usize> {
    let (n_rows, row_entries) = (rows.n_rows(), rows.entries_per_row().max(1));
    let affordable = (COPY_BUDGET.max(rows.entries() / 4) / row_entries).max(SCOUT_ROWS);
    let first = (3 * rows.n_columns()).clamp(SCOUT_ROWS, affordable);
    if n_rows < 2 * first && n_rows <= affordable {
        return vec![n_rows];
    }
    let is_worthwhile = |&size: &usize| {
        size <= affordable && size <= n_rows / if size < 10 * first { 3 } else { 8 }
    };
    std::iter::successors(Some(first), |size| Some(4 * size).filter(is_worthwhile)).collect()
}

impl Fit<'_> {
    fn objective<'o>(&'o self, sample: &'o Sample<'o>, width: f64) -> Objective<'o> {
        let settings = self.trainer.settings;
        Objective {
            sample,
            reach: &self.reach,
            loss: Loss::Step(&*settings.smoothing),
            scale: Scale::Sphere(width.recip()),
            intercept: settings.intercept,
            rounding: ROUNDINGS[0],
            precise: false,
        }
    }

    /// The objective whose margins are exact, for weights of size 1.
    fn exact<'o>(&'o self, sample: &'o Sample<'o>) -> Objective<'o> {
        Objective { rounding: 0.0, ..self.objective(sample, 1.0) }
    }

    /// Positions of size 1, best first.
    fn starts(&self) -> Vec<Vec<f64>> {
        let Trainer { settings, standardiser, full, .. } = self.trainer;
        let objective = self.exact(self.trainer.scout());
        let given = match &settings.origin {
            Origin::Search(count) => return self.search(*count),
            Origin::Warm(weights, intercept) => {
                let intercept = if settings.intercept {
                    intercept + dot(weights, &standardiser.centre)
                } else {
                    0.0
                };
                [self.trainer.standard_weights(weights), vec![intercept]].concat()
            }
            Origin::Mean => {
                let mean = full.weighted_sum(|row| {
                    class_sign(full.targets.positive[row]) * full.targets.weight(row)
                });
                let weights =
                    zip(&mean, &standardiser.scale, |mean, scale| mean * (scale / self.reach.unit));
                [self.trainer.standard_weights(&weights), vec![0.0]].concat()
            }
        };
        match objective.retract(given) {
            given if given.iter().all(|value| value.is_finite()) => vec![given],
            _ => starts::rank(&objective, &[Direction::Columns(vec![(0, 1.0)])], 1),
        }
    }

    fn search(&self, count: Option<usize>) -> Vec<Vec<f64>> {
        let Trainer { settings, attacker, standardiser, .. } = self.trainer;
        let (scout, tamed) = (self.trainer.scout(), starts::tamed(self.trainer.scout()));
        let mut directions = starts::convex(
            &self.exact(&tamed),
            &Reach::new(attacker, standardiser, WEAKER * self.eps),
        );
        directions.extend(starts::simple(&self.exact(&tamed), settings.seed));
        // Flat data gives no direction at all, and the fit needs one.
        directions.push(Direction::Columns(vec![(0, 1.0)]));
        starts::rank(
            &self.exact(scout),
            &directions,
            count.unwrap_or(starts::usual_count(scout.n_columns())),
        )
    }

    /// Races through the levels. A sample of fewer rows gets a wider step, as it would on its own.
    fn race(&self, mut positions: Vec<Vec<f64>>, width: f64) -> Vec<Vec<f64>> {
        for (level, sample) in self.trainer.levels.iter().enumerate() {
            if self.monitor.is_interrupted() {
                break;
            }
            let objective = self.objective(
                sample,
                width * (self.trainer.full.targets.size / sample.targets.size).max(1.0).powf(0.2),
            );
            if level > 0 && positions.len() > 1 {
                (positions, _) = race::survivors(&objective, positions);
            }
            let (survivors, least) = race::round(&objective, positions);
            self.monitor.searched(sample.targets.len(), least);
            positions = survivors;
        }
        positions
    }

    /// A step that is wide beside the gap between the classes, or beside a rare class, can lead
    /// away from a good start. So the width is halved while the start makes clearly fewer errors
    /// than the winner.
    fn race_with_safeguard(&self, starts: &[Vec<f64>], mut width: f64) -> (Vec<Vec<f64>>, f64) {
        let Some(sample) = self.trainer.levels.last() else { return (starts.to_vec(), width) };
        let objective = self.exact(sample);
        let to_beat = objective.error(&starts[0]);
        let noise = CLEARLY * (to_beat / sample.targets.size).sqrt();
        let mut finalists = self.race(starts.to_vec(), width);
        for _ in 0..MAX_HALVINGS {
            if self.monitor.is_interrupted() || objective.error(&finalists[0]) <= to_beat + noise {
                break;
            }
            width /= 2.0;
            finalists = self.race(starts.to_vec(), width);
        }
        (finalists, width)
    }

    /// Races at the `usual` width or wider, and then steps down towards `width`. A much narrower
    /// step would give the starts no gradient.
    fn narrow(&self, starts: Vec<Vec<f64>>, usual: f64, width: f64) -> Vec<Vec<f64>> {
        let mut positions = self.race(starts, usual.max(width));
        let widths = std::iter::successors(Some(usual / 3.0), |wider| Some(wider / 3.0));
        for width in widths
            .take(MAX_NARROWINGS)
            .take_while(|&wider| wider > width && !self.monitor.is_interrupted())
        {
            let (survivors, least) =
                race::round(&self.objective(&self.trainer.full, width), positions);
            self.monitor.searched(self.trainer.full.targets.len(), least);
            positions = survivors;
        }
        positions
    }

    /// Descends on all rows from the finalist that is best there.
    fn finish(&self, finalists: Vec<Vec<f64>>, width: f64, tolerance: f64) -> Outcome {
        let Trainer { settings, standardiser, full, choice, .. } = self.trainer;
        let mut objective = self.objective(full, width);
        let points = finalists.into_iter().map(|position| objective.evaluate(position));
        let best = points.reduce(|best, point| if point.value < best.value { point } else { best });
        let mut point = best.unwrap_or_else(|| objective.evaluate(vec![1.0; full.n_columns() + 1]));
        if self.reach.has_creases() && !self.monitor.is_interrupted() {
            let position =
                race::descend(&Objective { rounding: ROUNDINGS[1], ..objective }, point.position);
            objective.rounding = ROUNDINGS[2];
            point = objective.evaluate(position);
        }
        // The last digits of the objective are noise when rows are few for each weight, and chasing
        // them is slow.
        let noise = if let Choice::Absolute(_) = choice {
            0.0
        } else {
            (0.01 * objective.weights_per_row(&point.position)).min(1e-3)
        };
        let tolerance = settings.tolerance.unwrap_or(noise.max(tolerance));
        let (stopping, rows) =
            (Stopping { tolerance, max_iterations: settings.max_iterations }, full.targets.len());
        let descent = minimise(&objective, point, stopping, |iteration, objective| {
            self.monitor.tell(Progress { stage: Stage::Descent, iteration, rows, objective })
        });
        let bandwidth = if let Choice::Absolute(h) = *choice { h } else { width * self.reach.unit };
        Outcome::new(descent, standardiser, bandwidth, Some(bandwidth))
    }
}
