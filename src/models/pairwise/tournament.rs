//! Finding each row's winner in few contests.
//!
//! A class that wins all its contests also survives a knock-out, which takes one for each other
//! class. Rows with the same holder meet the next challenger together.

use super::pairs::{all_pairs, place_of, side};
use crate::classifier::{Certify, Evasion, Outcome, Verdict, flips, smallest_flip};
use crate::data::{ClassIndex, Rows};
use crate::error::Result;
use crate::numeric::order::sort_by_key;
use crate::threat::Edits;

/// The pairs' models with their type erased, so that a tournament is compiled once.
pub(super) trait Contests {
    fn at(&self, place: usize) -> &dyn Certify;
}

impl<M: Certify> Contests for Vec<M> {
    fn at(&self, place: usize) -> &dyn Certify {
        &self[place]
    }
}

pub(super) struct Tournament<'a> {
    pub models: &'a dyn Contests,
    pub n_classes: usize,
    pub rows: &'a dyn Rows,
}

/// The contest that the smallest attack wins against a row's class.
#[derive(Clone, Copy)]
struct WeakestContest {
    rival: usize,
    /// `None` if the class loses it with no attack.
    radius: Option<f64>,
}

impl Tournament<'_> {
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
        let mut verdicts = vec![Verdict::of_two_classes(0, 0.0); self.rows.n_rows()];
        let undecided = self.judge(self.knock_out()?, &mut verdicts)?;
        let mut by_winner = vec![Vec::new(); self.n_classes];
        for (&row, class) in undecided.iter().zip(self.most_wins(&undecided)?) {
            by_winner[usize::from(class)].push(row);
        }
        self.judge(by_winner, &mut verdicts).map(|_| verdicts)
    }

    /// Writes the verdicts of each class's rows, and returns those in which it loses a contest.
    fn judge(
        &self,
        rows_by_class: Vec<Vec<usize>>,
        verdicts: &mut [Verdict],
    ) -> Result<Vec<usize>> {
        let mut lost = Vec::new();
        for (class, rows) in (0..ClassIndex::MAX).zip(rows_by_class) {
            for (&row, weakest) in rows.iter().zip(self.weakest_contests(class.into(), &rows)?) {
                let (rival, radius) = (weakest.rival as ClassIndex, weakest.radius.unwrap_or(0.0));
                verdicts[row] = Verdict { class, rival, radius };
                lost.extend(weakest.radius.is_none().then_some(row));
            }
        }
        Ok(lost)
    }

    /// What the verdicts give at `eps`. A row drops out at the first contest that it can lose.
    pub fn outcomes(&self, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        let mut outcomes = vec![Outcome::Robust; classes.len()];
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
                for (&row, outcome) in rows.iter().zip(found) {
                    // A class that loses a contest may still win the vote.
                    outcomes[row] = outcomes[row].min(outcome.max(Outcome::Uncertified));
                }
                rows.retain(|&row| outcomes[row] > Outcome::Uncertified);
            }
        }
        Ok(outcomes)
    }

    fn weakest_contests(&self, class: usize, rows: &[usize]) -> Result<Vec<WeakestContest>> {
        let first_rival = usize::from(class == 0);
        let mut weakest =
            vec![WeakestContest { rival: first_rival, radius: Some(f64::INFINITY) }; rows.len()];
        for rival in self.rivals(class) {
            for (so_far, verdict) in
                weakest
                    .iter_mut()
                    .zip(self.contest(class, rival, rows, |model, rows| model.verdicts(rows))?)
            {
                let radius = (verdict.class == side(class, rival)).then_some(verdict.radius);
                // `None`, for a lost contest, is less than any radius.
                if radius < so_far.radius {
                    *so_far = WeakestContest { rival, radius };
                }
            }
        }
        Ok(weakest)
    }

    /// The worst attack on the weakest contest of each row's class.
    pub fn attacks(&self, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        let mut attacks = vec![Vec::new(); classes.len()];
        for (class, rows) in self.group(classes).into_iter().enumerate() {
            let mut rows_by_rival = vec![Vec::new(); self.n_classes];
            for (&row, weakest) in rows.iter().zip(self.weakest_contests(class, &rows)?) {
                rows_by_rival[weakest.rival].push(row);
            }
            for (rival, rows) in rows_by_rival.into_iter().enumerate() {
                let found = self.attack_contest(class, rival, &rows, eps)?;
                rows.into_iter().zip(found).for_each(|(row, edits)| attacks[row] = edits);
            }
        }
        Ok(attacks)
    }

    /// The cheapest attack on one contest after which the `whole` model no longer predicts `class`
    /// for the only row.
    pub fn evasion(&self, whole: &dyn Certify, class: ClassIndex) -> Result<Option<Evasion>> {
        let own = usize::from(class);
        let mut contests = Vec::new();
        for rival in self.rivals(own) {
            let verdicts = self.contest(own, rival, &[0], |model, rows| model.verdicts(rows))?;
            let radius =
                |verdict: Verdict| (verdict.robust_radius(side(own, rival)), rival, verdict);
            contests.extend(verdicts.into_iter().map(radius));
        }
        sort_by_key(&mut contests, |&(radius, ..)| radius);

        let mut cheapest: Option<Evasion> = None;
        for (radius, rival, verdict) in contests {
            let to_beat = cheapest.as_ref().map_or(f64::INFINITY, |evasion| evasion.eps);
            if radius >= to_beat {
                break;
            }
            // The pair's own evasion is far quicker to find, and usually turns the vote too.
            let mut found = match verdict.class == side(own, rival) {
                true => self
                    .models
                    .at(place_of(self.n_classes, own, rival))
                    .evasion(self.rows, verdict)?,
                false => None,
            };
            let turns_vote = |own: &Evasion| flips(whole, self.rows, class, &own.edits) == Ok(true);
            if !found.as_ref().is_some_and(turns_vote) {
                let attack = |eps| Ok(self.attack_contest(own, rival, &[0], eps)?.concat());
                found = smallest_flip(whole, self.rows, class, radius, attack)?;
            }
            cheapest = found.filter(|evasion| evasion.eps < to_beat).or(cheapest);
        }
        Ok(cheapest)
    }

    fn attack_contest(
        &self,
        class: usize,
        rival: usize,
        rows: &[usize],
        eps: f64,
    ) -> Result<Vec<Edits>> {
        let sides = vec![side(class, rival); rows.len()];
        self.contest(class, rival, rows, |model, rows| model.attacks(rows, &sides, eps))
    }

    /// The rows of each class.
    fn group(&self, classes: &[ClassIndex]) -> Vec<Vec<usize>> {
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
            let winners =
                self.contest(negative, positive, rows, |model, rows| model.predict_classes(rows))?;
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
        let mut winners = self
            .contest(class, rival, rows, |model, rows| model.predict_classes(rows))?
            .into_iter();
        Ok(rows.iter().partition(|_| winners.next() == Some(side(class, rival))))
    }

    /// Asks the model of two classes about some `rows`.
    fn contest<T>(
        &self,
        a: usize,
        b: usize,
        rows: &[usize],
        ask: impl Fn(&dyn Certify, &dyn Rows) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let model = self.models.at(place_of(self.n_classes, a, b));
        ask(model, &*self.rows.pick(rows)).map_err(|error| error.renumbered(rows))
    }

    fn rivals(&self, class: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.n_classes).filter(move |&rival| rival != class)
    }
}
