//! Training a piecewise-linear model.
//!
//! Each linear score (piece) is trained as a *prototype* `p` in standardised coordinates. Its score
//! on a standardised row `z` is `p·z − ‖p‖²/2`, so the nearest prototype has the largest score.
//! Each row is compared with two prototypes: the nearest prototype `p` of its own class, and a
//! *competitor* `q` of another class, chosen so that the bisector of `p` and `q` is nearest to the
//! row. Stochastic gradient descent moves `p` and `q` to minimise Dohmatob's smoothed 0-1 loss.
//!
//! The closest published method is generalised learning vector quantisation (Sato and Yamada,
//! 1995). The difference is that the margin here is the attacked row's distance from the decision
//! boundary, and not a relative difference of its distances from the two prototypes.
//!
//! | File | Contents |
//! | --- | --- |
//! | `builder` | The public options, and input checks |
//! | `trainer` | The top level, which chooses the number of pieces on a validation set |
//! | `space`, `points` | The rows and the attack set in standardised coordinates, as `f32` |
//! | `screening`, `independence` | Feature selection, and the χ² tests that it uses |
//! | `prototypes` | The parameters, and nearest-prototype search |
//! | `clusters` | Initialisation by k-means |
//! | `sampler` | Mini-batches of rows with added noise |
//! | `dropout` | The random subset of prototypes that each step trains |
//! | `gradient` | The loss and its gradient on a mini-batch |
//! | `descent` | Stochastic gradient descent with RMSProp, and its schedules |

mod builder;
mod clusters;
mod descent;
mod dropout;
mod gradient;
mod independence;
mod points;
mod prototypes;
mod sampler;
mod screening;
mod space;
#[cfg(test)]
mod tests;
mod trainer;

pub use builder::PiecewiseBuilder;

pub(crate) use trainer::fit_on_splits;
