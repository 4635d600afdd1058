//! The smoothed 0-1 loss of a nearest-prototype classifier on a mini-batch, and its gradient.
//!
//! A prototype is a point `p`, whose score on a row `x` is `p·x − ‖p‖²/2`. For a row, its *own*
//! prototype `p` is the nearest one of its class. Each prototype of another class has a decision
//! boundary with `p`, and the *competitor* `q` has the boundary nearest to the row. Let `g` be the
//! score of `p` minus the score of `q`, and let `a` be the worst-case decrease of `g` under attack.
//! The row's margin is `(g − a) / ‖p − q‖`, and its loss is `sigmoid(−margin / bandwidth)`.
//!
//! Let `z` be the projection of the attacked row onto the boundary between `p` and `q`. The
//! gradient of the margin is `(z − p) / ‖p − q‖` with respect to `p`, and `(q − z) / ‖p − q‖` with
//! respect to `q`. So a descent step moves `p` towards `z`, and `q` away from `z`.
//!
//! Three alternatives each gave a higher robust test error: summing the loss over several
//! competitors, choosing the competitor by its score, and starting with a logistic loss. A logistic
//! loss keeps pulling towards rows that cannot be made robust, which is why this model has no
//! convex stage.
//!
//! A user's norm is not smoothed here, because stochastic steps do not stall at its corners.

use std::ops::Range;

use ndarray::Array2;

use super::dropout::Dropout;
use super::points::F32Rows;
use super::prototypes::{Prototypes, UNIT_FACTORS, intercept};
use super::space::TrainingSpace;
use crate::numeric::simd;
use crate::numeric::simd::single::{dot, max_and_argmax, row, row_mut, rows};

/// A row is left out of the gradient if the derivative of its loss is below this fraction of the
/// sigmoid's maximum derivative, 1/4.
const NEGLIGIBLE_DERIVATIVE: f32 = 4e-3;
/// The floor on the distance between two prototypes. The gradient would be unbounded for two
/// prototypes that coincide.
const MIN_PROTOTYPE_DISTANCE: f32 = 1e-4;

/// The prototypes, with the derived values that all rows of a step share.
pub(super) struct PrototypeState<'a> {
    pub space: &'a TrainingSpace,
    pub prototypes: &'a mut Prototypes,
    /// `−‖p‖²/2` for each prototype `p`.
    pub intercepts: Vec<f32>,
    /// The reciprocal of the distance between each pair of prototypes. The gradient uses these only
    /// to select competitors, so they may be out of date.
    inverse_distances: Array2<f32>,
    /// `None` if rows are compared with all prototypes.
    pub dropout: Option<Dropout>,
}

impl<'a> PrototypeState<'a> {
    pub fn new(space: &'a TrainingSpace, prototypes: &'a mut Prototypes) -> Self {
        let intercepts = rows(&prototypes.positions).map(intercept).collect();
        let inverse_distances = Array2::zeros((prototypes.len(), prototypes.len()));
        let mut state = Self { space, prototypes, intercepts, inverse_distances, dropout: None };
        state.refresh_distances();
        state
    }

    pub fn refresh_distances(&mut self) {
        let Self { prototypes, intercepts, inverse_distances, .. } = self;
        let positions = &prototypes.positions;
        ndarray::linalg::general_mat_mul(1.0, positions, &positions.t(), 0.0, inverse_distances);
        simd::vectorised(
            #[inline(always)]
            || {
                for (prototype, p_intercept) in intercepts.iter().enumerate() {
                    for (slot, q_intercept) in
                        row_mut(inverse_distances, prototype).iter_mut().zip(&*intercepts)
                    {
                        // `‖p − q‖²`. So far `slot` holds the dot product `p·q`.
                        let square = -2.0 * (p_intercept + q_intercept + *slot);
                        *slot = square.max(MIN_PROTOTYPE_DISTANCE.powi(2)).sqrt().recip();
                    }
                }
            },
        );
    }

    /// Finds the own prototype and the competitor for the batch's row `index`, whose class is
    /// `class`. `products` holds the row's dot product with each prototype.
    fn compare_row(&self, index: usize, class: usize, products: &[f32]) -> RowComparison {
        // Returns the maximum of `(score − baseline)·factor` over the `candidates`, and its index.
        let best = |candidates: Range<usize>, baseline: f32, factors: &[f32]| {
            let (products, intercepts) =
                (&products[candidates.clone()], &self.intercepts[candidates.start..]);
            let (value, index) =
                max_and_argmax(products, intercepts, baseline, &factors[candidates.start..]);
            (value, candidates.start + index)
        };
        let own_class = self.prototypes.indices_of_class(class);
        let (score, own) = best(own_class.clone(), 0.0, &UNIT_FACTORS);
        // `(score of q − score of p) / ‖p − q‖` is minus the row's distance from their boundary, so
        // its maximum gives the competitor. The other classes come before and after this one.
        let inverse_distances = row(&self.inverse_distances, own);
        let [before, after] = [0..own_class.start, own_class.end..products.len()];
        let is_last_class = after.is_empty();
        let (best_before, best_after) =
            (best(before, score, inverse_distances), best(after, score, inverse_distances));
        let (_, competitor) =
            if is_last_class || best_before.0 > best_after.0 { best_before } else { best_after };
        let score_difference = score - products[competitor] - self.intercepts[competitor];
        RowComparison { pair: [own as u16, competitor as u16], row: index as u32, score_difference }
    }
}

/// The two prototypes that determine one row's loss.
#[derive(Clone, Copy)]
struct RowComparison {
    /// The nearest prototype of the row's class, and the competitor.
    pair: [u16; 2],
    /// The row's index in the batch.
    row: u32,
    /// The score of the own prototype minus the score of the competitor.
    score_difference: f32,
}

/// The boundary between an own prototype `p` and a competitor `q`, and the worst attack on it.
struct PairBoundary {
    /// `p − q`.
    normal: Vec<f32>,
    /// `1 / ‖p − q‖`.
    inverse_distance: f32,
    /// The worst-case perturbation is `−attack_factor·attack_direction`.
    attack_direction: Vec<f32>,
    attack_factor: f32,
    /// How much that perturbation decreases the score of `p` minus the score of `q`.
    score_decrease: f32,
}

impl PairBoundary {
    fn new(n_columns: usize) -> Self {
        let zeros = vec![0.0; n_columns];
        Self {
            normal: zeros.clone(),
            inverse_distance: 0.0,
            attack_direction: zeros,
            attack_factor: 0.0,
            score_decrease: 0.0,
        }
    }

    #[inline(always)]
    fn set_pair(&mut self, state: &PrototypeState<'_>, [own, competitor]: [usize; 2]) {
        let PrototypeState { space, prototypes, .. } = state;
        let positions =
            row(&prototypes.positions, own).iter().zip(row(&prototypes.positions, competitor));
        for (normal, (own, competitor)) in self.normal.iter_mut().zip(positions) {
            *normal = own - competitor;
        }
        self.inverse_distance =
            dot(&self.normal, &self.normal).sqrt().max(MIN_PROTOTYPE_DISTANCE).recip();
        let (decrease, factor) =
            space.ball.worst_perturbation(&self.normal, &mut self.attack_direction);
        let budget = space.budgets[prototypes.classes[own]];
        (self.score_decrease, self.attack_factor) = (budget * decrease, budget * factor);
    }

    /// Turns `sum = Σ cᵢ·xᵢ` into `Σ cᵢ·(zᵢ − position)`, for rows `xᵢ` with coefficients `cᵢ`.
    /// Here `zᵢ` is the projection of `xᵢ`, after the attack, onto the boundary. `total` is `Σ cᵢ`,
    /// and `weighted_margins` is `Σ cᵢ·marginᵢ`.
    #[inline(always)]
    fn project(&self, sum: &mut [f32], position: &[f32], total: f32, weighted_margins: f32) {
        let (along_attack, along_normal) =
            (total * self.attack_factor, weighted_margins * self.inverse_distance);
        let terms = position.iter().zip(&self.attack_direction).zip(&self.normal);
        for (sum, ((position, direction), normal)) in sum.iter_mut().zip(terms) {
            *sum -= total * position + along_attack * direction + along_normal * normal;
        }
    }
}

/// The rows of a mini-batch, with their gradient and scratch space.
pub(super) struct MiniBatch {
    pub points: F32Rows,
    pub classes: Vec<usize>,
    /// The negative gradient of the loss, multiplied by the bandwidth. Each prototype has a row,
    /// which is zero unless its entry in `has_gradient` is set.
    pub negative_gradients: Array2<f32>,
    pub has_gradient: Vec<bool>,
    products: Array2<f32>,
    dropout_buffer: Array2<f32>,
    comparisons: Vec<RowComparison>,
}

impl MiniBatch {
    pub fn new(state: &PrototypeState<'_>, n_rows: usize) -> Self {
        let positions = &state.prototypes.positions;
        Self {
            points: state.space.points.empty(),
            classes: vec![0; n_rows],
            negative_gradients: Array2::zeros(positions.dim()),
            has_gradient: vec![false; positions.nrows()],
            products: Array2::zeros((n_rows, positions.nrows())),
            dropout_buffer: Array2::zeros((0, 0)),
            comparisons: Vec::new(),
        }
    }

    /// Returns each row's signed distance from the boundary between its own prototype and its
    /// competitor, without attack. Distances that are not finite are omitted.
    pub fn clean_margins(&mut self, state: &PrototypeState<'_>) -> Vec<f64> {
        self.compare_rows(state);
        let margin =
            |&RowComparison { pair: [own, competitor], score_difference, .. }: &RowComparison| {
                f64::from(
                    score_difference * state.inverse_distances[(own.into(), competitor.into())],
                )
            };
        self.comparisons.iter().map(margin).filter(|margin| margin.is_finite()).collect()
    }

    /// Adds the batch's negative gradient, multiplied by `bandwidth`, to `negative_gradients`.
    /// Returns the sum of the rows' losses.
    pub fn accumulate_gradient(&mut self, state: &PrototypeState<'_>, bandwidth: f32) -> f32 {
        self.compare_rows(state);
        // Group the rows by their pair of prototypes. Work on whole prototype vectors is then done
        // once per pair, and a sparse row costs only as much as its stored values.
        self.comparisons.sort_unstable_by_key(|RowComparison { pair, row, .. }| {
            u64::from(pair[0]) << 48 | u64::from(pair[1]) << 32 | u64::from(*row)
        });
        let Self { points, negative_gradients, has_gradient, comparisons, .. } = self;
        let mut boundary = PairBoundary::new(state.space.n_columns());
        let mut total_loss = 0.0;
        simd::vectorised(
            #[inline(always)]
            || {
                for comparisons in comparisons.chunk_by(|a, b| a.pair == b.pair) {
                    let pair @ [own, competitor] = comparisons[0].pair.map(usize::from);
                    boundary.set_pair(state, pair);
                    let (mut total, mut weighted_margins) = (0.0, 0.0);
                    for &RowComparison { row, score_difference, .. } in comparisons {
                        let margin = (score_difference - boundary.score_decrease)
                            * boundary.inverse_distance;
                        let loss = (1.0 + libm::expf(margin / bandwidth)).recip();
                        let derivative = loss * (1.0 - loss);
                        // `min` turns a NaN into a loss of 1.
                        total_loss += loss.min(1.0);
                        if 4.0 * derivative > NEGLIGIBLE_DERIVATIVE {
                            let weight = derivative * boundary.inverse_distance;
                            points.add_to(row_mut(negative_gradients, own), weight, row as usize);
                            points.add_to(
                                row_mut(negative_gradients, competitor),
                                -weight,
                                row as usize,
                            );
                            total += weight;
                            weighted_margins += weight * margin;
                        }
                    }
                    if total > 0.0 {
                        for (prototype, sign) in [(own, 1.0), (competitor, -1.0)] {
                            let position = row(&state.prototypes.positions, prototype);
                            boundary.project(
                                row_mut(negative_gradients, prototype),
                                position,
                                sign * total,
                                sign * weighted_margins,
                            );
                            has_gradient[prototype] = true;
                        }
                    }
                }
            },
        );
        total_loss
    }

    fn compare_rows(&mut self, state: &PrototypeState<'_>) {
        let Self { points, products, dropout_buffer, .. } = self;
        match &state.dropout {
            Some(dropout) => dropout.write_products(points, products, dropout_buffer),
            None => points.write_products(&state.prototypes.positions, products),
        }
        self.comparisons.clear();
        for (index, (products, &class)) in rows(&self.products).zip(&self.classes).enumerate() {
            self.comparisons.push(state.compare_row(index, class, products));
        }
    }
}
