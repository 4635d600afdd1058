//! Models that XGBoost, LightGBM and scikit-learn wrote, against those libraries' own scores.
//! `tests/fixtures/boosters/make.py` wrote both.

use ndarray::{Array1, array};
use robust_linear::{Finding, Importer, Lp, Result, RobustTrees, Threat};

use crate::support::assert_refused;
use crate::support::boosters::{bytes, load, numbers, read, rows, text};

const CHANNELS: [&str; 6] = ["app", "branch", "mail", "phone", "shop", "web"];

/// The scores of a `model` that should be the same as the file of this `name`.
#[track_caller]
fn assert_scores(model: &RobustTrees<f64, bool>, name: &str) {
    let tolerance = if name.starts_with("xgboost") { 2e-6 } else { 1e-14 };
    let (found, truth) = (model.scores(&rows()).unwrap(), numbers(&format!("{name}.scores")));
    assert_eq!(found.len(), truth.len());
    for (row, (found, truth)) in
        found.iter().zip(truth).enumerate().filter(|(_, (_, own))| !own.is_nan())
    {
        assert!((found - truth).abs() <= tolerance, "{name}, row {row}: {found} for {truth}");
    }
}

/// Also after saving, and as a list of rules.
#[track_caller]
fn assert_faithful(names: &[&str]) {
    for name in names {
        let model = load(name);
        let saved = RobustTrees::from_json(&model.to_json().unwrap()).unwrap();
        let rules = RobustTrees::from_rules(4, model.rules(), model.intercept(), [false, true]);
        [&model, &saved, &rules.unwrap()].iter().for_each(|own| assert_scores(own, name));
        assert_eq!(saved.to_json(), model.to_json());

        let single = rows().mapv(|value| value as f32);
        let found = read::<f32>(name, bytes(name)).unwrap().scores(&single).unwrap();
        let expected = model.scores(&single.mapv(f64::from)).unwrap();
        assert!(found.mapv(f64::from).abs_diff_eq(&expected, 2e-6), "{name} in f32");
    }
}

/// A LightGBM file of one column, with these fields for each tree.
fn lightgbm(trees: &[String]) -> String {
    let trees = String::from_iter(trees.iter().map(|fields| format!("Tree=0\n{fields}\n")));
    format!(
        "tree\nnum_class=1\nmax_feature_idx=0\nfeature_names=a\nfeature_infos=none\n{trees}end of trees"
    )
}

/// The same for XGBoost.
fn xgboost(trees: &[String]) -> String {
    let parameters = r#"{"base_score":"0","num_class":"0","num_feature":"1"}"#;
    let booster = format!(r#"{{"name":"gbtree","model":{{"trees":[{{{}}}]}}}}"#, trees.join("},{"));
    let objective = r#"{"name":"binary:logitraw"}"#;
    format!(
        r#"{{"learner":{{"attributes":{{}},"gradient_booster":{booster},"learner_model_param":{parameters},"objective":{objective}}},"version":[3,0,0]}}"#
    )
}

fn xgboost_stump(threshold: &str, [left, right]: [f64; 2]) -> String {
    format!(
        r#""left_children":[1,-1,-1],"right_children":[2,-1,-1],"split_indices":[0,0,0],"default_left":[1,0,0],"split_conditions":[{threshold},{left},{right}]"#
    )
}

#[test]
fn xgboost_rounds_values_to_f32_and_lightgbm_does_not() {
    assert_faithful(&["xgboost-plain.json", "lightgbm-plain.txt"]);
    assert!(text("lightgbm-plain.txt").contains("e-35"));
    // The decimal is below the middle of two `f32`, but its nearest `f64` is that middle.
    let file = xgboost(&[xgboost_stump("1.00000017881393432617", [-1.0, 1.0])]);
    let on_threshold = array![[1.0 + f64::from(f32::EPSILON)]];
    assert!(read::<f64>("xgboost", file).unwrap().predict(&on_threshold).unwrap()[0]);
}

#[test]
fn the_prior_is_a_probability_only_under_a_logistic_objective() {
    assert!(
        text("xgboost1-plain.json").contains("\"3E-1\"")
            && text("xgboost-raw.json").contains("\"[3E-1]\"")
    );
    assert_faithful(&["xgboost1-plain.json", "xgboost-raw.json", "xgboost-hinge.json"]);
}

#[test]
fn another_intercept_moves_every_score() {
    let model = load("lightgbm-categories.txt");
    let moved = model.with_intercept(model.intercept() + 2.0).unwrap();
    assert!(
        moved.scores(&rows()).unwrap().abs_diff_eq(&(model.scores(&rows()).unwrap() + 2.0), 1e-14)
    );
    assert_eq!(moved.categories(2), model.categories(2));
    assert_refused(model.with_intercept(f64::NAN), "the intercept");
}

#[test]
fn early_stopping_follows_a_classifiers_file_or_the_caller() {
    let names = ["xgboost-stopped-classifier.json", "xgboost-stopped-booster.json"];
    assert_faithful(&names[..1]);
    assert_refused(read::<f64>(names[1], bytes(names[1])), "`best_iteration`");
    for file in names {
        for (ends_at_best, truth) in [(true, names[0]), (false, names[1])] {
            let importer = Importer::default().best_iteration(ends_at_best);
            assert_scores(&importer.xgboost(bytes(file), [false, true]).unwrap().model, truth);
        }
    }
}

#[test]
fn missing_values_go_where_the_library_sends_them() {
    assert_faithful(&["lightgbm-zero-is-missing.txt", "lightgbm-nothing-is-missing.txt"]);
    assert!(text("lightgbm-plain.txt").contains(" inf"));
    let stumps = [xgboost_stump("Infinity", [1.0, 2.0]), xgboost_stump("-Infinity", [10.0, 20.0])];
    let scores =
        read::<f64>("xgboost", xgboost(&stumps)).unwrap().scores(&array![[3e38], [f64::NAN]]);
    assert_eq!(scores.unwrap(), array![21.0, 11.0]);
}

#[test]
fn categories_keep_their_sets_and_their_names() {
    let named = ["lightgbm-categories.txt", "xgboost-categories.json"];
    let unnamed = ["lightgbm-codes.txt", "xgboost1-categories.json"];
    for (names, levels) in [(&named[..], &CHANNELS[..]), (&unnamed, &[])] {
        assert_faithful(names);
        for model in names.iter().map(|name| load(name)) {
            assert_eq!(model.categories(2).unwrap(), levels);
            assert_eq!([0, 1, 3].map(|column| model.categories(column)), [None; 3]);
        }
    }
    let model = load(named[0]);
    assert_eq!(model.column_names().unwrap(), ["amount", "age", "channel", "unused"]);
    assert!(model.to_string().contains(r#"channel in {"app", "phone", "shop"}"#), "{model}");
    assert!(load(unnamed[0]).to_string().contains("(Column_2 not in {0, 3 to 4} or missing)"));

    // An ordered category passes for a number. Its levels might be those of the useless column.
    let ordered = "lightgbm-ordered.txt";
    assert_refused(read::<f64>(ordered, bytes(ordered)), "`pandas_categories`");
    let told = |column| {
        Importer::default().pandas_categories([column]).lightgbm(bytes(ordered), [false, true])
    };
    assert_scores(&told("channel").unwrap().model, ordered);
    assert_eq!(told("channel").unwrap().model.categories(2).unwrap(), CHANNELS);
    assert_refused(told("age"), "cannot have had the levels");
    let clear = read::<f64>(ordered, text(ordered).replace("] none", "] [7:9]")).unwrap();
    assert_eq!(clear.categories(2).unwrap(), CHANNELS);
    // A rare category is useless too, and its two levels must not go to a number from 0 to 1.
    let rare = text(named[0])
        .replace("\"web\"]", "\"web\"], [\"no\", \"yes\"]")
        .replace("feature: 2]", "feature: 2,3]");
    let rare =
        read::<f64>(ordered, rare.replace("-0.29999999999999999:0.29999999999999999", "0:1"))
            .unwrap();
    assert_eq!(
        [0, 1, 2, 3].map(|column| rare.categories(column).map(<[_]>::len)),
        [None, None, Some(6), Some(2)]
    );

    let accented = text(named[1]).replace("\"values\":[97,112,", "\"values\":[-61,-87,");
    assert!(read::<f64>(named[1], accented).unwrap().categories(2).unwrap().is_empty());
    let odd = text(named[1]).replace("\"age\"", r#""\\\"NaN\\""#);
    assert_eq!(read::<f64>(named[1], odd).unwrap().column_names().unwrap()[1], r#"\"NaN\"#);
}

#[test]
fn dart_and_forests_are_read_and_linear_models_are_refused() {
    assert_faithful(&[
        "xgboost-dart.json",
        "xgboost-forest.json",
        "lightgbm-dart.txt",
        "lightgbm-forest.txt",
    ]);
    for (name, words) in
        [("lightgbm-linear.txt", "linear_tree=false"), ("xgboost-linear.json", "gblinear")]
    {
        assert_refused(read::<f64>(name, bytes(name)), words);
    }
}

#[test]
fn lone_leaves_pruned_nodes_and_deep_trees_are_read() {
    assert_faithful(&["xgboost-one-leaf.json", "lightgbm-one-leaf.txt", "xgboost-pruned.json"]);
    assert!(!text("xgboost-pruned.json").contains("\"num_deleted\":\"0\""));
    assert_eq!(load("xgboost-plain.json").n_columns(), 4);

    // Split `k` parts `k` from the greater whole numbers, and each one scores itself less 1/2.
    let chains = |depth: usize| {
        let list = |count, entry: &dyn Fn(usize) -> f64| {
            Vec::from_iter((0..count).map(|k| entry(k).to_string()))
        };
        let splits = |entry: &dyn Fn(f64) -> f64| list(depth, &|k| entry(k as f64)).join(" ");
        let next = |k: f64| if k + 1.0 < depth as f64 { k + 1.0 } else { -k - 2.0 };
        let fields = format!(
            "num_leaves={}\nsplit_feature={2}\ndecision_type={2}\nthreshold={}\nleft_child={3}\nright_child={4}\nleaf_value={5}",
            depth + 1,
            splits(&|k| k + 0.5),
            splits(&|_| 0.0),
            splits(&|k| -k - 1.0),
            splits(&next),
            list(depth + 1, &|k| k as f64 - 0.5).join(" "),
        );
        let nodes = |of_split: &dyn Fn(f64) -> f64, of_leaf: &dyn Fn(f64) -> f64| {
            let entry = |node: usize| match node.is_multiple_of(2) && node < 2 * depth {
                true => of_split((node / 2) as f64),
                false => of_leaf((node / 2) as f64),
            };
            list(2 * depth + 1, &entry).join(",")
        };
        let tree = format!(
            r#""left_children":[{}],"right_children":[{}],"split_conditions":[{}],"split_indices":[{3}],"default_left":[{3}]"#,
            nodes(&|k| 2.0 * k + 1.0, &|_| -1.0),
            nodes(&|k| 2.0 * k + 2.0, &|_| -1.0),
            nodes(&|k| k + 0.5, &|k| k - 0.5),
            nodes(&|_| 0.0, &|_| 0.0),
        );
        [read::<f64>("lightgbm", lightgbm(&[fields])), read("xgboost", xgboost(&[tree]))]
    };
    for model in chains(1000).map(Result::unwrap) {
        let x = array![[0.0], [700.0], [1000.0]];
        assert_eq!(model.scores(&x).unwrap(), array![-0.5, 699.5, 999.5]);
        assert!(model.certified_radius(&x).unwrap().abs_diff_eq(&array![0.5, 699.5, 999.5], 1e-6));
    }
    chains(5000).into_iter().for_each(|model| assert_refused(model, "limit is 4096"));
}

#[test]
fn other_files_are_refused_with_advice() {
    for (name, words) in [
        ("xgboost-binary.bin", "UBJSON"),
        ("lightgbm-pickle.bin", "a pickle"),
        ("xgboost-dump.txt", "a dump"),
        ("lightgbm-dump.json", "JSON dump"),
        ("rows.txt", "no known format"),
    ] {
        for library in ["xgboost", "lightgbm"] {
            assert_refused(read::<f64>(library, bytes(name)), words);
            assert_refused(read::<f64>(library, bytes(name)), "save_model");
        }
    }
    for (name, words) in [
        ("xgboost-regressor.json", "the objective reg:squarederror"),
        ("lightgbm-regressor.txt", "the objective regression"),
        ("xgboost-classes.json", "3 classes"),
        ("lightgbm-classes.txt", "3 classes"),
    ] {
        assert_refused(read::<f64>(name, bytes(name)), words);
    }
    let (json, lines) = (text("xgboost-plain.json"), text("lightgbm-plain.txt"));
    assert_refused(read::<f64>("lightgbm", &json), "`from_xgboost`");
    assert_refused(read::<f64>("xgboost", &lines), "`from_lightgbm`");
    assert_refused(read::<f64>("xgboost", &json[..900]), "not a whole file");
    assert_refused(read::<f64>("lightgbm", &lines[..900]), "cut off");
    assert_refused(read::<f64>("xgboost", json.replace("[3,2,0]", "[1,2,0]")), "save it again");
    assert_refused(read::<f64>("xgboost", json.replace("[3E-1]", "[1E-8]")), "versions disagree");
    assert_refused(
        read::<f64>("xgboost", json.replace("children\":[1,3,", "children\":[1,0,")),
        "in tree 0, a child",
    );
    assert_refused(read::<f64>("lightgbm", lines.replace("Tree=2", "")), "expected 4 trees");

    let from_windows = format!("\u{feff}{}", text("lightgbm-categories.txt").replace('\n', "\r\n"));
    assert_eq!(
        read::<f64>("lightgbm", from_windows).unwrap().to_json(),
        load("lightgbm-categories.txt").to_json()
    );
}

#[test]
fn arrays_from_scikit_learn_give_its_scores() {
    assert_faithful(&["sklearn-forest.json", "sklearn-boosting.json", "sklearn-histograms.json"]);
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

/// Past 2²⁴, adding 1 changes no `f32`. So XGBoost scores both rows −1/2, and exact sums do not.
#[test]
fn certificates_allow_for_sums_in_f32() {
    let leaves = [[16777216.0; 2], [1.0, 0.0], [-16777216.0; 2], [-0.5; 2]];
    assert_eq!(leaves.iter().fold(0.0_f32, |sum, own| sum + own[0] as f32), -0.5);
    let model =
        read::<f64>("xgboost", xgboost(&leaves.map(|own| xgboost_stump("5", own)))).unwrap();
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

/// With the numbers frozen, every code can be tried.
#[test]
fn a_native_category_is_frozen_or_switched_at_its_cost() {
    for name in ["lightgbm-categories.txt", "xgboost-categories.json"] {
        let (model, x) = (load(name), rows());
        let labels = model.predict(&x).unwrap();
        let mut can_flip = Array1::from_elem(x.nrows(), false);
        for code in (0..8).map(f64::from).chain([f64::NAN]) {
            let mut switched = x.clone();
            switched.column_mut(2).fill(code);
            can_flip = can_flip | (model.predict(&switched).unwrap() ^ &labels);
        }
        assert!(can_flip.iter().any(|&own| own) && !can_flip.iter().all(|&own| own));
        for norm in [Lp::ONE, Lp::INFINITY] {
            let threat = Threat::new(norm).scales([0.0, 0.0, 0.25, 1.0]);
            let radii = |threat| model.with_threat(threat).unwrap().certified_radius(&x).unwrap();
            assert_eq!(
                radii(threat.clone()),
                can_flip.mapv(|own| if own { 4.0 } else { f64::INFINITY })
            );
            assert!(radii(threat.freeze(2)).iter().all(|radius| radius.is_infinite()));
        }
    }
}
