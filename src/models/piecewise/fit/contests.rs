//! The smoothed count on a batch of rows, and the direction in which it falls.
//!
//! Let a row's own prototype `p` lead a rival `q` by `g`, and let the worst attack take `a` of
//! that. The row's margin is `(g − a) / ‖p − q‖`. If `y` is the point of their boundary that is
//! nearest to the attacked row, the margin's gradient is `(y − p) / ‖p − q‖` by `p`, and `(q − y) /
//! ‖p − q‖` by `q`. So the row pulls its own prototype towards `y`, and pushes the rival away.

use std::ops::Range;

use ndarray::Array2;

use super::points::Points;
use super::prototypes::{ONES, Prototypes, intercept};
use super::space::Space;
use crate::numeric::simd;
use crate::numeric::simd::single::{dot, greatest, row, row_mut, rows};

/// Rows whose slope is below this share of the greatest are left out of the gradient.
const NEGLIGIBLE_SLOPE: f32 = 4e-3;
/// Prototypes are taken to be at least this far apart. Two that coincide would pull without bound.
const LEAST_LENGTH: f32 = 1e-4;

/// The prototypes, with what all rows of a step need to know of them.
pub(super) struct Field<'a> {
    pub space: &'a Space,
    pub prototypes: &'a mut Prototypes,
    pub intercepts: Vec<f32>,
    /// The reciprocal of the distance between each two. It only picks rivals, so it may be stale.
    nearness: Array2<f32>,
}

impl<'a> Field<'a> {
    pub fn new(space: &'a Space, prototypes: &'a mut Prototypes) -> Self {
        let intercepts = rows(&prototypes.centres).map(intercept).collect();
        let nearness = Array2::zeros((prototypes.len(), prototypes.len()));
        let mut field = Self { space, prototypes, intercepts, nearness };
        field.measure_distances();
        field
    }

    pub fn measure_distances(&mut self) {
        let Self { prototypes, intercepts, nearness, .. } = self;
        let centres = &prototypes.centres;
        ndarray::linalg::general_mat_mul(1.0, centres, &centres.t(), 0.0, nearness);
        simd::vectorised(
            #[inline(always)]
            || {
                for (piece, own) in intercepts.iter().enumerate() {
                    for (entry, other) in row_mut(nearness, piece).iter_mut().zip(&*intercepts) {
                        let square = -2.0 * (own + other + *entry);
                        *entry = square.max(LEAST_LENGTH.powi(2)).sqrt().recip();
                    }
                }
            },
        );
    }

    /// The contest of a row of `class`, from its `products` with the prototypes.
    fn contest(&self, place: usize, class: usize, products: &[f32]) -> Contest {
        let best = |pieces: Range<usize>, origin: f32, factors: &[f32]| {
            let (products, intercepts) =
                (&products[pieces.clone()], &self.intercepts[pieces.start..]);
            let (value, place) = greatest(products, intercepts, origin, &factors[pieces.start..]);
            (value, pieces.start + place)
        };
        let pieces = self.prototypes.of(class);
        let (score, own) = best(pieces.clone(), 0.0, &ONES);
        let nearness = row(&self.nearness, own);
        let [before, after] = [0..pieces.start, pieces.end..products.len()];
        let is_last = after.is_empty();
        let (before, after) = (best(before, score, nearness), best(after, score, nearness));
        let (_, rival) = if is_last || before.0 > after.0 { before } else { after };
        let gap = score - products[rival] - self.intercepts[rival];
        Contest { pair: [own as u16, rival as u16], row: place as u32, gap }
    }
}

#[derive(Clone, Copy)]
struct Contest {
    /// The row's own prototype, and the rival.
    pair: [u16; 2],
    row: u32,
    gap: f32,
}

/// The boundary between a row's own prototype and a rival.
struct Boundary {
    /// The difference of the two, and the reciprocal of its length.
    normal: Vec<f32>,
    nearness: f32,
    /// The worst attack is minus `change` times `stretch`, and takes `loss` from the gap.
    change: Vec<f32>,
    stretch: f32,
    loss: f32,
}

impl Boundary {
    fn new(n_columns: usize) -> Self {
        let zeros = vec![0.0; n_columns];
        Self { normal: zeros.clone(), nearness: 0.0, change: zeros, stretch: 0.0, loss: 0.0 }
    }

    #[inline(always)]
    fn measure(&mut self, field: &Field<'_>, [own, rival]: [usize; 2]) {
        let Field { space, prototypes, .. } = field;
        let centres = row(&prototypes.centres, own).iter().zip(row(&prototypes.centres, rival));
        for (normal, (own, rival)) in self.normal.iter_mut().zip(centres) {
            *normal = own - rival;
        }
        self.nearness = dot(&self.normal, &self.normal).sqrt().max(LEAST_LENGTH).recip();
        let (loss, stretch) = space.ball.worst_change(&self.normal, &mut self.change);
        let budget = space.budgets[prototypes.owners[own]];
        (self.loss, self.stretch) = (budget * loss, budget * stretch);
    }

    /// Turns a weighted sum of rows into that of their points `y` less the `centre`. The weights
    /// add up to `total`, and their products with the margins to `moment`.
    #[inline(always)]
    fn project(&self, sum: &mut [f32], centre: &[f32], total: f32, moment: f32) {
        let (along_change, along_normal) = (total * self.stretch, moment * self.nearness);
        let terms = centre.iter().zip(&self.change).zip(&self.normal);
        for (sum, ((centre, change), normal)) in sum.iter_mut().zip(terms) {
            *sum -= total * centre + along_change * change + along_normal * normal;
        }
    }
}

/// Some rows, and room for the work on them.
pub(super) struct Batch {
    pub points: Points,
    pub classes: Vec<usize>,
    /// Each prototype's way downhill, which is zero unless it `is_pulled`.
    pub pulls: Array2<f32>,
    pub is_pulled: Vec<bool>,
    products: Array2<f32>,
    contests: Vec<Contest>,
}

impl Batch {
    pub fn new(field: &Field<'_>, n_rows: usize) -> Self {
        let centres = &field.prototypes.centres;
        Self {
            points: field.space.points.empty(),
            classes: vec![0; n_rows],
            pulls: Array2::zeros(centres.dim()),
            is_pulled: vec![false; centres.nrows()],
            products: Array2::zeros((n_rows, centres.nrows())),
            contests: Vec::new(),
        }
    }

    /// Each row's distance from the boundary of its contest, with no attack.
    pub fn clean_margins(&mut self, field: &Field<'_>) -> Vec<f64> {
        self.find_contests(field);
        let margin = |&Contest { pair: [own, rival], gap, .. }: &Contest| {
            f64::from(gap * field.nearness[(own.into(), rival.into())])
        };
        self.contests.iter().map(margin).filter(|margin| margin.is_finite()).collect()
    }

    /// Adds minus the gradient of the count, times the `bandwidth`, to the pulls. Returns the
    /// count.
    pub fn pull(&mut self, field: &Field<'_>, bandwidth: f32) -> f32 {
        self.find_contests(field);
        // Rows with the same contest share all work that does not depend on how sparse they are.
        self.contests.sort_unstable_by_key(|Contest { pair, row, .. }| {
            u64::from(pair[0]) << 48 | u64::from(pair[1]) << 32 | u64::from(*row)
        });
        let Self { points, pulls, is_pulled, contests, .. } = self;
        let mut boundary = Boundary::new(field.space.n_columns());
        let mut count = 0.0;
        simd::vectorised(
            #[inline(always)]
            || {
                for contests in contests.chunk_by(|a, b| a.pair == b.pair) {
                    let pair @ [own, rival] = contests[0].pair.map(usize::from);
                    boundary.measure(field, pair);
                    let (mut total, mut moment) = (0.0, 0.0);
                    for &Contest { row, gap, .. } in contests {
                        let margin = (gap - boundary.loss) * boundary.nearness;
                        let failure = (1.0 + libm::expf(margin / bandwidth)).recip();
                        let slope = failure * (1.0 - failure);
                        // A NaN counts as a failure.
                        count += failure.min(1.0);
                        if 4.0 * slope > NEGLIGIBLE_SLOPE {
                            let pull = slope * boundary.nearness;
                            points.add_to(row_mut(pulls, own), pull, row as usize);
                            points.add_to(row_mut(pulls, rival), -pull, row as usize);
                            total += pull;
                            moment += pull * margin;
                        }
                    }
                    if total > 0.0 {
                        for (piece, sign) in [(own, 1.0), (rival, -1.0)] {
                            let centre = row(&field.prototypes.centres, piece);
                            boundary.project(
                                row_mut(pulls, piece),
                                centre,
                                sign * total,
                                sign * moment,
                            );
                            is_pulled[piece] = true;
                        }
                    }
                }
            },
        );
        count
    }

    fn find_contests(&mut self, field: &Field<'_>) {
        self.points.write_products(&field.prototypes.centres, &mut self.products);
        self.contests.clear();
        for (place, (products, &class)) in rows(&self.products).zip(&self.classes).enumerate() {
            self.contests.push(field.contest(place, class, products));
        }
    }
}
