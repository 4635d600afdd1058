//! Tests of `audit_csv` on the saved models in `tests/fixtures/boosters`.

mod outputs;

use ndarray::array;
use robust_linear::Evaluation;

use super::*;
use crate::tabular::scratch::Scratch;

/// A well-formed file with the fixture models' four columns and a label.
const CLEAN: &str = "amount,age,channel,unused,kind\n0.3,?,web,0,fraud\n0,0.1,app,0,fine\n-0.1,0,,0,fine\n0.2,0.3,mail,0,fraud\n";

/// Sets up an audit of the fixture `model` on a CSV file containing `text`, and passes it to
/// `check`. The word `FILE` in `flags` is replaced by the path of that file.
fn with_audit<T>(
    model: &str,
    text: &str,
    flags: &str,
    check: impl Fn(&AuditJob<'_>) -> T,
) -> Result<T> {
    let folder = Scratch::new();
    folder.write("test.csv", text);
    let eps = if flags.contains("--eps") { "" } else { "--eps 0.01" };
    let options =
        options_in(&folder, model, &format!("{eps} {}", flags.replace("FILE", "@test.csv")));
    AuditJob::new(&options).map(|job| check(&job))
}

/// The options for an audit of the fixture `model` on the file `test.csv` in `folder`.
fn options_in(folder: &Scratch, model: &str, flags: &str) -> AuditArgs {
    let command = format!("audit_csv tests/fixtures/boosters/{model} @test.csv --out @out {flags}");
    AuditArgs::parse_from(folder.arguments(&command))
}

/// Trains the comparison model and returns its errors on the test set.
fn comparison_errors(job: &AuditJob<'_>) -> Evaluation {
    let ComparisonModel { model, test, .. } =
        ComparisonModel::train(job, job.training.as_ref().unwrap()).unwrap();
    model.evaluate(&test.x, &test.y, job.attacker.eps).unwrap()
}

/// Returns the encoded rows and the two labels, formatted for comparison.
fn model_input(model: &str, text: &str, flags: &str) -> Result<String> {
    with_audit(model, text, flags, |job| {
        format!("{:?} {:?}", job.test.dataset.dense_x(), job.test.labels)
    })
}

#[test]
fn csv_format_variants_give_the_same_model_input() {
    let nan = f64::NAN;
    let x = array![
        [0.3, nan, 5.0, 0.0],
        [0.0, 0.1, 0.0, 0.0],
        [-0.1, 0.0, nan, 0.0],
        [0.2, 0.3, 2.0, 0.0]
    ];
    let expected = format!("{x:?} {:?}", ["fine", "fraud"]);
    let body = CLEAN.split_once('\n').unwrap().1;
    let reversed =
        CLEAN.lines().map(|line| Vec::from_iter(line.rsplit(',')).join(",") + "\n").collect();
    for (text, flags) in [
        (CLEAN.into(), ""),
        (reversed, ""),
        (CLEAN.replace('\n', ",checked\n").replacen("checked", "remarks", 1), ""),
        (format!("Report\n\n{}", CLEAN.replace(',', "; ").replace('.', ",")), "--decimal-comma"),
        (CLEAN.replace("amount", "AMOUNT").replace(",0,f", ",False,f"), ""),
        (CLEAN.replace("web", "Web"), "--spellings merge"),
        (CLEAN.replace(",,", ",telegraph,"), ""),
        (body.into(), "--names amount,age,channel,unused,kind"),
        (body.into(), "--header 0 --frozen age"),
    ] {
        for model in ["lightgbm-categories.txt", "xgboost-categories.json"] {
            assert_eq!(model_input(model, &text, flags).unwrap(), expected, "{text}");
        }
    }
    let codes = CLEAN.replace("web", "5").replace("app", "0").replace("mail", "2");
    for model in ["lightgbm-codes.txt", "xgboost-plain.json"] {
        assert_eq!(model_input(model, &codes, "").unwrap(), expected);
    }
}

#[test]
fn files_that_do_not_match_the_model_are_refused() {
    let codes = CLEAN.replace("web", "5").replace("app", "0").replace("mail", "2");
    for (model, text, flags, expected) in [
        (
            "lightgbm-categories.txt",
            &*CLEAN.replace("age", "years"),
            "",
            "\"age\", which the model needs",
        ),
        ("lightgbm-categories.txt", &codes, "", "most cells of channel are none"),
        ("lightgbm-categories.txt", CLEAN, "--ignore age", "see --frozen"),
        ("lightgbm-categories.txt", CLEAN, "--positive yes", "neither of"),
        ("lightgbm-categories.txt", CLEAN, "--only-rise channel", "holds categories"),
        ("lightgbm-codes.txt", CLEAN, "", "write their codes"),
        ("xgboost-plain.json", CLEAN, "", "line 2, column 3 (channel): \"web\" is not a plain"),
        ("xgboost-plain.json", &codes, "--ignore unused", "the model takes 4"),
        ("lightgbm-categories.txt", &CLEAN.replace("web", "web "), "", "--spellings"),
        ("xgboost-plain.json", &codes, "--categories amount", "not a non-negative integer"),
        ("lightgbm-pickle.bin", CLEAN, "", "a pickle"),
    ] {
        let message = model_input(model, text, flags).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_column_with_no_values_gets_a_warning() {
    let warnings = |text: &str| {
        let joined = |job: &AuditJob<'_>| job.test.dataset.warnings.concat();
        with_audit("lightgbm-categories.txt", text, "", joined).unwrap()
    };
    assert_eq!(warnings(CLEAN), "");
    assert!(warnings(&CLEAN.replace(",0,f", ",,f")).contains("\"unused\" has no values"));
}

#[test]
fn a_category_switch_costs_what_the_flags_say_and_is_shown_by_name() {
    let flags = "--eps 3 --norm 1 --movable channel --switch-cost 3 --budget fraud=0";
    let text = "amount,age,channel,unused,kind\n0.3,0.3,app,0,fine\n0.3,0.3,app,0,fine\n0,?,web,0,fraud\n0,?,web,0,fraud\n";
    let check = |job: &AuditJob<'_>| {
        let radii = job.model.certified_radius(&job.test.dataset.x, None).unwrap();
        assert_eq!(radii.to_vec(), [3.0, 3.0, f64::INFINITY, f64::INFINITY]);
        job.run().unwrap();
        let page = std::fs::read_to_string(job.options.out.join("report.html")).unwrap();
        for phrase in [
            "<td>channel</td><td>100.00%</td>",
            "Line 2 ('fine') is misclassified as 'fraud' after these changes (certified radius 3):",
            "<li>channel: 'app' → ",
            "Robustness audit of tests",
        ] {
            assert!(page.contains(&phrase.replace('\'', "&quot;")), "{phrase} {page}");
        }
    };
    with_audit("lightgbm-categories.txt", text, flags, check).unwrap();
}

/// Only `channel` predicts the class. With `--budget a=0`, only rows of class `b` may change their
/// channel, and with `--frozen channel` no row may.
#[test]
fn the_comparison_model_has_the_same_attacker_whichever_label_is_positive() {
    let text = format!(
        "amount,age,channel,unused,kind\n{}",
        "0,0,web,0,a\n0,0,app,0,b\n0,?,,0,b\n".repeat(30)
    );
    for positive in ["a", "b"] {
        let errors = |flags: &str| {
            let flags = format!("--train FILE --positive {positive} {flags}");
            let evaluation =
                with_audit("xgboost-categories.json", &text, &flags, comparison_errors);
            let evaluation = evaluation.unwrap();
            let mut errors =
                [evaluation.negative(), evaluation.positive()].map(|counts| counts.robust_error());
            // Put the errors in the order [a, b], whichever label is positive.
            errors.rotate_left(usize::from(positive == "a"));
            errors
        };
        assert_eq!(errors("--frozen channel"), [0.0, 0.0]);
        assert_eq!(errors("--budget a=0"), [1.0, 0.0]);
    }
}

/// Class `a` has large amounts, but so do 20% of the rows of class `b`. So `a` can be detected only
/// if the false-positive rate may be at least 0.2.
#[test]
fn the_comparison_model_meets_the_false_positive_rate() {
    let rows = "0,0,web,0,b\n".repeat(80) + &"9,0,web,0,b\n9,0,web,0,a\n".repeat(20);
    let text = format!("amount,age,channel,unused,kind\n{rows}");
    for (rate, errors) in [(0.1, [0.0, 1.0]), (0.3, [0.2, 0.0])] {
        let flags = format!("--train FILE --catch a --false-positive-rate {rate}");
        let evaluation = with_audit("xgboost-categories.json", &text, &flags, comparison_errors);
        let evaluation = evaluation.unwrap();
        assert_eq!(
            [evaluation.negative(), evaluation.positive()].map(|counts| counts.clean_error()),
            errors
        );
    }
}

#[test]
fn the_description_groups_one_hot_columns_and_respects_frozen_levels() {
    let text = "amount,job_a,job_b,job_c,kind\n0,1,0,0,x\n1,0,1,0,x\n2,0,0,1,y\n3,1,0,0,y\n";
    let description = |flags| {
        with_audit("xgboost-plain.json", text, flags, |job| job.attacker.description.clone())
    };
    assert!(
        description("--one-hot job_* --movable JOB_*")
            .unwrap()
            .contains("job_a to job_c to any other category")
    );
    assert!(
        description("--one-hot job_* --movable job_a,job_c")
            .unwrap()
            .contains("only among job_a, job_c and an unknown")
    );
    // The model's thresholds on `job_a` show that the column is not binary. `job_c` has no splits,
    // so it is taken to be binary.
    let undeclared = description("--movable job_a,job_c").unwrap();
    assert!(
        undeclared.contains("move job_a by") && undeclared.contains("switch job_c between 0 and 1")
    );
    assert!(description("--movable job").unwrap_err().to_string().contains("'job_*'"));
}

/// Audits the fixture `served/{model}` on `served/{csv}.csv`, and returns the HTML report. The
/// labels in that file are the original library's predictions, so the clean error should be 0.
fn served_report(model: &str, csv: &str, flags: &str) -> Result<String> {
    let text = std::fs::read_to_string(format!("tests/fixtures/boosters/served/{csv}.csv"))?;
    let page = |job: &AuditJob<'_>| {
        job.run()?;
        Ok(std::fs::read_to_string(job.options.out.join("report.html"))?)
    };
    with_audit(&format!("served/{model}"), &text, flags, page)?
}

#[test]
fn an_audit_predicts_as_the_library_does_or_names_the_flag_that_it_needs() {
    for (model, csv, needed_flags) in [
        ("ordered.txt", "ordered", "--pandas-categories grade"),
        ("ordered-and-codes.txt", "ordered-and-codes", "--pandas-categories grade"),
        ("ordered.txt", "ordered", "--pandas-categories gr*"),
        ("spellings.txt", "spellings", ""),
        ("infinite.txt", "infinite", ""),
        ("integers.txt", "integers", "--precision f32"),
        ("stopped.json", "stopped", "--iterations best"),
        ("stopped.json", "stopped-all", "--iterations all"),
        ("logitraw.json", "logitraw", ""),
        ("logitraw-booster.json", "logitraw", "--cut 0.5"),
        ("missing.json", "missing", ""),
        ("accents.json", "accents", ""),
    ] {
        let page = served_report(model, csv, &format!("--standardise {needed_flags}")).unwrap();
        assert!(page.contains("On all 60 test rows, the clean error is 0.00%"), "{csv}: {page}");
        if let Some((flag, _)) = needed_flags.split_once(' ') {
            assert!(served_report(model, csv, "").unwrap_err().to_string().contains(flag), "{csv}");
        }
    }
    for name in ["unnamed", "lost-accents"] {
        let message = served_report(&format!("{name}.json"), name, "").unwrap_err().to_string();
        assert!(
            message.contains("lacks the names") && message.contains("--codes city"),
            "{message}"
        );
    }
}

#[test]
fn the_threshold_flag_uses_the_original_librarys_probabilities() {
    for name in ["sigmoid", "forest"] {
        let page = served_report(&format!("{name}.txt"), name, "--threshold 0.7").unwrap();
        assert!(
            page.contains("On all 60 test rows, the clean error is 0.00%")
                && page.contains("a probability of 0.7."),
            "{page}"
        );
    }
    // With sigmoid=2, a raw score of 1 is a probability of 1 / (1 + e⁻²).
    assert!(
        served_report("sigmoid.txt", "sigmoid", "--cut 1")
            .unwrap()
            .contains("a probability of 0.8808.")
    );
}

#[test]
fn non_integer_attacks_on_integer_columns_get_a_warning() {
    let page = |flags| {
        served_report(
            "stopped.json",
            "stopped",
            &format!("--iterations all --movable age --eps 9.5 {flags}"),
        )
    };
    assert!(page("").unwrap().contains("of the attacks put a non-integer"));
    assert!(!page("--whole age").unwrap().contains("of the attacks put a non-integer"));
}

#[test]
fn text_labels_with_an_auc_below_chance_need_the_positive_flag() {
    let text = std::fs::read_to_string("tests/fixtures/boosters/served/logitraw.csv").unwrap();
    let text = text.replace(",1\n", ",fraud\n").replace(",0\n", ",legit\n");
    let refusal = with_audit("served/logitraw.json", &text, "", |job| job.run().unwrap_err());
    assert!(refusal.unwrap().to_string().contains("--positive \"fraud\""));
}

#[test]
fn default_column_names_are_matched_if_the_file_has_them() {
    let expected = model_input(
        "lightgbm-plain.txt",
        "a,b,c,d,y\n1,2,3,4,0\n1,2,3,4,0\n5,6,7,8,1\n5,6,7,8,1\n",
        "",
    );
    for (model, prefix) in [("lightgbm-plain.txt", "Column_"), ("xgboost-plain.json", "f")] {
        let text =
            "#3,#2,#1,#0,y\n4,3,2,1,0\n4,3,2,1,0\n8,7,6,5,1\n8,7,6,5,1\n".replace('#', prefix);
        assert_eq!(&model_input(model, &text, "").unwrap(), expected.as_ref().unwrap());
    }
}

#[test]
fn a_level_that_is_listed_as_missing_is_missing() {
    let model_input = |text: &str, flags| model_input("xgboost-categories.json", text, flags);
    assert_eq!(
        model_input(CLEAN, "--missing web").unwrap(),
        model_input(&CLEAN.replace("web", ""), "").unwrap()
    );
    assert!(
        model_input(CLEAN, "--missing 0").unwrap_err().to_string().contains("--xgboost-missing 0")
    );
}
