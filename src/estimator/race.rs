//! Descents from several starts, on growing samples, until one is left.
//!
//! After each round, a runner drops out if the leader is significantly better on that sample, or if
//! it has reached the same minimum as a better one. So most of the search never sees most of the rows.

use crate::knob;
use crate::parallel;
use crate::risk::{Objective, Slopes};
use crate::solver::{Point, Stopping, minimise, unobserved};

pub(super) struct Runner {
    pub position: Vec<f64>,
    pub value: f64,
    pub errors: f64,
}

impl From<Point<Slopes>> for Runner {
    fn from(point: Point<Slopes>) -> Self {
        Self {
            position: point.position,
            value: if point.value.is_nan() { f64::INFINITY } else { point.value },
            errors: point.slopes.errors,
        }
    }
}

/// Descends from each position, and returns the results, best first.
pub(super) fn round(objective: &Objective<'_>, positions: Vec<Vec<f64>>) -> Vec<Runner> {
    let stopping =
        Stopping { tolerance: knob("RTOL", 1e-3), iterations: knob("RIT", 20.0) as usize };
    let work = 10 * positions.len() * objective.sample.rows.work();
    let descend = |position| {
        let descent = minimise(objective, position, stopping, unobserved);
        if knob("TRACE", 0.0) > 0.0 {
            eprintln!(
                "race n={} it={} {:?} {:.5} err {:.5} nz {}",
                objective.sample.targets.len(),
                descent.iterations,
                descent.stop,
                descent.point.value,
                descent.point.slopes.errors,
                descent.point.position.iter().filter(|v| **v != 0.0).count()
            );
        }
        Runner::from(descent.point)
    };
    let mut runners = parallel::map(positions, work, descend);
    runners.sort_by(|a, b| a.value.total_cmp(&b.value));
    runners
}

/// The runners, given best first, that a larger sample could still show to be the best.
pub(super) fn survivors(objective: &Objective<'_>, runners: Vec<Runner>) -> Vec<Runner> {
    let targets = &objective.sample.targets;
    let mut kept: Vec<(Runner, Vec<f64>)> = Vec::new();
    for runner in runners {
        let losses = objective.loss.values(&objective.margins(&runner.position));
        let distance =
            |other: &[f64]| targets.mean(|row| (losses[row] - other[row]).powi(2)).sqrt();
        let beaten = kept.first().is_some_and(|(leader, other)| {
            runner.value - leader.value > knob("Z", 2.5) * distance(other) / targets.size.sqrt()
        });
        if !beaten
            && kept
                .iter()
                .all(|(_, other)| distance(other) > knob("SAME", 0.1) * runner.value.sqrt())
        {
            kept.push((runner, losses));
        }
    }
    kept.into_iter().map(|(runner, _)| runner).collect()
}
