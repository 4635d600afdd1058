//! [`RobustTrees`], the public tree ensemble: its constructors and accessors. Predictions are
//! delegated to [`Forest`], and certificates and attacks to [`Verifier`].

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::forest::{Forest, ForestMetadata};
use super::rule::Rule;
use super::tree::Tree;
use super::verifier::Verifier;
use crate::classifier::{
    CertifiedPrediction, Certify, Evasion, FitReport, Outcome, cast_number, smallest_flip,
    two_class_model,
};
use crate::data::{ClassIndex, Label, Rows, check_label_pair, check_n_columns};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, check};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::vector::largest_magnitude;
use crate::threat::{Attacker, Edits};

/// A tree ensemble for two classes, with the threat model under which it is certified.
///
/// A trained model is a sum of [`Rule`]s, such as "add 0.4 if `amount ≥ 900` and `age < 3`". Rules
/// capture interactions between columns, so the model is about as accurate as gradient-boosted
/// trees, and under ℓ∞ it is the most accurate model in this crate. It prints as a list of its
/// rules.
///
/// `F` is the float type of the rows and rules, and `L` is the label type. The model predicts the
/// positive class where its score is at least 0. Train one with [`fit`](Self::fit) or
/// [`builder`](Self::builder), or write one with [`from_rules`](Self::from_rules). To
/// [`audit`](Self::audit) a model from another library, import it with
/// [`from_trees`](Self::from_trees), or with `from_xgboost` or `from_lightgbm` (which need the
/// `serde` feature).
///
/// **A NaN in a row is a missing value.** The attacker can neither make a numeric value missing nor
/// fill in a missing one.
///
/// ```
/// use robust_linear::{RobustTrees, ndarray::Array2};
///
/// // The label says whether two columns are equal, which no additive model can learn.
/// let x = Array2::from_shape_fn((200, 2), |(row, column)| ((row >> column) & 1) as f64);
/// let y: Vec<bool> = x.outer_iter().map(|row| row[0] == row[1]).collect();
/// let model = RobustTrees::fit(&x, &y, 0.25)?;
/// assert_eq!(model.robust_error(&x, &y, 0.25)?, 0.0);
/// println!("{}", model.with_column_names(["billed abroad", "shipped abroad"])?);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Limitations
/// - On a few hundred rows, rules seldom beat the additive model.
/// - Training chooses among at most 124 thresholds for each column. It keeps at most about 12,000
///   rules, plus up to 4,096 rules of one condition on sparse columns.
/// - A rule grows one condition at a time, so training can miss columns that are informative only
///   in a combination of several, especially among many other columns.
/// - Dense and sparse copies of a table give different rules. Pass rare words or category levels as
///   sparse rows, because each is then tested on all rows and not on a sample.
/// - Under ℓ1 or ℓ2, training on a wide table takes several times as long as under ℓ∞.
/// - If a column had no missing value in training, a NaN in it meets no condition, so treat that
///   row's score with care.
/// - A row gets no search, and so no attack, if setting one up would take more than 2²⁴ node visits
///   and more than the search budget. That can happen with very large trees at a large ε, or with
///   many thousands of categories.
/// - `attack` spends a sixteenth of the search budget on finding the worst case, and the rest only
///   if the attack does not succeed yet. Probability ranges always attack each tree independently.
///   The fit report does so too for a large ensemble under ℓ∞, and otherwise uses a small budget,
///   so its robust error can be slightly above that of `robust_error`.
///
/// # Certificates
/// Verifying a tree ensemble is NP-hard. Each row is verified by branch and bound, within a [search
/// budget](Self::with_search_budget). Results are exact for every row whose search finishes. For
/// the other rows, certificates remain valid but may be conservative:
///
/// - [`certified_radius`](Self::certified_radius) is a lower bound, so
///   [`robust_curve`](Self::robust_curve) is an upper bound on the robust error.
/// - [`robust_error`](Self::robust_error), [`evaluate`](Self::evaluate) and [`audit`](Self::audit)
///   count an undecided row as an error. Verifying one `eps` is easier than finding a radius, so
///   they may certify a row whose `certified_radius` is not above `eps`.
/// - [`roc_curve`](Self::roc_curve) searches for the lowest score of each positive row under
///   attack, with a sixteenth of the search budget. If a search does not finish, the recalls are
///   lower bounds.
/// - [`attack`](Self::attack) returns a valid attack that may not be the worst.
///   [`cheapest_evasion`](Self::cheapest_evasion) may return an evasion that is not the smallest,
///   or miss one that exists.
///
/// [`has_exact_certificates`](Self::has_exact_certificates) is `false` for any model that needs
/// branch and bound, even if the search finishes on every row.
///
/// A row is not certified if an attack can bring its score to exactly 0. For an imported model, it
/// is also not certified if the score can come within the original library's rounding error of 0.
///
/// Other methods that all classifiers share behave as follows for trees:
///
/// - Methods that take rows accept NaN as a missing value. The exception is that methods that
///   certify or attack reject a NaN in a one-hot group.
/// - [`with_threat`](Self::with_threat) accepts only an [`Lp`] norm.
/// - [`scores`](Self::scores) returns one score per row, that of the positive class.
///   [`Classifier::scores`](crate::Classifier::scores) returns a column for each class.
/// - [`explain`](Self::explain) returns the SHAP values of path-dependent TreeSHAP.
/// - [`is_increasing`](Self::is_increasing) and [`is_decreasing`](Self::is_decreasing) are exact,
///   but give up with [`Error::TooLarge`] after a few seconds if the increases and decreases of
///   different trees offset each other in too many ways.
///
/// # Errors
/// Every method that takes rows returns an error if the number of columns differs from the model's
/// ([`Error::Shape`]) or a value is infinite ([`Error::NotFinite`]). Methods that certify or attack
/// also reject a row that violates the threat model's constraints ([`Error::OutOfRange`],
/// [`Error::NotWhole`], [`Error::TwoLevels`]) or has a NaN in a one-hot group. Methods that take
/// labels reject an unknown label ([`Error::UnknownLabel`]).
#[derive(Clone)]
pub struct RobustTrees<F, L> {
    /// Holds the ensemble, in `f64`. The leaf values and the intercept are representable in `F`.
    pub(super) verifier: Verifier,
    pub(super) classes: [L; 2],
    column_names: Option<Arc<[String]>>,
    pub(super) report: Option<FitReport>,
    float: PhantomData<F>,
}

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Builds a model from rules that were written or trained elsewhere, to certify and attack
    /// them. The threat model is the ℓ∞ ball until [`with_threat`](Self::with_threat) sets another.
    ///
    /// `classes` holds the label for scores below 0, then the label for scores of at least 0.
    ///
    /// ```
    /// use robust_linear::{Condition, RobustTrees, Rule, ndarray::array};
    ///
    /// let large_and_new = [Condition::at_least(0, 900.0), Condition::below(1, 30.0).or_missing()];
    /// let model = RobustTrees::from_rules(2, [Rule::new(large_and_new, 2.0)], -1.0, ["fine", "fraud"])?;
    /// let x = array![[1000.0, f64::NAN], [1000.0, 40.0]];
    /// assert_eq!(model.predict(&x)?.to_vec(), ["fraud", "fine"]);
    /// assert_eq!(model.certified_radius(&x)?.mapv(f64::round), array![100.0, 10.0]);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `n_columns` is 0 or above 2²⁶, a condition's column is out of range, a threshold is NaN,
    /// a rule has more than 4,096 thresholds, a rule's value or the intercept is not finite, or the
    /// two labels are equal.
    pub fn from_rules(
        n_columns: usize,
        rules: impl IntoIterator<Item = Rule<F>>,
        intercept: F,
        classes: [L; 2],
    ) -> Result<Self> {
        check::count("the number of columns", n_columns)?;
        check_n_columns(0, n_columns)?;
        let attacker = Attacker::new::<F>(&Lp::INFINITY.into(), n_columns)?;
        let trees = rules.into_iter().map(|rule| rule.to_tree(n_columns));
        let trees = trees.collect::<Result<_>>()?;
        Self::new(
            Forest::new(trees, intercept.widen(), attacker, ForestMetadata::default())?,
            classes,
        )
    }

    pub(super) fn forest(&self) -> &Forest {
        &self.verifier.forest
    }

    pub(crate) fn new(forest: Forest, classes: [L; 2]) -> Result<Self> {
        check_label_pair(&classes)?;
        Ok(Self {
            verifier: Verifier::new(forest, Verifier::DEFAULT_BUDGET),
            classes,
            column_names: None,
            report: None,
            float: PhantomData,
        })
    }

    /// A model with this `forest`, which keeps the labels, column names and search budget of
    /// `self`. It has no fit report.
    pub(super) fn with_forest<G>(&self, forest: Forest) -> RobustTrees<G, L> {
        let (classes, column_names) = (self.classes.clone(), self.column_names.clone());
        RobustTrees {
            verifier: Verifier::new(forest, self.verifier.search_budget),
            classes,
            column_names,
            report: None,
            float: PhantomData,
        }
    }

    /// Returns a copy of the model with a name for each column. The names appear in the printed
    /// rules, and are saved with the model.
    ///
    /// # Errors
    /// If there are more or fewer names than columns.
    pub fn with_column_names(&self, names: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        let names: Arc<[String]> = names.into_iter().map(Into::into).collect();
        check::size("names, one for each column", self.n_columns(), names.len())?;
        Ok(Self { column_names: Some(names), ..self.clone() })
    }

    /// Each column's name, if [`with_column_names`](Self::with_column_names) gave any.
    pub fn column_names(&self) -> Option<&[String]> {
        self.column_names.as_deref()
    }

    /// Returns a copy of the model in which `column` is categorical. `levels` are the names of the
    /// codes 0, 1, …, and may be empty if the codes have no names.
    ///
    /// **An attack can switch a categorical column to any other code, or to missing, in a single
    /// change.** Every switch costs the attacker as much as changing a numeric value by 1. That is,
    /// its size is 1 divided by the column's [scale](crate::Threat::scales). Use
    /// [`freeze`](crate::Threat::freeze) to forbid switches.
    ///
    /// # Errors
    /// If `column` is out of range.
    pub fn with_categories(
        &self,
        column: usize,
        levels: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self> {
        let metadata = self.forest().metadata_with_categories(column, levels)?;
        Ok(self.with_forest(
            self.forest().with_intercept_and_metadata(self.forest().intercept(), metadata)?,
        ))
    }

    /// The names of the codes 0, 1, … of a [categorical](Self::with_categories) column, or `None`
    /// if `column` is not categorical. The list is empty if the names are unknown.
    pub fn categories(&self, column: usize) -> Option<&[String]> {
        self.forest().metadata.categories.get(&column).map(Vec::as_slice)
    }

    /// The model as a list of rules, one for each path to a non-zero leaf. Paths that no row can
    /// take are left out. A row's score is the intercept plus the values of the rules that it
    /// matches.
    ///
    /// The rules of a trained model are sorted by decreasing importance: the mean absolute
    /// deviation, over the training rows, of what the rule adds to the score.
    pub fn rules(&self) -> Vec<Rule<F>> {
        self.rules_as()
    }

    /// The [`rules`](Self::rules) in the float type `G`, which must be at least as precise as `F`.
    pub(crate) fn rules_as<G: Float>(&self) -> Vec<Rule<G>> {
        Rule::from_trees(&self.forest().trees)
    }

    /// The score of a row that matches no rule.
    pub fn intercept(&self) -> F {
        F::nearest(self.forest().intercept())
    }

    /// Returns a copy of the model with a different intercept and no fit report. To move the
    /// decision threshold from a score of 0 to a score of `t`, subtract `t` from the current
    /// intercept.
    ///
    /// # Errors
    /// If `intercept` is not finite.
    pub fn with_intercept(&self, intercept: F) -> Result<Self> {
        Ok(self.with_forest(
            self.forest()
                .with_intercept_and_metadata(intercept.widen(), self.forest().metadata.clone())?,
        ))
    }

    /// Whether every tree is constant, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        let is_flat = |tree: &Tree| {
            tree.splits.is_empty() || tree.leaves.windows(2).all(|pair| pair[0] == pair[1])
        };
        self.forest().trees.iter().all(is_flat)
    }

    pub(super) fn raw_scores(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        self.forest().scores(rows)
    }

    /// The model converted to the float type `G`, under a new threat model.
    fn copy_with_attacker<G: Float>(&self, attacker: Attacker) -> Result<RobustTrees<G, L>> {
        let trees = self.forest().trees.iter().map(Tree::cast::<G>).collect::<Result<_>>()?;
        let intercept: G = cast_number(self.intercept())?;
        let mut metadata = self.forest().metadata.clone();
        // An imported model's `score_error` bounds how far its scores are from the original
        // library's. Rounding the leaf values to a less precise type adds to that error.
        if metadata.score_error > 0.0 && size_of::<G>() < size_of::<F>() {
            let magnitudes = self.forest().trees.iter().map(|tree| largest_magnitude(&tree.leaves));
            let total = magnitudes.sum::<f64>() + intercept.widen().abs();
            metadata.score_error += G::epsilon().widen() * total;
        }
        Ok(self.with_forest(Forest::new(trees, intercept.widen(), attacker, metadata)?))
    }
}

two_class_model!(RobustTrees { verifier, column_names, float }, Trees, PairwiseTrees);

impl<F: Float, L: Label> Certify for RobustTrees<F, L> {
    fn attacker(&self) -> &Attacker {
        self.forest().attacker()
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.forest().predict_classes(rows)
    }

    fn certified_predictions(&self, rows: &dyn Rows) -> Result<Vec<CertifiedPrediction>> {
        self.verifier.certified_predictions::<F>(rows)
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.verifier.outcomes::<F>(rows, classes, eps)
    }

    fn is_exact(&self) -> bool {
        self.forest().is_per_tree_bound_exact()
    }

    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        self.verifier.attacks::<F>(rows, classes, eps)
    }

    fn evasion(&self, row: &dyn Rows, certified: CertifiedPrediction) -> Result<Option<Evasion>> {
        let attack = |eps| Ok(self.attacks(row, &[certified.class], eps)?.concat());
        match self.is_exact() {
            true => smallest_flip(self, row, certified.class, certified.radius, attack),
            false => Ok(self.verifier.evasion::<F>(row, certified)),
        }
    }
}

impl<F: Float, L: Label> fmt::Debug for RobustTrees<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("RobustTrees")
            .field("n_columns", &self.n_columns())
            .field("column_names", &self.column_names)
            .field("rules", &self.rules())
            .field("intercept", &self.intercept())
            .field("classes", &self.classes)
            .field("threat", self.threat())
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
