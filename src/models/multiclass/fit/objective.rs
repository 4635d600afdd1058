//! The training objective of a multiclass linear model: the weighted mean loss of the rows, plus L2
//! regularisation.
//!
//! One evaluation takes two matrix products. The first computes the rows' scores. The second
//! computes the gradient of the weights, by summing the rows weighted by the derivatives of their
//! losses.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis};

use super::class_loss::{ClassLoss, ClassLossBuffers, MulticlassSums};
use super::distances::ClassDistances;
use super::loss::RowLoss;
use super::preconditioner::CovariancePreconditioner;
use crate::data::{Sample, Targets};
use crate::estimator::Monitor;
use crate::numeric::linalg::add_matrix;
use crate::numeric::vector::{add_scaled, dot};
use crate::numeric::{parallel, simd};
use crate::solver::{Point, SmoothProblem};

/// The number of margins processed at a time, chosen so that they stay in the L1 cache.
const MARGINS_PER_BATCH: usize = 512;
/// The cost of the loss for one margin, in multiply-adds.
const LOSS_WORK: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct MulticlassObjective<'a> {
    /// The training rows, sorted by class.
    pub sample: &'a Sample<'a>,
    /// Gives the dual-norm distance `‖w_y − wₖ‖*` between the weights of two classes.
    pub distances: &'a ClassDistances,
    /// The size of an attack on each class, in *margin units*. An attack of one margin unit changes
    /// a typical column by 1 in standardised coordinates.
    pub attack_sizes: &'a [f64],
    pub loss: RowLoss,
    /// The regularisation term is `l2·‖weights‖² / 2`.
    pub l2: f64,
    /// The width over which the kinks of the dual norm are smoothed.
    pub kink_smoothing: f64,
    pub preconditioner: &'a CovariancePreconditioner,
    pub monitor: &'a Monitor,
}

impl MulticlassObjective<'_> {
    fn targets(&self) -> &Targets {
        &self.sample.targets
    }

    /// Splits `parameters` into the weights, of shape `(n_columns, n_classes)`, and the intercepts.
    pub fn split<'p>(&self, parameters: &'p [f64]) -> (ArrayView2<'p, f64>, &'p [f64]) {
        let shape = (self.sample.n_columns(), self.attack_sizes.len());
        let (weights, intercepts) = parameters.split_at(shape.0 * shape.1);
        (
            ArrayView2::from_shape(shape, weights).expect("the slice was cut to this shape"),
            intercepts,
        )
    }

    /// The approximate cost of one evaluation, in multiply-adds.
    fn work(&self) -> usize {
        (self.sample.rows.n_entries() + LOSS_WORK * self.targets().n_rows())
            * self.attack_sizes.len()
    }

    /// Returns each row's margin under attack, in margin units: its signed distance to the nearest
    /// boundary with another class, minus the attack size.
    pub fn margins(&self, parameters: &[f64]) -> Vec<f64> {
        let (weights, intercepts) = self.split(parameters);
        let distances = self.distances.evaluate(weights, self.kink_smoothing, self.monitor).values;
        // `products` holds the row's `w·x` for each class.
        let row_margin = |(row, products): (usize, &[f64])| {
            let class = self.targets().class(row);
            let score = |class: usize| products[class] + intercepts[class];
            let other_classes = (0..products.len()).filter(|&other_class| other_class != class);
            let boundary_distances = other_classes.map(|other_class| {
                (score(class) - score(other_class)) / distances[(class, other_class)]
            });
            // A NaN comes from overflow and must count as an error, but `min` would ignore it.
            let nan_aware_min = |minimum: f64, distance: f64| {
                if distance.is_nan() { f64::NEG_INFINITY } else { minimum.min(distance) }
            };
            boundary_distances.fold(f64::INFINITY, nan_aware_min) - self.attack_sizes[class]
        };
        let rows = &*self.sample.rows;
        let chunks = parallel::map(rows.chunks(rows.n_rows()), self.work(), |chunk| {
            let mut margins = Vec::with_capacity(chunk.len());
            let mut process_block = |block: Range<usize>, products: &mut [f64]| {
                margins.extend(block.zip(products.chunks(intercepts.len())).map(row_margin));
            };
            rows.scan_matrix(chunk, weights, &mut process_block, None);
            margins
        });
        chunks.concat()
    }

    /// Returns the contribution of a `chunk` of rows to the loss and its gradient. The matrix in
    /// the result is the chunk's gradient with respect to the weights, with the `distances` held
    /// fixed.
    fn evaluate_chunk(
        &self,
        chunk: Range<usize>,
        parameters: &[f64],
        distances: &Array2<f64>,
    ) -> (MulticlassSums, Array2<f64>) {
        let (weights, intercepts) = self.split(parameters);
        let n_classes = intercepts.len();
        let [first_class, last_class] =
            [chunk.start, chunk.end - 1].map(|row| self.targets().class(row));
        let mut sums = MulticlassSums {
            loss: 0.0,
            intercept_gradient: vec![0.0; n_classes],
            distance_gradient: Array2::zeros((last_class + 1 - first_class, n_classes)),
            first_class,
        };
        let mut weight_gradient = Array2::zeros(weights.dim());
        let mut buffers = ClassLossBuffers::default();
        // Replaces each row's `w·x` in `products` with the derivative of the loss with respect to
        // it. `scan_matrix` then adds the rows, weighted by those derivatives, to
        // `weight_gradient`.
        let mut process_block = |block: Range<usize>, mut products: &mut [f64]| {
            let mut start = block.start;
            for run in self.targets().classes[block].chunk_by(|a, b| a == b) {
                let class = usize::from(run[0]);
                let class_loss = ClassLoss::new(
                    self.loss,
                    class,
                    self.attack_sizes[class],
                    intercepts,
                    distances,
                );
                for batch in run.chunks(MARGINS_PER_BATCH.div_ceil(n_classes)) {
                    let products =
                        products.split_off_mut(..batch.len() * n_classes).unwrap_or_default();
                    simd::vectorised(
                        #[inline(always)]
                        || {
                            class_loss.accumulate(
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
        self.sample.rows.scan_matrix(
            chunk,
            weights,
            &mut process_block,
            Some(&mut weight_gradient),
        );
        (sums, weight_gradient)
    }
}

impl SmoothProblem for MulticlassObjective<'_> {
    fn evaluate(&self, parameters: Vec<f64>) -> Point<Vec<f64>> {
        let (weights, intercepts) = self.split(&parameters);
        let distances = self.distances.evaluate(weights, self.kink_smoothing, self.monitor);
        let flat_weights = &parameters[..weights.len()];
        let mut value = 0.5 * self.l2 * dot(flat_weights, flat_weights);
        let mut weight_gradient = Array2::zeros(weights.dim());
        add_matrix(&mut weight_gradient, self.l2, &weights);
        let mut intercept_gradient = vec![0.0; intercepts.len()];
        let mut distance_gradient = Array2::zeros(distances.values.dim());
        parallel::map_in_batches(
            self.sample.rows.chunks(self.targets().n_rows()),
            self.work(),
            |chunk| self.evaluate_chunk(chunk, &parameters, &distances.values),
            |(sums, chunk_weight_gradient)| {
                value += sums.loss;
                add_matrix(&mut weight_gradient, 1.0, &chunk_weight_gradient);
                add_scaled(&mut intercept_gradient, 1.0, &sums.intercept_gradient);
                let classes = sums.first_class..sums.first_class + sums.distance_gradient.nrows();
                add_matrix(
                    &mut distance_gradient.slice_axis_mut(Axis(0), classes.into()),
                    1.0,
                    &sums.distance_gradient,
                );
            },
        );
        add_matrix(&mut weight_gradient, 1.0, &distances.gradient(distance_gradient));
        let (mut derivatives, _) = weight_gradient.into_raw_vec_and_offset();
        derivatives.extend(intercept_gradient);
        Point { parameters, value, derivatives }
    }

    fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let (weight_gradient, intercept_gradient) = self.split(gradient);
        self.preconditioner.precondition(weight_gradient, intercept_gradient)
    }
}
