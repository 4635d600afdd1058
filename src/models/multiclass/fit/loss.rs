//! What a row's margins over its rivals cost.

use crate::numeric::simd;
use crate::numeric::vector::{scale, sum};

/// Past this many bandwidths, the Gaussian smoothing is within 10⁻¹⁵ of 0 or 1.
const SATURATION: f64 = 8.0;

/// A loss of the margins `mₖ = (f_y − fₖ − ε·Dₖ) / unitₖ`, where `Dₖ` is the distance to rival `k`.
#[derive(Clone, Copy)]
pub(super) enum RowLoss {
    /// `ln(1 + Σ exp(−mₖ))` with units of 1: the cross-entropy against each rival's worst case. It
    /// is convex.
    CrossEntropy,
    /// `1 − Π (1 − Q(mₖ))` with the units `bandwidth·Dₖ`: Dohmatob's smoothed count, if there is
    /// one rival.
    Count { bandwidth: f64 },
}

/// Room for [`RowLoss::evaluate`] to work in.
#[derive(Default)]
pub(super) struct Workspace([Vec<f64>; 3]);

impl RowLoss {
    pub fn unit(self, distance: f64) -> f64 {
        match self {
            Self::CrossEntropy => 1.0,
            Self::Count { bandwidth } => bandwidth * distance,
        }
    }

    /// The slope of [`unit`](Self::unit) by the distance.
    pub fn unit_slope(self) -> f64 {
        match self {
            Self::CrossEntropy => 0.0,
            Self::Count { bandwidth } => bandwidth,
        }
    }

    /// Writes the loss of each row of `margins`, and in `slopes` its derivative by each margin. A
    /// row's margin over its own class is huge.
    pub fn evaluate(
        self,
        margins: &[f64],
        losses: &mut [f64],
        slopes: &mut [f64],
        workspace: &mut Workspace,
    ) {
        match self {
            Self::CrossEntropy => cross_entropy(margins, losses, slopes),
            Self::Count { .. } => smoothed_count(margins, losses, slopes, workspace),
        }
    }
}

fn cross_entropy(margins: &[f64], losses: &mut [f64], slopes: &mut [f64]) {
    let n_classes = margins.len() / losses.len();
    // Each row is shifted by its least margin, so that no exponential overflows.
    for ((margins, exponents), shift) in
        margins.chunks(n_classes).zip(slopes.chunks_mut(n_classes)).zip(&mut *losses)
    {
        *shift =
            margins.iter().fold(0.0, |least, &margin| if margin < least { margin } else { least });
        exponents
            .iter_mut()
            .zip(margins)
            .for_each(|(exponent, margin)| *exponent = *shift - margin);
    }
    simd::exponentiate(slopes);
    for (odds, loss) in slopes.chunks_mut(n_classes).zip(losses) {
        let shift = *loss;
        let total = shift.exp() + sum(odds);
        *loss = total.ln() - shift;
        scale(odds, -total.recip());
    }
}

fn smoothed_count(
    margins: &[f64],
    losses: &mut [f64],
    slopes: &mut [f64],
    workspace: &mut Workspace,
) {
    let n_classes = margins.len() / losses.len();
    workspace.0.iter_mut().for_each(|buffer| buffer.resize(margins.len(), 0.0));
    let [shortfalls, wins, unused] = &mut workspace.0;
    // `Q(−m)` is `1 − Q(m)`, without the cancellation.
    shortfalls
        .iter_mut()
        .zip(margins)
        .for_each(|(shortfall, margin)| *shortfall = -margin.clamp(-SATURATION, SATURATION));
    simd::gaussian(shortfalls, [wins, slopes, unused]);
    let rows =
        margins.chunks(n_classes).zip(wins.chunks(n_classes)).zip(slopes.chunks_mut(n_classes));
    for (((margins, wins), slopes), loss) in rows.zip(losses) {
        let wins_all: f64 = wins.iter().product();
        *loss = 1.0 - wins_all;
        for ((slope, win), margin) in slopes.iter_mut().zip(wins).zip(margins) {
            *slope = if margin.abs() < SATURATION { *slope * wins_all / win } else { 0.0 };
        }
    }
}
