//! Predictions, certified radii and attacks for a one-vs-one model, usually without trying all
//! pairs.
//!
//! Classes are first eliminated one at a time, as in a decision DAG (Platt, Cristianini and
//! Shawe-Taylor, 2000), which takes `K − 1` comparisons for `K` classes. A class that wins all its
//! comparisons always survives the elimination. Unlike in a decision DAG, the survivor is then
//! checked against the classes that it has not met, and if it loses to one, all pairs vote. Rows
//! that need the same comparison are evaluated together.

use super::pairs::{all_pairs, class_in_pair, pair_index};
use crate::classifier::{CertifiedPrediction, Certify, Evasion, Outcome, flips, smallest_flip};
use crate::data::{ClassIndex, Rows, rows_by_class};
use crate::error::Result;
use crate::numeric::order::sort_by_key;
use crate::threat::Edits;

/// The pairs' models with their type erased, so that [`PairwiseVote`] is compiled only once.
pub(super) trait PairModels {
    fn model(&self, index: usize) -> &dyn Certify;
}

impl<M: Certify> PairModels for Vec<M> {
    fn model(&self, index: usize) -> &dyn Certify {
        &self[index]
    }
}

/// A one-vs-one model applied to a table. Row indices in its methods refer to `rows`.
pub(super) struct PairwiseVote<'a> {
    pub models: &'a dyn PairModels,
    pub n_classes: usize,
    pub rows: &'a dyn Rows,
}

/// The pairwise comparison in which a row's class has the smallest certified radius.
#[derive(Clone, Copy)]
struct WeakestComparison {
    other_class: usize,
    /// `None` if the class loses the comparison even without an attack.
    radius: Option<f64>,
}

impl PairwiseVote<'_> {
    pub fn predictions(&self) -> Result<Vec<ClassIndex>> {
        let mut classes = vec![0; self.rows.n_rows()];
        let mut rows_to_vote_on = Vec::new();
        for (class, mut rows) in self.eliminate_classes()?.into_iter().enumerate() {
            // On these rows, `class` has already beaten every later class, so check the earlier
            // ones.
            for other_class in 0..class {
                let (won, lost) = self.split_by_winner(class, other_class, &rows)?;
                rows_to_vote_on.extend(lost);
                rows = won;
            }
            rows.iter().for_each(|&row| classes[row] = class as ClassIndex);
        }
        rows_to_vote_on
            .iter()
            .zip(self.majority_vote(&rows_to_vote_on)?)
            .for_each(|(&row, class)| classes[row] = class);
        Ok(classes)
    }

    pub fn certified_predictions(&self) -> Result<Vec<CertifiedPrediction>> {
        let placeholder = CertifiedPrediction::binary(0, 0.0);
        let mut certified = vec![placeholder; self.rows.n_rows()];
        let rows_to_vote_on = self.certify_rows(self.eliminate_classes()?, &mut certified)?;
        let mut by_winner = vec![Vec::new(); self.n_classes];
        for (&row, class) in rows_to_vote_on.iter().zip(self.majority_vote(&rows_to_vote_on)?) {
            by_winner[usize::from(class)].push(row);
        }
        self.certify_rows(by_winner, &mut certified).map(|_| certified)
    }

    /// Certifies each row as a prediction of the class under which `rows_by_class` lists it, and
    /// writes the results to `certified`. Returns the rows on which that class loses a comparison.
    fn certify_rows(
        &self,
        rows_by_class: Vec<Vec<usize>>,
        certified: &mut [CertifiedPrediction],
    ) -> Result<Vec<usize>> {
        let mut lost = Vec::new();
        for (class, rows) in (0..ClassIndex::MAX).zip(rows_by_class) {
            for (&row, weakest) in rows.iter().zip(self.weakest_comparisons(class.into(), &rows)?) {
                let (other_class, radius) =
                    (weakest.other_class as ClassIndex, weakest.radius.unwrap_or(0.0));
                certified[row] = CertifiedPrediction { class, nearest_class: other_class, radius };
                lost.extend(weakest.radius.is_none().then_some(row));
            }
        }
        Ok(lost)
    }

    /// Returns each row's outcome under an attack of size `eps`, given its true class in `classes`.
    /// A row is not evaluated further once one comparison fails to certify it.
    pub fn outcomes(&self, classes: &[ClassIndex], eps: f64) -> Result<Vec<Outcome>> {
        let mut outcomes = vec![Outcome::Robust; classes.len()];
        let predictions = self.predictions()?;
        for (class, mut rows) in rows_by_class(self.n_classes, classes).into_iter().enumerate() {
            for &row in rows.iter().filter(|&&row| predictions[row] != classes[row]) {
                outcomes[row] = Outcome::Misclassified;
            }
            for other_class in self.other_classes(class) {
                let pair_classes = vec![class_in_pair(class, other_class); rows.len()];
                let found = self.query_pair(class, other_class, &rows, |model, rows| {
                    model.outcomes(rows, &pair_classes, eps)
                })?;
                for (&row, outcome) in rows.iter().zip(found) {
                    // Outcomes are ordered from worst to best. Losing one comparison makes a row
                    // only `Uncertified`, because its class may still win the vote.
                    outcomes[row] = outcomes[row].min(outcome.max(Outcome::Uncertified));
                }
                rows.retain(|&row| outcomes[row] > Outcome::Uncertified);
            }
        }
        Ok(outcomes)
    }

    /// Returns the weakest comparison of `class` on each of `rows`.
    fn weakest_comparisons(&self, class: usize, rows: &[usize]) -> Result<Vec<WeakestComparison>> {
        // Start from the first class other than `class`, in case every radius is infinite.
        let first_other = usize::from(class == 0);
        let mut weakest =
            vec![
                WeakestComparison { other_class: first_other, radius: Some(f64::INFINITY) };
                rows.len()
            ];
        for other_class in self.other_classes(class) {
            for (so_far, prediction) in weakest.iter_mut().zip(self.query_pair(
                class,
                other_class,
                rows,
                |model, rows| model.certified_predictions(rows),
            )?) {
                let radius = (prediction.class == class_in_pair(class, other_class))
                    .then_some(prediction.radius);
                // `None`, for a lost comparison, orders below any radius.
                if radius < so_far.radius {
                    *so_far = WeakestComparison { other_class, radius };
                }
            }
        }
        Ok(weakest)
    }

    /// Returns, for each row, the worst attack on the weakest comparison of its class.
    pub fn attacks(&self, classes: &[ClassIndex], eps: f64) -> Result<Vec<Edits>> {
        let mut attacks = vec![Vec::new(); classes.len()];
        for (class, rows) in rows_by_class(self.n_classes, classes).into_iter().enumerate() {
            let mut rows_by_other_class = vec![Vec::new(); self.n_classes];
            for (&row, weakest) in rows.iter().zip(self.weakest_comparisons(class, &rows)?) {
                rows_by_other_class[weakest.other_class].push(row);
            }
            for (other_class, rows) in rows_by_other_class.into_iter().enumerate() {
                let found = self.attack_pair(class, other_class, &rows, eps)?;
                rows.into_iter().zip(found).for_each(|(row, edits)| attacks[row] = edits);
            }
        }
        Ok(attacks)
    }

    /// Returns the smallest attack on a single comparison after which `full_model` no longer
    /// predicts `class`. The table must have exactly one row.
    pub fn evasion(&self, full_model: &dyn Certify, class: ClassIndex) -> Result<Option<Evasion>> {
        let own_class = usize::from(class);
        let mut comparisons = Vec::new();
        for other_class in self.other_classes(own_class) {
            let certified = self.query_pair(own_class, other_class, &[0], |model, rows| {
                model.certified_predictions(rows)
            })?;
            let comparison = |prediction: CertifiedPrediction| {
                // The radius is 0 if `own_class` loses the comparison.
                (
                    prediction.robust_radius(class_in_pair(own_class, other_class)),
                    other_class,
                    prediction,
                )
            };
            comparisons.extend(certified.into_iter().map(comparison));
        }
        sort_by_key(&mut comparisons, |&(radius, ..)| radius);

        let mut cheapest: Option<Evasion> = None;
        for (radius, other_class, prediction) in comparisons {
            let best_size = cheapest.as_ref().map_or(f64::INFINITY, |evasion| evasion.eps);
            if radius >= best_size {
                break;
            }
            // First try the evasion of the pair's model alone. It is much quicker to find than one
            // for the full model, and usually changes the vote too.
            let mut found = match prediction.class == class_in_pair(own_class, other_class) {
                true => self
                    .models
                    .model(pair_index(self.n_classes, own_class, other_class))
                    .evasion(self.rows, prediction)?,
                false => None,
            };
            let changes_vote =
                |evasion: &Evasion| flips(full_model, self.rows, class, &evasion.edits) == Ok(true);
            if !found.as_ref().is_some_and(changes_vote) {
                let attack =
                    |eps| Ok(self.attack_pair(own_class, other_class, &[0], eps)?.concat());
                found = smallest_flip(full_model, self.rows, class, radius, attack)?;
            }
            cheapest = found.filter(|evasion| evasion.eps < best_size).or(cheapest);
        }
        Ok(cheapest)
    }

    fn attack_pair(
        &self,
        class: usize,
        other_class: usize,
        rows: &[usize],
        eps: f64,
    ) -> Result<Vec<Edits>> {
        let pair_classes = vec![class_in_pair(class, other_class); rows.len()];
        self.query_pair(class, other_class, rows, |model, rows| {
            model.attacks(rows, &pair_classes, eps)
        })
    }

    /// Compares the surviving class with each next class in turn, and keeps the winner. Returns,
    /// for each class, the rows on which it is the final survivor.
    fn eliminate_classes(&self) -> Result<Vec<Vec<usize>>> {
        let mut rows_by_survivor = vec![(0..self.rows.n_rows()).collect::<Vec<_>>()];
        for next_class in 1..self.n_classes {
            let mut won_by_next = Vec::new();
            for (survivor, rows) in rows_by_survivor.iter_mut().enumerate() {
                let (won, lost) = self.split_by_winner(survivor, next_class, rows)?;
                *rows = won;
                won_by_next.extend(lost);
            }
            won_by_next.sort_unstable();
            rows_by_survivor.push(won_by_next);
        }
        Ok(rows_by_survivor)
    }

    /// Returns, for each of `rows`, the class that wins the most comparisons. Ties go to the last
    /// class.
    fn majority_vote(&self, rows: &[usize]) -> Result<Vec<ClassIndex>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let mut votes = vec![0_u16; rows.len() * self.n_classes];
        for pair @ [negative, positive] in all_pairs(self.n_classes) {
            let winners = self
                .query_pair(negative, positive, rows, |model, rows| model.predict_classes(rows))?;
            for (votes, winner) in votes.chunks_mut(self.n_classes).zip(winners) {
                votes[pair[usize::from(winner)]] += 1;
            }
        }
        let most_voted = |votes: &[u16]| {
            (0..).zip(votes).max_by_key(|&(_, votes)| votes).map_or(0, |(class, _)| class)
        };
        Ok(votes.chunks(self.n_classes).map(most_voted).collect())
    }

    /// Splits `rows` into those on which `class` beats `other_class`, and the rest.
    fn split_by_winner(
        &self,
        class: usize,
        other_class: usize,
        rows: &[usize],
    ) -> Result<(Vec<usize>, Vec<usize>)> {
        let mut winners = self
            .query_pair(class, other_class, rows, |model, rows| model.predict_classes(rows))?
            .into_iter();
        Ok(rows.iter().partition(|_| winners.next() == Some(class_in_pair(class, other_class))))
    }

    /// Calls `query` with the model of classes `a` and `b` and the selected `rows`. Row numbers in
    /// an error are mapped back to the whole table.
    fn query_pair<T>(
        &self,
        a: usize,
        b: usize,
        rows: &[usize],
        query: impl Fn(&dyn Certify, &dyn Rows) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let model = self.models.model(pair_index(self.n_classes, a, b));
        query(model, &*self.rows.select_rows(rows)).map_err(|error| error.with_original_rows(rows))
    }

    fn other_classes(&self, class: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.n_classes).filter(move |&other_class| other_class != class)
    }
}
