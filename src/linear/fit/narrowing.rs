//! Finishing again with a narrower step.
//!
//! Where the classes meet at a sharp boundary, the smoothed objective gains much from weights of a
//! smaller norm, and gives up some rows to get them. Its excess over the error bounds that loss.

use super::context::Context;
use super::finish::{Finished, finish};
use super::safeguard::tolerance;
use crate::estimator::race::EmpiricalRisk;
use crate::estimator::search::{Finalists, MAX_HALVINGS};

/// A narrower step is kept if it gains this share of the tolerance, besides what noise would give.
const SHARE_OF_TOLERANCE: f64 = 0.25;
/// Noise gives up to the whole optimism at this error or more, and less in proportion below it,
/// where fewer rows lie near the boundary.
const NOISY_ERROR: f64 = 0.25;

/// Halves the bandwidth for as long as that clearly lowers the error.
pub(super) fn narrow_while_it_helps(context: &Context<'_>, mut fit: Finished) -> Finished {
    let all_rows = &context.samples.all_rows;
    for _ in 0..MAX_HALVINGS {
        let optimism = context.unit_objective(all_rows).optimism(fit.position());
        let noise = optimism * (fit.error() / NOISY_ERROR).min(1.0);
        let least_gain = SHARE_OF_TOLERANCE * tolerance(&all_rows.targets) + noise;
        let excess = fit.descent.point.value - fit.error();
        if excess.min(fit.error()) <= 2.0 * least_gain || context.monitor.is_interrupted() {
            break;
        }
        let narrower = finish(
            context,
            Finalists { positions: vec![fit.position().to_vec()], bandwidth: fit.bandwidth / 2.0 },
        );
        if narrower.error() > fit.error() - least_gain {
            break;
        }
        fit = narrower;
    }
    fit
}
