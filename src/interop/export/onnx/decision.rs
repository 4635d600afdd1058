//! The operators that turn a model's raw scores into the outputs `label` and `scores`.

use serde_json::Value;

use super::graph::{GraphValue, OnnxGraph};
use super::proto::{AttributeProto, DOUBLE, FLOAT, INT64, TensorProto};
use crate::models::pairwise::pair_index;

/// How a model's raw scores decide the class.
pub(super) enum DecisionRule {
    /// There is one raw score for each pair of classes, and the class with the most votes wins. A
    /// model with a single score for two classes is the case of one pair.
    OneVsOne,
    /// The class of the largest raw score wins. The list holds the class of each raw score.
    Argmax(Vec<usize>),
}

impl DecisionRule {
    /// Adds the output `label`, which is one of `labels`, and the output `scores`.
    /// `rows_to_check` are the model's rows, if they must be finite.
    pub fn add_outputs(
        &self,
        graph: &mut OnnxGraph,
        raw_scores: GraphValue,
        labels: &[Value],
        rows_to_check: Option<GraphValue>,
    ) {
        let n_classes = labels.len();
        // The class with the highest `ranking` is predicted.
        let (ranking, scores) = match self {
            Self::OneVsOne => votes_and_scores(graph, raw_scores, n_classes),
            Self::Argmax(classes) => {
                let scores = largest_of_each_class(graph, raw_scores, classes);
                (scores, if n_classes == 2 { margin(graph, scores) } else { scores })
            }
        };
        let settings = [("axis", 1), ("keepdims", 0), ("select_last_index", 1)];
        let settings = settings.map(|(name, value)| AttributeProto::int(name, value));
        let mut class = graph.apply_with("ArgMax", &[ranking], settings.into());
        if let Some(rows) = rows_to_check {
            let zeros = fail_unless_finite(graph, rows);
            class = graph.apply("Add", &[class, zeros]);
        }
        let label_tensor = label_tensor(labels);
        let label_type = label_tensor.data_type;
        let label_tensor = graph.constant(label_tensor);
        let label = graph.apply("Gather", &[label_tensor, class]);
        graph.output("label", label, label_type, None);
        let scores = graph.cast(scores, FLOAT);
        graph.output("scores", scores, FLOAT, Some(if n_classes == 2 { 1 } else { n_classes }));
    }
}

/// Each class's number of pairwise wins, and the scores to output. With more than two classes, a
/// class's score is its smallest margin over another class.
fn votes_and_scores(
    graph: &mut OnnxGraph,
    pair_scores: GraphValue,
    n_classes: usize,
) -> (GraphValue, GraphValue) {
    // The constants below have a row for each class, and a column for each other class.
    let comparisons = (0..n_classes).flat_map(|class| {
        (0..n_classes).filter(move |&other| other != class).map(move |other| (class, other))
    });
    let pairs = comparisons.clone().map(|(class, other)| pair_index(n_classes, class, other));
    let is_positive = comparisons.map(|(class, other)| class > other);

    let by_class =
        graph.select_columns(pair_scores, TensorProto::indices(pairs).into_matrix(n_classes));
    let positive_wins = graph.combine("GreaterOrEqual", by_class, TensorProto::doubles([0.0]));
    let wins = graph.combine(
        "Equal",
        positive_wins,
        TensorProto::booleans(is_positive.clone()).into_matrix(n_classes),
    );
    let wins = graph.cast(wins, DOUBLE);
    let votes = graph.reduce_last_axis("ReduceSum", wins);
    if n_classes == 2 {
        return (votes, pair_scores);
    }
    let signs = is_positive.map(|is_positive| if is_positive { 1.0 } else { -1.0 });
    let margins =
        graph.combine("Mul", by_class, TensorProto::doubles(signs).into_matrix(n_classes));
    (votes, graph.reduce_last_axis("ReduceMin", margins))
}

/// Each class's largest raw score. `classes` is non-decreasing, and includes every class.
fn largest_of_each_class(
    graph: &mut OnnxGraph,
    raw_scores: GraphValue,
    classes: &[usize],
) -> GraphValue {
    let indices = Vec::from_iter(0..classes.len());
    let by_class = Vec::from_iter(indices.chunk_by(|&a, &b| classes[a] == classes[b]));
    if by_class.len() == classes.len() {
        return raw_scores;
    }
    // Repeating some of a class's scores gives every class as many, and changes no maximum.
    let width = by_class.iter().map(|indices| indices.len()).max().unwrap_or(0);
    let padded = by_class.iter().flat_map(|indices| indices.iter().copied().cycle().take(width));
    let scores =
        graph.select_columns(raw_scores, TensorProto::indices(padded).into_matrix(by_class.len()));
    graph.reduce_last_axis("ReduceMax", scores)
}

/// The second of two class scores, minus the first.
fn margin(graph: &mut OnnxGraph, scores: GraphValue) -> GraphValue {
    let columns = [1, 0].map(|class| graph.select_columns(scores, TensorProto::indices([class])));
    graph.apply("Sub", &columns)
}

/// A 0 for each of `rows`, from a node that stops the run if a value is NaN or infinite. Such a row
/// would otherwise get an arbitrary label.
///
/// ONNX has no assertion, but the standard makes an index that is out of range an error.
fn fail_unless_finite(graph: &mut OnnxGraph, rows: GraphValue) -> GraphValue {
    let zero_or_nan = graph.apply("Sub", &[rows, rows]);
    let sums = graph.reduce_last_axis("ReduceSum", zero_or_nan);
    let is_finite = graph.combine("Equal", sums, TensorProto::doubles([0.0]));
    let is_invalid = graph.apply("Not", &[is_finite]);
    let inputs = [graph.constant(TensorProto::integers([0])), graph.cast(is_invalid, INT64)];
    graph.add_node("this_model_takes_no_NaN_or_infinity".into(), "", "Gather", &inputs, Vec::new())
}

/// The labels as integers, floats or booleans if they all have that type, and otherwise as text.
fn label_tensor(labels: &[Value]) -> TensorProto {
    fn all<T>(labels: &[Value], read: fn(&Value) -> Option<T>) -> Option<Vec<T>> {
        labels.iter().map(read).collect()
    }
    let text = |label: &Value| label.as_str().map_or_else(|| label.to_string(), String::from);
    (all(labels, Value::as_i64).map(TensorProto::integers))
        .or_else(|| {
            all(labels, |label| label.as_f64().filter(|_| label.is_f64())).map(TensorProto::doubles)
        })
        .or_else(|| all(labels, Value::as_bool).map(TensorProto::booleans))
        .unwrap_or_else(|| TensorProto::strings(labels.iter().map(text).collect()))
}
