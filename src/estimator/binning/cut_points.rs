//! Chooses the candidate thresholds for the step functions (*steps*) of one column.
//!
//! A step should have one class (the *lower* class) below its threshold and the other (the *upper*
//! class) above it, after the attacker has shifted each class towards the wrong side. A threshold
//! can be optimal only in a gap that has a lower-class value on its left and an upper-class value
//! on its right. Each such gap is a corner of the column's ROC curve. The threshold goes in the
//! middle of the gap, which maximises the certified radius. If there are too many corners, the
//! Douglas–Peucker algorithm picks those that best preserve the curve.

use super::value_sample::WeightedValue;

/// A corner of the ROC curve: a threshold, with each class's total weight below it after the
/// attack.
#[derive(Clone, Copy, Default)]
struct RocCorner {
    threshold: f64,
    /// The weight of the lower class below the threshold, which is on the correct side.
    lower_weight: f64,
    /// The weight of the upper class below the threshold, which is on the wrong side.
    upper_weight: f64,
}

/// The weight of even spacing in [`Spacing::Mixed`]. Tree ensembles need it, because a threshold
/// that is useless alone may matter in an interaction.
const EVEN_SPACING_WEIGHT: f64 = 0.1;

/// How thresholds are picked if a column has too many corners.
#[derive(Clone, Copy)]
pub(super) enum Spacing {
    /// Where the ROC curve bends.
    RocCurve,
    /// Where the curve bends, and also at evenly spaced quantiles where it is straight.
    Mixed,
}

/// Returns up to `count` thresholds, in increasing order, that separate the attacked values `lower`
/// from `upper`, which must both be sorted. Each threshold has more than `min_weight` of each class
/// on its correct side.
pub(super) fn thresholds(
    lower: &[WeightedValue],
    upper: &[WeightedValue],
    count: usize,
    spacing: Spacing,
    min_weight: f64,
) -> Vec<f64> {
    let total = |values: &[WeightedValue]| values.iter().map(|value| value.weight).sum::<f64>();
    let end = RocCorner {
        threshold: f64::INFINITY,
        lower_weight: total(lower),
        upper_weight: total(upper),
    };
    let mut corners = corners(lower, upper);
    corners.retain(|corner| {
        corner.lower_weight.min(end.upper_weight - corner.upper_weight) > min_weight
    });
    if corners.len() <= count {
        return corners.iter().map(|corner| corner.threshold).collect();
    }
    let curve = [&[RocCorner::default()], &corners[..], &[end]].concat();
    simplify(&curve, count, spacing).into_iter().map(|index| curve[index].threshold).collect()
}

/// Returns every corner of the ROC curve, by merging the two classes' sorted values.
fn corners(lower: &[WeightedValue], upper: &[WeightedValue]) -> Vec<RocCorner> {
    let mut corners = Vec::new();
    let mut cumulative = RocCorner::default();
    let mut lower_values = lower.iter().peekable();
    for upper_value in upper {
        let gap_end = upper_value.value;
        let mut gap_start = None;
        while let Some(lower_value) =
            lower_values.next_if(|lower_value| lower_value.value < gap_end)
        {
            cumulative.lower_weight += lower_value.weight;
            gap_start = Some(lower_value.value);
        }
        corners.extend(
            gap_start.map(|start| RocCorner { threshold: start.midpoint(gap_end), ..cumulative }),
        );
        cumulative.upper_weight += upper_value.weight;
    }
    corners
}

/// A segment of the curve between two indices, with the corner that is farthest from its chord.
struct CurveSegment {
    start: usize,
    end: usize,
    farthest: usize,
    /// Twice the area of the triangle formed by `start`, `end` and `farthest`, plus any term for
    /// even spacing.
    priority: f64,
}

/// Returns the sorted indices of the `count` interior corners that best preserve the curve's shape,
/// by the Douglas–Peucker algorithm with triangle area as the priority. The first corner to be
/// picked is the threshold that best separates the classes by itself. The rest concentrate where
/// the curve bends, that is, where the ratio of the two classes' densities changes.
fn simplify(curve: &[RocCorner], count: usize, spacing: Spacing) -> Vec<usize> {
    let even_spacing_weight = match spacing {
        Spacing::RocCurve => 0.0,
        Spacing::Mixed => EVEN_SPACING_WEIGHT,
    };
    let weight_below = |corner: RocCorner| corner.lower_weight + corner.upper_weight;
    let segment = |start: usize, end: usize| {
        let (from, to) = (curve[start], curve[end]);
        // The magnitude of the cross product of `corner − from` and `to − from`.
        let area = |corner: RocCorner| {
            let first_term =
                (corner.lower_weight - from.lower_weight) * (to.upper_weight - from.upper_weight);
            (first_term
                - (corner.upper_weight - from.upper_weight) * (to.lower_weight - from.lower_weight))
                .abs()
        };
        // The product of the weights on the corner's two sides is largest in the middle of a long
        // segment.
        let priority = |corner: RocCorner| {
            let [before, after] = [
                weight_below(corner) - weight_below(from),
                weight_below(to) - weight_below(corner),
            ];
            area(corner) + even_spacing_weight * before * after
        };
        (start + 1..end)
            .map(|farthest| CurveSegment {
                start,
                end,
                farthest,
                priority: priority(curve[farthest]),
            })
            .max_by(|a, b| a.priority.total_cmp(&b.priority))
    };
    let mut segments: Vec<CurveSegment> = segment(0, curve.len() - 1).into_iter().collect();
    let mut kept = Vec::new();
    while kept.len() < count
        && let Some(largest) = (0..segments.len())
            .max_by(|&a, &b| segments[a].priority.total_cmp(&segments[b].priority))
    {
        let CurveSegment { start, end, farthest, .. } = segments.swap_remove(largest);
        kept.push(farthest);
        segments.extend(segment(start, farthest).into_iter().chain(segment(farthest, end)));
    }
    kept.sort_unstable();
    kept
}
