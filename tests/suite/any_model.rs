//! What generic code gets from any kind of model, and from the types that wrap one.

use std::fmt::Debug;

use ndarray::{Array1, Array2};
use robust_linear::{AnyModel, Calibrated, Classifier, Lp, RobustLinear, Threat};

use crate::support::{ESTIMATORS, MANY_CLASSES, Method, assert_refused, ring};

/// Everything that the trait says about some rows.
fn answers(model: &impl Classifier<f64, usize>, x: &Array2<f64>, y: &Array1<usize>) -> String {
    let answers: [&dyn Debug; 13] = [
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
    format!("{answers:?}")
}

#[test]
fn wrappers_answer_as_the_model_inside_does() {
    let (x, y) = ring(30, 2, 1.0, 0);
    let linear = RobustLinear::fit(&x, &y, 0.1).unwrap();
    assert_eq!(answers(&AnyModel::from(linear.clone()), &x, &y), answers(&linear, &x, &y));

    let (x, y) = ring(30, 3, 1.0, 0);
    for method in MANY_CLASSES {
        let model = method.fit(&x, &y, 0.1).unwrap();
        let calibrated = Calibrated::fit(model.clone(), &x, &y).unwrap();
        let moved = calibrated.with_threat(Lp::ONE).unwrap();
        assert_eq!(moved.probabilities(&x), calibrated.probabilities(&x));
        assert_eq!(calibrated.predict(&x), model.predict(&x));

        let wrapped = AnyModel::from(calibrated);
        assert_eq!(answers(&wrapped, &x, &y), answers(&model, &x, &y), "{method:?}");
        assert_eq!(wrapped.scores(&x), model.scores(&x));
    }
}

#[test]
fn every_kind_has_its_columns_its_threat_and_a_report_that_is_true() {
    let many = MANY_CLASSES.map(|method| (method, 5));
    for (method, n_classes) in many.into_iter().chain(ESTIMATORS.map(|method| (method, 2))) {
        let (x, y) = ring(300, n_classes, 1.3, 0);
        let model = method.fit(&x, &y, 0.2).unwrap();
        let (report, errors) =
            (model.report().unwrap(), model.evaluate(&x, &y, 0.2).unwrap().overall());
        assert_eq!(
            (model.n_columns(), report.eps, report.clean_error, report.robust_error),
            (2, 0.2, errors.clean_error(), errors.robust_error()),
            "{method:?}"
        );

        let frozen = model.with_threat(Threat::new(Lp::INFINITY).freeze(..)).unwrap();
        assert_eq!((frozen.report(), frozen.threat().norm().norm(&[3.0, 4.0])), (None, 4.0));
        assert_refused(model.with_threat(Threat::new(Lp::TWO).freeze(2)), "column 2");
    }
}

#[test]
fn a_pairwise_models_scores_and_rivals_are_those_of_its_weakest_contests() {
    let (x, y) = ring(200, 5, 1.5, 0);
    let AnyModel::PairwiseLinear(model) = Method::LinearPairs.fit(&x, &y, 0.1).unwrap() else {
        panic!("another kind of model");
    };
    // These lie around the centre, where some rows have no class that wins every contest.
    let x = x * 0.05;
    let labels = model.predict(&x).unwrap();
    let mut least_leads = Array2::from_elem((200, 5), f64::INFINITY);
    let mut weakest = vec![(f64::INFINITY, None); 200];
    for pair in model.pairs() {
        let [negative, positive] = *pair.classes();
        let (scores, radii) = (pair.scores(&x).unwrap(), pair.certified_radius(&x).unwrap());
        for (row, &score) in scores.indexed_iter() {
            for (class, rival, lead) in [(negative, positive, -score), (positive, negative, score)]
            {
                least_leads[(row, class)] = least_leads[(row, class)].min(lead);
                let radius = if lead > 0.0 { radii[row] } else { 0.0 };
                if class == labels[row] && radius < weakest[row].0 {
                    weakest[row] = (radius, Some(rival));
                }
            }
        }
    }
    assert!(weakest.iter().any(|&(radius, _)| radius == 0.0));
    assert_eq!(model.scores(&x).unwrap(), least_leads);
    assert_eq!(
        model.nearest_rival(&x).unwrap(),
        Array1::from_iter(weakest.iter().map(|own| own.1))
    );
}
