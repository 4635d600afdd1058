//! Presents an additive model to the knapsack solver in `threat`, which finds and bounds attacks
//! when the columns share one budget.
//!
//! For rows of one class, this file lists the changes that each column or one-hot group allows,
//! with the size and the gain of each. The *gain* of a change is the amount by which it reduces the
//! row's margin.

use std::sync::OnceLock;

use super::reachable::ReachableIntervals;
use super::score::FixedPointScorer;
use crate::data::POSITIVE;
use crate::threat::{
    Attacker, ItemOptions, ItemRanking, ItemSource, JumpOption, KnapsackSolver, Level,
    SeparableMargin,
};

/// Data for attacking one class that does not depend on the row, and so is computed only once.
#[derive(Clone, Debug)]
pub(super) struct ClassAttackCache {
    class: usize,
    /// For each one-hot group, the level that the attacker gains most by switching to. A [`Level`]
    /// is the index of the group's column that is 1, or `None` if all are 0.
    best_levels: Vec<Level>,
    /// The knapsack solver's ranking of the columns and groups, computed on first use.
    ranking: OnceLock<ItemRanking>,
}

impl ClassAttackCache {
    pub fn new(scorer: &FixedPointScorer, attacker: &Attacker, class: usize) -> Self {
        let best_levels = attacker.best_levels(|column| level_gain(scorer, class, Some(column)));
        Self { class, best_levels, ranking: OnceLock::new() }
    }
}

/// The changes available to the attacker of one class. Gains are in the scorer's fixed-point units.
#[derive(Clone, Copy)]
pub(super) struct AdditiveAttackSurface<'a> {
    pub scorer: &'a FixedPointScorer,
    pub attacker: &'a Attacker,
    pub knapsack: KnapsackSolver,
    pub cache: &'a ClassAttackCache,
}

/// The margin reduction for a row of `class` when a one-hot group goes from all zeros to `level`.
fn level_gain(scorer: &FixedPointScorer, class: usize, level: Level) -> i128 {
    let score_change = level
        .and_then(|column| scorer.term(column))
        .map_or(0, |term| term.fixed_values[term.interval(1.0)]);
    if class == POSITIVE { -score_change } else { score_change }
}

impl AdditiveAttackSurface<'_> {
    pub fn class(&self) -> usize {
        self.cache.class
    }

    pub fn exact_switch_gain(&self, from: Level, to: Level) -> i128 {
        level_gain(self.scorer, self.class(), to) - level_gain(self.scorer, self.class(), from)
    }
}

impl ItemSource for AdditiveAttackSurface<'_> {
    fn attacker(&self) -> &Attacker {
        self.attacker
    }

    fn knapsack_solver(&self) -> KnapsackSolver {
        self.knapsack
    }

    fn columns(&self) -> impl Iterator<Item = usize> {
        self.scorer.terms.iter().map(|term| term.column)
    }

    fn column_options(&self, column: usize, value: f64) -> Option<ItemOptions> {
        let reachable =
            ReachableIntervals::new(self.scorer.term(column)?, self.attacker, self.class(), value);
        // With a budget of 1, sizes are norms and not values of ε. A move from a threshold to just
        // below it has size 0, which the solver reads as no change, so sizes are kept positive.
        let min_size = 0_f64.next_up();
        let jumps = reachable.with_unit_budget().pareto_changes();
        let jumps: Vec<JumpOption> = jumps
            .map(|jump| JumpOption {
                size: jump.size.max(min_size),
                gain: jump.gain as f64,
                to: jump.to,
            })
            .collect();
        (!jumps.is_empty()).then_some(ItemOptions::MultipleChoice(jumps))
    }

    fn best_level(&self, group: usize) -> Level {
        self.cache.best_levels[group]
    }

    fn switch_gain(&self, from: Level, to: Level) -> f64 {
        self.exact_switch_gain(from, to) as f64
    }
}

impl SeparableMargin for AdditiveAttackSurface<'_> {
    fn ranking_cache(&self) -> &OnceLock<ItemRanking> {
        &self.cache.ranking
    }
}
