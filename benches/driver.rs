//! Fits arrays that `compare.py` saved, and prints the model, the time and the peak memory as JSON.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use booster::{Precision, ServingOptions};
use clap::{Parser, ValueEnum};
use ndarray::{Array1, Array2};
use ndarray_npy::read_npy;
use robust_linear::baselines::ConvexTraining;
use robust_linear::{
    AnyBuilder, AnyModel, Audit, Csr, Features, Finding, Fit, FitOptions, Lp, ModelKind,
    RobustAdditive, RobustLinear, RobustMulticlass, RobustTrees, Threat,
};
use serde_json::{Value, json};

#[path = "../examples/support/booster.rs"]
mod booster;
mod support;

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// A linear model with the default settings.
    Default,
    /// A linear model, with the estimator exactly as Dohmatob (2024) states it.
    Paper,
    /// Convex adversarial training with the hinge loss.
    Hinge,
    /// The best of twelve convex fits on a validation set.
    Tuned,
    /// The default fit, measuring the longest interval between progress callbacks.
    Watched,
    /// The default fit, with every column constrained to `[0, 1]`.
    Ranged,
    /// A spam filter: like `Ranged`, with balanced class weights and only positive rows attacked.
    Spam,
    Additive,
    Multiclass,
    /// A multiclass linear model without fine-tuning on the smoothed 0-1 loss.
    ConvexMulticlass,
    /// One-vs-one linear models.
    LinearPairs,
    AdditivePairs,
    Piecewise,
    Trees,
    TreePairs,
    /// Several fits for a rare class, with their certified test recall at a 1% false-positive rate.
    Rare,
    /// Trees for a 1% false-positive rate, against positive rows that move each column by up to ε
    /// times its entry in scales.npy. Gives their mean certified test recall at several low rates.
    Detector,
    /// The robust test error of a linear model, an additive model and trees.
    Norms,
    /// Automatic model selection, and then each kind of model separately.
    Kinds,
    /// Trains nothing, and audits the file `model` in the folder.
    Audit,
}

#[derive(Parser)]
struct Job {
    method: Method,
    /// Holds y.npy, and x.npy or else the parts of a CSR matrix. Methods that report test errors
    /// also read x_test.npy and y_test.npy. An optional groups.npy numbers the rows that belong
    /// together.
    folder: PathBuf,
    norm: Lp,
    eps: f64,
    /// Report only the clean and the robust test error. Attacking a large test set takes minutes.
    #[arg(long)]
    brief: bool,
}

type JsonResult = Result<Value, Box<dyn Error>>;

fn fit(job: &Job, x: &impl Features<f64>) -> Result<(), Box<dyn Error>> {
    let y: Array1<f64> = read_npy(job.folder.join("y.npy"))?;
    let (mut options, eps) = (FitOptions::new(job.norm), job.eps);
    if job.folder.join("groups.npy").exists() {
        options = options.groups(
            read_vector::<u32>(&job.folder, "groups.npy")?.into_iter().map(|group| group as usize),
        );
    }
    let ranged = RobustLinear::builder().threat(Threat::new(job.norm).range(.., 0.0, 1.0));
    let run = |builder: AnyBuilder<'_, f64, f64>| -> JsonResult {
        let builder = builder.options(&options);
        measure(|| builder.fit(x, &y, eps), |model| describe(model, job))
    };
    let saved_json = |model: &RobustLinear<f64, f64>| Ok(model.to_json()?.parse()?);
    let result = match job.method {
        Method::Default => run(AnyBuilder::of_kind(ModelKind::Linear)),
        Method::Additive => run(AnyBuilder::of_kind(ModelKind::Additive)),
        Method::Multiclass => run(AnyBuilder::of_kind(ModelKind::Multiclass)),
        Method::Piecewise => run(AnyBuilder::of_kind(ModelKind::Piecewise)),
        Method::Trees => run(AnyBuilder::of_kind(ModelKind::Trees)),
        Method::LinearPairs => run(AnyBuilder::of_kind(ModelKind::PairwiseLinear)),
        Method::AdditivePairs => run(AnyBuilder::of_kind(ModelKind::PairwiseAdditive)),
        Method::TreePairs => run(AnyBuilder::of_kind(ModelKind::PairwiseTrees)),
        Method::Paper => run(AnyBuilder::new(RobustLinear::builder().paper())),
        Method::Hinge => run(AnyBuilder::new(ConvexTraining::hinge())),
        Method::ConvexMulticlass => {
            run(AnyBuilder::new(RobustMulticlass::builder().smoothed_finish(false)))
        }
        Method::Ranged => measure(|| ranged.fit(x, &y, eps), saved_json),
        Method::Spam => {
            let builder = ranged.class_budget(-1.0, 0.0).balanced(true);
            measure(|| builder.fit(x, &y, eps), saved_json)
        }
        Method::Tuned => measure(|| tuned(job, x, &y), saved_json),
        Method::Watched => {
            let mut result = Ok(Value::Null);
            let (longest_gap, _) = support::longest_progress_gap(|callback| {
                result = run(AnyBuilder::new(RobustLinear::builder().progress(callback)));
            });
            let mut result = result?;
            result["silence"] = longest_gap.into();
            Ok(result)
        }
        Method::Rare => rare(job, x, &y),
        Method::Detector => detector(job, x, &y),
        Method::Norms => {
            let kinds = [ModelKind::Linear, ModelKind::Additive, ModelKind::Trees];
            robust_errors(job, x, &y, kinds.map(AnyBuilder::of_kind).into())
        }
        Method::Kinds => kinds(job, x, &y),
        Method::Audit => audit(job, x, &y),
    };
    println!("{}", result?);
    Ok(())
}

/// The JSON that describes a model. For piecewise-linear models and trees, it holds the size and
/// the test errors. For the others it is the saved model, which `compare.py` certifies itself.
fn describe(model: &AnyModel<f64, f64>, job: &Job) -> JsonResult {
    let size = match model {
        AnyModel::Piecewise(model) => model.n_pieces(),
        AnyModel::Trees(model) => model.rules().len(),
        AnyModel::PairwiseTrees(model) => model.pairs().iter().map(|pair| pair.rules().len()).sum(),
        _ => return Ok(model.to_json()?.parse()?),
    };
    let (x, y) = &test_rows(job)?;
    if job.brief {
        let errors = [model.clean_error(x, y)?, model.robust_error(x, y, job.eps)?];
        return Ok(json!({ "size": size, "errors": errors }));
    }
    let error_after_attack =
        model.attack(x, y, job.eps).and_then(|attacked| model.clean_error(&attacked, y));
    let errors = [model.clean_error(x, y), error_after_attack, model.robust_error(x, y, job.eps)];
    let above_eps = model.robust_error(x, y, 1.1 * job.eps).ok();
    Ok(json!({ "size": size, "errors": errors.map(Result::ok), "above_eps": above_eps }))
}

/// Runs `fit`, and returns the JSON from `describe` with the time and the peak memory added.
fn measure<M>(
    fit: impl FnOnce() -> robust_linear::Result<M>,
    describe: impl Fn(&M) -> JsonResult,
) -> JsonResult {
    let began = Instant::now();
    let model = fit()?;
    let (seconds, peak) = (began.elapsed().as_secs_f64(), support::peak_memory());
    let mut result = describe(&model)?;
    result["seconds"] = seconds.into();
    result["peak"] = peak.into();
    Ok(result)
}

/// Audits a booster. Reports which rows are robust, how many are undecided, and the times of the
/// audit and of computing certified radii.
fn audit(job: &Job, x: &impl Features<f64>, y: &Array1<f64>) -> JsonResult {
    let booster = ServingOptions::default().load_model(
        &job.folder.join("model"),
        [-1.0, 1.0],
        Precision::F64,
    )?;
    let model = booster.model.with_threat(job.norm)?;
    let summarise = |audit: &Audit<f64>| {
        let robust =
            Vec::from_iter(audit.findings.iter().map(|finding| *finding == Finding::Robust));
        Ok(json!({ "robust": robust, "undecided": audit.evaluation.overall().undecided() }))
    };
    let mut result = measure(|| model.audit(x, y, job.eps), summarise)?;
    result["radii"] = measure(|| model.certified_radius(x), |_| Ok(json!({})))?["seconds"].take();
    Ok(result)
}

/// Fits several models for a rare positive class. For each, reports the certified test recall at a
/// false-positive rate of 1%, the test false-positive rate at its own threshold, and the time.
fn rare(job: &Job, x: &impl Features<f64>, y: &Array1<f64>) -> JsonResult {
    let (x_test, y_test) = &test_rows(job)?;
    const FALSE_POSITIVE_RATE: f64 = 0.01;
    let options = FitOptions::new(job.norm).class_budget(-1.0, 0.0);
    let mut figures = Vec::new();
    for builder in [
        AnyBuilder::new(ConvexTraining::logistic()),
        AnyBuilder::new(RobustLinear::builder().balanced(true)),
        AnyBuilder::new(RobustLinear::builder().false_positive_rate(FALSE_POSITIVE_RATE)),
        AnyBuilder::new(RobustAdditive::builder().false_positive_rate(FALSE_POSITIVE_RATE)),
        AnyBuilder::new(RobustTrees::builder().false_positive_rate(FALSE_POSITIVE_RATE)),
    ] {
        let began = Instant::now();
        let model = builder.options(&options).fit(x, y, job.eps)?;
        let seconds = began.elapsed().as_secs_f64();
        let recall = model.roc_curve(x_test, y_test, job.eps)?.recall_at(FALSE_POSITIVE_RATE)?;
        let false_positives = model.evaluate(x_test, y_test, 0.0)?.negative().clean_error();
        figures.push([recall, false_positives, seconds]);
    }
    Ok(json!({ "figures": figures, "seconds": 0.0 }))
}

/// Trains trees for a false-positive rate of 1%. Reports their certified test recall, averaged over
/// five low rates, and the time of a fit with no target rate beside their own.
fn detector(job: &Job, x: &impl Features<f64>, y: &Array1<f64>) -> JsonResult {
    const RATES: [f64; 5] = [0.002, 0.005, 0.01, 0.02, 0.05];
    let (x_test, y_test) = &test_rows(job)?;
    let threat = Threat::new(job.norm).scales(read_vector::<f64>(&job.folder, "scales.npy")?);
    let builder = RobustTrees::builder().threat(threat).class_budget(-1.0, 0.0);
    let plain = measure(|| builder.fit(x, y, job.eps), |_| Ok(json!({})))?;
    let summarise = |model: &RobustTrees<f64, f64>| {
        let curve = model.roc_curve(x_test, y_test, job.eps)?;
        let total = RATES.iter().map(|&rate| curve.recall_at(rate)).sum::<Result<f64, _>>()?;
        Ok(json!({ "recall": total / RATES.len() as f64, "plain_seconds": plain["seconds"] }))
    };
    measure(|| builder.clone().false_positive_rate(0.01).fit(x, y, job.eps), summarise)
}

/// The robust test error and the fit time of model selection, and then of each kind of model.
fn kinds(job: &Job, x: &impl Features<f64>, y: &Array1<f64>) -> JsonResult {
    use ModelKind::*;
    let kinds: &[ModelKind] = match y.iter().all(|label| label.abs() == 1.0) {
        true => &[Piecewise, Linear, Additive, Trees],
        false => &[Piecewise, Multiclass, PairwiseAdditive, PairwiseTrees, PairwiseLinear],
    };
    let mut builders = vec![AnyBuilder::new(AnyModel::builder())];
    builders.extend(kinds.iter().copied().map(AnyBuilder::of_kind));
    robust_errors(job, x, y, builders)
}

/// The robust test error and the fit time of each of the `builders`.
fn robust_errors(
    job: &Job,
    x: &impl Features<f64>,
    y: &Array1<f64>,
    builders: Vec<AnyBuilder<'_, f64, f64>>,
) -> JsonResult {
    let (x_test, y_test) = &test_rows(job)?;
    let mut figures = Vec::new();
    for builder in builders {
        let began = Instant::now();
        let model = builder.options(&FitOptions::new(job.norm)).fit(x, y, job.eps)?;
        let seconds = began.elapsed().as_secs_f64();
        figures.push([model.robust_error(x_test, y_test, job.eps)?, seconds]);
    }
    Ok(json!({ "figures": figures, "seconds": 0.0 }))
}

fn test_rows(job: &Job) -> Result<(Array2<f64>, Vec<f64>), Box<dyn Error>> {
    Ok((read_npy(job.folder.join("x_test.npy"))?, read_vector(&job.folder, "y_test.npy")?))
}

/// A grid search over two losses, three strengths of L2 regularisation, and training at ε or ε/2.
/// Every fourth row is the validation set, and the best setting is refitted on all rows.
fn tuned(
    job: &Job,
    x: &impl Features<f64>,
    y: &Array1<f64>,
) -> robust_linear::Result<RobustLinear<f64, f64>> {
    let is_validation = |row: usize| row.is_multiple_of(4);
    let weights = Array1::from_shape_fn(y.len(), |row| f64::from(!is_validation(row)));
    let mut best = (usize::MAX, ConvexTraining::hinge(), job.eps);
    for loss in [ConvexTraining::hinge(), ConvexTraining::logistic()] {
        for ridge in [1e-2, 1e-4, 1e-6] {
            for eps in [job.eps, 0.5 * job.eps] {
                let training = loss.clone().norm(job.norm).ridge(ridge);
                let model = training.clone().sample_weights(&weights).fit(x, y, eps)?;
                let (labels, radii) = (model.predict(x)?, model.certified_radius(x)?);
                let fails = |&row: &usize| labels[row] != y[row] || radii[row] <= job.eps;
                let errors = (0..y.len()).filter(|&row| is_validation(row)).filter(fails).count();
                if errors < best.0 {
                    best = (errors, training, eps);
                }
            }
        }
    }
    let (_, training, eps) = best;
    training.fit(x, y, eps)
}

fn read_vector<T: ndarray_npy::ReadableElement>(
    folder: &Path,
    name: &str,
) -> Result<Vec<T>, Box<dyn Error>> {
    Ok(read_npy::<_, Array1<T>>(folder.join(name))?.into_raw_vec_and_offset().0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let job = Job::parse();
    let folder = &job.folder;
    if folder.join("x.npy").exists() {
        return fit(&job, &read_npy::<_, Array2<f64>>(folder.join("x.npy"))?);
    }
    let (offsets, indices) =
        (read_vector::<i32>(folder, "indptr.npy")?, read_vector::<i32>(folder, "indices.npy")?);
    let columns = usize::try_from(read_vector::<i64>(folder, "shape.npy")?[1])?;
    fit(&job, &Csr::new(columns, &offsets, &indices, &read_vector(folder, "data.npy")?))
}
