//! Times that are fit to be compared, and the choice of a benchmark's parts.

use std::time::Instant;

/// The least time of each job. They take turns, so that a noisy spell hits them all.
pub fn race<const N: usize>(rounds: usize, jobs: [&dyn Fn(); N]) -> [f64; N] {
    let time = |job: &dyn Fn()| {
        let began = Instant::now();
        job();
        began.elapsed().as_secs_f64()
    };
    (0..rounds).fold([f64::INFINITY; N], |least, _| {
        std::array::from_fn(|job| least[job].min(time(jobs[job])))
    })
}

/// Runs the parts that the command line names, or else all, in the order given here.
pub fn run_chosen(parts: &[(&str, fn())]) {
    // Cargo passes `--bench` when it benchmarks, and not when it only tests that this runs.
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
