//! Training against discrete attacks (integer changes, flips of binary columns and switches within
//! a one-hot group), and on very wide sparse tables.

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand::seq::index::sample;
use robust_linear::baselines::ConvexTraining;
use robust_linear::{
    AnyModel, Bandwidth, Csr, Lp, RobustAdditive, RobustLinear, RobustMulticlass, Threat,
};

use crate::support::{csr_parts, normal, parameter_bits, rng, table};

/// Binary bag-of-words rows with 80 columns. Each class has ten informative words, which appear in
/// all of its rows and in no others. Each of the other 60 words appears at random in 10% of rows.
fn bag_of_words(rows: usize, seed: u64) -> (Array2<f64>, Array1<i8>) {
    table((rows, 80), seed, |rng, y, column| match column / 10 {
        0 => f64::from(y > 0.0),
        1 => f64::from(y < 0.0),
        _ => f64::from(rng.random_bool(0.1)),
    })
}

/// A threat model in which every column is binary, and the attacker can only flip it.
fn bit_flips(norm: Lp) -> Threat {
    Threat::new(norm).whole(..).range(.., 0.0, 1.0)
}

#[test]
fn a_range_limits_how_far_a_cheap_column_can_be_changed() {
    // Each of six columns is 1 in negative rows and 0 in positive rows, and only positive rows are
    // attacked. Raising a column to 1 costs `1 / scale`. The two cheap columns cannot go beyond 1,
    // so making a row look negative takes all six. That costs 4 + 2/9, which is more than ε = 4.
    let (x, y) = table((400, 6), 0, |_, y, _| f64::from(y < 0.0));
    let scales = [9.0, 1.0, 1.0, 1.0, 1.0, 9.0];
    let threat = Threat::new(Lp::ONE).range(.., 0.0, 1.0).scales(scales).negative_budget(0.0);
    assert_eq!(
        RobustLinear::builder()
            .threat(threat)
            .fit(&x, &y, 4.0)
            .unwrap()
            .robust_error(&x, &y, 4.0)
            .unwrap(),
        0.0
    );
}

/// Flipping `k` words has size `k` under ℓ1 and `√k` under ℓ2, so both values of ε allow 8 flips.
/// Weights of ±1 on the 20 informative words give a margin of 10, which withstands 9 flips.
#[test]
fn a_linear_fit_withstands_flips_of_under_half_the_informative_words() {
    let ((x, y), (x_test, y_test)) = (bag_of_words(600, 0), bag_of_words(600, 1));
    let (offsets, indices, values) = csr_parts(&x);
    let sparse = Csr::new(80, &offsets, &indices, &values);
    for (norm, eps) in [(Lp::ONE, 8.9), (Lp::TWO, 2.9)] {
        let builder = RobustLinear::builder().threat(bit_flips(norm));
        for model in [builder.fit(&x, &y, eps).unwrap(), builder.fit(&sparse, &y, eps).unwrap()] {
            assert_eq!(model.robust_error(&x_test, &y_test, eps).unwrap(), 0.0, "{norm}");
        }
    }
}

#[test]
fn a_categorical_column_is_relied_on_only_if_switching_it_costs_more_than_eps() {
    // The one-hot group in columns 1 and 2 determines the label. Column 0 is a noisy predictor.
    let (x, y) = table((2000, 3), 0, |rng, y, column| match column {
        0 => 2.0 * y + normal(rng),
        _ => f64::from((column == 1) == (y > 0.0)),
    });
    for norm in [Lp::ONE, Lp::TWO, Lp::INFINITY] {
        let fits = |cost: f64| -> [AnyModel<f64, i8>; 4] {
            let threat = Threat::new(norm).one_hot(1..3, cost);
            [
                RobustLinear::builder().threat(threat.clone()).fit(&x, &y, 0.5).unwrap().into(),
                ConvexTraining::hinge().threat(threat.clone()).fit(&x, &y, 0.5).unwrap().into(),
                RobustAdditive::builder().threat(threat.clone()).fit(&x, &y, 0.5).unwrap().into(),
                RobustMulticlass::builder().threat(threat).fit(&x, &y, 0.5).unwrap().into(),
            ]
        };
        for model in fits(0.6) {
            assert_eq!(model.robust_error(&x, &y, 0.5).unwrap(), 0.0, "{norm} {model:?}");
        }
        // With cheap switches only column 0 helps. Its robust error is Φ(−2 + ε) = 6.7%, where Φ is
        // the standard normal CDF.
        for model in fits(0.01) {
            let error = model.robust_error(&x, &y, 0.5).unwrap();
            assert!((0.05..0.08).contains(&error), "{norm} {error} {model:?}");
        }
    }
}

/// The classes lie at 0 and 3. At ε = 1.9 an integer column moves by at most 1, so they stay apart.
#[test]
fn an_integer_column_cannot_change_by_a_fraction() {
    let (x, y) = table((200, 1), 0, |_, y, _| 1.5 + 1.5 * y);
    for norm in [Lp::ONE, Lp::INFINITY] {
        let threat = Threat::new(norm).whole(..);
        let linear = RobustLinear::builder().threat(threat.clone()).fit(&x, &y, 1.9).unwrap();
        let additive = RobustAdditive::builder().threat(threat).fit(&x, &y, 1.9).unwrap();
        for model in [AnyModel::from(linear), additive.into()] {
            assert_eq!(model.robust_error(&x, &y, 1.9).unwrap(), 0.0, "{norm} {model:?}");
        }
    }
}

#[test]
fn fits_against_discrete_attacks_are_bit_identical_on_any_number_of_threads() {
    let (x, y) = table((6000, 50), 0, |rng, y, column| {
        f64::from(rng.random_bool(0.3 + 0.1 * y * (column % 2) as f64))
    });
    let linear =
        RobustLinear::builder().threat(bit_flips(Lp::ONE)).bandwidth(Bandwidth::Scaled(1.0));
    let additive = RobustAdditive::builder().threat(bit_flips(Lp::ONE));
    let [one_thread, three_threads] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (linear.fit(&x, &y, 1.0).unwrap(), additive.fit(&x, &y, 1.0).unwrap()))
    });
    assert!(!one_thread.0.is_constant() && !one_thread.1.is_constant());
    assert_eq!(
        (parameter_bits(&one_thread.0), parameter_bits(&one_thread.1)),
        (parameter_bits(&three_threads.0), parameter_bits(&three_threads.1))
    );
}

/// Sparse documents of 20 words each, as CSR row offsets, CSR column indices and labels. Each has 5
/// of its class's 10 informative words, and 15 random words from the rest of the vocabulary.
fn sparse_documents(rows: usize, vocabulary_size: usize) -> (Vec<usize>, Vec<usize>, Array1<bool>) {
    let mut rng = rng(0);
    let y = Array1::from_shape_fn(rows, |row| row % 2 == 0);
    let mut sample_words = |&is_spam: &bool| {
        let informative =
            sample(&mut rng, 10, 5).into_iter().map(|word| word + 10 * usize::from(is_spam));
        informative
            .chain(sample(&mut rng, vocabulary_size - 20, 15).into_iter().map(|word| word + 20))
            .collect::<Vec<_>>()
    };
    let indices = y.iter().flat_map(&mut sample_words).collect();
    ((0..=rows).map(|row| 20 * row).collect(), indices, y)
}

#[test]
fn inserting_empty_columns_does_not_change_the_fit() {
    const SPACING: usize = 1 << 13;
    let (offsets, indices, y) = sparse_documents(300, 256);
    let spaced_indices: Vec<usize> = indices.iter().map(|column| column * SPACING).collect();
    let ones = vec![1.0_f32; indices.len()];
    let (narrow, wide) = (
        Csr::new(256, &offsets, &indices, &ones),
        Csr::new(256 * SPACING, &offsets, &spaced_indices, &ones),
    );
    for (threat, eps) in [
        (Threat::new(Lp::TWO), 0.05),
        (bit_flips(Lp::ONE).only_rise(..), 1.0),
        (Threat::new(Lp::INFINITY).range(.., 0.0, 1.0), 0.05),
    ] {
        let builder = RobustLinear::builder().threat(threat);
        let (narrow_model, wide_model) =
            (builder.fit(&narrow, &y, eps).unwrap(), builder.fit(&wide, &y, eps).unwrap());
        assert_eq!(wide_model.weights().slice(ndarray::s![..;SPACING]), narrow_model.weights());
        assert_eq!(
            wide_model.weights().iter().filter(|&&weight| weight != 0.0).count(),
            narrow_model.weights().iter().filter(|&&weight| weight != 0.0).count()
        );
        assert_eq!(wide_model.robust_error(&wide, &y, eps).unwrap(), 0.0);
    }
}

#[test]
fn a_very_wide_sparse_table_is_fitted_with_and_without_ranges() {
    let (offsets, indices, y) = sparse_documents(4000, 200_000);
    let ones = vec![1.0; indices.len()];
    let (first_half, all_rows) = (
        Csr::new(200_000, &offsets[..=2000], &indices[..40_000], &ones[..40_000]),
        Csr::new(200_000, &offsets, &indices, &ones),
    );
    // Even without ranges, weights of ±1 on the 20 informative words give a radius of 5/√20 > ε.
    for threat in [Threat::new(Lp::TWO), Threat::new(Lp::TWO).range(.., 0.0, 1.0)] {
        let model = RobustLinear::builder()
            .threat(threat)
            .fit(&first_half, y.slice(ndarray::s![..2000]), 0.8)
            .unwrap();
        assert_eq!(model.robust_error(&all_rows, &y, 0.8).unwrap(), 0.0);
    }
}

/// Each of 15 binary columns agrees with the label 90% of the time. Training as if every column
/// could be flipped at once would learn nothing.
#[test]
fn an_additive_fit_accounts_for_only_a_few_columns_being_flipped() {
    let binary_data =
        |seed| table((1500, 15), seed, |rng, y, _| f64::from(rng.random_bool(0.9) == (y > 0.0)));
    // The same data, with each binary column encoded as a one-hot group of two levels.
    let one_hot_data = |seed| {
        let (x, y) = binary_data(seed);
        (
            Array2::from_shape_fn((y.len(), 30), |(row, column)| {
                f64::from(x[(row, column / 2)] == (column % 2) as f64)
            }),
            y,
        )
    };
    let switches = (0..15)
        .fold(Threat::new(Lp::ONE), |threat, group| threat.one_hot(2 * group..2 * group + 2, 1.0));
    // Each flip or switch costs 1, so ε is the number of edits. A majority vote errs if the number
    // of columns that disagree with the label, which is Binomial(15, 0.1), plus `n_edits` is at
    // least 8. `vote_error` is the probability of that.
    for (n_edits, vote_error) in [(1.0, 0.0003), (3.0, 0.0127)] {
        for ([(x, y), (x_test, y_test)], threat) in [
            ([0, 1].map(binary_data), bit_flips(Lp::ONE)),
            ([0, 1].map(one_hot_data), switches.clone()),
        ] {
            let (offsets, indices, values) = csr_parts(&x);
            let sparse = Csr::new(x.ncols(), &offsets, &indices, &values);
            let builder = RobustAdditive::builder().threat(threat);
            for model in
                [builder.fit(&x, &y, n_edits).unwrap(), builder.fit(&sparse, &y, n_edits).unwrap()]
            {
                let error = model.robust_error(&x_test, &y_test, n_edits).unwrap();
                assert!(
                    error < vote_error + 0.01,
                    "{n_edits} edits of {} columns: {error}",
                    x.ncols()
                );
                assert_eq!(
                    model.report().unwrap().robust_error,
                    model.robust_error(&x, &y, n_edits).unwrap()
                );
            }
        }
    }
}
