//! The default linear trainer: multi-start optimisation of the smoothed 0-1 loss, which has many
//! local minima.
//!
//! The objective is that of Dohmatob (2024), whose estimator runs one local optimisation. This
//! trainer optimises several starting points on growing subsamples, and drops a candidate once it
//! is significantly worse than the best (successive elimination).
//!
//! | File | Job |
//! | --- | --- |
//! | `trainer`, `context` | The entry point, [`fit`], and the inputs that all stages share |
//! | `stages` | Runs `starts`, successive elimination and `final_descent` in turn |
//! | `starts`, with `directions`, `ranking` and `intercept` | Finds a few good, distinct starting points on a small pilot sample |
//! | `final_descent` | Optimises the best surviving candidate on all rows |
//! | `safeguard`, with `convex` | Restarts from a convex fit if the convex fit has a lower error |
//! | `rare_columns` | Refits the weights of nearly constant but decisive columns, such as a flag that is seldom set |
//! | `few_rows` | On a small or wide table, chooses between wide-bandwidth fits and the multi-start fit by validation |
//! | `fixed_fpr` | The separate procedure for a target false-positive rate |

mod context;
mod convex;
mod directions;
mod few_rows;
mod final_descent;
mod fixed_fpr;
mod intercept;
mod ranking;
mod rare_columns;
mod safeguard;
mod stages;
mod starts;
mod trainer;

pub(super) use trainer::fit;
