//! What the trust-region method needs of a function.

use super::subproblem::QuadraticModel;

/// A non-negative function to minimise.
pub(crate) trait Problem {
    /// What an evaluation keeps, to build a quadratic model at that point.
    type Derivatives;

    /// Retracts `position` onto the feasible set and evaluates the function there.
    fn evaluate(&self, position: Vec<f64>) -> Point<Self::Derivatives>;

    /// The quadratic model at `point`, or `None` if the function is flat there.
    ///
    /// The gradient must be exact. The Hessian may be an estimate, which gets twice the work for
    /// each unit of `refinement`.
    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<Self::Derivatives>,
        refinement: u32,
    ) -> Option<QuadraticModel<'a>>;
}

/// A feasible position at which the function has been evaluated.
pub(crate) struct Point<D> {
    pub position: Vec<f64>,
    pub value: f64,
    pub derivatives: D,
}
