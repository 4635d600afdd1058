//! Tests of the `Classifier` trait on every kind of model, and on two wrappers: `AnyModel`, an enum
//! of all the kinds, and `Calibrated`, which adds class probabilities.

use std::fmt::Debug;

use ndarray::{Array1, Array2};
use robust_linear::{AnyModel, Calibrated, Classifier, Lp, RobustLinear, Threat};

use crate::support::{MULTICLASS_METHODS, Method, NON_BASELINE_METHODS, assert_refused, ring};

/// The outputs of the `Classifier` methods on `x` and `y`, formatted as one string so that models
/// of different types can be compared.
fn trait_outputs(
    model: &impl Classifier<f64, usize>,
    x: &Array2<f64>,
    y: &Array1<usize>,
) -> String {
    let outputs: [&dyn Debug; 13] = [
        &model.classes(),
        &model.n_columns(),
        model.threat(),
        &model.report(),
        &model.has_exact_certificates(),
        &model.predict(x).unwrap().to_vec(),
        &model.certified_radius(x).unwrap().to_vec(),
        &model.nearest_rival(x).unwrap().to_vec(),
        &model.evaluate(x, y, 0.3).unwrap(),
        &model.explain(x, x).unwrap(),
        &model.attack_edits(x, y, 0.3).unwrap(),
        &model.cheapest_evasion(x).unwrap(),
        &model.with_threat(Lp::ONE).unwrap().certified_radius(x).unwrap().to_vec(),
    ];
    format!("{outputs:?}")
}

#[test]
fn wrappers_give_the_same_outputs_as_the_wrapped_model() {
    let (x, y) = ring(30, 2, 1.0, 0);
    let linear = RobustLinear::fit(&x, &y, 0.1).unwrap();
    assert_eq!(
        trait_outputs(&AnyModel::from(linear.clone()), &x, &y),
        trait_outputs(&linear, &x, &y)
    );

    let (x, y) = ring(30, 3, 1.0, 0);
    for method in MULTICLASS_METHODS {
        let model = method.fit(&x, &y, 0.1).unwrap();
        let calibrated = Calibrated::fit(model.clone(), &x, &y).unwrap();
        let under_l1 = calibrated.with_threat(Lp::ONE).unwrap();
        assert_eq!(under_l1.probabilities(&x), calibrated.probabilities(&x));
        assert_eq!(calibrated.predict(&x), model.predict(&x));

        let wrapped = AnyModel::from(calibrated);
        assert_eq!(trait_outputs(&wrapped, &x, &y), trait_outputs(&model, &x, &y), "{method:?}");
        assert_eq!(wrapped.scores(&x), model.scores(&x));
    }
}

#[test]
fn every_kind_reports_its_columns_threat_and_training_errors() {
    let multiclass = MULTICLASS_METHODS.map(|method| (method, 5));
    for (method, n_classes) in
        multiclass.into_iter().chain(NON_BASELINE_METHODS.map(|method| (method, 2)))
    {
        let (x, y) = ring(300, n_classes, 1.3, 0);
        let model = method.fit(&x, &y, 0.2).unwrap();
        let (report, errors) =
            (model.report().unwrap(), model.evaluate(&x, &y, 0.2).unwrap().overall());
        assert_eq!(
            (model.n_columns(), report.eps, report.clean_error, report.robust_error),
            (2, 0.2, errors.clean_error(), errors.robust_error()),
            "{method:?}"
        );

        // A new threat model discards the fit report. The norm of (3, 4) is 4 under ℓ∞.
        let frozen = model.with_threat(Threat::new(Lp::INFINITY).freeze(..)).unwrap();
        assert_eq!((frozen.report(), frozen.threat().norm().norm(&[3.0, 4.0])), (None, 4.0));
        assert_refused(model.with_threat(Threat::new(Lp::TWO).freeze(2)), "column 2");
    }
}

/// The expected values are computed from the binary model of each pair of classes. A class's score
/// is its smallest margin over any other class. `nearest_rival` is the class whose binary model
/// against the predicted class gives the smallest certified radius.
#[test]
fn one_vs_one_scores_and_nearest_rivals_match_the_binary_models() {
    let (x, y) = ring(200, 5, 1.5, 0);
    let AnyModel::PairwiseLinear(model) = Method::PairwiseLinear.fit(&x, &y, 0.1).unwrap() else {
        panic!("another kind of model");
    };
    // Shrink the rows towards the centre, where sometimes no class wins all of its comparisons.
    let x = x * 0.05;
    let labels = model.predict(&x).unwrap();
    let mut min_margins = Array2::from_elem((200, 5), f64::INFINITY);
    // For each row, the smallest radius so far and the other class of the binary model that gave
    // it.
    let mut nearest = vec![(f64::INFINITY, None); 200];
    for pair in model.pairs() {
        let [negative, positive] = *pair.classes();
        let (scores, radii) = (pair.scores(&x).unwrap(), pair.certified_radius(&x).unwrap());
        for (row, &score) in scores.indexed_iter() {
            for (class, other, margin) in
                [(negative, positive, -score), (positive, negative, score)]
            {
                min_margins[(row, class)] = min_margins[(row, class)].min(margin);
                let radius = if margin > 0.0 { radii[row] } else { 0.0 };
                if class == labels[row] && radius < nearest[row].0 {
                    nearest[row] = (radius, Some(other));
                }
            }
        }
    }
    assert!(nearest.iter().any(|&(radius, _)| radius == 0.0));
    assert_eq!(model.scores(&x).unwrap(), min_margins);
    assert_eq!(
        model.nearest_rival(&x).unwrap(),
        Array1::from_iter(nearest.iter().map(|&(_, other)| other))
    );
}
