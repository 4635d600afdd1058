//! The search for an attack on one row of a multiclass tree ensemble.
//!
//! An untargeted attack succeeds if any other class beats the row's class, so each other class gets
//! a search of its own. Most classes need none, because their per-tree bound is too low.
//!
//! A targeted attack succeeds only if the target beats all the other classes at once. It is found
//! by constraint generation. The first search makes the target beat only the leading class. If its
//! attack loses to a third class, that comparison is added and the search is repeated. A search
//! that rules out an attack on some of the comparisons rules it out on all of them.

use std::marker::PhantomData;

use super::ensemble::{MulticlassEnsemble, top_class};
use crate::data::Row;
use crate::models::trees::branch_and_bound::{
    AttackObjective, AttackQuery, RowSearch, SearchPriority, TreeAttack, bisect_attack_size,
    edited_values, extend_to_f32_values, per_tree_bounds,
};
use crate::models::trees::finding::Finding;
use crate::numeric::directed::product;
use crate::numeric::float::Float;
use crate::numeric::order::sort_by_key;
use crate::threat::Edit;

/// In its first pass over the classes, an untargeted search spends at most its work divided by this
/// number. A class that is hard to rule out then cannot hide an easy attack by another class.
const FIRST_PASS_DIVISOR: usize = 16;

/// What the attacker wants the model to predict.
#[derive(Clone, Copy)]
pub(super) enum AttackGoal {
    /// Any class but this one.
    Avoid(usize),
    /// This class.
    Reach(usize),
}

/// The attacks that a search covers, and those that it may return.
#[derive(Clone, Copy)]
struct SizeLimit {
    /// The search covers every attack of at most this size.
    max_size: f64,
    /// If this is set, the search returns only an attack that is certain to succeed in the library
    /// and to have at most this size. Otherwise it returns any attack that may do so.
    strict_max_size: Option<f64>,
}

/// A pairwise comparison whose outcome an attack may be able to change.
#[derive(Clone, Copy)]
struct OpenComparison {
    /// The class that the attacker wants to win.
    target: usize,
    /// The class that the target must beat.
    other: usize,
    /// The target may win if its quantised score is at most this far below the other class's.
    tolerance: i64,
}

/// The attack that a search found, and whether it was conclusive. `(None, true)` proves that no
/// attack exists.
type SearchResult = (Option<TreeAttack>, bool);

/// Runs searches for one goal around one row, whose values have the float type `F`.
pub(super) struct ClassSearch<'a, F> {
    ensemble: &'a MulticlassEnsemble,
    row: Row<'a>,
    /// The scores of the unperturbed row.
    scores: &'a [f64],
    goal: AttackGoal,
    float: PhantomData<F>,
}

impl<'a, F: Float> ClassSearch<'a, F> {
    pub fn new(
        ensemble: &'a MulticlassEnsemble,
        row: Row<'a>,
        scores: &'a [f64],
        goal: AttackGoal,
    ) -> Self {
        Self { ensemble, row, scores, goal, float: PhantomData }
    }

    /// Decides whether an attack within `eps` reaches the goal, for a row of `class`.
    pub fn verify(&self, class: usize, eps: f64, mut work: usize) -> Finding<f64> {
        if self.succeeds(self.scores, &[]) == Some(true) {
            return Finding::Broken(Vec::new());
        }
        // The size limit is rounded up for a proof, and down for an attack, so that both are valid.
        let forest = &self.ensemble.forest;
        let allowed_size = forest.attacker().allowed_size(class, eps);
        let max_size = product(eps, forest.attacker().budget(class)).up();
        let limit = SizeLimit { max_size, strict_max_size: Some(allowed_size) };
        match self.find_attack(limit, &mut work) {
            (Some(TreeAttack { mut edits, .. }), _) => {
                extend_to_f32_values(forest, &mut edits, allowed_size, |edits| {
                    self.succeeds(&self.scores_after(edits), edits) == Some(true)
                });
                Finding::Broken(edits)
            }
            (None, true) => Finding::Robust,
            (None, false) => Finding::Undecided,
        }
    }

    /// A lower bound on the ε of any attack that reaches the goal, for a row of the predicted
    /// class. It is exact, up to the library's rounding, if every search finishes within `work`.
    pub fn radius(&self, work: usize) -> f64 {
        if self.succeeds(self.scores, &[]) != Some(false) {
            return 0.0;
        }
        // The per-tree bounds give a first radius, which does not count against the search budget.
        let (bounded_size, _) =
            bisect_attack_size(0.0, SearchPriority::Proof, usize::MAX, |size, _| {
                (None, self.open_comparisons(size).is_empty())
            });
        let search = |max_size, remaining_work: &mut usize| {
            // Leave work for later queries, in case this one does not finish.
            let mut work = remaining_work.div_ceil(2);
            *remaining_work -= work;
            let result = self.find_attack(SizeLimit { max_size, strict_max_size: None }, &mut work);
            *remaining_work += work;
            result
        };
        let (size, _) = bisect_attack_size(bounded_size, SearchPriority::Proof, work, search);
        self.ensemble.forest.attacker().eps_for_size(top_class(self.scores), size)
    }

    fn scores_after(&self, edits: &[Edit<f64>]) -> Vec<f64> {
        self.ensemble.scores(edited_values(self.row, edits))
    }

    /// Whether the row reaches the goal after `edits`, which give it these `scores`. `None` if the
    /// answer depends on the library's rounding errors.
    fn succeeds(&self, scores: &[f64], edits: &[Edit<f64>]) -> Option<bool> {
        let (AttackGoal::Avoid(class) | AttackGoal::Reach(class)) = self.goal;
        let others = (0..scores.len()).filter(|&other| other != class);
        let is_predicted = all_hold(others.map(|other| self.beats(class, other, scores, edits)))?;
        Some(is_predicted == matches!(self.goal, AttackGoal::Reach(_)))
    }

    fn beats(&self, a: usize, b: usize, scores: &[f64], edits: &[Edit<f64>]) -> Option<bool> {
        self.ensemble.beats([a, b], [scores[a], scores[b]], edited_values(self.row, edits))
    }

    /// The comparisons that the per-tree bounds leave open, for attacks of at most `max_size`. The
    /// list is empty if the bounds prove that no such attack reaches the goal.
    fn open_comparisons(&self, max_size: f64) -> Vec<OpenComparison> {
        let Self { ensemble, row, goal, .. } = *self;
        let (quantised, n_classes) = (ensemble.quantised(), ensemble.n_classes());
        let (class, sign) = match goal {
            AttackGoal::Avoid(class) => (class, -1),
            AttackGoal::Reach(class) => (class, 1),
        };
        // An upper bound on the score of each class that the attacker wants to win, and on minus
        // the score of each class that it wants to lose.
        let signed_score = |index: usize| AttackObjective {
            constant: 0,
            terms: vec![(ensemble.trees_of(index), if index == class { sign } else { -sign })],
        };
        let objectives = (0..n_classes).map(signed_score);
        let bounds = per_tree_bounds(&ensemble.forest, quantised, row, max_size, objectives);

        let mut open = Vec::new();
        for index in (0..n_classes).filter(|&index| index != class) {
            let (target, other) = if sign > 0 { (class, index) } else { (index, class) };
            let (floor, ceiling) =
                (-quantised.real_bound(bounds[other]), quantised.real_bound(bounds[target]));
            let tolerance =
                quantised.tolerance_for(ensemble.tolerance([target, other], floor, ceiling));
            if bounds[target] + bounds[other] >= -tolerance {
                open.push(OpenComparison { target, other, tolerance });
            } else if let AttackGoal::Reach(_) = goal {
                return Vec::new();
            }
        }
        open
    }

    /// Searches for an attack that reaches the goal, and subtracts the work done from `work`.
    fn find_attack(&self, limit: SizeLimit, work: &mut usize) -> SearchResult {
        let open = self.open_comparisons(limit.max_size);
        match self.goal {
            _ if open.is_empty() => (None, true),
            AttackGoal::Avoid(_) => self.win_any(open, limit, work),
            AttackGoal::Reach(_) => match self.win_all(open.clone(), limit, work) {
                // The target may be within rounding error of one class, and yet always lose to
                // another. A search that counts unknown outcomes as wins goes on to find that out.
                (None, false) if *work > 0 && limit.strict_max_size.is_some() => {
                    let loose = SizeLimit { strict_max_size: None, ..limit };
                    (None, matches!(self.win_all(open, loose, work), (None, true)))
                }
                result => result,
            },
        }
    }

    /// Searches for an attack that wins one of the `open` comparisons.
    fn win_any(
        &self,
        mut open: Vec<OpenComparison>,
        limit: SizeLimit,
        work: &mut usize,
    ) -> SearchResult {
        // The class with the highest score is the most likely to win.
        sort_by_key(&mut open, |comparison| -self.scores[comparison.target]);
        let first_share =
            if open.len() > 1 { *work / FIRST_PASS_DIVISOR / open.len() } else { *work };
        for share in [first_share, usize::MAX] {
            let mut unfinished = Vec::new();
            for (index, &comparison) in open.iter().enumerate() {
                match self.win_together(&[comparison], limit, share, work) {
                    (None, true) => {}
                    (None, false) => unfinished.push(comparison),
                    found => return found,
                }
                if *work == 0 {
                    return (None, unfinished.is_empty() && index + 1 == open.len());
                }
            }
            open = unfinished;
        }
        (None, open.is_empty())
    }

    /// Searches for an attack that wins all the `open` comparisons, which have the same target.
    fn win_all(
        &self,
        mut open: Vec<OpenComparison>,
        limit: SizeLimit,
        work: &mut usize,
    ) -> SearchResult {
        let mut required = Vec::new();
        let mut attack = TreeAttack { edits: Vec::new(), size: 0.0, adversarial_score: 0 };
        loop {
            // Among the classes that the attack does not beat yet, add the one that scores highest.
            let scores = self.scores_after(&attack.edits);
            sort_by_key(&mut open, |comparison| -scores[comparison.other]);
            let is_lost = |&OpenComparison { target, other, .. }: &OpenComparison| {
                limit.judge(self.beats(target, other, &scores, &attack.edits)) != Some(true)
            };
            let Some(lost) = open.iter().position(is_lost) else { return (Some(attack), true) };
            if *work == 0 && !required.is_empty() {
                return (None, false);
            }
            required.push(open.remove(lost));
            match self.win_together(&required, limit, usize::MAX, work) {
                (Some(found), _) => attack = found,
                not_found => return not_found,
            }
        }
    }

    /// Runs branch and bound for an attack that wins all the `comparisons`, of which there is at
    /// least one, and which have the same target. It spends at most `max_work` of the `work`.
    fn win_together(
        &self,
        comparisons: &[OpenComparison],
        limit: SizeLimit,
        max_work: usize,
        work: &mut usize,
    ) -> SearchResult {
        let Self { ensemble, row, .. } = *self;
        let (quantised, target) = (ensemble.quantised(), comparisons[0].target);
        let tolerance = comparisons.iter().fold(0, |max, comparison| comparison.tolerance.max(max));
        // The constant makes the target's margin at least 0 for every attack that may win.
        let margin = |&other: &usize| AttackObjective {
            constant: tolerance,
            terms: vec![(ensemble.trees_of(target), 1), (ensemble.trees_of(other), -1)],
        };
        let others = Vec::from_iter(comparisons.iter().map(|comparison| comparison.other));
        let objectives = others.iter().map(margin).collect();

        let wins = |edits: &[Edit<f64>]| {
            let value_of = edited_values(row, edits);
            let score = ensemble.score(target, value_of);
            limit.judge(all_hold(others.iter().map(|&other| {
                ensemble.beats([target, other], [score, ensemble.score(other, value_of)], value_of)
            })))
        };
        // The search stops at a margin that is enough for a win, unless the link function is nearly
        // saturated. `wins` has the last word.
        let usual_tolerance = |&other: &usize| ensemble.tolerance([target, other], 0.0, 0.0);
        let winning_margin =
            quantised.tolerance_for(others.iter().map(usual_tolerance).fold(0.0, f64::max)) + 1;
        let mut search = RowSearch::new::<F>(&ensemble.forest, quantised, row, objectives, *work);
        search.success_check = Some(&wins);
        let result = search.find_attack(AttackQuery {
            scores: 0..=tolerance + winning_margin,
            max_size: limit.max_size,
            strict_max_size: limit.strict_max_size,
            max_work: max_work.min(*work),
        });
        *work = search.remaining_work;
        result
    }
}

impl SizeLimit {
    /// Whether a comparison with this `outcome` counts as won. Unless the limit is strict, an
    /// unknown outcome counts for the attacker.
    fn judge(self, outcome: Option<bool>) -> Option<bool> {
        outcome.or(self.strict_max_size.is_none().then_some(true))
    }
}

/// The conjunction of `conditions`, where `None` stands for an unknown truth value.
fn all_hold(conditions: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut all = Some(true);
    for condition in conditions {
        match condition {
            Some(false) => return condition,
            Some(true) => {}
            None => all = None,
        }
    }
    all
}
