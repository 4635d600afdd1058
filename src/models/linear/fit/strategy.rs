//! Which trainer suits a problem.

use std::sync::Arc;

use super::first_order::{self, Opponent};
use super::search;
use super::settings::Settings;
use super::solution::Solution;
use crate::error::Result;
use crate::estimator::Task;
use crate::estimator::bandwidth::BandwidthRule;
use crate::smoothing::CheckedSmoothing;

/// A table is very wide if it has more columns than this, and than rows.
const VERY_WIDE: usize = 10_000;

enum Strategy<'a> {
    /// The default, and what a fixed bandwidth or a chosen start asks for.
    Search,
    /// Against edits of zeros and ones, or on a very wide table.
    FirstOrder([Opponent<'a>; 2]),
    /// Against edits of other values. The search faces a stronger attacker, but copes with
    /// outliers, nearly dependent columns, and a whole budget spent on one count.
    SearchThenFirstOrder([Opponent<'a>; 2]),
}

impl<'a> Strategy<'a> {
    fn choose(task: &'a Task<'_>, settings: &Settings, rule: BandwidthRule) -> Self {
        let rows = &*task.rows;
        if !settings.finds_starts() || matches!(rule, BandwidthRule::Absolute(_)) {
            return Self::Search;
        }
        let Some(opponents) = Opponent::of_both_classes(&task.attacker, rows, task.eps) else {
            return Self::Search;
        };
        let has_edits = opponents.iter().any(|opponent| matches!(opponent, Opponent::Edits(_)));
        if has_edits && !rows.is_binary() {
            Self::SearchThenFirstOrder(opponents)
        } else if has_edits || rows.n_columns() > VERY_WIDE.max(rows.n_rows()) {
            Self::FirstOrder(opponents)
        } else {
            Self::Search
        }
    }
}

/// A linear fit, from the checked task to the weights.
pub(super) fn solve(task: &Task<'_>, settings: &Settings) -> Result<Solution> {
    let smoothing = Arc::new(CheckedSmoothing::new(settings.smoothing.clone()));
    let solution =
        run_trainer(task, &Settings { smoothing: smoothing.clone(), ..settings.clone() });
    smoothing.check().and(solution)
}

fn run_trainer(task: &Task<'_>, settings: &Settings) -> Result<Solution> {
    let rule = settings.bandwidth.resolve(task.targets.effective_size, task.rows.n_columns())?;
    Solution::on_stored_columns(task, |task, columns| {
        let settings = &settings.for_columns(columns);
        match Strategy::choose(task, settings, rule) {
            Strategy::Search => search::fit(task, settings, rule),
            Strategy::FirstOrder(opponents) => {
                first_order::fit(task, settings, rule, &opponents, None)
            }
            Strategy::SearchThenFirstOrder(opponents) => {
                let searched = search::fit(task, settings, rule)?;
                first_order::fit(task, settings, rule, &opponents, Some(&searched))
            }
        }
    })
}
