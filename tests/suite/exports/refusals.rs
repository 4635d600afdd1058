//! A format that cannot hold a model must refuse it, with the reason and a format that can.

use robust_linear::{AnyModel, Condition, RobustTrees, Rule};

use crate::support::assert_refused;

fn stump(value: f64) -> RobustTrees<f64, i8> {
    RobustTrees::from_rules(2, [Rule::new([Condition::at_least(0, 0.5)], value)], 0.0, [0, 1])
        .unwrap()
}

#[test]
fn other_kinds_of_model_are_sent_to_onnx() {
    let cases = [
        ("model-v1", "not a sum of trees"),
        ("model-v2-multiclass", "not a sum of trees"),
        ("model-v6", "not a sum of trees"),
        ("model-v2-pairwise-additive", "cannot vote"),
    ];
    for (name, reason) in cases {
        let file = std::fs::read_to_string(format!("tests/fixtures/{name}.json")).unwrap();
        let model = AnyModel::<f64, String>::from_json(&file).unwrap();
        for export in [model.to_lightgbm(), model.to_xgboost()] {
            assert_refused(export.clone(), reason);
            assert_refused(export, "export it as ONNX");
        }
    }
}

#[test]
fn names_that_a_library_would_confuse_are_refused() {
    let named = |names: [&str; 2]| stump(1.0).with_column_names(names).unwrap();
    assert_refused(named(["a b", "a_b"]).to_lightgbm(), "would be called \"a_b\"");
    assert_refused(named(["a", "a"]).to_xgboost(), "same name");
    assert_refused(named(["a", "b\u{1}"]).to_xgboost(), "control character");
    let model = named(["city", "age"]).with_categories(0, ["Bonn", "Köln"]).unwrap();
    assert_refused(model.to_xgboost(), "\"city\" has the category \"Köln\"");
    let served = RobustTrees::<f64, _>::from_lightgbm(model.to_lightgbm().unwrap(), [0, 1]);
    assert_eq!(served.unwrap().categories(0).unwrap(), ["Bonn", "Köln"]);
}

#[test]
fn scores_beyond_the_range_of_f32_are_refused_only_for_xgboost() {
    for (value, reason) in [(1e39, "overflows"), (1e-7, "so small")] {
        assert_refused(stump(value).to_xgboost(), reason);
        assert!(stump(value).to_lightgbm().is_ok());
    }
}

/// A condition with a gap needs two copies of the rest of its rule, so this rule needs 2⁴⁰ chains.
#[test]
fn rules_that_would_need_too_many_nodes_are_refused() {
    let with_gap = |column| {
        let mut condition = Condition::at_least(column, 0.0);
        condition.gaps.push(1.0..2.0);
        condition
    };
    let rule = Rule::new(Vec::from_iter((0..40).map(with_gap)), 1.0);
    let model = RobustTrees::from_rules(40, [rule], 0.0, [0, 1]).unwrap();
    assert_refused(model.to_lightgbm(), "too many comparisons");
    let wide = RobustTrees::from_rules(1 << 23, [], 0.0, [0, 1]).unwrap();
    assert_refused(wide.to_xgboost(), "too many columns");
}
