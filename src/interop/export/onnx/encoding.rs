//! The inputs of the graph, and the operators that turn them into the model's columns.

use std::collections::BTreeMap;

use super::graph::{GraphValue, OnnxGraph};
use super::proto::{AttributeProto, DOUBLE, FLOAT, STRING, TensorProto};
use crate::interop::export::inputs::{EncodedColumn, ExportInputs, InputColumn};
use crate::interop::pandas::level_aliases;

/// The code of a category that is none of its column's levels.
const UNKNOWN_CODE: f32 = -1.0;

/// Adds the input `x`, and returns it as `f64`.
pub(super) fn numeric_input(graph: &mut OnnxGraph, n_columns: usize) -> GraphValue {
    let x = graph.input("x", FLOAT, n_columns);
    graph.cast(x, DOUBLE)
}

/// Adds the input `x` for the numeric columns and the input `categories` for the categorical ones,
/// if there are any of each kind. Returns the encoded rows, in `f64`.
pub(super) fn encoded_inputs(graph: &mut OnnxGraph, inputs: &ExportInputs) -> GraphValue {
    let (categorical, numeric): (Vec<usize>, Vec<usize>) =
        (0..inputs.columns.len()).partition(|&index| inputs.columns[index].is_categorical());
    let columns =
        |indices: &[usize]| Vec::from_iter(indices.iter().map(|&index| &inputs.columns[index]));
    let names = |indices| columns(indices).iter().map(|column| column.name.clone()).collect();

    // A matrix of all the numbers and then all the codes, with NaN for each missing value.
    let mut parts = Vec::new();
    if !numeric.is_empty() {
        graph.add_metadata("x", names(&numeric));
        let x = numeric_input(graph, numeric.len());
        parts.push(replace_missing_numbers(graph, x, &columns(&numeric)));
    }
    if !categorical.is_empty() {
        graph.add_metadata("categories", names(&categorical));
        let texts = graph.input("categories", STRING, categorical.len());
        // A column of codes, unlike a one-hot column, has no encoding for an unknown category.
        let mut unknown_codes = vec![UNKNOWN_CODE; inputs.columns.len()];
        for encoded in inputs.encoded.iter().filter(|encoded| encoded.ones.is_none()) {
            unknown_codes[encoded.input] = f32::NAN;
        }
        for (position, &index) in categorical.iter().enumerate() {
            let text = graph.select_columns(texts, TensorProto::indices([position]));
            parts.push(level_codes(graph, text, &inputs.columns[index], unknown_codes[index]));
        }
    }
    let table = graph.apply_with("Concat", &parts, vec![AttributeProto::int("axis", 1)]);

    let mut positions = vec![0; inputs.columns.len()];
    for (position, &index) in numeric.iter().chain(&categorical).enumerate() {
        positions[index] = position;
    }
    let sources =
        TensorProto::indices(inputs.encoded.iter().map(|encoded| positions[encoded.input]));
    let values = graph.select_columns(table, sources);
    encode(graph, values, &inputs.encoded)
}

/// Replaces each number that means "missing" in its column by NaN.
fn replace_missing_numbers(
    graph: &mut OnnxGraph,
    mut x: GraphValue,
    columns: &[&InputColumn],
) -> GraphValue {
    let n_markers = columns.iter().map(|column| column.missing_numbers.len()).max().unwrap_or(0);
    for index in 0..n_markers {
        // The input was `f32`, so the marker is rounded too. NaN is equal to nothing.
        let marker = |column: &&InputColumn| {
            column.missing_numbers.get(index).map_or(f64::NAN, |&marker| (marker as f32).into())
        };
        let is_marker = graph.combine("Equal", x, TensorProto::doubles(columns.iter().map(marker)));
        let nan = graph.constant(TensorProto::doubles([f64::NAN]));
        x = graph.apply("Where", &[is_marker, nan, x]);
    }
    x
}

/// Looks up the code of each `text` in a categorical `column`. A missing value becomes NaN.
fn level_codes(
    graph: &mut OnnxGraph,
    text: GraphValue,
    column: &InputColumn,
    unknown_code: f32,
) -> GraphValue {
    // Python prints NaN as `nan`, and the number in a level such as `01` as `1` or `1.0`.
    let missing = column.missing_texts.iter().flat_map(|text| [text.clone(), text.to_lowercase()]);
    let aliases = level_aliases(&column.levels).into_iter();
    let aliases = aliases.flat_map(|(code, alias)| [(format!("{alias}.0"), code), (alias, code)]);
    let levels = aliases.chain(column.levels.iter().cloned().zip(0..));
    // Where two texts are the same, the later one counts.
    let codes =
        missing.map(|text| (text, f32::NAN)).chain(levels.map(|(text, code)| (text, code as f32)));
    let codes = BTreeMap::from_iter(codes);
    let (keys, values) = codes.into_iter().unzip();
    let attributes = vec![
        AttributeProto::strings("keys_strings", keys),
        AttributeProto::floats("values_floats", values),
        AttributeProto::float("default_float", unknown_code),
    ];
    let codes = graph.apply_ml("LabelEncoder", text, attributes);
    graph.cast(codes, DOUBLE)
}

/// Applies [`EncodedColumn::encode`] to each column of `values`.
fn encode(graph: &mut OnnxGraph, values: GraphValue, columns: &[EncodedColumn]) -> GraphValue {
    let ones = || columns.iter().map(|column| column.ones.clone().unwrap_or_default());
    let from_start = graph.combine(
        "GreaterOrEqual",
        values,
        TensorProto::doubles(ones().map(|ones| ones.start)),
    );
    let before_end =
        graph.combine("Less", values, TensorProto::doubles(ones().map(|ones| ones.end)));
    let is_one = graph.apply("And", &[from_start, before_end]);
    let indicators = graph.cast(is_one, DOUBLE);
    let is_indicator =
        graph.constant(TensorProto::booleans(columns.iter().map(|column| column.ones.is_some())));
    let if_present = graph.apply("Where", &[is_indicator, indicators, values]);

    let if_missing =
        graph.constant(TensorProto::doubles(columns.iter().map(|column| column.if_missing)));
    // Only NaN differs from itself.
    let is_present = graph.apply("Equal", &[values, values]);
    graph.apply("Where", &[is_present, if_present, if_missing])
}
