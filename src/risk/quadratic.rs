//! The second-order model of an objective: the rows' part, the gauges' part and the ridge.
//!
//! On a sphere it is the model of the Lagrangian, whose Hessian on the tangent space is the
//! Riemannian one. The multiplier is the one that makes the gradient orthogonal to the position.

use super::gauge::Expansion;
use super::objective::Objective;
use super::pass::Derivatives;
use super::sketch::Sketch;
use super::working_set::WorkingSet;
use crate::numeric::vector::{add_scaled, dot};
use crate::solver::{Face, Point, QuadraticModel};

/// How the objective depends on one gauge's value.
#[derive(Clone, Copy, Default)]
struct Dependence {
    slope: f64,
    /// The slope over the gauge's value.
    stiffness: f64,
    curvature: f64,
}

/// One gauge on the working set.
struct Term {
    expansion: Expansion,
    dependence: Dependence,
    slopes: Vec<f64>,
    /// `None` if the gauge adds no curvature.
    diagonal: Option<Vec<f64>>,
}

struct Hessian<'a> {
    sketch: Sketch<'a>,
    terms: Vec<Term>,
    /// Each class's term, and the derivative of its reach in that term's gauge.
    classes: [(usize, f64); 2],
    ridge: f64,
}

pub(super) fn build<'a>(
    objective: &'a Objective<'a>,
    point: &'a Point<Derivatives>,
    effort: u32,
) -> QuadraticModel<'a> {
    let (reach, slopes, n_columns, ridge) =
        (objective.reach, &point.derivatives, objective.sample.n_columns(), objective.ridge());
    let theta = &point.position[..n_columns];
    let gauges: Vec<Expansion> = (0..reach.gauges.len())
        .map(|index| reach.gauge(index, objective.rounding).expand(theta))
        .collect();
    let plain_derivative = |column: usize, side: f64| {
        let correction =
            slopes.corrections.get(column).map_or(0.0, |sides| sides[usize::from(side > 0.0)]);
        slopes.gradient[column] + ridge * theta[column] + correction
    };

    let mut dependences = vec![Dependence::default(); gauges.len()];
    let classes = [0, 1].map(|class| {
        let (index, pull) = (reach.classes[class].0, slopes.pulls[class]);
        let loses =
            reach.loses(class, gauges[index].value, objective.rounding, objective.on_sphere());
        dependences[index].slope += pull * loses.slope;
        dependences[index].stiffness += pull * loses.stiffness;
        dependences[index].curvature += pull * loses.curvature;
        (index, loses.slope)
    });
    if objective.on_sphere() {
        let outward = (0..n_columns)
            .map(|column| theta[column] * plain_derivative(column, theta[column]))
            .sum::<f64>()
            + gauges
                .iter()
                .zip(&dependences)
                .map(|(gauge, dependence)| dependence.slope * gauge.value)
                .sum::<f64>()
            + point.position[n_columns] * slopes.intercept();
        dependences[0].slope -= outward / gauges[0].value;
        dependences[0].stiffness = dependences[0].slope / gauges[0].value;
    }

    let set = if gauges[0].gauge.exponent().is_infinite() {
        let gradient: Vec<f64> =
            (0..n_columns).map(|column| plain_derivative(column, 1.0)).collect();
        WorkingSet::cube(&gauges[0], &gradient, dependences[0].slope)
    } else {
        WorkingSet::orthant(theta, &gauges, |column, side| {
            let through_gauges = gauges
                .iter()
                .zip(&dependences)
                .map(|(gauge, dependence)| dependence.slope * gauge.slope(column, side));
            plain_derivative(column, side) + through_gauges.sum::<f64>()
        })
    };
    let terms = gauges
        .into_iter()
        .zip(dependences)
        .map(|(expansion, dependence)| Term::new(expansion, dependence, &set))
        .collect();
    let hessian =
        Hessian { sketch: Sketch::new(objective, slopes, &set, effort), terms, classes, ridge };

    let mut gradient = set.map(plain_derivative);
    hessian
        .terms
        .iter()
        .for_each(|term| add_scaled(&mut gradient, term.dependence.slope, &term.slopes));
    // One row's worth of curvature everywhere keeps steps finite in columns that the sketch missed.
    let mass = slopes.total_curvature + slopes.pulls[0].abs() + slopes.pulls[1].abs();
    let floor = (mass / objective.sample.targets.size).max(f64::MIN_POSITIVE);
    let mut metric = hessian.diagonal(set.columns.len(), floor);
    let normal = objective.on_sphere().then(|| hessian.terms[0].slopes.clone());
    let mut face = Face {
        origin: set.map(|column, _| theta[column]),
        coordinates: set.columns,
        normal,
        bounds: set.bounds,
    };
    if objective.intercept {
        face.add_free_coordinate(n_columns, point.position[n_columns]);
        gradient.push(slopes.intercept());
        metric.push(slopes.total_curvature + floor);
    }
    let (leftover, products) =
        if objective.precise { (1e-6, 200) } else { (1e-2, 10 << effort.min(4)) };
    QuadraticModel {
        face,
        gradient,
        preconditioner: metric,
        cg_tolerance: leftover,
        max_cg_iterations: products,
        hessian: Box::new(move |v| hessian.times(v)),
    }
}

impl Term {
    fn new(expansion: Expansion, dependence: Dependence, set: &WorkingSet) -> Self {
        let curved = !expansion.is_flat() && dependence.stiffness != 0.0;
        let diagonal = curved.then(|| set.map(|column, side| expansion.diagonal(column, side)));
        Self { slopes: set.slopes(&expansion), diagonal, expansion, dependence }
    }
}

impl Hessian<'_> {
    fn diagonal(&self, columns: usize, floor: f64) -> Vec<f64> {
        let mut sum = vec![floor + self.ridge; columns];
        add_scaled(&mut sum, 1.0, &self.sketch.diagonal);
        for term in &self.terms {
            term.diagonal.iter().for_each(|diagonal| {
                add_scaled(&mut sum, term.dependence.stiffness.abs(), diagonal)
            });
        }
        sum
    }

    /// `direction` covers the working set, and then the intercept if there is one.
    fn times(&self, direction: &[f64]) -> Vec<f64> {
        let (v, intercept) = direction.split_at(self.terms[0].slopes.len());
        let shift = intercept.first().copied().unwrap_or(0.0);
        let growths: Vec<f64> = self.terms.iter().map(|term| dot(&term.slopes, v)).collect();
        let lost = self.classes.map(|(index, slope)| slope * growths[index]);
        let (mut product, totals) = self.sketch.product(v, [-shift - lost[0], shift - lost[1]]);

        let mut along: Vec<f64> = self
            .terms
            .iter()
            .zip(growths)
            .map(|(term, growth)| term.dependence.curvature * growth)
            .collect();
        self.classes
            .iter()
            .zip(totals)
            .for_each(|(&(index, slope), total)| along[index] -= slope * total);
        for (term, along) in self.terms.iter().zip(along) {
            add_scaled(&mut product, along, &term.slopes);
            if let Some(diagonal) = &term.diagonal {
                add_scaled(
                    &mut product,
                    term.dependence.stiffness,
                    &term.expansion.bend(&term.slopes, diagonal, v),
                );
            }
        }
        add_scaled(&mut product, self.ridge, v);
        product.extend(intercept.first().map(|_| totals[1] - totals[0]));
        product
    }
}
