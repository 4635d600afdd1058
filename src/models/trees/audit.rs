//! The public API for verifying a tree ensemble: [`RobustTrees::audit`], which gives a proof or an
//! adversarial example for each row, and the limit on the work that verification may spend.

use ndarray::AsArray;

use super::finding::Finding;
use super::model::RobustTrees;
use crate::classifier::{Evaluation, labelled_rows};
use crate::data::{Features, Label};
use crate::error::{Result, check};
use crate::models::pairwise::Pairwise;
use crate::numeric::float::Float;

/// The result of [`RobustTrees::audit`], or of an audit of
/// [`MulticlassTrees`](crate::MulticlassTrees).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Audit<F> {
    /// The result for each row, in the order of the rows.
    pub findings: Vec<Finding<F>>,
    /// The clean and robust errors over all rows.
    pub evaluation: Evaluation,
}

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Verifies each row: proves that it is classified correctly under every attack within `eps`,
    /// or finds an adversarial example, or reports it as undecided. [`evaluate`](Self::evaluate)
    /// returns only the totals.
    ///
    /// Each adversarial example is pruned of most unnecessary changes, but may not be minimal. The
    /// library that an imported model came from may round rows to `f32`, which could undo an
    /// attack. For such a model, the changed values are therefore representable in `f32` whenever
    /// `eps` allows.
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
    /// The same as for [`evaluate`](Self::evaluate).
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
        let results = self.verifier.findings::<F>(&*data.rows, &data.classes, eps.widen())?;
        let (findings, outcomes): (_, Vec<_>) = results.into_iter().unzip();
        Ok(Audit { findings, evaluation: Evaluation::new(self, &outcomes, &data, eps) })
    }

    /// Returns a copy of the model with a different search budget: the maximum `work` that a method
    /// such as [`audit`](Self::audit) may spend on branch and bound for each row.
    ///
    /// Work is counted in visits to tree nodes rather than in time, so results are reproducible.
    /// The default is 2²⁵, which takes about 0.2 s on the few rows that use all of it. With a
    /// budget of 0, certified radii come from a fast bound that attacks each tree independently,
    /// and methods that look for an adversarial example try a single attack.
    #[must_use]
    pub fn with_search_budget(&self, work: usize) -> Self {
        let mut model = self.clone();
        model.verifier.search_budget = work;
        model
    }
}

impl<F: Float, L: Label> Pairwise<RobustTrees<F, L>> {
    /// Returns a copy of the model in which each one-vs-one classifier has this [search
    /// budget](RobustTrees::with_search_budget).
    #[must_use]
    pub fn with_search_budget(&self, work: usize) -> Self {
        self.with_pairs(|pair| pair.with_search_budget(work))
    }
}
