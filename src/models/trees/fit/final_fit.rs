//! Trains a tree ensemble on all rows, as boosted rules or as an additive model. Also sets its
//! decision threshold if the task has a target false-positive rate, and attaches the fit report.

use super::binned_rule::BinnedEnsemble;
use super::booster::TreesSettings;
use super::early_stopping::{FIRST_ROUNDS, SplitEnsembles};
use super::loss::TARGET_MARGIN;
use super::report::training_outcomes;
use super::selection::select_rules;
use super::solution::{IndexedTrees, model_from_additive, model_from_ensemble};
use super::training_set::BinnedTask;
use crate::classifier::{Convergence, Scoring, intercept_for};
use crate::error::Result;
use crate::estimator::{Fallback, Task, Trained};
use crate::models::additive::fit::{AdditiveSolution, AdditiveStrategy};
use crate::models::trees::verifier::Verifier;
use crate::numeric::float::Float;
use crate::solver::StopReason;

/// The final ensemble gets this multiple of the rounds at which early stopping ended.
const FINAL_ROUNDS_FACTOR: f64 = 1.5;
/// An ensemble that serves only to set the threshold gets those rounds divided by this number.
const THRESHOLD_ROUNDS_DIVISOR: usize = 8;
/// The search budget (the limit on branch-and-bound work per row) while an additive model is being
/// trained. It is small, because such a model's bound is nearly exact without a search.
const ADDITIVE_SEARCH_BUDGET: usize = 1 << 14;

/// Boosts on all rows, for longer than on the splits.
pub(super) fn boost_on_all_rows<F: Float>(
    task: &Task<'_>,
    boosted: SplitEnsembles<'_>,
) -> Result<Trained<IndexedTrees<F>>> {
    let binned = &boosted.binned;
    // Only small tables have several splits. They gain most from a new ensemble, whose rules are
    // all grown on all rows. An interrupted fit has no time for that.
    let start = match &boosted.ensembles[..] {
        [first, others @ ..] if others.is_empty() || task.monitor.is_interrupted() => first.clone(),
        _ => BinnedEnsemble::default(),
    };
    let first_round = start.rounds;
    let mut booster = binned.booster(&binned.task, start);
    booster.run_until((FINAL_ROUNDS_FACTOR * boosted.rounds() as f64) as usize, |booster| {
        if task.monitor.is_reporting() {
            let round = booster.ensemble.rounds - first_round;
            _ = task.monitor.report_iteration(round, binned.design.n_rows, booster.objective());
        }
    });
    select_rules(&mut booster, binned.settings.max_rules);
    let iterations = booster.ensemble.rounds - first_round;
    let convergence = Convergence {
        bandwidth: None,
        objective: booster.objective(),
        iterations,
        stop: StopReason::Completed,
    };
    let mut ensemble = booster.into_ensemble();
    if let Some(rate) = task.false_positive_rate {
        set_threshold::<F>(task, rate, &boosted, &mut ensemble)?;
    }
    // Training for a false-positive rate leaves the negative class unattacked.
    let stated = &Task { attacker: task.attacker.with_stated_budgets(), ..task.clone() };
    finalise_ensemble(stated, boosted.binned, ensemble, convergence)
}

/// Sets the intercept of `ensemble` so that about this `rate` of new negative rows score above 0.
fn set_threshold<F: Float>(
    task: &Task<'_>,
    rate: f64,
    boosted: &SplitEnsembles<'_>,
    ensemble: &mut BinnedEnsemble,
) -> Result<()> {
    let SplitEnsembles { binned, ensembles } = boosted;
    let validated = Vec::from_iter(ensembles.iter().map(|ensemble| binned.scores(ensemble)));
    let rounds = FIRST_ROUNDS.max(boosted.rounds() / THRESHOLD_ROUNDS_DIVISOR);
    let threshold = task.normalised_threshold(rate, &validated, &|split| {
        Ok(binned.scores(&binned.boost(&binned.task.for_split(split), rounds)))
    })?;
    // The threshold is chosen from upper bounds on the final model's scores without an intercept.
    ensemble.round_values::<F>();
    ensemble.intercept = ensemble.rounding_error();
    let threshold = threshold.for_scores(&binned.scores(ensemble), &task.targets);
    ensemble.intercept = intercept_for::<F>(threshold)?.widen();
    Ok(())
}

/// Builds the model, certifies the training rows and attaches the fit report.
pub(super) fn finalise_ensemble<F: Float>(
    task: &Task<'_>,
    binned: BinnedTask<'_>,
    mut ensemble: BinnedEnsemble,
    convergence: Convergence,
) -> Result<Trained<IndexedTrees<F>>> {
    // An additive model aims for a margin of 1. A one-vs-one model may mix both kinds, and its
    // probabilities need their scores in the same units.
    ensemble.scale(TARGET_MARGIN.recip());
    ensemble.round_values::<F>();
    let model = model_from_ensemble(task, &ensemble, &binned.design)?;
    // After training at a smaller radius, the report's quick search may be too loose to show that
    // the model beats a constant. The validation sets have shown that already.
    let fallback =
        if binned.task.eps < task.eps { Fallback::KeepModel } else { Fallback::MajorityClass };
    let outcomes = training_outcomes(task, binned, &ensemble, &model)?;
    task.finalise_certified(Trained { model, outcomes }, convergence, fallback)
}

/// Trains an additive model, as an ensemble of rules with one condition each. Returns `None` if it
/// has more than `max_rules` steps.
pub(super) fn train_additive<F: Float>(
    task: &Task<'_>,
    strategy: AdditiveStrategy,
    settings: TreesSettings,
) -> Result<Option<Trained<IndexedTrees<F>>>> {
    let solution = strategy.solve::<F>(task, settings.additive)?;
    if solution.stumps.len() > settings.max_rules {
        return Ok(None);
    }
    let model = model_from_additive(task, &solution)?.with_search_budget(ADDITIVE_SEARCH_BUDGET);
    let uncertified = solution.uncertified_rows.as_deref();
    let Trained { model, outcomes } =
        task.finalise(model, solution.convergence, uncertified, Fallback::MajorityClass)?;
    let model = task.tune_threshold(model, &|fold| {
        additive_scoring::<F>(&strategy.solve::<F>(fold, settings.additive)?, fold)
    })?;
    Ok(Some(Trained { model: model.with_search_budget(Verifier::DEFAULT_BUDGET), outcomes }))
}

/// The ensemble of an additive `solution`, for evaluation on a validation set.
pub(super) fn additive_scoring<F: Float>(
    solution: &AdditiveSolution,
    task: &Task<'_>,
) -> Result<Box<dyn Scoring>> {
    Ok(Box::new(
        model_from_additive::<F>(task, solution)?.with_search_budget(ADDITIVE_SEARCH_BUDGET),
    ))
}
