//! Hard optimisation problems whose labels come from a known ("planted") hyperplane. The default
//! fit must reach about the same robust training error as that hyperplane.

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand_distr::{Exp1, Zipf};
use robust_linear::baselines::ConvexTraining;
use robust_linear::{Csr, Features, Float, Lp, Mahalanobis, RobustAdditive, RobustLinear, Threat};

use crate::support::awkward::AwkwardTable;
use crate::support::{Method, NON_BASELINE_METHODS, lp, normal, normals, rng, table};

/// Asserts that the default fit's robust training error is at most 0.01 above that of the given
/// hyperplane.
#[track_caller]
fn assert_matches_planted<F: Float>(
    x: &impl Features<F>,
    y: &Array1<bool>,
    (weights, intercept): (&[F], F),
    threat: impl Into<Threat>,
    eps: F,
) {
    let planted = RobustLinear::from_weights(weights, intercept, [false, true]).unwrap();
    let planted = planted.with_threat(threat).unwrap();
    let planted_error = planted.robust_error(x, y, eps).unwrap();
    let model = RobustLinear::builder().threat(planted.threat().clone()).fit(x, y, eps).unwrap();
    let report = model.report().unwrap();
    assert!(
        report.robust_error <= planted_error + 0.01,
        "{planted_error} against {report:?} under {:?}",
        model.threat()
    );
}

/// Generates rows that hold an interval's start, its end, and three columns of noise. Starts are
/// uniform in `earliest..earliest + span`. The label is whether `end − start` exceeds 0.7.
fn intervals(rows: usize, earliest: f64, span: f64) -> (Array2<f64>, Array1<bool>) {
    let mut rng = rng(0);
    let mut x = Array2::from_shape_simple_fn((rows, 5), || normal(&mut rng));
    for mut row in x.outer_iter_mut() {
        row[0] = earliest + rng.random_range(0.0..span);
        row[1] = row[0] + rng.sample::<f64, _>(Exp1);
    }
    let y = x.outer_iter().map(|row| row[1] - row[0] > 0.7).collect();
    (x, y)
}

#[test]
fn a_small_difference_of_large_columns_is_found() {
    let length_hyperplane = (&[-1.0, 1.0, 0.0, 0.0, 0.0][..], -0.7);
    for (earliest, span) in [(0.0, 1e4), (1.7e9, 3e7), (0.0, 1e10)] {
        let (x, y) = intervals(20_000, earliest, span);
        for norm in [Lp::ONE, Lp::TWO, lp(3.0), Lp::INFINITY] {
            assert_matches_planted(&x, &y, length_hyperplane, norm, 0.01);
            assert_matches_planted(&x, &y, length_hyperplane, norm, 0.0);
        }
    }
    let (x, y) = intervals(20_000, 0.0, 1e4);
    assert_matches_planted(
        &x,
        &y,
        length_hyperplane,
        Threat::new(Lp::TWO).freeze(0).only_rise(1),
        0.1,
    );
    assert_matches_planted(
        &x,
        &y,
        length_hyperplane,
        Threat::new(Lp::INFINITY).range(..2, 0.0, 2e4),
        0.01,
    );
    let centred = &x - x.mean_axis(ndarray::Axis(0)).unwrap();
    let covariance = centred.t().dot(&centred) / 20_000.0;
    assert_matches_planted(
        &x,
        &y,
        length_hyperplane,
        Mahalanobis::from_covariance(&covariance).unwrap(),
        0.02,
    );
    assert_matches_planted(
        &x.mapv(|value| value as f32),
        &y,
        (&[-1.0, 1.0, 0.0, 0.0, 0.0], -0.7),
        Lp::TWO,
        0.01,
    );
}

#[test]
fn the_multiclass_fit_finds_a_small_difference_of_large_columns() {
    for (earliest, span) in [(0.0, 1e4), (1.7e9, 1e6)] {
        let (x, _) = intervals(10_000, earliest, span);
        let y = x.map_axis(ndarray::Axis(1), |row| (2.0 * (row[1] - row[0])).min(2.0) as usize);
        for norm in [Lp::TWO, Lp::INFINITY] {
            let multiclass = Method::Multiclass(norm).fit(&x, &y, 0.001).unwrap();
            assert!(multiclass.report().unwrap().robust_error < 0.015, "{:?}", multiclass.report());
        }
    }
}

/// Near 10⁶, `f32` values are 1/16 apart, so the threshold of 0.7 is about 11 such units.
#[test]
fn a_small_difference_is_found_down_to_a_few_units_in_the_last_place() {
    let (x, y) = intervals(5000, 0.0, 1e6);
    assert_matches_planted(
        &x.mapv(|value| value as f32),
        &y,
        (&[-1.0, 1.0, 0.0, 0.0, 0.0], -0.7),
        Lp::TWO,
        0.01,
    );
}

/// A placeholder is a fixed value, such as −1, that stands for a missing one.
#[test]
fn placeholders_do_not_hide_a_small_difference() {
    for (fraction, placeholder) in [(0.001, -1.0), (0.01, -1.0), (0.01, 99_999.0), (0.05, 0.0)] {
        let (mut x, y) = intervals(10_000, 0.0, 1e4);
        let mut rng = rng(1);
        for mut row in x.outer_iter_mut() {
            if rng.random_bool(fraction) {
                row[rng.random_range(0..2)] = placeholder;
            }
        }
        for norm in [Lp::ONE, Lp::TWO, Lp::INFINITY] {
            assert_matches_planted(&x, &y, (&[-1.0, 1.0, 0.0, 0.0, 0.0], -0.7), norm, 0.01);
        }
    }
}

/// A flag is a binary column. This one is 1 in a thousandth of the rows, all of them positive.
#[test]
fn a_rare_flag_is_kept_where_no_other_column_beats_a_constant_model() {
    let mut rng = rng(0);
    let is_flagged = |row: usize| row % 1000 == 500;
    let x = Array2::from_shape_fn((20_000, 4), |(row, column)| {
        if column == 3 { f64::from(is_flagged(row)) } else { normal(&mut rng) }
    });
    let y =
        Array1::from_shape_fn(x.nrows(), |row| i8::from(is_flagged(row) || rng.random_bool(0.02)));
    for method in [Method::Linear(Lp::TWO), Method::Additive] {
        let predicted = method.fit(&x, &y, 0.05).unwrap().predict(&x).unwrap();
        assert!((0..x.nrows()).all(|row| !is_flagged(row) || predicted[row] == 1), "{method:?}");
    }
}

#[test]
fn ill_conditioned_gaussians_reach_the_bayes_rule() {
    let columns = 30;
    let mut rng = rng(0);
    // A Householder reflection mixes the columns, and is its own inverse.
    let axis = Array1::from(normals(&mut rng, columns));
    let reflection = Array2::from_shape_fn((columns, columns), |(i, j)| {
        f64::from(i == j) - 2.0 * axis[i] * axis[j] / axis.dot(&axis)
    });
    let std_devs = Array1::logspace(10.0, 0.0, -3.0, columns);
    let y = Array1::from_shape_fn(20_000, |row| row % 2 == 0);
    let whitened = Array2::from_shape_fn((y.len(), columns), |(row, _)| {
        normal(&mut rng) + if y[row] { 0.39 } else { -0.39 }
    });
    let x = (whitened * &std_devs).dot(&reflection);
    let bayes = reflection.dot(&std_devs.recip()).to_vec();
    for norm in [Lp::ONE, Lp::TWO, Lp::INFINITY] {
        assert_matches_planted(&x, &y, (&bayes, 0.0), norm, 0.0);
    }
}

/// Asserts that the linear and additive fits learn a one-hot categorical column with `n_levels`
/// levels (distinct values).
///
/// `levels` holds each row's level. Each level gets a random sign, which gives the label, and
/// labels are then flipped with probability `flip_probability`.
#[track_caller]
fn assert_levels_are_learnt(
    levels: &[usize],
    n_levels: usize,
    flip_probability: f64,
    norm: Lp,
    eps: f64,
) {
    let mut rng = rng(1);
    let signs: Vec<f64> = normals(&mut rng, n_levels).into_iter().map(f64::signum).collect();
    let y = levels
        .iter()
        .map(|&level| (signs[level] > 0.0) != rng.random_bool(flip_probability))
        .collect();
    let offsets: Vec<usize> = (0..=levels.len()).collect();
    let ones = vec![1.0; levels.len()];
    let x = Csr::new(n_levels, &offsets, levels, &ones);
    assert_matches_planted(&x, &y, (&signs, 0.0), norm, eps);

    // The additive fit's regularisation is meant to drop levels with only one or two rows, so
    // errors on those levels are not counted.
    let mut rows_per_level = vec![0; n_levels];
    levels.iter().for_each(|&level| rows_per_level[level] += 1);
    let predicted =
        RobustAdditive::builder().norm(norm).fit(&x, &y, eps).unwrap().predict(&x).unwrap();
    let is_misclassified = |&(&level, &label): &(&usize, &bool)| {
        rows_per_level[level] > 2 && label != (signs[level] > 0.0)
    };
    let misclassified = levels.iter().zip(&predicted).filter(is_misclassified).count();
    assert!(misclassified <= levels.len() / 200, "{misclassified} rows lost");
}

#[test]
fn levels_too_rare_to_appear_in_a_subsample_are_learnt() {
    let zipf = Zipf::new(1e15, 1.2).unwrap();
    let mut rng = rng(0);
    for (rows, n_levels, norm, eps) in [
        (50_000, 1000, Lp::ONE, 0.1),
        (50_000, 1000, Lp::INFINITY, 1e-4),
        (20_000, 3000, Lp::TWO, 0.005),
    ] {
        let mut levels: Vec<usize> =
            (0..rows).map(|_| rng.sample::<f64, _>(zipf) as usize % n_levels).collect();
        assert_levels_are_learnt(&levels, n_levels, 0.02, norm, eps);
        levels.sort_unstable();
        assert_levels_are_learnt(&levels, n_levels, 0.02, norm, eps);
    }
}

/// The fit starts on a subsample of the rows. A sampler with a fixed stride, or a golden-ratio
/// stride for the Fibonacci periods, would see only some of the levels.
#[test]
fn subsampling_does_not_alias_with_periodic_rows() {
    for period in [377, 987, 1024, 1597] {
        let levels: Vec<usize> = (0..100_000).map(|row| row % period).collect();
        assert_levels_are_learnt(&levels, period, 0.0, Lp::TWO, 0.005);
    }
}

#[test]
fn a_rare_decisive_flag_is_kept() {
    // By default each method is run on only one of the tables. With the environment variable
    // `PLANTED_TABLES` set, each method is run on all of them.
    let is_exhaustive = std::env::var_os("PLANTED_TABLES").is_some();
    let tables = [(0.0, 0.0, 1.0), (0.5, 0.0, 1.0), (0.0, 0.05, 1.0), (0.3, 0.0, 1e4)];
    let mut tried = Vec::new();
    for (table_index, (score_noise, flip_probability, column_scale)) in
        tables.into_iter().enumerate()
    {
        let mut rng = rng(0);
        let is_flagged = |row: usize| row % 1000 == 500;
        let x = Array2::from_shape_fn((100_000, 6), |(row, column)| match column {
            5 => f64::from(is_flagged(row)),
            _ => column_scale * normal(&mut rng),
        });
        let y = Array1::from_shape_fn(x.nrows(), |row| {
            let score = (x[(row, 0)] - x[(row, 1)]) / column_scale + score_noise * normal(&mut rng);
            i8::from(is_flagged(row) || (score > 0.5) != rng.random_bool(flip_probability))
        });
        // Two kinds of method are exempt. Piecewise-linear fits take stochastic steps, which seldom
        // sample such rare rows. Tree ensembles with a cap on their rules keep only the rules that
        // matter most on average.
        let methods = NON_BASELINE_METHODS.into_iter().filter(|method| {
            !matches!(method, Method::Piecewise(_) | Method::Trees { is_capped: true })
        });
        // Table `t` is fitted by methods `2t`, `2t + 1` and, if it exists, `8 + t`.
        let should_run =
            |index: usize| is_exhaustive || index / 2 == table_index || index == 8 + table_index;
        for (_, method) in methods.enumerate().filter(|&(index, _)| should_run(index)) {
            tried.push(method);
            let model = method.fit(&x, &y, 1e-5).unwrap();
            let predicted = model.predict(&x).unwrap();
            let misclassified =
                (0..x.nrows()).filter(|&row| is_flagged(row) && predicted[row] == 0).count();
            // Regularisation makes a fit misclassify the flagged rows with the lowest scores.
            let allowed = match method {
                Method::Multiclass(_) => 20,
                Method::Additive | Method::PairwiseAdditive => 6,
                _ => 3,
            };
            assert!(
                misclassified <= allowed,
                "{misclassified} of 100 lost by {method:?}, noise {score_noise}, label flips {flip_probability}"
            );
        }
    }
    // Every method ran, except the two piecewise-linear ones and the capped tree ensemble.
    let n_tried = NON_BASELINE_METHODS.iter().filter(|method| tried.contains(method)).count();
    assert_eq!(n_tried, NON_BASELINE_METHODS.len() - 3);
}

/// Returns the robust training errors of the default fit, the planted hyperplane and hinge-loss
/// training, in that order.
fn training_errors(table: &AwkwardTable, x: &impl Features<f64>) -> [f64; 3] {
    let AwkwardTable { y, weights, intercept, eps, .. } = table;
    let norm = lp(table.p);
    let planted = RobustLinear::from_weights(weights, *intercept, [false, true]).unwrap();
    let planted = planted.with_threat(norm).unwrap();
    let fit = RobustLinear::builder().norm(norm).fit(x, y, *eps).unwrap();
    let convex = ConvexTraining::hinge().norm(norm).fit(x, y, *eps).unwrap();
    [fit, planted, convex].map(|model| model.robust_error(x, y, *eps).unwrap())
}

/// The environment variable `PLANTED_TABLES` sets the number of tables, and also raises their
/// maximum number of rows.
#[test]
fn awkward_tables_match_their_planted_models_and_convex_training() {
    let (count, max_rows) = std::env::var("PLANTED_TABLES")
        .map_or((24, 4000), |count| (count.parse().unwrap(), 60_000));
    let check = |(seed, table): (u64, AwkwardTable)| {
        let (offsets, indices, values) = table.to_csr();
        let [fit, planted, convex] = match table.is_dense {
            true => training_errors(&table, &table.to_dense()),
            false => {
                training_errors(&table, &Csr::new(table.weights.len(), &offsets, &indices, &values))
            }
        };
        let standard_error = |error: f64| (error * (1.0 - error) / table.y.len() as f64).sqrt();
        let is_good = fit <= planted + 0.01 + 2.0 * standard_error(planted)
            && fit <= convex + 0.01 + standard_error(convex);
        (!is_good).then(|| {
            format!(
                "seed {seed}: {fit:.4}, planted {planted:.4}, convex {convex:.4}; {}",
                table.description
            )
        })
    };
    // Skip tables with at most four rows for each column, where the minimum training error mostly
    // reflects overfitting.
    let tables = (0..).map(|seed| (seed, AwkwardTable::new(seed, max_rows)));
    let tall_tables = tables.filter(|(_, table)| table.y.len() > 4 * table.weights.len());
    let outcomes: Vec<Option<String>> = tall_tables.take(count).map(check).collect();
    assert_eq!(outcomes.len(), count);
    let failures = Vec::from_iter(outcomes.into_iter().flatten());
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn knowing_a_range_never_makes_a_fit_worse() {
    let in_range = Threat::new(Lp::INFINITY).range(.., 0.0, 1.0);
    for seed in 0..12 {
        let (x, y) = table((400, 12), seed, |rng, y, column| {
            (0.3 * y / (1.0 + column as f64).sqrt() + 0.3 + 0.4 * normal(rng)).clamp(0.0, 1.0)
        });
        let error = |threat: Threat| {
            let model = RobustLinear::builder().threat(threat).fit(&x, &y, 0.15).unwrap();
            model.with_threat(in_range.clone()).unwrap().robust_error(&x, &y, 0.15).unwrap()
        };
        assert!(error(in_range.clone()) <= error(Lp::INFINITY.into()), "seed {seed}");
    }
}
