//! Training a multiclass head.
//!
//! A *position* is a matrix with a column for each class, stored row by row. It has a row of
//! weights for each column of the table, in standard coordinates, and then the row of intercepts.
//!
//! | File | Job |
//! | --- | --- |
//! | `builder` | The public options, and the checks of the input |
//! | `trainer` | Prepares the rows and the objective |
//! | `stages` | The convex fit and the finish |
//! | `centroids` | A second start |
//! | `uneven` | A third, by Newton's method on the columns that no single scale suits |
//! | `distances` | What an attack takes from the gap between each two classes, smoothed |
//! | `loss`, `contest`, `objective` | What a row's margins cost, its slopes, and the pass that adds those up |
//! | `whitening` | The columns' covariance, which preconditions the descents |
//! | `solution` | From a position to a model |

mod builder;
mod centroids;
mod contest;
mod distances;
mod loss;
mod objective;
mod solution;
mod stages;
#[cfg(test)]
mod tests;
mod trainer;
mod uneven;
mod whitening;

pub use builder::MulticlassBuilder;
