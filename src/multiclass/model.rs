//! The public multiclass head: its parts, predictions, certificates and attacks.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, ArrayView2, AsArray};

use super::rivals::Rivals;
use super::scores::Head;
use crate::classifier::{
    Cast, Certify, Classifier, FitReport, Model, Outcome, Verdict, by_batches, cast_method,
    cast_numbers, classifier_methods, narrow_score,
};
use crate::data::{
    ClassIndex, Features, Label, Rows, check_labels, check_n_columns, table_with_columns,
};
use crate::error::{Error, Result, check};
use crate::numeric::float::{Float, widen_all};
use crate::threat::{Attacker, Edit, Threat};

/// A fit holds a few square matrices of this order.
pub(super) const MAX_CLASSES: usize = 4096;

/// A linear classifier for any number of classes, with the threat model under which it is
/// certified.
///
/// Each class has a score `wₖ·x + bₖ`, and the largest wins, as in the softmax head of a neural
/// network. `F` is the float type of its rows and weights, and `L` is the label type. Train one
/// with [`fit`](Self::fit) or [`builder`](Self::builder), or wrap a head from elsewhere with
/// [`from_weights`](Self::from_weights).
///
/// It suits embeddings under ℓ2 or Mahalanobis attacks. Under ℓ∞, a [`Pairwise`](crate::Pairwise)
/// model usually errs far less.
///
/// An attack takes a row to where its true class leads the best other one by least, or trails it by
/// most.
///
/// ```
/// use robust_linear::{RobustMulticlass, ndarray::array};
///
/// let x = array![[4.0, 0.0], [5.0, 1.0], [0.0, 4.0], [1.0, 5.0], [-4.0, -4.0], [-5.0, -3.0]];
/// let y = ["refund", "refund", "delivery", "delivery", "login", "login"];
/// let model = RobustMulticlass::fit(&x, &y, 0.5)?;
///
/// let new = array![[4.0, 2.0]];
/// assert_eq!(model.predict(&new)?[0], "refund");
/// assert!(model.certified_radius(&new)?[0] > 0.5);
/// assert_eq!(model.nearest_rival(&new)?[0], Some("delivery"));
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// # Errors
/// Every method that takes rows refuses another number of columns than the model's
/// ([`Error::Shape`]), a value that is not finite ([`Error::NotFinite`]), and a score past the
/// range of `f64` ([`Error::Overflow`]). Those that certify or attack also refuse a row that breaks
/// the threat model's rules ([`Error::OutOfRange`], [`Error::NotWhole`], [`Error::TwoLevels`]).
/// Those that take labels refuse an unknown one ([`Error::UnknownLabel`]).
#[derive(Clone)]
pub struct RobustMulticlass<F, L> {
    pub(super) rivals: Arc<Rivals<F>>,
    classes: Vec<L>,
    pub(super) report: Option<FitReport>,
}

impl<F: Float, L: Label> RobustMulticlass<F, L> {
    /// Wraps a head trained elsewhere, to certify and attack it. Its threat model is the ℓ2 ball
    /// until [`with_threat`](Self::with_threat) sets another.
    ///
    /// `weights` has a row for each of `classes`, which may come in any order. That is the layout
    /// of scikit-learn's `coef_` and of PyTorch's `Linear.weight`. For two classes `coef_` has a
    /// single row, which [`RobustLinear::from_weights`](crate::RobustLinear::from_weights) takes.
    /// The `coef_` of an `SVC` has a row for each pair of classes, and is no head.
    ///
    /// ```
    /// use robust_linear::{RobustMulticlass, ndarray::array};
    ///
    /// let weights = array![[1.0_f64, 0.0], [0.0, 1.0], [-1.0, 0.0]];
    /// let model = RobustMulticlass::from_weights(&weights, &[0.0; 3], ["east", "north", "west"])?;
    /// assert!((model.certified_radius(&array![[3.0, -4.0]])?[0] - 3.0).abs() < 1e-12);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the sizes disagree, a number is not finite, or there are not from 2 to 4,096 labels, all
    /// distinct.
    pub fn from_weights<'b>(
        weights: &ArrayRef2<F>,
        intercepts: impl AsArray<'b, F>,
        classes: impl IntoIterator<Item = L>,
    ) -> Result<Self> {
        check::limit("classes", &[weights.nrows()], MAX_CLASSES as u64)?;
        let classes = classes.into_iter().take(MAX_CLASSES + 1).collect();
        let attacker = Attacker::new::<F>(&Threat::default(), weights.ncols())?;
        let weights = weights.as_standard_layout().into_owned();
        Self::new(weights, intercepts.into().iter().copied().collect(), classes, attacker)
    }

    pub(super) fn new(
        weights: Array2<F>,
        intercepts: Array1<F>,
        classes: Vec<L>,
        attacker: Attacker,
    ) -> Result<Self> {
        check_labels(&classes, MAX_CLASSES)?;
        check::size("rows of weights, one for each class", classes.len(), weights.nrows())?;
        check::size("intercepts, one for each class", classes.len(), intercepts.len())?;
        check_n_columns(weights.nrows(), weights.ncols())?;
        if let Some(((row, column), _)) =
            weights.indexed_iter().find(|(_, weight)| !weight.is_finite())
        {
            return Err(Error::NotFinite {
                input: "the weight matrix",
                row: Some(row),
                column: Some(column),
            });
        }
        check::finite("the list of intercepts", &widen_all(&intercepts))?;

        let rivals = Arc::new(Rivals::new(Head::new(weights, intercepts), attacker)?);
        Ok(Self { rivals, classes, report: None })
    }

    cast_method!(RobustMulticlass<G, L>);

    /// The weights, with a row for each of [`classes`](Self::classes).
    pub fn weights(&self) -> ArrayView2<'_, F> {
        self.rivals.head.weights.view()
    }

    /// The intercept of each class.
    pub fn intercepts(&self) -> ArrayView1<'_, F> {
        self.rivals.head.intercepts.view()
    }

    /// The label of each class. After a fit they are in rising order.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// Whether all classes have the same weights, so that every row gets the same label.
    pub fn is_constant(&self) -> bool {
        let weights = self.weights();
        weights.outer_iter().all(|own| own == weights.row(0))
    }

    /// Each row's score for each class. Two may round to the same value where
    /// [`predict`](Self::predict) still tells them apart.
    ///
    /// # Errors
    /// [As usual](Self#errors), and if a score does not fit `F`.
    pub fn scores(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array2<F>> {
        let rows = table_with_columns(x, self.n_columns())?;
        let n_classes = self.classes.len();
        let of_batch = |rows: &dyn Rows| {
            let scores: Vec<Vec<f64>> =
                self.rivals.head.map_scores(rows, |scores| scores.all().collect())?;
            Ok(Array2::from_shape_fn((scores.len(), n_classes), |(row, class)| scores[row][class]))
        };
        by_batches(&*rows, n_classes, &of_batch, narrow_score)
    }

    /// Each row's label: that of the largest exact score, or of the last class if several tie.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    pub fn predict(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<L>> {
        Classifier::predict(self, x)
    }

    /// For each row, a radius such that no attack with a smaller ε changes its prediction.
    ///
    /// For a plain ball it is the least `(f_y − fₖ) / ‖w_y − wₖ‖*` over the other classes `k`. It
    /// is exact but for a rounding margin, which always lowers it, unless whole moves make it [a
    /// bound](Self::has_exact_certificates). It is infinite if no attack can work.
    ///
    /// # Errors
    /// [As usual](Self#errors).
    pub fn certified_radius(&self, x: &(impl Features<F> + ?Sized)) -> Result<Array1<F>> {
        Classifier::certified_radius(self, x)
    }

    classifier_methods!();
}

impl<F: Float, L: Label> Classifier<F, L> for RobustMulticlass<F, L> {}

impl<F: Float, L: Label> Model for RobustMulticlass<F, L> {
    type Float = F;
    type Label = L;

    fn labels(&self) -> &[L] {
        &self.classes
    }

    fn fit_report(&self) -> Option<&FitReport> {
        self.report.as_ref()
    }

    fn is_flat(&self) -> bool {
        self.is_constant()
    }

    fn with_attacker(&self, attacker: Attacker) -> Result<Self> {
        let (weights, intercepts) = (self.weights().to_owned(), self.intercepts().to_owned());
        Self::new(weights, intercepts, self.classes.clone(), attacker)
    }
}

impl<F: Float, L: Label> Cast for RobustMulticlass<F, L> {
    type To<G: Float> = RobustMulticlass<G, L>;

    fn cast_to<G: Float>(&self) -> Result<Self::To<G>> {
        let (weights, n_columns) = (cast_numbers(self.weights())?, self.n_columns());
        RobustMulticlass::new(
            Array2::from_shape_fn(self.weights().dim(), |(class, column)| {
                weights[class * n_columns + column]
            }),
            cast_numbers(self.intercepts())?.into(),
            self.classes.clone(),
            Attacker::new::<G>(self.threat(), n_columns)?,
        )
    }
}

impl<F: Float, L: Label> Certify for RobustMulticlass<F, L> {
    fn attacker(&self) -> &Attacker {
        &self.rivals.attacker
    }

    fn predict_classes(&self, rows: &dyn Rows) -> Result<Vec<ClassIndex>> {
        self.rivals.head.map_scores(rows, |scores| Ok(scores.winner()? as ClassIndex))
    }

    fn verdicts(&self, rows: &dyn Rows) -> Result<Vec<Verdict>> {
        self.rivals.certify(rows, |_, verdict| verdict)
    }

    fn outcomes(&self, rows: &dyn Rows, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        self.rivals.certify(rows, |row, verdict| verdict.outcome(classes[row], eps))
    }

    fn is_exact(&self) -> bool {
        self.rivals.attacker.is_exact_for(self.rivals.head.columns_in_use.iter().copied())
    }

    fn attacks(
        &self,
        rows: &dyn Rows,
        classes: &[ClassIndex],
        eps: f64,
    ) -> Result<Vec<Vec<Edit<f64>>>> {
        let rivals = &*self.rivals;
        rivals.attacker.check_rows(rows)?;
        rivals
            .head
            .map_scores(rows, |scores| rivals.attack(scores, classes[scores.index].into(), eps))
    }
}

impl<F: fmt::Debug, L: fmt::Debug> fmt::Debug for RobustMulticlass<F, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("RobustMulticlass")
            .field("weights", &self.rivals.head.weights)
            .field("intercepts", &self.rivals.head.intercepts)
            .field("classes", &self.classes)
            .field("threat", &self.rivals.attacker.threat)
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
