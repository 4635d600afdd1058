//! The trait's methods again as a model's own, so that callers need no import.

/// Defines the methods whose docs suit every model, in an `impl` of a
/// [`Classifier<F, L>`](crate::Classifier) whose own docs have a section on errors.
macro_rules! classifier_methods {
    () => {
        /// Which kind of model it is. A calibrated model has the kind of the one inside.
        pub fn kind(&self) -> $crate::ModelKind {
            $crate::Classifier::kind(self)
        }

        /// The number of columns that its rows have, in use or not.
        #[doc(alias("n_features"))]
        pub fn n_columns(&self) -> usize {
            $crate::Classifier::n_columns(self)
        }

        /// The threat model of its certificates and attacks.
        pub fn threat(&self) -> &$crate::Threat {
            $crate::Classifier::threat(self)
        }

        /// The same classifier, certified and attacked under another threat model or plain norm.
        ///
        /// The result has no [`report`](Self::report), whose figures belonged to the old threat.
        ///
        /// # Errors
        /// If the threat model is faulty, is made for another number of columns, gives more than
        /// two classes unequal budgets, or gives additive functions or rules a norm other than
        /// [`Lp`](crate::Lp).
        pub fn with_threat(&self, threat: impl Into<$crate::Threat>) -> $crate::Result<Self> {
            $crate::Classifier::with_threat(self, threat)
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
        pub fn with_class_budget(&self, label: L, budget: f64) -> $crate::Result<Self> {
            $crate::Classifier::with_class_budget(self, label, budget)
        }

        /// How the fit went. `None` if the model was not made by minimising an objective, or has
        /// been changed since.
        pub fn report(&self) -> Option<&$crate::FitReport> {
            $crate::Classifier::report(self)
        }

        /// For each row, the class that the smallest attack brings to a tie with the predicted one.
        /// That need not be the class with the second largest score. `None` if no attack can work.
        ///
        /// # Errors
        /// [As usual](Self#errors).
        pub fn nearest_rival(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
        ) -> $crate::Result<ndarray::Array1<Option<L>>> {
            $crate::Classifier::nearest_rival(self, x)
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
        pub fn explain(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            background: &(impl $crate::Features<F> + ?Sized),
        ) -> $crate::Result<Vec<$crate::Explanation<F, L>>> {
            $crate::Classifier::explain(self, x, background)
        }

        /// The share of rows that are misclassified.
        ///
        /// # Errors
        /// If there are no rows, and [as usual](Self#errors).
        #[doc(alias("accuracy", "score"))]
        pub fn clean_error<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
        ) -> $crate::Result<f64>
        where
            L: 'y,
        {
            $crate::Classifier::clean_error(self, x, y)
        }

        /// The share of rows that are misclassified, or whose certified radius is not above `eps`.
        /// Where the search for a radius of trees would not finish, this may prove more.
        ///
        /// # Errors
        /// As [`evaluate`](Self::evaluate).
        #[doc(alias("robust_accuracy", "certified_accuracy"))]
        pub fn robust_error<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
        ) -> $crate::Result<f64>
        where
            L: 'y,
        {
            $crate::Classifier::robust_error(self, x, y, eps)
        }

        /// Clean and robust errors at `eps`, overall and for each class. The result prints as a
        /// table.
        ///
        /// # Errors
        /// If there are no rows, if `eps` is negative or not finite, and as
        /// [`certified_radius`](Self::certified_radius).
        pub fn evaluate<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
        ) -> $crate::Result<$crate::Evaluation>
        where
            L: 'y,
        {
            $crate::Classifier::evaluate(self, x, y, eps)
        }

        /// The robust error at every ε, from one sort of the certified radii.
        ///
        /// # Errors
        /// If there are no rows, and as [`certified_radius`](Self::certified_radius).
        pub fn robust_curve<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
        ) -> $crate::Result<$crate::RobustCurve>
        where
            L: 'y,
        {
            $crate::Classifier::robust_curve(self, x, y)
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
        pub fn roc_curve<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
        ) -> $crate::Result<$crate::RocCurve>
        where
            L: 'y,
        {
            $crate::Classifier::roc_curve(self, x, y, eps)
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
        pub fn is_increasing(&self, columns: impl Into<$crate::Columns>) -> $crate::Result<bool> {
            $crate::Classifier::is_increasing(self, columns)
        }

        /// Whether that score never rises as one of these `columns` does.
        ///
        /// # Errors
        /// As [`is_increasing`](Self::is_increasing).
        pub fn is_decreasing(&self, columns: impl Into<$crate::Columns>) -> $crate::Result<bool> {
            $crate::Classifier::is_decreasing(self, columns)
        }

        /// Whether its radii and attacks are exact, but for rounding. If not, each radius is a
        /// lower bound, each robust error is an upper bound, and each attack is valid but perhaps
        /// not the worst. Trees that need a search give `false`, though they are exact on each row
        /// for which that finishes.
        pub fn has_exact_certificates(&self) -> bool {
            $crate::Classifier::has_exact_certificates(self)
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
        pub fn attack<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
        ) -> $crate::Result<ndarray::Array2<F>>
        where
            L: 'y,
        {
            $crate::Classifier::attack(self, x, y, eps)
        }

        /// The changes that [`attack`](Self::attack) makes to each row, by increasing column. The
        /// rows may be sparse.
        ///
        /// Under ℓ1 the lists are short. Under other norms an attack moves every continuous column
        /// that helps.
        ///
        /// # Errors
        /// As `attack`, and once the lists pass 2²⁶ edits in all.
        pub fn attack_edits<'y>(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
            y: impl ndarray::AsArray<'y, L>,
            eps: F,
        ) -> $crate::Result<Vec<Vec<$crate::Edit<F>>>>
        where
            L: 'y,
        {
            $crate::Classifier::attack_edits(self, x, y, eps)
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
        pub fn cheapest_evasion(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
        ) -> $crate::Result<Vec<Option<Vec<$crate::Edit<F>>>>> {
            $crate::Classifier::cheapest_evasion(self, x)
        }
    };
}
pub(crate) use classifier_methods;

/// Defines the rest, for a wrapper whose promises are those of the model inside it.
macro_rules! wrapper_methods {
    () => {
        /// The label of each class.
        pub fn classes(&self) -> &[L] {
            $crate::Classifier::classes(self)
        }

        /// Whether the model inside is constant, so that every row gets the same label.
        pub fn is_constant(&self) -> bool {
            $crate::classifier::Model::is_flat(self)
        }

        /// Each row's score for each class, as the model inside gives them. One that has a single
        /// score gives that to the positive class, and its negative to the other.
        ///
        /// # Errors
        /// [As usual](Self#errors), and if a score does not fit `F`.
        #[doc(alias = "decision_function")]
        pub fn scores(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
        ) -> $crate::Result<ndarray::Array2<F>> {
            $crate::Classifier::scores(self, x)
        }

        /// Each row's label, as the model inside predicts it.
        ///
        /// # Errors
        /// [As usual](Self#errors).
        pub fn predict(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
        ) -> $crate::Result<ndarray::Array1<L>> {
            $crate::Classifier::predict(self, x)
        }

        /// For each row, a radius such that no attack with a smaller ε changes its prediction.
        ///
        /// # Errors
        /// [As usual](Self#errors).
        #[doc(alias("certify"))]
        pub fn certified_radius(
            &self,
            x: &(impl $crate::Features<F> + ?Sized),
        ) -> $crate::Result<ndarray::Array1<F>> {
            $crate::Classifier::certified_radius(self, x)
        }

        $crate::classifier::classifier_methods!();
    };
}
pub(crate) use wrapper_methods;
