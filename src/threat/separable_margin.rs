//! Certificates and attacks for a margin that is a sum of one term per column, as in linear and
//! additive models.
//!
//! This file builds a row's knapsack items (one per column or one-hot group) and calls the solvers
//! in `knapsack_solver/`. An attack's *size* is its norm, and its *gain* is the amount by which it reduces
//! the margin.

use std::convert::Infallible;
use std::sync::OnceLock;

use super::edits::{Edit, PlannedChange};
use super::item::Item;
use super::item_source::ItemSource;
use super::ranking::{ItemRanking, Shortlist};
use crate::data::Row;
use crate::numeric::bisection::bisect_upwards;
use crate::numeric::float::Float;

/// The margin of one class, for a model in which it is a sum over columns. The provided methods
/// compute minimal and worst-case attacks from the model's knapsack items.
pub(crate) trait SeparableMargin: ItemSource {
    /// The model's cache for the items of the all-zeros row, sorted best first. It is filled on
    /// first use. A sparse row then needs only a [`Shortlist`]: the items of its stored columns,
    /// and the best-ranked of the rest.
    fn ranking_cache(&self) -> &OnceLock<ItemRanking>;

    /// A lower bound on the size of any attack that reduces the margin of `row` by `margin`, which
    /// must be positive.
    fn min_attack_size(&self, row: Row<'_>, margin: f64) -> f64 {
        // `row.columns` is `Some` for a sparse row.
        match row.columns {
            Some(_) => Shortlist::new(self, self.ranking_cache(), row).min_attack_size(margin),
            None => self.knapsack_solver().min_attack_size(&self.items(row, f64::INFINITY), margin),
        }
    }

    /// An upper bound on the gain of any attack on `row` of at most `size`.
    ///
    /// Unless the solver gives a bound directly, this searches for the smallest gain that
    /// [`min_attack_size`](Self::min_attack_size) proves to be unreachable, so it is as sound and
    /// as tight as a certificate. The search starts from the gain of the best attack found.
    fn max_gain(&self, row: Row<'_>, size: f64) -> f64 {
        let items = self.items(row, size);
        if size == 0.0 || items.is_empty() {
            return 0.0;
        }
        // A direct bound needs all the items, and a sparse row has only a shortlist.
        if row.columns.is_none()
            && let Some(bound) = self.knapsack_solver().max_gain(&items, size)
        {
            return bound;
        }
        let changes = items.iter().zip(self.knapsack_solver().best_sizes(&items, size));
        let found_gain: f64 =
            changes.map(|(item, spent)| item.options.best_within(spent).gain).sum();
        let is_out_of_reach = |gain| Ok::<_, Infallible>(self.min_attack_size(row, gain) > size);
        let Ok(bound) =
            bisect_upwards(found_gain.clamp(f64::MIN_POSITIVE, f64::MAX), is_out_of_reach);
        bound.unwrap_or(f64::INFINITY)
    }

    /// The edits of the attack on `row` with the largest gain that the solver finds within `size`.
    fn best_edits<F: Float>(&self, row: Row<'_>, size: f64) -> Vec<Edit<f64>> {
        let items = self.items(row, size);
        self.attacker().edits_from_plan::<F>(size, |planned_size| {
            let changes = items.iter().zip(self.knapsack_solver().best_sizes(&items, planned_size));
            changes.flat_map(|(item, spent)| PlannedChange::from_item(item, spent)).collect()
        })
    }

    /// The knapsack items of `row`. For a sparse row, the result omits unstored columns that the
    /// best attack of this `size` would not use.
    fn items(&self, row: Row<'_>, size: f64) -> Vec<Item> {
        if row.columns.is_some() {
            return Shortlist::new(self, self.ranking_cache(), row).for_attack(size);
        }
        // For each one-hot group, the column that is 1, if there is one.
        let mut levels = vec![None; self.attacker().groups.len()];
        self.attacker()
            .active_levels(row)
            .into_iter()
            .for_each(|(group, column)| levels[group] = Some(column));
        let columns =
            self.columns().filter_map(|column| self.column_item(column, row.values[column]));
        let switches = levels
            .into_iter()
            .enumerate()
            .filter_map(|(group, from)| self.switch_item(group, from));
        columns.chain(switches).collect()
    }
}
