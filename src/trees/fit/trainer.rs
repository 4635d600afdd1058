//! A fit of rules from top to bottom.
//!
//! The additive fit comes first, and is the result unless held-out rows prefer rules. Those are
//! grown on the other rows for as long as the held-out ones gain, and then on all for half as long
//! again.

use std::iter::{once_with, successors};

use super::booster::{Booster, Settings};
use super::solution::Solution;
use crate::additive::fit::{self as additive, Order, moved_design};
use crate::classifier::Scoring;
use crate::data::ClassIndex;
use crate::error::Result;
use crate::estimator::{Candidates, Split, Stage, Task, Trained, Trials};
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::trees::model::RobustTrees;
use crate::trees::verifier::Verifier;

/// Held-out rows are asked after the first so many rounds, and then whenever those have doubled.
const FIRST_ROUNDS: usize = 8;
const MAX_ROUNDS: usize = 128;
/// About how many passes over the rows a fit costs.
const PASSES: usize = 100;

/// Models here have their classes' indices for labels, so that this is compiled only once for each
/// float type.
pub(super) fn train<F: Float>(
    task: &Task<'_>,
    settings: Settings,
) -> Result<Trained<RobustTrees<F, ClassIndex>>> {
    let task = &task.begin(Stage::Search);
    parallel::within_pool(PASSES * task.rows.work(), || {
        let steps = fit_steps::<F>(task, settings);
        let may_be_steps = steps.rules.len() <= settings.max_rules;
        let rules = match may_be_steps && (settings.max_depth == 1 || task.monitor.is_interrupted())
        {
            true => None,
            false => fit_rules::<F>(task, settings, &steps.columns(), may_be_steps)?,
        };
        let rounds = rules.as_ref().map(|&(_, rounds)| rounds);
        let solution = rules.map_or(steps, |(rules, _)| rules);
        let refit = |fold: &Task<'_>| -> Result<Box<dyn Scoring>> {
            Ok(Box::new(fit_for_so_long::<F>(fold, settings, rounds).model::<F>(fold)?))
        };
        let mut trained = solution.conclude::<F>(task)?;
        trained.model =
            task.keep_to_rate(trained.model, &refit)?.with_search_budget(Verifier::DEFAULT_BUDGET);
        Ok(trained)
    })
}

/// So many `rounds` of rules, or else steps.
fn fit_for_so_long<F: Float>(
    task: &Task<'_>,
    settings: Settings,
    rounds: Option<usize>,
) -> Solution {
    let steps = fit_steps::<F>(task, settings);
    let Some(rounds) = rounds else { return steps };
    let order = &Order::new(&task.targets);
    let mut booster = new_booster::<F>(task, order, settings, &steps.columns());
    booster.run(rounds, |_, _| {});
    Solution::of_rules(&booster, order, rounds)
}

fn fit_steps<F: Float>(task: &Task<'_>, Settings { n_rivals, .. }: Settings) -> Solution {
    Solution::of_steps(additive::solve::<F>(
        task,
        additive::Settings { n_rivals, ..Default::default() },
    ))
}

/// The rules and their rounds in all. `None` if the result `may_be_steps`, and held-out rows find
/// rules no better.
fn fit_rules<F: Float>(
    task: &Task<'_>,
    settings: Settings,
    useful_columns: &[usize],
    may_be_steps: bool,
) -> Result<Option<(Solution, usize)>> {
    let task = &task.begin(Stage::Search);
    let (order, splits) = (&Order::new(&task.targets), task.splits());
    let mut boosters: Vec<Option<Booster>> = splits.iter().map(|_| None).collect();
    let trials = splits.iter().zip(&mut boosters);
    let trials =
        trials.map(|(split, booster)| trials_of::<F>(task, order, split, settings, booster));
    if task.choose(&splits, trials.collect(), Candidates::Path)? == 0 && may_be_steps {
        return Ok(None);
    }

    let tried = boosters.into_iter().next().flatten();
    let all_rounds = FIRST_ROUNDS.max(tried.as_ref().map_or(0, |booster| booster.rounds) * 3 / 2);
    // A table that needs several splits is small. It gains most from a fresh start on all its rows.
    let mut booster = match tried.filter(|_| splits.len() == 1) {
        Some(booster) => booster.with_targets(&task.targets.subset(&order.rows)),
        None => new_booster::<F>(task, order, settings, useful_columns),
    };
    let rounds = all_rounds - booster.rounds;
    booster.run(rounds, |round, booster| {
        let _ = task.monitor.descended(round, order.rows.len(), booster.objective());
    });
    Ok(Some((Solution::of_rules(&booster, order, rounds), all_rounds)))
}

/// The candidates of a `split`: the additive fit, and then ever more rules. Their `booster` is
/// left in place.
fn trials_of<'a, F: Float>(
    task: &Task<'a>,
    order: &'a Order,
    split: &'a Split,
    settings: Settings,
    booster: &'a mut Option<Booster>,
) -> Trials<'a> {
    let (whole, task) = (task.clone(), task.for_split(split));
    let mut useful_columns = Vec::new();
    let lengths = successors(Some(FIRST_ROUNDS), |rounds| Some(2 * rounds));
    let lengths = lengths.take_while(|&rounds| rounds <= MAX_ROUNDS);
    Box::new(once_with(|| 0).chain(lengths).map(move |rounds| {
        if rounds == 0 {
            let steps = fit_steps::<F>(&task, settings);
            useful_columns = steps.columns();
            return whole.held_out_errors(split, &steps.model::<F>(&task)?);
        }
        let booster = booster
            .get_or_insert_with(|| new_booster::<F>(&task, order, settings, &useful_columns));
        booster.run(rounds - booster.rounds, |_, _| {});
        let mut margins = vec![0.0; task.targets.n_rows()];
        order
            .rows
            .iter()
            .zip(booster.margins.all())
            .for_each(|(&row, margin)| margins[row] = margin);
        Ok(whole.errors_of_margins(split, &margins))
    }))
}

/// It has the margins of all rows in that `order`, whether or not the `task` gives them weight.
fn new_booster<F: Float>(
    task: &Task<'_>,
    order: &Order,
    settings: Settings,
    useful_columns: &[usize],
) -> Booster {
    let targets = &task.targets.subset(&order.rows);
    let design = moved_design::<F>(task, order, targets);
    Booster::new(design, targets, useful_columns, settings, task.options.seed, task.monitor.clone())
}
