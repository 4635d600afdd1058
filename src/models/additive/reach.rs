//! What the attacker can do to one column of one row. Every rounding here favours the safe side.

use super::score::Term;
use crate::data::POSITIVE;
use crate::numeric::directed::quotient;
use crate::threat::{Attacker, ColumnRules, Crossing};

/// A move into another cell.
#[derive(Clone, Copy, Debug)]
pub(super) struct Jump {
    /// The ε that it needs, rounded down.
    pub size: f64,
    /// The margin that it takes, in fixed point.
    pub gain: i128,
    /// The nearest value in that cell.
    pub to: f64,
}

/// One value of a row of one class, with the function that scores it.
#[derive(Clone, Copy)]
pub(super) struct Reach<'a> {
    term: &'a Term,
    rules: &'a ColumnRules,
    budget: f64,
    is_positive: bool,
    value: f64,
    cell: usize,
}

impl<'a> Reach<'a> {
    #[inline]
    pub fn new(term: &'a Term, attacker: &'a Attacker, class: usize, value: f64) -> Self {
        Self {
            term,
            rules: attacker.column(term.column),
            budget: attacker.budgets[class],
            is_positive: class == POSITIVE,
            value,
            cell: term.cell(value),
        }
    }

    /// The same with sizes in the units of the norm, whatever the class's budget.
    pub fn per_unit_budget(self) -> Self {
        Self { budget: 1.0, ..self }
    }

    /// The most that a jump of a size below `horizon` gains.
    #[inline]
    pub fn greatest_gain(self, horizon: f64) -> i128 {
        let mut greatest = 0;
        for rising in [true, false] {
            let mut passed = 0;
            while let Some(jump) = self.jump(rising, passed).filter(|jump| jump.size < horizon) {
                greatest = greatest.max(jump.gain);
                passed += 1;
            }
        }
        greatest
    }

    /// The jumps that gain more than any smaller one, by increasing size.
    pub fn best_jumps(self) -> impl Iterator<Item = Jump> {
        let jumps = |rising| (0..).map_while(move |passed| self.jump(rising, passed)).peekable();
        let (mut up, mut down) = (jumps(true), jumps(false));
        let by_size = std::iter::from_fn(move || match (up.peek(), down.peek()) {
            (Some(above), Some(below)) if below.size < above.size => down.next(),
            _ => up.next().or_else(|| down.next()),
        });
        let mut record = 0;
        by_size.filter(move |jump| {
            let is_record = jump.gain > record;
            record = record.max(jump.gain);
            is_record
        })
    }

    /// The jump that crosses one more threshold than `passed`, if there is one and the rules allow
    /// it. A level of a one-hot group moves only by a switch.
    #[inline(always)]
    fn jump(self, rising: bool, passed: usize) -> Option<Jump> {
        let crossed =
            if rising { self.cell + passed } else { self.cell.checked_sub(passed + 1)? };
        let &threshold = self.term.thresholds.get(crossed)?;
        if self.budget == 0.0 || self.rules.group().is_some() {
            return None;
        }
        let Crossing { size, to } = self.rules.crossing(self.value, threshold, rising)?;
        let cell =
            if self.rules.is_whole { self.term.cell(to) } else { crossed + usize::from(rising) };
        let size = quotient(size, self.budget).down().max(0.0);
        let rise = self.term.units[cell] - self.term.units[self.cell];
        Some(Jump { size, gain: if self.is_positive { -rise } else { rise }, to })
    }
}
