//! How the time and memory of linear models scale. Name some parts to run only those:
//! `cargo bench --bench scaling -- pass memory growth path progress floor threats`.

mod support;

use std::any::type_name;
use std::hint::black_box;

use ndarray::Array2;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use robust_linear::baselines::{ConvexTraining, robust_error_floor};
use robust_linear::{Csr, Features, Float, Lp, Mahalanobis, RobustLinear, SmoothedRisk, Threat};
use support::{
    gaussians, mean_direction, min_times, plain_read, print_growth, print_memory,
    print_progress_gap, run_chosen,
};

fn memory() {
    // The smaller table comes first, because the process's peak memory never falls. The last two
    // arguments are the standard deviation of column `k` as a function of `k`, and ε.
    print_memory(RobustLinear::builder(), (1_000_000, 100), f64::recip, 0.5_f64);
    print_memory(RobustLinear::builder(), (100_000, 2_000), |_| 1.0, 0.5_f64);
}

/// Times one evaluation of the smoothed 0-1 loss and its gradient, relative to just reading the
/// data.
fn pass() {
    for (rows, columns) in [(1_000_000, 100), (100_000, 1_000)] {
        let ((x_f64, y), w) = (gaussians::<f64>(rows, columns, |_| 1.0), mean_direction(columns));
        let x_f32 = x_f64.mapv(|value| value as f32);
        let risks =
            [SmoothedRisk::new(&x_f64, &y, 0.5, 0.2), SmoothedRisk::new(&x_f32, &y, 0.5, 0.2)]
                .map(Result::unwrap);
        let pass = |index: usize| _ = black_box(risks[index].value_and_gradient(&w));
        let times = min_times(
            15,
            [&|| pass(0), &|| pass(1), &|| _ = black_box(plain_read(&x_f64)), &|| {
                _ = black_box(plain_read(&x_f32))
            }],
        );
        println!(
            "pass {rows}x{columns}: f64 {:.1} ms, {:.2} plain reads; f32 {:.1} ms, {:.2} plain reads; f32 is {:.2} times as fast",
            1e3 * times[0],
            times[0] / times[2],
            1e3 * times[1],
            times[1] / times[3],
            times[0] / times[1],
        );
    }
    let ((x, y), w) = (gaussians::<f64>(10_000, 100, |_| 1.0), mean_direction(100));
    let risk = SmoothedRisk::new(&x, &y, 0.5, 0.2).unwrap();
    let pools =
        [1, 2].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let run_passes = |pool: usize| {
        pools[pool].install(|| (0..50).for_each(|_| _ = black_box(risk.value_and_gradient(&w))))
    };
    let [one, two] = min_times(20, [&|| run_passes(0), &|| run_passes(1)]);
    println!("pass 10000x100, in cache: two threads are {:.2} times as fast as one", one / two);
}

fn growth() {
    print_growth("linear", RobustLinear::builder(), |_| 1.0, |_| 0.5_f64);
}

/// Compares fitting a path of ten radii in one call with ten separate fits.
fn path() {
    for (rows, columns) in [(2_000, 20), (20_000, 100), (500_000, 20)] {
        let (x, y) = gaussians::<f64>(rows, columns, |k| k.sqrt().recip());
        let radii: Vec<f64> = (1..=10).map(|step| 0.095 * f64::from(step)).collect();
        let builder = RobustLinear::builder();
        let together = || _ = black_box(builder.path(&x, &y, &radii));
        let one_by_one = || radii.iter().for_each(|&eps| _ = black_box(builder.fit(&x, &y, eps)));
        let [together, one_by_one] = min_times(5, [&together, &one_by_one]);
        println!("path {rows}x{columns}: {:.2} of ten fits' time", together / one_by_one);
    }
}

fn watch_fit(name: &str, x: &impl Features<f64>, y: &[i8], threat: Threat, eps: f64) {
    let builder = RobustLinear::builder().threat(threat);
    print_progress_gap(name, |callback| _ = builder.progress(callback).fit(x, y, eps).unwrap());
}

/// Measures the longest gap between progress callbacks in large fits.
fn progress() {
    for (rows, columns, norm, eps) in [
        (10_000_000, 20, Lp::TWO, 0.5),
        (100_000, 2_000, Lp::TWO, 0.5),
        (3_000, 4_000, Lp::INFINITY, 0.005),
    ] {
        let (x, y) = gaussians::<f64>(rows, columns, |_| 1.0);
        watch_fit(&format!("{rows}x{columns} {norm}"), &x, &y.to_vec(), norm.into(), eps);
    }
    let (x, y) = gaussians::<f64>(100_000, 200, |_| 1.0);
    let hinge = ConvexTraining::hinge();
    print_progress_gap("100000x200 hinge", |callback| {
        _ = hinge.progress(callback).fit(&x, &y, 0.5).unwrap()
    });

    // Each sparse row has one entry in each of 20 equal bands of columns, at a log-uniform position
    // in the band. Its label says whether most of its first five column indices are even.
    let (rows, columns, entries) = (50_000, 100_000, 20);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let band_width = columns / entries;
    let mut random_column = |entry: usize| {
        entry % entries * band_width + (band_width as f64).powf(rng.random()) as usize - 1
    };
    let indices: Vec<usize> = (0..rows * entries).map(&mut random_column).collect();
    let label =
        |row: &[usize]| i8::from(row[..5].iter().filter(|&&column| column % 2 == 0).count() > 2);
    let y: Vec<i8> = indices.chunks(entries).map(label).collect();
    let offsets: Vec<usize> = (0..=rows).map(|row| row * entries).collect();
    let ones = vec![1.0; indices.len()];
    let x = Csr::new(columns, &offsets, &indices, &ones);
    watch_fit("sparse 50000x100000 ℓ1", &x, &y, Lp::ONE.into(), 0.5);
}

/// Times `robust_error_floor`, a lower bound on the robust error of any classifier.
fn floor() {
    let times = [2_500, 5_000, 10_000].map(|rows| {
        let (x, y) = gaussians::<f64>(rows, 2, |_| 1.0);
        min_times(3, [&|| _ = black_box(robust_error_floor(&x, &y, Lp::TWO, 0.3))])[0]
    });
    println!("floor of 2500, 5000 and 10000 planar rows: {times:.3?} s");
}

/// Times fitting, prediction and certification under several threat models.
fn threats<F: Float>() {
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
        let times = min_times(
            10,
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
    // Memory comes first, because the process's peak memory never falls.
    run_chosen(&[
        ("memory", memory),
        ("pass", pass),
        ("growth", growth),
        ("path", path),
        ("progress", progress),
        ("floor", floor),
        ("threats", threats::<f32>),
        ("threats", threats::<f64>),
    ]);
}
