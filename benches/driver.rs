//! Fits arrays that `compare.py` saved, and prints the model, the time and the peak memory as JSON.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Parser, ValueEnum};
use ndarray::{Array1, Array2};
use ndarray_npy::read_npy;
use robust_linear::baselines::ConvexTraining;
use robust_linear::{Csr, Features, Lp, RobustLinear};

#[path = "support/memory.rs"]
mod memory;

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Default,
    Paper,
    Hinge,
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
    let began = Instant::now();
    let model = match job.method {
        Method::Default => RobustLinear::builder().norm(job.norm).fit(x, &y, job.eps),
        Method::Paper => RobustLinear::builder().paper().norm(job.norm).fit(x, &y, job.eps),
        Method::Hinge => ConvexTraining::hinge().norm(job.norm).fit(x, &y, job.eps),
    }?;
    let (seconds, peak) = (began.elapsed().as_secs_f64(), memory::peak());
    println!(
        "{}",
        serde_json::json!({ "weights": model.weights().to_vec(), "intercept": model.intercept(), "seconds": seconds, "peak": peak })
    );
    Ok(())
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
