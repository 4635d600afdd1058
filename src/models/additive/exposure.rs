//! An additive model as the attacker of one class sees it.

use std::sync::OnceLock;

use super::reach::Reach;
use super::score::Scorer;
use crate::data::POSITIVE;
use crate::threat::{Attacker, Exposure, Jump, Knapsack, Level, Offer, Offers, Ranking};

/// What depends only on the steps, the attacker and the class.
#[derive(Clone, Debug)]
pub(super) struct Preparation {
    class: usize,
    best_levels: Vec<Level>,
    ranking: OnceLock<Ranking>,
}

impl Preparation {
    pub fn new(scorer: &Scorer, attacker: &Attacker, class: usize) -> Self {
        let best_levels = attacker.best_levels(|column| level_gain(scorer, class, Some(column)));
        Self { class, best_levels, ranking: OnceLock::new() }
    }
}

/// Gains are in the scorer's fixed point.
#[derive(Clone, Copy)]
pub(super) struct ExposedSteps<'a> {
    pub scorer: &'a Scorer,
    pub attacker: &'a Attacker,
    pub knapsack: Knapsack,
    pub prepared: &'a Preparation,
}

/// The margin that a row of `class` loses by having `level` in place of all zeros.
fn level_gain(scorer: &Scorer, class: usize, level: Level) -> i128 {
    let rise =
        level.and_then(|column| scorer.term(column)).map_or(0, |term| term.units[term.cell(1.0)]);
    if class == POSITIVE { -rise } else { rise }
}

impl ExposedSteps<'_> {
    pub fn class(&self) -> usize {
        self.prepared.class
    }

    pub fn exact_switch_gain(&self, from: Level, to: Level) -> i128 {
        level_gain(self.scorer, self.class(), to) - level_gain(self.scorer, self.class(), from)
    }
}

impl Offers for ExposedSteps<'_> {
    fn attacker(&self) -> &Attacker {
        self.attacker
    }

    fn knapsack(&self) -> Knapsack {
        self.knapsack
    }

    fn columns(&self) -> impl Iterator<Item = usize> {
        self.scorer.terms.iter().map(|term| term.column)
    }

    fn offer(&self, column: usize, value: f64) -> Option<Offer> {
        let reach = Reach::new(self.scorer.term(column)?, self.attacker, self.class(), value);
        // A size of 0 would stand for no move, but a value on a threshold can fall at next to no
        // cost.
        let least_size = 0_f64.next_up();
        let jumps = reach.per_unit_budget().best_jumps();
        let jumps: Vec<Jump> = jumps
            .map(|jump| Jump {
                size: jump.size.max(least_size),
                gain: jump.gain as f64,
                to: jump.to,
            })
            .collect();
        (!jumps.is_empty()).then_some(Offer::Jumps(jumps))
    }

    fn best_level(&self, group: usize) -> Level {
        self.prepared.best_levels[group]
    }

    fn switch_gain(&self, from: Level, to: Level) -> f64 {
        self.exact_switch_gain(from, to) as f64
    }
}

impl Exposure for ExposedSteps<'_> {
    fn ranking_slot(&self) -> &OnceLock<Ranking> {
        &self.prepared.ranking
    }
}
