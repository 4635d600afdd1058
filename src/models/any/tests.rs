//! End-to-end tests of training and certification with each SIMD instruction set, including those
//! of older processors.

use ndarray::{Array1, Array2};

use super::AnyModel;
use crate::numeric::simd::with_each_instruction_set;
use crate::{Lp, RobustAdditive, RobustLinear, RobustMulticlass};

/// The classes are 2 apart in column 0, and the other columns are noise. So no model is fully
/// robust at ε = 1, and a model that finds column 0 is robust at ε = 0.5.
#[test]
fn models_find_the_separating_column_with_each_instruction_set() {
    let y = Array1::from_shape_fn(300, |row| row % 2);
    let x = Array2::from_shape_fn((y.len(), 19), |(row, column)| match column {
        0 => 2.0 * y[row] as f64,
        _ => ((row * column) as f64).sin(),
    });
    let check = || {
        let models: [AnyModel<f64, usize>; 3] = [
            RobustLinear::builder().norm(Lp::INFINITY).fit(&x, &y, 0.5).unwrap().into(),
            RobustMulticlass::builder().norm(Lp::INFINITY).fit(&x, &y, 0.5).unwrap().into(),
            RobustAdditive::fit(&x, &y, 0.5).unwrap().into(),
        ];
        for model in models {
            assert_eq!(model.robust_error(&x, &y, 0.5).unwrap(), 0.0);
            assert!(model.robust_error(&x, &y, 1.0).unwrap() > 0.0);
        }
    };
    // The instruction set is overridden only on the current thread.
    let one_thread = rayon_core::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    one_thread.install(|| with_each_instruction_set(check));
}
