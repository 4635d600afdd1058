//! x
pub mod baselines;
mod data;
mod error;
mod estimator;
mod exact;
mod float;
mod linalg;
mod model;
mod norm;
mod parallel;
mod risk;
mod simd;
mod smoothing;
mod solver;
pub mod synthetic;
mod threat;
mod vector;

pub use ndarray;

pub use data::{Csr, Features, Label};
pub use error::{Error, Result};
pub use estimator::{Bandwidth, Builder, CrossValidation, Progress, Stage};
pub use float::Float;
pub use model::{ErrorCounts, Evaluation, FitReport, RobustCurve, RobustLinear};
pub use norm::{DualSphere, Lp, Mahalanobis, Norm};
pub use risk::SmoothedRisk;
pub use smoothing::{Gaussian, Sigmoid, Smoothing};
pub use solver::StopReason;
pub use threat::{Columns, Threat};

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    static K: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::var("KN")
            .unwrap_or_default()
            .split_whitespace()
            .map(|p| {
                let (a, b) = p.split_once('=').unwrap();
                (a.to_string(), b.parse().unwrap())
            })
            .collect()
    });
    K.iter().rev().find(|k| k.0 == name).map_or(default, |k| k.1)
}
