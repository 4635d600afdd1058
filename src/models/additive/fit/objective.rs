//! The objective of an additive fit, as a problem for the solver.
//!
//! It is `mean loss(y·(β + Σ hₖ·(aₖ − centreₖ))) + Σ lassoₖ·hₖ + Σ ridgeₖ·hₖ²/2`, where `a` is a
//! row of the design. A *position* is the heights `h ≥ 0` followed by the intercept `β`.

use super::hessian::Hessian;
use super::loss::{Derivatives, MeanLoss};
use super::penalty::Penalty;
use super::sample::BinnedSample;
use crate::estimator::Monitor;
use crate::numeric::order::keep_least;
use crate::numeric::vector::select;
use crate::solver::{Bounds, Face, Point, Preconditioner, Problem, QuadraticModel};

/// The working set doubles at most, but always has room for this many new steps.
const LEAST_NEW_STEPS: usize = 64;
/// Most Newton updates are cut back at bounds, so a close solve would be wasted.
const CG_TOLERANCE: f64 = 0.1;
const MAX_CG_ITERATIONS: usize = 5;
/// An editor's passes are far dearer than Hessian products.
const EDITED_CG_ITERATIONS: usize = 20;

pub(super) struct AdditiveObjective<'a> {
    pub sample: &'a BinnedSample<'a>,
    pub loss: MeanLoss<'a>,
    pub penalty: Penalty,
    pub seed: u64,
    pub monitor: &'a Monitor,
}

impl<'s> AdditiveObjective<'s> {
    fn gradient(&self, point: &Point<Derivatives<'s>>) -> Vec<f64> {
        let Point { position, derivatives, .. } = point;
        self.monitor.worked(self.sample.work());
        let mut gradient = self.sample.gradient(position, self.loss.softness, &derivatives.first);
        self.penalty.add_gradient(position, &mut gradient);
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
}

impl<'s> Problem for AdditiveObjective<'s> {
    type Derivatives = Derivatives<'s>;

    fn evaluate(&self, mut position: Vec<f64>) -> Point<Derivatives<'s>> {
        self.monitor.worked(self.sample.work());
        let heights = &mut position[..self.sample.n_steps()];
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
        let hessian = Hessian::new(&self.loss, &self.penalty, point, &steps, refinement, self.seed);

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
                self.monitor.worked(2 * hessian.work());
                hessian.product(change)
            }),
            cg_tolerance: CG_TOLERANCE,
            max_cg_iterations: if self.sample.editor.is_some() {
                EDITED_CG_ITERATIONS
            } else {
                MAX_CG_ITERATIONS
            },
        })
    }
}
