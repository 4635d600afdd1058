//! The weights of a head's pieces, and the class of each.

use std::ops::Range;

use ndarray::{Array1, Array2};

use crate::classifier::cast_numbers;
use crate::data::check_n_columns;
use crate::error::{Result, check};
use crate::numeric::float::{Float, widen_all};

/// Certificates and fits hold a few square matrices of this order.
pub(crate) const MAX_PIECES: usize = 4096;
/// A model holds a weight for every piece and column, used or not.
pub(crate) const MAX_MODEL_WEIGHTS: u64 = 1 << 27;

#[derive(Clone)]
pub(crate) struct Head<F> {
    /// A row for each piece.
    pub weights: Array2<F>,
    pub intercepts: Array1<F>,
    /// Each piece's class. They never fall and skip none, so the last of some tied pieces belongs
    /// to the last of their classes.
    pub owners: Vec<usize>,
    /// Each class's first piece, and then the number of pieces.
    starts: Vec<usize>,
    /// The columns in which some piece has a weight.
    pub(super) columns_in_use: Vec<usize>,
    /// The same weights with a row for each column, as products with rows need them.
    pub(super) by_column: Array2<f64>,
    /// The size of each piece's largest weight.
    pub(super) largest: Vec<f64>,
}

impl<F: Float> Head<F> {
    /// There are as many `owners` and `intercepts` as rows of `weights`.
    pub fn new(weights: Array2<F>, intercepts: Array1<F>, owners: Vec<usize>) -> Result<Self> {
        let (n_pieces, n_columns) = weights.dim();
        check_n_columns(n_pieces, n_columns)?;
        check::finite_matrix("the weight matrix", &weights)?;
        check::finite("the list of intercepts", &widen_all(&intercepts))?;

        let by_column = Array2::from_shape_fn((n_columns, n_pieces), |(column, piece)| {
            weights[(piece, column)].widen()
        });
        let largest = weights
            .outer_iter()
            .map(|own| own.fold(0.0, |largest, weight| weight.widen().abs().max(largest)))
            .collect();
        let is_in_use = |&column: &usize| by_column.row(column).iter().any(|&weight| weight != 0.0);
        let columns_in_use = (0..n_columns).filter(is_in_use).collect();
        let starts = class_starts(&owners);
        Ok(Self { weights, intercepts, owners, starts, columns_in_use, by_column, largest })
    }

    /// One piece for each class, of which that of `class` always wins.
    pub fn constant(class: usize, n_classes: usize, n_columns: usize) -> Result<Self> {
        let mut intercepts = Array1::zeros(n_classes);
        intercepts[class] = F::one();
        Self::new(Array2::zeros((n_classes, n_columns)), intercepts, (0..n_classes).collect())
    }

    pub fn cast<G: Float>(&self) -> Result<Head<G>> {
        let (weights, n_columns) = (cast_numbers(&self.weights)?, self.weights.ncols());
        let weight = |(piece, column): (usize, usize)| weights[piece * n_columns + column];
        let weights = Array2::from_shape_fn(self.weights.dim(), weight);
        Head::new(weights, cast_numbers(&self.intercepts)?.into(), self.owners.clone())
    }

    /// Whether all pieces have the same weights, so that every row gets the same class.
    pub fn is_flat(&self) -> bool {
        self.weights.outer_iter().all(|own| own == self.weights.row(0))
    }

    pub fn n_pieces(&self) -> usize {
        self.owners.len()
    }

    pub fn n_classes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn pieces_of(&self, class: usize) -> Range<usize> {
        self.starts[class]..self.starts[class + 1]
    }

    /// The pieces of all other classes.
    pub fn rivals_of(&self, class: usize) -> impl Iterator<Item = usize> + use<F> {
        (0..self.starts[class]).chain(self.starts[class + 1]..self.n_pieces())
    }
}

/// Each class's first place among some rising `owners`, and then their number.
pub(crate) fn class_starts(owners: &[usize]) -> Vec<usize> {
    let n_classes = owners.last().map_or(0, |last| last + 1);
    (0..=n_classes).map(|class| owners.partition_point(|&owner| owner < class)).collect()
}
