//! The top-level training procedure of a tree ensemble.
//!
//! 1. Fit an additive model, that is, an ensemble of decision stumps.
//! 2. On each training/validation split, boost rules with early stopping on the validation set.
//! 3. Return the additive model unless the boosted rules beat it on the validation sets. If they
//!    do, boost on all rows, up to 1.5 times the number of rounds that early stopping reached.

use std::iter::{once_with, successors};

use super::booster::{Booster, TreesSettings};
use super::solution::TreesSolution;
use crate::classifier::Scoring;
use crate::data::{ClassIndex, Label};
use crate::error::Result;
use crate::estimator::binning::{RowOrder, bin_rows};
use crate::estimator::{
    CandidateErrors, CandidateOrder, PendingFit, Stage, Task, Trained, ValidationSplit,
};
use crate::models::additive::fit::{self as additive};
use crate::models::pairwise::Pairwise;
use crate::models::trees::model::RobustTrees;
use crate::models::trees::verifier::Verifier;
use crate::numeric::float::Float;
use crate::numeric::parallel;

/// The validation error is measured after this many rounds, and then each time the number of rounds
/// has doubled.
const FIRST_ROUNDS: usize = 8;
const MAX_ROUNDS: usize = 128;
/// The number of rounds for each one-vs-one classifier during model selection. It is about the
/// number that early stopping usually chooses.
const PAIRWISE_SELECTION_ROUNDS: usize = 32;
/// The approximate cost of training, in passes over the rows. It decides whether to use threads.
const PASSES: usize = 100;

/// Trains a two-class ensemble. Its labels are class indices, so that this function is compiled
/// once per float type rather than once per label type.
pub(super) fn train<F: Float>(
    task: &Task<'_>,
    settings: TreesSettings,
) -> Result<Trained<RobustTrees<F, ClassIndex>>> {
    let task = &task.begin(Stage::Search);
    parallel::within_pool(PASSES * task.rows.work(), || {
        let additive_fit = fit_additive::<F>(task, settings);
        let is_additive_small_enough = additive_fit.rules.len() <= settings.max_rules;
        if is_additive_small_enough && (settings.max_depth == 1 || task.monitor.is_interrupted()) {
            return finalise(task, settings, additive_fit, None);
        }
        let task = &task.begin(Stage::Search);
        let validated = ValidatedBoosters::new::<F>(task, &task.validation_splits(), settings)?;
        if is_additive_small_enough && !validated.beats_additive {
            return finalise(task, settings, additive_fit, None);
        }
        validated.train_on_all_rows(task, settings, || additive_fit)
    })
}

/// Trains a one-vs-one model, with an ensemble for each pair of classes.
pub(super) fn train_pairs<F: Float, L: Label>(
    task: &Task<'_>,
    settings: TreesSettings,
    labels: &[L],
) -> Result<Pairwise<RobustTrees<F, L>>> {
    let settings = TreesSettings { n_other_classes: labels.len() - 1, ..settings };
    Pairwise::fit(task, labels, &|pair| train(pair, settings))
}

/// Prepares a two-class ensemble as a candidate for model selection. Runs the default training
/// procedure as far as early stopping, and returns each split's model with a closure that finishes
/// training on all rows. The candidate is eligible only if the boosted rules beat the additive
/// model.
pub(crate) fn fit_on_splits<'a, F: Float>(
    task: &'a Task<'_>,
    splits: &[ValidationSplit],
) -> Result<PendingFit<'a, RobustTrees<F, ClassIndex>>> {
    let (settings, work) = (TreesSettings::default(), PASSES * task.rows.work());
    let task = task.begin(Stage::Search);
    let validated =
        parallel::within_pool(work, || ValidatedBoosters::new::<F>(&task, splits, settings))?;
    let model_of = |booster| {
        let rounds_to_report = 0;
        let solution = TreesSolution::from_booster(booster, &validated.order, rounds_to_report);
        Ok(Box::new(solution.to_model::<F>(&task)?) as _)
    };
    let models = validated.boosters.iter().map(model_of).collect::<Result<_>>()?;
    let is_eligible = validated.beats_additive;
    let train = move || {
        let additive_fit = || fit_additive::<F>(&task, settings);
        let trained = parallel::within_pool(work, || match is_eligible {
            true => validated.train_on_all_rows(&task, settings, additive_fit),
            false => finalise(&task, settings, additive_fit(), None),
        });
        Ok(trained?.model)
    };
    Ok(PendingFit { split_models: models, is_eligible, train: Box::new(train) })
}

/// Prepares a one-vs-one ensemble as a candidate for model selection.
///
/// Early stopping would need a nested validation split for every pair of classes on every split,
/// which is too slow. The models on the `splits` therefore use a fixed number of rounds.
pub(crate) fn fit_pairs_on_splits<'a, F: Float, L: Label>(
    task: &'a Task<'_>,
    splits: &[ValidationSplit],
    labels: &'a [L],
) -> Result<PendingFit<'a, Pairwise<RobustTrees<F, L>>>> {
    let settings = TreesSettings { n_other_classes: labels.len() - 1, ..TreesSettings::default() };
    let fit_fold = |fold: &Task<'_>| {
        Pairwise::<RobustTrees<F, _>>::fit(fold, &fold.targets.class_indices(), &|pair| {
            fit_fixed_rounds::<F>(pair, settings, Some(PAIRWISE_SELECTION_ROUNDS))
                .into_trained::<F>(pair)
        })
    };
    task.fit_on_splits(splits, fit_fold, move || train_pairs(task, settings, labels))
}

/// Turns `solution` into the final model, and sets its decision threshold if the task has a target
/// false-positive rate.
///
/// Setting the threshold may retrain the model on folds of the data. `rounds` is the number of
/// boosting rounds for that, or `None` for the additive model.
fn finalise<F: Float>(
    task: &Task<'_>,
    settings: TreesSettings,
    solution: TreesSolution,
    rounds: Option<usize>,
) -> Result<Trained<RobustTrees<F, ClassIndex>>> {
    let refit = |fold: &Task<'_>| -> Result<Box<dyn Scoring>> {
        Ok(Box::new(fit_fixed_rounds::<F>(fold, settings, rounds).to_model::<F>(fold)?))
    };
    let Trained { model, outcomes } = solution.into_trained::<F>(task)?;
    let model = task.tune_threshold(model, &refit)?.with_search_budget(Verifier::DEFAULT_BUDGET);
    Ok(Trained { model, outcomes })
}

/// Trains for `rounds` boosting rounds without early stopping, or fits only the additive model if
/// `rounds` is `None`.
fn fit_fixed_rounds<F: Float>(
    task: &Task<'_>,
    settings: TreesSettings,
    rounds: Option<usize>,
) -> TreesSolution {
    let additive_fit = fit_additive::<F>(task, settings);
    let Some(rounds) = rounds else { return additive_fit };
    let order = &RowOrder::new(&task.targets);
    let mut booster = new_booster::<F>(task, order, settings, &additive_fit.columns());
    booster.run(rounds, |_, _| {});
    TreesSolution::from_booster(&booster, order, rounds)
}

fn fit_additive<F: Float>(
    task: &Task<'_>,
    TreesSettings { n_other_classes, .. }: TreesSettings,
) -> TreesSolution {
    TreesSolution::from_additive(additive::solve::<F>(
        task,
        additive::AdditiveSettings { n_other_classes, ..Default::default() },
    ))
}

/// The result of boosting with early stopping on each training/validation split.
struct ValidatedBoosters {
    /// The order of the rows in the boosters: the negative class first.
    order: RowOrder,
    /// One booster for each split. Empty if the additive model left no room for improvement.
    boosters: Vec<Booster>,
    /// Whether the boosted rules did better than the additive model on the validation sets.
    beats_additive: bool,
}

impl ValidatedBoosters {
    fn new<F: Float>(
        task: &Task<'_>,
        splits: &[ValidationSplit],
        settings: TreesSettings,
    ) -> Result<Self> {
        let order = RowOrder::new(&task.targets);
        let mut boosters: Vec<Option<Booster>> = splits.iter().map(|_| None).collect();
        let splits_and_boosters = splits.iter().zip(&mut boosters);
        let errors = splits_and_boosters
            .map(|(split, booster)| validation_errors::<F>(task, &order, split, settings, booster));
        // Candidate 0 is the additive model.
        let beats_additive =
            task.select_candidate(splits, errors.collect(), CandidateOrder::IncreasingRounds)? > 0;
        Ok(Self { order, boosters: boosters.into_iter().flatten().collect(), beats_additive })
    }

    /// Trains the final rules on all rows. With a single split, its booster continues. Otherwise a
    /// new booster starts, which prefers the columns of the model that `additive_fit` returns.
    fn train_on_all_rows<F: Float>(
        self,
        task: &Task<'_>,
        settings: TreesSettings,
        additive_fit: impl FnOnce() -> TreesSolution,
    ) -> Result<Trained<RobustTrees<F, ClassIndex>>> {
        let Self { order, boosters, .. } = self;
        let total_rounds =
            FIRST_ROUNDS.max(boosters.first().map_or(0, |booster| booster.rounds) * 3 / 2);
        // Only small tables have several splits. They gain most from a new booster, whose rules are
        // all grown on all rows.
        let mut booster = match <[Booster; 1]>::try_from(boosters) {
            Ok([booster]) => booster.with_targets(&task.targets.subset(&order.rows)),
            Err(_) => new_booster::<F>(task, &order, settings, &additive_fit().columns()),
        };
        let remaining_rounds = total_rounds - booster.rounds;
        booster.run(remaining_rounds, |round, booster| {
            let _ = task.monitor.report_iteration(round, order.rows.len(), booster.objective());
        });
        let solution = TreesSolution::from_booster(&booster, &order, remaining_rounds);
        drop(booster);
        finalise(task, settings, solution, Some(total_rounds))
    }
}

/// A lazy iterator over the validation errors of the candidates on one `split`: first the additive
/// model, and then boosted rules with a doubling number of rounds. The caller's `booster` keeps the
/// state after the last candidate that was evaluated.
fn validation_errors<'a, F: Float>(
    task: &Task<'a>,
    order: &'a RowOrder,
    split: &'a ValidationSplit,
    settings: TreesSettings,
    booster: &'a mut Option<Booster>,
) -> CandidateErrors<'a> {
    let (full_task, split_task) = (task.clone(), task.for_split(split));
    let mut additive_columns = Vec::new();
    let schedule = successors(Some(FIRST_ROUNDS), |rounds| Some(2 * rounds));
    let schedule = schedule.take_while(|&rounds| rounds <= MAX_ROUNDS);
    // 0 rounds stands for the additive model.
    Box::new(once_with(|| 0).chain(schedule).map(move |rounds| {
        if rounds == 0 {
            let additive_fit = fit_additive::<F>(&split_task, settings);
            additive_columns = additive_fit.columns();
            return full_task.validation_errors(split, &additive_fit.to_model::<F>(&split_task)?);
        }
        let booster = booster.get_or_insert_with(|| {
            new_booster::<F>(&split_task, order, settings, &additive_columns)
        });
        booster.run(rounds - booster.rounds, |_, _| {});
        let mut margins = vec![0.0; split_task.targets.n_rows()];
        order
            .rows
            .iter()
            .zip(booster.margins.iter())
            .for_each(|(&row, margin)| margins[row] = margin);
        Ok(full_task.validation_errors_from_margins(split, &margins))
    }))
}

/// A booster with no rules. It tracks the margins of all rows in `order`, including validation
/// rows, to which `task` gives no weight.
fn new_booster<F: Float>(
    task: &Task<'_>,
    order: &RowOrder,
    settings: TreesSettings,
    additive_columns: &[usize],
) -> Booster {
    let targets = &task.targets.subset(&order.rows);
    // Trees always bin the values as they are after the worst-case ℓ∞ attack.
    let attack_applied_later = false;
    let design = bin_rows::<F>(task, order, targets, attack_applied_later);
    Booster::new(
        design,
        targets,
        additive_columns,
        settings,
        task.options.seed(),
        task.monitor.clone(),
    )
}
