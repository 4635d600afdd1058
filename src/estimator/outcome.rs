//! From a minimiser to a model with its report.

use crate::data::{Label, Labelled, Standardiser, class_sign};
use crate::error::{Result, check};
use crate::model::{FitReport, RobustLinear};
use crate::numeric::float::Float;
use crate::numeric::vector::{dot, zip};
use crate::risk::Derivatives;
use crate::solver::{Descent, StopReason};
use crate::threat::Threat;

/// A minimiser in the data's own units, `f(x) = weights·(x − centre) + offset`, and how it was
/// reached.
#[derive(Clone)]
pub(crate) struct Outcome {
    pub weights: Vec<f64>,
    pub centre: Vec<f64>,
    pub offset: f64,
    pub bandwidth: Option<f64>,
    pub objective: f64,
    pub iterations: usize,
    pub stop: StopReason,
}

impl Outcome {
    /// `unit` is the score that a margin of 1 stands for.
    pub fn new(
        descent: Descent<Derivatives>,
        standardiser: &Standardiser,
        unit: f64,
        bandwidth: Option<f64>,
    ) -> Self {
        let (theta, beta) = descent.point.position.split_at(standardiser.scale.len());
        Self {
            weights: zip(theta, &standardiser.scale, |theta, scale| theta * (unit / scale)),
            centre: standardiser.centre.clone(),
            offset: beta[0] * unit,
            bandwidth,
            objective: descent.point.value,
            iterations: descent.iterations,
            stop: descent.stop,
        }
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
    let Outcome { weights, centre, offset, bandwidth, objective, iterations, stop } = outcome;
    check::no_overflow("the objective or the bandwidth", &[objective, bandwidth.unwrap_or(0.0)])?;
    let build = |weights: &[f64], intercept| {
        RobustLinear::<F, L>::rounded(weights, intercept, data.classes.clone(), threat.clone())
    };
    // The intercept is worked out after the weights are rounded, so that an offset in x still
    // cancels.
    let weights: Vec<f64> = weights.into_iter().map(|weight| F::nearest(weight).widen()).collect();
    let mut model = build(&weights, offset - dot(&weights, &centre))?;

    let (targets, verdicts) = (&data.targets, model.verdicts(&data.rows)?);
    let mut clean_error = targets.share(|row| !verdicts[row].is_right(targets.positive[row]));
    let mut robust_error = targets.share(|row| verdicts[row].fails_at(targets.positive[row], eps));
    let majority = targets.shares[1] >= targets.shares[0];
    let minority_share = targets.shares[usize::from(!majority)];
    // The slack keeps rounding in the sums of weights from deciding a tie.
    if may_be_constant && minority_share <= robust_error * (1.0 + 1e-12) {
        model = build(&vec![0.0; weights.len()], class_sign(majority))?;
        (clean_error, robust_error) = (minority_share, minority_share);
    }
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
