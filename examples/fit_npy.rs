//! Fits a classifier to NumPy arrays and prints it as JSON.
//!
//! ```text
//! cargo run --release --example fit_npy -- X.npy Y.npy inf 0.1 --clip 0 1
//! ```

#[path = "support/booster.rs"]
mod booster;
#[path = "support/export/format.rs"]
mod export_format;
#[path = "support/npy.rs"]
mod npy;

use std::error::Error;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use booster::{Precision, ServingOptions};
use clap::Parser;
use export_format::ExportFile;
use ndarray::{Array1, Array2, Ix2};
use npy::Number;
use robust_linear::{
    AnyBuilder, AnyModel, Condition, Features, Finding, Fit, FitOptions, FitReport, Lp, ModelKind,
    PairwiseBuilder, RobustAdditive, RobustLinear, RobustMulticlass, RobustPiecewise, RobustTrees,
    Rule, StepFunction, Threat,
};
use serde_json::{Value, json};

const OUTPUT_HELP: &str = "\
Output:
One JSON object. A fit prints its time in `seconds`, its `classes`, its report and these fields:
  linear      `weights` and `intercept`
  multiclass  `weights` and `intercepts`, with an entry for each class
  piecewise   `weights`, `intercepts` and `owners` (labels), with an entry for each piece
  additive    `intercept` and `steps`, as in a saved model
  trees       The same, plus `rules`. A step scores NaN as 0. A rule has a `value` and `tests`.
              A test has a `column` and either `is_missing`, or `or_missing` with `at_least` or
              `below`.
  pairwise    `pairs`, with a two-class object for each pair
An audit needs a dense X. For each row, it prints the raw score in `scores`; `robust`, `broken` or
`unknown` in `verdicts`; and the attacked row in `attacks`, with null for NaN and the largest float
for an infinity.";

/// Fits a robust classifier to arrays saved by `numpy.save`, and prints it as JSON.
///
/// The arrays may hold 32- or 64-bit floats, integers or booleans. X is held in memory as 64-bit
/// floats. Integer labels keep all their digits.
#[derive(Parser)]
#[command(allow_negative_numbers = true, after_long_help = OUTPUT_HELP)]
struct Options {
    /// An n × d array, or a CSR matrix in an .npz file from `scipy.sparse.save_npz`.
    x: PathBuf,
    /// n labels. With two classes, the larger label is positive. With more, the default model is
    /// multiclass linear.
    y: PathBuf,
    /// The attack's norm: 1, 2, inf or any other p.
    norm: Lp,
    /// The attack's radius.
    eps: f64,
    /// Use the estimator exactly as Dohmatob (2024) states it, instead of the default settings.
    #[arg(long)]
    paper: bool,
    /// Fit an additive model, which has a step function for each column.
    #[arg(long, conflicts_with = "paper")]
    additive: bool,
    /// Fit one-vs-one: a two-class model for each pair of classes.
    #[arg(long)]
    pairwise: bool,
    /// Fit a piecewise-linear model, which has several linear scores for each class.
    #[arg(long, conflicts_with_all = ["paper", "additive", "pairwise"])]
    piecewise: bool,
    /// Fit a tree ensemble. X may then hold NaN for a missing value.
    #[arg(long, conflicts_with_all = ["paper", "additive", "piecewise"])]
    trees: bool,
    /// Instead of training, verify the robustness of this XGBoost (.json) or LightGBM (.txt) model
    /// on each row. Y must hold 1 for the positive class, and -1 or 0 for the negative class. For
    /// a multiclass model, Y must hold the classes 0, 1, and so on.
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["paper", "additive", "pairwise", "piecewise", "trees", "balanced"])]
    audit: Option<PathBuf>,
    /// Audit a multiclass model against targeted attacks: verify that no row of another class can
    /// pass as this class. Rows of this class are not attacked, and are reported as robust.
    #[arg(long, value_name = "CLASS", requires = "audit")]
    target: Option<u16>,
    /// Keep every attacked feature in this range.
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"], allow_hyphen_values = true)]
    clip: Option<Vec<f64>>,
    /// Let the attacker only increase features.
    #[arg(long)]
    only_rise: bool,
    /// Let the attacker set features only to integer values.
    #[arg(long)]
    whole: bool,
    /// The attack's radius for rows of the negative class, as a multiple of EPS.
    #[arg(long, default_value_t = 1.0, value_name = "BUDGET")]
    negative_budget: f64,
    /// Give the classes the same total weight.
    #[arg(long)]
    balanced: bool,
    /// Place the thresholds of additive models and trees for exactly EPS. The robust error may then
    /// jump just above it.
    #[arg(long, conflicts_with = "audit")]
    no_headroom: bool,
    /// Maximise the certified recall of the positive class at this false-positive rate.
    #[arg(long, value_name = "RATE", conflicts_with_all = ["paper", "pairwise", "audit", "balanced"])]
    false_positive_rate: Option<f64>,
    /// Also write the model to this file: .txt for LightGBM, .json for XGBoost, or .onnx. The first
    /// two need --additive or --trees, and two classes.
    #[arg(long, value_name = "FILE", value_parser = ExportFile::parse, conflicts_with = "audit")]
    export: Option<ExportFile>,
    #[command(flatten)]
    serving: ServingOptions,
}

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    if options.audit.is_none() && options.serving != ServingOptions::default() {
        return Err("the flags under \"Audited model\" need --audit".into());
    }
    let y = npy::read_labels(&options.y)?;
    let is_sparse =
        options.x.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"));
    let result = match &options.audit {
        Some(_) if is_sparse => {
            return Err(
                "--audit takes a dense X; for XGBoost, put NaN where an entry is absent".into()
            );
        }
        Some(model) => audit(options, model, &y.mapv(f64::from))?,
        None if is_sparse => fit(options, &npy::read_sparse(&options.x)?.rows(), &y)?,
        None => fit(options, &npy::read_dense::<Ix2>(&options.x)?, &y)?,
    };
    match writeln!(std::io::stdout(), "{result}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn threat(options: &Options) -> Threat {
    let mut threat = Threat::new(options.norm).negative_budget(options.negative_budget);
    if let Some(&[low, high]) = options.clip.as_deref() {
        threat = threat.range(.., low, high);
    }
    if options.only_rise {
        threat = threat.only_rise(..);
    }
    if options.whole { threat.whole(..) } else { threat }
}

fn fit(
    options: &Options,
    x: &impl Features<f64>,
    y: &Array1<Number>,
) -> Result<Value, Box<dyn Error>> {
    let mut fit_options =
        FitOptions::new(threat(options)).balanced(options.balanced).headroom(!options.no_headroom);
    if let Some(rate) = options.false_positive_rate {
        fit_options = fit_options.false_positive_rate(rate);
    }
    let has_two_labels = has_two_labels(y);
    if (options.trees || options.additive) && !options.pairwise && !has_two_labels {
        let flag = if options.trees { "--trees" } else { "--additive" };
        return Err(format!(
            "{flag} fits two classes, and Y has more; add --pairwise to fit a model for each pair of classes"
        )
        .into());
    }
    if let Some(file) = &options.export {
        let is_sum_of_trees = options.additive || options.trees;
        file.check_holds(is_sum_of_trees, has_two_labels, "--trees or --additive")?;
    }
    let builder = builder(options, has_two_labels).options(&fit_options);
    let began = Instant::now();
    let model = builder.fit(x, y, options.eps)?;
    let seconds = began.elapsed().as_secs_f64();
    let mut result = match &model {
        AnyModel::Linear(model) => linear_json(model),
        AnyModel::Additive(model) => additive_json(model),
        AnyModel::Trees(model) => trees_json(model),
        AnyModel::Multiclass(model) => multiclass_json(model),
        AnyModel::Piecewise(model) => piecewise_json(model),
        AnyModel::PairwiseLinear(model) => one_vs_one_json(model.pairs(), linear_json),
        AnyModel::PairwiseAdditive(model) => one_vs_one_json(model.pairs(), additive_json),
        AnyModel::PairwiseTrees(model) => one_vs_one_json(model.pairs(), trees_json),
        other => return Err(format!("a {} model has no printed form", other.kind()).into()),
    };
    result["seconds"] = seconds.into();
    if let Some(file) = &options.export {
        std::fs::write(&file.path, export(&model, file)?)
            .map_err(|error| format!("cannot write {}: {error}", file.path.display()))?;
    }
    Ok(result)
}

/// The content of the `--export` file.
#[cfg(feature = "serde")]
fn export(model: &AnyModel<f64, Number>, file: &ExportFile) -> Result<Vec<u8>, Box<dyn Error>> {
    use export_format::ExportFormat;
    Ok(match file.format {
        ExportFormat::LightGbm => model.to_lightgbm()?.into(),
        ExportFormat::XgBoost => model.to_xgboost()?.into(),
        #[cfg(feature = "onnx")]
        ExportFormat::Onnx => model.to_onnx()?,
    })
}

/// Fails, because exporting needs the `serde` feature, which a checkout always has.
#[cfg(not(feature = "serde"))]
fn export(_: &AnyModel<f64, Number>, _: &ExportFile) -> Result<Vec<u8>, Box<dyn Error>> {
    Err("--export needs --features serde".into())
}

fn has_two_labels(y: &Array1<Number>) -> bool {
    let second_label = y.iter().find(|&label| *label != y[0]);
    y.iter().all(|label| *label == y[0] || Some(label) == second_label)
}

/// The builder for the kind of model that the flags and the number of classes ask for.
fn builder(options: &Options, has_two_labels: bool) -> AnyBuilder<'static, f64, Number> {
    let paper = RobustLinear::builder().paper();
    AnyBuilder::of_kind(match options.pairwise {
        true if options.paper => return AnyBuilder::new(PairwiseBuilder::new(paper)),
        false if options.paper => return AnyBuilder::new(paper),
        true if options.trees => ModelKind::PairwiseTrees,
        true if options.additive => ModelKind::PairwiseAdditive,
        true => ModelKind::PairwiseLinear,
        false if options.trees => ModelKind::Trees,
        false if options.additive => ModelKind::Additive,
        false if options.piecewise => ModelKind::Piecewise,
        false if has_two_labels || options.false_positive_rate.is_some() => ModelKind::Linear,
        false => ModelKind::Multiclass,
    })
}

/// Audits the model in the file `model_path`. Returns each row's raw score (a list of scores for a
/// multiclass model), verdict (robust, broken or unknown) and values after the attack. A row for
/// which no attack was found is unchanged.
fn audit(options: &Options, model_path: &Path, y: &Array1<f64>) -> Result<Value, Box<dyn Error>> {
    let mut x = npy::read_dense::<Ix2>(&options.x)?;
    // Replace infinities by the largest finite floats, which compare the same with any threshold.
    x.mapv_inplace(|value| value.clamp(f64::MIN, f64::MAX));
    // LightGBM converts every array that is not `f64` to `f32`.
    let array_precision = if npy::holds_f64(&options.x)? { Precision::F64 } else { Precision::F32 };
    let precision = options.serving.precision.unwrap_or(array_precision);
    let AuditResult { scores, findings, seconds } = match booster::multiclass_count(model_path)? {
        None => audit_binary(options, model_path, precision, &x, y)?,
        Some(n_classes) => audit_multiclass(options, model_path, n_classes, precision, &x, y)?,
    };

    let verdict = |(row, finding): (usize, Finding<f64>)| match finding {
        Finding::Robust => "robust",
        Finding::Undecided => "unknown",
        Finding::Broken(edits) => {
            edits.iter().for_each(|edit| x[(row, edit.column)] = edit.to);
            "broken"
        }
    };
    let verdicts: Value = findings.into_iter().enumerate().map(verdict).collect();
    let attacks: Value = x.outer_iter().map(|row| row.to_vec()).collect();
    Ok(json!({ "scores": scores, "verdicts": verdicts, "attacks": attacks, "seconds": seconds }))
}

struct AuditResult {
    scores: Value,
    findings: Vec<Finding<f64>>,
    /// The time that the verification took, without loading the model.
    seconds: f64,
}

fn audit_binary(
    options: &Options,
    model_path: &Path,
    precision: Precision,
    x: &Array2<f64>,
    y: &Array1<f64>,
) -> Result<AuditResult, Box<dyn Error>> {
    if options.target.is_some() {
        return Err("--target is for a multiclass model, and this one is binary".into());
    }
    let negative = if y.iter().any(|&label| label == 0.0) { 0.0 } else { -1.0 };
    if let Some(label) = y.iter().find(|&label| ![negative, 1.0].contains(label)) {
        return Err(
            format!("--audit takes the labels 1 and either 0 or -1, but Y has {label}").into()
        );
    }
    let booster = options.serving.load_model(model_path, [negative, 1.0], precision)?;
    let model = booster.model.with_threat(threat(options))?;
    let began = Instant::now();
    let findings = model.audit(x, y, options.eps)?.findings;
    let seconds = began.elapsed().as_secs_f64();
    // Loading subtracted the decision threshold, `cut`, from the scores.
    let scores = (model.scores(x)? + booster.cut).to_vec().into();
    Ok(AuditResult { scores, findings, seconds })
}

fn audit_multiclass(
    options: &Options,
    model_path: &Path,
    n_classes: usize,
    precision: Precision,
    x: &Array2<f64>,
    y: &Array1<f64>,
) -> Result<AuditResult, Box<dyn Error>> {
    let classes = Vec::from_iter((0..n_classes).map(|class| class as f64));
    let known = format!("the model has the classes 0 to {}", n_classes - 1);
    if let Some(label) = y.iter().find(|label| !classes.contains(label)) {
        return Err(format!("{known}, but Y has {label}").into());
    }
    if let Some(target) = options.target.filter(|&target| usize::from(target) >= n_classes) {
        return Err(format!("{known}, but --target is {target}").into());
    }
    let booster = options.serving.load_multiclass(model_path, classes, precision)?;
    let model = booster.model.with_threat(threat(options))?;
    let began = Instant::now();
    let audit = match options.target {
        None => model.audit(x, y, options.eps)?,
        Some(target) => model.audit_targeted(x, y, options.eps, target.into())?,
    };
    let seconds = began.elapsed().as_secs_f64();
    let scores = model.scores(x)?.outer_iter().map(|row| row.to_vec()).collect();
    Ok(AuditResult { scores, findings: audit.findings, seconds })
}

fn linear_json(model: &RobustLinear<f64, Number>) -> Value {
    let mut result = summary(model.classes(), model.report());
    result["weights"] = model.weights().to_vec().into();
    result["intercept"] = model.intercept().into();
    result
}

fn additive_json(model: &RobustAdditive<f64, Number>) -> Value {
    let mut result = summary(model.classes(), model.report());
    result["steps"] = model.steps().iter().map(step_function).collect();
    result["intercept"] = model.intercept().into();
    result["exact_certificates"] = model.has_exact_certificates().into();
    result
}

/// Describes a tree ensemble. Its decision stumps are summed into one step function per column,
/// because certifying their sum is tighter than certifying each stump separately.
fn trees_json(model: &RobustTrees<f64, Number>) -> Value {
    let (mut stumps, mut other_rules) = (Vec::new(), Vec::new());
    for rule in model.rules() {
        match as_stump(&rule) {
            Some(stump) => stumps.push(stump),
            None => {
                let comparisons: Value = rule.conditions.iter().flat_map(comparisons).collect();
                other_rules.push(json!({ "tests": comparisons, "value": rule.value }));
            }
        }
    }
    let summed_stumps = RobustAdditive::from_steps(model.n_columns(), stumps, 0.0, [false, true]);
    let mut result = summary(model.classes(), model.report());
    result["steps"] =
        summed_stumps.iter().flat_map(RobustAdditive::steps).map(step_function).collect();
    result["rules"] = other_rules.into();
    result["intercept"] = model.intercept().into();
    result
}

/// The rule as a step function, if it is a decision stump: a single comparison with a threshold.
/// Returns `None` if the rule applies to missing values, which a step function always scores as 0.
fn as_stump(rule: &Rule<f64>) -> Option<StepFunction<f64>> {
    let [Condition { column, low, high, missing: false, .. }] = rule.conditions[..] else {
        return None;
    };
    match (low.is_finite(), high.is_finite()) {
        (true, false) => StepFunction::new(column, [low], [0.0, rule.value]).ok(),
        (false, true) => StepFunction::new(column, [high], [rule.value, 0.0]).ok(),
        _ => None,
    }
}

/// A condition as JSON comparisons, one for each finite bound. A missing value fails a comparison
/// unless it has `"or_missing": true`. A condition that all numbers or no numbers satisfy becomes a
/// single `"is_missing"` test.
fn comparisons(&Condition { column, low, high, missing, .. }: &Condition<f64>) -> Vec<Value> {
    let ends = [("at_least", low), ("below", high)].into_iter().filter(|(_, end)| end.is_finite());
    let test =
        |(side, end): (&str, f64)| json!({ "column": column, side: end, "or_missing": missing });
    match ends.map(test).collect::<Vec<_>>() {
        comparisons if low < high && !comparisons.is_empty() => comparisons,
        _ => vec![json!({ "column": column, "is_missing": missing })],
    }
}

fn multiclass_json(model: &RobustMulticlass<f64, Number>) -> Value {
    let mut result = summary(model.classes(), model.report());
    result["weights"] = model.weights().outer_iter().map(|row| row.to_vec()).collect();
    result["intercepts"] = model.intercepts().to_vec().into();
    result
}

fn piecewise_json(model: &RobustPiecewise<f64, Number>) -> Value {
    let mut result = summary(model.classes(), model.report());
    result["weights"] = model.weights().outer_iter().map(|row| row.to_vec()).collect();
    result["intercepts"] = model.intercepts().to_vec().into();
    // The class that each linear score belongs to.
    result["owners"] = model.owners().to_vec().into();
    result
}

fn one_vs_one_json<M>(models: &[M], describe: fn(&M) -> Value) -> Value {
    json!({ "pairs": models.iter().map(describe).collect::<Value>() })
}

/// The fields that every fit has.
fn summary(classes: &[Number], report: Option<&FitReport>) -> Value {
    let classes = Value::from(classes.to_vec());
    let Some(report) = report else { return json!({ "classes": classes }) };
    json!({
        "classes": classes,
        "bandwidth": report.bandwidth,
        "objective": report.objective,
        "robust_training_error": report.robust_error,
        "iterations": report.iterations,
        "stop": report.stop.to_string(),
        "constant": report.constant,
    })
}

fn step_function(function: &StepFunction<f64>) -> Value {
    json!({
        "column": function.column(),
        "thresholds": function.thresholds(),
        "values": function.values(),
    })
}
