//! Mini-batch stochastic gradient descent on the smoothed 0-1 loss, for a piecewise-linear model.
//! The model is trained as a nearest-prototype classifier: each linear score is represented by a
//! point, its *prototype*, and the descent moves those points.
//!
//! The update is RMSProp (Tieleman and Hinton, 2012), with one scale per prototype instead of one
//! per coordinate. As in sparse variants of Adam, a prototype's scale is updated only on the steps
//! that give it a gradient. The learning rate follows cosine annealing, and the bandwidth of the
//! loss decreases linearly.
//!
//! Updating every scale on every step costs about a point of error when there are hundreds of
//! prototypes. Momentum, free intercepts, shrinkage towards the class mean, and starts from the
//! linear fit or from a smaller model gained no more than noise.

use std::f32::consts::PI;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::clusters::PrototypeFit;
use super::dropout::Dropout;
use super::gradient::{MiniBatch, PrototypeState};
use super::prototypes::intercept;
use super::sampler::BatchSampler;
use super::space::TrainingSpace;
use crate::classifier::Convergence;
use crate::data::Targets;
use crate::estimator::Task;
use crate::estimator::bandwidth::clipped_std;
use crate::numeric::simd::single::{add_scaled, dot, row_mut};
use crate::numeric::{parallel, simd};
use crate::solver::StopReason;

/// Each step uses `BATCHES` mini-batches of `BATCH_ROWS` rows, which run in parallel.
const BATCHES: usize = 2;
const BATCH_ROWS: usize = 128;
/// The number of epochs of a full run, subject to `STEP_LIMITS`.
const EPOCHS: f64 = 30.0;
/// The minimum and maximum number of steps of a full run. Doubling the maximum gains only about a
/// quarter of a point on MNIST.
const STEP_LIMITS: [f64; 2] = [300.0, 4000.0];
/// A short run, which is used for validation, takes this fraction of the steps of a full run.
const VALIDATION_STEP_FRACTION: f64 = 0.4;
/// The number of rows sampled to estimate `margin_std`: a robust standard deviation of the initial
/// margins, which are the rows' signed distances from the decision boundary.
const MARGIN_STD_ROWS: usize = 1024;
/// The initial and final bandwidth, as multiples of `margin_std`.
const BANDWIDTHS: [f32; 2] = [0.45, 0.15];
/// The initial step length, as a multiple of `margin_std`.
const LEARNING_RATE: f32 = 0.45;
/// The weight of the latest step in the moving averages of the loss and of each prototype's squared
/// gradient norm.
const MOVING_AVERAGE_WEIGHT: f32 = 0.01;
/// RMSProp divides a prototype's gradient by `√(mean square + damping)`, where `damping` is this
/// fraction of the average mean square. Without it, RMSProp would magnify the small gradient of a
/// prototype that few rows affect.
const DAMPING: f32 = 0.1;
/// The distances between prototypes are recomputed every 16 steps, or every `n_prototypes / 16`
/// steps if that is less often, because they take time quadratic in `n_prototypes`.
const REFRESH_PERIOD: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum RunLength {
    /// Long enough to compare numbers of prototypes, and to warm-start a full run.
    Short,
    Full,
}

impl RunLength {
    fn n_steps(self, n_rows: f64) -> usize {
        let steps =
            (EPOCHS * n_rows / (BATCHES * BATCH_ROWS) as f64).clamp(STEP_LIMITS[0], STEP_LIMITS[1]);
        match self {
            Self::Short => (VALIDATION_STEP_FRACTION * steps) as usize,
            Self::Full => steps as usize,
        }
    }
}

/// An exponential moving average, which is a plain mean over the first values.
#[derive(Clone, Copy, Default)]
struct MovingAverage {
    mean: f32,
    count: usize,
}

impl MovingAverage {
    #[inline(always)]
    fn push(&mut self, value: f32) {
        self.count += 1;
        self.mean += MOVING_AVERAGE_WEIGHT.max((self.count as f32).recip()) * (value - self.mean);
    }
}

/// Trains the prototypes of `fit` in place.
pub(super) fn run_sgd(
    task: &Task<'_>,
    space: &TrainingSpace,
    fit: &mut PrototypeFit,
    run_length: RunLength,
) -> Convergence {
    let Task { targets, monitor, options, .. } = task;
    let sampler = BatchSampler::new(&space.points, targets, &fit.cluster_of_row);
    let mut state = PrototypeState::new(space, &mut fit.prototypes);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(options.seed().wrapping_add(run_length as u64));
    let margin_std =
        *fit.margin_std.get_or_insert_with(|| estimate_margin_std(&state, &sampler, &mut rng));
    let mut batches: Vec<_> =
        (0..BATCHES).map(|_| (MiniBatch::new(&state, BATCH_ROWS), rng.fork())).collect();

    let (n_prototypes, n_steps) =
        (state.prototypes.len(), run_length.n_steps(targets.effective_size));
    let n_weights = n_prototypes * space.n_common_columns;
    state.dropout = Dropout::new(n_weights, targets.effective_size, rng.fork());
    let row_work = space.points.work() / space.points.len();
    // The rough cost of a step, in multiply-adds. 16 and 64 allow for the overhead per prototype
    // and per row.
    let work = BATCHES * BATCH_ROWS * (row_work + 16) * (n_prototypes + 64);
    let mut mean_squares = vec![MovingAverage::default(); n_prototypes];
    let (mut loss, mut iterations) = (MovingAverage { mean: 1.0, count: 0 }, 0);
    parallel::within_pool(work, || {
        while iterations < n_steps
            && monitor
                .report_iteration(iterations, targets.n_rows(), loss.mean.into())
                .is_continue()
        {
            let progress = iterations as f32 / n_steps as f32;
            let bandwidth =
                margin_std * (BANDWIDTHS[0] + progress * (BANDWIDTHS[1] - BANDWIDTHS[0]));
            if let Some(dropout) = &mut state.dropout {
                dropout.resample(state.prototypes, progress);
            }
            let losses = parallel::map(&mut batches, work, |(batch, rng)| {
                sampler.fill(batch, rng);
                batch.accumulate_gradient(&state, bandwidth)
            });
            iterations += 1;
            loss.push(losses.iter().sum::<f32>() / (BATCHES * BATCH_ROWS) as f32);
            let step_size = LEARNING_RATE * margin_std * (1.0 + libm::cosf(PI * progress)) / 2.0;
            rmsprop_step(&mut state, &mut batches, &mut mean_squares, step_size);
            if iterations % REFRESH_PERIOD.max(n_prototypes / REFRESH_PERIOD) == 0 {
                state.refresh_distances();
            }
            monitor.report_work(work);
        }
    });
    Convergence {
        bandwidth: None,
        objective: loss.mean.into(),
        iterations,
        stop: StopReason::Completed,
    }
}

/// Takes one RMSProp step, and clears the batches' gradients.
///
/// `mean_squares` holds the moving average of each prototype's squared gradient norm, over the steps
/// on which it had a gradient. So a gradient of average norm moves its prototype by about
/// `step_size`, however rarely that prototype is updated.
fn rmsprop_step<R>(
    state: &mut PrototypeState<'_>,
    batches: &mut [(MiniBatch, R)],
    mean_squares: &mut [MovingAverage],
    step_size: f32,
) {
    let [(first, _), others @ ..] = batches else { return };
    simd::vectorised(
        #[inline(always)]
        || {
            // Sum the batches' gradients into the first batch, and update the mean squares.
            for (prototype, mean_square) in mean_squares.iter_mut().enumerate() {
                let direction = row_mut(&mut first.negative_gradients, prototype);
                for (other, _) in &mut *others {
                    if std::mem::take(&mut other.has_gradient[prototype]) {
                        add_scaled(
                            direction,
                            1.0,
                            row_mut(&mut other.negative_gradients, prototype),
                        );
                        row_mut(&mut other.negative_gradients, prototype).fill(0.0);
                        first.has_gradient[prototype] = true;
                    }
                }
                if first.has_gradient[prototype] {
                    mean_square.push(dot(direction, direction));
                }
            }
            let total: f32 = mean_squares.iter().map(|mean_square| mean_square.mean).sum();
            let damping = DAMPING * total / mean_squares.len() as f32;
            for (prototype, mean_square) in mean_squares.iter().enumerate() {
                if std::mem::take(&mut first.has_gradient[prototype]) {
                    let direction = row_mut(&mut first.negative_gradients, prototype);
                    let position = row_mut(&mut state.prototypes.positions, prototype);
                    add_scaled(
                        position,
                        step_size / (mean_square.mean + damping + f32::MIN_POSITIVE).sqrt(),
                        direction,
                    );
                    state.intercepts[prototype] = intercept(position);
                    direction.fill(0.0);
                }
            }
        },
    );
}

/// Returns a robust standard deviation of the margins of a random sample of rows.
fn estimate_margin_std(
    state: &PrototypeState<'_>,
    sampler: &BatchSampler<'_>,
    rng: &mut Xoshiro256PlusPlus,
) -> f32 {
    let mut batch = MiniBatch::new(state, MARGIN_STD_ROWS);
    sampler.fill(&mut batch, rng);
    let margins = batch.clean_margins(state);
    clipped_std(&margins, &Targets::unweighted(vec![0; margins.len()].into(), 1)) as f32
}
