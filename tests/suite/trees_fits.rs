//! Training tree ensembles, which are sums of rules. A rule adds a value to the score if all its
//! conditions hold. Most tests use data with a known structure, and measure robust error on a test
//! set.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use robust_linear::{
    Csr, Lp, Mahalanobis, RobustAdditive, RobustLinear, RobustTrees, StopReason, Threat,
};

use crate::support::{
    Rng, assert_refused, checkerboard, csr_parts, normal, overlapping, parameter_bits, rng, table,
};

type Data = (Array2<f64>, Array1<bool>);

/// Generates a training set and a test set of `rows` rows each. `row` draws a row's values, and
/// `label` computes its label.
fn train_and_test<const N: usize>(
    rows: usize,
    row: impl Fn(&mut Rng) -> [f64; N],
    label: impl Fn(&[f64; N]) -> bool,
) -> [Data; 2] {
    [0, 1].map(|seed| {
        let mut rng = rng(seed);
        let values = Vec::from_iter((0..rows).map(|_| row(&mut rng)));
        let y = values.iter().map(&label).collect();
        (Array2::from(values), y)
    })
}

fn digit(rng: &mut Rng) -> f64 {
    rng.random_range(0..10).into()
}

/// Generates training and test sets of integers from −3 to 6, labelled by two known ("planted")
/// rules. Most values in the last four columns are 0.
fn planted(rows: usize) -> [Data; 2] {
    let row = |rng: &mut Rng| -> [f64; 8] {
        std::array::from_fn(
            |column| if column < 4 || rng.random_bool(0.3) { digit(rng) - 3.0 } else { 0.0 },
        )
    };
    train_and_test(rows, row, |x| {
        (x[0] > 1.0 && x[1] < 3.0) || (x[1] > 2.0 && x[2] > 0.0 && x[4] < 1.0)
    })
}

#[test]
fn trees_learn_a_checkerboard_of_two_or_three_classes() {
    for classes in [2, 3] {
        let ((x, y), (x_test, y_test)) =
            (checkerboard(1200, 4, classes, 0), checkerboard(800, 4, classes, 1));
        let model = RobustTrees::builder().fit_pairwise(&x, &y, 0.25).unwrap();
        assert!(model.robust_error(&x_test, &y_test, 0.25).unwrap() < 0.02, "{classes}");
        assert_eq!(model.report().unwrap().stop, StopReason::Completed);

        let rows = x_test.slice(ndarray::s![..40, ..]);
        let (labels, radii) =
            (model.predict(&rows).unwrap(), model.certified_radius(&rows).unwrap());
        // A search budget of 0 turns off branch and bound, and gives lower bounds on the radii.
        let per_tree_bounds = model.with_search_budget(0).certified_radius(&rows).unwrap();
        assert!(
            per_tree_bounds.iter().zip(&radii).all(|(bound, radius)| bound <= radius)
                && per_tree_bounds != radii
        );
        let mut evaded = rows.to_owned();
        for (row, edits) in model.cheapest_evasion(&rows).unwrap().into_iter().enumerate() {
            edits.unwrap().iter().for_each(|edit| evaded[(row, edit.column)] = edit.to);
        }
        assert!(model.predict(&evaded).unwrap().iter().zip(&labels).all(|(new, old)| new != old));
    }
}

#[test]
fn the_fit_equals_the_additive_fit_if_the_data_have_no_interactions_or_the_depth_is_1() {
    let (x, y) = table((600, 3), 0, |rng, y, _| 2.0 * y + rng.random_range(-2.5..2.5));
    let (squares, colours) = checkerboard(600, 3, 2, 0);
    let colours = colours.mapv(|colour| colour as i8);
    for (x, y, depth) in [(x, y, 16), (squares, colours, 1)] {
        let model = RobustTrees::builder().max_depth(depth).fit(&x, &y, 0.1).unwrap();
        let additive = RobustAdditive::fit(&x, &y, 0.1).unwrap();
        assert_abs_diff_eq!(
            model.scores(&x).unwrap(),
            additive.scores(&x).unwrap(),
            epsilon = 1e-12
        );
        assert!(model.has_exact_certificates() && model.report() == additive.report());
    }
}

#[test]
fn a_few_short_rules_recover_planted_ones_with_the_most_important_first() {
    let [(x, y), (x_test, y_test)] = planted(2000);
    let model = RobustTrees::builder().max_rules(6).max_depth(3).fit(&x, &y, 0.4).unwrap();
    assert_eq!(model.robust_error(&x_test, &y_test, 0.4).unwrap(), 0.0);
    let rules = model.rules();
    assert!(rules.len() <= 6 && rules.iter().all(|rule| rule.conditions.len() <= 3));
    // A rule's importance is proportional to the mean absolute deviation of its output. The values
    // are integers, so an attack of 0.4 cannot change which rules hold for a row, and importance
    // can be computed on the clean rows.
    let importances = rules.iter().map(|rule| {
        let rows = x.outer_iter().filter(|row| {
            rule.conditions.iter().all(|condition| condition.holds(row[condition.column]))
        });
        let fraction = rows.count() as f64 / x.nrows() as f64;
        rule.value.abs() * fraction * (1.0 - fraction)
    });
    assert!(importances.is_sorted_by(|a, b| a >= b));

    let builder = RobustTrees::builder();
    assert_eq!(
        builder.clone().max_depth(1).max_rules(1).fit(&x, &y, 0.4).unwrap().rules().len(),
        1
    );
    assert_refused(builder.clone().max_rules(0).fit(&x, &y, 0.4), "max_rules");
    assert_refused(builder.clone().max_depth(0).fit(&x, &y, 0.4), "max_depth");
    let ellipsoid = Mahalanobis::from_precision(&Array2::<f64>::eye(8)).unwrap();
    assert_refused(builder.norm(ellipsoid).fit(&x, &y, 0.4), "other than ℓp");
}

#[test]
fn as_many_rules_as_were_planted_are_enough() {
    let [(x, y), (x_test, y_test)] = planted(2000);
    for seed in 0..3 {
        let model = RobustTrees::builder().max_rules(2).seed(seed).fit(&x, &y, 0.4).unwrap();
        assert_eq!(model.robust_error(&x_test, &y_test, 0.4).unwrap(), 0.0, "{model}");
    }
}

#[test]
fn missing_values_are_learned_alone_and_in_interactions() {
    let row = |rng: &mut Rng| {
        [0, 1, 2].map(
            |column| if column < 2 && rng.random_bool(0.3) { f64::NAN } else { digit(rng) - 5.0 },
        )
    };
    let labels: [fn(&[f64; 3]) -> bool; 3] = [
        |x| x[0].is_nan() || x[0] > 2.0,
        |x| x[0].is_nan() != (x[2] > 0.0),
        |x| x[0] < -1.0 && !x[1].is_nan(),
    ];
    let threats = [Threat::new(Lp::INFINITY), Threat::new(Lp::ONE).whole(..).range(.., -5.0, 4.0)];
    for (case, label) in labels.into_iter().enumerate() {
        let [(x, y), (x_test, y_test)] = train_and_test(800, row, label);
        for threat in threats.clone() {
            let model = RobustTrees::builder().threat(threat).fit(&x, &y, 0.4).unwrap();
            assert_eq!(model.robust_error(&x_test, &y_test, 0.4).unwrap(), 0.0, "{case}");
            let attacked = model.attack(&x_test, &y_test, 3.0).unwrap();
            assert_eq!(attacked.mapv(f64::is_nan), x_test.mapv(f64::is_nan));
            let mut conditions = model.rules().into_iter().flat_map(|rule| rule.conditions);
            assert!(conditions.all(|condition| condition.column < 2 || !condition.missing));
        }
        assert_refused(RobustAdditive::fit(&x, &y, 0.4), "not finite");
    }
}

/// The label is whether the binary columns 0 and 1 are equal. Whether columns 2 and 3 are equal
/// predicts the label with 10% error. Column 4 is the complement of column 0, so those two can form
/// a one-hot group.
///
/// Most threats let the attacker flip column 0 or 1, but neither 2 nor 3. A fit that accounts for
/// such attacks uses columns 2 and 3, and keeps its robust error near 10%. A fit that relies on
/// columns 0 and 1 is robust on no row.
#[test]
fn training_accounts_for_every_kind_of_threat_constraint() {
    let row = |rng: &mut Rng| {
        let [a, b, c] = [(); 3].map(|()| rng.random::<bool>());
        [a, b, c, c ^ a ^ b ^ rng.random_bool(0.1), !a].map(f64::from)
    };
    let [(x, y), (x_test, y_test)] = train_and_test(1500, row, |x| x[0] == x[1]);
    let l_infinity = || Threat::new(Lp::INFINITY);
    for (case, (threat, max_error)) in [
        (l_infinity().freeze([2, 3]), 0.13),
        (l_infinity().scales(vec![1.0, 1.0, 0.1, 0.1, 1.0]), 0.13),
        (l_infinity().whole(..).scales(vec![1.0, 1.0, 0.9, 0.9, 1.0]).range(.., 0.0, 1.0), 0.13),
        (l_infinity().one_hot([0, 4], 1.0).freeze(1..4), 0.13),
        // Flipping column 0 costs more than ε, and column 1 is frozen, so both are safe to use.
        (l_infinity().one_hot([0, 4], 1.5).freeze(1), 0.0),
        // Only positive rows are attacked, and only by increases, so rows with a 1 in both columns
        // 0 and 1 are safe.
        (l_infinity().only_rise(..).range(.., 0.0, 1.0).negative_budget(0.0), 0.2),
        (Threat::new(Lp::TWO).freeze([2, 3]), 0.13),
        (Threat::new(Lp::ONE).whole(..).freeze([2, 3]), 0.13),
    ]
    .into_iter()
    .enumerate()
    {
        let model = RobustTrees::builder().threat(threat).fit(&x, &y, 1.0).unwrap();
        let error = model.robust_error(&x_test, &y_test, 1.0).unwrap();
        assert!(error <= max_error, "{case}: {error}");
        assert_eq!(model.report().unwrap().robust_error, model.robust_error(&x, &y, 1.0).unwrap());
    }
}

/// The attacker may flip one binary column. Multi-column rules do not help here, because training
/// requires each rule to withstand a flip of all its columns at once.
#[test]
fn trees_are_as_robust_to_a_few_edits_as_the_additive_fit() {
    let [(x, y), (x_test, y_test)] = [0, 1]
        .map(|seed| table((600, 15), seed, |rng, y, _| f64::from(rng.random_bool(0.5 + 0.4 * y))));
    let threat = Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0);
    let model = RobustTrees::builder().threat(threat).fit(&x, &y, 1.0).unwrap();
    assert!(model.robust_error(&x_test, &y_test, 1.0).unwrap() < 0.02);
}

#[test]
fn sparse_rows_and_the_number_of_threads_do_not_change_the_model() {
    let [(x, y), _] = planted(5000);
    let fit = |seed| RobustTrees::builder().seed(seed).fit(&x, &y, 0.7).unwrap();
    let expected = fit(0);
    // Inexact certificates show that the model has multi-column rules.
    assert!(
        !expected.has_exact_certificates() && parameter_bits(&fit(1)) != parameter_bits(&expected)
    );
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(pool.install(|| parameter_bits(&fit(0))), parameter_bits(&expected));
    }

    let [(x, y), _] = planted(1000);
    let (offsets, indices, values) = csr_parts(&x);
    let sparse = RobustTrees::fit(&Csr::new(8, &offsets, &indices, &values), &y, 0.7).unwrap();
    assert_eq!(parameter_bits(&sparse), parameter_bits(&RobustTrees::fit(&x, &y, 0.7).unwrap()));
}

#[test]
fn weights_decide_between_two_labellings_of_the_same_rows() {
    let (x, y) = checkerboard(1600, 2, 2, 0);
    // Three quarters of the labels are flipped, and those rows get `weight`. The fit follows the
    // original labels unless the flipped rows outweigh the others.
    let is_relabelled = |row: usize| row % 16 < 12;
    let mostly_flipped =
        Array1::from_shape_fn(y.len(), |row| y[row] ^ usize::from(is_relabelled(row)));
    for (weight, error) in [(0.0, 0.0), (0.05, 0.0), (1.0, 1.0)] {
        let weights =
            Array1::from_shape_fn(y.len(), |row| if is_relabelled(row) { weight } else { 1.0 });
        let model =
            RobustTrees::builder().sample_weights(&weights).fit(&x, &mostly_flipped, 0.2).unwrap();
        assert_eq!(model.clean_error(&x, &y).unwrap(), error);
    }
}

#[test]
fn a_rare_class_in_two_corners_is_found() {
    let row = |rng: &mut Rng| [digit(rng), digit(rng), digit(rng)];
    let [(x, y), (x_test, y_test)] =
        train_and_test(6000, row, |x| (x[0] - x[1]).abs() == 9.0 && x[2] > 4.0);
    let model = RobustTrees::fit(&x, &y, 0.4).unwrap();
    assert_eq!(model.robust_error(&x_test, &y_test, 0.4).unwrap(), 0.0, "{model}");
    // With balanced classes, about a hundred negative rows weigh as much as one positive row.
    // Removing a few false positives then gains too little to justify another rule.
    let balanced = RobustTrees::builder().balanced(true).fit(&x, &y, 0.4).unwrap();
    let errors = balanced.evaluate(&x_test, &y_test, 0.4).unwrap();
    assert!(errors.positive().robust_error() == 0.0 && errors.negative().robust_error() < 0.03);
}

#[test]
fn an_adjusted_threshold_meets_its_false_positive_rate() {
    let ((x, y), (x_new, y_new)) = (overlapping(800, 3, 0), overlapping(1000, 3, 1));
    let model = RobustTrees::builder().max_rules(15).fit(&x, &y, 0.1).unwrap();
    let strict = model.with_false_positive_rate(&x_new, &y_new, 0.05).unwrap();
    let rate = strict.evaluate(&x_new, &y_new, 0.0).unwrap().negative().clean_error();
    assert!((0.01..=0.05).contains(&rate) && strict.rules() == model.rules(), "{rate}");
}

/// The label is the exclusive or of two bits, each of which is copied into five columns. An ℓ∞
/// attack of 0.6 can bring every column to the midpoint, but an ℓ2 attack of 0.6 can bring only one
/// there, so rules that use several copies are robust.
#[test]
fn under_l2_a_smaller_training_radius_finds_an_interaction() {
    let row = |rng: &mut Rng| -> [f64; 10] {
        let halves: [bool; 2] = rng.random();
        std::array::from_fn(|column| f64::from(halves[column / 5]))
    };
    let [(x, y), (x_test, y_test)] = train_and_test(800, row, |x| x[0] != x[5]);
    let model = RobustTrees::builder().norm(Lp::TWO).fit(&x, &y, 0.6).unwrap();
    assert_eq!(model.robust_error(&x_test, &y_test, 0.6).unwrap(), 0.0);
    assert_eq!(model.report().unwrap().robust_error, 0.0);
}

/// Every column carries a weak signal, so the best model is linear, and a few large steps would be
/// cheap to cross. The report's error must still be an upper bound.
#[test]
fn under_l2_steps_come_close_to_the_linear_model_on_gaussian_classes() {
    let [(x, y), (x_test, y_test)] =
        [0, 1].map(|seed| table((800, 12), seed, |rng, y, _| 0.6 * y + normal(rng)));
    let linear_error =
        RobustLinear::fit(&x, &y, 1.0).unwrap().robust_error(&x_test, &y_test, 1.0).unwrap();
    let additive = RobustAdditive::builder().norm(Lp::TWO).fit(&x, &y, 1.0).unwrap();
    let trees = RobustTrees::builder().norm(Lp::TWO).fit(&x, &y, 1.0).unwrap();
    for error in
        [additive.robust_error(&x_test, &y_test, 1.0), trees.robust_error(&x_test, &y_test, 1.0)]
    {
        assert!(error.unwrap() < linear_error + 0.03);
    }
    assert_eq!(
        additive.report().unwrap().robust_error,
        additive.robust_error(&x, &y, 1.0).unwrap()
    );
}

/// The report is computed on binned rows. It must agree with the model's own evaluation, also on
/// integer values that equal a threshold, and when negative rows are attacked only after training.
#[test]
fn the_report_of_a_large_ensemble_matches_its_evaluation() {
    let row =
        |rng: &mut Rng| -> [f64; 5] { std::array::from_fn(|_| rng.random_range(-99..100).into()) };
    let [(x, y), _] = train_and_test(6000, row, |x| x[0] * x[1] + x[2] * x[3] > 20.0 * x[4]);
    for builder in [RobustTrees::builder(), RobustTrees::builder().false_positive_rate(0.02)] {
        let model = builder.fit(&x, &y, 2.0).unwrap();
        let (report, errors) =
            (model.report().unwrap(), model.evaluate(&x, &y, 2.0).unwrap().overall());
        assert_abs_diff_eq!(report.clean_error, errors.clean_error(), epsilon = 1e-12);
        let slack = report.robust_error - errors.robust_error();
        assert!((-1e-12..0.03).contains(&slack), "{slack}");
    }
}

/// One row in a hundred has a flag that decides its label. The other rows follow a noisy signal,
/// over which many rules spread.
#[test]
fn a_limit_on_the_rules_keeps_a_rare_decisive_flag() {
    let row =
        |rng: &mut Rng| [normal(rng), normal(rng), f64::from(rng.random_bool(0.01)), normal(rng)];
    let [(x, y), (x_test, y_test)] =
        train_and_test(5000, row, |x| x[2] > 0.0 || x[0] * x[1] + 0.2 * x[3] > 0.8);
    for seed in 0..3 {
        let model = RobustTrees::builder().max_rules(20).seed(seed).fit(&x, &y, 0.02).unwrap();
        let predictions = model.predict(&x_test).unwrap();
        let flagged = Vec::from_iter((0..y_test.len()).filter(|&row| x_test[(row, 2)] > 0.0));
        let n_caught = flagged.iter().filter(|&&row| predictions[row]).count();
        assert!(
            flagged.len() > 30 && 10 * n_caught >= 9 * flagged.len(),
            "{n_caught} of {}: {model}",
            flagged.len()
        );
    }
}

/// Rows within ε of either axis cannot be robust together with their neighbours across it. Four
/// rules, one for each quadrant, fail on just those rows: `1 − 0.88²`, or 23% of them.
#[test]
fn a_checkerboard_is_learned_although_every_single_condition_does_harm() {
    let row = |rng: &mut Rng| -> [f64; 4] { rng.random() };
    let [(x, y), (x_test, y_test)] = train_and_test(4000, row, |x| (x[0] > 0.5) != (x[1] > 0.5));
    let model = RobustTrees::fit(&x, &y, 0.06).unwrap();
    assert!(model.robust_error(&x_test, &y_test, 0.06).unwrap() < 0.25);
}

#[test]
fn each_pair_reports_its_errors_with_the_users_weights() {
    let (x, y) = checkerboard(900, 3, 3, 0);
    let model = RobustTrees::builder().max_rules(1).fit_pairwise(&x, &y, 0.25).unwrap();
    for pair in model.pairs() {
        let rows = Vec::from_iter((0..y.len()).filter(|&row| pair.classes().contains(&y[row])));
        let (x, y) = (x.select(Axis(0), &rows), y.select(Axis(0), &rows));
        let error = pair.robust_error(&x, &y, 0.25).unwrap();
        assert!(error > 0.0);
        assert_abs_diff_eq!(pair.report().unwrap().robust_error, error, epsilon = 1e-12);
    }
}
