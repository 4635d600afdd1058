//! Attacker files (`ThreatSpec`), patterns of column names, and unlimited columns.

use approx::assert_relative_eq;
use ndarray::array;
use proptest::prelude::*;
use robust_linear::pipeline::{Column, NamedThreat, Schema, ThreatSpec, Word, matches_pattern};
use robust_linear::{
    AnyBuilder, AnyModel, Condition, Fit, FitOptions, Lp, ModelKind, Result, RobustAdditive,
    RobustLinear, RobustTrees, Rule, StepFunction, Threat,
};

use crate::support::{assert_refused, normal, rng, seeded_config};

const HEADER: [&str; 7] = ["id", "nb_dots", "nb_www", "age", "job", "owns", "default"];
const RECORDS: [[&str; 7]; 2] =
    [["u1", "2", "3", "30", "cook", "0", "a"], ["u2", "6", "5", "50", "clerk", "1", "b"]];

/// The threat model that `file` describes. The encoded columns are nb_dots, nb_www, age, two levels
/// of job, and owns.
fn threat(file: &str) -> Result<Threat> {
    let schema = Schema::builder().ignore(["id"]).learn(HEADER, RECORDS, "default")?;
    Ok(ThreatSpec::from_toml(file)?
        .threat(&schema, &schema.encode(HEADER, RECORDS)?.x, HEADER)?
        .into())
}

/// The smallest ε at which the attacker of `file` can raise each column of a fixed row by 1.
fn costs_of_raising(file: &str) -> [f64; 5] {
    let row = [2.0, 3.0, 30.0, 0.0, 1.0, 0.0];
    [0, 1, 2, 3, 5].map(|column| {
        let rule = Rule::new([Condition::at_least(column, row[column] + 1.0)], 2.0);
        let model = RobustTrees::from_rules(6, [rule], -1.0, [0, 1]).unwrap();
        model.with_threat(threat(file).unwrap()).unwrap().certified_radius(&row).unwrap()[0]
    })
}

#[test]
fn a_column_follows_its_name_then_the_longest_pattern_then_the_default() {
    let inf = f64::INFINITY;
    for (file, expected) in [
        ("eps = 3", [1.0; 5]),
        (
            "eps = 3\ndefault = 'Frozen'\n[columns]\n'NB_*' = { scale = 4 }",
            [0.25, 0.25, inf, inf, inf],
        ),
        (
            "eps = 3\n[columns]\n'*' = 'frozen'\n'*_w*' = 'movable'\nAge = { scale = 2 }",
            [inf, 1.0, 0.5, inf, inf],
        ),
        (
            "eps = 3\n[columns]\n'nb_*' = 'only_fall'\nnb_www = 'whole'\nid = 'frozen'",
            [inf, 1.0, 1.0, 1.0, 1.0],
        ),
        (
            "eps = 3\nstandardise = true\nswitch_cost = 2\n[columns.owns]\nswitch_cost = 7",
            [0.5, 1.0, 0.1, 2.0, 7.0],
        ),
        (
            "\u{feff}eps = 0.5\r\n[budget]\r\na = 0.5\r\n[columns]\r\nage.range = [-inf, 30]",
            [1.0, 1.0, inf, 0.25, 0.25],
        ),
        (
            "eps = 3\nnorm = 'l1'\ndefault = 'unlimited'\n[columns]\nage = 'movable'",
            [0.0, 0.0, 1.0, 0.0, 0.0],
        ),
    ] {
        assert_relative_eq!(&costs_of_raising(file)[..], &expected[..], epsilon = 1e-8);
    }
}

#[test]
fn a_mistake_in_a_file_is_an_error_that_names_it() {
    for (file, expected) in [
        ("norm = 1", "missing field `eps`"),
        ("eps = 1\nnrom = 1", "unknown field `nrom`"),
        ("eps = -1", "eps must be"),
        ("eps = 1\nnorm = 'max'", "neither a number nor `inf`"),
        ("eps = 1\n[budget]\na = -1", "a class budget"),
        ("eps = 1\n[columns]\nage = 'fixed'", "unknown word \"fixed\""),
        ("eps = 1\n[columns]\nage = { scael = 2 }", "unknown field `scael`"),
        ("eps = 1\n[columns]\nagee = 'frozen'", "\"agee\" is not in the table"),
        ("eps = 1\n[columns]\n'num_*' = 'frozen'", "matches no column"),
        ("eps = 1\n[columns]\nnb.dots = 'frozen'", "needs double quotes"),
        ("eps = 1\n[columns]\ndefault = 'frozen'", "move it above [columns]"),
        ("[columns]\nage = 'frozen'\neps = 1", "belong above [columns]"),
        ("eps = 1\n[columns]\nage = 'frozen'\nAGE = 'movable'", "equally well"),
        ("eps = 1\n[columns]\n'nb_*' = 'frozen'\n'*www' = 'movable'", "equally well"),
        ("eps = 1\ndefault = 'only_rise'", "\"job\" holds categories"),
        ("eps = 1\n[columns]\nage = { range = [9, 1] }", "invalid `range`"),
        ("eps = 1\n[columns]\nage = { range = [1, 2, 3] }", "two numbers"),
        ("eps = 1\n[columns]\nage = { frozen = true, unlimited = true }", "is frozen"),
        ("eps = 1\n[columns]\nage = { scale = 2, unlimited = true }", "no scale"),
    ] {
        assert_refused(threat(file), expected);
    }
}

#[test]
fn three_lines_allow_five_of_241_flags_to_be_added() {
    let names = Vec::from_iter((0..=241).map(|flag| format!("p{flag}")));
    let mut rng = rng(0);
    let records = Vec::from_iter((0..40).map(|_| {
        Vec::from_iter((0..=241).map(|_| if normal(&mut rng) > 0.0 { "1" } else { "0" }))
    }));
    let schema = Schema::learn(&names, &records, "p241").unwrap();
    let spec = ThreatSpec::from_toml("eps = 5\nnorm = 1\ndefault = 'only_rise'").unwrap();
    let threat = spec.threat(&schema, &schema.encode(&names, &records).unwrap().x, &names).unwrap();
    let description = threat.describe(5.0);
    assert!(
        description.contains("switch any of 241 columns only from 0 to 1, at a cost of 1: p0, p1,")
    );
    assert!(description.lines().count() < 10, "{description}");
    // The prediction changes once the number of flags crosses 8.5.
    let model =
        RobustLinear::from_weights(&[1.0; 241], -8.5, [0, 1]).unwrap().with_threat(threat).unwrap();
    let rows = [3, 4, 9].map(|n_set| Vec::from_iter((0..241).map(|flag| f64::from(flag < n_set))));
    assert_eq!(model.certified_radius(&rows).unwrap(), array![6.0, 5.0, f64::INFINITY]);
}

/// The only attack sets `free` to a million and also spends the whole budget on the two flags.
#[test]
fn an_unlimited_column_takes_nothing_from_the_budget() {
    let (names, records) =
        (["free", "a", "b", "y"], [["0.5", "0", "0", "n"], ["2", "1", "1", "y"]]);
    let schema = Schema::learn(names, records, "y").unwrap();
    let x = schema.encode(names, records).unwrap().x;
    let step =
        |column, threshold| StepFunction::new(column, vec![threshold], vec![0.0, 1.0]).unwrap();
    let conditions = [(0, 1e6), (1, 0.5), (2, 0.5)];
    let rule = Rule::new(
        conditions.map(|(column, threshold)| Condition::at_least(column, threshold)),
        2.0,
    );
    let models: [AnyModel<f64, u8>; 3] = [
        RobustLinear::from_weights(&[1e-6, 1.0, 1.0], -2.9, [0, 1]).unwrap().into(),
        RobustAdditive::from_steps(
            3,
            conditions.map(|(column, threshold)| step(column, threshold)),
            -2.5,
            [0, 1],
        )
        .unwrap()
        .into(),
        RobustTrees::from_rules(3, [rule], -1.0, [0, 1]).unwrap().into(),
    ];
    for (norm, size) in [(Lp::INFINITY, 1.0), (Lp::ONE, 2.0), (Lp::TWO, 2_f64.sqrt())] {
        let threat = NamedThreat::new(&schema, &x, norm, 1.0).unwrap().unlimited(["free"]).unwrap();
        let threat = threat.range(["free"], 0.0, 1e6).unwrap();
        for model in &models {
            let model = model.with_threat(threat.clone()).unwrap();
            let errors = [0.5 * size, size]
                .map(|eps| model.robust_error(&[0.5, 0.0, 0.0], &[0], eps).unwrap());
            assert_eq!(errors, [0.0, 1.0], "{norm}, {}", model.kind());
        }
    }
}

/// `strong` separates the classes almost perfectly. The Bayes error of the two other columns is 14%.
#[test]
fn a_fit_uses_an_unlimited_column_only_where_the_attacker_cannot_gain_by_it() {
    let (names, mut rng) = (["strong", "weak", "frozen", "y"], rng(1));
    let records = Vec::from_iter((0..600).map(|row| {
        let [strong, weak, frozen] =
            [6.0, 1.5, 1.5].map(|gap| gap * f64::from(row % 2) + normal(&mut rng));
        [strong, weak, frozen, f64::from(row % 2)].map(|value| value.to_string())
    }));
    let schema = Schema::learn(names, &records, "y").unwrap();
    let data = schema.encode(names, &records).unwrap();
    for kind in [ModelKind::Linear, ModelKind::Additive, ModelKind::Trees] {
        for norm in ["1", "2", "inf"] {
            for (direction, expected) in [("only_fall", 0.05..0.2), ("only_rise", 0.0..0.02)] {
                let file = format!(
                    "eps = 0.05\nnorm = {norm}\n[columns]\nfrozen = 'frozen'\nstrong = {{ unlimited = true, {direction} = true }}"
                );
                let spec = ThreatSpec::from_toml(&file).unwrap();
                let options = FitOptions::new(spec.threat(&schema, &data.x, names).unwrap())
                    .class_budget(Word::from("0"), 0.0);
                let model = AnyBuilder::of_kind(kind)
                    .options(&options)
                    .fit(&data.x, &data.y, spec.eps)
                    .unwrap();
                let error = model.robust_error(&data.x, &data.y, spec.eps).unwrap();
                assert!(expected.contains(&error), "{kind}, {norm}, {direction}: {error}");
            }
        }
    }
}

#[test]
fn codes_for_yes_and_no_take_a_direction_in_either_order() {
    for (levels, code_of_no) in [(["no", "yes"], 0.0), (["Yes", "no"], 1.0)] {
        let schema = Schema::new([Column::codes("owns", levels)], "y").unwrap();
        let x = array![[code_of_no], [1.0 - code_of_no]];
        let threat =
            NamedThreat::new(&schema, &x, Lp::INFINITY, 1.0).unwrap().only_rise(["owns"]).unwrap();
        let model = RobustTrees::from_rules(
            1,
            [Rule::new([Condition::at_least(0, 0.5)], 2.0)],
            -1.0,
            [0, 1],
        )
        .unwrap();
        let model = model.with_categories(0, levels).unwrap().with_threat(threat).unwrap();
        assert_eq!(model.certified_radius(&x).unwrap(), array![1.0, f64::INFINITY]);
    }
}

/// Tries every way to divide `name` among the stars of `pattern`.
fn matches_by_search(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [] => name.is_empty(),
        [b'*', rest @ ..] => {
            (0..=name.len()).any(|skipped| matches_by_search(rest, &name[skipped..]))
        }
        [first, rest @ ..] => name.first() == Some(first) && matches_by_search(rest, &name[1..]),
    }
}

proptest! {
    #![proptest_config(seeded_config(2000))]

    #[test]
    fn patterns_agree_with_exhaustive_search(pattern in "[ab*]{0,5}", name in "[ab]{0,5}") {
        let expected = matches_by_search(pattern.as_bytes(), name.as_bytes());
        prop_assert_eq!(matches_pattern(&pattern, &name.to_uppercase()), expected);
    }
}
