//! The attacker that one class faces, and what it takes at given weights.

use super::ball::Ball;
use super::edits::{Attack, Corrections, Costs, EditPenalty, Tally, additive_power};
use crate::data::{NEGATIVE, POSITIVE, Rows};
use crate::norm::{Lp, as_lp};
use crate::threat::Attacker;

/// A table is very wide if it has more columns than this, and than rows.
const MANY_COLUMNS: usize = 10_000;

pub(super) enum Opponent<'a> {
    Nobody,
    Edits(Costs<'a>),
    Ball(Ball),
}

pub(super) enum Penalty<'a> {
    Zero,
    Edits(EditPenalty<'a>),
    Ball { ball: &'a Ball, weights: &'a [f64], value: f64 },
}

impl<'a> Opponent<'a> {
    /// `None` if the problem is one for the search.
    pub fn of_both_classes(attacker: &'a Attacker, rows: &dyn Rows, eps: f64) -> Option<[Self; 2]> {
        let is_very_wide = rows.n_columns() > MANY_COLUMNS.max(rows.n_rows());

        let classes = [NEGATIVE, POSITIVE];
        if additive_power(attacker, eps).is_some() {
            let longest_row = rows.longest_row();
            let opponents = classes.map(|class| {
                Costs::new(attacker, class, eps, longest_row).map_or(Self::Nobody, Self::Edits)
            });
            let is_attacked = opponents.iter().any(|opponent| matches!(opponent, Self::Edits(_)));
            return (is_attacked || is_very_wide).then_some(opponents);
        }
        let in_a_ball = |class: usize| match eps * attacker.budget(class) {
            0.0 => Self::Nobody,
            size => Self::Ball(Ball { attacker: attacker.relaxed(eps), class, size }),
        };
        (is_very_wide && as_lp(&*attacker.norm) == Some(Lp::TWO)).then(|| classes.map(in_a_ball))
    }

    /// `sharpness` divides whatever smooths the penalty.
    pub fn penalty<'p>(&'p self, weights: &'p [f64], sharpness: f64) -> Penalty<'p> {
        match self {
            Self::Nobody => Penalty::Zero,
            Self::Edits(costs) => Penalty::Edits(EditPenalty::new(costs, weights, sharpness)),
            Self::Ball(ball) => {
                Penalty::Ball { ball, weights, value: ball.penalty(weights, sharpness) }
            }
        }
    }
}

impl Penalty<'_> {
    #[inline]
    pub fn attack(
        &self,
        rows: &dyn Rows,
        row: usize,
        buffer: &mut Vec<f64>,
        corrections: &mut Corrections,
    ) -> Attack {
        match self {
            Self::Zero => Attack::default(),
            Self::Edits(edits) => edits.attack(rows.row(row, buffer), corrections),
            Self::Ball { value, .. } => Attack::taking(*value),
        }
    }

    /// Counts a row whose loss has this `slope` in its penalty.
    #[inline]
    pub fn count(&self, slope: f64, attack: &Attack, corrections: &Corrections, tally: &mut Tally) {
        tally.slope += slope;
        if let Self::Edits(edits) = self {
            edits.count(slope, attack, corrections, tally);
        }
    }

    /// Adds the derivatives of the counted rows' losses by the weights.
    pub fn add_gradient(&self, tally: Tally, by_weight: &mut [f64]) {
        match self {
            Self::Zero => {}
            Self::Edits(edits) => edits.add_gradient(tally, by_weight),
            Self::Ball { ball, weights, value } => {
                ball.add_gradient(weights, *value, tally.slope, by_weight)
            }
        }
    }
}
