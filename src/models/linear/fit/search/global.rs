//! The search proper: starts, a race among them, and a descent from the winner.

use super::context::Context;
use super::finish::{Finished, finish};
use super::starts;
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::rounds::{self, Finalists};

pub(super) fn search(context: &Context<'_>) -> Result<Finished> {
    Ok(finish(context, race(context, starts::find(context)?)))
}

fn race(context: &Context<'_>, starts: Vec<Vec<f64>>) -> Finalists {
    let unit = context.penalty.margin_unit;
    if let BandwidthRule::Absolute(h) = context.rule
        && !context.settings.finds_starts()
    {
        return rounds::race(context, starts, h / unit);
    }
    let automatic = context.automatic_bandwidth(&starts[0]);
    match context.rule {
        BandwidthRule::Auto => rounds::race_and_halve(context, starts, automatic),
        rule => {
            rounds::race_with_continuation(context, starts, automatic, rule.apply(automatic, unit))
        }
    }
}
