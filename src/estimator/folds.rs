//! Parts of the rows that are held out in turn.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::data::Targets;
use crate::numeric::order::sort_by_key;

/// A fold is held out by giving its rows no weight, so no rows are copied.
pub(super) struct Folds<'a> {
    targets: &'a Targets,
    /// A row has none if it has no weight, or if it is its class's only one.
    fold_of_row: Vec<Option<usize>>,
}

impl<'a> Folds<'a> {
    /// Each class is shuffled and dealt out, heaviest rows first, so that every fold gets its share
    /// of the class's rows and of their weight.
    pub fn deal(targets: &'a Targets, n_folds: usize, seed: u64) -> Self {
        let mut fold_of_row = vec![None; targets.n_rows()];
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        for mut rows in targets.rows_by_class().into_iter().filter(|rows| rows.len() > 1) {
            rows.shuffle(&mut rng);
            sort_by_key(&mut rows, |&row| -targets.weight(row));
            for (place, row) in rows.into_iter().enumerate() {
                fold_of_row[row] = Some(place % n_folds);
            }
        }
        Self { targets, fold_of_row }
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
        let weights = (0..rest.n_rows()).map(restored).collect();
        Targets::weighted(rest.classes.clone(), rest.n_classes(), weights)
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
            let folds = Folds::deal(&targets, 4, seed);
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
}
