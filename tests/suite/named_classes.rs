//! Options that refer to a class by its label, such as `positive_class` and `class_budget`. A class
//! budget multiplies the attack radius ε for rows of that class, so 0 means "not attacked".
//!
//! The reference is the same fit on numeric labels, whose sort order already makes the intended
//! class positive.

use ndarray::{Array1, Array2, array};
use robust_linear::baselines::ConvexTraining;
use robust_linear::{
    AnyBuilder, AnyModel, Fit, FitOptions, Label, Lp, ModelKind, RobustLinear, RobustMulticlass,
    RobustPiecewise, Threat,
};

use crate::support::{assert_refused, overlapping, parameter_bits, ring};

const EPS: f64 = 0.3;

/// Returns rows, their numeric labels and their string labels. The label 1 is "fraud", which sorts
/// before "legit" and so would be the negative class by default.
fn fraud_table() -> (Array2<f64>, Array1<i8>, Array1<&'static str>) {
    let (x, y) = overlapping(400, 3, 0);
    let names = y.mapv(|y| if y > 0 { "fraud" } else { "legit" });
    (x, y, names)
}

/// Returns a builder for each of several methods. The first four build models with an adjustable
/// decision threshold.
fn builders<L: Label + Send + Sync + 'static>() -> [AnyBuilder<'static, f64, L>; 7] {
    [
        AnyBuilder::of_kind(ModelKind::Linear),
        AnyBuilder::of_kind(ModelKind::Additive),
        AnyBuilder::of_kind(ModelKind::Trees),
        AnyBuilder::new(RobustPiecewise::builder().pieces(3)),
        AnyBuilder::of_kind(ModelKind::PairwiseLinear),
        AnyBuilder::of_kind(ModelKind::Multiclass),
        AnyBuilder::new(ConvexTraining::logistic()),
    ]
}

#[test]
fn every_builder_uses_the_named_positive_class() {
    let (x, y, names) = fraud_table();
    let threat = Threat::new(Lp::INFINITY).only_fall(0);
    let by_order = FitOptions::new(threat.clone().negative_budget(0.0)).class_weight(1, 2.0);
    let by_name = FitOptions::new(threat)
        .class_budget("legit", 0.0)
        .class_weight("fraud", 2.0)
        .positive_class("fraud");
    for (numbered, named) in builders().into_iter().zip(builders()) {
        let expected = numbered.options(&by_order).fit(&x, &y, EPS).unwrap();
        let found = named.options(&by_name).fit(&x, &names, EPS).unwrap();
        assert_eq!(found.classes(), ["legit", "fraud"]);
        assert_eq!(parameter_bits(&found), parameter_bits(&expected));
        let loaded = AnyModel::<f64, String>::from_json(&found.to_json().unwrap()).unwrap();
        assert_eq!(loaded.classes(), ["legit", "fraud"]);
        assert_eq!(loaded.certified_radius(&x), expected.certified_radius(&x));
    }
}

#[test]
fn swapping_the_positive_class_preserves_predictions_and_radii() {
    let (x, _, y) = fraud_table();
    // `zip` stops after the first four builders, whose decision threshold can be adjusted.
    for (builder, norm) in
        builders().into_iter().zip([Lp::TWO, Lp::INFINITY, Lp::INFINITY, Lp::TWO])
    {
        let options = FitOptions::new(norm).class_budget("legit", 0.5);
        let model = builder.options(&options).fit(&x, &y, EPS).unwrap();
        assert!(model.with_positive_class("legit").unwrap().report().is_some());
        let swapped = model.with_positive_class("fraud").unwrap();
        assert_eq!(swapped.classes()[..], ["legit", "fraud"]);
        assert_eq!(swapped.predict(&x), model.predict(&x));
        let radii = [&swapped, &model].map(|model| model.certified_radius(&x).unwrap());
        approx::assert_relative_eq!(radii[0], radii[1], max_relative = 1e-9);

        let strict = swapped.with_false_positive_rate(&x, &y, 0.05).unwrap();
        let false_positives = strict
            .predict(&x)
            .unwrap()
            .iter()
            .zip(&y)
            .filter(|&pair| pair == (&"fraud", &"legit"))
            .count();
        assert!((1..=10).contains(&false_positives), "{false_positives} of 200");
        assert_refused(model.with_positive_class("spam"), "neither of the two");
    }
}

#[test]
fn a_warm_start_follows_the_named_class() {
    let (x, _, y) = fraud_table();
    let start = RobustLinear::fit(&x, &y, EPS).unwrap();
    let builder =
        RobustLinear::builder().positive_class("fraud").warm_start(&start).max_iterations(0);
    assert_eq!(builder.fit(&x, &y, EPS).unwrap().predict(&x), start.predict(&x));
}

#[test]
fn an_evaluation_says_which_class_is_attacked() {
    let model = RobustLinear::from_weights(&[1.0], 0.0, ["fraud", "legit"]).unwrap();
    let last_line = |fraud, legit| {
        let model = model
            .with_class_budget("fraud", fraud)
            .unwrap()
            .with_class_budget("legit", legit)
            .unwrap();
        let table =
            model.evaluate(&array![[-1.0], [1.0]], &["fraud", "legit"], 1.0).unwrap().to_string();
        table.lines().last().unwrap().to_owned()
    };
    assert_eq!(last_line(1.0, 0.0), r#"Only "fraud" is attacked."#);
    assert_eq!(last_line(0.0, 1.0), r#"Only "legit" is attacked."#);
    assert_eq!(last_line(2.0, 0.5), r#"Attacks move "fraud" by 2·ε, and "legit" by 0.5·ε."#);
    assert_eq!(last_line(0.0, 0.0), "No class is attacked.");
    assert!(last_line(1.0, 1.0).starts_with("all"));
}

#[test]
fn invalid_class_options_are_rejected() {
    let (x, _, y) = fraud_table();
    let builder = RobustLinear::builder();
    assert_refused(
        builder.clone().positive_class("Fraud").fit(&x, &y, EPS),
        "\"Fraud\" is neither",
    );
    assert_refused(builder.clone().class_budget("ok", 0.0).fit(&x, &y, EPS), "\"ok\" is neither");
    assert_refused(builder.class_budget("legit", -1.0).fit(&x, &y, EPS), "a class budget");

    let (x, y) = ring(30, 3, 0.1, 0);
    let builder = RobustMulticlass::builder();
    assert_refused(builder.clone().positive_class(1).fit(&x, &y, EPS), "more than two");
    for class in 0..3 {
        assert_refused(builder.clone().class_budget(class, 0.0).fit(&x, &y, EPS), "unequal");
    }
}

#[test]
fn options_that_depend_on_the_positive_class_fail_if_it_is_ambiguous() {
    let (x, y) = overlapping(400, 3, 0);
    let is_fraud = Array1::from_shape_fn(400, |row| y[row] > 0 && row % 10 == 0);
    let names = is_fraud.mapv(|is_fraud| if is_fraud { "fraud" } else { "legit" });
    let builder = RobustLinear::builder;
    for unnamed in [
        builder().false_positive_rate(0.05),
        builder().increasing(0),
        builder().threat(Threat::default().negative_budget(0.0)),
    ] {
        assert_refused(unnamed.fit(&x, &names, EPS), "`positive_class`");
        for label in ["fraud", "legit"] {
            assert_eq!(
                unnamed.clone().positive_class(label).fit(&x, &names, EPS).unwrap().classes()[1],
                label
            );
        }
    }
    assert_refused(AnyModel::builder().increasing(0).choose(&x, &names, EPS), "`positive_class`");

    // By default, the label that sorts last is positive. That choice is unambiguous if the label is
    // the rarer one, is `true`, or is the larger number.
    let rare_sorts_last = names.mapv(|name| if name == "fraud" { "spam" } else { "ham" });
    assert!(builder().increasing(0).fit(&x, &rare_sorts_last, EPS).is_ok());
    assert!(
        RobustLinear::builder().increasing(0).fit(&x, &is_fraud.mapv(|value| !value), EPS).is_ok()
    );
    let labelled_with = |pair: [&'static str; 2]| is_fraud.mapv(|value| pair[usize::from(value)]);
    assert!(builder().increasing(0).fit(&x, &labelled_with(["1", "0"]), EPS).is_ok());
    // As text, "9" sorts last, but it is the more common label and the smaller number.
    assert_refused(
        builder().increasing(0).fit(&x, &labelled_with(["9", "10"]), EPS),
        "`positive_class`",
    );

    // An ambiguous positive class stays ambiguous after `with_threat`, `cast` and saving. A named
    // positive class stays named.
    let model = builder().balanced(true).fit(&x, &names, EPS).unwrap();
    let after_threat_and_cast = |model: &RobustLinear<f64, &'static str>| {
        model.with_threat(Lp::ONE).unwrap().cast::<f64>().unwrap()
    };
    assert_refused(
        after_threat_and_cast(&model).with_false_positive_bound(&x, &names, 0.2, 0.9),
        "`with_positive_class`",
    );
    assert_refused(model.roc_curve(&x, &names, EPS), "`with_positive_class`");
    let loaded = AnyModel::<f64, String>::from_json(&model.to_json().unwrap()).unwrap();
    assert_refused(
        loaded.with_false_positive_rate(&x, &names.mapv(String::from), 0.2),
        "`with_positive_class`",
    );
    for label in ["fraud", "legit"] {
        let named = after_threat_and_cast(&model.with_positive_class(label).unwrap());
        assert!(named.with_false_positive_bound(&x, &names, 0.2, 0.9).is_ok());
    }
}
