//! Tests of the `baselines` module: the adversarial perceptron and its kernel version, the
//! hard-margin classifier, pruned nearest neighbours, and the error floor, a lower bound on the
//! robust error of any classifier on given rows.
//!
//! The perceptron is Algorithm 1 of Bhattacharjee, Jha and Chaudhuri (2021).

use approx::assert_relative_eq;
use ndarray::{Array2, Axis, array};
use proptest::prelude::*;
use rand::RngExt;
use robust_linear::baselines::*;
use robust_linear::synthetic::{GaussianPair, Separated};
use robust_linear::{Lp, Norm, RobustLinear, Sigmoid};

use crate::support::{assert_refused, lp, normal, overlapping, seeded_config, table};

fn any_norm() -> impl Strategy<Value = Lp> {
    prop::sample::select(vec![Lp::ONE, lp(1.5), Lp::TWO, lp(3.0), Lp::INFINITY])
}

#[test]
fn the_perceptron_matches_a_worked_example() {
    // Each step is (row, label, number of updates, weights afterwards), and z is the attacked row.
    // Under ℓ∞ at ε = 0.5, the attack moves each column by 0.5 against the sign of y·w.
    let steps = [
        ([1.0, 2.0], 1, 1, [1.0, 2.0]),    // w = 0, so z = x
        ([2.0, -1.0], -1, 1, [-1.5, 2.5]), // z = (2.5, −0.5) scores 1.5
        ([-1.0, 1.0], 1, 0, [-1.5, 2.5]),  // z = (−0.5, 0.5) scores 2
        ([2.0, 2.0], 1, 1, [1.0, 4.0]),    // z = (2.5, 1.5) scores exactly 0
    ];
    let perceptron = Perceptron::new().norm(Lp::INFINITY);
    let mut learner = perceptron.online(2, [-1, 1], 0.5).unwrap();
    for (row, label, n_updates, weights) in steps {
        assert_eq!(learner.learn(&Array2::from(vec![row]), &[label]).unwrap(), n_updates);
        assert_eq!(learner.model().unwrap().weights().to_vec(), weights);
    }
    assert_refused(learner.learn(&array![[-9.0, -9.0], [1e308, 1e308]], &[1, 1]), "overflows");
    assert_eq!(learner.updates(), 3);

    let (x, y) = (Array2::from(steps.map(|step| step.0).to_vec()), steps.map(|step| step.1));
    let fit = perceptron.fit(&x, &y, 0.5).unwrap();
    assert_eq!(
        (fit.updates, fit.model.weights().to_vec(), fit.model.intercept()),
        (3, vec![1.0, 4.0], 0.0)
    );
    assert_eq!(
        perceptron.averaged(true).fit(&x, &y, 0.5).unwrap().model.weights(),
        array![-0.25, 2.75]
    );
}

#[test]
fn the_perceptron_needs_an_intercept_for_off_centre_data() {
    let (x, y) = table((60, 2), 0, |rng, y, _| 4.0 + 2.0 * y + rng.random_range(-0.5..0.5));
    let error = |intercept| {
        Perceptron::new()
            .intercept(intercept)
            .epochs(200)
            .shuffle(1)
            .fit(&x, &y, 0.5)
            .unwrap()
            .model
            .robust_error(&x, &y, 0.5)
            .unwrap()
    };
    assert!(error(true) == 0.0 && error(false) > 0.3);
}

proptest! {
    #![proptest_config(seeded_config(60))]

    /// The mistake bound: at most `(R / gap)²` updates. Here `gap` is the margin by which the
    /// classes stay separated under attack, and `R` is the largest ℓ2 norm of an attacked row that
    /// caused an update.
    #[test]
    fn perceptron_updates_obey_the_margin_bound(seed: u64, columns in 1_usize..12, norm in any_norm(), eps in 0.0..0.4, gap in 0.05..0.5) {
        let (x, y) = Separated::new(columns, norm, eps, gap).unwrap().sample::<f64>(60, seed).unwrap();
        let mut learner = Perceptron::new().norm(norm).online(columns, [-1, 1], eps).unwrap();
        let mut max_row_norm = 0.0_f64;
        for row in (0..60).cycle().take(600) {
            let (x, y) = (x.select(Axis(0), &[row]), [y[row]]);
            let attacked = learner.model().unwrap().attack(&x, &y, eps).unwrap();
            if learner.learn(&x, &y).unwrap() == 1 {
                max_row_norm = max_row_norm.max(Lp::TWO.norm(&attacked.row(0).to_vec()));
            }
        }
        prop_assert!(learner.updates() as f64 <= (max_row_norm / gap).powi(2));
    }

    #[test]
    fn a_linear_kernel_matches_the_primal_perceptron(seed: u64, norm in any_norm()) {
        let ((x, y), basis) = (overlapping(40, 3, seed), Array2::<f64>::eye(3));
        let primal = Perceptron::new().norm(norm).epochs(2).fit(&x, &y, 0.2).unwrap();
        let kernelised = KernelPerceptron::new(Linear).norm(norm).epochs(2).fit(&x, &y, 0.2).unwrap();
        prop_assert_eq!(kernelised.updates(), primal.updates);
        // The scores of the unit vectors are the weights.
        assert_relative_eq!(kernelised.scores(&basis).unwrap(), primal.model.weights(), epsilon = 1e-9);
        prop_assert_eq!(kernelised.robust_error_lower_bound(&x, &y, 0.2).unwrap(), primal.model.robust_error(&x, &y, 0.2).unwrap());
    }

    /// Two rows conflict if their labels differ and their ε-balls meet. The reference tries every
    /// subset of rows, as a bit mask, to find the fewest whose removal leaves no conflict.
    #[test]
    fn the_error_floor_matches_a_brute_force_vertex_cover(seed: u64, rows in 2_usize..12, norm in any_norm(), eps in 0.0..1.0) {
        let (x, y) = overlapping(rows, 2, seed);
        let conflict = |i: usize, j: usize| y[i] != y[j] && norm.norm(&(&x.row(i) - &x.row(j)).to_vec()) <= 2.0 * eps;
        let is_cover = |dropped: &u32| (0..rows).all(|i| (0..i).all(|j| dropped & (1 << i | 1 << j) != 0 || !conflict(i, j)));
        let fewest = (0..1_u32 << rows).filter(is_cover).map(u32::count_ones).min().unwrap();
        prop_assert_eq!(robust_error_floor(&x, &y, norm, eps).unwrap(), f64::from(fewest) / rows as f64);

        let pruned = PrunedNeighbours::fit(&x, &y, norm, eps).unwrap();
        prop_assert!(is_cover(&pruned.dropped().iter().map(|row| 1 << row).sum()));
        // `PrunedNeighbours` drops a minimum vertex cover of the conflicts and certifies the other
        // rows, so it reaches the floor.
        prop_assert_eq!(pruned.robust_error_upper_bound(&x, &y, eps).unwrap(), f64::from(fewest) / rows as f64);
    }

    /// The aspect ratio is the diameter of the rows divided by their margin. The reference
    /// maximises both over 20,000 directions in the plane. Index 0 of `margin` and `diameter` is
    /// for the clean rows, and index 1 for their attack balls at ε = 0.3.
    #[test]
    fn margins_and_aspect_ratios_match_a_search_over_directions(seed: u64, norm in any_norm()) {
        let (x, y) = table((12, 2), seed, |rng, y, column| 5.0 + y * [2.0, 1.0][column] + rng.random_range(-1.0..1.0));
        let directions = (0..20_000).map(|k| f64::from(k) * std::f64::consts::TAU / 20_000.0).map(|angle| array![angle.cos(), angle.sin()]);
        let (mut margin, mut diameter) = ([0.0_f64; 2], [0.0_f64; 2]);
        for w in directions {
            let scores = x.dot(&w).to_vec();
            let range = |start: usize, stride: usize| scores[start..].iter().step_by(stride).fold((f64::MAX, f64::MIN), |(low, high), &score| (low.min(score), high.max(score)));
            // Even rows are positive and odd rows negative.
            let ((min_positive, _), (_, max_negative)) = (range(0, 2), range(1, 2));
            let (min_score, max_score) = range(0, 1);
            for (index, attack_shift) in [0.0, 0.3 * norm.dual(&w.to_vec())].into_iter().enumerate() {
                margin[index] = margin[index].max(0.5 * (min_positive - max_negative) - attack_shift);
                diameter[index] = diameter[index].max(max_score - min_score + 2.0 * attack_shift);
            }
        }
        let found = separation(&x, &y, norm, 0.3).unwrap();
        let expected = [margin[0], margin[1], diameter[0] / margin[0], diameter[1] / margin[1]];
        assert_relative_eq!([found.margin, found.robust_margin, found.aspect_ratio, found.robust_aspect_ratio][..], expected[..], max_relative = 1e-3);
        let radii = hard_margin(&x, &y, Lp::TWO, 0.0).unwrap().certified_radius(&x).unwrap();
        assert_relative_eq!(radii.fold(f64::MAX, |smallest, &radius| smallest.min(radius)), found.margin, max_relative = 1e-9);
        prop_assert!(hard_margin(&x, &y, Lp::TWO, 0.999 * found.margin).is_ok() && hard_margin(&x, &y, Lp::TWO, 1.001 * found.margin).is_err());
    }
}

#[test]
fn kernel_gradients_match_finite_differences() {
    let (x, z) = ([0.3, -0.7], [0.9, 0.2]);
    for kernel in
        [&Linear as &dyn Kernel, &Polynomial::new(3, 1.0).unwrap(), &Rbf::new(0.8).unwrap()]
    {
        let mut gradient = [0.0; 2];
        kernel.add_gradient(&x, &z, 2.0, &mut gradient);
        // The gradient was added with a factor of 2, which cancels the central difference's 1/2.
        assert_relative_eq!(
            gradient[0],
            (kernel.value(&x, &[z[0] + 1e-6, z[1]]) - kernel.value(&x, &[z[0] - 1e-6, z[1]]))
                / 1e-6,
            epsilon = 1e-8
        );
    }
}

/// The reference attacks each row with every point of a 41 × 41 grid that lies in the ε-ball.
#[test]
fn kernel_robust_error_bounds_match_a_grid_search() {
    let (x, y) = table((60, 2), 0, |rng, y, _| (1.2 + 0.8 * y) * normal(rng));
    for norm in [Lp::ONE, Lp::TWO, Lp::INFINITY] {
        let model = KernelPerceptron::new(Rbf::new(1.0).unwrap())
            .norm(norm)
            .epochs(3)
            .fit(&x, &y, 0.15)
            .unwrap();
        let grid = (0..41 * 41)
            .map(|cell| [cell / 41, cell % 41].map(|index| 0.15 * (f64::from(index) / 20.0 - 1.0)));
        let ball =
            Array2::from(grid.filter(|change| norm.norm(change) <= 0.15).collect::<Vec<_>>());
        let grid_error = (0..60)
            .filter(|&row| {
                model.predict(&(&ball + &x.row(row))).unwrap().iter().any(|&label| label != y[row])
            })
            .count() as f64
            / 60.0;
        let (lower, upper) = (
            model.robust_error_lower_bound(&x, &y, 0.15).unwrap(),
            model.robust_error_upper_bound(&x, &y, 0.15).unwrap(),
        );
        assert!(
            (lower - grid_error).abs() < 0.02 && grid_error <= upper && upper < 1.0,
            "{norm}: {lower} {grid_error} {upper}"
        );
    }
    assert_refused(
        KernelPerceptron::new(Linear)
            .fit(&x, &y, 0.1)
            .unwrap()
            .robust_error_upper_bound(&x, &y, 0.1),
        "not supported",
    );
}

#[test]
fn three_neighbours_outvote_a_mislabelled_row() {
    let (x, y) = (array![[0.0], [1.0], [2.0], [3.0], [9.0], [10.0]], [0, 0, 1, 0, 1, 1]);
    let nearest = PrunedNeighbours::fit(&x, &y, Lp::TWO, 0.1).unwrap();
    let three = nearest.clone().with_neighbours(3).unwrap();
    assert_eq!([&nearest, &three].map(|model| model.predict(&array![[2.1]]).unwrap()[0]), [1, 0]);
    assert_refused(nearest.with_neighbours(2), "odd");
}

/// The bandwidth is the width over which the 0-1 loss is smoothed. On two Gaussian classes, whose
/// true robust risk has a closed form, a fit with a fixed bandwidth stays far from the optimum even
/// with 10,000 rows. The `paper` preset shrinks the bandwidth as the sample grows, and comes close.
#[test]
fn a_fixed_bandwidth_is_not_statistically_consistent() {
    let distribution =
        GaussianPair::new(&[0.5_f64.sqrt(); 2], &array![[1.0, 0.0], [0.0, 0.01]]).unwrap();
    let (x, y) = distribution.sample::<f64>(10_000, 0).unwrap();
    let [fixed, shrinking] =
        [fixed_bandwidth(), RobustLinear::builder().paper().smoothing(Sigmoid)].map(|builder| {
            distribution.robust_risk(&builder.fit(&x, &y, 0.6).unwrap(), 0.6).unwrap()
        });
    assert!((fixed - 0.273).abs() < 0.003 && shrinking < 0.11, "{fixed} {shrinking}");
}

#[test]
fn the_error_floor_of_identical_rows_is_the_minority_fraction() {
    let y = ndarray::Array1::from_shape_fn(4000, |row| row % 5 < 2);
    assert_eq!(robust_error_floor(&Array2::<f64>::ones((4000, 1)), &y, Lp::TWO, 0.1), Ok(0.4));
}
