//! The rules in use, and the rounds that add to them and refit their heights.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::binned_rule::{BinnedRule, Penalty};
use super::growth::{CURVATURE, Grower};
use super::margins::Margins;
use crate::data::{NEGATIVE, POSITIVE, Targets, class_sign};
use crate::estimator::Monitor;
use crate::estimator::binning::{Design, row_weight};
use crate::numeric::order::sort_by_key;
use crate::numeric::parallel;

/// A round grows so many rules side by side, from so many samples of the rows.
const BATCH: usize = 32;
const SAMPLES_PER_BATCH: usize = 4;
/// A sample has at most this many rows, or this many times the root of the table's if that is more.
const SAMPLE_ROWS: f64 = 2000.0;
const SAMPLE_PER_ROOT: f64 = 16.0;
/// All heights are refitted whenever the rounds have grown by this share.
const REFIT_GROWTH: f64 = 0.2;
/// On the way to a limit on the rules, this share of them is dropped at a time.
const PRUNED_SHARE: f64 = 0.2;
/// The rest then have to take over, in short steps. The fewer they are, the farther they must go,
/// so they are refitted until so many heights have been, or at most so many times.
const REFITTED_RULES: usize = 512;
const MAX_REFITS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub max_depth: usize,
    pub max_rules: usize,
    /// The other classes that each class has to beat, for the additive fit's penalties.
    pub n_rivals: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_depth: 16, max_rules: usize::MAX, n_rivals: 1 }
    }
}

pub(super) struct Booster {
    pub margins: Margins,
    /// Each has a height above 0.
    pub rules: Vec<BinnedRule>,
    pub intercept: f64,
    pub rounds: usize,
    /// The sum of the sizes of all changes in heights, which bounds the margins' rounding error.
    pub distance_moved: f64,
    settings: Settings,
    penalty: Penalty,
    row_weight: f64,
    /// The places of the columns that the additive fit uses.
    first_favourites: Vec<usize>,
    rng: Xoshiro256PlusPlus,
    monitor: Monitor,
}

impl Booster {
    /// The `targets` are in the order of the `design`. `useful_columns` are the table's.
    pub fn new(
        design: Design<'static>,
        targets: &Targets,
        useful_columns: &[usize],
        settings: Settings,
        seed: u64,
        monitor: Monitor,
    ) -> Self {
        let place_of =
            |index| design.columns.binary_search_by_key(index, |column| column.index).ok();
        Self {
            first_favourites: useful_columns.iter().filter_map(place_of).collect(),
            margins: Margins::new(design, targets, monitor.clone()),
            rules: Vec::new(),
            intercept: 0.0,
            rounds: 0,
            distance_moved: 0.0,
            settings,
            penalty: Penalty::new(targets.effective_size),
            row_weight: row_weight(targets),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            monitor,
        }
    }

    /// Goes on with other weights for the same rows.
    pub fn with_targets(mut self, targets: &Targets) -> Self {
        self.margins.set_weights(targets);
        self.penalty = Penalty::new(targets.effective_size);
        self.row_weight = row_weight(targets);
        self.refit();
        self
    }

    /// Runs more rounds, and then keeps to the limit on the rules. `observe` sees the state before
    /// each.
    pub fn run(&mut self, rounds: usize, observe: impl Fn(usize, &Self)) {
        let mut refitted = self.rounds;
        for round in 0..rounds {
            observe(round, self);
            if self.monitor.is_interrupted() {
                break;
            }
            let batch = self.grow_batch();
            self.update(batch);
            self.rounds += 1;
            if self.rounds as f64 >= (1.0 + REFIT_GROWTH) * refitted as f64 || round + 1 == rounds {
                self.refit();
                refitted = self.rounds;
            }
        }
        while self.rules.len() > self.settings.max_rules {
            self.prune();
            for _ in 0..(REFITTED_RULES / self.rules.len()).clamp(1, MAX_REFITS) {
                self.refit();
            }
        }
    }

    /// The mean loss, with the penalties.
    pub fn objective(&self) -> f64 {
        let cost = |rule: &BinnedRule| {
            let [lasso, ridge] = self.penalty.of(rule);
            rule.height * (lasso + 0.5 * ridge * rule.height)
        };
        self.row_weight * (self.margins.total_loss() + self.rules.iter().map(cost).sum::<f64>())
    }

    /// New rules, half of them positive, with no height yet.
    fn grow_batch(&mut self) -> Vec<BinnedRule> {
        let Self { margins, rules, rng, .. } = self;
        let (margins, n_rows) = (&*margins, margins.design.n_rows);
        let size = SAMPLE_ROWS.max(SAMPLE_PER_ROOT * (n_rows as f64).sqrt());
        let seeds: Vec<u64> = (0..BATCH).map(|_| rng.random()).collect();
        let draw = |&seed: &u64| margins.draw(size, seed);
        let samples =
            parallel::map(&seeds[..SAMPLES_PER_BATCH], 4 * SAMPLES_PER_BATCH * n_rows, draw);

        let in_use = rules.iter().flat_map(|rule| &rule.tests).map(|test| test.column);
        let favourites = &Vec::from_iter(in_use.chain(self.first_favourites.iter().copied()));
        let grower = Grower {
            design: &margins.design,
            penalty: self.penalty,
            max_depth: self.settings.max_depth,
            favourites,
        };
        let work = 8 * BATCH * samples[0].rows.len() * grower.n_columns_tried();
        self.monitor.worked(work);
        let grown = parallel::map(0..BATCH, work, |place| {
            let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seeds[place]);
            let [own, other] = [0, 1].map(|next| &samples[(place / 2 + next) % SAMPLES_PER_BATCH]);
            grower.shorten(grower.grow(class_sign(place % 2), own, rng), other)
        });

        let mut batch: Vec<BinnedRule> = Vec::new();
        for rule in grown {
            if !rule.tests.is_empty()
                && !batch.iter().chain(&*rules).any(|other| other.is_like(&rule))
            {
                batch.push(rule);
            }
        }
        batch
    }

    fn refit(&mut self) {
        let mut waiting = std::mem::take(&mut self.rules);
        waiting.shuffle(&mut self.rng);
        while !waiting.is_empty() {
            self.update(waiting.split_off(waiting.len().saturating_sub(BATCH)));
        }
    }

    /// Moves the intercept and the heights of a `batch` of rules, and keeps those that stay above 0.
    ///
    /// Each height takes its own Newton update. Where rules overlap, those would overshoot, so all
    /// are shortened by a line search. A rule that would end at 0 does so nevertheless.
    fn update(&mut self, mut batch: Vec<BinnedRule>) {
        batch.push(BinnedRule::new(1.0));
        let (mut changes, mut descent, mut bend) = (Vec::new(), 0.0, 0.0);
        let all_sums = self.margins.sums(&batch);
        for (rule, sums) in batch.iter_mut().zip(all_sums) {
            rule.share = sums.count as f64 / self.margins.design.n_rows as f64;
            let ([lasso, ridge], [negative, positive]) =
                (self.penalty.of(rule), [NEGATIVE, POSITIVE].map(|class| sums.pulls[class]));
            let slope = rule.sign * (positive - negative) - lasso - ridge * rule.height;
            // The intercept has no ridge, and no bound.
            let newton = slope / (CURVATURE * (positive + negative) + ridge.max(1.0));
            let change = if rule.tests.is_empty() { newton } else { newton.max(-rule.height) };
            descent += slope * change;
            bend += ridge * change * change;
            changes.push(change);
        }
        bend += CURVATURE * self.margins.propose(&batch, &changes);
        let share = (descent / bend).min(1.0);

        let mut further = vec![0.0; batch.len()];
        for ((rule, change), further) in batch.iter_mut().zip(changes).zip(&mut further) {
            self.distance_moved += change.abs();
            if change == -rule.height {
                (rule.height, *further) = (0.0, (1.0 - share) * change);
            } else {
                rule.height += share * change;
            }
        }
        self.margins.accept(share, &batch, &further);
        self.intercept += batch.pop().map_or(0.0, |intercept| intercept.height);
        self.rules.extend(batch.into_iter().filter(|rule| rule.height > 0.0));
    }

    /// Drops some of the least important rules. The intercept takes over their mean.
    fn prune(&mut self) {
        sort_by_key(&mut self.rules, |rule| -rule.importance());
        let kept = ((1.0 - PRUNED_SHARE) * self.rules.len() as f64) as usize;
        let mut dropped = self.rules.split_off(kept.max(self.settings.max_rules));
        let mean: f64 = dropped.iter().map(|rule| rule.sign * rule.height * rule.share).sum();
        let changes: Vec<f64> = dropped.iter().map(|rule| -rule.height).chain([mean]).collect();
        dropped.push(BinnedRule::new(1.0));
        self.margins.accept(0.0, &dropped, &changes);
        self.intercept += mean;
        self.distance_moved += changes.iter().map(|change| change.abs()).sum::<f64>();
    }
}
