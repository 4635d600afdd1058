//! The public [`Classifier`] trait. All its methods are provided, in terms of the private traits
//! that each model implements: `Certify`, `Scoring` and `Model`.

use ndarray::{Array1, Array2, ArrayView1, AsArray};

use super::attacks;
use super::certified_prediction::{CertifiedPrediction, Outcome};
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
use crate::data::{
    Features, Label, LabelledRows, check_two_classes, decode_labels, table_with_columns,
};
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::{Columns, Edit, Threat};

with_inherent_methods!(
    /// A classifier that certifies, for each prediction, how large an attack it withstands. The
    /// trait is sealed.
    ///
    /// `F` is the float type of the rows, and `L` is the label type. Every model also has these
    /// methods as inherent methods, so only code that is generic over models needs the trait. To
    /// choose the kind of model at run time, see [`AnyModel`](crate::AnyModel).
    ///
    /// Linear models, additive models and tree ensembles are always binary and have a single score.
    /// Their inherent `scores` returns just that score, and only they support
    /// [`is_increasing`](Self::is_increasing) and [`is_decreasing`](Self::is_decreasing).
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
    /// Every method that takes rows returns an error if their number of columns differs from the
    /// model's, or if a value is not finite (except that a tree ensemble treats NaN as missing).
    /// Methods that certify also reject a row that violates the threat model's constraints. Methods
    /// that take labels reject an unknown label, and a table with no rows.
    pub trait Classifier<F: Float, L: Label>: Model<Float = F, Label = L> {
        // Keep `classes` and `scores` first: the macro skips the first two methods for a two-class
        // model, which defines its own. The docs of all the methods are copied onto every model's
        // page, so they must be true of every model.

        /// The class labels. With two classes, the second is the positive class. With more, fitting
        /// puts the labels in sorted order.
        fn classes(&self) -> &[L] {
            self.labels()
        }

        /// Each row's score for each of the [`classes`](Self::classes), with shape
        /// `(n_rows, n_classes)`. A higher score favours the class.
        ///
        /// If the model has a single score, column 1 (the positive class) holds that score and
        /// column 0 holds its negative. Two scores may round to the same value even though
        /// `predict` still tells them apart.
        ///
        /// # Errors
        /// If the input is [invalid](Self#errors), or a score overflows `F`.
        #[doc(alias = "decision_function")]
        fn scores(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array2<F>> {
            self.score_table(&*table_with_columns(x, self.n_columns())?)
        }

        /// Which kind of model makes the predictions.
        fn kind(&self) -> ModelKind {
            self.model_kind()
        }

        /// The number of input columns, including any that the model does not use.
        #[doc(alias("n_features"))]
        fn n_columns(&self) -> usize {
            self.attacker().n_columns
        }

        /// The threat model that certificates and attacks use.
        fn threat(&self) -> &Threat {
            &self.attacker().threat
        }

        /// Returns the same classifier, certified and attacked under another threat model or plain
        /// norm.
        ///
        /// The result has no [`report`](Self::report), because the report's figures apply to the
        /// old threat model.
        ///
        /// # Errors
        /// If the threat model is invalid, is made for a different number of columns, has unequal
        /// class budgets with more than two classes, or has a norm that this model does not
        /// support. Every model supports [`Lp`](crate::Lp) norms.
        fn with_threat(&self, threat: impl Into<Threat>) -> Result<Self> {
            self.with_attacker(self.attacker().with_threat::<F>(&threat.into())?)
        }

        /// Returns the same classifier, with attacks on rows of this `label` limited to size
        /// `budget·ε`. Use a budget of 0 for a class that is never attacked.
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

        /// A summary of the fit. `None` if the model was not trained by minimising an objective, or
        /// has been modified since training.
        fn report(&self) -> Option<&FitReport> {
            self.fit_report()
        }

        /// The predicted label of each row. Scores are compared exactly, and a tie goes to the
        /// class that comes later in [`classes`](Self::classes).
        ///
        /// # Errors
        /// If the input is [invalid](Self#errors).
        fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
            let rows = table_with_columns(x, self.n_columns())?;
            Ok(decode_labels(&self.predict_classes(&*rows)?, self.classes()))
        }

        /// The certified radius of each row: no attack with a smaller ε changes the row's
        /// prediction.
        ///
        /// Rounding only ever lowers the radius. An infinite radius means that no attack can
        /// succeed. The "Certificates" section of each model's page says how tight its radii are.
        ///
        /// With [class budgets](Self::with_class_budget), each row gets the budget of its predicted
        /// class. To ask whether a row may already have been attacked, see
        /// [`Threat::reversed`](crate::Threat::reversed).
        ///
        /// # Errors
        /// If the input is [invalid](Self#errors).
        #[doc(alias = "certify")]
        fn certified_radius(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
            let rows = table_with_columns(x, self.n_columns())?;
            Ok(self
                .certified_predictions(&*rows)?
                .iter()
                .map(|prediction| F::nearest(prediction.radius))
                .collect())
        }

        /// For each row, the class that is cheapest for an attacker to bring level with the
        /// predicted class. It need not have the second highest score. `None` if the row's
        /// certified radius is infinite.
        ///
        /// # Errors
        /// If the input is [invalid](Self#errors).
        fn nearest_rival(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<Option<L>>> {
            let rows = table_with_columns(x, self.n_columns())?;
            let nearest_label = |prediction: &CertifiedPrediction| {
                prediction
                    .radius
                    .is_finite()
                    .then(|| self.classes()[usize::from(prediction.nearest_class)].clone())
            };
            Ok(self.certified_predictions(&*rows)?.iter().map(nearest_label).collect())
        }

        /// The feature contributions to each row's prediction: what each column adds to the score
        /// on this row, minus what it adds on average over the `background` rows.
        ///
        /// The contributions are SHAP values; [`Explanation`](crate::Explanation) says which
        /// variant each kind of model computes. Every call reads the whole background, whereas an
        /// [`Explainer`](crate::Explainer) reads it only once.
        ///
        /// To ask "how does this row differ from a typical row?", pass some training rows as the
        /// background. To ask "which of its words matter?", pass one row of zeros, which also keeps
        /// the results for sparse rows short. To get the contribution of a categorical feature, add
        /// up those of its one-hot columns.
        ///
        /// # Errors
        /// If there are no background rows, if the result would have more than 2²⁶ contributions in
        /// total, or if the input is [invalid](Self#errors).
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

        /// The fraction of rows that are misclassified, which is 1 minus the accuracy.
        ///
        /// # Errors
        /// If there are no rows, or the input is [invalid](Self#errors).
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
            let wrong = predictions
                .iter()
                .zip(&data.classes)
                .filter(|(predicted, actual)| predicted != actual);
            Ok(wrong.count() as f64 / predictions.len() as f64)
        }

        /// The fraction of rows that are misclassified or not certified at `eps`, which is 1 minus
        /// the certified accuracy. It is an upper bound on the error under any attack within `eps`.
        ///
        /// A row is certified if its radius is greater than `eps`. Where
        /// [`certified_radius`](Self::certified_radius) is only a lower bound, verifying at a
        /// single `eps` may certify more rows than the radii do. The "Certificates" section of each
        /// model's page says how tight its results are.
        ///
        /// # Errors
        /// The same as for [`evaluate`](Self::evaluate).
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
            // `evaluate` is slower, as it searches for repeated rows for its confidence bounds.
            let errors = outcomes.iter().filter(|&&outcome| outcome != Outcome::Robust);
            Ok(errors.count() as f64 / outcomes.len() as f64)
        }

        /// Clean and robust errors at `eps`, overall and for each class. The result prints as a
        /// table.
        ///
        /// # Errors
        /// If there are no rows, if `eps` is negative or not finite, or if the input is
        /// [invalid](Self#errors).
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

        /// The robust error as a function of ε, computed from the rows' certified radii.
        ///
        /// # Errors
        /// If there are no rows, or the input is [invalid](Self#errors).
        fn robust_curve<'y>(
            &self,
            x: &(impl Features<F> + ?Sized),
            y: impl AsArray<'y, L>,
        ) -> Result<RobustCurve>
        where
            L: 'y,
        {
            let data = labelled_rows(self, x, y.into())?.non_empty()?;
            Ok(RobustCurve::new(&self.certified_predictions(&*data.rows)?, &data.classes))
        }

        /// The ROC curve when the rows of the positive class are attacked within `eps`. The
        /// positive class is the second of the [`classes`](Self::classes).
        ///
        /// Where certificates are only bounds, each recall is a lower bound. The "Certificates"
        /// section of each model's page says how tight its results are.
        ///
        /// # Errors
        /// If the model or the rows do not have exactly two classes, and in the same cases as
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

        /// Whether the score of the positive class is monotone non-decreasing in each of these
        /// `columns`.
        ///
        /// The answer is exact. It covers every possible row, whether or not the threat model
        /// allows that row. A missing value counts as neither above nor below any number.
        ///
        /// # Errors
        /// If a column does not exist. [`Error::Unsupported`](crate::Error::Unsupported) if this
        /// kind of model does not [support the check](crate::Classifier).
        /// [`Error::TooLarge`](crate::Error::TooLarge) if the check reaches its work limit, which
        /// takes a few seconds.
        fn is_increasing(&self, columns: impl Into<Columns>) -> Result<bool> {
            is_monotone(self, &columns.into(), 1.0)
        }

        /// Whether the score of the positive class is monotone non-increasing in each of these
        /// `columns`.
        ///
        /// # Errors
        /// The same as for [`is_increasing`](Self::is_increasing).
        fn is_decreasing(&self, columns: impl Into<Columns>) -> Result<bool> {
            is_monotone(self, &columns.into(), -1.0)
        }

        /// Whether certified radii and attacks are exact on every row, up to rounding.
        ///
        /// If not, each radius is a lower bound, each robust error is an upper bound, and each
        /// attack is valid but may not be the worst case. The results for individual rows may still
        /// be exact. The "Certificates" section of each model's page says how tight its results
        /// are.
        fn has_exact_certificates(&self) -> bool {
            self.is_exact()
        }

        /// The worst-case attack: each row, perturbed within `eps` so as to minimise its margin,
        /// the lead of its true class's score over the other classes. If certificates are not
        /// [exact](Self::has_exact_certificates), the result is the strongest attack that was
        /// found.
        ///
        /// Each returned row satisfies the threat model even after rounding to `F`. The result is
        /// dense, so use [`attack_edits`](Self::attack_edits) for a sparse table with more than 2²⁸
        /// cells.
        ///
        /// # Errors
        /// If `eps` is negative or not finite, or the input is [invalid](Self#errors).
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

        /// The changes that [`attack`](Self::attack) makes to each row, sorted by column. The rows
        /// may be sparse.
        ///
        /// Under ℓ1 the lists are short. Under other norms an attack changes every continuous
        /// column that helps it.
        ///
        /// # Errors
        /// If `eps` is negative or not finite, if the result would have more than 2²⁶ edits in
        /// total, or if the input is [invalid](Self#errors).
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

        /// For each row, the minimal adversarial perturbation: the smallest change after which
        /// [`predict`](Self::predict) gives a different label, as edits sorted by column. `None` if
        /// no allowed change was found that does so.
        ///
        /// If certificates are [exact](Self::has_exact_certificates), `None` means that no such
        /// change exists, and the ε that a change needs equals the row's certified radius, up to
        /// rounding. The exception is when that ε only ties the scores, and the tie goes to the
        /// predicted class. A larger change is then needed.
        ///
        /// If certificates are not exact, a smaller change may exist. The "Certificates" section of
        /// each model's page says how tight its results are. With [class
        /// budgets](Self::with_class_budget), each row gets the budget of its predicted class.
        ///
        /// # Errors
        /// If the result would have more than 2²⁶ edits in total, or the input is
        /// [invalid](Self#errors).
        #[doc(alias("counterfactual"))]
        fn cheapest_evasion(
            &self,
            x: &(impl Features<F> + ?Sized),
        ) -> Result<Vec<Option<Vec<Edit<F>>>>> {
            attacks::cheapest_evasions(self, &*table_with_columns(x, self.n_columns())?)
        }
    }
);

/// Whether `sign` times the positive class's score is non-decreasing in each of the `columns`.
fn is_monotone(model: &dyn Scoring, columns: &Columns, sign: f64) -> Result<bool> {
    let mut columns =
        columns.checked_indices(model.attacker().n_columns, "the monotonicity check")?;
    columns.try_fold(true, |so_far, column| Ok(so_far && model.is_monotone(column, sign)?))
}

/// Checks `x` and `y` against the `model`, and encodes the labels as the model's class indices.
pub(crate) fn labelled_rows<'x, F: Float, L: Label>(
    model: &impl Classifier<F, L>,
    x: &'x (impl Features<F> + ?Sized),
    y: ArrayView1<'_, L>,
) -> Result<LabelledRows<'x>> {
    LabelledRows::new(x, y, model.n_columns(), model.classes())
}
