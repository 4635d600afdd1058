//! The parameters of a classifier that takes the argmax of linear scores `wₘ·x + bₘ`. Each score is
//! called a piece, and belongs to one class.

use std::ops::Range;

use ndarray::{Array1, Array2};

use crate::classifier::cast_numbers;
use crate::data::check_n_columns;
use crate::error::{Result, check};
use crate::numeric::float::{Float, widen_all};

/// The maximum number of pieces. Certificates and fits hold a few `n_pieces × n_pieces` matrices.
pub(crate) const MAX_PIECES: usize = 4096;
/// The limit on `n_pieces × n_columns`. A model stores all its weights densely, including zeros.
pub(crate) const MAX_MODEL_WEIGHTS: u64 = 1 << 27;

/// A set of linear scores (pieces), sorted by class.
#[derive(Clone)]
pub(crate) struct LinearScores<F> {
    /// Shape `(n_pieces, n_columns)`.
    pub weights: Array2<F>,
    pub intercepts: Array1<F>,
    /// The class of each piece. The list is non-decreasing and includes every class, so breaking
    /// ties towards the last piece also breaks them towards the last class.
    pub piece_classes: Vec<usize>,
    /// The index of each class's first piece, followed by the number of pieces.
    class_starts: Vec<usize>,
    /// The columns in which at least one piece has a non-zero weight.
    pub(super) columns_in_use: Vec<usize>,
    /// The transpose of `weights` as `f64`, which is the layout for multiplying rows by it.
    pub(super) weights_by_column: Array2<f64>,
    /// The largest absolute weight of each piece.
    pub(super) max_abs_weights: Vec<f64>,
}

impl<F: Float> LinearScores<F> {
    /// `intercepts` and `piece_classes` must have one entry for each row of `weights`.
    pub fn new(
        weights: Array2<F>,
        intercepts: Array1<F>,
        piece_classes: Vec<usize>,
    ) -> Result<Self> {
        let (n_pieces, n_columns) = weights.dim();
        check_n_columns(n_pieces, n_columns)?;
        check::finite_matrix("the weight matrix", &weights)?;
        check::finite("the list of intercepts", &widen_all(&intercepts))?;

        let weights_by_column = Array2::from_shape_fn((n_columns, n_pieces), |(column, piece)| {
            weights[(piece, column)].widen()
        });
        let max_abs_weights = weights
            .outer_iter()
            .map(|piece| piece.fold(0.0, |largest, weight| weight.widen().abs().max(largest)))
            .collect();
        let is_in_use =
            |&column: &usize| weights_by_column.row(column).iter().any(|&weight| weight != 0.0);
        let columns_in_use = (0..n_columns).filter(is_in_use).collect();
        let class_starts = class_starts(&piece_classes);
        Ok(Self {
            weights,
            intercepts,
            piece_classes,
            class_starts,
            columns_in_use,
            weights_by_column,
            max_abs_weights,
        })
    }

    /// Returns a classifier that always predicts `class`, with one piece for each class.
    pub fn constant(class: usize, n_classes: usize, n_columns: usize) -> Result<Self> {
        let mut intercepts = Array1::zeros(n_classes);
        intercepts[class] = F::one();
        Self::new(Array2::zeros((n_classes, n_columns)), intercepts, (0..n_classes).collect())
    }

    pub fn cast<G: Float>(&self) -> Result<LinearScores<G>> {
        let (weights, n_columns) = (cast_numbers(&self.weights)?, self.weights.ncols());
        let weight = |(piece, column): (usize, usize)| weights[piece * n_columns + column];
        let weights = Array2::from_shape_fn(self.weights.dim(), weight);
        LinearScores::new(
            weights,
            cast_numbers(&self.intercepts)?.into(),
            self.piece_classes.clone(),
        )
    }

    /// Whether all pieces have the same weights, so that every row gets the same class.
    pub fn has_equal_weights(&self) -> bool {
        self.weights.outer_iter().all(|piece| piece == self.weights.row(0))
    }

    pub fn n_pieces(&self) -> usize {
        self.piece_classes.len()
    }

    pub fn n_classes(&self) -> usize {
        self.class_starts.len() - 1
    }

    pub fn pieces_of(&self, class: usize) -> Range<usize> {
        self.class_starts[class]..self.class_starts[class + 1]
    }

    /// The pieces of all classes other than `class`.
    pub fn competitors_of(&self, class: usize) -> impl Iterator<Item = usize> + use<F> {
        (0..self.class_starts[class]).chain(self.class_starts[class + 1]..self.n_pieces())
    }
}

/// Returns the index of each class's first piece, followed by the number of pieces. `piece_classes`
/// must be non-decreasing.
pub(crate) fn class_starts(piece_classes: &[usize]) -> Vec<usize> {
    let n_classes = piece_classes.last().map_or(0, |last| last + 1);
    (0..=n_classes)
        .map(|class| piece_classes.partition_point(|&piece_class| piece_class < class))
        .collect()
}
