//! The prototypes that parameterise a piecewise-linear model during training, and nearest-prototype
//! search.
//!
//! A prototype is a point `p` that stands for the linear score `p·z − ‖p‖²/2` of a standardised row
//! `z`, so the nearest prototype has the largest score.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::points::F32Rows;
use crate::data::BLOCK;
use crate::estimator::{Monitor, Task};
use crate::models::linear_scores::{MAX_PIECES, class_starts};
use crate::numeric::parallel;
use crate::numeric::simd::single::{dot, max_and_argmax, rows};

/// The `factors` to pass to [`max_and_argmax`] when the scores should not be rescaled.
pub(super) static UNIT_FACTORS: [f32; MAX_PIECES] = [1.0; MAX_PIECES];

#[derive(Clone)]
pub(super) struct Prototypes {
    /// Shape `(n_prototypes, n_columns)`.
    pub positions: Array2<f32>,
    /// The class of each prototype, in non-decreasing order.
    pub classes: Vec<usize>,
    /// The index of each class's first prototype, followed by the number of prototypes.
    class_starts: Vec<usize>,
}

impl Prototypes {
    pub fn new(positions: Array2<f32>, classes: Vec<usize>) -> Self {
        Self { class_starts: class_starts(&classes), positions, classes }
    }

    pub fn len(&self) -> usize {
        self.classes.len()
    }

    pub fn n_classes(&self) -> usize {
        self.class_starts.len() - 1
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
        for (prototype, _) in nearest(&self.positions, points, &rows, &task.monitor) {
            is_used[prototype] = true;
        }
        for of_class in (0..task.targets.n_classes()).map(|class| self.indices_of_class(class)) {
            is_used[of_class.start] |= !is_used[of_class.clone()].contains(&true);
        }
        let kept: Vec<usize> = (0..self.len()).filter(|&prototype| is_used[prototype]).collect();
        let classes = kept.iter().map(|&prototype| self.classes[prototype]).collect();
        Self::new(self.positions.select(Axis(0), &kept), classes)
    }

    /// Returns the linear scores as a flattened row-major matrix of shape
    /// `(n_columns + 1, n_prototypes)`, whose last row holds the intercepts.
    pub fn parameters(&self) -> Vec<f64> {
        let mut parameters: Vec<f64> =
            self.positions.t().iter().map(|&weight| weight.into()).collect();
        let squared_norm =
            |position: &[f32]| position.iter().map(|&v| f64::from(v).powi(2)).sum::<f64>();
        parameters.extend(rows(&self.positions).map(|position| -squared_norm(position) / 2.0));
        parameters
    }
}

/// Returns `−‖p‖²/2`, the intercept of the score of a prototype at the position `p`.
#[inline(always)]
pub(super) fn intercept(position: &[f32]) -> f32 {
    -dot(position, position) / 2.0
}

/// Returns, for each of the `chosen` rows of `points`, the index of the nearest of the `positions`
/// and half the squared distance to it. For a row `z`, that is `‖z‖²/2` minus the largest score.
pub(super) fn nearest(
    positions: &Array2<f32>,
    points: &F32Rows,
    chosen: &[usize],
    monitor: &Monitor,
) -> Vec<(usize, f32)> {
    let intercepts: Vec<f32> = rows(positions).map(intercept).collect();
    let blocks = parallel::map(chosen.chunks(BLOCK), chosen.len() * positions.len(), |chosen| {
        let block = points.select_rows(chosen);
        let mut scores = Array2::zeros((chosen.len(), positions.nrows()));
        block.write_products(positions, &mut scores);
        monitor.report_work(block.work() * positions.nrows());
        let nearest_to_row = |(index, products)| {
            let (score, prototype) = max_and_argmax(products, &intercepts, 0.0, &UNIT_FACTORS);
            let (_, values) = block.row(index);
            let half_squared_norm = -intercept(values);
            (prototype, (half_squared_norm - score).max(0.0))
        };
        rows(&scores).enumerate().map(nearest_to_row).collect::<Vec<_>>()
    });
    blocks.concat()
}
