//! A common interface to the smoothed attackers used in L-BFGS training of a linear model.
//!
//! An attacker gives each row a *margin penalty*: the amount by which the attack reduces the row's
//! margin. The penalty is smoothed so that it is differentiable in the weights.

use super::ball::L2BallAttacker;
use super::edits::{EditCosts, EditPenalty, PenaltyGradientSums, RowAttack, RowCorrections};
use crate::data::{NEGATIVE, POSITIVE, Rows};
use crate::norm::{Lp, as_lp};
use crate::threat::Attacker;

/// The attacker of one class, independent of the weights.
pub(crate) enum SmoothedAttacker<'a> {
    NoAttack,
    /// A *budget of edits*: bounded changes to single columns whose costs add up, such as adding
    /// `k` words to a message.
    Edits(EditCosts<'a>),
    Ball(L2BallAttacker),
}

/// The margin penalty of one class at fixed weights.
pub(super) enum SmoothedPenalty<'a> {
    Zero,
    Edits(EditPenalty<'a>),
    /// `value` is the margin penalty, which is the same for every row.
    Ball {
        ball: &'a L2BallAttacker,
        weights: &'a [f64],
        value: f64,
    },
}

impl<'a> SmoothedAttacker<'a> {
    /// Returns the attacker of each class, or `None` if the threat model is neither a budget of
    /// edits nor an ℓ2 ball.
    pub fn for_both_classes(
        attacker: &'a Attacker,
        rows: &dyn Rows,
        eps: f64,
    ) -> Option<[Self; 2]> {
        let classes = [NEGATIVE, POSITIVE];
        if attacker.additive_cost_exponent(eps).is_some() {
            let max_row_entries = rows.longest_row();
            return Some(classes.map(|class| {
                EditCosts::new(attacker, class, eps, max_row_entries)
                    .map_or(Self::NoAttack, Self::Edits)
            }));
        }
        let ball_attacker = |class: usize| match eps * attacker.budget(class) {
            0.0 => Self::NoAttack,
            radius => Self::Ball(L2BallAttacker { attacker: attacker.relaxed(eps), class, radius }),
        };
        (as_lp(&*attacker.norm) == Some(Lp::TWO)).then(|| classes.map(ball_attacker))
    }

    /// Returns the margin penalty at `weights`. The widths over which its kinks are smoothed are
    /// divided by `sharpness`, so a larger value is closer to the exact attack.
    pub(super) fn penalty<'p>(&'p self, weights: &'p [f64], sharpness: f64) -> SmoothedPenalty<'p> {
        match self {
            Self::NoAttack => SmoothedPenalty::Zero,
            Self::Edits(costs) => {
                SmoothedPenalty::Edits(EditPenalty::new(costs, weights, sharpness))
            }
            Self::Ball(ball) => {
                SmoothedPenalty::Ball { ball, weights, value: ball.penalty(weights, sharpness) }
            }
        }
    }
}

impl SmoothedPenalty<'_> {
    /// Returns the attack on one row. `buffer` is scratch space for the row's values. Edits are
    /// precomputed for an all-zero row, so an edit attack also appends this row's differences from
    /// that row to `corrections`, for `accumulate` to read.
    #[inline]
    pub fn attack(
        &self,
        rows: &dyn Rows,
        row: usize,
        buffer: &mut Vec<f64>,
        corrections: &mut RowCorrections,
    ) -> RowAttack {
        match self {
            Self::Zero => RowAttack::default(),
            Self::Edits(edits) => edits.attack(rows.row(row, buffer), corrections),
            Self::Ball { value, .. } => RowAttack::with_penalty(*value),
        }
    }

    /// Adds one row to `sums`. `penalty_derivative` is the derivative of the row's weighted loss
    /// with respect to its margin penalty.
    #[inline]
    pub fn accumulate(
        &self,
        penalty_derivative: f64,
        attack: &RowAttack,
        corrections: &RowCorrections,
        sums: &mut PenaltyGradientSums,
    ) {
        sums.penalty_derivative += penalty_derivative;
        if let Self::Edits(edits) = self {
            edits.accumulate(penalty_derivative, attack, corrections, sums);
        }
    }

    /// Adds to `gradient` the part of the loss's gradient that comes through the margin penalties
    /// of the rows in `sums`.
    pub fn add_gradient(&self, sums: PenaltyGradientSums, gradient: &mut [f64]) {
        match self {
            Self::Zero => {}
            Self::Edits(edits) => edits.add_gradient(sums, gradient),
            Self::Ball { ball, weights, value } => {
                ball.add_gradient(weights, *value, sums.penalty_derivative, gradient)
            }
        }
    }
}
