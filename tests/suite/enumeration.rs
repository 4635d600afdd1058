//! Whole-number columns and one-hot groups, against a list of every row that the attacker can make.
//!
//! All numbers are multiples of 1/8, so sums are exact and ties are common.

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{
    AnyModel, Calibrated, Csr, Edit, Norm, RobustAdditive, RobustLinear, RobustMulticlass,
    StepFunction, Threat,
};

use crate::support::{Rng, TOLERANCE, compress, lp, n_enumerated_cases, rng};

fn eighths(rng: &mut Rng, most: i32) -> f64 {
    f64::from(rng.random_range(-most..=most)) / 8.0
}

/// The new values of some columns, and the size of that change.
type Choice = (Vec<(usize, f64)>, f64);

/// One row under a random threat model. Its last column is continuous, if `slope` gives that
/// column's scale and the ends of its range.
struct Case {
    p: f64,
    budget: f64,
    threat: Threat,
    x: Vec<f64>,
    /// All that each whole column or group can become.
    sites: Vec<Vec<Choice>>,
    slope: Option<[f64; 3]>,
    has_one_step: bool,
}

impl Case {
    fn random(rng: &mut Rng, may_have_slope: bool) -> Self {
        let p = *[1.0, 1.0, 1.0, 1.5, 2.0, f64::INFINITY].choose(rng).unwrap();
        let budget = *[1.0, 1.0, 0.5].choose(rng).unwrap();
        let threat = Threat::new(lp(p)).negative_budget(budget).positive_budget(budget);
        let has_one_step = rng.random_bool(0.6);
        let mut case =
            Self { p, budget, threat, x: vec![], sites: vec![], slope: None, has_one_step };
        let (common, mut scales) = (*[0.5, 1.0, 2.0].choose(rng).unwrap(), Vec::new());
        // Many flags make a sparse row's shortlist grow.
        let is_wide = rng.random_bool(0.02);
        for _ in 0..if is_wide { 12 } else { rng.random_range(1..5) } {
            let step =
                if has_one_step { common } else { *[0.5, 1.0, 2.0, 4.0].choose(rng).unwrap() };
            match rng.random_range(0..3) {
                _ if is_wide => case.add_whole(rng, step, 0, 1),
                0 => case.add_group(rng, step),
                1 => case.add_whole(rng, step, 0, 1),
                _ => case.add_whole(rng, step, -1, 3),
            }
            scales.resize(case.x.len(), step.recip());
        }
        if may_have_slope && rng.random_bool(0.4) {
            let value = if rng.random() { eighths(rng, 8) } else { 0.0 };
            let slope =
                [*[0.5, 1.0].choose(rng).unwrap(), value - eighths(rng, 24).abs(), value + 1.25];
            case.threat = case.threat.range(case.x.len(), slope[1], slope[2]);
            case.x.push(value);
            case.slope = Some(slope);
            scales.push(slope[0]);
        }
        Self { threat: case.threat.scales(scales), ..case }
    }

    /// Bans a direction now and then. Returns whether the column may fall, and whether it may rise.
    fn restrict(&mut self, rng: &mut Rng, column: usize) -> [bool; 2] {
        let allowed = [rng.random_bool(0.8), rng.random_bool(0.8)];
        if !allowed[0] {
            self.threat = self.threat.clone().only_rise(column);
        }
        if !allowed[1] {
            self.threat = self.threat.clone().only_fall(column);
        }
        allowed
    }

    fn add_whole(&mut self, rng: &mut Rng, step: f64, low: i32, high: i32) {
        let column = self.x.len();
        let value = if rng.random() { rng.random_range(low..=high) } else { 0 };
        let allowed = self.restrict(rng, column);
        self.threat =
            self.threat.clone().whole(column).range(column, f64::from(low) - 0.5, high.into());
        let reachable = (low..=high).filter(|&to| to == value || allowed[usize::from(to > value)]);
        let option = |to: i32| (vec![(column, to.into())], step * f64::from((to - value).abs()));
        self.sites.push(reachable.map(option).collect());
        self.x.push(value.into());
    }

    fn add_group(&mut self, rng: &mut Rng, cost: f64) {
        let columns = self.x.len()..self.x.len() + rng.random_range(1..4);
        let allowed: Vec<_> = columns.clone().map(|column| self.restrict(rng, column)).collect();
        self.threat = self.threat.clone().one_hot(columns.clone(), cost);
        // The level past the last stands for all zeros.
        let from = rng.random_range(0..=columns.len());
        let allows =
            |level: usize, rising: usize| allowed.get(level).is_none_or(|allowed| allowed[rising]);
        let values = |level: usize| {
            columns.clone().map(move |column| (column, f64::from(column == columns.start + level)))
        };
        let reachable =
            (0..=columns.len()).filter(|&to| to == from || (allows(from, 0) && allows(to, 1)));
        self.sites.push(
            reachable.map(|to| (values(to).collect(), cost * f64::from(to != from))).collect(),
        );
        self.x.extend(values(from).map(|(_, value)| value));
    }

    /// Every row with its continuous column unmoved, and the size of the change to it.
    fn points(&self) -> Vec<(Vec<f64>, f64)> {
        self.sites.iter().fold(vec![(self.x.clone(), 0.0)], |points, options| {
            let changed = |(point, size): &(Vec<f64>, f64), (values, own): &Choice| {
                let mut point = point.clone();
                values.iter().for_each(|&(column, value)| point[column] = value);
                (point, lp(self.p).norm(&[*size, *own]))
            };
            points
                .iter()
                .flat_map(|point| options.iter().map(move |option| changed(point, option)))
                .collect()
        })
    }

    /// The size of the change that `edits` make, which must be allowed, and the row after it.
    fn apply(&self, edits: &[Edit<f64>]) -> (Vec<f64>, f64) {
        assert!(edits.is_sorted_by(|a, b| a.column < b.column));
        let mut point = self.x.clone();
        for edit in edits {
            assert!(edit.from == self.x[edit.column] && edit.to != edit.from);
            point[edit.column] = edit.to;
        }
        let size_at = |options: &Vec<Choice>| {
            let is_taken = |(values, _): &&Choice| {
                values.iter().all(|&(column, value)| point[column] == value)
            };
            options.iter().find(is_taken).expect("the row breaks a rule").1
        };
        let mut sizes: Vec<f64> = self.sites.iter().map(size_at).collect();
        if let (Some([scale, low, high]), Some(value)) = (self.slope, point.last()) {
            assert!((low..=high).contains(value));
            sizes.push((value - self.x[point.len() - 1]) / scale);
        }
        (point, lp(self.p).norm(&sizes))
    }

    /// The size that is left of `whole` for one more column, once `used` is spent.
    fn left(&self, whole: f64, used: f64) -> f64 {
        if self.p.is_infinite() {
            whole
        } else {
            (whole.powf(self.p) - used.powf(self.p)).max(0.0).powf(self.p.recip())
        }
    }
}

type Score<'a> = dyn Fn(&[f64]) -> f64 + 'a;

/// By how much a class leads one rival, and the weight in that of the continuous column.
struct Lead<'a> {
    at: Box<Score<'a>>,
    slope: f64,
    /// Whether the class keeps a row on which the lead is 0.
    wins_ties: bool,
}

impl Lead<'_> {
    /// What each unit of size takes on the continuous column, and the most that can be spent there.
    fn rate_and_room(&self, case: &Case) -> (f64, f64) {
        let (Some([scale, low, high]), Some(value)) = (case.slope, case.x.last()) else {
            return (0.0, 0.0);
        };
        (
            self.slope.abs() * scale,
            if self.slope > 0.0 { value - low } else { high - value } / scale,
        )
    }

    /// The least size of an attack that brings it to 0, or if `must_flip`, that wins the row.
    fn least_size(&self, case: &Case, must_flip: bool) -> f64 {
        let (rate, room) = self.rate_and_room(case);
        let is_lost = |lead: f64| lead < 0.0 || (lead == 0.0 && !(must_flip && self.wins_ties));
        let size = |(point, size): (Vec<f64>, f64)| match (self.at)(&point) {
            lead if is_lost(lead) => size,
            lead if is_lost(lead - rate * room) => lp(case.p).norm(&[size, lead / rate]),
            _ => f64::INFINITY,
        };
        case.points().into_iter().map(size).fold(f64::INFINITY, f64::min)
    }

    fn least_within(&self, case: &Case, allowed: f64) -> f64 {
        let (rate, room) = self.rate_and_room(case);
        let points = case.points().into_iter().filter(|&(_, size)| size <= allowed);
        points
            .map(|(point, size)| (self.at)(&point) - rate * room.min(case.left(allowed, size)))
            .fold(f64::INFINITY, f64::min)
    }
}

fn linear_lead<'a>(weights: Array1<f64>, intercept: f64, wins_ties: bool) -> Lead<'a> {
    let slope = weights[weights.len() - 1];
    Lead {
        at: Box::new(move |x| weights.dot(&Array1::from(x.to_vec())) + intercept),
        slope,
        wins_ties,
    }
}

/// The leads of `class` in the model's contests.
fn leads(model: &AnyModel<f64, usize>, class: usize) -> Vec<Lead<'_>> {
    let linear = |model: &RobustLinear<f64, usize>| {
        let sign = if model.classes()[1] == class { 1.0 } else { -1.0 };
        linear_lead(&model.weights() * sign, model.intercept() * sign, sign > 0.0)
    };
    fn additive(model: &RobustAdditive<f64, usize>, class: usize) -> Lead<'_> {
        let sign = if model.classes()[1] == class { 1.0 } else { -1.0 };
        let score = |x: &[f64]| {
            model.steps().iter().map(|step| step.value_at(x[step.column()])).sum::<f64>()
        };
        Lead {
            at: Box::new(move |x| sign * (score(x) + model.intercept())),
            slope: 0.0,
            wins_ties: sign > 0.0,
        }
    }
    match model {
        AnyModel::Linear(model) => vec![linear(model)],
        AnyModel::Additive(model) => vec![additive(model, class)],
        AnyModel::Multiclass(head) => {
            let (weights, intercepts) = (head.weights(), head.intercepts());
            let lead = |rival: usize| {
                linear_lead(
                    &weights.row(class) - &weights.row(rival),
                    intercepts[class] - intercepts[rival],
                    class > rival,
                )
            };
            (0..intercepts.len()).filter(|&rival| rival != class).map(lead).collect()
        }
        AnyModel::PairwiseLinear(model) => model
            .pairs()
            .iter()
            .filter(|pair| pair.classes().contains(&class))
            .map(linear)
            .collect(),
        AnyModel::PairwiseAdditive(model) => {
            let own = model.pairs().iter().filter(|pair| pair.classes().contains(&class));
            own.map(|pair| additive(pair, class)).collect()
        }
        other => panic!("no enumeration for {other:?}"),
    }
}

fn check(seed: u64, rng: &mut Rng, case: &Case, model: AnyModel<f64, usize>) -> bool {
    let model = model.with_threat(case.threat.clone()).unwrap();
    let is_exact = model.has_exact_certificates();
    let is_pairwise = matches!(model, AnyModel::PairwiseLinear(_) | AnyModel::PairwiseAdditive(_));
    let is_constant = model.is_constant() || is_pairwise;
    let must_be_exact = case.p.is_infinite() || (case.p == 1.0 && case.has_one_step);
    assert!(is_exact || is_constant || !must_be_exact, "case {seed}");

    let dense = Array2::from_shape_vec((1, case.x.len()), case.x.clone()).unwrap();
    let (offsets, indices, values) = compress(&dense);
    let sparse = Csr::new(case.x.len(), &offsets, &indices, &values);
    let class = model.predict(&dense).unwrap();
    let leads = leads(&model, class[0]);
    let least =
        |figure: &dyn Fn(&Lead<'_>) -> f64| leads.iter().map(figure).fold(f64::INFINITY, f64::min);
    let is_near = |a: f64, b: f64| a == b || (a - b).abs() < TOLERANCE;

    let truth = least(&|lead| lead.least_size(case, false)) / case.budget;
    for radii in [model.certified_radius(&dense), model.certified_radius(&sparse)] {
        let radius = radii.unwrap()[0];
        assert!(radius <= truth * (1.0 + 1e-15), "case {seed}: {radius} overstates {truth}");
        assert!(!is_exact || is_near(radius, truth), "case {seed}: {radius} is not {truth}");
        assert!(
            !must_be_exact || case.slope.is_some() || radius == truth,
            "case {seed}: {radius} is not {truth}"
        );
        assert_eq!(radius.is_infinite(), truth.is_infinite(), "case {seed}");
    }

    let eps = eighths(rng, 12).abs() * 4.0;
    let worst = least(&|lead| lead.least_within(case, eps * case.budget));
    for edits in [model.attack_edits(&dense, &class, eps), model.attack_edits(&sparse, &class, eps)]
    {
        let (point, size) = case.apply(&edits.unwrap()[0]);
        let found = least(&|lead| (lead.at)(&point));
        assert!(size <= eps * case.budget * (1.0 + 1e-15), "case {seed}: the attack is too large");
        let is_worst =
            if is_pairwise { (found <= 0.0) == (worst <= 0.0) } else { is_near(found, worst) };
        assert!(!is_exact || is_worst, "case {seed}: the attack leaves {found}, not {worst}");
    }
    let (point, _) = case.apply(&model.attack_edits(&dense, &class, eps).unwrap()[0]);
    assert_eq!(model.attack(&dense, &class, eps).unwrap().row(0).to_vec(), point, "case {seed}");
    let is_robust = model.robust_error(&sparse, &class, eps).unwrap() == 0.0;
    assert_eq!(is_robust, model.certified_radius(&sparse).unwrap()[0] > eps, "case {seed}");

    let cheapest = least(&|lead| lead.least_size(case, true));
    let mut has_evasion = false;
    for evasions in [model.cheapest_evasion(&dense), model.cheapest_evasion(&sparse)] {
        let Some(edits) = evasions.unwrap().remove(0) else {
            assert!(
                cheapest.is_infinite() || is_pairwise,
                "case {seed}: no evasion, but {cheapest} does"
            );
            continue;
        };
        let (point, size) = case.apply(&edits);
        let after = model.predict(&Array2::from_shape_vec(dense.dim(), point).unwrap()).unwrap();
        assert_ne!(after, class, "case {seed}");
        has_evasion = true;
        assert!(
            !is_exact || is_pairwise || is_near(size, cheapest),
            "case {seed}: {size} is not {cheapest}"
        );
    }
    if seed.is_multiple_of(4) {
        check_probability_range(seed, rng, case, &model, eps);
    }
    has_evasion
}

fn check_probability_range(
    seed: u64,
    rng: &mut Rng,
    case: &Case,
    model: &AnyModel<f64, usize>,
    eps: f64,
) {
    let (size, mut reachable) = (eps * case.budget, Vec::new());
    for (point, used) in case.points().into_iter().filter(|&(_, used)| used <= size) {
        reachable.push(point.clone());
        for sign in [-1.0, 1.0] {
            let (Some([scale, low, high]), mut moved) = (case.slope, point.clone()) else {
                continue;
            };
            let last = moved.last_mut().unwrap();
            *last = (*last + sign * scale * case.left(size, used)).clamp(low, high);
            reachable.push(moved);
        }
    }
    let table = |rows: &[Vec<f64>]| {
        Array2::from_shape_fn((rows.len(), case.x.len()), |(row, column)| rows[row][column])
    };
    let held_out = Array2::from_shape_simple_fn((20, case.x.len()), || eighths(rng, 16));
    let mut labels = model.predict(&held_out).unwrap();
    (labels[0], labels[1]) = (0, 1);
    let calibrated = Calibrated::fit(model.clone(), &held_out, &labels).unwrap();

    let (dense, found) = (
        table(std::slice::from_ref(&case.x)),
        calibrated.probabilities(&table(&reachable)).unwrap(),
    );
    let (offsets, indices, values) = compress(&dense);
    let sparse = Csr::new(case.x.len(), &offsets, &indices, &values);
    let is_exact = model.has_exact_certificates() && model.classes().len() == 2;
    for ranges in
        [calibrated.probability_range(&dense, eps), calibrated.probability_range(&sparse, eps)]
    {
        let [lows, highs] = ranges.unwrap();
        for ((found, &low), &high) in found.columns().into_iter().zip(&lows).zip(&highs) {
            let (least, greatest) =
                (found.fold(1.0, |a, &b| b.min(a)), found.fold(0.0, |a, &b| b.max(a)));
            assert!(low <= least && greatest <= high, "case {seed}: {low} to {high} lacks {found}");
            assert!(
                !is_exact || (least - low).max(high - greatest) < 1e-6,
                "case {seed}: {low} to {high} is loose"
            );
        }
    }
}
#[test]
fn hyperplanes_and_heads_agree_with_enumeration() {
    for seed in 0..n_enumerated_cases() {
        let mut rng = rng(seed);
        let case = Case::random(&mut rng, true);
        let weights = Array2::from_shape_simple_fn((3, case.x.len()), || eighths(&mut rng, 16));
        let intercepts = [0; 3].map(|_| eighths(&mut rng, 8 * case.x.len() as i32));
        let linear = RobustLinear::from_weights(weights.row(0), intercepts[0], [0, 1]).unwrap();
        check(seed, &mut rng, &case, linear.into());
        check(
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
            StepFunction::new(column % case.x.len(), [threshold], [0.0, eighths(&mut rng, 16)])
                .unwrap()
        };
        let stumps: Vec<_> = (0..4 * case.x.len()).map(&mut stump).collect();
        let model = RobustAdditive::from_steps(case.x.len(), stumps, eighths(&mut rng, 16), [0, 1])
            .unwrap();
        check(seed, &mut rng, &case, model.into());
    }
}

#[test]
fn pairwise_models_agree_with_enumeration() {
    let mut n_evaded = [0; 2];
    for seed in 0..n_enumerated_cases() / 20 {
        let mut rng = rng(seed);
        let case = Case::random(&mut rng, false);
        let y = Array1::from_shape_fn(60, |row| row % 3);
        let means = Array2::from_shape_simple_fn((3, case.x.len()), || eighths(&mut rng, 8));
        let x = Array2::from_shape_fn((60, case.x.len()), |(row, column)| {
            means[(y[row], column)] + eighths(&mut rng, 6)
        });
        let models: [AnyModel<f64, usize>; 2] = [
            RobustLinear::builder().fit_pairwise(&x, &y, 0.0).unwrap().into(),
            RobustAdditive::builder().fit_pairwise(&x, &y, 0.0).unwrap().into(),
        ];
        for (model, count) in models.into_iter().zip(&mut n_evaded) {
            *count += u64::from(check(seed, &mut rng, &case, model));
        }
    }
    // A pairwise model may miss an evasion, so these show that it does not miss them all.
    assert!(n_evaded.iter().all(|&found| found >= n_enumerated_cases() / 60), "{n_evaded:?}");
}
