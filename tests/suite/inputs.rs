//! The types that a caller may pass for a table, a norm, and a smoothing (the smooth function that
//! replaces the 0-1 loss in training).

use std::sync::Arc;

use ndarray::{Array2, array, s};
use robust_linear::{
    AnyBuilder, Calibrated, Classifier, Csr, Fit, Lp, Mahalanobis, ModelKind, Norm, RobustLinear,
    Sigmoid, Smoothing,
};

use crate::support::{
    assert_refused, correlated_covariance, csr_parts, overlapping, parameter_bits,
};

#[test]
fn nested_vectors_and_sparse_rows_give_the_same_results_as_an_array() {
    let (x, y) = overlapping(700, 5, 0);
    let rows = Vec::from_iter(x.outer_iter().map(|row| row.to_vec()));
    let (offsets, indices, values) = csr_parts(&x);
    for kind in [ModelKind::Linear, ModelKind::Trees, ModelKind::Multiclass, ModelKind::Piecewise] {
        let model = AnyBuilder::of_kind(kind).fit(&x, &y, 0.1).unwrap();
        assert_eq!(
            parameter_bits(&AnyBuilder::of_kind(kind).fit(&rows, &y, 0.1).unwrap()),
            parameter_bits(&model)
        );
        let attacked = model.attack(&x, &y, 0.1).unwrap();
        assert_eq!(model.attack(&rows, &y, 0.1).unwrap(), attacked);
        let attacked_sparse = model.attack(&Csr::new(5, &offsets, &indices, &values), &y, 0.1);
        approx::assert_abs_diff_eq!(attacked_sparse.unwrap(), attacked, epsilon = 1e-12);
    }
}

#[test]
fn one_row_may_be_a_slice_an_array_or_a_view() {
    let model = RobustLinear::from_weights(&[1.0_f32, -2.0], 0.5, [0, 1]).unwrap();
    let table = array![[3.0, 9.0], [1.0, 9.0]];
    for scores in [
        model.scores(&[3.0, 1.0]),
        model.scores(&[3.0, 1.0][..]),
        model.scores(&vec![3.0, 1.0]),
        model.scores(&array![3.0, 1.0]),
        model.scores(&table.column(0)),
        model.scores(&array![1.0, 3.0].slice(s![..;-1])),
        model.scores(&[[3.0, 1.0]]),
        model.scores(&Arc::new(array![[3.0, 1.0]])),
    ] {
        assert_eq!(scores.unwrap(), array![1.5]);
    }
    assert_refused(model.predict(&[3.0]), "expected 2 columns, found 1");
    assert_refused(model.predict(&[vec![3.0, 1.0], vec![2.0]]), "row 1 has length 1");
    assert_refused(
        RobustLinear::fit(&[1.0, 2.0], &[0, 1], 0.1),
        "a flat list of values is one row",
    );
    assert_eq!(model.predict(&Vec::<Vec<f32>>::new()).unwrap().len(), 0);
    assert_refused(RobustLinear::<f32, i8>::fit(&Vec::<Vec<f32>>::new(), &[], 0.1), "0 rows");
}

#[test]
fn generic_code_gets_a_score_for_each_class() {
    fn scores(model: &impl Classifier<f64, i8>) -> Array2<f64> {
        model.scores(&[3.0, 1.0]).unwrap()
    }
    let model = RobustLinear::from_weights(&[1.0, -2.0], 0.5, [-1, 1]).unwrap();
    assert_eq!(scores(&model), array![[-1.5, 1.5]]);
    let (x, y) = overlapping(50, 2, 0);
    assert_eq!(scores(&Calibrated::fit(model, &x, &y).unwrap()), array![[-1.5, 1.5]]);
}

#[test]
fn a_boxed_or_shared_norm_or_smoothing_gives_the_same_saved_model() {
    let (x, y) = overlapping(300, 3, 0);
    let fit_to_json = |builder: robust_linear::Builder<f64, i8>| {
        builder.fit(&x, &y, 0.2).unwrap().to_json().unwrap()
    };
    let (builder, mahalanobis) =
        (RobustLinear::builder, Mahalanobis::from_covariance(&correlated_covariance(3)).unwrap());
    let (norm, smoothing): (Box<dyn Norm>, Arc<dyn Smoothing>) =
        (Box::new(Lp::ONE), Arc::new(Sigmoid));
    assert_eq!(
        fit_to_json(builder().norm(norm).smoothing(smoothing)),
        fit_to_json(builder().norm(Lp::ONE).smoothing(Sigmoid))
    );
    assert_eq!(
        fit_to_json(builder().norm(Arc::new(mahalanobis.clone()))),
        fit_to_json(builder().norm(mahalanobis))
    );
}
