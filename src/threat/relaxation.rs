//! Simpler attackers who are at least as strong, for training.

use super::attacker::{AttackSet, Attacker};
use super::column_rules::{ColumnRules, Group};
use crate::norm::Lp;

/// A move that only rounding puts out of reach counts as within it, as it does for a certificate in
/// `f32`.
pub(crate) const NEARLY: f64 = 1.0 + 1e-6;
/// See [`Attacker::additive_power`].
const FEW_INCREMENTS: f64 = 2.0;

impl Attacker {
    /// An attacker without whole moves who at `eps` can do all that this one can, if `lp` measures
    /// the changes of both.
    pub fn continuous(&self, lp: Lp, eps: f64) -> Self {
        if !self.has_whole_moves {
            return self.clone();
        }
        let sizes = self.budgets.map(|budget| eps * budget);
        let relax = |rules: &ColumnRules| {
            if !rules.is_whole || rules.is_frozen() {
                return rules.continuous(rules.scale);
            }
            let scale = rules.group().map_or(rules.scale, |group| self.groups[group].cost.recip());
            // A switch changes two columns.
            let stretch = if rules.group().is_some() { 2_f64.powf(lp.p().recip()) } else { 1.0 };
            let scale_for = |size: f64| match (size * scale * NEARLY).floor() {
                increments if increments >= 1.0 && lp == Lp::INFINITY => increments / size,
                increments if increments >= 1.0 => scale * stretch,
                _ => 0.0,
            };
            rules.continuous(sizes.map(scale_for).into_iter().fold(0.0, f64::max).min(f64::MAX))
        };
        Self::of_rules(&self.threat, self.n_columns, self.columns.map(relax), Vec::new())
    }

    /// The same for the attacker's own norm.
    pub fn relaxed(&self, eps: f64) -> Self {
        match self.set {
            AttackSet::Ranged(lp) => self.continuous(lp, eps),
            AttackSet::Ball | AttackSet::Restricted(_) => self.clone(),
        }
    }

    /// The power of an increment's size that adds up to the budget, if an attack at `eps` is of that
    /// kind.
    ///
    /// Under another norm than ℓ1, a column's second increment costs more than its first. Charging the
    /// same makes the attacker stronger, but with so few increments, far less so than continuous moves
    /// would.
    pub fn additive_power(&self, eps: f64) -> Option<f64> {
        let AttackSet::Ranged(lp) = self.set else { return None };
        let size = eps * self.budgets.into_iter().fold(0.0, f64::max);
        let has_few_increments = |column: usize| {
            let rules = self.column(column);
            let most = |increment: f64| (size / increment).floor().min(rules.high - rules.low);
            rules.is_frozen()
                || self.increment(column).is_some_and(|increment| most(increment) <= FEW_INCREMENTS)
        };
        (lp == Lp::ONE || (lp != Lp::INFINITY && (0..self.n_columns).all(has_few_increments)))
            .then_some(lp.p())
    }

    /// The stronger attacker who ignores ranges. This one has no whole moves.
    pub fn without_ranges(&self) -> Self {
        let open = |rules: &ColumnRules| ColumnRules {
            low: f64::NEG_INFINITY,
            high: f64::INFINITY,
            ..*rules
        };
        Self::of_rules(&self.threat, self.n_columns, self.columns.map(open), Vec::new())
    }

    /// The attacker of a table that has only these increasing `columns`, if the norm allows that.
    pub fn select(&self, columns: &[usize]) -> Option<Self> {
        self.built_in_lp()?;
        let in_the_selection = |group: &Group| Group {
            columns: group
                .columns
                .iter()
                .filter_map(|column| columns.binary_search(column).ok())
                .collect(),
            cost: group.cost,
        };
        let groups = self.groups.iter().map(in_the_selection).collect();
        Some(Self::of_rules(&self.threat, columns.len(), self.columns.select(columns), groups))
    }
}
