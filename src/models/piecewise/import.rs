//! Constructors for piecewise-linear models from prototypes or weights that were trained elsewhere.

use ndarray::{Array1, Array2, ArrayRef2, AsArray, Axis};

use super::model::RobustPiecewise;
use crate::data::{Label, encode_classes, table_with_columns};
use crate::error::{Error, Result, check};
use crate::models::linear_scores::{LinearScores, MAX_PIECES};
use crate::numeric::float::{Float, widen_all};
use crate::numeric::order::{median, sort_by_key};
use crate::threat::{Attacker, Threat};

const PROTOTYPES_TOO_CLOSE: Error = Error::Unsupported {
    what: "prototypes so close together, relative to the spread of all prototypes, that rounding \
           gives one of them another's label; try f64",
};

impl<F: Float, L: Label> RobustPiecewise<F, L> {
    /// Builds the classifier that gives a row the label of the nearest of the `prototypes`, by
    /// Euclidean distance. The prototypes may be class means, k-means centres, or the training rows
    /// of a one-nearest-neighbour classifier.
    ///
    /// The threat model is the ℓ2 ball until [`with_threat`](Self::with_threat) sets another.
    ///
    /// The hyperplanes are rounded to `F`, so prefer `f64`. Rounding moves the boundary between two
    /// prototypes by about `u·s²/d`, where `u` is the precision of `F`, `s` is the diameter of the
    /// set of prototypes and `d` is the distance between the two.
    ///
    /// For cosine similarity, scale the prototypes to length 1. In `f32`, two prototypes that are a
    /// thousand times closer than the others may be refused.
    ///
    /// ```
    /// use robust_linear::{RobustPiecewise, ndarray::array};
    ///
    /// let prototypes = array![[0.0_f64, 0.0], [4.0, 0.0], [8.0, 0.0]];
    /// let model = RobustPiecewise::from_prototypes(&prototypes, &["low", "mid", "low"])?;
    /// assert_eq!(model.predict(&array![[4.5, 9.0]])?[0], "mid");
    /// assert!((model.certified_radius(&array![[4.5, 9.0]])?[0] - 1.5).abs() < 1e-12);
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`from_weights`](Self::from_weights). It also fails if the squared distances between
    /// prototypes are out of range for `F`, or if rounding gives a prototype the label of another.
    pub fn from_prototypes<'y>(
        prototypes: &ArrayRef2<F>,
        labels: impl AsArray<'y, L>,
    ) -> Result<Self>
    where
        L: 'y,
    {
        check::limit("pieces", &[prototypes.nrows()], MAX_PIECES as u64)?;
        check::finite_matrix("the matrix of prototypes", prototypes)?;
        let (weights, intercepts) = hyperplanes(prototypes)?;
        let labels = labels.into();
        let model = Self::from_weights(&weights, &intercepts, labels.view())?;

        let linear_scores = &model.certifier.linear_scores;
        let rows = table_with_columns(prototypes, model.n_columns())?;
        let best_pieces = linear_scores.map_row_scores(&*rows, |scores| scores.best_piece())?;
        // Each prototype must get its own label, unless it duplicates the prototype that wins.
        let keeps_its_label = |(prototype, &best_piece): (usize, &usize)| {
            model.classes()[linear_scores.piece_classes[best_piece]] == labels[prototype]
                || linear_scores.weights.row(best_piece) == weights.row(prototype)
        };
        if best_pieces.iter().enumerate().all(keeps_its_label) {
            Ok(model)
        } else {
            Err(PROTOTYPES_TOO_CLOSE)
        }
    }

    /// Wraps linear scores (pieces) that were trained elsewhere, to certify and attack them.
    /// `weights` has a row for each piece, and `owners` has the class label of each piece. The
    /// pieces may come in any order.
    ///
    /// The threat model is the ℓ2 ball until [`with_threat`](Self::with_threat) sets another.
    ///
    /// # Errors
    /// If the sizes disagree, a number is not finite, there are more than 4,096 pieces, or all
    /// pieces have the same label.
    pub fn from_weights<'b, 'y>(
        weights: &ArrayRef2<F>,
        intercepts: impl AsArray<'b, F>,
        owners: impl AsArray<'y, L>,
    ) -> Result<Self>
    where
        L: 'y,
    {
        let (intercepts, owners) = (intercepts.into(), owners.into());
        check::limit("pieces", &[weights.nrows()], MAX_PIECES as u64)?;
        check::size("labels, one for each piece", weights.nrows(), owners.len())?;
        check::size("intercepts, one for each piece", weights.nrows(), intercepts.len())?;
        // Check before the pieces are sorted, so that an error names the caller's row.
        check::finite_matrix("the weight matrix", weights)?;
        check::finite("the list of intercepts", &widen_all(intercepts))?;

        let (classes, piece_classes) = encode_classes(owners, MAX_PIECES)?;
        let mut order: Vec<usize> = (0..piece_classes.len()).collect();
        sort_by_key(&mut order, |&piece| piece_classes[piece].into());
        let linear_scores = LinearScores::new(
            weights.select(Axis(0), &order).as_standard_layout().into_owned(),
            order.iter().map(|&piece| intercepts[piece]).collect(),
            order.iter().map(|&piece| piece_classes[piece].into()).collect(),
        )?;
        Self::from_linear_scores(
            linear_scores,
            classes,
            Attacker::new::<F>(&Threat::default(), weights.ncols())?,
        )
    }
}

/// Returns the weights and intercepts of linear scores whose argmax is the nearest prototype.
///
/// For a prototype `p` and `w = p − c`, the score is `w·(x − c) − ‖w‖²/2`. The centre `c` is the
/// column-wise median of the prototypes. Centring avoids squaring a large common offset, which
/// would lose precision.
fn hyperplanes<F: Float>(prototypes: &ArrayRef2<F>) -> Result<(Array2<F>, Array1<F>)> {
    let centre =
        prototypes.map_axis(Axis(0), |column| median(&mut widen_all(column)).unwrap_or(0.0));
    let weights = Array2::from_shape_fn(prototypes.dim(), |(piece, column)| {
        F::nearest(prototypes[(piece, column)].widen() - centre[column])
    });
    let mut intercepts = Array1::zeros(weights.nrows());
    for (intercept, piece_weights) in intercepts.iter_mut().zip(weights.outer_iter()) {
        let terms =
            piece_weights.iter().zip(&centre).map(|(w, c)| w.widen() * (c + w.widen() / 2.0));
        *intercept = F::nearest(-terms.sum::<f64>());
    }
    let largest = weights.fold(F::zero(), |largest, weight| weight.abs().max(largest));
    let is_in_range = largest.is_zero() || (largest * largest).is_normal();
    if is_in_range && intercepts.iter().all(|intercept| intercept.is_finite()) {
        Ok((weights, intercepts))
    } else {
        Err(Error::Overflow { what: "the square of a prototype", row: None })
    }
}
