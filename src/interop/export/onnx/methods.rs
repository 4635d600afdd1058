//! The public method `to_onnx`, and the parts of each kind of model that go into the graph.

use ndarray::{Array2, ArrayView1, ArrayView2};
use serde::Serialize;
use serde_json::Value;

use super::decision::DecisionRule;
use super::encoding::{encoded_inputs, numeric_input};
use super::graph::OnnxGraph;
use super::scores::RawScores;
use crate::classifier::saving::malformed;
use crate::classifier::{Calibrated, Model, ModelKind, TwoClass};
use crate::data::Label;
use crate::error::{Result, check};
use crate::interop::export::inputs::ExportInputs;
use crate::interop::export::rule_sum::RuleSum;
use crate::models::additive::RobustAdditive;
use crate::models::any::AnyModel;
use crate::models::linear::RobustLinear;
use crate::models::linear_scores::MAX_MODEL_WEIGHTS;
use crate::models::multiclass::RobustMulticlass;
use crate::models::pairwise::Pairwise;
use crate::models::piecewise::RobustPiecewise;
use crate::models::trees::RobustTrees;
use crate::numeric::float::{Float, widen_all};

impl<F: Float, L: Label + Serialize> AnyModel<F, L> {
    /// Writes the model as an ONNX file. Needs the `onnx` feature. Every kind of model has this
    /// method, and a calibrated model is written without its calibration.
    ///
    /// | Name | Shape and type | Meaning |
    /// | --- | --- | --- |
    /// | The input `x` | `(n_rows, n_columns)`, `f32` | The rows |
    /// | The output `label` | `(n_rows,)`; `i64`, `f64`, `bool` or text, as the labels are | The result of [`predict`](Self::predict) |
    /// | The output `scores` | `(n_rows, n_classes)`, `f32` | The result of [`scores`](Self::scores). With two classes there is one column, the positive class's margin. |
    ///
    /// The graph computes in `f64`, so its label differs from this model's only if the margin is
    /// within `f64` rounding of 0. If your rows are `f64`, the label and the certificate are those
    /// of the row after it is rounded to `f32`. A tree ensemble takes NaN as a missing value. For
    /// any other model, NaN or an infinity makes the run fail, as it makes `predict` fail.
    ///
    /// ```
    /// use robust_linear::{RobustMulticlass, ndarray::array};
    ///
    /// let x = array![[0.0, 0.0], [4.0, 0.0], [0.0, 4.0]];
    /// let file = RobustMulticlass::fit(&x, &["ham", "phishing", "spam"], 0.5)?.to_onnx()?;
    /// // Save it with `std::fs::write("model.onnx", file)`.
    /// # Ok::<(), robust_linear::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Format`](crate::Error::Format) for labels that JSON cannot represent, and
    /// [`Error::TooLarge`](crate::Error::TooLarge) above 2²⁷ weights or a file of 2 GB. For additive
    /// models and trees, the limits of [`RobustTrees::to_lightgbm`] apply.
    #[doc(alias("export"))]
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        export_onnx(self, None)
    }
}

/// Gives each `$model`, which is generic over `$parameters`, the method of [`AnyModel`].
macro_rules! to_onnx_methods {
    ($([$($parameters:tt)*] $model:ty),*) => {$(
        impl<$($parameters)*> $model {
            /// Writes the model as an ONNX file, as [`AnyModel::to_onnx`] describes. Needs the
            /// `onnx` feature.
            ///
            /// # Errors
            /// If the model is too large, or its labels cannot be written.
            #[doc(alias("export"))]
            pub fn to_onnx(&self) -> Result<Vec<u8>>
            where
                Self: Clone + Into<AnyModel<F, L>>,
            {
                export_onnx(&self.clone().into(), None)
            }
        }
    )*};
}
to_onnx_methods!(
    [F: Float, L: Label + Serialize] RobustLinear<F, L>,
    [F: Float, L: Label + Serialize] RobustAdditive<F, L>,
    [F: Float, L: Label + Serialize] RobustTrees<F, L>,
    [F: Float, L: Label + Serialize] RobustMulticlass<F, L>,
    [F: Float, L: Label + Serialize] RobustPiecewise<F, L>,
    [F: Float, L: Label + Serialize, M: TwoClass<Float = F, Label = L>] Pairwise<M>,
    [F: Float, L: Label + Serialize, M: Model<Float = F, Label = L>] Calibrated<M>
);

/// Writes `model` as an ONNX file. It takes the given `inputs`, or else the model's own columns.
pub(crate) fn export_onnx<F: Float, L: Label + Serialize>(
    model: &AnyModel<F, L>,
    inputs: Option<ExportInputs>,
) -> Result<Vec<u8>> {
    let labels = model.classes().iter().map(serde_json::to_value);
    let labels = labels.collect::<Result<Vec<Value>, _>>().map_err(malformed)?;
    let mut graph = OnnxGraph::default();
    graph.add_metadata("classes", labels.clone().into());
    let rows = match (&inputs, model) {
        (Some(inputs), _) => encoded_inputs(&mut graph, inputs),
        (None, model) => {
            if let AnyModel::Trees(trees) = model
                && let Some(names) = trees.column_names()
            {
                graph.add_metadata("x", names.into());
            }
            numeric_input(&mut graph, model.n_columns())
        }
    };
    let (raw_scores, decision) = scores_and_decision(model)?;
    let raw_scores = raw_scores.add_to(&mut graph, rows, model.n_columns())?;
    let takes_nan = matches!(model.kind(), ModelKind::Trees | ModelKind::PairwiseTrees);
    decision.add_outputs(&mut graph, raw_scores, &labels, (!takes_nan).then_some(rows));
    graph.into_bytes()
}

fn scores_and_decision<F: Float, L: Label>(
    model: &AnyModel<F, L>,
) -> Result<(RawScores, DecisionRule)> {
    let one_vs_one = |sums: Vec<RuleSum>| Ok((RawScores::Rules(sums), DecisionRule::OneVsOne));
    let argmax = |weights: ArrayView2<'_, F>, intercepts: ArrayView1<'_, F>, classes| {
        let (weights, intercepts) = (weights.mapv(F::widen), widen_all(intercepts));
        Ok((RawScores::Linear { weights, intercepts }, DecisionRule::Argmax(classes)))
    };
    match model {
        AnyModel::Calibrated(calibrated) => scores_and_decision(calibrated.model()),
        AnyModel::Linear(model) => linear_pairs(std::slice::from_ref(model)),
        AnyModel::Additive(model) => one_vs_one(vec![RuleSum::from_additive(model)]),
        AnyModel::Trees(model) => one_vs_one(vec![RuleSum::from_trees(model)]),
        AnyModel::PairwiseLinear(model) => linear_pairs(model.pairs()),
        AnyModel::PairwiseAdditive(model) => {
            one_vs_one(model.pairs().iter().map(RuleSum::from_additive).collect())
        }
        AnyModel::PairwiseTrees(model) => {
            one_vs_one(model.pairs().iter().map(RuleSum::from_trees).collect())
        }
        AnyModel::Multiclass(model) => {
            argmax(model.weights(), model.intercepts(), (0..model.classes().len()).collect())
        }
        AnyModel::Piecewise(model) => {
            argmax(model.weights(), model.intercepts(), model.piece_classes().to_vec())
        }
    }
}

fn linear_pairs<F: Float, L: Label>(
    pairs: &[RobustLinear<F, L>],
) -> Result<(RawScores, DecisionRule)> {
    let shape = [pairs.len(), pairs[0].n_columns()];
    check::limit("weights in an ONNX file", &shape, MAX_MODEL_WEIGHTS)?;
    let weights =
        Array2::from_shape_fn(shape, |(pair, column)| pairs[pair].weights()[column].widen());
    let intercepts = pairs.iter().map(|pair| pair.intercept().widen()).collect();
    Ok((RawScores::Linear { weights, intercepts }, DecisionRule::OneVsOne))
}
