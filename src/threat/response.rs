//! The attacker's best response to given weights. Every rounding here favours the safe side.

use super::attacker::{AttackSet, Attacker};
use super::filling::{Filling, Opening};
use crate::data::{Row, class_sign};
use crate::error::{Result, check};
use crate::norm::{Lp, checked_direction};
use crate::numeric::float::Float;
use crate::numeric::vector::sign;

/// The worst that an attacker can do to rows of one class.
pub(crate) struct BestResponse<'a> {
    attacker: &'a Attacker,
    budget: f64,
    /// The margin lost for each unit of the norm spent on a column, rounded up. Its sign is the way
    /// in which the column has to move.
    gains: Vec<f64>,
    /// The columns whose gain is not zero, if there are ranges.
    useful: Vec<usize>,
    /// At least the dual norm of `gains`.
    dual: f64,
}

/// The next float away from zero, for a product or quotient whose true value is not zero.
fn outward(value: f64) -> f64 {
    value.abs().next_up().copysign(value)
}

/// A lower bound on the least ε that takes `clean_margin`, if an attack of size 1 takes `dual` at most.
#[inline]
pub(crate) fn radius_without_ranges(clean_margin: f64, dual: f64, budget: f64) -> f64 {
    if clean_margin <= 0.0 {
        0.0
    } else if dual == 0.0 || budget == 0.0 {
        f64::INFINITY
    } else {
        per_budget((clean_margin / dual).next_down(), budget)
    }
}

/// The ε that allows an attack of this size, rounded down.
#[inline]
fn per_budget(size: f64, budget: f64) -> f64 {
    if budget == 1.0 || size.is_infinite() { size } else { (size / budget).next_down() }.max(0.0)
}

impl<'a> BestResponse<'a> {
    /// The responses for the negative class and for the positive class.
    pub fn of_both_classes(attacker: &'a Attacker, weights: &[f64]) -> Result<[Self; 2]> {
        Ok([Self::new(attacker, weights, false)?, Self::new(attacker, weights, true)?])
    }

    pub fn new(attacker: &'a Attacker, weights: &[f64], positive: bool) -> Result<Self> {
        let gain = |(column, &weight): (usize, &f64)| {
            let gain = -class_sign(positive) * weight;
            match attacker.column(column).unit_move(gain > 0.0) {
                unit_move if unit_move == 0.0 || gain == 0.0 => 0.0,
                1.0 => gain,
                unit_move => outward(gain * unit_move),
            }
        };
        let gains: Vec<f64> = weights.iter().enumerate().map(gain).collect();
        check::no_overflow("a weight times its column's scale", &gains)?;
        let mut dual = 0.0;
        if gains.iter().any(|&gain| gain != 0.0) {
            dual = attacker.norm.dual(&gains);
            check::that(dual >= 0.0, "the dual norm of the weights", "at least 0", dual)?;
            dual = (dual * (1.0 + attacker.norm.rounding_bound(gains.len()))).next_up().next_up();
        }
        let useful = match attacker.set {
            AttackSet::Ranged(_) => {
                (0..gains.len()).filter(|&column| gains[column] != 0.0).collect()
            }
            AttackSet::Ball | AttackSet::Restricted(_) => Vec::new(),
        };
        Ok(Self { attacker, budget: attacker.budgets[usize::from(positive)], gains, useful, dual })
    }

    /// At least the margin that an attack of size 1 can take.
    pub fn dual(&self) -> f64 {
        self.dual
    }

    /// The margin that a row loses at radius `eps`, if there are no ranges.
    pub fn margin_penalty(&self, eps: f64) -> f64 {
        eps * self.budget * self.dual
    }

    /// Whether no allowed change lowers any margin.
    #[inline]
    pub fn is_powerless(&self) -> bool {
        self.dual == 0.0 || self.budget == 0.0
    }

    /// The columns that each row's certificate must visit.
    pub fn columns_visited(&self) -> usize {
        self.useful.len()
    }

    fn filling(&self, lp: Lp, row: Row<'_>) -> Filling {
        let mut values = row.cursor();
        let opening = |&column: &usize| {
            let rules = self.attacker.column(column);
            let gain = self.gains[column];
            let room = rules.room(values.advance_to(column), gain > 0.0);
            let room = if room > 0.0 { (room.next_up() / rules.scale).next_up() } else { 0.0 };
            Opening { column, gain: gain.abs(), room }
        };
        Filling::new(lp, self.useful.iter().map(opening))
    }

    /// A lower bound on the least ε at which an attack takes `clean_margin` off a row's score. The
    /// row's values are read only if there are ranges.
    #[inline]
    pub fn radius<'r>(&self, clean_margin: f64, row: impl FnOnce() -> Row<'r>) -> f64 {
        let radius = radius_without_ranges(clean_margin, self.dual, self.budget);
        match self.attacker.set {
            AttackSet::Ranged(lp) if clean_margin > 0.0 && radius.is_finite() => radius
                .max(per_budget(self.filling(lp, row()).least_size(clean_margin), self.budget)),
            _ => radius,
        }
    }

    /// The move that does most harm to a row without ranges, at size 1, before the columns' scales.
    pub fn direction(&self) -> Result<Vec<f64>> {
        checked_direction(&*self.attacker.norm, &self.gains)
    }

    /// The worst point within `eps` of `row`, given this response's [`direction`](Self::direction).
    pub fn attack<F: Float>(&self, row: &[f64], direction: &[f64], eps: f64) -> Vec<F> {
        let allowed_size = (eps * self.budget).next_down().max(0.0);
        let mut moves: Vec<f64> = direction.iter().map(|share| allowed_size * share).collect();
        if let AttackSet::Ranged(lp) = self.attacker.set {
            let filling = self.filling(lp, Row { columns: None, values: row });
            moves.fill(0.0);
            for (&column, size) in filling.columns.iter().zip(filling.best_moves(allowed_size)) {
                moves[column] = size * sign(self.gains[column]);
            }
        }
        // Rounding may leave the stored point just outside the ball: measure it, and draw in until
        // it fits.
        let rounding_error = self.attacker.norm.rounding_bound(row.len()).max(f64::EPSILON);
        let mut shrinkage = 2.0 * rounding_error;
        while shrinkage < 1.0 {
            let point: Vec<F> = (0..row.len())
                .map(|column| self.displace(column, row[column], moves[column] * (1.0 - shrinkage)))
                .collect();
            if (self.size_of_change(row, &point) * (1.0 + rounding_error)).next_up() <= allowed_size
            {
                return point;
            }
            shrinkage *= 2.0;
        }
        row.iter().map(|&value| F::nearest(value)).collect()
    }

    /// `value` moved by `size` units of the norm, kept in range, and rounded back towards `value`.
    fn displace<F: Float>(&self, column: usize, value: f64, size: f64) -> F {
        let rules = self.attacker.column(column);
        let change = size * rules.scale;
        let mut target = value + change;
        if (target - value).abs() > change.abs() {
            target = if change > 0.0 { target.next_down() } else { target.next_up() };
        }
        let target = target.max(rules.low).min(rules.high);
        if change > 0.0 { F::at_most(target) } else { F::at_least(target) }
    }

    /// The norm of the change from `row` to `point`, with each column's part rounded up.
    fn size_of_change<F: Float>(&self, row: &[f64], point: &[F]) -> f64 {
        let part = |column: usize| match point[column].widen() - row[column] {
            0.0 => 0.0,
            change => outward(change / self.attacker.column(column).scale) * (1.0 + f64::EPSILON),
        };
        let parts: Vec<f64> = (0..row.len()).map(part).collect();
        if parts.iter().all(|part| part.is_finite()) {
            self.attacker.norm.norm(&parts)
        } else {
            f64::INFINITY
        }
    }
}
