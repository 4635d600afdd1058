//! The `pipeline` module: learning a schema, encoding raw text records as numeric rows, and making
//! certified decisions on records.
//!
//! A record is a list of named text cells, and a schema says how to encode each cell. A decision's
//! certificate holds:
//! - the certified radius;
//! - the reverse radius: no smaller attack could have produced this record from one with another
//!   prediction;
//! - an evasion, if one is found: changes to cells that change the prediction.

use std::collections::HashMap;

use approx::assert_relative_eq;
use ndarray::{Array2, array};
use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::pipeline::{
    Column, Decision, NamedThreat, NoteKind, Pipeline, Schema, SchemaBuilder, Spelling, Word,
};
use robust_linear::{AnyModel, Calibrated, Error, Lp, RobustLinear, Threat};
use serde_json::Value;

use crate::support::{assert_refused, in_current_version, normal, rng};

/// A saved loan-approval pipeline, from which the expected values below are computed by hand.
///
/// Its score, which is also its logit, is `income + age/4 − [age is missing] + 4·[job = cook] +
/// [job = NA] + [zone_b]/2 − 20`, where `[…]` is 1 if true and 0 if not. Only rejected applicants
/// attack, under ℓ∞. Each unit of ε lets them raise the income by 1 and change the age by 4. A
/// change of job needs ε = 3.
const VERSION_8: &str = include_str!("../fixtures/pipeline-v8.json");
const FIELDS: [&str; 5] = ["income", "age", "job", "zone_a", "zone_b"];

/// Runs the saved pipeline on one record, given as comma-separated values of `FIELDS`.
fn decide(cells: &str) -> robust_linear::Result<Decision<String>> {
    Pipeline::from_json(VERSION_8)?.decide(FIELDS.iter().zip(cells.split(',')))
}

fn to_strings(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

#[test]
fn a_decision_matches_hand_computed_values() {
    let rejected = decide("7, 38 ,Clerk,True,no").unwrap();
    assert_eq!((&*rejected.label, rejected.score, rejected.notes.len()), ("no", -3.5, 0));
    assert_relative_eq!(rejected.probabilities[..], [sigmoid(3.5), sigmoid(-3.5)]);
    assert_eq!(rejected.probability, rejected.probabilities[0]);
    // `reasons` ranks the columns by how far their terms in the score are from their means over the
    // two background records in the file. Job is 2 below its mean and income is 1 below. Age equals
    // its mean of 9.5: one background age is 40, and a missing age scores 9.
    assert_eq!(to_strings(&rejected.reasons), ["job = Clerk (67%)", "income = 7 (33%)"]);
    let certificate = rejected.certificate.unwrap();
    assert_relative_eq!(
        certificate.probability_range[..],
        [sigmoid(1.5), sigmoid(4.5)],
        epsilon = 1e-8
    );
    assert_relative_eq!(certificate.radius, 2.0, epsilon = 1e-9);
    assert_eq!(certificate.reverse_radius, f64::INFINITY);
    assert_eq!(
        to_strings(&certificate.evasion.unwrap()),
        [r#"income: "7" → "9""#, r#"age: "38" → "46""#]
    );

    let approved = decide("9,40,cook,0,1").unwrap().certificate.unwrap();
    assert_eq!((approved.radius, approved.evasion), (f64::INFINITY, None));
    assert_relative_eq!(approved.reverse_radius, 2.0, epsilon = 1e-9);
}

#[test]
fn an_evasion_makes_no_needless_change_and_leaves_missing_numbers_alone() {
    let evasion = |cells| to_strings(&decide(cells).unwrap().certificate.unwrap().evasion.unwrap());
    assert_eq!(evasion("9,42,clerk,1,0").len(), 1);
    assert_eq!(evasion("9,?,clerk,1,0"), [r#"income: "9" → "11""#]);
    assert_eq!(evasion("7,?,clerk,1,0"), [r#"job: "clerk" → "cook""#]);
    let without_evasions = Pipeline::<String>::from_json(VERSION_8).unwrap().with_evasions(false);
    let decision =
        without_evasions.decide(FIELDS.iter().zip(["7", "38", "clerk", "1", "0"])).unwrap();
    assert_eq!(decision.certificate.unwrap().evasion, None);
}

#[test]
fn unexpected_values_get_a_note_and_unparsable_values_an_error() {
    let out_of_range = NoteKind::OutOfRange { low: 18.0, high: f64::INFINITY };
    for (cells, column, kind, is_certified) in [
        ("7,38,pilot,1,0", "job", NoteKind::UnseenCategory, true),
        ("7,38,?,1,0", "job", NoteKind::UnseenMissing, true),
        ("NA,38,NA,1,0", "income", NoteKind::UnseenMissing, true),
        ("41,38,cook,1,0", "income", NoteKind::FarNumber, true),
        ("7.5,38,cook,1,0", "income", NoteKind::NotWhole, false),
        ("40,17,cook,1,0", "age", out_of_range, false),
        ("7,38,cook,1,1", "zone_b", NoteKind::SecondLevel, false),
    ] {
        let Decision { notes, certificate, .. } = decide(cells).unwrap();
        let found = Vec::from_iter(notes.iter().map(|note| (&*note.column, note.kind)));
        assert_eq!((found, certificate.is_some()), (vec![(column, kind)], is_certified));
    }
    // A missing income is imputed as 8.
    assert_eq!(decide(",40,cook,1,0").unwrap().score, decide("8,40,cook,1,0").unwrap().score);

    assert_refused(decide("lots,38,cook,1,0"), r#""lots" in the column "income" is not a plain"#);
    assert_refused(decide("7,inf,cook,1,0"), "finite number");
    assert_refused(decide("7,38,cook,1"), r#""zone_b" is absent"#);
    let pipeline = Pipeline::<String>::from_json(VERSION_8).unwrap();
    let record = || FIELDS.into_iter().zip(["7", "38,5", "cook", "1", "0"]);
    assert_refused(pipeline.decide(record()), "has a comma");
    let pipeline = pipeline.with_spelling(Spelling::default().decimal_comma(true));
    assert_refused(pipeline.decide(record().chain([("job", "clerk")])), "given twice");
    // A field whose name matches exactly takes priority over one that differs in case, and unknown
    // fields are ignored.
    let mut map = HashMap::<_, _>::from_iter(record().chain([("JOB", "clerk"), ("id", "x")]));
    assert_eq!(pipeline.decide(&map).unwrap().score, 0.625);
    map.remove("job");
    assert_eq!(pipeline.decide(&map).unwrap().score, -3.375);
}

#[test]
fn a_pipeline_round_trips_across_threads_and_corrupt_files_are_rejected() {
    let pipeline = Pipeline::<String>::from_json(VERSION_8).unwrap();
    let json = std::thread::scope(|scope| scope.spawn(|| pipeline.to_json()).join()).unwrap();
    assert_eq!(json.unwrap().parse::<Value>().unwrap(), in_current_version(VERSION_8));
    std::thread::spawn(move || drop(pipeline)).join().unwrap();

    assert_refused(AnyModel::<f64, String>::from_json(VERSION_8), "load it with `Pipeline`");
    for (from, to, expected_text) in [
        ("\"version\": 8", "\"version\": 10", "upgrade"),
        ("\"eps\": 1.0", "\"eps\": -1.0", "eps must be"),
        (", \"NA\"], \"stand_in\"", "], \"stand_in\"", "columns in the model"),
        ("\"zone_a\"", "\"age\"", "given twice"),
        ("[6.0, 10.0]", "[6.0, \"ten\"]", "background value"),
        ("[6.0, 10.0]", "[]", "empty"),
        ("[6.0, 10.0]", &*format!("{:?}", [6.0; 51]), "too many background"),
        ("\"end\": 5", "\"end\": 6", "one-hot groups"),
        ("4.0, 0.0, 1.0", "4.0, 1.0, 1.0", "as plain numbers"),
    ] {
        let loaded = Pipeline::<String>::from_json(&VERSION_8.replacen(from, to, 1));
        assert!(matches!(loaded, Err(Error::Format { .. })), "{from}");
        assert_refused(loaded, expected_text);
    }
}

/// `scored.csv` holds the output of version 0.2's `score_csv` for this saved model. Each record has
/// the five inputs, the true label, the prediction (index 6), its probability and that
/// probability's range (7 to 9), both radii (10 and 11), three reasons (12 to 14) and the notes
/// (15).
#[test]
fn a_model_folder_saved_by_version_0_2_gives_the_same_decisions() {
    let pipeline = Pipeline::<String>::from_folder(
        include_str!("../fixtures/folder-0.2/columns.json"),
        include_str!("../fixtures/folder-0.2/calibrated.json"),
    );
    let pipeline = Pipeline::<String>::from_json(&pipeline.unwrap().to_json().unwrap()).unwrap();
    let scored = include_str!("../fixtures/folder-0.2/scored.csv");
    let csv_records = csv::Reader::from_reader(scored.as_bytes()).into_records();
    let csv_records = Vec::from_iter(csv_records.map(Result::unwrap));
    assert_eq!(csv_records.len(), 11);
    for record in csv_records {
        let names = ["age", "job", "hours", "zone", "hours (2)"];
        let decision = pipeline.decide(names.iter().zip(&record)).unwrap();
        let certificate = decision.certificate.unwrap();
        let [low, high] = certificate.probability_range;
        let actual =
            [decision.probability, low, high, certificate.radius, certificate.reverse_radius];
        let mut expected = [7, 8, 9, 10, 11].map(|column| record[column].parse::<f64>().unwrap());
        // If `hours` is missing, an attacker might have blanked the cell, so the reverse radius
        // is 0. Version 0.2 did not account for this.
        if &record[2] == "NA" {
            expected[4] = 0.0;
        }
        assert_relative_eq!(actual[..], expected[..], epsilon = 1e-4);
        assert_eq!(
            (&*decision.label, decision.notes.is_empty()),
            (&record[6], record[15].is_empty())
        );
        assert_eq!(decision.reasons[0].to_string().replace(" (2)", ""), record[12]);
    }
}

#[test]
fn a_schema_is_inferred_from_the_cell_values() {
    let names = ["id", "age", "job", "zip", "gap", "ok"];
    let text = "a,30,cook,10,,y\nb,?,Cook.,2,NA,n\nc,-999.0,NA,10.0,?,Y\nd,40,clerk,2,,n";
    let records = || text.lines().map(|line| line.split(','));
    let builder = Schema::builder().spelling(Spelling::default().missing(["-999"]));
    let schema = builder.ignore(["ID"]).categories(["zip"]).learn(names, records(), "ok").unwrap();
    let rows = schema.encode(names, records()).unwrap();
    assert_eq!(
        schema.feature_names().join(", ").replace('"', ""),
        "age, age is missing, job = clerk, job = cook, job is missing, zip = 2, zip = 10"
    );
    let x = array![
        [30., 0., 0., 1., 0., 0., 1.],
        [40., 1., 0., 1., 0., 1., 0.],
        [40., 1., 0., 0., 1., 0., 1.],
        [40., 0., 1., 0., 0., 1., 0.]
    ];
    assert_eq!((rows.x, rows.y[0] == rows.y[2], rows.notes.len()), (x, true, 0));
    assert_eq!((schema.warnings().len(), schema.position("AGE")), (5, Ok(0)));
    assert_eq!(
        schema.warnings().iter().filter(|warning| warning.contains("are merged")).count(),
        3
    );

    assert_refused(schema.position("job"), "no order");
    assert_refused(Schema::learn(names, records(), "label"), "not among");
    assert_refused(Schema::learn(&names[1..], records(), "ok"), "record 0 has 6 cells");
    assert_refused(Schema::learn(["a", "b"], [["1", "x"], ["$2", "y"]], "b"), "at row 1");
    assert_refused(Schema::learn(["a", "a", "b"], [["1", "2", "x"]], "b"), "given twice");
    assert_refused(Schema::learn(["a", "b"], [[""; 2]; 0], "b"), "number of records");
    assert_refused(Schema::new([Column::categories("a", ["x", "x "])], "b"), "twice");
    let wide =
        Schema::new([Column::categories("a", (0..30_000).map(|level| level.to_string()))], "b");
    assert_refused(wide.unwrap().encode(["a"], vec![["1"]; 20_000]), "too many values");
}

#[test]
fn constraints_given_by_column_name_give_the_expected_radii() {
    let columns =
        [Column::number("age", 40.0).with_missing(), Column::categories("job", ["a", "b"])];
    let schema = Schema::new(columns, "ok").unwrap();
    let x = array![[30., 0., 1., 0.], [39., 0., 1., 0.], [45., 0., 1., 0.], [45., 0., 0., 1.]];
    let threat = || NamedThreat::new(&schema, &x, Lp::ONE, 3.0).unwrap();
    let model = RobustLinear::from_weights(&[1.0, 100.0, 0.0, 10.0], -50.0, [0, 1]).unwrap();
    let radii =
        |threat: NamedThreat<'_>| model.with_threat(threat).unwrap().certified_radius(&x).unwrap();

    let constraints = threat().only_rise(["age"]).and_then(|threat| {
        threat
            .whole(["age"])?
            .scale(["age"], 2.0)?
            .range(["age"], 0.0, 45.0)?
            .switch_cost(["job"], 2.0)
    });
    assert_relative_eq!(radii(constraints.unwrap()), array![7.0, 2.5, 2.0, 2.0], epsilon = 1e-9);
    let in_standard_deviations = array![20.0, 11.0, 5.0, 5.0] / x.column(0).std(0.0);
    assert_relative_eq!(
        radii(threat().movable(["age"]).unwrap().standardise()),
        in_standard_deviations,
        epsilon = 1e-9
    );

    assert_refused(threat().freeze(["ok"]), "not one of the columns that the model uses");
    assert_refused(threat().whole(["job"]), "no order");
    assert_refused(threat().switch_cost(["age"], 1.0), "holds numbers");
    assert_refused(threat().scale(["age"], f64::NAN), "unit");
    let too_narrow_range = model.with_threat(threat().range(["age"], 35.0, 50.0).unwrap()).unwrap();
    let error = too_narrow_range.certified_radius(&x).map_err(|error| schema.name_error(error));
    assert_refused(error, r#""30" in the column "age" at row 0 is outside"#);

    let without_one_hot = model.with_threat(Threat::default().freeze(1)).unwrap();
    let calibrated = Calibrated::fit(without_one_hot, &x, &[0, 0, 0, 1]).unwrap();
    assert_refused(
        Pipeline::new(schema.clone(), calibrated.clone(), 1.0, &x),
        "\"job\" is categorical",
    );
    assert_refused(Pipeline::new(schema, calibrated, 1.0, &Array2::zeros((1, 3))), "columns");
}

/// Builds a pipeline around a linear model with these `weights` and an intercept of −0.5, then
/// saves and reloads it.
///
/// `text` is a CSV table with spaces in place of line breaks, and its label column is `ok`.
/// `constraints` restricts an ℓ∞ attacker with ε = 1. The labels are `Word`s: strings that compare
/// equal despite differences such as letter case.
fn linear_pipeline(
    text: &str,
    builder: SchemaBuilder,
    weights: &[f64],
    constraints: fn(NamedThreat<'_>) -> robust_linear::Result<NamedThreat<'_>>,
) -> Pipeline<Word> {
    let (header, body) = text.split_once(' ').unwrap();
    let records = || body.split(' ').map(|record| record.split(','));
    let schema = builder.learn(header.split(','), records(), "ok").unwrap();
    let rows = schema.encode(header.split(','), records()).unwrap();
    assert_eq!(rows.notes, []);
    let threat =
        constraints(NamedThreat::new(&schema, &rows.x, Lp::INFINITY, 1.0).unwrap()).unwrap();
    let model = RobustLinear::from_weights(weights, -0.5, ["n", "y"].map(Word::from)).unwrap();
    let calibrated = Calibrated::fit(model.with_threat(threat).unwrap(), &rows.x, &rows.y).unwrap();
    Pipeline::from_json(
        &Pipeline::new(schema, calibrated, 1.0, &rows.x).unwrap().to_json().unwrap(),
    )
    .unwrap()
}

#[test]
fn a_one_hot_evasion_fills_blank_columns_and_lists_both_changed_columns() {
    let text = "job_a,job_b,ok 1,0,y 0,1,n ,,n 1,0,y";
    let pipeline = linear_pipeline(text, Schema::builder(), &[1.0, 0.0], |threat| Ok(threat));
    let changes = |cells: [&str; 2]| {
        let decision = pipeline.decide(["job_a", "job_b"].iter().zip(cells)).unwrap();
        let certificate = decision.certificate.unwrap();
        assert_eq!((certificate.radius, decision.notes), (1.0, vec![]));
        to_strings(&certificate.evasion.unwrap()).join(", ").replace('"', "")
    };
    assert_eq!(changes(["", ""]), "job_a: missing → 1");
    assert_eq!(changes(["0", "1"]), "job_a: 0 → 1, job_b: 1 → 0");
}

#[test]
fn boolean_columns_are_ordered_and_accept_any_spelling() {
    let text = "secure,ok True,y False,n";
    let declared = Schema::builder().declare([Column::number("secure", f64::NAN)]);
    for (builder, weights) in [(Schema::builder(), &[0.0, 1.0][..]), (declared, &[1.0])] {
        let pipeline =
            linear_pipeline(text, builder, weights, |threat| threat.only_rise(["secure"]));
        for (cell, label, radius) in [("0", "n", 1.0), ("yes", "y", f64::INFINITY)] {
            let decision = pipeline.decide([("secure", cell)]).unwrap();
            assert_eq!((decision.label.as_str(), decision.notes), (label, vec![]));
            assert_eq!(decision.certificate.unwrap().radius, radius);
        }
    }
}

#[test]
fn an_evasion_is_not_written_as_a_missing_cell() {
    // The nearest evasion sets `a` to −1, but the cell "-1" means missing, so the evasion must
    // write that number differently.
    let builder = Schema::builder().spelling(Spelling::default().missing(["-1"]));
    let pipeline = linear_pipeline("a,ok 2,n -3,y", builder, &[-1.0], |threat| threat.whole(["a"]));
    let evasion = pipeline.decide([("a", "0")]).unwrap().certificate.unwrap().evasion.unwrap();
    assert_eq!(pipeline.decide([("a", &evasion[0].to)]).unwrap().score, 0.5);
}

#[test]
fn numeric_codes_and_na_among_region_codes_get_a_warning() {
    let warnings = |cells: [&str; 3]| {
        let records = cells.repeat(20).into_iter().map(|cell| [cell, "y"]);
        Schema::learn(["a", "ok"], records, "ok").unwrap().warnings().concat()
    };
    assert!(warnings(["5411", "5732", "7995"]).contains("codes"));
    assert!(warnings(["EU", "NA", "APAC"]).contains("not missing"));
    assert_eq!(warnings(["2019", "2020", "2024"]) + &warnings(["cook", "NA", "clerk"]), "");
}

/// Whichever kind of model is selected, the reloaded pipeline's decision on a record must equal the
/// model's results on the encoded row. Applying the decision's evasion to the record must change
/// the label.
#[test]
fn decisions_agree_with_the_model_and_evasions_work_as_records() {
    let names = ["size", "count", "shop", "way_in", "way_out", "kind"];
    for (seed, norm, n_classes) in [
        (0, Lp::INFINITY, 2),
        (1, Lp::TWO, 2),
        (2, Lp::ONE, 2),
        (3, Lp::INFINITY, 3),
        (4, Lp::TWO, 3),
    ] {
        let rng = &mut rng(seed);
        let record = |_| {
            let (size, count, way) = (normal(rng), rng.random_range(0..6), rng.random_range(0..2));
            let shop = *["a", "b", "c", ""].choose(rng).unwrap();
            let sum = size.abs() * f64::from(count) + f64::from(way) + f64::from(shop < "b");
            let size = if rng.random_bool(0.1) { "?".into() } else { format!("{size:.3}") };
            let kind = format!("{}", 8 + (sum as usize / 2).min(n_classes - 1));
            [size, count.to_string(), shop.into(), way.to_string(), (1 - way).to_string(), kind]
        };
        let records = Vec::from_iter((0..300).map(record));
        let schema = Schema::learn(names, &records, "kind").unwrap();
        let rows = schema.encode(names, &records).unwrap();
        let threat =
            NamedThreat::new(&schema, &rows.x, norm, 1.0).unwrap().whole(["count"]).unwrap();
        let builder = AnyModel::builder().threat(threat.only_rise(["count"]).unwrap().into());
        let model = builder.choose(&rows.x, &rows.y, 0.05).unwrap().model;
        let calibrated = Calibrated::fit(model, &rows.x, &rows.y).unwrap();
        let json = Pipeline::new(schema, calibrated.clone(), 0.05, &rows.x).unwrap().to_json();
        let pipeline = Pipeline::<String>::from_json(&json.unwrap()).unwrap();

        let x = rows.x.slice(ndarray::s![..25, ..]);
        let reversed = calibrated.with_threat(calibrated.threat().reversed()).unwrap();
        let radii = [&calibrated, &reversed].map(|model| model.certified_radius(&x).unwrap());
        let (labels, probabilities) =
            (calibrated.predict(&x).unwrap(), calibrated.probabilities(&x).unwrap());
        let mut n_evasions = 0;
        for (row, record) in records.iter().enumerate().take(x.nrows()) {
            let mut record = HashMap::<_, _>::from_iter(names.into_iter().zip(record.clone()));
            let decision = pipeline.decide(&record).unwrap();
            let certificate = decision.certificate.unwrap();
            assert_eq!(decision.label, labels[row].as_str());
            assert_relative_eq!(
                decision.probabilities[..],
                probabilities.row(row).to_vec()[..],
                epsilon = 1e-12
            );
            assert_relative_eq!(
                [certificate.radius, certificate.reverse_radius][..],
                [radii[0][row], if record["size"] == "?" { 0.0 } else { radii[1][row] }][..],
                max_relative = 1e-9
            );
            let Some(changes) = certificate.evasion else { continue };
            changes
                .into_iter()
                .for_each(|change| *record.get_mut(&*change.column).unwrap() = change.to);
            let evaded = pipeline.decide(&record).unwrap();
            assert!(evaded.label != decision.label && evaded.certificate.is_some(), "{record:?}");
            n_evasions += 1;
        }
        assert!(n_evasions >= 20, "{seed}: {n_evasions}");
    }
}
