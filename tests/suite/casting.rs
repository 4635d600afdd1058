//! Tests of `cast`, which converts a model between `f32` and `f64`.

use approx::assert_relative_eq;
use ndarray::{Array1, Array2, Axis, array};
use robust_linear::{AnyModel, Calibrated, Lp, RobustAdditive, RobustLinear, StepFunction, Threat};

use crate::support::{NON_BASELINE_METHODS, assert_refused, overlapping, parameter_bits};

#[test]
fn every_kind_keeps_its_predictions_and_radii_when_cast() {
    let (x, y) = overlapping(200, 3, 0);
    let x_f32 = x.mapv(|value| value as f32);
    let x = x_f32.mapv(f64::from);
    for method in NON_BASELINE_METHODS {
        let model = method
            .fit(&x, &y, 0.1)
            .unwrap()
            .with_threat(Threat::new(Lp::INFINITY).only_rise(0))
            .unwrap();
        let model_f32 = model.cast::<f32>().unwrap();
        assert_eq!(model_f32.predict(&x_f32), model.predict(&x));
        // A radius can be infinite or huge, so compare the radii only up to 1,000.
        let capped = |radii: Array1<f64>| radii.mapv(|radius| radius.min(1e3));
        assert_relative_eq!(
            capped(model_f32.certified_radius(&x_f32).unwrap().mapv(f64::from)),
            capped(model.certified_radius(&x).unwrap()),
            epsilon = 1e-5,
            max_relative = 1e-5
        );
        assert_eq!(parameter_bits(&model_f32.cast::<f64>().unwrap()), parameter_bits(&model_f32));
    }
}

/// The thresholds include values outside the range of `f32`, and two that round to the same `f32`.
#[test]
fn casting_keeps_every_f32_on_the_same_side_of_each_threshold() {
    let thresholds = [-1e300, -1e39, 0.1, 0.1 + 1e-12, 0.7, 1.0, 1e39];
    let function = StepFunction::new(0, thresholds, Array1::range(0.0, 8.0, 1.0).to_vec()).unwrap();
    let model = RobustAdditive::from_steps(1, [function], 0.0, [0, 1]).unwrap();
    let around_thresholds =
        [0.1_f32, 0.7, 1.0].map(|value| [value.next_down(), value, value.next_up()]);
    let x = Array1::from_iter(around_thresholds.into_iter().flatten().chain([f32::MIN, f32::MAX]))
        .insert_axis(Axis(1));
    let scores = model.cast::<f32>().unwrap().scores(&x).unwrap();
    assert_eq!(scores.mapv(f64::from), model.scores(&x.mapv(f64::from)).unwrap());
}

#[test]
fn casting_keeps_the_calibration() {
    let (x, y) = overlapping(200, 2, 0);
    let calibrated = Calibrated::fit(RobustLinear::fit(&x, &y, 0.1).unwrap(), &x, &y).unwrap();
    let probabilities_f32 =
        calibrated.cast::<f32>().unwrap().probabilities(&array![[0.5, -1.0]]).unwrap();
    assert_relative_eq!(
        probabilities_f32.mapv(f64::from),
        calibrated.probabilities(&array![[0.5, -1.0]]).unwrap(),
        epsilon = 1e-6
    );
}

#[test]
fn a_weight_that_overflows_f32_is_refused() {
    assert_refused(
        RobustLinear::from_weights(&[1e39], 0.0, [0, 1]).unwrap().cast::<f32>(),
        "overflows",
    );
}

/// `with_false_positive_bound` puts the decision threshold above the highest negative scores.
/// Rounding to `f32` must not move any of them across it.
#[test]
fn casting_keeps_the_decision_threshold_above_tied_negative_scores() {
    // Each generator makes a table of negative rows, many of which tie for the highest score. The
    // third has ties up to rounding (0.1 + 0.2 against 0.3), and the last has only equal scores.
    let row_generators: [fn(usize) -> [f64; 2]; 4] = [
        |row| [(row % 2) as f64, 0.0],
        |row| [-((row % 2) as f64), 0.0],
        |row| [[0.0, 0.0], [0.1, 0.2], [0.3, 0.0]][row % 3],
        |_| [0.0, 0.0],
    ];
    let steps =
        [0, 1].map(|column| StepFunction::new(column, [-0.5, 0.05], [-1.0, 0.0, 0.1]).unwrap());
    let additive = RobustAdditive::from_steps(2, steps, 0.0, [false, true]).unwrap();
    let linear = RobustLinear::from_weights(&[1.0, 1.0], 0.0, [false, true]).unwrap();
    for make_row in row_generators {
        let (x, y) = (Array2::from((0..1000).map(make_row).collect::<Vec<_>>()), [false; 1000]);
        let models: [AnyModel<f64, bool>; 2] = [
            linear.with_false_positive_bound(&x, &y, 0.01, 0.95).unwrap().into(),
            additive.with_false_positive_bound(&x, &y, 0.01, 0.95).unwrap().into(),
        ];
        for model in models {
            let model_f32 = model.cast::<f32>().unwrap();
            assert_eq!(
                model_f32.clean_error(&x.mapv(|value| value as f32), &y).unwrap(),
                0.0,
                "{model:?}"
            );
        }
    }
}
