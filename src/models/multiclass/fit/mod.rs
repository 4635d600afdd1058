//! Training a multiclass linear model.
//!
//! The first stage is convex adversarial training: softmax regression on the worst-case margins of
//! a row's class over the other classes. The second stage fine-tunes on a smoothed 0-1 loss, which
//! extends Dohmatob's two-class objective to several classes. Both stages use preconditioned
//! L-BFGS.
//!
//! The *parameters* are a matrix of shape `(n_columns + 1, n_classes)`, flattened in row-major
//! order. The first `n_columns` rows are the weights on the standardised columns, and the last row
//! holds the intercepts.
//!
//! | File | Contents |
//! | --- | --- |
//! | `builder` | The public options, and input checks |
//! | `trainer` | Preparation of the rows and the objective |
//! | `stages` | The convex fit and the fine-tuning |
//! | `centroids` | The nearest-centroid classifier, as an alternative start for fine-tuning |
//! | `badly_scaled` | Further starts, from refitting badly scaled columns with a Newton-type method |
//! | `distances` | The smoothed dual norm `‖wᵢ − wⱼ‖*` for each pair of classes |
//! | `loss` | The two losses, as functions of a row's margins |
//! | `class_loss`, `objective` | The loss and its gradient on the rows of one class, and on all rows |
//! | `preconditioner` | The L-BFGS preconditioner, from the covariance of the columns |
//! | `solution` | Conversion of the parameters to a model |

mod badly_scaled;
mod builder;
mod centroids;
mod class_loss;
mod distances;
mod loss;
mod objective;
mod preconditioner;
mod solution;
mod stages;
#[cfg(test)]
mod tests;
mod trainer;

pub use builder::MulticlassBuilder;
