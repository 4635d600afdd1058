//! The point of a convex set nearest the origin, by Wolfe's algorithm.
//!
//! The set is known only through its extreme point in each direction. The method keeps a few such
//! points, the corral, and moves to the nearest point of their hull. Each direction tried also
//! gives a lower bound on the distance, so the answer carries its own proof.

use crate::error::Result;
use crate::numeric::triangular::{solve_lower, solve_lower_transposed};
use crate::numeric::vector::{add_scaled, dot, power_norm, scale};

/// The bounds on the distance may differ by this share.
const WOLFE_TOLERANCE: f64 = 1e-12;
/// A point this much nearer than those that it is a combination of counts as the origin.
const RESOLUTION: f64 = 1e-12;

/// A unit vector with which every point of the set has a product of at least `distance`.
pub(crate) struct Separator {
    pub direction: Vec<f64>,
    pub distance: f64,
}

/// The best separator of a set from the origin, or `None` if none was found. `lowest` returns the
/// point of the set whose product with a unit vector is least; `first` is any point of the set.
pub(crate) fn separate_from_origin(
    first: Vec<f64>,
    iterations: usize,
    lowest: impl Fn(&[f64]) -> Result<Vec<f64>>,
) -> Result<Option<Separator>> {
    let unit = power_norm(&first, 2.0);
    let in_units =
        |point: Vec<f64>| -> Vec<f64> { point.iter().map(|value| value / unit).collect() };
    let mut corral = Corral::of(in_units(first));
    let mut best: Option<Separator> = None;
    for _ in 0..iterations {
        let mut direction = corral.nearest.clone();
        let length = dot(&direction, &direction).sqrt();
        if length.is_nan() || length <= RESOLUTION * corral.size() {
            break;
        }
        scale(&mut direction, length.recip());
        let point = in_units(lowest(&direction)?);
        let distance = dot(&point, &direction) * unit;
        if distance > best.as_ref().map_or(0.0, |best| best.distance) {
            best = Some(Separator { direction, distance });
        }
        if distance >= (1.0 - WOLFE_TOLERANCE) * length * unit {
            break;
        }
        // On a curved set the corral's points draw together until rounding stops it. Then begin
        // anew from the nearest point.
        let nearest = corral.nearest.clone();
        if !corral.improve(point.clone()) {
            corral = Corral::of(nearest);
            if !corral.improve(point) {
                break;
            }
        }
    }
    Ok(best)
}

/// Affinely independent points, and the combination of them that is nearest the origin.
struct Corral {
    points: Vec<Vec<f64>>,
    weights: Vec<f64>,
    nearest: Vec<f64>,
    /// The rows of the lower Cholesky factor of the matrix `1 + pᵢ·pⱼ`.
    factor: Vec<Vec<f64>>,
}

impl Corral {
    fn of(point: Vec<f64>) -> Self {
        let factor = vec![vec![(1.0 + dot(&point, &point)).sqrt()]];
        Self { nearest: point.clone(), points: vec![point], weights: vec![1.0], factor }
    }

    fn size(&self) -> f64 {
        self.points
            .iter()
            .zip(&self.weights)
            .map(|(point, weight)| weight * dot(point, point).sqrt())
            .sum()
    }

    /// Adds a point, drops those that it makes needless, and returns whether the combination came
    /// nearer.
    fn improve(&mut self, point: Vec<f64>) -> bool {
        let products: Vec<f64> = self.points.iter().map(|other| 1.0 + dot(other, &point)).collect();
        let mut row = solve_lower(&self.factor, &products);
        let remainder = 1.0 + dot(&point, &point) - dot(&row, &row);
        if remainder.is_nan() || remainder <= 0.0 {
            return false;
        }
        row.push(remainder.sqrt());
        self.factor.push(row);
        self.points.push(point);
        self.weights.push(0.0);

        // Head for the nearest point of the affine hull, and drop each point whose weight reaches 0
        // on the way.
        loop {
            let half = solve_lower(&self.factor, &vec![1.0; self.points.len()]);
            let mut target = solve_lower_transposed(&self.factor, &half);
            scale(&mut target, dot(&half, &half).recip());
            let exits = (0..target.len())
                .filter(|&i| target[i] < 0.0)
                .map(|i| (self.weights[i] / (self.weights[i] - target[i]), i));
            let Some((share, leaving)) = exits.min_by(|a, b| a.0.total_cmp(&b.0)) else {
                self.weights = target;
                break;
            };
            scale(&mut self.weights, 1.0 - share);
            add_scaled(&mut self.weights, share, &target);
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
        self.factor.remove(index);
        for i in index..self.factor.len() {
            let (a, b) = (self.factor[i][i], self.factor[i][i + 1]);
            let (cosine, sine) = (a / a.hypot(b), b / a.hypot(b));
            for row in &mut self.factor[i..] {
                (row[i], row[i + 1]) =
                    (cosine * row[i] + sine * row[i + 1], cosine * row[i + 1] - sine * row[i]);
            }
            self.factor[i].pop();
        }
    }
}
