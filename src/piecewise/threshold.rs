//! Moving the positive class's intercepts together, to meet a false-positive rate.

use super::model::RobustPiecewise;
use crate::classifier::{FalsePositiveRate, threshold_methods};
use crate::data::{Label, LabelledRows, NEGATIVE, POSITIVE};
use crate::error::{Error, Result, check};
use crate::head::Head;
use crate::numeric::directed::sum;
use crate::numeric::float::{Float, widen_all};

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    threshold_methods!();

    fn with_threshold(&self, data: &LabelledRows<'_>, rate: FalsePositiveRate) -> Result<Self> {
        let head = &self.rivals.head;
        if head.n_classes() > 2 {
            return Err(Error::Unsupported { what: "a threshold between more than two classes" });
        }
        let upper_bounds = head.map_scores(&*data.rows, |scores| {
            let lead = scores.gap(scores.best_of(POSITIVE)?, scores.best_of(NEGATIVE)?)?;
            Ok((lead.value + lead.error).next_up())
        })?;
        let shift: f64 = rate.intercept(&upper_bounds, &data.classes)?;
        let mut intercepts = head.intercepts.clone();
        for piece in head.pieces_of(POSITIVE) {
            intercepts[piece] = F::at_most(sum(intercepts[piece].widen(), shift).down());
        }
        check::no_overflow("the intercept", &widen_all(&intercepts))?;
        let head = Head::new(head.weights.clone(), intercepts, head.owners.clone())?;
        Self::of_head(head, self.classes().to_vec(), self.rivals.attacker.clone())
    }
}
