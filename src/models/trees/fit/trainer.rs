//! A fit of rules from top to bottom.
//!
//! The additive fit comes first, and is the result unless held-out rows prefer rules. Those are
//! grown on the other rows for as long as the held-out ones gain, and then on all for half as long
//! again.

use std::iter::{once_with, successors};

use super::booster::{Booster, Settings};
use super::solution::Solution;
use crate::classifier::Scoring;
use crate::data::{ClassIndex, Label};
use crate::error::Result;
use crate::estimator::binning::{Order, bin_rows};
use crate::estimator::{Audition, Candidates, Split, Stage, Task, Trained, Trials};
use crate::models::additive::fit::{self as additive};
use crate::models::pairwise::Pairwise;
use crate::models::trees::model::RobustTrees;
use crate::models::trees::verifier::Verifier;
use crate::numeric::float::Float;
use crate::numeric::parallel;

/// Held-out rows are asked after the first so many rounds, and then whenever those have doubled.
const FIRST_ROUNDS: usize = 8;
const MAX_ROUNDS: usize = 128;
/// About as many as a pair's own fit ends with.
const ROUNDS_OF_TRIED_PAIRS: usize = 32;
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
        if may_be_steps && (settings.max_depth == 1 || task.monitor.is_interrupted()) {
            return conclude(task, settings, steps, None);
        }
        let task = &task.begin(Stage::Search);
        let trial = RulesOnSplits::new::<F>(task, &task.splits(), settings)?;
        if may_be_steps && !trial.beats_steps {
            return conclude(task, settings, steps, None);
        }
        trial.finish(task, settings, || steps)
    })
}

pub(super) fn train_pairs<F: Float, L: Label>(
    task: &Task<'_>,
    settings: Settings,
    labels: &[L],
) -> Result<Pairwise<RobustTrees<F, L>>> {
    let settings = Settings { n_rivals: labels.len() - 1, ..settings };
    Pairwise::fit(task, labels, &|pair| train(pair, settings))
}

/// The default fit, paused after its held-out choice.
pub(crate) fn audition<'a, F: Float>(
    task: &'a Task<'_>,
    splits: &[Split],
) -> Result<Audition<'a, RobustTrees<F, ClassIndex>>> {
    let (settings, work) = (Settings::default(), PASSES * task.rows.work());
    let task = task.begin(Stage::Search);
    let trial = parallel::within_pool(work, || RulesOnSplits::new::<F>(&task, splits, settings))?;
    let model_of = |booster| {
        Ok(Box::new(Solution::of_rules(booster, &trial.order, 0).model::<F>(&task)?) as _)
    };
    let models = trial.boosters.iter().map(model_of).collect::<Result<_>>()?;
    let is_eligible = trial.beats_steps;
    let train = move || {
        let steps = || fit_steps::<F>(&task, settings);
        let trained = parallel::within_pool(work, || match is_eligible {
            true => trial.finish(&task, settings, steps),
            false => conclude(&task, settings, steps(), None),
        });
        Ok(trained?.model)
    };
    Ok(Audition { models, is_eligible, train: Box::new(train) })
}

/// Each pair's fit holds out rows of its own, which costs too much to repeat on every split. So
/// there the pairs get a fixed number of rounds.
pub(crate) fn audition_pairs<'a, F: Float, L: Label>(
    task: &'a Task<'_>,
    splits: &[Split],
    labels: &'a [L],
) -> Result<Audition<'a, Pairwise<RobustTrees<F, L>>>> {
    let settings = Settings { n_rivals: labels.len() - 1, ..Settings::default() };
    let trial = |fold: &Task<'_>| {
        Pairwise::<RobustTrees<F, _>>::fit(fold, &fold.targets.class_indices(), &|pair| {
            fit_for_so_long::<F>(pair, settings, Some(ROUNDS_OF_TRIED_PAIRS)).conclude::<F>(pair)
        })
    };
    task.audition(splits, trial, move || train_pairs(task, settings, labels))
}

/// The model of a `solution`, with the threshold for any false-positive rate. It has so many
/// `rounds` of rules, or else steps.
fn conclude<F: Float>(
    task: &Task<'_>,
    settings: Settings,
    solution: Solution,
    rounds: Option<usize>,
) -> Result<Trained<RobustTrees<F, ClassIndex>>> {
    let refit = |fold: &Task<'_>| -> Result<Box<dyn Scoring>> {
        Ok(Box::new(fit_for_so_long::<F>(fold, settings, rounds).model::<F>(fold)?))
    };
    let Trained { model, outcomes } = solution.conclude::<F>(task)?;
    let model = task.keep_to_rate(model, &refit)?.with_search_budget(Verifier::DEFAULT_BUDGET);
    Ok(Trained { model, outcomes })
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

/// Rules that were grown on each split for as long as its held-out rows gained.
struct RulesOnSplits {
    order: Order,
    /// There are none if steps left nothing to gain.
    boosters: Vec<Booster>,
    beats_steps: bool,
}

impl RulesOnSplits {
    fn new<F: Float>(task: &Task<'_>, splits: &[Split], settings: Settings) -> Result<Self> {
        let order = Order::new(&task.targets);
        let mut boosters: Vec<Option<Booster>> = splits.iter().map(|_| None).collect();
        let trials = splits.iter().zip(&mut boosters);
        let trials =
            trials.map(|(split, booster)| trials_of::<F>(task, &order, split, settings, booster));
        let beats_steps = task.choose(splits, trials.collect(), Candidates::Path)? > 0;
        Ok(Self { order, boosters: boosters.into_iter().flatten().collect(), beats_steps })
    }

    /// Trains rules on all rows. A fresh start favours the columns that the `steps` use.
    fn finish<F: Float>(
        self,
        task: &Task<'_>,
        settings: Settings,
        steps: impl FnOnce() -> Solution,
    ) -> Result<Trained<RobustTrees<F, ClassIndex>>> {
        let Self { order, boosters, .. } = self;
        let all_rounds = FIRST_ROUNDS.max(boosters.first().map_or(0, |own| own.rounds) * 3 / 2);
        // A table that needs several splits is small. It gains most from a fresh start.
        let mut booster = match <[Booster; 1]>::try_from(boosters) {
            Ok([booster]) => booster.with_targets(&task.targets.subset(&order.rows)),
            Err(_) => new_booster::<F>(task, &order, settings, &steps().columns()),
        };
        let rounds = all_rounds - booster.rounds;
        booster.run(rounds, |round, booster| {
            let _ = task.monitor.descended(round, order.rows.len(), booster.objective());
        });
        let solution = Solution::of_rules(&booster, &order, rounds);
        drop(booster);
        conclude(task, settings, solution, Some(all_rounds))
    }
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
    let design = bin_rows::<F>(task, order, targets, false);
    Booster::new(
        design,
        targets,
        useful_columns,
        settings,
        task.options.seed(),
        task.monitor.clone(),
    )
}
