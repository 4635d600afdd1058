//! Untargeted and targeted verification of multiclass tree ensembles, checked against an
//! enumeration of every row that the attacker can reach.
//!
//! The ensembles are written in XGBoost's format. Their leaves are multiples of 1/4, so sums are
//! exact and ties are common. The environment variable `AUDIT_CASES` sets the number of random
//! cases.

use ndarray::{Array2, array};
use rand::RngExt;
use robust_linear::{Edit, Finding, Importer, MulticlassTrees};
use serde_json::{Value, json};

use crate::support::attack_space::{AttackSpace, N_VALUES};
use crate::support::{Rng, rng};

const N_COLUMNS: usize = 7;

/// A complete binary tree, in which the children of node `i` are the nodes `2i + 1` and `2i + 2`.
struct CompleteTree {
    splits: Vec<Split>,
    leaves: Vec<f64>,
}

/// A split that sends a value to the right if it is at least `threshold`, or for a categorical
/// split, if it equals `threshold`.
struct Split {
    column: usize,
    threshold: f64,
    is_categorical: bool,
    missing_goes_left: bool,
}

impl CompleteTree {
    fn random(rng: &mut Rng, categorical_columns: &[usize]) -> Self {
        let n_leaves = 1 << rng.random_range(0..4);
        let split = |_| {
            let column = rng.random_range(0..N_COLUMNS);
            Split {
                column,
                threshold: rng.random_range(1..N_VALUES).into(),
                is_categorical: categorical_columns.contains(&column) && rng.random(),
                missing_goes_left: rng.random(),
            }
        };
        let splits = (1..n_leaves).map(split).collect();
        let leaves = (0..n_leaves).map(|_| f64::from(rng.random_range(-4..=4)) / 4.0).collect();
        Self { splits, leaves }
    }

    /// A tree whose value is `leaves[0]` below `threshold` in `column`, and otherwise `leaves[1]`.
    fn stump(column: usize, threshold: f64, leaves: [f64; 2]) -> Self {
        let split = Split { column, threshold, is_categorical: false, missing_goes_left: true };
        Self { splits: vec![split], leaves: leaves.into() }
    }

    fn value(&self, row: &[f64]) -> f64 {
        let mut node = 0;
        while let Some(split) = self.splits.get(node) {
            let goes_right = match row[split.column] {
                value if value.is_nan() => !split.missing_goes_left,
                value if split.is_categorical => value == split.threshold,
                value => value >= split.threshold,
            };
            node = 2 * node + 1 + usize::from(goes_right);
        }
        self.leaves[node - self.splits.len()]
    }

    fn to_xgboost(&self) -> Value {
        let Self { splits, leaves } = self;
        // An array with an entry for each node, in which all leaves have the entry `for_leaves`.
        let by_node = |for_split: &dyn Fn(usize) -> usize, for_leaves: i64| -> Vec<i64> {
            let of_splits = (0..splits.len()).map(|node| for_split(node) as i64);
            of_splits.chain(leaves.iter().map(|_| for_leaves)).collect()
        };
        let thresholds = splits.iter().map(|split| &split.threshold);
        let categorical = Vec::from_iter((0..splits.len()).filter(|&i| splits[i].is_categorical));
        json!({
            "left_children": by_node(&|node| 2 * node + 1, -1),
            "right_children": by_node(&|node| 2 * node + 2, -1),
            "split_indices": by_node(&|node| splits[node].column, 0),
            "split_conditions": Vec::from_iter(thresholds.chain(leaves)),
            "default_left": by_node(&|node| splits[node].missing_goes_left.into(), 0),
            "split_type": by_node(&|node| splits[node].is_categorical.into(), 0),
            "categories_nodes": categorical,
            "categories_segments": Vec::from_iter(0..categorical.len()),
            "categories_sizes": vec![1; categorical.len()],
            "categories": Vec::from_iter(categorical.iter().map(|&i| splits[i].threshold as u32)),
        })
    }
}

/// Imports the model that has these trees for each class.
fn import(trees_by_class: &[Vec<CompleteTree>]) -> MulticlassTrees<f64, usize> {
    let n_classes = trees_by_class.len();
    let trees = Vec::from_iter(trees_by_class.iter().flatten().map(CompleteTree::to_xgboost));
    let classes = (0..n_classes).flat_map(|class| vec![class; trees_by_class[class].len()]);
    let file = json!({
        "version": [3, 2, 0],
        "learner": {
            "attributes": {},
            "objective": { "name": "multi:softprob" },
            "learner_model_param": {
                "base_score": "5E-1",
                "num_class": n_classes.to_string(),
                "num_feature": N_COLUMNS.to_string(),
            },
            "gradient_booster": {
                "name": "gbtree",
                "model": { "trees": trees, "tree_info": Vec::from_iter(classes) },
            },
        },
    });
    Importer::default().xgboost_multiclass(file.to_string(), 0..n_classes).unwrap()
}

/// A random ensemble with its threat model, and one row to attack.
struct Case {
    model: MulticlassTrees<f64, usize>,
    x: Array2<f64>,
    /// Every row that the constraints allow, with the size of its perturbation and its scores.
    reachable: Vec<(Vec<f64>, f64, Vec<f64>)>,
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let AttackSpace { x, threat, categorical_columns, reachable } = AttackSpace::random(rng);
        let (n_classes, n_rounds) = (rng.random_range(2..7), rng.random_range(1..10));
        let mut class_trees = |_| {
            Vec::from_iter((0..n_rounds).map(|_| CompleteTree::random(rng, &categorical_columns)))
        };
        let trees = Vec::from_iter((0..n_classes).map(&mut class_trees));
        let with_scores = |(row, size): (Vec<f64>, f64)| {
            let score = |trees: &Vec<CompleteTree>| trees.iter().map(|tree| tree.value(&row)).sum();
            let scores = trees.iter().map(score).collect();
            (row, size, scores)
        };
        let mut model = import(&trees).with_threat(threat).unwrap();
        for column in categorical_columns {
            model = model.with_categories(column, ["a", "b"]).unwrap();
        }
        let x = Array2::from_shape_vec((1, N_COLUMNS), x).unwrap();
        Self { model, x, reachable: reachable.into_iter().map(with_scores).collect() }
    }

    /// The size of the perturbation and the prediction after `edits`. Panics if the edited row
    /// violates the constraints.
    fn size_and_class(&self, edits: &[Edit<f64>]) -> (f64, usize) {
        let mut row = self.x.row(0).to_vec();
        edits.iter().for_each(|edit| row[edit.column] = edit.to);
        let is_same =
            |values: &[f64]| values.iter().zip(&row).all(|(a, b)| a.to_bits() == b.to_bits());
        let (_, size, scores) = self.reachable.iter().find(|(values, ..)| is_same(values)).unwrap();
        (*size, first_maximum(scores))
    }

    /// The size of the smallest perturbation whose scores satisfy `is_wanted`, or infinity.
    fn min_attack_size(&self, is_wanted: impl Fn(&[f64]) -> bool) -> f64 {
        let wanted = self.reachable.iter().filter(|(_, _, scores)| is_wanted(scores));
        wanted.fold(f64::INFINITY, |smallest, &(_, size, _)| smallest.min(size))
    }
}

fn first_maximum(scores: &[f64]) -> usize {
    scores.iter().position(|score| scores.iter().all(|other| score >= other)).unwrap()
}

#[test]
fn verdicts_and_radii_match_enumeration() {
    let n_cases = std::env::var("AUDIT_CASES").map_or(200, |text| text.parse().unwrap());
    // How often a third class makes a targeted attack larger, how often the tie rule changes the
    // size of an attack, and how many audits are undecided without a search.
    let (mut n_third_class, mut n_ties, mut n_undecided) = (0, 0, 0);
    for seed in 0..n_cases {
        let case @ Case { model, x, .. } = &Case::random(&mut rng(seed));
        let (label, no_search) = (case.size_and_class(&[]).1, model.with_search_budget(0));
        assert_eq!(model.predict(x).unwrap()[0], label, "case {seed}");
        let targets = (0..model.classes().len()).filter(|&class| class != label);
        for target in targets.map(Some).chain([None]) {
            let is_goal = |class: usize| target.map_or(class != label, |target| class == target);
            let true_radius = case.min_attack_size(|scores| is_goal(first_maximum(scores)));
            if let Some(target) = target {
                let is_top = |scores: &[f64]| scores.iter().all(|&score| scores[target] >= score);
                let beats_label = |scores: &[f64]| scores[target] > scores[label];
                n_third_class += u64::from(case.min_attack_size(beats_label) < true_radius);
                n_ties += u64::from(case.min_attack_size(is_top) < true_radius);
            }
            let [radius, per_tree_bound] = [model, &no_search].map(|verifier| match target {
                None => verifier.certified_radius(x).unwrap()[0],
                Some(target) => verifier.certified_radius_targeted(x, target).unwrap()[0],
            });
            assert!(
                per_tree_bound <= radius && (true_radius - 1e-9..=true_radius).contains(&radius),
                "case {seed}, target {target:?}: {radius} for {true_radius}"
            );

            for eps in [0.0, 0.5, 1.0, 2.0, 3.0, 4.5] {
                // An ℓ2 size is a rounded square root, so keep ε away from the attainable sizes.
                let is_l2 = model.threat().norm().norm(&[3.0, 4.0]) == 5.0;
                let eps = if is_l2 { eps + 0.01 } else { eps };
                for (verifier, may_be_undecided) in [(model, false), (&no_search, true)] {
                    let audit = match target {
                        None => verifier.audit(x, &[label], eps).unwrap(),
                        Some(target) => verifier.audit_targeted(x, &[label], eps, target).unwrap(),
                    };
                    let (finding, counts) = (&audit.findings[0], audit.evaluation.overall());
                    assert_eq!(counts.robust_error() == 0.0, *finding == Finding::Robust);
                    n_undecided += counts.undecided();
                    let is_right = match finding {
                        Finding::Robust => true_radius > eps,
                        Finding::Broken(edits) => {
                            let (size, class) = case.size_and_class(edits);
                            size <= eps && is_goal(class)
                        }
                        Finding::Undecided => may_be_undecided,
                    };
                    assert!(is_right, "case {seed}, target {target:?}, ε = {eps}: {finding:?}");
                }
            }
        }
    }
    assert!(
        n_third_class > n_cases / 2 && n_ties > n_cases / 10 && n_undecided > 0,
        "{n_third_class}, {n_ties} and {n_undecided}"
    );
}

/// Class 0 leads below 1, class 1 from 1 to 2, and class 2 from 2 up. Class 3 beats class 0 from 1
/// up, but never leads.
#[test]
fn a_targeted_evaluation_counts_the_rows_that_can_pass_as_the_target() {
    let stumps = [(1.0, [1.0, 0.0]), (1.0, [0.0, 2.0]), (2.0, [0.0, 3.0]), (1.0, [0.0, 1.0])];
    let model = import(&stumps.map(|(at, leaves)| vec![CompleteTree::stump(0, at, leaves)]));
    let mut x = Array2::zeros((5, N_COLUMNS));
    x.column_mut(0).assign(&array![0.75, 1.25, 1.75, 2.5, 2.5]);
    // The second row is misclassified as a third class, and the last belongs to the target.
    let y = [0, 0, 1, 1, 2];
    let audit = model.audit_targeted(&x, &y, 0.5, 2).unwrap();
    let is_robust = Vec::from_iter(audit.findings.iter().map(|found| *found == Finding::Robust));
    assert_eq!(is_robust, [true, true, false, false, true]);
    assert_eq!(audit.findings[3], Finding::Broken(Vec::new()));
    let counts = audit.evaluation.overall();
    assert_eq!((counts.rows(), counts.clean_error(), counts.robust_error()), (4, 0.25, 0.5));

    let untargeted = model.audit(&x, &y, 0.5).unwrap().evaluation.overall();
    assert_eq!((untargeted.rows(), untargeted.clean_error()), (5, 0.4));
    assert_eq!(model.certified_radius_targeted(&x, 3).unwrap().to_vec(), [f64::INFINITY; 5]);
    let only_the_target = model.audit_targeted(&x, &[2; 5], 0.5, 2).unwrap();
    assert_eq!(only_the_target.evaluation.overall().rows(), 0);
}

#[test]
fn a_tie_is_decided_only_if_rounding_cannot_break_it() {
    // From 1 up, class 1 adds these leaves, and class 0 adds the same leaves in the order `leaves`.
    let finding = |leaves: [f64; 2], label: usize| {
        let trees = |leaves: [f64; 2], below: f64| {
            Vec::from(leaves.map(|leaf| CompleteTree::stump(0, 1.0, [below, leaf])))
        };
        let below = |class: usize| f64::from(class == label);
        let model = import(&[trees(leaves, below(0)), trees([0.1, 0.7], below(1))]);
        model.audit(&Array2::zeros((1, N_COLUMNS)), &[label], 2.0).unwrap().findings.remove(0)
    };
    assert_eq!(finding([0.1, 0.7], 0), Finding::Robust);
    assert!(matches!(finding([0.1, 0.7], 1), Finding::Broken(_)));
    assert_eq!([0, 1].map(|label| finding([0.7, 0.1], label)), [const { Finding::Undecided }; 2]);
}

/// From 1 up, class 1 is within rounding error of class 0. It then loses to class 2 if the second
/// column is below 1, and otherwise to class 3, which no per-tree bound shows.
#[test]
fn a_near_tie_does_not_matter_if_the_target_always_loses_to_a_third_class() {
    let model = import(&[
        vec![CompleteTree::stump(0, 1.0, [9.0, 1.0])],
        vec![CompleteTree::stump(0, 1.0, [0.0, 1.000_000_1])],
        vec![CompleteTree::stump(1, 1.0, [2.0, 0.0])],
        vec![CompleteTree::stump(1, 1.0, [0.0, 2.0])],
    ]);
    let audit = model.audit_targeted(&Array2::zeros((1, N_COLUMNS)), &[0], 2.0, 1).unwrap();
    assert_eq!(audit.findings, [Finding::Robust]);
}
