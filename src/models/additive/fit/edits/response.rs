//! How the attacks on a sample of rows bend the objective.
//!
//! While the same moves are made, their shares are linear in the heights. So a list of those moves
//! gives exact Hessian products, with no knapsack to solve.

use super::cells::Cells;
use crate::numeric::vector::{add_scaled, dot, select};

/// A move that gets a share.
pub(super) struct Made {
    pub from: usize,
    pub to: usize,
    pub share: f64,
    pub cost: f64,
}

/// The attack on one row.
#[derive(Default)]
pub(super) struct Attack {
    pub moves: Vec<Made>,
    /// The places of the moves of each item that is used up, whose shares keep their sum.
    pub used_up: Vec<std::ops::Range<usize>>,
    pub spends_budget: bool,
    /// That of the row's class.
    pub sign: f64,
    /// The size of the slope of the row's weighted loss, over the softness.
    pub stiffness: f64,
}

impl Attack {
    /// How the shares follow these changes in their gains, times the softness. It is the projection
    /// onto the changes that keep the items' sums and the spending.
    fn follow(&self, mut changes: Vec<f64>) -> Vec<f64> {
        let mut costs: Vec<f64> = self.moves.iter().map(|made| made.cost).collect();
        let least_square = f64::EPSILON * dot(&costs, &costs);
        for item in &self.used_up {
            for values in [&mut changes[item.clone()], &mut costs[item.clone()]] {
                let mean = values.iter().sum::<f64>() / values.len() as f64;
                values.iter_mut().for_each(|value| *value -= mean);
            }
        }
        let square = dot(&costs, &costs);
        if self.spends_budget && square > least_square {
            let along = dot(&costs, &changes) / square;
            add_scaled(&mut changes, -along, &costs);
        }
        changes
    }
}

/// Changes and results have a value for each of the `steps`.
pub(in crate::models::additive::fit) struct Response<'a> {
    pub(super) cells: &'a Cells,
    pub(super) steps: Vec<usize>,
    pub(super) attacks: Vec<Attack>,
}

impl Response<'_> {
    /// The attacks' part of a Hessian product. `scores` holds how the rows' scores change without
    /// an attack, and is left with the factors for the design's part.
    pub fn product(&self, change: &[f64], curvatures: &[f64], scores: &mut [f64]) -> Vec<f64> {
        let mut heights = vec![0.0; self.cells.n_steps];
        self.steps.iter().zip(change).for_each(|(&step, &change)| heights[step] = change);
        let cell_scores = self.cells.scores(&heights);
        let mut by_cell = vec![0.0; cell_scores.len()];
        for ((attack, score), curvature) in self.attacks.iter().zip(scores).zip(curvatures) {
            let rise = |made: &Made| cell_scores[made.to] - cell_scores[made.from];
            let rises: Vec<f64> = attack.moves.iter().map(rise).collect();
            let attacked: f64 =
                attack.moves.iter().zip(&rises).map(|(made, rise)| made.share * rise).sum();
            *score = curvature * (*score + attacked);
            for (made, followed) in attack.moves.iter().zip(attack.follow(rises)) {
                let factor = *score * made.share + attack.stiffness * followed;
                by_cell[made.to] += factor;
                by_cell[made.from] -= factor;
            }
        }
        self.by_step(by_cell)
    }

    /// About the attacks' part of the Hessian's diagonal: the stiffness of each partial move, for
    /// the steps that it crosses.
    pub fn diagonal(&self) -> Vec<f64> {
        let mut by_cell = vec![0.0; self.cells.count];
        for attack in &self.attacks {
            for made in attack.moves.iter().filter(|made| made.share < 1.0) {
                by_cell[made.to] += attack.stiffness * attack.sign;
                by_cell[made.from] -= attack.stiffness * attack.sign;
            }
        }
        self.by_step(by_cell).into_iter().map(f64::abs).collect()
    }

    fn by_step(&self, by_cell: Vec<f64>) -> Vec<f64> {
        select(&self.cells.by_height(by_cell), &self.steps)
    }
}
