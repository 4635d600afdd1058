//! Certifies the training rows of a boosted ensemble, for its fit report.
//!
//! Scoring a large table row by row would take longer than training on it. So the rows are scored
//! on their bins, once with no attack and once with each rule attacked independently. That decides
//! most rows, and the verifier sees only the rest.

use super::binned_rule::BinnedEnsemble;
use super::training_set::BinnedTask;
use crate::classifier::Outcome;
use crate::data::ClassIndex;
use crate::error::Result;
use crate::estimator::Task;
use crate::estimator::binning::rebin_rows;
use crate::models::trees::model::RobustTrees;
use crate::numeric::float::Float;

/// Under ℓ∞, the verifier is skipped if its rows times the ensemble's conditions would exceed this.
const MAX_SETUP_WORK: usize = 1 << 20;
/// The rows share this much branch-and-bound work, in visits to tree nodes. Each row's part (its
/// search budget) stays within `SEARCH_BUDGETS`.
const SEARCH_WORK: usize = 1 << 28;
const SEARCH_BUDGETS: [usize; 2] = [1 << 14, 1 << 20];

/// Returns the outcome of each row of `task` under `model`, which must equal `ensemble`.
///
/// Under ℓ∞, a correctly classified row whose bound is not positive is rarely robust. If verifying
/// those rows would be slow, they count as uncertified. The report's robust error is then a
/// slightly looser upper bound than that of [`RobustTrees::robust_error`].
pub(super) fn training_outcomes<F: Float>(
    task: &Task<'_>,
    mut binned: BinnedTask<'_>,
    ensemble: &BinnedEnsemble,
    model: &RobustTrees<F, ClassIndex>,
) -> Result<Vec<Outcome>> {
    let mut margins_under = |attack: &Task<'_>| {
        rebin_rows::<F>(attack, &binned.order, &mut binned.design);
        binned.margins(ensemble)
    };
    let mut no_attack = task.clone();
    no_attack.attacker.budgets = [0.0; 2];
    let (clean, attacked) = (margins_under(&no_attack), margins_under(task));
    let rounding_error = ensemble.rounding_error();
    let mut outcomes = vec![Outcome::Robust; clean.len()];
    let mut to_verify = Vec::new();
    for &row in binned.order.rows.iter().filter(|&&row| attacked[row] <= rounding_error) {
        if clean[row] < -rounding_error {
            outcomes[row] = Outcome::Misclassified;
        } else {
            outcomes[row] = Outcome::Uncertified;
            to_verify.push(row);
        }
    }
    if task.is_attack_a_box() && to_verify.len() * ensemble.n_conditions() > MAX_SETUP_WORK {
        // Keep only the rows whose predicted class is in doubt.
        to_verify.retain(|&row| clean[row] <= rounding_error);
    }
    to_verify.sort_unstable();
    let search_budget =
        (SEARCH_WORK / to_verify.len().max(1)).clamp(SEARCH_BUDGETS[0], SEARCH_BUDGETS[1]);
    let verified = task.certify(&model.with_search_budget(search_budget), Some(&to_verify))?;
    to_verify.into_iter().for_each(|row| outcomes[row] = verified[row]);
    Ok(outcomes)
}
