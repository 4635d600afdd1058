//! The public piecewise model: its parts, predictions, certificates and attacks.

use std::sync::Arc;

use ndarray::Array1;

use crate::classifier::FitReport;
use crate::data::Label;
use crate::models::head::{Rivals, head_model};
use crate::numeric::float::Float;

/// Several hyperplanes for each of two or more classes, with the threat model under which they are
/// certified.
///
/// Each *piece* has a score `wₘ·x + bₘ` and belongs to a class, and the largest score wins. So a
/// class's region is a union of convex cells. `F` is the float type of its rows and weights, and
/// `L` is the label type. Train one with [`fit`](Self::fit) or [`builder`](Self::builder), or wrap
/// a nearest-prototype classifier with [`from_prototypes`](Self::from_prototypes).
///
/// It suits ℓ2 and Mahalanobis attacks on classes that no hyperplane separates. Its radii are lower
/// bounds, unless every class has one piece.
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
/// A class's [score](Self::scores) is that of its best piece.
///
/// # Certificates
/// Each piece `r` of another class must trail one of the predicted class's four best pieces `o`. For
/// a plain ball, that gives the [radius](Self::certified_radius)
/// `min_r max_o (f_o − f_r) / ‖w_o − w_r‖*`. It is a lower bound, and
/// [`cheapest_evasion`](Self::cheapest_evasion) gives an upper one.
///
/// # Errors
/// Every method that takes rows or labels refuses those that [a
/// head](crate::RobustMulticlass#errors) would.
#[derive(Clone)]
pub struct RobustPiecewise<F, L> {
    pub(super) rivals: Arc<Rivals<F>>,
    classes: Vec<L>,
    pub(super) report: Option<FitReport>,
}

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    pub(crate) fn with_labels<M>(self, classes: Vec<M>) -> RobustPiecewise<F, M> {
        RobustPiecewise { rivals: self.rivals, classes, report: self.report }
    }

    /// The number of pieces, of all classes together.
    pub fn n_pieces(&self) -> usize {
        self.rivals.head.n_pieces()
    }

    /// The label of each piece.
    pub fn owners(&self) -> Array1<L> {
        self.rivals.head.owners.iter().map(|&class| self.classes[class].clone()).collect()
    }
}

head_model!(RobustPiecewise, Piecewise);
