//! The public sum of trees: its parts, predictions, certificates and attacks.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::forest::{Forest, Setup};
use super::rule::{Condition, Rule};
use super::tree::{Split, Tree};
use super::verifier::Verifier;
use crate::classifier::{
    Certify, Evasion, FitReport, Outcome, Verdict, cast_number, smallest_flip, two_class_model,
};
use crate::data::{ClassIndex, Label, Rows, check_label_pair, check_n_columns};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, check};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::numeric::vector::largest_magnitude;
use crate::threat::{Attacker, Edits};

/// A classifier whose score is a sum of trees, with the threat model under which it is certified.
///
/// The trees of a fit are [`Rule`]s, such as "add 0.4 if `amount ≥ 900` and `age < 3`". Columns
/// interact in them, so it is about as accurate as boosted trees, and under ℓ∞ it is the most
/// accurate model here. It prints as a list of its rules.
///
/// `F` is the float type of its rows and rules, and `L` is the label type. It predicts the positive
/// class where the score is at least 0. Train one with [`fit`](Self::fit) or
/// [`builder`](Self::builder), or write one with [`from_rules`](Self::from_rules). To
/// [`audit`](Self::audit) another library's, see [`from_trees`](Self::from_trees), or with the
/// `serde` feature `from_xgboost` and `from_lightgbm`.
///
/// **A NaN in a row is a missing value.** The attacker neither blanks a number nor fills one in.
///
/// ```
/// use robust_linear::{RobustTrees, ndarray::Array2};
///
/// // The class is whether two columns agree, which no sum over the columns can tell.
/// let x = Array2::from_shape_fn((200, 2), |(row, column)| ((row >> column) & 1) as f64);
/// let y: Vec<bool> = x.outer_iter().map(|row| row[0] == row[1]).collect();
/// let model = RobustTrees::fit(&x, &y, 0.25)?;
/// assert_eq!(model.robust_error(&x, &y, 0.25)?, 0.0);
/// println!("{}", model.with_column_names(["billed abroad", "shipped abroad"])?);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Certificates
/// The [radius](Self::certified_radius) is exact where the search finishes within its
/// [budget](Self::with_search_budget), and else a lower bound. An attack that only brings the score
/// to 0, or to within another library's rounding of that, counts as working.
///
/// # Errors
/// Every method that takes rows refuses another number of columns than the model's
/// ([`Error::Shape`]) and an infinite value ([`Error::NotFinite`]). Those that certify or attack
/// also refuse a row that breaks the threat model's rules ([`Error::OutOfRange`],
/// [`Error::NotWhole`], [`Error::TwoLevels`]) or has a NaN in a one-hot group. Those that take
/// labels refuse an unknown one ([`Error::UnknownLabel`]).
#[derive(Clone)]
pub struct RobustTrees<F, L> {
    /// Its numbers are values of `F`.
    pub(super) verifier: Verifier,
    pub(super) classes: [L; 2],
    column_names: Option<Arc<[String]>>,
    pub(super) report: Option<FitReport>,
    float: PhantomData<F>,
}

impl<F: Float, L: Label> RobustTrees<F, L> {
    /// Wraps rules that were written or trained elsewhere, to certify and attack them. Its threat
    /// model is the ℓ∞ ball until [`with_threat`](Self::with_threat) sets another.
    ///
    /// `classes` holds the label for negative scores, then the label for the others.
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
    /// If `n_columns` is 0 or above 2²⁶, a condition's column is not below it, a threshold is NaN,
    /// a rule has more than 4,096 thresholds, a value or the intercept is not finite, or the two
    /// labels are equal.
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
        Self::new(Forest::new(trees, intercept.widen(), attacker, Setup::default())?, classes)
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

    /// Its labels and names with other trees, and so with no report.
    pub(super) fn with_forest<G>(&self, forest: Forest) -> RobustTrees<G, L> {
        let (classes, column_names) = (self.classes.clone(), self.column_names.clone());
        RobustTrees {
            verifier: Verifier::new(forest, self.verifier.budget),
            classes,
            column_names,
            report: None,
            float: PhantomData,
        }
    }

    /// The same model with a name for each column. It prints its rules with them, and saves them.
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

    /// The same model, with these `levels` for the codes 0, 1, … of a `column` of categories. The
    /// list may be empty if they have no names.
    ///
    /// **An attack switches such a column to any other code, or to missing, as one move.** That has
    /// the size of a change by 1, which is 1 divided by the column's
    /// [scale](crate::Threat::scales). [`freeze`](crate::Threat::freeze) forbids it.
    ///
    /// # Errors
    /// If it has no such column.
    pub fn with_categories(
        &self,
        column: usize,
        levels: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self> {
        Split::check_column(column, self.n_columns())?;
        let mut setup = self.forest().setup.clone();
        setup.categories.insert(column, levels.into_iter().map(Into::into).collect());
        Ok(self.with_forest(self.forest().with(self.forest().intercept(), setup)?))
    }

    /// The names of the codes 0, 1, … if `column` holds [categories](Self::with_categories). The
    /// list is empty if they are not known.
    pub fn categories(&self, column: usize) -> Option<&[String]> {
        self.forest().setup.categories.get(&column).map(Vec::as_slice)
    }

    /// One rule for each leaf that is not 0. With the intercept, they add up to the score.
    ///
    /// Those of a fit come with the most important first: the one whose value is, on average over
    /// the training rows, farthest from its own mean.
    pub fn rules(&self) -> Vec<Rule<F>> {
        let mut rules = Vec::new();
        for tree in &self.forest().trees {
            tree.for_each_path(|path, value| rules.push(Rule::of_path(tree, path, value)));
        }
        let can_hold =
            |condition: &Condition<F>| condition.missing || condition.low < condition.high;
        rules.retain(|rule| rule.conditions.iter().all(can_hold));
        rules
    }

    /// The score of a row for which no rule holds.
    pub fn intercept(&self) -> F {
        F::nearest(self.forest().intercept())
    }

    /// The same trees with another `intercept`, and no report. To flag from a score of `cut` up,
    /// take `cut` from the present one.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn with_intercept(&self, intercept: F) -> Result<Self> {
        Ok(self.with_forest(self.forest().with(intercept.widen(), self.forest().setup.clone())?))
    }

    /// Whether every tree is flat, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        let is_flat = |tree: &Tree| {
            tree.splits.is_empty() || tree.leaves.windows(2).all(|pair| pair[0] == pair[1])
        };
        self.forest().trees.iter().all(is_flat)
    }

    pub(super) fn raw_scores(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        self.forest().scores(rows)
    }

    fn rebuilt<G: Float>(&self, attacker: Attacker) -> Result<RobustTrees<G, L>> {
        let trees = self.forest().trees.iter().map(Tree::cast::<G>).collect::<Result<_>>()?;
        let intercept: G = cast_number(self.intercept())?;
        let mut setup = self.forest().setup.clone();
        if setup.score_error > 0.0 && size_of::<G>() < size_of::<F>() {
            let magnitudes = self.forest().trees.iter().map(|tree| largest_magnitude(&tree.leaves));
            let total = magnitudes.sum::<f64>() + intercept.widen().abs();
            setup.score_error += G::epsilon().widen() * total;
        }
        Ok(self.with_forest(Forest::new(trees, intercept.widen(), attacker, setup)?))
    }
}

two_class_model!(RobustTrees { verifier, column_names, float }, Trees, PairwiseTrees);

impl<F: Float, L: Label> Certify for RobustTrees<F, L> {
    fn attacker(&self) -> &Attacker {
        self.forest().attacker()
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.forest().classes(rows)
    }

    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        self.verifier.verdicts::<F>(rows)
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.verifier.outcomes::<F>(rows, classes, eps)
    }

    fn is_exact(&self) -> bool {
        self.forest().is_bound_exact()
    }

    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        self.verifier.attacks::<F>(rows, classes, eps)
    }

    fn evasion(&self, row: &dyn Rows, verdict: Verdict) -> Result<Option<Evasion>> {
        let attack = |eps| Ok(self.attacks(row, &[verdict.class], eps)?.concat());
        match self.is_exact() {
            true => smallest_flip(self, row, verdict.class, verdict.radius, attack),
            false => Ok(self.verifier.evasion::<F>(row, verdict)),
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
