//! Training the pairs side by side.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::ArrayView1;

use super::model::{MAX_CLASSES, Pairwise};
use super::two_class::{TwoClass, all_pairs};
use crate::data::{ClassIndex, Features, Label, TrainingSet, Weighting};
use crate::error::{Result, check};
use crate::estimator::{Monitor, Stage};
use crate::numeric::float::Float;
use crate::numeric::parallel;
use crate::threat::{Attacker, Threat};

/// Each pair's model may hold several numbers for every column.
const MAX_PAIR_COLUMNS: u64 = 1 << 27;
/// About how many passes over its rows a pair's fit costs.
const PASSES_PER_FIT: usize = 50;

/// The rows of one pair, labelled 0 and 1.
pub(crate) type PairSet<'a> = TrainingSet<'a, ClassIndex>;

/// Checks a whole table, so that no pair's fit can fail on a row.
pub(crate) fn training_set<'x, F: Float, L: Label>(
    x: &'x (impl Features<F> + ?Sized),
    y: ArrayView1<'_, L>,
    weighting: &Weighting<L>,
    threat: &Threat,
) -> Result<(TrainingSet<'x, L>, Attacker)> {
    let data = TrainingSet::multiclass(x, y, weighting, MAX_CLASSES)?;
    let n_pairs = all_pairs(data.labels.len()).count();
    check::limit("pairs times columns", &[n_pairs, data.rows.n_columns()], MAX_PAIR_COLUMNS)?;
    let attacker = Attacker::for_rows::<F>(threat, &*data.rows)?;
    attacker.check_n_classes(data.labels.len()).map(|()| (data, attacker))
}

impl<F: Float, L: Label, M: TwoClass<Float = F, Label = L>> Pairwise<M> {
    /// Each thread fits one pair at a time, on a view of that pair's rows.
    pub(crate) fn fit(
        data: &TrainingSet<'_, L>,
        monitor: &Monitor,
        fit_pair: impl Fn(&PairSet<'_>, &Monitor) -> Result<M::Indexed> + Sync,
    ) -> Result<Self> {
        let TrainingSet { rows: table, targets, labels } = data;
        monitor.begin(Stage::Pairs, table);
        let rows_by_class = targets.rows_by_class();
        let pairs: Vec<[usize; 2]> = all_pairs(labels.len()).collect();
        let done = AtomicUsize::new(0);
        let work = PASSES_PER_FIT * table.work() * labels.len();
        let fits = parallel::map_one_at_a_time(pairs.len(), work, |place| {
            let [negative, positive] = pairs[place];
            let mut rows = [&*rows_by_class[negative], &*rows_by_class[positive]].concat();
            rows.sort_unstable();
            let pair = PairSet {
                rows: table.pick(&rows),
                targets: targets.pair(&rows, positive),
                labels: vec![0, 1],
            };
            let fit = fit_pair(&pair, &monitor.for_part()).map_err(|error| error.renumbered(&rows));
            monitor.fitted_pairs(done.fetch_add(1, Relaxed) + 1);
            fit
        });
        // A count is dropped if another thread is in the callback.
        monitor.fitted_pairs(pairs.len());
        let labelled = |(fit, pair): (Result<_>, [usize; 2])| {
            Ok(M::labelled(fit?, pair.map(|class| labels[class].clone())))
        };
        Ok(Self {
            models: fits.into_iter().zip(pairs).map(labelled).collect::<Result<_>>()?,
            classes: labels.clone(),
            report: None,
        })
    }
}
