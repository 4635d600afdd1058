//! The public side of the search: a finding for each row, and the budget.

use ndarray::AsArray;

use super::finding::Finding;
use super::model::RobustTrees;
use crate::classifier::{Evaluation, labelled_rows};
use crate::data::{Features, Label};
use crate::error::{Result, check};
use crate::models::pairwise::Pairwise;
use crate::numeric::float::Float;

/// The result of [`RobustTrees::audit`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Audit<F> {
    /// One for each row.
    pub findings: Vec<Finding<F>>,
    /// Their counts.
    pub evaluation: Evaluation,
}

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// For each row, a proof that no attack within `eps` costs it its true label, or an attack that
    /// does, or neither. [`evaluate`](Self::evaluate) gives only their counts.
    ///
    /// The moves of an attack are cut back to about what it needs, but it need not be the cheapest.
    /// For another library's model they end on `f32` values where `eps` leaves room, so that
    /// rounding the attacked row does not undo them.
    ///
    /// ```
    /// use robust_linear::{Condition, Finding, RobustTrees, Rule, ndarray::array};
    ///
    /// let both = Rule::new([Condition::at_least(0, 1.0), Condition::at_least(1, 1.0)], 2.0);
    /// let model = RobustTrees::from_rules(2, [both], -1.0, [false, true])?;
    /// let findings = model.audit(&array![[0.0, 1.0], [0.75, 1.0]], &[false, false], 0.5)?.findings;
    /// assert_eq!(findings[0], Finding::Robust);
    /// assert!(matches!(&findings[1], Finding::Broken(edits) if edits[0].to == 1.0));
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// As `evaluate`.
    pub fn audit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Audit<F>>
    where
        L: 'y,
    {
        check::non_negative("eps", eps.widen())?;
        let data = labelled_rows(self, x, y.into())?.non_empty()?;
        let found = self.verifier.findings::<F>(&*data.rows, &data.classes, eps.widen())?;
        let (findings, outcomes): (_, Vec<_>) = found.into_iter().unzip();
        Ok(Audit { findings, evaluation: Evaluation::new(self, &outcomes, &data, eps) })
    }

    /// The same model with another limit on the work that a call spends on one row.
    ///
    /// Work counts visits to nodes and not time, so results repeat. The default is 2²⁵, which
    /// takes about 0.2 s on the few rows that need it all. With 0, a radius is a quick bound that
    /// attacks each tree on its own, and other calls try one attack.
    #[must_use]
    pub fn with_search_budget(&self, work: usize) -> Self {
        let mut model = self.clone();
        model.verifier.budget = work;
        model
    }
}

impl<F: Float, L: Label> Pairwise<RobustTrees<F, L>> {
    /// The same model, in which each pair has this [budget](RobustTrees::with_search_budget).
    #[must_use]
    pub fn with_search_budget(&self, work: usize) -> Self {
        self.with_pairs(|pair| pair.with_search_budget(work))
    }
}
