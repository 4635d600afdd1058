//! A search from top to bottom.

use std::sync::Arc;

use super::at_rate;
use super::context::Context;
use super::few_rows::{self, has_few_rows};
use super::finish::Finished;
use super::global::search;
use super::rare_columns::refit_rare_columns;
use super::safeguard::ensure_no_worse_than_convex;
use crate::data::{Precision, Rows};
use crate::error::Result;
use crate::estimator::bandwidth::BandwidthRule;
use crate::estimator::collinearity::Collinearity;
use crate::estimator::margin_penalty::MarginPenalty;
use crate::estimator::{Samples, Task, subsample_sizes};
use crate::models::linear::fit::settings::{Initialisation, Settings};
use crate::models::linear::fit::solution::Solution;

/// A single descent gains from a sample only if the table is this many times larger.
const WORTH_A_SAMPLE: usize = 8;

/// Whole moves are relaxed to continuous ones.
pub(crate) fn fit(task: &Task<'_>, settings: &Settings, rule: BandwidthRule) -> Result<Solution> {
    let Task { eps, options, ref monitor, .. } = *task;
    let bandwidth_factor = settings.bandwidth_factor()?;
    let attacker = &task.attacker.relaxed(eps);
    let standardiser = &Arc::new(task.standardiser());
    let all_rows = task.all_rows(standardiser);
    let penalty = MarginPenalty::new(attacker, standardiser, eps);
    let collinearity =
        Collinearity::find(&all_rows, standardiser, &penalty, options.has_intercept, monitor);
    let precision = if collinearity.is_some() { Precision::Double } else { Precision::Single };
    let samples =
        &Samples::draw(all_rows, &sample_sizes(settings, &*task.rows), precision, options.seed());
    let context = &Context {
        options,
        settings,
        attacker,
        monotone: &task.monotone,
        eps,
        rule,
        bandwidth_factor,
        standardiser,
        samples,
        penalty: &penalty,
        collinearity: collinearity.as_ref(),
        monitor,
    };

    if let Some(rate) = task.rate {
        return Ok(at_rate::fit(context, rate)?.into_solution(context));
    }
    // A chosen bandwidth or start asks for that problem's minimum, whatever its error.
    if rule != BandwidthRule::Auto || !settings.finds_starts() {
        return Ok(search(context)?.into_solution(context));
    }
    let fit = if has_few_rows(task) {
        few_rows::fit(task, context)?
    } else {
        refit_rare_columns(context, ensure_no_worse_than_convex(context, search(context)?))
    };
    Ok(ensure_no_worse_than_without_ranges(task, context, fit)?.into_solution(context))
}

/// Ranges only weaken the attacker, but they can lead a search to a worse minimum. A fit that
/// ignores them takes about an eighth of the time.
fn ensure_no_worse_than_without_ranges(
    task: &Task<'_>,
    context: &Context<'_>,
    ranged: Finished,
) -> Result<Finished> {
    if !context.penalty.has_ranges() || ranged.error() == 0.0 || task.monitor.is_interrupted() {
        return Ok(ranged);
    }
    let (attacker, monitor) = (context.attacker.without_ranges(), task.monitor.for_part());
    let plain = fit(&Task { attacker, monitor, ..task.clone() }, context.settings, context.rule)?;
    let plain = ranged.moved_to(context, plain.to_minimiser(context.standardiser).position);
    Ok(if plain.error() < ranged.error() { plain } else { ranged })
}

fn sample_sizes(settings: &Settings, rows: &dyn Rows) -> Vec<usize> {
    let mut sizes = subsample_sizes(rows);
    match settings.initialisation {
        Initialisation::Search { .. } => {}
        Initialisation::Mean => sizes.retain(|size| WORTH_A_SAMPLE * size <= rows.n_rows()),
        Initialisation::Warm { .. } => sizes.clear(),
    }
    sizes
}
