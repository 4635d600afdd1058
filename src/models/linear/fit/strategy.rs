//! Chooses and runs the training algorithm for a linear model: multi-start Newton optimisation
//! (`multi_start`), L-BFGS (`first_order`), or both.
//!
//! The choice depends partly on whether the attacker has a *budget of edits*: bounded changes to
//! single columns whose costs add up, such as adding `k` words to a message.

use std::sync::Arc;

use super::first_order::{self, SmoothedAttacker};
use super::multi_start;
use super::settings::LinearSettings;
use super::solution::LinearSolution;
use crate::error::Result;
use crate::estimator::Task;
use crate::estimator::bandwidth::BandwidthRule;
use crate::smoothing::CheckedSmoothing;

/// A table is very wide if its number of columns exceeds both this value and its number of rows.
const VERY_WIDE_COLUMNS: usize = 10_000;

enum Strategy<'a> {
    /// The default, and the only strategy that supports a fixed bandwidth or a given starting
    /// point. With a given starting point, it makes a single run.
    MultiStart,
    /// For an attacker with a budget of edits on binary data, or for a very wide table under ℓ2.
    FirstOrder([SmoothedAttacker<'a>; 2]),
    /// For an attacker with a budget of edits on non-binary data. The multi-start result becomes an
    /// alternative starting point for L-BFGS.
    ///
    /// Neither method suffices alone. Multi-start optimisation trains against a stronger attacker
    /// than the true one. L-BFGS copes less well with outliers, nearly collinear columns, and
    /// attacks that spend the whole budget on one column of counts.
    MultiStartThenFirstOrder([SmoothedAttacker<'a>; 2]),
}

impl<'a> Strategy<'a> {
    fn choose(task: &'a Task<'_>, settings: &LinearSettings, rule: BandwidthRule) -> Self {
        let rows = &*task.rows;
        let has_given_start = !settings.is_multi_start();
        if has_given_start || matches!(rule, BandwidthRule::Absolute(_)) {
            return Self::MultiStart;
        }
        // L-BFGS supports only a budget of edits or an ℓ2 ball.
        let Some(attackers) = SmoothedAttacker::for_both_classes(&task.attacker, rows, task.eps)
        else {
            return Self::MultiStart;
        };
        let has_edits =
            attackers.iter().any(|attacker| matches!(attacker, SmoothedAttacker::Edits(_)));
        if has_edits && !rows.is_binary() {
            Self::MultiStartThenFirstOrder(attackers)
        } else if has_edits || rows.n_columns() > VERY_WIDE_COLUMNS.max(rows.n_rows()) {
            Self::FirstOrder(attackers)
        } else {
            Self::MultiStart
        }
    }
}

/// Fits a linear model to a validated `task`. Fails if a user-defined smoothing function returned
/// an invalid value during the fit.
pub(super) fn solve(task: &Task<'_>, settings: &LinearSettings) -> Result<LinearSolution> {
    let smoothing = Arc::new(CheckedSmoothing::new(settings.smoothing.clone()));
    let limited = with_unlimited_changes_as_signs(task);
    let solution = run_trainer(
        limited.as_ref().unwrap_or(task),
        &LinearSettings { smoothing: smoothing.clone(), ..settings.clone() },
    );
    smoothing.check().and(solution)
}

/// Replaces the attacker's unlimited changes by constraints on the signs of the weights, or returns
/// `None` if there are none. Any weight that such a change defeats must be exactly 0, which no
/// optimiser would reach by steps.
fn with_unlimited_changes_as_signs<'a>(task: &Task<'a>) -> Option<Task<'a>> {
    let attacker = task.attacker.without_unlimited_changes().filter(|_| task.eps > 0.0)?;
    let monotone = task.monotone.forbidding(task.rows.n_columns(), |column, slope| {
        task.attacker.defeats_weight(column, slope)
    });
    Some(Task { attacker, monotone, ..task.clone() })
}

fn run_trainer(task: &Task<'_>, settings: &LinearSettings) -> Result<LinearSolution> {
    let rule = settings.bandwidth.resolve(task.targets.effective_size, task.rows.n_columns())?;
    LinearSolution::fit_on_non_empty_columns(task, |task, columns| {
        let settings = &settings.for_columns(columns);
        match Strategy::choose(task, settings, rule) {
            Strategy::MultiStart => multi_start::fit(task, settings, rule),
            Strategy::FirstOrder(attackers) => {
                first_order::fit(task, settings, rule, &attackers, None)
            }
            Strategy::MultiStartThenFirstOrder(attackers) => {
                let multi_start_result = multi_start::fit(task, settings, rule)?;
                first_order::fit(task, settings, rule, &attackers, Some(&multi_start_result))
            }
        }
    })
}
