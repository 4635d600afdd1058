//! The prototypes that parameterise a piecewise-linear model during training, and nearest-prototype
//! search.
//!
//! A prototype `p` stands for the linear score `p·z − ‖p‖²/2` of a standardised row `z`, so the
//! nearest prototype has the largest score.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::points::F32Rows;
use crate::data::BLOCK;
use crate::estimator::{Monitor, Task};
use crate::models::linear_scores::{MAX_PIECES, class_starts};
use crate::numeric::parallel;
use crate::numeric::simd::single::{dot, max_and_argmax, rows};

/// The `factors` to pass to [`max_and_argmax`] when the scores should not be rescaled.
pub(super) static ONES: [f32; MAX_PIECES] = [1.0; MAX_PIECES];

#[derive(Clone)]
pub(super) struct Prototypes {
    /// Shape `(n_prototypes, n_columns)`.
    pub centres: Array2<f32>,
    /// The class of each prototype, in non-decreasing order.
    pub classes: Vec<usize>,
    /// The index of each class's first prototype, followed by the number of prototypes.
    class_starts: Vec<usize>,
}

impl Prototypes {
    pub fn new(centres: Array2<f32>, classes: Vec<usize>) -> Self {
        Self { class_starts: class_starts(&classes), centres, classes }
    }

    pub fn len(&self) -> usize {
        self.classes.len()
    }

    #[inline(always)]
    pub fn indices_of_class(&self, class: usize) -> Range<usize> {
        self.class_starts[class]..self.class_starts[class + 1]
    }

    /// Returns only the prototypes that are nearest to at least one training row. A class that
    /// would be left with none keeps its first prototype.
    pub fn without_unused(&self, task: &Task<'_>, points: &F32Rows) -> Self {
        let mut is_used = vec![false; self.len()];
        let rows = task.targets.rows_by_class().concat();
        for (piece, _) in nearest(&self.centres, points, &rows, &task.monitor) {
            is_used[piece] = true;
        }
        for own in (0..task.targets.n_classes()).map(|class| self.indices_of_class(class)) {
            is_used[own.start] |= !is_used[own.clone()].contains(&true);
        }
        let kept: Vec<usize> = (0..self.len()).filter(|&piece| is_used[piece]).collect();
        let classes = kept.iter().map(|&piece| self.classes[piece]).collect();
        Self::new(self.centres.select(Axis(0), &kept), classes)
    }

    /// Returns the linear scores as a flattened row-major matrix of shape
    /// `(n_columns + 1, n_prototypes)`, whose last row holds the intercepts.
    pub fn parameters(&self) -> Vec<f64> {
        let mut parameters: Vec<f64> =
            self.centres.t().iter().map(|&weight| weight.into()).collect();
        let square = |centre: &[f32]| centre.iter().map(|&v| f64::from(v).powi(2)).sum::<f64>();
        parameters.extend(rows(&self.centres).map(|centre| -square(centre) / 2.0));
        parameters
    }
}

#[inline(always)]
pub(super) fn intercept(centre: &[f32]) -> f32 {
    -dot(centre, centre) / 2.0
}

/// Returns, for each of the `chosen` rows of `points`, the index of the nearest of the `centres`
/// and half the squared distance to it.
pub(super) fn nearest(
    centres: &Array2<f32>,
    points: &F32Rows,
    chosen: &[usize],
    monitor: &Monitor,
) -> Vec<(usize, f32)> {
    let intercepts: Vec<f32> = rows(centres).map(intercept).collect();
    let blocks = parallel::map(chosen.chunks(BLOCK), chosen.len() * centres.len(), |chosen| {
        let block = points.select_rows(chosen);
        let mut scores = Array2::zeros((chosen.len(), centres.nrows()));
        block.write_products(centres, &mut scores);
        monitor.report_work(block.work() * centres.nrows());
        let best = |(index, products)| {
            let (score, centre) = max_and_argmax(products, &intercepts, 0.0, &ONES);
            (centre, (-intercept(block.row(index).1) - score).max(0.0))
        };
        rows(&scores).enumerate().map(best).collect::<Vec<_>>()
    });
    blocks.concat()
}
