//! Tests of `metrics.json`, the limits, and the baseline on the frozen columns.

use super::*;
use crate::tabular::MissedLimit;

/// Writes a table in which `amount` gives the label of every row, and `shop` that of 80% of each
/// class. It is also the calibration and test file, with other amounts.
fn folder() -> Scratch {
    let table = |fraction: f64| {
        let row = |row: usize| {
            let (is_fraud, is_usual) = (row.is_multiple_of(2), row % 10 >= 2);
            let amount = fraction + row as f64 / 1000.0 + if is_fraud { 10.0 } else { 0.0 };
            let shop = if is_fraud == is_usual { "web" } else { "mall" };
            format!("{amount},{shop},{}\n", if is_fraud { "fraud" } else { "legit" })
        };
        format!("amount,shop,kind\n{}", String::from_iter((0..200).map(row)))
    };
    let folder = Scratch::new();
    folder.write("table.csv", &table(0.0));
    folder.write("test.csv", &table(0.0005));
    folder
}

const FLAGS: &str = "--calibrate @test.csv --model additive --positive fraud --frozen shop";

#[test]
fn the_baseline_is_as_good_exactly_when_the_attacked_column_is_useless() {
    let folder = folder();
    for (flags, robust_error, verdict, phrase) in [
        ("--eps 1", 0.0, "robust_model_better", "The robust model is better"),
        ("--eps 1 --unlimited amount", 0.2, "baseline_as_good", "alone is at least as good"),
        (
            "--eps 1 --unlimited amount --false-positive-rate 0.25",
            0.2,
            "baseline_as_good",
            "is 80.00% for the robust model",
        ),
    ] {
        run_in(&folder, &format!("{FLAGS} {flags}")).unwrap();
        let metrics = folder.read_json("out/metrics.json");
        assert_eq!(metrics["robust_error"], robust_error, "{flags}");
        assert_eq!(metrics["baseline"]["classes"]["fraud"]["certified_recall"], 0.8, "{flags}");
        assert_eq!(metrics["baseline"]["verdict"], verdict, "{flags}");
        assert!(folder.read("out/report.html").contains(phrase), "{flags}");
    }
    run_in(&folder, &format!("{FLAGS} --eps 1 --no-baseline")).unwrap();
    assert!(folder.read_json("out/metrics.json").get("baseline").is_none());
}

#[test]
fn a_missed_limit_is_its_own_error_and_the_files_are_still_written() {
    let folder = folder();
    for (limit, is_met) in [
        ("--max-robust-error 0.2", true),
        ("--max-robust-error 0.19", false),
        ("--min-certified-recall 0.8", true),
        ("--min-certified-recall 0.81", false),
        ("--min-certified-recall 0.8 --false-positive-rate 0.1", false),
    ] {
        let result = run_in(&folder, &format!("{FLAGS} --eps 100 {limit}"));
        assert_eq!(
            result.map_err(|error| error.is::<MissedLimit>()),
            if is_met { Ok(()) } else { Err(true) },
            "{limit}"
        );
        assert_eq!(folder.read_json("out/metrics.json")["passed"], is_met);
    }
    assert_refused(run_in(&folder, "--eps 1 --min-certified-recall 0.5"), &["needs --positive"]);
    assert_eq!(exit_code(Err(MissedLimit(String::new()).into())), ExitCode::from(3));
    assert_eq!(exit_code(Err("no such file".into())), ExitCode::from(1));
}
