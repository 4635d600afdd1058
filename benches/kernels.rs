//! Criterion benchmarks of the fused pass, whole fits, prediction and certification.

mod support;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use ndarray::Array2;
use robust_linear::{Float, Lp, Mahalanobis, RobustLinear, SmoothedRisk, Threat};
use support::{diagonal, gaussians, plain_read};

fn pass<F: Float>(criterion: &mut Criterion) {
    for (rows, columns) in [(20_000, 16), (5_000, 100), (1_000_000, 100)] {
        let ((x, y), w) = (gaussians::<F>(rows, columns, |_| 1.0), diagonal(columns));
        let risk = SmoothedRisk::new(&x, &y, F::one(), 0.2).unwrap();
        let mut group = criterion
            .benchmark_group(format!("pass/{}/{rows}x{columns}", std::any::type_name::<F>()));
        group.throughput(Throughput::Bytes((x.len() * size_of::<F>()) as u64));
        group.bench_function("value and gradient", |bencher| {
            bencher.iter(|| risk.value_and_gradient(black_box(&w)))
        });
        group.bench_function("plain read", |bencher| bencher.iter(|| plain_read(black_box(&x))));
    }
}

fn model<F: Float>(criterion: &mut Criterion) {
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
    let mut group = criterion.benchmark_group(std::any::type_name::<F>());
    for (name, threat, eps) in threats {
        let (builder, eps) = (RobustLinear::builder().threat(threat), F::from(eps).unwrap());
        let model = builder.fit(&x, &y, eps).unwrap();
        group.bench_function(format!("fit/{name}"), |bencher| {
            bencher.iter(|| builder.fit(black_box(&x), &y, eps))
        });
        group.bench_function(format!("certify/{name}"), |bencher| {
            bencher.iter(|| model.certified_radius(black_box(&x)))
        });
    }
    let model = RobustLinear::fit(&x, &y, F::zero()).unwrap();
    group.bench_function("predict", |bencher| bencher.iter(|| model.predict(black_box(&x))));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = pass::<f32>, pass::<f64>, model::<f32>, model::<f64>
}
criterion_main!(benches);
