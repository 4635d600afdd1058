//! The boosting loop that trains an ensemble of rules. A rule adds its signed coefficient to the
//! score of the rows that it *covers*, which are those that meet all its threshold conditions.
//!
//! Each round grows a batch of rules on samples of the rows, and sets their coefficients by a
//! Newton step on all rows. The coefficients of earlier rules are refitted periodically, as in
//! fully corrective boosting, so there is no learning rate.
//!
//! A row's *gradient* is the absolute derivative of its weighted loss with respect to its margin.
//! It also stands in for the second derivative, on which it is an upper bound. That keeps Newton
//! steps small where rows are badly misclassified.
//!
//! Refitting under L1 regularisation gives a lower robust error than boosting with a learning rate.
//! Averaging several ensembles gains nothing more.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::binned_rule::{BinnedEnsemble, BinnedRule};
use super::growth::{GradientSample, RuleGrower, n_columns_tried};
use super::loss::RampLoss;
use super::margins::BoosterMargins;
use super::rare_values::rare_value_rules;
use super::regulariser::RuleRegulariser;
use crate::data::{NEGATIVE, POSITIVE, class_sign};
use crate::estimator::binning::{DesignMatrix, RowOrder};
use crate::estimator::{Monitor, Task};
use crate::models::additive::fit::AdditiveSettings;
use crate::numeric::parallel;

/// The number of rules that one round grows in parallel, and that one Newton step updates.
const BATCH_SIZE: usize = 32;
/// The number of row samples that the rules of one round share.
const SAMPLES_PER_BATCH: usize = 2;
/// A sample from `n` training rows has at most about `max(SAMPLE_ROWS, SAMPLE_ROWS_PER_SQRT · √n)`
/// rows.
const SAMPLE_ROWS: f64 = 2000.0;
const SAMPLE_ROWS_PER_SQRT: f64 = 16.0;
/// The number of Newton steps that fit the intercept on its own.
const INTERCEPT_STEPS: usize = 4;
/// All coefficients are refitted once the number of rounds has grown by this fraction since the
/// last refit.
const REFIT_GROWTH: f64 = 0.2;
/// The size of the hash table that finds the earlier rules which a round has grown again.
const HASH_SLOTS: usize = 4096;

/// The options that are specific to training a tree ensemble.
#[derive(Clone, Copy, Debug)]
pub(super) struct TreesSettings {
    /// The maximum number of conditions in a rule.
    pub max_depth: usize,
    pub max_rules: usize,
    /// The settings of the additive model that the boosted rules must beat.
    pub additive: AdditiveSettings,
}

impl Default for TreesSettings {
    fn default() -> Self {
        Self { max_depth: 16, max_rules: usize::MAX, additive: AdditiveSettings::default() }
    }
}

/// The state of boosting: the rules so far, and the margins that they give the training rows.
pub(super) struct Booster<'a> {
    pub ensemble: BinnedEnsemble,
    pub margins: BoosterMargins<'a>,
    pub loss: RampLoss,
    settings: TreesSettings,
    rng: Xoshiro256PlusPlus,
    monitor: Monitor,
}

impl<'a> Booster<'a> {
    /// A booster that continues from `ensemble`, which may be empty. It tracks the margins of all
    /// rows of `design`, including validation rows, to which `task` gives no weight. `order` maps
    /// the rows of `design` to those of `task`.
    pub fn new(
        task: &Task<'_>,
        order: &RowOrder,
        design: &'a DesignMatrix<'a>,
        settings: TreesSettings,
        mut ensemble: BinnedEnsemble,
    ) -> Self {
        let (targets, loss) = (&task.targets.subset(&order.rows), RampLoss::new(task));
        if ensemble.rounds == 0 {
            let [negative, positive] = [NEGATIVE, POSITIVE].map(|class| {
                (loss.class_weight(class) * targets.class_fractions[class]).max(f64::EPSILON)
            });
            ensemble.intercept = libm::log(positive / negative);
        }
        let mut booster = Self {
            margins: BoosterMargins::new(design, targets, &ensemble, loss, task.monitor.clone()),
            rng: Xoshiro256PlusPlus::seed_from_u64(
                task.options.seed().wrapping_add(ensemble.rounds as u64),
            ),
            ensemble,
            loss,
            settings,
            monitor: task.monitor.clone(),
        };
        booster.fit_intercept();
        booster.refit();
        booster
    }

    /// Boosts until the ensemble has had `total_rounds` rounds.
    /// `observe(self)` is called before each round.
    pub fn run_until(&mut self, total_rounds: usize, observe: impl Fn(&Self)) {
        let mut last_refit = self.ensemble.rounds;
        for round in last_refit + 1..=total_rounds {
            observe(self);
            if self.monitor.is_interrupted() {
                break;
            }
            self.ensemble.rounds = round;
            let batch = self.grow_batch();
            self.newton_step(batch);
            if round as f64 >= (1.0 + REFIT_GROWTH) * last_refit as f64 || round == total_rounds {
                let rare = rare_value_rules(&self.margins, &self.ensemble.rules);
                self.ensemble.rules.extend(rare);
                self.refit();
                last_refit = round;
            }
        }
    }

    /// Returns the ensemble, and frees the rows' margins.
    pub fn into_ensemble(self) -> BinnedEnsemble {
        self.ensemble
    }

    /// The mean loss of the training rows.
    pub fn objective(&self) -> f64 {
        self.margins.mean_loss(self.loss)
    }

    /// Grows a batch of rules, half of them for each class. A new rule has a coefficient of 0. If a
    /// grown rule is already in the ensemble, it is moved from there to the batch.
    fn grow_batch(&mut self) -> Vec<BinnedRule> {
        let Self { margins, ensemble: BinnedEnsemble { rules, .. }, rng, .. } = self;
        let (margins, design) = (&*margins, margins.design);
        let sample_size = SAMPLE_ROWS.max(SAMPLE_ROWS_PER_SQRT * (design.n_rows as f64).sqrt());
        let seeds: Vec<u64> = (0..BATCH_SIZE).map(|_| rng.random()).collect();
        let draw =
            |&seed: &u64| GradientSample::new(margins.sample_rows(sample_size, seed), design);
        let samples = parallel::map(
            &seeds[..SAMPLES_PER_BATCH],
            16 * SAMPLES_PER_BATCH * design.n_rows,
            draw,
        );

        let is_dense = |&column: &usize| design.columns[column].sparsity.is_none();
        let grower = RuleGrower {
            design,
            regulariser: RuleRegulariser::new(margins.total_gradient()),
            max_depth: self.settings.max_depth,
            earlier_rules: rules,
            dense_columns: &Vec::from_iter((0..design.columns.len()).filter(is_dense)),
        };
        // A rough estimate of the time, which decides whether to use threads.
        let work =
            8 * BATCH_SIZE * (samples[0].len() + 256) * n_columns_tried(design.columns.len());
        self.monitor.report_work(work);
        let grown = parallel::map(0..BATCH_SIZE, work, |index| {
            let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seeds[index]);
            // Rules alternate between the classes. Each pair of rules is grown on one sample and
            // pruned on the next.
            let [growing_sample, pruning_sample] =
                [0, 1].map(|next| &samples[(index / 2 + next) % SAMPLES_PER_BATCH]);
            grower.prune_conditions(
                grower.grow(class_sign(index % 2), growing_sample, rng),
                pruning_sample,
            )
        });

        let mut batch: Vec<BinnedRule> = Vec::new();
        for rule in grown {
            if !rule.conditions.is_empty()
                && !batch.iter().any(|other| other.has_same_conditions(&rule))
            {
                batch.push(rule);
            }
        }
        // Comparing every earlier rule with the whole batch would be slow, so a hash filters them
        // first.
        let mut is_slot_taken = [false; HASH_SLOTS];
        batch.iter().for_each(|rule| is_slot_taken[hash_slot(rule)] = true);
        rules.retain(|earlier| {
            if is_slot_taken[hash_slot(earlier)]
                && let Some(rule) = batch.iter_mut().find(|rule| rule.has_same_conditions(earlier))
            {
                (rule.coefficient, rule.times_grown) =
                    (earlier.coefficient, earlier.times_grown + 1);
                return false;
            }
            true
        });
        batch
    }

    /// Gives every rule one Newton step, in randomly drawn batches.
    pub fn refit(&mut self) {
        let mut pending = std::mem::take(&mut self.ensemble.rules);
        pending.shuffle(&mut self.rng);
        while !pending.is_empty() {
            self.newton_step(pending.split_off(pending.len().saturating_sub(BATCH_SIZE)));
        }
    }

    /// Updates the intercept and the coefficients of `batch`, and adds the rules whose coefficient
    /// remains above 0 to the ensemble.
    ///
    /// The direction is a Newton step with a diagonal Hessian. That step overshoots if rules cover
    /// the same rows, so it is scaled to minimise a quadratic model of the objective along the
    /// direction. A coefficient that the full step would set to 0 is set to 0 regardless of the
    /// scaling.
    pub fn newton_step(&mut self, mut batch: Vec<BinnedRule>) {
        // A rule without conditions stands for the intercept.
        batch.push(BinnedRule::new(1.0));
        let regulariser = RuleRegulariser::new(self.margins.total_gradient());
        let (mut changes, mut predicted_decrease, mut second_derivative) = (Vec::new(), 0.0, 0.0);
        let all_sums = self.margins.coverage_sums(&batch);
        for (rule, sums) in batch.iter_mut().zip(all_sums) {
            rule.coverage = sums.count as f64 / self.margins.design.n_rows as f64;
            let [negative_class_sum, positive_class_sum] = sums.gradients;
            let loss_hessian = negative_class_sum + positive_class_sum;
            let [l1, l2] = regulariser.strengths(rule, self.margins.design, loss_hessian);
            let negative_gradient =
                rule.sign * (positive_class_sum - negative_class_sum) - l1 - l2 * rule.coefficient;
            // The intercept has no L2 penalty, so the floor of 1 keeps its denominator above 0.
            let newton_change = negative_gradient / (loss_hessian + l2.max(1.0));
            // Only the intercept may become negative.
            let change = if rule.conditions.is_empty() {
                newton_change
            } else {
                newton_change.max(-rule.coefficient)
            };
            predicted_decrease += negative_gradient * change;
            second_derivative += l2 * change * change;
            changes.push(change);
        }
        // `propose_step` stores the step, and returns `Σ gradient · (score change)²` over the rows.
        second_derivative += self.margins.propose_step(&batch, &changes);
        let step_size = (predicted_decrease / second_derivative).min(1.0);

        // For a coefficient that goes to 0, the part of its change that the scaled step omits.
        let mut extra_changes = vec![0.0; batch.len()];
        for ((rule, change), extra) in batch.iter_mut().zip(changes).zip(&mut extra_changes) {
            if change == -rule.coefficient {
                (rule.coefficient, *extra) = (0.0, (1.0 - step_size) * change);
            } else {
                rule.coefficient += step_size * change;
            }
        }
        self.margins.apply_step(
            step_size,
            &batch,
            &extra_changes,
            self.loss.after_rounds(self.ensemble.rounds),
        );
        self.ensemble.intercept += batch.pop().map_or(0.0, |intercept| intercept.coefficient);
        self.ensemble.rules.extend(batch.into_iter().filter(|rule| rule.coefficient > 0.0));
    }

    /// Removes all but the first `n_kept` rules from the ensemble, and returns them with
    /// coefficients of 0.
    pub fn split_off_rules(&mut self, n_kept: usize) -> Vec<BinnedRule> {
        let mut rules = self.ensemble.rules.split_off(n_kept);
        let changes =
            Vec::from_iter(rules.iter_mut().map(|rule| -std::mem::take(&mut rule.coefficient)));
        // The step size of 0 ignores the last proposed step, so only `changes` are applied.
        self.margins.apply_step(
            0.0,
            &rules,
            &changes,
            self.loss.after_rounds(self.ensemble.rounds),
        );
        self.fit_intercept();
        rules
    }

    fn fit_intercept(&mut self) {
        (0..INTERCEPT_STEPS).for_each(|_| self.newton_step(Vec::new()));
    }
}

/// A hash of the rule's first condition and its length, below [`HASH_SLOTS`].
fn hash_slot(rule: &BinnedRule) -> usize {
    let first =
        rule.conditions.first().map_or(0, |condition| 131 * condition.column + condition.step);
    (17 * first + rule.conditions.len()) % HASH_SLOTS
}
