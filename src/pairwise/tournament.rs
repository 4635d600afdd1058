//! Finding each row's winner in few contests.
//!
//! A class that wins all its contests also survives a knock-out, which takes one for each other class.
//! Rows with the same holder meet the next challenger together.

use super::two_class::{all_pairs, place_of, side};
use crate::classifier::{Certify, Outcome, Verdict};
use crate::data::{ClassIndex, Rows};
use crate::error::Result;

pub(super) struct Tournament<'a, M> {
    pub models: &'a [M],
    pub n_classes: usize,
    pub rows: &'a dyn Rows,
}

/// The contest that the smallest attack wins against a row's class.
#[derive(Clone, Copy)]
pub(super) struct WeakestContest {
    pub rival: usize,
    /// `None` if the class loses it with no attack.
    pub radius: Option<f64>,
}

impl<M: Certify> Tournament<'_, M> {
    pub fn predictions(&self) -> Result<Vec<ClassIndex>> {
        let mut classes = vec![0; self.rows.n_rows()];
        let mut undecided = Vec::new();
        for (class, mut rows) in self.knock_out()?.into_iter().enumerate() {
            // It has beaten every later class already.
            for rival in 0..class {
                let (won, lost) = self.split_by_winner(class, rival, &rows)?;
                undecided.extend(lost);
                rows = won;
            }
            rows.iter().for_each(|&row| classes[row] = class as ClassIndex);
        }
        undecided
            .iter()
            .zip(self.most_wins(&undecided)?)
            .for_each(|(&row, class)| classes[row] = class);
        Ok(classes)
    }

    pub fn verdicts(&self) -> Result<Vec<Verdict>> {
        let mut verdicts = vec![Verdict { class: 0, radius: 0.0 }; self.rows.n_rows()];
        let mut undecided = Vec::new();
        for (class, rows) in self.knock_out()?.into_iter().enumerate() {
            for (&row, weakest) in rows.iter().zip(self.weakest_contests(class, &rows)?) {
                match weakest.radius {
                    Some(radius) => verdicts[row] = Verdict { class: class as ClassIndex, radius },
                    None => undecided.push(row),
                }
            }
        }
        undecided
            .iter()
            .zip(self.most_wins(&undecided)?)
            .for_each(|(&row, class)| verdicts[row].class = class);
        Ok(verdicts)
    }

    /// What the verdicts give at `eps`. A row drops out at the first contest in which it is not robust.
    pub fn outcomes(&self, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        let mut outcomes = vec![Outcome::Uncertified; classes.len()];
        let predictions = self.predictions()?;
        for (class, mut rows) in self.group(classes).into_iter().enumerate() {
            for &row in rows.iter().filter(|&&row| predictions[row] != classes[row]) {
                outcomes[row] = Outcome::Misclassified;
            }
            for rival in self.rivals(class) {
                let sides = vec![side(class, rival); rows.len()];
                let found = self.contest(class, rival, &rows, |model, rows| {
                    model.outcomes(rows, &sides, eps)
                })?;
                let robust =
                    rows.into_iter().zip(found).filter(|&(_, outcome)| outcome == Outcome::Robust);
                rows = robust.map(|(row, _)| row).collect();
            }
            rows.iter().for_each(|&row| outcomes[row] = Outcome::Robust);
        }
        Ok(outcomes)
    }

    pub fn weakest_contests(&self, class: usize, rows: &[usize]) -> Result<Vec<WeakestContest>> {
        let mut weakest: Vec<WeakestContest> = Vec::with_capacity(rows.len());
        for rival in self.rivals(class) {
            for (place, verdict) in
                self.contest(class, rival, rows, M::verdicts)?.into_iter().enumerate()
            {
                let radius = (verdict.class == side(class, rival)).then_some(verdict.radius);
                match weakest.get_mut(place) {
                    Some(so_far) if radius < so_far.radius => {
                        *so_far = WeakestContest { rival, radius }
                    }
                    Some(_) => {}
                    None => weakest.push(WeakestContest { rival, radius }),
                }
            }
        }
        Ok(weakest)
    }

    /// The rows of each class.
    pub fn group(&self, classes: &[ClassIndex]) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.n_classes];
        classes.iter().enumerate().for_each(|(row, &class)| groups[usize::from(class)].push(row));
        groups
    }

    /// For each class, the rows in which it is the last one standing.
    fn knock_out(&self) -> Result<Vec<Vec<usize>>> {
        let mut held = vec![(0..self.rows.n_rows()).collect::<Vec<_>>()];
        for challenger in 1..self.n_classes {
            let mut taken = Vec::new();
            for (holder, rows) in held.iter_mut().enumerate() {
                let (won, lost) = self.split_by_winner(holder, challenger, rows)?;
                *rows = won;
                taken.extend(lost);
            }
            taken.sort_unstable();
            held.push(taken);
        }
        Ok(held)
    }

    /// For each of `rows`, the class that wins most contests, or the last of several.
    fn most_wins(&self, rows: &[usize]) -> Result<Vec<ClassIndex>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let mut wins = vec![0_u16; rows.len() * self.n_classes];
        for pair @ [negative, positive] in all_pairs(self.n_classes) {
            let winners = self.contest(negative, positive, rows, M::predict_classes)?;
            for (wins, winner) in wins.chunks_mut(self.n_classes).zip(winners) {
                wins[pair[usize::from(winner)]] += 1;
            }
        }
        let leader = |wins: &[u16]| {
            (0..).zip(wins).max_by_key(|&(_, wins)| wins).map_or(0, |(class, _)| class)
        };
        Ok(wins.chunks(self.n_classes).map(leader).collect())
    }

    /// The `rows` in which `class` beats `rival`, and the others.
    fn split_by_winner(
        &self,
        class: usize,
        rival: usize,
        rows: &[usize],
    ) -> Result<(Vec<usize>, Vec<usize>)> {
        let mut winners = self.contest(class, rival, rows, M::predict_classes)?.into_iter();
        Ok(rows.iter().partition(|_| winners.next() == Some(side(class, rival))))
    }

    /// Asks the model of two classes about some `rows`.
    fn contest<T>(
        &self,
        a: usize,
        b: usize,
        rows: &[usize],
        ask: impl Fn(&M, &dyn Rows) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let model = &self.models[place_of(self.n_classes, a, b)];
        ask(model, &*self.rows.pick(rows)).map_err(|error| error.renumbered(rows))
    }

    fn rivals(&self, class: usize) -> impl Iterator<Item = usize> + use<M> {
        (0..self.n_classes).filter(move |&rival| rival != class)
    }
}
