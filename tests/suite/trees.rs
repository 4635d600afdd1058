//! Certificates, attacks and explanations of small tree ensembles, checked against brute force.
//!
//! Each model is a sum of rules, where a rule adds a value to the score if all its conditions hold.
//! The thresholds divide the input space into cells of constant score, and the reference tries a
//! point in every cell that the attacker can reach.
//!
//! All numbers are multiples of 1/4, so sums are exact, and ties and values on thresholds are
//! common.

use std::slice::from_ref;

use approx::assert_abs_diff_eq;
use ndarray::{Array2, array};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{
    Calibrated, Condition, Csr, Mahalanobis, Norm, RobustLinear, RobustTrees, Rule, Threat,
};

use crate::support::additive_reference::cartesian_product;
use crate::support::{Rng, assert_refused, csr_parts, lp, rng};

const CASES: u64 = 1500;
/// A negligible distance. To get below a threshold, a continuous column moves to the threshold
/// minus this.
const TINY: f64 = 1.0 / (1 << 30) as f64;
const TOLERANCE: f64 = 1e-7;

/// Draws a multiple of 1/4 between `-max_quarters / 4` and `max_quarters / 4`.
fn random_quarters(rng: &mut Rng, max_quarters: i32) -> f64 {
    f64::from(rng.random_range(-max_quarters..=max_quarters)) / 4.0
}

/// The new values of one or more columns, and the size of the change that reaches them. A column's
/// change is divided by its scale.
type Change = (Vec<f64>, f64);

/// A test case: a random model, a row `x` and a threat model.
struct Case {
    rules: Vec<Rule<f64>>,
    model: RobustTrees<f64, bool>,
    x: Vec<f64>,
    /// The exponent of the attacker's ℓp norm.
    p: f64,
    /// The multiples of ε that apply to the negative and the positive class.
    budgets: [f64; 2],
    /// The changes to try for each variable (a column or one-hot group), starting with no change.
    /// They cover every reachable interval between thresholds, or every reachable level.
    changes_by_variable: Vec<Vec<Change>>,
}

fn holds(rule: &Rule<f64>, point: &[f64]) -> bool {
    rule.conditions.iter().all(|condition| match point[condition.column] {
        value if value.is_nan() => condition.missing,
        value => condition.low <= value && value < condition.high,
    })
}

fn random_rule(rng: &mut Rng, n_columns: usize) -> Rule<f64> {
    let condition = |rng: &mut Rng| {
        let (column, threshold) = (rng.random_range(0..n_columns), random_quarters(rng, 4));
        match rng.random_range(0..12) {
            0 => Condition::missing(column),
            1 => Condition::at_least(column, f64::NEG_INFINITY),
            2 => Condition::at_least(column, threshold).or_missing(),
            3 => Condition::below(column, threshold).or_missing(),
            4..8 => Condition::at_least(column, threshold),
            _ => Condition::below(column, threshold),
        }
    };
    Rule::new(
        Vec::from_iter((0..rng.random_range(1..4)).map(|_| condition(rng))),
        random_quarters(rng, 6),
    )
}

impl Case {
    fn random(rng: &mut Rng, p: f64, may_have_group: bool) -> Self {
        let budgets = [0, 1].map(|_| *[1.0, 1.0, 1.0, 0.5, 2.0].choose(rng).unwrap());
        let mut threat = Threat::new(lp(p)).negative_budget(budgets[0]).positive_budget(budgets[1]);
        let (mut x, mut scales, mut changes_by_variable) = (Vec::new(), Vec::new(), Vec::new());
        for column in 0..rng.random_range(2..4) {
            let (scale, is_integer) =
                (*[1.0, 1.0, 0.5, 2.0].choose(rng).unwrap(), rng.random_bool(0.25));
            let value = match is_integer {
                _ if rng.random_bool(0.15) => f64::NAN,
                true => random_quarters(rng, 4).round(),
                false => random_quarters(rng, 4),
            };
            let (mut low, mut high) = (-2.0, 2.0);
            threat = if is_integer { threat.whole(column) } else { threat };
            match rng.random_range(0..8) {
                0 => (threat, low) = (threat.only_rise(column), value),
                1 => (threat, high) = (threat.only_fall(column), value),
                2 => (threat, low, high) = (threat.freeze(column), value, value),
                3 => (threat, low, high) = (threat.range(column, -1.0, 1.0), -1.0, 1.0),
                _ => {}
            }
            let grid = (-8..=8).map(|quarter| f64::from(quarter) / 4.0);
            let points =
                grid.map(|point| if point > value || is_integer { point } else { point - TINY });
            let allowed = points.filter(|&to| {
                // Thresholds lie in [−1, 1], so values beyond these limits reach no new interval.
                let limit = if is_integer { 2.0 } else { 1.1 };
                (low..=high).contains(&to)
                    && to.abs() <= limit
                    && (!is_integer || to.fract() == 0.0)
                    && !value.is_nan()
            });
            let changes = allowed.map(|to| (vec![to], (to - value).abs() / scale));
            changes_by_variable.push([(vec![value], 0.0)].into_iter().chain(changes).collect());
            x.push(value);
            scales.push(scale);
        }
        if may_have_group && rng.random() {
            let (start, current_level, cost) =
                (x.len(), rng.random_range(0..4), *[0.25, 1.0].choose(rng).unwrap());
            // A group of three columns has four levels: level `i < 3` has a 1 in column `i`, and
            // level 3 is all zeros. A `frozen_level` of 3 or more freezes nothing.
            let frozen_level = rng.random_range(0..12);
            threat = threat.one_hot(start..start + 3, cost);
            threat = if frozen_level < 3 { threat.freeze(start + frozen_level) } else { threat };
            // Returns the group's three values at a level.
            let encode =
                |level: usize| Vec::from_iter((0..3).map(|index| f64::from(index == level)));
            let is_free = |level: usize| level != frozen_level || level == 3;
            let others = (0..4).filter(|&other| {
                other != current_level && is_free(current_level) && is_free(other)
            });
            changes_by_variable.push(
                [(encode(current_level), 0.0)]
                    .into_iter()
                    .chain(others.map(|level| (encode(level), cost)))
                    .collect(),
            );
            x.extend(encode(current_level));
            scales.extend([1.0; 3]);
        }
        let rules = Vec::from_iter((0..rng.random_range(1..8)).map(|_| random_rule(rng, x.len())));
        let model =
            RobustTrees::from_rules(x.len(), rules.clone(), random_quarters(rng, 3), [false, true]);
        let model = model.unwrap().with_threat(threat.scales(scales)).unwrap();
        Self { rules, model, x, p, budgets, changes_by_variable }
    }

    fn row(&self) -> Array2<f64> {
        Array2::from_shape_vec((1, self.x.len()), self.x.clone()).unwrap()
    }

    fn score(&self, point: &[f64]) -> f64 {
        let values = self.rules.iter().filter(|rule| holds(rule, point)).map(|rule| rule.value);
        self.model.intercept() + values.sum::<f64>()
    }

    fn label(&self) -> bool {
        self.score(&self.x) >= 0.0
    }

    /// Returns every reachable point, with the ε that a row of this `label` needs to reach it.
    fn points(&self, label: bool) -> Vec<(Vec<f64>, f64)> {
        let join = |changes: Vec<Change>| {
            let (values, sizes): (Vec<Vec<f64>>, Vec<f64>) = changes.into_iter().unzip();
            (values.concat(), lp(self.p).norm(&sizes) / self.budgets[usize::from(label)])
        };
        cartesian_product(&self.changes_by_variable).into_iter().map(join).collect()
    }

    /// Returns the minimum ε that reaches a point whose score satisfies `is_wanted`, or ∞ if there
    /// is no such point.
    fn min_eps(&self, is_wanted: impl Fn(f64) -> bool) -> f64 {
        let points = self.points(self.label()).into_iter();
        points
            .filter(|(point, _)| is_wanted(self.score(point)))
            .fold(f64::INFINITY, |minimum, (_, eps)| minimum.min(eps))
    }

    /// Returns the radius that the per-tree bound should give. That bound lets the attacker choose
    /// a separate perturbation for each multi-column rule, and one more for all single-column rules
    /// together. The radius is the minimum ε at which this attacker brings the margin to 0 or
    /// below.
    fn per_tree_bound_radius(&self) -> f64 {
        let sign = if self.label() { 1.0 } else { -1.0 };
        let is_multi_column = |rule: &&Rule<f64>| {
            rule.conditions.iter().any(|condition| condition.column != rule.conditions[0].column)
        };
        let (multi_column, single_column): (Vec<_>, Vec<_>) =
            self.rules.iter().partition(is_multi_column);
        let points = self.points(self.label());
        let margin = |eps: f64| {
            let minimum = |rules: &[&Rule<f64>]| {
                let sum = |point: &[f64]| {
                    rules.iter().map(|rule| sign * rule.value * f64::from(holds(rule, point))).sum()
                };
                let within = points.iter().filter(|(_, needed)| *needed <= eps);
                within.map(|(point, _)| sum(point)).fold(f64::INFINITY, f64::min)
            };
            sign * self.model.intercept()
                + minimum(&single_column)
                + multi_column.chunks(1).map(minimum).sum::<f64>()
        };
        let mut radii = Vec::from_iter(points.iter().map(|&(_, eps)| eps));
        radii.sort_by(f64::total_cmp);
        radii.get(radii.partition_point(|&eps| margin(eps) > 0.0)).copied().unwrap_or(f64::INFINITY)
    }

    /// Returns the ε that a row of this `label` needs to reach `point`. Panics if the threat model
    /// does not allow the point.
    fn eps_to_reach(&self, point: &[f64], label: bool) -> f64 {
        let is_same =
            |(a, b): (&f64, &f64)| (a - b).abs() <= 2.0 * TINY || (a.is_nan() && b.is_nan());
        let alike = self
            .points(label)
            .into_iter()
            .filter(|(candidate, _)| candidate.iter().zip(point).all(is_same));
        alike.map(|(_, eps)| eps).reduce(f64::min).expect("the attack violates a constraint")
    }
}

fn is_near(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() < TOLERANCE
}

fn random_exponent(rng: &mut Rng) -> f64 {
    *[1.0, 2.0, f64::INFINITY, f64::INFINITY].choose(rng).unwrap()
}

#[test]
fn radii_are_exact_and_agree_with_evaluations_and_sparse_rows() {
    for seed in 0..CASES {
        let rng = &mut rng(seed);
        let p = random_exponent(rng);
        let case = Case::random(rng, p, true);
        let (model, row, label) = (&case.model, case.row(), case.label());
        assert_eq!(model.scores(&row).unwrap()[0], case.score(&case.x), "case {seed}");
        let radius = model.certified_radius(&row).unwrap()[0];
        let expected = case.min_eps(|score| score == 0.0 || (score > 0.0) != label);
        assert!(radius <= expected, "case {seed}: {radius} > {expected}");
        assert!(is_near(radius, expected), "case {seed}: {radius} for {expected}");

        let (offsets, indices, values) = csr_parts(&row);
        let sparse = Csr::new(row.len(), &offsets, &indices, &values);
        assert!(is_near(model.certified_radius(&sparse).unwrap()[0], radius), "case {seed}");
        for eps in [0.0, radius.next_down(), radius, 0.5].map(|eps| eps.clamp(0.0, 9.0)) {
            assert_eq!(
                model.robust_error(&row, &[label], eps).unwrap(),
                f64::from(radius <= eps),
                "case {seed}"
            );
        }
    }
}

#[test]
fn per_tree_bounds_under_l_infinity_match_brute_force() {
    let mut n_compared = 0;
    for seed in 0..CASES {
        let case = Case::random(&mut rng(seed), f64::INFINITY, false);
        // A search budget of 0 turns off branch and bound, which leaves only the per-tree bound.
        let radius = case.model.with_search_budget(0).certified_radius(&case.row()).unwrap()[0];
        let expected = case.per_tree_bound_radius();
        // The bound considers each condition separately, so it misses cases where two conditions on
        // one column cannot both hold. It may then be lower than the reference.
        let repeats_a_column = |rule: &Rule<f64>| {
            let conditions = &rule.conditions;
            (1..conditions.len()).any(|index| {
                conditions[..index]
                    .iter()
                    .any(|condition| condition.column == conditions[index].column)
            })
        };
        if !case.rules.iter().any(repeats_a_column) {
            assert!(is_near(radius, expected), "case {seed}: {radius} for {expected}");
            n_compared += 1;
        }
        assert!(radius <= expected, "case {seed}");
    }
    assert!(n_compared > CASES / 10);
}

#[test]
fn attacks_are_optimal_and_stay_within_the_probability_range() {
    for seed in 0..CASES {
        let rng = &mut rng(seed);
        let (p, label) = (random_exponent(rng), rng.random());
        let case = Case::random(rng, p, true);
        // An ε that is a multiple of 1/4 often reaches a threshold exactly. Under ℓ2, rounding in
        // the norm could decide such a tie either way, so an offset avoids the tie.
        let eps = random_quarters(rng, 6).abs() + if p == 2.0 { 0.01 } else { 0.0 };
        let sign = if label { 1.0 } else { -1.0 };
        let within = case.points(label).into_iter().filter(|&(_, needed)| needed <= eps);
        let worst =
            within.map(|(point, _)| sign * case.score(&point)).fold(f64::INFINITY, f64::min);

        let attacked = case.model.attack(&case.row(), &[label], eps).unwrap();
        let point = attacked.as_slice().unwrap();
        assert!(case.eps_to_reach(point, label) <= eps + TOLERANCE, "case {seed}: too large");
        assert_eq!(sign * case.score(point), worst, "case {seed}: not the worst");

        if seed % 10 == 0 {
            let both = ndarray::concatenate![ndarray::Axis(0), case.row(), attacked];
            let calibrated = Calibrated::fit(case.model.clone(), &both, &[label, !label]).unwrap();
            let [lows, highs] = calibrated.probability_range(&case.row(), eps).unwrap();
            let found = calibrated.probabilities(&attacked).unwrap();
            assert!([&lows, &found, &highs].map(|table| table[(0, 1)]).is_sorted(), "case {seed}");
        }
    }
}

/// An evasion is a perturbation that changes the prediction.
#[test]
fn the_cheapest_evasion_matches_brute_force() {
    for seed in 0..CASES / 2 {
        let rng = &mut rng(seed);
        let p = random_exponent(rng);
        let case = Case::random(rng, p, true);
        let expected = case.min_eps(|score| (score >= 0.0) != case.label());
        let found = case.model.cheapest_evasion(&case.row()).unwrap().remove(0).map(|edits| {
            let mut point = case.x.clone();
            edits.iter().for_each(|edit| point[edit.column] = edit.to);
            assert_ne!(case.score(&point) >= 0.0, case.label(), "case {seed}");
            case.eps_to_reach(&point, case.label())
        });
        assert!(
            is_near(found.unwrap_or(f64::INFINITY), expected),
            "case {seed}: {found:?} for {expected}"
        );
    }
}

/// With one background row, the value of a set of columns is the score of the background row after
/// those columns are copied into it from the explained row.
#[test]
fn contributions_with_one_background_row_match_the_definition_of_shapley_values() {
    for seed in 0..CASES / 5 {
        let rng = &mut rng(seed);
        let case = Case::random(rng, f64::INFINITY, true);
        let n = case.x.len();
        let background = Array2::from_shape_simple_fn((1, n), || {
            if rng.random_bool(0.2) { f64::NAN } else { random_quarters(rng, 4) }
        });
        let sign = if case.label() { 1.0 } else { -1.0 };
        // `set` is a bit mask of columns.
        let coalition_value = |set: usize| {
            let value = |column: usize| {
                if set >> column & 1 == 1 { case.x[column] } else { background[(0, column)] }
            };
            sign * case.score(&Vec::from_iter((0..n).map(value)))
        };
        let factorial = |k: usize| (1..=k).product::<usize>() as f64;
        let explanation = case.model.explain(&case.row(), &background).unwrap().remove(0);
        assert_eq!(explanation.baseline, coalition_value(0), "case {seed}");
        for column in 0..n {
            let term = |set: usize| {
                let size = set.count_ones() as usize;
                (coalition_value(set | 1 << column) - coalition_value(set))
                    * factorial(size)
                    * factorial(n - 1 - size)
                    / factorial(n)
            };
            let expected: f64 = (0..1 << n).filter(|set| set >> column & 1 == 0).map(term).sum();
            let found = explanation.contributions.iter().find(|(index, _)| *index == column);
            assert_abs_diff_eq!(found.map_or(0.0, |&(_, value)| value), expected, epsilon = 1e-12);
        }
    }
}

#[test]
fn the_listed_rules_and_the_f32_cast_reproduce_the_scores() {
    for seed in 0..CASES / 5 {
        let case = Case::random(&mut rng(seed), f64::INFINITY, false);
        let (rules, model_f32) = (case.model.rules(), case.model.cast::<f32>().unwrap());
        for (point, _) in case.points(true).into_iter().step_by(7) {
            let is_met = |rule: &&Rule<f64>| {
                rule.conditions.iter().all(|condition| condition.holds(point[condition.column]))
            };
            let sum: f64 = rules.iter().filter(is_met).map(|rule| rule.value).sum();
            assert_eq!(case.model.intercept() + sum, case.score(&point), "case {seed}");
        }
        let score = model_f32.scores(&case.row().mapv(|value| value as f32)).unwrap()[0];
        assert_eq!(f64::from(score), case.score(&case.x));
    }
    // Every finite `f32` is below the first threshold and above the second.
    let far = [Condition::at_least(0, 1e300).or_missing(), Condition::at_least(1, -1e300)];
    let model = RobustTrees::from_rules(2, [Rule::new(far, 1.0)], 0.0, [0, 1]).unwrap();
    let x = array![[f32::MAX, 0.0], [f32::NAN, f32::MIN], [f32::NAN, f32::NAN]];
    assert_eq!(model.cast::<f32>().unwrap().scores(&x).unwrap(), array![0.0, 1.0, 0.0]);
}

#[test]
fn the_sign_of_a_score_is_exact_where_values_cancel() {
    let both = [Condition::at_least(0, 1.0), Condition::at_least(1, 1.0)];
    let rules =
        [Rule::new(&both[..], 1e300), Rule::new(&both[..], -1e-300), Rule::new(&both[..1], -1e300)];
    let model = RobustTrees::from_rules(2, rules, 0.0, [0, 1]).unwrap();
    assert_eq!(model.scores(&array![[2.0, 2.0], [0.0, 2.0]]).unwrap(), array![-1e-300, 0.0]);
    assert_eq!(model.certified_radius(&array![[2.0, 2.0]]).unwrap()[0], 0.0);
}

#[test]
fn rules_print_with_column_names_and_merged_conditions() {
    let (at_least, below) = (Condition::at_least, Condition::below);
    let rules = [
        Rule::new(
            [
                at_least(0, 2.0),
                below(1, 1.0 / 3.0).or_missing(),
                at_least(0, 5.0),
                below(0, 1e9 + 0.5),
            ],
            1.5,
        ),
        Rule::new([Condition::missing(1), below(0, 2.5e-20)], -0.25),
        Rule::new([at_least(1, f64::NEG_INFINITY)], 0.125),
        Rule::new([at_least(0, 3.0), below(0, 2.0)], 9.0),
    ];
    let model = RobustTrees::from_rules(2, rules, -0.5, ["fine", "fraud"]).unwrap();
    assert!(model.to_string().contains("if x1 is missing and x0 <"));
    let named = model.with_column_names(["amount", "age"]).unwrap();
    let expected = [
        "Predicts \"fraud\" if the intercept (-0.5) plus the values of the matching rules is at least 0, else \"fine\":",
        "  +1.500  if 5 ≤ amount < 1000000000.5 and (age < 0.333333 or missing)",
        "  -0.250  if age is missing and amount < 2.5e-20",
        "  +0.125  if age is not missing",
    ];
    assert_eq!(Vec::from_iter(named.to_string().lines()), expected);
    assert_eq!(named.cast::<f32>().unwrap().column_names().unwrap(), ["amount", "age"]);
    assert_refused(model.with_column_names(["amount"]), "expected 2 names");
}

#[test]
fn invalid_rules_and_rows_are_rejected() {
    let build = |conditions: &[Condition<f64>], value| {
        RobustTrees::from_rules(3, [Rule::new(conditions, value)], 0.0, [0, 1])
    };
    let condition = Condition::at_least(0, 0.5);
    assert_refused(build(&[Condition::missing(3)], 1.0), "number of columns, but is 3");
    assert_refused(build(&[Condition::below(0, f64::NAN)], 1.0), "a threshold");
    assert_refused(build(from_ref(&condition), f64::INFINITY), "the value of a rule");
    assert_refused(build(&vec![condition.clone(); 4097], 1.0), "4096");

    let model = build(&[condition], 1.0).unwrap();
    assert_refused(model.predict(&array![[f64::NAN, f64::INFINITY, 0.0]]), "row 0, column 1");
    assert_refused(model.explain(&array![[0.0; 3]], &array![[f64::INFINITY; 3]]), "the background");
    assert_refused(
        model.with_threat(Mahalanobis::from_precision(&Array2::<f64>::eye(3)).unwrap()),
        "other than ℓp",
    );
    let (threat, x) = (Threat::default().one_hot(1..3, 1.0), array![[f64::NAN, 0.0, f64::NAN]]);
    assert_refused(model.with_threat(threat).unwrap().certified_radius(&x), "row 0, column 2");
    let linear = RobustLinear::from_weights(&[0.0; 3], 1.0, [0, 1]).unwrap();
    let ranged = linear.with_threat(Threat::default().range(.., 0.0, 1.0)).unwrap();
    assert_refused(ranged.certified_radius(&x), "row 0, column 0");
}
