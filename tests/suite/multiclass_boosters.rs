//! Imports of multiclass LightGBM and XGBoost models, checked against the libraries' own outputs in
//! `tests/fixtures/boosters/multiclass`.

use ndarray::{Array2, array, s};
use robust_linear::{Finding, Importer, Lp, Mahalanobis, MulticlassTrees, Rule, Threat};

use crate::support::assert_refused;
use crate::support::boosters::{bytes, numbers, read, read_multiclass, rows, text};

const N_CLASSES: usize = 4;
const FILES: [&str; 8] = [
    "multiclass/lightgbm-categories.txt",
    "multiclass/lightgbm-forest.txt",
    "multiclass/lightgbm-one-vs-all.txt",
    "multiclass/xgboost-categories.json",
    "multiclass/xgboost-dart.json",
    "multiclass/xgboost-plain.json",
    "multiclass/xgboost-stopped.json",
    "multiclass/xgboost1-plain.json",
];

fn load(name: &str) -> MulticlassTrees<f64, usize> {
    read_multiclass(name, bytes(name)).unwrap()
}

#[test]
fn scores_and_predictions_are_those_of_the_libraries() {
    let x = rows().slice_move(s![..60, ..]);
    for name in FILES {
        let (model, outputs) = (load(name), numbers(&format!("{name}.scores")));
        let outputs = Array2::from_shape_vec((x.nrows(), N_CLASSES + 1), outputs).unwrap();
        let errors = model.scores(&x).unwrap() - outputs.slice(s![.., ..N_CLASSES]);
        assert!(errors.iter().all(|error| error.abs() < 1e-5), "{name}: {errors}");
        let classes = outputs.column(N_CLASSES).mapv(|class| class as usize);
        assert_eq!(model.predict(&x).unwrap(), classes, "{name}");
    }
}

#[test]
fn attacks_on_real_models_work_in_f32_and_agree_with_the_radii() {
    let x = rows().slice(s![..60, ..]).mapv(|value| value as f32);
    for name in FILES {
        let model = read_multiclass::<f32>(name, bytes(name)).unwrap();
        let (labels, mut n_broken, eps) = (model.predict(&x).unwrap(), 0, 0.123);
        for target in 0..N_CLASSES {
            let radii = model.certified_radius_targeted(&x, target).unwrap();
            let findings = model.audit_targeted(&x, &labels, eps, target).unwrap().findings;
            for row in (0..x.nrows()).filter(|&row| labels[row] != target) {
                assert_eq!(findings[row] == Finding::Robust, radii[row] > eps, "{name}, {row}");
                assert_ne!(findings[row], Finding::Undecided, "{name}, {row}");
                if let Finding::Broken(edits) = &findings[row] {
                    let mut attacked = x.row(row).to_vec();
                    edits.iter().for_each(|edit| attacked[edit.column] = edit.to);
                    assert_eq!(model.predict(&attacked).unwrap()[0], target, "{name}, {row}");
                    n_broken += 1;
                }
            }
        }
        assert!(n_broken > 0, "{name}");
    }
}

#[test]
fn names_and_categories_come_from_the_file() {
    for name in ["multiclass/lightgbm-categories.txt", "multiclass/xgboost-categories.json"] {
        let model = load(name);
        assert_eq!((model.n_columns(), model.classes()), (4, &[0, 1, 2, 3][..]));
        assert_eq!(model.column_names().unwrap()[2], "channel");
        assert_eq!(model.categories(2).unwrap()[5], "web");
        assert_eq!(model.categories(0), None);
    }
}

/// In `f64`, the sigmoids of 40 and of 50 are both 1, so LightGBM predicts the first class although
/// the second has the higher score.
#[test]
fn a_saturated_sigmoid_is_not_certified() {
    let finding = |objective: &str| {
        let header = format!(
            "tree\nnum_class=2\nmax_feature_idx=0\nobjective={objective}\nfeature_names=a\nfeature_infos=[0:1]"
        );
        let stump = "num_leaves=2\nsplit_feature=0\nthreshold=1\ndecision_type=0\nleft_child=-1\nright_child=-2";
        let file = format!(
            "{header}\nTree=0\n{stump}\nleaf_value=0 40\nTree=1\nnum_leaves=1\nleaf_value=50\nend of trees"
        );
        let model = read_multiclass("lightgbm", file).unwrap();
        [0.5, 2.0].map(|eps| model.audit(&array![[0.0]], &[1], eps).unwrap().findings.remove(0))
    };
    assert_eq!(finding("multiclass"), [Finding::Robust, Finding::Robust]);
    assert_eq!(finding("multiclassova sigmoid:1"), [Finding::Robust, Finding::Undecided]);
}

#[test]
fn a_file_of_the_other_kind_is_refused_with_the_call_that_reads_it() {
    for (library, extension) in [("lightgbm", "txt"), ("xgboost", "json")] {
        let multiclass = bytes(&format!("{library}-classes.{extension}"));
        assert_eq!(Importer::num_class(&multiclass), Ok(3));
        assert_refused(
            read::<f64>(library, multiclass),
            &format!("`Importer::{library}_multiclass`"),
        );
        let binary = bytes(&format!("{library}-plain.{extension}"));
        assert_eq!(Importer::num_class(&binary), Ok(1));
        assert_refused(read_multiclass::<f64>(library, binary), &format!("`Importer::{library}`"));
        let regressor = bytes(&format!("{library}-regressor.{extension}"));
        assert_refused(Importer::num_class(regressor), "the objective reg");
    }
}

#[test]
fn bad_files_are_refused() {
    let (xgboost, lightgbm) = (text(FILES[5]), text(FILES[0]));
    let vector_leaves = text("multiclass/xgboost-vector-leaves.json");
    for (file, message) in [
        (vector_leaves, "one_output_per_tree"),
        (xgboost.replace("\"num_class\":\"4\"", "\"num_class\":\"5\""), "`base_score`"),
        (xgboost.replace("\"num_class\":\"4\"", "\"num_class\":\"99999999\""), "too many classes"),
        (xgboost.replace("\"tree_info\":[0,", "\"tree_info\":[4,"), "in tree 0, its class"),
        (xgboost.replace("\"tree_info\":[0,", "\"tree_info\":["), "`tree_info` is too short"),
    ] {
        assert_refused(read_multiclass::<f64>("xgboost", file), message);
    }
    let three_classes = lightgbm.replace("num_class=4", "num_class=3");
    assert_refused(read_multiclass::<f64>("lightgbm", &three_classes), "in each iteration");
    let three_classes = three_classes.replace("per_iteration=4", "per_iteration=3");
    assert_refused(read_multiclass::<f64>("lightgbm", three_classes), "do not divide");
}

#[test]
fn bad_arguments_are_refused() {
    let import = |labels: &[u8]| {
        Importer::default().xgboost_multiclass::<f64, _>(bytes(FILES[5]), labels.to_vec())
    };
    assert_refused(import(&[0, 1, 2]), "expected 4 labels");
    assert_refused(import(&[0, 1, 2, 2]), "distinct labels");

    let (model, x) = (load(FILES[5]), array![[0.5, 0.5, 1.0, 0.0]]);
    assert_refused(model.audit(&x, &[4], 0.1), "none of the 4");
    assert_refused(model.audit(&x, &[0], -0.1), "eps");
    assert_refused(model.audit_targeted(&x, &[0], 0.1, 4), "none of the 4");
    assert_refused(model.certified_radius_targeted(&x, 4), "none of the 4");
    assert_refused(model.predict(&array![[0.0]]), "columns");
    assert_refused(model.scores(&array![[f64::INFINITY, 0.0, 0.0, 0.0]]), "not finite");
    assert_refused(model.with_categories(4, ["a"]), "a column");
    assert_refused(model.with_threat(Threat::new(Lp::ONE).negative_budget(0.0)), "budget");
    let mahalanobis = Mahalanobis::from_covariance(&Array2::<f64>::eye(4)).unwrap();
    assert_refused(model.with_threat(mahalanobis), "not supported");
    let whole = model.with_threat(Threat::new(Lp::ONE).whole(0)).unwrap();
    assert_refused(whole.audit(&x, &[0], 0.1), "whole numbers");
    assert_refused(whole.certified_radius(&x), "whole numbers");
}

#[test]
fn the_rules_of_each_class_add_up_to_its_score() {
    let x = rows().slice_move(s![..60, ..]);
    for name in FILES {
        let (model, outputs) = (load(name), numbers(&format!("{name}.scores")));
        for (class, rules) in model.rules().iter().enumerate() {
            for (row, values) in x.outer_iter().enumerate() {
                let holds = |rule: &&Rule<f64>| {
                    rule.conditions
                        .iter()
                        .all(|condition| condition.holds(values[condition.column]))
                };
                let score: f64 = rules.iter().filter(holds).map(|rule| rule.value).sum();
                assert!(
                    (score - outputs[row * (N_CLASSES + 1) + class]).abs() < 1e-5,
                    "{name}, {row}"
                );
            }
        }
    }
}
