//! [`OnnxGraph`], which collects operators and constants and encodes them as an ONNX file.

use prost::Message;

use super::proto::{
    AttributeProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, StringStringEntryProto,
    TensorProto, ValueInfoProto,
};
use crate::error::{Result, check};

/// The operators for classical machine learning are in a domain of their own.
const ML_DOMAIN: &str = "ai.onnx.ml";
// The versions of ONNX 1.11, the first release whose trees can hold `f64` values.
const IR_VERSION: i64 = 8;
const OPERATOR_SETS: [(&str, i64); 2] = [("", 16), (ML_DOMAIN, 3)];
/// The size limit of a protobuf message.
const MAX_BYTES: u64 = i32::MAX as u64;

/// A value in the graph: an input, a constant or the result of an operator. It is an index into
/// `OnnxGraph::names`.
#[derive(Clone, Copy)]
pub(super) struct GraphValue(usize);

#[derive(Default)]
pub(super) struct OnnxGraph {
    proto: GraphProto,
    names: Vec<String>,
    metadata: Vec<StringStringEntryProto>,
}

impl OnnxGraph {
    /// Adds an input with any number of rows.
    pub fn input(&mut self, name: &str, data_type: i32, n_columns: usize) -> GraphValue {
        self.proto.input.push(ValueInfoProto::batch(name, data_type, Some(n_columns)));
        self.new_value(name.into())
    }

    /// Makes `value` an output. It is a vector if `n_columns` is `None`.
    pub fn output(
        &mut self,
        name: &str,
        value: GraphValue,
        data_type: i32,
        n_columns: Option<usize>,
    ) {
        self.proto.output.push(ValueInfoProto::batch(name, data_type, n_columns));
        self.add_node(name.into(), "", "Identity", &[value], Vec::new());
    }

    pub fn constant(&mut self, mut tensor: TensorProto) -> GraphValue {
        tensor.name = format!("constant_{}", self.names.len());
        let value = self.new_value(tensor.name.clone());
        self.proto.initializer.push(tensor);
        value
    }

    pub fn apply(&mut self, operator: &str, inputs: &[GraphValue]) -> GraphValue {
        self.apply_with(operator, inputs, Vec::new())
    }

    pub fn apply_with(
        &mut self,
        operator: &str,
        inputs: &[GraphValue],
        attributes: Vec<AttributeProto>,
    ) -> GraphValue {
        self.add_node(format!("{operator}_{}", self.names.len()), "", operator, inputs, attributes)
    }

    /// Applies an operator of the domain `ai.onnx.ml`.
    pub fn apply_ml(
        &mut self,
        operator: &str,
        input: GraphValue,
        attributes: Vec<AttributeProto>,
    ) -> GraphValue {
        let name = format!("{operator}_{}", self.names.len());
        self.add_node(name, ML_DOMAIN, operator, &[input], attributes)
    }

    /// Applies a binary operator whose second operand is a constant.
    pub fn combine(
        &mut self,
        operator: &str,
        value: GraphValue,
        constant: TensorProto,
    ) -> GraphValue {
        let constant = self.constant(constant);
        self.apply(operator, &[value, constant])
    }

    pub fn cast(&mut self, value: GraphValue, data_type: i32) -> GraphValue {
        self.apply_with("Cast", &[value], vec![AttributeProto::int("to", data_type.into())])
    }

    /// `matrix[:, indices]`, in NumPy's notation.
    pub fn select_columns(&mut self, matrix: GraphValue, indices: TensorProto) -> GraphValue {
        let indices = self.constant(indices);
        self.apply_with("Gather", &[matrix, indices], vec![AttributeProto::int("axis", 1)])
    }

    /// Removes the last axis of `value` with `ReduceMin`, `ReduceMax` or `ReduceSum`.
    pub fn reduce_last_axis(&mut self, operator: &str, value: GraphValue) -> GraphValue {
        let (mut inputs, mut attributes) = (vec![value], vec![AttributeProto::int("keepdims", 0)]);
        // In this operator set, only `ReduceSum` takes its axes as an input.
        match operator {
            "ReduceSum" => inputs.push(self.constant(TensorProto::integers([-1]))),
            _ => attributes.push(AttributeProto::ints("axes", vec![-1])),
        }
        self.apply_with(operator, &inputs, attributes)
    }

    /// Adds a node, whose result has the same `name`. A runtime's error messages show that name.
    pub fn add_node(
        &mut self,
        name: String,
        domain: &str,
        operator: &str,
        inputs: &[GraphValue],
        attribute: Vec<AttributeProto>,
    ) -> GraphValue {
        self.proto.node.push(NodeProto {
            input: inputs.iter().map(|input| self.names[input.0].clone()).collect(),
            output: vec![name.clone()],
            name: name.clone(),
            op_type: operator.into(),
            attribute,
            domain: domain.into(),
        });
        self.new_value(name)
    }

    pub fn add_metadata(&mut self, key: &str, value: serde_json::Value) {
        self.metadata.push(StringStringEntryProto { key: key.into(), value: value.to_string() });
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let is_used =
            |(domain, _): &&(&str, i64)| self.proto.node.iter().any(|node| node.domain == *domain);
        let import = |&(domain, version): &(&str, i64)| OperatorSetIdProto {
            domain: domain.into(),
            version,
        };
        let model = ModelProto {
            ir_version: IR_VERSION,
            producer_name: "robust-linear".into(),
            opset_import: OPERATOR_SETS.iter().filter(is_used).map(import).collect(),
            graph: GraphProto { name: "classifier".into(), ..self.proto },
            metadata_props: self.metadata,
        };
        check::limit("bytes in an ONNX file", &[model.encoded_len()], MAX_BYTES)?;
        Ok(model.encode_to_vec())
    }

    fn new_value(&mut self, name: String) -> GraphValue {
        self.names.push(name);
        GraphValue(self.names.len() - 1)
    }
}
