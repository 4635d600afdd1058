//! The objective of an additive fit, as a problem for the solver.
//!
//! It is `mean loss(y·(β + Σ hₖ·(aₖ − centreₖ))) + Σ lassoₖ·hₖ + Σ ridgeₖ·hₖ²/2`, where `a` is a
//! row of the design. A *position* is the heights `h ≥ 0` followed by the intercept `β`.

use super::design::Design;
use super::loss::{Derivatives, MeanLoss};
use super::penalty::Penalty;
use super::sample::{BinnedSample, centred_product, centred_sums};
use crate::data::Drawn;
use crate::estimator::Monitor;
use crate::numeric::order::keep_least;
use crate::numeric::vector::{add_scaled, select, sum, zip};
use crate::solver::{Bounds, Face, Point, Preconditioner, Problem, QuadraticModel};

/// The working set doubles at most, but always has room for this many new steps.
const LEAST_NEW_STEPS: usize = 64;
/// The Hessian is estimated from so many rows for each step in the working set, and so many more.
const HESSIAN_ROWS_PER_STEP: usize = 2;
const LEAST_HESSIAN_ROWS: usize = 2000;
/// Past this many doublings, that sample is every row of any table.
const MAX_REFINEMENT: u32 = 24;
/// Most Newton updates are cut back at bounds, so a close solve would be wasted.
const CG_TOLERANCE: f64 = 0.1;
const MAX_CG_ITERATIONS: usize = 5;

pub(super) struct AdditiveObjective<'a> {
    pub sample: &'a BinnedSample,
    pub loss: MeanLoss<'a>,
    pub penalty: Penalty,
    pub seed: u64,
    pub monitor: &'a Monitor,
}

impl<'s> AdditiveObjective<'s> {
    fn gradient(&self, point: &Point<Derivatives<'s>>) -> Vec<f64> {
        let BinnedSample { design, centres, .. } = self.sample;
        self.monitor.worked(design.work());
        let mut gradient = centred_sums(design, centres, &point.derivatives.first);
        self.penalty.add_gradient(&point.position, &mut gradient);
        gradient
    }

    /// The steps that the next iteration may move: those in use, and the most promising of the
    /// rest. Neighbouring steps do much the same, so each run of those that would grow offers only
    /// its best.
    fn working_set(&self, position: &[f64], gradient: &[f64]) -> Vec<usize> {
        let BinnedSample { design, centres, .. } = self.sample;
        let mut steps: Vec<usize> =
            (0..centres.len()).filter(|&step| position[step] > 0.0).collect();
        // About what a Newton update in this height alone would gain.
        let gain = |step: usize| {
            let would_grow = position[step] == 0.0 && gradient[step] < 0.0;
            would_grow.then(|| {
                (
                    gradient[step].powi(2)
                        / (self.sample.variance(step) + self.penalty.ridges[step]),
                    step,
                )
            })
        };
        let by_gain = |(a, _): &(f64, usize), (b, _): &(f64, usize)| a.total_cmp(b);
        let mut offers = Vec::new();
        for (_, span) in design.spans() {
            let gains: Vec<_> = span.map(gain).collect();
            let runs = gains.chunk_by(|a, b| a.is_some() && b.is_some());
            offers.extend(runs.filter_map(|run| run.iter().flatten().copied().max_by(by_gain)));
        }
        keep_least(&mut offers, steps.len().max(LEAST_NEW_STEPS), |(gain, _)| -gain);
        steps.extend(offers.into_iter().map(|(_, step)| step));
        steps.sort_unstable();
        steps
    }

    /// Rows in proportion to their curvature, with weights that leave the Hessian unbiased.
    fn draw_hessian_rows(&self, curvatures: &[f64], n_steps: usize, refinement: u32) -> Drawn {
        let count = (HESSIAN_ROWS_PER_STEP * n_steps + LEAST_HESSIAN_ROWS) as f64;
        let total = sum(curvatures);
        let rate = count * f64::from(1 << refinement.min(MAX_REFINEMENT)) / total;
        Drawn::stratified(0, curvatures.iter().map(|&curvature| (curvature, rate)), self.seed)
    }
}

impl<'s> Problem for AdditiveObjective<'s> {
    type Derivatives = Derivatives<'s>;

    fn evaluate(&self, mut position: Vec<f64>) -> Point<Derivatives<'s>> {
        let BinnedSample { design, centres, .. } = self.sample;
        self.monitor.worked(design.work());
        let heights = &mut position[..centres.len()];
        heights.iter_mut().for_each(|height| *height = height.max(0.0));
        let penalty = self.penalty.value(heights);
        let (loss, derivatives) = self.loss.at(&position);
        Point { position, value: loss + penalty, derivatives }
    }

    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<Derivatives<'s>>,
        refinement: u32,
    ) -> Option<QuadraticModel<'a>> {
        let gradient = self.gradient(point);
        let steps = self.working_set(&point.position, &gradient);
        let drawn = self.draw_hessian_rows(&point.derivatives.second, steps.len(), refinement);
        let hessian = Hessian {
            design: self.sample.design.select(&drawn.rows, &steps),
            centres: select(&self.sample.centres, &steps),
            curvatures: drawn.weights,
            ridges: select(&self.penalty.ridges, &steps),
        };

        let intercept = self.sample.n_steps();
        let mut face = Face {
            origin: select(&point.position, &steps),
            bounds: Bounds::Orthant { signs: vec![1.0; steps.len()] },
            coordinates: steps,
            normal: None,
        };
        face.add_free_coordinate(intercept, point.position[intercept]);
        Some(QuadraticModel {
            gradient: select(&gradient, &face.coordinates),
            face,
            preconditioner: Preconditioner { diagonal: hessian.diagonal(), block: None },
            hessian: Box::new(move |change| {
                self.monitor.worked(2 * hessian.design.work());
                hessian.product(change)
            }),
            cg_tolerance: CG_TOLERANCE,
            max_cg_iterations: MAX_CG_ITERATIONS,
        })
    }
}

/// The Hessian on a working set and the intercept, from a sample of the rows.
struct Hessian<'a> {
    design: Design<'a>,
    centres: Vec<f64>,
    curvatures: Vec<f64>,
    ridges: Vec<f64>,
}

impl Hessian<'_> {
    fn product(&self, change: &[f64]) -> Vec<f64> {
        let mut scores = vec![0.0; self.design.n_rows];
        centred_product(&self.design, &self.centres, change, &mut scores);
        let factors = zip(&scores, &self.curvatures, |score, curvature| score * curvature);
        let mut product = centred_sums(&self.design, &self.centres, &factors);
        add_scaled(&mut product, 1.0, &zip(&self.ridges, change, |ridge, change| ridge * change));
        product
    }

    fn diagonal(&self) -> Vec<f64> {
        let total: f64 = self.curvatures.iter().sum();
        // An entry of the design is 0 or its step's sign, so its square is its magnitude.
        let mut diagonal =
            zip(&self.design.transposed_product(&self.curvatures), &self.centres, |sum, centre| {
                (sum.abs() - 2.0 * centre * sum + centre * centre * total).max(0.0)
            });
        add_scaled(&mut diagonal, 1.0, &self.ridges);
        // The intercept has no ridge, and far from every row no curvature either.
        diagonal.push(total.max(f64::EPSILON));
        diagonal
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2};
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::super::binning::{Binning, Order};
    use super::super::loss::Surrogate;
    use super::*;
    use crate::data::{TrainingSet, Weighting};
    use crate::norm::Lp;
    use crate::solver::taylor_slopes;
    use crate::threat::Attacker;

    #[test]
    fn derivatives_have_the_right_taylor_slopes() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let x = Array2::from_shape_fn((80, 3), |_| rng.random_range(-1.0_f64..1.0).max(0.0));
        let y = Array1::from_shape_fn(80, |row| x[[row, 0]] > rng.random_range(-0.3..0.7));
        let data = TrainingSet::two_class(&x, y.view(), &Weighting::default()).unwrap();
        let attacker = Attacker::new::<f64>(&Lp::INFINITY.into(), 3).unwrap();
        let (order, monitor) = (Order::new(&data.targets), &Monitor::new(None));
        let binning = Binning::new::<f64>(&order, &data.targets, &attacker, 0.02, 0);
        let sample = &binning.into_sample(&*data.rows, monitor);
        let position: Vec<f64> =
            (0..=sample.n_steps()).map(|_| rng.random_range(0.05..0.2)).collect();

        let slopes = |surrogate: Surrogate, held: &[bool]| {
            let loss = MeanLoss { sample, surrogate, held };
            let penalty = Penalty::new(sample, surrogate.ridge, 1.0, 1);
            let objective = AdditiveObjective { sample, loss, penalty, seed: 0, monitor };
            taylor_slopes(&objective, &position, MAX_REFINEMENT, 1.0)
        };
        let [first, second] = slopes(Surrogate::HINGE, &[]);
        assert!(first > 1.8 && second > 2.7, "{first} and {second}");
        // The count's Hessian leaves out negative curvature, unless every row is held.
        assert!(slopes(Surrogate::COUNT, &[])[0] > 1.8);
        let [first, second] = slopes(Surrogate::COUNT, &[true; 80]);
        assert!(first > 1.8 && second > 2.7, "{first} and {second}");
    }
}
