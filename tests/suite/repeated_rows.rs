//! Duplicate rows and user-given groups of rows. They must stay on one side of a validation split,
//! and duplicates must not count as independent samples in a confidence bound.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use robust_linear::{AnyModel, Bandwidth, Csr, Error, Lp, RobustLinear, row_groups};

use crate::support::{assert_refused, csr_parts, normal, overlapping, rng};

/// Generates 150 random rows with random labels, and repeats each row six times. Gaussian noise
/// with standard deviation `jitter` is added to every copy.
fn duplicated_table(jitter: f64) -> (Array2<f64>, Array1<bool>) {
    let rng = &mut rng(0);
    let x = Array2::from_shape_simple_fn((150, 5), || normal(rng));
    let y = Array1::from_shape_simple_fn(150, || rng.random());
    let rows = Vec::from_iter((0..900).map(|row| row % 150));
    (x.select(Axis(0), &rows).mapv(|value| value + jitter * normal(rng)), y.select(Axis(0), &rows))
}

#[test]
fn duplicates_form_groups_but_rows_equal_by_chance_do_not() {
    let (mut x, y) = duplicated_table(0.0);
    x.column_mut(0).mapv_inplace(|value| if value > 1.0 { f64::NAN } else { value.max(0.0) });
    // `row_groups` gives each row the index of the first row in its group.
    let expected = Vec::from_iter((0..900).map(|row| row % 150));
    assert_eq!(row_groups(&x, &y, None).unwrap(), expected);
    let (offsets, indices, values) = csr_parts(&x);
    assert_eq!(row_groups(&Csr::new(5, &offsets, &indices, &values), &y, None).unwrap(), expected);
    assert_refused(row_groups(&x, &y, Some(&[0])), "group numbers");

    // These tables have so few possible rows that independent draws are often equal, so equal rows
    // are no sign of copying. They hold a categorical column as codes, the same column one-hot
    // encoded, five binary columns, and nine identical binary columns.
    type CellValue = fn(usize, usize) -> usize;
    let tables: [(usize, CellValue); 4] = [
        (1, |row, _| row % 40),
        (40, |row, column| usize::from(row % 40 == column)),
        (5, |row, column| row >> column & 1),
        (9, |row, _| row % 2),
    ];
    for (n_columns, cell_value) in tables {
        let x =
            Array2::from_shape_fn((900, n_columns), |(row, column)| cell_value(row, column) as f64);
        for y in [&y, &Array1::from_shape_fn(900, |row| row % 40 < 2)] {
            assert!(row_groups(&x, y, None).unwrap().into_iter().eq(0..900), "{n_columns}");
        }
    }
}

/// Ten binary columns allow only 1,024 distinct rows, so many rows are equal by chance. The
/// duplicates only stand out when the oversampled class is examined on its own.
#[test]
fn an_oversampled_class_is_detected_in_a_table_with_few_distinct_rows() {
    let rng = &mut rng(0);
    let x = Array2::from_shape_simple_fn((3000, 10), || f64::from(rng.random::<bool>()));
    let rows = Vec::from_iter((120..3000).chain((0..1200).map(|row| row % 120)));
    // The first 2,880 rows are negative. They are followed by ten copies of 120 positive rows.
    let y = Vec::from_iter(rows.iter().map(|&row| row < 120));
    let groups = row_groups(&x.select(Axis(0), &rows), &y, None).unwrap();
    assert!((2880..4080).all(|row| groups[row] == groups[2880 + (row - 2880) % 120]));
}

/// The labels are random, so the true error is 50%. Validating on duplicates of training rows would
/// give an estimate near 0%.
#[test]
fn no_validation_split_rewards_memorising() {
    for (jitter, norm) in [(0.0, Lp::INFINITY), (0.0, Lp::TWO), (1e-6, Lp::INFINITY)] {
        let ((x, y), builder) = (duplicated_table(jitter), AnyModel::builder().norm(norm));
        let builder =
            if jitter > 0.0 { builder.groups((0..900).map(|row| row % 150)) } else { builder };
        let choice = builder.choose(&x, &y, 0.001).unwrap();
        let errors =
            Vec::from_iter(choice.trials.iter().filter_map(|trial| trial.errors.clone().ok()));
        // `errors[0]` is a candidate model's clean error on the validation set.
        assert!(errors.len() >= 3 && errors.iter().all(|errors| errors[0] > 0.35), "{choice}");
    }

    let ((x, y), builder) = (duplicated_table(0.0), RobustLinear::builder());
    let by_label = builder.groups(y.iter().map(|&label| usize::from(label)));
    assert_refused(by_label.cross_validate(&x, &y, 0.0, &[Bandwidth::Auto], 3), "too few groups");
}

#[test]
fn duplicates_do_not_tighten_a_confidence_bound() {
    let (x, y) = overlapping(400, 3, 0);
    let rows = Vec::from_iter((0..2400).map(|row| row % 400));
    let (copies, labels) = (x.select(Axis(0), &rows), y.select(Axis(0), &rows));
    let model = RobustLinear::from_weights(&[1.0, 0.5, 0.3], 0.0, [-1, 1]).unwrap();
    let [once, repeated] =
        [model.evaluate(&x, &y, 0.1), model.evaluate(&copies, &labels, 0.1)].map(Result::unwrap);
    let bound = |evaluation: &robust_linear::Evaluation| {
        evaluation.overall().robust_error_bound(0.95).unwrap()
    };
    assert_eq!((repeated.overall().rows(), bound(&repeated)), (2400, bound(&once)));
    // A design effect of 4 counts every four rows as one independent sample.
    assert!(bound(&once.clone().with_design_effect(4.0).unwrap()) > bound(&once) + 0.02);

    // Bounding the false-positive rate by 1% at 95% confidence needs 299 negative rows, and only
    // 200 are distinct.
    let result = model.with_false_positive_bound(&copies, &labels, 0.01, 0.95);
    assert!(matches!(result, Err(Error::TooFewNegatives { needed: 299, found: 200, .. })));
}
