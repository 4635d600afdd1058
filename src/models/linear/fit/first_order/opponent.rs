//! The attacker that one class faces, and what it takes at given weights.

use super::ball::Ball;
use super::edits::{Attack, Corrections, Costs, EditPenalty, Tally};
use crate::data::{NEGATIVE, POSITIVE, Rows};
use crate::norm::{Lp, as_lp};
use crate::threat::Attacker;

pub(crate) enum Opponent<'a> {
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
    /// `None` unless the attacker makes edits, or moves within an ℓ2 ball.
    pub fn of_both_classes(attacker: &'a Attacker, rows: &dyn Rows, eps: f64) -> Option<[Self; 2]> {
        let classes = [NEGATIVE, POSITIVE];
        if attacker.additive_power(eps).is_some() {
            let longest_row = rows.longest_row();
            return Some(classes.map(|class| {
                Costs::new(attacker, class, eps, longest_row).map_or(Self::Nobody, Self::Edits)
            }));
        }
        let in_a_ball = |class: usize| match eps * attacker.budget(class) {
            0.0 => Self::Nobody,
            size => Self::Ball(Ball { attacker: attacker.relaxed(eps), class, size }),
        };
        (as_lp(&*attacker.norm) == Some(Lp::TWO)).then(|| classes.map(in_a_ball))
    }

    /// `sharpness` divides whatever smooths the penalty.
    pub(super) fn penalty<'p>(&'p self, weights: &'p [f64], sharpness: f64) -> Penalty<'p> {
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
