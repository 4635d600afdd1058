//! Tests of how `fit_csv` reads a CSV file and its command-line flags.

mod attacker_files;
mod exports;
mod release_checks;
mod runs;

use std::collections::BTreeSet;

use ndarray::array;
use robust_linear::{Condition, RobustLinear, RobustPiecewise, RobustTrees, Rule};

use super::*;
use crate::tabular::scratch::Scratch;

/// A well-formed file with two numeric columns and a label.
const CLEAN: &str = "a,b,kind\n1.5,2,x\n-3,4,y\n0,5,x\n7,6,y\n";
/// A file with a numeric and a categorical column, each with a missing value, and a label.
const MIXED: &str = "age,job,ok\n30,cook,1\n?,Cook,0\n50,NA,1\n40,clerk,0\n";

fn options(flags: &str) -> FitArgs {
    let eps = if flags.contains("--eps") { "" } else { "--eps 1" };
    FitArgs::parse_from(format!("fit_csv unused.csv {eps} {flags}").split_whitespace())
}

/// Runs `fit_csv` on the file `table.csv` in `folder`, and writes to its folder `out`.
fn run_in(folder: &Scratch, flags: &str) -> Result<()> {
    let arguments = folder.arguments(&format!("fit_csv @table.csv --out @out {flags}"));
    FitJob::new(&FitArgs::try_parse_from(arguments)?)?.run()
}

fn read(text: &str, flags: &str) -> Result<TrainingFile> {
    let options = options(flags);
    TrainingFile::new(options.dialect.parse(text)?.rows, &options)
}

fn attacker(text: &str, flags: &str) -> Result<Attacker> {
    let file = read(text, flags)?;
    let (options, labels) = (options(flags), Vec::from_iter(file.classes.keys().cloned()));
    Attacker::new(
        &file.schema,
        (&file.dataset, &[]),
        &labels,
        options.model.default_norm(),
        &options.attacker,
    )
}

fn names(file: &TrainingFile) -> Vec<&str> {
    file.schema.columns().iter().map(|column| column.name()).collect()
}

/// Returns the ranges of encoded columns that the attacker changes as one feature.
fn groups(file: &TrainingFile) -> Vec<std::ops::Range<usize>> {
    file.schema.groups().into_iter().map(|(_, span)| span).collect()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, expected: &[&str]) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(expected.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn objective_flags_resolve_labels_and_columns_of_the_file() {
    let objective = |flags: &str| TrainingObjective::new(&read(MIXED, flags)?, &options(flags));
    let parsed = objective("--positive 0.0 --decreasing AGE --class-cost 1=2.5").unwrap();
    assert_eq!(Vec::from_iter(parsed.labels.iter().map(|label| label.as_str())), ["1", "0"]);
    assert_eq!(
        [true, false].map(|score_rises| parsed.monotone_columns(score_rises)),
        [vec![], vec![0]]
    );
    assert_eq!(Vec::from_iter(parsed.costs), [(parsed.labels[0].clone(), 2.5)]);
    for (flags, expected) in [
        ("--positive 2", "neither of the labels"),
        ("--positive 1 --increasing job", "no order"),
        ("--positive 1 --increasing ok", "does not use ok"),
        ("--positive 1 --increasing age --decreasing 1", "both"),
        ("--positive 1 --increasing age --model piecewise", "linear, additive or trees"),
        ("--positive 1 --false-positive-rate 0.1 --model head", "needs --model"),
        ("--class-cost 1=0", "positive cost"),
    ] {
        assert_refused(objective(flags), &[expected]);
    }

    let (text, flags) =
        ("web,shop,ok\n1,0,x\n0,1,x\n1,0,y\n0,1,y\n", "--positive x --increasing web");
    assert_refused(
        TrainingObjective::new(&read(text, flags).unwrap(), &options(flags)),
        &["one level of a categorical column"],
    );

    // `owes` is encoded as the levels no and yes. The score must rise with yes and fall with no.
    let (text, flags) = ("owes,ok\nyes,x\nno,x\nyes,y\nno,y\n", "--positive x --increasing owes");
    let parsed = TrainingObjective::new(&read(text, flags).unwrap(), &options(flags)).unwrap();
    assert_eq!([true, false].map(|score_rises| parsed.monotone_columns(score_rises)), [[1], [0]]);
}

#[test]
fn csv_format_variants_give_the_same_dataset() {
    let clean = read(CLEAN, "").unwrap();
    assert_eq!(clean.dataset.dense_x(), array![[1.5, 2.0], [-3.0, 4.0], [0.0, 5.0], [7.0, 6.0]]);
    let rows = CLEAN.split_once('\n').unwrap().1;
    for (text, flags) in [
        (format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")), ""),
        (CLEAN.replace('\n', "\r"), ""),
        ("\"a\", \"b\" ,kind\n\n 1.5 ,\"2\",X\n,,\n-3,4, y\n0,5,x.\n7,6,y".into(), ""),
        (format!("Report, second draft\n\n{}", CLEAN.replace(',', ";").replace('\n', ";\n")), ""),
        (format!("Report,,\n{CLEAN}"), ""),
        (format!("Report, second draft, 2024\n{CLEAN}"), "--header 2"),
        (format!("\u{feff}\n\n{CLEAN}"), "--header 3"),
        (CLEAN.replace(',', ";").replace('.', ","), "--decimal-comma"),
        (rows.into(), "--names a,b,kind"),
        (CLEAN.replace("0,5", "\u{feff}\"A\",b,kind\n0,5"), ""),
        ("kind,a,b\nx,1.5,2\ny,-3,4\nx,0,5\ny,7,6\n".into(), ""),
        (",a,b,kind\n0,1.5,2,x\n1,-3,4,y\n2,0,5,x\n3,7,6,y\n".into(), ""),
        (CLEAN.replace('\n', ", \"well, \"\"quite\"\"\nsure\"\n"), "--label KIND --ignore 4"),
    ] {
        let file = read(&text, flags).unwrap();
        assert_eq!(
            (names(&file), &file.dataset.dense_x(), &file.dataset.y),
            (names(&clean), &clean.dataset.dense_x(), &clean.dataset.y),
            "{text:?}"
        );
    }
}

#[test]
fn text_is_one_hot_encoded_and_missing_values_get_an_indicator() {
    let file = read(MIXED, "").unwrap();
    // The columns are age, its missing indicator, and the job levels clerk, cook and missing.
    let x = array![
        [30., 0., 0., 1., 0.],
        [40., 1., 0., 1., 0.],
        [50., 0., 0., 0., 1.],
        [40., 0., 1., 0., 0.]
    ];
    assert_eq!(file.dataset.dense_x(), x);
    assert!(file.schema.to_string().contains("with a missing indicator, in: age (as 40)"));
    let respelled = MIXED.replace("cook", "cöok").replace("Cook", "Ｃo\u{308}ok");
    assert_eq!(read(&respelled, "").unwrap().dataset.dense_x(), x);
    for marker in ["-999", "-999.0"] {
        assert_eq!(
            read(&MIXED.replace('?', marker), "--missing -999").unwrap().dataset.dense_x(),
            x
        );
    }
}

#[test]
fn the_last_column_is_the_label_whenever_it_can_be_one() {
    for (text, label) in [
        ("sex,age,rich\nf,30,0\nm,31,1\nf,32,1\nm,33,0\n", "rich"),
        ("age,sex,job\n1,f,a\n2,m,b\n3,f,c\n4,f,a\n5,m,b\n6,m,c\n", "job"),
        ("kind,size\nx,0.5\ny,1.5\nx,2.5\ny,3.5\n", "kind"),
    ] {
        let schema = read(text, "").unwrap().schema;
        assert_eq!(schema.label(), label);
    }
}

#[test]
fn ambiguous_files_are_refused_with_the_line_and_the_flag_to_pass() {
    let clean_with = |from, to| CLEAN.replacen(from, to, 1);
    let comments: String = (0..30).map(|row| format!("note {row},{row},{}\n", row % 2)).collect();
    for (text, expected) in [
        (clean_with("4,", "n.a.,").replace('\n', "\r\r"), ["line 5, column 2 (b)", "--missing"]),
        (
            clean_with("2,", "$2,").replace("4,", "$4,").replace("5,x", "$5,x"),
            ["line 2, column 2", "not a plain"],
        ),
        (CLEAN.replace(',', ";").replace('.', ","), ["line 2, column 1 (a)", "--decimal-comma"]),
        (clean_with("a,b,kind\n", ""), ["line 1", "--header 0"]),
        (clean_with("a,b", "Label,b"), ["Label or kind", "--label"]),
        (clean_with("0,5", "b,a,kind\n0,5"), ["line 4", "another order"]),
        (clean_with("1.5", "1.500").replace(',', ";"), ["line 2", "--decimal-point"]),
        ("red,round,x\nred,flat,y\nblue,flat,x\nblue,round,y\n".into(), ["line 1", "--names"]),
        (clean_with("4,", "4,5,"), ["line 3 has 4 cells", "--delimiter"]),
        (
            "kind,a,b\nx,1,2\ny,3\nx,5,6\ny,7,8\nx,9,9\n".into(),
            ["line 3 has 2 cells", "fix or delete"],
        ),
        (clean_with("4,y", "4,\"y"), ["line 3", "quote"]),
        (clean_with("4,y", "4,\"y").replace("6,y", "6,\"y\""), ["line 3", "quote"]),
        (format!("{CLEAN}1,1,x\n1,1,z\n"), ["line 7", "the only row with that label"]),
        (format!("{CLEAN}1,1,x\n1,1,\n"), ["line 7", "missing label"]),
        (CLEAN.replace(',', " "), ["no rows with two", "--delimiter"]),
        (format!("comment,size,ok\n{comments}"), ["(comment) looks like free text", "--ignore 1"]),
    ] {
        assert_refused(read(&text, ""), &expected);
    }
}

#[test]
fn the_flags_make_the_attacker_that_they_describe() {
    let flags = "--norm 1 --eps 3 --only-rise age --whole age --scale age=2 --range age=:45 --switch-cost job=2 --budget 1=0";
    let attacker = attacker(MIXED, flags).unwrap();
    let labels = ["0", "1"].map(Word::from);
    let description = attacker.description;
    for phrase in
        ["raise age by up to 6 in whole steps", "at a cost of 2", "\"1\" are never attacked"]
    {
        assert!(description.contains(phrase), "{description}");
    }
    // The columns are age, its missing indicator, and the job levels clerk, cook and missing.
    let model = RobustLinear::from_weights(&[1.0, 100.0, 10.0, 0.0, 0.0], -50.0, labels).unwrap();
    let rows = array![
        [30., 0., 0., 1., 0.],
        [39., 0., 0., 1., 0.],
        [45., 0., 0., 1., 0.],
        [45., 0., 1., 0., 0.]
    ];
    let radii = model.with_threat(attacker.threat).unwrap().certified_radius(&rows).unwrap();
    approx::assert_relative_eq!(radii, array![7.0, 2.5, 2.0, 2.0], epsilon = 1e-9);
}

#[test]
fn a_class_with_a_smaller_budget_can_still_afford_a_switch() {
    let description = attacker(MIXED, "--eps 0.3 --budget 0=0 --budget 1=0.9").unwrap().description;
    assert!(description.contains("switch job to any other"), "{description}");
}

#[test]
fn the_default_norm_depends_on_the_model_and_unequal_scales_get_advice() {
    let text = "rate,amount,ok\n1,1000,x\n2,2000,y\n3,3000,x\n4,4000,y\n";
    let description = |flags| attacker(text, flags).unwrap().description;
    assert!(description("").contains("ℓ2") && description("--model additive").contains("ℓ∞"));
    assert!(description("").contains("rate and amount, which varies 1000 times as much"));
    assert!(!description("--scale amount=500").contains("varies"));
}

#[test]
fn classes_with_low_recall_get_a_warning() {
    // Each letter is the label of one row.
    let to_labels =
        |text: &str| text.chars().map(|letter| Word::from(letter.to_string())).collect::<Vec<_>>();
    let warnings = |predictions| {
        interpretation::low_recall_warnings(
            &to_labels("abc"),
            &to_labels("aaaaabc").into(),
            &to_labels(predictions).into(),
        )
        .join("; ")
    };
    assert_eq!(warnings("aaabbbc"), "");
    assert!(warnings("aaaaabb").starts_with("\"c\" is never predicted"));
    assert!(warnings("abbbbbc").ends_with("only 1 of the 5 rows of \"a\""));
    assert!(warnings("bbbbbbb").ends_with("always predicts \"b\""));
}

#[test]
fn errors_name_the_invalid_flag() {
    for (flags, expected) in [
        ("--only-rise job", "holds categories"),
        ("--range age=5", "COLUMN=LOW:HIGH"),
        ("--switch-cost age=1", "holds numbers"),
        ("--switch-cost 0", "a positive COST"),
        ("--budget maybe=0", "neither of the labels"),
        ("--movable height", "no column is called"),
        ("--scale age=50 --movable job", "\"age\" has a scale, switch cost or direction"),
        ("--only-rise age --frozen age", "\"age\" has a scale, switch cost or direction"),
        ("--frozen age --movable age", "age is under both"),
        ("--scale age=2,age=3", "two different values"),
    ] {
        assert_refused(attacker(MIXED, flags), &[flags.split(' ').next().unwrap(), expected]);
    }
}

#[test]
fn one_hot_columns_are_attacked_as_categories() {
    // The `job_*` columns have a dropped level, red and green are one-hot without a common prefix,
    // and the `has_*` columns are independent binary features.
    let text = "job_a,job_b,red,green,has_free,has_win,has_cash,ok\n\
                1,0,1,0,1,0,1,0\n0,1,0,1,0,1,0,1\n0,0,1,0,0,0,1,0\n1,0,0,1,0,0,0,1\n";
    let attacker = attacker(text, "--standardise --eps 0.5").unwrap();
    assert_eq!(groups(&read(text, "").unwrap()), [0..1, 1..2, 2..4, 4..5, 5..6, 6..7]);
    assert_eq!(groups(&read(text, "--one-hot job_*").unwrap()), [0..2, 2..4, 4..5, 5..6, 6..7]);
    for phrase in ["red to green to any other", "switch has_free between 0 and 1, at a cost of 0.5"]
    {
        assert!(attacker.description.contains(phrase), "{}", attacker.description);
    }
}

#[test]
fn rules_show_categories_and_missing_values_by_name() {
    let schema = read(MIXED, "").unwrap().schema;
    let rules = [
        Rule::new([Condition::below(1, 0.5), Condition::at_least(3, 0.5)], 1.0),
        Rule::new([Condition::below(0, 0.5), Condition::below(2, 0.5)], 1.0),
    ];
    let classes = ["0", "1"].map(Word::from);
    let model = RobustTrees::from_rules(5, rules, 0.0, classes).unwrap();
    let text = interpretation::rules_text(
        &model.with_column_names(schema.feature_names()).unwrap(),
        &schema,
    );
    assert!(text.contains("if age is not missing and job = \"cook\"\n"), "{text}");
    assert!(text.contains("if age < 0.5 and job ≠ \"clerk\"\n"), "{text}");
}

#[test]
fn one_hot_columns_are_one_category_however_they_are_spelled() {
    let text = "job_clerk,job_cook,job_pilot,size,owns,ok\n1,0,0,2,1,x\n0,1,0,3,1,y\n0,0,1,4,0,x\n0,0,0,5,1,y\n";
    for [no, yes] in [["False", "True"], ["FALSE", "TRUE"], ["no", "yes"], ["'f'", "'t'"]] {
        let text = text.replace('0', no).replace('1', yes);
        let file = read(&text, "--one-hot job_*").unwrap();
        assert_eq!(file.dataset.dense_x().row(1), array![0., 1., 0., 3., 0., 1.]);
        // `owns` is a single yes/no column. It stays categorical, so that the attacker can flip it.
        assert_eq!(groups(&file), [0..3, 3..4, 4..6]);
    }
}

#[test]
fn one_hot_columns_may_have_a_level_dropped_or_a_row_missing() {
    let rows = "3,0,0,x\n4,1,0,y\n5,0,1,x\n";
    for text in [
        format!("job_years,job_cook,job_pilot,ok\n{}", rows.repeat(2)),
        format!("years,jobcook,jobpilot,ok\n{}", rows.repeat(20)),
        format!("years,cook,pilot,ok\n{}6,NA,NA,y\n", rows.repeat(20)),
        format!("years,cook,pilot,ok\n{}6,,,y\n", "4,True,False,y\n5,False,True,x\n".repeat(2)),
    ] {
        let (file, attacker) = (
            read(&text, "--one-hot 2,3").unwrap(),
            attacker(&text, "--one-hot 2,3 --eps 0.2").unwrap(),
        );
        // A model that uses only `cook` can be flipped by one category switch on every row.
        let mut weights = vec![0.0; file.dataset.dense_x().ncols()];
        weights[1] = 1.0;
        let model = robust_linear::RobustLinear::from_weights(&weights, -0.5, [0, 1]).unwrap();
        let radii =
            model.with_threat(attacker.threat).unwrap().certified_radius(&file.dataset.dense_x());
        assert!(radii.unwrap().iter().all(|&radius| radius <= 0.2), "{text}");
        assert_eq!(file.schema.groups().len(), 2, "{text}");
    }
    let undeclared = read(&format!("years,cook,pilot,ok\n{}", rows.repeat(20)), "").unwrap();
    assert_eq!(groups(&undeclared), [0..1, 1..2, 2..3]);
    assert!(tabular::methods_to_flags(&undeclared.schema.warnings()[0]).contains("--one-hot"));
}

#[test]
fn another_separator_inside_quotes_is_text() {
    let file = read(&format!("x,tags,ok\n{}", "1,\"a;b\",no\n5,\"c|d;e\",yes\n".repeat(2)), "");
    assert_eq!(file.unwrap().dataset.dense_x().row(1), array![5., 0., 1.]);
}

#[test]
fn a_missing_value_marker_can_be_kept_as_a_category() {
    let text = "region,age,zone\nNA,1,NA\nEU,NA,EU\n,3,AS\nna,4,NA\nEU,5,EU\nEU,6,AS\n";
    assert_refused(read(text, ""), &["missing label", "--not-missing"]);
    let file = read(text, "--not-missing NA").unwrap();
    // The columns are the region levels EU, NA and missing, then age and its missing indicator.
    let first_rows = array![[0., 1., 0., 1., 0.], [1., 0., 0., 4., 1.], [0., 0., 1., 3., 0.]];
    assert_eq!(file.dataset.dense_x().slice(ndarray::s![..3, ..]), first_rows);
    assert_eq!(file.classes.len(), 3);
}

#[test]
fn numbers_in_single_quotes_are_read() {
    let text = "'age','grade','class'\n'40-49','3','yes'\n'50-59','?','no'\n'40-49','1','yes'\n'50-59','2','no'\n";
    let file = read(text, "--label class").unwrap();
    assert_eq!(file.dataset.dense_x().column(2), array![3., 2., 1., 2.]);
    assert_refused(read(&CLEAN.replace("-3", "'-3"), ""), &["line 3", "single quote"]);
}

#[test]
fn a_column_with_no_values_is_left_out() {
    let clean = read(CLEAN, "").unwrap();
    for text in [
        CLEAN.replace("kind", "kind,notes"),
        "a,gap,b,kind\n1.5,,2,x\n-3,NA,4,y\n0,?,5,x\n7,,6,y\n".into(),
    ] {
        let file = read(&text, "").unwrap();
        assert_eq!(
            (&file.dataset.dense_x(), &file.dataset.y),
            (&clean.dataset.dense_x(), &clean.dataset.y)
        );
    }
}
