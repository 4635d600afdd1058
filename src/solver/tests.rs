//! Tests of the solvers on problems whose solutions are known in closed form.

use std::ops::ControlFlow;

use approx::assert_abs_diff_eq;

use super::*;
use crate::numeric::vector::{dot, lp_norm, scale, zip};

const TIGHT: Stopping = Stopping::new(1e-14, 200);

fn normalised(mut parameters: Vec<f64>, p: f64) -> Vec<f64> {
    let length = lp_norm(&parameters, p);
    scale(&mut parameters, length.recip());
    parameters
}

/// A quadratic model with no preconditioning, whose subproblem is solved almost exactly.
fn exact_model<'a>(
    face: Face,
    gradient: Vec<f64>,
    hessian: impl Fn(&[f64]) -> Vec<f64> + 'a,
) -> Option<QuadraticModel<'a>> {
    let preconditioner = BlockPreconditioner { diagonal: vec![1.0; gradient.len()], block: None };
    Some(QuadraticModel {
        face,
        gradient,
        hessian: Box::new(hessian),
        preconditioner,
        cg_tolerance: 1e-12,
        max_cg_iterations: 500,
    })
}

fn never_interrupt(_iterations: usize, _value: f64) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn solve<P: Problem>(problem: &P, start: &[f64]) -> SolverResult<P::Derivatives> {
    minimise(problem, problem.evaluate(start.to_vec()), TIGHT, &never_interrupt)
}

/// Multiplies `v` by the tridiagonal matrix with 2 on its diagonal and −1 next to it.
fn second_difference(v: &[f64]) -> Vec<f64> {
    let entry = |index: usize| v.get(index).copied().unwrap_or(0.0);
    (0..v.len()).map(|i| 2.0 * v[i] - entry(i.wrapping_sub(1)) - entry(i + 1)).collect()
}

/// `x·Ax` on the Euclidean unit sphere, where `A` is the matrix of [`second_difference`].
struct RayleighQuotient;

impl Problem for RayleighQuotient {
    type Derivatives = ();

    fn evaluate(&self, parameters: Vec<f64>) -> Point<()> {
        let parameters = normalised(parameters, 2.0);
        Point {
            value: dot(&parameters, &second_difference(&parameters)),
            parameters,
            derivatives: (),
        }
    }

    fn quadratic_model<'a>(&'a self, point: &'a Point<()>, _: u32) -> Option<QuadraticModel<'a>> {
        let hessian =
            |v: &[f64]| zip(&second_difference(v), v, |av, v| 2.0 * (av - point.value * v));
        let face = Face {
            coordinates: (0..point.parameters.len()).collect(),
            origin: point.parameters.clone(),
            normal: Some(point.parameters.clone()),
            bounds: Bounds::Orthant { signs: vec![0.0; point.parameters.len()] },
        };
        // The gradient on the sphere, `2·(Ax − value·x)`, equals `hessian` applied to `x`.
        exact_model(face, hessian(&point.parameters), hessian)
    }
}

#[test]
fn a_rayleigh_quotient_converges_to_the_smallest_eigenvalue() {
    let dimension = 12;
    let angle = std::f64::consts::PI / f64::from(dimension + 1);
    let eigenvector =
        normalised((1..=dimension).map(|i| (angle * f64::from(i)).sin()).collect(), 2.0);
    // The second start is next to the maximum, where all curvature is negative.
    let near_maximum =
        (1..=dimension).map(|i| (angle * f64::from(dimension * i)).sin() + 1e-3).collect();
    for start in [(1..=dimension).map(f64::from).collect::<Vec<_>>(), near_maximum] {
        let result = solve(&RayleighQuotient, &start);
        assert_eq!(result.stop, StopReason::Converged);
        assert!(result.iterations < 30);
        assert_abs_diff_eq!(result.point.value, 2.0 - 2.0 * angle.cos(), epsilon = 1e-13);
        assert_abs_diff_eq!(
            dot(&result.point.parameters, &eigenvector).abs(),
            1.0,
            epsilon = 1e-12
        );
    }
}

const SLOPE: [f64; 5] = [0.5, -3.0, 2.0, 1.0, -0.25];

/// `10 − SLOPE·x` on the ℓ1 sphere or the ℓ∞ sphere.
struct LinearOnSphere {
    p: f64,
}

impl LinearOnSphere {
    /// The face of the ℓ1 sphere (the cross-polytope) on which a coordinate may move if it is
    /// non-zero, or if its slope exceeds the Lagrange `multiplier` in magnitude.
    fn cross_polytope_face(x: &[f64], multiplier: f64) -> Face {
        let coordinates: Vec<usize> =
            (0..x.len()).filter(|&j| x[j] != 0.0 || SLOPE[j].abs() > multiplier).collect();
        let sign = |&j: &usize| if x[j] == 0.0 { SLOPE[j].signum() } else { x[j].signum() };
        let signs: Vec<f64> = coordinates.iter().map(sign).collect();
        let origin = coordinates.iter().map(|&j| x[j]).collect();
        Face { coordinates, origin, normal: Some(signs.clone()), bounds: Bounds::Orthant { signs } }
    }

    /// The face of the ℓ∞ sphere (the cube) on which a coordinate at ±1 is held there (*tied*) if
    /// its slope points outwards.
    fn cube_face(x: &[f64]) -> Face {
        let is_tied = |x: f64, slope: f64| x.abs() > 1.0 - 1e-12 && x * slope > 0.0;
        let ties = zip(x, &SLOPE, |x, slope| if is_tied(x, slope) { x.signum() } else { 0.0 });
        Face {
            coordinates: (0..x.len()).collect(),
            origin: x.to_vec(),
            normal: Some(ties.iter().map(|tie| tie / dot(&ties, &ties)).collect()),
            bounds: Bounds::Cube { factors: vec![1.0; x.len()], ties },
        }
    }
}

impl Problem for LinearOnSphere {
    type Derivatives = ();

    fn evaluate(&self, parameters: Vec<f64>) -> Point<()> {
        let parameters = normalised(parameters, self.p);
        Point { value: 10.0 - dot(&SLOPE, &parameters), parameters, derivatives: () }
    }

    fn quadratic_model<'a>(&'a self, point: &'a Point<()>, _: u32) -> Option<QuadraticModel<'a>> {
        let x = &point.parameters;
        let multiplier = dot(&SLOPE, x);
        let face = if self.p == 1.0 {
            Self::cross_polytope_face(x, multiplier)
        } else {
            Self::cube_face(x)
        };
        let normal = face.normal.as_ref()?;
        let gradient =
            face.coordinates.iter().zip(normal).map(|(&j, normal)| multiplier * normal - SLOPE[j]);
        let gradient = gradient.collect();
        exact_model(face, gradient, |v| vec![0.0; v.len()])
    }
}

#[test]
fn a_linear_function_on_the_cross_polytope_ends_exactly_at_a_vertex() {
    for start in [[1.0, 0.0, 0.0, 0.0, 0.0], [0.3, 0.1, 0.4, -0.1, -0.2], [1.0; 5]] {
        let result = solve(&LinearOnSphere { p: 1.0 }, &start);
        assert_eq!(result.stop, StopReason::Converged);
        assert_eq!(result.point.parameters, [0.0, -1.0, 0.0, 0.0, 0.0]);
    }
}

#[test]
fn a_linear_function_on_the_cube_ends_at_a_corner() {
    for start in [[1.0, 0.0, 0.0, 0.0, 0.0], [0.3, 0.1, 0.4, -0.1, 0.2], [1.0; 5]] {
        let result = solve(&LinearOnSphere { p: f64::INFINITY }, &start);
        assert_eq!(result.stop, StopReason::Converged);
        assert_abs_diff_eq!(*result.point.parameters, SLOPE.map(f64::signum), epsilon = 1e-14);
    }
}

/// `10 + x·Ax / 2 − b·x` over `x ≥ 0`, where `A` is the matrix of [`second_difference`].
struct NonNegativeQuadratic {
    b: Vec<f64>,
}

impl Problem for NonNegativeQuadratic {
    type Derivatives = Vec<f64>;

    fn evaluate(&self, parameters: Vec<f64>) -> Point<Vec<f64>> {
        let ax = second_difference(&parameters);
        let value = 10.0 + 0.5 * dot(&parameters, &ax) - dot(&self.b, &parameters);
        Point { parameters, value, derivatives: zip(&ax, &self.b, |ax, b| ax - b) }
    }

    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<Vec<f64>>,
        _: u32,
    ) -> Option<QuadraticModel<'a>> {
        let is_free = |&j: &usize| point.parameters[j] > 0.0 || point.derivatives[j] < 0.0;
        let free: Vec<usize> = (0..self.b.len()).filter(is_free).collect();
        let select = |free: &[usize], all: &[f64]| free.iter().map(|&j| all[j]).collect::<Vec<_>>();
        let face = Face {
            coordinates: free.clone(),
            origin: select(&free, &point.parameters),
            normal: None,
            bounds: Bounds::Orthant { signs: vec![1.0; free.len()] },
        };
        exact_model(face, select(&free, &point.derivatives), move |v| {
            let mut full = vec![0.0; self.b.len()];
            free.iter().zip(v).for_each(|(&j, &v)| full[j] = v);
            select(&free, &second_difference(&full))
        })
    }
}

#[test]
fn a_bound_constrained_quadratic_meets_its_optimality_conditions() {
    // Complementary slackness fixes `b`, given the solution and the bounds' multipliers.
    let solution = [1.0, 0.0, 0.0, 2.0, 0.5, 0.0];
    let multipliers = [0.0, 0.3, 1.0, 0.0, 0.0, 0.1];
    let b = zip(&second_difference(&solution), &multipliers, |ax, multiplier| ax - multiplier);
    let problem = NonNegativeQuadratic { b };
    for start in [[0.0; 6], [3.0; 6]] {
        let parameters = solve(&problem, &start).point.parameters;
        assert_abs_diff_eq!(*parameters, solution, epsilon = 1e-6);
        assert_eq!([parameters[1], parameters[2], parameters[5]], [0.0; 3]);
    }
}

#[test]
fn the_solver_reports_why_it_stopped_early() {
    let start = || RayleighQuotient.evaluate(vec![1.0, -2.0, 3.0, 0.5]);
    let capped = minimise(
        &RayleighQuotient,
        start(),
        Stopping { max_iterations: 1, ..TIGHT },
        &never_interrupt,
    );
    assert_eq!((capped.stop, capped.iterations), (StopReason::IterationLimit, 1));

    let values = std::cell::RefCell::new(Vec::new());
    let interrupted = minimise(&RayleighQuotient, start(), TIGHT, &|iteration, value| {
        values.borrow_mut().push(value);
        if iteration == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert_eq!((interrupted.stop, interrupted.iterations), (StopReason::Interrupted, 2));
    assert!(values.borrow().is_sorted_by(|earlier, later| earlier >= later));
}

#[test]
fn the_nearest_point_of_a_disc_is_found_unless_it_contains_the_origin() {
    let separate = |radius: f64| {
        // The point of the disc around (3, 4) that has the smallest dot product with `direction`.
        let linear_oracle =
            |direction: &[f64]| Ok(zip(&[3.0, 4.0], direction, |c, u| c - radius * u));
        separate_from_origin(vec![3.0 + radius, 4.0], 1000, linear_oracle).unwrap()
    };
    let separator = separate(2.0).unwrap();
    assert_abs_diff_eq!(separator.distance, 3.0, epsilon = 1e-9);
    assert_abs_diff_eq!(*separator.direction, [0.6, 0.8], epsilon = 1e-5);
    assert!(separate(5.5).is_none());
}

/// `1 + Σ cⱼ·(xⱼ − 1)² / 2`, with curvatures `c` from 1 to 10⁶. Its quadratic model allows only one
/// conjugate-gradient iteration for each step.
struct IllConditionedQuadratic;

const CURVATURES: [f64; 4] = [1.0, 1e2, 1e4, 1e6];

impl Problem for IllConditionedQuadratic {
    type Derivatives = Vec<f64>;

    fn evaluate(&self, parameters: Vec<f64>) -> Point<Vec<f64>> {
        let gradient = zip(&parameters, &CURVATURES, |x, curvature| curvature * (x - 1.0));
        let value = 1.0
            + 0.5 * zip(&parameters, &gradient, |x, slope| (x - 1.0) * slope).iter().sum::<f64>();
        Point { parameters, value, derivatives: gradient }
    }

    fn quadratic_model<'a>(
        &'a self,
        point: &'a Point<Vec<f64>>,
        _: u32,
    ) -> Option<QuadraticModel<'a>> {
        let face = Face {
            coordinates: (0..CURVATURES.len()).collect(),
            origin: point.parameters.clone(),
            normal: None,
            bounds: Bounds::Orthant { signs: vec![0.0; CURVATURES.len()] },
        };
        let model =
            exact_model(face, point.derivatives.clone(), |v| zip(v, &CURVATURES, |v, c| v * c))?;
        Some(QuadraticModel { max_cg_iterations: 1, ..model })
    }
}

#[test]
fn running_out_of_hessian_products_is_not_convergence() {
    // One iteration sees only the largest curvature, and predicts a gain of about 10⁻⁶.
    let start = IllConditionedQuadratic.evaluate(vec![0.5, 1.0, 1.0, 1.0 + 1e-6]);
    let result = minimise(
        &IllConditionedQuadratic,
        start,
        Stopping { tolerance: 1e-4, ..TIGHT },
        &never_interrupt,
    );
    assert_eq!(result.stop, StopReason::Converged);
    assert_abs_diff_eq!(result.point.value, 1.0, epsilon = 2e-4);
}
