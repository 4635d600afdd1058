//! Fits at many radii, most of which start from their neighbours.

use super::solution::Solution;
use super::trainer::Trainer;
use crate::error::Result;
use crate::numeric::parallel;

/// One solution for each of `radii`, in their order. It searches at both ends, and fills in the
/// radii between them by bisection.
pub(super) fn fit_path(trainer: &Trainer<'_>, radii: &[f64]) -> Result<Vec<Solution>> {
    let mut sorted = radii.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    let solutions = match *sorted {
        [] => Vec::new(),
        [only] => vec![trainer.fit(only)?],
        [least, .., greatest] => {
            let (first, last) =
                parallel::join(trainer.work(), || trainer.fit(least), || trainer.fit(greatest));
            let (first, last) = (first?, last?);
            let between = bisect(trainer, &sorted, &first, &last);
            [first].into_iter().chain(between).chain([last]).collect()
        }
    };
    let solution_at = |&eps: &f64| solutions[sorted.partition_point(|&other| other < eps)].clone();
    Ok(radii.iter().map(solution_at).collect())
}

/// The solutions at all of `radii` but the `first` and the `last`, which are known.
fn bisect(
    trainer: &Trainer<'_>,
    radii: &[f64],
    first: &Solution,
    last: &Solution,
) -> Vec<Solution> {
    let [least, _, .., greatest] = *radii else { return Vec::new() };
    let middle = radii.len() / 2;
    let share = (radii[middle] - least) / (greatest - least);
    let solution = trainer.fit_between(radii[middle], first, last, share);
    let (below, above) = parallel::join(
        trainer.work(),
        || bisect(trainer, &radii[..=middle], first, &solution),
        || bisect(trainer, &radii[middle..], &solution, last),
    );
    below.into_iter().chain([solution]).chain(above).collect()
}
