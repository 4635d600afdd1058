//! What the attacker adds to each row's score, and the gradient of that.

use std::ops::Range;

use super::cells::Cells;
use super::knapsack::{Move, Prices};
use super::offers::{Budget, Offers, OwnItems};
use super::response::{Attack, Made, Response};
use crate::data::{NEGATIVE, POSITIVE, Rows, class_sign};
use crate::estimator::Task;
use crate::estimator::binning::{Design, Order};
use crate::numeric::parallel;
use crate::numeric::vector::add_scaled;
use crate::threat::NEARLY;

/// About how many passes over a row its knapsack costs.
const KNAPSACK_PASSES: usize = 16;
/// The pieces in which threads share the rows.
const CHUNKS: usize = 16;
/// A row whose slope is less than this share of the mean one adds nothing to a gradient.
const NEGLIGIBLE_SLOPE: f64 = 1e-6;

/// The power at which the sizes of its moves add up, if the attacker makes edits. Continuous moves
/// alone would offer every row thousands, and so are left to the design.
pub(in crate::models::additive::fit) fn power_of_edits(task: &Task<'_>) -> Option<f64> {
    let Task { attacker, rows, eps, .. } = task;
    attacker.additive_power(*eps).filter(|_| attacker.has_whole_moves || rows.is_binary())
}

pub(in crate::models::additive::fit) struct Editor<'a> {
    table: &'a dyn Rows,
    order: &'a Order,
    cells: Cells,
    budgets: [Budget<'a>; 2],
}

impl<'a> Editor<'a> {
    pub fn new(task: &'a Task<'_>, p: f64, order: &'a Order, design: &Design<'_>) -> Self {
        let attacker = &task.attacker;
        let columns = || design.columns.iter().map(|column| column.index);
        let edit = attacker.edit_increment(columns()).filter(|_| p == 1.0);
        let budget = |class: usize| {
            let size = task.eps * attacker.budget(class);
            // What is left after the last whole edit buys nothing.
            let size = edit.map_or(size, |edit| (size / edit * NEARLY).floor() * edit);
            Budget { attacker, class, size, p }
        };
        let cells = Cells::new(design, attacker);
        Self { table: &*task.rows, order, cells, budgets: [NEGATIVE, POSITIVE].map(budget) }
    }

    /// What the attack adds to the score of each row, in their order.
    pub fn changes(&self, heights: &[f64], softness: f64) -> Vec<f64> {
        let chunks = self.pass(heights, softness, self.order.rows.len(), |rows, reader| {
            let change =
                |row: usize| -class_sign(self.order.class(row)) * reader.attack(row, |_, _| {}).1;
            rows.map(change).collect::<Vec<f64>>()
        });
        chunks.concat()
    }

    /// The gradient of `Σ factor·change` by the heights.
    pub fn gradient(&self, heights: &[f64], softness: f64, factors: &[f64]) -> Vec<f64> {
        let negligible = NEGLIGIBLE_SLOPE * factors.iter().map(|factor| factor.abs()).sum::<f64>()
            / factors.len() as f64;
        let parts = self.pass(heights, softness, factors.len(), |rows, reader| {
            let mut by_cell = vec![0.0; self.cells.count];
            for row in rows.filter(|&row| factors[row].abs() > negligible) {
                reader.attack(row, |item, prices| {
                    prices.choose(item, |made, share| {
                        by_cell[made.to] += factors[row] * share;
                        by_cell[made.from] -= factors[row] * share;
                    });
                });
            }
            by_cell
        });
        let mut by_cell = vec![0.0; self.cells.count];
        parts.iter().for_each(|part| add_scaled(&mut by_cell, 1.0, part));
        self.cells.by_height(by_cell)
    }

    /// The attacks on some `rows`, whose weighted losses have these `slopes`, as they depend on
    /// some `steps`.
    pub fn response(
        &self,
        heights: &[f64],
        softness: f64,
        rows: &[usize],
        slopes: &[f64],
        steps: &[usize],
    ) -> Response<'_> {
        let chunks = self.pass(heights, softness, rows.len(), |places, reader| {
            let record = |place: usize| {
                let (mut moves, mut used_up) = (Vec::new(), Vec::new());
                let (multiplier, _) = reader.attack(rows[place], |item, prices| {
                    let start = moves.len();
                    let make = |&Move { from, to, cost, .. }: &Move, share| {
                        moves.push(Made { from, to, share, cost })
                    };
                    if prices.choose(item, make) {
                        used_up.push(start..moves.len());
                    }
                });
                let sign = class_sign(self.order.class(rows[place]));
                let stiffness = slopes[place].abs() / softness;
                Attack { moves, used_up, spends_budget: multiplier > 0.0, sign, stiffness }
            };
            places.map(record).collect::<Vec<_>>()
        });
        let attacks = chunks.into_iter().flatten().collect();
        Response { cells: &self.cells, steps: steps.to_vec(), attacks }
    }

    pub fn work(&self) -> usize {
        KNAPSACK_PASSES * self.table.work()
    }

    /// Runs a `job` on each chunk of so many places.
    fn pass<T: Send>(
        &self,
        heights: &[f64],
        softness: f64,
        count: usize,
        job: impl Fn(Range<usize>, &mut Reader<'_>) -> T + Sync,
    ) -> Vec<T> {
        let scores = self.cells.scores(heights);
        let offers = &self.budgets.map(|budget| {
            (budget.size > 0.0).then(|| Offers::new(budget, &self.cells, &scores, softness))
        });
        let length = count.div_ceil(CHUNKS).max(1);
        parallel::map((0..count).step_by(length), self.work(), |start| {
            let (own, buffer) = Default::default();
            job(start..count.min(start + length), &mut Reader { editor: self, offers, own, buffer })
        })
    }
}

/// One thread's view of a pass.
struct Reader<'a> {
    editor: &'a Editor<'a>,
    /// A class that is not attacked has none.
    offers: &'a [Option<Offers<'a>>; 2],
    own: OwnItems,
    buffer: Vec<f64>,
}

impl Reader<'_> {
    /// Solves a row's knapsack, and visits the items that matter at its prices. Returns the
    /// multiplier, and the margin that the row loses.
    fn attack(&mut self, row: usize, mut visit: impl FnMut(&[Move], Prices)) -> (f64, f64) {
        let Editor { table, order, .. } = self.editor;
        let Some(offers) = &self.offers[order.class(row)] else { return (0.0, 0.0) };
        offers.read(table.row(order.rows[row], &mut self.buffer), &mut self.own);
        let (prices, loss) = offers.clear(&self.own);
        offers.for_each_item(&self.own, prices, |item| visit(item, prices));
        (prices.multiplier, loss)
    }
}
