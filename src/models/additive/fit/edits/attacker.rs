//! The attacker used to train an additive model when the columns share one budget, such as `k`
//! edits (changes to one column each) per row.
//!
//! It solves a smoothed knapsack problem for each training row. From the solutions it computes the
//! change in each row's score, and the gradient and Hessian of those changes with respect to the
//! coefficients of the model's steps (decision stumps).
//!
//! An *item* of the knapsack is a column or one-hot group, and its *options* are the changes to it.
//! The attacker splits its budget among options whose margin reductions differ by less than
//! `smoothing`, which makes the result differentiable.

use std::ops::Range;

use super::hessian::{EditAttackHessian, RowSelection, SelectedOption};
use super::intervals::IntervalTable;
use super::items::{ClassEditItems, EditBudget, RowEditItems};
use super::knapsack::{EditOption, SmoothedLagrangian};
use super::switches::SwitchTargets;
use crate::data::{NEGATIVE, POSITIVE, Rows, class_sign};
use crate::estimator::Task;
use crate::estimator::binning::{DesignMatrix, RowOrder};
use crate::numeric::parallel;
use crate::numeric::vector::add_scaled;
use crate::threat::BUDGET_SLACK_FACTOR;

/// The approximate cost of solving a row's knapsack, in passes over the row.
const KNAPSACK_PASSES: usize = 16;
/// The number of chunks into which the rows are split for parallel work.
const N_CHUNKS: usize = 16;
/// [`EditAttacker::gradient`] is a weighted sum over rows. It skips a row whose factor (weight) is
/// below this fraction of the mean, in absolute value.
const NEGLIGIBLE_FACTOR: f64 = 1e-6;

/// The exponent `p` of the budget constraint `Σ sizeᵖ ≤ εᵖ` if the task calls for an
/// [`EditAttacker`], and otherwise `None`.
///
/// Purely continuous perturbations get `None`, because they would give every row thousands of
/// options. Training then uses a fixed attack, applied when the rows are binned.
pub(in crate::models::additive::fit) fn edit_norm_exponent(task: &Task<'_>) -> Option<f64> {
    let Task { attacker, rows, eps, .. } = task;
    attacker
        .additive_cost_exponent(*eps)
        .filter(|_| attacker.has_integer_columns || rows.is_binary())
}

/// Computes the smoothed worst-case attack on each training row. A row index here is a position in
/// `order.rows`, not in `table`.
pub(in crate::models::additive::fit) struct EditAttacker<'a> {
    table: &'a dyn Rows,
    order: &'a RowOrder,
    intervals: IntervalTable,
    /// Indexed by class.
    budgets: [EditBudget<'a>; 2],
}

impl<'a> EditAttacker<'a> {
    pub fn new(task: &'a Task<'_>, p: f64, order: &'a RowOrder, design: &DesignMatrix<'_>) -> Self {
        let attacker = &task.attacker;
        let columns = || design.columns.iter().map(|column| column.index);
        let edit_size = attacker.edit_increment(columns()).filter(|_| p == 1.0);
        let budget = |class: usize| {
            let size = task.eps * attacker.budget(class);
            // If all edits cost the same, round the budget down to a whole number of edits.
            let size = edit_size.map_or(size, |edit_size| {
                (size / edit_size * BUDGET_SLACK_FACTOR).floor() * edit_size
            });
            EditBudget { attacker, class, max_size: size, p }
        };
        let intervals = IntervalTable::new(design, attacker);
        Self { table: &*task.rows, order, intervals, budgets: [NEGATIVE, POSITIVE].map(budget) }
    }

    /// The amount that the attack adds to each row's score.
    pub fn score_changes(&self, coefficients: &[f64], smoothing: f64) -> Vec<f64> {
        let (chunks, _) =
            self.map_chunks(coefficients, smoothing, self.order.rows.len(), |rows, solver| {
                let change = |row: usize| {
                    let (_, margin_reduction) = solver.solve(row, |_, _| {});
                    -class_sign(self.order.class(row)) * margin_reduction
                };
                rows.map(change).collect::<Vec<f64>>()
            });
        chunks.concat()
    }

    /// The gradient of `Σᵢ factors[i]·score_change[i]` with respect to the coefficients.
    pub fn gradient(&self, coefficients: &[f64], smoothing: f64, factors: &[f64]) -> Vec<f64> {
        let negligible = NEGLIGIBLE_FACTOR * factors.iter().map(|factor| factor.abs()).sum::<f64>()
            / factors.len() as f64;
        let (parts, targets) =
            self.map_chunks(coefficients, smoothing, factors.len(), |rows, solver| {
                let mut interval_gradient = vec![0.0; solver.n_intervals];
                for row in rows.filter(|&row| factors[row].abs() > negligible) {
                    solver.solve(row, |item_options, lagrangian| {
                        lagrangian.select(item_options, |option, fraction| {
                            interval_gradient[option.to] += factors[row] * fraction;
                            interval_gradient[option.from] -= factors[row] * fraction;
                        });
                    });
                }
                interval_gradient
            });
        let mut interval_gradient = vec![0.0; targets.n_intervals()];
        parts.iter().for_each(|part| add_scaled(&mut interval_gradient, 1.0, part));
        self.intervals.coefficient_gradient(targets.distribute(interval_gradient))
    }

    /// The attack's part of the Hessian, estimated from `rows`, for only the coefficients with the
    /// indices `steps`. `derivatives` has the derivative of the weighted loss of each of those
    /// rows.
    pub fn hessian(
        &self,
        coefficients: &[f64],
        smoothing: f64,
        rows: &[usize],
        derivatives: &[f64],
        steps: &[usize],
    ) -> EditAttackHessian<'_> {
        let (chunks, targets) =
            self.map_chunks(coefficients, smoothing, rows.len(), |indices, solver| {
                let record = |index: usize| {
                    let (mut options, mut saturated_items) = (Vec::new(), Vec::new());
                    let (multiplier, _) = solver.solve(rows[index], |item_options, lagrangian| {
                        let start = options.len();
                        let record_option = |&EditOption { from, to, cost, .. }: &EditOption,
                                             fraction| {
                            options.push(SelectedOption { from, to, fraction, cost })
                        };
                        // An item is saturated if the fractions of its options sum to 1.
                        let is_saturated = lagrangian.select(item_options, record_option);
                        if is_saturated {
                            saturated_items.push(start..options.len());
                        }
                    });
                    let sign = class_sign(self.order.class(rows[index]));
                    let curvature_weight = derivatives[index].abs() / smoothing;
                    RowSelection {
                        options,
                        saturated_items,
                        is_budget_tight: multiplier > 0.0,
                        sign,
                        curvature_weight,
                    }
                };
                indices.map(record).collect::<Vec<_>>()
            });
        let selections = chunks.into_iter().flatten().collect();
        EditAttackHessian { intervals: &self.intervals, targets, steps: steps.to_vec(), selections }
    }

    /// The approximate cost of attacking every row once.
    pub fn work(&self) -> usize {
        KNAPSACK_PASSES * self.table.work()
    }

    /// Splits `0..n_rows` into chunks, and runs `job` on them in parallel, each with its own
    /// solver. Returns the results, and the levels to which the attack switches.
    fn map_chunks<T: Send>(
        &self,
        coefficients: &[f64],
        smoothing: f64,
        n_rows: usize,
        job: impl Fn(Range<usize>, &mut RowKnapsackSolver<'_>) -> T + Sync,
    ) -> (Vec<T>, SwitchTargets) {
        let mut scores = self.intervals.scores(coefficients);
        let targets = SwitchTargets::new(
            self.budgets[NEGATIVE].attacker,
            &self.intervals,
            &mut scores,
            smoothing,
        );
        let n_intervals = targets.n_intervals();
        let class_items = &self.budgets.map(|budget| {
            (budget.max_size > 0.0).then(|| {
                ClassEditItems::new(budget, &self.intervals, (&scores, &targets), smoothing)
            })
        });
        let chunk_length = n_rows.div_ceil(N_CHUNKS).max(1);
        let results = parallel::map((0..n_rows).step_by(chunk_length), self.work(), |start| {
            let (row_items, buffer) = Default::default();
            job(
                start..n_rows.min(start + chunk_length),
                &mut RowKnapsackSolver {
                    attacker: self,
                    class_items,
                    n_intervals,
                    row_items,
                    buffer,
                },
            )
        });
        (results, targets)
    }
}

/// Solves the knapsack of one row after another, reusing its buffers.
struct RowKnapsackSolver<'a> {
    attacker: &'a EditAttacker<'a>,
    /// Indexed by class. `None` for a class that is not attacked.
    class_items: &'a [Option<ClassEditItems<'a>>; 2],
    /// The number of intervals that an option may refer to.
    n_intervals: usize,
    row_items: RowEditItems,
    buffer: Vec<f64>,
}

impl RowKnapsackSolver<'_> {
    /// Solves a row's knapsack, and calls `visit` with the options of each item that is selected at
    /// the solution. Returns `(Lagrange multiplier, reduction of the row's margin)`.
    fn solve(
        &mut self,
        row: usize,
        mut visit: impl FnMut(&[EditOption], SmoothedLagrangian),
    ) -> (f64, f64) {
        let EditAttacker { table, order, .. } = self.attacker;
        let Some(class_items) = &self.class_items[order.class(row)] else { return (0.0, 0.0) };
        class_items.load_row(table.row(order.rows[row], &mut self.buffer), &mut self.row_items);
        let (lagrangian, reduction) = class_items.solve(&self.row_items);
        class_items.for_each_item(&self.row_items, lagrangian, |item_options| {
            visit(item_options, lagrangian)
        });
        (lagrangian.multiplier, reduction)
    }
}
