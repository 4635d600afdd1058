//! What an attacker can do to one column of a record.

use ndarray::ArrayView1;

#[derive(Clone, Debug)]
pub(super) struct Moves {
    pub may_rise: bool,
    pub may_fall: bool,
    pub is_whole: bool,
    pub scale: f64,
    pub range: [f64; 2],
    pub switch_cost: f64,
    /// Those of the values that a number has.
    pub deviation: f64,
    pub has_fractions: bool,
}

impl Moves {
    /// Any move at all, in a column with these `values`.
    pub fn free(values: ArrayView1<'_, f64>, eps: f64) -> Self {
        let filled = ndarray::Array1::from_iter(values.iter().copied().filter(|own| !own.is_nan()));
        Self {
            may_rise: true,
            may_fall: true,
            is_whole: false,
            scale: 1.0,
            range: [f64::NEG_INFINITY, f64::INFINITY],
            // A certificate would flatter the model if no switch were affordable by default.
            switch_cost: if eps > 0.0 { eps.min(1.0) } else { 1.0 },
            deviation: if filled.is_empty() { 0.0 } else { filled.std(0.0) },
            has_fractions: filled.iter().any(|value| value.fract() != 0.0),
        }
    }

    pub fn is_open(&self) -> bool {
        self.may_rise || self.may_fall
    }

    /// That of a category, which may be spread over several columns.
    pub fn least_switch_cost(members: &[Self]) -> f64 {
        members.iter().map(|own| own.switch_cost).fold(f64::INFINITY, f64::min)
    }
}
