//! Ratios that show how the crate scales. Name some parts to run only those:
//! `cargo bench --bench scaling -- pass memory growth path`.

#[path = "support/memory.rs"]
mod memory;
mod support;

use std::hint::black_box;
use std::time::Instant;

use robust_linear::{Float, Lp, RobustLinear, SmoothedRisk};
use support::{diagonal, gaussians, plain_read};

/// The least time of each job. They take turns, so that a noisy spell hits them all.
fn race<const N: usize>(rounds: usize, jobs: [&dyn Fn(); N]) -> [f64; N] {
    let time = |job: &dyn Fn()| {
        let began = Instant::now();
        job();
        began.elapsed().as_secs_f64()
    };
    (0..rounds).fold([f64::INFINITY; N], |least, _| {
        std::array::from_fn(|job| least[job].min(time(jobs[job])))
    })
}

fn memory() {
    let (x, y) = gaussians::<f64>(1_000_000, 100, f64::recip);
    black_box(RobustLinear::fit(&x, &y, 0.9).unwrap());
    if let Some(peak) = memory::peak() {
        println!(
            "memory: an ℓ2 fit of 1000000x100 f64 peaks at {:.2} times the data",
            peak / (8 * x.len()) as f64
        );
    }
}

fn pass() {
    for (rows, columns) in [(1_000_000, 100), (100_000, 1_000)] {
        let ((wide, y), w) = (gaussians::<f64>(rows, columns, |_| 1.0), diagonal(columns));
        let narrow = wide.mapv(|value| value as f32);
        let risks =
            [SmoothedRisk::new(&wide, &y, 0.5, 0.2), SmoothedRisk::new(&narrow, &y, 0.5, 0.2)]
                .map(Result::unwrap);
        let pass = |float: usize| _ = black_box(risks[float].value_and_gradient(&w));
        let times = race(
            15,
            [&|| pass(0), &|| pass(1), &|| _ = black_box(plain_read(&wide)), &|| {
                _ = black_box(plain_read(&narrow))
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
    let ((x, y), w) = (gaussians::<f64>(10_000, 100, |_| 1.0), diagonal(100));
    let risk = SmoothedRisk::new(&x, &y, 0.5, 0.2).unwrap();
    let pools =
        [1, 2].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let passes = |pool: usize| {
        pools[pool].install(|| (0..50).for_each(|_| _ = black_box(risk.value_and_gradient(&w))))
    };
    let [one, two] = race(20, [&|| passes(0), &|| passes(1)]);
    println!("pass 10000x100, in cache: two threads are {:.2} times as fast as one", one / two);
}

fn growth() {
    let fit_time = |(rows, columns)| {
        let (x, y) = gaussians::<f64>(rows, columns, |_| 1.0);
        race(5, [&|| _ = black_box(RobustLinear::fit(&x, &y, 0.5))])[0]
    };
    for shapes in [
        [(100_000, 20), (1_000_000, 20), (10_000_000, 20)],
        [(100_000, 20), (100_000, 200), (100_000, 2_000)],
    ] {
        let times = shapes.map(fit_time);
        println!(
            "growth {shapes:?}: {times:.3?} s, by {:.1} and {:.1}",
            times[1] / times[0],
            times[2] / times[1]
        );
    }
}

fn path_against_cold_fits<F: Float>(rows: usize, columns: usize, norm: Lp, largest: f64) {
    let (x, y) = gaussians::<F>(rows, columns, |k| k.sqrt().recip());
    let (builder, radii) = (
        RobustLinear::builder().norm(norm),
        (1..=10).map(|step| F::from(largest * f64::from(step) / 10.0).unwrap()),
    );
    let radii: Vec<F> = radii.collect();
    let warm = || builder.path(&x, &y, &radii).unwrap();
    let cold = || radii.iter().map(|&eps| builder.fit(&x, &y, eps).unwrap()).collect::<Vec<_>>();
    let error = |models: Vec<RobustLinear<F, i8>>| {
        10.0 * models.iter().map(|model| model.report().unwrap().robust_error).sum::<f64>()
    };
    let [warm_time, cold_time] = race(5, [&|| _ = black_box(warm()), &|| _ = black_box(cold())]);
    let (share, excess) = (warm_time / cold_time, error(warm()) - error(cold()));
    println!(
        "path {rows}x{columns} {norm}: {share:.2} of ten cold fits' time, {excess:+.3} points of robust training error"
    );
}

fn path() {
    for (rows, columns) in [(2_000, 20), (20_000, 100), (500_000, 20)] {
        path_against_cold_fits::<f64>(rows, columns, Lp::TWO, 0.95);
        path_against_cold_fits::<f64>(rows, columns, Lp::INFINITY, 0.95 / (columns as f64).sqrt());
    }
}

fn main() {
    // Cargo passes `--bench` when it benchmarks, and not when it only tests that this runs.
    let (flags, chosen): (Vec<String>, Vec<String>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    // Memory comes first, because the peak never falls.
    for (name, part) in
        [("memory", memory as fn()), ("pass", pass), ("growth", growth), ("path", path)]
    {
        if flags.iter().any(|flag| flag == "--bench")
            && (chosen.is_empty() || chosen.iter().any(|choice| choice == name))
        {
            part();
        }
    }
}
