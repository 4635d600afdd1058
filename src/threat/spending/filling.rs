//! The best use of an ℓp budget when each column has only so much room: water filling.
//!
//! Moving column `j` by `zⱼ ≤ roomⱼ` gains `gainⱼ·zⱼ`. As the budget grows, the columns reach the
//! ends of their ranges in a fixed order. So at the optimum some prefix of that order is full, and
//! the rest share what is left as if they had no ranges.

use crate::norm::{Lp, Norm};
use crate::numeric::vector::{dot, power, zip};

/// A column that the attacker would like to move. Lengths are in units of the norm.
pub(super) struct Opening {
    pub column: usize,
    /// Positive.
    pub gain: f64,
    pub room: f64,
}

/// The openings with room, in the order in which they fill.
pub(super) struct Filling {
    lp: Lp,
    pub columns: Vec<usize>,
    gains: Vec<f64>,
    rooms: Vec<f64>,
}

impl Filling {
    pub fn new(lp: Lp, openings: impl Iterator<Item = Opening>) -> Self {
        let q = lp.conjugate().p();
        // An unlimited move is proportional to gain^(q − 1), so a column fills at
        // room / gain^(q − 1).
        let rank = |&Opening { gain, room, .. }: &Opening| match q {
            1.0 => room,
            f64::INFINITY => -gain,
            _ => room.ln() / q - (q - 1.0) / q * gain.ln(),
        };
        let mut ranked: Vec<_> = openings
            .filter(|opening| opening.room > 0.0)
            .map(|opening| (rank(&opening), opening))
            .collect();
        ranked.sort_unstable_by(|(a, _), (b, _)| a.total_cmp(b));
        let (columns, gains, rooms) = ranked
            .into_iter()
            .map(|(_, Opening { column, gain, room })| (column, gain, room))
            .collect();
        Self { lp, columns, gains, rooms }
    }

    /// How many columns are full, given the size of the others' move for each such count.
    fn count_full(&self, size_of_rest: impl Fn(usize, f64) -> f64) -> usize {
        let overflows = |&full: &usize| {
            let dual = self.lp.dual(&self.gains[full..]);
            size_of_rest(full, dual) * power(self.gains[full] / dual, self.lp.conjugate().p() - 1.0)
                > self.rooms[full]
        };
        (0..self.gains.len()).collect::<Vec<_>>().partition_point(overflows)
    }

    /// Each column's move in the most gainful attack of `allowed_size`.
    pub fn best_moves(&self, allowed_size: f64) -> Vec<f64> {
        let p = self.lp.p();
        let left = |full: usize| match self.lp.norm(&self.rooms[..full]) / allowed_size {
            used if p.is_infinite() && used <= 1.0 => allowed_size,
            used if used < 1.0 => allowed_size * (1.0 - used.powf(p)).powf(p.recip()),
            _ => 0.0,
        };
        let full = self.count_full(|full, _| left(full));
        let size = left(full);
        let direction = self.lp.worst_direction(&self.gains[full..]);
        let rest = zip(&direction, &self.rooms[full..], |share, room| room.min(size * share));
        [&self.rooms[..full], &rest].concat()
    }

    /// A lower bound, tight but for rounding, on the size of any attack that gains `clean_margin`.
    ///
    /// For any `0 ≤ α ≤ gain`, an attack of size `r` gains at most `r‖α‖* + (gain − α)·room`. The
    /// search only picks `α`, so its rounding errors cannot make the bound false.
    pub fn least_size(&self, clean_margin: f64) -> f64 {
        let count = self.gains.len();
        let slack = 1.0 + self.lp.rounding_bound(count);
        let underflow = f64::from_bits(count as u64);
        if dot(&self.gains, &self.rooms) * slack + underflow < clean_margin {
            return f64::INFINITY;
        }
        let size_of_rest =
            |full: usize, dual: f64| (clean_margin - dot(&self.gains[..full], &self.rooms)) / dual;
        let full = self.count_full(size_of_rest).min(count.saturating_sub(1));
        let dual = self.lp.dual(&self.gains[full..]);
        let size = size_of_rest(full, dual);

        let mut alpha = self.gains.clone();
        for (alpha, room) in alpha.iter_mut().zip(&self.rooms[..full]) {
            let share = if self.lp.p().is_infinite() {
                0.0
            } else {
                power((room / size).abs(), self.lp.p() - 1.0)
            };
            *alpha = alpha.min(dual * share);
        }
        let conceded =
            dot(&zip(&self.gains[..full], &alpha, |gain, alpha| gain - alpha), &self.rooms);
        let remainder = (clean_margin - (conceded * slack + underflow)).next_down();
        (remainder / (self.lp.dual(&alpha) * slack).next_up()).next_down().max(0.0)
    }
}
