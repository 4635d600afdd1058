//! What each move costs, as a share of one class's budget.

use crate::numeric::order::median;
use crate::numeric::vector::power;
use crate::threat::{Attacker, Group, NEARLY};

/// With a budget of one edit, rates within this many logits of each other count as nearly tied. The
/// span for each edit shrinks with the root of their number.
const SOFTNESS: f64 = 0.12;

pub(crate) struct Costs<'a> {
    pub attacker: &'a Attacker,
    pub class: usize,
    p: f64,
    /// Of a change by 1 in each column, or of a switch of its group. It is infinite if that is out
    /// of reach.
    pub of_column: Vec<f64>,
    /// One over that cost for a fall and for a rise, or 0 if the move is banned or the column is in
    /// a group.
    pub changes_per_budget: Vec<[f64; 2]>,
    /// The room for a fall and for a rise in the row of zeros: in each column, and then in each
    /// group.
    pub rooms_of_zeros: Vec<[f64; 2]>,
    /// The number of typical moves that the budget buys.
    pub n_edits: f64,
    /// The most values that a row stores.
    pub longest_row: usize,
}

impl<'a> Costs<'a> {
    /// `None` if rows of the `class` cannot be changed.
    pub fn new(attacker: &'a Attacker, class: usize, eps: f64, longest_row: usize) -> Option<Self> {
        let (size, p) = (eps * attacker.budget(class), attacker.additive_power(eps)?);
        let columns = 0..attacker.n_columns;
        let cost = |column: usize| match attacker.increment(column) {
            _ if attacker.column(column).is_frozen() => f64::INFINITY,
            Some(increment) if increment > size * NEARLY => f64::INFINITY,
            Some(increment) => power(increment / size, p).min(1.0),
            None => (attacker.column(column).scale * size).recip(),
        };
        let mut of_column: Vec<f64> = columns.clone().map(cost).collect();

        let movable: Vec<usize> = columns.filter(|&column| of_column[column].is_finite()).collect();
        if attacker.edit_increment(movable.iter().copied()).is_some() {
            // What is left after the last whole edit buys nothing.
            movable.iter().for_each(|&column| {
                of_column[column] = (NEARLY / of_column[column]).floor().recip()
            });
        }

        let whole_range = |&column: &usize| {
            let rules = attacker.column(column);
            (of_column[column] * (rules.high - rules.low)).min(1.0)
        };
        let mut shares: Vec<f64> =
            movable.iter().map(whole_range).filter(|&share| share > 0.0).collect();
        let n_edits = median(&mut shares)?.recip().min(shares.len() as f64);
        let mut costs = Self {
            attacker,
            class,
            p,
            of_column,
            n_edits,
            changes_per_budget: Vec::new(),
            rooms_of_zeros: Vec::new(),
            longest_row,
        };
        let each_way = |figure: &dyn Fn(usize, bool) -> f64| -> Vec<[f64; 2]> {
            let of_move = |column: usize, rising: bool| match attacker.column(column) {
                rules if rules.group().is_some() || rules.unit_move(rising) == 0.0 => 0.0,
                _ if costs.of_column[column].is_infinite() => 0.0,
                _ => figure(column, rising),
            };
            (0..attacker.n_columns)
                .map(|column| [false, true].map(|rising| of_move(column, rising)))
                .collect()
        };
        let mut rooms = each_way(&|column, rising| costs.room(column, 0.0, rising));
        rooms.extend(attacker.groups.iter().map(|group| [costs.of_switch(group); 2]));
        costs.changes_per_budget = each_way(&|column, _| costs.of_column[column].recip());
        costs.rooms_of_zeros = rooms;
        Some(costs)
    }

    pub fn of_switch(&self, group: &Group) -> f64 {
        group.columns.iter().map(|&level| self.of_column[level]).fold(f64::INFINITY, f64::min)
    }

    /// The span of rates over which a move goes from nothing to the whole budget.
    pub fn softness(&self) -> f64 {
        SOFTNESS * self.n_edits.powf(1.5)
    }

    /// The greatest share of the budget that can be spent on moving a column from `value`.
    #[inline]
    pub fn room(&self, column: usize, value: f64, rising: bool) -> f64 {
        let (rules, cost) = (self.attacker.column(column), self.of_column[column]);
        let distance = if rising { rules.high - value } else { value - rules.low };
        let most = if rules.is_whole {
            (NEARLY / power(cost, self.p.recip())).floor() * cost
        } else {
            1.0
        };
        (distance * cost).min(most)
    }
}
