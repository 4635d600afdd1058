//! Certificates and attacks of multiclass linear and one-vs-one models, checked against brute force
//! and against the equivalent two-class models.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, ArrayView1, Axis, array, stack};
use rand::RngExt;
use robust_linear::{
    AnyModel, Csr, Lp, Norm, RobustAdditive, RobustLinear, RobustMulticlass, Threat,
};

use crate::support::threats::{ThreatSpec, ball_boundary_points, planar_threat};
use crate::support::{Rng, csr_parts, lp, normal, normals, overlapping, parameter_bits, ring, rng};

fn random_multiclass_model(
    rng: &mut Rng,
    classes: usize,
    columns: usize,
) -> RobustMulticlass<f64, usize> {
    let weights = Array2::from_shape_simple_fn((classes, columns), || normal(rng));
    RobustMulticlass::from_weights(&weights, &normals(rng, classes), 0..classes).unwrap()
}

#[test]
fn the_radius_nearest_class_and_attack_match_brute_force_in_the_plane() {
    for seed in 0..300 {
        let mut rng = rng(seed);
        let x = normals(&mut rng, 2);
        // An exponent of 0 selects the Mahalanobis norm.
        let (norm, spec) =
            planar_threat(&mut rng, &x, [0.0, 1.0, 1.5, 2.0, f64::INFINITY][seed as usize % 5]);
        let multiclass =
            random_multiclass_model(&mut rng, 6, 2).with_threat(spec.threat.clone()).unwrap();
        let row = array![[x[0], x[1]]];
        // Returns the minimum margin of `class` (its score minus another class's score) over
        // `points`, and the other class that attains it.
        let min_margin = |points: &Array2<f64>, class: usize| {
            let scores = points.dot(&multiclass.weights().t()) + multiclass.intercepts();
            let margins = scores.indexed_iter().filter(|&((_, other), _)| other != class);
            let margins =
                margins.map(|((point, other), score)| (scores[(point, class)] - score, other));
            margins.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
        };

        let (class, radius) =
            (multiclass.predict(&row).unwrap()[0], multiclass.certified_radius(&row).unwrap()[0]);
        // An infinite radius is tested at 50.
        assert!(
            min_margin(&ball_boundary_points(&*norm, &x, &spec, radius.min(50.0)), class).0 > 0.0,
            "case {seed}"
        );
        let just_beyond_radius = radius
            .is_finite()
            .then(|| min_margin(&ball_boundary_points(&*norm, &x, &spec, 1.002 * radius), class));
        assert!(just_beyond_radius.is_none_or(|(margin, _)| margin < 0.0), "case {seed}");
        assert_eq!(
            multiclass.nearest_rival(&row).unwrap()[0],
            just_beyond_radius.map(|(_, other)| other),
            "case {seed}"
        );

        let (label, eps) = (rng.random_range(0..6), rng.random_range(0.0..2.0));
        let point = multiclass.attack(&row, &[label], eps).unwrap();
        let changes = [0, 1].map(|column| (point[(0, column)] - x[column]) / spec.scales[column]);
        assert!(norm.norm(&changes) <= eps);
        assert!(
            point
                .iter()
                .zip(&spec.bounds)
                .all(|(value, (low, high))| (low..=high).contains(&value))
        );
        let brute_force = min_margin(&ball_boundary_points(&*norm, &x, &spec, eps), label).0;
        assert!(min_margin(&point, label).0 <= brute_force + 1e-9, "case {seed}");
    }
}

/// The model caches the distances between classes, so a second call takes another code path.
#[test]
fn radii_are_the_same_for_dense_rows_sparse_rows_and_repeated_calls() {
    let mut rng = rng(0);
    let multiclass = random_multiclass_model(&mut rng, 40, 9);
    let x = Array2::from_shape_simple_fn((300, 9), || normal(&mut rng).max(0.0));
    let first_radii = multiclass.certified_radius(&x).unwrap();
    assert_eq!(multiclass.certified_radius(&x).unwrap(), first_radii);

    let scores = x.dot(&multiclass.weights().t()) + multiclass.intercepts();
    assert_relative_eq!(multiclass.scores(&x).unwrap(), scores, epsilon = 1e-12);
    let by_formula = |(scores, &class): (ArrayView1<'_, f64>, &usize)| {
        let weight_distance = |other: usize| {
            (&multiclass.weights().row(class) - &multiclass.weights().row(other))
                .pow2()
                .sum()
                .sqrt()
        };
        let other_classes = (0..40).filter(|&other| other != class);
        other_classes
            .map(|other| (scores[class] - scores[other]) / weight_distance(other))
            .fold(f64::INFINITY, f64::min)
    };
    let expected: Array1<f64> =
        scores.outer_iter().zip(&multiclass.predict(&x).unwrap()).map(by_formula).collect();
    let (offsets, indices, values) = csr_parts(&x);
    for radii in [
        first_radii,
        multiclass.certified_radius(&Csr::new(9, &offsets, &indices, &values)).unwrap(),
    ] {
        assert_relative_eq!(radii, expected, max_relative = 1e-10);
    }
}

#[test]
fn ties_go_to_the_last_class_and_constant_models_have_infinite_radii() {
    let multiclass =
        RobustMulticlass::from_weights(&array![[1.0], [1.0], [-1.0]], &[0.0; 3], ["c", "a", "b"])
            .unwrap();
    let x = array![[2.0], [0.0], [-2.0]];
    assert_eq!(multiclass.predict(&x).unwrap(), array!["a", "b", "b"]);
    assert_relative_eq!(
        multiclass.certified_radius(&x).unwrap(),
        array![0.0, 0.0, 2.0],
        epsilon = 1e-12
    );

    let constant =
        RobustMulticlass::from_weights(&Array2::ones((3, 1)), &[0.0, 1e-300, 0.0], 0..3).unwrap();
    assert!(constant.is_constant());
    assert_eq!(constant.certified_radius(&x).unwrap(), Array1::from_elem(3, f64::INFINITY));
    assert_eq!(constant.nearest_rival(&x).unwrap(), Array1::from_elem(3, None));
}

#[test]
fn a_multiclass_model_of_two_classes_has_the_linear_models_certificates() {
    for seed in 0..200 {
        let mut rng = rng(seed);
        let (w, x, intercept) =
            (Array1::from(normals(&mut rng, 4)), normals(&mut rng, 4), normal(&mut rng));
        let threat = Threat::new(lp([1.0, 1.5, 2.0, f64::INFINITY][seed as usize % 4]));
        let no_rounding = |limit| limit;
        let threat = ThreatSpec::random(&mut rng, threat, &x, no_rounding).threat;
        let linear = RobustLinear::from_weights(&w, intercept, [7, 3]).unwrap();
        let multiclass = RobustMulticlass::from_weights(
            &stack![Axis(0), Array1::zeros(4), w],
            &[0.0, intercept],
            [7, 3],
        )
        .unwrap();
        let [linear, multiclass] = [AnyModel::from(linear), multiclass.into()]
            .map(|model| model.with_threat(threat.clone()).unwrap());
        let row = Array1::from(x).insert_axis(Axis(0));
        assert_eq!(multiclass.predict(&row), linear.predict(&row));
        assert_relative_eq!(
            multiclass.certified_radius(&row).unwrap(),
            linear.certified_radius(&row).unwrap(),
            max_relative = 1e-10
        );
        for label in [array![3], array![7]] {
            assert_eq!(multiclass.attack(&row, &label, 0.4), linear.attack(&row, &label, 0.4));
        }
    }
}

#[test]
fn a_pairwise_model_of_two_classes_is_the_two_class_model() {
    let (x, y) = overlapping(500, 4, 0);
    // Rows of the negative class are attacked with half of ε.
    let threat = Threat::new(Lp::INFINITY).only_rise(1).negative_budget(0.5);
    let (linear, additive) =
        (RobustLinear::builder().threat(threat.clone()), RobustAdditive::builder().threat(threat));
    let models: [[AnyModel<f64, i8>; 2]; 2] = [
        [linear.fit(&x, &y, 0.2).unwrap().into(), linear.fit_pairwise(&x, &y, 0.2).unwrap().into()],
        [
            additive.fit(&x, &y, 0.2).unwrap().into(),
            additive.fit_pairwise(&x, &y, 0.2).unwrap().into(),
        ],
    ];
    for [two_class, pairwise] in models {
        assert_eq!(parameter_bits(&pairwise), parameter_bits(&two_class));
        assert_eq!(pairwise.certified_radius(&x), two_class.certified_radius(&x));
        assert_eq!(pairwise.evaluate(&x, &y, 0.2), two_class.evaluate(&x, &y, 0.2));
        assert_eq!(pairwise.attack(&x, &y, 0.2), two_class.attack(&x, &y, 0.2));
    }
}

/// Counts the pairwise comparisons that each class wins. The result has shape `(points, classes)`.
fn wins(pairs: &[AnyModel<f64, usize>], points: &Array2<f64>, classes: usize) -> Array2<usize> {
    let mut wins = Array2::zeros((points.nrows(), classes));
    for pair in pairs {
        pair.predict(points)
            .unwrap()
            .indexed_iter()
            .for_each(|(row, &winner)| wins[(row, winner)] += 1);
    }
    wins
}

#[test]
fn one_vs_one_results_match_a_count_of_pairwise_wins() {
    const CLASSES: usize = 5;
    let (x, y) = ring(200, CLASSES, 1.0, 0);
    let linear = RobustLinear::builder().norm(Lp::INFINITY).fit_pairwise(&x, &y, 0.1).unwrap();
    let additive = RobustAdditive::builder().fit_pairwise(&x, &y, 0.1).unwrap();
    let models: [(Vec<_>, AnyModel<f64, usize>); 2] = [
        (linear.pairs().iter().cloned().map(AnyModel::from).collect(), linear.into()),
        (additive.pairs().iter().cloned().map(AnyModel::from).collect(), additive.into()),
    ];
    let mut rng = rng(1);
    let x = Array2::from_shape_simple_fn((150, 2), || normal(&mut rng));
    for (pairs, model) in models {
        let (predicted, radii) = (model.predict(&x).unwrap(), model.certified_radius(&x).unwrap());
        let wins_by_row = wins(&pairs, &x, CLASSES);
        // Some row must have no class that wins all its comparisons.
        assert!(wins_by_row.outer_iter().any(|row| row.iter().all(|&n_wins| n_wins < CLASSES - 1)));
        for (row, row_wins) in wins_by_row.outer_iter().enumerate() {
            let class = (0..CLASSES).max_by_key(|&class| row_wins[class]).unwrap();
            assert_eq!(predicted[row], class);
            assert_eq!(radii[row] > 0.0, row_wins[class] == CLASSES - 1);
            // The class keeps all its wins on a 21 × 21 grid that fills the ℓ∞ ball just inside the
            // certified radius, and loses a comparison under an attack just outside the radius.
            let offset = |step: usize| 0.999 * radii[row] * (step as f64 / 10.0 - 1.0);
            let grid = Array2::from_shape_fn((441, 2), |(point, column)| {
                x[(row, column)] + offset([point / 21, point % 21][column])
            });
            assert!(
                wins(&pairs, &grid, CLASSES)
                    .column(class)
                    .iter()
                    .all(|&n_wins| n_wins == row_wins[class])
            );
            let attacked = model
                .attack(&x.select(Axis(0), &[row]), &array![class], 1.001 * radii[row])
                .unwrap();
            assert!(wins(&pairs, &attacked, CLASSES)[(0, class)] < CLASSES - 1);
        }

        let true_labels =
            Array1::from_shape_fn(
                150,
                |row| if row % 4 == 0 { row % CLASSES } else { predicted[row] },
            );
        let errors = model.evaluate(&x, &true_labels, 0.2).unwrap().overall();
        assert_eq!(
            errors.robust_error(),
            model.robust_curve(&x, &true_labels).unwrap().at(0.2).unwrap()
        );
        assert_eq!(errors.clean_error(), model.clean_error(&x, &true_labels).unwrap());
    }
}
