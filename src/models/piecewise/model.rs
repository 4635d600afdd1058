//! [`RobustPiecewise`], the public piecewise-linear model.

use std::sync::Arc;

use ndarray::Array1;

use crate::classifier::FitReport;
use crate::data::Label;
use crate::models::linear_scores::{LinearScoresCertifier, linear_scores_model};
use crate::numeric::float::Float;

/// A piecewise-linear classifier for two or more classes, with the threat model under which it is
/// certified.
///
/// Each class has several linear scores `fₘ(x) = wₘ·x + bₘ`, called *pieces*, and the class of the
/// largest score is predicted. A class's decision region is therefore a union of convex polyhedra.
/// `F` is the float type of the rows and weights, and `L` is the label type. Train a model with
/// [`fit`](Self::fit) or [`builder`](Self::builder), or wrap a nearest-prototype classifier with
/// [`from_prototypes`](Self::from_prototypes).
///
/// The model suits ℓ2 and Mahalanobis attacks on classes that are not linearly separable. Its
/// certified radii are lower bounds, unless every class has one piece.
///
/// ```
/// use robust_linear::{RobustPiecewise, ndarray::{Array1, Array2}};
///
/// // A ring around a disc.
/// let y = Array1::from_shape_fn(200, |row| ["disc", "ring"][row % 2]);
/// let x = Array2::from_shape_fn((200, 2), |(row, column)| {
///     let (sine, cosine) = (row as f64).sin_cos();
///     [1.0, 4.0][row % 2] * [cosine, sine][column]
/// });
/// let model = RobustPiecewise::fit(&x, &y, 0.5)?;
/// assert!(model.n_pieces() > 2);
/// assert_eq!(model.robust_error(&x, &y, 0.5)?, 0.0);
/// # Ok::<(), robust_linear::Error>(())
/// ```
///
/// A class's [score](Self::scores) is the largest score of its pieces.
///
/// # Limitations
/// - Training detects irrelevant columns only in tables of up to 1,024 columns, and misses a
///   pattern that needs four or more columns at once. In those cases, leave out noise yourself.
/// - Training treats integer columns as continuous, and ignores ranges and one-way columns. That
///   stronger attacker can cost all the gain over a linear model.
/// - Norms other than ℓ2 and Mahalanobis train several times as slowly, and start from Euclidean
///   clusters.
/// - Training sees random batches of about a million rows in all, so it can miss a rare flag or a
///   very rare class. For such a class, use `false_positive_rate` or `balanced`.
/// - Training works in `f32`. Rows that lie thousands of standard deviations away, such as those
///   with a placeholder of −9999, get poor pieces. A change in the data's last bits can give a
///   different model that is about as good.
/// - Distances between pieces are cached as they are needed, in up to 270 MB. An attack at an ε far
///   above the radius is slow with thousands of pieces.
///
/// # Certificates
/// The prediction cannot change while each piece `j` of another class scores below at least one
/// piece `i` of the predicted class. For a plain norm ball, the [certified
/// radius](Self::certified_radius) is `min_j max_i (f_i − f_j) / ‖w_i − w_j‖*`, where `‖·‖*` is the
/// dual norm and `i` ranges over the class's four highest-scoring pieces. This is a lower bound on
/// the size of the minimal adversarial perturbation.
///
/// The size of the evasion from [`cheapest_evasion`](Self::cheapest_evasion) is an upper bound, so
/// a smaller evasion may exist. If a class has several pieces and the threat model has integer
/// constraints, an evasion may exist even when that method finds none.
///
/// Feature contributions explain the difference between the two pieces that decide a row, which are
/// the best pieces of the two classes compared. They are the SHAP values of that linear function,
/// and not of the whole model.
///
/// # Errors
/// Every method that takes rows or labels rejects the same input as
/// [`RobustMulticlass`](crate::RobustMulticlass#errors).
#[derive(Clone)]
pub struct RobustPiecewise<F, L> {
    pub(super) certifier: Arc<LinearScoresCertifier<F>>,
    classes: Vec<L>,
    pub(super) report: Option<FitReport>,
}

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    pub(crate) fn with_labels<M>(self, classes: Vec<M>) -> RobustPiecewise<F, M> {
        RobustPiecewise { certifier: self.certifier, classes, report: self.report }
    }

    /// The total number of pieces, over all classes.
    pub fn n_pieces(&self) -> usize {
        self.certifier.linear_scores.n_pieces()
    }

    /// The class label of each piece.
    pub fn owners(&self) -> Array1<L> {
        self.piece_classes().iter().map(|&class| self.classes[class].clone()).collect()
    }

    /// The class index of each piece. The list is non-decreasing.
    pub(crate) fn piece_classes(&self) -> &[usize] {
        &self.certifier.linear_scores.piece_classes
    }
}

linear_scores_model!(RobustPiecewise, Piecewise);
