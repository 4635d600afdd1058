//! Finds the point of a convex set that is nearest the origin, by the minimum-norm-point algorithm
//! of Wolfe (1976).
//!
//! The set is accessed only through an oracle that minimises a linear function over it. The
//! algorithm keeps a few of the oracle's points (Wolfe's *corral*) and moves to the nearest point
//! of their convex hull. Each direction tried also gives a lower bound on the distance, so the
//! result is a valid bound even if the algorithm stops early.

use crate::error::Result;
use crate::numeric::triangular::{solve_lower, solve_lower_transposed};
use crate::numeric::vector::{add_scaled, dot, lp_norm, scale};

/// The algorithm stops when the relative gap between the upper and lower bounds on the distance is
/// below this.
const WOLFE_TOLERANCE: f64 = 1e-12;
/// A convex combination counts as the origin if its norm is below this fraction of its points' mean
/// norm.
const ORIGIN_TOLERANCE: f64 = 1e-12;

/// A hyperplane that separates the set from the origin. Every point of the set has a dot product of
/// at least `distance` with the unit vector `direction`.
pub(crate) struct Separator {
    pub direction: Vec<f64>,
    pub distance: f64,
}

/// Returns the separator with the largest distance found within `iterations`, or `None` if none was
/// found, as when the set contains the origin.
///
/// `start` is any point of the set. `linear_oracle` returns the point of the set that has the
/// smallest dot product with a given unit vector.
pub(crate) fn separate_from_origin(
    start: Vec<f64>,
    iterations: usize,
    linear_oracle: impl Fn(&[f64]) -> Result<Vec<f64>>,
) -> Result<Option<Separator>> {
    // The corral's points are divided by the length of `start`, so that they are of order 1.
    let start_length = lp_norm(&start, 2.0);
    let normalise =
        |point: Vec<f64>| -> Vec<f64> { point.iter().map(|value| value / start_length).collect() };
    let mut corral = Corral::from_point(normalise(start));
    let mut best: Option<Separator> = None;
    for _ in 0..iterations {
        let mut direction = corral.nearest.clone();
        let length = dot(&direction, &direction).sqrt();
        if length.is_nan() || length <= ORIGIN_TOLERANCE * corral.mean_norm() {
            break;
        }
        scale(&mut direction, length.recip());
        let point = normalise(linear_oracle(&direction)?);
        let distance = dot(&point, &direction) * start_length;
        if distance > best.as_ref().map_or(0.0, |best| best.distance) {
            best = Some(Separator { direction, distance });
        }
        if distance >= (1.0 - WOLFE_TOLERANCE) * length * start_length {
            break;
        }
        // On a curved set, the corral's points can get so close together that rounding error
        // prevents progress. In that case, restart from the nearest point so far.
        let nearest = corral.nearest.clone();
        if !corral.improve(point.clone()) {
            corral = Corral::from_point(nearest);
            if !corral.improve(point) {
                break;
            }
        }
    }
    Ok(best)
}

/// Wolfe's *corral*: affinely independent `points`, and the convex combination of them (`weights`)
/// that is `nearest` the origin.
struct Corral {
    points: Vec<Vec<f64>>,
    weights: Vec<f64>,
    nearest: Vec<f64>,
    /// The rows of the lower Cholesky factor of the matrix `G` with entries `1 + pᵢ·pⱼ`, for the
    /// points `p`. The weights of the nearest point of their affine hull are proportional to
    /// `G⁻¹·1`, where `1` is a vector of ones.
    cholesky: Vec<Vec<f64>>,
}

impl Corral {
    fn from_point(point: Vec<f64>) -> Self {
        let cholesky = vec![vec![(1.0 + dot(&point, &point)).sqrt()]];
        Self { nearest: point.clone(), points: vec![point], weights: vec![1.0], cholesky }
    }

    /// The weighted mean of the points' Euclidean norms.
    fn mean_norm(&self) -> f64 {
        self.points
            .iter()
            .zip(&self.weights)
            .map(|(point, weight)| weight * dot(point, point).sqrt())
            .sum()
    }

    /// Adds `point`, drops the points that become redundant, and returns whether `nearest` moved
    /// closer to the origin.
    fn improve(&mut self, point: Vec<f64>) -> bool {
        let products: Vec<f64> = self.points.iter().map(|other| 1.0 + dot(other, &point)).collect();
        let mut row = solve_lower(&self.cholesky, &products);
        // If the new diagonal entry is not positive, `point` is already in the affine hull.
        let squared_diagonal = 1.0 + dot(&point, &point) - dot(&row, &row);
        if squared_diagonal.is_nan() || squared_diagonal <= 0.0 {
            return false;
        }
        row.push(squared_diagonal.sqrt());
        self.cholesky.push(row);
        self.points.push(point);
        self.weights.push(0.0);

        // Move towards the nearest point of the affine hull, and drop each point whose weight
        // reaches 0 on the way.
        loop {
            // With `G = L·Lᵀ`, the entries of `G⁻¹·1` sum to `‖L⁻¹·1‖²`. Dividing by that sum gives
            // weights that sum to 1.
            let forward_solution = solve_lower(&self.cholesky, &vec![1.0; self.points.len()]);
            let mut affine_weights = solve_lower_transposed(&self.cholesky, &forward_solution);
            scale(&mut affine_weights, dot(&forward_solution, &forward_solution).recip());
            let zero_crossings = (0..affine_weights.len())
                .filter(|&i| affine_weights[i] < 0.0)
                .map(|i| (self.weights[i] / (self.weights[i] - affine_weights[i]), i));
            let Some((fraction, leaving)) = zero_crossings.min_by(|a, b| a.0.total_cmp(&b.0))
            else {
                self.weights = affine_weights;
                break;
            };
            scale(&mut self.weights, 1.0 - fraction);
            add_scaled(&mut self.weights, fraction, &affine_weights);
            self.remove(leaving);
        }
        let before = dot(&self.nearest, &self.nearest);
        self.nearest.fill(0.0);
        self.points
            .iter()
            .zip(&self.weights)
            .for_each(|(point, &weight)| add_scaled(&mut self.nearest, weight, point));
        dot(&self.nearest, &self.nearest) < before
    }

    /// Drops a point, and makes the factor triangular again by Givens rotations.
    fn remove(&mut self, index: usize) {
        self.points.remove(index);
        self.weights.remove(index);
        self.cholesky.remove(index);
        for i in index..self.cholesky.len() {
            let (a, b) = (self.cholesky[i][i], self.cholesky[i][i + 1]);
            let (cosine, sine) = (a / a.hypot(b), b / a.hypot(b));
            for row in &mut self.cholesky[i..] {
                (row[i], row[i + 1]) =
                    (cosine * row[i] + sine * row[i + 1], cosine * row[i + 1] - sine * row[i]);
            }
            self.cholesky[i].pop();
        }
    }
}
