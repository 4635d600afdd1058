//! Importing tree ensembles from XGBoost, LightGBM and scikit-learn.
//!
//! The script `tests/fixtures/boosters/make.py` trained the models with those libraries, and saved
//! each library's own scores on a shared set of test rows as the expected values. The columns are
//! `amount`, `age`, the categorical `channel`, and `unused`, which is constant in training.

use ndarray::{Array1, array};
use robust_linear::{Finding, Importer, Lp, Result, RobustTrees, Threat};

use crate::support::assert_refused;
use crate::support::boosters::{bytes, load, numbers, read, rows, text};

/// The levels of the categorical column `channel`, which is column 2.
const CHANNELS: [&str; 6] = ["app", "branch", "mail", "phone", "shop", "web"];

/// Asserts that `model` reproduces the library's scores for the fixture `name`. Rows that the
/// library could not score are stored as NaN and skipped.
#[track_caller]
fn assert_scores(model: &RobustTrees<f64, bool>, name: &str) {
    // XGBoost sums its leaf values in `f32`.
    let tolerance = if name.starts_with("xgboost") { 2e-6 } else { 1e-14 };
    let (found, expected) = (model.scores(&rows()).unwrap(), numbers(&format!("{name}.scores")));
    assert_eq!(found.len(), expected.len());
    for (row, (found, expected)) in
        found.iter().zip(expected).enumerate().filter(|(_, (_, score))| !score.is_nan())
    {
        assert!((found - expected).abs() <= tolerance, "{name}, row {row}: {found} for {expected}");
    }
}

/// Asserts that each named fixture reproduces the library's scores when it is imported, saved and
/// reloaded, or rebuilt from its rules, and that an `f32` import agrees with the `f64` one.
#[track_caller]
fn assert_imports_match_library(names: &[&str]) {
    for name in names {
        let model = load(name);
        let reloaded = RobustTrees::from_json(&model.to_json().unwrap()).unwrap();
        let rebuilt = RobustTrees::from_rules(4, model.rules(), model.intercept(), [false, true]);
        [&model, &reloaded, &rebuilt.unwrap()]
            .iter()
            .for_each(|version| assert_scores(version, name));
        assert_eq!(reloaded.to_json(), model.to_json());

        let rows_f32 = rows().mapv(|value| value as f32);
        let found = read::<f32>(name, bytes(name)).unwrap().scores(&rows_f32).unwrap();
        let expected = model.scores(&rows_f32.mapv(f64::from)).unwrap();
        assert!(found.mapv(f64::from).abs_diff_eq(&expected, 2e-6), "{name} in f32");
    }
}

/// The text of a minimal LightGBM model file with one column. `trees` has the fields of each tree.
fn lightgbm_file(trees: &[String]) -> String {
    let trees = String::from_iter(trees.iter().map(|fields| format!("Tree=0\n{fields}\n")));
    format!(
        "tree\nnum_class=1\nmax_feature_idx=0\nfeature_names=a\nfeature_infos=none\n{trees}end of trees"
    )
}

/// The JSON of a minimal XGBoost model file with one column. `trees` has the fields of each tree.
fn xgboost_file(trees: &[String]) -> String {
    let parameters = r#"{"base_score":"0","num_class":"0","num_feature":"1"}"#;
    let booster = format!(r#"{{"name":"gbtree","model":{{"trees":[{{{}}}]}}}}"#, trees.join("},{"));
    let objective = r#"{"name":"binary:logitraw"}"#;
    format!(
        r#"{{"learner":{{"attributes":{{}},"gradient_booster":{booster},"learner_model_param":{parameters},"objective":{objective}}},"version":[3,0,0]}}"#
    )
}

/// The JSON fields of an XGBoost tree with one split on column 0. Missing values go left.
fn xgboost_stump(threshold: &str, [left, right]: [f64; 2]) -> String {
    format!(
        r#""left_children":[1,-1,-1],"right_children":[2,-1,-1],"split_indices":[0,0,0],"default_left":[1,0,0],"split_conditions":[{threshold},{left},{right}]"#
    )
}

#[test]
fn xgboost_rounds_values_to_f32_and_lightgbm_does_not() {
    assert_imports_match_library(&["xgboost-plain.json", "lightgbm-plain.txt"]);
    // The fixture must include LightGBM's threshold for zero, which is about 1e-35.
    assert!(text("lightgbm-plain.txt").contains("e-35"));
    // This threshold is just below the midpoint of two `f32` values, so it must round down, to
    // `1 + f32::EPSILON`. Parsing it as `f64` first would give exactly the midpoint, which rounds
    // up.
    let file = xgboost_file(&[xgboost_stump("1.00000017881393432617", [-1.0, 1.0])]);
    let on_threshold = array![[1.0 + f64::from(f32::EPSILON)]];
    assert!(read::<f64>("xgboost", file).unwrap().predict(&on_threshold).unwrap()[0]);
}

/// A logistic objective needs `base_score` converted to log-odds, and the raw and hinge objectives
/// use it as it is. XGBoost 1.7 (the `xgboost1-` files) writes it as a number, and 3.2 as a list.
#[test]
fn base_score_is_a_probability_only_under_a_logistic_objective() {
    assert!(
        text("xgboost1-plain.json").contains("\"3E-1\"")
            && text("xgboost-raw.json").contains("\"[3E-1]\"")
    );
    assert_imports_match_library(&[
        "xgboost1-plain.json",
        "xgboost-raw.json",
        "xgboost-hinge.json",
    ]);
}

#[test]
fn changing_the_intercept_shifts_every_score() {
    let model = load("lightgbm-categories.txt");
    let shifted = model.with_intercept(model.intercept() + 2.0).unwrap();
    assert!(
        shifted
            .scores(&rows())
            .unwrap()
            .abs_diff_eq(&(model.scores(&rows()).unwrap() + 2.0), 1e-14)
    );
    assert_eq!(shifted.categories(2), model.categories(2));
    assert_refused(model.with_intercept(f64::NAN), "the intercept");
}

/// Both files hold the same early-stopped model. `XGBClassifier` predicts with the trees up to the
/// best iteration, and `Booster` with all of them. A file that `Booster` saved does not say which
/// is meant, so it needs the `best_iteration` option.
#[test]
fn early_stopping_follows_an_xgbclassifier_file_or_the_option() {
    let (classifier, booster) = ("xgboost-stopped-classifier.json", "xgboost-stopped-booster.json");
    assert_imports_match_library(&[classifier]);
    assert_refused(read::<f64>(booster, bytes(booster)), "`best_iteration`");
    for file in [classifier, booster] {
        for (ends_at_best, reference) in [(true, classifier), (false, booster)] {
            let importer = Importer::default().best_iteration(ends_at_best);
            assert_scores(&importer.xgboost(bytes(file), [false, true]).unwrap().model, reference);
        }
    }
}

#[test]
fn missing_values_go_where_the_library_sends_them() {
    assert_imports_match_library(&[
        "lightgbm-zero-is-missing.txt",
        "lightgbm-nothing-is-missing.txt",
    ]);
    // An infinite threshold sends all numbers one way, so it separates them from missing values.
    assert!(text("lightgbm-plain.txt").contains(" inf"));
    let stumps = [xgboost_stump("Infinity", [1.0, 2.0]), xgboost_stump("-Infinity", [10.0, 20.0])];
    let scores =
        read::<f64>("xgboost", xgboost_file(&stumps)).unwrap().scores(&array![[3e38], [f64::NAN]]);
    assert_eq!(scores.unwrap(), array![21.0, 11.0]);
}

#[test]
fn categorical_splits_and_level_names_are_imported() {
    let with_level_names = ["lightgbm-categories.txt", "xgboost-categories.json"];
    let with_codes_only = ["lightgbm-codes.txt", "xgboost1-categories.json"];
    for (names, levels) in [(&with_level_names[..], &CHANNELS[..]), (&with_codes_only, &[])] {
        assert_imports_match_library(names);
        for model in names.iter().map(|name| load(name)) {
            assert_eq!(model.categories(2).unwrap(), levels);
            assert_eq!([0, 1, 3].map(|column| model.categories(column)), [None; 3]);
        }
    }
    let model = load(with_level_names[0]);
    assert_eq!(model.column_names().unwrap(), ["amount", "age", "channel", "unused"]);
    assert!(model.to_string().contains(r#"channel in {"app", "phone", "shop"}"#), "{model}");
    assert!(
        load(with_codes_only[0]).to_string().contains("(Column_2 not in {0, 3 to 4} or missing)")
    );

    // LightGBM stores an ordered pandas category as a numeric column, and does not say which column
    // a list of levels belongs to. Here that could be `channel` or `unused`.
    let ordered = "lightgbm-ordered.txt";
    assert_refused(read::<f64>(ordered, bytes(ordered)), "`pandas_categories`");
    let import_with_category = |column| {
        Importer::default().pandas_categories([column]).lightgbm(bytes(ordered), [false, true])
    };
    assert_scores(&import_with_category("channel").unwrap().model, ordered);
    assert_eq!(import_with_category("channel").unwrap().model.categories(2).unwrap(), CHANNELS);
    assert_refused(import_with_category("age"), "cannot have had the levels");
    // The file gives the range of `unused` as `none`. With a range of 7 to 9 it cannot hold the
    // category codes 0 to 5, so only `channel` is left.
    let unambiguous = read::<f64>(ordered, text(ordered).replace("] none", "] [7:9]")).unwrap();
    assert_eq!(unambiguous.categories(2).unwrap(), CHANNELS);
    // Give `unused` two levels, although no tree splits on it, and give the numeric columns the
    // range 0 to 1, which looks like two category codes. The levels must still go to `unused`.
    let edited_file = text(with_level_names[0])
        .replace("\"web\"]", "\"web\"], [\"no\", \"yes\"]")
        .replace("feature: 2]", "feature: 2,3]");
    let edited_model = read::<f64>(
        "lightgbm",
        edited_file.replace("-0.29999999999999999:0.29999999999999999", "0:1"),
    )
    .unwrap();
    assert_eq!(
        [0, 1, 2, 3].map(|column| edited_model.categories(column).map(<[_]>::len)),
        [None, None, Some(6), Some(2)]
    );

    // This version of XGBoost truncates level names that are not ASCII, so the importer drops all
    // the names if it finds one. The signed bytes −61 and −87 are "é" in UTF-8.
    let accented = text(with_level_names[1]).replace("\"values\":[97,112,", "\"values\":[-61,-87,");
    assert!(read::<f64>(with_level_names[1], accented).unwrap().categories(2).unwrap().is_empty());
    // A column name may contain escaped quotes, backslashes and the word NaN.
    let escaped = text(with_level_names[1]).replace("\"age\"", r#""\\\"NaN\\""#);
    assert_eq!(
        read::<f64>(with_level_names[1], escaped).unwrap().column_names().unwrap()[1],
        r#"\"NaN\"#
    );
}

#[test]
fn dart_and_forests_are_read_and_linear_models_are_refused() {
    assert_imports_match_library(&[
        "xgboost-dart.json",
        "xgboost-forest.json",
        "lightgbm-dart.txt",
        "lightgbm-forest.txt",
    ]);
    for (name, message) in
        [("lightgbm-linear.txt", "linear_tree=false"), ("xgboost-linear.json", "gblinear")]
    {
        assert_refused(read::<f64>(name, bytes(name)), message);
    }
}

#[test]
fn single_leaf_trees_pruned_nodes_and_deep_trees_are_read() {
    assert_imports_match_library(&[
        "xgboost-one-leaf.json",
        "lightgbm-one-leaf.txt",
        "xgboost-pruned.json",
    ]);
    assert!(!text("xgboost-pruned.json").contains("\"num_deleted\":\"0\""));
    assert_eq!(load("xgboost-plain.json").n_columns(), 4);

    // A chain of `depth` splits, in both file formats. Split `k` separates the integer `k` from all
    // larger ones, and sends it to a leaf whose value is `k − 0.5`.
    let import_chains = |depth: usize| {
        let format_each = |count, value_of: &dyn Fn(usize) -> f64| {
            Vec::from_iter((0..count).map(|k| value_of(k).to_string()))
        };
        let per_split =
            |value_of: &dyn Fn(f64) -> f64| format_each(depth, &|k| value_of(k as f64)).join(" ");
        // LightGBM numbers splits and leaves separately, and writes a child that is leaf `k` as
        // `−k − 1`.
        let right_child = |k: f64| if k + 1.0 < depth as f64 { k + 1.0 } else { -k - 2.0 };
        let lightgbm_tree = format!(
            "num_leaves={}\nsplit_feature={2}\ndecision_type={2}\nthreshold={}\nleft_child={3}\nright_child={4}\nleaf_value={5}",
            depth + 1,
            per_split(&|k| k + 0.5),
            per_split(&|_| 0.0),
            per_split(&|k| -k - 1.0),
            per_split(&right_child),
            format_each(depth + 1, &|k| k as f64 - 0.5).join(" "),
        );
        // XGBoost numbers all nodes together. Split `k` is node `2k`, and its leaf is node
        // `2k + 1`. The last node is the final leaf.
        let per_node = |split_field: &dyn Fn(f64) -> f64, leaf_field: &dyn Fn(f64) -> f64| {
            let value_of = |node: usize| match node.is_multiple_of(2) && node < 2 * depth {
                true => split_field((node / 2) as f64),
                false => leaf_field((node / 2) as f64),
            };
            format_each(2 * depth + 1, &value_of).join(",")
        };
        let xgboost_tree = format!(
            r#""left_children":[{}],"right_children":[{}],"split_conditions":[{}],"split_indices":[{3}],"default_left":[{3}]"#,
            per_node(&|k| 2.0 * k + 1.0, &|_| -1.0),
            per_node(&|k| 2.0 * k + 2.0, &|_| -1.0),
            per_node(&|k| k + 0.5, &|k| k - 0.5),
            per_node(&|_| 0.0, &|_| 0.0),
        );
        [
            read::<f64>("lightgbm", lightgbm_file(&[lightgbm_tree])),
            read("xgboost", xgboost_file(&[xgboost_tree])),
        ]
    };
    for model in import_chains(1000).map(Result::unwrap) {
        let x = array![[0.0], [700.0], [1000.0]];
        assert_eq!(model.scores(&x).unwrap(), array![-0.5, 699.5, 999.5]);
        assert!(model.certified_radius(&x).unwrap().abs_diff_eq(&array![0.5, 699.5, 999.5], 1e-6));
    }
    import_chains(5000).into_iter().for_each(|model| assert_refused(model, "limit is 4096"));
}

#[test]
fn unsupported_and_damaged_files_are_refused_with_advice() {
    for (name, message) in [
        ("xgboost-binary.bin", "UBJSON"),
        ("lightgbm-pickle.bin", "a pickle"),
        ("xgboost-dump.txt", "a dump"),
        ("lightgbm-dump.json", "JSON dump"),
        ("rows.txt", "no known format"),
    ] {
        for library in ["xgboost", "lightgbm"] {
            assert_refused(read::<f64>(library, bytes(name)), message);
            assert_refused(read::<f64>(library, bytes(name)), "save_model");
        }
    }
    for (name, message) in [
        ("xgboost-regressor.json", "the objective reg:squarederror"),
        ("lightgbm-regressor.txt", "the objective regression"),
        ("xgboost-classes.json", "3 classes"),
        ("lightgbm-classes.txt", "3 classes"),
    ] {
        assert_refused(read::<f64>(name, bytes(name)), message);
    }
    let (xgboost_json, lightgbm_text) = (text("xgboost-plain.json"), text("lightgbm-plain.txt"));
    assert_refused(read::<f64>("lightgbm", &xgboost_json), "`from_xgboost`");
    assert_refused(read::<f64>("xgboost", &lightgbm_text), "`from_lightgbm`");
    assert_refused(read::<f64>("xgboost", &xgboost_json[..900]), "not a whole file");
    let own_file = r#"{"format": "robust-linear", "version": 9}"#;
    assert_refused(read::<f64>("xgboost", own_file), "export it first");
    assert_refused(read::<f64>("lightgbm", &lightgbm_text[..900]), "cut off");
    // The edits below give an old version number, a `base_score` near 0, a node whose child is the
    // root, and a missing tree.
    assert_refused(
        read::<f64>("xgboost", xgboost_json.replace("[3,2,0]", "[1,2,0]")),
        "save it again",
    );
    assert_refused(
        read::<f64>("xgboost", xgboost_json.replace("[3E-1]", "[1E-8]")),
        "versions disagree",
    );
    assert_refused(
        read::<f64>("xgboost", xgboost_json.replace("children\":[1,3,", "children\":[1,0,")),
        "in tree 0, a child",
    );
    assert_refused(
        read::<f64>("lightgbm", lightgbm_text.replace("Tree=2", "")),
        "expected 4 trees",
    );

    // A byte order mark and CRLF line endings are accepted.
    let from_windows = format!("\u{feff}{}", text("lightgbm-categories.txt").replace('\n', "\r\n"));
    assert_eq!(
        read::<f64>("lightgbm", from_windows).unwrap().to_json(),
        load("lightgbm-categories.txt").to_json()
    );
}

#[test]
fn scikit_learn_tree_arrays_reproduce_its_scores() {
    assert_imports_match_library(&[
        "sklearn-forest.json",
        "sklearn-boosting.json",
        "sklearn-histograms.json",
    ]);
    // The first edit shortens one array, and the second puts a column index out of range.
    let file = text("sklearn-forest.json");
    assert_refused(
        read::<f64>("sklearn", file.replacen("[1, ", "[", 1)),
        "each of a tree's arrays",
    );
    assert_refused(
        read::<f64>("sklearn", file.replacen("\"column\": [", "\"column\": [4", 1)),
        "number of columns",
    );
}

/// In `f32`, 2²⁴ + 1 rounds to 2²⁴. XGBoost therefore sums these leaves to −0.5, while their exact
/// sum is 0.5. The two disagree on the class, so neither label may be certified.
#[test]
fn certificates_allow_for_xgboost_summing_in_f32() {
    let leaves = [[16777216.0; 2], [1.0, 0.0], [-16777216.0; 2], [-0.5; 2]];
    assert_eq!(leaves.iter().fold(0.0_f32, |sum, values| sum + values[0] as f32), -0.5);
    let model =
        read::<f64>("xgboost", xgboost_file(&leaves.map(|values| xgboost_stump("5", values))))
            .unwrap();
    for model in [RobustTrees::from_json(&model.to_json().unwrap()).unwrap(), model] {
        let x = array![[0.0], [0.0]];
        assert_eq!(model.scores(&x).unwrap()[0], 0.5);
        assert_eq!(model.certified_radius(&x).unwrap()[0], 0.0);
        assert_eq!(
            model.audit(&x, &[true, false], 1.0).unwrap().findings,
            vec![Finding::Undecided; 2]
        );
        let evaluation = model.evaluate(&x, &[true, true], 1.0).unwrap();
        assert_eq!(
            (evaluation.overall().undecided(), evaluation.overall().robust_error()),
            (2, 1.0)
        );
        assert!(evaluation.to_string().ends_with("count as robust errors: 2"));
    }
}

/// A scale of 0 freezes `amount` and `age`, so trying every code of `channel` finds every attack. A
/// change of level has size 1 / 0.25 = 4, the inverse of the column's scale.
#[test]
fn a_categorical_column_changes_at_its_cost_unless_frozen() {
    for name in ["lightgbm-categories.txt", "xgboost-categories.json"] {
        let (model, x) = (load(name), rows());
        let labels = model.predict(&x).unwrap();
        let mut can_flip = Array1::from_elem(x.nrows(), false);
        for code in (0..8).map(f64::from).chain([f64::NAN]) {
            let mut switched = x.clone();
            switched.column_mut(2).fill(code);
            can_flip = can_flip | (model.predict(&switched).unwrap() ^ &labels);
        }
        assert!(can_flip.iter().any(|&flips| flips) && !can_flip.iter().all(|&flips| flips));
        for norm in [Lp::ONE, Lp::INFINITY] {
            let threat = Threat::new(norm).scales([0.0, 0.0, 0.25, 1.0]);
            let radii = |threat| model.with_threat(threat).unwrap().certified_radius(&x).unwrap();
            assert_eq!(
                radii(threat.clone()),
                can_flip.mapv(|flips| if flips { 4.0 } else { f64::INFINITY })
            );
            assert!(radii(threat.freeze(2)).iter().all(|radius| radius.is_infinite()));
        }
    }
}
