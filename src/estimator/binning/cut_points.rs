//! The steps that one column may use.
//!
//! A step wants one class below it and the other above, after the attacker has moved each towards
//! it. Only a gap with the first class on its left and the second on its right can be best: it is a
//! corner of the column's ROC curve. A threshold goes in the middle of its gap, for the widest
//! radius.

use super::masses::Mass;

/// A threshold, with the weight under it of each class as attacked.
#[derive(Clone, Copy, Default)]
struct Corner {
    threshold: f64,
    /// Of the class that belongs under it.
    lower: f64,
    /// Of the other class.
    upper: f64,
}

/// One class's values in rising order, and how far the attacker moves them towards a step.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub masses: &'a [Mass],
    pub shift: f64,
}

/// Up to `count` rising thresholds that part `lower` from `upper`. A step must help rows of more
/// than `least_weight` on either side.
pub(super) fn thresholds(
    lower: Side<'_>,
    upper: Side<'_>,
    count: usize,
    least_weight: f64,
) -> Vec<f64> {
    let total = |side: Side<'_>| side.masses.iter().map(|mass| mass.weight).sum::<f64>();
    let end = Corner { threshold: f64::INFINITY, lower: total(lower), upper: total(upper) };
    let mut corners = corners(lower, upper);
    corners.retain(|corner| corner.lower.min(end.upper - corner.upper) > least_weight);
    if corners.len() <= count {
        return corners.iter().map(|corner| corner.threshold).collect();
    }
    let curve = [&[Corner::default()], &corners[..], &[end]].concat();
    simplify(&curve, count).into_iter().map(|place| curve[place].threshold).collect()
}

fn corners(lower: Side<'_>, upper: Side<'_>) -> Vec<Corner> {
    let mut corners = Vec::new();
    let mut passed = Corner::default();
    let mut lower_masses = lower.masses.iter().peekable();
    for mass in upper.masses {
        let gap_end = mass.value + upper.shift;
        let mut gap_start = None;
        while let Some(below) = lower_masses.next_if(|below| below.value + lower.shift < gap_end) {
            passed.lower += below.weight;
            gap_start = Some(below.value + lower.shift);
        }
        corners
            .extend(gap_start.map(|start| Corner { threshold: start.midpoint(gap_end), ..passed }));
        passed.upper += mass.weight;
    }
    corners
}

/// A stretch of the curve, and its corner that is farthest from the chord.
struct Stretch {
    start: usize,
    end: usize,
    farthest: usize,
    area: f64,
}

/// The places of the `count` inner corners that best keep the curve's shape, by Douglas and
/// Peucker's rule. The first is the best single step, and the rest crowd where the classes' ratio
/// changes.
fn simplify(curve: &[Corner], count: usize) -> Vec<usize> {
    let stretch = |start: usize, end: usize| {
        let (from, to) = (curve[start], curve[end]);
        let area = |corner: Corner| {
            let across = (corner.lower - from.lower) * (to.upper - from.upper);
            (across - (corner.upper - from.upper) * (to.lower - from.lower)).abs()
        };
        (start + 1..end)
            .map(|farthest| Stretch { start, end, farthest, area: area(curve[farthest]) })
            .max_by(|a, b| a.area.total_cmp(&b.area))
    };
    let mut open: Vec<Stretch> = stretch(0, curve.len() - 1).into_iter().collect();
    let mut kept = Vec::new();
    while kept.len() < count
        && let Some(largest) =
            (0..open.len()).max_by(|&a, &b| open[a].area.total_cmp(&open[b].area))
    {
        let Stretch { start, end, farthest, .. } = open.swap_remove(largest);
        kept.push(farthest);
        open.extend(stretch(start, farthest).into_iter().chain(stretch(farthest, end)));
    }
    kept.sort_unstable();
    kept
}
