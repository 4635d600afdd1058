//! Sparse (CSR) input must give the same results as the equivalent dense table, and malformed
//! sparse input must be rejected.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2};
use rand::RngExt;
use robust_linear::baselines::{ConvexTraining, Perceptron};
use robust_linear::{Bandwidth, Csr, Lp, RobustAdditive, RobustLinear, Threat};

use crate::support::{assert_refused, csr_parts, parameter_bits, rng, table};

/// Generates a table with many zeros, whose other values lie between 4 and 9, so that its columns
/// are far from centred. Every 37th row is all zeros.
fn uncentred_table() -> (Array2<f64>, Array1<i8>) {
    let (mut x, y) = table((600, 6), 0, |rng, y, column| {
        if rng.random_bool([0.9, 0.3][column % 2] + 0.08 * y) {
            5.0 + y + 3.0 * rng.random::<f64>()
        } else {
            0.0
        }
    });
    x.slice_mut(ndarray::s![..;37, ..]).fill(0.0);
    (x, y)
}

#[test]
fn sparse_rows_give_the_dense_results() {
    let (dense, y) = uncentred_table();
    let (offsets, indices, values) = csr_parts(&dense);
    let sparse = Csr::new(6, &offsets, &indices, &values);
    for threat in [
        Threat::new(Lp::ONE),
        Threat::new(Lp::TWO).range(.., 0.0, 9.0),
        Threat::new(Lp::INFINITY).range(.., 0.0, 9.0),
    ] {
        let builder = RobustLinear::builder()
            .threat(threat.clone())
            .bandwidth(Bandwidth::Fixed(1.0))
            .tolerance(1e-11);
        let model = builder.fit(&dense, &y, 0.3).unwrap();
        assert_relative_eq!(
            builder.fit(&sparse, &y, 0.3).unwrap().scores(&sparse).unwrap(),
            model.scores(&dense).unwrap(),
            epsilon = 1e-3
        );
        assert_relative_eq!(
            model.certified_radius(&sparse).unwrap(),
            model.certified_radius(&dense).unwrap(),
            max_relative = 1e-10
        );
        assert_eq!(model.evaluate(&sparse, &y, 0.3), model.evaluate(&dense, &y, 0.3));
        let convex = ConvexTraining::logistic().ridge(0.01).threat(threat);
        assert_relative_eq!(
            convex.fit(&sparse, &y, 0.3).unwrap().weights(),
            convex.fit(&dense, &y, 0.3).unwrap().weights(),
            epsilon = 1e-4
        );
    }
    assert_eq!(
        parameter_bits(&Perceptron::new().fit(&sparse, &y, 0.3).unwrap().model),
        parameter_bits(&Perceptron::new().fit(&dense, &y, 0.3).unwrap().model)
    );
}

#[test]
fn sparse_rows_give_the_dense_additive_model() {
    let (x, y) = uncentred_table();
    // Shift the non-zero values so that 0 is the minimum of some columns, an interior value of
    // others, and the maximum of the rest.
    let dense = Array2::from_shape_fn(x.dim(), |(row, column)| match x[(row, column)] {
        0.0 => 0.0,
        value => value - [0.0, 6.0, 12.0][column % 3],
    });
    let (offsets, indices, values) = csr_parts(&dense);
    let sparse = Csr::new(6, &offsets, &indices, &values);
    for threat in
        [Threat::new(Lp::INFINITY), Threat::new(Lp::TWO).only_rise(..3).negative_budget(0.5)]
    {
        let builder = RobustAdditive::builder().threat(threat).max_iterations(3);
        let model = builder.fit(&dense, &y, 0.3).unwrap();
        assert!(model.steps().len() >= 3);
        let scores = builder.fit(&sparse, &y, 0.3).unwrap().scores(&sparse).unwrap();
        assert_relative_eq!(scores, model.scores(&dense).unwrap(), epsilon = 1e-6);
        let radii = model.certified_radius(&dense).unwrap();
        assert_relative_eq!(model.certified_radius(&sparse).unwrap(), radii, max_relative = 1e-9);
        assert_eq!(model.evaluate(&sparse, &y, 0.3), model.evaluate(&dense, &y, 0.3));
        assert_eq!(model.importances(&sparse), model.importances(&dense));
    }
}

#[test]
fn unsorted_indices_give_the_sorted_result() {
    let (dense, y) = uncentred_table();
    let (offsets, mut indices, mut values) = csr_parts(&dense);
    let expected = parameter_bits(
        &RobustLinear::fit(&Csr::new(6, &offsets, &indices, &values), &y, 0.3).unwrap(),
    );
    for span in offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize) {
        indices[span.clone()].reverse();
        values[span].reverse();
    }
    assert_eq!(
        parameter_bits(
            &RobustLinear::fit(&Csr::new(6, &offsets, &indices, &values), &y, 0.3).unwrap()
        ),
        expected
    );
}

#[test]
fn malformed_csr_input_is_rejected() {
    let model = RobustLinear::from_weights(&[1.0, 1.0], 0.0, [0, 1]).unwrap();
    for (offsets, indices, expected_text) in [
        ([0, 0, 2], [1, 1], "row 1 repeats column 1"),
        ([0, 1, 2], [0, 2], "row 1 has a column index outside 0..2"),
        ([0, 1, 2], [-1, 0], "row 0 has a column index outside"),
        ([0, 3, 2], [0, 1], "row 0 ends before it starts, or past"),
        ([1, 1, 2], [0, 1], "offset 0"),
        ([0, 1, 1], [0, 1], "expected 1 sparse values, found 2"),
    ] {
        assert_refused(model.predict(&Csr::new(2, &offsets, &indices, &[1.0, 2.0])), expected_text);
    }
    assert_refused(model.predict(&Csr::new(2, &[0, 0, 1], &[1], &[f64::NAN])), "row 1, column 1");
    let never_zero = model.with_threat(Threat::default().range(.., 1.0, 2.0)).unwrap();
    assert_refused(
        never_zero.certified_radius(&Csr::new(2, &[0, 1], &[1], &[1.5])),
        "x is 0 at row 0, column 0",
    );
}

#[test]
fn a_table_too_wide_to_densify_can_be_fitted() {
    let (mut rng, (rows, columns)) = (rng(0), (20_000, 100_000));
    let y = Array1::from_shape_fn(rows, |row| row % 2);
    // Each row has two ones: one in the first six columns, whose parity gives the label, and one in
    // a random later column.
    let indices: Vec<usize> = (0..rows)
        .flat_map(|row| [2 * rng.random_range(0..3) + y[row], rng.random_range(6..columns)])
        .collect();
    let (offsets, values): (Vec<usize>, _) =
        ((0..=rows).map(|row| 2 * row).collect(), vec![1.0_f32; 2 * rows]);
    let x = Csr::new(columns, &offsets, &indices, &values);
    for norm in [Lp::TWO, Lp::INFINITY] {
        let linear = RobustLinear::builder().norm(norm).fit(&x, &y, 0.1).unwrap();
        let additive = RobustAdditive::builder().norm(norm).fit(&x, &y, 0.1).unwrap();
        for report in [linear.report(), additive.report()] {
            assert_eq!(report.unwrap().robust_error, 0.0);
        }
    }
}

#[cfg(feature = "sprs")]
#[test]
fn sprs_csr_matrices_and_their_views_are_accepted() {
    let (dense, y) = uncentred_table();
    let (offsets, indices, values) = csr_parts(&dense);
    let (model, matrix) = (
        RobustLinear::fit(&dense, &y, 0.3).unwrap(),
        sprs::CsMatI::new((600, 6), offsets, indices, values),
    );
    assert_eq!(
        model.predict(&matrix.slice_outer(100..)),
        model.predict(&dense.slice(ndarray::s![100.., ..]))
    );
    assert_refused(model.predict(&matrix.to_csc()), "CSC");
}
