//! Fits against whole moves, and on very wide sparse tables.

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand::seq::index::sample;
use robust_linear::baselines::ConvexTraining;
use robust_linear::{
    AnyModel, Bandwidth, Csr, Lp, RobustAdditive, RobustLinear, RobustMulticlass, Threat,
};

use crate::support::{bits, compress, normal, rng, table};

/// Both classes have all ten of their own words, and a few of the other 60.
fn messages(rows: usize, seed: u64) -> (Array2<f64>, Array1<i8>) {
    table((rows, 80), seed, |rng, y, column| match column / 10 {
        0 => f64::from(y > 0.0),
        1 => f64::from(y < 0.0),
        _ => f64::from(rng.random_bool(0.1)),
    })
}

fn flips(lp: Lp) -> Threat {
    Threat::new(lp).whole(..).range(.., 0.0, 1.0)
}

#[test]
fn a_word_cannot_be_added_twice() {
    // Words that only ham has are worth one edit each, however many edits there are.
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

#[test]
fn equal_votes_withstand_all_but_half_of_the_telling_words() {
    let ((x, y), (x_test, y_test)) = (messages(600, 0), messages(600, 1));
    let (offsets, indices, values) = compress(&x);
    let sparse = Csr::new(80, &offsets, &indices, &values);
    for (lp, eps) in [(Lp::ONE, 8.9), (Lp::TWO, 2.9)] {
        let builder = RobustLinear::builder().threat(flips(lp));
        for model in [builder.fit(&x, &y, eps).unwrap(), builder.fit(&sparse, &y, eps).unwrap()] {
            assert_eq!(model.robust_error(&x_test, &y_test, eps).unwrap(), 0.0, "{lp}");
        }
    }
}

#[test]
fn a_category_is_trusted_only_if_a_switch_is_out_of_reach() {
    // The category tells the label. The amount does too, less well.
    let (x, y) = table((2000, 3), 0, |rng, y, column| match column {
        0 => 2.0 * y + normal(rng),
        _ => f64::from((column == 1) == (y > 0.0)),
    });
    for lp in [Lp::ONE, Lp::TWO, Lp::INFINITY] {
        let fits = |cost: f64| -> [AnyModel<f64, i8>; 4] {
            let threat = Threat::new(lp).one_hot(1..3, cost);
            [
                RobustLinear::builder().threat(threat.clone()).fit(&x, &y, 0.5).unwrap().into(),
                ConvexTraining::hinge().threat(threat.clone()).fit(&x, &y, 0.5).unwrap().into(),
                RobustAdditive::builder().threat(threat.clone()).fit(&x, &y, 0.5).unwrap().into(),
                RobustMulticlass::builder().threat(threat).fit(&x, &y, 0.5).unwrap().into(),
            ]
        };
        for model in fits(0.6) {
            assert_eq!(model.robust_error(&x, &y, 0.5).unwrap(), 0.0, "{lp} {model:?}");
        }
        // The amount alone errs on Φ(−1.5) of the rows.
        for model in fits(0.01) {
            let error = model.robust_error(&x, &y, 0.5).unwrap();
            assert!((0.05..0.08).contains(&error), "{lp} {error} {model:?}");
        }
    }
}

#[test]
fn a_count_cannot_move_by_the_fraction_of_a_step_that_is_left() {
    let (x, y) = table((200, 1), 0, |_, y, _| 1.5 + 1.5 * y);
    for lp in [Lp::ONE, Lp::INFINITY] {
        let threat = Threat::new(lp).whole(..);
        let linear = RobustLinear::builder().threat(threat.clone()).fit(&x, &y, 1.9).unwrap();
        let additive = RobustAdditive::builder().threat(threat).fit(&x, &y, 1.9).unwrap();
        for model in [AnyModel::from(linear), additive.into()] {
            assert_eq!(model.robust_error(&x, &y, 1.9).unwrap(), 0.0, "{lp} {model:?}");
        }
    }
}

#[test]
fn fits_against_edits_have_the_same_bits_on_any_number_of_threads() {
    let (x, y) = table((6000, 50), 0, |rng, y, column| {
        f64::from(rng.random_bool(0.3 + 0.1 * y * (column % 2) as f64))
    });
    let builder = RobustLinear::builder().threat(flips(Lp::ONE)).bandwidth(Bandwidth::Scaled(1.0));
    let additive = RobustAdditive::builder().threat(flips(Lp::ONE));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (builder.fit(&x, &y, 1.0).unwrap(), additive.fit(&x, &y, 1.0).unwrap()))
    });
    assert!(!one.0.is_constant() && !one.1.is_constant());
    assert_eq!((bits(&one.0), bits(&one.1)), (bits(&three.0), bits(&three.1)));
}

/// Rows of 20 words from a vocabulary of `words`, five of which tell the label.
fn hashed(rows: usize, words: usize) -> (Vec<usize>, Vec<usize>, Array1<bool>) {
    let mut rng = rng(0);
    let y = Array1::from_shape_fn(rows, |row| row % 2 == 0);
    let mut words_of = |&is_spam: &bool| {
        let telling =
            sample(&mut rng, 10, 5).into_iter().map(|word| word + 10 * usize::from(is_spam));
        telling
            .chain(sample(&mut rng, words - 20, 15).into_iter().map(|word| word + 20))
            .collect::<Vec<_>>()
    };
    let indices = y.iter().flat_map(&mut words_of).collect();
    ((0..=rows).map(|row| 20 * row).collect(), indices, y)
}

#[test]
fn empty_columns_change_nothing() {
    const SPACING: usize = 1 << 13;
    let (offsets, indices, y) = hashed(300, 256);
    let spread: Vec<usize> = indices.iter().map(|column| column * SPACING).collect();
    let ones = vec![1.0_f32; indices.len()];
    let (narrow, wide) = (
        Csr::new(256, &offsets, &indices, &ones),
        Csr::new(256 * SPACING, &offsets, &spread, &ones),
    );
    for (threat, eps) in [
        (Threat::new(Lp::TWO), 0.05),
        (flips(Lp::ONE).only_rise(..), 1.0),
        (Threat::new(Lp::INFINITY).range(.., 0.0, 1.0), 0.05),
    ] {
        let builder = RobustLinear::builder().threat(threat);
        let (small, large) =
            (builder.fit(&narrow, &y, eps).unwrap(), builder.fit(&wide, &y, eps).unwrap());
        assert_eq!(large.weights().slice(ndarray::s![..;SPACING]), small.weights());
        assert_eq!(
            large.weights().iter().filter(|&&weight| weight != 0.0).count(),
            small.weights().iter().filter(|&&weight| weight != 0.0).count()
        );
        assert_eq!(large.robust_error(&wide, &y, eps).unwrap(), 0.0);
    }
}

#[test]
fn a_very_wide_table_trains_and_certifies_within_ranges() {
    let (offsets, indices, y) = hashed(4000, 200_000);
    let ones = vec![1.0; indices.len()];
    let (train, test) = (
        Csr::new(200_000, &offsets[..=2000], &indices[..40_000], &ones[..40_000]),
        Csr::new(200_000, &offsets, &indices, &ones),
    );
    // Equal votes of the telling words have a radius of 5/√20 without ranges.
    for threat in [Threat::new(Lp::TWO), Threat::new(Lp::TWO).range(.., 0.0, 1.0)] {
        let model = RobustLinear::builder()
            .threat(threat)
            .fit(&train, y.slice(ndarray::s![..2000]), 0.8)
            .unwrap();
        assert_eq!(model.robust_error(&test, &y, 0.8).unwrap(), 0.0);
    }
}

#[test]
fn an_additive_fit_faces_a_few_edits_and_not_all_at_once() {
    let flags =
        |seed| table((1500, 15), seed, |rng, y, _| f64::from(rng.random_bool(0.9) == (y > 0.0)));
    // The same as categories, each with a level for either answer.
    let categories = |seed| {
        let (x, y) = flags(seed);
        (
            Array2::from_shape_fn((y.len(), 30), |(row, level)| {
                f64::from(x[(row, level / 2)] == (level % 2) as f64)
            }),
            y,
        )
    };
    let switches = (0..15)
        .fold(Threat::new(Lp::ONE), |threat, group| threat.one_hot(2 * group..2 * group + 2, 1.0));
    // Equal votes err if the wrong flags and the edits number 8, which these binomial tails give.
    for (edits, tail) in [(1.0, 0.0003), (3.0, 0.0127)] {
        for ([(x, y), (x_test, y_test)], threat) in
            [([0, 1].map(flags), flips(Lp::ONE)), ([0, 1].map(categories), switches.clone())]
        {
            let (offsets, indices, values) = compress(&x);
            let sparse = Csr::new(x.ncols(), &offsets, &indices, &values);
            let builder = RobustAdditive::builder().threat(threat);
            for model in
                [builder.fit(&x, &y, edits).unwrap(), builder.fit(&sparse, &y, edits).unwrap()]
            {
                let error = model.robust_error(&x_test, &y_test, edits).unwrap();
                assert!(error < tail + 0.01, "{edits} edits of {} columns: {error}", x.ncols());
                assert_eq!(
                    model.report().unwrap().robust_error,
                    model.robust_error(&x, &y, edits).unwrap()
                );
            }
        }
    }
}
