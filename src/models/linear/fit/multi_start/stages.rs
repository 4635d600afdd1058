//! The core of multi-start optimisation for a linear model: find starting points, eliminate the
//! weaker ones by successive elimination on growing subsamples, and optimise the best on all rows.

use super::context::MultiStartContext;
use super::final_descent::{FullDataFit, descend_from_best};
use super::starts;
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::multi_start::{self, MultiStartResult};

pub(super) fn run_multi_start(context: &MultiStartContext<'_>) -> Result<FullDataFit> {
    Ok(descend_from_best(context, successive_elimination(context, starts::find(context)?)))
}

/// Optimises `starts` on growing subsamples. Returns the surviving candidates and the bandwidth for
/// the final optimisation.
///
/// - With a single start and a fixed bandwidth, the automatic bandwidth plays no part.
/// - An automatic bandwidth is halved while the result has clearly more errors than the best start.
/// - In any other case, optimisation begins at the wider of the automatic bandwidth and the user's,
///   and narrows it towards the user's.
fn successive_elimination(
    context: &MultiStartContext<'_>,
    starts: Vec<Vec<f64>>,
) -> MultiStartResult {
    // The user's `h` is in the units of ε. The optimisation divides all distances by `margin_unit`.
    let margin_unit = context.penalty.margin_unit;
    if let BandwidthRule::Absolute(h) = context.bandwidth_rule
        && !context.settings.is_multi_start()
    {
        return multi_start::run_on_subsamples(context, starts, h / margin_unit);
    }
    let automatic = context.automatic_bandwidth(&starts[0]);
    match context.bandwidth_rule {
        BandwidthRule::Auto => multi_start::run_with_bandwidth_halving(context, starts, automatic),
        rule => multi_start::run_with_continuation(
            context,
            starts,
            automatic,
            rule.apply(automatic, margin_unit),
        ),
    }
}
