//! The integration tests, in one binary so that they link once.

mod additive;
mod any_model;
mod awkward;
mod baselines;
mod calibration;
mod casting;
mod cells;
mod certificates;
mod convex;
mod edit_fits;
mod enumeration;
mod estimator;
mod evaluation;
mod exact;
mod explanation;
mod few_rows;
mod fuzz;
mod hard_fits;
mod messy_tables;
mod multiclass;
mod multiclass_fits;
mod norms;
mod objective;
mod planted;
mod progress;
mod refusals;
mod rounding;
#[cfg(feature = "serde")]
mod saving;
mod selection;
mod sparse;
mod support;
mod synthetic;
mod threats;
mod whole_moves;
