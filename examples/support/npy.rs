//! Reads NumPy's `.npy` arrays and SciPy's `.npz` CSR matrices, with any common numeric type. A
//! file is read in chunks, so reading takes little more memory than the result.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use ndarray::{Array, ArrayD, Dimension, Ix1};
use ndarray_npy::npy::header::Header;
use ndarray_npy::{ReadDataError, ReadableElement};
use robust_linear::Csr;

const CHUNK_LENGTH: usize = 1 << 16;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// An array element, held exactly. An `f64` alone would merge distinct 64-bit integer labels.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Number {
    nearest: f64,
    /// The exact value minus `nearest`. It is nonzero only for integers beyond 2⁵³.
    remainder: i32,
}

impl Number {
    fn from_integer(value: impl Into<i128>) -> Self {
        let value: i128 = value.into();
        Self { nearest: value as f64, remainder: (value - value as f64 as i128) as i32 }
    }

    fn from_float(value: impl Into<f64>) -> Self {
        Self { nearest: value.into(), remainder: 0 }
    }

    /// The exact value, if it is a 64-bit integer beyond 2⁵³, where an `f64` may not hold it
    /// exactly.
    fn as_large_integer(self) -> Option<serde_json::Number> {
        let value = (self.nearest as i128).saturating_add(self.remainder.into());
        let integer = i64::try_from(value).map(Into::into).or(u64::try_from(value).map(Into::into));
        integer.ok().filter(|_| value.unsigned_abs() > 1 << f64::MANTISSA_DIGITS)
    }
}

impl From<Number> for f64 {
    fn from(number: Number) -> Self {
        number.nearest
    }
}

impl From<Number> for serde_json::Value {
    fn from(number: Number) -> Self {
        number.as_large_integer().map_or(number.nearest.into(), Self::Number)
    }
}

/// An integer is written as an integer, so that an exported model's labels have that type.
#[cfg(feature = "onnx")]
impl serde::Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.as_large_integer(), self.nearest as i64) {
            (Some(integer), _) => integer.serialize(serializer),
            (None, integer) if integer as f64 == self.nearest => integer.serialize(serializer),
            (None, _) => self.nearest.serialize(serializer),
        }
    }
}

impl std::fmt::Debug for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.as_large_integer() {
            Some(integer) => write!(formatter, "{integer}"),
            None => write!(formatter, "{:?}", self.nearest),
        }
    }
}

/// The parts of a CSR matrix.
pub struct CsrArrays {
    columns: usize,
    offsets: Vec<i64>,
    indices: Vec<i32>,
    values: Vec<f64>,
}

impl CsrArrays {
    pub fn rows(&self) -> Csr<'_, f64, i32, i64> {
        Csr::new(self.columns, &self.offsets, &self.indices, &self.values)
    }
}

pub fn read_dense<D: Dimension>(path: &Path) -> Result<Array<f64, D>, String> {
    read_file(path, |file, size| parse(file, size, f64::from))
}

pub fn read_labels(path: &Path) -> Result<Array<Number, Ix1>, String> {
    read_file(path, |file, size| parse(file, size, |label| label))
}

/// Whether the array's type is `float64`.
pub fn holds_f64(path: &Path) -> Result<bool, String> {
    read_file(path, |mut file, _| {
        let descriptor = Header::from_reader(&mut file)?.type_descriptor;
        Ok(descriptor.as_string().is_some_and(|name| name.ends_with("f8")))
    })
}

/// Calls `read` with the file and its size.
fn read_file<T>(path: &Path, read: impl Fn(&mut dyn Read, u64) -> Result<T>) -> Result<T, String> {
    let open_and_read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        read(&mut BufReader::new(file), size)
    };
    open_and_read().map_err(|error| format!("{}: {error}", path.display()))
}

pub fn read_sparse(path: &Path) -> Result<CsrArrays, String> {
    let read = || -> Result<CsrArrays> {
        let mut archive = zip::ZipArchive::new(File::open(path)?)?;
        let mut format = Vec::new();
        archive
            .by_name("format.npy")
            .map_err(|_| missing_entry_message("format.npy"))?
            .read_to_end(&mut format)?;
        // A square CSC matrix would otherwise pass as its transpose.
        if !format.ends_with(b"csr") {
            return Err("it is not in CSR form; save `x.tocsr()`".into());
        }
        let shape = read_entry(&mut archive, "shape.npy", |length| length as usize)?;
        Ok(CsrArrays {
            columns: *shape.get(1).ok_or("it has one dimension")?,
            offsets: read_entry(&mut archive, "indptr.npy", |offset| offset as i64)?,
            indices: read_entry(&mut archive, "indices.npy", |index| index as i32)?,
            values: read_entry(&mut archive, "data.npy", |value| value)?,
        })
    };
    read().map_err(|error| format!("{}: {error}", path.display()))
}

/// Reads the one-dimensional array `name` from an `.npz` archive.
fn read_entry<T: Clone + Default>(
    archive: &mut zip::ZipArchive<File>,
    name: &str,
    convert: fn(f64) -> T,
) -> Result<Vec<T>> {
    let mut file = archive.by_name(name).map_err(|_| missing_entry_message(name))?;
    let size = file.size();
    let array = parse::<T, Ix1>(&mut file, size, |value| convert(value.into()))?;
    // Read to the end of the entry, where the zip reader verifies the checksum.
    std::io::copy(&mut file, &mut std::io::sink())?;
    Ok(array.into_raw_vec_and_offset().0)
}

fn missing_entry_message(name: &str) -> String {
    format!("it has no {name}; save a matrix with `scipy.sparse.save_npz`")
}

/// Parses an `.npy` file of `size` bytes into a row-major array, whatever the file's own layout.
fn parse<T: Clone + Default, D: Dimension>(
    mut file: &mut dyn Read,
    size: u64,
    convert: impl Fn(Number) -> T,
) -> Result<Array<T, D>> {
    let header = Header::from_reader(&mut file)?;
    let length =
        header.shape.iter().try_fold(1_u64, |length, &side| length.checked_mul(side as u64));
    // Every element takes at least one byte, so a corrupt header cannot force a huge allocation.
    if length.is_none_or(|length| length > size) {
        return Err(ReadDataError::MissingData.into());
    }
    let mut array = ArrayD::from_elem(header.shape.clone(), T::default());
    let mut remaining = array.len();
    let in_file_order = if header.layout.is_fortran() {
        array.view_mut().reversed_axes()
    } else {
        array.view_mut()
    };
    let mut cells = in_file_order.into_iter();
    while remaining > 0 {
        let chunk = read_chunk(file, &header, remaining.min(CHUNK_LENGTH))?;
        remaining -= chunk.len();
        chunk.into_iter().zip(&mut cells).for_each(|(value, cell)| *cell = convert(value));
    }
    let shape = header.shape;
    array.into_dimensionality().map_err(|_| {
        format!(
            "its shape is {shape:?}, but {} dimensions are needed; see `ravel` and `reshape`",
            D::NDIM.unwrap_or(0)
        )
        .into()
    })
}

/// Reads the next `length` elements, by trying each element type until one matches the header.
fn read_chunk(file: &mut dyn Read, header: &Header, length: usize) -> Result<Vec<Number>> {
    macro_rules! try_as {
        ($to_number:expr => $($number:ty),*) => {$(
            let bytes = file.take((length * size_of::<$number>()) as u64);
            match <$number>::read_to_end_exact_vec(bytes, &header.type_descriptor, length) {
                Err(ReadDataError::WrongDescriptor(_)) => {}
                result => return Ok(result?.into_iter().map($to_number).collect()),
            }
        )*};
    }
    try_as!(Number::from_float => f64, f32, i32, u32, i16, u16, i8, u8, bool);
    try_as!(Number::from_integer => i64, u64);
    Err("its element type is not a common float, integer or boolean type; save it after `.astype(\"float64\")`, and encode strings as integers".into())
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Ix2};
    use ndarray_npy::{WritableElement, WriteNpyExt};

    use super::*;

    fn saved<T: WritableElement>(array: &Array2<T>) -> Vec<u8> {
        let mut bytes = Vec::new();
        array.write_npy(&mut bytes).unwrap();
        bytes
    }

    fn read(mut bytes: &[u8]) -> Result<Array2<f64>> {
        let size = bytes.len() as u64;
        parse::<f64, Ix2>(&mut bytes, size, f64::from)
    }

    #[test]
    fn every_type_and_layout_gives_the_same_rows() {
        let values =
            Array2::from_shape_fn((300, 500), |(row, column)| ((7 * row + column) % 100) as u8);
        let column_major = values.t().as_standard_layout().into_owned().reversed_axes();
        macro_rules! saved_as {
            ($($number:ty),*) => { [saved(&column_major), $(saved(&values.mapv(|byte| byte as $number))),*] };
        }
        for file in saved_as!(f64, f32, i64, u64, i32, u32, i16, u16, i8) {
            let found = read(&file).unwrap();
            assert!(found == values.mapv(f64::from) && found.is_standard_layout());
            assert!(read(&file[..file.len() - 1]).is_err() && read(&file[..200]).is_err());
        }
    }

    #[test]
    fn long_integer_labels_stay_apart_and_keep_their_digits() {
        let ids =
            Array2::from_shape_fn((1, 4), |(_, index)| 9_000_000_000_000_000_001 + index as i64);
        let file = saved(&ids);
        let labels =
            parse::<Number, Ix2>(&mut &file[..], file.len() as u64, |label| label).unwrap();
        assert!(labels.iter().is_sorted_by(|a, b| a < b));
        assert_eq!(labels.mapv(|label| serde_json::Value::from(label).as_i64().unwrap()), ids);
    }

    #[test]
    fn a_file_is_never_held_whole() {
        /// A reader that records the size of the largest single read.
        struct RecordingReader<'a>(&'a [u8], usize);
        impl Read for RecordingReader<'_> {
            fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
                self.1 = self.1.max(buffer.len());
                self.0.read(buffer)
            }
        }
        let file = saved(&Array2::<f64>::ones((1000, 1000)));
        let mut reader = RecordingReader(&file, 0);
        parse::<f64, Ix2>(&mut reader, file.len() as u64, f64::from).unwrap();
        assert!(reader.1 < file.len() / 10);
    }
}
