//! The fused pass, whole fits, prediction and certification under each kind of threat. Name some
//! parts to run only those: `cargo bench --bench kernels -- pass model`.

mod support;

use std::any::type_name;
use std::hint::black_box;

use ndarray::Array2;
use robust_linear::{Float, Lp, Mahalanobis, RobustLinear, SmoothedRisk, Threat};
use support::{diagonal, gaussians, plain_read, race, run_chosen};

const ROUNDS: usize = 10;

fn pass<F: Float>() {
    for (rows, columns) in [(20_000, 16), (5_000, 100), (1_000_000, 100)] {
        let ((x, y), w) = (gaussians::<F>(rows, columns, |_| 1.0), diagonal(columns));
        let risk = SmoothedRisk::new(&x, &y, F::one(), 0.2).unwrap();
        let [pass, read] = race(
            ROUNDS,
            [&|| _ = black_box(risk.value_and_gradient(&w)), &|| _ = black_box(plain_read(&x))],
        );
        println!(
            "pass over {rows}x{columns} {}: {:.2} ms, {:.2} plain reads",
            type_name::<F>(),
            1e3 * pass,
            pass / read
        );
    }
}

fn model<F: Float>() {
    let (x, y) = gaussians::<F>(50_000, 50, |k| k.sqrt().recip());
    let covariance = Array2::from_shape_fn((50, 50), |(i, j)| 0.5_f64.powi(i.abs_diff(j) as i32));
    let threats = [
        ("l1", Threat::new(Lp::ONE), 3.0),
        ("l1.5", Threat::new(Lp::new(1.5).unwrap()), 1.2),
        ("l2", Threat::new(Lp::TWO), 0.7),
        ("l3", Threat::new(Lp::new(3.0).unwrap()), 0.35),
        ("linf", Threat::new(Lp::INFINITY), 0.1),
        ("linf in range", Threat::new(Lp::INFINITY).range(.., -8.0, 8.0), 0.1),
        ("mahalanobis", Threat::new(Mahalanobis::from_covariance(&covariance).unwrap()), 0.4),
    ];

    for (name, threat, eps) in threats {
        let (builder, eps) = (RobustLinear::builder().threat(threat), F::from(eps).unwrap());
        let model = builder.fit(&x, &y, eps).unwrap();
        let times = race(
            ROUNDS,
            [
                &|| _ = black_box(builder.fit(&x, &y, eps)),
                &|| _ = black_box(model.predict(&x)),
                &|| _ = black_box(model.certified_radius(&x)),
            ],
        );
        let [fit, predict, certify] = times.map(|time| 1e3 * time);
        println!(
            "{name}, {}: {fit:.1} ms to fit, {predict:.2} to predict, {certify:.2} to certify",
            type_name::<F>()
        );
    }
}

fn main() {
    run_chosen(&[
        ("pass", pass::<f32>),
        ("pass", pass::<f64>),
        ("model", model::<f32>),
        ("model", model::<f64>),
    ]);
}
