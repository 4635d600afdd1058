//! Dropout (Srivastava and others, 2014) of whole prototypes, for a model with more weights than
//! training rows.
//!
//! Each step of gradient descent sees only a random subset of each class's prototypes. A row must
//! then be classified robustly by several of them, so no prototype can be fitted to a few rows
//! alone. The step is also faster, because the dropped prototypes are not scored.
//!
//! Weights on dropped or nearly constant columns do not count towards the rate. If they did, text
//! with its many rare words would get far too much dropout.

use ndarray::Array2;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::points::F32Rows;
use super::prototypes::Prototypes;
use crate::numeric::simd::single::{row, row_mut, rows};

/// The limit on the initial dropout rate.
const MAX_RATE: f32 = 0.8;
/// The rate falls linearly to this fraction of its initial value. If it fell to zero, the last
/// steps would overfit again.
const FINAL_RATE_FRACTION: f32 = 0.5;
/// A step keeps at least this many prototypes of each class, or all if it has fewer.
const MIN_KEPT_PER_CLASS: usize = 4;

/// The prototypes that take part in the current step.
pub(super) struct Dropout {
    initial_rate: f32,
    rng: Xoshiro256PlusPlus,
    /// The indices of the kept prototypes.
    kept: Vec<usize>,
    /// A copy of their positions, one in each row.
    positions: Array2<f32>,
}

impl Dropout {
    /// Returns `None` if the model has no more weights than the effective number of rows. Otherwise
    /// the initial rate is `1 − √(n_rows / n_weights)`, up to [`MAX_RATE`].
    pub fn new(n_weights: usize, n_rows: f64, rng: Xoshiro256PlusPlus) -> Option<Self> {
        let rate = 1.0 - (n_rows / n_weights as f64).sqrt() as f32;
        (rate > 0.0).then(|| Self {
            initial_rate: rate.min(MAX_RATE),
            rng,
            kept: Vec::new(),
            positions: Array2::zeros((0, 0)),
        })
    }

    /// Draws the prototypes for the next step. `progress` runs from 0 to 1 over the descent.
    pub fn resample(&mut self, prototypes: &Prototypes, progress: f32) {
        let rate = self.initial_rate * (1.0 - progress * (1.0 - FINAL_RATE_FRACTION));
        self.kept.clear();
        for class in 0..prototypes.n_classes() {
            let mut of_class = Vec::from_iter(prototypes.indices_of_class(class));
            let n_kept = ((1.0 - rate) * of_class.len() as f32).ceil() as usize;
            let (kept, _) = of_class.partial_shuffle(&mut self.rng, n_kept.max(MIN_KEPT_PER_CLASS));
            self.kept.extend_from_slice(kept);
        }
        if self.positions.nrows() != self.kept.len() {
            self.positions = Array2::zeros((self.kept.len(), prototypes.positions.ncols()));
        }
        for (index, &prototype) in self.kept.iter().enumerate() {
            row_mut(&mut self.positions, index)
                .copy_from_slice(row(&prototypes.positions, prototype));
        }
    }

    /// Sets `products[i, j]` to the dot product of row `i` of `points` with prototype `j` if that
    /// is kept, and to −∞ if it is dropped. `buffer` is scratch space.
    pub fn write_products(
        &self,
        points: &F32Rows,
        products: &mut Array2<f32>,
        buffer: &mut Array2<f32>,
    ) {
        let shape = (points.len(), self.kept.len());
        if buffer.dim() != shape {
            *buffer = Array2::zeros(shape);
        }
        points.write_products(&self.positions, buffer);
        for (index, kept_products) in rows(buffer).enumerate() {
            let products = row_mut(products, index);
            products.fill(f32::NEG_INFINITY);
            for (&prototype, &product) in self.kept.iter().zip(kept_products) {
                products[prototype] = product;
            }
        }
    }
}
