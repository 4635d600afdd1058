//! The public API for verifying a multiclass tree ensemble: audits and certified radii, each either
//! untargeted or targeted.

use ndarray::{Array1, ArrayView1, AsArray};

use super::class_search::{AttackGoal, ClassSearch};
use super::ensemble::top_class;
use super::model::{MulticlassTrees, map_scored_rows};
use crate::classifier::{Evaluation, Outcome};
use crate::data::{Features, Label, LabelledRows, class_of, table_with_columns};
use crate::error::{Result, check};
use crate::models::trees::audit::Audit;
use crate::models::trees::finding::Finding;
use crate::models::trees::verifier::SEARCH_WORK;
use crate::numeric::float::Float;

impl<F: Float, L: Label> MulticlassTrees<F, L> {
    /// Verifies each row: proves that it is classified correctly under every attack within `eps`,
    /// or finds an attack after which the library predicts any other class, or reports the row as
    /// undecided.
    ///
    /// As in [`RobustTrees::audit`](crate::RobustTrees::audit), an attack is pruned of most
    /// unnecessary changes, and its values are representable in `f32` whenever `eps` allows.
    ///
    /// # Errors
    /// If the input is [invalid](Self#errors) or has no rows, or `eps` is negative or not finite.
    pub fn audit<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
    ) -> Result<Audit<F>>
    where
        L: 'y,
    {
        let data = self.audited_rows(x, y.into(), eps)?;
        let (findings, outcomes) = self.verify_rows(&data, eps, None)?;
        Ok(Audit { findings, evaluation: self.evaluation(&outcomes, &data, eps) })
    }

    /// Verifies that no attack within `eps` makes a row of another class pass as the class
    /// `target`.
    ///
    /// A row is [broken](Finding::Broken) by an attack after which the library predicts `target`,
    /// and [robust](Finding::Robust) if there is no such attack, even if the row is misclassified
    /// as a third class.
    ///
    /// In the evaluation, the clean error is the fraction of rows that are predicted as `target`
    /// without an attack, and the robust error is the fraction that may be under attack. Rows whose
    /// label is `target` are not attacked: their finding is `Robust`, and the evaluation leaves
    /// them out.
    ///
    /// # Errors
    /// The same as for [`audit`](Self::audit), and if `target` is not one of the classes.
    pub fn audit_targeted<'y>(
        &self,
        x: &(impl Features<F> + ?Sized),
        y: impl AsArray<'y, L>,
        eps: F,
        target: L,
    ) -> Result<Audit<F>>
    where
        L: 'y,
    {
        let target = class_of(&target, self.classes())?;
        let data = self.audited_rows(x, y.into(), eps)?;
        let (findings, outcomes) = self.verify_rows(&data, eps, Some(target))?;
        let is_attacked = |&row: &usize| usize::from(data.classes[row]) != target;
        let attacked = Vec::from_iter((0..outcomes.len()).filter(is_attacked));
        let (outcomes, classes): (Vec<_>, _) =
            attacked.iter().map(|&row| (outcomes[row], data.classes[row])).unzip();
        let data = LabelledRows { rows: data.rows.select_rows(&attacked), classes };
        Ok(Audit { findings, evaluation: self.evaluation(&outcomes, &data, eps) })
    }

    /// The certified radius of each row: no attack with a smaller ε changes the row's prediction.
    /// An infinite radius means that no attack can succeed.
    ///
    /// # Errors
    /// If the input is [invalid](Self#errors).
    pub fn certified_radius(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
        self.radii(x, None)
    }

    /// The targeted certified radius of each row: no attack with a smaller ε makes the library
    /// predict `target`. It is 0 for a row that is already predicted as `target`.
    ///
    /// # Errors
    /// If the input is [invalid](Self#errors), or `target` is not one of the classes.
    pub fn certified_radius_targeted(
        &self,
        x: &(impl Features<F> + ?Sized),
        target: L,
    ) -> Result<Array1<F>> {
        self.radii(x, Some(class_of(&target, self.classes())?))
    }

    /// Validates the arguments of an audit.
    fn audited_rows<'x>(
        &self,
        x: &'x (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
        eps: F,
    ) -> Result<LabelledRows<'x>> {
        check::non_negative("eps", eps.widen())?;
        let data = LabelledRows::new(x, y, self.n_columns(), self.classes())?.non_empty()?;
        self.attacker().check_rows(&*data.rows).map(|()| data)
    }

    /// Each row's finding, and the outcome that an evaluation counts. Without a `target`, the
    /// attacks are untargeted.
    fn verify_rows(
        &self,
        LabelledRows { rows, classes }: &LabelledRows<'_>,
        eps: F,
        target: Option<usize>,
    ) -> Result<(Vec<Finding<F>>, Vec<Outcome>)> {
        let (ensemble, work, eps) = (&*self.ensemble, self.search_budget, eps.widen());
        let results = map_scored_rows(ensemble, &**rows, SEARCH_WORK, |index, row, scores| {
            let (class, predicted) = (usize::from(classes[index]), top_class(&scores));
            let (goal, is_correct) = match target {
                None => (AttackGoal::Avoid(class), predicted == class),
                Some(target) if target == class => return (Finding::Robust, Outcome::Robust),
                Some(target) => (AttackGoal::Reach(target), predicted != target),
            };
            let finding =
                ClassSearch::<F>::new(ensemble, row, &scores, goal).verify(class, eps, work);
            let outcome = finding.outcome(is_correct);
            (finding.narrow(), outcome)
        })?;
        Ok(results.into_iter().unzip())
    }

    fn evaluation(&self, outcomes: &[Outcome], data: &LabelledRows<'_>, eps: F) -> Evaluation {
        Evaluation::from_outcomes(self.classes(), self.attacker(), outcomes, data, eps)
    }

    fn radii(&self, x: &(impl Features<F> + ?Sized), target: Option<usize>) -> Result<Array1<F>> {
        let rows = table_with_columns(x, self.n_columns())?;
        self.attacker().check_rows(&*rows)?;
        let (ensemble, work) = (&*self.ensemble, self.search_budget);
        let radii = map_scored_rows(ensemble, &*rows, SEARCH_WORK, |_, row, scores| {
            let goal = target.map_or(AttackGoal::Avoid(top_class(&scores)), AttackGoal::Reach);
            F::at_most(ClassSearch::<F>::new(ensemble, row, &scores, goal).radius(work))
        })?;
        Ok(radii.into())
    }
}
