//! [`RobustMulticlass`], the public multiclass linear model, and its constructors.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef2, AsArray};

use crate::classifier::FitReport;
use crate::data::{Label, check_labels};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, check};
use crate::models::linear_scores::{
    LinearScores, LinearScoresCertifier, MAX_PIECES, linear_scores_model,
};
use crate::numeric::float::Float;
use crate::threat::{Attacker, Threat};

/// A linear classifier for any number of classes, with the threat model under which it is
/// certified.
///
/// Each class has a score `fₖ(x) = wₖ·x + bₖ`, and the class with the largest score is predicted,
/// as in the softmax layer of a neural network. `F` is the float type of the rows and weights, and
/// `L` is the label type. Train a model with [`fit`](Self::fit) or [`builder`](Self::builder), or
/// wrap weights trained elsewhere with [`from_weights`](Self::from_weights).
///
/// The model suits embeddings under ℓ2 or Mahalanobis attacks. Under ℓ∞, a one-vs-one
/// [`Pairwise`](crate::Pairwise) model usually has a much lower robust error.
///
/// An attack minimises a row's margin: the score of its true class minus the largest score of any
/// other class.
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
/// # Limitations Training lacks the multi-start optimisation and the final checks of the two-class
/// linear fit, which one-vs-one linear models have. With placeholders for missing values, such as
/// −9999, or with a small distant cluster of wrong labels, its error is up to about 3 points higher
/// than theirs. The gap is 4 to 8 points if such a cluster holds a fifth of a class, and far more
/// if every class has one. Categories with many rare levels also cost a few points.
///
/// Training treats integer columns as continuous, and ℓ1 as ℓp with `p = 64/63`. Distances between
/// classes are cached as they are needed, so a model's first few hundred certificates are slower.
/// Against edits, it also caches sorted weights for the pairs of classes that it meets, up to 2²⁵
/// values.
///
/// # Certificates
/// For a plain norm ball, the [certified radius](Self::certified_radius) is the minimum of
/// `(f_y − fₖ) / ‖w_y − wₖ‖*` over the other classes `k`, where `y` is the predicted class and
/// `‖·‖*` is the dual norm. If the threat model gives `y` a budget (a multiple of ε), that minimum
/// is divided by it. The radius is exact up to rounding, unless integer constraints make it [a
/// lower bound](Self::has_exact_certificates).
///
/// # Errors
/// Every method that takes rows rejects the wrong number of columns ([`Error::Shape`]), a value
/// that is not finite ([`Error::NotFinite`]), and a score that overflows `f64`
/// ([`Error::Overflow`]). Methods that certify or attack also reject a row that violates the threat
/// model's constraints ([`Error::OutOfRange`], [`Error::NotWhole`], [`Error::TwoLevels`]). Methods
/// that take labels reject an unknown label ([`Error::UnknownLabel`]).
#[derive(Clone)]
pub struct RobustMulticlass<F, L> {
    pub(crate) certifier: Arc<LinearScoresCertifier<F>>,
    classes: Vec<L>,
    pub(super) report: Option<FitReport>,
}

impl<F: Float, L: Label> RobustMulticlass<F, L> {
    /// Wraps a multiclass linear model trained elsewhere, to certify and attack it. The threat
    /// model is the ℓ2 ball until [`with_threat`](Self::with_threat) sets another.
    ///
    /// `weights` has a row for each of `classes`, which may come in any order. That is the layout
    /// of scikit-learn's `coef_` and of PyTorch's `Linear.weight`. For two classes `coef_` has a
    /// single row, which [`RobustLinear::from_weights`](crate::RobustLinear::from_weights) takes.
    /// The `coef_` of an `SVC` has a row for each pair of classes, and cannot be used here.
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
    /// If the sizes disagree, a number is not finite, a label is repeated, or the number of labels
    /// is not between 2 and 4,096.
    pub fn from_weights<'b>(
        weights: &ArrayRef2<F>,
        intercepts: impl AsArray<'b, F>,
        classes: impl IntoIterator<Item = L>,
    ) -> Result<Self> {
        check::limit("classes", &[weights.nrows()], MAX_PIECES as u64)?;
        let classes = classes.into_iter().take(MAX_PIECES + 1).collect();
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
        check_labels(&classes, MAX_PIECES)?;
        check::size("rows of weights, one for each class", classes.len(), weights.nrows())?;
        check::size("intercepts, one for each class", classes.len(), intercepts.len())?;
        let piece_classes = (0..classes.len()).collect();
        Self::from_linear_scores(
            LinearScores::new(weights, intercepts, piece_classes)?,
            classes,
            attacker,
        )
    }
}

linear_scores_model!(RobustMulticlass, Multiclass);
