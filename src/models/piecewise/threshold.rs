//! The decision threshold of a two-class piecewise-linear model. The threshold is moved by shifting
//! the intercepts of all the positive class's pieces (linear scores) by the same amount.

use ndarray::Axis;

use super::model::RobustPiecewise;
use crate::classifier::{Threshold, ThresholdSelector, intercept_for, threshold_methods};
use crate::data::{Label, NEGATIVE, POSITIVE, Rows, check_two_classes};
use crate::error::{Result, check};
use crate::models::linear_scores::{LinearScores, LinearScoresCertifier};
use crate::numeric::directed::sum;
use crate::numeric::float::{Float, widen_all};

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    threshold_methods!();
}

impl<F: Float, L: Label> Threshold for RobustPiecewise<F, L> {
    fn with_threshold(&self, rows: &dyn Rows, select: ThresholdSelector<'_>) -> Result<Self> {
        check_two_classes("a threshold between more than two classes", self.classes())?;
        let linear_scores = &self.certifier.linear_scores;
        // A row's score is its best positive piece minus its best negative piece. Adding the bound
        // on the rounding error makes it a strict upper bound.
        let upper_bounds = linear_scores.map_row_scores(rows, |scores| {
            let margin =
                scores.margin(scores.best_piece_of(POSITIVE)?, scores.best_piece_of(NEGATIVE)?)?;
            Ok((margin.value + margin.error).next_up())
        })?;
        let threshold = select(&upper_bounds)?;
        let shift: f64 = intercept_for(threshold)?;
        // Round down, so that no row below the threshold is predicted positive.
        let mut intercepts = linear_scores.intercepts.clone();
        for piece in linear_scores.pieces_of(POSITIVE) {
            intercepts[piece] = F::at_most(sum(intercepts[piece].widen(), shift).down());
        }
        check::no_overflow("the intercept", &widen_all(&intercepts))?;
        let linear_scores = LinearScores::new(
            linear_scores.weights.clone(),
            intercepts,
            linear_scores.piece_classes.clone(),
        )?;
        Self::from_linear_scores(
            linear_scores,
            self.classes().to_vec(),
            self.certifier.attacker.clone(),
        )
    }

    fn with_classes_swapped(&self) -> Result<Self> {
        let LinearScoresCertifier { linear_scores, attacker, .. } = &*self.certifier;
        let order: Vec<usize> =
            linear_scores.pieces_of(POSITIVE).chain(linear_scores.pieces_of(NEGATIVE)).collect();
        let swapped = LinearScores::new(
            linear_scores.weights.select(Axis(0), &order).as_standard_layout().into_owned(),
            linear_scores.intercepts.select(Axis(0), &order),
            order.iter().map(|&piece| linear_scores.piece_classes[piece] ^ 1).collect(),
        )?;
        let classes = self.classes().iter().rev().cloned().collect();
        Self::from_linear_scores(swapped, classes, attacker.with_classes_swapped())
    }
}
