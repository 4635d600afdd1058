//! Writes any model as an ONNX graph.
//!
//! The graph takes `f32` rows, as most servers expect. It converts them to `f64` and computes in
//! that type, so that weights and thresholds keep all their digits.
//!
//! | File | Job |
//! | --- | --- |
//! | `methods` | The public method `to_onnx` |
//! | `encoding` | The graph's inputs, and a pipeline's imputation and one-hot encoding |
//! | `scores` | Linear scores and sums of trees |
//! | `decision` | From those scores to the outputs `label` and `scores` |
//! | `graph`, `proto` | Building a graph, and the protobuf messages that hold it |

mod decision;
mod encoding;
mod graph;
mod methods;
mod proto;
mod scores;

pub(crate) use methods::export_onnx;
