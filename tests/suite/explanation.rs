use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, ArrayView1, Axis, array};
use robust_linear::{AnyModel, Csr, Explainer, RobustLinear};

use crate::support::{ESTIMATORS, MANY_CLASSES, assert_refused, compress, ring};

/// The lead of `label` over `rival` in each row, from the public scores.
fn leads(model: &AnyModel<f64, usize>, x: &Array2<f64>, label: usize, rival: usize) -> Array1<f64> {
    let (pair, sign) = if label > rival { ([rival, label], 1.0) } else { ([label, rival], -1.0) };
    let scores = match model {
        AnyModel::Multiclass(_) | AnyModel::Piecewise(_) => {
            let scores = model.scores(x).unwrap();
            Ok(&scores.column(pair[1]) - &scores.column(pair[0]))
        }
        AnyModel::PairwiseLinear(model) => {
            model.pairs().iter().find(|own| *own.classes() == pair).unwrap().scores(x)
        }
        AnyModel::PairwiseAdditive(model) => {
            model.pairs().iter().find(|own| *own.classes() == pair).unwrap().scores(x)
        }
        AnyModel::PairwiseTrees(model) => {
            model.pairs().iter().find(|own| *own.classes() == pair).unwrap().scores(x)
        }
        model => model.scores(x).map(|scores| scores.column(1).to_owned()),
    };
    sign * scores.unwrap()
}

/// The `background` with one column taken from `row`.
fn with_column(background: &Array2<f64>, row: ArrayView1<'_, f64>, column: usize) -> Array2<f64> {
    let mut mixed = background.clone();
    mixed.column_mut(column).fill(row[column]);
    mixed
}

#[test]
fn a_contribution_is_what_putting_that_value_into_the_background_gains() {
    let many = MANY_CLASSES.map(|method| (method, 4));
    for (method, n_classes) in many.into_iter().chain(ESTIMATORS.map(|method| (method, 2))) {
        let (x, y) = ring(200, n_classes, 1.0, 0);
        let model = method.fit(&x, &y, 0.1).unwrap();
        let [new, background] =
            [1, 2].map(|seed| ring(12, n_classes, 1.0, seed).0.mapv(f64::trunc));
        // Several pieces are explained by the two that decide a row, which their own tests check.
        let has_pieces =
            matches!(&model, AnyModel::Piecewise(model) if model.n_pieces() > n_classes);
        let explanations = model.explain(&new, &background).unwrap();
        assert_eq!(explanations.len(), new.nrows());
        let rows = explanations.iter().zip(new.outer_iter()).zip(model.predict(&new).unwrap());
        for ((why, row), label) in rows.filter(|_| !has_pieces) {
            let mean_lead =
                |x: &Array2<f64>| leads(&model, x, why.label, why.rival).mean().unwrap();
            assert!(why.label == label && why.rival != label);
            assert!(why.contributions.is_sorted_by(|a, b| a.1 >= b.1));
            assert_abs_diff_eq!(why.baseline, mean_lead(&background), epsilon = 1e-9);
            // Where columns interact, a column's share depends on the others.
            let is_sum = !method.has_rules() || model.has_exact_certificates();
            for &(column, share) in why.contributions.iter().filter(|_| is_sum) {
                assert_abs_diff_eq!(
                    share,
                    mean_lead(&with_column(&background, row, column)) - why.baseline,
                    epsilon = 1e-9
                );
            }
            let lead = mean_lead(&row.insert_axis(Axis(0)).to_owned());
            let total: f64 = why.contributions.iter().map(|&(_, share)| share).sum();
            assert_abs_diff_eq!(why.baseline + total, lead, epsilon = 1e-9);
            if let AnyModel::Multiclass(_) = model {
                let lead_over =
                    |rival| leads(&model, &row.insert_axis(Axis(0)).to_owned(), label, rival)[0];
                assert!((0..n_classes).all(|other| other == label || lead_over(other) >= lead));
            }
        }

        let (offsets, indices, values) = compress(&new);
        assert_eq!(
            model.explain(&Csr::new(2, &offsets, &indices, &values), &background).unwrap(),
            explanations
        );
        let explainer = Explainer::new(model, &background).unwrap();
        assert_eq!(explainer.explain(&new).unwrap(), explanations);
    }
}

#[test]
fn beside_a_row_of_zeros_a_sparse_row_lists_only_its_own_words() {
    let model =
        RobustLinear::from_weights(&Array1::linspace(0.0, 999.0, 1000), -5.0, ["ham", "spam"])
            .unwrap();
    let message = Csr::new(1000, &[0, 2], &[3, 40], &[2.0, 1.0]);
    let why = model.explain(&message, &Array2::zeros((1, 1000))).unwrap().remove(0);
    assert_eq!((why.baseline, why.contributions), (-5.0, vec![(40, 40.0), (3, 6.0)]));
}

#[test]
fn bad_input_is_refused() {
    let model = RobustLinear::from_weights(&[1.0, 1.0], 0.0, [0, 1]).unwrap();
    let x = array![[1.0, 2.0]];
    assert_refused(model.explain(&x, &Array2::zeros((0, 2))), "empty");
    assert_refused(model.explain(&x, &array![[0.0]]), "expected 2 columns");
    assert_refused(model.explain(&x, &array![[0.0, f64::NAN]]), "the background has a value");

    let wide = RobustLinear::from_weights(&Array1::ones(10_000), 0.0, [0, 1]).unwrap();
    let empty_rows = Csr::<f64>::new(10_000, &[0; 10_001], &[], &[]);
    assert_refused(wide.explain(&empty_rows, &Array2::ones((1, 10_000))), "too many contributions");
}
