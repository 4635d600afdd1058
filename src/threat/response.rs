//! The attacker's best response to given weights. Every rounding here favours the safe side.

use super::attacker::Attacker;
use super::filling::Filling;
use crate::data::{Row, class_sign};
use crate::error::{Result, check};
use crate::norm::{Lp, checked_direction};
use crate::numeric::float::Float;
use crate::numeric::vector::sign;

/// The worst that an attacker can do to rows of one class.
pub(crate) struct Response<'a> {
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

impl<'a> Response<'a> {
    /// The responses for the negative class and for the positive class.
    pub fn of_both_classes(attacker: &'a Attacker, weights: &[f64]) -> Result<[Self; 2]> {
        Ok([Self::new(attacker, weights, false)?, Self::new(attacker, weights, true)?])
    }

    fn new(attacker: &'a Attacker, weights: &[f64], positive: bool) -> Result<Self> {
        let gain = |(column, &weight): (usize, &f64)| {
            let gain = -class_sign(positive) * weight;
            match attacker.column(column).pace(gain > 0.0) {
                pace if pace == 0.0 || gain == 0.0 => 0.0,
                1.0 => gain,
                pace => outward(gain * pace),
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
        let useful =
            (0..gains.len()).filter(|&column| attacker.limited && gains[column] != 0.0).collect();
        Ok(Self { attacker, budget: attacker.budgets[usize::from(positive)], gains, useful, dual })
    }

    /// The margin that a row loses at radius `eps`, if there are no ranges.
    pub fn reach(&self, eps: f64) -> f64 {
        eps * self.budget * self.dual
    }

    /// The columns that each row's certificate must visit.
    pub fn columns_visited(&self) -> usize {
        self.useful.len()
    }

    /// The ℓp norm, if ranges make the answer depend on the row.
    fn limited_norm(&self) -> Option<Lp> {
        self.attacker.lp.filter(|_| self.attacker.limited)
    }

    fn filling(&self, lp: Lp, row: Row<'_>) -> Filling {
        let mut stored = row.entries().peekable();
        let describe = |&column: &usize| {
            while stored.next_if(|entry| entry.0 < column).is_some() {}
            let value = stored.next_if(|entry| entry.0 == column).map_or(0.0, |entry| entry.1);
            let (freedom, gain) = (self.attacker.column(column), self.gains[column]);
            let room = freedom.room(value, gain > 0.0);
            (
                column,
                gain.abs(),
                if room > 0.0 { (room.next_up() / freedom.scale).next_up() } else { 0.0 },
            )
        };
        Filling::new(lp, self.useful.iter().map(describe))
    }

    /// A lower bound on the least ε at which an attack takes `margin` off a row's score. The row's
    /// values are read only if there are ranges.
    #[inline]
    pub fn radius<'r>(&self, margin: f64, row: impl FnOnce() -> Row<'r>) -> f64 {
        if margin <= 0.0 {
            return 0.0;
        }
        if self.dual == 0.0 || self.budget == 0.0 {
            return f64::INFINITY;
        }
        let mut size = (margin / self.dual).next_down();
        if let Some(lp) = self.limited_norm() {
            size = size.max(self.filling(lp, row()).least_size(margin));
        }
        if self.budget != 1.0 && size.is_finite() {
            size = (size / self.budget).next_down();
        }
        size.max(0.0)
    }

    /// The move that does most harm to a row without ranges, at size 1, before the columns' scales.
    pub fn direction(&self) -> Result<Vec<f64>> {
        checked_direction(&*self.attacker.norm, &self.gains)
    }

    /// The worst point within `eps` of `row`, given this response's [`direction`](Self::direction).
    pub fn attack<F: Float>(&self, row: &[f64], direction: &[f64], eps: f64) -> Vec<F> {
        let budget = (eps * self.budget).next_down().max(0.0);
        let mut moves: Vec<f64> = direction.iter().map(|share| budget * share).collect();
        if let Some(lp) = self.limited_norm() {
            let filling = self.filling(lp, Row { columns: None, values: row });
            moves.fill(0.0);
            for (&column, size) in filling.columns.iter().zip(filling.best_moves(budget)) {
                moves[column] = size * sign(self.gains[column]);
            }
        }
        // Rounding may leave the stored point just outside the ball: measure it, and draw in until
        // it fits.
        let rounding_error = self.attacker.norm.rounding_bound(row.len()).max(f64::EPSILON);
        let mut retreat = 2.0 * rounding_error;
        while retreat < 1.0 {
            let point: Vec<F> = (0..row.len())
                .map(|column| self.displace(column, row[column], moves[column] * (1.0 - retreat)))
                .collect();
            if (self.size_of_change(row, &point) * (1.0 + rounding_error)).next_up() <= budget {
                return point;
            }
            retreat *= 2.0;
        }
        row.iter().map(|&value| F::nearest(value)).collect()
    }

    /// `value` moved by `size` units of the norm, kept in range, and rounded back towards `value`.
    fn displace<F: Float>(&self, column: usize, value: f64, size: f64) -> F {
        let freedom = self.attacker.column(column);
        let change = size * freedom.scale;
        let mut target = value + change;
        if (target - value).abs() > change.abs() {
            target = if change > 0.0 { target.next_down() } else { target.next_up() };
        }
        let target = target.max(freedom.limits[0]).min(freedom.limits[1]);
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
