//! The messages of `onnx.proto`, with only the fields that the export uses.

use prost::Message;

// Values of `TensorProto.data_type`.
pub(super) const FLOAT: i32 = 1;
pub(super) const INT64: i32 = 7;
pub(super) const STRING: i32 = 8;
pub(super) const BOOL: i32 = 9;
pub(super) const DOUBLE: i32 = 11;

#[derive(Message)]
pub(super) struct ModelProto {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(message, required, tag = "7")]
    pub graph: GraphProto,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSetIdProto>,
    #[prost(message, repeated, tag = "14")]
    pub metadata_props: Vec<StringStringEntryProto>,
}

#[derive(Message)]
pub(super) struct OperatorSetIdProto {
    #[prost(string, required, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub(super) struct StringStringEntryProto {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
pub(super) struct GraphProto {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<NodeProto>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<TensorProto>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfoProto>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfoProto>,
}

#[derive(Message)]
pub(super) struct NodeProto {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<AttributeProto>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

/// A setting of a node. It has one value, in the field that `type` selects.
#[derive(Message)]
pub(super) struct AttributeProto {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(float, optional, tag = "2")]
    f: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(message, optional, tag = "5")]
    t: Option<TensorProto>,
    #[prost(float, repeated, tag = "7")]
    floats: Vec<f32>,
    #[prost(int64, repeated, tag = "8")]
    ints: Vec<i64>,
    #[prost(string, repeated, tag = "9")]
    strings: Vec<String>,
    #[prost(int32, tag = "20")]
    r#type: i32,
}

impl AttributeProto {
    pub fn float(name: &str, value: f32) -> Self {
        Self { name: name.into(), r#type: 1, f: Some(value), ..Self::default() }
    }

    pub fn int(name: &str, value: i64) -> Self {
        Self { name: name.into(), r#type: 2, i: Some(value), ..Self::default() }
    }

    pub fn tensor(name: &str, value: TensorProto) -> Self {
        Self { name: name.into(), r#type: 4, t: Some(value), ..Self::default() }
    }

    pub fn floats(name: &str, floats: Vec<f32>) -> Self {
        Self { name: name.into(), r#type: 6, floats, ..Self::default() }
    }

    pub fn ints(name: &str, ints: Vec<i64>) -> Self {
        Self { name: name.into(), r#type: 7, ints, ..Self::default() }
    }

    pub fn strings(name: &str, strings: Vec<String>) -> Self {
        Self { name: name.into(), r#type: 8, strings, ..Self::default() }
    }
}

/// A constant array, in row-major order. The constructors give a vector.
#[derive(Message)]
pub(super) struct TensorProto {
    #[prost(int64, repeated, tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    /// Holds booleans.
    #[prost(int32, repeated, tag = "5")]
    int32_data: Vec<i32>,
    #[prost(string, repeated, tag = "6")]
    string_data: Vec<String>,
    #[prost(int64, repeated, tag = "7")]
    int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(double, repeated, tag = "10")]
    double_data: Vec<f64>,
}

impl TensorProto {
    pub fn doubles(values: impl IntoIterator<Item = f64>) -> Self {
        let double_data = Vec::from_iter(values);
        let empty = Self::vector(DOUBLE, double_data.len());
        Self { double_data, ..empty }
    }

    pub fn integers(values: impl IntoIterator<Item = i64>) -> Self {
        let int64_data = Vec::from_iter(values);
        let empty = Self::vector(INT64, int64_data.len());
        Self { int64_data, ..empty }
    }

    pub fn indices(values: impl IntoIterator<Item = usize>) -> Self {
        Self::integers(values.into_iter().map(|index| index as i64))
    }

    pub fn booleans(values: impl IntoIterator<Item = bool>) -> Self {
        let int32_data = Vec::from_iter(values.into_iter().map(i32::from));
        let empty = Self::vector(BOOL, int32_data.len());
        Self { int32_data, ..empty }
    }

    pub fn strings(string_data: Vec<String>) -> Self {
        let empty = Self::vector(STRING, string_data.len());
        Self { string_data, ..empty }
    }

    /// The same values as a matrix with `n_rows` rows.
    pub fn into_matrix(self, n_rows: usize) -> Self {
        Self { dims: vec![n_rows as i64, self.dims[0] / n_rows as i64], ..self }
    }

    fn vector(data_type: i32, length: usize) -> Self {
        Self { dims: vec![length as i64], data_type, ..Self::default() }
    }
}

/// The name, element type and shape of an input or an output.
#[derive(Message)]
pub(super) struct ValueInfoProto {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    r#type: TypeProto,
}

impl ValueInfoProto {
    /// A matrix with any number of rows, or a vector of any length if `n_columns` is `None`.
    pub fn batch(name: &str, elem_type: i32, n_columns: Option<usize>) -> Self {
        let rows = DimensionProto { dim_value: None, dim_param: Some("n_rows".into()) };
        let columns =
            n_columns.map(|size| DimensionProto { dim_value: Some(size as i64), dim_param: None });
        let shape = TensorShapeProto { dim: [rows].into_iter().chain(columns).collect() };
        let tensor_type = TensorTypeProto { elem_type, shape };
        Self { name: name.into(), r#type: TypeProto { tensor_type } }
    }
}

#[derive(Message)]
struct TypeProto {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorTypeProto,
}

#[derive(Message)]
struct TensorTypeProto {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: TensorShapeProto,
}

#[derive(Message)]
struct TensorShapeProto {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<DimensionProto>,
}

/// A fixed size, or the name of a size that varies.
#[derive(Message)]
struct DimensionProto {
    #[prost(int64, optional, tag = "1")]
    dim_value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    dim_param: Option<String>,
}
