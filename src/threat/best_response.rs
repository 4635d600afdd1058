//! The attacker's best response to a linear score: certified radii and worst-case attacks.
//!
//! The *margin* of a row is its score, signed so that it is positive if it favours the row's class.
//! The *size* of an attack is its norm, after dividing each column by its scale. A column's
//! *efficiency* is the margin reduction per unit of size spent on it: its weight times its scale,
//! up to sign.
//!
//! Without ranges or integer columns, an attack of size `r` reduces the margin by at most `r` times
//! the dual norm of the efficiencies (Hölder's inequality). With ranges or integer columns, the
//! worst case depends on the row, and is found by solving a knapsack problem with one *item* per
//! column or one-hot group. Every rounding is in the direction that keeps certificates sound.

use std::sync::OnceLock;

use super::attacker::{AttackSet, Attacker};
use super::edits::{Edit, PlannedChange};
use super::item::{ItemOptions, Level};
use super::item_source::ItemSource;
use super::knapsack::KnapsackSolver;
use super::ranking::ItemRanking;
use super::separable_margin::SeparableMargin;
use crate::data::{NEGATIVE, POSITIVE, Row, class_sign};
use crate::error::{Result, check};
use crate::norm::{as_lp, check_contract_at, checked_direction};
use crate::numeric::directed::{product, quotient};
use crate::numeric::float::Float;

/// The gain of a one-hot switch is rounded up by `SWITCH_SLACK·(|w_from| + |w_to|)`, because each
/// weight may be a rounded difference of two classes' weights.
const SWITCH_SLACK: f64 = 4.0 * f64::EPSILON;

/// The weights of a linear score.
pub(crate) trait Weights: Copy {
    fn weight(self, column: usize) -> f64;

    /// The columns whose weight is not zero, in increasing order.
    fn nonzero_columns(self) -> impl Iterator<Item = usize> + Clone;
}

impl Weights for &[f64] {
    #[inline]
    fn weight(self, column: usize) -> f64 {
        self[column]
    }

    fn nonzero_columns(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len()).filter(|&column| self[column] != 0.0)
    }
}

/// The parts of a best response that depend only on the weights, the attacker and the class, and
/// not on the row. A model computes them once.
#[derive(Clone, Debug)]
pub(crate) struct BestResponseCache {
    class: usize,
    /// An upper bound on the margin reduction by an attack of size 1: the dual norm of the columns'
    /// efficiencies, rounded up.
    dual: f64,
    /// The size of a change by 1, if it is the same for all integer and one-hot columns in use.
    common_increment: Option<f64>,
    /// For each one-hot group, the reachable level that minimises the margin. A level is the index
    /// of the column that is 1, or `None` if all are 0.
    best_levels: Vec<Level>,
    /// The knapsack items of the all-zeros row, best first. Only sparse rows need it.
    ranking: OnceLock<ItemRanking>,
    /// The worst-case attack of size 1, as `(column, signed size)` pairs. It is used only without
    /// ranges or integer columns, when it is the same for every row.
    direction: OnceLock<Result<Vec<(usize, f64)>>>,
}

/// Computes certified radii and worst-case attacks for the rows of one class under a linear score.
#[derive(Clone, Copy)]
pub(crate) struct BestResponse<'a, W> {
    attacker: &'a Attacker,
    weights: W,
    cache: &'a BestResponseCache,
}

/// A lower bound on the smallest ε at which an attack reduces `clean_margin` to 0, which is
/// `clean_margin / (dual · budget)`. `dual` bounds the margin reduction by an attack of size 1, and
/// the attack's size may be up to `budget·ε`.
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

impl BestResponseCache {
    /// The caches for the negative class and the positive class, in that order.
    pub fn for_both_classes(attacker: &Attacker, weights: &[f64]) -> Result<[Self; 2]> {
        Ok([Self::new(attacker, weights, NEGATIVE)?, Self::new(attacker, weights, POSITIVE)?])
    }

    pub fn new(attacker: &Attacker, weights: impl Weights, class: usize) -> Result<Self> {
        let mut cache = Self {
            class,
            dual: 0.0,
            common_increment: None,
            best_levels: attacker.best_levels(|column| -class_sign(class) * weights.weight(column)),
            ranking: OnceLock::new(),
            direction: OnceLock::new(),
        };
        let response = cache.response(attacker, weights);
        let common_increment = attacker
            .has_integer_columns
            .then(|| attacker.common_increment(response.columns()))
            .flatten();
        let efficiencies = attacker.norm_argument(response.efficiencies());
        check::no_overflow("a weight times its column's scale", &efficiencies)?;
        if efficiencies.iter().any(|&efficiency| efficiency != 0.0) {
            // Check that a user-defined norm's methods agree with each other on `efficiencies`.
            check_contract_at(&*attacker.norm, &efficiencies)?;
            let dual = attacker.norm.dual(&efficiencies);
            check::that(dual >= 0.0, "the dual norm of the weights", "at least 0", dual)?;
            // Round up for the norm's own error, then once each for the sum and the product here.
            cache.dual = (dual * (1.0 + attacker.norm.rounding_bound(efficiencies.len())))
                .next_up()
                .next_up();
        }
        Ok(Self { common_increment, ..cache })
    }

    /// An upper bound on the margin reduction by an attack of size 1.
    pub fn dual(&self) -> f64 {
        self.dual
    }

    /// The best response that uses this cache. `attacker` and `weights` must be those that the
    /// cache was built from.
    pub fn response<'a, W>(&'a self, attacker: &'a Attacker, weights: W) -> BestResponse<'a, W> {
        BestResponse { attacker, weights, cache: self }
    }
}

impl<W: Weights> BestResponse<'_, W> {
    /// Whether no allowed change reduces the margin of any row of this class.
    #[inline]
    pub fn cannot_reduce_margin(&self) -> bool {
        self.cache.dual == 0.0 || self.budget() == 0.0
    }

    /// A lower bound on the smallest ε at which an attack reduces a row's `clean_margin` to 0.
    /// `row` is called only if the bound depends on the row's values.
    #[inline]
    pub fn radius<'r>(&self, clean_margin: f64, row: impl FnOnce() -> Row<'r>) -> f64 {
        self.radius_up_to(f64::INFINITY, clean_margin, row)
    }

    /// Like [`Self::radius`], but does not tighten a bound that is already at least `enough`.
    #[inline]
    pub fn radius_up_to<'r>(
        &self,
        enough: f64,
        clean_margin: f64,
        row: impl FnOnce() -> Row<'r>,
    ) -> f64 {
        let radius = radius_without_ranges(clean_margin, self.cache.dual, self.budget());
        match self.attacker.set {
            AttackSet::RowDependent(_) => {
                self.tighten_with_ranges(radius, enough, clean_margin, row)
            }
            AttackSet::Ball | AttackSet::Restricted(_) => radius,
        }
    }

    /// Tightens `radius` by solving the row's knapsack problem. It is not inlined, so that
    /// attackers without ranges do not pay for the hard-to-predict `if` below.
    #[inline(never)]
    fn tighten_with_ranges<'r>(
        &self,
        radius: f64,
        enough: f64,
        clean_margin: f64,
        row: impl FnOnce() -> Row<'r>,
    ) -> f64 {
        if clean_margin > 0.0 && radius < enough {
            let size = self.min_attack_size(row(), clean_margin);
            radius.max(self.attacker.eps_for_size(self.cache.class, size))
        } else {
            radius
        }
    }

    /// An upper bound on the reduction of the margin of `row` by an attack of at most `size`.
    pub fn max_margin_reduction(&self, row: Row<'_>, size: f64) -> f64 {
        let without_ranges = product(size, self.cache.dual).up();
        match self.attacker.set {
            AttackSet::RowDependent(_) => without_ranges.min(self.max_gain(row, size)),
            AttackSet::Ball | AttackSet::Restricted(_) => without_ranges,
        }
    }

    /// The edits of the worst-case attack on `row` within `eps`.
    pub fn attack<F: Float>(&self, row: Row<'_>, eps: f64) -> Result<Vec<Edit<f64>>> {
        let size = self.attacker.allowed_size(self.cache.class, eps);
        if let AttackSet::RowDependent(_) = self.attacker.set {
            return Ok(self.best_edits::<F>(row, size));
        }
        let direction =
            self.cache.direction.get_or_init(|| self.direction()).as_ref().map_err(Clone::clone)?;
        Ok(self.attacker.edits_from_plan::<F>(size, |planned_size| {
            let mut values = row.cursor();
            let shift = |&(column, component): &(usize, f64)| PlannedChange::Shift {
                column,
                value: values.advance_to(column),
                size: planned_size * component,
            };
            direction.iter().map(shift).collect()
        }))
    }

    /// The worst-case attack of size 1 if there are no ranges, as `(column, signed size)` pairs.
    fn direction(&self) -> Result<Vec<(usize, f64)>> {
        let components = checked_direction(
            &*self.attacker.norm,
            &self.attacker.norm_argument(self.efficiencies()),
        )?;
        // For a built-in ℓp norm there is one component per non-zero efficiency. For any other norm
        // there is one per column.
        let columns: Vec<usize> = match self.attacker.built_in_lp() {
            Some(_) => self.efficiencies().map(|(column, _)| column).collect(),
            None => (0..components.len()).collect(),
        };
        let may_change = |&(column, component): &(usize, f64)| {
            component != 0.0 && self.attacker.column(column).unit_change(component > 0.0) > 0.0
        };
        Ok(columns.into_iter().zip(components).filter(may_change).collect())
    }

    /// The multiple of ε that the attacker may spend on a row of this class.
    #[inline]
    fn budget(&self) -> f64 {
        self.attacker.budgets[self.cache.class]
    }

    /// The reduction of the margin when `column` increases by 1.
    #[inline]
    fn gain(&self, column: usize) -> f64 {
        -class_sign(self.cache.class) * self.weights.weight(column)
    }

    /// The reduction of the margin per unit of size spent on `column`, with its magnitude rounded
    /// up. The sign is the direction in which the column has to change.
    #[inline]
    fn efficiency(&self, column: usize) -> f64 {
        let gain = self.gain(column);
        product(gain, self.attacker.column(column).unit_change(gain > 0.0)).away_from_zero()
    }

    /// The non-zero efficiencies, as `(column, efficiency)` pairs. A one-hot group is listed under
    /// its first column, with the efficiency of its best switch from any level.
    fn efficiencies(&self) -> impl Iterator<Item = (usize, f64)> {
        let ungrouped =
            self.columns().filter(|&column| self.attacker.column(column).group().is_none());
        let groups = self.attacker.groups.iter().enumerate().filter_map(|(index, group)| {
            let levels = group.columns.iter().copied().map(Some).chain([None]);
            let switches = levels.filter_map(|from| self.switch_item(index, from));
            let efficiencies = switches.map(|item| match item.options {
                ItemOptions::Bounded { efficiency, .. } => efficiency,
                _ => 0.0,
            });
            Some((*group.columns.first()?, efficiencies.fold(0.0, f64::max)))
        });
        ungrouped
            .map(|column| (column, self.efficiency(column)))
            .chain(groups)
            .filter(|&(_, efficiency)| efficiency != 0.0)
    }
}

impl<W: Weights> ItemSource for BestResponse<'_, W> {
    fn attacker(&self) -> &Attacker {
        self.attacker
    }

    fn knapsack_solver(&self) -> KnapsackSolver {
        KnapsackSolver {
            lp: as_lp(&*self.attacker.norm).unwrap_or_default(),
            common_increment: self.cache.common_increment,
        }
    }

    fn columns(&self) -> impl Iterator<Item = usize> {
        self.weights.nonzero_columns()
    }

    #[inline]
    fn column_options(&self, column: usize, value: f64) -> Option<ItemOptions> {
        let constraints = self.attacker.column(column);
        let signed_efficiency = self.efficiency(column);
        let (efficiency, rising) = (signed_efficiency.abs(), signed_efficiency > 0.0);
        let distance = constraints.distance_to_bound(value, rising);
        (efficiency > 0.0 && distance > 0.0).then(|| match constraints.is_integer {
            true => ItemOptions::Bounded {
                efficiency,
                increment: constraints.increment(),
                count: distance,
                rising,
            },
            false => ItemOptions::Fractional {
                efficiency,
                max_size: quotient(distance, constraints.scale).up(),
                rising,
            },
        })
    }

    fn best_level(&self, group: usize) -> Level {
        self.cache.best_levels[group]
    }

    fn switch_gain(&self, from: Level, to: Level) -> f64 {
        let [before, after] = [from, to].map(|level| level.map_or(0.0, |column| self.gain(column)));
        after - before + SWITCH_SLACK * before.abs() + SWITCH_SLACK * after.abs()
    }
}

impl<W: Weights> SeparableMargin for BestResponse<'_, W> {
    fn ranking_cache(&self) -> &OnceLock<ItemRanking> {
        &self.cache.ranking
    }
}
