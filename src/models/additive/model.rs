//! `RobustAdditive`, the public additive classifier: its constructors and accessors, and the
//! methods that connect it to the certifier.

use std::fmt;
use std::sync::Arc;

use super::attack::worst_case_edits;
use super::certificate::AdditiveCertifier;
use super::function::StepFunction;
use super::score::FixedPointScorer;
use crate::classifier::{
    CertifiedPrediction, Certify, FitReport, Outcome, cast_number, two_class_model,
};
use crate::data::{ClassIndex, Label, Rows, check_label_pair, check_n_columns};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, check};
use crate::norm::Lp;
use crate::numeric::float::Float;
use crate::threat::{Attacker, Edits};

/// An additive classifier, `f(x) = b + Σ gⱼ(xⱼ)`, together with the threat model under which it is
/// certified.
///
/// Each `gⱼ` is a [`StepFunction`] of one column, so the model can be inspected column by column.
/// Under ℓ∞ its certificates are exact, and its robust error is usually far below a linear model's.
///
/// `F` is the float type of the rows and step functions, and `L` is the label type. The model
/// predicts the positive class where `f(x) ≥ 0`. Train one with [`fit`](Self::fit) or
/// [`builder`](Self::builder), or wrap step functions trained elsewhere with
/// [`from_steps`](Self::from_steps).
///
/// ```
/// use robust_linear::{RobustAdditive, ndarray::array};
///
/// // No linear model separates these classes, but a function with two thresholds does.
/// let x = array![[0.0], [1.0], [4.0], [5.0], [8.0], [9.0]];
/// let y = ["bad", "bad", "good", "good", "bad", "bad"];
/// let model = RobustAdditive::fit(&x, &y, 0.5)?;
///
/// assert_eq!(model.steps()[0].thresholds(), [2.5, 6.5]);
/// assert_eq!(model.robust_error(&x, &y, 0.5)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Limitations
/// - On a few hundred rows with smooth columns, the model is no better than a linear one. It also
///   cannot use a small difference between two large columns.
/// - A column gets at most 32 rising and 32 falling steps. A category level or a word that only one
///   or two rows have is left out.
/// - Under ℓ1 or ℓ2, the fit may return the linear model written as up to about 16,000 small steps.
///   That is slightly less accurate than the linear model, and takes milliseconds to certify a row.
/// - Against edits, steps can help on amounts beside categories, but they trail the linear model if
///   the attacker has hundreds of edits. With a movable category of thousands of levels under ℓ1,
///   training is slow.
/// - Under ℓ1 with integer columns, a radius above 1,024 edits is exact only if the number of
///   steps, times the lesser of the number of combinations of intervals and the edits that would
///   cross every range, is below 2²². Giving counts a [`range`](crate::Threat::range) helps.
/// - Scores are summed in fixed point. A margin or a step below about 10⁻¹⁵ of the model's largest
///   value may count as 0 in a certificate. Predictions stay exact.
///
/// # Certificates
/// - Under ℓ∞, the [certified radius](Self::certified_radius) is exact, up to a few units in the
///   last place, and [`attack`](Self::attack) finds the worst case.
/// - **Under other ℓp norms the radius is usually a lower bound.** The robust error is then an
///   upper bound, and the recalls of a [`roc_curve`](Self::roc_curve) are lower bounds. Attacks are
///   valid but may not be the worst, and [`cheapest_evasion`](Self::cheapest_evasion) may miss a
///   smaller adversarial example. [`has_exact_certificates`](Self::has_exact_certificates) tells
///   whether a given model's radii are exact.
/// - Only [`Lp`] norms are supported. Training and [`with_threat`](Self::with_threat) return
///   [`Error::Unsupported`] for any other norm.
/// - An attack that brings the score to exactly 0 counts as successful, for either class.
/// - The monotonicity checks [`is_increasing`](Self::is_increasing) and
///   [`is_decreasing`](Self::is_decreasing) are exact, and the feature contributions from
///   [`explain`](Self::explain) are exact Shapley values.
/// - [`scores`](Self::scores) returns the single score `f(x)` of each row, whereas
///   [`Classifier::scores`](crate::Classifier::scores) has the two columns `−f(x)` and `f(x)`.
///
/// # Errors
/// Every method that takes rows rejects the wrong number of columns ([`Error::Shape`]) and values
/// that are not finite ([`Error::NotFinite`]). Methods that certify or attack also reject a row
/// that violates a range, integer or one-hot constraint of the threat model ([`Error::OutOfRange`],
/// [`Error::NotWhole`], [`Error::TwoLevels`]). Methods that take labels reject an unknown label
/// ([`Error::UnknownLabel`]).
#[derive(Clone)]
pub struct RobustAdditive<F, L> {
    steps: Vec<StepFunction<F>>,
    intercept: F,
    classes: [L; 2],
    pub(super) certifier: Arc<AdditiveCertifier>,
    pub(super) report: Option<FitReport>,
}

impl<F: Float, L: Label> RobustAdditive<F, L> {
    /// Wraps a classifier trained elsewhere, such as boosted stumps, to certify and attack it. Its
    /// threat model is the ℓ∞ ball until [`with_threat`](Self::with_threat) sets another.
    ///
    /// `steps` may come in any order. Functions of the same column are summed, and the sums are
    /// rounded to `F`. `classes` is `[negative label, positive label]`.
    ///
    /// For an `ExplainableBoostingClassifier` without interactions, use `f64`. A column's
    /// thresholds are its `bins_`, and its values are its `term_scores_` without the first and the
    /// last. To convert a test `x ≤ t`, see [`StepFunction::new`]. If stumps all vote ±1, an
    /// intercept of −0.5 makes a tie negative, as in scikit-learn.
    ///
    /// ```
    /// use robust_linear::{RobustAdditive, StepFunction, ndarray::array};
    ///
    /// let stumps = [(0, 0.5_f64, -1.0, 1.0), (1, 2.0, 0.5, -0.25), (0, 0.75, 0.0, 1.0)]
    ///     .map(|(column, split, left, right)| StepFunction::new(column, [split], [left, right]));
    /// let stumps = stumps.into_iter().collect::<Result<Vec<_>, _>>()?;
    /// let model = RobustAdditive::from_steps(2, stumps, 0.0, ["ham", "spam"])?;
    /// assert_eq!(model.steps()[0].values(), [-1.0, 1.0, 2.0]);
    /// assert!((model.certified_radius(&array![[0.9, 0.0]])?[0] - 0.4).abs() < 1e-12);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `n_columns` is 0 or above 2²⁶, a function's column is `n_columns` or more, the intercept
    /// or a sum is not finite, or the two labels are equal.
    pub fn from_steps(
        n_columns: usize,
        steps: impl IntoIterator<Item = StepFunction<F>>,
        intercept: F,
        classes: [L; 2],
    ) -> Result<Self> {
        let steps = StepFunction::merge_by_column(steps.into_iter().collect())?;
        check::count("the number of columns", n_columns)?;
        check_n_columns(0, n_columns)?;
        Self::new(steps, intercept, classes, Attacker::new::<F>(&Lp::INFINITY.into(), n_columns)?)
    }

    /// `steps` must have one function for each column in use, by increasing column.
    pub(super) fn new(
        steps: Vec<StepFunction<F>>,
        intercept: F,
        classes: [L; 2],
        attacker: Attacker,
    ) -> Result<Self> {
        if let Some(column) = steps.last().map(StepFunction::column) {
            let requirement = "below the number of columns";
            check::that(
                column < attacker.n_columns,
                "a step function's column",
                requirement,
                column as f64,
            )?;
        }
        check::that(intercept.is_finite(), "the intercept", "finite", intercept.widen())?;
        check_label_pair(&classes)?;

        let certifier =
            Arc::new(AdditiveCertifier::new(FixedPointScorer::new(&steps, intercept), attacker)?);
        Ok(Self { steps, intercept, classes, certifier, report: None })
    }

    /// The step function of each column in use, by increasing column. In a fitted model, every
    /// function satisfies `gⱼ(0) = 0`.
    pub fn steps(&self) -> &[StepFunction<F>] {
        &self.steps
    }

    /// The intercept `b`.
    pub fn intercept(&self) -> F {
        self.intercept
    }

    /// Whether every function is flat, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        self.steps
            .iter()
            .all(|function| function.values().windows(2).all(|pair| pair[0] == pair[1]))
    }

    pub(super) fn raw_scores(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        self.scorer().map_predictions(rows, |_, _, prediction| prediction.score)
    }

    /// A copy in the float type `G`, with the given `attacker` and no fit report.
    fn copy_with_attacker<G: Float>(&self, attacker: Attacker) -> Result<RobustAdditive<G, L>> {
        let steps = self.steps.iter().map(StepFunction::cast).collect::<Result<_>>()?;
        RobustAdditive::new(steps, cast_number(self.intercept)?, self.classes.clone(), attacker)
    }

    pub(super) fn scorer(&self) -> &FixedPointScorer {
        &self.certifier.scorer
    }
}

two_class_model!(RobustAdditive { steps, intercept, certifier }, Additive, PairwiseAdditive);

impl<F: Float, L: Label> Certify for RobustAdditive<F, L> {
    fn attacker(&self) -> &Attacker {
        &self.certifier.attacker
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.scorer().map_predictions(rows, |_, _, prediction| prediction.class())
    }

    fn certified_predictions(&self, rows: &dyn Rows) -> Result<Vec<CertifiedPrediction>> {
        self.certifier.attacker.check_rows(rows)?;
        self.certifier.certified_predictions::<F>(rows)
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.certifier.attacker.check_rows(rows)?;
        self.certifier.outcomes::<F>(rows, classes, eps)
    }

    fn is_exact(&self) -> bool {
        self.certifier.is_exact()
    }

    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        let certifier = &self.certifier;
        certifier.attacker.check_rows(rows)?;
        rows.try_map_rows(|index, row| {
            row.check_finite(index)?;
            Ok(worst_case_edits::<F>(certifier, classes[index].into(), row, eps))
        })
    }
}

impl<F: fmt::Debug, L: fmt::Debug> fmt::Debug for RobustAdditive<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("RobustAdditive")
            .field("n_columns", &self.certifier.attacker.n_columns)
            .field("steps", &self.steps)
            .field("intercept", &self.intercept)
            .field("classes", &self.classes)
            .field("threat", &self.certifier.attacker.threat)
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
