//! The search on ensembles that are large enough to need it, against a list of every row that the
//! attacker can reach. Values are whole and leaves are sixteenths, so sums are exact and often tie.

use ndarray::{Array2, array};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{Condition, Edit, Finding, Norm, RobustTrees, Rule, Threat};

use crate::support::cells::combinations;
use crate::support::{Rng, lp, rng};

const N_VALUES: i32 = 4;

/// The values of a column or of a one-hot group after a move, and the size of that.
type Move = (Vec<f64>, f64);

struct Case {
    model: RobustTrees<f64, bool>,
    x: Array2<f64>,
    label: bool,
    /// Each row within reach, with its size and its margin for the label.
    points: Vec<(Vec<f64>, f64, f64)>,
}

/// Adds a column of any kind to the row `x`, and returns its moves. The first stays.
fn add_column(
    rng: &mut Rng,
    x: &mut Vec<f64>,
    threat: &mut Threat,
    scale: f64,
    is_category: bool,
) -> Vec<Move> {
    let value = if rng.random_bool(0.1) { f64::NAN } else { rng.random_range(0..N_VALUES).into() };
    let (column, mut high, kind) = (x.len(), f64::from(N_VALUES - 1), rng.random_range(0..9));
    if kind == 3 && value < high {
        high -= 1.0;
    }
    let ruled = threat.clone().whole(column).range(column, 0.0, high);
    *threat = match kind {
        0 => ruled.only_rise(column),
        1 => ruled.only_fall(column),
        2 => ruled.freeze(column),
        _ => ruled,
    };
    let is_allowed = |&to: &f64| match kind {
        _ if !is_category && (to.is_nan() || value.is_nan()) => false,
        0 => to > value,
        1 => to < value,
        2 => false,
        _ => to.to_bits() != value.to_bits(),
    };
    let targets = (0..=high as i32).map(f64::from).chain([f64::NAN]).filter(is_allowed);
    let moves =
        targets.map(|to| (vec![to], if is_category { 1.0 } else { (to - value).abs() } / scale));
    x.push(value);
    [(vec![value], 0.0)].into_iter().chain(moves).collect()
}

/// The leaves of a random tree, of which some splits test for a set of values.
fn add_tree(rng: &mut Rng, n_columns: usize, rules: &mut Vec<Rule<f64>>) {
    let mut paths = vec![Vec::new()];
    for _ in 0..rng.random_range(1..5) {
        let path = paths.swap_remove(rng.random_range(0..paths.len()));
        let (column, threshold) =
            (rng.random_range(0..n_columns), rng.random_range(1..N_VALUES).into());
        let mut sides =
            [Condition::below(column, threshold), Condition::at_least(column, threshold)];
        if rng.random_bool(0.2) {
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
        let norm = lp(*[1.0, 1.0, 2.0, f64::INFINITY, f64::INFINITY].choose(rng).unwrap());
        let (mut threat, mut x, mut scales, mut sites) =
            (Threat::new(norm), Vec::new(), Vec::new(), Vec::new());
        let categories = Vec::from_iter((0..5).filter(|_| rng.random_bool(0.25)));
        for column in 0..5 {
            scales.push(*[1.0, 1.0, 0.5, 2.0].choose(rng).unwrap());
            sites.push(add_column(
                rng,
                &mut x,
                &mut threat,
                scales[column],
                categories.contains(&column),
            ));
        }
        let (own, cost) = (rng.random_range(0..3), *[0.5, 1.0].choose(rng).unwrap());
        let level = |on: usize| vec![f64::from(on == 0), f64::from(on == 1)];
        sites
            .push(Vec::from_iter((0..3).map(|on| (level(on), if on == own { 0.0 } else { cost }))));
        x.extend(level(own));
        scales.extend([1.0; 2]);

        let mut rules = Vec::new();
        (0..rng.random_range(2..25)).for_each(|_| add_tree(rng, x.len(), &mut rules));
        let sum = |point: &[f64]| -> f64 {
            let holds = |rule: &&Rule<f64>| {
                rule.conditions.iter().all(|test| test.holds(point[test.column]))
            };
            rules.iter().filter(holds).map(|rule| rule.value).sum()
        };
        let (label, margin) = (rng.random(), f64::from(rng.random_range(1..64)) / 16.0);
        let sign = if label { 1.0 } else { -1.0 };
        let intercept = sign * margin - sum(&x);
        let point = |moves: Vec<Move>| {
            let (values, sizes): (Vec<Vec<f64>>, Vec<f64>) = moves.into_iter().unzip();
            (values.concat(), norm.norm(&sizes), sign * (intercept + sum(&values.concat())))
        };
        let points = combinations(&sites).into_iter().map(point).collect();

        let mut model =
            RobustTrees::from_rules(x.len(), rules.clone(), intercept, [false, true]).unwrap();
        for column in categories {
            model = model.with_categories(column, ["a", "b"]).unwrap();
        }
        let model = model.with_threat(threat.scales(scales).one_hot(5..7, cost)).unwrap();
        Self { model, x: Array2::from_shape_vec((1, x.len()), x).unwrap(), label, points }
    }

    /// The size and the margin after some `edits`, which must keep to the rules.
    fn after(&self, edits: &[Edit<f64>]) -> (f64, f64) {
        let mut row = self.x.row(0).to_vec();
        edits.iter().for_each(|edit| row[edit.column] = edit.to);
        let is_same = |own: &[f64]| own.iter().zip(&row).all(|(a, b)| a.to_bits() == b.to_bits());
        let &(_, size, margin) =
            self.points.iter().find(|(own, ..)| is_same(own)).expect("it breaks a rule");
        (size, margin)
    }

    fn least_size(&self, is_wanted: impl Fn(f64) -> bool) -> f64 {
        let wanted = self.points.iter().filter(|&&(_, _, margin)| is_wanted(margin));
        wanted.fold(f64::INFINITY, |least, &(_, size, _)| least.min(size))
    }
}

#[test]
fn findings_radii_attacks_and_evasions_are_those_of_enumeration() {
    let count = std::env::var("AUDIT_CASES").map_or(300, |count| count.parse().unwrap());
    let (mut n_tighter, mut n_undecided) = (0, 0);
    for seed in 0..count {
        let case @ Case { model, x, label, points } = &Case::random(&mut rng(seed));
        let is_near = |a: f64, b: f64| a == b || (a - b).abs() < 1e-9;
        let (truth, hasty) = (case.least_size(|margin| margin <= 0.0), model.with_search_budget(0));
        let [radius, plain] = [model, &hasty].map(|own| own.certified_radius(x).unwrap()[0]);
        assert!(
            plain <= radius && radius <= truth && is_near(radius, truth),
            "case {seed}: {radius} for {truth}"
        );
        n_tighter += u64::from(!is_near(plain, radius));

        let flips = |margin: f64| margin < 0.0 || (margin == 0.0 && !label);
        let evasion = model.cheapest_evasion(x).unwrap().remove(0).map(|edits| case.after(&edits));
        assert!(evasion.is_none_or(|(_, margin)| flips(margin)), "case {seed}");
        assert!(
            is_near(evasion.map_or(f64::INFINITY, |(size, _)| size), case.least_size(flips)),
            "case {seed}"
        );

        for eps in [0.0, 0.5, 1.0, 2.0, 3.0, 4.5] {
            // A root of a sum of squares is rounded.
            let eps = if model.threat().norm().norm(&[3.0, 4.0]) == 5.0 { eps + 0.01 } else { eps };
            let within = points.iter().filter(|&&(_, size, _)| size <= eps);
            let worst = within.fold(f64::INFINITY, |worst, &(_, _, margin)| worst.min(margin));
            let (size, margin) = case.after(&model.attack_edits(x, &[*label], eps).unwrap()[0]);
            assert!(size <= eps && margin == worst, "case {seed} at {eps}: {margin} for {worst}");
            for (own, may_give_up) in [(model, false), (&hasty, true)] {
                let mut audit = own.audit(x, &[*label], eps).unwrap();
                assert_eq!(own.evaluate(x, &[*label], eps).unwrap(), audit.evaluation);
                let (finding, counts) = (audit.findings.remove(0), audit.evaluation.overall());
                assert_eq!(counts.robust_error() == 0.0, finding == Finding::Robust, "case {seed}");
                assert_eq!(counts.undecided() == 1, finding == Finding::Undecided, "case {seed}");
                n_undecided += counts.undecided();
                let is_right = match finding {
                    Finding::Robust => worst > 0.0,
                    Finding::Broken(edits) => {
                        matches!(case.after(&edits), (size, ..=0.0) if size <= eps)
                    }
                    Finding::Undecided => may_give_up,
                };
                assert!(is_right, "case {seed} at {eps}");
            }
        }
    }
    assert!(n_tighter > count / 2 && n_undecided > 0, "{n_tighter} and {n_undecided}");
}

/// Each rule wants two of three columns to differ, and no row pleases all three.
#[test]
fn the_search_proves_what_no_bound_without_branches_can() {
    let differ = |a, b| Rule::new([Condition::at_least(a, 1.0), Condition::below(b, 1.0)], 1.0);
    let rules = [(0, 1), (1, 0), (1, 2), (2, 1), (0, 2), (2, 0)].map(|(a, b)| differ(a, b));
    let model = RobustTrees::from_rules(3, rules, -2.5, [0, 1]).unwrap();
    let x = array![[0.5_f32, 0.5, 0.5]];
    assert_eq!(model.certified_radius(&x).unwrap()[0], f32::INFINITY);
    assert_eq!(model.cheapest_evasion(&x).unwrap(), [None]);
    assert_eq!(model.audit(&x, &[0], 9.0).unwrap().findings, [Finding::Robust]);

    let hasty = model.with_search_budget(0).cast::<f64>().unwrap();
    let hasty = RobustTrees::<f64, i32>::from_json(&hasty.to_json().unwrap()).unwrap();
    assert_eq!(hasty.audit(&x.mapv(f64::from), &[0], 9.0).unwrap().findings, [Finding::Undecided]);
}
