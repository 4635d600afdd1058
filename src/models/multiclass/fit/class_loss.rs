//! The multiclass loss and its derivatives on a batch of rows that all have the same class.
//!
//! The objective computes the products `wₖ·x` with one matrix product, and the gradient of the
//! weights with another. This module is the step in between: it turns the products into the
//! derivatives of the loss with respect to the class scores.

use std::ops::Range;

use ndarray::Array2;

use super::loss::{RowLoss, RowLossWorkspace};
use crate::data::Targets;
use crate::numeric::vector::{inlined, sum};

/// Smaller derivatives are flushed to 0, because products with subnormal `f32` values are very
/// slow.
const MIN_DERIVATIVE: f64 = 1e-24;

/// The contribution of a chunk of rows to the objective and its gradient.
pub(super) struct MulticlassSums {
    pub loss: f64,
    pub intercept_gradient: Vec<f64>,
    /// The derivative with respect to the distance `‖w_y − wₖ‖*` (a dual norm) between the weights
    /// of two classes. It has a row for each class `y` in the chunk, starting at `first_class`, and
    /// a column for every class `k`.
    pub distance_gradient: Array2<f64>,
    pub first_class: usize,
}

/// The loss of the rows of one class `y`. A row's worst-case margin over class `k` is
/// `(w_y·x − wₖ·x + offsets[k])·inverse_scales[k]`.
pub(super) struct ClassLoss {
    loss: RowLoss,
    class: usize,
    /// The size of an attack on this class. It reduces the margin over class `k` by
    /// `attack_size·Dₖ`, where `Dₖ = ‖w_y − wₖ‖*`.
    attack_size: f64,
    /// For each class `k`, `b_y − bₖ − attack_size·Dₖ`, where `b` holds the intercepts.
    offsets: Vec<f64>,
    /// For each class `k`, 1 for cross-entropy, or `1 / (bandwidth·Dₖ)` for the smoothed 0-1 loss.
    inverse_scales: Vec<f64>,
}

/// Scratch space that [`ClassLoss::accumulate`] reuses between batches.
#[derive(Default)]
pub(super) struct ClassLossBuffers {
    margins: Vec<f64>,
    losses: Vec<f64>,
    row_weights: Vec<f64>,
    workspace: RowLossWorkspace,
}

impl ClassLoss {
    pub fn new(
        loss: RowLoss,
        class: usize,
        attack_size: f64,
        intercepts: &[f64],
        distances: &Array2<f64>,
    ) -> Self {
        let distances = distances.row(class);
        let offset = |(intercept, distance): (&f64, &f64)| {
            intercepts[class] - intercept - attack_size * distance
        };
        let offsets = intercepts.iter().zip(distances).map(offset).collect();
        let inverse_scales =
            distances.iter().map(|&distance| loss.margin_scale(distance).recip()).collect();
        Self { loss, class, attack_size, offsets, inverse_scales }
    }

    /// Adds the weighted loss of `rows`, and its gradient with respect to the intercepts and
    /// distances, to `sums`.
    ///
    /// On entry, `products` holds `wₖ·x` for each row and class, in row-major order. On return it
    /// holds the derivative of the weighted loss with respect to each of those products.
    #[inline(always)]
    pub fn accumulate(
        &self,
        targets: &Targets,
        rows: Range<usize>,
        products: &mut [f64],
        sums: &mut MulticlassSums,
        buffers: &mut ClassLossBuffers,
    ) {
        let Self { loss, class, attack_size, ref offsets, ref inverse_scales } = *self;
        let ClassLossBuffers { margins, losses, row_weights, workspace } = buffers;
        let n_classes = inverse_scales.len();
        margins.resize(products.len(), 0.0);
        losses.resize(rows.len(), 0.0);
        row_weights.resize(rows.len(), 0.0);
        targets.write_weights(rows, row_weights);

        for (margins, products) in margins.chunks_mut(n_classes).zip(products.chunks(n_classes)) {
            let true_class_product = products[class];
            for ((margin, product), (offset, inverse_scale)) in
                margins.iter_mut().zip(products).zip(offsets.iter().zip(inverse_scales))
            {
                *margin = (true_class_product - product + offset) * inverse_scale;
            }
            // A huge margin over the row's own class adds nothing to the loss.
            margins[class] = f64::MAX;
        }
        // The products are no longer needed, so their buffer receives the derivatives.
        let derivatives = products;
        loss.evaluate(margins, losses, derivatives, workspace);
        sums.loss += inlined::dot(losses, row_weights);

        let scale_derivative = loss.margin_scale_derivative();
        let distance_gradient = sums
            .distance_gradient
            .row_mut(class - sums.first_class)
            .into_slice()
            .unwrap_or_default();
        for ((derivatives, margins), row_weight) in
            derivatives.chunks_mut(n_classes).zip(margins.chunks_mut(n_classes)).zip(row_weights)
        {
            // Reset the huge placeholder, so that it cannot overflow below.
            margins[class] = 0.0;
            for (((derivative, inverse_scale), margin), distance_gradient) in
                derivatives.iter_mut().zip(inverse_scales).zip(margins).zip(&mut *distance_gradient)
            {
                // Chain rule, from the margin to the other class's score.
                let score_derivative = -*derivative * *row_weight * inverse_scale;
                *derivative =
                    if score_derivative < MIN_DERIVATIVE { 0.0 } else { score_derivative };
                // The distance enters the margin twice: through the attack, and through the scale.
                *distance_gradient += *derivative * (attack_size + scale_derivative * *margin);
            }
            derivatives[class] = -sum(derivatives);
            inlined::add_scaled(&mut sums.intercept_gradient, 1.0, derivatives);
        }
    }
}
