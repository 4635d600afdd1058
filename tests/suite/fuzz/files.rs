//! Fuzzing of the LightGBM and XGBoost importers. A randomly corrupted model file must give either
//! a typed error or a model that works.

use rand::RngExt;
use rand::seq::IndexedRandom;
use robust_linear::{Finding, Float, Lp, RobustTrees};

use crate::support::boosters::{bytes, read, read_multiclass, rows};
use crate::support::{Rng, rng};

const FILES: [&str; 8] = [
    "multiclass/lightgbm-one-vs-all.txt",
    "multiclass/xgboost-categories.json",
    "lightgbm-categories.txt",
    "lightgbm-zero-is-missing.txt",
    "xgboost-categories.json",
    "xgboost-dart.json",
    "xgboost-stopped-classifier.json",
    "xgboost1-categories.json",
];
/// Space-separated replacements for a number in a file: extreme values and tokens of other types.
const REPLACEMENTS: &str = "0 1 -1 2 3 7 9 -9 255 0.5 1e38 1e308 -1e308 1e-320 16777216 2147483647 -2147483648 \
    4294967295 18446744073709551615 9223372036854775807 inf nan NaN Infinity -Infinity null [] {} \" é";

/// Makes one random change to `file`. It usually replaces a number, and otherwise deletes or
/// duplicates a span, or inserts a byte.
fn corrupt(rng: &mut Rng, file: &mut Vec<u8>) {
    // Corrupt a LightGBM file only up to the end of its trees. The rest holds training settings,
    // nearly all of which the importer ignores.
    let end = file.windows(12).position(|window| window == b"end of trees").unwrap_or(file.len());
    let (start, length) = (rng.random_range(0..=end), rng.random_range(0..40));
    let span = start..file.len().min(start + length);
    let is_numeric = |byte: &u8| b"0123456789.-E".contains(byte);
    match rng.random_range(0..12) {
        0 => drop(file.drain(span)),
        1 => drop(file.splice(start..start, file[span].to_vec())),
        2 => file.insert(start, rng.random()),
        _ => {
            let first = start + file[start..].iter().take_while(|byte| !is_numeric(byte)).count();
            let length = file[first..].iter().take_while(|byte| is_numeric(byte)).count();
            let replacements = Vec::from_iter(REPLACEMENTS.split(' '));
            file.splice(first..first + length, replacements.choose(rng).unwrap().bytes());
        }
    }
}

/// Returns whether `file`, a corrupted copy of the fixture `name`, imports as a model that can
/// predict. If so, asserts that its radii, evasions, audit and saved form are consistent.
fn is_usable<F: Float>(name: &str, file: &[u8], norm: Lp) -> bool {
    if name.starts_with("multiclass") {
        return is_usable_multiclass::<F>(name, file, norm);
    }
    let Ok(model) = read::<F>(name, file) else { return false };
    let model = model.with_threat(norm).unwrap();
    let x = rows().slice(ndarray::s![..4, ..]).mapv(|value| F::from(value).unwrap());
    let Ok(labels) = model.predict(&x) else { return false };
    let radii = model.certified_radius(&x).unwrap();
    for (row, edits) in model.cheapest_evasion(&x).unwrap().into_iter().enumerate() {
        let mut evaded = x.clone();
        edits.iter().flatten().for_each(|edit| evaded[(row, edit.column)] = edit.to);
        assert_eq!(model.predict(&evaded).unwrap()[row] != labels[row], edits.is_some());
        assert!(radii[row] >= F::zero() && (edits.is_none() || radii[row].is_finite()));
    }
    assert_eq!(model.audit(&x, &labels, F::one()).unwrap().findings.len(), labels.len());
    let saved = RobustTrees::<F, bool>::from_json(&model.to_json().unwrap()).unwrap();
    assert_eq!(saved.to_string(), model.to_string());
    for (name, export) in [("lightgbm", model.to_lightgbm()), ("xgboost", model.to_xgboost())] {
        // An export may be refused, but a file that is written must be valid.
        assert!(export.is_err() || read::<f64>(name, export.unwrap()).is_ok());
    }
    true
}

/// Like [`is_usable`], for a multiclass model. Asserts that its radii and attacks are consistent.
fn is_usable_multiclass<F: Float>(name: &str, file: &[u8], norm: Lp) -> bool {
    let Ok(model) = read_multiclass::<F>(name, file) else { return false };
    // Huge leaves make every comparison depend on rounding, which would use up a large budget.
    let model = model.with_threat(norm).unwrap().with_search_budget(1 << 16);
    let x = rows().slice(ndarray::s![..4, ..]).mapv(|value| F::from(value).unwrap());
    let Ok(labels) = model.predict(&x) else { return false };
    let radii = model.certified_radius_targeted(&x, 0).unwrap();
    let audit = model.audit_targeted(&x, &labels, F::one(), 0).unwrap();
    for (row, finding) in audit.findings.into_iter().enumerate() {
        if let Finding::Broken(edits) = finding {
            let mut evaded = x.clone();
            edits.iter().for_each(|edit| evaded[(row, edit.column)] = edit.to);
            assert!(model.predict(&evaded).unwrap()[row] == 0 && radii[row] <= F::one());
        }
    }
    assert_eq!(model.audit(&x, &labels, F::one()).unwrap().findings.len(), labels.len());
    true
}

#[test]
fn corrupted_files_are_refused_or_give_a_working_model() {
    let count = std::env::var("FUZZ_CASES").map_or(200, |count| count.parse().unwrap());
    for name in FILES {
        let gives_usable_model = |&seed: &u64| {
            let (rng, mut file) = (&mut rng(seed), bytes(name));
            (0..rng.random_range(1..4)).for_each(|_| corrupt(rng, &mut file));
            let norm = *[Lp::ONE, Lp::TWO, Lp::INFINITY].choose(rng).unwrap();
            if rng.random() {
                is_usable::<f64>(name, &file, norm)
            } else {
                is_usable::<f32>(name, &file, norm)
            }
        };
        let usable_fraction = (0..count).filter(gives_usable_model).count() as f64 / count as f64;
        // Both outcomes must be common, or the corruption is too mild or too severe to test much.
        assert!((0.1..0.9).contains(&usable_fraction), "{name}: {usable_fraction}");
    }
}
