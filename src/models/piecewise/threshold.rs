//! Moving the positive class's intercepts together, and swapping the classes.

use ndarray::Axis;

use super::model::RobustPiecewise;
use crate::classifier::{Cut, Threshold, intercept_for, threshold_methods};
use crate::data::{Label, NEGATIVE, POSITIVE, Rows, check_two_classes};
use crate::error::{Result, check};
use crate::models::head::{Head, Rivals};
use crate::numeric::directed::sum;
use crate::numeric::float::{Float, widen_all};

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    threshold_methods!();
}

impl<F: Float, L: Label> Threshold for RobustPiecewise<F, L> {
    fn with_threshold(&self, rows: &dyn Rows, cut: Cut<'_>) -> Result<Self> {
        check_two_classes("a threshold between more than two classes", self.classes())?;
        let head = &self.rivals.head;
        let upper_bounds = head.map_scores(rows, |scores| {
            let lead = scores.gap(scores.best_of(POSITIVE)?, scores.best_of(NEGATIVE)?)?;
            Ok((lead.value + lead.error).next_up())
        })?;
        let shift: f64 = intercept_for(cut(&upper_bounds)?)?;
        let mut intercepts = head.intercepts.clone();
        for piece in head.pieces_of(POSITIVE) {
            intercepts[piece] = F::at_most(sum(intercepts[piece].widen(), shift).down());
        }
        check::no_overflow("the intercept", &widen_all(&intercepts))?;
        let head = Head::new(head.weights.clone(), intercepts, head.owners.clone())?;
        Self::of_head(head, self.classes().to_vec(), self.rivals.attacker.clone())
    }

    fn with_classes_swapped(&self) -> Result<Self> {
        let Rivals { head, attacker, .. } = &*self.rivals;
        let order: Vec<usize> = head.pieces_of(POSITIVE).chain(head.pieces_of(NEGATIVE)).collect();
        let swapped = Head::new(
            head.weights.select(Axis(0), &order).as_standard_layout().into_owned(),
            head.intercepts.select(Axis(0), &order),
            order.iter().map(|&piece| head.owners[piece] ^ 1).collect(),
        )?;
        let classes = self.classes().iter().rev().cloned().collect();
        Self::of_head(swapped, classes, attacker.with_classes_swapped())
    }
}
