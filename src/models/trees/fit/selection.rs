//! Reduces an ensemble to at most `max_rules` rules, by forward selection and backward elimination.
//!
//! Boosting spreads one effect over many similar rules, each with a small coefficient. Dropping the
//! rules that matter least on their own could therefore lose a whole effect. So the ensemble is first
//! emptied and rebuilt from its own rules, always adding the one that lowers the loss most. The
//! earliest choices are often made redundant by later ones, so more rules are added than allowed,
//! and the least useful are then removed again.

use super::binned_rule::BinnedRule;
use super::booster::Booster;
use super::margins::CoverageSums;
use super::regulariser::RuleRegulariser;
use crate::numeric::order::{sort_by_key, sorted_distinct};

/// Forward selection adds twice `max_rules` rules, and this many more.
const EXTRA_RULES: usize = 8;
/// Between refits, the number of rules changes by this fraction, or by 1 if that is more.
const CHANGE_PER_REFIT: f64 = 0.15;
/// Each refit makes about this many coefficient updates, in at most `MAX_PASSES` passes. A small
/// ensemble needs several passes, because its coefficients are large and each Newton step is short.
const UPDATES_PER_REFIT: usize = 256;
const MAX_PASSES: usize = 16;
/// A candidate is passed over if the rules added since the last refit have left less than this
/// fraction of its gain.
const MIN_GAIN_KEPT: f64 = 0.5;

/// Leaves at most `max_rules` rules in the ensemble of `booster`.
pub(super) fn select_rules(booster: &mut Booster<'_>, max_rules: usize) {
    let n_rules = booster.ensemble.rules.len();
    if n_rules <= max_rules {
        return;
    }
    // The rows that the whole ensemble corrects must not be given up while it is rebuilt.
    let loss = booster.loss;
    booster.loss = loss.convex();
    if n_rules > 2 * max_rules + EXTRA_RULES {
        select_forward(booster, 2 * max_rules + EXTRA_RULES);
    }
    eliminate_backward(booster, max_rules);
    booster.loss = loss;
}

fn select_forward(booster: &mut Booster<'_>, max_rules: usize) {
    let gain = |[derivative, curvature]: [f64; 2]| derivative.max(0.0).powi(2) / curvature;
    let mut candidates = booster.split_off_rules(0);
    // Each condition is also a candidate on its own. An effect such as that of a rare flag may be
    // spread over many rules that merely exclude the flagged rows.
    let conditions = sorted_distinct(candidates.iter().flat_map(|rule| &rule.conditions).copied());
    candidates.retain(|rule| rule.conditions.len() > 1);
    let on_its_own = |condition| BinnedRule { conditions: vec![condition], ..BinnedRule::new(1.0) };
    candidates.extend(conditions.into_iter().map(on_its_own));
    while booster.ensemble.rules.len() < max_rules {
        let gains = derivatives(booster, &candidates).into_iter().map(gain);
        let mut ranked = Vec::from_iter(gains.zip(candidates.drain(..)));
        sort_by_key(&mut ranked, |(gain, _)| -gain);
        if !ranked.iter().any(|&(gain, _)| gain > 0.0) {
            break;
        }
        let mut n_to_add = batch_size(booster, max_rules);
        for (earlier_gain, rule) in ranked {
            if n_to_add > 0
                && earlier_gain > 0.0
                && gain(derivatives(booster, std::slice::from_ref(&rule))[0])
                    >= MIN_GAIN_KEPT * earlier_gain
            {
                booster.newton_step(vec![rule]);
                n_to_add -= 1;
            } else {
                candidates.push(rule);
            }
        }
        refit(booster);
    }
}

/// Removes the rules whose loss would raise the objective least, in a quadratic approximation.
fn eliminate_backward(booster: &mut Booster<'_>, max_rules: usize) {
    while booster.ensemble.rules.len() > max_rules {
        let n_kept = booster.ensemble.rules.len() - batch_size(booster, max_rules);
        let rules = std::mem::take(&mut booster.ensemble.rules);
        let mut ranked = Vec::from_iter(derivatives(booster, &rules).into_iter().zip(rules));
        sort_by_key(&mut ranked, |([_, curvature], rule)| -curvature * rule.coefficient.powi(2));
        booster.ensemble.rules.extend(ranked.into_iter().map(|(_, rule)| rule));
        booster.split_off_rules(n_kept);
        refit(booster);
    }
}

/// The number of rules to add or remove before the next refit, on the way to `target` rules.
fn batch_size(booster: &Booster<'_>, target: usize) -> usize {
    let n_rules = booster.ensemble.rules.len();
    ((CHANGE_PER_REFIT * n_rules as f64) as usize).clamp(1, n_rules.abs_diff(target))
}

fn refit(booster: &mut Booster<'_>) {
    let passes = UPDATES_PER_REFIT / (booster.ensemble.rules.len() + 1);
    (0..passes.clamp(1, MAX_PASSES)).for_each(|_| booster.refit());
}

/// For each of `rules`, the negative derivative of the loss and the L1 penalty with respect to its
/// coefficient, and the second derivative of the objective.
fn derivatives(booster: &mut Booster<'_>, rules: &[BinnedRule]) -> Vec<[f64; 2]> {
    let regulariser = RuleRegulariser::new(booster.margins.total_gradient());
    let of_rule = |(rule, sums): (&BinnedRule, CoverageSums)| {
        let [negative, positive] = sums.gradients;
        let covered = negative + positive;
        let [l1, l2] = regulariser.strengths(rule, booster.margins.design, covered);
        // The intercept absorbs the rule's mean, which lowers the second derivative.
        [rule.sign * (positive - negative) - l1, regulariser.variance(covered) + l2]
    };
    rules.iter().zip(booster.margins.coverage_sums(rules)).map(of_rule).collect()
}
