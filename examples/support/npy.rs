//! Reading what NumPy and SciPy save, with any common type of number, as `f64`.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use ndarray::{Array, Dimension, Ix1};
use ndarray_npy::{ReadNpyError, ReadNpyExt};
use robust_linear::Csr;

/// The parts of a CSR matrix.
pub struct Sparse {
    columns: usize,
    offsets: Vec<i64>,
    indices: Vec<i64>,
    values: Vec<f64>,
}

impl Sparse {
    pub fn rows(&self) -> Csr<'_, f64, i64> {
        Csr::new(self.columns, &self.offsets, &self.indices, &self.values)
    }
}

pub fn read_dense<D: Dimension>(path: &Path) -> Result<Array<f64, D>, String> {
    let read = || parse(&std::fs::read(path)?);
    read().map_err(|error| format!("{}: {error}", path.display()))
}

pub fn read_sparse(path: &Path) -> Result<Sparse, String> {
    let read = || -> Result<Sparse, Box<dyn Error>> {
        let mut archive = zip::ZipArchive::new(File::open(path)?)?;
        let mut bytes_of = |name: &str| -> Result<Vec<u8>, Box<dyn Error>> {
            let missing =
                |_| format!("it has no {name}; save a matrix with `scipy.sparse.save_npz`");
            let mut bytes = Vec::new();
            archive.by_name(name).map_err(missing)?.read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        // A square CSC matrix would otherwise pass as its transpose.
        if !bytes_of("format.npy")?.ends_with(b"csr") {
            return Err("it is not in CSR form; save `x.tocsr()`".into());
        }
        let mut numbers =
            |name: &str| Ok::<_, Box<dyn Error>>(parse::<Ix1>(&bytes_of(name)?)?.to_vec());
        let whole = |numbers: Vec<f64>| numbers.into_iter().map(|number| number as i64).collect();
        Ok(Sparse {
            columns: *numbers("shape.npy")?.get(1).ok_or("it has one dimension")? as usize,
            offsets: whole(numbers("indptr.npy")?),
            indices: whole(numbers("indices.npy")?),
            values: numbers("data.npy")?,
        })
    };
    read().map_err(|error| format!("{}: {error}", path.display()))
}

fn parse<D: Dimension>(bytes: &[u8]) -> Result<Array<f64, D>, Box<dyn Error>> {
    macro_rules! try_as {
        ($($number:ty => $widen:expr),*) => {$(
            match Array::<$number, D>::read_npy(bytes) {
                Err(ReadNpyError::WrongDescriptor(_)) => {}
                result => return Ok(result?.mapv_into_any($widen)),
            }
        )*};
    }
    try_as!(f64 => |value| value, f32 => f64::from, i64 => |value| value as f64, i32 => f64::from);
    try_as!(i16 => f64::from, i8 => f64::from, u8 => f64::from, bool => f64::from);
    Err("it holds no floats, integers or booleans of a usual size; save it after `.astype(\"float64\")`".into())
}
