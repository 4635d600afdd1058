//! The stages of a head's fit: the convex descent, and the finish on the smoothed count.

use super::conditioning::Conditioning;
use super::coordinates::Coordinates;
use super::distances::Distances;
use super::loss::RowLoss;
use super::objective::Objective;
use super::solution::Solution;
use super::whitening::{Moments, covariance_rows};
use crate::classifier::Convergence;
use crate::data::{Drawn, Precision, Rows, Sample, Targets, draw_rows};
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::{Bandwidth, FitOptions, Monitor};
use crate::solver::{Descent, StopReason, Stopping, lbfgs};
use crate::threat::Attacker;

/// Continuation: if the norm has kinks, they are smoothed over these spans in turn, and then the
/// last.
const WIDE_KINK_SMOOTHINGS: [f64; 3] = [0.3, 0.1, 0.03];
const KINK_SMOOTHING: f64 = 0.01;
/// Near kinks a descent makes slow progress long before it is done, and needs the second tolerance.
const TOLERANCE: f64 = 3e-3;
const KINKED_TOLERANCE: f64 = 5e-4;
/// If rows far from their class hold more weight than this, they may be no outliers.
const MANY_OUTLIERS: f64 = 0.01;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub bandwidth: Bandwidth,
    /// `None` leaves it to a rule.
    pub smoothed_finish: Option<bool>,
    pub max_iterations: usize,
}

pub(super) struct Trainer<'a> {
    pub table: &'a dyn Rows,
    pub targets: &'a Targets,
    pub attacker: &'a Attacker,
    pub eps: f64,
    pub options: &'a FitOptions,
    pub settings: &'a Settings,
    pub monitor: &'a Monitor,
}

/// A position, with how it was found and its robust error as training sees it.
pub(super) struct Minimiser {
    pub position: Vec<f64>,
    pub convergence: Convergence,
    pub error: f64,
}

impl Trainer<'_> {
    pub fn fit(&self) -> Result<Solution> {
        let rule =
            self.settings.bandwidth.resolve(self.targets.effective_size, self.table.n_columns())?;
        let rows = self.targets.rows_by_class().concat();
        let narrow = Coordinates::new(
            self.table,
            self.targets,
            self.attacker,
            self.eps,
            self.options.has_intercept,
        )?;
        let (mut best, wide) = self.fit_in(&narrow, &rows, rule);
        let mut coordinates = narrow;
        // A placeholder such as −9999 makes outliers of many rows. They are either lost, or kept by
        // a fit that all but ignores their column, and only trying both can tell.
        if let Some(wide) = wide.filter(|_| best.error > 0.0 && !self.monitor.is_interrupted()) {
            let (other, _) = self.fit_in(&wide, &rows, rule);
            if other.error < best.error {
                (best, coordinates) = (other, wide);
            }
        }
        if self.monitor.is_interrupted() {
            best.convergence.stop = StopReason::Interrupted;
        }
        Ok(Solution { position: best.position, coordinates, convergence: best.convergence })
    }

    /// Also returns wider coordinates, if many rows lie far out in these.
    fn fit_in(
        &self,
        coordinates: &Coordinates,
        rows: &[usize],
        rule: BandwidthRule,
    ) -> (Minimiser, Option<Coordinates>) {
        let copy =
            |precision| coordinates.sample(self.table, rows, self.targets.subset(rows), precision);
        let mut sample = copy(Precision::Single);
        let tame = sample.with_outliers_down_weighted().targets;
        let outliers =
            sample.targets.share(|row| tame.weight(row) < 0.5 * sample.targets.weight(row));
        let wide = (outliers > MANY_OUTLIERS).then(|| coordinates.widened(&sample));

        let distances = Distances::new(&self.attacker.norm, coordinates.reach());
        let size = |class: usize| self.eps * self.attacker.budget(class) / coordinates.margin_unit;
        let sizes: Vec<f64> = (0..self.targets.n_classes()).map(size).collect();
        let moments =
            self.moments(coordinates, rows, &Sample { targets: tame.clone(), ..sample.clone() });
        let conditioning =
            Conditioning::new(&moments, &distances, &sizes, tame.effective_size, self.monitor);
        if conditioning.needs_precision {
            drop(sample);
            sample = copy(Precision::Double);
        }

        let convex = Objective {
            sample: &Sample { targets: tame, ..sample.clone() },
            distances: &distances,
            sizes: &sizes,
            loss: RowLoss::CrossEntropy,
            ridge: conditioning.ridge,
            kink_smoothing: KINK_SMOOTHING,
            whitening: &conditioning.whitening,
            monitor: self.monitor,
        };
        let start = self.descend_convex(convex);
        (
            self.finish(
                Objective { sample: &sample, ridge: 0.0, ..convex },
                start,
                rule,
                coordinates,
            ),
            wide,
        )
    }

    fn moments(&self, coordinates: &Coordinates, rows: &[usize], sample: &Sample<'_>) -> Moments {
        let drawn = covariance_rows(sample).map(|count| {
            let Drawn { rows: places, weights } =
                draw_rows(&sample.targets, count, self.options.seed);
            let chosen: Vec<usize> = places.iter().map(|&place| rows[place]).collect();
            coordinates.sample(
                self.table,
                &chosen,
                sample.targets.select(&places, Some(weights)),
                Precision::Double,
            )
        });
        Moments::new(sample, drawn.as_ref(), self.options.has_intercept, self.monitor)
    }

    fn descend_convex(&self, objective: Objective<'_>) -> Descent<Vec<f64>> {
        let mut position = vec![0.0; objective.sample.n_columns() * objective.sizes.len()];
        let shares = &objective.sample.targets.class_shares;
        position.extend(shares.iter().map(|share| {
            if self.options.has_intercept { share.max(f64::EPSILON).ln() } else { 0.0 }
        }));
        if objective.distances.favours_zeros() {
            for kink_smoothing in
                WIDE_KINK_SMOOTHINGS.into_iter().take_while(|_| !self.monitor.is_interrupted())
            {
                position = self
                    .descend(Objective { kink_smoothing, ..objective }, position)
                    .point
                    .position;
            }
        }
        self.descend(objective, position)
    }

    pub fn descend(&self, objective: Objective<'_>, start: Vec<f64>) -> Descent<Vec<f64>> {
        let tolerance =
            if objective.distances.favours_zeros() { KINKED_TOLERANCE } else { TOLERANCE };
        let optimism = start.len() as f64 / self.targets.effective_size;
        let stopping = Stopping::first_order(tolerance, optimism, self.settings.max_iterations);
        let n_rows = objective.sample.targets.n_rows();
        lbfgs(&objective, start, stopping, |iteration, value| {
            self.monitor.descended(iteration, n_rows, value)
        })
    }
}

impl Minimiser {
    pub fn new(descent: Descent<Vec<f64>>, bandwidth: Option<f64>, error: f64) -> Self {
        let Descent { point, iterations, stop } = descent;
        let convergence = Convergence { bandwidth, objective: point.value, iterations, stop };
        Self { position: point.position, convergence, error }
    }
}
