//! Fits arrays that `compare.py` saved, and prints the model, the time and the peak memory as JSON.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Parser, ValueEnum};
use ndarray::{Array1, Array2};
use ndarray_npy::read_npy;
use robust_linear::baselines::ConvexTraining;
use robust_linear::{
    AnyModel, Audit, Classifier, Csr, Features, Finding, Lp, RobustAdditive, RobustLinear,
    RobustMulticlass, RobustPiecewise, RobustTrees, StepFunction, Threat,
};
use serde_json::{Value, json};

#[path = "../examples/support/booster.rs"]
mod booster;
#[path = "support/memory.rs"]
mod memory;
#[path = "support/silence.rs"]
mod silence;

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Default,
    Paper,
    Hinge,
    /// The best of twelve convex fits on held-out rows.
    Tuned,
    /// The default, with a progress callback whose longest silence is measured.
    Watched,
    /// The default, with every value kept from 0 to 1.
    Ranged,
    /// The same, if only positive rows move and the classes weigh the same.
    Spam,
    Additive,
    Head,
    /// A head without its smoothed finish.
    ConvexHead,
    LinearPairs,
    AdditivePairs,
    /// These three also attack the rows of x_test.npy, which have the labels of y_test.npy.
    Piecewise,
    Trees,
    TreePairs,
    /// Several fits for a rare class, and what each catches of those rows at 1% false positives.
    Rare,
    /// The fit that chooses, and then each kind on its own.
    Kinds,
    /// Trains nothing, and audits the file `model` in the folder.
    Audit,
}

#[derive(Parser)]
struct Job {
    method: Method,
    /// Holds y.npy, and x.npy or else the parts of a CSR matrix.
    folder: PathBuf,
    norm: Lp,
    eps: f64,
}

fn fit(job: &Job, x: &impl Features<f64>) -> Result<(), Box<dyn Error>> {
    let y: Array1<f64> = read_npy(job.folder.join("y.npy"))?;
    let &Job { norm, eps, .. } = job;
    let linear = RobustLinear::builder().norm(norm);
    let ranged = Threat::new(norm).range(.., 0.0, 1.0);
    let additive = RobustAdditive::builder().norm(norm);
    let trees = RobustTrees::builder().norm(norm);
    let multiclass = RobustMulticlass::builder().norm(norm);
    let result = match job.method {
        Method::Default => measured(|| linear.fit(x, &y, eps), hyperplane),
        Method::Paper => {
            measured(|| RobustLinear::builder().paper().norm(norm).fit(x, &y, eps), hyperplane)
        }
        Method::Ranged => measured(|| linear.threat(ranged).fit(x, &y, eps), hyperplane),
        Method::Spam => measured(
            || linear.threat(ranged).class_budget(-1.0, 0.0).balanced(true).fit(x, &y, eps),
            hyperplane,
        ),
        Method::Hinge => {
            measured(|| ConvexTraining::hinge().norm(norm).fit(x, &y, eps), hyperplane)
        }
        Method::Tuned => measured(|| tuned(job, x, &y), hyperplane),
        Method::Watched => {
            let mut result = None;
            let (silence, _) = silence::measure(|callback| {
                result = Some(measured(
                    || linear.clone().progress(callback).fit(x, &y, eps),
                    hyperplane,
                ));
            });
            let mut result = result.ok_or("the fit did not run")??;
            result["silence"] = silence.into();
            Ok(result)
        }
        Method::Additive => measured(|| additive.fit(x, &y, eps), steps),
        Method::Head => measured(|| multiclass.fit(x, &y, eps), head),
        Method::ConvexHead => measured(|| multiclass.smoothed_finish(false).fit(x, &y, eps), head),
        Method::Piecewise => {
            let (builder, test) = (RobustPiecewise::builder().norm(norm), Test::read(job)?);
            measured(|| builder.fit(x, &y, eps), |model| test.of(model, model.n_pieces()))
        }
        Method::Trees => {
            let test = Test::read(job)?;
            measured(|| trees.fit(x, &y, eps), |model| test.of(model, model.rules().len()))
        }
        Method::TreePairs => {
            let test = Test::read(job)?;
            let n_rules =
                |pairs: &[RobustTrees<_, _>]| pairs.iter().map(|pair| pair.rules().len()).sum();
            measured(
                || trees.fit_pairwise(x, &y, eps),
                |model| test.of(model, n_rules(model.pairs())),
            )
        }
        Method::Rare => rare(job, x, &y, &Test::read(job)?),
        Method::Kinds => kinds(job, x, &y, &Test::read(job)?),
        Method::Audit => Ok(audit(job, x, &y)?),
        Method::LinearPairs => {
            measured(|| linear.fit_pairwise(x, &y, eps), |model| pairs(model.pairs(), hyperplane))
        }
        Method::AdditivePairs => {
            measured(|| additive.fit_pairwise(x, &y, eps), |model| pairs(model.pairs(), steps))
        }
    };
    println!("{}", result?);
    Ok(())
}

fn measured<M>(
    fit: impl FnOnce() -> robust_linear::Result<M>,
    describe: impl Fn(&M) -> Value,
) -> robust_linear::Result<Value> {
    let began = Instant::now();
    let model = fit()?;
    let (seconds, peak) = (began.elapsed().as_secs_f64(), memory::peak());
    let mut result = describe(&model);
    result["seconds"] = seconds.into();
    result["peak"] = peak.into();
    Ok(result)
}

/// The rows that are proved robust or left undecided, the time of that, and that of their radii.
fn audit(job: &Job, x: &impl Features<f64>, y: &Array1<f64>) -> Result<Value, Box<dyn Error>> {
    let model = booster::read(&job.folder.join("model"), [-1.0, 1.0])?.with_threat(job.norm)?;
    let counts = |audit: &Audit<f64>| {
        let robust = Vec::from_iter(audit.findings.iter().map(|own| *own == Finding::Robust));
        json!({ "robust": robust, "undecided": audit.evaluation.overall().undecided() })
    };
    let mut result = measured(|| model.audit(x, y, job.eps), counts)?;
    result["radii"] = measured(|| model.certified_radius(x), |_| json!({}))?["seconds"].take();
    Ok(result)
}

fn rare(
    job: &Job,
    x: &impl Features<f64>,
    y: &Array1<f64>,
    test: &Test,
) -> robust_linear::Result<Value> {
    const RATE: f64 = 0.01;
    macro_rules! judge {
        ($($builder:expr),*) => {[$({
            let builder = $builder.norm(job.norm).class_budget(-1.0, 0.0);
            let began = Instant::now();
            let model = builder.fit(x, y, job.eps)?;
            let seconds = began.elapsed().as_secs_f64();
            let recall = model.roc_curve(&test.x, &test.y, job.eps)?.recall_at(RATE)?;
            [recall, model.evaluate(&test.x, &test.y, 0.0)?.negative().clean_error(), seconds]
        }),*]};
    }
    let figures = judge!(
        ConvexTraining::logistic(),
        RobustLinear::builder().balanced(true),
        RobustLinear::builder().false_positive_rate(RATE),
        RobustAdditive::builder().false_positive_rate(RATE),
        RobustTrees::builder().false_positive_rate(RATE)
    );
    Ok(json!({ "figures": figures, "seconds": 0.0 }))
}

/// Each fit's certified test error and time.
fn kinds(
    job: &Job,
    x: &impl Features<f64>,
    y: &Array1<f64>,
    test: &Test,
) -> robust_linear::Result<Value> {
    let &Job { norm, eps, .. } = job;
    macro_rules! judge {
        ($($model:ident.$fit:ident $(.$field:ident)?),*) => {vec![$({
            let began = Instant::now();
            let model = $model::builder().norm(norm).$fit(x, y, eps)?$(.$field)?;
            let seconds = began.elapsed().as_secs_f64();
            [model.robust_error(&test.x, &test.y, eps)?, seconds]
        }),*]};
    }
    let mut figures = judge!(AnyModel.choose.model, RobustPiecewise.fit);
    figures.extend(match y.iter().all(|label| label.abs() == 1.0) {
        true => judge!(RobustLinear.fit, RobustAdditive.fit, RobustTrees.fit),
        false => judge!(
            RobustMulticlass.fit,
            RobustAdditive.fit_pairwise,
            RobustTrees.fit_pairwise,
            RobustLinear.fit_pairwise
        ),
    });
    Ok(json!({ "figures": figures, "seconds": 0.0 }))
}

fn hyperplane(model: &RobustLinear<f64, f64>) -> Value {
    json!({ "weights": model.weights().to_vec(), "intercept": model.intercept() })
}

fn steps(model: &RobustAdditive<f64, f64>) -> Value {
    let parts = |function: &StepFunction<f64>| {
        json!([function.column(), function.thresholds(), function.values()])
    };
    json!({ "steps": model.steps().iter().map(parts).collect::<Value>(), "intercept": model.intercept() })
}

fn head(model: &RobustMulticlass<f64, f64>) -> Value {
    let weights: Value = model.weights().outer_iter().map(|own| own.to_vec()).collect();
    json!({ "weights": weights, "intercepts": model.intercepts().to_vec() })
}

struct Test {
    x: Array2<f64>,
    y: Vec<f64>,
    eps: f64,
}

impl Test {
    fn read(job: &Job) -> Result<Self, Box<dyn Error>> {
        let (x, y) = (read_npy(job.folder.join("x_test.npy"))?, vector(&job.folder, "y_test.npy")?);
        Ok(Self { x, y, eps: job.eps })
    }

    /// The clean, attacked and certified errors of a model that has so many pieces or rules.
    fn of(&self, model: &impl Classifier<f64, f64>, size: usize) -> Value {
        let &Self { ref x, ref y, eps } = self;
        let attacked = model.attack(x, y, eps).and_then(|attacked| model.clean_error(&attacked, y));
        json!({
            "size": size,
            "errors": [model.clean_error(x, y).ok(), attacked.ok(), model.robust_error(x, y, eps).ok()],
        })
    }
}

fn pairs<M>(models: &[M], describe: fn(&M) -> Value) -> Value {
    json!({ "pairs": models.iter().map(describe).collect::<Value>() })
}

/// Tries both losses, three ridges, and training at the whole radius or at half of it. Every fourth
/// row is held out to judge them, and the winner is trained again on all rows.
fn tuned(
    job: &Job,
    x: &impl Features<f64>,
    y: &Array1<f64>,
) -> robust_linear::Result<RobustLinear<f64, f64>> {
    let is_held_out = |row: usize| row.is_multiple_of(4);
    let weights = Array1::from_shape_fn(y.len(), |row| f64::from(!is_held_out(row)));
    let mut best = (usize::MAX, ConvexTraining::hinge(), job.eps);
    for loss in [ConvexTraining::hinge(), ConvexTraining::logistic()] {
        for ridge in [1e-2, 1e-4, 1e-6] {
            for eps in [job.eps, 0.5 * job.eps] {
                let training = loss.clone().norm(job.norm).ridge(ridge);
                let model = training.clone().sample_weights(&weights).fit(x, y, eps)?;
                let (labels, radii) = (model.predict(x)?, model.certified_radius(x)?);
                let fails = |&row: &usize| labels[row] != y[row] || radii[row] <= job.eps;
                let errors = (0..y.len()).filter(|&row| is_held_out(row)).filter(fails).count();
                if errors < best.0 {
                    best = (errors, training, eps);
                }
            }
        }
    }
    let (_, training, eps) = best;
    training.fit(x, y, eps)
}

fn vector<T: ndarray_npy::ReadableElement>(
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
        (vector::<i32>(folder, "indptr.npy")?, vector::<i32>(folder, "indices.npy")?);
    let columns = usize::try_from(vector::<i64>(folder, "shape.npy")?[1])?;
    fit(&job, &Csr::new(columns, &offsets, &indices, &vector(folder, "data.npy")?))
}
