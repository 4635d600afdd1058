//! The boosting loop that trains an ensemble of rules. A rule adds its signed coefficient to the
//! score of the rows that it *covers*, which are those that meet all its threshold conditions.
//!
//! Each round grows a batch of rules on samples of the rows, and sets their coefficients by a
//! Newton step on all rows. The coefficients of earlier rules are refitted periodically, as in
//! fully corrective boosting, so there is no learning rate. The objective is a smoothed hinge loss
//! of the margins under attack, with L1 and L2 regularisation.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::binned_rule::{BinnedRule, RuleRegulariser};
use super::growth::{HESSIAN_PER_GRADIENT, RuleGrower};
use super::margins::BoosterMargins;
use crate::data::{NEGATIVE, POSITIVE, Targets, class_sign};
use crate::estimator::Monitor;
use crate::estimator::binning::{DesignMatrix, regularisation_unit};
use crate::numeric::order::sort_by_key;
use crate::numeric::parallel;

/// The number of rules that one round grows in parallel, and that one Newton step updates.
const BATCH_SIZE: usize = 32;
/// The number of row samples that the rules of one round share.
const SAMPLES_PER_BATCH: usize = 4;
/// A sample from `n` training rows has at most about `max(SAMPLE_ROWS, SAMPLE_ROWS_PER_SQRT · √n)`
/// rows.
const SAMPLE_ROWS: f64 = 2000.0;
const SAMPLE_ROWS_PER_SQRT: f64 = 16.0;
/// All coefficients are refitted once the number of rounds has grown by this fraction since the
/// last refit.
const REFIT_GROWTH: f64 = 0.2;
/// The fraction of the rules that is dropped at a time while there are more than `max_rules`.
const PRUNED_FRACTION: f64 = 0.2;
/// After each pruning, the remaining rules are refitted until about this many coefficient updates
/// have been made. A smaller ensemble thus gets more refits. It needs them, because its
/// coefficients must move further and each Newton step is short.
const UPDATES_AFTER_PRUNING: usize = 512;
/// The maximum number of refits after each pruning.
const MAX_REFITS: usize = 16;

/// The options that are specific to training a tree ensemble.
#[derive(Clone, Copy, Debug)]
pub(super) struct TreesSettings {
    /// The maximum number of conditions in a rule.
    pub max_depth: usize,
    pub max_rules: usize,
    /// The number of classes in the whole task, minus 1. It sets the regularisation of the additive
    /// model that boosting starts from, and exceeds 1 only in one-vs-one training.
    pub n_other_classes: usize,
}

impl Default for TreesSettings {
    fn default() -> Self {
        Self { max_depth: 16, max_rules: usize::MAX, n_other_classes: 1 }
    }
}

/// The state of boosting: the rules so far, and the margins that they give the training rows.
pub(super) struct Booster {
    pub margins: BoosterMargins,
    /// The rules, which all have a coefficient above 0.
    pub rules: Vec<BinnedRule>,
    pub intercept: f64,
    /// The number of rounds completed.
    pub rounds: usize,
    /// The sum of the absolute values of all coefficient changes. The accumulated rounding error of
    /// the margins is at most proportional to it.
    pub total_change: f64,
    settings: TreesSettings,
    regulariser: RuleRegulariser,
    /// The factor that converts the summed loss and the penalties to a mean over the rows.
    mean_factor: f64,
    /// The indices in the binned table of the columns that the initial additive model uses. New
    /// rules try these columns more often.
    additive_columns: Vec<usize>,
    rng: Xoshiro256PlusPlus,
    monitor: Monitor,
}

impl Booster {
    /// A booster with no rules. `targets` must be in the row order of `design`. `additive_columns`
    /// are the columns that the additive model uses, as indices in the original table.
    pub fn new(
        design: DesignMatrix<'static>,
        targets: &Targets,
        additive_columns: &[usize],
        settings: TreesSettings,
        seed: u64,
        monitor: Monitor,
    ) -> Self {
        let design_index =
            |index| design.columns.binary_search_by_key(index, |column| column.index).ok();
        Self {
            additive_columns: additive_columns.iter().filter_map(design_index).collect(),
            margins: BoosterMargins::new(design, targets, monitor.clone()),
            rules: Vec::new(),
            intercept: 0.0,
            rounds: 0,
            total_change: 0.0,
            settings,
            regulariser: RuleRegulariser::new(targets.effective_size),
            mean_factor: regularisation_unit(targets),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            monitor,
        }
    }

    /// Switches to new sample weights for the same rows, and refits the coefficients.
    pub fn with_targets(mut self, targets: &Targets) -> Self {
        self.margins.set_weights(targets);
        self.regulariser = RuleRegulariser::new(targets.effective_size);
        self.mean_factor = regularisation_unit(targets);
        self.refit();
        self
    }

    /// Runs `rounds` more rounds, and then prunes the ensemble to at most `max_rules` rules.
    /// `observe(round, self)` is called before each round.
    pub fn run(&mut self, rounds: usize, observe: impl Fn(usize, &Self)) {
        let mut last_refit = self.rounds;
        for round in 0..rounds {
            observe(round, self);
            if self.monitor.is_interrupted() {
                break;
            }
            let batch = self.grow_batch();
            self.newton_step(batch);
            self.rounds += 1;
            if self.rounds as f64 >= (1.0 + REFIT_GROWTH) * last_refit as f64 || round + 1 == rounds
            {
                self.refit();
                last_refit = self.rounds;
            }
        }
        while self.rules.len() > self.settings.max_rules {
            self.prune();
            for _ in 0..(UPDATES_AFTER_PRUNING / self.rules.len()).clamp(1, MAX_REFITS) {
                self.refit();
            }
        }
    }

    /// The training objective: the mean loss plus the regularisation.
    pub fn objective(&self) -> f64 {
        let penalty = |rule: &BinnedRule| {
            let [l1, l2] = self.regulariser.strengths(rule);
            rule.coefficient * (l1 + 0.5 * l2 * rule.coefficient)
        };
        self.mean_factor * (self.margins.total_loss() + self.rules.iter().map(penalty).sum::<f64>())
    }

    /// Grows a batch of rules, half of them for each class, with coefficients of 0. Rules that are
    /// empty or duplicates are left out.
    fn grow_batch(&mut self) -> Vec<BinnedRule> {
        let Self { margins, rules, rng, .. } = self;
        let (margins, n_rows) = (&*margins, margins.design.n_rows);
        let sample_size = SAMPLE_ROWS.max(SAMPLE_ROWS_PER_SQRT * (n_rows as f64).sqrt());
        let seeds: Vec<u64> = (0..BATCH_SIZE).map(|_| rng.random()).collect();
        let draw = |&seed: &u64| margins.sample_rows(sample_size, seed);
        let samples =
            parallel::map(&seeds[..SAMPLES_PER_BATCH], 4 * SAMPLES_PER_BATCH * n_rows, draw);

        let columns_in_use =
            rules.iter().flat_map(|rule| &rule.conditions).map(|condition| condition.column);
        let preferred_columns =
            &Vec::from_iter(columns_in_use.chain(self.additive_columns.iter().copied()));
        let grower = RuleGrower {
            design: &margins.design,
            regulariser: self.regulariser,
            max_depth: self.settings.max_depth,
            preferred_columns,
        };
        // A rough estimate of the time, which decides whether to use threads.
        let work = 8 * BATCH_SIZE * samples[0].rows.len() * grower.n_columns_tried();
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
                && !batch.iter().chain(&*rules).any(|other| other.has_same_conditions(&rule))
            {
                batch.push(rule);
            }
        }
        batch
    }

    /// Gives every rule one Newton step, in randomly drawn batches.
    fn refit(&mut self) {
        let mut pending = std::mem::take(&mut self.rules);
        pending.shuffle(&mut self.rng);
        while !pending.is_empty() {
            self.newton_step(pending.split_off(pending.len().saturating_sub(BATCH_SIZE)));
        }
    }

    /// Updates the intercept and the coefficients of `batch`, and adds the rules whose coefficient
    /// remains above 0 to `self.rules`.
    ///
    /// The direction is a Newton step with a diagonal Hessian. That step overshoots if rules cover
    /// the same rows, so it is scaled to minimise a quadratic model of the objective along the
    /// direction. A coefficient that the full step would set to 0 is set to 0 regardless of the
    /// scaling.
    fn newton_step(&mut self, mut batch: Vec<BinnedRule>) {
        // A rule without conditions stands for the intercept.
        batch.push(BinnedRule::new(1.0));
        let (mut changes, mut predicted_decrease, mut second_derivative) = (Vec::new(), 0.0, 0.0);
        let all_sums = self.margins.coverage_sums(&batch);
        for (rule, sums) in batch.iter_mut().zip(all_sums) {
            rule.coverage = sums.count as f64 / self.margins.design.n_rows as f64;
            let ([l1, l2], [negative_class_sum, positive_class_sum]) = (
                self.regulariser.strengths(rule),
                [NEGATIVE, POSITIVE].map(|class| sums.gradients[class]),
            );
            let negative_gradient =
                rule.sign * (positive_class_sum - negative_class_sum) - l1 - l2 * rule.coefficient;
            // A row's second derivative is approximated by a multiple of its gradient's magnitude.
            let loss_hessian = HESSIAN_PER_GRADIENT * (positive_class_sum + negative_class_sum);
            // The intercept has no L2 penalty, so the floor of 1 keeps its denominator above 0.
            let newton_change = negative_gradient / (loss_hessian + l2.max(1.0));
            // Only the intercept's coefficient may become negative.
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
        second_derivative += HESSIAN_PER_GRADIENT * self.margins.propose_step(&batch, &changes);
        let step_size = (predicted_decrease / second_derivative).min(1.0);

        // For a coefficient that goes to 0, the part of its change that the scaled step omits.
        let mut extra_changes = vec![0.0; batch.len()];
        for ((rule, change), extra) in batch.iter_mut().zip(changes).zip(&mut extra_changes) {
            self.total_change += change.abs();
            if change == -rule.coefficient {
                (rule.coefficient, *extra) = (0.0, (1.0 - step_size) * change);
            } else {
                rule.coefficient += step_size * change;
            }
        }
        self.margins.apply_step(step_size, &batch, &extra_changes);
        self.intercept += batch.pop().map_or(0.0, |intercept| intercept.coefficient);
        self.rules.extend(batch.into_iter().filter(|rule| rule.coefficient > 0.0));
    }

    /// Drops the least important rules, and adds their mean output to the intercept.
    fn prune(&mut self) {
        sort_by_key(&mut self.rules, |rule| -rule.importance());
        let n_kept = ((1.0 - PRUNED_FRACTION) * self.rules.len() as f64) as usize;
        let mut dropped = self.rules.split_off(n_kept.max(self.settings.max_rules));
        let mean: f64 =
            dropped.iter().map(|rule| rule.sign * rule.coefficient * rule.coverage).sum();
        let changes: Vec<f64> =
            dropped.iter().map(|rule| -rule.coefficient).chain([mean]).collect();
        // A rule without conditions stands for the intercept. The step size of 0 ignores the last
        // proposed step, so only `changes` are applied.
        dropped.push(BinnedRule::new(1.0));
        self.margins.apply_step(0.0, &dropped, &changes);
        self.intercept += mean;
        self.total_change += changes.iter().map(|change| change.abs()).sum::<f64>();
    }
}
