//! Tests of the files that an audit writes, of its limits, and of audits of multiclass models.

use std::collections::BTreeMap;

use robust_linear::pipeline::Pipeline;

use super::*;
use crate::tabular::MissedLimit;

const BINARY: &str = "lightgbm-categories.txt";
const MULTICLASS: &str = "multiclass/lightgbm-categories.txt";
/// In the order in which scikit-learn sorts them.
const CLASSES: [&str; 4] = ["DoS", "Probe", "benign", "scan"];

fn run_in(folder: &Scratch, model: &str, flags: &str) -> Result<()> {
    AuditJob::new(&options_in(folder, model, &format!("--precision f64 {flags}")))?.run()
}

/// Returns a folder whose `test.csv` has a grid of rows, labelled with the predictions of `model`.
/// `names` has the label of each class.
fn folder_for(model: &str, names: &[&str]) -> Scratch {
    let cells = |row: usize| {
        let channel = ["web", "app", "mail", ""][row % 4];
        format!(
            "{},{},{channel},False",
            (row % 13) as f64 / 16.0 - 0.3,
            (row % 11) as f64 / 8.0 - 0.6
        )
    };
    let table = |label: &dyn Fn(usize) -> String| {
        let rows = (0..200).map(|row| format!("{},{}\n", cells(row), label(row)));
        format!("amount,age,channel,unused,kind\n{}", String::from_iter(rows))
    };
    let predict = |job: &AuditJob<'_>| job.model.predict(&job.test.dataset.x).unwrap();
    let classes = with_audit(model, &table(&|row| (row % 2).to_string()), "", predict).unwrap();
    let folder = Scratch::new();
    folder.write(
        "test.csv",
        &table(&|row| names[classes[row].as_str().parse::<usize>().unwrap()].into()),
    );
    folder
}

fn read_rows(text: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .map(std::result::Result::unwrap)
        .collect()
}

#[test]
fn each_attacked_row_is_within_eps_and_gets_the_stated_prediction_when_read_again() {
    for (model, names, flags) in [
        (BINARY, &["fine", "fraud"][..], ""),
        (MULTICLASS, &CLASSES, ""),
        (MULTICLASS, &CLASSES, "--target benign"),
    ] {
        let folder = folder_for(model, names);
        run_in(&folder, model, &format!("--eps 0.04 --norm 1 {flags}")).unwrap();
        let written = folder.read("out/rows.csv");
        let (original, rows) = (read_rows(&folder.read("test.csv")), read_rows(&written));
        let classes = format!("--classes {}", names.join(","));
        let predictions = with_audit(model, &written, &classes, |job| {
            job.model.predict(&job.test.dataset.x).unwrap()
        })
        .unwrap();
        let mut counts = BTreeMap::<&str, usize>::new();
        for ((row, original), prediction) in rows.iter().zip(&original).zip(&predictions) {
            let change = |name: &str| {
                (row[name].parse::<f64>().unwrap() - original[name].parse::<f64>().unwrap()).abs()
            };
            let size = change("amount")
                + change("age")
                + 0.04 * f64::from(row["channel"] != original["channel"]);
            let (verdict, radius) = (&*row["audit_verdict"], row["audit_radius"].parse::<f64>());
            assert_eq!(
                (prediction.as_str(), &row["kind"]),
                (&*row["audit_attacked_prediction"], &original["kind"])
            );
            match verdict {
                "broken" => {
                    assert!(radius.unwrap() <= size && size <= 0.04, "{row:?}");
                    assert!(
                        prediction.as_str() != row["kind"]
                            && (flags.is_empty() || prediction.as_str() == "benign"),
                        "{row:?}"
                    );
                }
                "robust" => assert!(size == 0.0 && radius.unwrap() >= 0.04, "{row:?}"),
                _ => assert_eq!((verdict, &*row["kind"]), ("not_attacked", "benign")),
            }
            *counts.entry(verdict).or_default() += 1;
        }
        let metrics = folder.read_json("out/metrics.json");
        let figures = metrics.get("targeted").unwrap_or(&metrics);
        let n_attacked = counts["broken"] + counts["robust"];
        assert_eq!(figures["robust_error"], counts["broken"] as f64 / n_attacked as f64);
        assert_eq!((&figures["rows"], &figures["clean_error"]), (&n_attacked.into(), &0.0.into()));
    }
}

#[test]
fn a_limit_on_recall_is_met_up_to_the_reported_figure() {
    for (model, names, flags, figure) in [
        (BINARY, &["fine", "fraud"][..], "", "/classes/fraud/certified_recall"),
        (
            BINARY,
            &["fine", "fraud"],
            "--catch fine --false-positive-rate 0.001",
            "/roc/points/0/certified_recall",
        ),
        (
            MULTICLASS,
            &CLASSES,
            "--target benign --catch DoS",
            "/targeted/classes/DoS/certified_recall",
        ),
    ] {
        let folder = folder_for(model, names);
        let run = |limit: f64| {
            run_in(
                &folder,
                model,
                &format!("--eps 0.15 --frozen channel {flags} --min-certified-recall {limit}"),
            )
        };
        assert!(run(1.0).expect_err(flags).is::<MissedLimit>());
        let metrics = folder.read_json("out/metrics.json");
        let recall = metrics.pointer(figure).unwrap().as_f64().unwrap();
        assert_eq!(
            (&metrics["passed"], &metrics["limits"][0]["value"]),
            (&false.into(), &recall.into())
        );
        run(recall).unwrap();
    }
}

#[test]
fn a_limit_that_proves_less_than_it_seems_gets_a_warning() {
    let folder = folder_for(BINARY, &["fine", "fraud"]);
    let warnings = |flags: &str| {
        run_in(&folder, BINARY, &format!("--min-certified-recall 0.1 {flags}")).unwrap();
        folder.read_json("out/metrics.json")["warnings"].to_string()
    };
    for (flags, expected) in [
        ("--eps 0.01 --frozen channel --budget fraud=0", "have a budget of 0"),
        ("--eps 0.01 --frozen *", "every column of the model is frozen"),
        ("--eps 0 --false-positive-rate 0.05 --cut 100", "own threshold"),
        ("--eps 0 --false-positive-rate 0.0001", "too few to measure"),
    ] {
        assert!(warnings(flags).contains(expected), "{flags}");
        assert!(!warnings("--eps 0 --false-positive-rate 0.05").contains(expected));
    }
}

#[test]
fn labels_in_another_order_than_the_classes_are_refused() {
    let folder = folder_for(MULTICLASS, &["normal", "dos", "r2l", "probe"]);
    let message = run_in(&folder, MULTICLASS, "--eps 0").unwrap_err().to_string();
    assert!(message.contains(r#"are ["normal", "dos", "r2l", "probe"] than"#), "{message}");
    run_in(&folder, MULTICLASS, "--eps 0 --classes normal,dos,r2l,probe").unwrap();
    assert_eq!(folder.read_json("out/metrics.json")["clean_error"], 0.0);
    for (flags, expected) in [
        ("--classes normal,dos", "has 4 classes"),
        ("--classes normal,dos,r2l,prob", "\"probe\" is none of the model's classes"),
        ("--false-positive-rate 0.1", "for a binary model"),
    ] {
        let message =
            run_in(&folder, MULTICLASS, &format!("--eps 0 {flags}")).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_saved_comparison_model_has_the_reported_error() {
    for (model, names) in [(BINARY, &["fine", "fraud"][..]), (MULTICLASS, &CLASSES)] {
        let folder = folder_for(model, names);
        run_in(
            &folder,
            model,
            "--eps 0.01 --frozen channel --train @test.csv --save @new/robust.json",
        )
        .unwrap();
        let pipeline = Pipeline::<String>::from_json(&folder.read("new/robust.json")).unwrap();
        let rows = read_rows(&folder.read("test.csv"));
        let n_wrong =
            rows.iter().filter(|row| pipeline.decide(*row).unwrap().label != row["kind"]).count();
        assert_eq!(
            folder.read_json("out/metrics.json")["comparison"]["clean_error"],
            n_wrong as f64 / 200.0
        );
        let refusal =
            run_in(&folder, model, "--eps 0.01 --train @test.csv --save @test.csv").unwrap_err();
        assert!(refusal.to_string().contains("would overwrite"));
    }
}

#[test]
fn a_radius_ends_before_a_missing_value_marker() {
    let folder = folder_for(MULTICLASS, &CLASSES);
    let largest_radius = |flags: &str| {
        run_in(&folder, MULTICLASS, &format!("--eps 0.01 --movable amount {flags}")).unwrap();
        read_rows(&folder.read("out/rows.csv"))
            .iter()
            .map(|row| row["audit_radius"].parse().unwrap())
            .fold(0.0, f64::max)
    };
    // The lowest amount is −0.3.
    assert!(
        largest_radius("") > 0.1 && (0.019..0.020001).contains(&largest_radius("--missing -0.32"))
    );
}
