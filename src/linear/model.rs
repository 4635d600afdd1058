//! The public linear model: its parts, predictions, certificates and attacks.

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, AsArray};

use super::certificate::certify;
use super::scores::{Hyperplane, predicted_class};
use crate::classifier::{
    Certify, Classifier, FitReport, Outcome, Verdict, evaluation_methods, narrow_scores,
};
use crate::data::{
    ClassIndex, Features, Label, LabelledRows, NEGATIVE, POSITIVE, Rows, check_label_pair,
    table_with_columns,
};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, check};
use crate::numeric::float::{Float, widen_all};
use crate::pairwise::TwoClass;
use crate::threat::{Attacker, BestResponse, Threat};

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
/// # Errors
/// Every method that takes rows refuses another number of columns than the model's ([`Error::Shape`]), a value
/// that is not finite ([`Error::NotFinite`]), and a score past the range of `f64`
/// ([`Error::Overflow`]). Those that certify or attack also refuse a row outside the threat model's
/// ranges ([`Error::OutOfRange`]). Those that take labels refuse an unknown one
/// ([`Error::UnknownLabel`]).
#[derive(Clone, Debug)]
pub struct RobustLinear<F, L> {
    weights: Array1<F>,
    intercept: F,
    classes: [L; 2],
    threat: Threat,
    attacker: Attacker,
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
        Self::new(weights.into().iter().copied().collect(), intercept, classes, Threat::default())
    }

    pub(super) fn new(
        weights: Array1<F>,
        intercept: F,
        classes: [L; 2],
        threat: Threat,
    ) -> Result<Self> {
        check::count("the number of weights", weights.len())?;
        check::finite("the weight vector", &widen_all(&weights))?;
        check::that(intercept.is_finite(), "the intercept", "finite", intercept.widen())?;
        check_label_pair(&classes)?;
        let attacker = Attacker::new::<F>(&threat, weights.len())?;
        Ok(Self { weights, intercept, classes, threat, attacker, report: None })
    }

    /// The model nearest to a solver's result.
    pub(crate) fn nearest(
        weights: &[f64],
        intercept: f64,
        classes: [L; 2],
        threat: Threat,
    ) -> Result<Self> {
        // Adding 0 turns −0 into 0.
        let weights: Array1<F> = weights.iter().map(|&weight| F::nearest(weight + 0.0)).collect();
        let intercept = F::nearest(intercept + 0.0);
        check::no_overflow("the model", &widen_all(weights.iter().chain([&intercept])))?;
        Self::new(weights, intercept, classes, threat)
    }

    /// The same classifier, certified and attacked under another threat model or plain norm.
    ///
    /// The result has no [`report`](Self::report), whose figures belonged to the old threat.
    ///
    /// # Errors
    /// If the threat model is faulty, unsupported or made for another number of columns.
    pub fn with_threat(&self, threat: impl Into<Threat>) -> Result<Self> {
        Self::new(self.weights.clone(), self.intercept, self.classes.clone(), threat.into())
    }

    /// `w`, with one weight for each column.
    pub fn weights(&self) -> ArrayView1<'_, F> {
        self.weights.view()
    }

    /// `b`
    pub fn intercept(&self) -> F {
        self.intercept
    }

    /// The negative label and the positive label.
    pub fn classes(&self) -> &[L; 2] {
        &self.classes
    }

    /// The threat model of its certificates and attacks.
    pub fn threat(&self) -> &Threat {
        &self.threat
    }

    /// Whether all weights are zero, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        self.weights.iter().all(|weight| weight.is_zero())
    }

    /// How the fit went. `None` if the model was not made by minimising an objective, or has been
    /// changed since.
    pub fn report(&self) -> Option<&FitReport> {
        self.report.as_ref()
    }

    /// Each row's score, `w·x + b`. Its sign is exact.
    ///
    /// # Errors
    /// [As usual](Self#errors), and if a score does not fit `F`.
    pub fn scores(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
        let rows = table_with_columns(x, self.n_columns())?;
        narrow_scores(self.hyperplane().map_scores(&*rows, |_, score, _| score.value)?)
    }

    /// Each row's label: the positive one where the exact score is at least 0.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    pub fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
        Classifier::predict(self, x)
    }

    /// For each row, a radius such that no attack with a smaller ε changes its prediction.
    ///
    /// For a plain ball it is `|w·x + b| / ‖w‖*`. It is exact but for a rounding margin, which
    /// always lowers it, and infinite if no attack can work. With class budgets, it takes the row
    /// to be of its predicted class.
    ///
    /// # Errors
    /// [As usual](Self#errors). With ranges, each row visits every weight that is not zero, and
    /// more than 10¹⁰ visits beyond the stored values are [`Error::TooLarge`].
    pub fn certified_radius(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
        Classifier::certified_radius(self, x)
    }

    evaluation_methods!();

    /// The worst-case attack: each row moved, within `eps`, to where its true label scores lowest.
    ///
    /// Each point lies in the allowed set as stored. An attack may touch every column, so this
    /// method takes only dense rows.
    ///
    /// # Errors
    /// If `eps` is negative or not finite, and [as usual](Self#errors).
    pub fn attack<'y>(&self, x: &ArrayRef2<F>, y: impl AsArray<'y, L>, eps: F) -> Result<Array2<F>>
    where
        L: 'y,
    {
        let eps = check::non_negative("eps", eps.widen())?;
        let LabelledRows { rows, classes } = self.labelled_rows(x, y.into())?;
        rows.check_finite()?;
        self.attacker.check_ranges(&*rows)?;
        let responses = BestResponse::of_both_classes(&self.attacker, &widen_all(&self.weights))?;
        let directions = [responses[NEGATIVE].direction()?, responses[POSITIVE].direction()?];
        let mut attacked = Array2::zeros(x.dim());
        for (row, class) in classes.into_iter().map(usize::from).enumerate() {
            let point =
                responses[class].attack::<F>(&widen_all(x.row(row)), &directions[class], eps);
            attacked.row_mut(row).assign(&Array1::from(point));
        }
        Ok(attacked)
    }

    pub(super) fn hyperplane(&self) -> Hyperplane {
        Hyperplane { weights: widen_all(&self.weights), intercept: self.intercept.widen() }
    }

    pub(super) fn labelled_rows<'x>(
        &self,
        x: &'x (impl Features<F> + ?Sized),
        y: ArrayView1<'_, L>,
    ) -> Result<LabelledRows<'x>> {
        LabelledRows::new(x, y, self.n_columns(), &self.classes)
    }
}

impl<F: Float, L: Label> Classifier<F, L> for RobustLinear<F, L> {
    fn classes(&self) -> &[L] {
        &self.classes
    }
}

impl<F: Float, L: Label> TwoClass for RobustLinear<F, L> {
    type Float = F;
    type Label = L;
    type Indexed = RobustLinear<F, ClassIndex>;

    fn labelled(model: Self::Indexed, classes: [L; 2]) -> Self {
        let RobustLinear { weights, intercept, threat, attacker, report, .. } = model;
        Self { classes, weights, intercept, threat, attacker, report }
    }

    fn threat(&self) -> &Threat {
        &self.threat
    }

    fn with_threat(&self, threat: Threat) -> Result<Self> {
        self.with_threat(threat)
    }

    fn attack(&self, x: &ArrayRef2<F>, y: ArrayView1<'_, L>, eps: F) -> Result<Array2<F>> {
        self.attack(x, y, eps)
    }
}

impl<F: Float, L: Label> Certify for RobustLinear<F, L> {
    fn n_columns(&self) -> usize {
        self.weights.len()
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.hyperplane().map_scores(rows, |_, score, _| predicted_class(score))
    }

    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        certify::<F, _>(&self.hyperplane(), &self.attacker, rows, |_, verdict| verdict)
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        certify::<F, _>(&self.hyperplane(), &self.attacker, rows, |row, verdict| {
            verdict.outcome(classes[row], eps)
        })
    }
}
