//! The attacker's best response to given weights. Every rounding here favours the safe side.

use std::sync::OnceLock;

use super::attacker::{AttackSet, Attacker};
use super::edits::{Change, Edit};
use super::exposure::Exposure;
use super::item::{Level, Offer};
use super::knapsack::Knapsack;
use super::offers::Offers;
use super::ranking::Ranking;
use crate::data::{NEGATIVE, POSITIVE, Row, class_sign};
use crate::error::{Result, check};
use crate::norm::{as_lp, check_contract_at, checked_direction};
use crate::numeric::directed::{product, quotient};
use crate::numeric::float::Float;

/// Weights may be rounded differences of two classes' weights, so a switch is credited with this
/// share of both of its own.
const SWITCH_SLACK: f64 = 4.0 * f64::EPSILON;

/// The weights of a linear score.
pub(crate) trait Weights: Copy {
    fn of(self, column: usize) -> f64;

    /// The columns whose weight is not zero, in rising order.
    fn in_use(self) -> impl Iterator<Item = usize> + Clone;
}

impl Weights for &[f64] {
    #[inline]
    fn of(self, column: usize) -> f64 {
        self[column]
    }

    fn in_use(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len()).filter(|&column| self[column] != 0.0)
    }
}

/// What depends only on the weights, the attacker and the class. A model works it out once.
#[derive(Clone, Debug)]
pub(crate) struct Preparation {
    class: usize,
    /// At least the margin that an attack of size 1 can take.
    dual: f64,
    common_increment: Option<f64>,
    best_levels: Vec<Level>,
    ranking: OnceLock<Ranking>,
    /// The columns and shares of the worst move of size 1, if it is the same for every row.
    direction: OnceLock<Result<Vec<(usize, f64)>>>,
}

/// The worst that an attacker can do to rows of one class.
#[derive(Clone, Copy)]
pub(crate) struct BestResponse<'a, W> {
    attacker: &'a Attacker,
    weights: W,
    prepared: &'a Preparation,
}

/// A lower bound on the least ε that takes `clean_margin`, if an attack of size 1 takes `dual` at
/// most.
#[inline]
pub(crate) fn radius_without_ranges(clean_margin: f64, dual: f64, budget: f64) -> f64 {
    if clean_margin <= 0.0 {
        0.0
    } else if dual == 0.0 || budget == 0.0 {
        f64::INFINITY
    } else {
        quotient((clean_margin / dual).next_down(), budget).down().max(0.0)
    }
}

impl Preparation {
    /// For the negative class and for the positive class.
    pub fn of_both_classes(attacker: &Attacker, weights: &[f64]) -> Result<[Self; 2]> {
        Ok([Self::new(attacker, weights, NEGATIVE)?, Self::new(attacker, weights, POSITIVE)?])
    }

    pub fn new(attacker: &Attacker, weights: impl Weights, class: usize) -> Result<Self> {
        let mut prepared = Self {
            class,
            dual: 0.0,
            common_increment: None,
            best_levels: attacker.best_levels(|column| -class_sign(class) * weights.of(column)),
            ranking: OnceLock::new(),
            direction: OnceLock::new(),
        };
        let response = prepared.response(attacker, weights);
        let common_increment = attacker
            .has_whole_moves
            .then(|| attacker.common_increment(response.columns()))
            .flatten();
        let rates = attacker.vector(response.rates());
        check::no_overflow("a weight times its column's scale", &rates)?;
        if rates.iter().any(|&rate| rate != 0.0) {
            check_contract_at(&*attacker.norm, &rates)?;
            let dual = attacker.norm.dual(&rates);
            check::that(dual >= 0.0, "the dual norm of the weights", "at least 0", dual)?;
            prepared.dual =
                (dual * (1.0 + attacker.norm.rounding_bound(rates.len()))).next_up().next_up();
        }
        Ok(Self { common_increment, ..prepared })
    }

    /// At least the margin that an attack of size 1 can take.
    pub fn dual(&self) -> f64 {
        self.dual
    }

    /// `attacker` and `weights` are those for which it was made.
    pub fn response<'a, W>(&'a self, attacker: &'a Attacker, weights: W) -> BestResponse<'a, W> {
        BestResponse { attacker, weights, prepared: self }
    }
}

impl<W: Weights> BestResponse<'_, W> {
    /// Whether no allowed change lowers any margin.
    #[inline]
    pub fn is_powerless(&self) -> bool {
        self.prepared.dual == 0.0 || self.budget() == 0.0
    }

    /// A lower bound on the least ε at which an attack takes `clean_margin` off a row's score. Its
    /// values are read only if they matter.
    #[inline]
    pub fn radius<'r>(&self, clean_margin: f64, row: impl FnOnce() -> Row<'r>) -> f64 {
        self.radius_up_to(f64::INFINITY, clean_margin, row)
    }

    /// The same, but a bound that is already `enough` is not improved.
    #[inline]
    pub fn radius_up_to<'r>(
        &self,
        enough: f64,
        clean_margin: f64,
        row: impl FnOnce() -> Row<'r>,
    ) -> f64 {
        let radius = radius_without_ranges(clean_margin, self.prepared.dual, self.budget());
        match self.attacker.set {
            AttackSet::Ranged(_) => self.raise_by_ranges(radius, enough, clean_margin, row),
            AttackSet::Ball | AttackSet::Restricted(_) => radius,
        }
    }

    /// Inlined, its unpredictable test would be made for every kind of attacker.
    #[inline(never)]
    fn raise_by_ranges<'r>(
        &self,
        radius: f64,
        enough: f64,
        clean_margin: f64,
        row: impl FnOnce() -> Row<'r>,
    ) -> f64 {
        if clean_margin > 0.0 && radius < enough {
            let size = self.least_size(row(), clean_margin);
            radius.max(self.attacker.radius_of(self.prepared.class, size))
        } else {
            radius
        }
    }

    /// An upper bound on the margin that an attack of at most `size` takes from `row`.
    pub fn greatest_loss(&self, row: Row<'_>, size: f64) -> f64 {
        let without_ranges = product(size, self.prepared.dual).up();
        match self.attacker.set {
            AttackSet::Ranged(_) => without_ranges.min(self.greatest_gain(row, size)),
            AttackSet::Ball | AttackSet::Restricted(_) => without_ranges,
        }
    }

    /// The worst change to `row` within `eps`.
    pub fn attack<F: Float>(&self, row: Row<'_>, eps: f64) -> Result<Vec<Edit<f64>>> {
        let size = self.attacker.allowed_size(self.prepared.class, eps);
        if let AttackSet::Ranged(_) = self.attacker.set {
            return Ok(self.best_edits::<F>(row, size));
        }
        let direction = self
            .prepared
            .direction
            .get_or_init(|| self.direction())
            .as_ref()
            .map_err(Clone::clone)?;
        Ok(self.attacker.edits::<F>(size, |size| {
            let mut values = row.cursor();
            let shift = |&(column, share): &(usize, f64)| Change::Shift {
                column,
                value: values.advance_to(column),
                size: size * share,
            };
            direction.iter().map(shift).collect()
        }))
    }

    fn direction(&self) -> Result<Vec<(usize, f64)>> {
        let shares = checked_direction(&*self.attacker.norm, &self.attacker.vector(self.rates()))?;
        let columns: Vec<usize> = match self.attacker.built_in_lp() {
            Some(_) => self.rates().map(|(column, _)| column).collect(),
            None => (0..shares.len()).collect(),
        };
        let may_move = |&(column, share): &(usize, f64)| {
            share != 0.0 && self.attacker.column(column).unit_move(share > 0.0) > 0.0
        };
        Ok(columns.into_iter().zip(shares).filter(may_move).collect())
    }

    #[inline]
    fn budget(&self) -> f64 {
        self.attacker.budgets[self.prepared.class]
    }

    /// The margin lost as `column` rises by 1.
    #[inline]
    fn gain(&self, column: usize) -> f64 {
        -class_sign(self.prepared.class) * self.weights.of(column)
    }

    /// The margin lost for each unit of size that is spent on a column, rounded up. Its sign is the
    /// way in which the column has to move.
    #[inline]
    fn rate(&self, column: usize) -> f64 {
        let gain = self.gain(column);
        product(gain, self.attacker.column(column).unit_move(gain > 0.0)).away_from_zero()
    }

    /// Each rate that is not zero, with its column. A group has that of its best switch, in its
    /// first column.
    fn rates(&self) -> impl Iterator<Item = (usize, f64)> {
        let alone = self.columns().filter(|&column| self.attacker.column(column).group().is_none());
        let groups = self.attacker.groups.iter().enumerate().filter_map(|(place, group)| {
            let levels = group.columns.iter().copied().map(Some).chain([None]);
            let gains =
                levels.filter_map(|from| self.switch(place, from)).map(|item| match item.offer {
                    Offer::Bounded { rate, .. } => rate,
                    _ => 0.0,
                });
            Some((*group.columns.first()?, gains.fold(0.0, f64::max)))
        });
        alone
            .map(|column| (column, self.rate(column)))
            .chain(groups)
            .filter(|&(_, rate)| rate != 0.0)
    }
}

impl<W: Weights> Offers for BestResponse<'_, W> {
    fn attacker(&self) -> &Attacker {
        self.attacker
    }

    fn knapsack(&self) -> Knapsack {
        Knapsack {
            lp: as_lp(&*self.attacker.norm).unwrap_or_default(),
            common_increment: self.prepared.common_increment,
        }
    }

    fn columns(&self) -> impl Iterator<Item = usize> {
        self.weights.in_use()
    }

    #[inline]
    fn offer(&self, column: usize, value: f64) -> Option<Offer> {
        let rules = self.attacker.column(column);
        let signed_rate = self.rate(column);
        let (rate, rising) = (signed_rate.abs(), signed_rate > 0.0);
        let room = rules.room(value, rising);
        (rate > 0.0 && room > 0.0).then(|| match rules.is_whole {
            true => Offer::Bounded { rate, increment: rules.increment(), count: room, rising },
            false => Offer::Fractional { rate, room: quotient(room, rules.scale).up(), rising },
        })
    }

    fn best_level(&self, group: usize) -> Level {
        self.prepared.best_levels[group]
    }

    fn switch_gain(&self, from: Level, to: Level) -> f64 {
        let [before, after] = [from, to].map(|level| level.map_or(0.0, |column| self.gain(column)));
        after - before + SWITCH_SLACK * before.abs() + SWITCH_SLACK * after.abs()
    }
}

impl<W: Weights> Exposure for BestResponse<'_, W> {
    fn ranking_slot(&self) -> &OnceLock<Ranking> {
        &self.prepared.ranking
    }
}
