//! Times jobs so that they can be compared, and selects which parts of a benchmark run.

use std::time::Instant;

/// The minimum time of each job over `rounds` runs, in seconds. The jobs are interleaved, so that a
/// period of machine noise affects them all.
pub fn min_times<const N: usize>(rounds: usize, jobs: [&dyn Fn(); N]) -> [f64; N] {
    let time = |job: &dyn Fn()| {
        let began = Instant::now();
        job();
        began.elapsed().as_secs_f64()
    };
    (0..rounds).fold([f64::INFINITY; N], |minima, _| {
        std::array::from_fn(|job| minima[job].min(time(jobs[job])))
    })
}

/// Runs the parts of a benchmark that the command line names, or all parts if it names none. They
/// run in the order of `parts`.
pub fn run_chosen(parts: &[(&str, fn())]) {
    // `cargo bench` passes `--bench`. Without that flag, as under `cargo test`, nothing runs.
    let (flags, chosen): (Vec<String>, Vec<String>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    for (name, part) in parts {
        if flags.iter().any(|flag| flag == "--bench")
            && (chosen.is_empty() || chosen.iter().any(|choice| choice == name))
        {
            part();
        }
    }
}
