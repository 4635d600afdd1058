//! The public linear model: its parts, predictions, certificates and attacks.

use std::fmt;
use std::sync::Arc;

use ndarray::{ArrayView1, AsArray};

use super::certificate::Certifier;
use super::scores::predicted_class;
use crate::classifier::{
    Certify, FitReport, Outcome, Verdict, cast_number, cast_numbers, two_class_model,
};
use crate::data::{ClassIndex, Label, Rows, check_label_pair};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, check};
use crate::numeric::float::Float;
use crate::threat::{Attacker, Edits, Threat, Weights};

/// A linear classifier, `f(x) = w·x + b`, with the threat model under which it is certified.
///
/// `F` is the float type of its rows and weights, and `L` is the label type. It predicts the
/// positive class where `f(x) ≥ 0`. Train one with [`fit`](Self::fit) or
/// [`builder`](Self::builder), or wrap weights from elsewhere with
/// [`from_weights`](Self::from_weights).
///
/// ```
/// use robust_linear::{RobustLinear, ndarray::array};
///
/// let x = array![[2.0, 1.0], [3.0, 2.5], [-2.0, -1.0], [-1.5, -3.0]];
/// let y = ["spam", "spam", "ham", "ham"];
/// let model = RobustLinear::fit(&x, &y, 0.5)?;
///
/// let new = array![[2.5, 2.0]];
/// assert_eq!(model.predict(&new)?[0], "spam");
/// assert!(model.certified_radius(&new)?[0] > 0.5);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Certificates
/// For a plain ball, the [radius](Self::certified_radius) is `|w·x + b| / ‖w‖*`. It is exact but for
/// rounding, unless whole moves make it [a bound](Self::has_exact_certificates).
///
/// # Errors
/// Every method that takes rows refuses another number of columns than the model's
/// ([`Error::Shape`]), a value that is not finite ([`Error::NotFinite`]), and a score past the
/// range of `f64` ([`Error::Overflow`]). Those that certify or attack also refuse a row that breaks
/// the threat model's rules ([`Error::OutOfRange`], [`Error::NotWhole`], [`Error::TwoLevels`]).
/// Those that take labels refuse an unknown one ([`Error::UnknownLabel`]).
#[derive(Clone)]
pub struct RobustLinear<F, L> {
    pub(super) certifier: Arc<Certifier<F>>,
    classes: [L; 2],
    pub(super) report: Option<FitReport>,
}

impl<F: Float, L: Label> RobustLinear<F, L> {
    /// Wraps a classifier trained elsewhere, to certify and attack it. Its threat model is the ℓ2
    /// ball until [`with_threat`](Self::with_threat) sets another.
    ///
    /// `classes` holds the label for negative scores, then the label for the others. The second is
    /// the positive class, even if it is the lesser label.
    ///
    /// ```
    /// use robust_linear::{Lp, RobustLinear, ndarray::array};
    ///
    /// let model = RobustLinear::from_weights(&[3.0_f64, -4.0], 0.0, [0, 1])?.with_threat(Lp::ONE)?;
    /// assert!((model.certified_radius(&array![[2.0, -1.0]])?[0] - 2.5).abs() < 1e-12);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are no weights, a number is not finite, or the two labels are equal.
    pub fn from_weights<'w>(
        weights: impl AsArray<'w, F>,
        intercept: F,
        classes: [L; 2],
    ) -> Result<Self> {
        let weights: Vec<F> = weights.into().iter().copied().collect();
        let attacker = Attacker::new::<F>(&Threat::default(), weights.len())?;
        Self::new(weights, intercept, classes, attacker)
    }

    pub(super) fn new(
        weights: Vec<F>,
        intercept: F,
        classes: [L; 2],
        attacker: Attacker,
    ) -> Result<Self> {
        check::count("the number of weights", weights.len())?;
        let certifier = Certifier::new(weights, intercept, attacker);
        check::finite("the weight vector", certifier.hyperplane().weights)?;
        check::that(intercept.is_finite(), "the intercept", "finite", intercept.widen())?;
        check_label_pair(&classes)?;
        Ok(Self { certifier: Arc::new(certifier), classes, report: None })
    }

    /// The model nearest to a solver's result.
    pub(crate) fn nearest(
        weights: &[f64],
        intercept: f64,
        classes: [L; 2],
        threat: Threat,
    ) -> Result<Self> {
        let attacker = Attacker::new::<F>(&threat, weights.len())?;
        Self::nearest_of_entries(weights.iter().copied().enumerate(), intercept, classes, attacker)
    }

    /// The same, from pairs of a column and its weight. The other columns get 0.
    pub(super) fn nearest_of_entries(
        entries: impl Iterator<Item = (usize, f64)>,
        intercept: f64,
        classes: [L; 2],
        attacker: Attacker,
    ) -> Result<Self> {
        // Adding 0 turns −0 into 0.
        let round = |value: f64| {
            let rounded = F::nearest(value + 0.0);
            check::no_overflow("the model", &[rounded.widen()]).map(|()| rounded)
        };
        let mut weights = vec![F::zero(); attacker.n_columns];
        for (column, weight) in entries {
            weights[column] = round(weight)?;
        }
        Self::new(weights, round(intercept)?, classes, attacker)
    }

    /// `w`, with one weight for each column.
    #[doc(alias("coef", "coefficients"))]
    pub fn weights(&self) -> ArrayView1<'_, F> {
        self.certifier.weights.view()
    }

    /// `b`
    #[doc(alias("bias"))]
    pub fn intercept(&self) -> F {
        self.certifier.intercept
    }

    /// Whether all weights are zero, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        self.weights().iter().all(|weight| weight.is_zero())
    }

    pub(super) fn raw_scores(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        self.certifier.hyperplane().map_scores(rows, |_, score, _| score.value)
    }

    fn rebuilt<G: Float>(&self, attacker: Attacker) -> Result<RobustLinear<G, L>> {
        let weights = cast_numbers(self.weights())?;
        RobustLinear::new(weights, cast_number(self.intercept())?, self.classes.clone(), attacker)
    }
}

two_class_model!(RobustLinear { certifier }, Linear, PairwiseLinear);

impl<F: Float, L: Label> Certify for RobustLinear<F, L> {
    fn attacker(&self) -> &Attacker {
        &self.certifier.attacker
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.certifier.hyperplane().map_scores(rows, |_, score, _| predicted_class(score))
    }

    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        self.certifier.verdicts(rows)
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.certifier.outcomes(rows, classes, eps)
    }

    fn is_exact(&self) -> bool {
        self.certifier.attacker.is_exact_for(self.certifier.hyperplane().weights.in_use())
    }

    fn attacks(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        self.certifier.attacks(rows, classes, eps)
    }
}

impl<F: fmt::Debug, L: fmt::Debug> fmt::Debug for RobustLinear<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("RobustLinear")
            .field("weights", &self.certifier.weights)
            .field("intercept", &self.certifier.intercept)
            .field("classes", &self.classes)
            .field("threat", &self.certifier.attacker.threat)
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
