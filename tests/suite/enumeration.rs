//! Certificates and attacks with integer columns and one-hot groups, checked against an enumeration
//! of every row that the attacker can reach. An *attack* lowers the margin as far as it can within
//! a given ε. The *cheapest evasion* is the smallest perturbation that changes the predicted class.
//!
//! All numbers are multiples of 1/8, so sums are exact and ties are common.

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{
    AnyModel, Calibrated, Csr, Edit, Norm, RobustAdditive, RobustLinear, RobustMulticlass,
    StepFunction, Threat,
};

use crate::support::{Rng, TOLERANCE, csr_parts, lp, n_enumerated_cases, rng};

/// A random multiple of 1/8, from `−max / 8` to `max / 8`.
fn random_eighths(rng: &mut Rng, max: i32) -> f64 {
    f64::from(rng.random_range(-max..=max)) / 8.0
}

/// A change to one integer column or one-hot group: the new `(column, value)` pairs, and the size
/// of the change.
type Change = (Vec<(usize, f64)>, f64);

/// One row with a random threat model. All columns are discrete, except perhaps the last.
struct Case {
    /// The exponent of the attack's ℓp norm.
    p: f64,
    /// The multiple of ε that the attacker may spend, which is the same for every class.
    budget: f64,
    threat: Threat,
    x: Vec<f64>,
    /// For each integer column or one-hot group, every allowed change, including no change.
    changes: Vec<Vec<Change>>,
    /// `[scale, lower limit, upper limit]` of the last column, if that column is continuous.
    continuous: Option<[f64; 3]>,
    /// Whether every unit change and every one-hot switch has the same cost.
    has_uniform_cost: bool,
}

impl Case {
    fn random(rng: &mut Rng, may_have_continuous: bool) -> Self {
        let p = *[1.0, 1.0, 1.0, 1.5, 2.0, f64::INFINITY].choose(rng).unwrap();
        let budget = *[1.0, 1.0, 0.5].choose(rng).unwrap();
        let threat = Threat::new(lp(p)).negative_budget(budget).positive_budget(budget);
        let has_uniform_cost = rng.random_bool(0.6);
        let mut case = Self {
            p,
            budget,
            threat,
            x: vec![],
            changes: vec![],
            continuous: None,
            has_uniform_cost,
        };
        let (common_cost, mut scales) = (*[0.5, 1.0, 2.0].choose(rng).unwrap(), Vec::new());
        // On a sparse row, the attack starts from a shortlist of the unstored (zero) columns, and
        // extends it as needed. It takes many columns to exercise that.
        let is_wide = rng.random_bool(0.02);
        for _ in 0..if is_wide { 12 } else { rng.random_range(1..5) } {
            let unit_cost = if has_uniform_cost {
                common_cost
            } else {
                *[0.5, 1.0, 2.0, 4.0].choose(rng).unwrap()
            };
            match rng.random_range(0..3) {
                _ if is_wide => case.add_integer_column(rng, unit_cost, 0, 1),
                0 => case.add_one_hot_group(rng, unit_cost),
                1 => case.add_integer_column(rng, unit_cost, 0, 1),
                _ => case.add_integer_column(rng, unit_cost, -1, 3),
            }
            scales.resize(case.x.len(), unit_cost.recip());
        }
        if may_have_continuous && rng.random_bool(0.4) {
            let value = if rng.random() { random_eighths(rng, 8) } else { 0.0 };
            let scale = *[0.5, 1.0].choose(rng).unwrap();
            let (low, high) = (value - random_eighths(rng, 24).abs(), value + 1.25);
            case.threat = case.threat.range(case.x.len(), low, high);
            case.x.push(value);
            case.continuous = Some([scale, low, high]);
            scales.push(scale);
        }
        Self { threat: case.threat.scales(scales), ..case }
    }

    /// Randomly forbids decreases or increases of `column`. Returns `[may decrease, may increase]`.
    fn restrict_directions(&mut self, rng: &mut Rng, column: usize) -> [bool; 2] {
        let allowed = [rng.random_bool(0.8), rng.random_bool(0.8)];
        if !allowed[0] {
            self.threat = self.threat.clone().only_rise(column);
        }
        if !allowed[1] {
            self.threat = self.threat.clone().only_fall(column);
        }
        allowed
    }

    /// Appends an integer column with values in `low..=high`, where a change of 1 costs
    /// `unit_cost`.
    fn add_integer_column(&mut self, rng: &mut Rng, unit_cost: f64, low: i32, high: i32) {
        let column = self.x.len();
        let value = if rng.random() { rng.random_range(low..=high) } else { 0 };
        let allowed = self.restrict_directions(rng, column);
        // The lower limit is not an integer, to check that it is rounded up to `low`.
        self.threat =
            self.threat.clone().whole(column).range(column, f64::from(low) - 0.5, high.into());
        let reachable = (low..=high).filter(|&to| to == value || allowed[usize::from(to > value)]);
        let change_to =
            |to: i32| (vec![(column, to.into())], unit_cost * f64::from((to - value).abs()));
        self.changes.push(reachable.map(change_to).collect());
        self.x.push(value.into());
    }

    /// Appends a one-hot group of one to three columns, where a switch of level costs `cost`.
    fn add_one_hot_group(&mut self, rng: &mut Rng, cost: f64) {
        let columns = self.x.len()..self.x.len() + rng.random_range(1..4);
        let allowed: Vec<_> =
            columns.clone().map(|column| self.restrict_directions(rng, column)).collect();
        self.threat = self.threat.clone().one_hot(columns.clone(), cost);
        // Level `columns.len()` is the dropped level, which is encoded as all zeros.
        let current_level = rng.random_range(0..=columns.len());
        let allows = |level: usize, direction: usize| {
            allowed.get(level).is_none_or(|allowed| allowed[direction])
        };
        let values = |level: usize| {
            columns.clone().map(move |column| (column, f64::from(column == columns.start + level)))
        };
        // A switch decreases the current level's column (direction 0), and increases the new
        // level's column (direction 1).
        let reachable = (0..=columns.len()).filter(|&new_level| {
            new_level == current_level || (allows(current_level, 0) && allows(new_level, 1))
        });
        self.changes.push(
            reachable
                .map(|new_level| {
                    (values(new_level).collect(), cost * f64::from(new_level != current_level))
                })
                .collect(),
        );
        self.x.extend(values(current_level).map(|(_, value)| value));
    }

    /// Every combination of changes to the discrete columns, as the resulting row and the size of
    /// the perturbation. The continuous column is left unchanged.
    fn reachable_rows(&self) -> Vec<(Vec<f64>, f64)> {
        self.changes.iter().fold(vec![(self.x.clone(), 0.0)], |reachable_rows, options| {
            let changed = |(point, size): &(Vec<f64>, f64), (values, change_size): &Change| {
                let mut point = point.clone();
                values.iter().for_each(|&(column, value)| point[column] = value);
                (point, lp(self.p).norm(&[*size, *change_size]))
            };
            reachable_rows
                .iter()
                .flat_map(|so_far| options.iter().map(move |option| changed(so_far, option)))
                .collect()
        })
    }

    /// Applies `edits`, and returns the edited row and the size of the perturbation. Panics if the
    /// edits violate the threat model's constraints.
    fn apply(&self, edits: &[Edit<f64>]) -> (Vec<f64>, f64) {
        assert!(edits.is_sorted_by(|a, b| a.column < b.column));
        let mut point = self.x.clone();
        for edit in edits {
            assert!(edit.from == self.x[edit.column] && edit.to != edit.from);
            point[edit.column] = edit.to;
        }
        let size_of_change_made = |options: &Vec<Change>| {
            let is_taken = |(values, _): &&Change| {
                values.iter().all(|&(column, value)| point[column] == value)
            };
            options.iter().find(is_taken).expect("the row violates a constraint").1
        };
        let mut sizes: Vec<f64> = self.changes.iter().map(size_of_change_made).collect();
        if let (Some([scale, low, high]), Some(value)) = (self.continuous, point.last()) {
            assert!((low..=high).contains(value));
            sizes.push((value - self.x[point.len() - 1]) / scale);
        }
        (point, lp(self.p).norm(&sizes))
    }

    /// The largest change to one more column that keeps the ℓp size within `total`, given a
    /// perturbation of size `used` in the other columns.
    fn remaining_size(&self, total: f64, used: f64) -> f64 {
        if self.p.is_infinite() {
            total
        } else {
            (total.powf(self.p) - used.powf(self.p)).max(0.0).powf(self.p.recip())
        }
    }
}

type RowFunction<'a> = dyn Fn(&[f64]) -> f64 + 'a;

/// The margin of one class over one other class, as a function of the row.
struct Margin<'a> {
    at_row: Box<RowFunction<'a>>,
    /// The margin's derivative with respect to the last column. Used only if that column is
    /// continuous.
    continuous_weight: f64,
    /// Whether the class is still predicted when the margin is exactly 0.
    wins_ties: bool,
}

impl Margin<'_> {
    /// For the continuous column: the decrease of the margin per unit of attack size, and the size
    /// at which the column reaches the end of its range. Both are 0 if there is no such column.
    fn slope_and_max_size(&self, case: &Case) -> (f64, f64) {
        let (Some([scale, low, high]), Some(value)) = (case.continuous, case.x.last()) else {
            return (0.0, 0.0);
        };
        (
            self.continuous_weight.abs() * scale,
            if self.continuous_weight > 0.0 { value - low } else { high - value } / scale,
        )
    }

    /// The size of the smallest attack that brings the margin to 0 or below. With `must_flip`, the
    /// attack must also change the prediction, so a tie counts only if the class loses ties.
    fn min_attack_size(&self, case: &Case, must_flip: bool) -> f64 {
        let (slope, max_size) = self.slope_and_max_size(case);
        let is_lost =
            |margin: f64| margin < 0.0 || (margin == 0.0 && !(must_flip && self.wins_ties));
        // The total size of an attack that makes these discrete changes, and then moves the
        // continuous column as far as is still needed.
        let size_to_lose = |(point, size): (Vec<f64>, f64)| match (self.at_row)(&point) {
            margin if is_lost(margin) => size,
            margin if is_lost(margin - slope * max_size) => {
                lp(case.p).norm(&[size, margin / slope])
            }
            _ => f64::INFINITY,
        };
        case.reachable_rows().into_iter().map(size_to_lose).fold(f64::INFINITY, f64::min)
    }

    /// The smallest margin that an attack of size at most `size_limit` can reach.
    fn min_within(&self, case: &Case, size_limit: f64) -> f64 {
        let (slope, max_size) = self.slope_and_max_size(case);
        let reachable_rows =
            case.reachable_rows().into_iter().filter(|&(_, size)| size <= size_limit);
        reachable_rows
            .map(|(point, size)| {
                (self.at_row)(&point) - slope * max_size.min(case.remaining_size(size_limit, size))
            })
            .fold(f64::INFINITY, f64::min)
    }
}

fn linear_margin<'a>(weights: Array1<f64>, intercept: f64, wins_ties: bool) -> Margin<'a> {
    let continuous_weight = weights[weights.len() - 1];
    Margin {
        at_row: Box::new(move |x| weights.dot(&Array1::from(x.to_vec())) + intercept),
        continuous_weight,
        wins_ties,
    }
}

/// The margins of `class` over each other class, computed from the model's public parameters.
fn class_margins(model: &AnyModel<f64, usize>, class: usize) -> Vec<Margin<'_>> {
    let linear = |model: &RobustLinear<f64, usize>| {
        let sign = if model.classes()[1] == class { 1.0 } else { -1.0 };
        linear_margin(&model.weights() * sign, model.intercept() * sign, sign > 0.0)
    };
    fn additive(model: &RobustAdditive<f64, usize>, class: usize) -> Margin<'_> {
        let sign = if model.classes()[1] == class { 1.0 } else { -1.0 };
        let score = |x: &[f64]| {
            model.steps().iter().map(|step| step.value_at(x[step.column()])).sum::<f64>()
        };
        Margin {
            at_row: Box::new(move |x| sign * (score(x) + model.intercept())),
            continuous_weight: 0.0,
            wins_ties: sign > 0.0,
        }
    }
    match model {
        AnyModel::Linear(model) => vec![linear(model)],
        AnyModel::Additive(model) => vec![additive(model, class)],
        AnyModel::Multiclass(model) => {
            let (weights, intercepts) = (model.weights(), model.intercepts());
            let margin = |other: usize| {
                linear_margin(
                    &weights.row(class) - &weights.row(other),
                    intercepts[class] - intercepts[other],
                    class > other,
                )
            };
            (0..intercepts.len()).filter(|&other| other != class).map(margin).collect()
        }
        AnyModel::PairwiseLinear(model) => model
            .pairs()
            .iter()
            .filter(|pair| pair.classes().contains(&class))
            .map(linear)
            .collect(),
        AnyModel::PairwiseAdditive(model) => {
            let pairs = model.pairs().iter().filter(|pair| pair.classes().contains(&class));
            pairs.map(|pair| additive(pair, class)).collect()
        }
        other => panic!("no enumeration for {other:?}"),
    }
}

/// Compares the radius, the attack and the cheapest evasion of `model` with enumeration, on dense
/// and sparse input. They must always be sound, and optimal if the model claims exact certificates.
/// Returns whether the model found an evasion.
fn check_against_enumeration(
    seed: u64,
    rng: &mut Rng,
    case: &Case,
    model: AnyModel<f64, usize>,
) -> bool {
    let model = model.with_threat(case.threat.clone()).unwrap();
    let is_exact = model.has_exact_certificates();
    let is_one_vs_one =
        matches!(model, AnyModel::PairwiseLinear(_) | AnyModel::PairwiseAdditive(_));
    let need_not_claim_exactness = model.is_constant() || is_one_vs_one;
    // Under ℓ∞ the columns are attacked independently, and under ℓ1 with equal costs the attacker
    // just takes the best changes. In other cases the certificate may be only a bound.
    let must_be_exact = case.p.is_infinite() || (case.p == 1.0 && case.has_uniform_cost);
    assert!(is_exact || need_not_claim_exactness || !must_be_exact, "case {seed}");

    let dense = Array2::from_shape_vec((1, case.x.len()), case.x.clone()).unwrap();
    let (offsets, indices, values) = csr_parts(&dense);
    let sparse = Csr::new(case.x.len(), &offsets, &indices, &values);
    let class = model.predict(&dense).unwrap();
    let margins = class_margins(&model, class[0]);
    let min_over_classes = |quantity: &dyn Fn(&Margin<'_>) -> f64| {
        margins.iter().map(quantity).fold(f64::INFINITY, f64::min)
    };
    let is_near = |a: f64, b: f64| a == b || (a - b).abs() < TOLERANCE;

    let true_radius = min_over_classes(&|margin| margin.min_attack_size(case, false)) / case.budget;
    for radii in [model.certified_radius(&dense), model.certified_radius(&sparse)] {
        let radius = radii.unwrap()[0];
        assert!(
            radius <= true_radius * (1.0 + 1e-15),
            "case {seed}: {radius} overstates {true_radius}"
        );
        assert!(
            !is_exact || is_near(radius, true_radius),
            "case {seed}: {radius} is not {true_radius}"
        );
        assert!(
            !must_be_exact || case.continuous.is_some() || radius == true_radius,
            "case {seed}: {radius} is not {true_radius}"
        );
        assert_eq!(radius.is_infinite(), true_radius.is_infinite(), "case {seed}");
    }

    let eps = random_eighths(rng, 12).abs() * 4.0;
    let min_margin = min_over_classes(&|margin| margin.min_within(case, eps * case.budget));
    for edits in [model.attack_edits(&dense, &class, eps), model.attack_edits(&sparse, &class, eps)]
    {
        let (point, size) = case.apply(&edits.unwrap()[0]);
        let attacked_margin = min_over_classes(&|margin| (margin.at_row)(&point));
        assert!(size <= eps * case.budget * (1.0 + 1e-15), "case {seed}: the attack is too large");
        // A one-vs-one attack need not reach the minimum margin, but must succeed if any attack
        // does.
        let is_worst = if is_one_vs_one {
            (attacked_margin <= 0.0) == (min_margin <= 0.0)
        } else {
            is_near(attacked_margin, min_margin)
        };
        assert!(
            !is_exact || is_worst,
            "case {seed}: the attack leaves {attacked_margin}, not {min_margin}"
        );
    }
    let (point, _) = case.apply(&model.attack_edits(&dense, &class, eps).unwrap()[0]);
    assert_eq!(model.attack(&dense, &class, eps).unwrap().row(0).to_vec(), point, "case {seed}");
    let is_robust = model.robust_error(&sparse, &class, eps).unwrap() == 0.0;
    assert_eq!(is_robust, model.certified_radius(&sparse).unwrap()[0] > eps, "case {seed}");

    let min_evasion_size = min_over_classes(&|margin| margin.min_attack_size(case, true));
    let mut has_evasion = false;
    for evasions in [model.cheapest_evasion(&dense), model.cheapest_evasion(&sparse)] {
        let Some(edits) = evasions.unwrap().remove(0) else {
            assert!(
                min_evasion_size.is_infinite() || is_one_vs_one,
                "case {seed}: no evasion, but {min_evasion_size} does"
            );
            continue;
        };
        let (point, size) = case.apply(&edits);
        let after = model.predict(&Array2::from_shape_vec(dense.dim(), point).unwrap()).unwrap();
        assert_ne!(after, class, "case {seed}");
        has_evasion = true;
        assert!(
            !is_exact || is_one_vs_one || is_near(size, min_evasion_size),
            "case {seed}: {size} is not {min_evasion_size}"
        );
    }
    if seed.is_multiple_of(4) {
        check_probability_range(seed, rng, case, &model, eps);
    }
    has_evasion
}

/// Checks that `probability_range` contains the probabilities of every reachable row, and that it
/// is tight for a binary model with exact certificates.
fn check_probability_range(
    seed: u64,
    rng: &mut Rng,
    case: &Case,
    model: &AnyModel<f64, usize>,
    eps: f64,
) {
    let (size_limit, mut reachable) = (eps * case.budget, Vec::new());
    for (point, used) in case.reachable_rows().into_iter().filter(|&(_, used)| used <= size_limit) {
        reachable.push(point.clone());
        for sign in [-1.0, 1.0] {
            let (Some([scale, low, high]), mut moved) = (case.continuous, point.clone()) else {
                continue;
            };
            let last = moved.last_mut().unwrap();
            *last = (*last + sign * scale * case.remaining_size(size_limit, used)).clamp(low, high);
            reachable.push(moved);
        }
    }
    let table = |rows: &[Vec<f64>]| {
        Array2::from_shape_fn((rows.len(), case.x.len()), |(row, column)| rows[row][column])
    };
    let x_calibration =
        Array2::from_shape_simple_fn((20, case.x.len()), || random_eighths(rng, 16));
    let mut labels = model.predict(&x_calibration).unwrap();
    // Calibration needs at least two classes.
    (labels[0], labels[1]) = (0, 1);
    let calibrated = Calibrated::fit(model.clone(), &x_calibration, &labels).unwrap();

    let (dense, probabilities) = (
        table(std::slice::from_ref(&case.x)),
        calibrated.probabilities(&table(&reachable)).unwrap(),
    );
    let (offsets, indices, values) = csr_parts(&dense);
    let sparse = Csr::new(case.x.len(), &offsets, &indices, &values);
    let is_exact = model.has_exact_certificates() && model.classes().len() == 2;
    for ranges in
        [calibrated.probability_range(&dense, eps), calibrated.probability_range(&sparse, eps)]
    {
        let [lows, highs] = ranges.unwrap();
        for ((reached, &low), &high) in probabilities.columns().into_iter().zip(&lows).zip(&highs) {
            let (smallest, largest) =
                (reached.fold(1.0, |a, &b| b.min(a)), reached.fold(0.0, |a, &b| b.max(a)));
            assert!(
                low <= smallest && largest <= high,
                "case {seed}: {low} to {high} lacks {reached}"
            );
            assert!(
                !is_exact || (smallest - low).max(high - largest) < 1e-6,
                "case {seed}: {low} to {high} is loose"
            );
        }
    }
}

#[test]
fn binary_and_multiclass_linear_models_agree_with_enumeration() {
    for seed in 0..n_enumerated_cases() {
        let mut rng = rng(seed);
        let case = Case::random(&mut rng, true);
        let weights =
            Array2::from_shape_simple_fn((3, case.x.len()), || random_eighths(&mut rng, 16));
        let intercepts = [0; 3].map(|_| random_eighths(&mut rng, 8 * case.x.len() as i32));
        let linear = RobustLinear::from_weights(weights.row(0), intercepts[0], [0, 1]).unwrap();
        check_against_enumeration(seed, &mut rng, &case, linear.into());
        check_against_enumeration(
            seed,
            &mut rng,
            &case,
            RobustMulticlass::from_weights(&weights, &intercepts, 0..3).unwrap().into(),
        );
    }
}

#[test]
fn additive_models_agree_with_enumeration() {
    for seed in 0..n_enumerated_cases() {
        let mut rng = rng(seed);
        let case = Case::random(&mut rng, false);
        let mut stump = |column: usize| {
            let threshold = f64::from(rng.random_range(-2..=6)) / 2.0;
            StepFunction::new(
                column % case.x.len(),
                [threshold],
                [0.0, random_eighths(&mut rng, 16)],
            )
            .unwrap()
        };
        let stumps: Vec<_> = (0..4 * case.x.len()).map(&mut stump).collect();
        let model =
            RobustAdditive::from_steps(case.x.len(), stumps, random_eighths(&mut rng, 16), [0, 1])
                .unwrap();
        check_against_enumeration(seed, &mut rng, &case, model.into());
    }
}

#[test]
fn one_vs_one_models_agree_with_enumeration() {
    let mut n_evaded = [0; 2];
    for seed in 0..n_enumerated_cases() / 20 {
        let mut rng = rng(seed);
        let case = Case::random(&mut rng, false);
        let y = Array1::from_shape_fn(60, |row| row % 3);
        let means = Array2::from_shape_simple_fn((3, case.x.len()), || random_eighths(&mut rng, 8));
        let x = Array2::from_shape_fn((60, case.x.len()), |(row, column)| {
            means[(y[row], column)] + random_eighths(&mut rng, 6)
        });
        let models: [AnyModel<f64, usize>; 2] = [
            RobustLinear::builder().fit_pairwise(&x, &y, 0.0).unwrap().into(),
            RobustAdditive::builder().fit_pairwise(&x, &y, 0.0).unwrap().into(),
        ];
        for (model, count) in models.into_iter().zip(&mut n_evaded) {
            *count += u64::from(check_against_enumeration(seed, &mut rng, &case, model));
        }
    }
    // A one-vs-one model is allowed to miss an evasion, so check that it finds a fair number.
    assert!(n_evaded.iter().all(|&count| count >= n_enumerated_cases() / 60), "{n_evaded:?}");
}
