//! The training objective of an additive model, as a problem for the trust-region Newton solver.
//!
//! ```text
//! mean loss(y·(β + Σ cₖ·(aₖ − centreₖ))) + Σ l1ₖ·cₖ + Σ l2ₖ·cₖ²/2
//! ```
//!
//! Here `y` is ±1, and `k` runs over the candidate steps (decision stumps). `aₖ` is the row's entry
//! in the design matrix: 0 if the attacked row is below the step's threshold, and otherwise +1 for
//! a rising step or −1 for a falling one. `centreₖ` is the mean of `aₖ`. The parameters are the
//! coefficients `cₖ ≥ 0`, followed by the intercept `β`.
//!
//! Most coefficients stay at 0, so each iteration optimises only a working set of steps, as in
//! active-set methods for the lasso.

use super::hessian::AdditiveHessian;
use super::loss::{AdditiveLoss, ScoreDerivatives};
use super::regulariser::StepRegulariser;
use super::training_set::BinnedTrainingSet;
use crate::estimator::Monitor;
use crate::numeric::order::keep_smallest;
use crate::numeric::vector::select;
use crate::solver::{BlockPreconditioner, Bounds, Face, Point, Problem, QuadraticModel};

/// An iteration may add as many steps to the working set as are already in use, or this many if
/// that is more.
const MIN_NEW_STEPS: usize = 64;
/// The tolerance of the conjugate gradient (CG) solve. It is loose because most Newton updates are
/// cut short where a coefficient reaches 0, which would waste an accurate solve.
const CG_TOLERANCE: f64 = 0.1;
const MAX_CG_ITERATIONS: usize = 5;
/// Replaces `MAX_CG_ITERATIONS` if the attacker edits a few columns from one shared budget. Each
/// evaluation of the objective must then attack every row again, which costs far more than a
/// Hessian product, so more CG iterations pay off.
const MAX_CG_ITERATIONS_WITH_EDITS: usize = 20;

pub(super) struct AdditiveObjective<'a> {
    pub data: &'a BinnedTrainingSet<'a>,
    pub loss: AdditiveLoss<'a>,
    pub regulariser: StepRegulariser,
    pub seed: u64,
    pub monitor: &'a Monitor,
}

impl<'s> AdditiveObjective<'s> {
    fn gradient(&self, point: &Point<ScoreDerivatives<'s>>) -> Vec<f64> {
        let Point { parameters, derivatives, .. } = point;
        self.monitor.report_work(self.data.work());
        let mut gradient = self.data.gradient(parameters, self.loss.smoothing, &derivatives.first);
        self.regulariser.add_gradient(parameters, &mut gradient);
        gradient
    }

    /// The indices of the steps that the next iteration may change, in increasing order: those with
    /// a positive coefficient, and the most promising of the rest.
    ///
    /// Neighbouring steps are highly correlated, so from each run of consecutive steps with a
    /// negative gradient, only the step with the largest estimated decrease of the objective is
    /// added.
    fn working_set(&self, parameters: &[f64], gradient: &[f64]) -> Vec<usize> {
        let BinnedTrainingSet { design, centres, .. } = self.data;
        let mut working_set: Vec<usize> =
            (0..centres.len()).filter(|&step| parameters[step] > 0.0).collect();
        // `(decrease, step)`, where `decrease` is proportional to the objective's estimated
        // decrease from a Newton update of this coefficient alone. `None` if the step is already in
        // use, or its coefficient would not grow.
        let estimated_decrease = |step: usize| {
            let would_grow = parameters[step] == 0.0 && gradient[step] < 0.0;
            would_grow.then(|| {
                (
                    gradient[step].powi(2) / (self.data.variance(step) + self.regulariser.l2[step]),
                    step,
                )
            })
        };
        let by_decrease = |(a, _): &(f64, usize), (b, _): &(f64, usize)| a.total_cmp(b);
        let mut candidates = Vec::new();
        for (_, step_range) in design.step_ranges() {
            let decreases: Vec<_> = step_range.map(estimated_decrease).collect();
            let runs = decreases.chunk_by(|a, b| a.is_some() && b.is_some());
            candidates
                .extend(runs.filter_map(|run| run.iter().flatten().copied().max_by(by_decrease)));
        }
        keep_smallest(&mut candidates, working_set.len().max(MIN_NEW_STEPS), |(decrease, _)| {
            -decrease
        });
        working_set.extend(candidates.into_iter().map(|(_, step)| step));
        working_set.sort_unstable();
        working_set
    }
}

impl<'s> Problem for AdditiveObjective<'s> {
    type Derivatives = ScoreDerivatives<'s>;

    fn evaluate(&self, mut parameters: Vec<f64>) -> Point<ScoreDerivatives<'s>> {
        self.monitor.report_work(self.data.work());
        let coefficients = &mut parameters[..self.data.n_steps()];
        coefficients.iter_mut().for_each(|coefficient| *coefficient = coefficient.max(0.0));
        let regularisation = self.regulariser.value(coefficients);
        let (loss, derivatives) = self.loss.evaluate(&parameters);
        Point { parameters, value: loss + regularisation, derivatives }
    }

    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<ScoreDerivatives<'s>>,
        refinement: u32,
    ) -> Option<QuadraticModel<'a>> {
        let gradient = self.gradient(point);
        let steps = self.working_set(&point.parameters, &gradient);
        let hessian = AdditiveHessian::new(
            &self.loss,
            &self.regulariser,
            point,
            &steps,
            refinement,
            self.seed,
        );

        let intercept_index = self.data.n_steps();
        let mut face = Face {
            origin: select(&point.parameters, &steps),
            bounds: Bounds::Orthant { signs: vec![1.0; steps.len()] },
            coordinates: steps,
            normal: None,
        };
        face.add_free_coordinate(intercept_index, point.parameters[intercept_index]);
        Some(QuadraticModel {
            gradient: select(&gradient, &face.coordinates),
            face,
            preconditioner: BlockPreconditioner { diagonal: hessian.diagonal(), block: None },
            hessian: Box::new(move |direction| {
                self.monitor.report_work(2 * hessian.work());
                hessian.product(direction)
            }),
            cg_tolerance: CG_TOLERANCE,
            max_cg_iterations: if self.data.edit_attacker.is_some() {
                MAX_CG_ITERATIONS_WITH_EDITS
            } else {
                MAX_CG_ITERATIONS
            },
        })
    }
}
