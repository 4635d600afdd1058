//! The two losses for training a multiclass linear model, as functions of a row's worst-case
//! margins over the other classes.

use crate::numeric::simd;
use crate::numeric::vector::{scale, sum};

/// Beyond this many bandwidths, the Gaussian tail probability is within 10⁻¹⁵ of 0 or 1.
const SATURATED_MARGIN: f64 = 8.0;

/// A loss of the margins `mₖ = (f_y − fₖ − ε·Dₖ) / sₖ` of a row of class `y` over each other class
/// `k`. Here `f` is a class's score, `ε` is the attack size, `Dₖ = ‖w_y − wₖ‖*` is the dual-norm
/// distance between the two classes' weights, and `sₖ` is a scale that depends on the loss.
#[derive(Clone, Copy)]
pub(super) enum RowLoss {
    /// `ln(1 + Σ exp(−mₖ))` with `sₖ = 1`: the cross-entropy against the worst-case score of each
    /// other class. This loss is convex.
    CrossEntropy,
    /// `1 − Π (1 − Q(mₖ))` with `sₖ = bandwidth·Dₖ`, where `Q` is the Gaussian tail probability.
    /// With two classes, this is Dohmatob's smoothed 0-1 loss.
    SmoothedZeroOne { bandwidth: f64 },
}

/// Scratch space for [`RowLoss::evaluate`].
#[derive(Default)]
pub(super) struct RowLossWorkspace([Vec<f64>; 3]);

impl RowLoss {
    /// Returns the scale `sₖ` that divides the margin over a class at this `distance`.
    pub fn margin_scale(self, distance: f64) -> f64 {
        match self {
            Self::CrossEntropy => 1.0,
            Self::SmoothedZeroOne { bandwidth } => bandwidth * distance,
        }
    }

    /// Returns the derivative of [`margin_scale`](Self::margin_scale) with respect to the distance.
    pub fn margin_scale_derivative(self) -> f64 {
        match self {
            Self::CrossEntropy => 0.0,
            Self::SmoothedZeroOne { bandwidth } => bandwidth,
        }
    }

    /// Writes each row's loss to `losses`, and its derivative with respect to each margin to
    /// `derivatives`.
    ///
    /// `margins` and `derivatives` have shape `(n_rows, n_classes)`, in row-major order. The margin
    /// for a row's own class must be huge, so that it adds nothing to the loss.
    pub fn evaluate(
        self,
        margins: &[f64],
        losses: &mut [f64],
        derivatives: &mut [f64],
        workspace: &mut RowLossWorkspace,
    ) {
        match self {
            Self::CrossEntropy => cross_entropy(margins, losses, derivatives),
            Self::SmoothedZeroOne { .. } => {
                smoothed_zero_one(margins, losses, derivatives, workspace)
            }
        }
    }
}

fn cross_entropy(margins: &[f64], losses: &mut [f64], derivatives: &mut [f64]) {
    let n_classes = margins.len() / losses.len();
    // Log-sum-exp trick: shift each row by its smallest margin if that is negative, so that no
    // exponential overflows. Until the last loop, `losses` holds the shifts and `derivatives` holds
    // the exponentials.
    for ((margins, exponents), shift) in
        margins.chunks(n_classes).zip(derivatives.chunks_mut(n_classes)).zip(&mut *losses)
    {
        *shift = margins
            .iter()
            .fold(0.0, |minimum, &margin| if margin < minimum { margin } else { minimum });
        exponents
            .iter_mut()
            .zip(margins)
            .for_each(|(exponent, margin)| *exponent = *shift - margin);
    }
    simd::exponentiate(derivatives);
    for (exponentials, loss) in derivatives.chunks_mut(n_classes).zip(losses) {
        let shift = *loss;
        let total = shift.exp() + sum(exponentials);
        *loss = total.ln() - shift;
        scale(exponentials, -total.recip());
    }
}

fn smoothed_zero_one(
    margins: &[f64],
    losses: &mut [f64],
    derivatives: &mut [f64],
    workspace: &mut RowLossWorkspace,
) {
    let n_classes = margins.len() / losses.len();
    workspace.0.iter_mut().for_each(|buffer| buffer.resize(margins.len(), 0.0));
    let [negated_margins, p_beats, second_derivatives] = &mut workspace.0;
    // The probability of beating one other class is `1 − Q(m)`, computed as `Q(−m)` to avoid
    // cancellation. `gaussian` writes `Q` and its first and second derivatives.
    negated_margins.iter_mut().zip(margins).for_each(|(negated, margin)| {
        *negated = -margin.clamp(-SATURATED_MARGIN, SATURATED_MARGIN)
    });
    simd::gaussian(negated_margins, [p_beats, derivatives, second_derivatives]);
    let rows = margins
        .chunks(n_classes)
        .zip(p_beats.chunks(n_classes))
        .zip(derivatives.chunks_mut(n_classes));
    for (((margins, p_beats), derivatives), loss) in rows.zip(losses) {
        let p_beats_all: f64 = p_beats.iter().product();
        *loss = 1.0 - p_beats_all;
        for ((derivative, p_beats), margin) in derivatives.iter_mut().zip(p_beats).zip(margins) {
            *derivative = if margin.abs() < SATURATED_MARGIN {
                *derivative * p_beats_all / p_beats
            } else {
                0.0
            };
        }
    }
}
