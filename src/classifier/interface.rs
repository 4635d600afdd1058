//! The public trait. All its methods are written over the private ones that a model implements.

use ndarray::{Array1, Array2, ArrayView1, AsArray};

use super::attacks;
use super::evaluation::Evaluation;
use super::explanation::{Explanation, explain, summarise};
use super::inherent::with_inherent_methods;
use super::kind::ModelKind;
use super::model::Model;
use super::report::FitReport;
use super::robust_curve::RobustCurve;
use super::roc::{RocCurve, scores_under_attack};
use super::scoring::Scoring;
use super::threshold::check_positive_class;
use super::verdict::{Outcome, Verdict};
use crate::data::{Features, Label, LabelledRows, check_two_classes, decode, table_with_columns};
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::{Columns, Edit, Threat};

with_inherent_methods!(
    /// A classifier that proves, for each prediction, how large an attack it withstands. Sealed.
    ///
    /// `F` is the float type of its rows, and `L` is the label type. Every model has these methods of
    /// its own too, so only code that is generic over models needs the trait. To choose the kind at run
    /// time, see [`AnyModel`](crate::AnyModel).
    ///
    /// ```
    /// use robust_linear::{Classifier, Result, RobustLinear, ndarray::{Array2, array}};
    ///
    /// fn count_proofs(model: &impl Classifier<f64, bool>, x: &Array2<f64>, eps: f64) -> Result<usize> {
    ///     Ok(model.certified_radius(x)?.iter().filter(|&&radius| radius > eps).count())
    /// }
    ///
    /// let model = RobustLinear::from_weights(&[1.0], 0.0, [false, true])?;
    /// assert_eq!(count_proofs(&model, &array![[-2.0], [0.1], [3.0]], 0.5)?, 2);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// Every method that takes rows refuses another number of columns than the model's, and a value
    /// that is not finite, though a sum of trees takes NaN as missing. Those that certify also refuse a
    /// row that breaks the threat model's rules. Those that take labels refuse an unknown one, and a
    /// table with no rows.
    pub trait Classifier<F: Float, L: Label>: Model<Float = F, Label = L> {
        // Keep `classes` and `scores` first: a two-class model defines its own, with other types.

        /// The label of each class. Of two, the second is the positive one. A fit sorts more.
        fn classes(&self) -> &[L] {
            self.labels()
        }

        /// Each row's score for each of its [`classes`](Self::classes). The better a class does, the
        /// greater its score.
        ///
        /// A model that has a single score gives that to the positive class, in column 1, and its
        /// negative to the other. A linear, additive or tree model's own `scores` returns just that
        /// score. Two scores may round to one value where `predict` still tells them apart.
        ///
        /// # Errors
        /// [As usual](Self#errors), and if a score does not fit `F`.
        #[doc(alias = "decision_function")]
        fn scores(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array2<F>> {
            self.score_table(&*table_with_columns(x, self.n_columns())?)
        }

        /// Which kind of model it is. A calibrated model has the kind of the one inside.
        fn kind(&self) -> ModelKind {
            self.model_kind()
        }

        /// The number of columns that its rows have, in use or not.
        #[doc(alias("n_features"))]
        fn n_columns(&self) -> usize {
            self.attacker().n_columns
        }

        /// The threat model of its certificates and attacks.
        fn threat(&self) -> &Threat {
            &self.attacker().threat
        }

        /// The same classifier, certified and attacked under another threat model or plain norm.
        ///
        /// The result has no [`report`](Self::report), whose figures belonged to the old threat.
        ///
        /// # Errors
        /// If the threat model is faulty, is made for another number of columns, gives more than
        /// two classes unequal budgets, or gives additive functions or rules a norm other than
        /// [`Lp`](crate::Lp).
        fn with_threat(&self, threat: impl Into<Threat>) -> Result<Self> {
            self.with_attacker(self.attacker().with_threat::<F>(&threat.into())?)
        }

        /// The same classifier, where rows with this `label` may move by `budget·ε`. Give 0 to a
        /// class that does not attack.
        ///
        /// Budgets are part of the threat model, so call this after
        /// [`with_threat`](Self::with_threat). The result has no [`report`](Self::report).
        ///
        /// # Errors
        /// If the label is unknown, if the budget is negative or not finite, or if more than two
        /// classes would have unequal budgets.
        fn with_class_budget(&self, label: L, budget: f64) -> Result<Self> {
            self.with_threat(self.threat().with_class_budgets(&[(label, budget)], self.classes())?)
        }

        /// How the fit went. `None` if the model was not made by minimising an objective, or has
        /// been changed since.
        fn report(&self) -> Option<&FitReport> {
            self.fit_report()
        }

        /// Each row's label. Scores are compared exactly, and a tie goes to the later class.
        ///
        /// # Errors
        /// [As usual](Self#errors).
        fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
            let rows = table_with_columns(x, self.n_columns())?;
            Ok(decode(&self.predict_classes(&*rows)?, self.classes()))
        }

        /// For each row, a radius such that no attack with a smaller ε changes its prediction.
        ///
        /// Rounding only ever lowers it, and it is infinite if no attack can work. Each model's page
        /// says when it is exact. With class budgets, it takes the row to be of its predicted class. To
        /// ask whether the row was attacked already, see [`Threat::reversed`](crate::Threat::reversed).
        ///
        /// # Errors
        /// [As usual](Self#errors).
        #[doc(alias = "certify")]
        fn certified_radius(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
            let rows = table_with_columns(x, self.n_columns())?;
            Ok(self.verdicts(&*rows)?.iter().map(|verdict| F::nearest(verdict.radius)).collect())
        }

        /// For each row, the class that the smallest attack brings to a tie with the predicted one.
        /// That need not be the class with the second largest score. `None` if no attack can work.
        ///
        /// # Errors
        /// [As usual](Self#errors).
        fn nearest_rival(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<Option<L>>> {
            let rows = table_with_columns(x, self.n_columns())?;
            let rival = |verdict: &Verdict| {
                verdict
                    .radius
                    .is_finite()
                    .then(|| self.classes()[usize::from(verdict.rival)].clone())
            };
            Ok(self.verdicts(&*rows)?.iter().map(rival).collect())
        }

        /// For each row, each column's share of its prediction: what the column adds to the score
        /// here, less what it adds on average in the `background` rows.
        ///
        /// For a sum over columns, those are exact Shapley values. A piecewise model gives those
        /// of the two pieces that decide the row, and rules those of path-dependent TreeSHAP. Each
        /// call reads the whole background, which an [`Explainer`](crate::Explainer) does only
        /// once.
        ///
        /// For "why this row, and not a usual one?", pass some training rows. For "which of its
        /// words count?", pass one row of zeros, which also keeps the lists of sparse rows short.
        /// Add up the columns of a one-hot group.
        ///
        /// # Errors
        /// If there are no background rows, if the lists would pass 2²⁶ entries in all, and [as
        /// usual](Self#errors).
        #[doc(alias("shap", "feature_contributions"))]
        fn explain(
            &self,
            x: &(impl Features<F> + ?Sized),
            background: &(impl Features<F> + ?Sized),
        ) -> Result<Vec<Explanation<F, L>>> {
            let rows = table_with_columns(x, self.n_columns())?;
            let background = table_with_columns(background, self.n_columns())?;
            explain(self, self.classes(), &*rows, &summarise(self, &*background)?)
        }

        /// The share of rows that are misclassified, which is 1 minus the accuracy.
        ///
        /// # Errors
        /// If there are no rows, and [as usual](Self#errors).
        #[doc(alias("accuracy", "score"))]
        fn clean_error<'y>(
            &self,
            x: &(impl Features<F> + ?Sized),
            y: impl AsArray<'y, L>,
        ) -> Result<f64>
        where
            L: 'y,
        {
            let data = labelled_rows(self, x, y.into())?.non_empty()?;
            let predictions = self.predict_classes(&*data.rows)?;
            let wrong = predictions.iter().zip(&data.classes).filter(|(found, own)| found != own);
            Ok(wrong.count() as f64 / predictions.len() as f64)
        }

        /// The share of rows that are misclassified, or whose certified radius is not above `eps`.
        /// It is 1 minus the certified accuracy.
        /// Where the search for a radius of trees would not finish, this may prove more.
        ///
        /// # Errors
        /// As [`evaluate`](Self::evaluate).
        #[doc(alias("robust_accuracy", "certified_accuracy"))]
        fn robust_error<'y>(
            &self,
            x: &(impl Features<F> + ?Sized),
            y: impl AsArray<'y, L>,
            eps: F,
        ) -> Result<f64>
        where
            L: 'y,
        {
            check::non_negative("eps", eps.widen())?;
            let data = labelled_rows(self, x, y.into())?.non_empty()?;
            let outcomes = self.outcomes(&*data.rows, &data.classes, eps.widen())?;
            // An `Evaluation` would also search for repeated rows, which only its bounds need.
            let errors = outcomes.iter().filter(|&&outcome| outcome != Outcome::Robust);
            Ok(errors.count() as f64 / outcomes.len() as f64)
        }

        /// Clean and robust errors at `eps`, overall and for each class. The result prints as a
        /// table.
        ///
        /// # Errors
        /// If there are no rows, if `eps` is negative or not finite, and as
        /// [`certified_radius`](Self::certified_radius).
        fn evaluate<'y>(
            &self,
            x: &(impl Features<F> + ?Sized),
            y: impl AsArray<'y, L>,
            eps: F,
        ) -> Result<Evaluation>
        where
            L: 'y,
        {
            check::non_negative("eps", eps.widen())?;
            let data = labelled_rows(self, x, y.into())?.non_empty()?;
            let outcomes = self.outcomes(&*data.rows, &data.classes, eps.widen())?;
            Ok(Evaluation::new(self, &outcomes, &data, eps))
        }

        /// The robust error at every ε, from one sort of the certified radii.
        ///
        /// # Errors
        /// If there are no rows, and as [`certified_radius`](Self::certified_radius).
        fn robust_curve<'y>(
            &self,
            x: &(impl Features<F> + ?Sized),
            y: impl AsArray<'y, L>,
        ) -> Result<RobustCurve>
        where
            L: 'y,
        {
            let data = labelled_rows(self, x, y.into())?.non_empty()?;
            Ok(RobustCurve::new(&self.verdicts(&*data.rows)?, &data.classes))
        }

        /// The ROC curve under an attack within `eps` on the rows of the positive class, which is
        /// the second of its [`classes`](Self::classes).
        ///
        /// Where certificates are only bounds, so is each recall. Trees search for each positive
        /// row's least score.
        ///
        /// # Errors
        /// Unless the model and the rows both have two classes, and as
        /// [`evaluate`](Self::evaluate).
        #[doc(alias("auc"))]
        fn roc_curve<'y>(
            &self,
            x: &(impl Features<F> + ?Sized),
            y: impl AsArray<'y, L>,
            eps: F,
        ) -> Result<RocCurve>
        where
            L: 'y,
        {
            check_two_classes("an ROC curve of more than two classes", self.classes())?;
            let eps = check::non_negative("eps", eps.widen())?;
            let data = labelled_rows(self, x, y.into())?.non_empty()?;
            check_positive_class(self, "an ROC curve", &data.classes)?;
            RocCurve::new(
                &scores_under_attack(self, &*data.rows, &data.classes, eps)?,
                &data.classes,
            )
        }

        /// Whether the score of the positive class never falls as one of these `columns` rises.
        ///
        /// The answer is exact, and covers every row, whether or not the threat model allows it. A
        /// missing value is neither above a number nor below it.
        ///
        /// # Errors
        /// If it has no such column. [`Error::Unsupported`](crate::Error::Unsupported) unless the
        /// model is linear, additive or a sum of trees. [`Error::TooLarge`](crate::Error::TooLarge)
        /// after a few seconds, if trees make up for each other's falls in too many ways.
        fn is_increasing(&self, columns: impl Into<Columns>) -> Result<bool> {
            is_monotone(self, &columns.into(), 1.0)
        }

        /// Whether that score never rises as one of these `columns` does.
        ///
        /// # Errors
        /// As [`is_increasing`](Self::is_increasing).
        fn is_decreasing(&self, columns: impl Into<Columns>) -> Result<bool> {
            is_monotone(self, &columns.into(), -1.0)
        }

        /// Whether its radii and attacks are exact, but for rounding. If not, each radius is a
        /// lower bound, each robust error is an upper bound, and each attack is valid but perhaps
        /// not the worst. Trees that need a search give `false`, though they are exact on each row
        /// for which that finishes.
        fn has_exact_certificates(&self) -> bool {
            self.is_exact()
        }

        /// The worst-case attack: each row moved, within `eps`, to where its true label fares
        /// worst. Unless certificates are [exact](Self::has_exact_certificates), that is the worst
        /// point that was found.
        ///
        /// Each point obeys the threat model as stored. The result is dense, so a sparse table with
        /// more than 2²⁸ cells needs [`attack_edits`](Self::attack_edits).
        ///
        /// # Errors
        /// If `eps` is negative or not finite, and [as usual](Self#errors).
        #[doc(alias("adversarial_examples", "pgd"))]
        fn attack<'y>(
            &self,
            x: &(impl Features<F> + ?Sized),
            y: impl AsArray<'y, L>,
            eps: F,
        ) -> Result<Array2<F>>
        where
            L: 'y,
        {
            let data = labelled_rows(self, x, y.into())?;
            attacks::attacked_rows(self, &data, eps.widen())
        }

        /// The changes that [`attack`](Self::attack) makes to each row, by increasing column. The
        /// rows may be sparse.
        ///
        /// Under ℓ1 the lists are short. Under other norms an attack moves every continuous column
        /// that helps.
        ///
        /// # Errors
        /// As `attack`, and once the lists pass 2²⁶ edits in all.
        fn attack_edits<'y>(
            &self,
            x: &(impl Features<F> + ?Sized),
            y: impl AsArray<'y, L>,
            eps: F,
        ) -> Result<Vec<Vec<Edit<F>>>>
        where
            L: 'y,
        {
            let data = labelled_rows(self, x, y.into())?;
            attacks::attack_edits(self, &data, eps.widen())
        }

        /// For each row, the smallest change after which [`predict`](Self::predict) gives another
        /// label, by increasing column. It is `None` if no allowed change does that.
        ///
        /// If certificates are exact, its size is the row's certified radius, but for rounding and
        /// for changes that only reach a tie. Otherwise a smaller one may exist, and with
        /// several pieces and whole moves, one may exist although this is `None`. With class
        /// budgets, it takes the row to be of its predicted class.
        ///
        /// # Errors
        /// [As usual](Self#errors), and once the lists pass 2²⁶ edits in all.
        #[doc(alias("counterfactual"))]
        fn cheapest_evasion(
            &self,
            x: &(impl Features<F> + ?Sized),
        ) -> Result<Vec<Option<Vec<Edit<F>>>>> {
            attacks::cheapest_evasions(self, &*table_with_columns(x, self.n_columns())?)
        }
    }
);

fn is_monotone(model: &dyn Scoring, columns: &Columns, sign: f64) -> Result<bool> {
    let mut columns = columns.among(model.attacker().n_columns, "the check of a direction")?;
    columns.try_fold(true, |so_far, column| Ok(so_far && model.is_monotone(column, sign)?))
}

/// Rows with their true classes among a `model`'s.
pub(crate) fn labelled_rows<'x, F: Float, L: Label>(
    model: &impl Classifier<F, L>,
    x: &'x (impl Features<F> + ?Sized),
    y: ArrayView1<'_, L>,
) -> Result<LabelledRows<'x>> {
    LabelledRows::new(x, y, model.n_columns(), model.classes())
}
