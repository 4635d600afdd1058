//! Stratified, group-aware assignment of rows to folds, like scikit-learn's `StratifiedGroupKFold`.
//! Both cross-validation and a fit's internal validation splits use it.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::data::Targets;
use crate::numeric::order::sort_by_key;

/// The fold of each row. A fold is held out by setting its rows' weights to zero, so no rows are
/// copied.
pub(super) struct Folds<'a> {
    targets: &'a Targets,
    /// `None` for a row that is never held out, because it has zero weight or because holding it
    /// out would leave a class with no training rows.
    fold_of_row: Vec<Option<usize>>,
}

impl<'a> Folds<'a> {
    /// Assigns whole groups of rows to folds. `groups[row]` is the index of the first row in that
    /// row's group.
    ///
    /// Each class's groups are shuffled, sorted by decreasing weight and assigned round-robin, so
    /// that every fold gets a similar fraction of the class's rows and weight. A group that
    /// contains several classes counts towards the class with the smallest total weight.
    pub fn stratified(targets: &'a Targets, groups: &[usize], n_folds: usize, seed: u64) -> Self {
        let rows_by_class = targets.rows_by_class();
        // These two are indexed by group, that is, by the index of the group's first row.
        let (mut group_weights, mut group_classes) =
            (vec![0.0; groups.len()], vec![None; groups.len()]);
        for (class, rows) in rows_by_class.iter().enumerate() {
            let class_fractions = &targets.class_fractions;
            for &row in rows {
                group_weights[groups[row]] += targets.weight(row);
                let earlier_class_if_rarer = group_classes[groups[row]].filter(|&earlier_class| {
                    class_fractions[earlier_class] <= class_fractions[class]
                });
                group_classes[groups[row]] = earlier_class_if_rarer.or(Some(class));
            }
        }
        let mut groups_by_class = vec![Vec::new(); targets.n_classes()];
        for (group, group_class) in group_classes.into_iter().enumerate() {
            group_class.inspect(|&class| groups_by_class[class].push(group));
        }

        let mut fold_of_group = vec![None; groups.len()];
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        // A class's only group gets no fold, so it is never held out.
        for mut class_groups in groups_by_class.into_iter().filter(|members| members.len() > 1) {
            class_groups.shuffle(&mut rng);
            sort_by_key(&mut class_groups, |&group| -group_weights[group]);
            for (index, group) in class_groups.into_iter().enumerate() {
                fold_of_group[group] = Some(index % n_folds);
            }
        }
        // Groups that mix classes can still put all of a class in one fold. Holding that fold out
        // would leave the class with no training rows, so the class's groups get no fold.
        for rows in &rows_by_class {
            let folds = rows.iter().map(|&row| fold_of_group[groups[row]]);
            let is_in_one_fold = folds.clone().min() == folds.max();
            if is_in_one_fold {
                rows.iter().for_each(|&row| fold_of_group[groups[row]] = None);
            }
        }
        let fold = |row: usize| fold_of_group[groups[row]].filter(|_| targets.weight(row) > 0.0);
        Self { targets, fold_of_row: (0..groups.len()).map(fold).collect() }
    }

    /// Whether every row with non-zero weight is in some fold.
    pub fn covers_all_rows(&self) -> bool {
        let mut rows = self.fold_of_row.iter().enumerate();
        rows.all(|(row, fold)| fold.is_some() || self.targets.weight(row) == 0.0)
    }

    pub fn holds_out(&self, fold: usize, row: usize) -> bool {
        self.fold_of_row[row] == Some(fold)
    }

    pub fn rows(&self, fold: usize) -> Vec<usize> {
        (0..self.fold_of_row.len()).filter(|&row| self.holds_out(fold, row)).collect()
    }

    /// Returns the targets for training without `fold`, whose rows get zero weight. The other rows
    /// are rescaled so that each class keeps its total weight. Otherwise the fit would be biased
    /// against the classes that are over-represented in the fold.
    pub fn training_targets(&self, fold: usize) -> Targets {
        let class_fractions = &self.targets.class_fractions;
        let without_fold = self.targets.reweighted(|row| f64::from(!self.holds_out(fold, row)));
        let restored = |row: usize| match without_fold.weight(row) {
            0.0 => 0.0,
            weight => {
                weight / without_fold.class_fractions[without_fold.class(row)]
                    * class_fractions[without_fold.class(row)]
            }
        };
        without_fold.with_weights((0..without_fold.n_rows()).map(restored).collect())
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn folds_are_stratified_by_weight_and_never_hold_out_a_single_row_class() {
        // Class 0 has 1 row of zero weight, 4 heavy rows and 8 light rows. Class 1 has 2 rows, and
        // class 2 has 1 row.
        let classes = [vec![0; 13], vec![1, 1, 2]].concat();
        let weights = [vec![0.0], vec![9.0; 4], vec![1.0; 11]].concat();
        let targets = Targets::weighted(classes.into(), 3, weights);
        for seed in 0..20 {
            let folds = Folds::stratified(&targets, &Vec::from_iter(0..16), 4, seed);
            assert_eq!((folds.fold_of_row[0], folds.fold_of_row[15]), (None, None));
            for fold in 0..4 {
                let validation_weight =
                    targets.weighted_fraction(|row| row < 13 && folds.holds_out(fold, row));
                assert_abs_diff_eq!(validation_weight, 11.0 / 47.0, epsilon = 1e-12);
                let training = folds.training_targets(fold);
                assert!(folds.rows(fold).into_iter().all(|row| training.weight(row) == 0.0));
                let expected = [44.0 / 47.0, 2.0 / 47.0, 1.0 / 47.0];
                assert_abs_diff_eq!(training.class_fractions[..], expected[..], epsilon = 1e-12);
            }
        }
    }

    #[test]
    fn groups_stay_in_one_fold_and_no_fold_holds_an_entire_class() {
        // Groups of three rows. Two groups mix classes 0 and 1, and one group contains all of class
        // 2.
        let classes = [vec![0; 13], vec![1; 4], vec![0], vec![1; 7], vec![2; 2]].concat();
        let targets = Targets::unweighted(classes.into(), 3);
        let groups = Vec::from_iter((0..27).map(|row| row / 3 * 3));
        for seed in 0..20 {
            let folds = Folds::stratified(&targets, &groups, 4, seed);
            for group in folds.fold_of_row.chunks(3) {
                assert_eq!(group, [group[0]; 3]);
            }
            assert_eq!(folds.fold_of_row.iter().flatten().count(), 24);
            assert!(
                (0..4).all(|fold| folds.training_targets(fold).smallest_class_fraction() > 0.0)
            );
        }
    }
}
