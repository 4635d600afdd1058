//! Stochastic descent on the smoothed count.

use std::f32::consts::PI;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::clusters::Start;
use super::contests::{Batch, Field};
use super::prototypes::intercept;
use super::source::Source;
use super::space::Space;
use crate::classifier::Convergence;
use crate::data::Targets;
use crate::estimator::Task;
use crate::estimator::bandwidth::robust_spread;
use crate::numeric::simd::single::{add_scaled, dot, row_mut};
use crate::numeric::{parallel, simd};
use crate::solver::StopReason;

/// A step has so many batches, which threads share, of so many rows.
const BATCHES: usize = 2;
const BATCH_ROWS: usize = 128;
/// A descent draws each row so many times, within these numbers of steps. A trial takes a share.
const EPOCHS: f64 = 30.0;
const STEPS: [f64; 2] = [300.0, 4000.0];
const TRIAL_SHARE: f64 = 0.4;
/// The first margins of so many rows give the spread.
const SPREAD_ROWS: usize = 1024;
/// The bandwidth falls from the first to the second, in spreads.
const BANDWIDTHS: [f32; 2] = [0.45, 0.15];
/// The length of a first step, in spreads. It falls to zero along a cosine.
const RATE: f32 = 0.45;
/// Each step has this share in a prototype's mean squared pull.
const FORGETTING: f32 = 0.01;
/// A prototype that few rows pull takes steps as if it had this share of the mean one's pull too.
const LEAST_PULL: f32 = 0.1;
/// Distances are measured again after so many steps, or one for so many prototypes.
const MEASURING_PERIOD: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Effort {
    /// Enough to compare numbers of pieces, and to start from.
    Trial,
    Full,
}

impl Effort {
    fn n_steps(self, n_rows: f64) -> usize {
        let steps = (EPOCHS * n_rows / (BATCHES * BATCH_ROWS) as f64).clamp(STEPS[0], STEPS[1]);
        match self {
            Self::Trial => (TRIAL_SHARE * steps) as usize,
            Self::Full => steps as usize,
        }
    }
}

pub(super) fn descend(
    task: &Task<'_>,
    space: &Space,
    start: &mut Start,
    effort: Effort,
) -> Convergence {
    let Task { targets, monitor, options, .. } = task;
    let source = Source::new(&space.points, targets, &start.cluster_of_row);
    let mut field = Field::new(space, &mut start.prototypes);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(options.seed().wrapping_add(effort as u64));
    let spread = *start.spread.get_or_insert_with(|| spread(&field, &source, &mut rng));
    let mut batches: Vec<_> =
        (0..BATCHES).map(|_| (Batch::new(&field, BATCH_ROWS), rng.fork())).collect();

    let (n_pieces, n_steps) = (field.prototypes.len(), effort.n_steps(targets.effective_size));
    let row_work = space.points.work() / space.points.len();
    let work = BATCHES * BATCH_ROWS * (row_work + 16) * (n_pieces + 64);
    let mut squares = vec![0.0; n_pieces];
    let (mut objective, mut iterations) = (1.0, 0);
    parallel::within_pool(work, || {
        while iterations < n_steps
            && monitor.descended(iterations, targets.n_rows(), objective).is_continue()
        {
            let done = iterations as f32 / n_steps as f32;
            let bandwidth = spread * (BANDWIDTHS[0] + done * (BANDWIDTHS[1] - BANDWIDTHS[0]));
            let counts = parallel::map(&mut batches, work, |(batch, rng)| {
                source.fill(batch, rng);
                batch.pull(&field, bandwidth)
            });
            iterations += 1;
            // A running mean, which is a plain one at first.
            let share = FORGETTING.max((iterations as f32).recip());
            let mean_count = counts.iter().sum::<f32>() / (BATCHES * BATCH_ROWS) as f32;
            objective += f64::from(share) * (f64::from(mean_count) - objective);
            let length = RATE * spread * (1.0 + libm::cosf(PI * done)) / 2.0;
            step(&mut field, &mut batches, &mut squares, share, length);
            if iterations % MEASURING_PERIOD.max(n_pieces / MEASURING_PERIOD) == 0 {
                field.measure_distances();
            }
            monitor.worked(work);
        }
    });
    Convergence { bandwidth: None, objective, iterations, stop: StopReason::Completed }
}

/// RMSProp with one scale for each prototype: a usual pull moves it by `length`. The new pulls get
/// this `share` in the mean `squares`, and are then cleared.
fn step<R>(
    field: &mut Field<'_>,
    batches: &mut [(Batch, R)],
    squares: &mut [f32],
    share: f32,
    length: f32,
) {
    let [(first, _), others @ ..] = batches else { return };
    simd::vectorised(
        #[inline(always)]
        || {
            for (piece, square) in squares.iter_mut().enumerate() {
                let pull = row_mut(&mut first.pulls, piece);
                for (other, _) in &mut *others {
                    if std::mem::take(&mut other.is_pulled[piece]) {
                        add_scaled(pull, 1.0, row_mut(&mut other.pulls, piece));
                        row_mut(&mut other.pulls, piece).fill(0.0);
                        first.is_pulled[piece] = true;
                    }
                }
                let latest = if first.is_pulled[piece] { dot(pull, pull) } else { 0.0 };
                *square += share * (latest - *square);
            }
            let least = LEAST_PULL * squares.iter().sum::<f32>() / squares.len() as f32;
            for (piece, square) in squares.iter().enumerate() {
                if std::mem::take(&mut first.is_pulled[piece]) {
                    let pull = row_mut(&mut first.pulls, piece);
                    let centre = row_mut(&mut field.prototypes.centres, piece);
                    add_scaled(centre, length / (square + least + f32::MIN_POSITIVE).sqrt(), pull);
                    field.intercepts[piece] = intercept(centre);
                    pull.fill(0.0);
                }
            }
        },
    );
}

/// The spread of some rows' distances from the boundary.
fn spread(field: &Field<'_>, source: &Source<'_>, rng: &mut Xoshiro256PlusPlus) -> f32 {
    let mut batch = Batch::new(field, SPREAD_ROWS);
    source.fill(&mut batch, rng);
    let margins = batch.clean_margins(field);
    robust_spread(&margins, &Targets::unweighted(vec![0; margins.len()].into(), 1)) as f32
}
