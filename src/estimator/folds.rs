//! Parts of the rows that are held out in turn.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::data::Targets;
use crate::numeric::order::sort_by_key;

/// A fold is held out by giving its rows no weight, so no rows are copied.
pub(super) struct Folds<'a> {
    targets: &'a Targets,
    /// A row has none if it has no weight, or if holding it out would leave its class empty.
    fold_of_row: Vec<Option<usize>>,
}

impl<'a> Folds<'a> {
    /// Each class's groups are shuffled and dealt out, heaviest first, so that every fold gets its
    /// share of the class's rows and of their weight. `groups` names the first row of each row's
    /// group, and a group that has several classes is dealt with the lightest one.
    pub fn deal(targets: &'a Targets, groups: &[usize], n_folds: usize, seed: u64) -> Self {
        let rows_by_class = targets.rows_by_class();
        let (mut weights, mut owners) = (vec![0.0; groups.len()], vec![None; groups.len()]);
        for (class, rows) in rows_by_class.iter().enumerate() {
            let shares = &targets.class_shares;
            for &row in rows {
                weights[groups[row]] += targets.weight(row);
                let lighter = owners[groups[row]].filter(|&other| shares[other] <= shares[class]);
                owners[groups[row]] = lighter.or(Some(class));
            }
        }
        let mut groups_by_class = vec![Vec::new(); targets.n_classes()];
        for (group, owner) in owners.into_iter().enumerate() {
            owner.inspect(|&class| groups_by_class[class].push(group));
        }

        let mut fold_of_group = vec![None; groups.len()];
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        for mut own_groups in groups_by_class.into_iter().filter(|own| own.len() > 1) {
            own_groups.shuffle(&mut rng);
            sort_by_key(&mut own_groups, |&group| -weights[group]);
            for (place, group) in own_groups.into_iter().enumerate() {
                fold_of_group[group] = Some(place % n_folds);
            }
        }
        for rows in &rows_by_class {
            let folds = rows.iter().map(|&row| fold_of_group[groups[row]]);
            if folds.clone().min() == folds.max() {
                rows.iter().for_each(|&row| fold_of_group[groups[row]] = None);
            }
        }
        let fold = |row: usize| fold_of_group[groups[row]].filter(|_| targets.weight(row) > 0.0);
        Self { targets, fold_of_row: (0..groups.len()).map(fold).collect() }
    }

    /// Whether every row that has weight is in some fold.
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

    /// The other rows. Each class keeps its total weight, or a fit would lean against the very
    /// classes that it is tested on.
    pub fn training(&self, fold: usize) -> Targets {
        let shares = &self.targets.class_shares;
        let rest = self.targets.reweighted(|row| f64::from(!self.holds_out(fold, row)));
        let restored = |row: usize| match rest.weight(row) {
            0.0 => 0.0,
            weight => weight / rest.class_shares[rest.class(row)] * shares[rest.class(row)],
        };
        rest.with_weights((0..rest.n_rows()).map(restored).collect())
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn folds_share_each_class_and_its_weight_and_never_take_a_last_row() {
        // Class 0 has 4 heavy rows, 8 light ones and one of no weight. The others have 2 and 1.
        let classes = [vec![0; 13], vec![1, 1, 2]].concat();
        let weights = [vec![0.0], vec![9.0; 4], vec![1.0; 11]].concat();
        let targets = Targets::weighted(classes.into(), 3, weights);
        for seed in 0..20 {
            let folds = Folds::deal(&targets, &Vec::from_iter(0..16), 4, seed);
            assert_eq!((folds.fold_of_row[0], folds.fold_of_row[15]), (None, None));
            for fold in 0..4 {
                let held = targets.share(|row| row < 13 && folds.holds_out(fold, row));
                assert_abs_diff_eq!(held, 11.0 / 47.0, epsilon = 1e-12);
                let training = folds.training(fold);
                assert!(folds.rows(fold).into_iter().all(|row| training.weight(row) == 0.0));
                let expected = [44.0 / 47.0, 2.0 / 47.0, 1.0 / 47.0];
                assert_abs_diff_eq!(training.class_shares[..], expected[..], epsilon = 1e-12);
            }
        }
    }

    #[test]
    fn a_group_is_held_out_whole_and_never_takes_all_of_a_class() {
        // Groups of three rows. Two groups have both of the first classes, and one has all of the last.
        let classes = [vec![0; 13], vec![1; 4], vec![0], vec![1; 7], vec![2; 2]].concat();
        let targets = Targets::unweighted(classes.into(), 3);
        let groups = Vec::from_iter((0..27).map(|row| row / 3 * 3));
        for seed in 0..20 {
            let folds = Folds::deal(&targets, &groups, 4, seed);
            for group in folds.fold_of_row.chunks(3) {
                assert_eq!(group, [group[0]; 3]);
            }
            assert_eq!(folds.fold_of_row.iter().flatten().count(), 24);
            assert!((0..4).all(|fold| folds.training(fold).smallest_share() > 0.0));
        }
    }
}
