//! Tests of `score_csv`, with a small linear model whose outputs can be computed by hand.

use super::scoring::EMPTY_ROW;
use super::*;
use crate::tabular::scratch::Scratch;

/// A model that predicts "yes" if `income − 10 + 4·[job is cook] ≥ 0`, with that score as its
/// logit. A refused applicant may raise the income, or switch job at a cost of 3. The negative
/// label, "-no", looks like a spreadsheet formula, so the output must escape it with `'`.
const CALIBRATED: &str = r#"{
    "format": "robust-linear", "version": 4, "model": "calibrated",
    "knots": [], "slopes": [1.0], "offsets": [0.0, 0.0],
    "classifier": {
        "format": "robust-linear", "version": 3, "float": "f64", "classes": ["-no", "yes"], "columns": 3,
        "weights": [1.0, 0.0, 4.0], "intercept": -10.0,
        "threat": { "norm": "l_infinity", "budgets": [1.0, 0.0], "rules": [
            { "no_fall": { "list": [0] } }, { "whole": { "list": [0] } }, { "one_hot": [{ "span": [1, 3] }, 3.0] }
        ] }
    }
}"#;
/// The model's `columns.json`, in the format of version 0.2, whose folders have no `pipeline.json`.
const COLUMNS: &str = r#"{
    "model": "linear", "eps": 1.0, "names": ["income", "job", "ok"], "has_header": false, "label": 2, "missing": [""],
    "columns": [
        { "name": "income", "place": 0, "categories": [], "median": 8.0, "has_missing": false, "quantiles": [6.0, 10.0] },
        { "name": "job", "place": 1, "categories": ["clerk", "cook"], "median": 0.0, "has_missing": false, "quantiles": ["clerk", "cook"] }
    ]
}"#;

/// Scores the CSV `text`, and returns the lines of the output without their quotes.
fn score(text: &str) -> Result<Vec<String>> {
    score_with(CALIBRATED, text)
}

/// Like `score`, but with `calibrated` as the model's JSON. The folder also gets an invalid
/// `pipeline.json`, which must be ignored.
fn score_with(calibrated: &str, text: &str) -> Result<Vec<String>> {
    let folder = Scratch::new();
    folder.write("calibrated.json", calibrated);
    folder.write("columns.json", COLUMNS);
    folder.write("new.csv", text);
    folder.write("pipeline.json", "stale");
    run(&ScoreArgs::parse_from(
        folder.arguments("score_csv @new.csv --model @ --out @scored.csv"),
    ))?;
    Ok(folder.read("scored.csv").replace('"', "").lines().map(String::from).collect())
}

#[test]
fn a_file_of_several_batches_is_scored_like_its_rows() {
    let header = "income,job,remark,ok\n";
    let rows = format!("9,cook,{0},yes\n8,clerk,\"{0}\",-no\n", "x".repeat(1000));
    let (short, long) = (score(&format!("{header}{rows}")).unwrap(), rows.repeat(200));
    let lines = score(&format!("{header}{long}{header}{long}")).unwrap();
    assert_eq!((lines.len(), &lines[0]), (801, &short[0]));
    assert!(lines[1..].chunks(2).all(|pair| pair == &short[1..]));
    let message = score(&format!("{header}{long}{long}1,2,3,4,5\n")).unwrap_err().to_string();
    assert!(message.contains("line 802 has 5 cells"), "{message}");
}

#[test]
fn outputs_match_values_computed_by_hand() {
    let lines = score("Applicants\nid,JOB,income\n007,Cook,9\n8,clerk,8\n").unwrap();
    assert_eq!(
        lines,
        [
            "id,JOB,income,prediction,probability,probability_low,probability_high,radius,reverse_radius,reason_1,reason_2,reason_3,notes,score,probability_of_yes",
            "007,Cook,9,yes,0.9526,0.9525,0.9821,inf,3,job = Cook (67%),income = 9 (33%),,,3,0.952574",
            "8,clerk,8,'-no,0.8808,0.7310,0.8808,2,inf,job = clerk (100%),,,,-2,0.119203",
        ]
    );
    assert_eq!(score("9,Cook\n").unwrap()[1], lines[1].replace("007,Cook,9", "9,Cook"));
}

#[test]
fn a_pipeline_file_scores_like_a_folder_and_can_give_evasions() {
    let path = |name| std::env::temp_dir().join(format!("score_csv-{}-{name}", std::process::id()));
    let [model, file, out] = ["pipeline.json", "new.csv", "scored.csv"].map(path);
    let pipeline = Pipeline::<String>::from_folder(COLUMNS, CALIBRATED).unwrap();
    let text = "job,income\nclerk,6\n";
    std::fs::write(&model, pipeline.to_json().unwrap()).unwrap();
    std::fs::write(&file, text).unwrap();
    let defaults = ScoreArgs::parse_from(["score_csv", "unused.csv", "--evasions"]);
    let options = ScoreArgs { file: Some(file), model, out: Some(out.clone()), ..defaults };
    run(&options).unwrap();
    let (scored, without_evasions) =
        (read_to_string(&out).unwrap().replace('"', ""), score(text).unwrap());
    assert_eq!(
        scored,
        format!("{},evasion\n{},job: clerk → cook\n", without_evasions[0], without_evasions[1])
    );
    [options.model, options.file.unwrap(), out]
        .iter()
        .for_each(|path| std::fs::remove_file(path).unwrap());
}

#[test]
fn the_positive_label_may_sort_first() {
    let model = CALIBRATED.replace(r#"["-no", "yes"]"#, r#"["legit", "fraud"]"#);
    let lines =
        score_with(&model, "income,job,Score,ok\n9,cook,1,fraud\n8,clerk,2,legit\n").unwrap();
    assert!(lines[0].ends_with(",notes,model_score,probability_of_fraud"), "{lines:?}");
    assert!(lines[1].ends_with(",,3,0.952574") && lines[2].ends_with(",,-2,0.119203"), "{lines:?}");
}

#[test]
fn unseen_values_get_notes_and_formulas_are_escaped() {
    let lines = score("income,job,ok,@note\n,=cmd(),maybe,-1.5\n").unwrap();
    assert!(lines[0].starts_with("income,job,ok,'@note,"), "{lines:?}");
    assert!(lines[1].starts_with(",'=cmd(),maybe,-1.5,'-no,0.8808,"), "{lines:?}");
    for note in ["income  is a missing", "=cmd() is a category that", "maybe is a label that"] {
        assert!(lines[1].contains(note), "{lines:?}");
    }
}

#[test]
fn a_row_that_violates_the_constraints_loses_only_its_own_certificate() {
    let lines = score("income,job,ok\n9.5,cook,yes\n9,cook,yes\n").unwrap();
    assert!(lines[1].starts_with("9.5,cook,yes,yes,0.9707,,,,,job = cook"), "{lines:?}");
    assert!(lines[1].contains("line 2 (income): 9.5 is not a whole number"), "{lines:?}");
    assert!(lines[2].starts_with("9,cook,yes,yes,0.9526,0.9525,0.9821,inf,3,"), "{lines:?}");
}

#[test]
fn a_row_that_cannot_be_scored_is_named() {
    for (text, expected) in [
        ("income,ok\n1,yes\n", "no column is called \"job\""),
        ("income,job\n\nlots,cook\n", "line 3, column 1 (income)"),
        ("1,2,3,4\n", "no line names the columns"),
    ] {
        let message = score(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn an_unreadable_row_does_not_stop_other_rows_being_scored() {
    let lines = score("income,job\n9,cook\nforty,cook\n9\n9,cook\n").unwrap();
    assert!(lines[1].starts_with("9,cook,yes,") && lines[4] == lines[1], "{lines:?}");
    assert!(lines[2].starts_with("forty,cook,,,,,,,,,,line 3, column 1 (income)"), "{lines:?}");
    assert!(lines[3].starts_with("9,,,,,,,,,,,line 4 has 1 cells"), "{lines:?}");
}

#[test]
fn rows_of_empty_cells_are_kept_except_at_the_end() {
    let lines = score(",\nincome,job\n9,cook\n,\n\n8,clerk\n,\n\n,\n").unwrap();
    assert_eq!(lines.len(), 4, "{lines:?}");
    assert!(lines[2].starts_with(",,'-no,") && lines[2].contains(EMPTY_ROW), "{lines:?}");
    assert!(lines[3].starts_with("8,clerk,"), "{lines:?}");
}

#[test]
fn the_separator_is_kept_and_no_part_of_a_cell_is_a_formula() {
    for (separator, cell, written) in [
        (";", "x;=1+1;y", "x;=1+1;y"),
        (",", "x;=1+1;y", "x;'=1+1;y"),
        ("\t", "x\n=1+1", "x\n'=1+1"),
        (";", "＝1+1", "'＝1+1"),
        (";", "-1,5", "-1,5"),
        (";", "-1,5+A1", "'-1,5+A1"),
    ] {
        let text = format!("income|job|remark\n9|cook|\"{cell}\"\n").replace('|', separator);
        let row = score(&text).unwrap()[1..].join("\n");
        assert!(row.starts_with(&["9", "cook", written, "yes"].join(separator)), "{row:?}");
    }
}

#[test]
fn a_short_row_gets_a_note_even_if_it_has_all_the_models_columns() {
    let lines = score("income,job,id\n9,cook,1001\n1002,cook\n").unwrap();
    assert!(!lines[1].contains("shifted") && lines[2].contains("id is absent"), "{lines:?}");
}

#[test]
fn a_saved_pipeline_is_exported_without_a_csv_file() {
    let folder = std::env::temp_dir().join(format!("score_csv-export-{}", std::process::id()));
    let export = |name: &str| {
        let flags = ["score_csv", "--model", "tests/fixtures/pipeline-v9.json", "--export"];
        run(&ScoreArgs::parse_from(flags.iter().copied().chain(folder.join(name).to_str())))
    };
    export("model.onnx").unwrap();
    let (pipeline, _) = load(Path::new("tests/fixtures/pipeline-v9.json")).unwrap();
    assert_eq!(std::fs::read(folder.join("model.onnx")).unwrap(), pipeline.to_onnx().unwrap());
    std::fs::remove_dir_all(folder).unwrap();
}
