//! The part of a pass between its two products: from the scores of one class's rows to their
//! slopes.

use std::ops::Range;

use ndarray::Array2;

use super::loss::{RowLoss, Workspace};
use crate::data::Targets;
use crate::numeric::vector::{inlined, sum};

/// Smaller slopes count as 0. Products with subnormal `f32` values are very slow.
const LEAST_SLOPE: f64 = 1e-24;

/// What a chunk of rows adds to the objective, and to its derivatives.
pub(super) struct Sums {
    pub loss: f64,
    pub by_intercept: Vec<f64>,
    /// A row for each class in the chunk, from `first_class` on.
    pub by_distance: Array2<f64>,
    pub first_class: usize,
}

/// One class against all its rivals. A margin is `(own product − rival's product + offset)·gain`.
pub(super) struct Contest {
    loss: RowLoss,
    class: usize,
    /// The size of an attack on the class.
    size: f64,
    offsets: Vec<f64>,
    gains: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Buffers {
    margins: Vec<f64>,
    losses: Vec<f64>,
    weights: Vec<f64>,
    workspace: Workspace,
}

impl Contest {
    pub fn new(
        loss: RowLoss,
        class: usize,
        size: f64,
        intercepts: &[f64],
        distances: &Array2<f64>,
    ) -> Self {
        let distances = distances.row(class);
        let offset =
            |(intercept, distance): (&f64, &f64)| intercepts[class] - intercept - size * distance;
        let offsets = intercepts.iter().zip(distances).map(offset).collect();
        let gains = distances.iter().map(|&distance| loss.unit(distance).recip()).collect();
        Self { loss, class, size, offsets, gains }
    }

    /// Replaces the `products` of some `rows` of the class by the slopes of their weighted losses.
    #[inline(always)]
    pub fn respond(
        &self,
        targets: &Targets,
        rows: Range<usize>,
        products: &mut [f64],
        sums: &mut Sums,
        buffers: &mut Buffers,
    ) {
        let Self { loss, class, size, ref offsets, ref gains } = *self;
        let Buffers { margins, losses, weights, workspace } = buffers;
        let n_classes = gains.len();
        margins.resize(products.len(), 0.0);
        losses.resize(rows.len(), 0.0);
        weights.resize(rows.len(), 0.0);
        targets.write_weights(rows, weights);

        for (margins, products) in margins.chunks_mut(n_classes).zip(products.chunks(n_classes)) {
            let own = products[class];
            for ((margin, product), (offset, gain)) in
                margins.iter_mut().zip(products).zip(offsets.iter().zip(gains))
            {
                *margin = (own - product + offset) * gain;
            }
            margins[class] = f64::MAX;
        }
        loss.evaluate(margins, losses, products, workspace);
        sums.loss += inlined::dot(losses, weights);

        let unit_slope = loss.unit_slope();
        let by_distance =
            sums.by_distance.row_mut(class - sums.first_class).into_slice().unwrap_or_default();
        for ((slopes, margins), weight) in
            products.chunks_mut(n_classes).zip(margins.chunks_mut(n_classes)).zip(weights)
        {
            margins[class] = 0.0;
            for (((slope, gain), margin), by_distance) in
                slopes.iter_mut().zip(gains).zip(margins).zip(&mut *by_distance)
            {
                // From the slope by the margin to that by the rival's score.
                let by_rival = -*slope * *weight * gain;
                *slope = if by_rival < LEAST_SLOPE { 0.0 } else { by_rival };
                *by_distance += *slope * (size + unit_slope * *margin);
            }
            slopes[class] = -sum(slopes);
            inlined::add_scaled(&mut sums.by_intercept, 1.0, slopes);
        }
    }
}
