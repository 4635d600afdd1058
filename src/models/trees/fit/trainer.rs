//! The entry points of training a tree ensemble: for two classes or one-vs-one, on its own or as a
//! candidate for model selection.

use super::booster::TreesSettings;
use super::comparison::{ValidatedFit, bin_at_training_radius, validation_model};
use super::final_fit::finalise_ensemble;
use super::solution::IndexedTrees;
use super::training_set::PASSES;
use crate::classifier::Convergence;
use crate::data::Label;
use crate::error::Result;
use crate::estimator::{PendingFit, Stage, Task, Trained, ValidationSplit};
use crate::models::additive::fit::AdditiveSettings;
use crate::models::pairwise::Pairwise;
use crate::models::trees::model::RobustTrees;
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::solver::StopReason;

/// The number of rounds for each one-vs-one classifier during model selection.
const PAIRWISE_SELECTION_ROUNDS: usize = 32;

pub(super) fn train<F: Float>(
    task: &Task<'_>,
    settings: TreesSettings,
) -> Result<Trained<IndexedTrees<F>>> {
    let task = &task.begin(Stage::Search);
    parallel::within_pool(PASSES * task.rows.work(), || {
        ValidatedFit::new::<F>(task, task.validation_splits(), settings)?.train_on_all_rows()
    })
}

/// Trains a one-vs-one model, with an ensemble for each pair of classes.
pub(super) fn train_pairs<F: Float, L: Label>(
    task: &Task<'_>,
    mut settings: TreesSettings,
    labels: &[L],
) -> Result<Pairwise<RobustTrees<F, L>>> {
    settings.additive.n_other_classes = labels.len() - 1;
    Pairwise::fit_sequentially(task, labels, &|pair| train(pair, settings))
}

/// Prepares a two-class ensemble as a candidate for model selection. Runs the default training
/// procedure as far as early stopping, and returns each split's model with a closure that finishes
/// training on all rows. The candidate is eligible only if the boosted rules beat the additive
/// model.
pub(crate) fn fit_on_splits<'a, F: Float>(
    task: &'a Task<'_>,
    splits: &[ValidationSplit],
) -> Result<PendingFit<'a, IndexedTrees<F>>> {
    let (task, work) = (task.begin(Stage::Search), PASSES * task.rows.work());
    let validated = parallel::within_pool(work, || {
        ValidatedFit::new::<F>(&task, splits.to_vec(), candidate_settings())
    })?;
    let mut split_models = Vec::new();
    if let Some(boosted) = &validated.boosted {
        for ensemble in &boosted.ensembles {
            split_models.push(Box::new(validation_model::<F>(&boosted.binned, ensemble)?) as _);
        }
    }
    let is_eligible = !validated.prefers_additive;
    let train = move || Ok(parallel::within_pool(work, || validated.train_on_all_rows())?.model);
    Ok(PendingFit { split_models, is_eligible, train: Box::new(train) })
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
    let settings = candidate_settings();
    let fit_pair = |pair: &Task<'_>| {
        let splits = if pair.is_attack_a_box() { Vec::new() } else { pair.validation_splits() };
        let binned = bin_at_training_radius::<F>(pair, &splits, settings)?;
        let ensemble = binned.boost(&binned.task, PAIRWISE_SELECTION_ROUNDS);
        // Nothing reads the reports of these models.
        let convergence = Convergence {
            bandwidth: None,
            objective: 0.0,
            iterations: ensemble.rounds,
            stop: StopReason::Completed,
        };
        finalise_ensemble::<F>(pair, binned, ensemble, convergence)
    };
    let fit_fold = |fold: &Task<'_>| {
        Pairwise::<RobustTrees<F, _>>::fit_sequentially(
            fold,
            &fold.targets.class_indices(),
            &fit_pair,
        )
    };
    task.fit_on_splits(splits, fit_fold, move || train_pairs(task, settings, labels))
}

/// The settings of a candidate for model selection.
fn candidate_settings() -> TreesSettings {
    TreesSettings { additive: AdditiveSettings::for_model_selection(), ..Default::default() }
}
