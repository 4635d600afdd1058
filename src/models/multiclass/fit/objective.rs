//! The objective of a head: the mean loss of the rows, and a ridge.
//!
//! One pass is two matrix products. The first gives the rows' scores, and the second adds up the
//! rows, each times the slopes of its loss.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis};

use super::contest::{Buffers, Contest, Sums};
use super::distances::Distances;
use super::loss::RowLoss;
use super::whitening::Whitening;
use crate::data::{Sample, Targets};
use crate::estimator::Monitor;
use crate::numeric::linalg::add_matrix;
use crate::numeric::vector::{add_scaled, dot};
use crate::numeric::{parallel, simd};
use crate::solver::{Point, SmoothProblem};

/// The margins that are worked on at a time, which stay in the core's fastest cache.
const BATCH: usize = 512;
/// What a margin's loss costs, in multiply-adds.
const LOSS_WORK: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct HeadObjective<'a> {
    /// Its rows are in the order of their classes.
    pub sample: &'a Sample<'a>,
    pub distances: &'a Distances,
    /// The size of an attack on each class, in margin units.
    pub sizes: &'a [f64],
    pub loss: RowLoss,
    pub ridge: f64,
    pub kink_smoothing: f64,
    pub whitening: &'a Whitening,
    pub monitor: &'a Monitor,
}

impl HeadObjective<'_> {
    fn targets(&self) -> &Targets {
        &self.sample.targets
    }

    pub fn split<'p>(&self, position: &'p [f64]) -> (ArrayView2<'p, f64>, &'p [f64]) {
        let shape = (self.sample.n_columns(), self.sizes.len());
        let (weights, intercepts) = position.split_at(shape.0 * shape.1);
        (
            ArrayView2::from_shape(shape, weights).expect("the slice was cut to this shape"),
            intercepts,
        )
    }

    fn work(&self) -> usize {
        (self.sample.rows.entries() + LOSS_WORK * self.targets().n_rows()) * self.sizes.len()
    }

    /// For each row, its least radius over its rivals, less the size of its attack.
    pub fn margins(&self, position: &[f64]) -> Vec<f64> {
        let (weights, intercepts) = self.split(position);
        let distances = self.distances.at(weights, self.kink_smoothing, self.monitor).values;
        let least_margin = |(row, products): (usize, &[f64])| {
            let class = self.targets().class(row);
            let score = |class: usize| products[class] + intercepts[class];
            let rivals = (0..products.len()).filter(|&rival| rival != class);
            let radii =
                rivals.map(|rival| (score(class) - score(rival)) / distances[(class, rival)]);
            // A NaN comes from overflow, and `min` would pass over it.
            let lesser = |least: f64, radius: f64| {
                if radius.is_nan() { f64::NEG_INFINITY } else { least.min(radius) }
            };
            radii.fold(f64::INFINITY, lesser) - self.sizes[class]
        };
        let rows = &*self.sample.rows;
        let chunks = parallel::map(rows.chunks(rows.n_rows()), self.work(), |chunk| {
            let mut margins = Vec::with_capacity(chunk.len());
            let mut respond = |block: Range<usize>, products: &mut [f64]| {
                margins.extend(block.zip(products.chunks(intercepts.len())).map(least_margin));
            };
            rows.scan_matrix(chunk, weights, &mut respond, None);
            margins
        });
        chunks.concat()
    }

    /// The sums of a `chunk` of rows, and its part of the gradient by the weights.
    fn pass(
        &self,
        chunk: Range<usize>,
        position: &[f64],
        distances: &Array2<f64>,
    ) -> (Sums, Array2<f64>) {
        let (weights, intercepts) = self.split(position);
        let n_classes = intercepts.len();
        let [first_class, last_class] =
            [chunk.start, chunk.end - 1].map(|row| self.targets().class(row));
        let mut sums = Sums {
            loss: 0.0,
            by_intercept: vec![0.0; n_classes],
            by_distance: Array2::zeros((last_class + 1 - first_class, n_classes)),
            first_class,
        };
        let mut by_weight = Array2::zeros(weights.dim());
        let mut buffers = Buffers::default();
        let mut respond = |block: Range<usize>, mut products: &mut [f64]| {
            let mut start = block.start;
            for run in self.targets().classes[block].chunk_by(|a, b| a == b) {
                let class = usize::from(run[0]);
                let contest =
                    Contest::new(self.loss, class, self.sizes[class], intercepts, distances);
                for batch in run.chunks(BATCH.div_ceil(n_classes)) {
                    let products =
                        products.split_off_mut(..batch.len() * n_classes).unwrap_or_default();
                    simd::vectorised(
                        #[inline(always)]
                        || {
                            contest.respond(
                                self.targets(),
                                start..start + batch.len(),
                                products,
                                &mut sums,
                                &mut buffers,
                            )
                        },
                    );
                    start += batch.len();
                }
            }
        };
        self.sample.rows.scan_matrix(chunk, weights, &mut respond, Some(&mut by_weight));
        (sums, by_weight)
    }
}

impl SmoothProblem for HeadObjective<'_> {
    fn evaluate(&self, position: Vec<f64>) -> Point<Vec<f64>> {
        let (weights, intercepts) = self.split(&position);
        let distances = self.distances.at(weights, self.kink_smoothing, self.monitor);
        let flat_weights = &position[..weights.len()];
        let mut value = 0.5 * self.ridge * dot(flat_weights, flat_weights);
        let mut by_weight = Array2::zeros(weights.dim());
        add_matrix(&mut by_weight, self.ridge, &weights);
        let mut by_intercept = vec![0.0; intercepts.len()];
        let mut by_distance = Array2::zeros(distances.values.dim());
        parallel::map_in_waves(
            self.sample.rows.chunks(self.targets().n_rows()),
            self.work(),
            |chunk| self.pass(chunk, &position, &distances.values),
            |(sums, part)| {
                value += sums.loss;
                add_matrix(&mut by_weight, 1.0, &part);
                add_scaled(&mut by_intercept, 1.0, &sums.by_intercept);
                let classes = sums.first_class..sums.first_class + sums.by_distance.nrows();
                add_matrix(
                    &mut by_distance.slice_axis_mut(Axis(0), classes.into()),
                    1.0,
                    &sums.by_distance,
                );
            },
        );
        add_matrix(&mut by_weight, 1.0, &distances.gradient(by_distance));
        let (mut derivatives, _) = by_weight.into_raw_vec_and_offset();
        derivatives.extend(by_intercept);
        Point { position, value, derivatives }
    }

    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let (by_weight, by_intercept) = self.split(gradient);
        self.whitening.precondition(by_weight, by_intercept)
    }
}
