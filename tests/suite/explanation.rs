//! Tests of `explain`, which splits the margin of the predicted class (`label`) over the runner-up
//! (`rival`) into a baseline and one contribution per column. The baseline is the mean of that
//! margin over background data.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, ArrayView1, Axis, array};
use robust_linear::{AnyModel, Csr, Explainer, RobustLinear};

use crate::support::{MULTICLASS_METHODS, NON_BASELINE_METHODS, assert_refused, csr_parts, ring};

/// The margin of class `label` over class `other` for each row, computed from the public scores.
fn margins(
    model: &AnyModel<f64, usize>,
    x: &Array2<f64>,
    label: usize,
    other: usize,
) -> Array1<f64> {
    let (pair, sign) = if label > other { ([other, label], 1.0) } else { ([label, other], -1.0) };
    let scores = match model {
        AnyModel::Multiclass(_) | AnyModel::Piecewise(_) => {
            let scores = model.scores(x).unwrap();
            Ok(&scores.column(pair[1]) - &scores.column(pair[0]))
        }
        AnyModel::PairwiseLinear(model) => {
            model.pairs().iter().find(|binary| *binary.classes() == pair).unwrap().scores(x)
        }
        AnyModel::PairwiseAdditive(model) => {
            model.pairs().iter().find(|binary| *binary.classes() == pair).unwrap().scores(x)
        }
        AnyModel::PairwiseTrees(model) => {
            model.pairs().iter().find(|binary| *binary.classes() == pair).unwrap().scores(x)
        }
        model => model.scores(x).map(|scores| scores.column(1).to_owned()),
    };
    sign * scores.unwrap()
}

/// A copy of `background` in which every value of `column` is replaced by that of `row`.
fn with_value_from_row(
    background: &Array2<f64>,
    row: ArrayView1<'_, f64>,
    column: usize,
) -> Array2<f64> {
    let mut mixed = background.clone();
    mixed.column_mut(column).fill(row[column]);
    mixed
}

/// For a model that is a sum over columns, a column's contribution is the change in the mean margin
/// when the row's value is substituted into all background rows. This is its SHAP value.
#[test]
fn contributions_match_substituting_each_value_into_the_background() {
    let multiclass = MULTICLASS_METHODS.map(|method| (method, 4));
    for (method, n_classes) in
        multiclass.into_iter().chain(NON_BASELINE_METHODS.map(|method| (method, 2)))
    {
        let (x, y) = ring(200, n_classes, 1.0, 0);
        let model = method.fit(&x, &y, 0.1).unwrap();
        // Truncating gives many zeros, for the sparse check below.
        let [x_new, background] =
            [1, 2].map(|seed| ring(12, n_classes, 1.0, seed).0.mapv(f64::trunc));
        // A piecewise-linear model may have several linear scores (pieces) per class. It is then
        // explained by the two pieces that decide the row, so the checks in the loop do not apply.
        // The piecewise-linear tests cover that case.
        let has_extra_pieces =
            matches!(&model, AnyModel::Piecewise(model) if model.n_pieces() > n_classes);
        let explanations = model.explain(&x_new, &background).unwrap();
        assert_eq!(explanations.len(), x_new.nrows());
        let rows = explanations.iter().zip(x_new.outer_iter()).zip(model.predict(&x_new).unwrap());
        for ((explanation, row), label) in rows.filter(|_| !has_extra_pieces) {
            let mean_margin = |x: &Array2<f64>| {
                margins(&model, x, explanation.label, explanation.rival).mean().unwrap()
            };
            assert!(explanation.label == label && explanation.rival != label);
            assert!(explanation.contributions.is_sorted_by(|a, b| a.1 >= b.1));
            assert_abs_diff_eq!(explanation.baseline, mean_margin(&background), epsilon = 1e-9);
            // If columns interact, as they can in trees, a contribution depends on the other
            // columns, so only the total is checked. Trees whose certificates are exact have no
            // interactions.
            let is_additive = !method.may_use_trees() || model.has_exact_certificates();
            for &(column, contribution) in explanation.contributions.iter().filter(|_| is_additive)
            {
                assert_abs_diff_eq!(
                    contribution,
                    mean_margin(&with_value_from_row(&background, row, column))
                        - explanation.baseline,
                    epsilon = 1e-9
                );
            }
            let margin = mean_margin(&row.insert_axis(Axis(0)).to_owned());
            let total: f64 =
                explanation.contributions.iter().map(|&(_, contribution)| contribution).sum();
            assert_abs_diff_eq!(explanation.baseline + total, margin, epsilon = 1e-9);
            // The runner-up must be the class over which the margin is smallest.
            if let AnyModel::Multiclass(_) = model {
                let margin_over =
                    |other| margins(&model, &row.insert_axis(Axis(0)).to_owned(), label, other)[0];
                assert!((0..n_classes).all(|other| other == label || margin_over(other) >= margin));
            }
        }

        let (offsets, indices, values) = csr_parts(&x_new);
        assert_eq!(
            model.explain(&Csr::new(2, &offsets, &indices, &values), &background).unwrap(),
            explanations
        );
        let explainer = Explainer::new(model, &background).unwrap();
        assert_eq!(explainer.explain(&x_new).unwrap(), explanations);
    }
}

#[test]
fn with_a_zero_background_only_the_stored_values_of_a_sparse_row_contribute() {
    let model =
        RobustLinear::from_weights(&Array1::linspace(0.0, 999.0, 1000), -5.0, ["ham", "spam"])
            .unwrap();
    let message = Csr::new(1000, &[0, 2], &[3, 40], &[2.0, 1.0]);
    let explanation = model.explain(&message, &Array2::zeros((1, 1000))).unwrap().remove(0);
    assert_eq!(
        (explanation.baseline, explanation.contributions),
        (-5.0, vec![(40, 40.0), (3, 6.0)])
    );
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
