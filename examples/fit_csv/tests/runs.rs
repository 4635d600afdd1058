//! End-to-end tests of `fit_csv`, from CSV files to a report and a saved model.

use super::*;

#[test]
fn a_run_saves_a_model_and_escapes_column_names() {
    let folder = std::env::temp_dir().join(format!("fit_csv-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let (file, test) = (folder.join("table.csv"), folder.join("test.csv"));
    std::fs::write(&file, "a,b,<script>&\u{1}kind\n1,0,x\n2,1,x\n8,0,y\n9,1,y\n").unwrap();
    let options = FitArgs { file, out: folder.clone(), ..options("--frozen b") };
    FitJob::new(&options).unwrap().run().unwrap();
    let [model, curve] =
        ["model.json", "curve.svg"].map(|name| std::fs::read_to_string(folder.join(name)).unwrap());
    assert_eq!(RobustLinear::<f64, String>::from_json(&model).unwrap().classes(), &["x", "y"]);
    assert!(curve.contains("&lt;script&gt;&amp; kind"));

    let options = FitArgs { model: options::ModelOption::Piecewise, ..options };
    FitJob::new(&options).unwrap().run().unwrap();
    let model = std::fs::read_to_string(folder.join("model.json")).unwrap();
    assert_eq!(
        RobustPiecewise::<f64, String>::from_json(&model).unwrap().owners(),
        array!["x", "y"]
    );

    let options = FitArgs { model: options::ModelOption::Trees, ..options };
    FitJob::new(&options).unwrap().run().unwrap();
    assert!(std::fs::read_to_string(folder.join("rules.txt")).unwrap().contains("  if a ≥ "));
    let options = FitArgs { model: options::ModelOption::Linear, ..options };
    FitJob::new(&options).unwrap().run().unwrap();
    assert!(!folder.join("rules.txt").exists());

    let options = FitArgs { test: Some(test.clone()), ..options };
    std::fs::write(&test, "<script>& kind,B,a\nY.,0,7\n").unwrap();
    let dataset = FitJob::new(&options).unwrap().test.unwrap();
    assert_eq!((dataset.dense_x(), dataset.y[0].as_str()), (array![[7.0, 0.0]], "y"));
    std::fs::write(&test, "<script>& kind,b,a\nz,0,7\n").unwrap();
    assert_refused(FitJob::new(&options), &["test.csv: line 2", "\"z\" is none of"]);
    std::fs::remove_dir_all(folder).unwrap();
}

/// Amounts over 60 are fraud, and are more common in the calibration and test files than in
/// training. The names and values contain HTML, which the report must escape.
#[test]
fn a_run_with_calibration_and_test_files_trains_on_every_row_and_escapes_html() {
    let folder = std::env::temp_dir().join(format!("fit_csv-files-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let write = |name: &str, amounts: std::ops::Range<usize>| {
        let row = |amount| {
            let kind = if amount > 60 { "<i>fraud" } else { "fine" };
            // The length of the file's name is the fractional part, so that no two files share a
            // row.
            format!("{amount}.{},<b>{},{kind}\n", name.len(), amount % 2)
        };
        let text = String::from_iter(amounts.map(row));
        std::fs::write(folder.join(name), format!("</title><i>amount,shop,<b>kind\n{text}"))
            .unwrap();
        folder.join(name)
    };
    let options = FitArgs {
        file: write("old.csv", 0..80),
        calibrate: Some(write("later.csv", 30..90)),
        test: Some(write("<i>last.csv", 50..200)),
        out: folder.clone(),
        ..options("--model auto --eps 2")
    };
    let job = FitJob::new(&options).unwrap();
    assert_eq!([job.training.y.len(), job.calibration.y.len()], [80, 60]);
    job.run().unwrap();

    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    let page = read("report.html");
    assert!(!page.contains("<i>") && !page.contains("<b>"), "{page}");
    for phrase in [
        "&lt;/title&gt;&lt;i&gt;amount by up to 2",
        "On all 150 test rows",
        "far from every number",
        "is misclassified as",
        "<svg",
        "They do not cover",
    ] {
        assert!(page.contains(phrase), "{phrase}");
    }
    let pipeline = Pipeline::<String>::from_json(&read("pipeline.json")).unwrap();
    let record = [("shop", "<b>1"), ("</title><i>amount", "70")];
    assert_eq!(pipeline.decide(record).unwrap().label, "<i>fraud");
    let from_folder =
        Pipeline::<String>::from_folder(&read("columns.json"), &read("calibrated.json"));
    assert!(from_folder.unwrap_err().to_string().contains("pipeline.json"));
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
fn a_number_too_large_to_plot_does_not_fail_the_run() {
    let out = std::env::temp_dir().join(format!("fit_csv-huge-{}", std::process::id()));
    std::fs::create_dir_all(&out).unwrap();
    let file = out.join("table.csv");
    std::fs::write(&file, format!("a,ok\n{}", "-1e308,y\n1,n\n1.7e308,y\n".repeat(20))).unwrap();
    FitJob::new(&FitArgs { file, out: out.clone(), ..options("--model additive") })
        .unwrap()
        .run()
        .unwrap();
    assert!(out.join("pipeline.json").exists());
    std::fs::remove_dir_all(out).unwrap();
}

#[test]
fn a_run_trains_for_the_named_positive_class() {
    let folder = std::env::temp_dir().join(format!("fit_csv-aim-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    // Large amounts are fraud, except for the very largest.
    let row = |amount| {
        format!("{amount},{}\n", if (700..780).contains(&amount) { "fraud" } else { "legit" })
    };
    let file = folder.join("claims.csv");
    std::fs::write(
        &file,
        String::from_iter(["amount,kind\n".into()].into_iter().chain((0..800).map(row))),
    )
    .unwrap();
    for kind in ["auto", "linear", "additive", "trees"] {
        let flags = format!(
            "--model {kind} --positive FRAUD --budget legit=0 --increasing amount --false-positive-rate 0.1 --confidence 0.9"
        );
        FitJob::new(&FitArgs { file: file.clone(), out: folder.clone(), ..options(&flags) })
            .unwrap()
            .run()
            .unwrap();
        let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
        let model = AnyModel::<f64, String>::from_json(&read("model.json")).unwrap();
        let x = array![[100.0], [750.0], [799.0]];
        assert_eq!(model.predict(&x).unwrap(), array!["legit", "fraud", "fraud"]);
        assert_eq!(model.certified_radius(&x).unwrap()[0], f64::INFINITY);
        assert!(read("roc.svg").contains("ROC curve for &quot;fraud&quot;"));
    }
    std::fs::remove_dir_all(folder).unwrap();
}

/// Runs `fit_csv` in a temporary folder called after `name`, and returns the HTML report. `files`
/// holds the text of the training file, and optionally of a test file.
fn report_of(name: &str, files: &[String], flags: &str) -> Result<String> {
    let out = std::env::temp_dir().join(format!("fit_csv-{name}-{}", std::process::id()));
    std::fs::create_dir_all(&out)?;
    let path = |index: usize| out.join(format!("{index}.csv"));
    (0..files.len()).try_for_each(|index| std::fs::write(path(index), &files[index]))?;
    let test = (files.len() > 1).then(|| path(1));
    let options = FitArgs { file: path(0), test, out: out.clone(), ..options(flags) };
    let outcome = FitJob::new(&options).and_then(|job| job.run());
    let page = outcome.and_then(|()| Ok(std::fs::read_to_string(out.join("report.html"))?));
    std::fs::remove_dir_all(out)?;
    page
}

/// Returns a CSV file with `copies` rows for each customer, who has random features and a random
/// label. `drift` times the row number is added to column `a`, so that the copies can differ.
fn customers(ids: std::ops::Range<usize>, copies: usize, drift: f64) -> String {
    // A simple hash of `key` to a number between −1 and 1.
    let random = |key: usize| (key as f64 * 12.9898).sin() * 43758.5453 % 1.0;
    let csv_line = |row: usize| {
        let id = ids.start + row % ids.len();
        let [a, b, c, label_noise] = [1, 2, 3, 4].map(|offset| random(4 * id + offset));
        format!("u{id},{},{b},{c},{}\n", a + drift * row as f64, label_noise > 0.0)
    };
    format!("id,a,b,c,ok\n{}", String::from_iter((0..copies * ids.len()).map(csv_line)))
}

#[test]
fn copies_and_groups_stay_on_one_side_of_the_split() {
    for (drift, flags) in [(0.0, "--ignore id"), (1e-9, "--group id")] {
        let table = read(&customers(0..150, 6, drift), flags).unwrap();
        let ids = |dataset: &Dataset| {
            BTreeSet::from_iter((0..dataset.y.len()).map(|row| dataset.row(row).cell(0).to_owned()))
        };
        let [training, calibration] = table.split(0).unwrap().each_ref().map(ids);
        assert!(
            training.is_disjoint(&calibration) && (37..=39).contains(&calibration.len()),
            "{calibration:?}"
        );
        assert_eq!(names(&table), ["a", "b", "c"]);
    }
}

#[test]
fn test_rows_that_repeat_training_rows_are_counted_and_excluded_from_bounds() {
    let files = [customers(0..100, 1, 0.0), customers(60..200, 1, 0.0)];
    let training =
        read(&files[0], "--ignore id").unwrap().split(0).unwrap().into_iter().next().unwrap();
    // Customers from 60 on are in both files, and customer 60 is on line 62 of the training file.
    let n_seen = (0..training.y.len()).filter(|&row| training.row(row).line >= 62).count();
    let page = report_of("repeats", &files, "--ignore id --eps 0.01").unwrap();
    assert!(page.contains(&format!("{n_seen} of its 140 rows repeat a training row")), "{page}");
    assert!(page.contains(&format!("On the {} test rows not seen in training", 140 - n_seen)));
}

#[test]
fn the_summary_names_the_test_set_and_the_attacker() {
    let files = [customers(0..100, 1, 0.0), customers(100..160, 1, 0.0)];
    let flags =
        "--ignore id --eps 0.1 --norm 1 --standardise --scale b=2 --frozen c --budget false=0";
    let page = report_of("summary", &files, flags).unwrap();
    let summary = page.split_once("</table>").unwrap().0.replace("&quot;", "'");
    for phrase in [
        "Type: linear.",
        "60 rows of",
        "ε = 0.1 in the ℓ1 norm",
        "a change of 2 in b. Any other numeric column is measured in its standard deviations.",
        "2 of 3: a, b.",
        "Rows of 'false' are not attacked. Rows of 'true' are attacked.",
        "Certified recall of 'true'",
    ] {
        assert!(summary.contains(phrase), "{phrase}: {summary}");
    }
}

/// `claims` is 0 or 1 in the training file, so it is binary, and the test file's 2 is an error.
#[test]
fn a_test_file_does_not_make_a_binary_column_numeric() {
    let table = |max_claims: usize| {
        let rows = (0..40).map(|row| format!("{},{row}.5,{}\n", row % (max_claims + 1), row > 20));
        format!("claims,size,ok\n{}", String::from_iter(rows))
    };
    let page = |flags| report_of("counts", &[table(1), table(2)], flags);
    assert_refused(page(""), &["line 4, column 1 (claims)", "--range"]);
    assert!(page("--range claims=0:").unwrap().contains("move claims by up to 1"));
}

#[test]
fn labels_in_two_common_spellings_need_a_flag() {
    let rows = (0..200).map(|row| format!("{}.{row},{}\n", row % 4, ["a", "A", "b", "B"][row % 4]));
    let files = [format!("size,kind\n{}", String::from_iter(rows))];
    assert_refused(read(&files[0], ""), &["\"a\" in 50 rows", "`merge_spellings`"]);
    assert_eq!(read(&files[0], "--spellings merge").unwrap().classes.len(), 2);
    let page = report_of("spellings", &files, "--spellings distinct --eps 0.01").unwrap();
    assert_eq!(page.matches("(50 rows)").count(), 4);
}

/// About one legitimate purchase in twenty is the same standard purchase, which looks like fraud.
#[test]
fn the_false_positive_bound_holds_if_a_common_row_is_in_every_file() {
    let folder = std::env::temp_dir().join(format!("fit_csv-promise-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let write = |name: &str, start: usize| {
        let row = |row: usize| match (row % 25, (row as f64).sin(), (row as f64).cos()) {
            (0, ..) => "5,0.5,7,fine\n".to_owned(),
            (1..=4, a, b) => format!("{},{b},{},fraud\n", 5.0 + a, a * b),
            (_, a, b) => format!("{a},{b},{},fine\n", a * b),
        };
        let rows = String::from_iter((start..start + 2500).map(row));
        std::fs::write(folder.join(name), format!("amount,b,c,kind\n{rows}")).unwrap();
        folder.join(name)
    };
    let flags = "--eps 0.1 --positive fraud --increasing amount --false-positive-rate 0.02 --confidence 0.5";
    for calibrate in [None, Some(write("later.csv", 5000))] {
        let options = FitArgs { file: write("old.csv", 0), calibrate, ..options(flags) };
        let by_amount =
            RobustLinear::from_weights(&[1.0, 0.0, 0.0], 0.0, ["fine", "fraud"].map(Word::from));
        let model = FitJob::new(&options).unwrap().bound_false_positive_rate(
            &by_amount.unwrap().into(),
            0.02,
            0.5,
        );
        assert_eq!(model.unwrap().predict(&array![[5.0, 0.5, 7.0]]).unwrap()[0].as_str(), "fine");
    }
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
fn a_printed_evasion_of_a_long_number_is_within_eps() {
    let rows = (0..400).map(|row| format!("{}.5,{}\n", 1_700_000_000 + 7 * row, row > 200));
    let page =
        report_of("times", &[format!("time,late\n{}", String::from_iter(rows))], "--eps 300")
            .unwrap();
    let change_size = |list_item: &str| {
        let old_and_new: Vec<f64> =
            list_item.split("&quot;").take(3).filter_map(|text| text.parse().ok()).collect();
        (old_and_new[1] - old_and_new[0]).abs()
    };
    let sizes = Vec::from_iter(page.split("<li>time: &quot;").skip(1).map(change_size));
    assert!(sizes.len() == N_EVASIONS && sizes.iter().all(|&size| size <= 300.0), "{sizes:?}");
}
