//! Verification of tree ensembles, checked against an enumeration of every row that the attacker
//! can reach. The verifier starts from the per-tree bound, which attacks each tree independently,
//! and tightens it by branch and bound. The ensembles are large enough to need that second stage.
//!
//! Column values are integers and leaf values are multiples of 1/16, so sums are exact and ties are
//! common. The environment variable `AUDIT_CASES` sets the number of random cases.

use ndarray::{Array2, array};
use rand::RngExt;
use robust_linear::{Condition, Edit, Finding, RobustTrees, Rule};

use crate::support::attack_space::{AttackSpace, N_VALUES};
use crate::support::{Rng, rng};

/// A random ensemble with its threat model, and one labelled row to attack.
struct Case {
    model: RobustTrees<f64, bool>,
    x: Array2<f64>,
    label: bool,
    /// Every row that the constraints allow at any ε, as
    /// `(values, size of the perturbation, margin)`. The margin is the score, signed so that it is
    /// positive when it favours `label`.
    reachable: Vec<(Vec<f64>, f64, f64)>,
}

/// Grows a random tree and appends one rule per leaf to `rules`. About a fifth of the splits test
/// for a single value, as a categorical split does, instead of a threshold.
fn add_tree(rng: &mut Rng, n_columns: usize, rules: &mut Vec<Rule<f64>>) {
    let mut paths = vec![Vec::new()];
    for _ in 0..rng.random_range(1..5) {
        let path = paths.swap_remove(rng.random_range(0..paths.len()));
        let (column, threshold) =
            (rng.random_range(0..n_columns), rng.random_range(1..N_VALUES).into());
        let mut sides =
            [Condition::below(column, threshold), Condition::at_least(column, threshold)];
        if rng.random_bool(0.2) {
            // The first side takes every value except `threshold`, and the second only that value.
            sides[0].high = f64::INFINITY;
            sides[0].gaps.push(threshold..threshold + 1.0);
            sides[1].high = threshold + 1.0;
        }
        sides[rng.random_range(0..2)].missing = true;
        paths.extend(sides.map(|side| [&path[..], &[side]].concat()));
    }
    rules.extend(
        paths.into_iter().map(|path| Rule::new(path, f64::from(rng.random_range(-16..=16)) / 16.0)),
    );
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let AttackSpace { x, threat, categorical_columns, reachable } = AttackSpace::random(rng);
        let mut rules = Vec::new();
        (0..rng.random_range(2..25)).for_each(|_| add_tree(rng, x.len(), &mut rules));
        let rule_sum = |point: &[f64]| -> f64 {
            let holds = |rule: &&Rule<f64>| {
                rule.conditions.iter().all(|condition| condition.holds(point[condition.column]))
            };
            rules.iter().filter(holds).map(|rule| rule.value).sum()
        };
        let (label, margin) = (rng.random(), f64::from(rng.random_range(1..64)) / 16.0);
        let sign = if label { 1.0 } else { -1.0 };
        // Choose the intercept so that the unperturbed row has this margin.
        let intercept = sign * margin - rule_sum(&x);
        let with_margin = |(values, size): (Vec<f64>, f64)| {
            let margin = sign * (intercept + rule_sum(&values));
            (values, size, margin)
        };
        let reachable = reachable.into_iter().map(with_margin).collect();

        let mut model =
            RobustTrees::from_rules(x.len(), rules.clone(), intercept, [false, true]).unwrap();
        for column in categorical_columns {
            model = model.with_categories(column, ["a", "b"]).unwrap();
        }
        let model = model.with_threat(threat).unwrap();
        Self { model, x: Array2::from_shape_vec((1, x.len()), x).unwrap(), label, reachable }
    }

    /// The size of the perturbation and the margin after applying `edits`. Panics if the edited row
    /// violates the constraints.
    fn size_and_margin(&self, edits: &[Edit<f64>]) -> (f64, f64) {
        let mut row = self.x.row(0).to_vec();
        edits.iter().for_each(|edit| row[edit.column] = edit.to);
        let is_same =
            |values: &[f64]| values.iter().zip(&row).all(|(a, b)| a.to_bits() == b.to_bits());
        let &(_, size, margin) = self
            .reachable
            .iter()
            .find(|(values, ..)| is_same(values))
            .expect("the row violates a constraint");
        (size, margin)
    }

    /// The size of the smallest perturbation whose margin satisfies `is_wanted`, or infinity.
    fn min_attack_size(&self, is_wanted: impl Fn(f64) -> bool) -> f64 {
        let wanted = self.reachable.iter().filter(|&&(_, _, margin)| is_wanted(margin));
        wanted.fold(f64::INFINITY, |smallest, &(_, size, _)| smallest.min(size))
    }
}

#[test]
fn radii_attacks_evasions_and_audits_match_enumeration() {
    let n_cases = std::env::var("AUDIT_CASES").map_or(300, |text| text.parse().unwrap());
    // How often branch and bound beats the per-tree bound, and how many audits are undecided
    // without it.
    let (mut n_tighter, mut n_undecided) = (0, 0);
    for seed in 0..n_cases {
        let case @ Case { model, x, label, reachable } = &Case::random(&mut rng(seed));
        let is_near = |a: f64, b: f64| a == b || (a - b).abs() < 1e-9;
        // A search budget of 0 turns branch and bound off, which leaves the per-tree bound.
        let (true_radius, no_search) =
            (case.min_attack_size(|margin| margin <= 0.0), model.with_search_budget(0));
        let [radius, per_tree_bound] =
            [model, &no_search].map(|verifier| verifier.certified_radius(x).unwrap()[0]);
        assert!(
            per_tree_bound <= radius && radius <= true_radius && is_near(radius, true_radius),
            "case {seed}: {radius} for {true_radius}"
        );
        n_tighter += u64::from(!is_near(per_tree_bound, radius));

        // An evasion must change the prediction. A score of exactly 0 predicts the positive class,
        // so a margin of 0 is enough only for a negative row.
        let flips = |margin: f64| margin < 0.0 || (margin == 0.0 && !label);
        let evasion =
            model.cheapest_evasion(x).unwrap().remove(0).map(|edits| case.size_and_margin(&edits));
        assert!(evasion.is_none_or(|(_, margin)| flips(margin)), "case {seed}");
        assert!(
            is_near(evasion.map_or(f64::INFINITY, |(size, _)| size), case.min_attack_size(flips)),
            "case {seed}"
        );

        for eps in [0.0, 0.5, 1.0, 2.0, 3.0, 4.5] {
            // An ℓ2 size is a rounded square root, so keep ε away from the attainable sizes.
            let is_l2 = model.threat().norm().norm(&[3.0, 4.0]) == 5.0;
            let eps = if is_l2 { eps + 0.01 } else { eps };
            let within = reachable.iter().filter(|&&(_, size, _)| size <= eps);
            let worst = within.fold(f64::INFINITY, |worst, &(_, _, margin)| worst.min(margin));
            let (size, margin) =
                case.size_and_margin(&model.attack_edits(x, &[*label], eps).unwrap()[0]);
            assert!(size <= eps && margin == worst, "case {seed} at {eps}: {margin} for {worst}");
            for (verifier, may_be_undecided) in [(model, false), (&no_search, true)] {
                let mut audit = verifier.audit(x, &[*label], eps).unwrap();
                assert_eq!(verifier.evaluate(x, &[*label], eps).unwrap(), audit.evaluation);
                let (finding, counts) = (audit.findings.remove(0), audit.evaluation.overall());
                assert_eq!(counts.robust_error() == 0.0, finding == Finding::Robust, "case {seed}");
                assert_eq!(counts.undecided() == 1, finding == Finding::Undecided, "case {seed}");
                n_undecided += counts.undecided();
                let is_right = match finding {
                    Finding::Robust => worst > 0.0,
                    Finding::Broken(edits) => {
                        matches!(case.size_and_margin(&edits), (size, ..=0.0) if size <= eps)
                    }
                    Finding::Undecided => may_be_undecided,
                };
                assert!(is_right, "case {seed} at {eps}");
            }
        }
    }
    // The cases must be hard enough that branch and bound makes a difference.
    assert!(n_tighter > n_cases / 2 && n_undecided > 0, "{n_tighter} and {n_undecided}");
}

/// The score is −2.5, plus 1 for each pair of the three columns that lie on opposite sides of 1.
/// That is true of at most two of the three pairs, so the score never exceeds −0.5. Bounding the
/// rules separately misses this, so the proof takes branching.
#[test]
fn branch_and_bound_proves_robustness_that_the_relaxation_cannot() {
    let differ = |a, b| Rule::new([Condition::at_least(a, 1.0), Condition::below(b, 1.0)], 1.0);
    let rules = [(0, 1), (1, 0), (1, 2), (2, 1), (0, 2), (2, 0)].map(|(a, b)| differ(a, b));
    let model = RobustTrees::from_rules(3, rules, -2.5, [0, 1]).unwrap();
    let x = array![[0.5_f32, 0.5, 0.5]];
    assert_eq!(model.certified_radius(&x).unwrap()[0], f32::INFINITY);
    assert_eq!(model.cheapest_evasion(&x).unwrap(), [None]);
    assert_eq!(model.audit(&x, &[0], 9.0).unwrap().findings, [Finding::Robust]);

    // The search budget must survive a cast, and saving and loading.
    let no_search = model.with_search_budget(0).cast::<f64>().unwrap();
    let no_search = RobustTrees::<f64, i32>::from_json(&no_search.to_json().unwrap()).unwrap();
    assert_eq!(
        no_search.audit(&x.mapv(f64::from), &[0], 9.0).unwrap().findings,
        [Finding::Undecided]
    );
}
