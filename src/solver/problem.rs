//! The interface between an objective function and the trust-region solver.

use super::subproblem::QuadraticModel;

/// A non-negative function to minimise.
pub(crate) trait Problem {
    /// What `evaluate` caches for `quadratic_model` to use at the same point.
    type Derivatives;

    /// Maps `parameters` onto the feasible set (a retraction, such as rescaling to unit norm), and
    /// evaluates the function there.
    fn evaluate(&self, parameters: Vec<f64>) -> Point<Self::Derivatives>;

    /// Returns the quadratic model at `point`, or `None` if the function is flat there.
    ///
    /// The gradient must be exact. The Hessian may be an estimate, for example from a subsample of
    /// the rows. `refinement` starts at 0, and the solver increments it whenever the estimate
    /// proves too inaccurate. Each increment should double the work spent on the estimate.
    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<Self::Derivatives>,
        refinement: u32,
    ) -> Option<QuadraticModel<'a>>;
}

/// Feasible parameters, with the function's value and derivatives there.
pub(crate) struct Point<D> {
    pub parameters: Vec<f64>,
    pub value: f64,
    pub derivatives: D,
}
