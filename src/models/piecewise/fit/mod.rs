//! Training a piecewise model.
//!
//! A piece is trained as a *prototype* `p` in standard coordinates, with the score `p·z − ‖p‖²/2`,
//! so that the nearest one wins. Each row then has one *contest*: between its class's nearest
//! prototype and the rival whose boundary with that lies nearest. Stochastic steps on Dohmatob's
//! smoothed count of lost contests move those two.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder` | The public options, and the checks of the input |
//! | `ladder` | The numbers of pieces to try, and the choice among them by held-out rows |
//! | `space`, `points` | The rows and the attacker in standard coordinates, as `f32` |
//! | `prototypes`, `clusters` | The variables, and their start by k-means |
//! | `source`, `contests` | A batch of blurred rows, and the count's gradient on it |
//! | `descent` | The steps, and their schedule |

mod builder;
mod clusters;
mod contests;
mod descent;
mod ladder;
mod points;
mod prototypes;
mod source;
mod space;
#[cfg(test)]
mod tests;

pub use builder::PiecewiseBuilder;

pub(crate) use ladder::audition;
