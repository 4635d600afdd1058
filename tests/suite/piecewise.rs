//! Certificates and attacks of piecewise-linear models, checked against exact geometry in the plane
//! and against brute force. Each class owns several linear scores, called pieces, and the owner of
//! the highest piece is predicted.
//!
//! A nearest-prototype classifier is such a model, with one piece for each prototype (a labelled
//! point). An evasion is a perturbation that changes the prediction.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, ArrayView1, Axis, array};
use rand::RngExt;
use robust_linear::{Calibrated, Csr, Edit, Float, Lp, Norm, RobustPiecewise, Threat};

use crate::support::exact::{Exact, exact};
use crate::support::threats::{ball_boundary_points, planar_threat};
use crate::support::{Rng, assert_refused, csr_parts, lp, normal, normals, rng};

type Model<F = f64> = RobustPiecewise<F, usize>;

/// Returns a nearest-prototype model with `pieces` random prototypes, assigned to the classes in
/// turn.
fn random_model(rng: &mut Rng, classes: usize, pieces: usize, columns: usize) -> Model {
    let prototypes = Array2::from_shape_simple_fn((pieces, columns), || normal(rng));
    let owners = Array1::from_shape_fn(pieces, |piece| piece % classes);
    Model::from_prototypes(&prototypes, &owners).unwrap()
}

/// Returns the margin of `class` at each point: its highest score minus the highest score of any
/// other class.
fn margins(model: &Model, points: &Array2<f64>, class: usize) -> Array1<f64> {
    let (scores, owners) = (points.dot(&model.weights().t()) + model.intercepts(), model.owners());
    scores.map_axis(Axis(1), |scores| {
        let best = |is_own: bool| {
            let chosen =
                scores.iter().zip(&owners).filter(|(_, owner)| (**owner == class) == is_own);
            chosen.fold(f64::NEG_INFINITY, |best, (&score, _)| score.max(best))
        };
        best(true) - best(false)
    })
}

/// Returns `row` with the `edits` applied, as a table of one row.
fn apply_edits(row: ArrayView1<'_, f64>, edits: &[Edit<f64>]) -> Array2<f64> {
    let mut row = row.to_owned();
    edits.iter().for_each(|edit| row[edit.column] = edit.to);
    row.insert_axis(Axis(0))
}

/// Returns the exact squared ℓp distance from `x` to the nearest point where a piece of another
/// class scores at least as high as every piece of `class`, or `None` if there is no such point.
/// The model must have two columns, and `p` must be 1, 2 or ∞.
///
/// The region where one competing piece beats every piece of `class` is a convex polygon. Its
/// nearest point is either a vertex or the projection of `x` on to a side. Both kinds of candidate
/// are listed, and those outside the polygon are discarded.
fn exact_squared_radius<F: Float>(
    model: &Model<F>,
    x: [f64; 2],
    class: usize,
    p: f64,
) -> Option<Exact> {
    let (zero, owners) = (exact(0.0), model.owners());
    let number = |value: F| exact(value.to_f64().unwrap());
    let dot = |a: &[Exact; 2], b: &[Exact; 2]| a[0].clone() * &b[0] + &(a[1].clone() * &b[1]);
    let sign = |value: &Exact| exact(f64::from(value.compare(&zero) as i8));
    let mut squared_distances = Vec::new();
    for competing_piece in (0..owners.len()).filter(|&piece| owners[piece] != class) {
        // Each piece of `class` gives one side of the polygon: the half-plane of perturbations `δ`
        // with `w·δ ≥ gap`.
        let side = |own_piece: usize| {
            let weight = |piece: usize, column: usize| number(model.weights()[(piece, column)]);
            let w =
                [0, 1].map(|column| weight(competing_piece, column) - &weight(own_piece, column));
            let intercept_gap = number(model.intercepts()[own_piece])
                - &number(model.intercepts()[competing_piece]);
            (intercept_gap - &dot(&w, &x.map(exact)), w)
        };
        let sides: Vec<_> =
            (0..owners.len()).filter(|&own_piece| owners[own_piece] == class).map(side).collect();
        let mut candidates = Vec::new();
        for (index, (gap, w)) in sides.iter().enumerate() {
            // The smallest ℓp perturbation that reaches this side is a multiple of `direction`.
            let first_is_larger = w[0].clone().abs().compare(&w[1].clone().abs()).is_ge();
            let direction = match p {
                2.0 => w.clone(),
                1.0 => {
                    [first_is_larger, !first_is_larger].map(|is_changed| exact(is_changed.into()))
                }
                _ => [sign(&w[0]), sign(&w[1])],
            };
            candidates
                .push(direction.clone().map(|component| component * gap / &dot(w, &direction)));
            // The vertex where this side meets each earlier side, by Cramer's rule.
            for (other_gap, v) in &sides[..index] {
                let cross = |a: [&Exact; 4]| a[0].clone() * a[1] - &(a[2].clone() * a[3]);
                let corner =
                    [cross([gap, &v[1], other_gap, &w[1]]), cross([other_gap, &w[0], gap, &v[0]])];
                candidates.push(corner.map(|part| part / &cross([&w[0], &v[1], &w[1], &v[0]])));
            }
        }
        candidates
            .retain(|change| sides.iter().all(|(gap, w)| dot(w, change).compare(gap).is_ge()));
        squared_distances.extend(candidates.into_iter().map(|change| {
            let [a, b] = change.clone().map(Exact::abs);
            match p {
                2.0 => dot(&change, &change),
                1.0 => (a + &b).pow(2),
                _ => std::cmp::max_by(a, b, Exact::compare).pow(2),
            }
        }));
    }
    squared_distances.into_iter().min_by(Exact::compare)
}

#[test]
fn the_certified_radius_is_sound_and_the_cheapest_evasion_is_nearly_minimal() {
    // Count the certified radii that equal the exact ones to within 1e-9, and those that are lower.
    let (mut n_tight, mut n_loose) = (0, 0);
    for seed in 0..240 {
        let mut rng = rng(seed);
        let p = [1.0, 2.0, f64::INFINITY][seed as usize % 3];
        let model =
            random_model(&mut rng, 2 + seed as usize % 2, 10, 2).with_threat(lp(p)).unwrap();
        let x = [normal(&mut rng), normal(&mut rng)];
        let (row, class) = (array![x], model.predict(&array![x]).unwrap()[0]);
        let exact_squared = exact_squared_radius(&model, x, class, p).unwrap();
        let is_at_most_exact = |size: f64| exact(size).pow(2).compare(&exact_squared).is_le();

        let radius = model.certified_radius(&row).unwrap()[0];
        assert!(is_at_most_exact(radius), "case {seed}");
        *if is_at_most_exact(radius * (1.0 + 1e-9)) { &mut n_loose } else { &mut n_tight } += 1;

        let point =
            apply_edits(row.row(0), &model.cheapest_evasion(&row).unwrap()[0].clone().unwrap());
        assert_ne!(model.predict(&point).unwrap()[0], class);
        assert!(
            is_at_most_exact(0.999 * lp(p).norm(&(point - &row).row(0).to_vec())),
            "case {seed}"
        );
    }
    assert!(n_tight > 150 && n_loose > 5, "{n_tight} tight and {n_loose} loose");
}

#[test]
fn rounding_never_lifts_a_radius_above_the_exact_one() {
    fn check<F: Float>(rng: &mut Rng, offset: f64) {
        let mut point = || [(); 2].map(|()| F::from(offset + normal(rng)).unwrap());
        let prototypes = Array2::from(Vec::from_iter((0..6).map(|_| point())));
        let model = Model::from_prototypes(&prototypes, &[0, 1, 0, 1, 0, 1]).unwrap();
        // Test a random row, and a row as close to the decision boundary as the float type allows.
        let anywhere = array![point()];
        let mut close = anywhere.clone();
        for edit in model.cheapest_evasion(&close).unwrap()[0].iter().flatten() {
            close[(0, edit.column)] = edit.to;
        }
        for row in [anywhere, close] {
            let x = [0, 1].map(|column| row[(0, column)].to_f64().unwrap());
            let radius = exact(model.certified_radius(&row).unwrap()[0].to_f64().unwrap());
            let exact_squared =
                exact_squared_radius(&model, x, model.predict(&row).unwrap()[0], 2.0).unwrap();
            assert!(radius.pow(2).compare(&exact_squared).is_le(), "{model:?} at {x:?}");
        }
    }
    for seed in 0..60 {
        check::<f64>(&mut rng(seed), [0.0, 1e6, 1e12][seed as usize % 3]);
        check::<f32>(&mut rng(seed), [0.0, 1e2, 1e4][seed as usize % 3]);
    }
}

#[test]
fn radii_attacks_and_probability_ranges_agree_with_brute_force_under_mixed_threats() {
    for seed in 0..100 {
        let mut rng = rng(seed);
        let x = normals(&mut rng, 2);
        // An exponent of 0 stands for a Mahalanobis norm.
        let (norm, spec) =
            planar_threat(&mut rng, &x, [0.0, 1.0, 1.5, 2.0, f64::INFINITY][seed as usize % 5]);
        let base_model = random_model(&mut rng, 3, 12, 2);
        let model = base_model.with_threat(spec.threat.clone()).unwrap();
        let row = array![[x[0], x[1]]];
        // With several pieces for a class, its margin is not concave, so the minimum may lie inside
        // the ball. Sample inner rings as well as the boundary.
        let ball = |eps: f64| {
            let rings = [1.0, 0.7, 0.4]
                .map(|fraction| ball_boundary_points(&*norm, &x, &spec, fraction * eps));
            ndarray::concatenate(Axis(0), &rings.each_ref().map(|ring| ring.view())).unwrap()
        };
        let min_margin = |points: &Array2<f64>, class| {
            margins(&model, points, class).fold(f64::MAX, |a, &b| a.min(b))
        };

        let (class, radius) =
            (model.predict(&row).unwrap()[0], model.certified_radius(&row).unwrap()[0]);
        assert!(min_margin(&ball(radius.min(50.0)), class) > 0.0, "case {seed}");

        let (label, eps) = (rng.random_range(0..3), rng.random_range(0.0..1.5));
        let (attacked, points) = (model.attack(&row, &[label], eps).unwrap(), ball(eps));
        let changes =
            [0, 1].map(|column| (attacked[(0, column)] - x[column]) / spec.scales[column]);
        assert!(norm.norm(&changes) <= eps);
        assert!(
            attacked
                .iter()
                .zip(&spec.bounds)
                .all(|(value, (low, high))| (low..=high).contains(&value))
        );
        assert!(min_margin(&attacked, label) <= min_margin(&points, label) + 2e-3, "case {seed}");

        if seed < 25 {
            let rows = Array2::from_shape_simple_fn((60, 2), || normal(&mut rng));
            // The first nine labels ensure that every class occurs.
            let labels = Array1::from_shape_fn(60, |row| {
                if row < 9 { row % 3 } else { base_model.predict(&rows).unwrap()[row] }
            });
            let calibrated = Calibrated::fit(model.clone(), &rows, &labels).unwrap();
            let [lows, highs] = calibrated.probability_range(&row, eps).unwrap();
            for ((_, class), &found) in calibrated.probabilities(&points).unwrap().indexed_iter() {
                assert!([lows[(0, class)], found, highs[(0, class)]].is_sorted(), "case {seed}");
            }
        }
    }
}

#[test]
fn an_attack_overtakes_two_pieces_of_the_true_class_at_once() {
    // Class 1 wins only in the wedge x₀ ≥ 1 + |x₁|. Overtaking just one piece of class 0 leaves the
    // other piece on top, so the attack must aim for the tip at (1, 0).
    let weights = array![[-1.0, 1.0], [0.0, 0.0], [-1.0, -1.0]];
    let model = Model::from_weights(&weights, &[1.0, 0.0, 1.0], &[0, 1, 0]).unwrap();
    let row = array![[0.0, 0.2]];
    assert!(!model.has_exact_certificates());
    assert_eq!(
        (model.owners(), model.scores(&row).unwrap()),
        (array![0, 0, 1], array![[1.2, 0.0]])
    );
    // The certified radius is only the distance to overtaking the top piece, which scores 1.2.
    assert_relative_eq!(
        model.certified_radius(&row).unwrap()[0],
        1.2 / 2_f64.sqrt(),
        epsilon = 1e-12
    );
    let evaded =
        apply_edits(row.row(0), &model.cheapest_evasion(&row).unwrap()[0].clone().unwrap());
    assert_relative_eq!(evaded, array![[1.0, 0.0]], epsilon = 1e-3);
    for (eps, label) in [(1.01, 0), (1.03, 1)] {
        assert_eq!(model.predict(&model.attack(&row, &[0], eps).unwrap()).unwrap()[0], label);
    }
    let frozen = model.with_threat(Threat::default().freeze(0)).unwrap();
    assert_eq!(frozen.cheapest_evasion(&row).unwrap(), [None]);
}

#[test]
fn an_attack_does_not_overshoot_the_region_of_the_other_class() {
    let model = Model::from_prototypes(&array![[0.0], [4.0], [8.0]], &[0, 1, 0]).unwrap();
    for threat in [Threat::default(), Threat::default().whole(0).range(0, 0.0, 10.0)] {
        let model = model.with_threat(threat).unwrap();
        for eps in [7.0, 10.0, 1e6] {
            assert_relative_eq!(
                model.attack(&array![[0.0]], &[0], eps).unwrap()[(0, 0)],
                4.0,
                epsilon = 1e-6
            );
        }
    }
}

#[test]
fn certificates_are_sound_for_binary_flips_and_attacks_find_most_evasions() {
    // Every row of eight bits. The number of flips between two rows is then the number of bits in
    // which their indices differ.
    let bit_rows = Array2::from_shape_fn((256, 8), |(row, column)| ((row >> column) & 1) as f64);
    let (offsets, indices, values) = csr_parts(&bit_rows);
    let sparse = Csr::new(8, &offsets, &indices, &values);
    let (mut n_attackable, mut n_found) = (0, 0);
    for seed in 0..6 {
        let threat = Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0);
        let model = random_model(&mut rng(seed), 2, 12, 8).with_threat(threat).unwrap();
        let (labels, radii) =
            (model.predict(&bit_rows).unwrap(), model.certified_radius(&sparse).unwrap());
        let attacks = model.attack_edits(&sparse, &labels, 2.0).unwrap();
        for row in 0..256_usize {
            let rows_of_other_class = (0..256).filter(|&other| labels[other] != labels[row]);
            let min_flips = rows_of_other_class
                .map(|other| f64::from((row ^ other).count_ones()))
                .fold(f64::INFINITY, f64::min);
            assert!(radii[row] <= min_flips && attacks[row].len() <= 2);
            n_attackable += usize::from(min_flips <= 2.0);
            n_found += usize::from(
                model.predict(&apply_edits(bit_rows.row(row), &attacks[row])).unwrap()[0]
                    != labels[row],
            );
        }
    }
    assert!(
        n_attackable > 500 && n_found * 100 >= n_attackable * 95,
        "{n_found} of {n_attackable}"
    );
}

#[test]
fn a_prototype_model_predicts_the_nearest_prototypes_label_at_any_offset() {
    let mut rng = rng(0);
    for offset in [0.0, 1e9] {
        let [prototypes, x] = [40, 200]
            .map(|rows| Array2::from_shape_simple_fn((rows, 5), || offset + normal(&mut rng)));
        let labels = Array1::from_shape_fn(40, |_| ["c", "a", "b"][rng.random_range(0..3)]);
        let nearest = x.map_axis(Axis(1), |row| {
            let squares = (&prototypes - &row).pow2().sum_axis(Axis(1));
            labels[(0..40).min_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap()]
        });
        let model = RobustPiecewise::from_prototypes(&prototypes, &labels).unwrap();
        assert_eq!((model.classes(), model.predict(&x).unwrap()), (&["a", "b", "c"][..], nearest));
    }
    let tied = Model::from_prototypes(&array![[1.0], [1.0], [-3.0]], &[1, 0, 0]).unwrap();
    assert_eq!(tied.predict(&array![[2.0], [-1.0]]).unwrap(), array![1, 1]);
    assert_eq!(tied.certified_radius(&array![[2.0], [-1.0]]).unwrap(), array![0.0, 0.0]);
}

#[test]
fn invalid_pieces_are_rejected() {
    let two_rows = array![[0.0], [1.0]];
    assert_refused(Model::from_prototypes(&two_rows, &[1, 1]), "found 1");
    assert_refused(Model::from_prototypes(&two_rows, &[0, 1, 1]), "expected 2 labels");
    assert_refused(Model::from_prototypes(&array![[0.0], [f64::NAN]], &[1, 0]), "row 1, column 0");
    assert_refused(Model::from_prototypes(&(&two_rows * 1e200), &[0, 1]), "square of a prototype");
    assert_refused(Model::from_prototypes(&Array2::<f64>::zeros((0, 3)), &[]), "found 0");
    assert_refused(Model::from_prototypes(&Array2::<f64>::zeros((2, 0)), &[0, 1]), "0 columns");
    assert_refused(Model::from_prototypes(&Array2::<f64>::zeros((4097, 1)), &[0; 4097]), "4096");
    assert_refused(Model::from_weights(&two_rows, &[0.0], &[0, 1]), "expected 2 intercepts");
    // In `f32`, the scores are too coarse to tell the last three prototypes apart.
    let close = array![[0.0_f32], [1.0], [2.0], [3.0], [1e4], [10_000.1], [10_000.2]];
    assert_refused(Model::from_prototypes(&close, &[0, 0, 0, 0, 0, 1, 0]), "try f64");
    let three_classes = random_model(&mut rng(0), 3, 6, 1);
    assert_refused(
        three_classes.with_false_positive_rate(&two_rows, &[0, 1], 0.1),
        "more than two classes",
    );
    assert_refused(
        three_classes.with_threat(Threat::default().negative_budget(0.0)),
        "unequal class budgets",
    );
}

#[test]
fn contributions_sum_to_the_margin_and_thresholds_meet_the_false_positive_rate() {
    let mut rng = rng(0);
    let model = random_model(&mut rng, 2, 10, 3);
    let x = Array2::from_shape_simple_fn((400, 3), || normal(&mut rng));
    for (row, explanation) in model.explain(&x, &x).unwrap().into_iter().enumerate() {
        let total = explanation.baseline
            + explanation.contributions.iter().map(|(_, value)| value).sum::<f64>();
        assert_relative_eq!(total, margins(&model, &x, explanation.label)[row], epsilon = 1e-9);
    }
    let y = Array1::from_shape_fn(400, |row| row % 2);
    // The 200 even rows are negative, so the sum of their predictions counts the false positives.
    for (rate, n_false_positives) in [(0.0, 0), (0.05, 10), (0.9, 180)] {
        let adjusted = model.with_false_positive_rate(&x, &y, rate).unwrap();
        let labels_f32 =
            adjusted.cast::<f32>().unwrap().predict(&x.mapv(|value| value as f32)).unwrap();
        for labels in [adjusted.predict(&x).unwrap(), labels_f32] {
            assert_eq!(labels.iter().step_by(2).sum::<usize>(), n_false_positives);
        }
    }
}
