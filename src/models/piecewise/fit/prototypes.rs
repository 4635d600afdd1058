//! The prototypes of a fit, and which of them win rows.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::points::Points;
use crate::data::BLOCK;
use crate::estimator::{Monitor, Task};
use crate::models::head::{MAX_PIECES, class_starts};
use crate::numeric::parallel;
use crate::numeric::simd::single::{dot, greatest, rows};

/// Factors that leave any number of scores as they are.
pub(super) static ONES: [f32; MAX_PIECES] = [1.0; MAX_PIECES];

#[derive(Clone)]
pub(super) struct Prototypes {
    /// A row for each.
    pub centres: Array2<f32>,
    /// Each one's class. They never fall.
    pub owners: Vec<usize>,
    starts: Vec<usize>,
}

impl Prototypes {
    pub fn new(centres: Array2<f32>, owners: Vec<usize>) -> Self {
        Self { starts: class_starts(&owners), centres, owners }
    }

    pub fn len(&self) -> usize {
        self.owners.len()
    }

    #[inline(always)]
    pub fn of(&self, class: usize) -> Range<usize> {
        self.starts[class]..self.starts[class + 1]
    }

    /// Those that are nearest to some training row. A class that has none keeps its first.
    pub fn winners(&self, task: &Task<'_>, points: &Points) -> Self {
        let mut wins = vec![false; self.len()];
        let rows = task.targets.rows_by_class().concat();
        for (piece, _) in nearest(&self.centres, points, &rows, &task.monitor) {
            wins[piece] = true;
        }
        for own in (0..task.targets.n_classes()).map(|class| self.of(class)) {
            wins[own.start] |= !wins[own.clone()].contains(&true);
        }
        let kept: Vec<usize> = (0..self.len()).filter(|&piece| wins[piece]).collect();
        let owners = kept.iter().map(|&piece| self.owners[piece]).collect();
        Self::new(self.centres.select(Axis(0), &kept), owners)
    }

    /// As a head's position: the weights column by column, and then the intercepts.
    pub fn position(&self) -> Vec<f64> {
        let mut position: Vec<f64> = self.centres.t().iter().map(|&weight| weight.into()).collect();
        let square = |centre: &[f32]| centre.iter().map(|&v| f64::from(v).powi(2)).sum::<f64>();
        position.extend(rows(&self.centres).map(|centre| -square(centre) / 2.0));
        position
    }
}

#[inline(always)]
pub(super) fn intercept(centre: &[f32]) -> f32 {
    -dot(centre, centre) / 2.0
}

/// The nearest of the `centres` to each of the `chosen` points, and half the square of its
/// distance.
pub(super) fn nearest(
    centres: &Array2<f32>,
    points: &Points,
    chosen: &[usize],
    monitor: &Monitor,
) -> Vec<(usize, f32)> {
    let intercepts: Vec<f32> = rows(centres).map(intercept).collect();
    let blocks = parallel::map(chosen.chunks(BLOCK), chosen.len() * centres.len(), |chosen| {
        let block = points.pick(chosen);
        let mut scores = Array2::zeros((chosen.len(), centres.nrows()));
        block.write_products(centres, &mut scores);
        monitor.worked(block.work() * centres.nrows());
        let best = |(place, products)| {
            let (score, centre) = greatest(products, &intercepts, 0.0, &ONES);
            (centre, (-intercept(block.row(place).1) - score).max(0.0))
        };
        rows(&scores).enumerate().map(best).collect::<Vec<_>>()
    });
    blocks.concat()
}
