//! The ridge of the convex descent, with the preconditioner that goes with it.

use super::distances::Distances;
use super::whitening::{Moments, Whitening};
use crate::estimator::Monitor;
use crate::numeric::vector::sum;

/// The ridge in rows, as a share of the rows' total variance.
const HEAD_RIDGE: f64 = 0.05;
/// A row's loss has about this much curvature, shared among the classes.
const ROW_CURVATURE: f64 = 0.1;
/// A ridge hides a signal that is real and matters if it costs more χ² than the sum of these: a
/// multiple of the degrees of freedom that it damps, a margin for when those are few, and a share
/// of the whole.
const SIGNAL_PER_FREEDOM: f64 = 3.0;
const SIGNAL_MARGIN: f64 = 10.0;
const SIGNAL_SHARE: f64 = 0.03;
const RIDGE_CUT: f64 = 30.0;

pub(super) struct Conditioning {
    pub ridge: f64,
    pub whitening: Whitening,
    /// Whether the signal lies in differences that `f32` would blur.
    pub needs_precision: bool,
}

impl Conditioning {
    /// The usual ridge would hide a signal that lies in a small difference of large columns. Least
    /// squares shows whether it does, and by how much it must be cut.
    pub fn new(
        moments: &Moments,
        distances: &Distances,
        sizes: &[f64],
        effective_size: f64,
        monitor: &Monitor,
    ) -> Self {
        let metric = distances.approximate_metric();
        let attack = sizes.iter().copied().fold(0.0, f64::max).powi(2);
        let curvature = ROW_CURVATURE / sizes.len() as f64;
        let whitening_for =
            |ridge: f64| moments.whitening(&metric, attack, ridge / curvature, monitor);

        let mut ridge = HEAD_RIDGE * sum(&moments.variances) / effective_size;
        let mut whitening = whitening_for(ridge);
        let mut needs_precision = false;
        let hides_some_of = |signal: f64, whitening: &Whitening| {
            let freedom = (sizes.len() - 1) as f64 * whitening.damped_directions();
            signal - moments.signal(whitening)
                > SIGNAL_PER_FREEDOM * freedom + SIGNAL_MARGIN + SIGNAL_SHARE * signal
        };
        if hides_some_of(moments.greatest_signal(), &whitening) {
            let whole_signal = moments.signal(&whitening_for(0.0));
            while hides_some_of(whole_signal, &whitening) && ridge > 0.0 {
                ridge /= RIDGE_CUT;
                whitening = whitening_for(ridge);
                needs_precision = true;
            }
        }
        Self { ridge, whitening, needs_precision }
    }
}
