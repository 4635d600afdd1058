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
    /// Whether the caller gave this column a scale, or a switch cost, by its name.
    pub has_own_scale: bool,
    pub has_own_cost: bool,
    /// Those of the values that a number has.
    pub deviation: f64,
    pub has_fractions: bool,
}

impl Moves {
    /// Any move at all, in a column with these `values`.
    pub fn free(values: ArrayView1<'_, f64>, eps: f64) -> Self {
        // An infinite cell stands as the greatest float, and says nothing of the spread.
        let is_ordinary = |value: &f64| value.abs() < f64::MAX;
        let filled = ndarray::Array1::from_iter(values.iter().copied().filter(is_ordinary));
        Self {
            may_rise: true,
            may_fall: true,
            is_whole: false,
            scale: 1.0,
            range: [f64::NEG_INFINITY, f64::INFINITY],
            // A certificate would flatter the model if no switch were affordable by default.
            switch_cost: if eps > 0.0 { eps.min(1.0) } else { 1.0 },
            has_own_scale: false,
            has_own_cost: false,
            deviation: if filled.is_empty() { 0.0 } else { filled.std(0.0) },
            has_fractions: filled.iter().any(|value| value.fract() != 0.0),
        }
    }

    pub fn is_open(&self) -> bool {
        self.may_rise || self.may_fall
    }

    pub fn has_range(&self) -> bool {
        self.range != [f64::NEG_INFINITY, f64::INFINITY]
    }

    /// Whether it has a scale, a switch cost or a direction, which mean that it was meant to move.
    pub fn is_meant_to_move(&self) -> bool {
        self.has_own_scale || self.has_own_cost || self.may_rise != self.may_fall
    }

    /// Whether any of some neighbouring 0/1 columns has a rule that treats it as a column of its own.
    pub fn have_own_rules(members: &[Self]) -> bool {
        members.iter().any(|own| {
            own.is_whole
                || own.has_own_scale
                || own.has_range()
                || own.may_rise != own.may_fall
                || own.is_open() != members[0].is_open()
                || own.switch_cost != members[0].switch_cost
        })
    }

    /// The moves of a column that has only ever held 0 and 1. It is flipped at the cost of a switch,
    /// as a yes/no column is, unless its rules show it to be a number.
    pub fn of_flag(&self) -> Self {
        let [low, high] = self.range;
        let scale = self.switch_cost.recip();
        match (self.has_range(), self.is_whole) {
            _ if self.has_own_scale => self.clone(),
            (true, _) if low < 0.0 || high > 1.0 => self.clone(),
            // It may be a count, so it is not held within 0 and 1.
            (false, true) => Self { scale, ..self.clone() },
            _ => {
                Self { scale, is_whole: true, range: [low.max(0.0), high.min(1.0)], ..self.clone() }
            }
        }
    }

    /// Whether its only values are 0 and 1.
    pub fn is_flip(&self) -> bool {
        self.is_whole && self.range == [0.0, 1.0] && !self.has_own_scale
    }

    /// That of a category, which may be spread over several columns.
    pub fn least_switch_cost(members: &[Self]) -> f64 {
        members.iter().map(|own| own.switch_cost).fold(f64::INFINITY, f64::min)
    }
}
