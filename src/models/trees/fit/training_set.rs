//! A task with its rows binned, which every boosting run of one fit shares.

use super::binned_rule::BinnedEnsemble;
use super::booster::{Booster, TreesSettings};
use super::selection::select_rules;
use crate::estimator::Task;
use crate::estimator::binning::{Binning, DesignMatrix, RowOrder, bin_rows};
use crate::numeric::float::Float;

/// The approximate cost of a boosting run, in passes over the rows. It decides whether to use
/// threads.
pub(super) const PASSES: usize = 1000;

pub(super) struct BinnedTask<'a> {
    /// The task, with the radius at which the rows were binned as its ε.
    pub task: Task<'a>,
    pub settings: TreesSettings,
    /// Maps the rows of `design` to those of the table.
    pub order: RowOrder,
    pub design: DesignMatrix<'static>,
}

impl<'a> BinnedTask<'a> {
    /// Bins the rows of `task` that have a weight, with thresholds that are representable in `F`.
    pub fn new<F: Float>(task: Task<'a>, settings: TreesSettings) -> Self {
        let order = RowOrder::new(&task.targets);
        let design =
            bin_rows::<F>(&task, &order, &task.targets.subset(&order.rows), Binning::Trees);
        Self { task, settings, order, design }
    }

    /// A booster that continues from `ensemble`. `task` is this task, or one of its splits.
    pub fn booster(&self, task: &Task<'_>, ensemble: BinnedEnsemble) -> Booster<'_> {
        Booster::new(task, &self.order, &self.design, self.settings, ensemble)
    }

    /// Boosts a new ensemble for this many `rounds`. `task` is this task, or one of its splits.
    pub fn boost(&self, task: &Task<'_>, rounds: usize) -> BinnedEnsemble {
        let mut booster = self.booster(task, BinnedEnsemble::default());
        booster.run_until(rounds, |_| {});
        select_rules(&mut booster, self.settings.max_rules);
        booster.ensemble
    }

    /// The score of each row of the table, under the attack with which it was binned.
    pub fn scores(&self, ensemble: &BinnedEnsemble) -> Vec<f64> {
        self.by_table_row(ensemble.scores(&self.design, &self.task.monitor))
    }

    /// Each row's score, negated for the negative class.
    pub fn margins(&self, ensemble: &BinnedEnsemble) -> Vec<f64> {
        let signs = self.task.targets.signs();
        self.scores(ensemble)
            .into_iter()
            .enumerate()
            .map(|(row, score)| signs.get(row) * score)
            .collect()
    }

    /// Reorders `values` from the rows of the design to those of the table. A row with no weight
    /// gets 0.
    pub fn by_table_row<T: Copy + Default>(&self, values: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut reordered = vec![T::default(); self.task.targets.n_rows()];
        self.order.rows.iter().zip(values).for_each(|(&row, value)| reordered[row] = value);
        reordered
    }

    pub fn work(&self) -> usize {
        PASSES * self.task.rows.work()
    }
}
