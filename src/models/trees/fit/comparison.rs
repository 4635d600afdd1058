//! The choices that a tree ensemble's fit makes on its validation splits.
//!
//! 1. Unless the attacker's norm is ℓ∞, it chooses the ℓ∞ radius to train at.
//! 2. It boosts rules with early stopping.
//! 3. It compares them with an additive model, that is, an ensemble of decision stumps. The
//!    additive model is smaller and quicker to certify, so the rules must be clearly better.

use super::binned_rule::BinnedEnsemble;
use super::booster::TreesSettings;
use super::early_stopping::{SplitEnsembles, boost_on_splits};
use super::final_fit::{additive_scoring, boost_on_all_rows, train_additive};
use super::solution::{IndexedTrees, model_from_ensemble};
use super::training_set::BinnedTask;
use crate::error::Result;
use crate::estimator::{Task, Trained, ValidationSplit, is_clearly_better};
use crate::models::additive::fit::AdditiveStrategy;
use crate::numeric::float::Float;

/// The number of rounds of the models by which training radii are compared.
const RADIUS_SELECTION_ROUNDS: usize = 16;
/// The search budget (the limit on branch-and-bound work per row) for certifying validation rows.
const VALIDATION_SEARCH_BUDGET: usize = 1 << 18;

/// A fit that has been validated on its splits, and has yet to be trained on all rows.
pub(super) struct ValidatedFit<'a> {
    task: Task<'a>,
    splits: Vec<ValidationSplit>,
    settings: TreesSettings,
    additive_strategy: AdditiveStrategy,
    /// `None` if the additive model was preferred without boosting.
    pub boosted: Option<SplitEnsembles<'a>>,
    pub prefers_additive: bool,
}

impl<'a> ValidatedFit<'a> {
    pub fn new<F: Float>(
        task: &Task<'a>,
        splits: Vec<ValidationSplit>,
        settings: TreesSettings,
    ) -> Result<Self> {
        let additive_strategy = AdditiveStrategy::choose::<F>(
            task,
            Some(&splits),
            settings.additive,
            additive_scoring::<F>,
        )?;
        let mut fit = Self {
            task: task.clone(),
            splits,
            settings,
            additive_strategy,
            boosted: None,
            prefers_additive: true,
        };
        if settings.max_depth == 1 || fit.splits.is_empty() {
            return Ok(fit);
        }
        if task.false_positive_rate.is_some() && task.is_attack_a_box() {
            // The recall on a validation set is too noisy to tell when the additive model is as
            // good, and the rules are rarely worse.
            (fit.boosted, fit.prefers_additive) = (Some(fit.boost::<F>()?), false);
        } else {
            fit.compare_with_additive::<F>()?;
        }
        Ok(fit)
    }

    pub fn train_on_all_rows<F: Float>(mut self) -> Result<Trained<IndexedTrees<F>>> {
        if self.prefers_additive
            && let Some(stumps) = train_additive(&self.task, self.additive_strategy, self.settings)?
        {
            return Ok(stumps);
        }
        let boosted = self.boosted.take().map_or_else(|| self.boost::<F>(), Ok)?;
        // The splits hold a weight for every row, so free them before the longest run.
        drop(self.splits);
        boost_on_all_rows(&self.task, boosted)
    }

    fn boost<F: Float>(&self) -> Result<SplitEnsembles<'a>> {
        let binned = bin_at_training_radius::<F>(&self.task, &self.splits, self.settings)?;
        Ok(boost_on_splits(binned, &self.splits))
    }

    /// Boosts, unless the additive model leaves no room for improvement, and sets
    /// `prefers_additive`.
    fn compare_with_additive<F: Float>(&mut self) -> Result<()> {
        let (task, is_box) = (&self.task, self.task.is_attack_a_box());
        let thinned = (!is_box).then(|| task.with_fewer_validation_rows(&self.splits));
        let splits = thinned.as_ref().unwrap_or(&self.splits);
        let weights = &task.validation_weights(splits);
        let additive_errors = &task.errors_on_splits(splits, &|fold| {
            additive_scoring::<F>(
                &self.additive_strategy.solve::<F>(fold, self.settings.additive)?,
                fold,
            )
        })?;
        let perfect = vec![0.0; weights.len()];
        if !is_clearly_better(&perfect, additive_errors, weights) || task.monitor.is_interrupted() {
            return Ok(());
        }

        let boosted = self.boost::<F>()?;
        let mut errors = Vec::new();
        for (split, ensemble) in splits.iter().zip(&boosted.ensembles) {
            errors.extend(match is_box {
                true => {
                    task.validation_errors_from_margins(split, &boosted.binned.margins(ensemble))
                }
                false => task
                    .validation_errors(split, &validation_model::<F>(&boosted.binned, ensemble)?)?,
            });
        }
        let majority = task.targets.majority_class();
        let rows = splits.iter().flat_map(|split| &split.validation_rows);
        let constant_errors =
            Vec::from_iter(rows.map(|&row| f64::from(task.targets.class(row) != majority)));
        let beats_constant = task.false_positive_rate.is_some()
            || is_clearly_better(&errors, &constant_errors, weights);
        self.prefers_additive =
            !(beats_constant && is_clearly_better(&errors, additive_errors, weights));
        self.boosted = Some(boosted);
        Ok(())
    }
}

/// Bins the rows at the training radius that does best on the `splits`.
pub(super) fn bin_at_training_radius<'a, F: Float>(
    task: &Task<'a>,
    splits: &[ValidationSplit],
    settings: TreesSettings,
) -> Result<BinnedTask<'a>> {
    let (eps, _) = task.choose_training_radius(splits, &|fold| {
        let binned = BinnedTask::new::<F>(fold.clone(), settings);
        Ok(Box::new(validation_model::<F>(&binned, &binned.boost(fold, RADIUS_SELECTION_ROUNDS))?))
    })?;
    Ok(BinnedTask::new::<F>(Task { eps, ..task.clone() }, settings))
}

/// The model of an `ensemble`, with a search budget that suits validation.
pub(super) fn validation_model<F: Float>(
    binned: &BinnedTask<'_>,
    ensemble: &BinnedEnsemble,
) -> Result<IndexedTrees<F>> {
    let model = model_from_ensemble(&binned.task, ensemble, &binned.design)?;
    Ok(model.with_search_budget(VALIDATION_SEARCH_BUDGET))
}
