//! `SmoothedRisk`, the smoothed 0-1 loss of a linear model. Its value, derivatives and Lipschitz
//! constant are checked against closed forms and finite differences.
//!
//! `SmoothedRisk::new(x, y, ε, h)` is the mean of `Q((y·w·x − ε) / h)` over the rows, where `h` is
//! the bandwidth and the smoothing function `Q` falls from 1 to 0.

use approx::assert_relative_eq;
use ndarray::{Array1, array};
use robust_linear::{Gaussian, Sigmoid, SmoothedRisk, Smoothing};

use crate::support::{normals, overlapping, rng};

#[test]
fn value_gradient_and_hessian_match_the_formula_and_finite_differences() {
    for (rows, columns) in [(7, 1), (301, 5), (1000, 17), (5003, 67)] {
        let (x, y) = overlapping(rows, columns, 0);
        let [w, v] = [1, 2]
            .map(|seed| Array1::from(normals(&mut rng(seed), columns)) / (columns as f64).sqrt());
        let gaussian = SmoothedRisk::new(&x, &y, 0.2, 0.4).unwrap();
        for (risk, smoothing) in [
            (gaussian.clone().with_smoothing(Sigmoid).unwrap(), &Sigmoid as &dyn Smoothing),
            (gaussian, &Gaussian),
        ] {
            let (value, gradient) = risk.value_and_gradient(&w).unwrap();
            let margins = x.dot(&w) * y.mapv(f64::from);
            assert_relative_eq!(
                value,
                margins.mapv(|margin| smoothing.value((margin - 0.2) / 0.4)).mean().unwrap(),
                max_relative = 1e-12
            );

            let [at_plus, at_minus] =
                [1e-5, -1e-5].map(|step| risk.value_and_gradient(&(&w + &v * step)).unwrap());
            let product = risk.hessian_product(&w, &v).unwrap();
            assert_relative_eq!(gradient.dot(&v), (at_plus.0 - at_minus.0) / 2e-5, epsilon = 1e-8);
            assert_relative_eq!(product, (at_plus.1 - at_minus.1) / 2e-5, epsilon = 1e-7);
            assert!(product.dot(&v).abs() <= risk.lipschitz_constant().unwrap() * v.dot(&v));
        }
        let x_f32 = x.mapv(|value| value as f32);
        let [from_f32, from_f64] =
            [SmoothedRisk::new(&x_f32, &y, 0.25, 0.4), SmoothedRisk::new(&x, &y, 0.25, 0.4)]
                .map(|risk| risk.unwrap().value_and_gradient(&w).unwrap());
        assert_relative_eq!(from_f32.1, from_f64.1, epsilon = 1e-6);
    }
}

/// Lemma 3.1 of Dohmatob (2024) gives the gradient's Lipschitz constant as `α‖XᵀX / n‖ / h²`, where
/// `α = 1 / √(2πe)` is the maximum of `|Q″|` for Gaussian smoothing. Here the spectral norm
/// `‖XᵀX / n‖` is 4.5, and `h = 0.5`.
#[test]
fn the_lipschitz_constant_matches_its_closed_form() {
    let x = array![[3.0, 0.0], [0.0, 1.0]];
    let alpha = (2.0 * std::f64::consts::PI * std::f64::consts::E).sqrt().recip();
    assert_relative_eq!(
        SmoothedRisk::new(&x, &[1, -1], 0.0, 0.5).unwrap().lipschitz_constant().unwrap(),
        alpha * 4.5 / 0.25,
        max_relative = 1e-12
    );
}

#[test]
fn saturated_margins_give_finite_results() {
    let x = array![[1e4], [1e4]];
    let risk = SmoothedRisk::new(&x, &[1, -1], 0.5, 1e-6).unwrap();
    assert_eq!(risk.value_and_gradient(&[1.0]).unwrap(), (0.5, array![0.0]));
    assert_eq!(risk.hessian_product(&[1.0], &[1.0]).unwrap(), array![0.0]);
}

#[test]
fn the_lipschitz_constant_of_a_table_of_rank_one_is_finite() {
    for (columns, period) in
        (1..130).flat_map(|columns| [1, 2, 3, 5].map(|period| (columns, period)))
    {
        let x = ndarray::Array2::from_shape_fn((2, columns), |(row, column)| {
            if row == 0 && column % period == period - 1 { 2.0 } else { 0.0 }
        });
        let bound =
            SmoothedRisk::new(&x, &[1, -1], 0.1, 1.0).unwrap().lipschitz_constant().unwrap();
        let expected = Gaussian.curvature_bound() * x.row(0).dot(&x.row(0)) / 2.0;
        assert_relative_eq!(bound, expected, max_relative = 1e-12);
    }
}
