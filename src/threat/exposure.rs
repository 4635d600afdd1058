//! Certificates and attacks for a margin that is a sum over the columns.

use std::convert::Infallible;
use std::sync::OnceLock;

use super::edits::{Change, Edit};
use super::item::Item;
use super::offers::Offers;
use super::ranking::{Ranking, Shortlist};
use crate::data::Row;
use crate::numeric::bisection::least_from;
use crate::numeric::float::Float;

/// The least attack that takes a margin, and the best of a given size, from a model's offers.
pub(crate) trait Exposure: Offers {
    /// Where the model keeps this class's ranking.
    fn ranking_slot(&self) -> &OnceLock<Ranking>;

    /// A lower bound on the size of any attack that takes a positive `margin` from `row`.
    fn least_size(&self, row: Row<'_>, margin: f64) -> f64 {
        match row.columns {
            Some(_) => Shortlist::new(self, self.ranking_slot(), row).least_size(margin),
            None => self.knapsack().least_size(&self.items(row, f64::INFINITY), margin),
        }
    }

    /// An upper bound on the margin that any attack of at most `size` takes from `row`.
    ///
    /// It is the least margin that [`least_size`](Self::least_size) puts out of reach, so it is as
    /// safe and as tight as a certificate. The best attack that is found tells where to look.
    fn greatest_gain(&self, row: Row<'_>, size: f64) -> f64 {
        let items = self.items(row, size);
        if size == 0.0 || items.is_empty() {
            return 0.0;
        }
        // A sparse row's list lacks moves that a bound has to allow for.
        if row.columns.is_none()
            && let Some(bound) = self.knapsack().greatest_gain(&items, size)
        {
            return bound;
        }
        let moves = items.iter().zip(self.knapsack().best_moves(&items, size));
        let found: f64 = moves.map(|(item, size)| item.offer.within(size).gain).sum();
        let is_out_of_reach = |gain| Ok::<_, Infallible>(self.least_size(row, gain) > size);
        let Ok(bound) = least_from(found.clamp(f64::MIN_POSITIVE, f64::MAX), is_out_of_reach);
        bound.unwrap_or(f64::INFINITY)
    }

    /// The most gainful attack on `row` of at most `size`, as far as it can be found.
    fn best_edits<F: Float>(&self, row: Row<'_>, size: f64) -> Vec<Edit<f64>> {
        let items = self.items(row, size);
        self.attacker().edits::<F>(size, |size| {
            let moves = items.iter().zip(self.knapsack().best_moves(&items, size));
            moves.flat_map(|(item, size)| Change::of(item, size)).collect()
        })
    }

    /// The items of `row`, but for unstored ones that the best attack of `size` has no use for.
    fn items(&self, row: Row<'_>, size: f64) -> Vec<Item> {
        if row.columns.is_some() {
            return Shortlist::new(self, self.ranking_slot(), row).for_attack(size);
        }
        let mut levels = vec![None; self.attacker().groups.len()];
        self.attacker()
            .levels(row)
            .into_iter()
            .for_each(|(group, column)| levels[group] = Some(column));
        let columns =
            self.columns().filter_map(|column| self.column_item(column, row.values[column]));
        let switches =
            levels.into_iter().enumerate().filter_map(|(group, from)| self.switch(group, from));
        columns.chain(switches).collect()
    }
}
